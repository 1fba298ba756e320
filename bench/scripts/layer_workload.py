#!/usr/bin/env python3
"""Prints a workload to race the layer kernels on: drawn layers and experts, with every format of weights."""

import argparse
import csv
import sys
from dataclasses import astuple, dataclass, fields, replace

from draw_shapes import Draw, weight

MOST_WEIGHTS, MOST_FLOPS = 3e8, 1e11  # keep a race short

# The type of the weights, and their blocks.
NARROW = [
    ("u4b8", "bf16 1x128"),
    ("u4b8", "bf16 1x128"),
    ("u4b8", "bf16 1x32"),
    ("e2m1", "e8m0 1x32"),
    ("e2m1", "e4m3 1x16"),
    ("i8", "bf16 1x0"),
    ("e4m3", "bf16 1x0"),
]


@dataclass(frozen=True)
class Layer:
    m: int
    n: int
    k: int
    type_in: str = "bf16"
    in_b: str = "bf16"
    out: str = "bf16"
    trans: str = "TN"
    batch: int = 1
    ragged: str = "none"
    gathered: str = "none"
    blocks_a: str = ""
    blocks_b: str = ""
    gated: str = "none"
    epilogue: str = "none"
    aux: str = "none"
    d_sum: str = "none"


def dense(draw: Draw, least: int, most: int) -> Layer:
    _, outputs, inputs = weight(draw)
    return Layer(outputs, draw.size(least, most), inputs // 128 * 128)


def experts(draw: Draw, least: int, most: int) -> Layer:
    count = draw.choice([8, 16, 32, 64, 128])
    m, k = 128 * draw.size(6, 48), 128 * draw.size(4, 56)
    return Layer(m, draw.size(least, most), k, batch=count, ragged="n", gathered=draw.choice(["none", "b"]))


def narrow(draw: Draw, layer: Layer) -> Layer:
    codes, blocks = draw.choice(NARROW)
    return replace(layer, type_in=codes, blocks_a=blocks)


def fp8(layer: Layer) -> Layer:
    return replace(layer, type_in="e4m3", in_b="e4m3", blocks_a="f32 128x128", blocks_b="f32 128x1")


def gated(layer: Layer) -> Layer:
    return replace(layer, m=layer.m // 16 * 8, gated="a", epilogue="silu")


def gradient(layer: Layer) -> Layer:
    return replace(layer, n=layer.k, k=layer.n, trans="NT", ragged="k", gathered="none")


def training(draw: Draw, layer: Layer) -> Layer:
    """An activation that saves its input, or the way back through one."""
    if draw.random() < 0.5:
        return replace(layer, epilogue=draw.choice(["bias_gelu", "silu"]), aux="save")
    return replace(layer, trans="NN", epilogue="gelu", aux="derivative", d_sum=draw.choice(["none", "d"]))


def one_round(draw: Draw) -> list[tuple[str, Layer]]:
    return [
        *(("narrow-decode", narrow(draw, dense(draw, 1, 32))) for _ in range(4)),
        *(("narrow-prefill", narrow(draw, dense(draw, 33, 1024))) for _ in range(2)),
        ("narrow-experts", narrow(draw, experts(draw, 2, 256))),
        ("narrow-experts", narrow(draw, experts(draw, 64, 4096))),
        ("fp8", fp8(dense(draw, 1, 128))),
        ("fp8", fp8(dense(draw, 128, 2048))),
        ("fp8-experts", fp8(experts(draw, 4, 8192))),
        ("experts", experts(draw, 2, 128)),
        ("experts", experts(draw, 128, 8192)),
        ("gated", gated(dense(draw, 1, 1024))),
        ("gradient", gradient(experts(draw, 1024, 8192))),
        ("training", training(draw, dense(draw, 256, 16384))),
    ]


def is_short(layer: Layer) -> bool:
    weights = layer.m * (layer.n if layer.ragged == "k" else layer.k) * layer.batch
    return weights <= MOST_WEIGHTS and 2 * layer.m * layer.n * layer.k <= MOST_FLOPS


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("seed", help="any text")
    parser.add_argument("rounds", type=int, help="of up to 16 rows each")
    options = parser.parse_args()

    draw, table = Draw(options.seed), csv.writer(sys.stdout, lineterminator="\n")
    table.writerow(["group", "name", *(field.name.removeprefix("type_") for field in fields(Layer))])
    rows = (row for _ in range(options.rounds) for row in one_round(draw) if is_short(row[1]))
    table.writerows([group, number, *astuple(layer)] for number, (group, layer) in enumerate(rows))


if __name__ == "__main__":
    main()
