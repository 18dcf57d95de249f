"""The ops that make, move and reduce tensors. Operands line up by the names of their axes, never by position."""

from __future__ import annotations

from collections.abc import Sequence
from typing import ClassVar

from xdsl.dialects.builtin import StringAttr, UnitAttr
from xdsl.ir import SSAValue
from xdsl.irdl import (
    irdl_op_definition,
    operand_def,
    opt_prop_def,
    prop_def,
    result_def,
    traits_def,
    var_operand_def,
)
from xdsl.traits import MemoryReadEffect, MemoryWriteEffect, Pure
from xdsl.utils.exceptions import VerifyException

from ascfuse.dialects.asc.attributes import (
    BITS,
    FLOATS,
    AxesAttr,
    BufferType,
    NumberAttr,
    QueueAttr,
    SizeAttr,
    SizesAttr,
    TensorType,
    axes_of,
    dtype_of,
    tensor_type,
)
from ascfuse.dialects.asc.syntax import AscOp
from ascfuse.sizes import Size


def require(condition: object, message: str) -> None:
    if not condition:
        raise VerifyException(message)


class ViewOp(AscOp):
    """An access to global memory: the element at a point is at `offset + sum(coordinate * stride)`."""

    strides = prop_def(SizesAttr)
    """In elements, one for each axis of the tensor. A stride may be negative."""
    offset = opt_prop_def(SizeAttr)
    queue = opt_prop_def(QueueAttr)
    CLAUSES: ClassVar = {"strides": SizesAttr, "offset": SizeAttr, "queue": QueueAttr}

    @property
    def memory(self) -> SSAValue:
        """The buffer."""
        return self.operands[0]

    @property
    def tensor(self) -> SSAValue:
        """The value loaded or stored."""
        return self.results[0]

    @property
    def start(self) -> Size:
        return self.offset.data if self.offset else 0

    @property
    def stride_of(self) -> dict[str, Size]:
        return dict(zip(axes_of(self.tensor), self.strides.data, strict=True))

    def verify_(self) -> None:
        rank, dtype = len(axes_of(self.tensor)), dtype_of(self.tensor)
        require(len(self.strides.data) == rank, f"expected {rank} strides, one for each axis")
        held = dtype_of(self.memory)
        require(dtype == held or (dtype, held) == ("i8", "i1"), f"the tensor holds {dtype}, but the buffer {held}")
        position = "vecin" if self.results else "vecout"
        require(not self.queue or self.queue.data.position == position, f"the queue of {self.name} must be {position}")


def _view(strides: Sequence[Size], offset: Size) -> dict[str, SizesAttr | SizeAttr | None]:
    return {"strides": SizesAttr(tuple(strides)), "offset": None if offset == 0 else SizeAttr(offset)}


@irdl_op_definition
class LoadOp(ViewOp):
    """Reads a view of a buffer. Reshapes, slices, flips and permutations of an input are all just views."""

    name = "asc.load"
    buffer = operand_def(BufferType)
    result = result_def(TensorType)
    traits = traits_def(MemoryReadEffect())

    def __init__(self, buffer: SSAValue, axes: Sequence[str], strides: Sequence[Size], offset: Size = 0) -> None:
        self.fill([buffer], tensor_type(tuple(axes), dtype_of(buffer)), (), **_view(strides, offset))


@irdl_op_definition
class StoreOp(ViewOp):
    """Writes a tensor to a view of a result or of the workspace."""

    name = "asc.store"
    value = operand_def(TensorType)
    buffer = operand_def(BufferType)
    traits = traits_def(MemoryWriteEffect())

    def __init__(self, value: SSAValue, buffer: SSAValue, strides: Sequence[Size], offset: Size = 0) -> None:
        self.fill([value, buffer], None, (), **_view(strides, offset))

    @property
    def memory(self) -> SSAValue:
        return self.operands[1]

    @property
    def tensor(self) -> SSAValue:
        return self.operands[0]


