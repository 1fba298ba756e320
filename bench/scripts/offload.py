#!/usr/bin/env python3
"""Times the offloaded GEMM of libgemmux_blas.so on host matrices, beside NumPy's own BLAS on all cores."""

import argparse
import ctypes
import os
import sys
import time
from collections.abc import Callable
from pathlib import Path
from statistics import median
from typing import Any

import numpy as np
from numpy.typing import NDArray

Matrix = NDArray[Any]

TYPES = {"s": "float32", "d": "float64", "c": "complex64", "z": "complex128"}


def random_matrix(rows: int, columns: int, letter: str, seed: int) -> Matrix:
    """Column-major, in ordinary pageable memory."""
    dtype = np.dtype(TYPES[letter])
    part = np.finfo(dtype).dtype
    values: Matrix = np.random.default_rng(seed).random((columns, rows * dtype.itemsize // part.itemsize), dtype=part)
    values -= 0.5
    return values.view(dtype).T


def fortran_gemm(library: Path, letter: str, a: Matrix, b: Matrix, c: Matrix) -> Callable[[], object]:
    gemm = ctypes.CDLL(str(library))[f"{letter}gemm_"]
    gemm.restype = None
    m, n, k = (ctypes.byref(ctypes.c_int(size)) for size in (*c.shape, a.shape[1]))
    one, zero = np.ones(1, c.dtype), np.zeros(1, c.dtype)
    return lambda: gemm(b"N", b"N", m, n, k, one.ctypes, a.ctypes, m, b.ctypes, k, zero.ctypes, c.ctypes, m)


def milliseconds(call: Callable[[], object]) -> float:
    start = time.perf_counter()
    call()
    return 1e3 * (time.perf_counter() - start)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--library", type=Path, default=Path(__file__).parents[2] / "build/lib/libgemmux_blas.so")
    parser.add_argument("--type", choices=TYPES, default="d", help="the BLAS's letter")
    parser.add_argument("--size", type=int, nargs=3, default=[8192] * 3, metavar=("M", "N", "K"))
    parser.add_argument("--repeats", type=int, default=3, help="timed calls of each library, after a first one")
    options = parser.parse_args()
    if min(*options.size, options.repeats) < 1:
        parser.error("sizes and repeats must be positive")
    os.environ.setdefault("GEMMUX_OFFLOAD", "1")

    m, n, k = options.size
    a, b = random_matrix(m, k, options.type, 1), random_matrix(k, n, options.type, 2)
    ours, theirs = (np.ones((m, n), a.dtype, order="F") for _ in range(2))
    calls: dict[str, Callable[[], object]] = {
        "gemmux": fortran_gemm(options.library, options.type, a, b, ours),
        "NumPy": lambda: np.matmul(b.T, a.T, out=theirs.T),
    }
    flops = 2 * m * n * k * (4 if a.dtype.kind == "c" else 1)
    print(f"{options.type}gemm_ {m}x{n}x{k} on {len(os.sched_getaffinity(0))} cores, NumPy {np.__version__}")
    medians = {}
    for name, call in calls.items():
        first = milliseconds(call)
        ms = medians[name] = median(milliseconds(call) for _ in range(options.repeats))
        print(f"{name:<7}{ms:9.1f} ms {flops / ms * 1e-9:7.2f} TFLOP/s   first call {first:.1f} ms")

    # Each of the k terms is below 1/2, and rounding errors add up as a random walk does.
    difference, limit = np.abs(ours - theirs).max(), 4 * np.finfo(a.dtype).eps * k
    print(f"ratio  {medians['NumPy'] / medians['gemmux']:9.2f}    largest difference {difference:.2g} of {limit:.2g}")
    return 0 if difference <= limit else 1


if __name__ == "__main__":
    sys.exit(main())
