#!/usr/bin/env python3
"""Prints the headline workload: products of real models and solvers, drawn from a seed.

Published results take the measured commit as their seed, so that no kernel can be fitted to their rows."""

# A seed's rows depend on the order of the tables and of the draws, those of alternatives that lose included.

import argparse
import csv
import math
import random
import sys
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from typing import NamedTuple


class Decoder(NamedTuple):
    name: str
    hidden: int
    mlp: int
    heads: int
    kv_heads: int
    head_size: int


class Encoder(NamedTuple):
    name: str
    hidden: int
    mlp: int
    heads: int
    tokens: int  # of one input


DECODERS = [
    Decoder("llama-1b", 2048, 8192, 32, 8, 64),
    Decoder("llama-3b", 3072, 8192, 24, 8, 128),
    Decoder("llama2-7b", 4096, 11008, 32, 32, 128),
    Decoder("llama-8b", 4096, 14336, 32, 8, 128),
    Decoder("llama2-13b", 5120, 13824, 40, 40, 128),
    Decoder("llama-70b", 8192, 28672, 64, 8, 128),
    Decoder("qwen3-0.6b", 1024, 3072, 16, 8, 128),
    Decoder("qwen3-4b", 2560, 9728, 32, 8, 128),
    Decoder("qwen3-14b", 5120, 17408, 40, 8, 128),
    Decoder("qwen3-32b", 5120, 25600, 64, 8, 128),
    Decoder("qwen2-1.5b", 1536, 8960, 12, 2, 128),
    Decoder("qwen2-72b", 8192, 29568, 64, 8, 128),
    Decoder("gemma3-12b", 3840, 15360, 16, 8, 256),
    Decoder("gemma3-27b", 5376, 21504, 32, 16, 128),
    Decoder("phi4", 5120, 17920, 40, 10, 128),
    Decoder("mistral-24b", 5120, 32768, 32, 8, 128),
    Decoder("smollm-360m", 960, 2560, 15, 5, 64),
    Decoder("yi-34b", 7168, 20480, 56, 8, 128),
]
ENCODERS = [
    Encoder("bert-base", 768, 3072, 12, 128),
    Encoder("bert-large", 1024, 4096, 16, 384),
    Encoder("minilm", 384, 1536, 12, 64),
    Encoder("vit-b", 768, 3072, 12, 197),
    Encoder("clip-l", 1024, 4096, 16, 577),
    Encoder("siglip", 1152, 4304, 16, 729),
    Encoder("whisper-small", 768, 3072, 12, 1500),
    Encoder("dit-xl", 1152, 4608, 16, 256),
    Encoder("dinov2-s", 384, 1536, 6, 257),
]

PER_TENSOR_SCALES = "scale_a.type=3 scale_b.type=3"
ROW_WISE_SCALES = "scale_a.type=3 scale_a.axis=1 scale_b.type=3 scale_b.axis=2"
TENSOR_CORE_MODES = [("f16", "default"), ("bf16", "default"), ("f32", "tf32")]
TRANSPOSITIONS = ["NN", "NT", "TN"]


@dataclass(frozen=True)
class Product:
    name: str
    trans: str
    m: int
    n: int
    k: int
    type_in: str = "bf16"
    math: str = "default"
    batch: int = 1
    epilogue: str = "none"
    beta: int = 0
    more: str = ""
    type_out: str = ""  # if not the usual one


class Draw(random.Random):
    def size(self, least: int, most: int) -> int:
        """Log-uniform."""
        return round(math.exp(self.uniform(math.log(least), math.log(most))))


