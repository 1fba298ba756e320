"""Calls on tensors that are no more than their memory, below PyTorch's dispatcher."""

from __future__ import annotations

from typing import Any

import torch

from gemmux import _core
from gemmux._arrays import Shape
from gemmux._frameworks.base import Arrays, Framework


class Tensors(Framework):
    """For calls that also have arrays of other frameworks."""

    namespace = torch

    def stream(self, like: Any) -> int | None:
        return torch.cuda.current_stream(like.device).cuda_stream if like.is_cuda else None

    def export(self, array: Any, stream: int | None, is_out: bool) -> object:
        if is_out and (array.is_conj() or array.is_neg()):
            raise BufferError("it is a lazy conjugate or negation")
        return super().export(array.detach().resolve_conj().resolve_neg(), stream, is_out)

    def empty(self, shape: Shape, dtype: str, like: Any) -> Any:
        return like.new_empty(shape, dtype=getattr(torch, dtype))

    def convert(self, array: Any, dtype: str) -> Any:
        return self.empty(array.shape, dtype, array).copy_(array.detach())


class PlainTensors(Tensors):
    """For tensors alone, with no lazy conjugate or negation: DLPack's C exchange API would overlook either."""

    def borrow(self, names: tuple[str, ...], arrays: Arrays, like: Any) -> tuple[_core.ArraysHandle, bytes]:
        try:
            return _core.borrow(arrays, None)
        except (BufferError, RuntimeError):  # the Python protocol serves older releases, and names a bad argument
            return super().borrow(names, arrays, like)


MIXED = Tensors()
PLAIN = PlainTensors()


def on_device_of(tensor: torch.Tensor) -> torch.cuda.device:
    """Makes the tensor's GPU the current one, if it has one."""
    return torch.cuda.device(tensor.get_device() if tensor.is_cuda else -1)
