"""Bank conflicts in UB: how an instruction's addresses and strides slow each of its repeats.

Two reads, or two writes, collide in one bank group. A read and a write collide only in one bank, and the hardware
delays the writes by a repeat where that avoids it. So the fastest layout keeps two sources 256 bytes apart modulo
512, and the result in another 64 KiB span or, failing that, equal to the sources of its own span modulo 512.
"""

from collections import Counter
from functools import lru_cache
from typing import NamedTuple

from ascfuse.target.chips import BLOCK_BYTES, Chip


class Walk(NamedTuple):
    """The blocks that one operand touches, repeat after repeat. Strides are in blocks."""

    address: int
    block_stride: int = 1
    repeat_stride: int = 8
    blocks: int = 8


def repeat_cycles(chip: Chip, cycles: float, result: Walk | None, sources: tuple[Walk, ...], repeats: int) -> float:
    """The mean time of a repeat that would take `cycles` with no conflict."""

    def folded(walk: Walk) -> Walk:
        """The same groups, in the span where the middle of the walk lies. Equal patterns then share their result."""
        middle = walk.address + repeats // 2 * walk.repeat_stride * BLOCK_BYTES
        span = middle - middle % chip.bank_span_bytes
        return walk._replace(address=span + walk.address % (chip.bank_groups * BLOCK_BYTES))

    distinct = tuple(map(folded, dict.fromkeys(sources)))
    return _repeat_cycles(chip, cycles, result and folded(result), distinct, min(repeats, chip.bank_groups))


@lru_cache(maxsize=1 << 14)
def _repeat_cycles(chip: Chip, cycles: float, result: Walk | None, sources: tuple[Walk, ...], repeats: int) -> float:
    def banks(walk: Walk, repeat: int) -> list[tuple[int, int]]:
        first = walk.address // BLOCK_BYTES + repeat * walk.repeat_stride
        span, blocks = walk.address // chip.bank_span_bytes, walk.blocks if walk.block_stride else 1
        return [((first + block * walk.block_stride) % chip.bank_groups, span) for block in range(blocks)]

    def turns(touched: list[tuple[int, int]]) -> int:
        return max(Counter(group for group, _ in touched).values(), default=1)

    totals = [0.0, 0.0]  # with writes on time, and a repeat late
    for repeat in range(repeats):
        reads = [bank for source in sources for bank in banks(source, repeat)]
        reading = cycles * turns(reads) if len(sources) > 1 else max(cycles, turns(reads))
        for delay in (0, 1):
            writes = banks(result, repeat - delay) if result else []
            meeting = 1 if set(reads).isdisjoint(writes) else chip.read_write_conflict_cycles
            totals[delay] += max(reading, turns(writes), meeting)
    return min(totals) / max(repeats, 1)
