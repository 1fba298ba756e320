"""Greedy decoding in eager mode, where the host's time for a call counts as much as the kernel's."""

import functools
import statistics
import time
from typing import Any

import torch
from transformers import AutoModelForCausalLM, LlamaConfig
from transformers.models.llama import modeling_llama  # noqa: F401 (a slow import, better done ahead)
from twin import Twin

BATCHES = (1, 16)
PROMPT, TOKENS, ROUNDS = 128, 12, 6


@functools.cache
def model() -> Any:
    config = LlamaConfig(
        vocab_size=128256, hidden_size=4096, intermediate_size=14336, num_hidden_layers=32, num_key_value_heads=8
    )
    torch.manual_seed(0)
    with torch.device("cuda"):
        return AutoModelForCausalLM.from_config(config, dtype=torch.bfloat16).eval()


def decode(batch: int) -> tuple[list[float], Any]:
    """Returns the milliseconds of each token, and the logits after the prompt."""
    llama, times = model(), []
    torch.manual_seed(batch)
    with torch.inference_mode():
        output = llama(input_ids=torch.randint(llama.config.vocab_size, (batch, PROMPT), device="cuda"), use_cache=True)
        first = output.logits[:, -1].float().cpu()
        for _ in range(TOKENS):
            start = time.perf_counter()
            output = llama(input_ids=output.logits[:, -1:].argmax(-1), past_key_values=output.past_key_values)
            torch.cuda.synchronize()
            times.append(1e3 * (time.perf_counter() - start))
    return times, first


def compare(twin: Twin) -> bool:
    agree = True
    for batch in BATCHES:
        rounds = [(decode(batch), twin.call(decode, batch)) for _ in range(1 + ROUNDS)]
        stock, ours = (statistics.median(ms for pair in rounds[1:] for ms in pair[side][0]) for side in (0, 1))
        stock_logits, our_logits = (side[1] for side in rounds[0])
        difference = float((our_logits - stock_logits).norm() / stock_logits.norm())
        print(
            f"batch {batch}: {stock:.2f} ms a token with cuBLAS, {ours:.2f} ms with gemmux: "
            f"{stock / ours:.3f} times as fast; the logits differ by {difference:.1e}"
        )
        # Random layers amplify each rounding, so only a gross error shows here. Wrong logits would differ by 1.4.
        agree &= difference < 0.25
    return agree
