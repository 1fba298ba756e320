"""The three products against NumPy's."""

import gemmux
import ml_dtypes
import numpy as np
import pytest
from activations import ACTIVATIONS
from arrays import contraction, integers, matmul_shapes, scattered

TYPES = [np.float16, np.float32, np.float64, np.complex64, np.complex128]


def assert_same(result, expected, case):
    assert type(result) is type(expected), case
    np.testing.assert_array_equal(result, expected, err_msg=str(case), strict=True)


@pytest.mark.parametrize("seed", range(4))
def test_matmul_is_numpys_for_any_shapes_strides_and_types(seed):
    rng = np.random.default_rng(seed)
    for _ in range(300):
        types = rng.choice(TYPES, 2) if rng.random() < 0.3 else [rng.choice(TYPES)] * 2
        a, b = (scattered(rng, integers(rng, *each)) for each in zip(matmul_shapes(rng), types, strict=True))
        expected, case = a @ b, (a.shape, a.strides, b.shape, b.strides)
        assert_same(gemmux.matmul(a, b), expected, case)

        out = scattered(rng, np.full_like(expected, np.nan), may_repeat=False)
        assert gemmux.matmul(a, b, out=out) is out
        assert_same(out, np.asarray(expected), case)
        out[...] = 0
        assert not out.base.any(), case


@pytest.mark.parametrize("seed", range(4))
def test_einsum_is_numpys_for_any_contraction(seed):
    rng = np.random.default_rng(seed)
    for _ in range(500):
        subscripts, *shapes = contraction(rng)
        dtype = rng.choice(TYPES[1:])
        a, b = (scattered(rng, integers(rng, shape, dtype)) for shape in shapes)
        expected = np.einsum(subscripts, a, b)
        expected = expected if expected.ndim else expected[()]
        assert_same(gemmux.einsum(subscripts, a, b), expected, (subscripts, shapes))


def test_each_framework_gets_numpys_results_in_its_own_arrays(place):
    rng = np.random.default_rng(0)
    for _ in range(25):
        dtype = rng.choice(TYPES[1:])
        subscripts, *shapes = contraction(rng)
        a, b, x, y = (integers(rng, shape, dtype) for shape in (*shapes, *matmul_shapes(rng)))
        for result, expected in [
            (gemmux.einsum(subscripts, place.put(a), place.put(b)), np.einsum(subscripts, a, b)),
            (gemmux.matmul(place.put(x), place.put(y)), x @ y),
        ]:
            assert isinstance(result, place.kind | np.generic)
            np.testing.assert_array_equal(place.get(result), expected, strict=True)


def test_results_do_not_share_memory(place):
    one, two = place.put(np.ones(3, np.float32)), place.put(np.full(3, 2, np.float32))
    results = [gemmux.matmul(one, one), gemmux.matmul(one, two), gemmux.matmul(two, two)]
    assert [place.get(result) for result in results] == [3, 6, 12]


def test_a_long_sum_gets_its_workspace(place):
    rng = np.random.default_rng(0)
    a, b = integers(rng, (33, 100_003), np.float32), integers(rng, (100_003, 35), np.float32)
    np.testing.assert_array_equal(place.get(gemmux.matmul(place.put(a), place.put(b))), a @ b)


E4M3, E5M2, BF16 = ml_dtypes.float8_e4m3fn, ml_dtypes.float8_e5m2, ml_dtypes.bfloat16


@pytest.mark.parametrize(
    ("a_type", "b_type", "out_dtype", "expected"),
    [
        (BF16, BF16, None, "bfloat16"),
        (BF16, BF16, np.float32, "float32"),
        (BF16, np.float16, None, "float32"),
        (E4M3, E5M2, None, "float32"),
        (E4M3, E4M3, "bf16", "bfloat16"),
        (E4M3, BF16, None, "bfloat16"),
        (np.int8, np.int8, None, "int32"),
        (np.int8, np.int8, "float32", "float32"),
        (np.float32, np.float32, np.dtype("float16"), "float16"),
    ],
)
def test_narrow_types(place, a_type, b_type, out_dtype, expected):
    if place.kind.__module__ == "cupy" and {a_type, b_type} & {BF16, E4M3}:
        pytest.skip("CuPy lacks the type")
    rng = np.random.default_rng(0)
    a, b = integers(rng, (5, 16), a_type), integers(rng, (16, 7), b_type)
    result = gemmux.matmul(place.put(a), place.put(b), out_dtype=out_dtype)
    assert str(result.dtype).endswith(expected)
    np.testing.assert_array_equal(place.get(result).astype(float), a.astype(float) @ b.astype(float))


