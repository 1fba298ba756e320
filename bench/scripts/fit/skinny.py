#!/usr/bin/env python3
"""Fits the estimates of the skinny plugin to races on an H100."""

from common import Family, main

KERNELS = {"gemv": "gemv_*", "stream": "few_*", "direct": "direct", "direct_mma": "direct_mma"}
LEVELS = {"start", "terms", "bandwidth_share"}
FAMILIES = {
    name: Family(kernels, "plugins/skinny/fitted.cuh", "_ZN6skinny6fittedE", LEVELS)
    for name, kernels in KERNELS.items()
}

if __name__ == "__main__":
    main("skinny", "skinny", FAMILIES)
