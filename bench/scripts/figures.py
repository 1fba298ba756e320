#!/usr/bin/env python3
"""Writes the measured figures of README.md and docs/performance.md, and their chart, from bench/results.

In those pages, the lines between `<!-- figures: NAME -->` and `<!-- end -->` come from the function NAME below."""

import argparse
import csv
import difflib
import re
import sys
import textwrap
from collections.abc import Callable, Iterable
from pathlib import Path
from statistics import geometric_mean, median

import report

PAGES = ["README.md", "docs/performance.md"]
CHART = "docs/images/h100.svg"
REGION = re.compile(r"(?<=^<!-- figures: )(\w+) -->\n.*?(?=^<!-- end -->)", re.DOTALL | re.MULTILINE)

PROGRAMS = {
    "bert": "BERT base on 128 tokens",
    "compiled_mlp": "a compiled MLP on 2048 tokens",
    "gpt2_training": "a training step of GPT-2 124M, with its vocabulary padded",
    "row_wise_fp8": "a large FP8 product with row-wise scales",
    "qwen_decode": "a decode step of Qwen3 0.6B, for 64 sequences",
    "llama_prefill": "Llama 3 8B's prefill of 300 tokens",
}

MODELS = {
    "qwen3-30b-4096-graph": "a block of experts as in Qwen3-30B-A3B, on 4096 tokens",
    "qwen3-30b-16-graph": "the same on 16 tokens",
    "llama8b-int4-1": "a decode step of Llama 8B in int4, against bf16, for 1 sequence",
    "llama8b-int4-8": "the same for 8 sequences",
    "llama-1b-4x2048": "an eager training step of Llama 1B, on 4 × 2048 tokens",
}

Record = dict[str, str]


class Results:
    """The files of a folder, by their names without `.csv`."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def records(self, name: str, /, **wanted: str) -> list[Record]:
        lines = (self.folder / f"{name}.csv").read_text(encoding="utf-8").splitlines()
        records = csv.DictReader(line for line in lines if not line.startswith("#"))
        return [record for record in records if wanted.items() <= record.items()]

    def settings(self, name: str) -> Record:
        return report.read_settings((self.folder / f"{name}.csv").read_text(encoding="utf-8").splitlines())

    def groups(self, name: str) -> report.Groups:
        return report.read_results(self.folder / f"{name}.csv")[1]

    def ratios(self, name: str, *groups: str) -> list[float]:
        """Of these groups, or else of all, as the tables count them."""
        every = self.groups(name)
        return [ratio for group in groups or every for ratio in report.ratios_of(every[group])]

    def ratio(self, name: str, row: str) -> float:
        (record,) = self.records(name, name=row)
        return ratio_of(record)


def ratio_of(record: Record) -> float:
    return float(record["peer_us"]) / float(record["us"])


def paragraph(text: str, indent: str = "") -> str:
    return textwrap.fill(" ".join(text.split()), 130, subsequent_indent=indent, break_on_hyphens=False)


def table(head: list[str], rows: Iterable[list[str]]) -> str:
    lines = [f"| {' | '.join(cells)} |" for cells in [head, *rows]]
    return "\n".join([lines[0], "|---" * len(head) + "|", *lines[1:]])


def averages(ratios: list[float]) -> list[str]:
    return [f"{geometric_mean(ratios):.2f}", f"{median(ratios):.2f}"]


def span(ratios: list[float]) -> str:
    return " to ".join(dict.fromkeys(f"{ratio:.2f}" for ratio in (min(ratios), max(ratios))))


def group_table(records: list[Record], peer: str, has_total: bool = True) -> str:
    """For the files that an H100's limit says nothing about."""

    def line(label: str, rows: list[Record]) -> list[str]:
        worst = min(rows, key=ratio_of)
        ratios = list(map(ratio_of, rows))
        return [label, str(len(rows)), *averages(ratios), f"{ratio_of(worst):.2f}, `{worst['name']}`"]

    groups = dict.fromkeys(record["group"] for record in records)
    lines = [line(f"`{group}`", [record for record in records if record["group"] == group]) for group in groups]
    total = [line("**all**", records)] if has_total else []
    return table(["group", "rows", f"mean to {peer}", "median", "worst row"], lines + total)


