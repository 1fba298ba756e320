"""The gradients of matmul and einsum. Each is made of the operators, and so has gradients itself."""

import itertools
from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor

from gemmux import _functions, _subscripts
from gemmux._subscripts import Subscripts

Gradients = dict[str, Tensor]

Rule = Callable[..., Gradients]
"""Takes the result's gradient, the names of the tensors that need one, and the operator's arguments."""


def like(gradient: Tensor, tensor: Tensor) -> Tensor:
    """Undoes broadcasting, and promotion to a complex type. Autograd undoes any other."""
    real = gradient.real if gradient.is_complex() and not tensor.is_complex() else gradient
    return real if real.shape == tensor.shape else real.sum_to_size(tensor.shape)


def contract(subscripts: str, grad: Tensor, own: Tensor, other: Tensor, settings: Sequence[Any]) -> Tensor:
    out_dtype, math, batch_invariant = settings
    if out_dtype is not None and min(own.itemsize, other.itemsize) > 1:
        grad = grad.to(torch.promote_types(own.dtype, other.dtype))
    return _functions.einsum(subscripts, grad, other.conj(), math=math, batch_invariant=batch_invariant)


def _of_factor(grad: Tensor, own: Tensor, other: Tensor, labels: Subscripts, settings: Sequence[Any]) -> Tensor:
    """The gradient of `own`, whose labels are `labels.a`."""
    firsts = [labels.a.index(label) for label in labels.a]
    # The contraction yields each label once, and none that `own` broadcasts or sums by itself.
    is_yielded = [
        firsts[axis] == axis and label in labels.b + labels.result and own.shape[axis] != 1
        for axis, label in enumerate(labels.a)
    ]
    yielded = "".join(itertools.compress(labels.a, is_yielded))
    gradient = contract(f"{labels.result},{labels.b}->{yielded}", grad, own, other, settings)
    gradient = gradient[tuple(slice(None) if kept else None for kept in is_yielded)].expand(own.shape)
    for axis, first in enumerate(firsts):
        if first != axis:
            gradient = gradient.diagonal(0, first, axis).diag_embed(0, first, axis)
    return like(gradient, own)


def _of_factors(
    grad: Tensor, needs: set[str], a: Tensor, b: Tensor, labels: Subscripts, settings: Sequence[Any]
) -> Gradients:
    sides = {"a": (a, b, labels), "b": (b, a, Subscripts(labels.b, labels.a, labels.result))}
    return {name: _of_factor(grad, *sides[name], settings) for name in needs}


def matmul(grad: Tensor, needs: set[str], a: Tensor, b: Tensor, *settings: Any) -> Gradients:
    return _of_factors(grad, needs, a, b, _subscripts.of_matmul(a.shape, b.shape), settings)


def einsum(grad: Tensor, needs: set[str], a: Tensor, b: Tensor, text: str, *settings: Any) -> Gradients:
    return _of_factors(grad, needs, a, b, _subscripts.of_einsum(text, a.shape, b.shape), settings)
