"""The products that users call."""

from collections.abc import Hashable
from typing import Any, Literal, TypeVar

from gemmux import _products
from gemmux._call import Function
from gemmux._frameworks.base import framework_of

ArrayT = TypeVar("ArrayT")
Activation = Literal["relu", "gelu", "gelu_tanh", "silu"]
Math = Literal["default", "tf32", "fast_accum", "split"]

MATMUL = Function("matmul", ("a", "b"), 2, _products.matmul)
EINSUM = Function("einsum", ("a", "b"), 2, _products.einsum)
LINEAR = Function("linear", ("x", "weight", "bias", "residual"), 2, _products.linear)


def _apply(function: Function, arrays: tuple[Any, ...], settings: tuple[Hashable, ...], out: ArrayT | None) -> ArrayT:
    result: ArrayT = (
        framework_of(arrays[0]).apply(function, arrays, settings)
        if out is None
        else framework_of(out).apply_into(function, arrays, settings, out)
    )
    return result


def matmul(
    a: ArrayT,
    b: Any,
    *,
    out: ArrayT | None = None,
    out_dtype: Hashable = None,
    math: Math | None = None,
    batch_invariant: bool = False,
) -> ArrayT:
    """`a @ b`, as numpy.matmul: a vector loses its axis, and all axes before the last two broadcast.

    Args:
        out: receives the result, in its own type, and is returned. It may not overlap `a` or `b`.
        out_dtype: by default the inputs' promoted type, but float32 for FP8 and int32 for int8.
        math: what a GPU kernel may do for speed, such as rounding float32 inputs to "tf32".
        batch_invariant: gives each row of the result the same bits, whatever the other rows of `a` are.
    """
    return _apply(MATMUL, (a, b), (out_dtype, math, batch_invariant), out)


def einsum(
    subscripts: str,
    a: ArrayT,
    b: Any,
    *,
    out: ArrayT | None = None,
    out_dtype: Hashable = None,
    math: Math | None = None,
    batch_invariant: bool = False,
) -> ArrayT:
    """The contraction of two arrays that `subscripts` labels, as numpy.einsum. The keywords are matmul's."""
    return _apply(EINSUM, (a, b), (subscripts, out_dtype, math, batch_invariant), out)


def linear(
    x: ArrayT,
    weight: Any,
    bias: Any = None,
    *,
    activation: Activation | None = None,
    residual: Any = None,
    out_dtype: Hashable = None,
    math: Math | None = None,
    batch_invariant: bool = False,
) -> ArrayT:
    """`activation(x @ weight.T + bias) + residual`, with the shape [..., outputs].

    Args:
        x: [..., inputs].
        weight: [outputs, inputs].
        bias: [outputs].
        activation: "gelu" is the form with erf.
        residual: broadcasts to the result. After an activation it takes a pass of its own.

    The other keywords are matmul's.
    """
    return _apply(LINEAR, (x, weight, bias, residual), (activation, out_dtype, math, batch_invariant), None)
