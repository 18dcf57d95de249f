"""The argument list of a call, held in one attribute with holes where the op's operands go.

    ascendc.adds(%y[%i], %x as i32[64], i32(1), 256)            the op's own syntax
    #ascendc.arguments<(?[?], ? as i32[64], i32(1), 256)>       the attribute alone

Most arguments are known at compile time, so this takes a fraction of the ops that constants and views would.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import NamedTuple, TypeAlias

from xdsl.ir import Data
from xdsl.irdl import irdl_attr_definition
from xdsl.parser import AttrParser
from xdsl.printer import Printer

from ascfuse.dialects.asc.attributes import NumberAttr
from ascfuse.dialects.ascendc.types import C_TYPES


class Hole(NamedTuple):
    """The next operand. A tensor may be reinterpreted, and then offset by a number or by the operand after it."""

    cast: str | None = None
    offset: int | Hole = 0


HOLE = Hole()


class Scalar(NamedTuple):
    """A number of an element type: a constant, as the text of a `NumberAttr`, or the next operand converted."""

    dtype: str
    value: str | Hole


class Enum(NamedTuple):
    """A named constant of the API: `RoundMode::CAST_RINT`, `PIPE_V`."""

    text: str


class Fields(NamedTuple):
    """One of the API's parameter structs, by its constructor's arguments."""

    struct: str
    fields: tuple[Argument, ...]


class Array(NamedTuple):
    items: tuple[Argument, ...]


Argument: TypeAlias = int | bool | str | Hole | Scalar | Enum | Fields | Array


class Arguments(NamedTuple):
    values: tuple[Argument, ...]
    template: tuple[str, ...] = ()
    """Explicit template arguments: types, enums, integers or booleans, as C++ spells them."""


MAX_NESTING = 2


def parse_arguments(parser: AttrParser, parse_hole: Callable[[], object]) -> Arguments:
    """`parse_hole` consumes what stands for an operand, and gives None if something else comes next."""

    def word(first: str) -> str:
        if not parser.parse_optional_punctuation(":"):
            return first
        parser.parse_punctuation(":")
        return f"{first}::{parser.parse_identifier()}"

    def template_word() -> str:
        first = parser.parse_optional_identifier()
        return word(first) if first else str(parser.parse_integer())

    def hole() -> Hole:
        cast = parser.parse_keyword_in(C_TYPES) if parser.parse_optional_keyword("as") else None
        if not parser.parse_optional_punctuation("["):
            return Hole(cast)
        offset = HOLE if parse_hole() else parser.parse_integer(allow_boolean=False)
        parser.parse_punctuation("]")
        return Hole(cast, offset)

    def scalar(dtype: str) -> Scalar:
        with parser.in_parens():
            if parse_hole():
                return Scalar(dtype, HOLE)
            return Scalar(dtype, NumberAttr.parse_bare(parser))

    def argument(depth: int) -> Argument:
        if depth > MAX_NESTING:
            parser.raise_error("these arguments are nested too deeply")
        if parse_hole():
            return hole()
        if (text := parser.parse_optional_str_literal()) is not None:
            return text
        items = parser.parse_optional_comma_separated_list(parser.Delimiter.SQUARE, lambda: argument(depth + 1))
        if items is not None:
            return Array(tuple(items))
        name = parser.parse_optional_identifier()
        if name is None:
            return parser.parse_integer(context_msg=" or another argument")
        if name in ("true", "false"):
            return name == "true"
        if name in C_TYPES:
            return scalar(name)
        fields = parser.parse_optional_comma_separated_list(parser.Delimiter.PAREN, lambda: argument(depth + 1))
        return Enum(word(name)) if fields is None else Fields(name, tuple(fields))

    template = parser.parse_optional_comma_separated_list(parser.Delimiter.ANGLE, template_word) or ()
    values = parser.parse_comma_separated_list(parser.Delimiter.PAREN, lambda: argument(0))
    return Arguments(tuple(values), tuple(template))


def print_arguments(printer: Printer, arguments: Arguments, print_hole: Callable[[], object]) -> None:
    def enclosed(opening: str, items: Iterable[Argument], closing: str) -> None:
        printer.print_string(opening)
        printer.print_list(items, one)
        printer.print_string(closing)

    def one(argument: Argument) -> None:
        match argument:
            case Hole(cast, offset):
                print_hole()
                printer.print_string(f" as {cast}" if cast else "")
                if offset:
                    enclosed("[", [offset], "]")
            case Scalar(dtype, value):
                enclosed(f"{dtype}(", [Enum(value) if isinstance(value, str) else value], ")")
            case Enum(text):
                printer.print_string(text)
            case Fields(struct, fields):
                enclosed(f"{struct}(", fields, ")")
            case Array(items):
                enclosed("[", items, "]")
            case str():
                printer.print_string_literal(argument)
            case _:
                printer.print_string(str(argument).lower())

    enclosed(f"<{', '.join(arguments.template)}>(" if arguments.template else "(", arguments.values, ")")


@irdl_attr_definition
class ArgumentsAttr(Data[Arguments]):
    """A call's arguments, with `?` for each operand in turn: `<(?, ?[64], f32(0.5), 256)>`."""

    name = "ascendc.arguments"

    @classmethod
    def parse_parameter(cls, parser: AttrParser) -> Arguments:
        with parser.in_angle_brackets():
            return parse_arguments(parser, lambda: parser.parse_optional_punctuation("?"))

    def print_parameter(self, printer: Printer) -> None:
        with printer.in_angle_brackets():
            print_arguments(printer, self.data, lambda: printer.print_string("?"))
