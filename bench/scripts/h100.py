"""What an H100 SXM can do at best: the floor under the time of any product."""

# Dense, from NVIDIA's specifications. Power keeps a real card well under them on 16-bit and 8-bit types.
TFLOPS = {"f16": 989, "bf16": 989, "e4m3": 1979, "e5m2": 1979, "i8": 1979, "tf32": 495, "f32": 67, "f64": 67}

# The most that a kernel which only reads has been seen to reach, of a nominal 3.35.
TERABYTES_PER_SECOND = 3.19

PART_BYTES = {"e4m3": 1, "e5m2": 1, "i8": 1, "f16": 2, "bf16": 2, "f32": 4, "i32": 4, "f64": 8}
INTERLEAVED = {"c16": "f16", "cbf16": "bf16", "c32": "f32", "c64": "f64"}


def part_of(type_name: str) -> str:
    """The type of one part of a complex type. A real type is its own."""
    return INTERLEAVED.get(type_name, type_name.removeprefix("planar_"))


def parts_of(type_name: str) -> int:
    return 1 if part_of(type_name) == type_name else 2


def bytes_of(type_name: str) -> int:
    return PART_BYTES[part_of(type_name)] * parts_of(type_name)


def operand_bytes(type_in: str, type_out: str, m: int, n: int, k: int) -> int:
    return (m + n) * k * bytes_of(type_in) + m * n * bytes_of(type_out)


def floor_us(type_in: str, type_out: str, math: str, m: int, n: int, k: int) -> float:
    """The longer of the arithmetic, and of moving each operand once."""
    unit = "tf32" if math == "tf32" and part_of(type_in) == "f32" else part_of(type_in)
    flops = 2 * m * n * k * parts_of(type_in) ** 2
    return max(flops / TFLOPS[unit], operand_bytes(type_in, type_out, m, n, k) / TERABYTES_PER_SECOND) * 1e-6
