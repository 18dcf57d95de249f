"""Global memory as all cores share it: the bandwidth of HBM and of L2, and what L2 holds. Times are in cycles."""

from collections import OrderedDict, defaultdict

import numpy as np

from ascfuse.sim.records import BUFFER_SHIFT, Access
from ascfuse.target.chips import Chip
from ascfuse.target.copies import CopyCost, copy_cost


class Channel:
    """A bandwidth, booked first come, first served.

    Cores do not ask in exact order of time, so the channel is a calendar of slots and not a queue: a late request
    may still use what was idle earlier.
    """

    SLOT = 256.0

    def __init__(self) -> None:
        self.booked: dict[int, float] = {}
        self.busy = 0.0

    def book(self, start: float, cycles: float) -> float:
        """Takes `cycles` of the channel from `start` on, and returns when they end."""
        self.busy += cycles
        booked, width = self.booked, self.SLOT
        slot = int(start // width)
        while (cycles := cycles + booked.get(slot, 0.0)) > width:
            booked[slot] = width
            cycles -= width
            slot += 1
        booked[slot] = cycles
        return slot * width + cycles


class Transfer:
    """The shape of a copy in global memory, with what follows from it at each alignment."""

    def __init__(self, chip: Chip, access: Access, cube: bool, bypass: bool) -> None:
        self.chip, self.access, self.cube, self.bypass = chip, access, cube, bypass
        self.store = access.write
        self.shape = (access.run, access.dims)
        self.placements: dict[int, tuple[CopyCost, np.ndarray]] = {}

    def place(self, start: int) -> tuple[CopyCost, np.ndarray]:
        """The cost from `start` bytes into a line, and the sectors that it covers, counted from that line.

        A sector that two bursts share belongs to the later, so a tile's edge does not count as a hit for its neighbour.
        """
        if start not in self.placements:
            chip, access = self.chip, self.access
            pitch = next((stride for count, stride in reversed(access.dims) if count > 1), 0)
            cost = copy_cost(chip, access.run, access.runs, pitch, start, self.store, self.cube, self.bypass)
            starts = access.starts() - access.address + start
            first = starts // chip.sector_bytes
            counts = np.maximum((starts + access.run) // chip.sector_bytes - first, 1)
            steps = np.arange(counts.max())
            sectors = (first[:, None] + steps)[steps < counts[:, None]]
            self.placements[start] = cost, np.unique(sectors) if access.runs > 1 else sectors
        return self.placements[start]


class Range:
    """The bytes of one copy, while L2 holds them."""

    __slots__ = ("address", "arrival", "reader", "sectors")

    def __init__(self, address: int, sectors: np.ndarray) -> None:
        self.address, self.sectors = address, sectors
        self.reader = -1
        self.arrival: tuple[int, float] = (-1, 0.0)  # the launch that fetched it, and when


class Cache:
    """L2 as a list of copied ranges, the least recently used of which leave first.

    A range that was copied before is found by its address and shape. Any other is looked up sector by sector, and
    then takes room of its own, even where it overlaps others.
    """

    def __init__(self, chip: Chip) -> None:
        self.chip = chip
        self.ranges: OrderedDict[tuple[int, object], Range] = OrderedDict()
        self.holders: defaultdict[int, np.ndarray] = defaultdict(lambda: np.zeros(0, np.int32))
        """For each buffer, how many ranges hold each sector."""
        self.room = chip.l2_bytes

    def touch(self, address: int, shape: object, sectors: np.ndarray) -> tuple[Range, float, int]:
        """Brings a range in. Returns it, the share of it that was missing, and the bytes evicted for it."""
        key = address, shape
        if (known := self.ranges.get(key)) is not None:
            self.ranges.move_to_end(key)
            return known, 0.0, 0
        new = self.ranges[key] = Range(address, sectors)
        holders = self._holders(new)
        held = holders[sectors]
        holders[sectors] = held + 1
        self.room -= len(sectors) * self.chip.sector_bytes
        room = self.room
        while self.room < 0:
            _, old = self.ranges.popitem(last=False)
            self._holders(old)[old.sectors] -= 1
            self.room += len(old.sectors) * self.chip.sector_bytes
        return new, 1 - int(np.count_nonzero(held)) / len(sectors), self.room - room

    def _holders(self, held: Range) -> np.ndarray:
        """The counts from the range's first line on."""
        buffer, offset = divmod(held.address, 1 << BUFFER_SHIFT)
        first = (offset - offset % self.chip.line_bytes) // self.chip.sector_bytes
        counts = self.holders[buffer]
        if (needed := first + int(held.sectors[-1]) + 1) > len(counts):
            self.holders[buffer] = grown = np.zeros(2 * needed, np.int32)
            grown[: len(counts)] = counts
            counts = grown
        return counts[first:]


class Memory:
    """Serves the copies of all cores.

    With `write_through`, a write pays for HBM as soon as it takes room in L2. Otherwise it pays when L2 overflows, and
    dirty data goes first: that reading fits Huawei's add, GELU and relayout kernels, where plain LRU is too fast.
    """

    def __init__(self, chip: Chip, write_through: bool) -> None:
        self.chip, self.write_through = chip, write_through
        self.cache = Cache(chip)
        self.dirty_bytes = 0.0
        self.launch = 0
        self.hbm_cycles = chip.clock_mhz / chip.hbm_rate  # per byte
        self.bypass_cycles = chip.clock_mhz / chip.hbm_bypass_rate
        self.l2_cycles = chip.clock_mhz / chip.l2_rate
        self.begin_launch()

    def begin_launch(self) -> None:
        """Restarts the clock and the counts. L2 keeps its contents."""
        self.launch += 1
        self.hbm, self.l2 = Channel(), Channel()
        self.hbm_bytes = 0.0
        self.bypassing: dict[int, tuple[int, float]] = {}  # by address: the last core to load it, and until when

    def copy(self, transfer: Transfer, address: int, core: int, start: float) -> tuple[float, float]:
        """Returns the pipe's own cycles for a copy, and when it ends, given what other cores have asked for."""
        (cycles, charged), sectors = transfer.place(address % self.chip.line_bytes)
        if transfer.bypass:
            return cycles, self._bypass(address, core, start, cycles, charged)
        held, missing, evicted = self.cache.touch(address, transfer.shape, sectors)
        end, l2_bytes, hbm_bytes = start, charged, missing * charged
        if not transfer.store:
            if held.reader not in (core, -1):
                cycles *= self.chip.shared_slowdown
                l2_bytes *= self.chip.shared_slowdown
            held.reader = core
            if held.arrival[0] == self.launch:
                end = held.arrival[1]
        elif not self.write_through:
            self.dirty_bytes += hbm_bytes
            hbm_bytes = 0.0
        if evicted:
            written_back = min(evicted, self.dirty_bytes)
            self.dirty_bytes -= written_back
            hbm_bytes += written_back
        end = max(end, start + cycles, self.l2.book(start, l2_bytes * self.l2_cycles))
        if hbm_bytes:
            self.hbm_bytes += hbm_bytes
            end = max(end, self.hbm.book(start, hbm_bytes * self.hbm_cycles))
            held.arrival = self.launch, end
        return cycles, end

    def _bypass(self, address: int, core: int, start: float, cycles: float, charged: float) -> float:
        self.hbm_bytes += charged
        other, until = self.bypassing.get(address, (core, 0.0))
        slowdown = self.chip.contended_slowdown if other != core and start < until else 1.0
        end = max(start + cycles, self.hbm.book(start, charged * self.bypass_cycles * slowdown))
        self.bypassing[address] = core, end + self.chip.load_latency
        return end
