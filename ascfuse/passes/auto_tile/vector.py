"""Sizes the tiles of a vector template, in closed form.

A candidate is a number of cores and a number of tiles that each should at least get. Both follow from the amount of
work by a square-root law: cores cost time to start, and tiles to issue. The tiles are then as large as that and UB
allow, innermost axis first, and evened out so that no core or tile is left with a sliver.
"""

from __future__ import annotations

import math

from ascfuse.analysis.cost import Cost, Let
from ascfuse.analysis.graph import axis_ops
from ascfuse.analysis.plan import plan_of
from ascfuse.analysis.plan.steps import Open
from ascfuse.analysis.traffic import typical
from ascfuse.dialects import asc
from ascfuse.passes.auto_tile.tiler import Tiling
from ascfuse.sizes import (
    Size,
    align,
    at_most,
    bounds,
    ceildiv,
    floordiv,
    le,
    maximum,
    minimum,
    mod,
    pick,
    product,
    total,
)
from ascfuse.target.chips import BLOCK_BYTES, MAX_BLOCKS, Chip

CORES, DEPTHS = (4, 2, 3, 6), (4, 2, 8)
"""The cores and the tiles per core that are tried, in quarters of the first guess. The host keeps its first depth."""
TILE_CYCLES = 300
"""About what one more tile costs."""


def root(x: Size) -> Size:
    """Nearly the square root, up to 48: the least of three tangents."""
    return minimum(1 + floordiv(x, 4), minimum(3 + floordiv(x, 12), 10 + floordiv(x, 40)))


