"""Fits the constants of a plugin's estimates to races, and judges the estimates on other races. No GPU is needed.

The estimates come from the built plugin, so the model is written once, in the plugin. It keeps its constants in one
writable global struct of floats, whose header has no other float literals. A fit changes them in memory, and at the
end rewrites the header.
"""

import argparse
import csv
import ctypes
import gzip
import re
import subprocess
from collections.abc import Container, Iterable, Iterator
from ctypes import POINTER, byref, c_char_p, c_double, c_int32, c_int64, c_uint64, c_void_p
from fnmatch import fnmatch
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Indices = NDArray[np.int64]

ROOT = Path(__file__).resolve().parents[3]
RACES = ROOT / "bench/races"
FLOAT_LITERAL = re.compile(r"\b\d+\.\d+F\b")

TYPES = {"f16": 1, "bf16": 2, "f32": 3, "f64": 4, "e4m3": 5, "e5m2": 6, "i8": 7, "i32": 8, "c32": 11, "c64": 12}
TYPES |= {"u4b8": 17, "e2m1": 18, "e8m0": 19}
AXES, FACTORS = ["none", "m", "n", "k"], ["none", "a", "b"]
AUX_USES = ["none", "save", "residual", "derivative", "gated_derivative"]
MATH_MODES = {"default": 0, "tf32": 1, "fast_accum": 2, "split": 3, "emulate": 4}
ACTIVATIONS = {"relu": 1, "gelu": 2, "gelu_erf": 3, "silu": 4}
CUDA, PER_ROW, PER_COLUMN, SM, WORKSPACE_LIMIT = 2, 1, 2, 90, 1 << 28
MEMORY_GB_PER_S = {"NVIDIA H200": 4814.0}  # of the GPUs that differ from an H100 only in that
POWER_LIMITED_US = 100

ROUNDS = 12
STEP = 0.02  # of a constant's logarithm, for its derivatives
PULL = 0.15  # toward the present constants: doubling one weighs as much as a 10% error in one time
OUTLIER = 0.2  # larger errors count less than squared
COMMON_SHARE = 0.5  # what is forgiven of an error that all times of a row share, which changes no choice among them
RIVALRY = 2.5  # the weight of a row that several families ran: cards differ by more than their estimates may


class Layer(NamedTuple):
    """The workload's columns of these names."""

    in_b: str = ""
    ragged: str = "none"
    gathered: str = "none"
    blocks_a: str = ""
    blocks_b: str = ""
    gated: str = "none"
    aux: str = "none"
    d_sum: str = "none"


class Row(NamedTuple):
    """A problem of a workload, with tight operands, and where it ran. Times of different races are not compared."""

    type_in: str
    type_out: str
    math: str
    trans: str
    epilogue: str
    m: int
    n: int
    k: int
    batch: int
    beta: int
    scales: str = ""  # "tensor" or "vector"
    layer: Layer = Layer()
    gpu: str = ""
    race: str = ""

    @staticmethod
    def of(line: dict[str, str], gpu: str = "", race: str = "") -> "Row":
        line = {"math": "default", "beta": "0"} | line
        m, n, k, batch, beta = (int(line[key]) for key in ("m", "n", "k", "batch", "beta"))
        types, more = (line["in"], line["out"]), line.get("more", "")
        scales = "vector" if "scale_a.axis" in more else "tensor" if "scale_" in more else ""
        layer = Layer(**{column: line[column] for column in Layer._fields if line.get(column)})
        how = line["math"], line["trans"], line["epilogue"]
        return Row(*types, *how, m, n, k, batch, beta, scales, layer, gpu, race)


class Entry(NamedTuple):
    """One time of a race."""

    row: Row
    kernel: str
    params: str
    us: float


def read_text(path: Path) -> str:
    return gzip.decompress(path.read_bytes()).decode() if path.suffix == ".gz" else path.read_text()


def read_lines(path: Path) -> Iterator[dict[str, str]]:
    """Of a workload or a results file, which may be compressed."""
    return csv.DictReader(text for text in read_text(path).splitlines() if not text.startswith("#"))


