#!/usr/bin/env python3
"""Turns a results file of `gemmux bench` on an H100 into a Markdown table of its groups, and into a chart."""

import argparse
import csv
import math
import os
import re
import sys
from collections.abc import Iterable
from html import escape
from pathlib import Path
from statistics import geometric_mean, median
from typing import NamedTuple

import draw_shapes
import h100

# The most that a drawn row counts for, since one lucky shape would otherwise decide its group.
CAP = 3.0


class Row(NamedTuple):
    """A figure is None where a time that it needs is missing."""

    name: str
    to_cublas: float | None
    to_lt_best: float | None
    of_limit: float | None


Groups = dict[str, list[Row]]


def read_row(cells: dict[str, str], cap: float) -> Row:
    if not cells["us"]:
        return Row(cells["name"], None, None, None)
    us = float(cells["us"])
    m, n, k, batch = (int(cells[size]) for size in ("m", "n", "k", "batch"))
    to_cublas, to_lt_best = (
        min(float(cells[peer]) / us, cap) if cells[peer] else None for peer in ("peer_us", "lt_best_us")
    )
    floor_us = batch * h100.floor_us(cells["in"], cells["out"], cells["math"], m, n, k)
    return Row(cells["name"], to_cublas, to_lt_best, floor_us / us)


def is_drawn(group_names: Iterable[str]) -> bool:
    return all(name in draw_shapes.GROUPS for name in group_names)


def read_settings(lines: list[str]) -> dict[str, str]:
    comments = (line.removeprefix("#").partition(":") for line in lines if line.startswith("#"))
    return {key.strip(): value.strip() for key, _, value in comments}


def read_results(path: Path) -> tuple[dict[str, str], Groups]:
    """Returns the settings in the file's comments, and its rows."""
    lines = path.read_text(encoding="utf-8-sig").split("\n")
    records = list(csv.DictReader(line for line in lines if not line.startswith("#")))
    cap = CAP if is_drawn(cells["group"] for cells in records) else math.inf
    groups: Groups = {}
    for cells in records:
        groups.setdefault(cells["group"], []).append(read_row(cells, cap))
    return read_settings(lines), groups


def all_rows(groups: Groups) -> list[Row]:
    return [row for rows in groups.values() for row in rows]


def ratios_of(rows: list[Row]) -> list[float]:
    return [row.to_cublas for row in rows if row.to_cublas is not None]


def mean_cell(figures: Iterable[float | None], rows: int, style: str) -> str:
    """A mean that leaves rows out says so."""
    known = [figure for figure in figures if figure is not None]
    if not known:
        return "-"
    return format(geometric_mean(known), style) + (f" ({len(known)} of {rows} rows)" if len(known) < rows else "")


def printable(name: str) -> str:
    """Control characters would break a table's row, and XML has no way to hold them."""
    return "".join(letter if letter.isprintable() else " " for letter in name)


def code(name: str) -> str:
    """A span of code in a Markdown table, which nothing in the name can end."""
    fence = "`" * (max(map(len, re.findall("`+", name)), default=0) + 1)
    space = " " if "`" in name or not name else ""
    return fence + space + printable(name).replace("|", r"\|") + space + fence


def table_line(label: str, rows: list[Row], with_lt_best: bool) -> str:
    worst, ratios = min(rows, key=lambda row: row.to_cublas or 0), ratios_of(rows)
    cells = [
        label,
        str(len(rows)),
        mean_cell((row.to_cublas for row in rows), len(rows), ".2f"),
        f"{median(ratios):.2f}" if ratios else "-",
        f"{worst.to_cublas:.2f}, {code(worst.name)}" if worst.to_cublas else f"no ratio, {code(worst.name)}",
        *([mean_cell((row.to_lt_best for row in rows), len(rows), ".2f")] if with_lt_best else []),
        mean_cell((row.of_limit for row in rows), len(rows), ".0%"),
    ]
    return f"| {' | '.join(cells)} |"


def table(groups: Groups) -> str:
    rows = all_rows(groups)
    with_lt_best = any(row.to_lt_best for row in rows)
    lt_best = ["to cuBLASLt's best"] if with_lt_best else []
    head = ["group", "rows", "mean to cuBLAS", "median", "worst row", *lt_best, "of the limit"]
    body = [table_line(code(group), its_rows, with_lt_best) for group, its_rows in groups.items()]
    overall = table_line("**all**", rows, with_lt_best)
    return "\n".join([f"| {' | '.join(head)} |", "|---" * len(head) + "|", *body, overall])


WIDTH, LEFT, RIGHT, TOP, LINE = 760, 120, 620, 96, 24
TICKS = [0.125, 0.25, 0.5, 0.8, 1, 1.25, 1.5, 2, 3, 4, 6, 8, 12, 16]
INK, FAINT, GRID, FASTER, SLOWER = "#1f2328", "#59636e", "#e1e4e8", "#0969da", "#d1600f"
FONT = f'font-family="Helvetica, Arial, sans-serif" font-size="13" fill="{INK}"'


