"""Concats and splits as offsets in global memory, which needs no axis whole in UB."""

from __future__ import annotations

import functools
from collections.abc import Sequence
from dataclasses import dataclass
from typing import cast

from xdsl.ir import Operation, SSAValue

from ascfuse.analysis.graph import axis_sizes, tensor_of, tensor_operands, tensor_ops, whole_axes
from ascfuse.dialects import asc
from ascfuse.errors import Error
from ascfuse.naming import fresh_name
from ascfuse.passes.schedule.rewrite import (
    copy_op,
    copy_template,
    copy_view,
    erase_dead,
    insert_before,
    replace,
)
from ascfuse.passes.schedule.step import Step
from ascfuse.sizes import Size, at_most

COMBINE = {"sum": "add", "prod": "mul", "max": "max", "min": "min", "any": "or", "all": "and"}
"""How the reductions of the pieces give the reduction of the whole."""

MAX_GROWTH = 64
"""Concats of concats multiply the pieces. Past this many copies of each op, they are better stored."""


@dataclass(frozen=True)
class OffsetPiecesPass(Step):
    """Removes every concat and split. What follows a concat is done for each piece, and stored at the piece's offset.

    store(exp(concat(a, b)))  ->  store(exp(a)), store(exp(b)) offset <A>
    """

    name = "asc-offset-pieces"
    REWRITES_OPS = True

    def rewrite(self, template: asc.TemplateOp) -> bool:
        changed = False
        ops = tensor_ops(template)
        limit = MAX_GROWTH * len(ops)
        while join := next((op for op in reversed(ops) if isinstance(op, asc.ConcatOp | asc.SplitOp)), None):
            slicer = _Slicer(template)
            if isinstance(join, asc.SplitOp):
                slicer.before = join
                replace(join, slicer.piece(join.input, join.along.data[0], join.into.data[0], join.offset.data))
            else:
                slicer.open(join, ops)
            erase_dead(template)
            ops, changed = tensor_ops(template), True
            if twin := next((op for op in slicer.sums if op.parent), None):
                raise Error("a piece of this reduction would be computed twice, perhaps to other last bits", twin)
            if len(ops) > limit:
                raise Error("these concats have too many pieces to compute each one apart", template)
        return changed


def has_joins(template: asc.TemplateOp) -> bool:
    return any(isinstance(op, asc.ConcatOp | asc.SplitOp) for op in template.body.block.ops)


def with_offsets(template: asc.TemplateOp) -> asc.TemplateOp | None:
    """A copy without concats and splits, if there can be one."""
    copy = copy_template(template)
    try:
        OffsetPiecesPass().apply_to(copy)
    except Error:
        copy.erase()
        return None
    return copy


