"""Contexts, which hold rules and caches, and plugins."""

from __future__ import annotations

import os
from contextvars import ContextVar
from pathlib import Path

from gemmux import _core
from gemmux._products import BATCH_INVARIANT

_NO_WORKSPACE = 1

_entered: ContextVar[tuple[Context, ...]] = ContextVar("gemmux", default=())
_default: Context | None = None


class Context:
    """The rules and limits of the calls inside `with context:`, or of all others after `make_default()`.

    Args:
        config: a JSON file of rules, tried before those of GEMMUX_CONFIG and the shipped ones.
        kernel: a pattern such as "cpu/portable", tried before all rules.
        threads: of the CPU's kernels; 0 for the default.
        multiprocessors: the most that a GPU kernel may use; 0 for all.
        workspace_limit: in bytes; None for the default.
        batch_invariant: makes every call batch-invariant.
        offload: lets a large product of host arrays run on a GPU.
    """

    def __init__(
        self,
        *,
        config: str | os.PathLike[str] | None = None,
        kernel: str | None = None,
        threads: int = 0,
        multiprocessors: int = 0,
        workspace_limit: int | None = None,
        batch_invariant: bool = False,
        offload: bool = False,
    ) -> None:
        if workspace_limit is not None and not 0 <= workspace_limit < 2**64:
            raise ValueError(f"workspace_limit is {workspace_limit}, but must be a number of bytes")
        self._handle = _core.context(
            None if config is None else os.fsencode(config),
            kernel,
            threads,
            multiprocessors,
            0 if workspace_limit is None else workspace_limit or _NO_WORKSPACE,
            BATCH_INVARIANT if batch_invariant else 0,
            offload,
        )

    def __enter__(self) -> Context:  # noqa: PYI034 (Python 3.10 has no Self)
        _entered.set((*_entered.get(), self))
        return self

    def __exit__(self, *exception: object) -> None:
        _entered.set(_entered.get()[:-1])

    def make_default(self) -> Context:
        """Serves all threads from now on, such as those in which PyTorch computes gradients on a GPU."""
        global _default
        _default = self
        return self


def current() -> _core.ContextHandle:
    entered = _entered.get()
    return (entered[-1] if entered else _default or Context().make_default())._handle


def load_plugins(path: str | os.PathLike[str]) -> list[str]:
    """Loads a plugin, or all in a folder, and returns their names. Each takes the place of any other of its name."""
    files = sorted(Path(path).glob("[!.]*.so")) if Path(path).is_dir() else [Path(path)]
    return [_core.load_plugin(os.fsencode(file)) for file in files]
