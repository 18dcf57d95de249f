"""Gives tiles their room in UB.

A *region* is a queue's buffer, or the temporaries. It is a row of *slots*, and tiles of one shape whose
lives do not overlap take turns in a slot. UB use is thus linear in each tile size, which lets the tiler solve for it.
"""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Container, Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import NamedTuple

from ascfuse.analysis.plan.steps import Compute, Fold, Loop, Place, Step
from ascfuse.analysis.plan.tiles import Extents, Shape, Tile
from ascfuse.sizes import Size, align, at_most, ceildiv, divisible, floordiv, maximum, minimum, product, total
from ascfuse.target.chips import BLOCK_BYTES, REPEAT_BYTES, Chip

BANK_BYTES = 2 * REPEAT_BYTES
"""Addresses this far apart are in the same bank group. Two sources should differ by half of it."""
BLOCK = Shape((), (), 1)
LOW, HIGH = "low", "high"
"""The two buffers of temporaries."""


class Room(NamedTuple):
    shape: Shape
    bits: int
    spare: int

    def bytes(self, capacity: Extents) -> Size:
        """Rounded up to whole repeats, which comparisons read to the end."""
        if self.shape == BLOCK:
            return BLOCK_BYTES
        count = self.shape.elements(capacity)
        return align((count * (self.bits // 8) if self.bits > 1 else ceildiv(count, 8)) + self.spare, BANK_BYTES)


@dataclass(eq=False)
class Slot:
    room: Room


class Layout(NamedTuple):
    places: dict[Slot, tuple[str, Size]]
    """The buffer of each slot, and its offset there in bytes."""
    sizes: dict[str, Size]
    """The bytes of each buffer, in the order of their addresses."""


class Buffers:
    def __init__(self, setup: Sequence[Step], body: Loop, copies: Mapping[str, int], tiled: Container[str]) -> None:
        """`copies` says how many buffers each queue has."""
        self.tiled = tiled
        self.copies = copies
        self.body = body
        self.regions: dict[str | None, list[Slot]] = defaultdict(list)
        self.slot_of: dict[Tile, Slot] = {}
        self._free: dict[object, list[Slot]] = defaultdict(list)
        for tile in dict.fromkeys(tile for step in setup for tile in step.tiles()):
            self._take(tile)
        self._assign(body, 0)
        self.rooms: Counter[Room] = Counter()
        """How many slots of each kind there are, counting each buffer of a queue."""
        self.padding = 0
        for name, slots in self.regions.items():
            times = copies[name] if name else 1
            self.padding += BANK_BYTES * (times if name else 3)
            for slot in slots:
                self.rooms[slot.room] += times

    def _assign(self, loop: Loop, depth: int) -> None:
        touched = [[tile for tile in dict.fromkeys(step.tiles()) if tile.depth == depth] for step in loop.steps]
        last = {tile: position for position, tiles in enumerate(touched) for tile in tiles}
        for position, (step, tiles) in enumerate(zip(loop.steps, touched, strict=True)):
            for tile in tiles:
                if tile not in self.slot_of:
                    self._take(tile)
            if isinstance(step, Loop):
                self._assign(step, depth + 1)
            for tile in tiles:
                if last[tile] == position:
                    self._free[tile.queue, tile.shape.run].append(self.slot_of[tile])

    def _take(self, tile: Tile) -> None:
        """Best is a free slot that is just wide enough. Else one is widened, but not a mask's, which is tiny."""
        free = self._free[tile.queue, tile.shape.run]
        usable = [slot for slot in free if (slot.room.bits == 1) == (tile.bits == 1) and self._holds(slot.room, tile)]
        slot = min(
            usable,
            key=lambda s: (s.room.shape != tile.shape, s.room.bits < tile.bits, abs(s.room.bits - tile.bits)),
            default=None,
        )
        if slot is None:
            slot = Slot(Room(tile.shape, tile.bits, tile.spare))
            self.regions[tile.queue].append(slot)
        else:
            free.remove(slot)
            slot.room = Room(slot.room.shape, max(slot.room.bits, tile.bits), max(slot.room.spare, tile.spare))
        self.slot_of[tile] = slot

    def _holds(self, room: Room, tile: Tile) -> bool:
        """A tile outside the loops may also use the slot of one that has more rows, once that is free."""
        if room.shape == tile.shape:
            return room.bits <= 64 if tile.bits <= 64 else room.bits > 64
        rows = [axis for axis in room.shape.outer if axis in tile.shape.outer or axis not in self.tiled]
        return tile.depth == 0 and room.bits >= tile.bits and room.shape._replace(outer=tuple(rows)) == tile.shape

    def bytes(self, capacity: Extents) -> Size:
        """All the UB that is used, at most."""
        return self.padding + total(room.bytes(capacity) * count for room, count in self.rooms.items())

    def linear_bytes(self, capacity: Extents, smallest: Extents, whole: Container[str]) -> Size:
        """An upper bound of `bytes` that is linear in each tile size, as long as that is a multiple of its `smallest`.

        Along the axes in `whole`, tiles have one size only.
        """
        bits: list[Size] = [8 * self.padding]
        for room, count in self.rooms.items():
            shape = room.shape
            if shape == BLOCK or all(axis in whole for axis in shape.axes):
                bits.append(8 * count * room.bytes(capacity))
                continue
            span = shape.span(capacity)
            if all(axis in whole for axis, _ in shape.run):
                span = align(span, shape.grain)
            elif not divisible(shape.span(smallest), shape.grain) or [x for _, x in shape.run] != [1]:
                span = span + shape.grain
            own = product(capacity[axis] for axis in shape.outer) * span * room.bits
            is_even = divisible(shape.elements(smallest) * room.bits, 8 * BANK_BYTES) and span == shape.pitch(capacity)
            bits.append(count * (own + 8 * (align(room.spare, BANK_BYTES) + BANK_BYTES * (not is_even))))
        return ceildiv(total(bits), 8)

    def layout(self, capacity: Extents, chip: Chip) -> Layout:
        """Places the slots so that few instructions meet a bank conflict.

        Slots are of two colours, such that operands which would collide differ in colour. One colour is shifted by
        half the bank groups. Its temporaries lie below the queues and the others above, so mostly in other banks:
        where there is room, those above start on a new span of banks.
        """
        shifted = _shifted_slots(self.body.walk(), self.slot_of)
        temporaries = self.regions.get(None, [])
        regions = {
            LOW: [slot for slot in temporaries if slot in shifted],
            **{name: slots for name, slots in sorted(self.regions.items(), key=str, reverse=True) if name},
            HIGH: [slot for slot in temporaries if slot not in shifted],
        }
        layout = Layout({}, {})
        for name, slots in regions.items():
            end: Size = 0
            small = 0
            if name == HIGH:
                below = total(size * self.copies.get(other, 1) for other, size in layout.sizes.items())
                spare = floordiv(maximum(chip.usable_ub_bytes - self.bytes(capacity), 0), BANK_BYTES) * BANK_BYTES
                end = minimum(align(below, chip.bank_span_bytes) - below, spare)
                end = end if isinstance(end, int) and at_most(chip.bank_span_bytes // 2, below) else 0
            for slot in sorted(slots, key=lambda s: (s.room.shape == BLOCK, s in shifted, s.room.bits)):
                if slot in shifted and not small:
                    small = REPEAT_BYTES
                layout.places[slot] = name, end + small
                if slot.room.shape == BLOCK:
                    small += BLOCK_BYTES
                else:
                    end = end + slot.room.bytes(capacity)
            if slots:
                layout.sizes[name] = end + align(small, BANK_BYTES)
        return layout


def _shifted_slots(steps: Iterable[Step], slot_of: Mapping[Tile, Slot]) -> set[Slot]:
    """Two sources collide if they move in step, and a result collides with a source that moves at another pace."""
    partners: dict[Slot, Counter[Slot]] = defaultdict(Counter)
    for step in steps:
        if isinstance(step, Compute | Fold | Place):
            dst, *sources = step.values()
            accumulates = not isinstance(step, Compute) or step.instruction in ("Axpy", "FusedMulAdd")
            read = [x for x in (*sources, *[dst] * accumulates) if x.bits > 1]
            paced = [
                (dst, x) for x in read if x.tile.bits != dst.tile.bits > 1 and not (x.tile.queue or dst.tile.queue)
            ]
            pairs = [*combinations(read, 2), *paced]
            weight = 4 ** max(len(x.axes) for x in (dst, *sources))
            for a, b in ((slot_of[x.tile], slot_of[y.tile]) for x, y in pairs):
                if a is not b:
                    partners[a][b] += weight
                    partners[b][a] += weight
    shifted: set[Slot] = set()
    busiest_last = sorted(partners, key=lambda slot: partners[slot].total())
    for _ in range(3):
        for slot in busiest_last:
            if sum(n if (other in shifted) == (slot in shifted) else -n for other, n in partners[slot].items()) > 0:
                shifted ^= {slot}
    return shifted
