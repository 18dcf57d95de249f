"""The ops and attributes of `linalg`, with upstream's syntax."""

from collections.abc import Sequence
from functools import cache
from typing import Self

from xdsl.dialects.builtin import (
    DYNAMIC_INDEX,
    AffineMapAttr,
    ArrayAttr,
    DenseArrayBase,
    IndexType,
    IntegerAttr,
    StringAttr,
    TensorType,
    i32,
    i64,
)
from xdsl.ir import Attribute, Block, Data, Dialect, Operation, OpTraits, Region, SSAValue
from xdsl.parser import AttrParser, Parser
from xdsl.printer import Printer
from xdsl.traits import IsTerminator, NoMemoryEffect, RecursiveMemoryEffect
from xdsl.utils.exceptions import VerifyException
from xdsl.utils.type import get_element_type_or_self

from ascfuse.dialects.linalg import bodies
from ascfuse.dialects.linalg.named import FORMS, indexing_maps, shape_of
from ascfuse.dialects.linalg.view import input_count, verify_structured


class _KeywordAttr(Data[str]):
    """One of linalg's enumerations, such as `#linalg.type_fn<cast_signed>`."""

    @classmethod
    def parse_parameter(cls, parser: AttrParser) -> str:
        with parser.in_angle_brackets():
            return parser.parse_identifier()

    def print_parameter(self, printer: Printer) -> None:
        printer.print_string(f"<{self.data}>")


class IteratorTypeAttr(_KeywordAttr):
    name = "linalg.iterator_type"


class TypeFnAttr(_KeywordAttr):
    name = "linalg.type_fn"


class ElementwiseKindAttr(_KeywordAttr):
    name = "linalg.elementwise_kind"


def _parse_typed_operands(parser: Parser) -> Sequence[SSAValue]:
    """`%a, %b : f32, f32`, or nothing."""
    position = parser.pos
    operands = parser.parse_optional_undelimited_comma_separated_list(
        parser.parse_optional_unresolved_operand, parser.parse_unresolved_operand
    )
    if operands is None:
        return ()
    parser.parse_punctuation(":")
    types = parser.parse_comma_separated_list(parser.Delimiter.NONE, parser.parse_type)
    return parser.resolve_operands(operands, types, position)


def _print_typed_operands(printer: Printer, operands: Sequence[SSAValue]) -> None:
    printer.print_list(operands, printer.print_ssa_value)
    printer.print_string(" : ")
    printer.print_list((operand.type for operand in operands), printer.print_attribute)


def _parse_group(parser: Parser, keyword: str) -> Sequence[SSAValue]:
    if not parser.parse_optional_keyword(keyword):
        return ()
    parser.parse_punctuation("(")
    operands = _parse_typed_operands(parser)
    parser.parse_punctuation(")")
    return operands


def _print_groups(printer: Printer, op: Operation) -> None:
    inputs = input_count(op)
    for keyword, operands in ("ins", op.operands[:inputs]), ("outs", op.operands[inputs:]):
        if operands:
            printer.print_string(f" {keyword}")
            with printer.in_parens():
                _print_typed_operands(printer, operands)


def _parse_results(parser: Parser) -> Sequence[Attribute]:
    if not parser.parse_optional_punctuation("->"):
        return ()
    types = parser.parse_optional_comma_separated_list(parser.Delimiter.PAREN, parser.parse_type)
    return [parser.parse_type()] if types is None else types


def _print_results(printer: Printer, op: Operation) -> None:
    if op.results:
        several = len(op.results) > 1
        printer.print_string(" -> " + "(" * several)
        printer.print_list(op.result_types, printer.print_attribute)
        printer.print_string(")" * several)


def _parse_argument(parser: Parser) -> Parser.Argument:
    argument = parser.parse_argument()
    argument.location = parser.parse_optional_location()
    return argument


@cache
def _segments(inputs: int, inits: int) -> DenseArrayBase:
    return DenseArrayBase.from_list(i32, [inputs, inits])


class YieldOp(Operation):
    name = "linalg.yield"
    traits = OpTraits(lambda: (IsTerminator(), NoMemoryEffect()))

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        return cls.create(attributes=parser.parse_optional_attr_dict(), operands=_parse_typed_operands(parser))

    def print(self, printer: Printer) -> None:
        printer.print_op_attributes(self.attributes)
        if self.operands:
            printer.print_string(" ")
            _print_typed_operands(printer, self.operands)


class IndexOp(Operation):
    """The position along one loop of the structured op around it."""

    name = "linalg.index"
    traits = OpTraits(lambda: (NoMemoryEffect(),))

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        dim, attributes = IntegerAttr(parser.parse_integer(), i64), parser.parse_optional_attr_dict()
        parser.parse_punctuation(":")
        return cls.create(properties={"dim": dim}, attributes=attributes, result_types=[parser.parse_type()])

    def print(self, printer: Printer) -> None:
        printer.print_string(f" {_integer(self, 'dim')}")
        printer.print_op_attributes(self.attributes)
        printer.print_string(" : index")

    def verify_(self) -> None:
        parent = self.parent_op()
        if not isinstance(parent, StructuredOp) or not 0 <= _integer(self, "dim") < indexing_maps(parent)[0].num_dims:
            raise VerifyException("expected the number of a loop of the linalg op around it")
        if self.result_types != (IndexType(),):
            raise VerifyException("the result must be an index")


