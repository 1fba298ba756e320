"""A stock GPT-2 124M of transformers, with random weights in bf16, trained by AdamW on 8 x 1024 tokens."""

import functools
import statistics
import time
from typing import Any

import torch
from transformers import GPT2Config, GPT2LMHeadModel
from twin import Twin

WARM_UP, ROUNDS, STEPS = 3, 4, 6
BF16_ROUNDING = 2.0**-8


@functools.cache
def setting() -> tuple[Any, Any, Any]:
    torch.manual_seed(0)
    with torch.device("cuda"):
        model = GPT2LMHeadModel(GPT2Config()).to(torch.bfloat16).train()
        tokens = torch.randint(model.config.vocab_size, (8, 1024))
    return model, torch.optim.AdamW(model.parameters(), lr=1e-4), tokens


def train(steps: int) -> tuple[float, list[float]]:
    """Returns the milliseconds of a step, and each step's loss."""
    model, optimizer, tokens = setting()
    losses = []
    torch.cuda.synchronize()
    start = time.perf_counter()
    for _ in range(steps):
        loss = model(input_ids=tokens, labels=tokens).loss
        loss.backward()
        optimizer.step()
        optimizer.zero_grad()
        losses.append(loss.detach())
    torch.cuda.synchronize()
    return 1e3 * (time.perf_counter() - start) / steps, [float(loss) for loss in losses]


def compare(twin: Twin) -> bool:
    rounds = [(train(steps), twin.call(train, steps)) for steps in [WARM_UP] + [STEPS] * ROUNDS]
    stock_ms, our_ms = (statistics.median(pair[side][0] for pair in rounds[1:]) for side in (0, 1))
    stock, ours = ([loss for pair in rounds for loss in pair[side][1]] for side in (0, 1))
    differences = [abs(mine / theirs - 1) for mine, theirs in zip(ours, stock)]
    print(f"step: {stock_ms:.2f} ms with cuBLAS, {our_ms:.2f} ms with gemmux: {stock_ms / our_ms:.3f} times as fast")
    print(f"loss: {stock[0]:.4f} to {stock[-1]:.4f} with cuBLAS, {ours[0]:.4f} to {ours[-1]:.4f} with gemmux")
    print(f"the largest relative difference in {len(stock)} steps is {max(differences):.1e}")
    return all(difference <= BF16_ROUNDING for difference in differences)


def kernel_times() -> list[tuple[float, int, str]]:
    with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CUDA]) as profiler:
        train(1)
    events = profiler.key_averages()
    return sorted(((event.self_device_time_total / 1e3, event.count, event.key) for event in events), reverse=True)


def profile(twin: Twin) -> None:
    for side, kernels in (("cuBLAS", kernel_times()), ("gemmux", twin.call(kernel_times))):
        print(f"kernels of a step with {side}, {sum(kernel[0] for kernel in kernels):.2f} ms in all:")
        for ms, calls, name in kernels[:32]:
            print(f"  {ms:7.3f} ms {calls:4} x {name[:150]}")
