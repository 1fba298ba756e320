"""A bad argument raises an exception that names it, and leaves `out` as it was."""

import gemmux
import numpy as np
import pytest
from gemmux import einsum, linear, matmul


def ones(*shape, dtype=np.float32):
    return np.ones(shape, dtype)


A, B = ones(2, 3), ones(3, 4)


@pytest.mark.parametrize(
    ("call", "kind", "message"),
    [
        (lambda out: matmul(A, ones(5, 4), out=out), ValueError, r"a has the shape \(2, 3\) and b has \(5, 4\)"),
        (lambda out: matmul(ones(2, 1), B, out=out), ValueError, "1 and 3 must be equal"),
        (lambda out: matmul(ones(2, 2, 3), ones(5, 3, 4), out=out), ValueError, "axis 0 must have the size 2, or 1"),
        (lambda out: matmul(A, ones(), out=out), ValueError, "b is a scalar"),
        (lambda out: matmul(A, ones(3, 5), out=out), ValueError, r"out has the shape \(2, 4\)"),
        (lambda out: matmul(A, ones(3, 4, dtype=np.int64), out=out), TypeError, "b is int64"),
        (lambda out: matmul(ones(2, 3, dtype=bool), B, out=out), TypeError, "a is bool"),
        (lambda out: matmul(ones(2, 3, dtype=np.int32), B, out=out), TypeError, "a is int32"),
        (lambda out: matmul(ones(2, 3, dtype=np.int8), B, out=out), TypeError, "a is int8 and b is float32"),
        (lambda out: matmul(A, ones(3, 4, dtype=object), out=out), TypeError, "b, of type ndarray"),
        (lambda out: matmul(A, ones(3, 4, dtype=np.longdouble), out=out), TypeError, "b, of type ndarray"),
        (lambda out: matmul(A, B.tolist(), out=out), TypeError, "b, of type list"),
        (lambda out: matmul(A, None, out=out), TypeError, "b is None"),
        (lambda out: matmul(None, B), TypeError, "a is None"),
        (lambda out: matmul(A * 1j, B, out=out), TypeError, "out is float32, which cannot hold"),
        (lambda out: matmul(A, B, out=out, out_dtype=np.float64), TypeError, "out is float32, but out_dtype is"),
        (lambda out: matmul(A, B, out_dtype=np.int32), TypeError, "out_dtype is int32"),
        (lambda out: matmul(A, B, out_dtype="real"), TypeError, "out_dtype is real"),
        (lambda out: matmul(A, B, out=out, math="fast"), ValueError, "math is 'fast'"),
        (lambda out: matmul(A, B, out=np.broadcast_to(out, (2, 4))), ValueError, "out is read-only"),
        (lambda out: matmul(A, B, out=out.view(">f4")), TypeError, "out, of type ndarray"),
        (lambda out: matmul(A, B, out=out.tolist()), TypeError, "out, of type list"),
        (lambda out: matmul(out[:, :3], B, out=out), ValueError, "out overlaps a"),
        (lambda out: matmul(ones(2, 2), out, out=out), ValueError, "out overlaps b"),
        (lambda out: matmul(A, B, out=np.ndarray((2, 4), "f4", out, 0, (4, 4))), ValueError, "out overlaps itself"),
        (lambda out: einsum("ik,kj->ij", out[:, :3], B, out=out), ValueError, "out overlaps a"),
        (lambda out: einsum("ik,kj,jl", A, B, out=out), ValueError, "subscripts is .* two operands"),
        (lambda out: einsum("ik,kj->ii", A, B, out=out), ValueError, "repeats the label i"),
        (lambda out: einsum("ik,kj->ix", A, B, out=out), ValueError, "the label x"),
        (lambda out: einsum("...k,kj->j", A, B, out=out), ValueError, "lacks the ellipsis"),
        (lambda out: einsum("ik,j->ij", A, B, out=out), ValueError, r"b has the shape \(3, 4\), which does not suit"),
        (lambda out: einsum("ii,kj->ij", A, B, out=out), ValueError, "a has .* the label i differ"),
        (lambda out: einsum(b"ik,kj", A, B, out=out), TypeError, "subscripts is of type bytes"),
        (lambda out: linear(A, B), ValueError, r"x has the shape \(2, 3\), but .* 4 inputs of weight"),
        (lambda out: linear(A, ones(3)), ValueError, r"weight has the shape \(3,\)"),
        (lambda out: linear(A, B.T, ones(2)), ValueError, r"bias has the shape \(2,\)"),
        (lambda out: linear(A, B.T, ones(4) * 1j), TypeError, "bias is complex64"),
        (lambda out: linear(A, B.T, ones(4, dtype=int)), TypeError, "bias is int64"),
        (lambda out: linear(A, B.T, residual=ones(3, 4)), ValueError, r"residual has the shape \(3, 4\)"),
        (lambda out: linear(A, B.T, activation="relu", residual=ones(1, 2, 4)), ValueError, "residual has the shape"),
        (lambda out: linear(A, B.T, activation="tanh"), ValueError, "activation is 'tanh'"),
        (lambda out: linear(A * 1j, B.T, activation="relu"), TypeError, "takes no activation"),
    ],
)
def test_bad_call(call, kind, message):
    out = np.full((2, 4), 7, np.float32)
    with pytest.raises(kind, match=message):
        call(out)
    assert (out == 7).all()


def test_mixed_devices(gpu):
    import torch

    on_gpu, out = torch.ones(3, 3, device="cuda"), torch.full((3, 3), 7.0)
    with pytest.raises(ValueError, match="b is on the CPU, but a is on GPU 0"):
        matmul(on_gpu, ones(3, 3))
    with pytest.raises(ValueError, match="out is on the CPU, but a is on GPU 0"):
        matmul(on_gpu, on_gpu, out=out)
    assert (out == 7).all()


def test_jax_arrays_are_not_written_narrowed_or_traced():
    jax = pytest.importorskip("jax")
    a = jax.device_put(ones(2, 2), jax.devices("cpu")[0])
    with pytest.raises(TypeError, match="out, .* read-only"):
        matmul(a, a, out=a + 1)
    with pytest.raises(TypeError, match="a, .* under jit"):
        jax.jit(matmul)(a, a)
    with jax.enable_x64(False), pytest.raises(TypeError, match="needs float64"):
        matmul(a, a, out_dtype="float64")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"config": "nowhere.json"}, "nowhere.json"),
        ({"threads": -1}, "threads is -1"),
        ({"workspace_limit": -1}, "workspace_limit is -1"),
    ],
)
def test_bad_context(options, message):
    with pytest.raises(ValueError, match=message):
        gemmux.Context(**options)
