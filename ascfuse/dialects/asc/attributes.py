"""The types and attributes of the `asc` dialect. Each wraps plain Python data, which is quick to make and compare."""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple, TypeVar

from xdsl.ir import Data, Operation, SSAValue, TypeAttribute
from xdsl.irdl import irdl_attr_definition
from xdsl.parser import AttrParser
from xdsl.printer import Printer

from ascfuse.dialects.asc.size_syntax import parse_size
from ascfuse.sizes import Size

T = TypeVar("T")

BITS = {"i1": 1, "i8": 8, "i16": 16, "i32": 32, "i64": 64, "f16": 16, "bf16": 16, "f32": 32, "f64": 64}
"""The element types, by name. Integers are signless, as in MLIR: the op says how it reads them."""

FLOATS = ("f16", "bf16", "f32", "f64")


def element_bytes(dtype: str) -> int:
    """The size of an element in global memory, where an i1 takes a byte."""
    return max(BITS[dtype] // 8, 1)


def parse_axis(parser: AttrParser) -> str:
    return parser.parse_symbol_name().data


def parse_bracketed(parser: AttrParser, item: Callable[[AttrParser], T]) -> tuple[T, ...]:
    return tuple(parser.parse_comma_separated_list(parser.Delimiter.SQUARE, lambda: item(parser)))


def print_axes(printer: Printer, axes: Sequence[str]) -> None:
    with printer.in_square_brackets():
        printer.print_list(axes, printer.print_symbol_name)


def _parse_shaped(parser: AttrParser, item: Callable[[AttrParser], T]) -> tuple[tuple[T, ...], str]:
    with parser.in_angle_brackets():
        items = parse_bracketed(parser, item)
        parser.parse_punctuation(",")
        dtype = parser.parse_optional_keyword_in(BITS)
        if dtype is None:
            parser.raise_error(f"expected an element type: {', '.join(BITS)}")
        return items, dtype


@irdl_attr_definition
class TensorType(Data[tuple[tuple[str, ...], str]], TypeAttribute):
    """A value at every point of some named axes: `!asc.tensor<[@m, @n], f32>`."""

    name = "asc.tensor"

    @classmethod
    def parse_parameter(cls, parser: AttrParser) -> tuple[tuple[str, ...], str]:
        return _parse_shaped(parser, parse_axis)

    def print_parameter(self, printer: Printer) -> None:
        with printer.in_angle_brackets():
            print_axes(printer, self.data[0])
            printer.print_string(f", {self.data[1]}")


@irdl_attr_definition
class BufferType(Data[tuple[tuple[Size, ...], str]], TypeAttribute):
    """A contiguous, row-major array in global memory: `!asc.buffer<[M, 4096], f32>`."""

    name = "asc.buffer"

    @classmethod
    def parse_parameter(cls, parser: AttrParser) -> tuple[tuple[Size, ...], str]:
        return _parse_shaped(parser, parse_size)

    def print_parameter(self, printer: Printer) -> None:
        printer.print_string(f"<[{', '.join(map(str, self.data[0]))}], {self.data[1]}>")


@functools.lru_cache(maxsize=4096)
def tensor_type(axes: tuple[str, ...], dtype: str) -> TensorType:
    return TensorType((axes, dtype))


def buffer_type(shape: Sequence[Size], dtype: str) -> BufferType:
    return BufferType((tuple(shape), dtype))


def axes_of(tensor: SSAValue) -> tuple[str, ...]:
    assert isinstance(tensor.type, TensorType)
    return tensor.type.data[0]


def shape_of(buffer: SSAValue) -> tuple[Size, ...]:
    assert isinstance(buffer.type, BufferType)
    return buffer.type.data[0]


def dtype_of(value: SSAValue) -> str:
    assert isinstance(value.type, TensorType | BufferType)
    return value.type.data[1]


@irdl_attr_definition
class SizeAttr(Data[Size]):
    """A size, stride or offset: `<ceildiv(N, 2) + 1>`."""

    name = "asc.size"

    @classmethod
    def parse_parameter(cls, parser: AttrParser) -> Size:
        with parser.in_angle_brackets():
            return parse_size(parser)

    def print_parameter(self, printer: Printer) -> None:
        printer.print_string(f"<{self.data}>")


@irdl_attr_definition
class SizesAttr(Data[tuple[Size, ...]]):
    """A list of sizes: `<N, 1>`."""

    name = "asc.sizes"

    @classmethod
    def parse_parameter(cls, parser: AttrParser) -> tuple[Size, ...]:
        return tuple(parser.parse_comma_separated_list(parser.Delimiter.ANGLE, lambda: parse_size(parser)))

    def print_parameter(self, printer: Printer) -> None:
        printer.print_string(f"<{', '.join(map(str, self.data))}>")


def sizes_in(op: Operation) -> Iterator[Size]:
    """Every size that an op's properties hold."""
    for value in op.properties.values():
        if isinstance(value, SizeAttr):
            yield value.data
        elif isinstance(value, SizesAttr):
            yield from value.data


@irdl_attr_definition
class AxesAttr(Data[tuple[str, ...]]):
    """A list of axes. An op's syntax shows it without the angle brackets: `[@m, @n]`."""

    name = "asc.axes"

    @classmethod
    def parse_parameter(cls, parser: AttrParser) -> tuple[str, ...]:
        with parser.in_angle_brackets():
            return parse_bracketed(parser, parse_axis)

    def print_parameter(self, printer: Printer) -> None:
        with printer.in_angle_brackets():
            print_axes(printer, self.data)


@irdl_attr_definition
class NumberAttr(Data[str]):
    """A constant: `<3>`, `<-0.0>`, `<-inf>`, `<nan>`. It is held as text, so that NaN equals NaN and -0 is not 0."""

    name = "asc.number"

    @staticmethod
    def of(value: float) -> NumberAttr:
        text = repr(float(value)) if isinstance(value, float) else str(int(value))
        return NumberAttr(text.replace("e", ".0e") if "e" in text and "." not in text else text)

    @property
    def value(self) -> int | float:
        return int(self.data) if self.data.lstrip("-").isdigit() else float(self.data)

    @classmethod
    def parse_parameter(cls, parser: AttrParser) -> str:
        with parser.in_angle_brackets():
            return cls.parse_bare(parser)

    @classmethod
    def parse_bare(cls, parser: AttrParser) -> str:
        sign = -1 if parser.parse_optional_punctuation("-") else 1
        word = parser.parse_optional_keyword_in(("inf", "nan"))
        return cls.of(sign * (float(word) if word else parser.parse_number())).data

    def print_parameter(self, printer: Printer) -> None:
        printer.print_string(f"<{self.data}>")


class Queue(NamedTuple):
    position: str
    """"vecin" for a load, "vecout" for a store."""
    depth: int
    """How many buffers may wait between EnQue and DeQue."""
    buffers: int
    """Physical copies: 2 is double buffering."""


@irdl_attr_definition
class QueueAttr(Data[Queue]):
    """The queue that a copy goes through: `<vecin, depth 1, buffers 2>`."""

    name = "asc.queue"

    @classmethod
    def parse_parameter(cls, parser: AttrParser) -> Queue:
        def count(word: str) -> int:
            parser.parse_punctuation(",")
            parser.parse_keyword(word)
            value = parser.parse_integer(allow_boolean=False)
            if not 1 <= value <= 8:
                parser.raise_error(f"a queue's {word} must be from 1 to 8")
            return value

        with parser.in_angle_brackets():
            return Queue(parser.parse_keyword_in(("vecin", "vecout")), count("depth"), count("buffers"))

    def print_parameter(self, printer: Printer) -> None:
        printer.print_string("<{}, depth {}, buffers {}>".format(*self.data))


ATTRIBUTES = [TensorType, BufferType, SizeAttr, SizesAttr, AxesAttr, NumberAttr, QueueAttr]