def _integer(op: Operation, name: str) -> int:
    if not isinstance(attribute := op.properties.get(name), IntegerAttr):
        raise VerifyException(f"'{name}' must be an integer")
    return attribute.value.data


def _alike(a: SSAValue, b: SSAValue) -> bool:
    """Whether two types are the same, but for sizes that either leaves dynamic."""
    if get_element_type_or_self(a.type) != get_element_type_or_self(b.type) or len(shape_of(a)) != len(shape_of(b)):
        return False
    return all(m == n or DYNAMIC_INDEX in (m, n) for m, n in zip(shape_of(a), shape_of(b), strict=True))


class SoftmaxOp(Operation):
    name = "linalg.softmax"
    traits = OpTraits(lambda: (NoMemoryEffect(),))

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        attributes = parser.parse_optional_attr_dict()
        parser.parse_keyword("dimension")
        with parser.in_parens():
            properties = {"dimension": IntegerAttr(parser.parse_integer(), i64)}
        operands = [*_parse_group(parser, "ins"), *_parse_group(parser, "outs")]
        results = _parse_results(parser)
        return cls.create(operands=operands, result_types=results, properties=properties, attributes=attributes)

    def print(self, printer: Printer) -> None:
        printer.print_op_attributes(self.attributes)
        printer.print_string(f" dimension({_integer(self, 'dimension')})")
        _print_groups(printer, self)
        _print_results(printer, self)

    def verify_(self) -> None:
        if len(self.results) != 1 or self.operand_types[1:] != self.result_types or not _alike(*self.operands):
            raise VerifyException("expected an input, an init and a result, all of one type")
        if not 0 <= _integer(self, "dimension") < len(shape_of(self.results[0])):
            raise VerifyException("'dimension' must be below the rank")


_PROPERTIES = ("indexing_maps", "iterator_types", "doc", "library_call", "cast", "kind", "strides", "dilations")

HINTS = ("fastmath", "overflowFlags", "isExact", "nonNeg")
"""Properties of scalar ops that only permit optimisations, so that an op means the same without them."""


class StructuredOp(Operation):
    """`linalg.NAME [kind = ...] [indexing_maps = ...] {attributes} ins(...) outs(...) -> types`."""

    traits = OpTraits(lambda: (RecursiveMemoryEffect(),))

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        entries: dict[str, Attribute] = {}
        while key := parser.parse_optional_keyword_in(("kind", "indexing_maps")):
            parser.parse_punctuation("=")
            entries[key] = parser.parse_attribute()
        entries |= parser.parse_optional_attr_dict()
        inputs, inits = _parse_group(parser, "ins"), _parse_group(parser, "outs")
        entries |= parser.parse_optional_attr_dict()
        op = cls._assemble(inputs, inits, entries, _parse_results(parser))
        op._imply_body(parser, FORMS[cls.name].body or _kind_body(op))
        if cls.name == "linalg.elementwise":  # upstream's generic form has no default for it
            op.properties["indexing_maps"] = ArrayAttr(map(AffineMapAttr, indexing_maps(op)))
        return op

    @classmethod
    def _assemble(
        cls, inputs: Sequence[SSAValue], inits: Sequence[SSAValue], entries: dict[str, Attribute], results: Sequence
    ) -> Self:
        properties = {key: entries.pop(key) for key in _PROPERTIES if key in entries}
        properties["operandSegmentSizes"] = _segments(len(inputs), len(inits))
        return cls.create(operands=[*inputs, *inits], result_types=results, properties=properties, attributes=entries)

    def _imply_body(self, parser: Parser, build: bodies.BodyBuilder) -> None:
        if not self.operands:
            raise VerifyException("expected 'ins' and 'outs'")
        if len(self.operands) != (expected := max(2, len(indexing_maps(self)))):
            raise VerifyException(f"expected {expected} operands, not {len(self.operands)}")
        unsigned = self.name.endswith("_unsigned") or self.properties.get("cast") == TypeFnAttr("cast_unsigned")
        body = bodies.Body(parser.ctx, [get_element_type_or_self(type) for type in self.operand_types], unsigned)
        body.block.add_op(YieldOp.create(operands=[build(body, body.block.args)]))
        self.add_region(Region(body.block))

    def _entries(self) -> dict[str, Attribute]:
        return {key: value for key, value in self.properties.items() if key in _PROPERTIES} | self.attributes

    def print(self, printer: Printer) -> None:
        entries = self._entries()
        for key in "kind", "indexing_maps":
            if key in entries:
                printer.print_string(f" {key} = ")
                printer.print_attribute(entries.pop(key))
        printer.print_op_attributes(entries)
        _print_groups(printer, self)
        _print_results(printer, self)

    def verify_(self) -> None:
        verify_structured(self)