class Scale(NamedTuple):
    """Logarithmic, so that twice as fast and twice as slow are equally far from 1."""

    least: float
    most: float

    def x(self, ratio: float) -> float:
        return round(LEFT + (RIGHT - LEFT) * math.log(ratio / self.least) / math.log(self.most / self.least), 1)


def text(x: float, y: float, words: str, anchor: str = "start", style: str = "") -> str:
    return f'<text x="{x}" y="{y}" text-anchor="{anchor}" {style}>{escape(printable(words))}</text>'


def colour_of(ratio: float) -> str:
    return FASTER if ratio >= 1 else SLOWER


def draw_group(scale: Scale, y: int, label: str, rows: list[Row], overall: bool) -> list[str]:
    weight = 'font-weight="600"' if overall else ""
    shapes = [text(LEFT - 12, y + 4, label, "end", weight)]
    ratios = ratios_of(rows)
    if not ratios:
        return shapes
    mean = geometric_mean(ratios)
    start, end = sorted([scale.x(1), scale.x(mean)])
    shapes += [
        f'<rect x="{start}" y="{y - 8}" width="{end - start:.1f}" height="16" fill="{colour_of(mean)}" opacity="0.3"/>',
        text(WIDTH - 80, y + 4, f"{mean:.2f}×", "end", weight),
        text(WIDTH - 20, y + 4, f"{median(ratios):.2f}×", "end", weight),
    ]
    dots = [] if overall else ratios
    return shapes + [
        f'<circle cx="{scale.x(dot)}" cy="{y}" r="3" fill="{colour_of(dot)}" opacity="0.8"/>' for dot in dots
    ]


def chart(settings: dict[str, str], groups: Groups) -> str:
    rows = all_rows(groups)
    ratios = ratios_of(rows)
    scale = Scale(min([0.8, *ratios]) / 1.05, max([1.5, *ratios]) * 1.05)
    bottom = TOP + LINE * (len(groups) + 1)
    faint = f'fill="{FAINT}"'
    title = f"Speed relative to cuBLAS {settings.get('cublas', '')} on an {settings['gpu']}"
    title += f", calls {settings['method']}" if "method" in settings else ""
    missing = f" Without a ratio: {len(rows) - len(ratios)}." if len(ratios) < len(rows) else ""
    capped = f" A ratio counts as {CAP:g} at most." if is_drawn(groups) else ""
    caption = f"A dot is one of {len(rows)} problems, and a bar its group's geometric mean.{capped}{missing}"
    shapes = [
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {WIDTH} {bottom + 30}" width="{WIDTH}" {FONT}>',
        '<rect width="100%" height="100%" fill="white"/>',
        text(20, 30, title, style='font-size="16" font-weight="600"'),
        text(20, 52, caption, style=faint),
        text(WIDTH - 80, TOP - 18, "mean", "end", faint),
        text(WIDTH - 20, TOP - 18, "median", "end", faint),
    ]
    for tick in (tick for tick in TICKS if scale.least <= tick <= scale.most):
        shapes.append(f'<path d="M{scale.x(tick)} {TOP - 14}V{bottom - 8}" stroke="{INK if tick == 1 else GRID}"/>')
        shapes.append(text(scale.x(tick), bottom + 10, f"{tick:g}×", "middle", faint))
    for line, (group, its_rows) in enumerate(groups.items()):
        shapes += draw_group(scale, TOP + LINE * line, group, its_rows, overall=False)
    shapes += draw_group(scale, bottom - LINE, "all", rows, overall=True)
    return "\n".join([*shapes, "</svg>", ""])


def save(path: Path, contents: str) -> None:
    """Leaves the file either whole or as it was."""
    if path.exists() and not path.is_file():
        path.write_text(contents, encoding="utf-8")
        return
    path = path.resolve()
    temporary = path.with_name(f".{path.name}.{os.getpid()}")
    try:
        temporary.write_text(contents, encoding="utf-8")
        temporary.replace(path)
    finally:
        temporary.unlink(missing_ok=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("results", type=Path, help="such as bench/results/real-h100.csv")
    parser.add_argument("--chart", type=Path, metavar="FILE.svg", help="where the chart goes")
    options = parser.parse_args()
    try:
        settings, groups = read_results(options.results)
        if not groups:
            sys.exit(f"{options.results} has no rows")
        if "H100" not in settings.get("gpu", ""):
            print(f"warning: {options.results} is not from an H100, whose limits the table uses", file=sys.stderr)
        if options.chart:
            save(options.chart, chart({"gpu": "unnamed device"} | settings, groups))
        print(table(groups), flush=True)
    except OSError as error:
        sys.exit(str(error))
    except (KeyError, TypeError, ValueError) as error:
        sys.exit(f"{options.results} is not a results file with the suite's columns: {error!r}")


if __name__ == "__main__":
    main()
