"""What one copy between global memory and a core costs, and how much it can cover.

A copy occupies its pipe for `cycles`, or longer while all cores together ask more of HBM or L2 than it gives, and its
data arrives one latency later. Queued copies overlap their latencies.
"""

from functools import lru_cache
from math import gcd
from typing import NamedTuple

from ascfuse.target.chips import BLOCK_BYTES, Chip

MAX_BURSTS = 4095
MAX_GAP = 2**32 - 1
"""The bytes between two bursts in global memory."""
RAGGED_STORE_RATE = 2
"""AutoFuse's fit: the bytes a cycle of a store whose bursts are not whole blocks."""


class CopyCost(NamedTuple):
    cycles: float
    """Time on the core's own pipe."""
    charged_bytes: float
    """The bytes whose time it takes from HBM or L2."""


@lru_cache(maxsize=4096)
def copy_cost(
    chip: Chip,
    burst_bytes: int,
    bursts: int = 1,
    pitch: int = 0,
    start: int = 0,
    store: bool = False,
    cube: bool = False,
    bypass: bool = False,
) -> CopyCost:
    """The cost of `bursts` runs of `burst_bytes`, `pitch` bytes apart in global memory, the first at address `start`.

    Only `start` modulo a line matters. Runs of whole blocks that touch each other count as one.
    """
    ragged = burst_bytes % BLOCK_BYTES != 0
    if pitch == burst_bytes and not ragged and not cube:
        burst_bytes, bursts = burst_bytes * bursts, 1
    period = min(bursts, chip.line_bytes // gcd(pitch, chip.line_bytes))
    charged = sum(_charged_bytes(chip, start + i * pitch, burst_bytes) for i in range(period)) * bursts / max(period, 1)
    if cube:
        rate, least = chip.fixpipe_rate if store else chip.cube_load_rate, chip.cube_burst_cycles
    else:
        rate, least = chip.vector_copy_rate, chip.vector_burst_cycles
    if bypass:
        least *= chip.bypass_slowdown
    cycles = max(chip.copy_cycles, bursts * least, charged / rate)
    if store and ragged:
        # Such a store is slow throughout if its bursts are short, else for one line.
        slow_bytes = bursts * burst_bytes if burst_bytes <= chip.line_bytes else chip.line_bytes
        cycles += slow_bytes / RAGGED_STORE_RATE
    charged *= 1 + (chip.short_copy_slowdown - 1) * max(0, 1 - charged / chip.full_copy_bytes)
    return CopyCost(cycles, charged * chip.cube_load_slowdown if cube and not store else charged)


def _charged_bytes(chip: Chip, start: int, length: int) -> int:
    unit = chip.line_bytes if start % chip.sector_bytes else chip.sector_bytes
    return -(-(start % unit + length) // unit) * unit
