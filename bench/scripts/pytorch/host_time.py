"""Prints the host's microseconds for one eager linear layer, in gemmux and in PyTorch.

The layer is tiny, so that a GPU keeps up with the host. Each figure is the best of many short runs, taken in turns.
"""

import functools
import time
from collections.abc import Callable

import gemmux
import torch

CALLS, ROUNDS = 200, 50


def microseconds(call: Callable[[], object]) -> float:
    if torch.cuda.is_available():
        torch.cuda.synchronize()
    start = time.perf_counter()
    for _ in range(CALLS):
        call()
    return (time.perf_counter() - start) / CALLS * 1e6


def main() -> None:
    device, dtype, size = ("cuda", torch.bfloat16, 256) if torch.cuda.is_available() else ("cpu", torch.float32, 8)
    x, weight, bias = (torch.ones(shape, device=device, dtype=dtype) for shape in [(1, 8, size), (size, size), (size,)])
    layers = {"plain": (x, weight), "bias": (x, weight, bias), "training": (x, weight.clone().requires_grad_(), bias)}
    print(f"{device:10}{'gemmux':>8}{'PyTorch':>9}{'ratio':>7}")
    for name, tensors in layers.items():
        calls = [functools.partial(linear, *tensors) for linear in (gemmux.linear, torch.nn.functional.linear)]
        ours, theirs = map(min, zip(*([microseconds(call) for call in calls] for _ in range(ROUNDS)), strict=True))
        print(f"{name:10}{ours:8.1f}{theirs:9.1f}{ours / theirs:7.2f}")


if __name__ == "__main__":
    main()
