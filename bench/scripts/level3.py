#!/usr/bin/env python3
"""Times the level-3 routines of libgemmux on the CPU beside OpenBLAS's, in turns, and compares their results."""

import argparse
import ctypes
import math
import os
import sys
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

Matrix = NDArray[Any]

TYPES = {"s": "float32", "d": "float64", "c": "complex64", "z": "complex128"}

CBLAS = {
    "column-major": 102,
    "N": 111,
    "T": 112,
    "upper": 121,
    "lower": 122,
    "non-unit": 131,
    "left": 141,
    "right": 142,
}

# The arguments before the two sizes, those after alpha, and the multiply-adds as a share of the size cubed.
ROUTINES = {
    "syrk": (["lower N", "upper T"], "a beta c", 0.5),
    "syr2k": (["lower N"], "a b beta c", 1.0),
    "symm": (["left lower"], "a b beta c", 1.0),
    "trmm": (["left lower N non-unit"], "a c", 0.5),
    "trsm": (["left lower N non-unit", "left upper N non-unit", "right lower T non-unit"], "a c", 0.5),
}


def random_matrix(rows: int, columns: int, letter: str, seed: int) -> Matrix:
    """Column-major."""
    dtype = np.dtype(TYPES[letter])
    part = np.finfo(dtype).dtype
    values: Matrix = np.random.default_rng(seed).random((columns, rows * dtype.itemsize // part.itemsize), dtype=part)
    values -= 0.5
    return values.view(dtype).T


def arguments(form: str, operands: str, matrices: dict[str, Matrix]) -> list[object]:
    """CBLAS's, with an alpha of 1 and a beta of 1."""
    dtype, size = matrices["a"].dtype, ctypes.c_int64(len(matrices["a"]))
    one = np.ones(1, dtype).ctypes if dtype.kind == "c" else np.ctypeslib.as_ctypes_type(dtype)(1)
    listed: list[object] = [*(CBLAS[word] for word in ["column-major", *form.split()]), size, size, one]
    for name in operands.split():
        listed += [one] if name == "beta" else [matrices[name].ctypes, size]
    return listed


def best_seconds(calls: list[tuple[Callable[[], object], Matrix]], start: Matrix, repeats: int) -> list[float]:
    """Of each call, whose output is first reset to `start`."""
    best = [math.inf] * len(calls)
    for _ in range(repeats):
        for i, (call, output) in enumerate(calls):
            output[:] = start
            before = time.perf_counter()
            call()
            best[i] = min(best[i], time.perf_counter() - before)
    return best


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("routines", nargs="*", default=list(ROUTINES), help="without the type's letter; by default all")
    parser.add_argument("--library", type=Path, default=Path(__file__).parents[2] / "build/lib/libgemmux.so")
    parser.add_argument("--peer", default="libopenblas.so.0", help="a build of OpenBLAS with 32-bit integers")
    parser.add_argument("--prefix", default="", help="of the peer's symbols, such as scipy_")
    parser.add_argument("--type", choices=TYPES, default="d", help="the BLAS's letter")
    parser.add_argument("--size", type=int, default=3000, help="of every side")
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--repeats", type=int, default=7, help="calls of each library, of which the fastest counts")
    options = parser.parse_args()
    if min(options.size, options.threads, options.repeats) < 1 or not set(options.routines) <= set(ROUTINES):
        parser.error(f"numbers must be positive, and routines among {', '.join(ROUTINES)}")
    os.environ["GEMMUX_NUM_THREADS"] = os.environ["OPENBLAS_NUM_THREADS"] = str(options.threads)
    library, peer = ctypes.CDLL(str(options.library)), ctypes.CDLL(options.peer)
    describe = peer[f"{options.prefix}openblas_get_config"]
    describe.restype = ctypes.c_char_p

    size, letter = options.size, options.type
    a, b, start = (random_matrix(size, size, letter, seed) for seed in range(3))
    np.fill_diagonal(a, math.sqrt(size))  # so that a solve is well conditioned
    ours, theirs = np.empty_like(start), np.empty_like(start)
    print(f"size {size}, {options.threads} thread(s), beside {describe().decode()}")
    print(f"{'GFLOP/s':<32}{'gemmux':>8}{'peer':>8}{'ratio':>7}")
    agree = True
    for routine in options.routines:
        forms, operands, share = ROUTINES[routine]
        flops = 2 * share * size**3 * (4 if a.dtype.kind == "c" else 1)
        for form in forms:
            ours_given, theirs_given = (arguments(form, operands, {"a": a, "b": b, "c": c}) for c in (ours, theirs))
            our_call = partial(library[f"gemmux_{letter}{routine}"], None, *ours_given, None)
            their_call = partial(peer[f"{options.prefix}cblas_{letter}{routine}"], *theirs_given)
            seconds, peer_seconds = best_seconds([(our_call, ours), (their_call, theirs)], start, options.repeats)
            agrees = np.abs(ours - theirs).max() <= 4 * np.finfo(a.dtype).eps * size * np.abs(theirs).max()
            agree &= bool(agrees)
            print(
                f"{f'{letter}{routine} {form}':<32}{flops / seconds * 1e-9:8.1f}{flops / peer_seconds * 1e-9:8.1f}"
                f"{peer_seconds / seconds:7.2f}{'' if agrees else '  the results differ'}"
            )
    return 0 if agree else 1


if __name__ == "__main__":
    sys.exit(main())
