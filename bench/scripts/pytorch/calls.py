"""What a product costs the host, PyTorch's own share included. The GPU's queue never fills."""

import statistics
import time

import torch
from twin import Twin

BURST, BURSTS, ROUNDS = 200, 5, 10


def microseconds(with_bias: bool) -> float:
    """With a bias PyTorch calls cublasLtMatmul, and without one cublasGemmEx."""
    x, weight = (torch.ones(rows, 256, dtype=torch.bfloat16, device="cuda") for rows in (16, 256))
    bias, times = weight[0] if with_bias else None, []
    for _ in range(BURSTS):
        torch.cuda.synchronize()
        start = time.perf_counter()
        for _ in range(BURST):
            torch.nn.functional.linear(x, weight, bias)
        times.append(1e6 * (time.perf_counter() - start) / BURST)
    return min(times)


def compare(twin: Twin) -> bool:
    for with_bias in (False, True):
        rounds = [(microseconds(with_bias), twin.call(microseconds, with_bias)) for _ in range(ROUNDS)]
        stock, ours = (statistics.median(side) for side in zip(*rounds))
        print(
            f"linear {'with' if with_bias else 'without'} bias: {stock:.2f} us with cuBLAS, {ours:.2f} us with gemmux"
        )
    return True