def _kind_body(op: Operation) -> bodies.BodyBuilder:
    kind = op.properties.get("kind")
    if not isinstance(kind, ElementwiseKindAttr) or kind.data not in bodies.FUNCTIONS:
        raise VerifyException(f"'kind' must be one of {', '.join(bodies.FUNCTIONS)}")
    return bodies.elementwise(kind.data)


class GenericOp(StructuredOp):
    name = "linalg.generic"

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        entries = parser.parse_optional_attr_dict()
        if not isinstance(iterators := entries.get("iterator_types"), ArrayAttr):
            raise VerifyException("'iterator_types' is missing")
        kinds = (IteratorTypeAttr(kind.data) if isinstance(kind, StringAttr) else kind for kind in iterators.data)
        entries["iterator_types"] = ArrayAttr(kinds)
        inputs, inits = _parse_group(parser, "ins"), _parse_group(parser, "outs")
        if parser.parse_optional_keyword("attrs"):
            parser.parse_punctuation("=")
            entries |= parser.parse_optional_attr_dict()
        body = parser.parse_region()
        op = cls._assemble(inputs, inits, entries, _parse_results(parser))
        op.add_region(body)
        return op

    def print(self, printer: Printer) -> None:
        entries = {key: value for key, value in self._entries().items() if key not in self.attributes}
        if isinstance(kinds := entries.get("iterator_types"), ArrayAttr):
            entries["iterator_types"] = ArrayAttr(StringAttr(kind.data) for kind in kinds.data)
        printer.print_op_attributes(entries)
        _print_groups(printer, self)
        if self.attributes:
            printer.print_string(" attrs =")
            printer.print_op_attributes(self.attributes)
        printer.print_string(" ")
        printer.print_region(self.regions[0])
        _print_results(printer, self)


class DestinationOp(StructuredOp):
    """`linalg.NAME [{ payload }] ins(...) outs(...) [KEY = [...]] [(arguments) { body }]`: results are the inits'."""

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        build = FORMS[cls.name].body
        if build is None and parser.parse_optional_punctuation("{"):
            build = cls._parse_payload(parser)
        inputs, inits = _parse_group(parser, "ins"), _parse_group(parser, "outs")
        op = cls.create(
            operands=[*inputs, *inits], result_types=[v.type for v in inits if isinstance(v.type, TensorType)]
        )
        if key := parser.parse_optional_keyword_in(("permutation", "dimensions")):
            parser.parse_punctuation("=")
            values = parser.parse_comma_separated_list(parser.Delimiter.SQUARE, parser.parse_integer)
            op.properties[key] = DenseArrayBase.from_list(i64, values)
        op.attributes |= parser.parse_optional_attr_dict()
        if build is None:
            arguments = parser.parse_comma_separated_list(parser.Delimiter.PAREN, lambda: _parse_argument(parser))
            op.add_region(parser.parse_region(arguments))
            op._add_init_argument(op.regions[0].block)
        else:
            op._imply_body(parser, build)
        return op

    def _add_init_argument(self, body: Block) -> None:
        """Before MLIR 22, the body of a `linalg.map` had no argument for its init."""
        if self.name == "linalg.map" and len(body.args) == len(self.operands) - 1:
            body.insert_arg(get_element_type_or_self(self.operands[-1].type), len(body.args))

    @classmethod
    def _parse_payload(cls, parser: Parser) -> bodies.BodyBuilder:
        """The short form of a body, `{ arith.addf }`, after its opening brace."""
        name = parser.parse_identifier()
        properties = {key: value for key, value in parser.parse_optional_attr_dict().items() if key not in HINTS}
        parser.parse_punctuation("}")

        def build(body: bodies.Body, args: Sequence[SSAValue]) -> SSAValue:
            operands = (args[-1], *args[:-1]) if cls.name == "linalg.reduce" else args[:-1]
            return body.emit(name, *operands, to=body.type, **properties)

        return build

    def print(self, printer: Printer) -> None:
        _print_groups(printer, self)
        for key, values in self.properties.items():
            if isinstance(values, DenseArrayBase):
                printer.print_string(f" {key} = {list(values.get_values())}")
        printer.print_op_attributes(self.attributes)
        if FORMS[self.name].body is None:
            printer.print_string(" ")
            with printer.in_parens():
                printer.print_list(self.regions[0].block.args, printer.print_block_argument)
            printer.print_string(" ")
            printer.print_region(self.regions[0], print_entry_block_args=False)


def _op_class(name: str) -> type:
    destination = name in ("linalg.map", "linalg.reduce", "linalg.transpose", "linalg.broadcast")
    return type(name, (DestinationOp if destination else StructuredOp,), {"name": name})


LINALG = Dialect(
    "linalg",
    [GenericOp, YieldOp, IndexOp, SoftmaxOp, *(_op_class(name) for name in FORMS if name != GenericOp.name)],
    [IteratorTypeAttr, TypeFnAttr, ElementwiseKindAttr],
)
