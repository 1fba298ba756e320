"""Index labels, as NumPy's einsum reads them. Sizes may be PyTorch's symbolic ones."""

import re
from string import ascii_letters
from typing import NamedTuple

from gemmux._arrays import Shape

_TERM = r"[a-zA-Z]*(?:\.\.\.)?[a-zA-Z]*"
_SUBSCRIPTS = re.compile(rf"({_TERM}),({_TERM})(?:->({_TERM}))?")


class Subscripts(NamedTuple):
    """One letter for each axis of the two inputs and of the result."""

    a: str
    b: str
    result: str

    def __str__(self) -> str:
        return f"{self.a},{self.b}->{self.result}"

    def result_shape(self, a_shape: Shape, b_shape: Shape) -> Shape:
        sizes: dict[str, int] = {}
        for name, labels, shape in (("a", self.a, a_shape), ("b", self.b, b_shape)):
            for label, size in zip(labels, shape, strict=True):
                if size != shape[labels.index(label)]:
                    raise ValueError(f"{name} has the shape {shape}, whose axes of the label {label} differ")
                if label not in sizes or sizes[label] == 1:
                    sizes[label] = size
                elif size != 1 and size != sizes[label]:
                    raise ValueError(
                        f"a has the shape {a_shape} and b has {b_shape}, but its axis {labels.index(label)} must have "
                        f"the size {sizes[label]}, or 1"
                    )
        return tuple(sizes[label] for label in self.result)


def _unnamed_axes(name: str, term: str, shape: Shape) -> int:
    count = len(shape) - len(term.replace("...", ""))
    if count < 0 or (count > 0 and "..." not in term):
        raise ValueError(f"{name} has the shape {shape}, which does not suit the labels {term!r}")
    return count


def of_einsum(text: str, a_shape: Shape, b_shape: Shape) -> Subscripts:
    """Spells out an ellipsis, and a result that is left implicit."""
    if not isinstance(text, str):
        raise TypeError(f"subscripts is of type {type(text).__name__}, but must be a string")
    match = _SUBSCRIPTS.fullmatch(text.replace(" ", ""))
    if not match:
        raise ValueError(f"subscripts is {text!r}, but must label two operands with letters, as 'ik,kj->ij' does")
    a, b, result = match.groups()
    if result is None:
        result = "..." + "".join(sorted(label for label in ascii_letters if (a + b).count(label) == 1))
    for label in result.replace("...", ""):
        if result.count(label) > 1 or label not in a + b:
            raise ValueError(f"subscripts is {text!r}, whose result repeats the label {label}, or is alone in it")

    in_a, in_b = _unnamed_axes("a", a, a_shape), _unnamed_axes("b", b, b_shape)
    unnamed = max(in_a, in_b)
    spare = "".join(label for label in ascii_letters if label not in text)[:unnamed]
    if len(spare) < unnamed:
        raise ValueError(f"a and b have more than {len(ascii_letters)} different axes")
    if unnamed and "..." not in result:
        raise ValueError(f"subscripts is {text!r}, whose result lacks the ellipsis")
    return Subscripts(
        a.replace("...", spare[unnamed - in_a :]),
        b.replace("...", spare[unnamed - in_b :]),
        result.replace("...", spare),
    )


def of_matmul(a_shape: Shape, b_shape: Shape) -> Subscripts:
    if not a_shape or not b_shape:
        raise ValueError(f"{'b' if a_shape else 'a'} is a scalar, but must have an axis")
    rows, columns = "i" if len(a_shape) > 1 else "", "j" if len(b_shape) > 1 else ""
    depth = b_shape[-2] if columns else b_shape[0]
    if a_shape[-1] != depth:
        raise ValueError(f"a has the shape {a_shape} and b has {b_shape}, but {a_shape[-1]} and {depth} must be equal")
    return of_einsum(f"...{rows}k,...k{columns}->...{rows}{columns}", a_shape, b_shape)
