"""The loop nest of a cube kernel, the same for matmul and convolution.

    for each tile of this core:
        for each packet of K:       global memory -> L1
            for each step of K:     L1 -> L0A and L0B, Mmad
        Fixpipe                     to the result, or to the ring that the vector cores read

Only A's packets go through a queue. B's are written and read within the lives of A's, so that queue guards both, and
B may stay where it is for the next tile. The unit flag hands the accumulator from `Mmad` to `Fixpipe` block by block.
"""

from __future__ import annotations

import math
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

from ascfuse.analysis.cube import ACCUMULATORS
from ascfuse.analysis.schedule import schedule_of
from ascfuse.dialects import asc
from ascfuse.passes.cube.epilogue import Epilogue
from ascfuse.passes.cube.factors import Box, Factor, copy_to_l1, factors, unravel
from ascfuse.passes.cube.geometry import BIAS_BYTES, Geometry, Tile
from ascfuse.passes.cube.product import FRACTAL, Product
from ascfuse.passes.lower.builder import Enum, Number, Operand, Ref, Struct
from ascfuse.passes.lower.frame import Frame
from ascfuse.passes.lower.vector import keep_infinities
from ascfuse.sizes import Size, align, bounds, ceildiv, divisible, eq, known_multiple, le, maximum, minimum, select

FILLED, EMPTIED = 0, 1
"""The flags between a cube core and its vector cores, for one slot of the ring."""
UNORDERED_FRACTALS = 10
"""An `Mmad` with fewer fractals than this may overtake the one before it."""
CONVERSIONS = {"f16": "F322F16", "bf16": "F322BF16"}


def lower_cube(template: asc.TemplateOp, frame: Frame) -> None:
    _Kernel(template, frame).build()


class Turn(NamedTuple):
    """One tile of a core."""

    number: Size
    box: Box
    panel: Size
    """Counts the panels of B that the core loads."""
    is_new_panel: Size


