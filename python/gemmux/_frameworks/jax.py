"""JAX, outside `jit`. It lends no stream of its own computations, so a call returns only once its result is ready."""

from typing import Any

import jax

from gemmux._arrays import Shape
from gemmux._frameworks.base import Framework, is_on_gpu


def _checked(dtype: str) -> str:
    """JAX would narrow the type in silence."""
    if jax.dtypes.canonicalize_dtype(dtype).name != dtype:
        raise TypeError(f"the product needs {dtype}, which JAX has only under jax_enable_x64")
    return dtype


class Jax(Framework):
    namespace = jax.numpy

    def stream(self, like: Any) -> int | None:
        """The stream whose work jax.dlpack.from_dlpack waits for."""
        if isinstance(like, jax.core.Tracer) or not is_on_gpu(like):
            return None
        return int(like.device.get_stream_for_external_ready_events())

    def export(self, array: Any, stream: int | None, is_out: bool) -> object:
        if is_out:
            raise BufferError("JAX's arrays are read-only")
        if isinstance(array, jax.core.Tracer):
            raise TypeError("gemmux does not work under jit, grad or vmap")
        return super().export(array, stream, is_out)

    def empty(self, shape: Shape, dtype: str, like: Any) -> Any:
        # A copy, since JAX may share the memory of a constant.
        return jax.numpy.zeros(shape, _checked(dtype), device=like.device).copy()

    def convert(self, array: Any, dtype: str) -> Any:
        return array.astype(_checked(dtype))

    def finish(self, result: Any) -> Any:
        return jax.dlpack.from_dlpack(result).block_until_ready()


JAX = Jax()
