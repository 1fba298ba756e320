#!/usr/bin/env python3
"""Fits the constants of the tensorop_sm80 plugin's estimates to races on an H100, and rewrites their headers.

Build the plugin first, and again afterwards. The fit starts from the present constants, and keeps those that the races
say little about.
"""

import argparse
from pathlib import Path

from common import ROOT, Entry, Model, Race, fit, read_races

RACES = ROOT / "bench/races"
FAMILIES = {
    "ampere": (ROOT / "plugins/common/ampere/fitted.cuh", "ampere_costs"),
    "ragged": (ROOT / "plugins/tensorop_sm80/ragged/fitted.cuh", "ragged_costs"),
}


def family_of(entry: Entry) -> str:
    return "ragged" if "/ragged_" in entry.kernel else "ampere"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("families", nargs="*", help=f"of {', '.join(FAMILIES)}; without any, nothing is rewritten")
    parser.add_argument("--races", type=Path, nargs="+", default=[RACES / "tensorop_sm80-fit.csv.gz"], help="to fit to")
    parser.add_argument(
        "--judge", type=Path, nargs="+", default=[RACES / "tensorop_sm80-judge.csv.gz"], help="to report on"
    )
    parser.add_argument("--build", type=Path, default=ROOT / "build", help="the build's folder")
    options = parser.parse_args()
    if unknown := set(options.families) - set(FAMILIES):
        parser.error(f"no family is called {', '.join(unknown)}")

    models = {family: Model(options.build, "tensorop_sm80", *place) for family, place in FAMILIES.items()}
    fitted, judged = read_races(options.races), read_races(options.judge)
    for family in options.families:
        race = Race(models[family], [entry for entry in fitted if family_of(entry) == family])
        fit(models[family], race)
        models[family].write_header()
        print(f"{family}: {race.verdict()}")
    for title, entries in (("fitted to", fitted), ("judged on", judged)):
        print(f"{title}: {Race(models['ragged'], entries).verdict()}")


if __name__ == "__main__":
    main()
