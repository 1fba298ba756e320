#!/usr/bin/env python3
"""Prints a workload to race the kernels for solvers on: updates of a trailing matrix, and small single products."""

import argparse

from draw_shapes import Draw, Product, print_workload


def update(draw: Draw) -> Product:
    side, type_in = 2 * draw.size(300, 4000), draw.choice(["f64", "f64", "c64", "f32"])
    return Product("update", draw.choice(["NN", "NT"]), side, side, 32 * draw.size(1, 16), type_in, beta=1)


def small(draw: Draw) -> Product:
    m, n, k = draw.size(32, 1500), draw.size(32, 1500), draw.size(16, 400)
    type_in = draw.choice(["f32", "f32", "c32", "f64", "f16"])
    return Product("small", draw.choice(["NN", "NT", "TN"]), m, n, k, type_in, beta=draw.choice([0, 1]))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("seed", help="any text")
    parser.add_argument("rounds", type=int, help="of 4 rows each")
    options = parser.parse_args()
    draw = Draw(options.seed)
    sources = (update, small, small, small) * options.rounds
    print_workload((source.__name__, number, source(draw)) for number, source in enumerate(sources))


if __name__ == "__main__":
    main()
