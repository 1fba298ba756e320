#!/usr/bin/env python3
"""Times NumPy's large products of host matrices as they are, and under `gemmux exec --offload`."""

import argparse
import json
import os
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from statistics import median
from typing import Any

import numpy as np

SETTINGS = {
    "NumPy alone": None,
    "--offload": ["--offload"],
    "--offload --math emulate": ["--offload", "--math=emulate"],
}


def milliseconds(call: Callable[[], object]) -> float:
    start = time.perf_counter()
    call()
    return 1e3 * (time.perf_counter() - start)


def time_products(size: int, repeats: int) -> dict[str, float]:
    """The first call of each is checked along a random vector, and not timed."""
    generator = np.random.default_rng(0)
    a, b = generator.random((2, size, size)) - 0.5
    out, probe = np.empty_like(a), generator.random(size)
    products: dict[str, Any] = {"a @ b": (a, b), "a.T @ a": (a.T, a)}
    times = {}
    for name, (left, right) in products.items():
        expected = left @ (right @ probe)
        if not np.abs(np.matmul(left, right, out=out) @ probe - expected).max() <= 1e-12 * np.abs(expected).max():
            sys.exit(f"{name} is wrong")
        times[name] = median(milliseconds(lambda: np.matmul(left, right, out=out)) for _ in range(repeats))  # noqa: B023
    return times


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--gemmux", default=str(Path(__file__).parents[2] / "build/bin/gemmux"), help="the command")
    parser.add_argument("--size", type=int, default=8192, help="of the square f64 matrices")
    parser.add_argument("--repeats", type=int, default=3, help="timed calls, after a first one")
    parser.add_argument("--child", action="store_true", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if min(options.size, options.repeats) < 1:
        parser.error("the size and the repeats must be positive")
    if options.child:
        print(json.dumps(time_products(options.size, options.repeats)))
        return

    print(f"f64 at {options.size}^3 on {len(os.sched_getaffinity(0))} cores, NumPy {np.__version__}")
    for name, flags in SETTINGS.items():
        prefix = [options.gemmux, "exec", "--quiet", *flags, "--"] if flags else []
        times = json.loads(subprocess.check_output([*prefix, sys.executable, __file__, "--child", *sys.argv[1:]]))
        print(f"{name:26}" + "".join(f"{product:>9}{ms:8.0f} ms" for product, ms in times.items()), flush=True)


if __name__ == "__main__":
    main()
