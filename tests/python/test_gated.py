"""Gated products, against their two halves."""

import gemmux
import numpy as np
import pytest
from activations import ACTIVATIONS


def halves(both, layout):
    half = both.shape[-2] // 2
    return (
        (both[..., :half, :], both[..., half:, :]) if layout == "stacked" else (both[..., ::2, :], both[..., 1::2, :])
    )


@pytest.mark.parametrize("layout", ["stacked", "interleaved"])
@pytest.mark.parametrize("activation", ["silu", "gelu", "gelu_tanh", "relu"])
def test_the_activation_is_the_gates(place, layout, activation):
    rng = np.random.default_rng(0)
    x, both, biases = (rng.standard_normal(shape, np.float32) for shape in [(2, 5, 24), (400, 24), (400, 1)])
    gate_bias, up_bias = (half[:, 0] for half in halves(place.put(biases), layout))
    result = gemmux.gated_linear(
        place.put(x), *halves(place.put(both), layout), activation=activation, gate_bias=gate_bias, up_bias=up_bias
    )
    gate, up = (
        x.astype(float) @ weight.T + bias.T
        for weight, bias in zip(halves(both, layout), halves(biases, layout), strict=True)
    )
    np.testing.assert_allclose(place.get(result), ACTIVATIONS[activation](gate) * up, rtol=1e-4, atol=1e-4)


def test_gpt_oss_constants_and_weights_of_unlike_layouts():
    x, gate, up = (
        np.eye(2, dtype=np.float32),
        np.diag([2, 10]).astype(np.float32),
        np.diag([3, -9]).astype(np.float32).T,
    )
    np.testing.assert_allclose(gemmux.gated_linear(x, gate, up).diagonal(), [5.2848, -89.996], atol=1e-3)
    result = gemmux.gated_linear(x, gate, up, slope=1.702, limit=7, offset=1)
    np.testing.assert_allclose(result.diagonal(), [7.7426, -42.000], atol=1e-3)


@pytest.mark.parametrize("format", ["int4_g32_zp", "mxfp4", "nvfp4", "fp8_block", "int8_row"])
def test_with_experts_and_quantised_weights(format):
    rng = np.random.default_rng(0)
    gate, up = (gemmux.quantize(size * rng.standard_normal((3, 24, 64), np.float32), format) for size in (0.1, 2))
    x, offsets, gather = rng.standard_normal((4, 64), np.float32), np.int32([1, 1, 6]), np.int32([3, 0, 0, 2, 1, 3])
    sides = [gemmux.grouped_linear(x, weights, offsets, gather=gather) for weights in (gate, up)]
    result = gemmux.gated_linear(x, gate, up, offsets=offsets, gather=gather)
    np.testing.assert_allclose(result, ACTIVATIONS["silu"](sides[0]) * sides[1], rtol=1e-4, atol=1e-4)


WEIGHT = np.ones((4, 32), np.float32)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"gate": WEIGHT[:3]}, r"gate has the shape \(3, 32\)"),
        ({"gate": WEIGHT.astype(float)}, "gate is float64, but up is float32"),
        ({"gate": None}, "gate is None"),
        ({"gate": gemmux.quantize(WEIGHT, "mxfp4")}, "gate is mxfp4, but up is plain"),
        ({"up_bias": WEIGHT[:, 0]}, "up_bias is given, but only for one side"),
        ({"activation": "gelu", "limit": 7}, "are for silu"),
        ({"activation": None}, "activation is None"),
        ({"limit": -1}, "limit is -1"),
        ({"gather": np.int32([0])}, "gather is given, but no offsets"),
    ],
)
def test_bad_call(changes, message):
    with pytest.raises((TypeError, ValueError), match=message):
        gemmux.gated_linear(**{"x": WEIGHT, "gate": WEIGHT, "up": WEIGHT} | changes)


@pytest.mark.parametrize("constants", [{}, {"slope": 1.702, "limit": 1.5, "offset": 1}])
def test_gradients(device, constants):
    import torch

    shapes = [(2, 3, 4), (5, 4), (5, 4), (5,), (5,)]
    tensors = [torch.randn(shape, device=device).double().requires_grad_() for shape in shapes]

    def function(x, gate, up, gate_bias, up_bias):
        return gemmux.gated_linear(x, gate, up, gate_bias=gate_bias, up_bias=up_bias, **constants)

    def operator(x, gate, up, gate_bias, up_bias):
        return torch.ops.gemmux.layer(x, up, up_bias, gate=gate, gate_bias=gate_bias, activation="silu", **constants)

    with torch.no_grad():
        fused = function(*tensors)
    for each in (function, operator, torch.compile(function, fullgraph=True, backend="aot_eager")):
        torch.testing.assert_close(each(*tensors), fused)
    assert torch.autograd.gradcheck(function, tensors) and torch.autograd.gradcheck(operator, tensors)
