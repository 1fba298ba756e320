"""Quantised weights: their formats as checkpoints have them, and their products."""

import gemmux
import ml_dtypes
import numpy as np
import pytest
from gemmux import Quantized

# The worst error of each format as a part of a block's largest magnitude: half its widest step, with that of the scale.
FORMATS = {
    "int4_g32": 1 / 14,
    "int4_g128_zp": 1 / 15,
    "int4_row": 1 / 14,
    "int8_row": 1 / 254,
    "fp8_row": 1 / 28,
    "fp8_block": 1 / 28,
    "mxfp4": 1 / 5,
    "nvfp4": 1 / 6 * (1 + 1 / 16),
}


def weights(rng, *shape):
    """Rows of unlike sizes, so that a scale in the wrong place shows."""
    return rng.standard_normal(shape, np.float32) * 2.0 ** rng.integers(-3, 3, (*shape[:-1], 1)).astype(np.float32)


def pack(nibbles, axis):
    """Eight neighbours along an axis to an int32, the first lowest."""
    rows = np.moveaxis(nibbles, axis, -1).astype(np.uint8)
    return np.moveaxis(np.ascontiguousarray(rows[..., ::2] | rows[..., 1::2] << 4).view(np.int32), -1, axis).copy()


@pytest.mark.parametrize("format", FORMATS)
def test_products_are_those_of_the_dequantised_weight(place, format):
    if place.kind.__module__ == "cupy" and "fp8" in format:
        pytest.skip("CuPy lacks the type")
    rng = np.random.default_rng(0)
    original = weights(rng, 3, 140, 256)
    experts, single = gemmux.quantize(place.put(original), format), gemmux.quantize(place.put(original[1]), format)
    assert (experts.shape, single.shape) == ((3, 140, 256), (140, 256))
    values = place.get(experts.dequantize())
    largest = abs(original).max(axis=(1, 2) if format == "fp8_block" else 2, keepdims=True)
    assert 0 < (abs(values - original) / largest).max() <= FORMATS[format] * 1.001

    for tokens in (1, 2, 17):
        x, bias = rng.standard_normal((tokens, 256), np.float32), rng.standard_normal(140, np.float32)
        result = gemmux.linear(place.put(x), single, place.put(bias), activation="relu")
        expected = (x.astype(float) @ place.get(single.dequantize()).T + bias).clip(0)
        np.testing.assert_allclose(place.get(result), expected, atol=2e-4)
        result = gemmux.grouped_linear(place.put(x), experts, place.put(np.array([1, 1, tokens], np.int32)))
        expected = np.concatenate([x[:1].astype(float) @ values[0].T, x[1:].astype(float) @ values[2].T])
        np.testing.assert_allclose(place.get(result), expected, atol=2e-4)


@pytest.mark.parametrize("format", FORMATS)
def test_zeros_stay_zeros(format):
    weight = gemmux.quantize(np.zeros((9, 128), ml_dtypes.bfloat16), format)
    assert not weight.dequantize().any()
    assert gemmux.linear(np.ones(128, ml_dtypes.bfloat16), weight).dtype == ml_dtypes.bfloat16


