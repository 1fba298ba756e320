"""The modules that take the place of torch.nn.Linear and of its weight."""

from collections.abc import Callable
from typing import Any

import torch

from gemmux._functions import linear
from gemmux._products import Math
from gemmux._quantized import Quantized

_PARTS = ("codes", "scales", "zero_points", "global_scale", "order")


@torch.compiler.assume_constant_result  # type: ignore[untyped-decorator]
def _allows_tf32() -> bool:
    return bool(torch.backends.cuda.matmul.fp32_precision == "tf32")


def math_for(x: torch.Tensor) -> Math | None:
    """What the program has permitted PyTorch's own products."""
    return "tf32" if x.dtype == torch.float32 and _allows_tf32() else None


class QuantizedWeight(torch.nn.Module):
    """Holds a Quantized as buffers, which move with the model and go into its state_dict, but are never cast."""

    def __init__(self, weight: Quantized) -> None:
        super().__init__()
        self.format = weight.format
        for part in _PARTS:
            self.register_buffer(part, getattr(weight, part))

    def quantized(self) -> Quantized:
        return Quantized(self.format, *(self._buffers[part] for part in _PARTS))

    def dequantize(self) -> Any:
        return self.quantized().dequantize()

    def extra_repr(self) -> str:
        return self.format

    def _apply(self, fn: Callable[[torch.Tensor], torch.Tensor], recurse: bool = True) -> "QuantizedWeight":
        def move(buffer: torch.Tensor) -> torch.Tensor:
            moved = fn(buffer)
            return moved if moved.dtype == buffer.dtype else buffer.to(moved.device)

        super()._apply(move, recurse)  # type: ignore[no-untyped-call]
        return self


def operand(weight: torch.Tensor | QuantizedWeight) -> torch.Tensor | Quantized:
    return weight.quantized() if isinstance(weight, QuantizedWeight) else weight


class Linear(torch.nn.Linear):
    """A torch.nn.Linear whose product is gemmux's. Its weight may be a QuantizedWeight."""

    def forward(self, input: torch.Tensor) -> torch.Tensor:
        return linear(input, operand(self.weight), self.bias, math=math_for(input))
