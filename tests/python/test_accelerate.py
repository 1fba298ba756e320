"""Whole models on gemmux."""

import copy
import pickle
import subprocess
import sys
from pathlib import Path

import gemmux
import pytest

torch = pytest.importorskip("torch")
nn = torch.nn


class Doubling(nn.Linear):
    def forward(self, x):
        return 2 * super().forward(x)


def model_with_odd_layers():
    model = nn.Sequential(nn.Linear(8, 8), nn.GELU(), nn.Linear(8, 8, bias=False), Doubling(8, 8), nn.Linear(8, 8))
    model.append(nn.utils.parametrizations.weight_norm(nn.Linear(8, 8)))
    model[2].weight = model[0].weight
    model[2].register_forward_hook(lambda layer, inputs, output: output + 1)
    model[4].forward = torch.neg
    return model


def count_operators(function):
    with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CPU]) as profile:
        function()
    return {event.key: event.count for event in profile.key_averages()}


def test_only_plain_linear_layers_change_and_keep_their_parameters(device):
    model = model_with_odd_layers().to(device)
    stock, parameters = copy.deepcopy(model), dict(model.named_parameters())
    report = gemmux.torch.accelerate(model, everywhere=True)
    assert report.changed == ["0", "2"]
    assert list(report.left) == ["3", "4", "5"]
    assert "2 of 5" in str(report) and "Doubling" in str(report)
    assert all(parameters[name] is parameter for name, parameter in model.named_parameters())
    assert model[2].weight is model[0].weight
    torch.testing.assert_close(model.state_dict(), stock.state_dict())
    assert gemmux.torch.accelerate(model).changed == []

    x = torch.randn(3, 5, 8, device=device)
    assert count_operators(lambda: model(x))["aten::linear"] == 2
    torch.testing.assert_close(model(x), stock(x))
    for each in (model, stock):
        each(x).square().sum().backward()
    torch.testing.assert_close(*([parameter.grad for parameter in each.parameters()] for each in (model, stock)))


def test_layers_that_would_get_slower_are_left_unless_asked_for():
    model = nn.Sequential(nn.Linear(4, 4), nn.Linear(4, 4, dtype=torch.bfloat16))
    report = gemmux.torch.accelerate(model)
    assert report.changed == ["0"] and "16-bit" in report.left["1"]
    assert gemmux.torch.accelerate(model, everywhere=True).changed == ["1"]


def test_tf32_is_used_where_pytorch_may_use_it(gpu, monkeypatch):
    layer, x = gemmux.torch.Linear(2048, 2048, bias=False, device="cuda"), torch.eye(2048, device="cuda")
    assert torch.equal(layer(x), layer.weight.T)
    monkeypatch.setattr(torch.backends.cuda.matmul, "fp32_precision", "tf32")
    assert not torch.equal(layer(x), layer.weight.T)


def test_a_layer_can_be_pickled_compiled_and_exported(device):
    layer, x = nn.Linear(4, 3, device=device), torch.randn(2, 4, device=device)
    expected = layer(x)
    assert gemmux.torch.accelerate(layer, everywhere=True).changed == [""]
    for twin in (
        pickle.loads(pickle.dumps(layer)),
        torch.compile(layer, fullgraph=True, backend="aot_eager"),
        torch.export.export(layer, (x,)).module(),
    ):
        torch.testing.assert_close(twin(x), expected)


def test_a_real_model_keeps_its_logits(device):
    transformers = pytest.importorskip("transformers")
    name = "HuggingFaceTB/SmolLM2-135M-Instruct"
    model = transformers.AutoModelForCausalLM.from_pretrained(name, dtype=torch.float32).to(device)
    tokens = transformers.AutoTokenizer.from_pretrained(name)("A matrix times its inverse is", return_tensors="pt")
    with torch.inference_mode():
        expected = model(**tokens.to(device)).logits
        report = gemmux.torch.accelerate(model, everywhere=True)
        assert (len(report.changed), report.left) == (30 * 7 + 1, {})
        assert model.lm_head.weight is model.model.embed_tokens.weight
        assert "aten::linear" not in count_operators(lambda: model(**tokens))
        logits = model(**tokens).logits
        exact = copy.deepcopy(model).double()(**tokens).logits
    # Both differ from the exact logits by rounding, and ours by no more than PyTorch's own.
    assert (logits - exact).abs().max() <= 2 * (expected - exact).abs().max() < 1e-3


def test_two_ranks_train_as_one_process_does():
    launcher = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node=2", "--local-addr=127.0.0.1"]
    rendezvous = ["--rdzv-backend=c10d", "--rdzv-endpoint=127.0.0.1:0"]
    subprocess.run([*launcher, *rendezvous, Path(__file__).with_name("on_two_ranks.py")], check=True, timeout=600)
