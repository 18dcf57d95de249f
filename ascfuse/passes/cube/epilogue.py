"""What follows a product, on the vector cores of the same launch.

It is an ordinary vector plan in which the product is a load from the ring. For each tile of the cube, each of the two
vector cores runs that plan over half of the rows.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping
from functools import cached_property

from xdsl.ir import Operation, SSAValue

from ascfuse.analysis.cost import Cost, Let
from ascfuse.analysis.graph import axis_sizes
from ascfuse.analysis.plan import Plan
from ascfuse.analysis.schedule import Schedule
from ascfuse.dialects import asc
from ascfuse.passes.cube.factors import Box
from ascfuse.passes.cube.product import FRACTAL, MAX_COLUMNS, Product
from ascfuse.passes.lower.builder import Ref
from ascfuse.passes.lower.frame import Frame
from ascfuse.passes.lower.vector import VectorEmitter
from ascfuse.passes.schedule import MergeAxisPass
from ascfuse.sizes import Size, align, ceildiv, le, maximum, minimum, product, select, total
from ascfuse.target.chips import Chip

STEP_CYCLES = 25
"""About what each step of a plan costs beyond its elements."""


class Epilogue:
    def __init__(self, p: Product, chip: Chip, pitch: Size = MAX_COLUMNS) -> None:
        """`pitch` is that of the ring's rows, which changes nothing in the plan but a stride."""
        self.p, self.chip = p, chip
        strides: dict[str, Size] = dict.fromkeys(asc.axes_of(p.op.result), 0)
        for side, unit in ((p.m, pitch), (p.n, 1)):
            strides |= {axis: unit * p.count(side.axes[place + 1 :]) for place, axis in enumerate(side.axes)}
        self.ring = asc.LoadOp(_stand_in(p.op.result, "product"), list(strides), list(strides.values()))

        ops = _after(p)
        buffers = {_stand_in(op.memory): op.memory for op in ops if isinstance(op, asc.ViewOp)}
        values = {buffer: stand_in for stand_in, buffer in buffers.items()} | {p.op.result: self.ring.result}
        copies = [op.clone(values) for op in ops]
        self.memories = {op: buffers[op.memory] for op in copies if isinstance(op, asc.ViewOp)}
        template = asc.TemplateOp("epilogue", [*(asc.AxisOp(x, p.sizes[x]) for x in strides), self.ring, *copies])
        if len(p.m.axes) > 1:
            MergeAxisPass(axes=p.m.axes).rewrite(template)
        self.sizes = axis_sizes(template)
        merged = tuple(axis for axis in self.sizes if axis not in strides)
        self.is_merged = bool(merged)
        """Whether the lines of an image count as one axis, which makes for longer copies."""
        self.rows: tuple[str, ...] = merged or p.m.axes[-1:]

        layout = self.rows + p.n.axes
        loops = (*(axis for axis in self.sizes if axis not in layout), *p.n.axes, *self.rows)
        self.inner = {axis: asc.AxisOp(f"{axis}t", None, "tile_inner", [axis]) for axis in layout}
        self.plan = Plan([self.ring, *copies], Schedule(self.sizes, loops, layout, self.inner, {}, None), chip)

    def granule(self, axis: str) -> int:
        geometry = self.plan.geometry
        is_last = axis == self.plan.schedule.layout[-1]
        return math.lcm(geometry.multiple.get(axis, 1), geometry.grain[axis] if is_last else 1)

    def half(self, rows: Size) -> Size:
        """The first vector core's part of a tile. It ends on a block, in case rows are stored as columns."""
        return select(le(rows, FRACTAL), ceildiv(rows, 2), align(ceildiv(rows, 2), FRACTAL))

    def row_count(self, extents: Mapping[str, Size]) -> Size:
        return product(extents[axis] for axis in (self.p.m.axes if self.is_merged else self.rows))

    def capacity(self, tiles: Mapping[str, Size], let: Let) -> dict[str, Size]:
        """The tile in UB: all columns of the cube's, and an even share of its rows."""
        capacity = {axis: let(f"{axis}_room", align(tiles[axis], self.granule(axis))) for axis in self.p.n.axes}
        for axis in self.rows:
            granule = self.granule(axis)
            # Each room is rounded up, so the growth is measured over many rows and some slack is left.
            one, many = (let("ub_bytes", self.plan.ub_bytes({**capacity, axis: n * granule})) for n in (1, 257))
            slack = 512 * sum(self.plan.buffers.rooms.values())
            room = maximum(self.chip.usable_ub_bytes - slack - one, 0)
            most = let("most_granules", 1 + room // ceildiv(many - one + slack, 256))
            wanted = let("granules", ceildiv(self.half(self.row_count(tiles)), granule))
            capacity[axis] = let("ub_rows", maximum(ceildiv(wanted, ceildiv(wanted, most)), 1)) * granule
        return capacity

    def fits(self, capacity: Mapping[str, Size]) -> Size:
        return le(self.plan.ub_bytes(capacity), self.chip.usable_ub_bytes) * self.plan.has_enough_queues

    @cached_property
    def work(self) -> Size:
        """The cycles of one vector core for the whole result."""
        return Cost(self.plan).work(lambda _, value: value)

    def cycles(self, tiles: Mapping[str, Size], capacity: Mapping[str, Size], count: Size) -> Size:
        """The time for one of `count` tiles."""
        passes = total(ceildiv(self.half(self.row_count(tiles)), capacity[axis]) for axis in self.rows)
        return self.work // (2 * count) + maximum(passes, 1) * STEP_CYCLES * len(self.plan.buffers.slot_of)

    def emitter(self, frame: Frame, tiles: Mapping[str, Size]) -> Callable[[Box, Ref, Size], None]:
        """Declares the buffers. The result emits one half of a tile, which lies in a slot of the ring."""
        b, p = frame.b, self.p
        for axis, size in self.capacity(tiles, b.let).items():
            self.inner[axis].size = asc.SizeAttr(size)
        emitter = VectorEmitter(self.plan, frame)
        emitter.declare()
        memory = {view: frame.buffer(buffer) for view, buffer in self.memories.items()}

        def emit(box: Box, slot: Ref, half: Size) -> None:
            starts = {axis: start for axis, start in box.starts.items() if axis in self.sizes}
            if self.is_merged:
                lines, line, pixels = *p.m.axes, *self.rows
                starts[pixels] = b.let("first_row", box.starts[lines] * p.sizes[line] + box.starts[line])
            ranges = {axis: (start, start + box.extents.get(axis, 1)) for axis, start in starts.items()}
            for axis in self.rows:
                rows = b.let("rows", self.row_count(box.extents))
                part = b.let("part", self.half(rows))
                end = b.let("end_row", starts[axis] + minimum(rows, (half + 1) * part))
                ranges[axis] = b.let("start_row", starts[axis] + half * part), end
            origin = slot[-total(starts[axis] * stride for axis, stride in self.ring.stride_of.items())]
            with b.when(1 if self.rows else 1 - half):
                emitter.emit(ranges, {**memory, self.ring: origin})

        return emit


def _stand_in(value: SSAValue, name: str | None = None) -> SSAValue:
    """A buffer for the plan's own ops, so that those of the graph gain no users."""
    buffer = asc.WorkspaceOp(asc.buffer_type([0], asc.dtype_of(value))).result
    buffer.name_hint = name or value.name_hint
    return buffer


def _after(p: Product) -> list[Operation]:
    """The ops that the stores need, other than the product and its operands."""
    needed: dict[Operation, None] = dict.fromkeys(p.stores)
    for op in reversed(p.ops):
        if op in needed and op is not p.op:
            needed.update(dict.fromkeys(x.owner for x in op.operands if isinstance(x.owner, Operation)))
    return [op for op in p.ops if op in needed and op is not p.op]
