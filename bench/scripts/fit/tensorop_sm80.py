#!/usr/bin/env python3
"""Fits the estimates of the tensorop_sm80 plugin to races on an H100."""

from common import Family, main

FAMILIES = {
    "ampere": Family("[!r]*", "plugins/common/ampere/fitted.cuh", "ampere_costs"),  # all but the ragged ones
    "ragged": Family("ragged_*", "plugins/tensorop_sm80/ragged/fitted.cuh", "ragged_costs"),
}

if __name__ == "__main__":
    main("tensorop_sm80", "tensorop_sm80", FAMILIES)
