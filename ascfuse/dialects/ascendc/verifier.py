"""Checks an op against the forms in its row of the table."""

from __future__ import annotations

import re
from collections.abc import Sequence

from xdsl.dialects.builtin import f16, f32, i1, i64
from xdsl.ir import Attribute
from xdsl.utils.exceptions import VerifyException

from ascfuse.dialects.asc.attributes import FLOATS, BufferType, NumberAttr
from ascfuse.dialects.ascendc import types
from ascfuse.dialects.ascendc.arguments import HOLE, Argument, Arguments, Array, Enum, Fields, Hole, Scalar
from ascfuse.dialects.ascendc.calls import ENUMS, STRUCTS, Call
from ascfuse.target.instructions import INSTRUCTIONS

SCALAR_TYPES = {"f16": f16, "f32": f32}
"""What `GetValue` gives for floats. Every integer becomes an i64."""

_CLASSES: dict[str, type | tuple[type, ...]] = {
    "local": types.LocalType,
    "global": types.GlobalType,
    "tensor": (types.LocalType, types.GlobalType),
    "queue": types.QueueType,
    "tbuf": types.TBufType,
    "pipe": types.PipeType,
    "address": types.AddressType,
    "object": (types.GlobalType, types.QueueType, types.TBufType, types.PipeType),
    "buffer": BufferType,
}


def verify_call(call: Call, arguments: Arguments, operands: Sequence[Attribute], results: Sequence[Attribute]) -> None:
    template = ", ".join(arguments.template)
    if not re.fullmatch(call.template or r"[\w:, ]*", template, re.ASCII):
        raise VerifyException(f"the template arguments of {call.name} must match {call.template or 'C++ names'}")
    forms = [form.split() for form in call.forms.split("|")]
    for form in forms:
        match = _Match(operands)
        if match.all(form, arguments.values) and next(match.operands, None) is None:
            break
    else:
        raise VerifyException(f"{call.name} takes {' or '.join(_spelled(form) for form in forms)}")
    dtypes = sorted(match.shared)
    if len(dtypes) > 1:
        raise VerifyException(f"{call.name} cannot mix {' and '.join(dtypes)}")
    if call.name in INSTRUCTIONS and dtypes[0] not in (allowed := INSTRUCTIONS[call.name].types):
        raise VerifyException(f"{call.name} takes {', '.join(allowed)}; not {dtypes[0]}")
    if len(results) != bool(call.result) or (results and not _is_result(call.result, results[0], match.dtype)):
        raise VerifyException(f"the result of {call.name} must be: {call.result or 'none'}")


def _spelled(form: Sequence[str]) -> str:
    slots = (f"{slot}({STRUCTS[slot].strip('| ')})" if slot in STRUCTS else slot for slot in form)
    return f"({', '.join(slots)})"


def _is_result(slot: str, type: Attribute, dtype: str | None) -> bool:
    if slot == "scalar" and dtype is None:
        return type in (i1, i64)
    if slot in ("i64", "scalar"):
        return type == SCALAR_TYPES.get(dtype or "", i64) and dtype != "bf16"
    if not isinstance(type, _CLASSES[slot.removeprefix("any_")]):
        return False
    return slot != "tensor" or (isinstance(type, types.ObjectType) and type.data == (dtype,))


def _fits(value: int, dtype: str) -> bool:
    bits = int(dtype[1:])
    return 0 <= value < 2**bits if dtype[0] == "u" else -(2 ** (bits - 1)) <= value < 2 ** (bits - 1)


class _Match:
    """One attempt to read arguments as a form. It consumes the operands' types as it meets their holes."""

    def __init__(self, operands: Sequence[Attribute]) -> None:
        self.operands = iter(operands)
        self.dtype: str | None = None
        """The element type of the last tensor."""
        self.shared: set[str] = set()

    def all(self, slots: Sequence[str], arguments: Sequence[Argument]) -> bool:
        return len(slots) == len(arguments) and all(map(self.one, slots, arguments))

    def one(self, slot: str, argument: Argument) -> bool:
        match argument:
            case Hole():
                return self.hole(slot, argument)
            case Scalar(dtype, value):
                return slot == "T" and self.dtype in (dtype, None) and self.scalar(dtype, value)
            case Enum(text):
                return bool(re.fullmatch("MASK_PLACEHOLDER" if slot == "mask" else ENUMS.get(slot, ""), text))
            case Fields(struct, fields):
                forms = [form.split() for form in STRUCTS.get(struct, "").split("|")] if slot == struct else []
                return any(self.all(form, fields) for form in forms)
            case Array(items):
                item, bracket, length = ("u64[2]" if slot == "mask" else slot).rstrip("]").partition("[")
                return bool(bracket) and self.all([item] * int(length or len(items)), items)
            case str():
                return slot in ("text", "fact")
            case bool():
                return slot in ("bool", "condition")
            case _ if slot == "mask":
                return 1 <= argument < 2**31
            case _ if slot == "bool":
                return argument in (0, 1)
            case _:
                field = "i64" if slot in ("value", "fact") else slot
                return field in types.C_TYPES and _fits(argument, field)

    def hole(self, slot: str, hole: Hole) -> bool:
        type = next(self.operands, None)
        kind = _CLASSES.get(slot.removeprefix("any_"))
        if isinstance(type, types.LocalType | types.GlobalType) and kind and isinstance(type, kind):
            self.dtype = hole.cast or type.data[0]
            if not slot.startswith("any_"):
                self.shared.add(self.dtype)
            return self.one("u64", hole.offset)
        if hole != HOLE:
            return False
        if kind:
            return isinstance(type, kind)
        if slot in ("condition", "bool"):
            return type in (i1, i64)
        if slot == "value" and isinstance(type, types.AddressType):
            return True
        return type == i64 and (slot in types.C_TYPES or slot in ("mask", "value"))

    def scalar(self, dtype: str, value: str | Hole) -> bool:
        if isinstance(value, Hole):
            return next(self.operands, None) in (i64, *SCALAR_TYPES.values()) and dtype != "bf16"
        number = NumberAttr(value).value
        if dtype in FLOATS:
            return isinstance(number, float) or abs(number) < 2**1023
        return isinstance(number, int) and _fits(number, dtype)
