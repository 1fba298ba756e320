"""Run by test_dlpack.py, with the C tests' fake driver as libcuda.so.1 and an imitation of CuPy on its memory."""

import contextlib
import ctypes
import sys
from ctypes import c_bool, c_int, c_size_t, c_uint64, c_void_p
from types import SimpleNamespace

import gemmux
import numpy as np
import pytest
from producer import Producer, structure

# The heads of the structs in tests/doubles/fake_cuda.h.
Stream = structure(id=c_uint64, capture=c_void_p, enqueued=c_int, finished=c_int, workspace=c_void_p)
Driver = structure(
    flags=c_bool * 3,
    pointer_fault=c_int,
    contexts=c_uint64 * 4,
    current=c_void_p,
    allocate=ctypes.CFUNCTYPE(c_void_p, c_size_t, c_int),
    allocations=c_int,
)

library = ctypes.CDLL("libcuda.so.1")
library.cuInit(0)
driver, stream = Driver.in_dll(library, "fake"), Stream(1)
current, allocated, largest = SimpleNamespace(ptr=ctypes.addressof(stream)), [], 1 << 20


class ndarray(Producer):
    __module__ = "cupy"

    def __init__(self, shape, dtype):
        host = np.empty(shape, dtype)
        if host.nbytes > largest:
            raise MemoryError
        self.address = driver.allocate(host.nbytes, 0)
        self.device = SimpleNamespace(id=0)
        super().__init__(host, dlpack_device=(2, 0), address=self.address)
        allocated.append(self)


cuda = SimpleNamespace(get_current_stream=lambda: current, Device=contextlib.nullcontext)
sys.modules["cupy"] = SimpleNamespace(empty=ndarray, cuda=cuda)
gemmux.load_plugins(sys.argv[1])
gemmux.Context(kernel="fake_cuda/*").make_default()
a, b = ndarray((2, 3), "float32"), ndarray((3, 2), "float32")

result = gemmux.matmul(a, b)
workspace = allocated[-1]
assert result is allocated[-2] and workspace.array.nbytes == 3 << 16
assert (stream.enqueued, stream.workspace, driver.allocations) == (1, workspace.address, 0)
assert all(array.streams == [current.ptr] and array.deleted == 1 for array in allocated)

largest = 1000
gemmux.matmul(a, b)
assert (stream.enqueued, stream.workspace, driver.allocations) == (2, None, 0)

current.ptr = 0
with pytest.raises(ValueError, match="b is on the CPU, but a is on GPU 0"):
    gemmux.matmul(a, np.ones((3, 2), np.float32))
assert a.streams[-1] == 1
