"""Prints the body of a function as C++. Every decision has been made: this only chooses names and line breaks."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence

from xdsl.dialects import func, scf
from xdsl.dialects.builtin import ArrayAttr, StringAttr, i1, i64
from xdsl.ir import Attribute, Block, Operation, SSAValue

from ascfuse.backend import expressions
from ascfuse.backend.expressions import PRIMARY, SUM, Code
from ascfuse.backend.names import Namespace, comment_text, variable_name
from ascfuse.dialects.asc.attributes import NumberAttr
from ascfuse.dialects.ascendc import types
from ascfuse.dialects.ascendc.arguments import Argument, Array, Enum, Fields, Hole, Scalar
from ascfuse.dialects.ascendc.calls import LATE_FIELDS, STRUCTS
from ascfuse.dialects.ascendc.ops import NAMES, TASK, CallOp, ScopeOp
from ascfuse.dialects.ascendc.types import C_TYPES
from ascfuse.errors import Error

WIDTH = 120
INDENT = "    "
MAX_INLINED = 80
MAX_REPEATED = 32
"""An expression longer than this that is used twice gets a variable, as does any longer than MAX_INLINED."""

_SCALARS = {"i64": "int64_t", "i1": "bool", "f32": "float", "f16": "half"}


def c_type(type: Attribute, at: Operation) -> str:
    match type:
        case types.LocalType() | types.GlobalType():
            return f"{'Local' if isinstance(type, types.LocalType) else 'Global'}Tensor<{C_TYPES[type.data[0]]}>"
        case types.QueueType():
            *positions, depth = type.data
            return f"TQue{'Bind' * (len(positions) - 1)}<{''.join(f'TPosition::{x}, ' for x in positions)}{depth}>"
        case types.TBufType():
            return f"TBuf<TPosition::{type.data[0]}>"
        case types.PipeType():
            return "TPipe"
        case types.AddressType():
            return "GM_ADDR"
    if (name := _scalar_name(type)) not in _SCALARS:
        raise Error(f"Ascend C has no type for {type}", at)
    return _SCALARS[name]


def _scalar_name(type: Attribute) -> str:
    return "i64" if type == i64 else "i1" if type == i1 else type.name


def wrapped(line: str, indent: str) -> list[str]:
    """Breaks a long line after its least nested commas or operators."""
    lines: list[str] = []
    line = indent + line
    while len(line) > WIDTH and '"' not in line:
        depth, breaks = 0, []
        for match in re.finditer(r"[()\[\]{}]|(?<! )<|(?<![ -])>|,(?= )| (?:[-+?:]|&&|\|\|)(?= )", line[:WIDTH]):
            depth += (match[0] in "([{<") - (match[0] in ")]}>")
            if match[0][0] in ", " and match.start() > len(indent) + 2 * len(INDENT):
                breaks.append((match.start() > WIDTH // 3, -depth, match[0] == ",", match.end()))
        if not breaks:
            break
        cut = max(breaks)[-1]
        lines.append(line[:cut])
        line = indent + INDENT + line[cut + 1 :]
    return [*lines, line]


class BodyPrinter:
    """Prints device code. Pure arithmetic is inlined where it is used, which is safe as every variable is constant."""

    def __init__(self, function: func.FuncOp, callees: dict[str, tuple[str, func.FuncOp]]) -> None:
        """`callees` has the C name of each device function printed so far."""
        if len(function.body.blocks) != 1:
            raise Error("a function must have one block", function)
        self.function = function
        self.callees = callees
        self.lines: list[str] = []
        self.values: dict[SSAValue, Code] = {}
        self.names = Namespace()
        self.indent = INDENT
        self._dtype = "f32"
        """The element type of the last tensor argument."""

    def parameters(self) -> str:
        block = self.function.body.block
        names = self._name_arguments(self.function, block, "arg")
        return ", ".join(f"{c_type(x.type, self.function)} {name}" for x, name in zip(block.args, names, strict=True))

    def body(self) -> str:
        self.block(self.function.body.block)
        return "\n".join(self.lines)

    def line(self, text: str) -> None:
        if len(text) + len(self.indent) > WIDTH:
            self.lines += wrapped(text, self.indent)
        else:
            self.lines.append(self.indent + text)

    def _paragraph(self) -> None:
        """Leaves a blank line, unless this is the start of a block or follows a comment."""
        if self.lines and (last := self.lines[-1].strip()) and not last.endswith("{") and not last.startswith("//"):
            self.lines.append("")

    def declare(self, value: SSAValue, name: str, initial: str | None) -> None:
        variable = self.names.claim(variable_name(name))
        qualifier = "" if isinstance(value.type, types.ObjectType) else "const "
        self.line(f"{qualifier}{self.type_of(value.type)} {variable}{f' = {initial}' if initial else ''};")
        self.values[value] = Code(variable, narrow=value.type is not i64 and value.type == i1)

    def type_of(self, type: Attribute) -> str:
        return c_type(type, self.function)

    def define(self, op: Operation, code: Code, name: str = "") -> None:
        """Makes `code` the value of a pure op: through a variable if it has a name, or would be hard to read."""
        result = op.results[0]
        is_long = len(code.text) > MAX_REPEATED and (
            (user := result.get_user_of_unique_use()) is None
            or (len(code.text) > MAX_INLINED and user.name != "ascendc.let")
        )
        if name or is_long:
            self.declare(result, name or "t", code.text)
        else:
            self.values[result] = code

    def code(self, value: SSAValue) -> Code:
        if value not in self.values:
            raise Error("a value is used before it is defined, or outside its scope", self.function)
        return self.values[value]

    def block(self, block: Block) -> None:
        for op in block.ops:
            if isinstance(op, CallOp):
                self.call(op)
            elif op.name.startswith("arith."):
                self.define(op, expressions.arithmetic(op, [self.code(value) for value in op.operands]))
            elif isinstance(op, func.ReturnOp):
                self.returns(op)
            elif not isinstance(op, scf.YieldOp):
                self._control(op)

    def returns(self, op: func.ReturnOp) -> None:
        if op.operands:
            raise Error("this function cannot return a value", op)

    def _control(self, op: Operation) -> None:
        if op.results:
            raise Error(f"{op.name} with results cannot be printed as Ascend C", op)
        if self.indent == INDENT and not isinstance(op, scf.IfOp):
            self._paragraph()
        with self.names.scope():
            if isinstance(op, scf.ForOp):
                start, stop, step = (self.code(value) for value in op.operands)
                (i,) = self._name_arguments(op, op.body.block, "i")
                advance = f"++{i}" if step.text == "1" else f"{i} += {step.text}"
                self._nested(f"for (int64_t {i} = {start.text}; {i} < {stop.within(SUM)}; {advance}) {{", op.body.block)
            elif isinstance(op, scf.IfOp):
                self._nested(f"if ({self.code(op.cond).text}) {{", op.true_region.block)
                if op.false_region.blocks:
                    self._nested("} else {", op.false_region.block)
            elif isinstance(op, ScopeOp):
                self._nested(f"if ASCEND_IS_{op.core.data} {{" if op.core else "{", op.body.block)
            else:
                raise Error(f"{op.name} cannot be printed as Ascend C", op)
        self.line("}")

    def _nested(self, opening: str, block: Block) -> None:
        self.line(opening)
        outer, self.indent = self.indent, self.indent + INDENT
        self.block(block)
        self.indent = outer

    def _name_arguments(self, op: Operation, block: Block, default: str) -> list[str]:
        given = op.attributes.get(NAMES)
        wanted = [x.data for x in given if isinstance(x, StringAttr)] if isinstance(given, ArrayAttr) else []
        names = [self.names.claim(variable_name((wanted[x.index :] or [default])[0])) for x in block.args]
        self.values.update({x: Code(name) for x, name in zip(block.args, names, strict=True)})
        return names

    # Calls

    def call(self, op: CallOp) -> None:
        call, (values, template) = op.CALL, op.arguments.data
        name = op.variable.data if op.variable else ""
        if call.style == "statement":
            self.statement(op, name)
            return
        arguments = self.arguments(op, values)
        if call.name == "SetGlobalBuffer":
            arguments[1] = f"reinterpret_cast<__gm__ {C_TYPES[self._dtype]} *>({arguments[1]})"
        elif call.name == "GatherMask":
            arguments.append(self._local("uint64_t", "kept", " = 0"))
        elif op.results and isinstance(type := op.results[0].type, types.LocalType):
            template = (C_TYPES[type.data[0]],)
        callee = f"{arguments.pop(0)}.{call.name}" if call.style == "method" else call.name
        text = f"{callee}<{', '.join(template)}>" if template else callee
        text = f"{text}({', '.join(arguments)})"
        if not op.results:
            self.line(f"{text};")
        elif call.effect == "none":
            self.define(op, Code(text), name)
        else:
            self.declare(op.results[0], name or "t", text)

    def statement(self, op: CallOp, name: str) -> None:
        values = op.arguments.data.values
        match op.CALL.name:
            case "Declare":
                self.declare(op.results[0], name or "object", None)
            case "Let" | "View":
                self.declare(op.results[0], name or "t", self.arguments(op, values)[0])
            case "Comment":
                self._paragraph()
                self.lines.append(f"{self.indent}// {comment_text(str(values[0]))}".rstrip())
            case "Invoke":
                callee, arguments = self.invocation(op, is_entry=False)
                self.line(f"{callee}({', '.join(arguments)});")
            case _:
                raise Error(f"{op.name} cannot stand in this function", op)

    def invocation(self, op: CallOp, is_entry: bool) -> tuple[str, list[str]]:
        """The device function that an op names first, and the op's other arguments."""
        symbol, *leading, passed = op.arguments.data.values
        assert isinstance(symbol, str) and isinstance(passed, Array)
        name, callee = self.callees.get(symbol, ("", None))
        if callee is None or (task_of(callee) != "inline") != is_entry:
            raise Error(f"there is no {'entry' if is_entry else 'inline function'} @{symbol} before this op", op)
        operands = iter(op.operands[sum(isinstance(x, Hole) for x in leading) :])
        if [next(operands).type if isinstance(x, Hole) else i64 for x in passed.items] != [
            *callee.body.block.arg_types
        ]:
            raise Error(f"these are not the arguments that @{symbol} takes", op)
        return name, self.arguments(op, [*leading, *passed.items])

    def arguments(self, op: CallOp, values: Sequence[Argument]) -> list[str]:
        operands = iter(op.operands)
        return [self._argument(value, operands) for value in values]

    def _argument(self, argument: Argument, operands: Iterator[SSAValue]) -> str:
        if isinstance(argument, int):
            return str(argument).lower() if abs(argument) < 2**62 else expressions.integer(argument).text
        if isinstance(argument, Hole):
            code = self.code(value := next(operands))
            if not isinstance(value.type, types.LocalType | types.GlobalType):
                return code.text
            self._dtype = argument.cast or value.type.data[0]
            text = code.within(PRIMARY) + (f".ReinterpretCast<{C_TYPES[argument.cast]}>()" if argument.cast else "")
            return f"{text}[{self._argument(argument.offset, operands)}]" if argument.offset else text
        if isinstance(argument, Fields):
            struct = argument.struct + f"<{C_TYPES[self._dtype]}>" * STRUCTS[argument.struct].endswith("T")
            fields = [self._argument(field, operands) for field in argument.fields]
            if not (late := LATE_FIELDS.get((struct, len(fields)))):
                return f"{struct}({', '.join(fields)})"
            variable = self._local(struct, "params", f"({', '.join(fields[:-1])})")
            self.line(f"{variable}.{late} = {fields[-1]};")
            return variable
        if isinstance(argument, Scalar):
            if isinstance(argument.value, str):
                return expressions.constant(NumberAttr(argument.value).value, argument.dtype)
            code = self.code(value := next(operands))
            return expressions.converted(code, _scalar_name(value.type), argument.dtype)
        if isinstance(argument, Array):
            return self._array(argument.items, operands)
        return argument.text if isinstance(argument, Enum) else argument

    def _array(self, items: Sequence[Argument], operands: Iterator[SSAValue]) -> str:
        """The API takes arrays by address, so each needs a variable. Its length tells which kind it is."""
        texts = [self._argument(item, operands) for item in items]
        type, name = {2: ("uint64_t", "mask"), 4: ("uint8_t", "padding")}.get(len(items), ("", "blocks"))
        if type:
            texts = [
                x if isinstance(item, int) else f"static_cast<{type}>({x})"
                for x, item in zip(texts, items, strict=True)
            ]
        type = type or f"LocalTensor<{C_TYPES[self._dtype]}>"
        return self._local(type, name, f"[{len(items)}] = {{{', '.join(texts)}}}")

    def _local(self, type: str, name: str, rest: str) -> str:
        variable = self.names.claim(name)
        self.line(f"{type} {variable}{rest};")
        return variable


def task_of(function: func.FuncOp) -> str | None:
    """The task type of an entry, "inline" for other device code, and None for host code."""
    task = function.attributes.get(TASK)
    return task.data if isinstance(task, StringAttr) else None
