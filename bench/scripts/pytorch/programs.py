#!/usr/bin/env python3
"""Times whole PyTorch programs in CUDA graphs, with cuBLAS and under `gemmux exec` with nothing declined.

Each side of each program has a process of its own, so a failure costs only that program. It stays in the results
without a time, and the exit status is 1."""

import argparse
import csv
import importlib
import os
import statistics
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

from twin import Twin, TwinError

CHECKOUT = (Path(__file__) / "../../../..").resolve()
WARM_UP_ROUNDS, ROUNDS, TURN_US = 2, 12, 25e3
COLUMNS = ["name", "us", "peer_us", "ratio", "difference", "taken", "passed_on"]


class Program(NamedTuple):
    name: str  # of its function in models.py
    summary: str
    tolerance: float  # of the results' difference, as a share of their norm
    is_alone: bool = False  # it needs much of the GPU's memory, so it is built after the others have ended


# Dozens of random layers amplify each rounding. A wrong result would differ by about 1.4.
PROGRAMS = [
    Program("llama_prefill", "Llama 3 8B's prefill of 300 tokens", 0.25),
    Program("bert", "BERT base on 128 tokens", 0.25),
    Program("qwen_decode", "a decode step of Qwen3 0.6B, for 64 sequences of 64 tokens", 0.25),
    Program("compiled_mlp", "four blocks of 1024 -> 4096 -> 1024 with GELU on 2048 tokens, compiled", 2.0**-5),
    Program("row_wise_fp8", "a 14336 x 4096 x 4096 product of FP8 with row-wise scales", 2.0**-7),
    Program("gpt2_training", "a training step of GPT-2 124M, with its vocabulary padded to 50304", 2.0**-8, True),
]


class Pair:
    """The two processes of one program, and its row of the results."""

    def __init__(self, program: Program, options: argparse.Namespace) -> None:
        trace = options.traces and options.traces / f"{program.name}.csv"
        self.program = program
        self.row: dict[str, object] = {"name": program.name}
        self.failure = ""
        self.ours = Twin(options.gemmux, ["--config", str(options.config)], "models", trace, options.timeout)
        self.peer = Twin(None, [], "models", None, options.timeout)

    def start_capture(self) -> None:
        models = importlib.import_module("models")
        for twin in (self.ours, self.peer):
            twin.send(models.capture, getattr(models, self.program.name))

    def compare_results(self) -> None:
        ours, theirs = self.ours.receive(), self.peer.receive()
        difference = float((ours - theirs).norm() / theirs.norm())
        self.row["difference"] = f"{difference:.2e}"
        if not difference <= self.program.tolerance:
            raise TwinError(f"the results differ by {difference:.2g}, more than {self.program.tolerance:.2g}")

    def time(self) -> dict[str, str]:
        """The sides take turns, in an order that changes. Returns what they ran on."""
        models = importlib.import_module("models")
        replays = max(1, round(TURN_US / self.peer.call(models.replay, 1)))
        times: dict[Twin, list[float]] = {self.ours: [], self.peer: []}
        for number in range(WARM_UP_ROUNDS + ROUNDS):
            for twin in (self.ours, self.peer) if number % 2 else (self.peer, self.ours):
                times[twin].append(twin.call(models.replay, replays))
        setting: dict[str, str] = self.peer.call(models.setting)
        us, peer_us = (statistics.median(side[WARM_UP_ROUNDS:]) for side in times.values())
        self.row |= {"us": f"{us:.1f}", "peer_us": f"{peer_us:.1f}", "ratio": f"{peer_us / us:.3f}"}
        return setting

    def fail(self, why: object) -> None:
        self.failure = str(why)
        self.row |= {"us": "", "peer_us": "", "ratio": ""}
        for twin in (self.ours, self.peer):
            twin.process.kill()

    def finish(self) -> None:
        self.peer.finish()
        calls = self.ours.finish()
        self.row |= {"taken": calls["taken"], "passed_on": calls["passed on"]}
        if not self.failure and not calls["taken"]:
            self.fail("no call reached gemmux")
        outcome = f"FAILED: {self.failure}" if self.failure else " ".join(f"{c} {self.row[c]}" for c in COLUMNS[1:])
        print(f"{self.program.name:14} {outcome}", flush=True)


def run_together(pairs: list[Pair], setting: dict[str, str]) -> None:
    """All are captured at once, and then timed one by one on a GPU that does nothing else."""
    for pair in pairs:
        pair.start_capture()
    for pair in pairs:
        try:
            pair.compare_results()
        except TwinError as error:
            pair.fail(error)
    for pair in pairs:
        try:
            setting |= {} if pair.failure else pair.time()
        except TwinError as error:
            pair.fail(error)
    for pair in pairs:
        pair.peer.stop()
        pair.ours.stop()
    for pair in pairs:
        pair.finish()


def save(path: Path, setting: dict[str, str], pairs: list[Pair]) -> None:
    with path.open("w", encoding="utf-8", newline="") as file:
        file.writelines(f"# {key}: {value}\n" for key, value in setting.items())
        table = csv.DictWriter(file, COLUMNS, lineterminator="\n")
        table.writeheader()
        table.writerows(pair.row for pair in pairs)


def parse_options() -> argparse.Namespace:
    listing = "\n".join(f"  {program.name:15}{program.summary}" for program in PROGRAMS)
    parser = argparse.ArgumentParser(
        description=__doc__, epilog=f"programs:\n{listing}", formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("programs", nargs="*", metavar="PROGRAM", help="by default all")
    parser.add_argument("-o", "--output", type=Path, metavar="FILE", help="write the results as CSV")
    parser.add_argument("--gemmux", default=str(CHECKOUT / "build/bin/gemmux"), help="by default this checkout's")
    parser.add_argument("--config", type=Path, default=CHECKOUT / "configs/default.json", help="by default the shipped")
    parser.add_argument("--traces", type=Path, metavar="FOLDER", help="keep each trace there, as PROGRAM.csv")
    parser.add_argument("--timeout", type=float, default=90, metavar="SECONDS", help="for any answer (default 90)")
    options = parser.parse_args()
    for name in set(options.programs) - {program.name for program in PROGRAMS}:
        parser.error(f"there is no program called {name}")
    if options.output and not os.access(options.output.parent, os.W_OK):
        parser.error(f"cannot write in {options.output.parent}")
    return options


def main() -> int:
    options = parse_options()
    try:
        setting = {
            "gemmux": subprocess.check_output([options.gemmux, "--version"], text=True).split(maxsplit=1)[1].strip()
        }
    except (OSError, subprocess.CalledProcessError) as error:
        sys.exit(str(error))
    # A dozen processes start at once, and none needs a pool of its own.
    os.environ |= {"TORCHINDUCTOR_COMPILE_THREADS": "1", "OMP_NUM_THREADS": "1"}
    pairs = [Pair(p, options) for p in PROGRAMS if not options.programs or p.name in options.programs]
    for is_alone in (False, True):
        run_together([pair for pair in pairs if pair.program.is_alone == is_alone], setting)
        if options.output:
            save(options.output, setting, pairs)
    return 1 if any(pair.failure for pair in pairs) else 0


if __name__ == "__main__":
    sys.exit(main())