def swapped(values):
    return values.astype(values.dtype.newbyteorder())


def unaligned(values):
    return np.frombuffer(b"." + values.tobytes(), values.dtype, offset=1).reshape(values.shape)


def field_of_records(values):
    records = np.zeros(values.shape, [("value", values.dtype), ("other", np.float32)])
    records["value"] = values
    return records["value"]


@pytest.mark.parametrize("store", [swapped, unaligned, field_of_records])
@pytest.mark.parametrize("dtype", [np.float64, np.complex64])
def test_arrays_that_dlpack_cannot_describe_are_copied(store, dtype):
    values = integers(np.random.default_rng(0), (4, 4), dtype)
    np.testing.assert_array_equal(gemmux.matmul(store(values), store(values)), values @ values)


@pytest.mark.parametrize("activation", ACTIVATIONS)
def test_linear_adds_the_bias_before_the_activation_and_the_residual_after(place, activation):
    """Square, so that a bias along the wrong axis would fit."""
    rng = np.random.default_rng(0)
    for tokens, spread in [((6,), (6,)), ((), ()), ((2, 3), (2, 3)), ((2, 3), (3,)), ((2, 0), (1, 1))]:
        x, weight, bias, residual = (
            rng.standard_normal(shape, np.float32) for shape in [(*tokens, 6), (6, 6), (6,), (*spread, 6)]
        )
        plain = x.astype(float) @ weight.T
        for given, expected in [
            ({}, ACTIVATIONS[activation](plain)),
            ({"bias": bias}, ACTIVATIONS[activation](plain + bias)),
            ({"bias": bias, "residual": residual}, ACTIVATIONS[activation](plain + bias) + residual),
        ]:
            extras = {name: place.put(array) for name, array in given.items()}
            result = place.get(gemmux.linear(place.put(x), place.put(weight), activation=activation, **extras))
            assert (result.dtype, result.shape) == (np.float32, expected.shape)
            np.testing.assert_allclose(result, expected, rtol=1e-5, atol=1e-5)


def test_linear_takes_any_strides_and_a_bias_and_residual_of_other_types():
    rng = np.random.default_rng(0)
    for _ in range(200):
        tokens, outputs, inputs = tuple(rng.integers(1, 4, rng.integers(0, 4))), *rng.integers(1, 20, 2)
        x, weight = (
            scattered(rng, integers(rng, shape, np.float32)) for shape in [(*tokens, inputs), (outputs, inputs)]
        )
        bias, residual = (
            scattered(rng, integers(rng, shape, rng.choice(TYPES[:3]))) for shape in [(outputs,), (*tokens, outputs)]
        )
        expected = (x @ weight.T + bias + residual).astype(np.float32)
        assert_same(gemmux.linear(x, weight, bias, residual=residual), expected, (x.shape, weight.shape))


def test_batch_invariance_gives_a_row_the_same_bits_alone(place):
    rng = np.random.default_rng(0)
    x, weight = rng.standard_normal((70, 1500), np.float32), rng.standard_normal((90, 1500), np.float32)
    for product, second in [(gemmux.linear, weight), (gemmux.matmul, weight.T.copy())]:
        together = place.get(product(place.put(x), place.put(second), batch_invariant=True))
        for rows in [0, slice(1), slice(3)]:
            alone = place.get(product(place.put(x[rows]), place.put(second), batch_invariant=True))
            np.testing.assert_array_equal(alone, together[rows])
