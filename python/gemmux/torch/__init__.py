"""gemmux in PyTorch.

On tensors, the package's functions are the operators `torch.ops.gemmux.*`, with autograd, autocast, fake tensors and
DTensor's sharding. `accelerate` puts a model's linear layers on them.
"""

from gemmux._functions import einsum, linear, matmul
from gemmux.torch import _framework  # noqa: F401 (it registers the operators)
from gemmux.torch._accelerate import Linear, Report, accelerate

__all__ = ["Linear", "Report", "accelerate", "einsum", "linear", "matmul"]