class VectorTiler:
    def __init__(self, template: asc.TemplateOp, chip: Chip) -> None:
        self.chip = chip
        self.template = template
        self.plan = plan_of(template, chip)
        self.cost = Cost(self.plan)
        self.schedule = schedule = self.plan.schedule
        self.unsized = [
            name for name, op in axis_ops(template).items() if op.kind.data.endswith("_inner") and not op.size
        ]
        self.open = [
            axis for axis in reversed(schedule.layout) if axis in schedule.tiles and not schedule.tiles[axis].size
        ]
        self.given = {axis: op.extent for axis, op in schedule.tiles.items() if op.size}
        self.granule, self.grain = self._granules()
        self.work: Size | None = None

    def candidates(self, static: bool) -> int:
        return len(CORES) * (len(DEPTHS) if static else 1)

    def tile(self, candidate: Size, let: Let) -> Tiling:
        chip, schedule, plan = self.chip, self.schedule, self.plan
        if self.work is None:
            self.work = let("work", self.cost.work(let))
        more_cores, more_depth = pick(mod(candidate, len(CORES)), CORES), pick(candidate // len(CORES), DEPTHS)
        start = round(chip.block_start_us * chip.clock_mhz)
        guess = minimum(root(let("starts", floordiv(self.work, start))), chip.vector_cores)
        cores = minimum(ceildiv(guess * more_cores, 4), chip.vector_cores) if schedule.block else 1
        cores = let("cores", maximum(cores, 1))
        depth = let("depth", ceildiv(root(let("tiles", floordiv(self.work, cores * TILE_CYCLES))) * more_depth, 4))

        tiles = self._tiles(cores, depth, let)
        trips = {axis: self._trips(axis, tiles, let) for axis in schedule.loops}
        items = let("items", product(self._units(axis, tiles, let) for axis in schedule.block))
        share = self._share(items, cores, let)
        blocks = let("blocks", maximum(ceildiv(items, share), 1))

        sizes: dict[str, Size] = dict.fromkeys(self.unsized, 1)
        sizes.update({schedule.tiles[axis].axis.data: tiles[axis] for axis in self.open})
        if schedule.share and not schedule.share.size:
            sizes[schedule.share.axis.data] = share
        least = self._bytes({**self.given, **self.granule}) if self.open else plan.ub_bytes(tiles)
        fits, obstacle = self._fits(least, blocks)
        scratch = total(plan.exchange_bytes(exchange, tiles, blocks) for exchange in plan.exchanges)
        cost = self.cost.cycles(trips, items, share, blocks, let)
        return Tiling(sizes, "mix_aiv_1_0" if plan.exchanges else "aiv_only", blocks, scratch, fits, cost, obstacle)

    def _fits(self, ub_bytes: Size, blocks: Size) -> tuple[Size, str]:
        """Whether a tiling can run, and why not if that is certain."""
        chip, schedule, plan = self.chip, self.schedule, self.plan
        most = chip.vector_cores if plan.exchanges else MAX_BLOCKS
        is_limited = plan.exchanges or (schedule.block and (schedule.share is None or schedule.share.size))
        has_room, is_filled = le(ub_bytes, chip.usable_ub_bytes), self._is_filled()
        fits = has_room * plan.has_enough_queues * is_filled * (le(blocks, most) if is_limited else 1)
        if fits != 0:
            return fits, ""
        if has_room == 0:
            return 0, f"needs {bounds(ub_bytes)[0]} bytes of UB, and may use {chip.usable_ub_bytes}"
        if not plan.has_enough_queues:
            return 0, "needs more queue buffers than a core has events for"
        if is_filled == 0:
            return 0, "vectorizes an empty axis whole"
        return 0, f"needs {bounds(blocks)[0]} blocks, and may have {most}" + " at a barrier" * bool(plan.exchanges)

    def _is_filled(self) -> Size:
        """Only loops can skip an empty axis, though a piece of a concat may be empty."""
        ops = self.template.body.block.ops
        pieces = {axis for op in ops if isinstance(op, asc.ConcatOp) for axis in op.along.data}
        reduced = {axis for op in ops if isinstance(op, asc.ReduceOp) for axis in op.over.data}
        needed = [size for axis, size in self.plan.geometry.whole.items() if axis not in pieces - reduced]
        return product(le(1, size) for size in dict.fromkeys(needed)) * product(
            le(1, size) for size in self.given.values()
        )

    def _trips(self, axis: str, tiles: dict[str, Size], let: Let) -> Size:
        return let(f"{axis}_trips", ceildiv(self.schedule.sizes[axis], tiles.get(axis, 1)))

    def _units(self, axis: str, tiles: dict[str, Size], let: Let) -> Size:
        """How many pieces of a dealt axis there are to deal."""
        unit = self.schedule.block[axis]
        if unit is not None and unit is self.schedule.tiles.get(axis):
            return self._trips(axis, tiles, let)
        return ceildiv(self.schedule.sizes[axis], unit.extent if unit and unit.size else 1)

    def _share(self, items: Size, cores: Size, let: Let) -> Size:
        schedule = self.schedule
        if schedule.share is None or schedule.share.size:
            return schedule.share.extent if schedule.share else 1
        share = maximum(ceildiv(items, cores), 1)
        (*_, (axis, unit)) = schedule.block.items()
        return let("share", align(share, self.granule.get(axis, 1)) if unit is None else share)

    def _tiles(self, cores: Size, depth: Size, let: Let) -> dict[str, Size]:
        schedule, tiles = self.schedule, {**self.given, **self.granule}
        by_tile = [axis for axis in self.open if schedule.block.get(axis)]
        for axis in self.open:
            granule, size = self.granule[axis], schedule.sizes[axis]
            used = self._bytes(tiles)
            one, slope = let("bytes", used), self._bytes({**tiles, axis: 2 * granule}) - used
            most = let("most", 1 + floordiv(maximum(self.chip.usable_ub_bytes - one, 0), let("slope", slope)))
            dealt = let("dealt", product(self._units(x, tiles, let) for x in schedule.block if x != axis))
            others = let("others", product(self._trips(x, tiles, let) for x in schedule.loops if x != axis))
            wanted = cores * depth
            if axis in schedule.block and axis not in by_tile:
                size, wanted, others = minimum(size, ceildiv(size * dealt, cores)), depth, 1
            units = let("units", maximum(ceildiv(size, granule), 1))
            pieces = let("pieces", maximum(ceildiv(units, most), ceildiv(wanted, others)))
            if by_tile[-1:] == [axis]:
                rounds = ceildiv(pieces * dealt, cores)
                pieces = let("pieces", maximum(pieces, floordiv(rounds * cores, dealt)))
            elif axis in by_tile:
                pieces = let("pieces", maximum(pieces, ceildiv(cores, dealt)))
            count = minimum(maximum(ceildiv(units, pieces), 1), self.chip.usable_ub_bytes // granule)
            grain = self.grain[axis]
            if grain != granule:
                count = minimum(count * (granule // grain), maximum(ceildiv(schedule.sizes[axis], grain), 1))
            tiles[axis] = let(f"{axis}_tile" if grain == 1 else f"{axis}_granules", count) * grain
        return tiles

    def _bytes(self, tiles: dict[str, Size]) -> Size:
        geometry = self.plan.geometry
        return self.plan.buffers.linear_bytes(geometry.extents(tiles), self.smallest, geometry.whole)

    def _starves(self, granules: dict[str, int]) -> bool:
        """Whether tiles this coarse would leave a large kernel too few cores to keep memory busy."""
        sizes, chip = self.schedule.sizes, self.chip
        pieces = product(ceildiv(sizes[axis], granules.get(axis, 1)) for axis in self.schedule.block)
        is_large = at_most(chip.usable_ub_bytes, product(sizes.values()))
        return is_large and any(x in granules for x in self.schedule.block) and at_most(pieces, chip.cube_cores - 1)

    def _granules(self) -> tuple[dict[str, int], dict[str, int]]:
        """What each open tile size is a multiple of: if there is room, enough for every copy to move whole lines.

        And the finer grain of a tile that covers all of a dynamic axis, which leaves the room to the axes outside it.
        """
        geometry, schedule, chip = self.plan.geometry, self.schedule, self.chip
        views = [x.value for step in self.plan.body.walk() if isinstance(step, Open) for x in step.batch.transfers]
        last = schedule.layout[-1] if schedule.layout else None
        views = [x for x in views if not any(set(x.axes) < set(other.axes) for other in views)]
        granules: dict[str, int] = {}
        grains: dict[str, int] = {}
        for burst in (chip.line_bytes, chip.line_bytes // 2, chip.sector_bytes, BLOCK_BYTES, 1):
            for axis in self.open:
                needed = math.lcm(geometry.multiple.get(axis, 1), geometry.grain[axis] if axis == last else 1)
                runs = [(x.bits // 8, dict(x.shape.run).get(axis)) for x in views]
                steps = [size * max(abs(typical(stride)), 1) for size, stride in runs if stride is not None]
                liked = burst >> min(steps, default=burst).bit_length() - 1
                size = bounds(schedule.sizes[axis])[1]
                granule = math.lcm(needed, max(liked, 1))
                granules[axis] = granule if size >= granule else max(align(int(size), needed), needed)
                may_be_short = axis != self.open[-1] and not at_most(granules[axis], schedule.sizes[axis])
                grains[axis] = needed if may_be_short else granules[axis]
            self.smallest = geometry.extents({**self.given, **grains})
            has_room = bounds(self._bytes({**self.given, **granules}))[0] <= chip.usable_ub_bytes
            if has_room and (burst <= chip.sector_bytes or not self._starves(granules)):
                break
        return granules, grains
