"""All that follows from the tile sizes: buffers, what stays in L1, and which core takes which tile when.

The cost model and the lowering both read it, so that what is costed is what is emitted.
"""

from __future__ import annotations

from collections.abc import Mapping

from ascfuse.analysis.cost import Let
from ascfuse.analysis.cube import span
from ascfuse.dialects import asc
from ascfuse.passes.cube.product import FRACTAL, MAX_COLUMNS, Product
from ascfuse.sizes import Size, align, ceildiv, le, maximum, minimum, product, select
from ascfuse.target.chips import BLOCK_BYTES, Chip

MAX_BUFFERS = 4
RING_SLOTS = 3
RING_GRAIN = 64
"""Rows of the ring are padded to a multiple of this many elements, so that each starts on a sector."""
BIAS_BYTES = 4 * MAX_COLUMNS


class Tile:
    """The size of a tile, and of its operands in L1 and L0."""

    def __init__(self, p: Product, tiles: Mapping[str, Size], chip: Chip, let: Let) -> None:
        self.item = asc.element_bytes(p.dtype)
        self.block = BLOCK_BYTES // self.item
        """Elements in a block: Ascend C's C0."""
        self.grain = max(self.block, FRACTAL)
        """The side of the squares in which the cube transposes."""
        self.m = let("tile_m", product(tiles[axis] for axis in p.m.axes))
        self.n = let("tile_n", product(tiles[axis] for axis in p.n.axes))
        self.padded_m = let("padded_m", align(self.m, self.grain if p.m.transposed else FRACTAL))
        self.padded_n = let("padded_n", align(self.n, self.grain if p.n.transposed else FRACTAL))
        pixels = product((tiles[s.output] - 1) * s.stride + span(s, p.sizes) for s in p.slides)
        self.a_rows = let("a_rows", align(pixels, FRACTAL)) if p.slides else self.padded_m
        """What a packet of A holds for each element of K: rows, or the pixels under a tile's windows."""
        self.b_rows = self.padded_n * p.taps
        self.l1_bytes = chip.usable_l1_bytes - (2 * BIAS_BYTES if p.bias else 0)
        per_grain = 2 * self.item * self.grain
        most = minimum(chip.l0a_bytes // per_grain // self.padded_m, chip.l0b_bytes // per_grain // self.padded_n)
        self.step = let("step", most * self.grain)
        """How much of K one `Mmad` takes: what fills half of L0A or L0B."""
        self.sum_bytes = self.padded_m * self.padded_n * 4
        self.m_tiles = let("m_tiles", product(ceildiv(p.sizes[axis], tiles[axis]) for axis in p.m.axes))
        self.n_tiles = let("n_tiles", product(ceildiv(p.sizes[axis], tiles[axis]) for axis in p.n.axes))
        self.a_panels = let("a_panels", self.m_tiles * p.count(p.a_batch))
        self.b_panels = let("b_panels", self.n_tiles * p.count(p.b_batch))
        self.count = let("tiles", self.a_panels * self.b_panels * p.count(p.batch))


class Geometry:
    """K arrives in packets, which queue in L1. A panel is all the packets of one factor for one tile.

    A core is fastest on one panel of B for many tiles: the panel is `kept` in L1 if it fits, and otherwise no other
    core competes for it in L2. So if L2 holds A, each core takes a run of tiles, panel after panel of B. If not, the
    cores take tiles in turn, and sweep A together once for each `band` of B's panels.
    """

    def __init__(self, p: Product, tile: Tile, packet: Size, blocks: Size, chip: Chip, let: Let) -> None:
        self.tile, self.packet, self.blocks = tile, packet, blocks
        self.k_packets = let("k_packets", ceildiv(p.depth, packet))
        self.packets = let("packets", self.k_packets * p.count(p.sums))
        self.share = let("share", ceildiv(tile.count, blocks))
        depth = align(packet, tile.grain)
        self.a_size = let("a_size", tile.a_rows * depth)
        self.b_size = let("b_size", tile.b_rows * depth)
        room = tile.l1_bytes // tile.item
        panel = let("panel", maximum(self.packets, 2) * self.b_size)
        panel_bytes = let("panel_bytes", self.packets * depth * tile.item)
        cache = chip.l2_bytes // 2
        a_stays = maximum(le(panel_bytes * tile.a_rows * tile.a_panels, cache), le(tile.b_panels, 1))
        most_panels = let("most_panels", cache // (panel_bytes * tile.b_rows))
        panel_fits = let("panel_fits", le(panel + 2 * self.a_size, room))
        is_worth = maximum(panel_fits, le(blocks, minimum(tile.b_panels, most_panels)))
        self.in_runs = let("in_runs", a_stays * is_worth * le(2, minimum(self.share, tile.a_panels)))
        self.kept = let("kept", self.in_runs * panel_fits)
        self.band = let("band", maximum(minimum(minimum(most_panels, blocks), tile.b_panels), 1))
        fitting = let("fitting", room // (self.a_size + self.b_size))
        buffers = minimum(fitting, select(self.kept, (room - panel) // self.a_size, fitting))
        self.buffers = let("buffers", maximum(minimum(buffers, MAX_BUFFERS), 1))
        self.b_slots = let("b_slots", maximum(self.kept * self.packets, self.buffers))
        self.fits = le(2, fitting) * le(1, tile.step) * le(tile.sum_bytes, chip.l0c_bytes) * le(tile.n, MAX_COLUMNS)
        self.accumulators = let("accumulators", 1 + le(2 * tile.sum_bytes, chip.l0c_bytes))
        self.ring_slots = let("ring_slots", maximum(minimum(self.share, RING_SLOTS), 1))
        self.ring_pitch = align(tile.n, RING_GRAIN)
        self.slot_size = let("slot_size", align(tile.m * self.ring_pitch, chip.line_bytes))