def model_records(results: Results) -> dict[str, Record]:
    files = ("moe-h100", "decode-h100", "training-h100")
    return {record["name"]: record for name in files for record in results.records(name)}


def program_table(head: list[str], labels: dict[str, str], records: Iterable[Record]) -> str:
    return table(
        [*head, "gemmux, µs", "ratio"],
        (
            [labels[row["name"]], f"{float(row['peer_us']):,.0f}", f"{float(row['us']):,.0f}", f"{ratio_of(row):.2f}"]
            for row in records
        ),
    )


def headline(results: Results) -> str:
    programs = {record["name"]: ratio_of(record) for record in results.records("pytorch-h100")}
    drawn = results.ratios("real-h100")
    mean, middle = averages(drawn)
    model = {name: ratio_of(record) for name, record in model_records(results).items()}
    bullets = [
        f"""**Whole models** in PyTorch, in CUDA graphs, run at {span(list(programs.values()))} of their speed with
        cuBLAS: BERT at {programs["bert"]:.2f}, GPT-2's training at {programs["gpt2_training"]:.2f}, and Llama 3 8B's
        prefill at {programs["llama_prefill"]:.2f}.""",
        f"""**{len(drawn)} products drawn from real models and solvers** run {mean} times as fast in the geometric mean,
        and {middle} in the median. {sum(ratio < 1 for ratio in drawn)} are slower, the worst at {min(drawn):.2f}.""",
        f"""**The largest gains** are on small batches ({geometric_mean(results.ratios("real-h100", "small-batches")):.2f})
        and unaligned shapes ({geometric_mean(results.ratios("h100", "unaligned")):.2f}). Large aligned products are
        level ({geometric_mean(results.ratios("h100", "square")):.2f}).""",
        f"""**With products that cuBLAS lacks**, Llama 8B decodes {model["llama8b-int4-1"]:.1f} times as fast in int4
        as in bf16, and a block of Qwen3's experts runs at {model["qwen3-30b-4096-graph"]:.2f} of transformers' speed,
        mostly by fusing the passes around its products.""",
        f"""**On request**, FP32 at 4096³ is {results.ratio("split-h100", "cube-4096"):.1f} times as fast as cuBLAS's, and
        FP64 at 8192³ {results.ratio("science-h100", "f64-8192"):.1f} times, at the same accuracy.""",
        f"""**On a CPU**, large products run at {span(results.ratios("cpu", "cpu_real", "cpu_complex"))}
        of OpenBLAS's speed.""",
    ]
    return "\n".join(paragraph(f"- {bullet}", "  ") for bullet in bullets)


def worst(results: Results) -> str:
    files = ("real-h100", "cliffs-h100", "h100", "random-h100")
    records = [record for name in files for record in results.records(name)]
    row = min(records, key=ratio_of)
    return paragraph(
        f"""Of {len(records)} measured products, {sum(ratio_of(record) < 1 for record in records)} are slower than in
        cuBLAS, and {sum(ratio_of(record) < 0.9 for record in records)} by more than a tenth. The worst,
        {row["m"]} × {row["n"]} × {row["k"]} in {row["in"]}, runs at {ratio_of(row):.2f}."""
    )


def setting(results: Results) -> str:
    settings = results.settings("real-h100")
    return paragraph(
        f"""GPU figures are from one {settings["gpu"]} with cuBLAS {settings["cublas"]} and the driver
        {settings["driver"]}. They were measured at commit {settings["commit"]}."""
    )


def programs(results: Results) -> str:
    records = sorted(results.records("pytorch-h100"), key=ratio_of, reverse=True)
    head = [f"program, with PyTorch {results.settings('pytorch-h100')['torch']}", "cuBLAS, µs"]
    return program_table(head, PROGRAMS, records)


def models(results: Results) -> str:
    records = model_records(results)
    return program_table(["through the Python package", "stock, µs"], MODELS, (records[name] for name in MODELS))


