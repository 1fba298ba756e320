"""CuPy."""

from typing import Any

import cupy

from gemmux import _call
from gemmux._arrays import Shape
from gemmux._call import Settings
from gemmux._frameworks.base import Arrays, Framework


class CuPy(Framework):
    namespace = cupy

    def stream(self, like: Any) -> int:
        return int(cupy.cuda.get_current_stream().ptr)

    def empty(self, shape: Shape, dtype: str, like: Any) -> Any:
        return cupy.empty(shape, dtype)

    def convert(self, array: Any, dtype: str) -> Any:
        return array.astype(dtype, order="C")

    def apply(self, function: _call.Function, arrays: Arrays, settings: Settings) -> Any:
        with cupy.cuda.Device(arrays[0].device.id):
            return super().apply(function, arrays, settings)

    def apply_into(self, function: _call.Function, arrays: Arrays, settings: Settings, out: Any) -> Any:
        with cupy.cuda.Device(out.device.id):
            return super().apply_into(function, arrays, settings, out)


CUPY = CuPy()
