"""Lowers a vector template: emits its plan, step by step."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from xdsl.ir import SSAValue

from ascfuse.analysis.plan import Plan, plan_of
from ascfuse.analysis.plan import steps as s
from ascfuse.analysis.plan.tiles import Tile, Value
from ascfuse.dialects import asc
from ascfuse.passes.lower.builder import Enum, KernelBuilder, Ref
from ascfuse.passes.lower.frame import Frame
from ascfuse.passes.lower.vector import compute, copies, exchange, shuffles
from ascfuse.passes.lower.vector.site import Site, storage_type
from ascfuse.sizes import Size, ceildiv, exact_quotient, floordiv, le, maximum, minimum, product
from ascfuse.target.instructions import TYPE_BYTES

ONE_AS_BITS = 0x3F800000
"""Floats that are not negative are ordered as their bits are."""

EMITTERS: dict[type[s.Step], Callable[[Site, Any], None]] = {
    s.Compute: compute.compute,
    s.Expand: compute.expand,
    s.Place: compute.place,
    s.Count: compute.count,
    s.Fold: compute.fold,
    s.ReduceRows: compute.reduce_rows,
    s.Table: shuffles.table,
    s.Shuffle: shuffles.shuffle,
    s.Transpose: shuffles.transpose,
    s.Exchange: exchange.exchange,
}


def lower_vector(template: asc.TemplateOp, frame: Frame) -> None:
    emitter = VectorEmitter(plan_of(template, frame.chip), frame)
    frame.b.pipe()
    emitter.bypass_l2()
    emitter.declare()
    emitter.emit()


def keep_infinities(b: KernelBuilder) -> None:
    """A core may start in the mode in which f16 and bf16 saturate and NaN becomes 0, and `TPipe` does not reset it."""
    b.call("SetSaturationFlag", False, template=["SaturationMode::FLOAT"])


def _names(batch: s.Batch) -> str:
    return ", ".join(dict.fromkeys(transfer.value.tile.name for transfer in batch.transfers))


class VectorEmitter:
    def __init__(self, plan: Plan, frame: Frame) -> None:
        self.plan, self.frame, self.b = plan, frame, frame.b
        self.site = Site(plan, frame)
        self.layout = plan.buffers.layout(self.site.capacity, plan.chip)
        self.queues: dict[str, SSAValue] = {}
        self.bases: dict[str, Ref] = {}
        """The start of the temporaries, and of the buffer that each queue has handed out."""
        self.read: set[object] = set()
        self.written: set[object] = set()
        """The slots that vector instructions have touched since the last barrier."""
        self.ranges: Mapping[str, tuple[Size, Size]] = {}
        self.memory: Mapping[asc.ViewOp, Ref] = {}
        self.on_first_core = False

    def bypass_l2(self) -> None:
        """A large input that the program reads once gains nothing from L2, and would only push other data out."""
        loads = [x for step in self.plan.body.walk() if isinstance(step, s.Open) for x in step.batch.transfers]
        times = Counter(transfer.op.memory for transfer in loads)
        schedule = self.plan.schedule
        for op in (transfer.op for transfer in loads):
            if not isinstance(op, asc.LoadOp) or times[op.memory] > 1 or not op.memory.has_one_use():
                continue
            if isinstance(op.memory.owner, asc.WorkspaceOp) or any(op.stride_of.get(a, 0) == 0 for a in schedule.loops):
                continue
            size = product(asc.shape_of(op.memory)) * asc.element_bytes(asc.dtype_of(op.memory))
            with self.b.when(le(self.plan.chip.l2_bytes // 16, size)):
                self.b.call("SetL2CacheHint", self.frame.buffer(op.memory), Enum("CacheMode::CACHE_MODE_DISABLE"))

    def declare(self) -> None:
        """Sets up the queues and the temporaries, and computes what depends on no data."""
        if any(value.dtype in ("f16", "bf16") for step in self.plan.body.walk() for value in step.values()):
            keep_infinities(self.b)
        temporaries: dict[str, SSAValue] = {}
        for name, size in self.layout.sizes.items():
            if queue := self.plan.queues.get(name):
                held = {tile.name for tile in self.plan.buffers.slot_of if tile.queue == name}
                title = held.pop() if len(held) == 1 else queue.position.removeprefix("vec")
                self.queues[name] = self.b.queue(f"{title}_queue", queue.position, queue.depth, queue.buffers, size)
            else:
                temporaries[name] = self.b.buffer(f"{name}_buffer", size)
        for name, buffer in temporaries.items():
            self.bases[name] = self.b.get(buffer, "f32", name)
        self._steps(self.plan.setup)

    def emit(
        self, ranges: Mapping[str, tuple[Size, Size]] | None = None, memory: Mapping[asc.ViewOp, Ref] | None = None
    ) -> None:
        """Emits the loops: over just some `ranges` of their axes, and with some views in other `memory`, if given."""
        self.ranges, self.memory = ranges or {}, memory or {}
        known = dict(self.site.refs)
        self._steps(self.plan.body.steps)
        self.site.refs = known
        if ranges is not None:
            self._barrier()

    def _steps(self, steps: Sequence[s.Step], share: tuple[Size, Size] | None = None) -> None:
        for step in steps:
            if isinstance(step, s.Loop):
                self._barrier()
                guard = step.nest.first_core_only and not self.on_first_core
                with self.b.when(le(self.frame.block, 0) if guard else 1):
                    self.on_first_core ^= guard
                    self._loop(step, share)
                    self.on_first_core ^= guard
            elif isinstance(step, s.Open):
                self._open(step.batch)
            elif isinstance(step, s.Close):
                self._close(step.batch)
            elif isinstance(step, s.TrapUnlessZero):
                self.b.sync("V", "S")
                with self.b.when(le(ONE_AS_BITS, self.b.value("distance_bits", self.site.ref(step.flag, "i32")))):
                    self.b.call("Trap")
            else:
                self._prepare(step)
                EMITTERS[type(step)](self.site, step)

    def _prepare(self, step: s.Step) -> None:
        """Waits for the vector steps that this one depends on, and declares the tiles that it is the first to use."""
        values = list(step.values())
        slots = [self.plan.buffers.slot_of[value.tile] for value in values]
        written = slots if isinstance(step, s.Table | s.Exchange) else slots[:1]
        if not self.written.isdisjoint(slots) or not self.read.isdisjoint(written):
            self._barrier()
        self.read.update(slots)
        self.written.update(written)
        for value in values:
            if value.tile not in self.site.refs:
                self._declare(value)

    def _declare(self, value: Value) -> None:
        place = self._place(value.tile, storage_type(value.dtype))
        is_base = value.tile.queue and place == self.bases[value.tile.queue]
        self.site.refs[value.tile] = (
            place if is_base else self.b.view(value.tile.name + "_tile" * bool(value.tile.queue), place)
        )

    def _place(self, tile: Tile, dtype: str) -> Ref:
        buffer, offset = self.layout.places[self.plan.buffers.slot_of[tile]]
        return self.bases[buffer].cast(dtype)[floordiv(offset, TYPE_BYTES[dtype])]

    def _offset(self, tile: Tile) -> Size:
        return self.layout.places[self.plan.buffers.slot_of[tile]][1]

    def _barrier(self) -> None:
        if self.read:
            self.b.barrier("V")
            self.read, self.written = set(), set()

    def _loop(self, loop: s.Loop, share: tuple[Size, Size] | None) -> None:
        b, site, schedule, axis = self.b, self.site, self.plan.schedule, loop.nest.axis
        assert axis is not None
        size, step = schedule.sizes[axis], schedule.step(axis)
        start, stop = self.ranges.get(axis, (0, size))
        is_even = exact_quotient(stop - start, step) is not None
        unit: Size = 1
        within: Size = 1
        if loop.nest.dealt:
            units = {name: inner.extent if inner else 1 for name, inner in schedule.block.items()}
            counts = [ceildiv(schedule.sizes[name], each) for name, each in units.items()]
            unit, within = units[axis], b.let("steps", product(counts[list(units).index(axis) + 1 :]))
            each = schedule.share.extent if schedule.share else 1
            if axis == next(iter(units)):
                share = self.frame.block * each, minimum(self.frame.block * each + each, product(counts))
                share = share if within == 1 else (b.let("first", share[0]), b.let("last", share[1]))
            assert share is not None
            start, stop = floordiv(share[0], within) * unit, ceildiv(share[1], within) * unit
            stop = b.let(f"{axis}_end", stop if exact_quotient(size, unit) is not None else minimum(stop, size))
            is_even = is_even and exact_quotient(unit * each if len(units) == 1 else unit, step) is not None
        with b.loop(axis, start, stop, step) as position:
            site.position[axis] = position
            if axis in schedule.tiles:
                extent = step if is_even else site.positive(f"{axis}_count", minimum(step, stop - position))
                site.extents = self.plan.geometry.extents({**site.extents, axis: extent})
            if loop.nest.dealt and share and axis != list(schedule.block)[-1]:
                before = floordiv(position, unit) * within
                share = maximum(share[0] - before, 0), maximum(minimum(share[1] - before, within), 0)
            self._steps(loop.steps, share)
            self._barrier()
        del site.position[axis]

    def _open(self, batch: s.Batch) -> None:
        b, queue = self.b, self.queues[batch.queue]
        first = min(batch.transfers, key=lambda x: self._offset(x.value.tile) != 0).value
        name = first.tile.name if len(batch.transfers) == 1 else "inputs" if batch.is_load else "outputs"
        whole = "tile" if len(batch.transfers) == 1 and self._offset(first.tile) == 0 else "buffer"
        if batch.is_load:
            b.comment(f"Copy in {_names(batch)}.")
        self.bases[batch.queue] = b.alloc(queue, first.dtype, f"{name}_in" if batch.is_load else f"{name}_{whole}")
        if batch.is_load:
            has_indices = any(isinstance(x, Value) for transfer in batch.transfers for x in transfer.indices)
            if has_indices:
                b.sync("V", "S")
            self._transfers(batch)
            if has_indices:
                b.sync("S", "V")
            b.enqueue(queue, self.bases[batch.queue])
            self.bases[batch.queue] = b.dequeue(queue, first.dtype, f"{name}_{whole}")
        for transfer in batch.transfers:
            self._declare(transfer.value)

    def _close(self, batch: s.Batch) -> None:
        b, queue, base = self.b, self.queues[batch.queue], self.bases[batch.queue]
        if not batch.is_load:
            b.comment(f"Copy out {_names(batch)}.")
            b.enqueue(queue, base)
            name = batch.transfers[0].value.tile.name if len(batch.transfers) == 1 else "outputs"
            base = self.bases[batch.queue] = b.dequeue(queue, base.dtype, f"{name}_out")
            self._transfers(batch)
        b.free(queue, base)

    def _transfers(self, batch: s.Batch) -> None:
        for transfer in batch.transfers:
            op, value = transfer.op, transfer.value
            memory = self.memory.get(op) or self.frame.buffer(op.memory)
            with self.b.when(le(self.frame.block, 0) if transfer.guarded and not self.on_first_core else 1):
                copies.transfer(self.site, transfer, self._place(value.tile, value.dtype), memory)