def cliffs(results: Results) -> str:
    ratios = results.ratios("cliffs-h100")
    mean, middle = averages(ratios)
    return f"Its {len(ratios)} rows run at {mean} in the mean, {middle} in the median, and {min(ratios):.2f} at worst."


def split(results: Results) -> str:
    def line(row: Record) -> list[str]:
        flops = (8 if row["in"] == "c32" else 2) * int(row["m"]) ** 3
        return [f"{row['in']} at {row['m']}³", f"{flops / float(row['us']) * 1e-6:.0f}", f"{ratio_of(row):.2f}"]

    records, ratios = results.records("split-h100"), results.ratios("split-h100")
    cubes = [row for row in records if re.fullmatch(r"\w+-(1024|2048|4096)", row["name"]) and row["k"] == row["m"]]
    ordinary = sum("split" not in row["kernel"] for row in records)
    overall = [f"all {len(records)} rows, {ordinary} of which get ordinary FP32", "", f"{geometric_mean(ratios):.2f}"]
    return table(["product", "TFLOP/s", "to cuBLAS"], [*(line(row) for row in cubes if row["batch"] == "1"), overall])


def older(results: Results) -> str:
    mean = geometric_mean(results.ratios("sm80-h100", "square"))
    return f"With `--kernel tensorop_sm80`, the `square` group reaches {mean:.2f} of cuBLAS."


def copies(results: Results) -> str:
    kinds = dict.fromkeys((row["group"], row["kernel"]) for row in results.records("copy-h100"))
    return table(
        ["copy", "kernel", "ratio"],
        (
            [group, f"`{kernel}`", span(list(map(ratio_of, results.records("copy-h100", group=group, kernel=kernel))))]
            for group, kernel in kinds
        ),
    )


def cpu(results: Results) -> str:
    settings = results.settings("cpu")
    peer = " ".join(settings["blas"].split()[:2])
    head = f"On {settings['threads']} cores of an {settings['cpu']}, beside {peer}:"
    return f"{head}\n\n{group_table(results.records('cpu'), 'OpenBLAS')}"


FIGURES: dict[str, Callable[[Results], str]] = {
    **{
        write.__name__: write
        for write in (headline, worst, setting, programs, models, cliffs, split, older, copies, cpu)
    },
    "drawn": lambda results: report.table(results.groups("real-h100")),
    "suite": lambda results: report.table(results.groups("h100")),
    "random": lambda results: report.table(results.groups("random-h100")),
    "layers": lambda results: group_table(results.records("llm-h100"), "the peer", has_total=False),
    "solvers": lambda results: group_table(results.records("science-h100"), "the peer", has_total=False),
    "invariant": lambda results: group_table(results.records("invariant-h100"), "cuBLAS"),
}


def fresh_files(root: Path) -> dict[Path, str]:
    results = Results(root / "bench/results")
    files = {root / CHART: report.chart(results.settings("real-h100"), results.groups("real-h100"))}
    for page in PAGES:
        files[root / page], regions = REGION.subn(
            lambda region: f"{region[1]} -->\n{FIGURES[region[1]](results)}\n",
            (root / page).read_text(encoding="utf-8"),
        )
        if regions == 0:
            sys.exit(f"{page} has no marked figures")
    return files


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--check", action="store_true", help="write nothing, and fail with what would change")
    parser.add_argument("--root", type=Path, default=Path(__file__).parents[2], help="by default this checkout")
    options = parser.parse_args()
    differences: list[str] = []
    try:
        for path, fresh in fresh_files(options.root).items():
            if options.check:
                stored = path.read_text(encoding="utf-8")
                differences += difflib.unified_diff(stored.splitlines(True), fresh.splitlines(True), str(path), n=0)
            else:
                report.save(path, fresh)
    except OSError as error:
        sys.exit(str(error))
    except (KeyError, ValueError) as error:
        sys.exit(f"a figure's name is unknown, or the results lack its row, column or time: {error!r}")
    if differences:
        sys.exit(
            "".join(differences) + "These figures differ from the results; bench/scripts/figures.py rewrites them."
        )


if __name__ == "__main__":
    main()