class _Slicer:
    """Computes a range of an axis, by copying the ops that vary along it back to their loads."""

    before: Operation
    """Where new ops go."""

    def __init__(self, template: asc.TemplateOp) -> None:
        self.block = template.body.block
        self.sizes = axis_sizes(template)
        self.made: dict[tuple[str, str, Size], dict[SSAValue, SSAValue]] = {}
        self.sums: list[Operation] = []
        """The float sums and products that have been copied."""

    def declare(self, like: str, size: Size) -> str:
        self.sizes[name := fresh_name(like, self.sizes)] = size
        first = next(op for op in self.block.ops if not isinstance(op, asc.AxisOp))
        self.block.insert_op_before(asc.AxisOp(name, size), first)
        return name

    def add(self, op: Operation) -> SSAValue:
        return insert_before(self.before, op)

    def spread(self, value: SSAValue, axes: Sequence[str]) -> SSAValue:
        return value if len(asc.axes_of(value)) == len(axes) else self.add(asc.BroadcastOp(value, axes))

    def open(self, concat: asc.ConcatOp, ops: Sequence[Operation]) -> None:
        """Repeats, for each piece, the stores and reductions at which the joined axis ends."""
        axis = concat.into.data[0]
        beside = {x for op in ops if axis in (axes := asc.axes_of(tensor_of(op))) for x in axes}
        names = [self.declare(x, self.sizes[x]) if x in beside else x for x in concat.along.data]
        pieces = list(zip(names, self.starts(concat), strict=True))
        joined: set[SSAValue] = {concat.result}
        for op in ops[ops.index(concat) + 1 :]:
            if not joined.intersection(op.operands):
                continue
            self.before = op
            if isinstance(op, asc.StoreOp):
                for name, start in pieces:
                    self.add(
                        self.moved_view(
                            op, [self.full_piece(op.value, axis, name, start), op.buffer], axis, name, start
                        )
                    )
                self.block.erase_op(op)
            elif isinstance(op, asc.ReduceOp) and axis in op.over.data:
                replace(op, self.reduce_pieces(op, axis, pieces))
            else:
                joined.add(op.results[0])

    def reduce_pieces(self, op: asc.ReduceOp, axis: str, pieces: Sequence[tuple[str, Size]]) -> SSAValue:
        if (kind := op.kind.data) not in COMBINE:
            raise Error(f"{kind} cannot be taken piece by piece", op, "run asc-legalize first")
        parts = [
            self.add(asc.ReduceOp(kind, self.full_piece(op.input, axis, name, start), _put(op.over.data, axis, name)))
            for name, start in pieces
        ]
        return functools.reduce(lambda a, b: self.add(asc.elementwise(COMBINE[kind], [a, b])), parts)

    def starts(self, concat: asc.ConcatOp) -> list[Size]:
        starts: list[Size] = [0]
        for axis in concat.along.data[:-1]:
            starts.append(starts[-1] + self.sizes[axis])
        return starts

    def full_piece(self, value: SSAValue, axis: str, into: str, start: Size) -> SSAValue:
        return self.spread(self.piece(value, axis, into, start), _put(asc.axes_of(value), axis, into))

    def piece(self, value: SSAValue, axis: str, into: str, start: Size) -> SSAValue:
        """`value` from `start` on, with `into` in place of `axis`. It may lack the axes along which it is constant."""
        if axis not in asc.axes_of(value) or (axis == into and start == 0):
            return value
        made = self.made.setdefault((axis, into, start), {})
        found: set[Operation] = set()
        stack = [value]
        while stack:
            if (x := stack.pop()) not in made and (op := cast(Operation, x.owner)) not in found:
                found.add(op)
                if whole_axes(op)[-1:] != (axis,):
                    stack += [x for x in tensor_operands(op) if axis in asc.axes_of(x)]
        for op in [op for op in self.block.ops if op in found] if found else ():  # their order keeps few tiles alive
            ends = whole_axes(op)[-1:] == (axis,)
            if (done := op.results[0]) not in made:
                if into in asc.axes_of(done) or (not ends and into in whole_axes(op)[-1:]):
                    raise Error(f"this op varies along both @{axis} and its piece @{into}", op)
                made[done] = (
                    self.piece_of_join(op, into, start) if ends else self.piece_of_op(op, made, axis, into, start)
                )
        return made[value]

    def piece_of_op(self, op: Operation, made: dict[SSAValue, SSAValue], axis: str, into: str, start: Size) -> SSAValue:
        operands = [made.get(operand, operand) for operand in op.operands]
        axes = _put(asc.axes_of(op.results[0]), axis, into)
        if isinstance(op, asc.ViewOp):
            return self.add(self.moved_view(op, operands, axis, into, start))
        if isinstance(op, asc.BroadcastOp | asc.TransposeOp):
            return operands[0]
        if isinstance(op, asc.ReduceOp | asc.SplitOp):
            operands = [self.spread(operands[0], _put(asc.axes_of(op.input), axis, into))]
        if isinstance(op, asc.ReduceOp) and op.depends_on_order:
            self.sums.append(op)
        value = self.add(copy_op(op, operands, axes))
        if isinstance(op, asc.IndexOp) and start != 0:
            return self.add(asc.elementwise("add", [value, self.add(asc.SizeOp(start, asc.dtype_of(value)))]))
        return value

    def piece_of_join(self, op: Operation, into: str, start: Size) -> SSAValue:
        if isinstance(op, asc.SplitOp):
            return self.piece(op.input, op.along.data[0], into, op.offset.data + start)
        assert isinstance(op, asc.ConcatOp)
        end = start + self.sizes[into]
        parts = list(zip(op.inputs, op.along.data, self.starts(op), strict=True))
        for value, axis, first in sorted(parts, key=lambda part: part[1] != into):
            if at_most(first, start) and at_most(end, first + self.sizes[axis]):
                return self.piece(value, axis, into, start - first)
        values: list[SSAValue] = []
        along: list[str] = []
        for value, axis, first in parts:
            last = first + self.sizes[axis]
            if not (at_most(last, start) or at_most(end, first)):
                if not all(at_most(a, b) or at_most(b, a) for a, b in ((first, start), (last, end))) or not (
                    at_most(start, last) and at_most(first, end)
                ):
                    raise Error(f"it depends on the sizes which operands of this concat @{into} covers", op)
                low, high = start if at_most(first, start) else first, end if at_most(end, last) else last
                along.append(self.declare(axis, high - low))
                values.append(self.piece(value, axis, along[-1], low - first))
        return self.add(asc.ConcatOp(values, along, into, _put(asc.axes_of(op.result), op.into.data[0], into)))

    def moved_view(self, op: asc.ViewOp, operands: Sequence[SSAValue], axis: str, into: str, start: Size) -> Operation:
        strides = dict(zip(_put(asc.axes_of(op.tensor), axis, into), op.strides.data, strict=True))
        return copy_view(op, operands, strides, op.start + start * strides[into])


def _put(axes: Sequence[str], old: str, new: str) -> tuple[str, ...]:
    return tuple(new if axis == old else axis for axis in axes)
