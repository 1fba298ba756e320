#!/usr/bin/env python3
"""Fits the constants of the skinny plugin's estimates to races on an H100, and rewrites plugins/skinny/fitted.cuh.

Build the plugin first, and again afterwards. The fit starts from the present constants, and keeps those that the races
say little about.
"""

import argparse
from fnmatch import fnmatch
from pathlib import Path

from common import ROOT, Model, Race, fit, read_races

RACES = ROOT / "bench/races"
FAMILIES = {"gemv": "skinny/gemv_*", "stream": "skinny/few_*", "direct": "skinny/direct"}

# A race in which a kernel chose its own params can set these, but not the constants that it chooses by.
LEVELS = {"start", "terms", "bandwidth_share"}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("families", nargs="*", help=f"of {', '.join(FAMILIES)}; without any, nothing is rewritten")
    parser.add_argument("--races", type=Path, nargs="+", default=sorted(RACES.glob("skinny-fit*")), help="to fit to")
    parser.add_argument(
        "--judge", type=Path, nargs="+", default=sorted(RACES.glob("skinny-judge*")), help="to report on"
    )
    parser.add_argument("--build", type=Path, default=ROOT / "build", help="the build's folder")
    options = parser.parse_args()
    if unknown := set(options.families) - set(FAMILIES):
        parser.error(f"no family is called {', '.join(unknown)}")

    model = Model(options.build, "skinny", ROOT / "plugins/skinny/fitted.cuh", "_ZN6skinny6fittedE")
    fitted, judged = read_races(options.races), read_races(options.judge)
    for family in options.families:
        entries = [entry for entry in fitted if fnmatch(entry.kernel, FAMILIES[family])]
        if not entries:
            parser.error(f"the races have no entries of {family}")
        given = [entry for entry in entries if entry.params]
        fit(model, Race(model, given or entries), None if given else LEVELS)
    if options.families:
        model.write_header()

    for title, entries in (("fitted to", fitted), ("judged on", judged)):
        for family, pattern in {**FAMILIES, "all": "skinny/*"}.items():
            if own := [entry for entry in entries if fnmatch(entry.kernel, pattern)]:
                print(f"{family}, {title} {Race(model, own).verdict()}")


if __name__ == "__main__":
    main()
