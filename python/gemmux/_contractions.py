"""matmul and einsum, as calls of the library."""

from gemmux import _subscripts
from gemmux._arrays import Array
from gemmux._products import Options, Product, as_factors, numerics, result_of, view


def _contraction(
    subscripts: _subscripts.Subscripts, a: Array, b: Array, out: Array | None, out_dtype: object, settings: Options
) -> Product:
    a, b = as_factors(a, b)
    result = result_of(a, subscripts.result_shape(a.shape, b.shape), out, out_dtype)
    return Product((a, b), result, (view("a", a), view("b", b), view("d", result)), settings, str(subscripts))


def matmul(
    a: Array, b: Array, out_dtype: object, math: str | None, batch_invariant: bool, out: Array | None = None
) -> Product:
    return _contraction(_subscripts.of_matmul(a.shape, b.shape), a, b, out, out_dtype, numerics(math, batch_invariant))


def einsum(
    a: Array, b: Array, text: str, out_dtype: object, math: str | None, batch_invariant: bool, out: Array | None = None
) -> Product:
    subscripts = _subscripts.of_einsum(text, a.shape, b.shape)
    return _contraction(subscripts, a, b, out, out_dtype, numerics(math, batch_invariant))