class _Kernel:
    def __init__(self, template: asc.TemplateOp, frame: Frame) -> None:
        self.frame, self.b, self.p = frame, frame.b, Product(template)
        self.tiles = {axis: inner.extent for axis, inner in schedule_of(template).tiles.items()}
        self.tile = Tile(self.p, self.tiles, frame.chip, self.b.let)
        self.g = Geometry(self.p, self.tile, self.tiles.get(self.p.k or "", 1), frame.blocks, frame.chip, self.b.let)
        self.sum_type, self.result_type = ACCUMULATORS[self.p.dtype], asc.dtype_of(self.p.op.result)
        self.n_grain = self.tile.grain if self.p.n.transposed else FRACTAL
        n_sizes = [size for axis in self.p.n.axes[-1:] for size in (self.tiles[axis], self.p.sizes[axis])] or [1]
        is_even = self.n_grain == FRACTAL or all(divisible(size, self.n_grain) for size in n_sizes)
        self.unit_flag = is_even or not self.p.direct_store
        """It needs all that was computed to be stored, and a transposed i8 B may add columns."""

    def build(self) -> None:
        b = self.b
        b.pipe()
        if self.p.direct_store:
            self.cube_core(self.frame.block)
            return
        with b.scope("AIC"):
            self.cube_core(self.frame.block)
        with b.scope("AIV"):
            self.vector_core(b.let("group", self.frame.block // 2), b.let("half", self.frame.block % 2))

    def share_of(self, block: Size) -> tuple[Size, Size]:
        """A core's first tile, and how many it has."""
        g, tiles = self.g, self.tile.count
        first = self.b.let("first_tile", select(g.in_runs, block * tiles // g.blocks, block))
        if tiles == g.share * g.blocks:
            return first, g.share
        count = select(g.in_runs, (block + 1) * tiles // g.blocks - first, ceildiv(tiles - block, g.blocks))
        return first, self.b.let("turns", minimum(count, g.share))

    @contextmanager
    def turns(self, first: Size, count: Size) -> Iterator[Turn]:
        """Tiles are numbered by shared batch, band, panel of A and panel of B. For runs, a band is one panel."""
        b, p, g, t = self.b, self.p, self.g, self.tile
        with b.loop("turn", 0, count) as turn:
            index = b.let("tile", first + turn * select(g.in_runs, 1, g.blocks))
            per_batch = t.a_panels * t.b_panels
            within = b.let("within", index % per_batch) if p.batch else index
            band = b.let("band", select(g.in_runs, 1, g.band))
            start = 0 if band == t.b_panels else b.let("band_start", within // (band * t.a_panels) * band)
            width = 1 if band == 1 else band if t.b_panels % band == 0 else minimum(band, t.b_panels - start)
            within = b.let("in_band", within % (band * t.a_panels))
            a_panel, b_panel = b.let("a_panel", within // width), b.let("b_panel", start + within % width)

            counts = {axis: ceildiv(size, self.tiles.get(axis, 1)) for axis, size in p.sizes.items()}
            places = unravel(index // per_batch, p.batch, counts)
            places |= unravel(b_panel, [*p.b_batch, *p.n.axes], counts)
            places |= unravel(a_panel, [*p.a_batch, *p.m.axes], counts)
            starts = {axis: b.let(axis, place * self.tiles.get(axis, 1)) for axis, place in places.items()}
            extents = {axis: self.extent(axis, starts[axis]) for axis in p.m.axes + p.n.axes}
            is_new = select(g.kept, maximum(eq(turn, 0), eq(a_panel, 0)), 1)
            panel = select(g.kept, index // t.a_panels, turn)
            yield Turn(turn, Box(starts, extents), b.let("panel", panel), b.let("is_new_panel", is_new))

    def extent(self, axis: str, start: Size) -> Size:
        return self.piece(f"{axis}_count", self.p.sizes[axis], start, self.tiles[axis])

    def piece(self, name: str, whole: Size, start: Size, most: Size) -> Size:
        """The length of one piece of a split, of which the last may be shorter."""
        if whole % most == 0:
            return most
        least = math.gcd(known_multiple(most), known_multiple(whole - start))
        return self.b.let(name, maximum(minimum(most, whole - start), least))

    def slot(self, block: Size, turn: Turn) -> Ref:
        g = self.g
        return self.frame.scratch(self.result_type)[(block * g.ring_slots + turn.number % g.ring_slots) * g.slot_size]

    def vector_core(self, block: Size, half: Size) -> None:
        b = self.b
        emit = Epilogue(self.p, self.frame.chip, self.g.ring_pitch).emitter(self.frame, self.tiles)
        with self.turns(*self.share_of(block)) as turn:
            b.call("CrossCoreWaitFlag", FILLED)
            emit(turn.box, self.slot(block, turn), half)
            b.call("CrossCoreSetFlag", EMPTIED, template=(2, "PIPE_MTE2"))

    def cube_core(self, block: Size) -> None:
        b, p, g = self.b, self.p, self.g
        self.declare()
        if self.sum_type == "f32":
            keep_infinities(b)
        if self.unit_flag:
            b.call("SetMMRowMajor")  # `Mmad` then finishes blocks in the order in which `Fixpipe` waits for them
        if p.op.hf32:
            b.call("SetHF32Mode", True)
        first, count = self.share_of(block)
        with self.turns(first, count) as turn:
            left, right = factors(b, p, self.tile, turn.box)
            sums = b.view("sums", self.accumulators[turn.number % g.accumulators * (self.tile.sum_bytes // 4)])
            self.multiply(turn, left, right, sums)
            if not self.unit_flag:
                b.sync("M", "FIX")
            if p.direct_store:
                self.store(p.direct_store, turn.box, sums, left.length, right.length)
            else:
                with b.when(le(g.ring_slots, turn.number)):
                    b.call("CrossCoreWaitFlag", EMPTIED)
                self.fixpipe(self.slot(block, turn), sums, left.length, align(right.length, self.n_grain), g.ring_pitch)
                b.call("CrossCoreSetFlag", FILLED, template=(2, "PIPE_FIX"))
            if not self.unit_flag:
                b.sync("FIX", "M")
        if not p.direct_store:
            with b.loop("slot", 0, minimum(count, g.ring_slots)):
                b.call("CrossCoreWaitFlag", EMPTIED)
        if p.op.hf32:
            b.call("SetHF32Mode", False)
        if self.unit_flag:
            b.call("SetMMColumnMajor")

    def declare(self) -> None:
        b, g, chip, item = self.b, self.g, self.frame.chip, self.tile.item
        self.a_l1 = b.queue("a_l1", "A1", 1, g.buffers, g.a_size * item)
        self.b_l1 = b.get(b.buffer("b_l1", g.b_slots * g.b_size * item, "B1"), self.p.dtype, "b_packets")
        self.a_l0 = b.queue("a_l0", "A2", 1, 2, chip.l0a_bytes // 2)
        self.b_l0 = b.queue("b_l0", "B2", 1, 2, chip.l0b_bytes // 2)
        self.accumulators = b.get(b.buffer("l0c", chip.l0c_bytes, "CO1"), self.sum_type, "accumulators")
        if self.p.bias:
            self.bias_l1 = b.queue("bias_l1", "C1", 1, 2, BIAS_BYTES)
            self.bias_table = b.queue("bias_table", "C2", 1, 1, BIAS_BYTES)

    def multiply(self, turn: Turn, left: Factor, right: Factor, sums: Ref) -> None:
        b, p, g, t = self.b, self.p, self.g, self.tile
        bias = self.load_bias(p.bias, turn.box, right.length) if p.bias else None
        # One row alone would be read as a vector, in another layout.
        shape = maximum(left.length, 2), align(right.length, self.n_grain)
        with b.loop("packet", 0, g.packets) as packet:
            starts = unravel(packet, [*p.sums, p.k or ""], {**p.sizes, p.k or "": g.k_packets})
            k = starts[p.k or ""] = b.let("k", starts[p.k or ""] * g.packet)
            depth = self.piece("depth", p.depth, k, g.packet)
            box = Box({**turn.box.starts, **starts}, turn.box.extents)
            a_packet = b.alloc(self.a_l1, p.dtype, "a_loading")
            b_packet = b.view("b_packet", self.b_l1[(turn.panel * g.packets + packet) % g.b_slots * g.b_size])
            left.to_l1(a_packet, self.frame.buffer(p.a.memory)[box.offset(p.a)], depth)
            with b.when(turn.is_new_panel):
                right.to_l1(b_packet, self.frame.buffer(p.b.memory)[box.offset(p.b)], depth)
            b.enqueue(self.a_l1, a_packet)
            a_packet = b.dequeue(self.a_l1, p.dtype, "a_packet")
            unfolded = b.let("unfolded", align(depth, t.block) * p.taps) if p.slides else depth
            with b.loop("start", 0, unfolded, t.step) as start:
                step = self.piece("step", unfolded, start, t.step)
                is_first, is_last = eq(packet + start, 0), eq(packet + 1, g.packets) * le(unfolded, start + t.step)
                with self.mmad(sums, bias, *shape, step, is_first, is_last) as (a, b_step):
                    left.to_l0(a, a_packet, depth, start, step)
                    right.to_l0(b_step, b_packet, depth, start, step)
            b.free(self.a_l1, a_packet)
        if bounds(p.count(p.op.over.data))[0] < 1:
            with b.when(eq(g.packets, 0)), self.mmad(sums, bias, *shape, 1, 1, 1) as steps:
                for zeros, length in zip(steps, shape, strict=True):
                    fractals = t.grain // t.block * ceildiv(length, FRACTAL)
                    fill = Struct("InitConstValueParams", 1, fractals, 0, Number(0, "f16"))
                    b.call("InitConstValue", zeros.cast("f16"), fill)

    @contextmanager
    def mmad(
        self, sums: Ref, bias: Ref | None, m: Size, n: Size, k: Size, is_first: Size, is_last: Size
    ) -> Iterator[list[Ref]]:
        """Gives room in L0A and L0B to be filled, and then multiplies what is there."""
        b, p = self.b, self.p
        queues = {"a": self.a_l0, "b": self.b_l0}
        steps = [b.alloc(queue, p.dtype, f"{name}_filling") for name, queue in queues.items()]
        yield steps
        for queue, step in zip(queues.values(), steps, strict=True):
            b.enqueue(queue, step)
        steps = [b.dequeue(queue, p.dtype, f"{name}_step") for name, queue in queues.items()]

        def fields(from_bias: bool, from_zero: Operand) -> Struct:
            k_in_squares = [True] if p.m.transposed and p.dtype == "f32" else []
            flag = select(is_last, 3, 2) if self.unit_flag else 0
            return Struct("MmadParams", m, n, k, flag, from_bias, from_zero, *k_in_squares)

        if bias:
            with b.when(is_first):
                b.call("Mmad", sums, *steps, bias, fields(True, False))
                b.free(self.bias_table, bias)
        with b.when(1 - is_first if bias else 1):
            b.call("Mmad", sums, *steps, fields(False, False if bias else _truth(is_first)))
        with b.when(le((m // FRACTAL) * (n // FRACTAL) + 1, UNORDERED_FRACTALS)):
            b.barrier("M")
        for queue, step in zip(queues.values(), steps, strict=True):
            b.free(queue, step)

    def load_bias(self, view: asc.LoadOp, box: Box, n: Size) -> Ref:
        b, dtype = self.b, asc.dtype_of(view.result)
        row = b.alloc(self.bias_l1, dtype, "bias_loading")
        copy_to_l1(b, row, self.frame.buffer(view.memory)[box.offset(view)], 1, n, 1, 1)
        b.enqueue(self.bias_l1, row)
        row = b.dequeue(self.bias_l1, dtype, "bias_row")
        table = b.alloc(self.bias_table, self.sum_type, "bias_filling")
        b.call("DataCopy", table, row, Struct("DataCopyParams", 1, ceildiv(n * asc.element_bytes(dtype), 64), 0, 0))
        b.free(self.bias_l1, row)
        b.enqueue(self.bias_table, table)
        return b.dequeue(self.bias_table, self.sum_type, "bias")

    def store(self, view: asc.StoreOp, box: Box, sums: Ref, m: Size, n: Size) -> None:
        """Stores a tile, in one piece for each head if the result keeps those apart."""
        p = self.p
        to, pitch = self.frame.buffer(view.memory)[box.offset(view)], maximum(p.stride(view, p.m.axes), 1)
        if p.is_flat(view, p.n.axes):
            # A row that ends inside a block is stored very slowly, so the last few columns go by themselves.
            whole = self.b.let("whole_columns", n // FRACTAL * FRACTAL)
            for start, count in ((0, whole), (whole, n - whole)):
                with self.b.when(le(1, count)):
                    self.fixpipe(to[start], sums[start * align(m, FRACTAL)], m, count, pitch)
            return
        heads, width = (box.extents[axis] for axis in p.n.axes)
        with self.b.loop("head", 0, heads) as head:
            piece = sums[head * width * align(m, FRACTAL)]
            self.fixpipe(to[head * view.stride_of[p.n.axes[0]]], piece, m, width, pitch)

    def fixpipe(self, to: Ref, sums: Ref, m: Size, n: Size, pitch: Size) -> None:
        conversion = Enum(f"QuantMode_t::{CONVERSIONS.get(self.result_type, 'NoQuant')}")
        fields = (n, m, align(m, FRACTAL), pitch, bool(self.p.op.relu), conversion, 0, 1, 0, 0, 3 * self.unit_flag)
        self.b.call("Fixpipe", to, sums, Struct("FixpipeParamsV220", *fields))


def _truth(condition: Size) -> Operand:
    return bool(condition) if isinstance(condition, int) else condition
