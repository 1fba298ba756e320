#!/usr/bin/env python3
"""Prints a workload to race the Hopper kernels on: drawn layers of models, and products of any shape and epilogue."""

import argparse
from collections.abc import Callable
from dataclasses import replace
from itertools import islice

import h100
from draw_shapes import GROUPS, TENSOR_CORE_MODES, Draw, Product, print_workload

SHORT, LONG = (0, 120), (80, 500)  # the least and the most microseconds that a product takes at best
MOST_DRAWS = 200  # some groups have no long products
FEWEST_TOKENS = 9  # below this the skinny plugin wins


def any_product(draw: Draw) -> Product:
    type_in = draw.choice(["bf16", "bf16", "f16", "f32"])
    m, n, k = (8 * draw.size(2, most) for most in (2048, 2048, 2048))
    product = Product("any", "TN", m, n, k, type_in, "tf32", beta=draw.choice([0, 0, 1]))
    if type_in != "f32":
        trans, type_out = draw.choice(["NN", "NT", "TN", "TT"]), draw.choice([type_in, type_in, "f32"])
        product = replace(product, math="default", trans=trans, type_out=type_out)
    if not product.beta and product.type_out != "f32":
        product = replace(product, epilogue=draw.choice(["none", "none", "bias", "bias_gelu"]))
    return replace(product, batch=draw.size(2, 256)) if product.epilogue == "none" and draw.random() < 0.3 else product


def integer_product(draw: Draw) -> Product:
    m, n, k = (16 * draw.size(1, 1024) for _ in "mnk")
    return Product("integer", "TN", m, n, k, "i8", type_out="i32")


def fp8_product(draw: Draw) -> Product:
    """Without scales, and of several waves."""
    m, n, k = (256 * draw.size(6, 48) for _ in "mnk")
    return Product("fp8", "TN", m, n, k, "e4m3", draw.choice(["default", "default", "fast_accum"]))


def small_gradient(draw: Draw) -> Product:
    """About one wave of small tiles, with an operand that is not contiguous along k."""
    m, n, k = 64 * draw.size(8, 40), 256 * draw.size(1, 6), 256 * draw.size(2, 20)
    return Product("gradient", draw.choice(["NN", "NT"]), m, n, k, "bf16")


def deep_product(draw: Draw) -> Product:
    """Few tiles and a long k, as in a Gram matrix."""
    m, n, k = 8 * draw.size(8, 160), 8 * draw.size(8, 160), 64 * draw.size(100, 2000)
    return Product("deep", draw.choice(["NN", "NT", "TN"]), m, n, k, "bf16", type_out=draw.choice(["bf16", "f32"]))


def one_wave_product(draw: Draw) -> Product:
    """A narrow layer on some hundred tokens, where small tiles compete with a split of k."""
    return Product("one-wave", "TN", 128 * draw.size(4, 32), draw.size(64, 1024), 512 * draw.size(3, 20), "bf16")


def update(draw: Draw) -> Product:
    """A short k with a C, as in LoRA and in accumulated gradients."""
    m, n, k = 128 * draw.size(2, 48), 8 * draw.size(24, 400), 8 * draw.size(1, 32)
    type_out = draw.choice(["bf16", "bf16", "f32"])
    return Product("update", draw.choice(["TN", "NT"]), m, n, k, "bf16", type_out=type_out, beta=1)


def small_product(draw: Draw) -> Product:
    """Little more than a start and an epilogue."""
    m, n, k = 8 * draw.size(8, 192), 8 * draw.size(8, 192), 16 * draw.size(1, 32)
    return Product("small", draw.choice(["TN", "TN", "NN", "NT"]), m, n, k, "bf16")


def odd_vocabulary(draw: Draw) -> Product:
    """Only D is unaligned."""
    return Product(
        "vocabulary", "TN", 2 * draw.size(300, 30000) + 1, draw.size(128, 8192), 64 * draw.size(2, 64), "bf16"
    )


def layers_in_a_batch(draw: Draw) -> Product:
    """Experts with equally many tokens, bound by reading their weights."""
    return Product(
        "experts", "TN", 256 * draw.size(2, 16), draw.size(32, 256), 512 * draw.size(2, 12), batch=draw.size(4, 48)
    )


def scores(draw: Draw) -> Product:
    """Of attention over any number of keys, bound by writing D."""
    keys, (type_in, mode) = 4 * draw.size(24, 512), draw.choice(TENSOR_CORE_MODES)
    return Product("scores", "TN", keys, keys, draw.choice([32, 64, 64, 128]), type_in, mode, draw.size(4, 96))


def suits_hopper(p: Product, shortest: float, longest: float) -> bool:
    unit = 16 // h100.bytes_of(p.type_in)
    leading = (
        0 if p.name == "vocabulary" else p.m,
        p.m if p.trans[0] == "N" else p.k,
        p.k if p.trans[1] == "N" else p.n,
    )
    floor = p.batch * h100.floor_us(p.type_in, p.type_out or p.type_in, p.math, p.m, p.n, p.k)
    return (
        (p.type_in != "f32" or (p.math, p.trans) == ("tf32", "TN"))
        and all(side % unit == 0 for side in leading)
        and (p.n >= FEWEST_TOKENS or p.trans != "TN")
        and shortest <= floor <= longest
    )


# How each group's rows are drawn, and its share of them.
SOURCES: dict[str, tuple[Callable[[Draw], Product], int]] = {
    **{group: (GROUPS[group], 2) for group in ("real-decode", "real-fp8", "lora")},
    **{group: (GROUPS[group], 3) for group in ("real-prefill", "encoder")},
    **{group: (GROUPS[group], 1) for group in ("real-train", "attention")},
    "any": (any_product, 3),
    "integer": (integer_product, 2),
    "deep": (deep_product, 2),
    "one-wave": (one_wave_product, 3),
    "small": (small_product, 2),
    "update": (update, 2),
    "vocabulary": (odd_vocabulary, 1),
    "experts": (layers_in_a_batch, 1),
    "scores": (scores, 2),
    "fp8": (fp8_product, 1),
    "gradient": (small_gradient, 2),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("seed", help="any text")
    parser.add_argument("rounds", type=int, help="of up to 35 rows each")
    parser.add_argument("--long", action="store_true", help="products at the power limit, in place of the short ones")
    options = parser.parse_args()

    draw = Draw(options.seed)

    def drawn(source: Callable[[Draw], Product], count: int) -> list[Product]:
        draws = (source(draw) for _ in range(MOST_DRAWS))
        return list(islice((p for p in draws if suits_hopper(p, *(LONG if options.long else SHORT))), count))

    # Round by round, so that a race that is cut short still has some of each group.
    rounds = (SOURCES.items() for _ in range(options.rounds))
    rows = ((group, p) for sources in rounds for group, (source, share) in sources for p in drawn(source, share))
    print_workload((group, number, p) for number, (group, p) in enumerate(rows))


if __name__ == "__main__":
    main()
