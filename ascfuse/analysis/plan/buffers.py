"""Gives tiles their room in UB.

A *region* is a queue's buffer, or the one buffer of temporaries. It is a row of *slots*, and tiles of one shape whose
lives do not overlap take turns in a slot. UB use is thus linear in each tile size, which lets the tiler solve for it.
"""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from ascfuse.analysis.plan.steps import Compute, Loop, Step
from ascfuse.analysis.plan.tiles import Extents, Shape, Tile
from ascfuse.sizes import Size, align, ceildiv, total
from ascfuse.target.chips import BLOCK_BYTES, REPEAT_BYTES

BANK_BYTES = 2 * REPEAT_BYTES
"""Addresses this far apart are in the same bank group. Two sources should differ by half of it."""
BLOCK = Shape((), (), 1)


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


class Buffers:
    def __init__(self, setup: Sequence[Step], body: Loop, copies: Mapping[str, int]) -> None:
        """`copies` says how many buffers each queue has."""
        self.body = body
        self.regions: dict[str | None, list[Slot]] = defaultdict(list)
        self.slot_of: dict[Tile, Slot] = {}
        self._free: dict[tuple[str | None, Shape, int], list[Slot]] = defaultdict(list)
        for tile in dict.fromkeys(tile for step in setup for tile in step.tiles()):
            self._take(tile)
        self._assign(body, 0)
        self.rooms: Counter[Room] = Counter()
        """How many slots of each kind there are, counting each buffer of a queue."""
        self.padding = 0
        for name, slots in self.regions.items():
            times = copies[name] if name else 1
            self.padding += times * BANK_BYTES * (len(slots) > 1 or name is not None)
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
                    self._free[tile.queue, tile.shape, tile.spare].append(self.slot_of[tile])

    def _take(self, tile: Tile) -> None:
        free = self._free[tile.queue, tile.shape, tile.spare]
        # Best a slot that is just wide enough; else widen one, unless it is a mask's, which is next to nothing.
        usable = [slot for slot in free if (slot.room.bits == 1) == (tile.bits == 1)]
        slot = min(usable, key=lambda s: (s.room.bits < tile.bits, abs(s.room.bits - tile.bits)), default=None)
        if slot is None:
            slot = Slot(Room(tile.shape, tile.bits, tile.spare))
            self.regions[tile.queue].append(slot)
        else:
            free.remove(slot)
            slot.room = slot.room._replace(bits=max(slot.room.bits, tile.bits))
        self.slot_of[tile] = slot

    def bytes(self, capacity: Extents) -> Size:
        """All the UB that is used, at most."""
        return self.padding + total(room.bytes(capacity) * count for room, count in self.rooms.items())

    def layout(self, capacity: Extents) -> tuple[dict[Slot, Size], dict[str | None, Size]]:
        """Each slot's offset and each region's size, in bytes. Every queue buffer starts in the same bank group."""
        shifted = _shifted_slots(self.body.walk(), self.slot_of)
        offsets: dict[Slot, Size] = {}
        sizes: dict[str | None, Size] = {}
        for name, slots in self.regions.items():
            end: Size = 0
            is_shifted = False
            for slot in sorted(slots, key=lambda s: (s.room.shape == BLOCK, s in shifted)):
                if slot in shifted and not is_shifted and (len(slots) > 1 or name):
                    end, is_shifted = end + REPEAT_BYTES, True
                offsets[slot] = end
                end = end + slot.room.bytes(capacity)
            sizes[name] = end + REPEAT_BYTES * (is_shifted and name is not None)
        return offsets, sizes


def _shifted_slots(steps: Iterable[Step], slot_of: Mapping[Tile, Slot]) -> set[Slot]:
    """The slots to move by half the banks, so that few instructions read two sources from one bank group."""
    partners: dict[Slot, Counter[Slot]] = defaultdict(Counter)
    for step in steps:
        if isinstance(step, Compute):
            read = (*step.sources, step.dst) if step.instruction in ("Axpy", "FusedMulAdd") else step.sources
            slots = dict.fromkeys(slot_of[x.tile] for x in read if x.bits > 1 and not x.tile.is_expanded)
            for slot in slots:
                partners[slot].update({other: 4 ** len(step.dst.axes) for other in slots if other is not slot})
    shifted: set[Slot] = set()
    for _ in range(3):
        for slot, others in reversed(partners.items()):
            if sum(n if (other in shifted) == (slot in shifted) else -n for other, n in others.items()) > 0:
                shifted ^= {slot}
    return shifted
