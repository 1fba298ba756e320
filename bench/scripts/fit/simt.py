#!/usr/bin/env python3
"""Fits the constants of the simt plugin's estimates to races on an H100, and rewrites plugins/simt/fitted.cuh.

Build the plugin first, and again afterwards. The fit starts from the present constants, and keeps those that the races
say little about.
"""

import argparse
from fnmatch import fnmatch
from pathlib import Path

from common import ROOT, Model, Race, fit, read_races

RACES = ROOT / "bench/races"
FAMILIES = {"tiny": "simt/tiny", "gemv": "simt/gemv", "shallow": "simt/shallow", "tiled": "simt/???_*x*"}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("families", nargs="*", help=f"of {', '.join(FAMILIES)}; without any, nothing is rewritten")
    parser.add_argument("--races", type=Path, nargs="+", default=[RACES / "simt-fit.csv.gz"], help="to fit to")
    parser.add_argument("--judge", type=Path, nargs="+", default=[RACES / "simt-judge.csv.gz"], help="to report on")
    parser.add_argument("--build", type=Path, default=ROOT / "build", help="the build's folder")
    options = parser.parse_args()
    if unknown := set(options.families) - set(FAMILIES):
        parser.error(f"no family is called {', '.join(unknown)}")

    model = Model(options.build, "simt", ROOT / "plugins/simt/fitted.cuh", "fitted")
    fitted, judged = read_races(options.races), read_races(options.judge)
    for family in options.families:
        race = Race(model, [entry for entry in fitted if fnmatch(entry.kernel, FAMILIES[family])])
        fit(model, race)
        print(f"{family}: {race.verdict()}")
    if options.families:
        model.write_header()
    for title, entries in (("fitted to", fitted), ("judged on", judged)):
        race = Race(model, [entry for entry in entries if entry.kernel != "simt/general"])
        print(f"{title}: {race.verdict()}")


if __name__ == "__main__":
    main()
