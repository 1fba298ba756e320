#!/usr/bin/env python3
"""Runs PyTorch with and without gemmux's drop-ins on the first GPU, and compares results and times.

The exit status is 1 if the results disagree, or if no call reached gemmux. Times are only reported."""

import argparse
import importlib
import shlex
import sys
from pathlib import Path

from twin import Twin, TwinError

EXPERIMENTS = {
    "training": "a training step of GPT-2 124M in bf16",
    "decoding": "eager decoding with a model shaped as Llama 3 8B",
    "calls": "the host's time for a small product",
    "products": "random products of strided and sliced tensors",
    "invariance": "a token's bits in batches of 1 to 4096, under --batch-invariant",
}


def main() -> int:
    built = Path(__file__).resolve().parents[3] / "build/bin/gemmux"
    listing = "\n".join(f"  {name:12}{summary}" for name, summary in EXPERIMENTS.items())
    parser = argparse.ArgumentParser(
        description=__doc__, epilog=f"experiments:\n{listing}", formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("experiments", nargs="+", choices=EXPERIMENTS, metavar="EXPERIMENT")
    parser.add_argument("--gemmux", default=str(built), help="the command; by default that of this checkout")
    parser.add_argument("--options", default="", help="more for `gemmux exec`, as in --options='--verify'")
    parser.add_argument("--traces", type=Path, metavar="FOLDER", help="keep each trace there, as EXPERIMENT.csv")
    parser.add_argument("--profile", action="store_true", help="list the GPU time of the training step's kernels")
    asked = parser.parse_args()

    twins = {}
    # The profiler slows this process's launches for good, so training comes last.
    for name in sorted(asked.experiments, key=lambda name: name == "training"):
        options = shlex.split(asked.options) + (["--batch-invariant"] if name == "invariance" else [])
        twins[name] = Twin(asked.gemmux, options, name, asked.traces and asked.traces / f"{name}.csv")
    agree = True
    for name, twin in twins.items():
        experiment = importlib.import_module(name)
        print(f"== {EXPERIMENTS[name]}", flush=True)
        agree &= experiment.compare(twin)
        if name == "training" and asked.profile:
            experiment.profile(twin)
        calls = twin.finish()
        print(f"the trace has {calls['taken']} calls that were taken, and {calls['passed on']} passed on", flush=True)
        agree &= calls.total() > 0
    return 0 if agree else 1


if __name__ == "__main__":
    try:
        sys.exit(main())
    except TwinError as error:
        sys.exit(str(error))
