"""Seeded arrays of small integers, whose products are exact in every type."""

import numpy as np


def integers(rng, shape, dtype):
    values = rng.integers(-3, 4, shape)
    if np.dtype(dtype).kind == "c":
        values = values + 1j * rng.integers(-3, 4, shape)
    return np.asarray(values).astype(dtype)


def scattered(rng, values, may_repeat=True):
    """A view of that shape with its axes in any order in memory, with gaps, reversed, or repeating one element."""
    order = rng.permutation(values.ndim)
    steps = rng.choice([1, 1, 1, 2, -1, -3], values.ndim)
    memory = np.zeros([values.shape[axis] * abs(steps[axis]) + 1 for axis in order], values.dtype)
    view = memory.transpose(np.argsort(order))[(*(slice(None, None, step) for step in steps), ...)]
    view = view[(*(slice(size) for size in values.shape), ...)]
    view[...] = values
    if may_repeat and values.ndim and rng.random() < 0.1:
        return np.broadcast_to(view[:1], view.shape)
    return view


def size(rng):
    return int(rng.choice([0, 1, 2, 3, 5, 17], p=[0.02, 0.18, 0.3, 0.25, 0.2, 0.05]))


def matmul_shapes(rng):
    m, n, k = size(rng), size(rng), size(rng)
    batch = [size(rng) % 5 for _ in range(rng.integers(0, 6))]

    def operand(matrix):
        own = [extent if rng.random() < 0.7 else 1 for extent in batch[rng.integers(0, len(batch) + 1) :]]
        return (k,) if rng.random() < 0.15 else (*own, *matrix)

    return operand((m, k)), operand((k, n))


def contraction(rng):
    """Subscripts and two shapes, with diagonals, lone sums, broadcasts, ellipses and implicit results."""
    sizes = {label: size(rng) % 6 for label in "abcdeZ"}
    batch = [size(rng) % 4 for _ in range(rng.integers(0, 3) * (rng.random() < 0.3))]
    terms, shapes = [], []
    for _ in range(2):
        labels = list(rng.choice(list(sizes), rng.integers(0, 5)))
        broadcast = {label for label in labels if rng.random() < 0.1}
        shape = [1 if label in broadcast else sizes[label] for label in labels]
        if batch and rng.random() < 0.8:
            at = rng.integers(0, len(labels) + 1)
            labels.insert(at, "...")
            shape[at:at] = batch[rng.integers(0, len(batch)) :]
        terms.append(labels)
        shapes.append(tuple(shape))
    used = sorted({*terms[0], *terms[1]})
    result = [label for label in rng.permutation(used) if label == "..." or rng.random() < 0.6]
    arrow = "->" + "".join(result) if rng.random() < 0.8 else ""
    return "".join(terms[0]) + ", " + "".join(terms[1]) + arrow, *shapes
