"""NumPy, with the types of ml_dtypes."""

from typing import Any

import numpy

from gemmux import _dtypes
from gemmux._arrays import Shape
from gemmux._frameworks.base import Framework

# NumPy exports these only as the unsigned integers of their size.
_ML_DTYPE_CODES = {"bfloat16": 4} | {name: code for code, name in _dtypes.TYPE_CODES.items() if name != "bool"}


def _dtype(name: str) -> numpy.dtype[Any]:
    if name in _ML_DTYPE_CODES:
        import ml_dtypes  # noqa: F401 (it registers the names)
    return numpy.dtype(name)


class NumPy(Framework):
    namespace = numpy

    def stream(self, like: Any) -> None:
        return None

    def export(self, array: Any, stream: int | None, is_out: bool) -> object:
        array = array if is_out else numpy.asarray(array)
        code = _ML_DTYPE_CODES.get(array.dtype.type.__name__)
        if code:
            return self.export(array.view(f"u{array.itemsize}"), stream, is_out), code
        try:
            if is_out or array.flags.aligned:
                return super().export(array, None, is_out)
        except BufferError:
            if is_out:
                raise
        # What DLPack cannot describe: swapped bytes, and elements that are unaligned or a fraction of a stride apart.
        return super().export(numpy.array(array, array.dtype.newbyteorder("=")), None, is_out)

    def empty(self, shape: Shape, dtype: str, like: Any) -> Any:
        return numpy.empty(shape, _dtype(dtype))

    def convert(self, array: Any, dtype: str) -> Any:
        own = array if isinstance(array, numpy.ndarray | numpy.generic) else numpy.from_dlpack(array)
        return numpy.array(own, _dtype(dtype), order="C")

    def finish(self, result: Any) -> Any:
        return result if result.ndim else result[()]


NUMPY = NumPy()
