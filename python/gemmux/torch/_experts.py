"""The experts of transformers' MoE models, as two grouped products."""

from typing import Any

import torch

from gemmux._functions import grouped_linear
from gemmux.torch._linear import math_for, operand

# What transformers gives each module whose experts are stacked in arrays.
_MARKS = ("has_gate", "has_bias", "is_transposed", "down_proj", "_apply_gate")


def are_experts(module: torch.nn.Module) -> bool:
    return all(hasattr(module, mark) for mark in _MARKS)


def weight_names(experts: torch.nn.Module) -> tuple[str, str]:
    return "gate_up_proj" if experts.has_gate else "up_proj", "down_proj"


def weights_of(experts: torch.nn.Module, name: str) -> Any:
    """[experts, outputs, inputs]."""
    weights = operand(getattr(experts, name))
    return weights.mT if experts.is_transposed and isinstance(weights, torch.Tensor) else weights


def forward(experts: Any, hidden_states: torch.Tensor, *routing: torch.Tensor, **named: torch.Tensor) -> torch.Tensor:
    """Takes [tokens, hidden], and then the experts that each token chose and their weights, both [tokens, top k]."""
    choices, shares = *routing, *(named[name] for name in sorted(named))  # models name them differently, but in order
    tokens, top_k = choices.shape
    sorted_choices, order = choices.flatten().sort(stable=True)
    every_expert = torch.arange(experts.num_experts, device=choices.device, dtype=choices.dtype)
    offsets = torch.searchsorted(sorted_choices, every_expert, right=True, out_int32=True)

    def project(rows: torch.Tensor, name: str, gather: torch.Tensor | None = None) -> torch.Tensor:
        bias = getattr(experts, f"{name}_bias") if experts.has_bias else None
        return grouped_linear(rows, weights_of(experts, name), offsets, bias, gather=gather, math=math_for(rows))

    first, second = weight_names(experts)
    inner = project(hidden_states, first, (order // top_k).int())
    rows = project(experts._apply_gate(inner) if experts.has_gate else experts.act_fn(inner), second)

    # A choice past the last expert is another rank's, and its row was not written.
    by_token = rows[torch.empty_like(order).scatter(0, order, torch.arange(len(order), device=order.device))]
    by_token = torch.where((choices < experts.num_experts)[..., None], by_token.unflatten(0, (tokens, top_k)), 0)
    return (by_token * shares[..., None]).sum(1).to(hidden_states.dtype)
