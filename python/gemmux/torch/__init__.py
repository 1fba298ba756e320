"""gemmux in PyTorch.

On tensors, the package's functions are the operators `torch.ops.gemmux.*`, with autograd, autocast, fake tensors and
DTensor's sharding. `accelerate` puts a model's linear layers on them.
"""

from gemmux._functions import einsum, gated_linear, grouped_linear, grouped_weight_gradient, linear, matmul
from gemmux.torch import _framework  # noqa: F401 (it registers the operators)
from gemmux.torch._accelerate import Report, accelerate
from gemmux.torch._linear import Linear, QuantizedWeight

__all__ = [
    "Linear",
    "QuantizedWeight",
    "Report",
    "accelerate",
    "einsum",
    "gated_linear",
    "grouped_linear",
    "grouped_weight_gradient",
    "linear",
    "matmul",
]
