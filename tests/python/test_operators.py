"""The functions as PyTorch's operators."""

import subprocess
import sys

import gemmux
import numpy as np
import pytest
from arrays import contraction, matmul_shapes

torch = pytest.importorskip("torch")
F = torch.nn.functional
OPERATORS = gemmux.torch and torch.ops.gemmux
ACTIVATIONS = [None, "relu", "gelu", "gelu_tanh", "silu"]


def leaves(device, *shapes, dtype=torch.float64):
    return [torch.randn(shape, dtype=dtype, device=device, requires_grad=True) for shape in shapes]


def layer(device, dtype=torch.float64):
    return leaves(device, (2, 3, 4), (5, 4), (5,), (3, 5), dtype=dtype)


def test_opcheck(device):
    a, b, vector = leaves(device, (2, 3, 4), (4, 5), (4,), dtype=torch.float32)
    x, weight, bias, residual = layer(device, torch.float32)
    for operator, arguments in [
        (OPERATORS.matmul, (a, b)),
        (OPERATORS.matmul, (vector, b, torch.float64)),
        (OPERATORS.einsum, (a, b, "bik,kj->jb")),
        (OPERATORS.linear, (x, weight)),
        (OPERATORS.linear, (x, weight, bias, residual)),
        (OPERATORS.linear, (x, weight, None, residual, "gelu")),
    ]:
        torch.library.opcheck(operator.default, arguments)


@pytest.mark.parametrize("activation", ACTIVATIONS)
def test_gradcheck_of_linear(device, activation):
    def function(x, weight, bias, residual):
        return gemmux.linear(x, weight, bias, activation=activation, residual=residual)

    def operator(*tensors):
        return OPERATORS.linear(*tensors, activation)

    for each in (function, operator):
        assert torch.autograd.gradcheck(each, layer(device))
        assert torch.autograd.gradgradcheck(each, layer(device), fast_mode=True)


@pytest.mark.parametrize("types", [("float64",) * 2, ("complex128",) * 2, ("float64", "complex128")], ids="-".join)
def test_gradcheck_of_any_contraction(device, types):
    rng = np.random.default_rng(0)
    for _ in range(60):
        subscripts, *shapes = contraction(rng)
        for function, pair in [
            (lambda a, b, text=subscripts: gemmux.einsum(text, a, b), shapes),
            (gemmux.matmul, matmul_shapes(rng)),
        ]:
            inputs = [
                leaves(device, shape, dtype=getattr(torch, name))[0] for shape, name in zip(pair, types, strict=True)
            ]
            assert torch.autograd.gradcheck(function, inputs, fast_mode=True), (subscripts, pair)


def test_batch_invariance_gives_training_the_bits_of_inference(device):
    x, weight, bias, _ = layer(device, torch.bfloat16)
    trained = gemmux.linear(x, weight, bias, activation="silu", batch_invariant=True)
    with torch.no_grad():
        assert torch.equal(gemmux.linear(x, weight, bias, activation="silu", batch_invariant=True), trained)


def test_gradients_have_the_types_of_their_inputs(device):
    x, weight, *_ = layer(device, torch.bfloat16)
    gemmux.linear(x, weight, out_dtype=torch.float32).sum().backward()
    expected = torch.autograd.grad(F.linear(x, weight).sum(), [x, weight])
    torch.testing.assert_close([x.grad, weight.grad], expected)


@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float16])
@pytest.mark.parametrize("trains", [True, False])
def test_autocast(device, dtype, trains):
    x, weight, bias, _ = layer(device, torch.float32)
    with torch.autocast(device, dtype), torch.set_grad_enabled(trains):
        ours, theirs = gemmux.linear(x, weight, bias), F.linear(x, weight, bias)
        assert gemmux.matmul(x, weight.T).dtype == dtype
        assert gemmux.matmul(x.double(), weight.T.double()).dtype == torch.float64
    torch.testing.assert_close(ours, theirs, atol=4 * torch.finfo(dtype).eps, rtol=torch.finfo(dtype).eps)
    if trains:
        torch.testing.assert_close(*(torch.autograd.grad(each.sum(), [x, weight, bias]) for each in (ours, theirs)))


def block(x, weight, bias, residual):
    hidden = gemmux.linear(x, weight, bias, activation="silu", residual=residual)
    return gemmux.einsum("bij,bkj->bik", gemmux.matmul(hidden, weight), x)


@pytest.mark.parametrize(("backend", "dynamic"), [("aot_eager", True), ("inductor", False)])
def test_compiles_as_one_graph(device, backend, dynamic):
    torch.compiler.reset()
    tensors = layer(device, torch.float32)
    compiled, eager = torch.compile(block, fullgraph=True, backend=backend, dynamic=dynamic)(*tensors), block(*tensors)
    torch.testing.assert_close(compiled, eager)
    torch.testing.assert_close(*(torch.autograd.grad(each.sum(), tensors) for each in (compiled, eager)))


def test_compiles_before_any_other_call():
    code = """
import gemmux, torch
a, out = torch.ones(2, 2), torch.empty(2, 2)
torch.compile(lambda: gemmux.matmul(gemmux.linear(a, a), a, out=out), fullgraph=True, backend="eager")()
assert (out == 4).all()
"""
    subprocess.run([sys.executable, "-c", code], check=True)


def test_meta_tensors_and_dispatch_modes_see_the_operator():
    from torch.fx.experimental.proxy_tensor import make_fx

    x = torch.empty(2, 3, 4, device="meta", dtype=torch.int8)
    result = gemmux.linear(x, x[0])
    assert (result.shape, result.dtype, result.is_meta) == ((2, 3, 3), torch.int32, True)
    assert "gemmux.matmul" in make_fx(lambda a: gemmux.matmul(a, a))(torch.ones(2, 2)).code


def test_out_keeps_autograd_honest(device):
    (leaf,) = leaves(device, (2, 2))
    plain = torch.ones_like(leaf)
    with pytest.raises(ValueError, match="b requires a gradient"):
        gemmux.matmul(plain, leaf, out=plain.clone())
    saved = plain.clone()
    loss = (leaf * saved).sum()
    gemmux.matmul(plain, plain, out=saved)
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        loss.backward()


@pytest.mark.parametrize("needs_gradient", [False, True])
def test_bad_tensors_are_named(needs_gradient):
    a = torch.ones(2, 2, requires_grad=needs_gradient)
    for b, message in [
        (torch.ones(3, 2), r"b has \(3, 2\)"),
        (torch.ones(2, 2, dtype=torch.int64), "b is int64"),
        (torch.ones(2, 2, device="meta"), "b"),
        (torch.ones(2, 2).to_sparse(), "b"),
    ]:
        with pytest.raises((TypeError, ValueError), match=rf"\b{message}"):
            gemmux.matmul(a, b)
    with pytest.raises(ValueError, match="activation is 'tanh'"):
        gemmux.linear(a, a, activation="tanh")


def test_cuda_graph_replays_with_new_values_and_torchs_own_memory(gpu):
    x, weight = torch.ones(16, 65536, device="cuda"), torch.ones(32, 65536, device="cuda")
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        result = gemmux.linear(x, weight, activation="relu")
    for value in (2, -1):
        x.fill_(value)
        graph.replay()
        assert (result == max(65536 * value, 0)).all()
    held = torch.cuda.memory_allocated()
    gemmux.linear(x, weight)
    assert torch.cuda.memory_allocated() == held
