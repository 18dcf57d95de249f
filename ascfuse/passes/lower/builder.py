"""`KernelBuilder`: Ascend C as a programmer would write it, built as `ascendc` ops."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TypeAlias

from xdsl.dialects.builtin import i64
from xdsl.ir import Attribute, SSAValue

from ascfuse.dialects.asc.attributes import FLOATS, NumberAttr
from ascfuse.dialects.ascendc.arguments import HOLE, Argument, Arguments, Array, Enum, Fields, Hole, Scalar
from ascfuse.dialects.ascendc.ops import OPS
from ascfuse.dialects.ascendc.types import (
    GlobalType,
    LocalType,
    ObjectType,
    PipeType,
    QueueType,
    TBufType,
    object_type,
)
from ascfuse.passes.lower.scalars import ScalarBuilder
from ascfuse.sizes import Expr, Size, floordiv
from ascfuse.target.instructions import TYPE_BYTES
from ascfuse.target.numbers import wrapped

__all__ = ["Enum", "KernelBuilder", "Number", "Ref", "Struct"]


@dataclass(frozen=True, slots=True)
class Ref:
    """A place in a local or global tensor. Making one creates no op."""

    tensor: SSAValue
    dtype: str
    offset: Size = 0
    """In elements of `dtype`."""

    def __getitem__(self, offset: Size) -> Ref:
        return Ref(self.tensor, self.dtype, self.offset + offset)

    def cast(self, dtype: str) -> Ref:
        """The same place, read as another type. It must be aligned for that type."""
        return Ref(self.tensor, dtype, floordiv(self.offset * TYPE_BYTES[self.dtype], TYPE_BYTES[dtype]))


@dataclass(frozen=True, slots=True)
class Number:
    """A scalar argument of an element type. A float is rounded to it, and an integer wraps."""

    value: float | Size | SSAValue
    dtype: str


class Struct:
    """One of the API's parameter structs. The printer knows a templated one's type from the tensor before it."""

    __slots__ = ("fields", "name")

    def __init__(self, name: str, *fields: Operand) -> None:
        self.name, self.fields = name, fields


Operand: TypeAlias = "Ref | Size | bool | str | Number | Enum | Struct | SSAValue | list[Operand]"
"""A list is an array: the bits of a mask, the paddings of `LoadData`, the tensors of `TransDataTo5HD`."""


class KernelBuilder(ScalarBuilder):
    """Adds the calls of the API to the sizes and control flow of a `ScalarBuilder`."""

    def __init__(self, free_symbol: Callable[[str], SSAValue]) -> None:
        super().__init__(free_symbol)
        self._pipe: SSAValue | None = None

    def call(self, function: str, *arguments: Operand, template: Sequence[str | int] = ()) -> None:
        """Any row of the dialect's table, with the arguments in the API's order. A method's object comes first."""
        self._build(function, arguments, template)

    def result(
        self, function: str, name: str, type: Attribute, *arguments: Operand, template: Sequence[str | int] = ()
    ) -> SSAValue:
        """A call that gives a value, which is kept in a variable if `name` is not empty."""
        return self._build(function, arguments, template, type, name)[0]

    def number(
        self, function: str, name: str, *arguments: Operand, template: Sequence[str] = (), high: float = math.inf
    ) -> Expr:
        """A call that gives an integer from 0 to `high`: `GetSubBlockIdx`, `AllocEventID`..."""
        return self.bind(name, self.result(function, name, i64, *arguments, template=template), 0, high)

    def comment(self, text: str) -> None:
        self.call("Comment", text)

    # Memory

    def pipe(self) -> SSAValue:
        """The kernel's one `TPipe`."""
        if self._pipe is None:
            with self.at_top():
                self._pipe = self.result("Declare", "pipe", object_type(PipeType))
        return self._pipe

    def queue(self, name: str, position: str | tuple[str, str], depth: int, buffers: Size, bytes: Size) -> SSAValue:
        """A `TQue`, or with two positions a `TQueBind`."""
        positions = [position] if isinstance(position, str) else position
        queue = self.result("Declare", name, object_type(QueueType, *map(str.upper, positions), str(depth)))
        self.call("InitBuffer", self.pipe(), queue, buffers, bytes)
        return queue

    def buffer(self, name: str, bytes: Size, position: str = "VECCALC") -> SSAValue:
        buffer = self.result("Declare", name, object_type(TBufType, position))
        self.call("InitBuffer", self.pipe(), buffer, bytes)
        return buffer

    def global_tensor(self, name: str, address: SSAValue, dtype: str) -> Ref:
        tensor = self._tensor("Declare", name, GlobalType, dtype)
        self.call("SetGlobalBuffer", tensor, address)
        return tensor

    def get(self, buffer: SSAValue, dtype: str, name: str) -> Ref:
        return self._tensor("Get", name, LocalType, dtype, buffer)

    def alloc(self, queue: SSAValue, dtype: str, name: str) -> Ref:
        return self._tensor("AllocTensor", name, LocalType, dtype, queue)

    def dequeue(self, queue: SSAValue, dtype: str, name: str) -> Ref:
        return self._tensor("DeQue", name, LocalType, dtype, queue)

    def enqueue(self, queue: SSAValue, ref: Ref) -> None:
        self.call("EnQue", queue, ref.tensor)

    def free(self, queue: SSAValue, ref: Ref) -> None:
        self.call("FreeTensor", queue, ref.tensor)

    def view(self, name: str, ref: Ref) -> Ref:
        """A variable for a place, so that calls read well."""
        kind = GlobalType if isinstance(ref.tensor.type, GlobalType) else LocalType
        return self._tensor("View", name, kind, ref.dtype, ref)

    def value(self, name: str, ref: Ref, index: Size = 0) -> Size:
        """`GetValue` of an integer tensor."""
        value = self.result("GetValue", name, i64, Ref(ref.tensor, ref.dtype), ref.offset + index)
        return self.bind(name, value, -math.inf, math.inf)

    # Synchronisation

    def barrier(self, pipe: str) -> None:
        self.call("PipeBarrier", template=[f"PIPE_{pipe}"])

    def sync(self, source: str, target: str) -> None:
        """Makes the pipe `target` wait for all that `source` has been given."""
        event = f"HardEvent::{source}_{target}"
        id = self.result("FetchEventID", f"event_{source.title()}_to_{target.title()}", i64, self.pipe(), Enum(event))
        self.call("SetFlag", id, template=[event])
        self.call("WaitFlag", id, template=[event])

    def _tensor(self, function: str, name: str, kind: type[ObjectType], dtype: str, *arguments: Operand) -> Ref:
        return Ref(self.result(function, name, object_type(kind, dtype), *arguments), dtype)

    def _build(
        self,
        function: str,
        arguments: Sequence[Operand],
        template: Sequence[str | int],
        type: Attribute | None = None,
        name: str = "",
    ) -> Sequence[SSAValue]:
        operands: list[SSAValue] = []
        values = tuple([self._argument(argument, operands) for argument in arguments])
        return self.add(OPS[function](Arguments(values, tuple(map(str, template))), operands, type, name)).results

    def _argument(self, argument: Operand, operands: list[SSAValue]) -> Argument:
        """What the attribute holds of an argument. The rest is appended to `operands`."""
        if isinstance(argument, (int, Enum, str)):
            return argument
        if isinstance(argument, Ref):
            operands.append(argument.tensor)
            type = argument.tensor.type
            assert isinstance(type, ObjectType)
            cast = None if type.data[0] == argument.dtype else argument.dtype
            if isinstance(argument.offset, int):
                return Hole(cast, argument.offset)
            operands.append(self.integer(argument.offset))
            return Hole(cast, HOLE)
        if isinstance(argument, Struct):
            fields = tuple([self._argument(field, operands) for field in argument.fields])
            return Fields(argument.name.partition("<")[0], fields)
        if isinstance(argument, Number):
            if isinstance(argument.value, int | float):
                return Scalar(argument.dtype, _literal(argument.value, argument.dtype))
            self._argument(argument.value, operands)
            return Scalar(argument.dtype, HOLE)
        if isinstance(argument, list):
            return Array(tuple([self._argument(item, operands) for item in argument]))
        operands.append(self.integer(argument) if isinstance(argument, Expr) else argument)
        return HOLE


def _literal(value: float, dtype: str) -> str:
    if dtype in FLOATS:
        return NumberAttr.of(float(value)).data
    bits = 8 * TYPE_BYTES[dtype]
    return str(int(value) % 2**bits if dtype[0] == "u" else wrapped(int(value), bits))