@irdl_op_definition
class GatherOp(ViewOp):
    """A load whose address also grows by `index * step` for each index tensor.

    An index that is negative, or not below its bound, stops the kernel. A `resident` gather copies the indexed range
    to UB and picks elements there; any other copies each run of elements that shares its indices.
    """

    name = "asc.gather"
    buffer = operand_def(BufferType)
    indices = var_operand_def(TensorType)
    steps = prop_def(SizesAttr)
    bounds = prop_def(SizesAttr)
    resident = opt_prop_def(UnitAttr)
    result = result_def(TensorType)
    traits = traits_def(MemoryReadEffect())
    CLAUSES: ClassVar = {"steps": SizesAttr, "bounds": SizesAttr, **ViewOp.CLAUSES, "resident": UnitAttr}

    def __init__(
        self,
        buffer: SSAValue,
        indices: Sequence[tuple[SSAValue, Size, Size]],
        axes: Sequence[str],
        strides: Sequence[Size],
        offset: Size = 0,
    ) -> None:
        """`indices` has a tensor, a step and a bound for each."""
        values, steps, bounds = zip(*indices, strict=True)
        result = tensor_type(tuple(axes), dtype_of(buffer))
        self.fill(
            [buffer, *values], result, (), steps=SizesAttr(steps), bounds=SizesAttr(bounds), **_view(strides, offset)
        )

    def verify_(self) -> None:
        super().verify_()
        count = len(self.indices)
        require(count and count == len(self.steps.data) == len(self.bounds.data), "each index needs a step and a bound")
        for index in self.indices:
            require(dtype_of(index) in ("i32", "i64"), "an index must be i32 or i64")
            require_axes_within(index, self.result)


def require_axes_within(operand: SSAValue, result: SSAValue, besides: Sequence[str] = ()) -> None:
    for axis in axes_of(operand):
        require(axis in axes_of(result) or axis in besides, f"an operand varies along @{axis}, but the result does not")


class ValueOp(AscOp):
    """An op that computes one tensor, and touches no buffer."""

    result = result_def(TensorType)
    traits = traits_def(Pure())

    def require_same_dtype(self) -> None:
        for operand in self.operands:
            dtype = dtype_of(self.result)
            require(dtype_of(operand) == dtype, f"an operand holds {dtype_of(operand)}, but the result {dtype}")


@irdl_op_definition
class ConstantOp(ValueOp):
    """The same number everywhere: `asc.constant <0.5>`. A float is rounded to the type; an integer is signed."""

    name = "asc.constant"
    value = prop_def(NumberAttr)
    CLAUSES: ClassVar = {"value": NumberAttr}

    def __init__(self, value: float, dtype: str, axes: Sequence[str] = ()) -> None:
        number = NumberAttr.of(float(value) if dtype in FLOATS else int(value))
        self.fill((), tensor_type(tuple(axes), dtype), value=number)

    def verify_(self) -> None:
        dtype, value = dtype_of(self.result), self.value.value
        if dtype in FLOATS:
            require(isinstance(value, float) or abs(value) < 2**1023, f"{self.value.data} is too large for {dtype}")
        else:
            fits = isinstance(value, int) and -(2 ** (BITS[dtype] - 1)) <= value < 2 ** BITS[dtype]
            require(fits, f"{self.value.data} is not a value of {dtype}")


@irdl_op_definition
class SizeOp(ValueOp):
    """A size as a number, converted to the result's type: `asc.size <N>`."""

    name = "asc.size"
    value = prop_def(SizeAttr)
    CLAUSES: ClassVar = {"value": SizeAttr}

    def __init__(self, size: Size, dtype: str) -> None:
        self.fill((), tensor_type((), dtype), value=SizeAttr(size))


@irdl_op_definition
class IndexOp(ValueOp):
    """The coordinate along the result's one axis: 0, 1, 2..."""

    name = "asc.index"

    def __init__(self, axis: str, dtype: str) -> None:
        self.fill((), tensor_type((axis,), dtype))

    def verify_(self) -> None:
        require(len(axes_of(self.result)) == 1, "the result must have one axis")
        require(dtype_of(self.result) in ("i32", "i64", "f32"), "the result must be i32, i64 or f32")


@irdl_op_definition
class BroadcastOp(ValueOp):
    """Repeats a tensor along more axes. Elementwise ops do so by themselves; a store or a reduction needs this op."""

    name = "asc.broadcast"
    input = operand_def(TensorType)

    def __init__(self, input: SSAValue, axes: Sequence[str]) -> None:
        self.fill([input], tensor_type(tuple(axes), dtype_of(input)))

    def verify_(self) -> None:
        self.require_same_dtype()
        require_axes_within(self.input, self.result)


@irdl_op_definition
class TransposeOp(ValueOp):
    """Lists the same axes in another order. Data moves where a view's order differs from the template's."""

    name = "asc.transpose"
    input = operand_def(TensorType)

    def __init__(self, input: SSAValue, axes: Sequence[str]) -> None:
        self.fill([input], tensor_type(tuple(axes), dtype_of(input)))

    def verify_(self) -> None:
        self.require_same_dtype()
        require(sorted(axes_of(self.input)) == sorted(axes_of(self.result)), "the result must have the operand's axes")


