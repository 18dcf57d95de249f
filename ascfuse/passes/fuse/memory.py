"""How values pass between kernels, and which accesses to memory must wait for which."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from xdsl.ir import Operation, SSAValue

from ascfuse.analysis.cube import is_loadable, staging
from ascfuse.analysis.graph import axis_sizes, tensor_ops
from ascfuse.analysis.traffic import layout_order
from ascfuse.dialects import asc
from ascfuse.errors import Error
from ascfuse.passes.schedule.rewrite import insert_before, replace
from ascfuse.sizes import Size, at_most, exact_quotient, reach, row_major


class Place(NamedTuple):
    """Where a tensor lies in memory."""

    buffer: SSAValue
    strides: Mapping[str, Size]
    start: Size = 0

    def load(self, axes: Sequence[str]) -> asc.LoadOp:
        return asc.LoadOp(self.buffer, axes, [self.strides[axis] for axis in axes], self.start)

    def store(self, value: SSAValue) -> asc.StoreOp:
        return asc.StoreOp(value, self.buffer, [self.strides[axis] for axis in asc.axes_of(value)], self.start)

    def piece(self, axis: str, into: str, start: Size) -> Place:
        return Place(self.buffer, {**self.strides, into: self.strides[axis]}, self.start + start * self.strides[axis])


def new_buffer(graph: asc.GraphOp, shape: Sequence[Size], dtype: str) -> SSAValue:
    block = graph.body.block
    op = asc.WorkspaceOp(asc.buffer_type(shape, dtype))
    block.insert_op_before(op, block.first_op) if block.first_op else block.add_op(op)
    return op.result


def new_place(graph: asc.GraphOp, value: SSAValue, order: Sequence[str], sizes: Mapping[str, Size]) -> Place:
    """A workspace buffer for a value, with its axes in the given order. A mask is held as f16."""
    axes = [axis for axis in order if axis in asc.axes_of(value)]
    shape = [sizes[axis] for axis in axes]
    buffer = new_buffer(graph, shape, "f16" if asc.dtype_of(value) == "i1" else asc.dtype_of(value))
    return Place(buffer, dict(zip(axes, row_major(shape), strict=True)))


def stage_cube_operands(graph: asc.GraphOp) -> None:
    """Passes each factor that the cube cannot load as it is through the workspace, once for all who can share it."""
    sizes = axis_sizes(graph)
    staged: dict[SSAValue, list[asc.LoadOp]] = defaultdict(list)
    for op in tensor_ops(graph):
        if isinstance(op, asc.CubeOp):
            if len(op.operands) != 2:
                raise Error("this op still has operands that the cube lacks", op, "run asc-legalize first")
            for index in (1, 0):
                if layout := staging(op, value := op.operands[index], sizes):
                    for load in staged[value]:
                        op.operands[index] = load.result
                        if is_loadable(op, load, sizes):
                            break
                    else:
                        buffer = new_buffer(graph, layout.shape, asc.dtype_of(value))
                        staged[value].append(asc.LoadOp(buffer, asc.axes_of(value), layout.strides))
                        store = asc.StoreOp(value, buffer, layout.strides)
                        op.operands[index] = insert_before(op, store, staged[value][-1])


def spill_joins(graph: asc.GraphOp, template: asc.TemplateOp) -> None:
    """Makes every concat and split in the workspace, which always works."""
    ops, sizes = tensor_ops(template), axis_sizes(template)
    order = layout_order(ops, sizes)
    for op in ops:
        if isinstance(op, asc.SplitOp):
            place = new_place(graph, op.input, order, sizes)
            piece = place.piece(op.along.data[0], op.into.data[0], op.offset.data)
            replace(op, insert_before(op, place.store(op.input), piece.load(asc.axes_of(op.result))))
        elif isinstance(op, asc.ConcatOp):
            place, joined, axes = new_place(graph, op.result, order, sizes), op.into.data[0], asc.axes_of(op.result)
            start: Size = 0
            for value, axis in zip(op.inputs, op.along.data, strict=True):
                if len(asc.axes_of(value)) < len(axes):
                    value = insert_before(op, asc.BroadcastOp(value, [axis if x == joined else x for x in axes]))
                insert_before(op, place.piece(joined, axis, start).store(value))
                start += sizes[axis]
            replace(op, insert_before(op, place.load(axes)))


def dependences(
    ops: Sequence[Operation], sizes: Mapping[str, Size], may_overwrite: bool
) -> dict[Operation, list[Operation]]:
    """The earlier stores that each load reads from, and that each store may overwrite."""
    stores: dict[SSAValue, list[asc.StoreOp]] = defaultdict(list)
    loaded: set[SSAValue] = set()
    after: dict[Operation, list[Operation]] = {}
    for op in ops:
        if isinstance(op, asc.StoreOp):
            if op.memory in loaded:
                raise Error("this buffer has already been loaded, so it cannot be stored to", op, "use another buffer")
            if may_overwrite:
                after[op] = [other for other in stores[op.memory] if not _disjoint(op, other, sizes)]
            stores[op.memory].append(op)
        elif isinstance(op, asc.ViewOp):
            loaded.add(op.memory)
            after[op] = list(stores[op.memory])
    return after


def _disjoint(a: asc.StoreOp, b: asc.StoreOp, sizes: Mapping[str, Size]) -> bool:
    """Whether two views lie apart for certain: altogether, or within each row of some pitch."""
    for pitch in dict.fromkeys((0, *a.strides.data)):
        (first, last), (other_first, other_last) = _reach(a, pitch, sizes), _reach(b, pitch, sizes)
        for gap, span in ((other_first - last, other_last - first), (first - other_last, last - other_first)):
            if at_most(1, gap) and (pitch == 0 or at_most(span + 1, pitch)):
                return True
    return False


def _reach(op: asc.StoreOp, pitch: Size, sizes: Mapping[str, Size]) -> tuple[Size, Size]:
    low, high = reach((sizes[axis], x) for axis, x in op.stride_of.items() if exact_quotient(x, pitch) is None)
    return op.start + low, op.start + high
