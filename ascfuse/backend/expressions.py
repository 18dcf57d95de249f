"""C++ expressions: integer arithmetic with no more parentheses than a reader needs, and exact constants."""

from __future__ import annotations

import math
import struct
from collections.abc import Sequence
from typing import NamedTuple

from xdsl.dialects.builtin import IntegerAttr, i1, i64
from xdsl.ir import Operation

from ascfuse.dialects.asc.attributes import FLOATS
from ascfuse.dialects.ascendc.types import C_TYPES
from ascfuse.errors import Error
from ascfuse.target.numbers import rounded

PRIMARY, UNARY, PRODUCT, SUM, ORDER, EQUALITY, AND, OR, CONDITIONAL = range(9)
"""How loosely an expression binds."""


class Code(NamedTuple):
    text: str
    level: int = PRIMARY
    narrow: bool = False
    """Its C++ type is `int` or `bool`, so it must be widened before arithmetic with another such."""

    def within(self, level: int) -> str:
        return self.text if self.level <= level else f"({self.text})"

    @property
    def wide(self) -> Code:
        return Code(f"static_cast<int64_t>({self.text})") if self.narrow else self


_ARITHMETIC = {
    "arith.addi": ("+", SUM),
    "arith.subi": ("-", SUM),
    "arith.muli": ("*", PRODUCT),
    "arith.divsi": ("/", PRODUCT),
    "arith.remsi": ("%", PRODUCT),
}
_LOGIC = {"arith.andi": ("&&", AND), "arith.ori": ("||", OR)}
_COMPARISONS = ("==", "!=", "<", "<=", ">", ">=")
HELPERS = {
    "arith.minsi": "min_of",
    "arith.maxsi": "max_of",
    "arith.ceildivui": "ceil_div",
    "arith.ceildivsi": "ceil_div_signed",
    "arith.floordivsi": "floor_div",
}
"""The ops that are calls of small functions, which the frames define."""

_OPPOSITES = {"==": "!=", "!=": "==", "<": ">=", "<=": ">", ">": "<=", ">=": "<"}


def integer(value: int) -> Code:
    if abs(value) >= 2**63 - 1 and value < 2**63:
        return Code({2**63 - 1: "INT64_MAX", 1 - 2**63: "(-INT64_MAX)", -(2**63): "INT64_MIN"}[value])
    text = f"{value:#x}u" if value >= 2**63 else str(value)
    return Code(text, UNARY if value < 0 else PRIMARY, abs(value) < 2**31)


def arithmetic(op: Operation, operands: Sequence[Code]) -> Code:
    """The value of an `arith` op on i64 or i1."""
    name, type = op.name, op.results[0].type
    is_condition = type is not i64 and type != i64
    if is_condition and type != i1:
        raise Error("arithmetic in Ascend C functions is on i64 and i1", op)
    if name == "arith.constant" and isinstance(value := op.properties["value"], IntegerAttr):
        return Code("true" if value.value.data else "false", narrow=True) if is_condition else integer(value.value.data)
    if name in _ARITHMETIC and not is_condition:
        (sign, level), (a, b) = _ARITHMETIC[name], operands
        a = a.wide if b.narrow else a
        if sign == "-" and a.text == "0":
            return Code(f"-{b.within(PRIMARY)}", UNARY)
        return Code(f"{a.within(level)} {sign} {b.within(level - 1)}", level)
    if name in HELPERS and not is_condition:
        return Code(f"{HELPERS[name]}({operands[0].text}, {operands[1].text})")
    if name in _LOGIC and is_condition:
        sign, level = _LOGIC[name]
        return Code(f" {sign} ".join(x.text if x.level == level else x.within(EQUALITY) for x in operands), level, True)
    if name == "arith.xori" and is_condition and operands[1].text == "true":
        return negation(operands[0])
    if name == "arith.cmpi" and (sign := _comparison(op)):
        return _compared(sign, operands)
    if name == "arith.select":
        test, a, b = (x.within(OR) for x in operands)
        return Code(f"{test} ? {a} : {b}", CONDITIONAL, operands[1].narrow and operands[2].narrow)
    if name == "arith.extui" and op.operands[0].type == i1:
        return operands[0]
    raise Error(f"{name} cannot be printed as Ascend C in this form", op)


def negation(test: Code) -> Code:
    """`!test`, or the opposite comparison if `test` is a simple one."""
    if test.level == UNARY and test.text.startswith("!"):
        return Code(test.text[1:], narrow=True)
    words = test.text.split(" ")
    signs = [index for index, word in enumerate(words) if word in _OPPOSITES]
    if test.level in (ORDER, EQUALITY) and len(signs) == 1:
        words[signs[0]] = _OPPOSITES[words[signs[0]]]
        return test._replace(text=" ".join(words))
    return Code(f"!{test.within(UNARY)}", UNARY, True)


def _comparison(op: Operation) -> str | None:
    predicate = op.properties["predicate"]
    assert isinstance(predicate, IntegerAttr)
    return _COMPARISONS[predicate.value.data] if predicate.value.data < len(_COMPARISONS) else None


def _compared(sign: str, operands: Sequence[Code]) -> Code:
    level = EQUALITY if sign in ("==", "!=") else ORDER
    return Code(f" {sign} ".join(x.within(SUM) for x in operands), level, True)


def converted(value: Code, source: str, dtype: str) -> str:
    """A run-time scalar as `dtype`. The scalar unit converts only between signed integers, float and half."""
    if source == dtype:
        return value.text
    text = value.wide.text if dtype in FLOATS else value.text
    if (dtype == "f16" or source == "f16") and "f32" not in (source, dtype):
        text = f"static_cast<float>({text})"
    if source in FLOATS and dtype[0] == "u":
        text = f"static_cast<int64_t>({text})"
    return f"static_cast<{C_TYPES[dtype]}>({text})"


def constant(value: float, dtype: str) -> str:
    """A constant that has exactly the type `dtype`, with no `double` and no scalar arithmetic on bf16."""
    if dtype not in FLOATS:
        text = "INT32_MIN" if (value, dtype) == (-(2**31), "i32") else integer(int(value)).text
        return text if dtype == "i32" else f"{text}u" if dtype == "u32" else f"{C_TYPES[dtype]}({text})"
    value = rounded(float(value), dtype)
    if dtype == "bf16" or not math.isfinite(value):
        bits = int.from_bytes(struct.pack(">e" if dtype == "f16" else ">f", value)[: 4 if dtype == "f32" else 2])
        return f"from_bits<{C_TYPES[dtype]}>({bits:#x}u /* {value:g} */)"
    digits = next(text for count in range(1, 10) if rounded(float(text := f"{value:.{count}g}"), "f32") == value)
    literal = f"{float(digits)!r}f"
    return literal if dtype == "f32" else f"half({literal})"