REDUCTIONS = ("sum", "mean", "prod", "max", "min", "any", "all", "argmax", "argmin")


@irdl_op_definition
class ReduceOp(ValueOp):
    """Combines a tensor along some axes: `asc.reduce sum %x over [@n]`.

    Over nothing it gives the identity. NaN wins `max` and `min`, and their `arg` forms, which give the first such
    position, counted row-major over the reduced axes. Integers are read as signed.
    """

    name = "asc.reduce"
    kind = prop_def(StringAttr)
    input = operand_def(TensorType)
    over = prop_def(AxesAttr)
    WORD: ClassVar = "kind"
    CLAUSES: ClassVar = {"over": AxesAttr}

    @property
    def depends_on_order(self) -> bool:
        """Whether another tiling may give other last bits."""
        return self.kind.data in ("sum", "mean", "prod") and dtype_of(self.input) in FLOATS

    def __init__(self, kind: str, input: SSAValue, over: Sequence[str], dtype: str | None = None) -> None:
        kept = tuple(axis for axis in axes_of(input) if axis not in over)
        result = tensor_type(kept, dtype or dtype_of(input))
        self.fill([input], result, kind=StringAttr(kind), over=AxesAttr(tuple(over)))

    def verify_(self) -> None:
        kind, dtype = self.kind.data, dtype_of(self.input)
        require(kind in REDUCTIONS, f"a reduction is one of {', '.join(REDUCTIONS)}; not {kind}")
        if kind.startswith("arg"):
            require(dtype_of(self.result) in ("i32", "i64"), f"{kind} gives i32 or i64")
        else:
            self.require_same_dtype()
        require(kind not in ("any", "all") or dtype == "i1", f"{kind} takes i1")
        require(kind != "mean" or dtype in FLOATS, "mean takes floats")
        require(
            sorted(axes_of(self.input)) == sorted(axes_of(self.result) + self.over.data),
            "each axis of the operand must be either reduced or kept",
        )


@irdl_op_definition
class ConcatOp(ValueOp):
    """Joins tensors: `asc.concat %a, %b along [@p, @q] into [@n]`, where @n is as long as @p and @q together.

    An operand is repeated along the axes that it lacks, its own included; so a pad is a concat with constants.
    """

    name = "asc.concat"
    inputs = var_operand_def(TensorType)
    along = prop_def(AxesAttr)
    into = prop_def(AxesAttr)
    CLAUSES: ClassVar = {"along": AxesAttr, "into": AxesAttr}

    def __init__(self, inputs: Sequence[SSAValue], along: Sequence[str], into: str, axes: Sequence[str]) -> None:
        result = tensor_type(tuple(axes), dtype_of(inputs[0]))
        self.fill(inputs, result, along=AxesAttr(tuple(along)), into=AxesAttr((into,)))

    def verify_(self) -> None:
        self.require_same_dtype()
        require(self.inputs and len(self.inputs) == len(self.along.data), "`along` needs an axis for each operand")
        require(
            len(self.into.data) == 1 and self.into.data[0] in axes_of(self.result), "`into` is one of the result's axes"
        )
        for operand, axis in zip(self.inputs, self.along.data, strict=True):
            require(axis not in axes_of(self.result), f"the result cannot vary along @{axis}, which it joins")
            require(self.into.data[0] not in axes_of(operand), "an operand cannot vary along the joined axis")
            require_axes_within(operand, self.result, [axis])


@irdl_op_definition
class SplitOp(ValueOp):
    """One piece of a tensor: `asc.split %x along [@n] into [@p] offset <64>`."""

    name = "asc.split"
    input = operand_def(TensorType)
    along = prop_def(AxesAttr)
    into = prop_def(AxesAttr)
    offset = prop_def(SizeAttr)
    CLAUSES: ClassVar = {"along": AxesAttr, "into": AxesAttr, "offset": SizeAttr}

    def __init__(self, input: SSAValue, along: str, into: str, offset: Size) -> None:
        result = tensor_type(tuple(into if axis == along else axis for axis in axes_of(input)), dtype_of(input))
        self.fill([input], result, along=AxesAttr((along,)), into=AxesAttr((into,)), offset=SizeAttr(offset))

    def verify_(self) -> None:
        self.require_same_dtype()
        require(len(self.along.data) == len(self.into.data) == 1, "`along` and `into` are one axis each")
        require(
            self.along.data[0] in axes_of(self.input)
            and sorted((*axes_of(self.input), *self.into.data)) == sorted((*axes_of(self.result), *self.along.data)),
            "the result must have the operand's axes, with `into` in place of `along`",
        )
