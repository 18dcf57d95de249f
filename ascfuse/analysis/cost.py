"""The cost model of vector templates: a closed form, cheap enough for the host to evaluate at every call.

Each step of a plan adds work to the pipes: so much per call, per row or per element. A loop takes as long as its
busiest pipe or as memory does, and the first load and the last store overlap with nothing.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from ascfuse.analysis.plan import Plan
from ascfuse.analysis.plan import steps as s
from ascfuse.analysis.plan.tiles import Shape, Value
from ascfuse.analysis.traffic import typical
from ascfuse.dialects import asc
from ascfuse.sizes import Expr, Size, align, ceildiv, divisible, floordiv, le, maximum, minimum, mod, product, total
from ascfuse.target.chips import BLOCK_BYTES, REPEAT_BYTES, Chip
from ascfuse.target.copies import RAGGED_STORE_RATE, copy_cost
from ascfuse.target.instructions import INSTRUCTIONS

LOAD, VECTOR, STORE, MEMORY = range(4)
SCALES = (1024, 1024, 1024, 32768)
"""For each of those, the parts of a cycle in which rates are counted, since the host computes in integers."""

Let = Callable[[str, Size], Size]
"""Names a value, which keeps the expressions that use it short. Integers come back as they are."""


class Term(NamedTuple):
    """What an amount of work is proportional to: elements along some tiled axes, and sizes known only to the host."""

    tiled: frozenset[str]
    factor: Size


@dataclass
class Work:
    """The work of one loop body, without the loops inside it."""

    loops: tuple[str, ...]
    dealt: bool
    on_one_core: bool
    rates: dict[Term, list[float]] = field(default_factory=lambda: defaultdict(lambda: [0.0] * 4))


def launch_cycles(chip: Chip, blocks: Size) -> Size:
    """What a launch takes whatever its work: starting the blocks, the first load's latency and the last store's."""
    start = round(chip.launch_us(1) * chip.clock_mhz) + (blocks - 1) * round(chip.block_start_us * chip.clock_mhz)
    return start + chip.load_latency + chip.store_latency


def _overlapped(core: Size, memory: Size) -> Size:
    """Two buffers hide the shorter of the two times almost wholly, but not when they are nearly equal."""
    return maximum(maximum(core, memory), floordiv(9 * (core + memory), 16))


class Cost:
    def __init__(self, plan: Plan) -> None:
        self.plan, self.chip, self.geometry = plan, plan.chip, plan.geometry
        self.bodies: list[Work] = []
        self.loaded: set[asc.ViewOp] = set()
        self._add_loop(plan.body, Work((), False, False), plan.setup)

    def work(self, let: Let) -> Size:
        """Roughly the cycles that one core would need for everything, whatever the tiles."""
        schedule = self.plan.schedule
        trips = {axis: 1 if axis in schedule.tiles else schedule.sizes[axis] for axis in schedule.loops}
        amounts = [self._amounts(body, trips, let) for body in self.bodies]
        load, vector, store = (total(amount[pipe] for amount in amounts) for pipe in (LOAD, VECTOR, STORE))
        return floordiv(maximum(let("load", load), maximum(let("vector", vector), let("store", store))), SCALES[VECTOR])

    def cycles(self, trips: Mapping[str, Size], items: Size, share: Size, blocks: Size, let: Let) -> Size:
        """The time of a launch in which each block takes `share` of the `items` that are dealt."""
        chip = self.chip
        sixteenths = let("parallel", maximum(minimum(floordiv(16 * items, share), 16 * chip.vector_cores), 16))
        cycles: Size = 0
        for body in self.bodies:
            amounts = zip(("load", "vector", "store", "memory"), self._amounts(body, trips, let), SCALES, strict=True)
            load, vector, store, memory = (let(name, floordiv(amount, scale)) for name, amount, scale in amounts)
            busiest = let("busiest", maximum(load, maximum(vector, store)))
            rounds, others = product(trips[axis] for axis in body.loops), load + vector + store - busiest
            if body.dealt:
                busiest = let("busiest", floordiv(16 * busiest, sixteenths))
            elif not body.on_one_core:
                memory = memory * blocks
            cycles = cycles + _overlapped(busiest, memory) + floordiv(maximum(others, 0), rounds)
        barrier = round(chip.barrier_us * chip.clock_mhz) + 2 * chip.load_latency
        barriers = total(product(trips[axis] for axis in loops) for loops in self.plan.exchanges.values())
        return launch_cycles(chip, blocks) + barriers * barrier + cycles

    def _amounts(self, body: Work, trips: Mapping[str, Size], let: Let) -> list[Size]:
        sizes = self.plan.schedule.sizes
        amounts: list[Size] = [0, 0, 0, 0]
        for term, rates in body.rates.items():
            count = term.factor
            for axis in body.loops:
                count = count * (sizes[axis] if axis in term.tiled else trips[axis])
            count = let("count", count)
            for pipe, rate in enumerate(rates):
                if rate:
                    amounts[pipe] = amounts[pipe] + count * round(rate * SCALES[pipe])
        return amounts

    def _add_loop(self, loop: s.Loop, body: Work, setup: Iterable[s.Step] = ()) -> None:
        for step in (*setup, *loop.steps):
            if isinstance(step, s.Loop):
                nest = step.nest
                assert nest.axis is not None
                inner = Work(
                    (*body.loops, nest.axis), body.dealt or nest.dealt, body.on_one_core or nest.first_core_only
                )
                self._add_loop(step, inner)
            else:
                self.body = body
                self._add_step(step)
        if body.rates:
            self.bodies.append(body)

    def _add(self, pipe: int, rate: float, axes: Iterable[str] = (), factor: Size = 1) -> None:
        """Adds `rate` cycles for each point of some axes of the tile, times what only the host may know."""
        tiled: list[str] = []
        for axis in axes:
            while axis in self.geometry.shrunk:
                axis, by = self.geometry.shrunk[axis]
                rate /= by
            size = self.geometry.whole.get(axis)
            if size is None:
                tiled.append(axis)
            elif isinstance(size, int):
                rate *= size
            else:
                factor = factor * size
        self.body.rates[Term(frozenset(tiled), factor)][pipe] += rate

    def _row(self, shape: Shape) -> int | None:
        """The length of a row, if that is known now."""
        if all(axis in self.geometry.whole for axis, _ in shape.run):
            span = shape.span(self.geometry.whole)
            return span if isinstance(span, int) else None
        return None

    def _length(self, axis: str) -> Size:
        """All of an axis, whatever its tiles."""
        if axis in self.geometry.shrunk:
            longer, by = self.geometry.shrunk[axis]
            return ceildiv(self._length(longer), by)
        return self.geometry.whole[axis] if axis in self.geometry.whole else self.plan.schedule.sizes[axis]

    def _flat(self, name: str, value: Value, bits: int | None = None) -> None:
        """One call over a whole tile, padding included."""
        bits = bits or value.tile.bits
        instruction, shape = INSTRUCTIONS[name], value.shape
        rate = (instruction.wide_cycles if bits >= 32 else instruction.narrow_cycles) * bits / (8 * REPEAT_BYTES)
        if shape.outer and (row := self._row(shape)):
            rate *= align(row, shape.grain) / row
        self._add(VECTOR, instruction.overhead)
        self._add(VECTOR, rate, shape.axes)

    def _strided(self, name: str, value: Value) -> None:
        """Calls by row if rows are long, and else by column of repeats."""
        instruction, shape, lanes = INSTRUCTIONS[name], value.shape, 8 * REPEAT_BYTES // value.bits
        row = self._row(shape)
        if row is not None and row <= 8 * lanes:
            repeats = -(-row // lanes)
            self._add(VECTOR, instruction.overhead * repeats)
            self._add(VECTOR, instruction.wide_cycles * repeats, shape.outer)
        else:
            self._add(VECTOR, instruction.overhead if row else 4, shape.outer)
            self._flat(name, value)

    def _conflicts(self, name: str, value: Value) -> None:
        """An operand that stands still is in the bank groups of every other repeat of one that moves."""
        self._add(VECTOR, INSTRUCTIONS[name].wide_cycles * value.bits / (16 * REPEAT_BYTES), value.axes)

    def _add_step(self, step: s.Step) -> None:
        match step:
            case s.Compute() if all(x.shape == step.dst.shape for x in step.sources):
                self._flat(step.instruction, step.dst, max(x.tile.bits for x in (step.dst, *step.sources)))
            case s.Compute() if all(x.shape == step.dst.shape or not x.axes for x in step.sources):
                self._flat(step.instruction, step.dst)
                self._conflicts(step.instruction, step.dst)
            case s.Compute():
                self._strided(step.instruction, step.dst)
                if any(x.tile.is_expanded for x in step.sources):
                    self._conflicts(step.instruction, step.dst)
            case s.Fold():
                self._strided(step.instruction, step.src)
                self._conflicts(step.instruction, step.src)
            case s.Place():
                self._strided("Adds", step.dst if step.dst_at is None or step.src.tile.is_expanded else step.src)
            case s.Expand():
                self._flat("Brcb", step.dst)
            case s.Shuffle():
                self._flat("Gather", step.dst)
            case s.Transpose():
                self._flat("TransDataTo5HD", step.dst, 2 * step.dst.bits)
            case s.ReduceRows() if step.instruction.startswith("Block"):
                self._flat(step.instruction, step.src)
                if not divisible(self._length(step.src.axes[-1]), REPEAT_BYTES // 4):
                    self._add(VECTOR, 2 * INSTRUCTIONS[step.instruction].overhead, step.src.shape.outer)
            case s.ReduceRows():
                self._add(VECTOR, INSTRUCTIONS[step.instruction].overhead)
                self._add(VECTOR, INSTRUCTIONS[step.instruction].wide_cycles, step.dst.axes)
            case s.Count():
                self._add(VECTOR, INSTRUCTIONS["CreateVecIndex"].overhead)
            case s.Table():
                self._add(VECTOR, 1000 * len(step.dst.axes))
            case s.Open() if step.batch.is_load:
                for transfer in step.batch.transfers:
                    self._add_transfer(transfer, LOAD)
            case s.Close() if not step.batch.is_load:
                for transfer in step.batch.transfers:
                    self._add_transfer(transfer, STORE)
            case _:
                pass

    def _add_transfer(self, transfer: s.Transfer, pipe: int) -> None:
        chip, op, shape, strides = self.chip, transfer.op, transfer.value.shape, transfer.strides
        size, outer, inside = transfer.value.bits // 8, list(shape.outer), [axis for axis, _ in shape.run]
        is_cached = op in self.loaded or any(strides.get(axis, 0) == 0 for axis in self.body.loops)
        is_cached = (is_cached and not transfer.indices) or (bool(self.plan.schedule.block) and not self.body.dealt)
        self.loaded.add(op)
        per_byte = chip.clock_mhz / (chip.l2_rate if is_cached and pipe == LOAD else chip.hbm_rate)
        row = self._row(shape)
        # Rows of whole blocks that follow each other are one burst.
        while row and outer and row * size % BLOCK_BYTES == 0 and strides[outer[-1]] == row and not transfer.indexed:
            inside.append(outer.pop())
            row = row * count if isinstance(count := self.geometry.whole.get(inside[-1]), int) else None
        moves = [op.start, *(stride for axis, stride in strides.items() if axis not in inside)]
        moves += op.steps.data if isinstance(op, asc.GatherOp) and not op.resident else ()
        is_aligned = all(divisible(move * size, chip.sector_bytes) for move in moves)
        self._add(pipe, chip.copy_cycles, outer if transfer.indexed else outer[:-1])
        self._add(
            MEMORY, chip.line_bytes * per_byte, outer if transfer.indexed else outer[:-1]
        )  # short copies are slower
        if row:
            pitch = (
                max(align(abs(typical(strides[outer[-1]])) * size, chip.sector_bytes), 2 * row * size) if outer else 0
            )
            pitch = align(pitch, chip.line_bytes) + (0 if is_aligned else chip.sector_bytes + size)
            bursts = 16 if outer else 1
            cycles, charged = copy_cost(chip, row * size, bursts, pitch, 0 if is_aligned else 200, pipe == STORE)
            self._add(pipe, cycles / bursts, outer)
            self._add(MEMORY, charged / bursts * per_byte, outer)
            return
        gaps = abs(shape.run[-1][1]) if shape.run and isinstance(shape.run[-1][1], int) else 1
        wastes, is_apart = int(not is_aligned), 1
        if len(inside) == 1 and isinstance(length := self._length(inside[0]), Expr):
            is_ragged = le(1, mod(length * size, BLOCK_BYTES))
            is_short = le(length * size, chip.line_bytes)
            if outer and strides[outer[-1]] == length and not transfer.indexed:
                is_apart = maximum(is_ragged, 1 - is_short)
                wastes *= is_apart
            if pipe == STORE:
                self._add(pipe, size / RAGGED_STORE_RATE, shape.axes, is_ragged * is_short)
        self._add(pipe, chip.vector_burst_cycles, outer, is_apart)
        self._add(pipe, chip.line_bytes / chip.vector_copy_rate, outer, wastes)
        self._add(pipe, size * gaps / chip.vector_copy_rate, shape.axes)
        self._add(MEMORY, chip.line_bytes * per_byte, outer, wastes)
        self._add(MEMORY, 8 * per_byte, outer, is_apart)
        self._add(MEMORY, size * gaps * per_byte, shape.axes)
