"""Times rival calls as `gemmux bench` does: spaced, from CUDA graphs, in interleaved rounds.

Without a GPU the calls are simply timed on the host, so that the scripts can be tested.
"""

import collections
import contextlib
import functools
import gc
import itertools
import random
import statistics
import time
from collections.abc import Callable, Sequence
from typing import Any

import torch

ON_GPU = torch.cuda.is_available()
DEVICE = "cuda" if ON_GPU else "cpu"
FEWEST_ROUNDS, MOST_ROUNDS = 3, 31
_OWN_THREAD_ONLY = "thread_local"  # in the default mode, a JAX thread that polls its streams ends a capture

Call = Callable[[], object]


def start() -> None:
    """Also leaves the default stream, which cannot be captured."""
    torch.manual_seed(0)
    torch.set_grad_enabled(False)
    if ON_GPU:
        torch.cuda.set_stream(torch.cuda.Stream())


@functools.cache
def _pool_holder() -> Any:
    """All graphs share this one's memory, which saves allocating it for each. So they must run one at a time."""
    graph = torch.cuda.CUDAGraph()
    graph.capture_begin(capture_error_mode=_OWN_THREAD_ONLY)
    torch.zeros(1, device=DEVICE)
    graph.capture_end()
    return graph


def captured(call: Call) -> Call:
    """The call as a graph's replay. It must have run once before, so that nothing is left to set up."""
    if not ON_GPU:
        return call
    graph, pool = torch.cuda.CUDAGraph(), _pool_holder().pool()
    with contextlib.ExitStack() as stack:
        gc.disable()  # freeing an earlier graph would end this capture
        stack.callback(gc.enable)
        graph.capture_begin(pool, _OWN_THREAD_ONLY)  # torch.cuda.graph would first empty the allocator's cache
        stack.callback(graph.capture_end)
        call()
    return graph.replay


@functools.cache
def _spacer() -> Call:
    if not ON_GPU:
        return lambda: None
    import passes

    spacer = passes.spacer()
    spacer()
    return spacer


def spaced(calls: Sequence[Call], count: int) -> Call:
    """A graph of `count` calls, taken in turn, each after a spacer. Without any calls it has the spacers alone."""
    spacer = _spacer()

    def run() -> None:
        results: collections.deque[object] = collections.deque(maxlen=len(calls))  # held, so that they rotate too
        for index in range(count):
            spacer()
            if calls:
                results.append(calls[index % len(calls)]())

    return captured(run)


def _microseconds(calls: Sequence[Call]) -> list[float]:
    """Of each call, when all run in this order. The host runs ahead of the GPU if it can."""
    if not ON_GPU:
        times = [time.perf_counter(), *((call(), time.perf_counter())[1] for call in calls)]
        return [(end - begin) * 1e6 for begin, end in itertools.pairwise(times)]
    events = [torch.cuda.Event(enable_timing=True) for _ in range(len(calls) + 1)]
    events[0].record()
    for call, event in zip(calls, events[1:], strict=True):
        call()
        event.record()
    events[-1].synchronize()
    return [begin.elapsed_time(end) * 1e3 for begin, end in itertools.pairwise(events)]


def medians(rivals: Sequence[Call], seconds: float) -> list[float]:
    """The microseconds of each, over as many rounds as fit that time."""
    rounds = min(max(int(seconds * 1e6 / sum(_microseconds(rivals))), FEWEST_ROUNDS), MOST_ROUNDS)
    shuffler = random.Random(0)
    order = [index for _ in range(rounds) for index in shuffler.sample(range(len(rivals)), len(rivals))]
    times = list(zip(order, _microseconds([rivals[index] for index in order]), strict=True))
    return [statistics.median(us for index, us in times if index == rival) for rival in range(len(rivals))]
