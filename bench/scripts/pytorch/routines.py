"""The level-3 routines of gemmux and of cuBLAS, on the same operands."""

import ctypes
import math
from ctypes import byref, c_double, c_float, c_int64, c_void_p
from typing import Any

import gemmux  # noqa: F401 (it loads the library)
import torch
from torch import Tensor

TYPES = {"f32": ("s", torch.float32), "f64": ("d", torch.float64), "c64": ("z", torch.complex128)}
COLUMN_MAJOR = 102

# Each word's number in gemmux, and in cuBLAS.
WORDS = {"left": (141, 0), "lower": (122, 0), "N": (111, 0), "T": (112, 1), "C": (113, 2), "non-unit": (131, 0)}


class Routine:
    """A row's operands. A tensor's rows are its matrix's columns."""

    def __init__(self, row: dict[str, str]) -> None:
        letter, dtype = TYPES[row["in"]]
        self.kind, *self.words = row["op"].split("_")
        self.name, self.real = letter + self.kind, c_float if letter == "s" else c_double
        m, n, k = (int(row[side]) for side in "mnk")
        self.tolerance = 16 * torch.finfo(dtype).eps * math.sqrt(k)
        self.b = torch.randn(n, m, dtype=dtype, device="cuda")
        if self.kind in ("syrk", "herk"):
            self.words, self.sizes = [*self.words, row["trans"]], (n, k)
            self.a = torch.randn((k, n) if row["trans"] == "N" else (n, k), dtype=dtype, device="cuda")
        else:  # near the identity, so that B survives many calls in place
            self.words, self.sizes = self.words + ([] if self.kind == "symm" else [row["trans"], "non-unit"]), (m, n)
            self.a = torch.eye(m, dtype=dtype, device="cuda") + torch.randn(m, m, dtype=dtype, device="cuda") / m

    def arguments(self, output: Tensor, for_cublas: bool) -> list[object]:
        size = ctypes.c_int if for_cublas else c_int64
        one, zero = (byref(self.real(value)) if for_cublas else self.real(value) for value in (1, 0))
        a, b, c = ([c_void_p(each.data_ptr()), size(each.stride(0))] for each in (self.a, self.b, output))
        endings: dict[str, list[Any]] = {"symm": [*b, zero, *c], "trsm": c, "trmm": c * 2 if for_cublas else c}
        last = endings.get(self.kind, [zero, *c])
        return [*(WORDS[word][for_cublas] for word in self.words), *map(size, self.sizes), one, *a, *last]

    def ours(self, output: Tensor) -> None:
        function = getattr(ctypes.CDLL("libgemmux.so.0"), f"gemmux_{self.name}")
        stream = c_void_p(torch.cuda.current_stream().cuda_stream)
        if status := function(None, COLUMN_MAJOR, *self.arguments(output, False), stream):
            raise RuntimeError(f"gemmux_{self.name} failed with status {status}")

    def peer(self, output: Tensor) -> None:
        library = ctypes.CDLL(f"libcublas.so.{str(torch.version.cuda).partition('.')[0]}")
        function = getattr(library, f"cublas{self.name.capitalize()}_v2")
        if status := function(c_void_p(torch.cuda.current_blas_handle()), *self.arguments(output, True)):
            raise RuntimeError(f"cuBLAS's {self.name} failed with status {status}")
