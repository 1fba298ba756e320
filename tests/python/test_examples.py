"""The manual's examples print what their comments say."""

import re
import runpy
from pathlib import Path

import pytest

EXAMPLES = sorted((Path(__file__).parents[2] / "examples").glob("*.py"))


@pytest.mark.parametrize("path", EXAMPLES, ids=lambda path: path.name)
def test_example(path, capsys):
    source = path.read_text()
    for module in re.findall(r"^(?:import|from) (\w+)", source, re.MULTILINE):
        pytest.importorskip(module)
    runpy.run_path(str(path))
    promised = re.findall(r"^ *print\(.*  # (.*)", source, re.MULTILINE)
    assert promised
    assert re.findall(r"[\w/-]+", capsys.readouterr().out) == re.findall(r"[\w/-]+", " ".join(promised))


@pytest.mark.parametrize("format", ["compressed-tensors", "gptq", "awq", "mxfp4", "nvfp4", "fp8"])
def test_checkpoint_example_loads_each_format(format, tmp_path):
    """Every weight is 3."""
    import gemmux

    torch, safetensors = pytest.importorskip("torch"), pytest.importorskip("safetensors.torch")

    def full(value, *shape, dtype=torch.int32):
        return torch.full(shape, value).to(dtype)

    e4m3, halves = torch.float8_e4m3fn, full(0.5, 1, 8, dtype=torch.float16)
    tensors = {
        "compressed-tensors": {".weight_packed": full(0x22222222, 8, 16), ".weight_scale": -halves.T.contiguous()},
        "gptq": {".qweight": full(0x77777777, 16, 8), ".qzeros": full(0, 1, 1), ".scales": halves},
        "awq": {".qweight": full(0x77777777, 128, 1), ".qzeros": full(0x11111111, 1, 1), ".scales": halves},
        "mxfp4": {"_blocks": full(0x77, 8, 4, 16, dtype=torch.uint8), "_scales": full(126, 8, 4, dtype=torch.uint8)},
        "nvfp4": {
            ".weight": full(0x77, 8, 64, dtype=torch.uint8),
            ".weight_scale": full(2.0, 8, 8, dtype=e4m3),
            ".weight_scale_2": torch.tensor(0.25),
        },
        "fp8": {".weight": full(6.0, 8, 128, dtype=e4m3), ".weight_scale_inv": torch.tensor([[0.5]])},
    }[format]
    path = str(tmp_path / "model.safetensors")
    safetensors.save_file({"layer" + ending: tensor for ending, tensor in tensors.items()}, path)
    example = runpy.run_path(str(EXAMPLES[0].with_name("checkpoint.py")))
    assert gemmux.linear(torch.ones(128), example["load_weight"](path, "layer", format)).tolist() == [384] * 8