def at_one_clock(lines: list[dict[str, str]]) -> Floats:
    """The times of one row. At the power limit the clock drifts by 10%, which the peer's times beside them show."""
    ours, peers = (np.array([float(line.get(key) or "nan") for line in lines]) for key in ("us", "peer_us"))
    return np.asarray(ours * np.median(peers) / peers) if np.median(peers) > POWER_LIMITED_US else ours


def read_races(paths: Iterable[Path]) -> list[Entry]:
    """A file's lines `# excess_us: US [KERNELS]` say how much longer its times are than `gemmux bench` gives today."""
    entries: list[Entry] = []
    for path in paths:
        excesses = re.findall(r"^# excess_us: (\S+) *(\S*)", read_text(path), re.MULTILINE)
        gpu = "".join(re.findall(r"^# gpu: (.*)", read_text(path), re.MULTILINE))
        rows: dict[Row, list[dict[str, str]]] = {}
        for line in filter(lambda line: line["us"], read_lines(path)):
            rows.setdefault(Row.of(line, gpu, path.name), []).append(line)
        for row, lines in rows.items():
            for line, time in zip(lines, at_one_clock(lines), strict=True):
                excess = sum(float(us) for us, kernels in excesses if fnmatch(line["kernel"], kernels or "*"))
                entries.append(Entry(row, line["kernel"], line["params"], float(time) - excess))
    return entries


# The structs of gemmux/plugin.h, as far as they are used here.


class Operand(ctypes.Structure):
    _fields_ = [("type", c_int32), ("flags", c_int32 * 3), ("strides", c_int64 * 5), ("nests", c_int64 * 31)]


class Vector(ctypes.Structure):
    _fields_ = [("type", c_int32), ("axis", c_int32), ("strides", c_int64 * 3)]


class Tensor(ctypes.Structure):
    _fields_ = [("type", c_int32), ("align", c_int32), ("block", c_int32 * 4), ("strides", c_int64 * 5)]


class Problem(ctypes.Structure):
    _fields_ = [
        ("struct_size", c_uint64),
        ("features", c_uint64),
        *[(name, c_int32) for name in ("device", "math", "beta", "activation")],
        ("sizes", c_int64 * 6),
        *[(name, Operand) for name in "abcd"],
        ("vectors", Vector * 3),
        ("flags", c_uint64),
        *[(name, c_int32) for name in ("fill", "solve_flags", "ragged", "gathered")],
        ("gather_extent", c_int64),
        ("block_scales", Tensor * 2),
        ("zero_points", Tensor * 2),
        ("gated", c_int32),
        ("aux_use", c_int32),
        ("aux", Tensor),
        ("d_sum", Vector),
    ]


class Device(ctypes.Structure):
    _fields_ = [
        ("struct_size", c_uint64),
        ("before", c_int64 * 4),
        ("memory_gb_per_s", c_double),
        ("name", c_int64 * 16),
    ]


class Query(ctypes.Structure):
    _fields_ = [
        ("struct_size", c_uint64),
        ("problem", c_void_p),
        ("device", c_void_p),
        ("workspace_limit", c_uint64),
        ("params", c_int64 * 8),
        ("microseconds_to_beat", c_double),
    ]


class Param(ctypes.Structure):
    _fields_ = [("struct_size", c_uint64), ("name", c_char_p), ("summary", c_char_p), ("values", POINTER(c_int64))]


class Kernel(ctypes.Structure):
    _fields_ = [
        ("struct_size", c_uint64),
        ("name", c_char_p),
        ("description", c_int64 * 5),
        ("params", POINTER(POINTER(Param))),
        ("state", c_int64 * 2),
        ("supports", ctypes.CFUNCTYPE(c_void_p, c_void_p, c_void_p, c_void_p)),
    ]


class Plugin(ctypes.Structure):
    _fields_ = [("struct_size", c_uint64), ("summary", c_char_p), ("kernels", POINTER(POINTER(Kernel)))]


def until_null(pointers: Any) -> list[Any]:
    found: list[Any] = []
    while pointers and pointers[len(found)]:
        found.append(pointers[len(found)].contents)
    return found


def symbol_offsets(library: Path) -> dict[str, int]:
    table = subprocess.run(["nm", "--defined-only", library], check=True, capture_output=True, text=True).stdout
    return {name: int(offset, 16) for offset, _, name in map(str.split, table.splitlines())}


