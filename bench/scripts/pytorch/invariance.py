"""Whether a token's bits stay the same in every batch of 1 to 4096 tokens, wherever it stands, and in any bmm."""

import random
from collections.abc import Callable
from typing import Any

import torch
from twin import Twin

TOKENS = 4096

# The operation, the type, the features out, and the features in.
LAYERS = [
    ("linear", torch.bfloat16, 4096, 4096),
    ("linear", torch.float16, 1024, 14336),
    ("linear", torch.bfloat16, 1001, 777),
    ("linear with bias", torch.bfloat16, 2304, 768),
    ("_scaled_mm", torch.float8_e4m3fn, 4096, 7168),
    ("bmm", torch.bfloat16, 256, 2048),
]


def layer_of(operation: str, weight: Any) -> Callable[[Any], Any]:
    bias, scale = torch.randn(len(weight), device="cuda").to(weight.dtype), torch.tensor(0.3, device="cuda")

    def as_batches(x: Any) -> Any:
        batches = next(count for count in (7, 4, 3, 2, 1) if len(x) % count == 0)
        return torch.bmm(x.view(batches, -1, x.shape[1]), weight.t().repeat(batches, 1, 1)).flatten(0, 1)

    layers: dict[str, Callable[[Any], Any]] = {
        "linear": lambda x: torch.nn.functional.linear(x, weight),
        "linear with bias": lambda x: torch.nn.functional.linear(x, weight, bias),
        "_scaled_mm": lambda x: torch._scaled_mm(x, weight.t(), scale, scale, out_dtype=torch.bfloat16),
        "bmm": as_batches,
    }
    return layers[operation]


def differing_batches(index: int, step: int) -> tuple[list[int], Any]:
    """The sizes of batch in which some token differs from itself in the whole, and a corner of the whole's result."""
    operation, dtype, features_out, features_in = LAYERS[index]
    torch.manual_seed(index)
    draw = random.Random(index)
    tokens, weight = (torch.randn(rows, features_in, device="cuda").to(dtype) for rows in (TOKENS, features_out))
    layer = layer_of(operation, weight)
    whole = layer(tokens)
    sizes, verdicts = range(1, TOKENS + 1, step), []
    for n in sizes:
        first = draw.randint(0, TOKENS - n)
        part = layer(tokens[first : first + n])
        verdicts.append((part.view(torch.int16) != whole[first : first + n].view(torch.int16)).any())
    return [n for n, differs in zip(sizes, torch.stack(verdicts).tolist()) if differs], whole[:64].float().cpu()


def compare(twin: Twin) -> bool:
    agree, step = True, 16
    for index, (operation, dtype, features_out, features_in) in enumerate(LAYERS):
        stock, theirs = differing_batches(index, step)
        differing, ours = twin.call(differing_batches, index, 1)
        is_right = bool((ours - theirs).abs().max() <= 2.0**-6 * theirs.abs().max())
        print(
            f"{operation} {dtype} {features_in} -> {features_out}: the bits differ in {len(stock)} of "
            f"{TOKENS // step} batches with cuBLAS, and in {len(differing)} of {TOKENS} with gemmux",
            *differing[:8],
            *([] if is_right else ["; the result is wrong"]),
        )
        agree &= is_right and not differing
    return agree
