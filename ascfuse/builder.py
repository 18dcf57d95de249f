"""Builds an `asc` graph, and schedules it by hand, without writing its text.

g = Graph("magnitude")
n = g.axis("n", "N")
g.output(g.op("abs", g.input([n])))
cores, rest = g.block_split(n)
g.tile_split(rest)
program = ascfuse.compile(str(g))
"""

from __future__ import annotations

from collections.abc import Sequence

from xdsl.context import Context
from xdsl.dialects.builtin import IntegerAttr, ModuleOp, i64
from xdsl.ir import Operation, SSAValue
from xdsl.utils.exceptions import VerifyException

from ascfuse.analysis.graph import axis_ops, axis_sizes, tensor_ops
from ascfuse.analysis.plan.geometry import Geometry
from ascfuse.analysis.schedule import schedule_of
from ascfuse.dialects import asc
from ascfuse.errors import Error
from ascfuse.passes.schedule import BlockSplitPass, MergeAxisPass, ReorderPass, Step, TileSplitPass
from ascfuse.sizes import Size, row_major, symbol, total


class Graph:
    """Axes are their names, and tensors are SSA values. All ops come before the first scheduling step."""

    def __init__(self, name: str) -> None:
        self.graph = asc.GraphOp(name, [], [])
        self.module = ModuleOp([self.graph])
        self.sizes: dict[str, Size] = {}

    def __str__(self) -> str:
        """The text, for `ascfuse.compile` or `ascfuse-opt`."""
        self.graph.verify_()
        return str(self.module)

    def axis(self, name: str, size: Size | str) -> str:
        """Declares an axis. A string is a symbol, which some input must have as a dimension."""
        if name in self.sizes:
            raise Error(f"the axis @{name} is declared twice")
        op = asc.AxisOp(name, symbol(size) if isinstance(size, str) else size)
        self._add(op)
        self.sizes[name] = op.extent
        return name

    def input(self, axes: Sequence[str], dtype: str = "f32", depth: int = 1, buffers: int | None = None) -> SSAValue:
        """Loads a new, contiguous input. With `buffers`, its queue is set by hand."""
        count = len(self.graph.inputs)
        buffer = self._buffer(axes, dtype, count)
        self.graph.input_count = IntegerAttr(count + 1, i64)
        op = asc.LoadOp(buffer, axes, row_major(asc.shape_of(buffer)))
        op.queue = None if buffers is None else asc.QueueAttr(asc.Queue("vecin", depth, buffers))
        return self._value(op)

    def output(self, value: SSAValue, depth: int = 1, buffers: int | None = None) -> None:
        """Stores a tensor to a new, contiguous result."""
        buffer = self._buffer(asc.axes_of(value), asc.dtype_of(value), len(self.graph.body.block.args))
        op = asc.StoreOp(value, buffer, row_major(asc.shape_of(buffer)))
        op.queue = None if buffers is None else asc.QueueAttr(asc.Queue("vecout", depth, buffers))
        self._add(op)

    def op(self, kind: str, *operands: SSAValue | float, dtype: str | None = None) -> SSAValue:
        """An elementwise op. Numbers take the type of the last tensor, and `dtype` is for casts."""
        tensors = [x for x in operands if isinstance(x, SSAValue)]
        if kind not in asc.ELEMENTWISE or not tensors:
            raise Error(f"expected an elementwise op with a tensor among its operands, not {kind!r} of {len(tensors)}")
        like = asc.dtype_of(tensors[-1])
        values = [x if isinstance(x, SSAValue) else self._value(asc.ConstantOp(x, like)) for x in operands]
        return self._value(asc.elementwise(kind, values, dtype))

    def reduce(self, kind: str, value: SSAValue, over: Sequence[str]) -> SSAValue:
        return self._value(asc.ReduceOp(kind, value, over, "i64" if kind.startswith("arg") else None))

    def broadcast(self, value: SSAValue, axes: Sequence[str]) -> SSAValue:
        return self._value(asc.BroadcastOp(value, axes))

    def transpose(self, value: SSAValue, axes: Sequence[str]) -> SSAValue:
        return self._value(asc.TransposeOp(value, axes))

    def concat(self, values: Sequence[SSAValue], along: Sequence[str], into: str) -> SSAValue:
        """Joins tensors, each along its own axis, into a new axis."""
        self.axis(into, total(self._shape(along)))
        axes = [into if axis == along[0] else axis for axis in asc.axes_of(values[0])]
        return self._value(asc.ConcatOp(values, along, into, axes))

    def split(self, value: SSAValue, along: str, into: str, offset: Size = 0) -> SSAValue:
        return self._value(asc.SplitOp(value, along, into, offset))

    def gather(self, table: Sequence[str], along: str, index: SSAValue, dtype: str = "f32") -> SSAValue:
        """Indexes one axis of a new, contiguous input. The index's own axes take the place of that axis."""
        load = self.input(table, dtype).owner
        assert isinstance(load, asc.LoadOp)
        strides, buffer = load.stride_of, load.buffer
        self.graph.body.block.erase_op(load)
        added = [axis for axis in asc.axes_of(index) if axis not in table]
        axes = [x for axis in table for x in (added if axis == along else [axis])]
        indices = [(index, strides[along], self.sizes[along])]
        return self._value(asc.GatherOp(buffer, indices, axes, [strides.get(axis, 0) for axis in axes]))

    def tile_split(self, axis: str, size: int | None = None) -> tuple[str, ...]:
        """Gives the outer and the inner half."""
        return self.apply(TileSplitPass(axis, size))

    def block_split(self, axis: str, size: int | None = None, inner: str | None = None) -> tuple[str, ...]:
        """Gives the axis that counts cores, and the steps of one core."""
        return self.apply(BlockSplitPass(axis, size, inner))[-2:]

    def merge(self, *axes: str) -> str:
        return self.apply(MergeAxisPass(axes))[-1]

    def reorder(self, *axes: str, loop_axis: str | None = None, vectorized: Sequence[str] = ()) -> None:
        self.apply(ReorderPass(axes, loop_axis, tuple(vectorized)))

    def apply(self, step: Step) -> tuple[str, ...]:
        """Makes any scheduling step, and gives the axes that it declared. A refused step changes nothing."""
        before = axis_ops(self.template if self.graph.kernels else self.graph)
        step.apply_to_clone(Context(), self.module)
        step.apply(Context(), self.module)
        return tuple(axis for axis in axis_ops(self.template) if axis not in before)

    @property
    def template(self) -> asc.TemplateOp:
        if not self.graph.kernels:
            raise Error("this graph is not scheduled yet")
        return self.graph.kernels[0].templates[0]

    def vectorized_strides(self, axes: Sequence[str], dtype: str = "f32") -> dict[str, Size]:
        """The strides in UB of a tile with these original axes: row-major, in rows of whole blocks of any type."""
        schedule = schedule_of(self.template)
        layout = [axis for axis in schedule.layout if axis in axes]
        shape = Geometry(tensor_ops(self.template), schedule).shape(layout, dtype)
        strides = shape.strides({axis: schedule.step(axis) for axis in axis_sizes(self.template)})
        return {axis: strides[axis] for axis in layout}

    def _shape(self, axes: Sequence[str]) -> list[Size]:
        for axis in axes:
            if axis not in self.sizes:
                raise Error(f"the axis @{axis} is not declared")
        return [self.sizes[axis] for axis in axes]

    def _buffer(self, axes: Sequence[str], dtype: str, place: int) -> SSAValue:
        self._require_unscheduled()
        if dtype not in asc.BITS:
            raise Error(f"{dtype!r} is not an element type", note=f"the types are {', '.join(asc.BITS)}")
        return self.graph.body.block.insert_arg(asc.buffer_type(self._shape(axes), dtype), place)

    def _require_unscheduled(self) -> None:
        if isinstance(self.graph.body.block.last_op, asc.KernelOp):
            raise Error("axes and ops must come before the first scheduling step")

    def _add(self, op: Operation) -> None:
        try:
            self._require_unscheduled()
            op.verify_()
        except (Error, VerifyException) as error:
            op.drop_all_references()
            raise Error(f"{op.name}: {error.message if isinstance(error, Error) else error}") from None
        self.graph.body.block.add_op(op)

    def _value(self, op: Operation) -> SSAValue:
        self._add(op)
        return op.results[0]
