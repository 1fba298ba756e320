#!/usr/bin/env python3
"""Fits the estimates of the simt plugin to races on an H100."""

from common import Family, main

KERNELS = {"tiny": "tiny", "gemv": "gemv", "shallow": "shallow", "tiled": "???_*x*"}
FAMILIES = {name: Family(kernels, "plugins/simt/fitted.cuh", "fitted") for name, kernels in KERNELS.items()}

if __name__ == "__main__":
    main("simt", "simt", FAMILIES)