@pytest.mark.parametrize("group", [32, 128, 256])
def test_gptq_awq_and_compressed_tensors_hold_the_same_weight(place, group):
    rng = np.random.default_rng(0)
    codes, zeros = rng.integers(0, 16, (24, 256)), rng.integers(0, 16, (24, 256 // group))
    scales = rng.uniform(0.5, 2, zeros.shape).astype(np.float16)
    sorted_groups = np.arange(256, dtype=np.int32) // group
    shuffled_groups = rng.permutation(sorted_groups)
    awq = (np.arange(24).reshape(3, 8)[:, [0, 2, 4, 6, 1, 3, 5, 7]]).ravel()
    x = rng.integers(-2, 3, (3, 256)).astype(np.float32)
    for load, arrays, options, groups in [
        (Quantized.from_compressed_tensors, (pack(codes, 1), scales, pack(zeros, 0)), {}, sorted_groups),
        (Quantized.from_awq, (pack(codes[awq].T, 1), pack(zeros[awq].T, 1), scales.T), {}, sorted_groups),
        (Quantized.from_gptq, (pack(codes.T, 0), pack((zeros.T - 1) % 16, 1), scales.T), {}, sorted_groups),
        (
            Quantized.from_gptq,
            (pack(codes.T, 0), pack(zeros.T, 1), scales.T, sorted_groups),
            {"version": 2},
            sorted_groups,
        ),
        (
            Quantized.from_gptq,
            (pack(codes.T, 0), pack(zeros.T, 1), scales.T, shuffled_groups),
            {"version": 2},
            shuffled_groups,
        ),
    ]:
        weight = load(*map(place.put, arrays), **options)
        expected = (codes - zeros[:, groups]) * scales[:, groups].astype(float)
        np.testing.assert_array_equal(place.get(weight.dequantize()), expected)
        np.testing.assert_allclose(place.get(gemmux.linear(place.put(x), weight)), x @ expected.T, atol=1e-3)


def test_checkpoints_are_not_copied():
    words, scales = np.zeros((8, 16), np.int32), np.ones((8, 1), np.float16)
    blocks, exponents = np.zeros((2, 8, 4, 16), np.uint8), np.full((2, 8, 4), 127, np.uint8)
    int4, mxfp4 = (
        Quantized.from_compressed_tensors(words, scales),
        Quantized.from_mxfp4(blocks[:, ::2], exponents[:, ::2]),
    )
    words += 0x19999999
    blocks += 0x21
    assert gemmux.linear(np.ones(128, np.float32), int4).tolist() == [16 * (7 - 7)] * 8
    assert int4.dequantize()[0, 6:9].tolist() == [1, -7, 1]
    assert mxfp4.dequantize()[1, 3, :3].tolist() == [0.5, 1, 0.5]


def test_nvfp4_keeps_tiny_scales_and_does_not_overflow_before_its_global_scale():
    sixes = np.full((4, 128), 0x77, np.uint8)
    for dtype, scale, global_scale, expected in [(ml_dtypes.bfloat16, 2**-9, 1, 3), (np.float16, 448, 2**-10, 672)]:
        scales = np.full((4, 16), scale, ml_dtypes.float8_e4m3fn)
        for given in (scales, scales.view(np.uint8)):
            weight = Quantized.from_nvfp4(sixes, given, global_scale)
            assert gemmux.linear(np.ones((2, 256), dtype), weight).tolist() == [[expected] * 4] * 2


@pytest.mark.parametrize("shape", [(), (1,), (2,), (2, 1), (2, 3), (2, 3, 1)])
def test_a_global_scale_is_for_all_for_each_expert_or_for_each_output(shape):
    ones, factors = np.full((2, 3, 8), 0x22, np.uint8), np.arange(1.0, 1 + np.prod(shape)).reshape(shape)
    weight = Quantized.from_nvfp4(ones, np.ones((2, 3, 1), ml_dtypes.float8_e4m3fn), factors)
    expected = np.broadcast_to(factors.reshape(shape[0] if shape else 1, -1, 1), (2, 3, 16))
    np.testing.assert_array_equal(weight.dequantize(), expected)


def test_block_fp8_with_short_last_blocks_and_either_kind_of_scale():
    rng = np.random.default_rng(0)
    codes, exponents = weights(rng, 130, 300).astype(ml_dtypes.float8_e4m3fn), rng.integers(120, 130, (2, 3), np.uint8)
    scales = np.exp2(exponents - np.float32(127))
    expected = codes.astype(np.float32) * scales.repeat(128, 0).repeat(128, 1)[:130, :300]
    for pair in [(codes, scales), (codes.view(np.uint8), exponents), (codes, exponents.view(ml_dtypes.float8_e8m0fnu))]:
        np.testing.assert_array_equal(Quantized.from_block_fp8(*pair).dequantize(), expected, strict=True)


@pytest.mark.parametrize("symmetric", [True, False])
def test_weights_that_compressed_tensors_packs(symmetric):
    torch = pytest.importorskip("torch")
    quantization = pytest.importorskip("compressed_tensors.quantization")
    from compressed_tensors.compressors import PackedQuantizationCompressor
    from compressed_tensors.quantization.utils import calculate_qparams

    weight = torch.from_numpy(weights(np.random.default_rng(0), 20, 256))
    arguments = quantization.QuantizationArgs(num_bits=4, group_size=64, symmetric=symmetric)
    scheme, grouped = quantization.QuantizationScheme(targets=[], weights=arguments), weight.unflatten(1, (4, 64))
    scale, zero_point = calculate_qparams(grouped.amin(2), grouped.amax(2), arguments)
    state = {"weight": weight, "weight_scale": scale, "weight_zero_point": zero_point}
    stored = PackedQuantizationCompressor.compress(state, scheme)
    ours = Quantized.from_compressed_tensors(stored["weight_packed"], scale, stored.get("weight_zero_point"))
    assert torch.equal(ours.dequantize(), PackedQuantizationCompressor.decompress(stored, scheme)["weight"])


def test_weights_as_transformers_dequantises_them():
    torch = pytest.importorskip("torch")
    pytest.importorskip("transformers")
    from transformers.integrations.finegrained_fp8 import Fp8Dequantize
    from transformers.integrations.mxfp4 import convert_moe_packed_tensors

    torch.manual_seed(0)
    blocks, exponents = torch.randint(256, (2, 6, 3, 16)).byte(), torch.randint(100, 150, (2, 6, 3)).byte()
    theirs = convert_moe_packed_tensors(blocks, exponents, dtype=torch.float32).mT
    assert torch.equal(Quantized.from_mxfp4(blocks, exponents).dequantize(), theirs)

    codes, scales = torch.randn(256, 384).to(torch.float8_e4m3fn), torch.rand(2, 3)
    theirs = Fp8Dequantize(None)._dequantize_one(codes, scales)
    assert torch.equal(Quantized.from_block_fp8(codes, scales).dequantize(theirs.dtype), theirs)


def test_gradients_pass_through_a_quantised_weight(device):
    import torch

    weight = gemmux.quantize(torch.randn(16, 64, device=device, requires_grad=True), "int4_g32_zp")
    x, bias = (torch.randn(shape, device=device, requires_grad=True) for shape in [(3, 64), (16,)])

    def layer(x, bias):
        return gemmux.linear(x, weight, bias, activation="gelu")

    stock = torch.nn.functional.gelu(x @ weight.dequantize().T + bias)
    expected = [stock, *torch.autograd.grad(stock.sum(), [x, bias])]
    for each in (layer, torch.compile(layer, fullgraph=True, backend="aot_eager")):
        result = each(x, bias)
        torch.testing.assert_close([result, *torch.autograd.grad(result.sum(), [x, bias])], expected)
    with torch.autocast(device, torch.bfloat16):
        assert layer(x, bias).dtype == torch.bfloat16


WORDS, BYTES = np.zeros((8, 32), np.int32), np.zeros((8, 128), np.uint8)


def halves(*shape):
    return np.ones(shape, np.float16)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (
            lambda: gemmux.quantize(halves(8, 192), "int4_g128"),
            "a group of 128 does not divide the weight's 192 inputs",
        ),
        (lambda: gemmux.quantize(halves(8, 12), "int4_row"), "weight has 12 inputs"),
        (lambda: gemmux.quantize(halves(8, 96), "int4_g48"), "the format is 'int4_g48'"),
        (lambda: gemmux.quantize(halves(128), "mxfp4"), r"weight has the shape \(128,\)"),
        (lambda: gemmux.quantize(WORDS, "mxfp4"), "weight is int32"),
        (lambda: Quantized.from_compressed_tensors(WORDS, halves(8, 3)), r"weight_scale has the shape \(8, 3\)"),
        (lambda: Quantized.from_compressed_tensors(WORDS, halves(7, 2)), r"weight_scale has the shape \(7, 2\)"),
        (
            lambda: Quantized.from_compressed_tensors(WORDS, halves(8, 2), WORDS[:, :2]),
            "weight_zero_point has the shape",
        ),
        (lambda: Quantized.from_compressed_tensors(WORDS, WORDS[:, :2]), "weight_scale is int32"),
        (lambda: Quantized.from_compressed_tensors(halves(8, 32), halves(8, 2)), "weight_packed is float16"),
        (lambda: Quantized.from_compressed_tensors(WORDS, None), "weight_scale is None"),
        (lambda: Quantized.from_gptq(WORDS, WORDS[:2, :4], halves(32, 2)), r"scales has the shape \(32, 2\)"),
        (lambda: Quantized.from_gptq(WORDS, WORDS[:2, :3], halves(2, 32)), r"qzeros has the shape \(2, 3\)"),
        (lambda: Quantized.from_gptq(WORDS, WORDS[:2, :4], halves(2, 32), WORDS[:2].ravel()), "g_idx must give each"),
        (lambda: Quantized.from_gptq(WORDS, WORDS[:2, :4], halves(2, 32), version=3), "version is 3"),
        (lambda: Quantized.from_awq(BYTES, WORDS[:1], halves(1, 256)), "qweight is uint8"),
        (lambda: Quantized.from_mxfp4(BYTES, BYTES[:, :4]), r"scales has the shape \(8, 4\)"),
        (lambda: Quantized.from_nvfp4(BYTES, BYTES[:, :16], halves(3)), r"global_scale has the shape \(3,\)"),
        (lambda: Quantized.from_block_fp8(BYTES, halves(1, 2)), r"weight_scale_inv has the shape \(1, 2\)"),
        (lambda: gemmux.linear(halves(128), Quantized.from_mxfp4(BYTES, BYTES[:, :8])), "must have the 256 inputs"),
        (lambda: gemmux.linear(np.ones(256), Quantized.from_mxfp4(BYTES, BYTES[:, :8])), "x is float64"),
    ],
)
def test_bad_weights_are_refused_by_name(call, message):
    with pytest.raises((TypeError, ValueError), match=message):
        call()
