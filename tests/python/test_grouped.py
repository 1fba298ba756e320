"""Grouped products, against a loop over the experts."""

import itertools

import gemmux
import numpy as np
import pytest
from arrays import integers, scattered

ROUTINGS = [[5, 0, 130, 0], [0, 0, 9], [7], [1, 1, 1, 1, 1], [0, 0, 0]]


def ends(sizes):
    return np.cumsum(sizes, dtype=np.int32)


def groups(sizes):
    return [slice(*pair) for pair in itertools.pairwise([0, *ends(sizes)])]


@pytest.mark.parametrize("gathers", [False, True])
def test_forward_and_weight_gradient(place, gathers):
    rng = np.random.default_rng(0)
    for sizes in ROUTINGS:
        gather = rng.integers(0, 6, sum(sizes), np.int32) if gathers else None
        shapes = [(6 if gathers else sum(sizes), 11), (len(sizes), 7, 11), (len(sizes), 7), (sum(sizes), 7)]
        x, weights, bias, grad = (integers(rng, shape, np.float32) for shape in shapes)
        rows, index = (x[gather], {"gather": place.put(gather)}) if gathers else (x, {})

        result = gemmux.grouped_linear(*map(place.put, (x, weights, ends(sizes), bias)), activation="relu", **index)
        expected = [rows[group] @ weights[expert].T + bias[expert] for expert, group in enumerate(groups(sizes))]
        np.testing.assert_array_equal(place.get(result), np.concatenate(expected).clip(0), strict=True)

        result = gemmux.grouped_weight_gradient(*map(place.put, (grad, x, ends(sizes))), **index)
        np.testing.assert_array_equal(place.get(result), [grad[group].T @ rows[group] for group in groups(sizes)])


def test_any_strides_and_rows_past_the_last_group_stay():
    rng = np.random.default_rng(0)
    for _ in range(50):
        sizes = rng.integers(0, 9, 3)
        x, weights = (scattered(rng, integers(rng, shape, float)) for shape in [(sum(sizes) + 2, 5), (3, 4, 5)])
        out = scattered(rng, np.full((len(x), 4), 7.0), may_repeat=False)
        gemmux.grouped_linear(x, weights, scattered(rng, ends(sizes), may_repeat=False), out=out)
        expected = [x[group] @ weights[expert].T for expert, group in enumerate(groups(sizes))]
        np.testing.assert_array_equal(out, np.concatenate([*expected, np.full((2, 4), 7)]))


def test_a_gradient_is_written_over_nan_or_added_into_f32():
    sizes = [5, 0, 130, 0]
    grad, x = np.ones((135, 64), np.float16), np.ones((135, 48), np.float16)
    for start, accumulate, expected in [(np.nan, False, sizes), (3, True, [8, 3, 133, 3])]:
        out = np.full((4, 64, 48), start, np.float32)
        gemmux.grouped_weight_gradient(grad, x, ends(sizes), out=out, accumulate=accumulate)
        assert (out == np.reshape(expected, (4, 1, 1))).all()


def test_a_tokens_bits_do_not_depend_on_the_routing_of_others(place):
    rng = np.random.default_rng(0)
    x, weights = rng.standard_normal((60, 700), np.float32), rng.standard_normal((3, 40, 700), np.float32)
    results = [
        place.get(gemmux.grouped_linear(*map(place.put, (x, weights, ends(sizes))), batch_invariant=True))[20]
        for sizes in ([20, 1, 39], [0, 60, 0], [18, 3, 39])
    ]
    np.testing.assert_array_equal(results[1:], [results[0]] * 2)


def index(*values):
    return np.array(values, np.int32)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"offsets": index(3, 2)}, "offsets"),
        ({"offsets": index(2, 5)}, "offsets"),
        ({"offsets": index(-1, 4)}, "offsets"),
        ({"offsets": index(1, 2, 4)}, r"offsets has the shape \(3,\)"),
        ({"offsets": np.array([2, 4])}, "offsets is int64"),
        ({"offsets": None}, "offsets is None"),
        ({"gather": index(0, 1, 4, 2)}, "gather"),
        ({"gather": index(0, -1, 3, 2)}, "gather"),
        ({"weights": np.ones((5, 3))}, r"weights has the shape \(5, 3\)"),
        ({"x": np.ones((2, 2, 3))}, r"x has the shape \(2, 2, 3\)"),
        ({"bias": np.ones(5)}, r"bias has the shape \(5,\)"),
    ],
)
def test_bad_call(changes, message):
    out = np.full((4, 5), 7.0)
    arguments = {"x": np.ones((4, 3)), "weights": np.ones((2, 5, 3)), "offsets": index(2, 4), "out": out}
    with pytest.raises((TypeError, ValueError), match=message):
        gemmux.grouped_linear(**arguments | changes)
    assert (out == 7).all()


@pytest.mark.parametrize("gathers", [False, True])
def test_gradients(device, gathers):
    """The last row is in no group, so it must add nothing to any gradient."""
    import torch

    offsets = torch.tensor([2, 2, 5], dtype=torch.int32, device=device)
    gather = torch.tensor([1, 1, 0, 5, 1, -1], dtype=torch.int32, device=device) if gathers else None
    shapes = [(6, 3), (3, 4, 3), (3, 4), (6, 4)]
    x, weights, bias, grad = (torch.randn(shape, device=device).double().requires_grad_() for shape in shapes)

    def layer(x, weights, bias):
        return gemmux.grouped_linear(x, weights, offsets, bias, gather=gather, activation="silu")[:5]

    assert torch.autograd.gradcheck(layer, (x, weights, bias))
    assert torch.autograd.gradgradcheck(layer, (x, weights, bias), fast_mode=True)
    torch.testing.assert_close(
        torch.compile(layer, fullgraph=True, backend="aot_eager")(x, weights, bias), layer(x, weights, bias)
    )

    offsets[-1] = 6
    gather = gather if gather is None else gather.abs()
    torch.library.opcheck(torch.ops.gemmux.layer.default, (x, weights, bias, None, offsets, gather))
    torch.library.opcheck(torch.ops.gemmux.grouped_weight_gradient.default, (grad, x, offsets, gather))


def test_one_graph_serves_every_routing(gpu):
    import torch

    x, weights = torch.ones(8, 16, device="cuda"), torch.arange(1.0, 3, device="cuda").view(2, 1, 1).repeat(1, 4, 16)
    offsets, graph = torch.tensor([4, 8], dtype=torch.int32, device="cuda"), torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        result = gemmux.grouped_linear(x, weights, offsets)
    for first in (0, 3, 8):
        offsets[0] = first
        graph.replay()
        assert result[:, 0].tolist() == [16] * first + [32] * (8 - first)
