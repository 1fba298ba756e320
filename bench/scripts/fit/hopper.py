#!/usr/bin/env python3
"""Fits the estimates of the two Hopper kernels to races on an H100, and rewrites their fitted.cuh.

Build the plugin first, and again afterwards. docs/testing.md has the commands that make the races.
"""

import argparse
from pathlib import Path

from common import ROOT, Model, Race, fit, read_races

RACES = ROOT / "bench/races"
KERNELS = {
    "lean": ("plugins/tensorop_sm90/lean/fitted.cuh", "lean_costs"),
    "general": ("plugins/common/hopper/host/fitted.cuh", "hopper_costs"),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kernels", nargs="*", help=f"of {', '.join(KERNELS)}; without any, nothing is rewritten")
    parser.add_argument("--races", type=Path, nargs="+", default=sorted(RACES.glob("hopper-fit*")), help="to fit to")
    parser.add_argument(
        "--judge", type=Path, nargs="+", default=sorted(RACES.glob("hopper-judge*")), help="to report on"
    )
    parser.add_argument("--build", type=Path, default=ROOT / "build", help="the build's folder")
    options = parser.parse_args()
    if unknown := set(options.kernels) - set(KERNELS):
        parser.error(f"no kernel is called {', '.join(unknown)}")

    models = {
        name: Model(options.build, "tensorop_sm90", ROOT / header, symbol) for name, (header, symbol) in KERNELS.items()
    }
    fitted, judged = read_races(options.races), read_races(options.judge)
    for name in options.kernels:
        race = Race(models[name], [entry for entry in fitted if ("/lean_" in entry.kernel) == (name == "lean")])
        fit(models[name], race)
        models[name].write_header()
        print(f"{name}: {race.verdict()}")
    for title, entries in (("fitted to", fitted), ("judged on", judged)):
        print(f"{title}: {Race(models['lean'], entries).verdict()}")


if __name__ == "__main__":
    main()
