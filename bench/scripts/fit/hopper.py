#!/usr/bin/env python3
"""Fits the estimates of the two Hopper kernels to races on an H100."""

from common import Family, main

FAMILIES = {
    "lean": Family("lean_*", "plugins/tensorop_sm90/lean/fitted.cuh", "lean_costs"),
    "general": Family("[0-9]*", "plugins/common/hopper/host/fitted.cuh", "hopper_costs"),
}

if __name__ == "__main__":
    main("tensorop_sm90", "hopper", FAMILIES)
