"""Random calls on transposed, sliced and broadcast tensors. A seed gives the same call in both processes."""

import math
import random
from collections import Counter
from collections.abc import Callable
from typing import Any

import torch
from twin import Twin

CALLS = 600
TYPES = [torch.bfloat16, torch.bfloat16, torch.float16, torch.float32, torch.float64, torch.complex64]

# As shares of the largest element. cuBLAS may round partial sums to a 16-bit output's type.
TOLERANCES = {
    torch.bfloat16: 2.0**-6,
    torch.float16: 2.0**-9,
    torch.float32: 2.0**-17,
    torch.complex64: 2.0**-17,
    torch.float64: 2.0**-46,
    torch.int32: 0.0,
}
TF32_TOLERANCE = 2.0**-8


def size(draw: random.Random) -> int:
    free = round(2 ** draw.uniform(0, 11))
    return free if draw.random() < 0.4 else 8 * math.ceil(free / 8)


def matrices(draw: random.Random, dtype: Any, *shape: int) -> Any:
    """A view of that shape: maybe transposed, cut from a larger tensor, stepped, or broadcast along its batch."""
    order = list(range(len(shape)))
    if draw.random() < 0.5:
        draw.shuffle(order)
    cuts = [(draw.choice([0, 0, 0, 1, 8]), draw.choice([1] * 7 + [2]), draw.choice([0, 0, 3, 8])) for _ in shape]
    stored = [(shape[axis], *cuts[axis]) for axis in order]
    whole = torch.randn([start + n * step + rest for n, start, step, rest in stored], dtype=dtype, device="cuda")
    view = whole[tuple(slice(start, start + n * step, step) for n, start, step, _ in stored)]
    view = view.permute([order.index(axis) for axis in range(len(shape))])
    view = view.conj() if draw.random() < 0.3 else view
    return view[:1].expand(shape) if len(shape) == 3 and draw.random() < 0.2 else view


def mm(draw: random.Random, dtype: Any, m: int, n: int, k: int) -> Any:
    a, b = matrices(draw, dtype, m, k), matrices(draw, dtype, k, n)
    if draw.random() < 0.6:
        return torch.mm(a, b)
    return torch.addmm(matrices(draw, dtype, m, n), a, b, alpha=0.5, beta=draw.choice([0, 1, -2]))


def bmm(draw: random.Random, dtype: Any, m: int, n: int, k: int) -> Any:
    batch, m, n = draw.randint(1, 12), min(m, 256), min(n, 256)
    a, b = matrices(draw, dtype, batch, m, k), matrices(draw, dtype, batch, k, n)
    return torch.bmm(a, b) if draw.random() < 0.6 else torch.baddbmm(matrices(draw, dtype, batch, m, n), a, b)


def linear(draw: random.Random, dtype: Any, m: int, n: int, k: int) -> Any:
    x = matrices(draw, dtype, m, k) if draw.random() < 0.7 else matrices(draw, dtype, 3, min(m, 256), k)
    bias = torch.randn(n, dtype=dtype, device="cuda") if draw.random() < 0.7 else None
    return torch.nn.functional.linear(x, matrices(draw, dtype, n, k), bias)


def rows_of_bytes(draw: random.Random, dtype: Any, rows: int, k: int) -> Any:
    """8-bit operands must run along k, and be aligned to 16 bytes."""
    top, left = draw.choice([0, 3]), draw.choice([0, 16])
    whole = 4 * torch.randn(top + rows, left + k + draw.choice([0, 32]), device="cuda")
    return whole.to(dtype)[top:, left : left + k]


def scaled_mm(draw: random.Random, _: Any, m: int, n: int, k: int) -> Any:
    n, k = 16 * math.ceil(n / 16), 16 * math.ceil(k / 16)
    by_rows = draw.random() < 0.5 and m % 8 == 0
    out = torch.bfloat16 if by_rows else draw.choice([torch.bfloat16, torch.float16])
    a = rows_of_bytes(draw, draw.choice([torch.float8_e4m3fn, torch.float8_e5m2]), m, k)
    b = rows_of_bytes(draw, torch.float8_e4m3fn, n, k).t()
    scale_a, scale_b = (0.2 + 0.1 * torch.rand(shape if by_rows else (), device="cuda") for shape in ((m, 1), (1, n)))
    bias = torch.randn(n, dtype=out, device="cuda") if draw.random() < 0.5 else None
    fast = out == torch.bfloat16 and draw.random() < 0.3
    return torch._scaled_mm(a, b, scale_a, scale_b, bias=bias, out_dtype=out, use_fast_accum=fast)


def int_mm(draw: random.Random, _: Any, m: int, n: int, k: int) -> Any:
    m, n, k = (16 * math.ceil(max(x, 32) / 16) for x in (m, n, k))
    return torch._int_mm(rows_of_bytes(draw, torch.int8, m, k), rows_of_bytes(draw, torch.int8, n, k).t())


OPERATIONS: list[Callable[..., Any]] = [mm, mm, bmm, bmm, linear, linear, scaled_mm, scaled_mm, int_mm]


def run(seed: int) -> tuple[str, Any, float]:
    """Returns the call in words, its result, and how far two right results may differ."""
    draw = random.Random(seed)
    torch.manual_seed(seed)
    operation, dtype, m, n, k = draw.choice(OPERATIONS), draw.choice(TYPES), size(draw), size(draw), size(draw)
    tf32 = torch.backends.cuda.matmul.allow_tf32 = draw.random() < 0.3
    result = operation(draw, dtype, m, n, k).resolve_conj().cpu()
    is_tf32 = tf32 and result.dtype in (torch.float32, torch.complex64)
    share = TF32_TOLERANCE if is_tf32 else TOLERANCES[result.dtype]
    words = f"{operation.__name__} {result.dtype} {tuple(result.shape)}, k {k}{', TF32' if is_tf32 else ''}"
    return words, result, share * max(float(result.abs().max()), math.sqrt(k))


def compare(twin: Twin) -> bool:
    calls: Counter[str] = Counter()
    wrong = 0
    for seed in range(CALLS):
        words, theirs, tolerance = run(seed)
        _, ours, _ = twin.call(run, seed)
        difference = float((ours.cuda() - theirs.cuda()).abs().max())
        calls[words.split()[0]] += 1
        if not difference <= tolerance:
            wrong += 1
            print(f"seed {seed}, {words}: differs by {difference:.3g}, more than {tolerance:.3g}")
    print(f"{CALLS - wrong} of {CALLS} calls agree:", ", ".join(f"{n} {name}" for name, n in calls.most_common()))
    return wrong == 0
