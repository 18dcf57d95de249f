"""The ops of the `ascendc` dialect: a class for each row of the table, and the scope."""

from __future__ import annotations

import dataclasses
import re
from collections.abc import Sequence
from typing import ClassVar, Self

from xdsl.dialects.builtin import StringAttr
from xdsl.ir import Attribute, Operation, SSAValue
from xdsl.irdl import (
    IRDLOperation,
    OpDef,
    irdl_op_definition,
    opt_prop_def,
    prop_def,
    region_def,
    traits_def,
    var_operand_def,
    var_result_def,
)
from xdsl.parser import Parser
from xdsl.printer import Printer
from xdsl.traits import (
    MemoryAllocEffect,
    MemoryReadEffect,
    MemoryWriteEffect,
    NoTerminator,
    Pure,
    RecursiveMemoryEffect,
)
from xdsl.utils.exceptions import VerifyException

from ascfuse.dialects.asc.syntax import AscOp
from ascfuse.dialects.ascendc.arguments import Arguments, ArgumentsAttr, parse_arguments, print_arguments
from ascfuse.dialects.ascendc.calls import CALLS, Call
from ascfuse.dialects.ascendc.verifier import verify_call

CHIP = "ascendc.chip"
"""The attribute that marks a nested `builtin.module` as one compiled function."""
TASK = "ascendc.task"
"""On a `func.func` of device code: the task type of an entry, or "inline"."""
NAMES = "ascendc.names"
"""On a `func.func` or an `scf.for`: what to call its block's arguments in C++."""
SUMMARY = "ascendc.summary"
"""On a `func.func`: the comment above it."""

HOST_FUNCTIONS = ("tiling", "result_dims", "workspace_size", "launch")
"""The `func.func`s that every compiled function has beside its device code."""


@irdl_op_definition
class CallOp(IRDLOperation):
    """What all calls share: `%result = ascendc.call "variable" <template>(arguments) : type`."""

    name = "ascendc.call"
    CALL: ClassVar[Call]
    inputs = var_operand_def()
    outputs = var_result_def()
    arguments = prop_def(ArgumentsAttr)
    variable = opt_prop_def(StringAttr)
    """What to call the result in C++."""

    def __init__(
        self, arguments: Arguments, operands: Sequence[SSAValue] = (), result: Attribute | None = None, name: str = ""
    ) -> None:
        properties: dict[str, Attribute] = {"arguments": ArgumentsAttr(arguments)}
        if name:
            properties["variable"] = StringAttr(name)
        results = () if result is None else (result,)
        Operation.__init__(self, operands=operands, result_types=results, properties=properties)

    def __post_init__(self) -> None:
        """No property has a default, so there is none to fill in."""

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        operands: list[SSAValue] = []

        def parse_hole() -> SSAValue | None:
            if not (operand := parser.parse_optional_unresolved_operand()):
                return None
            operands.extend(defined := parser.ssa_values.get(operand.operand_name, ())[operand.index :][:1])
            if not defined:
                parser.raise_error(f"%{operand.operand_name} is not defined before this call", operand.span)
            return operands[-1]

        name = parser.parse_optional_str_literal() or ""
        arguments = parse_arguments(parser, parse_hole)
        attributes = parser.parse_optional_attr_dict()
        op = cls(arguments, operands, parser.parse_type() if parser.parse_optional_punctuation(":") else None, name)
        op.attributes.update(attributes)
        return op

    def print(self, printer: Printer) -> None:
        if self.variable:
            printer.print_string(" ")
            printer.print_string_literal(self.variable.data)
        operands = iter(self.operands)
        print_arguments(printer, self.arguments.data, lambda: printer.print_ssa_value(next(operands)))
        printer.print_op_attributes(self.attributes)
        for result in self.results:
            printer.print_string(" : ")
            printer.print_attribute(result.type)

    def verify_(self) -> None:
        verify_call(self.CALL, self.arguments.data, self.operand_types, self.result_types)


_TRAITS = {
    "none": traits_def(Pure()),
    "read": traits_def(MemoryReadEffect()),
    "allocate": traits_def(MemoryAllocEffect()),
    "write": traits_def(MemoryReadEffect(), MemoryWriteEffect()),
}


def _op_class(call: Call) -> type[CallOp]:
    """A subclass that shares the definition of `CallOp`, which is much quicker than a definition of its own."""
    name = "ascendc." + re.sub(r"(?<=[a-z])(?=[A-Z0-9])|(?<=[A-Z\d])(?=[A-Z][a-z])", "_", call.name).lower()
    traits = _TRAITS[call.effect]

    def definition() -> OpDef:
        return dataclasses.replace(CallOp.get_irdl_definition(), name=name, traits=traits)

    summary = f"`{call.name}({call.forms})`" + (f", giving {call.result}." if call.result else ".")
    members = {"name": name, "CALL": call, "traits": traits, "get_irdl_definition": staticmethod(definition)}
    return type(f"{call.name}Op", (CallOp,), {**members, "__doc__": summary, "__module__": __name__})


OPS = {name: _op_class(call) for name, call in CALLS.items()}
"""The op of each call, by the call's name."""


@irdl_op_definition
class ScopeOp(AscOp):
    """A C++ block. With `core "AIC"` or `core "AIV"`, only that kind of core runs it."""

    name = "ascendc.scope"
    core = opt_prop_def(StringAttr)
    body = region_def("single_block")
    traits = traits_def(NoTerminator(), RecursiveMemoryEffect())
    CLAUSES: ClassVar = {"core": StringAttr}

    def verify_(self) -> None:
        if self.core and self.core.data not in ("AIC", "AIV"):
            raise VerifyException("a core is AIC or AIV")
        if self.body.block.args:
            raise VerifyException("a scope has no arguments")
