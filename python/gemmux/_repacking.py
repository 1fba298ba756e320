"""Turns GPTQ's and AWQ's words into those of compressed-tensors, with the operators that every framework has.

A word is an int32 of eight 4-bit values, the first lowest. Codes are packed along the inputs, as [outputs, inputs / 8],
and zero points along the outputs, as [outputs / 8, groups].
"""

import functools
import operator
from collections.abc import Iterable
from typing import Any

from gemmux._formats import PER_WORD
from gemmux._frameworks.base import framework_of

_AWQ_PLACES = (0, 4, 1, 5, 2, 6, 3, 7)  # of the eight outputs in a word
_LOW_BITS = 0x77777777


def _nibble(words: Any, place: Any) -> Any:
    return (words >> 4 * place) & 15


def _pack(nibbles: Iterable[Any]) -> Any:
    return functools.reduce(operator.or_, (nibble << 4 * place for place, nibble in enumerate(nibbles)))


def plus_one(words: Any) -> Any:
    """Modulo 16 in each value: the top bits are kept out of the sum, so that no carry leaves a value."""
    return ((words & _LOW_BITS) + 0x11111111) ^ (words & ~_LOW_BITS)


def gptq_in_order(qweight: Any, order: Any) -> Any:
    """[inputs / 8, outputs] again, whose input i is the old order[i]."""
    sources = (order[place::PER_WORD] for place in range(PER_WORD))
    return _pack(_nibble(qweight[source // PER_WORD], source[:, None] % PER_WORD) for source in sources)


def awq_zero_points(qzeros: Any) -> Any:
    """[groups, outputs / 8] again, with the outputs in order."""
    return _pack(_nibble(qzeros, place) for place in _AWQ_PLACES)


def awq_codes(qweight: Any) -> Any:
    """[inputs / 8, outputs], from [inputs, outputs / 8]."""
    outputs = [_pack(_nibble(qweight[row::PER_WORD], place) for row in range(PER_WORD)) for place in _AWQ_PLACES]
    return framework_of(qweight).namespace.stack(outputs, -1).reshape(len(qweight) // PER_WORD, -1)
