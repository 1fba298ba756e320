"""Races the rows of bench/workloads/science.csv on a GPU: emulated products, level 3, Gram matrices and contractions.

Each result is checked before it is timed."""

import argparse
import csv
import subprocess
import sys
import tempfile
from collections.abc import Callable
from fnmatch import fnmatch
from pathlib import Path

import gemmux
import race
import results
import torch
from routines import Routine
from torch import Tensor

WORKLOAD = Path(__file__).parents[2] / "workloads/science.csv"
COLUMNS = ["group", "name", "op", "in", "math", "trans", "m", "n", "k", "beta"]
TYPES = {"bf16": (torch.bfloat16, 2.0**-6), "f64": (torch.float64, 1e-13)}  # and the tolerance
EXTENT = 72  # of a contraction's indices, but for one that is all of n

Row = dict[str, str]
Timing = tuple[str, float, float]  # the kernel, its microseconds and the peer's


def read_rows(path: Path) -> list[Row]:
    return list(csv.DictReader(line for line in path.read_text().splitlines() if not line.startswith("#")))


def require_agreement(ours: Tensor, theirs: Tensor, tolerance: float) -> None:
    if not (error := float((ours - theirs).abs().max() / theirs.abs().max())) <= tolerance:
        raise RuntimeError(f"the result differs from the peer's by {error:.2g} of the largest element")


def times(ours: race.Call, peer: race.Call, seconds: float) -> tuple[float, float]:
    spacer, us, peer_us = race.medians([race.spaced(calls, 1) for calls in ([], [ours], [peer])], seconds)
    return us - spacer, peer_us - spacer


def time_products(rows: list[Row]) -> dict[str, Timing]:
    """By their names. `gemmux bench` times them, since it knows the accuracy of each math mode."""
    with tempfile.TemporaryDirectory() as folder:
        workload, timed = Path(folder, "products.csv"), Path(folder, "timed.csv")
        with workload.open("w", newline="") as file:
            writer = csv.DictWriter(file, [*COLUMNS, "out"], extrasaction="ignore")
            writer.writeheader()
            writer.writerows(row | {"out": row["in"]} for row in rows)
        command: list[str | Path] = [gemmux.PREFIX / "bin/gemmux", "bench", workload, "--no-lt-best", "-o", timed]
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
        return {row["name"]: (row["kernel"], float(row["us"]), float(row["peer_us"])) for row in read_rows(timed)}


def time_routine(row: Row, seconds: float) -> Timing:
    routine = Routine(row)
    ours, theirs = routine.b.clone(), routine.b.clone()
    routine.ours(ours)
    routine.peer(theirs)
    require_agreement(ours, theirs, routine.tolerance)
    return f"level3/{routine.name}", *times(lambda: routine.ours(ours), lambda: routine.peer(theirs), seconds)


def time_in_python(row: Row, seconds: float) -> Timing:
    dtype, tolerance = TYPES[row["in"]]
    ours: Callable[[], Tensor]
    peer: Callable[[], Tensor]
    if row["op"] == "syrk_both":
        x = torch.randn(int(row["k"]), int(row["n"]), dtype=dtype, device="cuda")
        ours, peer = (lambda: gemmux.matmul(x.T, x)), (lambda: torch.matmul(x.T, x))
    else:
        d, *factors = (indices[::-1] for indices in row["name"].split("-"))  # in PyTorch the last index is the fastest
        of_n = set(factors[1]) & set(d)
        extents = dict.fromkeys(of_n, int(row["n"])) if len(of_n) == 1 else {}
        a, b = (torch.randn([extents.get(i, EXTENT) for i in each], dtype=dtype, device="cuda") for each in factors)
        subscripts = f"{','.join(factors)}->{d}"
        ours, peer = (lambda: gemmux.einsum(subscripts, a, b)), (lambda: torch.einsum(subscripts, a, b))
    with gemmux.explanations() as found:
        require_agreement(ours(), peer(), tolerance)
    return str(found[0].kernel), *times(ours, peer, seconds)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workload", type=Path, nargs="?", default=WORKLOAD)
    parser.add_argument("--group", default="*", help="a pattern for the groups to time")
    parser.add_argument("--seconds", type=float, default=0.1, help="to time each row for")
    parser.add_argument("-o", "--output", type=Path, help="write the results as CSV")
    parser.add_argument("--commit", help="to note in that file; by default the checkout's")
    options = parser.parse_args()
    if not race.ON_GPU:
        sys.exit("It needs a GPU. bench/scripts/level3.py times the CPU.")

    race.start()
    measured: list[dict[str, object]] = []
    rows = [row for row in read_rows(options.workload) if fnmatch(row["group"], options.group)]
    products = [row for row in rows if row["op"] == "gemm"]
    timed = time_products(products) if products else {}
    for row in rows:
        time_row = time_in_python if row["peer"].startswith("torch.") else time_routine
        kernel, us, peer_us = timed.get(row["name"]) or time_row(row, options.seconds)
        timing = {"kernel": kernel, "us": us, "peer_us": peer_us, "ratio": peer_us / us}
        measured.append({column: row[column] for column in COLUMNS} | timing)
        print(f"{row['name']:20}{us:9.0f} us, the peer{peer_us:9.0f}{peer_us / us:8.2f}  {kernel}", flush=True)
    if options.output:
        results.write(options.output, measured, "spaced", options.commit)


if __name__ == "__main__":
    main()
