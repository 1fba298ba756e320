"""Data types, by the names that NumPy, ml_dtypes, PyTorch, CuPy and JAX share."""

LIBRARY_NAMES = {
    "float16": "f16",
    "bfloat16": "bf16",
    "float32": "f32",
    "float64": "f64",
    "float8_e4m3fn": "e4m3",
    "float8_e5m2": "e5m2",
    "int8": "i8",
    "int32": "i32",
    "complex32": "c16",
    "complex64": "c32",
    "complex128": "c64",
}

# DLPack's codes: those of the families whose names end in their bits, and those that stand for one type.
FAMILY_CODES = {0: "int", 1: "uint", 2: "float", 4: "bfloat", 5: "complex"}
TYPE_CODES = {6: "bool", 10: "float8_e4m3fn", 12: "float8_e5m2", 14: "float8_e8m0fnu"}

FP8 = ("float8_e4m3fn", "float8_e5m2")

# Each can hold the values of all before it, except that the two of 16 bits meet in float32.
_REALS = (*FP8, "float16", "bfloat16", "float32", "float64")
_PARTS = {"complex32": "float16", "complex64": "float32", "complex128": "float64"}
_SPELLINGS = {"float": "float64", "complex": "complex128"} | {short: name for name, short in LIBRARY_NAMES.items()}


def from_dlpack(code: int, bits: int, lanes: int) -> str:
    name = f"{FAMILY_CODES[code]}{bits}" if code in FAMILY_CODES else TYPE_CODES.get(code, f"DLPack's type {code}")
    return name if lanes == 1 else f"{name} x{lanes}"


def name_of(dtype: object) -> str:
    """The name of any framework's dtype or scalar type, or of a string such as "bfloat16" or "bf16"."""
    name = str(getattr(dtype, "__name__", dtype)).removeprefix("torch.")
    return _SPELLINGS.get(name, name)


def check(argument: str, dtype: str) -> str:
    if dtype not in LIBRARY_NAMES:
        raise TypeError(f"{argument} is {dtype}, but must be one of {', '.join(LIBRARY_NAMES)}")
    return dtype


def is_complex(dtype: str) -> bool:
    return dtype in _PARTS


def factors(names: tuple[str, str], a: str, b: str) -> tuple[str, str]:
    """The types in which two arguments are multiplied. Floats are promoted as in NumPy, but FP8 types mix."""
    for name, dtype in zip(names, (a, b), strict=True):
        if check(name, dtype) == "int32":
            raise TypeError(f"{name} is int32, but the only integers that can be multiplied are int8")
    if a == b or (a in FP8 and b in FP8):
        return a, b
    if "int8" in (a, b):
        raise TypeError(f"{names[0]} is {a} and {names[1]} is {b}, but int8 multiplies only int8")
    parts = {_PARTS.get(a, a), _PARTS.get(b, b)}
    part = "float32" if parts == {"float16", "bfloat16"} else max(parts, key=_REALS.index)
    if is_complex(a) or is_complex(b):
        part = "complex128" if part == "float64" else "complex64"
    return part, part


def result(factor: str, asked: object = None, argument: str = "out_dtype") -> str:
    """The type of a product of such factors: the one `asked` for, or else theirs, widened if it has 8 bits."""
    if asked is None:
        return "int32" if factor == "int8" else "float32" if factor in FP8 else factor
    dtype = check(argument, name_of(asked))
    if is_complex(dtype) != is_complex(factor) or (dtype == "int32" and factor != "int8"):
        raise TypeError(f"{argument} is {dtype}, which cannot hold a product of {factor}")
    return dtype