def blocked(kind: int, block: tuple[int, int], factor: Operand, rows: int, columns: int) -> Tensor:
    """Tight, and in the order of its factor."""
    down, across = (-(-side // (size or side)) for side, size in zip((rows, columns), block, strict=True))
    down, across = down + down % 2, across + across % 2  # so that lines of one-byte scales are aligned
    strides = (1, down) if factor.strides[0] == 1 else (across, 1)
    return Tensor(kind, 0, block, (*strides, down * across if factor.strides[2] else 0))


def problem_of(row: Row) -> Problem:
    m, n, k, layer = row.m, row.n, row.k, row.layer
    problem = Problem(ctypes.sizeof(Problem), 0, CUDA, MATH_MODES[row.math], row.beta != 0, 0, (m, n, k, row.batch))
    problem.ragged, problem.gated = AXES.index(layer.ragged), FACTORS.index(layer.gated)
    if layer.gathered != "none":
        problem.gathered, problem.gather_extent = FACTORS.index(layer.gathered), getattr(row, layer.ragged)
    kinds = (row.type_in, layer.in_b or row.type_in, row.type_out)
    for name, axes, how, kind in zip("abd", ("mk", "kn", "mn"), row.trans + "N", kinds, strict=True):
        rows, columns = (getattr(row, axis) for axis in axes)
        strides = (1, rows) if how == "N" else (columns, 1)
        operand = Operand(TYPES[kind], (how == "C",), (*strides, 0 if layer.ragged in axes else rows * columns))
        setattr(problem, name, operand)
        if words := getattr(layer, f"blocks_{name}", "").replace("x", " ").split():
            block, factor = (int(words[1]), int(words[2])), "ab".index(name)
            problem.block_scales[factor] = blocked(TYPES[words[0]], block, operand, rows, columns)
    problem.activation = ACTIVATIONS.get(row.epilogue.removeprefix("bias_"), 0)
    if row.epilogue.startswith("bias"):
        problem.vectors[0] = Vector(TYPES[row.type_out], PER_ROW)
    if layer.aux != "none":
        problem.aux_use, problem.aux = AUX_USES.index(layer.aux), Tensor(TYPES[row.type_out], 0, (1, 1), (1, m))
    if layer.d_sum == "d":
        problem.d_sum = Vector(TYPES["f32"], PER_ROW)
    for scale, axis in ((1, PER_ROW), (2, PER_COLUMN)) if row.scales else ():
        problem.vectors[scale] = Vector(TYPES["f32"], axis if row.scales == "vector" else 0)
    return problem


class Model:
    """A built plugin's estimates for the GPU of each row. `symbol` names the struct that `header` gives the constants of."""

    def __init__(self, build: Path, plugin: str, header: Path, symbol: str) -> None:
        library = build.resolve() / f"lib/gemmux/plugins/{plugin}.so"
        entry = ctypes.CDLL(str(library)).gemmux_plugin_v1
        entry.restype = POINTER(Plugin)
        self.kernels = {f"{plugin}/{kernel.name.decode()}": kernel for kernel in until_null(entry(None)[0].kernels)}

        offsets, self.header = symbol_offsets(library), header
        address = (ctypes.cast(entry, c_void_p).value or 0) - offsets["gemmux_plugin_v1"] + offsets[symbol]
        written = [float(text[:-1]) for text in FLOAT_LITERAL.findall(header.read_text())]
        self.constants = np.ctypeslib.as_array((ctypes.c_float * len(written)).from_address(address))
        if not np.allclose(self.constants, written):
            raise SystemExit(f"{library} was not built from the present {header}")

        self.core = ctypes.CDLL(str(build.resolve() / "lib/libgemmux.so.0"))
        self.devices = {gpu: Device(ctypes.sizeof(Device)) for gpu in ("", *MEMORY_GB_PER_S)}
        for gpu, device in self.devices.items():
            self.core.gemmux_device_typical(SM, byref(device))
            device.memory_gb_per_s = MEMORY_GB_PER_S.get(gpu, device.memory_gb_per_s)
        self.problems: dict[Row, int] = {}

    def canonical(self, row: Row) -> int:
        """The address of the row's problem, as kernels see it."""
        if row not in self.problems:
            problem, device, explanation = problem_of(row), self.devices[""], POINTER(c_uint64)()
            if self.core.gemmux_explain(None, byref(problem), None, byref(device), byref(explanation)):
                raise SystemExit(f"gemmux does not take {row}")
            self.problems[row] = explanation[1]
        return self.problems[row]

    def query(self, entry: Entry) -> tuple[Kernel, Query]:
        kernel, given = self.kernels[entry.kernel], dict(pair.split("=") for pair in entry.params.split(",") if pair)
        params = tuple(int(given.get(param.name.decode(), 0)) for param in until_null(kernel.params))
        problem, device = self.canonical(entry.row), ctypes.addressof(self.devices.get(entry.row.gpu, self.devices[""]))
        to_beat = np.inf  # with a hint no kernel recalls a choice that it made under other constants
        return kernel, Query(ctypes.sizeof(Query), problem, device, WORKSPACE_LIMIT, params, to_beat)

    def names(self) -> list[str]:
        """Of the member that each constant is, or is part of."""
        befores = FLOAT_LITERAL.split(self.header.read_text())[:-1]
        names: list[str] = []
        for before in befores:
            names += re.findall(r"(\w+)(?:\[\d+\])* =", before)[-1:] or names[-1:]
        return names

    def write_header(self) -> None:
        texts = (np.format_float_positional(value, 3, fractional=False, trim="0") + "F" for value in self.constants)
        self.header.write_text(FLOAT_LITERAL.sub(lambda _: next(texts), self.header.read_text()))


def estimate(queries: Iterable[tuple[Kernel, Query]]) -> Floats:
    """Infinite where a kernel refuses."""
    offer, address = (c_double * 8)(), ctypes.addressof
    return np.array([np.inf if k.supports(address(k), address(query), offer) else offer[1] for k, query in queries])


class Race:
    """Those of some entries that the model's kernels take."""

    def __init__(self, model: Model, entries: list[Entry]) -> None:
        entries = [entry for entry in entries if entry.kernel in model.kernels]
        taken = np.isfinite(estimate(map(model.query, entries)))
        self.entries = [entry for entry, is_taken in zip(entries, taken, strict=True) if is_taken]
        self.queries = [model.query(entry) for entry in self.entries]
        self.times = np.array([entry.us for entry in self.entries])

        numbers: dict[Row, int] = {}
        self.rows = np.array([numbers.setdefault(entry.row, len(numbers)) for entry in self.entries])
        self.best = np.full(len(numbers), np.inf)
        np.minimum.at(self.best, self.rows, self.times)

    def errors(self, among: Indices | None = None) -> Floats:
        """The logarithms of estimate over time."""
        among = np.arange(len(self.times)) if among is None else among
        return np.asarray(np.log(estimate(self.queries[i] for i in among) / self.times[among]))

    def verdict(self) -> str:
        errors = self.errors()
        members = [np.flatnonzero(self.rows == row) for row in range(len(self.best))]
        chosen = [own[np.argmin(errors[own] + np.log(self.times[own]))] for own in members]
        losses = self.times[chosen] / self.best
        return (
            f"{len(members)} rows; the choice's estimate is off by {np.median(np.abs(errors[chosen])):.1%} in the "
            f"median; it takes {np.exp(np.log(losses).mean()):.3f} of the best time, and {losses.max():.2f} at worst"
        )


def fit(model: Model, race: Race, own: Container[Entry], only: Container[str] | None) -> None:
    """Damped Gauss-Newton steps on the constants' logarithms.

    Entries count the most if they are near the best of their row, or if the estimates take them to be.
    Only constants change on which the `own` entries depend, and of those `only` the members so named."""
    speeds = race.best[race.rows] / race.times
    is_own = np.array([entry in own for entry in race.entries])
    contested = {entry.row for entry in race.entries if entry not in own}
    emphasis = np.array([RIVALRY if entry.row in contested else 1 for entry in race.entries])
    start = model.constants.astype(np.float64)

    def errors_at(logs: Floats, among: Indices | None = None) -> Floats:
        model.constants[:] = start * np.exp(logs)
        return race.errors(among)

    def common(errors: Floats, weights: Floats) -> Floats:
        return np.asarray((np.bincount(race.rows, weights * errors) / np.bincount(race.rows, weights))[race.rows])

    def residuals(errors: Floats) -> Floats:
        scaled = weights * (errors - COMMON_SHARE * common(errors, weights))
        return np.asarray(emphasis * scaled / (1 + (scaled / OUTLIER) ** 2) ** 0.25)

    def loss(logs: Floats) -> float:
        return float(np.sum(residuals(errors_at(logs)) ** 2) + PULL**2 * np.sum(logs**2))

    logs, steps = np.zeros(len(start)), STEP * np.eye(len(start))
    errors = errors_at(logs)
    allowed = [i for i, name in enumerate(model.names()) if only is None or name in only]
    affected = {i: moved for i in allowed if is_own[moved := np.flatnonzero(errors_at(steps[i]) != errors)].any()}
    free = list(affected)
    for _ in range(ROUNDS):
        errors = errors_at(logs)
        weights = np.clip(speeds * np.exp(common(errors, speeds**4) - errors), speeds, 1) ** 2
        base, nudged = residuals(errors), np.tile(errors, (len(free), 1))
        for line, (i, moved) in zip(nudged, affected.items(), strict=True):
            line[moved] = errors_at(logs + steps[i], moved)
        slopes = np.array([residuals(line) - base for line in nudged]) / STEP
        trials = [logs]
        for damping in (0.01, 0.1, 1, 10, 100):
            normal = slopes @ slopes.T + (PULL**2 + damping) * np.eye(len(free))
            trials.append(logs.copy())
            trials[-1][free] -= np.linalg.solve(normal, slopes @ base + PULL**2 * logs[free])
        logs = min(trials, key=loss)
    errors_at(logs)


class Family(NamedTuple):
    """Kernels whose constants are fitted together."""

    kernels: str  # a pattern for their names
    header: str
    symbol: str  # of the struct that the header gives the constants of
    levels: Container[str] | None = None  # all that races can set in which the kernels chose their own params

    def among(self, entries: Iterable[Entry]) -> list[Entry]:
        return [entry for entry in entries if fnmatch(entry.kernel.partition("/")[2], self.kernels)]

    def fit(self, model: Model, entries: list[Entry]) -> None:
        """Other families' entries on the same rows count too, since the choice among families must also be right."""
        own = self.among(entries)
        given = [entry for entry in own if entry.params or not self.levels]
        rows, known = {entry.row for entry in given or own}, set(own)
        rivals = [entry for entry in entries if entry.row in rows and entry not in known]
        fit(model, Race(model, (given or own) + rivals), known, None if given else self.levels)


def main(plugin: str, races: str, families: dict[str, Family]) -> None:
    """The command for one plugin, whose races have names that start with `races`."""
    parser = argparse.ArgumentParser(
        description=f"Fits the constants of the {plugin} plugin's estimates to races on an H100, and rewrites their "
        "fitted.cuh. Build the plugin first, and again afterwards. The fit starts from the present constants, and "
        "keeps those that the races say little about. docs/testing.md has the commands that make the races."
    )
    parser.add_argument("families", nargs="*", help=f"of {', '.join(families)}; without any, nothing is rewritten")
    for option, use, purpose in (("--races", "fit", "to fit to"), ("--judge", "judge", "to report on")):
        parser.add_argument(option, type=Path, nargs="+", default=sorted(RACES.glob(f"{races}-{use}*")), help=purpose)
    parser.add_argument("--build", type=Path, default=ROOT / "build", help="the build's folder")
    options = parser.parse_args()
    if unknown := set(options.families) - set(families):
        parser.error(f"no family is called {', '.join(unknown)}")

    fitted, judged = read_races(options.races), read_races(options.judge)
    if unraced := [name for name in options.families if not families[name].among(fitted)]:
        parser.error(f"the races have no entries of {', '.join(unraced)}")

    models = {name: Model(options.build, plugin, ROOT / each.header, each.symbol) for name, each in families.items()}
    for name in options.families:
        families[name].fit(models[name], fitted)
    for name in options.families:
        models[name].write_header()

    model = next(iter(models.values()))  # they share the loaded plugin
    for title, entries in (("fitted to", fitted), ("judged on", judged)):
        groups = {name: family.among(entries) for name, family in families.items()}
        groups["all"] = [entry for group in groups.values() for entry in group]
        for name, group in groups.items():
            if group:
                print(f"{name}, {title} {Race(model, group).verdict()}")
