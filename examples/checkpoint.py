import tempfile
from collections.abc import Callable

import gemmux
import torch
from gemmux import Quantized
from safetensors.torch import load_file, save_file

# For each format, its constructor, and how the names of a layer's tensors end.
FORMATS: dict[str, tuple[Callable[..., Quantized], str]] = {
    "compressed-tensors": (Quantized.from_compressed_tensors, ".weight_packed .weight_scale .weight_zero_point"),
    "gptq": (Quantized.from_gptq, ".qweight .qzeros .scales .g_idx"),
    "awq": (Quantized.from_awq, ".qweight .qzeros .scales"),
    "mxfp4": (Quantized.from_mxfp4, "_blocks _scales"),
    "nvfp4": (Quantized.from_nvfp4, ".weight .weight_scale .weight_scale_2"),
    "fp8": (Quantized.from_block_fp8, ".weight .weight_scale_inv"),
}


def load_weight(path: str, layer: str, format: str) -> Quantized:
    tensors, (constructor, endings) = load_file(path), FORMATS[format]
    return constructor(*(tensors.get(layer + ending) for ending in endings.split()))


with tempfile.NamedTemporaryFile(suffix=".safetensors") as file:
    sevens = gemmux.quantize(torch.full((8, 128), 7.0), "int4_g128")
    save_file({"proj.weight_packed": sevens.codes, "proj.weight_scale": sevens.scales}, file.name)
    weight = load_weight(file.name, "proj", "compressed-tensors")
    print(gemmux.linear(torch.ones(128), weight)[0].item())  # 896.0
