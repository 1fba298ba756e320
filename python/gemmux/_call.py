"""A call whose arguments have been checked, ready to run on any arrays with the same signature."""

from __future__ import annotations

import functools
from collections.abc import Callable, Hashable
from dataclasses import dataclass
from typing import NamedTuple

from gemmux import _core
from gemmux._arrays import Array, check_devices, read_signature
from gemmux._products import Product


@dataclass(frozen=True, eq=False)
class Function:
    """`describe` takes the arrays that are named here, and then the settings. So does its PyTorch operator."""

    name: str
    arrays: tuple[str, ...]
    required: int
    describe: Callable[..., Product]


class Call(NamedTuple):
    product: _core.ProductHandle
    copies: tuple[Array, ...]  # inputs that must first be converted to these
    result: Array
    addend: Array | None


@functools.lru_cache(maxsize=4096)
def prepare(function: Function, signature: bytes, out_signature: bytes | None, settings: tuple[Hashable, ...]) -> Call:
    inputs = read_signature(function.arrays, signature)
    for name, array in zip(function.arrays[: function.required], inputs, strict=False):
        if array is None:
            raise TypeError(f"{name} is None, but must be an array")
    out = read_signature(["out"], out_signature) if out_signature else []
    check_devices([array for array in inputs + out if array])
    product = function.describe(*inputs, *settings, *out)
    copies = tuple(needed for needed, given in zip(product.inputs, inputs, strict=True) if needed and needed != given)
    return Call(
        _core.product(product.views, product.subscripts, product.options), copies, product.result, product.addend
    )