def weight(draw: Draw) -> tuple[str, int, int]:
    """The name, outputs and inputs of what one GPU holds of a decoder's layer under tensor parallelism."""
    model = draw.choice(DECODERS)
    gpus = draw.choice([1, 2, 4, 8] if model.hidden >= 7168 else [1, 1, 2] if model.hidden >= 4096 else [1])
    queries, keys = model.heads * model.head_size, model.kv_heads * model.head_size
    layer, sharded = draw.choice(
        [
            ("qkv", queries + 2 * keys),
            ("q", queries),
            ("kv", keys),
            ("o", queries),
            ("gate-up", 2 * model.mlp),
            ("up", model.mlp),
            ("down", model.mlp),
        ]
    )
    name = f"{model.name}-tp{gpus}-{layer}"
    return (name, model.hidden, sharded // gpus) if layer in ("o", "down") else (name, sharded // gpus, model.hidden)


def inference(draw: Draw, fewest_tokens: int, most_tokens: int) -> Product:
    name, outputs, inputs = weight(draw)
    return Product(name, "TN", outputs, draw.size(fewest_tokens, most_tokens), inputs)


def fp8(draw: Draw) -> Product:
    product = inference(draw, 1, 4096)
    scales = draw.choice([PER_TENSOR_SCALES, ROW_WISE_SCALES])
    return replace(product, type_in="e4m3", more=scales, epilogue=draw.choice(["none", "none", "bias"]))


def training(draw: Draw) -> Product:
    name, outputs, inputs = weight(draw)
    tokens, beta = 256 * draw.size(2, 48), draw.choice([0, 1])
    return draw.choice(
        [
            Product(f"{name}-fwd", "TN", outputs, tokens, inputs),
            Product(f"{name}-dgrad", "NN", inputs, tokens, outputs),
            Product(f"{name}-wgrad", "NT", inputs, outputs, tokens, beta=beta),
        ]
    )


def encoder(draw: Draw) -> Product:
    name, hidden, mlp, _, tokens = draw.choice(ENCODERS)
    layers = [("qkv", 3 * hidden, hidden), ("o", hidden, hidden), ("up", mlp, hidden), ("down", hidden, mlp)]
    layer, outputs, inputs = draw.choice(layers)
    type_in, mode = draw.choice([*TENSOR_CORE_MODES, ("f32", "default")])
    return Product(f"{name}-{layer}", "TN", outputs, tokens * draw.size(1, 32), inputs, type_in, mode, epilogue="bias")


def lora(draw: Draw) -> Product:
    name, outputs, inputs = weight(draw)
    rank, tokens, beta = draw.choice([8, 16, 32, 64]), draw.size(256, 8192), draw.choice([0, 1])
    return draw.choice(
        [
            Product(f"{name}-in", "TN", rank, tokens, inputs),
            Product(f"{name}-out", "TN", outputs, tokens, rank, beta=beta),
            Product(f"{name}-wgrad-in", "NT", inputs, rank, tokens),
            Product(f"{name}-wgrad-out", "NT", rank, outputs, tokens),
        ]
    )


def attention(draw: Draw) -> Product:
    name, hidden, _, heads, keys = draw.choice(ENCODERS)
    queries, head_size = draw.choice([keys, keys, 1]), hidden // heads
    type_in, mode = draw.choice(TENSOR_CORE_MODES)
    product = draw.choice(
        [
            Product(f"{name}-scores", "TN", keys, queries, head_size),
            Product(f"{name}-values", "NN", head_size, queries, keys),
            Product(f"{name}-dvalues", "NT", head_size, keys, keys),
        ]
    )
    return replace(product, type_in=type_in, math=mode, batch=heads * draw.size(1, 3 if keys > 500 else 32))


def solver(draw: Draw) -> Product:
    side, width = draw.size(200, 5000), draw.size(4, 128)
    trans, rank = draw.choice(TRANSPOSITIONS), draw.choice([32, 64, 128, 256])
    product = draw.choice(
        [
            Product("square", trans, side, side, side),
            Product("update", "NT", side, side, rank, beta=1),
            Product("block", "NN", 40 * side, width, width),
            Product("gram", "TN", width, width, 40 * side),
        ]
    )
    return replace(product, type_in=draw.choice(["f32", "f64", "f64", "c32", "c64"]))


def small_batch(draw: Draw) -> Product:
    side, trans = draw.size(2, 56), draw.choice(TRANSPOSITIONS)
    square, vector = Product("square", trans, side, side, side), Product("vector", trans, side, 1, draw.size(side, 128))
    product, type_in = draw.choice([square, square, vector]), draw.choice(["f16", "f32", "f64", "c32", "c64"])
    return replace(product, type_in=type_in, batch=min(draw.size(30_000, 3_000_000) // side**2 + 2, 60_000))


GROUPS: dict[str, Callable[[Draw], Product]] = {
    "real-decode": lambda draw: inference(draw, 1, 128),
    "real-prefill": lambda draw: inference(draw, 129, 4096),
    "real-fp8": fp8,
    "real-train": training,
    "encoder": encoder,
    "lora": lora,
    "attention": attention,
    "solvers": solver,
    "small-batches": small_batch,
}


def print_workload(products: Iterable[tuple[str, int, Product]]) -> None:
    """Of products, each with its group and its number there."""
    table = csv.writer(sys.stdout, lineterminator="\n")
    print("group,name,in,out,math,trans,m,n,k,batch,epilogue,beta,more")
    for group, number, p in products:
        types = [p.type_in, p.type_out or ("bf16" if p.type_in == "e4m3" else p.type_in), p.math]
        table.writerow(
            [group, f"{number}-{p.name}", *types, p.trans, p.m, p.n, p.k, p.batch, p.epilogue, p.beta, p.more]
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("seed", help="any text")
    parser.add_argument("rows", type=int, nargs="?", default=24, help="of each group (default 24)")
    options = parser.parse_args()

    draw = Draw(options.seed)
    print_workload((group, i, product_of(draw)) for group, product_of in GROUPS.items() for i in range(options.rows))


if __name__ == "__main__":
    main()
