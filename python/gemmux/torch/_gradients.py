"""The operators' gradients. Each is made of the operators, and so has gradients itself."""

import functools
import itertools
from collections.abc import Callable, Hashable, Sequence
from string import ascii_uppercase
from typing import Any

import torch
from torch import Tensor

from gemmux import _functions, _subscripts
from gemmux._subscripts import Subscripts

Gradients = tuple[Tensor | None, ...]

Rule = Callable[..., Gradients]
"""Takes the result's gradient, which inputs need one, and the operator's arguments. Gives those of its tensors."""

ACTIVATIONS: dict[Hashable, Callable[[Tensor], Tensor]] = {
    "relu": torch.relu,
    "gelu": torch.nn.functional.gelu,
    "gelu_tanh": functools.partial(torch.nn.functional.gelu, approximate="tanh"),
    "silu": torch.nn.functional.silu,
}


def _like(gradient: Tensor, tensor: Tensor) -> Tensor:
    """Undoes broadcasting, and promotion to a complex type. Autograd undoes any other."""
    real = gradient.real if gradient.is_complex() and not tensor.is_complex() else gradient
    return real if real.shape == tensor.shape else real.sum_to_size(tensor.shape)


def _contract(subscripts: str, grad: Tensor, own: Tensor, other: Tensor, settings: Sequence[Any]) -> Tensor:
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
    gradient = _contract(f"{labels.result},{labels.b}->{yielded}", grad, own, other, settings)
    gradient = gradient[tuple(slice(None) if kept else None for kept in is_yielded)].expand(own.shape)
    for axis, first in enumerate(firsts):
        if first != axis:
            gradient = gradient.diagonal(0, first, axis).diag_embed(0, first, axis)
    return _like(gradient, own)


def _of_factors(
    grad: Tensor, needs: Sequence[bool], a: Tensor, b: Tensor, labels: Subscripts, settings: Sequence[Any]
) -> Gradients:
    swapped = Subscripts(labels.b, labels.a, labels.result)
    return (
        _of_factor(grad, a, b, labels, settings) if needs[0] else None,
        _of_factor(grad, b, a, swapped, settings) if needs[1] else None,
    )


def matmul(grad: Tensor, needs: Sequence[bool], a: Tensor, b: Tensor, *settings: Any) -> Gradients:
    return _of_factors(grad, needs, a, b, _subscripts.of_matmul(a.shape, b.shape), settings)


def einsum(grad: Tensor, needs: Sequence[bool], a: Tensor, b: Tensor, text: str, *settings: Any) -> Gradients:
    return _of_factors(grad, needs, a, b, _subscripts.of_einsum(text, a.shape, b.shape), settings)


def _through(activation: str, grad: Tensor, before: Tensor) -> Tensor:
    if activation == "relu":
        return torch.where(before > 0, grad, 0)
    if activation == "silu":
        sigmoid = before.sigmoid()
        return grad * sigmoid * (1 + before * (1 - sigmoid))
    form = "tanh" if activation == "gelu_tanh" else "none"
    gradient: Tensor = torch.ops.aten.gelu_backward(grad, before, approximate=form)
    return gradient


def linear(
    grad: Tensor,
    needs: Sequence[bool],
    x: Tensor,
    weight: Tensor,
    bias: Tensor | None,
    residual: Tensor | None,
    activation: str | None,
    *settings: Any,
) -> Gradients:
    of_residual = _like(grad, residual) if residual is not None and needs[3] else None
    if activation:
        grad = _through(activation, grad, torch.ops.gemmux.linear(x, weight, bias, None, None, *settings))
    tokens = ascii_uppercase[: x.ndim - 1]
    return (
        _like(_contract("...n,nk->...k", grad, x, weight, settings), x) if needs[0] else None,
        _like(_contract(f"{tokens}n,{tokens}k->nk", grad, weight, x, settings), weight) if needs[1] else None,
        _like(grad, bias) if bias is not None and needs[2] else None,
        of_residual,
    )
