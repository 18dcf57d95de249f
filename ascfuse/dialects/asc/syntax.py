"""The one syntax that `asc` ops share: `asc.op [word] %operands property value ... {attributes} : result type`."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import ClassVar, Self, cast

from xdsl.dialects.builtin import StringAttr, UnitAttr
from xdsl.ir import Attribute, Data, Operation, Region, SSAValue
from xdsl.irdl import IRDLOperation
from xdsl.parser import Parser
from xdsl.printer import Printer

from ascfuse.dialects.asc.attributes import AxesAttr, parse_axis, parse_bracketed, print_axes


class AscOp(IRDLOperation):
    """An op whose custom syntax follows from three class variables."""

    SYMBOL: ClassVar[str | None] = None
    """The string property that comes first, as `@name`."""
    WORD: ClassVar[str | None] = None
    """The string property that comes next, as a bare word."""
    CLAUSES: ClassVar[Mapping[str, type[Attribute]]] = {}
    """The properties after the operands, each behind its name. One called `value` goes without its name."""

    def fill(
        self,
        operands: Sequence[SSAValue] = (),
        result: Attribute | None = None,
        regions: Sequence[Region] = (),
        **properties: Attribute | None,
    ) -> None:
        """Initialises the op, several times faster than IRDL's builder. Properties that are None are left out."""
        Operation.__init__(
            self,
            operands=operands,
            result_types=() if result is None else (result,),
            properties={key: value for key, value in properties.items() if value is not None},
            regions=regions,
        )

    def __post_init__(self) -> None:
        """No property has a default, so there is none to fill in."""

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        properties: dict[str, Attribute] = {}
        if cls.SYMBOL:
            properties[cls.SYMBOL] = parser.parse_symbol_name()
        if cls.WORD:
            properties[cls.WORD] = StringAttr(parser.parse_identifier())
        definition = cls.get_irdl_definition()
        operands: list[SSAValue] = []
        if definition.operands:
            operands = parser.parse_comma_separated_list(parser.Delimiter.NONE, lambda: defined_operand(parser))
        if "value" in cls.CLAUSES:
            properties["value"] = _parse_clause(parser, cls.CLAUSES["value"])
        while (key := parser.parse_optional_keyword_in(cls.CLAUSES)) is not None:
            if key in properties:
                parser.raise_error(f"`{key}` is given twice")
            properties[key] = _parse_clause(parser, cls.CLAUSES[key])
        if definition.regions:
            attributes = parser.parse_optional_attr_dict_with_keyword()
            body = parser.parse_region(())
            return cls.create(properties=properties, attributes=attributes.data if attributes else {}, regions=[body])
        extra = parser.parse_optional_attr_dict()
        results: list[Attribute] = []
        if definition.results:
            parser.parse_punctuation(":")
            results.append(parser.parse_type())
        return cls.create(operands=operands, result_types=results, properties=properties, attributes=extra)

    def print(self, printer: Printer) -> None:
        if self.SYMBOL:
            printer.print_string(" ")
            printer.print_symbol_name(cast(StringAttr, self.properties[self.SYMBOL]).data)
        if self.WORD:
            printer.print_string(" " + cast(StringAttr, self.properties[self.WORD]).data)
        if self.operands:
            printer.print_string(" ")
            printer.print_list(self.operands, printer.print_ssa_value)
        for key in self.CLAUSES:
            if (value := self.properties.get(key)) is not None:
                printer.print_string("" if key == "value" else f" {key}")
                _print_clause(printer, value)
        printer.print_op_attributes(self.attributes, print_keyword=bool(self.regions))
        for region in self.regions:
            printer.print_string(" ")
            printer.print_region(region, print_empty_block=False)
        for result in self.results:
            printer.print_string(" : ")
            printer.print_attribute(result.type)


def defined_operand(parser: Parser) -> SSAValue:
    """The syntax gives no operand types, so an operand must be defined before it is used."""
    operand = parser.parse_unresolved_operand()
    values = parser.ssa_values.get(operand.operand_name, ())
    if operand.index >= len(values):
        parser.raise_error(f"%{operand.operand_name} is not defined before this use", operand.span)
    return values[operand.index]


def _parse_clause(parser: Parser, kind: type[Attribute]) -> Attribute:
    if kind is UnitAttr:
        return UnitAttr()
    if kind is StringAttr:
        return StringAttr(parser.parse_str_literal())
    if kind is AxesAttr:
        return AxesAttr(parse_bracketed(parser, parse_axis))
    data = cast(type[Data[object]], kind)
    return data.new(data.parse_parameter(parser))


def _print_clause(printer: Printer, value: Attribute) -> None:
    if isinstance(value, UnitAttr):
        return
    printer.print_string(" ")
    if isinstance(value, StringAttr):
        printer.print_string_literal(value.data)
    elif isinstance(value, AxesAttr):
        print_axes(printer, value.data)
    else:
        cast(Data[object], value).print_parameter(printer)
