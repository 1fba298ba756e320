#!/usr/bin/env python3
"""Prints a workload of random shapes that nobody tuned for. The defaults give bench/workloads/random.csv."""

import argparse
import random
from typing import NamedTuple

import h100

LARGEST_SIZE = 32768
LONGEST_FLOOR_US = 200  # a kernel takes about half as long again, and 200 rows half a minute to time
ALIGNMENT = 16  # bytes
TRANSPOSITIONS = ["NN", "NT", "TN", "TT"]


class Kind(NamedTuple):
    group: str
    type_in: str
    type_out: str
    math: str
    weight: int


KINDS = [
    Kind("bf16", "bf16", "bf16", "default", 5),
    Kind("bf16", "bf16", "f32", "default", 1),
    Kind("f16", "f16", "f16", "default", 4),
    Kind("fp8", "e4m3", "bf16", "default", 1),
    Kind("int8", "i8", "i32", "default", 1),
    Kind("tf32", "f32", "f32", "tf32", 2),
    Kind("f32", "f32", "f32", "default", 2),
    Kind("f64", "f64", "f64", "default", 2),
    Kind("complex", "c32", "c32", "default", 1),
    Kind("complex", "c64", "c64", "default", 1),
]


def draw_size(generator: random.Random) -> int:
    return round(float(LARGEST_SIZE ** generator.random()))


def draw_row(generator: random.Random, unaligned: bool) -> tuple[Kind, str, int, int, int]:
    """Draws until a row fits. Only random() is used, whose sequence Python keeps from release to release."""
    # cuBLAS takes 8-bit types only as aligned TN, and an element of c64 aligns any column.
    kinds = [kind for kind in KINDS for _ in range(kind.weight)]
    kinds = [kind for kind in kinds if not unaligned or 1 < h100.bytes_of(kind.type_in) < ALIGNMENT]
    kind = kinds[int(generator.random() * len(kinds))]
    unit = ALIGNMENT // h100.bytes_of(kind.type_in)
    trans = "TN" if unit == ALIGNMENT else TRANSPOSITIONS[int(generator.random() * len(TRANSPOSITIONS))]
    leading = {"m", "m" if trans[0] == "N" else "k", "k" if trans[1] == "N" else "n"}
    while True:
        sizes = {name: draw_size(generator) for name in "mnk"}
        if not unaligned:
            sizes |= {name: -(-sizes[name] // unit) * unit for name in leading}
        m, n, k = sizes.values()
        is_quick = h100.floor_us(kind.type_in, kind.type_out, kind.math, m, n, k) <= LONGEST_FLOOR_US
        if is_quick and unaligned == any(sizes[name] % unit for name in leading):
            return kind, trans, m, n, k


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--rows", type=int, default=200)
    options = parser.parse_args()

    generator = random.Random(options.seed)
    print("group,name,in,out,math,trans,m,n,k,batch,epilogue")
    for index in range(options.rows):
        unaligned = index % 4 == 3
        kind, trans, m, n, k = draw_row(generator, unaligned)
        name = f"{'unaligned' if unaligned else 'aligned'}-{index}"
        print(kind.group, name, kind.type_in, kind.type_out, kind.math, trans, m, n, k, 1, "none", sep=",")


if __name__ == "__main__":
    main()
