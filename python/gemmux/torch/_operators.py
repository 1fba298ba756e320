"""The operators torch.ops.gemmux.*: their kernels, fake tensors, autograd and autocast."""

from collections.abc import Callable
from typing import Any

import torch

from gemmux import _dtypes, _functions, _products, _subscripts
from gemmux._arrays import Shape
from gemmux._call import Function
from gemmux._frameworks.base import framework_of
from gemmux.torch import _gradients, _sharding
from gemmux.torch._tensors import PLAIN, on_device_of

_LIBRARY = torch.library.Library("gemmux", "DEF")
_LAST_SETTINGS = "ScalarType? out_dtype=None, str? math=None, bool batch_invariant=False"
_AUTOCAST_TYPES = (torch.float32, torch.float16, torch.bfloat16)


class Operator:
    """Its arguments are the function's arrays and then its settings."""

    def __init__(
        self,
        function: Function,
        parameters: str,
        shape_of: Callable[..., Shape],
        gradients: _gradients.Rule,
        strategies: _sharding.Rule,
    ) -> None:
        self._function, self._shape_of, self._gradients = function, shape_of, gradients
        name = function.name
        _LIBRARY.define(f"{name}({parameters}, {_LAST_SETTINGS}) -> Tensor", tags=[torch.Tag.pt2_compliant_tag])
        self.dispatch = getattr(torch.ops.gemmux, name).default
        self._defaults = tuple(argument.default_value for argument in self.dispatch._schema.arguments)

        _LIBRARY.impl(name, self._run, "CompositeExplicitAutograd")
        _LIBRARY.impl(name, self._autocast, "AutocastCPU")
        _LIBRARY.impl(name, self._autocast, "AutocastCUDA")
        torch.library.register_fake(self.dispatch, self._fake, lib=_LIBRARY)
        torch.library.register_autograd(self.dispatch, self._backward, setup_context=self._save, lib=_LIBRARY)
        _sharding.register(self.dispatch, strategies)

        # The same gradients for plain tensors, at a third of the host's time.
        methods = {"forward": staticmethod(self._forward), "backward": staticmethod(self._backward)}
        node: Any = type(f"Gemmux{name.title()}", (torch.autograd.Function,), methods)
        self.record = node.apply

    def _split(self, arguments: tuple[Any, ...]) -> tuple[tuple[Any, ...], tuple[Any, ...]]:
        """The dispatcher drops the last arguments where they have their defaults."""
        arguments += self._defaults[len(arguments) :]
        count = len(self._function.arrays)
        return arguments[:count], arguments[count:]

    def _run(self, *arguments: Any) -> Any:
        with on_device_of(arguments[0]):
            return PLAIN.apply(self._function, *self._split(arguments))

    def _fake(self, *arguments: Any) -> Any:
        tensors, settings = self._split(arguments)
        names, first = self._function.arrays, tensors[0]
        for name, tensor in zip(names, tensors, strict=True):
            if tensor is not None and tensor.device != first.device:
                raise ValueError(f"{name} is on {tensor.device}, but {names[0]} is on {first.device}")
        factor, _ = _dtypes.factors((names[0], names[1]), *(_dtypes.name_of(tensor.dtype) for tensor in tensors[:2]))
        dtype = getattr(torch, _dtypes.result(factor, settings[-3]))
        return first.new_empty(self._shape_of(*tensors, *settings), dtype=dtype)

    def _autocast(self, *arguments: Any) -> Any:
        tensors, settings = self._split(arguments)
        dtype = torch.get_autocast_dtype(tensors[0].device.type)
        cast = [each.to(dtype) if each is not None and each.dtype in _AUTOCAST_TYPES else each for each in tensors]
        with torch._C._DisableAutocast():
            return framework_of(cast[0]).apply(self._function, tuple(cast), settings)

    def _save(self, ctx: Any, inputs: tuple[Any, ...], output: object = None) -> None:
        tensors, ctx.settings = self._split(inputs)
        ctx.save_for_backward(*tensors)

    def _forward(self, ctx: Any, *arguments: Any) -> Any:
        self._save(ctx, arguments)
        return PLAIN.apply(self._function, *self._split(arguments))

    def _backward(self, ctx: Any, grad: torch.Tensor) -> _gradients.Gradients:
        gradients = self._gradients(grad, ctx.needs_input_grad, *ctx.saved_tensors, *ctx.settings)
        return (*gradients, *(None for _ in ctx.settings))[: len(ctx.needs_input_grad)]


OPERATORS = {
    "matmul": Operator(
        _functions.MATMUL,
        "Tensor a, Tensor b",
        lambda a, b, *_: _subscripts.of_matmul(a.shape, b.shape).result_shape(a.shape, b.shape),
        _gradients.matmul,
        _sharding.matmul,
    ),
    "einsum": Operator(
        _functions.EINSUM,
        "Tensor a, Tensor b, str subscripts",
        lambda a, b, text, *_: _subscripts.of_einsum(text, a.shape, b.shape).result_shape(a.shape, b.shape),
        _gradients.einsum,
        _sharding.einsum,
    ),
    "linear": Operator(
        _functions.LINEAR,
        "Tensor x, Tensor weight, Tensor? bias=None, Tensor? residual=None, str? activation=None",
        lambda x, weight, bias, *_: _products.linear_shape(x.shape, weight.shape, None if bias is None else bias.shape),
        _gradients.linear,
        _sharding.linear,
    ),
}
