"""Tile sizes, core count and cost of a cube kernel, as numbers or as the host's formulas."""

from __future__ import annotations

import itertools
import math
from collections.abc import Sequence
from typing import NamedTuple

from ascfuse.analysis.cost import Let, launch_cycles
from ascfuse.analysis.schedule import schedule_of
from ascfuse.dialects import asc
from ascfuse.errors import Error
from ascfuse.passes.auto_tile.tiler import Tiling
from ascfuse.passes.cube.epilogue import Epilogue
from ascfuse.passes.cube.geometry import Geometry, Tile
from ascfuse.passes.cube.product import FRACTAL, MAX_STORE_PITCH, Product
from ascfuse.sizes import Size, align, ceildiv, divisible, eq, le, maximum, minimum, pick, product, select
from ascfuse.target.chips import KIB, Chip
from ascfuse.target.instructions import MMAD_DEPTH


class Candidate(NamedTuple):
    """The limits within which one tiling is worked out."""

    rows: Size
    columns: Size
    cores: Size
    packet_bytes: Size
    """Of one row of a packet, in a tile of the largest size. Smaller tiles get longer rows."""


def _candidates(cores: int, static: bool) -> list[Candidate]:
    """The last of the host's few has the smallest tile, which always fits."""
    few = [(128, 256, cores), (128, 128, cores), (256, 64, cores), (128, 64, cores // 3), (16, 16, cores // 2)]
    found = [Candidate(*shape, 512) for shape in few]
    if static:
        large = [(128, 256), (96, 256), (160, 192), (256, 128), (224, 128), (128, 128), (512, 64), (256, 64)]
        found += [Candidate(*shape, cores, packet) for shape in large for packet in (512, 256)]
        small = itertools.product((128, 64, 32, 16), (cores, cores * 2 // 3, cores // 3, cores // 6, 1))
        found += [Candidate(256, columns, count, 512) for columns, count in small]
    return list(dict.fromkeys(found))


class CubeTiler:
    def __init__(self, template: asc.TemplateOp, chip: Chip) -> None:
        self.p, self.chip = Product(template), chip
        schedule = schedule_of(template)
        self.inner = schedule.tiles
        if sorted(self.inner) != sorted(self.p.tiled):
            names = ", ".join(f"@{axis}" for axis in self.p.tiled)
            raise Error(f"the cube needs exactly these axes split into tiles: {names}", template)
        if schedule.loops != self.p.loops or schedule.block:
            names = ", ".join(f"@{axis}" for axis in self.p.loops)
            raise Error(f"the cube loops over {names} in this order, and deals its tiles itself", template)
        if empty := [
            axis for axis in (*self.p.op.summed[1], *asc.axes_of(self.p.op.result)) if self.p.sizes[axis] == 0
        ]:
            raise Error(f"the cube cannot run over @{empty[0]}, which is always empty", template)
        self.pinned = {axis: op.size.data for axis, op in self.inner.items() if op.size}
        self.epilogue = None if self.p.direct_store else Epilogue(self.p, chip)
        self.table: list[Candidate] = []

    def candidates(self, static: bool) -> int:
        self.table = _candidates(self.chip.cube_cores, static)
        return len(self.table)

    def tile(self, candidate: Size, let: Let) -> Tiling:
        p, chip = self.p, self.chip
        if isinstance(candidate, int):
            limits = self.table[candidate]
        else:
            columns = zip(Candidate._fields, zip(*self.table, strict=True), strict=True)
            limits = Candidate(*(let(f"most_{name}", pick(candidate, values)) for name, values in columns))
        tiles = self.cut(p.n.axes, limits.columns, let)
        tiles |= self.cut(p.m.axes, self.even_rows(tiles, limits, let), let)
        tile = Tile(p, tiles, chip, let)
        packet = self.packet(tile, limits, let)
        blocks = let("cube_blocks", maximum(ceildiv(tile.count, let("waves", ceildiv(tile.count, limits.cores))), 1))
        g = Geometry(p, tile, packet, blocks, chip, let)
        sizes = {self.inner[axis].axis.data: tiles.get(axis, packet) for axis in p.tiled}
        fits = g.fits
        for outer, inner in (side.axes for side in (p.m, p.n) if len(side.axes) == 2):
            if outer in self.pinned or inner in self.pinned:
                fits *= maximum(le(tiles[outer], 1), eq(tiles[inner], p.sizes[inner]))
        if not self.epilogue:
            fits *= le(p.stride(p.stores[0], p.m.axes), MAX_STORE_PITCH)
            return Tiling(sizes, "aic_only", blocks, 0, fits, self.cost(g, 0, let))
        scratch = blocks * g.ring_slots * g.slot_size * asc.element_bytes(asc.dtype_of(p.op.result))
        capacity = self.epilogue.capacity(tiles, let)
        cycles = let("epilogue_cycles", self.epilogue.cycles(tiles, capacity, tile.count))
        fits *= self.epilogue.fits(capacity)
        return Tiling(sizes, "mix_aic_1_2", blocks, scratch, fits, self.cost(g, cycles, let))

    def cut(self, axes: Sequence[str], most: Size, let: Let) -> dict[str, Size]:
        """Tiles of at most `most` elements of a side, filled from its inner axis outward."""
        tiles: dict[str, Size] = {}
        for axis in reversed(axes):
            size = let(f"{axis}_tile", self.pinned.get(axis, maximum(minimum(self.p.sizes[axis], most), 1)))
            tiles[axis], most = size, most // size
        return tiles

    def even_rows(self, columns: dict[str, Size], limits: Candidate, let: Let) -> Size:
        """The fewest rows in a tile that take no more waves of cores than the most do."""
        p = self.p
        across = product(ceildiv(p.sizes[axis], size) for axis, size in columns.items())
        across = let("across", across * p.count(p.batch + p.a_batch + p.b_batch))
        rows, unit, most = p.count(p.m.axes), FRACTAL, limits.rows
        if p.m.transposed:
            unit = self.chip.sector_bytes // asc.element_bytes(p.dtype)
        elif p.slides:
            # Whole lines, and best so many that a store of channels first moves whole blocks.
            line = maximum(p.sizes[p.m.axes[-1]], 1)
            for lines in (line, math.lcm(line, FRACTAL) if isinstance(line, int) else line):
                unit = let("row_unit", select(le(lines, most), lines, unit))
        units, most_units = ceildiv(rows, unit), maximum(most // unit, 1)
        waves = ceildiv(ceildiv(units, most_units) * across, limits.cores)
        return let("even_rows", minimum(ceildiv(units, let("down", waves * limits.cores // across)) * unit, most))

    def packet(self, tile: Tile, limits: Candidate, let: Let) -> Size:
        """How much of K a packet holds: rows long enough to copy at full speed, as far as two packets fit in L1."""
        p = self.p
        if p.k is None or p.k in self.pinned:
            return self.pinned.get(p.k or "", 1)
        rows = let("packet_rows", tile.a_rows + tile.b_rows)
        wanted = limits.packet_bytes * maximum(64 * KIB // self.chip.line_bytes // rows, 1)
        room = let("row_room", tile.l1_bytes // 2 // rows)
        sector = self.chip.sector_bytes
        room = select(le(sector, room), room // sector * sector, room)
        depth = maximum(minimum(wanted, room) // (tile.item * tile.grain), 1) * tile.grain
        return let("packet", minimum(depth, maximum(p.depth, 1)))

    def charged(self, row_bytes: Size, pitch_bytes: Size) -> Size:
        """What memory moves for one row of a copy: `target.copies.copy_cost`, over sizes and for an average start."""
        chip = self.chip
        ragged = isinstance(pitch_bytes, int) and not divisible(pitch_bytes, chip.sector_bytes)
        return row_bytes + chip.line_bytes * 3 // 4 if ragged else align(row_bytes, chip.sector_bytes)

    def copy_cycles(self, rows: Size, row_bytes: Size, pitch_bytes: Size, rate: int) -> Size:
        least = round(self.chip.cube_burst_cycles * rate)
        return rows * maximum(self.charged(row_bytes, pitch_bytes), least) // rate

    def cost(self, g: Geometry, epilogue: Size, let: Let) -> Size:
        """The slowest pipe's time for all tiles of a core, or HBM's, plus the filling and draining of the pipeline."""
        p, chip, t = self.p, self.chip, g.tile
        depth = let("depth", align(p.depth, t.block) * p.taps * p.count(p.sums))
        steps = let("steps", g.packets * ceildiv(align(g.packet, t.block) * p.taps, t.step))
        fractals = let("fractals", t.padded_m * t.padded_n // (FRACTAL * FRACTAL))
        mmad = fractals * ceildiv(depth, MMAD_DEPTH["hf32" if p.op.hf32 else p.dtype]) + steps * chip.mmad_cycles
        mmad = let("mmad_cycles", mmad)
        l0_bytes = (t.padded_m + t.padded_n * (chip.l0a_rate // chip.l0b_rate)) * depth * t.item
        l0 = l0_bytes // chip.l0a_rate + steps * 2 * chip.l0_load_cycles

        def load(view: asc.LoadOp, rows: Size, axes: Sequence[str], transposed: bool, readers: Size) -> Size:
            if transposed:
                shape = (p.depth, rows * t.item, p.stride(view, [p.k or ""]) * t.item)
            else:
                shape = (rows * g.k_packets, g.packet * t.item, p.stride(view, axes) * t.item)
            alone = self.copy_cycles(*shape, chip.cube_load_rate) * p.count(p.sums)
            return alone * select(le(readers, 1), 100, round(100 * chip.shared_slowdown)) // 100

        a_axes = [slide.image for slide in p.slides] or p.m.axes
        load_a = let("load_a", load(p.a, t.a_rows if p.slides else t.m, a_axes, p.m.transposed, t.b_panels))
        b_readers = select(maximum(g.in_runs, eq(g.band, g.blocks)), ceildiv(g.blocks, t.b_panels), t.a_panels)
        load_b = let("load_b", load(p.b, t.n * p.taps, p.n.axes, p.n.transposed, b_readers))
        b_loads = select(g.kept, ceildiv(g.share, t.a_panels), g.share)
        loads = let("load_cycles", g.share * load_a + b_loads * load_b)

        item = asc.element_bytes(asc.dtype_of(p.op.result))
        pitch = p.stride(p.direct_store, p.m.axes) if p.direct_store else g.ring_pitch
        store = let("store_cycles", self.copy_cycles(t.m, t.n * item, pitch * item, chip.fixpipe_rate))
        exposed = (2 - g.accumulators) * maximum(store - 2 * ceildiv(mmad, steps), 0)
        work = let("work_cycles", g.share * maximum(maximum(mmad + exposed, l0), maximum(store, epilogue)))
        round_trips = (loads + g.share * (maximum(mmad, l0) + g.packets * chip.load_latency)) // g.buffers

        a_bytes, b_bytes = (p.count(asc.axes_of(view.result)) * t.item for view in (p.a, p.b))
        sweeps = select(le(a_bytes, chip.l2_bytes // 2 * p.count(p.batch)), 1, ceildiv(t.b_panels, g.band))
        stored = p.count(asc.axes_of(p.op.result)) * item
        if p.direct_store:
            stored = stored * self.charged(t.n * item, pitch * item) // (t.n * item)
        hbm = (a_bytes * sweeps + b_bytes + stored) // round(chip.hbm_rate / chip.clock_mhz)
        # The first packets of all cores miss L2 together.
        first = ceildiv(load_a + load_b, g.packets)
        steady = maximum(maximum(work + first, loads + ceildiv(mmad, g.packets)), maximum(round_trips, hbm))
        handover = chip.cross_core_flag_cycles + chip.load_latency if self.epilogue else 0
        return steady + store + epilogue + handover + launch_cycles(chip, g.blocks)
