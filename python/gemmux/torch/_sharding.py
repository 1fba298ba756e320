"""How the operators may be split among the ranks of a DTensor's mesh, for tensor parallelism."""

from collections.abc import Callable, Sequence
from typing import Any

from torch.distributed.tensor import Partial, Placement, Replicate, Shard
from torch.distributed.tensor.experimental import register_sharding

from gemmux import _subscripts
from gemmux._arrays import Shape

Strategy = tuple[list[Placement], list[Placement | None]]
"""The placement of the result, and one for each argument."""

Rule = Callable[..., list[Strategy]]


def _strategies(terms: Sequence[tuple[str, Shape] | None], result: str, can_sum: bool, others: int) -> list[Strategy]:
    """Either nothing is split, or one label is. `terms` has the labels and the shape of each tensor."""

    def place(label: str, index: int, term: tuple[str, Shape]) -> Placement:
        labels, shape = term
        if label in labels and shape[labels.index(label)] != 1:
            return Shard(labels.index(label))
        is_added = index >= 2
        return Partial() if is_added and label not in result else Replicate()

    padding = [None] * others
    strategies: list[Strategy] = [([Replicate()], [*(term and Replicate() for term in terms), *padding])]
    factors = [term for term in terms[:2] if term]
    for label in sorted(
        {label for labels, shape in factors for label, size in zip(labels, shape, strict=True) if size != 1}
    ):
        if (can_sum or label in result) and all(labels.count(label) <= 1 for labels, _ in factors):
            placements = [term and place(label, index, term) for index, term in enumerate(terms)]
            strategies.append(([Shard(result.index(label)) if label in result else Partial()], placements + padding))
    return strategies


def _of_contraction(labels: _subscripts.Subscripts, a: Any, b: Any, others: int) -> list[Strategy]:
    return _strategies([(labels.a, a.shape), (labels.b, b.shape)], labels.result, True, others)


def matmul(a: Any, b: Any, *settings: Any) -> list[Strategy]:
    return _of_contraction(_subscripts.of_matmul(a.shape, b.shape), a, b, len(settings))


def einsum(a: Any, b: Any, text: str, *settings: Any) -> list[Strategy]:
    return _of_contraction(_subscripts.of_einsum(text, a.shape, b.shape), a, b, 1 + len(settings))


def linear(x: Any, weight: Any, *rest: Any) -> list[Strategy]:
    labels = _subscripts.of_einsum("...k,nk->...n", x.shape, weight.shape)
    added = [tensor and (labels.result[len(labels.result) - tensor.ndim :], tensor.shape) for tensor in rest[:2]]
    has_activation = any(rest[2:3])
    terms = [(labels.a, x.shape), (labels.b, weight.shape), *added]
    return _strategies(terms, labels.result, not has_activation, len(rest[2:]))


def register(operator: Any, rule: Rule) -> None:
    register_sharding(operator)(rule)
