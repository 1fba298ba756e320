"""Puts a model's linear layers on gemmux."""

import functools
from collections import Counter
from dataclasses import dataclass, field

import torch
from torch.distributed.tensor import DTensor

from gemmux import PREFIX
from gemmux._context import Context
from gemmux._explain import explain
from gemmux._functions import Math, linear

_TYPES = (torch.float16, torch.bfloat16, torch.float32, torch.float64)
_TYPICAL_TOKENS = 64


@torch.compiler.assume_constant_result  # type: ignore[untyped-decorator]
def _allows_tf32() -> bool:
    return bool(torch.backends.cuda.matmul.fp32_precision == "tf32")


def _math(weight: torch.Tensor) -> Math | None:
    """What the program has permitted PyTorch's own products."""
    return "tf32" if weight.dtype == torch.float32 and _allows_tf32() else None


class Linear(torch.nn.Linear):
    """A torch.nn.Linear whose product is gemmux's."""

    def forward(self, input: torch.Tensor) -> torch.Tensor:
        weight = self.weight
        return linear(input, weight, self.bias, math=_math(weight))


@dataclass
class Report:
    """What `accelerate` did with the linear layers, by their names in the model."""

    changed: list[str] = field(default_factory=list)
    left: dict[str, str] = field(default_factory=dict)
    """The reason for each that stays as it was."""

    def __str__(self) -> str:
        lines = [f"{len(self.changed)} of {len(self.changed) + len(self.left)} linear layers now run on gemmux."]
        for reason, count in Counter(self.left.values()).items():
            example = next(name for name in self.left if self.left[name] == reason)
            lines.append(f"Left {count}, such as {example or 'the model itself'}: {reason}.")
        return "\n".join(lines)


@functools.cache
def _measured_rules() -> Context:
    return Context(config=PREFIX / "share" / "gemmux" / "configs" / "dropin.json")


def _obstacle(layer: torch.nn.Linear) -> str | None:
    if type(layer) is Linear:
        return "it runs on gemmux already"
    if type(layer) is not torch.nn.Linear:
        return f"it is a {type(layer).__name__}, which may compute something else"
    if "forward" in vars(layer):
        return "its forward has been replaced"
    if type(layer.weight) not in (torch.nn.Parameter, torch.Tensor, DTensor):
        return f"its weight is a {type(layer.weight).__name__}"
    if layer.weight.dtype not in _TYPES or layer.weight.layout != torch.strided:
        return f"its weight is {layer.weight.dtype} and {layer.weight.layout}"
    if layer.weight.device.type not in ("cpu", "cuda", "meta"):
        return f"it is on {layer.weight.device.type}"
    return None


def _slowdown(layer: torch.nn.Linear) -> str | None:
    weight = layer.weight.to_local() if isinstance(layer.weight, DTensor) else layer.weight
    if not weight.is_cuda:
        return (
            "PyTorch's 16-bit products can be far faster on a CPU" if weight.is_cpu and weight.itemsize == 2 else None
        )
    with _measured_rules():
        choice = explain(weight.new_empty(_TYPICAL_TOKENS, weight.shape[1]), weight.T, math=_math(weight))
    if choice.kernel == "decline":
        return f"gemmux is not known to be faster here (the rule {choice.rule})"
    return None if choice.kernel else "no kernel takes it on this GPU"


def accelerate(model: torch.nn.Module, *, everywhere: bool = False) -> Report:
    """Puts the model's linear layers on gemmux, in place. Parameters, hooks and the state_dict stay as they are.

    Call it once the model is on its device and has its type. A layer is left alone if gemmux does not understand it,
    or, unless `everywhere` is set, if it is likely to get slower.
    """
    if not isinstance(model, torch.nn.Module):
        raise TypeError(f"model is of type {type(model).__name__}, but must be a torch.nn.Module")
    report = Report()
    for name, layer in model.named_modules():
        if isinstance(layer, torch.nn.Linear):
            reason = _obstacle(layer) or (None if everywhere else _slowdown(layer))
            if reason:
                report.left[name] = reason
            else:
                layer.__class__ = Linear
                report.changed.append(name)
    return report
