"""The syntax that the ops of `arith` and `math` share: `[predicate,] operands [flags] {attributes} : types`.

xDSL reads it through a slow general mechanism, and knows only some of the flags on some of the ops.
"""

from typing import TypeVar

from xdsl.dialects import arith
from xdsl.dialects.builtin import IntegerAttr, TensorType, i1, i32, i64
from xdsl.ir import Attribute, Operation
from xdsl.irdl import IRDLOperation
from xdsl.parser import Parser
from xdsl.printer import Printer

from ascfuse.dialects.linalg.ops import HINTS

Op = TypeVar("Op", bound=Operation)

_PREDICATES = {"arith.cmpi": arith.CMPI_COMPARISON_OPERATIONS, "arith.cmpf": arith.CMPF_COMPARISON_OPERATIONS}
_TESTS = (*_PREDICATES, "math.isnan", "math.isinf", "math.isfinite", "math.isnormal")
_FLAGS = {"fastmath": ("fastmath", arith.FastMathFlagsAttr), "overflow": ("overflowFlags", arith.IntegerOverflowAttr)}
_ROUNDINGS = ("to_nearest_even", "downward", "upward", "toward_zero", "to_nearest_away")
_CASTS = "index_cast fptosi fptoui sitofp uitofp trunci extsi extui"
SCALAR_ONLY = (*_PREDICATES, "arith.select", *(f"arith.{name}" for name in _CASTS.split()))
"""The ops that upstream defines on whole tensors too, but xDSL does not."""


def has_scalar_syntax(name: str) -> bool:
    return name.startswith(("arith.", "math.")) and name != "arith.constant" and not name.endswith("_extended")


def parse_scalar_op(parser: Parser, op_type: type[Op]) -> Op:
    name, position = op_type.name, parser.pos
    properties: dict[str, Attribute] = {}
    if predicates := _PREDICATES.get(name):
        properties["predicate"] = IntegerAttr(predicates.index(parser.parse_keyword_in(predicates)), i64)
        parser.parse_punctuation(",")
    operands = [parser.parse_unresolved_operand()]
    while parser.parse_optional_punctuation(",") or (name == "math.clampf" and _parse_range_start(parser)):
        operands.append(parser.parse_unresolved_operand())
    if name == "math.clampf":
        parser.parse_punctuation("]")
    while flag := parser.parse_optional_keyword_in(("fastmath", "overflow", "exact", "nneg", *_ROUNDINGS)):
        if flag in _ROUNDINGS:
            properties["roundingmode"] = IntegerAttr(_ROUNDINGS.index(flag), i32)
        if flag in _FLAGS:
            key, attribute = _FLAGS[flag]
            properties[key] = attribute.new(attribute.parse_parameter(parser))  # pyright: ignore[reportArgumentType]
    attributes = parser.parse_optional_attr_dict()
    parser.parse_punctuation(":")
    result = parser.parse_type()
    types: list[Attribute] = [result] * len(operands)
    if parser.parse_optional_keyword("to"):
        result = parser.parse_type()
    elif name == "math.fpowi":
        parser.parse_punctuation(",")
        types[-1] = parser.parse_type()
    elif name == "arith.select":
        types[0] = i1
        if parser.parse_optional_punctuation(","):
            types[0], result = result, parser.parse_type()
            types[1:] = [result] * (len(operands) - 1)
    elif name in _TESTS:
        result = TensorType(i1, result.shape) if isinstance(result, TensorType) else i1
    values = parser.resolve_operands(operands, types, position)
    results = [result] * result_count(name)
    return op_type.create(operands=values, result_types=results, properties=properties, attributes=attributes)


def result_count(name: str) -> int:
    return 2 if name == "math.sincos" else 1


def _parse_range_start(parser: Parser) -> bool:
    return bool(parser.parse_optional_keyword("to") and parser.parse_punctuation("["))


def drop_unknown_hints(parser: Parser, op: Operation, position: int) -> None:
    """Drops the properties that xDSL lacks and that change nothing. A rounding mode that does is refused."""
    mode = op.properties.get("roundingmode")
    if isinstance(mode, IntegerAttr) and 0 <= mode.value.data < len(_ROUNDINGS):
        if mode.value.data:
            name = _ROUNDINGS[mode.value.data]
            parser.raise_error(f"the rounding mode {name} is not supported, only to_nearest_even", position)
        del op.properties["roundingmode"]
    known = op.get_irdl_definition().properties if isinstance(op, IRDLOperation) else ()
    for key in HINTS:
        if key not in known:
            op.properties.pop(key, None)


def print_scalar_op(printer: Printer, op: Operation) -> None:
    """Prints an op without a predicate or flags."""
    first, *rest = op.operands
    printer.print_string(" ")
    printer.print_ssa_value(first)
    before, after = (" to [", "]") if op.name == "math.clampf" else (", " * len(rest), "")
    printer.print_string(before)
    printer.print_list(rest, printer.print_ssa_value)
    printer.print_string(after)
    printer.print_op_attributes(op.attributes)
    result = op.results[0].type
    printer.print_string(f" : {first.type}" + f" to {result}" * (result != first.type and op.name not in _TESTS))
