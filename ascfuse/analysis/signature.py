"""The arguments of a function, and what their actual shapes make of its symbols."""

from collections.abc import Sequence
from typing import NamedTuple

from xdsl.ir import Operation

from ascfuse.errors import Error
from ascfuse.sizes import Size, substitute


class Argument(NamedTuple):
    name: str
    shape: Sequence[Size]
    dtype: str

    def __str__(self) -> str:
        return f"{self.name}: {self.dtype}{list(self.shape)}"


def describe(arguments: Sequence[Argument], index: int) -> str:
    """As in `argument 1 (weight: f16[N])`."""
    return f"argument {index} ({arguments[index]})"


def refuse_f64(what: str, dtype: str, place: Operation) -> None:
    """f64 inside a function is computed in f32, but the caller's own buffers cannot change."""
    if dtype == "f64":
        raise Error(f"{what} is f64, which the chip cannot hold", place, "export the model in f32, f16 or bf16")


def require_count(arguments: Sequence[Argument], count: int) -> None:
    if count != len(arguments):
        missing = f"{describe(arguments, count)} is missing" if count < len(arguments) else None
        raise Error(f"expected {len(arguments)} argument{'s' * (len(arguments) != 1)}, not {count}", note=missing)


def bind_symbols(arguments: Sequence[Argument], shapes: Sequence[Sequence[int]]) -> dict[str, int]:
    """The value of each symbol. Shapes that the arguments' types do not allow are refused."""
    require_count(arguments, len(shapes))
    symbols: dict[str, int] = {}
    for index, (argument, shape) in enumerate(zip(arguments, shapes, strict=True)):
        if len(shape) != len(argument.shape) or not all(0 <= size < 2**63 for size in shape):
            raise Error(f"{describe(arguments, index)} cannot have the shape {list(shape)}")
        for size, actual in zip(argument.shape, shape, strict=True):
            if not isinstance(size, int) and size.atom and not size.atom.function:
                symbols.setdefault(str(size.atom), actual)
    for index, (argument, shape) in enumerate(zip(arguments, shapes, strict=True)):
        if (expected := [substitute(size, symbols) for size in argument.shape]) != list(shape):
            note = f"with the other sizes, it must be {expected}" if expected != list(argument.shape) else None
            raise Error(f"{describe(arguments, index)} cannot have the shape {list(shape)}", note=note)
    return symbols
