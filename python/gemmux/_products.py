"""How each function becomes one call of gemmux_matmul. It is worked out once for each signature, and kept."""

from collections.abc import Mapping
from typing import NamedTuple

from gemmux import _dtypes, _subscripts
from gemmux._arrays import RESULT, Array, Shape, dense_strides

# The numbers of <gemmux/problem.h>.
ACTIVATIONS = {None: 0, "relu": 1, "gelu_tanh": 2, "gelu": 3, "silu": 4}
MATH_MODES = {None: 0, "default": 0, "tf32": 1, "fast_accum": 2, "split": 3}
BATCH_INVARIANT = 1


class View(NamedTuple):
    """A gemmux_view. Its rows are the first `row_axes` axes together, of which the first runs fastest."""

    role: str
    place: int
    type: str
    shape: Shape
    strides: Shape
    row_axes: int = 1


class Options(NamedTuple):
    beta: float
    activation: int
    math: int
    flags: int


class Product(NamedTuple):
    inputs: tuple[Array | None, ...]  # as the views need them: any that differs from the argument is a copy
    result: Array
    views: tuple[View, ...]
    options: Options
    subscripts: str | None = None
    addend: Array | None = None  # an input that the framework adds to the result


def choose(argument: str, value: str | None, choices: Mapping[str | None, int]) -> int:
    if value not in choices:
        raise ValueError(f"{argument} is {value!r}, but must be one of {', '.join(map(repr, choices))}")
    return choices[value]


def options(math: str | None, batch_invariant: bool, activation: str | None = None, beta: float = 0) -> Options:
    flags = BATCH_INVARIANT if batch_invariant else 0
    return Options(beta, choose("activation", activation, ACTIVATIONS), choose("math", math, MATH_MODES), flags)


def view(role: str, array: Array) -> View:
    library_type = _dtypes.LIBRARY_NAMES[_dtypes.check(array.name, array.dtype)]
    return View(role, array.place, library_type, array.shape, array.strides)


def token_rows(role: str, array: Array) -> View:
    """The matrix with a row for each index of all axes but the last, in C order."""
    rows, row_strides = array.shape[-2::-1] or (1,), array.strides[-2::-1] or (0,)
    shape, strides = (*rows, array.shape[-1]), (*row_strides, array.strides[-1])
    return view(role, array)._replace(shape=shape, strides=strides, row_axes=len(rows))


def as_factors(a: Array, b: Array) -> tuple[Array, Array]:
    a_type, b_type = _dtypes.factors((a.name, b.name), a.dtype, b.dtype)
    return a.as_type(a_type), b.as_type(b_type)


def result_of(factor: Array, shape: Shape, out: Array | None = None, out_dtype: object = None) -> Array:
    """`out` if there is one, or else the array that is to be allocated."""
    dtype = _dtypes.result(factor.dtype, out_dtype)
    if out is None:
        return Array("the result", RESULT, dtype, factor.device, shape, dense_strides(shape))
    if not out.is_writable:
        raise ValueError("out is read-only")
    if out.shape != shape:
        raise ValueError(f"out has the shape {out.shape}, but the product has {shape}")
    if _dtypes.result(factor.dtype, out.dtype, "out") != dtype and out_dtype is not None:
        raise TypeError(f"out is {out.dtype}, but out_dtype is {dtype}")
    return out._replace(place=RESULT)


def _contraction(
    subscripts: _subscripts.Subscripts, a: Array, b: Array, out: Array | None, out_dtype: object, settings: Options
) -> Product:
    a, b = as_factors(a, b)
    result = result_of(a, subscripts.result_shape(a.shape, b.shape), out, out_dtype)
    return Product((a, b), result, (view("a", a), view("b", b), view("d", result)), settings, str(subscripts))


def matmul(
    a: Array, b: Array, out_dtype: object, math: str | None, batch_invariant: bool, out: Array | None = None
) -> Product:
    return _contraction(_subscripts.of_matmul(a.shape, b.shape), a, b, out, out_dtype, options(math, batch_invariant))


def einsum(
    a: Array, b: Array, text: str, out_dtype: object, math: str | None, batch_invariant: bool, out: Array | None = None
) -> Product:
    subscripts = _subscripts.of_einsum(text, a.shape, b.shape)
    return _contraction(subscripts, a, b, out, out_dtype, options(math, batch_invariant))


def linear_shape(x: Shape, weight: Shape, bias: Shape | None) -> Shape:
    if len(weight) != 2:
        raise ValueError(f"weight has the shape {weight}, but must have two axes: outputs and inputs")
    if not x or x[-1] != weight[1]:
        raise ValueError(f"x has the shape {x}, but its last axis must have weight's {weight[1]} inputs")
    if bias is not None and bias != weight[:1]:
        raise ValueError(f"bias has the shape {bias}, but must have one axis of weight's {weight[0]} outputs")
    return (*x[:-1], weight[0])


def _addable(array: Array, result: Array) -> Array:
    if _dtypes.is_complex(_dtypes.check(array.name, array.dtype)) and not _dtypes.is_complex(result.dtype):
        raise TypeError(f"{array.name} is {array.dtype}, but the product is real")
    if result.dtype == "int32" and array.dtype not in ("int8", "int32"):
        raise TypeError(f"{array.name} is {array.dtype}, but the product is int32")
    return array


def linear(
    x: Array,
    weight: Array,
    bias: Array | None,
    residual: Array | None,
    activation: str | None,
    out_dtype: object,
    math: str | None,
    batch_invariant: bool,
) -> Product:
    shape = linear_shape(x.shape, weight.shape, bias.shape if bias else None)
    x, weight = as_factors(x, weight)
    result = result_of(x, shape, out_dtype=out_dtype)
    transposed = weight._replace(shape=weight.shape[::-1], strides=weight.strides[::-1])
    views = [token_rows("a", x), view("b", transposed), token_rows("d", result)]
    if bias:
        bias = _addable(bias, result).consecutive()
        views.append(token_rows("bias", bias))
    if residual:
        residual = _addable(residual, result).as_type(result.dtype)
        spread = residual.broadcast(shape)
        if activation is None:
            views.append(token_rows("c", spread))
    # The epilogue adds C before the activation.
    addend = residual if activation else None
    settings = options(math, batch_invariant, activation, beta=residual is not None and addend is None)
    return Product((x, weight, bias, residual), result, tuple(views), settings, addend=addend)
