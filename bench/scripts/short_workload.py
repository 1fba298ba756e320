#!/usr/bin/env python3
"""Prints a workload of aligned 16-bit products that take a few microseconds, where several families compete."""

import argparse
from collections.abc import Callable, Iterator
from dataclasses import replace

from draw_shapes import GROUPS, Draw, Product, print_workload

MOST_K, MOST_ELEMENTS, MOST_PRODUCTS = 1024, 6e6, 4e8


def any_product(draw: Draw) -> Product:
    m, n, k = (8 * draw.size(2, most) for most in (256, 256, MOST_K // 8))
    product = Product("any", draw.choice(["NN", "NT", "TN", "TN"]), m, n, k, draw.choice(["f16", "bf16"]))
    return draw.choice([product, replace(product, beta=1), replace(product, epilogue="bias")])


def batched(draw: Draw) -> Product:
    m, n, k = (8 * draw.size(1, 24) for _ in "mnk")
    return Product("batched", draw.choice(["NN", "NT", "TN"]), m, n, k, "f16", batch=draw.size(4, 1000))


def is_short(p: Product) -> bool:
    lengths = (p.m, p.m if p.trans[0] == "N" else p.k, p.k if p.trans[1] == "N" else p.n)
    return (
        p.type_in != "f32"
        and p.k <= MOST_K
        and all(length % 8 == 0 for length in lengths)
        and p.batch * (p.m * p.n + (p.m + p.n) * p.k) <= MOST_ELEMENTS
        and p.batch * p.m * p.n * p.k <= MOST_PRODUCTS
    )


def short_ones(source: Callable[[Draw], Product], draw: Draw) -> Iterator[Product]:
    return filter(is_short, iter(lambda: source(draw), None))


ROUND = [*[GROUPS["lora"]] * 3, *[any_product] * 3, batched, GROUPS["attention"], GROUPS["real-decode"]]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("seed", help="any text")
    parser.add_argument("rounds", type=int, help=f"of {len(ROUND)} rows each")
    options = parser.parse_args()
    draw = Draw(options.seed)
    products = (next(short_ones(source, draw)) for source in ROUND * options.rounds)
    print_workload(("short", number, product) for number, product in enumerate(products))


if __name__ == "__main__":
    main()
