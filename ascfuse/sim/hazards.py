"""Finds missing synchronisation between the pipes of a core.

Each pipe has a clock: for every pipe, the number of leading steps whose work on that pipe is known to be over. Flags
and barriers pass clocks on. Two accesses to the same bytes, one of them a write, are a hazard unless the later one's
clock covers the earlier one. Only the order of calls matters, so cores that make the same calls are checked once.
"""

from bisect import bisect_right
from collections import defaultdict, deque
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ascfuse.sim.faults import Fault, fault, require
from ascfuse.sim.instructions.cube import FRACTAL, ROWS
from ascfuse.sim.records import Access, Call, Kind, Pipe, Space
from ascfuse.sim.signals import CUBE_VECTOR_MODE

PIPES = len(Pipe)

_ORDERED_MMAD_FRACTALS = 10
"""The hardware finishes an Mmad with a result this large before the next one needs it."""

_FLIP = 3
"""The `unitFlag` that changes the ready bits."""

Clock = Sequence[int]


class Effect(NamedTuple):
    """The on-chip bytes of a call, as bit sets. A bit stands for bytes that no call of the launch tells apart."""

    reads: int
    writes: int


def check_flags(calls: Sequence[Call], sequence: np.ndarray) -> None:
    """Each flag must be set and waited for in turn, and be down at the end."""
    flags = np.array([_flag_number(call) for call in calls])[sequence]
    order = np.flatnonzero(flags >= 0)
    order = order[np.argsort(flags[order], kind="stable")]
    flags, is_set = flags[order], np.array([call.kind == Kind.SET_FLAG for call in calls])[sequence[order]]
    is_first, is_last = np.diff(flags, prepend=-1) != 0, np.diff(flags, append=-1) != 0
    was_up = np.roll(is_set, 1) & ~is_first
    for wrong, message in (
        (~is_set & ~was_up, "deadlock: no SetFlag has raised {}"),
        (is_set & was_up, "{} is set again before any wait for it"),
        (is_set & is_last, "{} is never waited for, so the next kernel sees it"),
    ):
        if wrong.any():
            call = calls[sequence.item(order[wrong].min())]
            source, target, number = call.fields.values()
            raise fault(call, message.format(f"flag {number} of {Pipe(source).name}_{Pipe(target).name}"))


def _flag_number(call: Call) -> int:
    if call.kind not in (Kind.SET_FLAG, Kind.WAIT_FLAG):
        return -1
    source, target, number = call.fields.values()
    return (source * PIPES + target) * 8 + number


def effects(calls: Sequence[Call]) -> list[Effect]:
    shapes = [[(_shape(call, access), access.write) for access in call.accesses] for call in calls]
    starts = {shape: shape.starts() for accesses in shapes for shape, _ in accesses}
    edges = np.unique(np.concatenate([[0], *starts.values(), *(runs + shape.run for shape, runs in starts.items())]))
    bits = {}
    for shape, runs in starts.items():
        low, high = np.searchsorted(edges, runs), np.searchsorted(edges, runs + shape.run)
        if len(runs) == 1:
            bits[shape] = (1 << int(high[0])) - (1 << int(low[0]))
        else:
            base, size = int(low.min()), int(high.max() - low.min()) + 1
            covered = np.cumsum(np.bincount(low - base, minlength=size) - np.bincount(high - base, minlength=size)) > 0
            bits[shape] = int.from_bytes(np.packbits(covered, bitorder="little").tobytes(), "little") << base
    found = []
    for accesses in shapes:
        sets = [0, 0]
        for shape, write in accesses:
            sets[write] |= bits[shape]
        found.append(Effect(*sets))
    return found


def _shape(call: Call, access: Access) -> Access:
    """The access in one address space for all on-chip memories, without its operand and direction."""
    return Access(
        0, False, (call.operands[access.operand].space << 32) + access.address, access.run, access.dims
    ).merged()


class _History:
    """The accesses of one pipe, and for each other pipe the union of those that it does not know to be over."""

    def __init__(self) -> None:
        self.times: list[int] = []
        self.effects: list[Effect] = []
        self._open = [(-1, 0, 0, 0)] * PIPES

    def unfinished(self, observer: int, known: int) -> tuple[int, int]:
        folded_for, start, reads, writes = self._open[observer]
        if folded_for != known:
            start, reads, writes = bisect_right(self.times, known), 0, 0
        for more_reads, more_writes in self.effects[start:]:
            reads |= more_reads
            writes |= more_writes
        self._open[observer] = known, len(self.times), reads, writes
        return reads, writes


class _ReadyBits:
    """With `unitFlag`, a bit for each 512 bytes of L0C orders Mmad and Fixpipe in place of flags."""

    def __init__(self) -> None:
        self.ready = 0
        self.last_flip: Call | None = None
        self._flips: list[tuple[int, Clock]] = []
        self._units: dict[Call, int] = {}

    def wait(self, call: Call, clock: Clock, time: int) -> Clock:
        units = self._units.get(call) or self._units.setdefault(call, self._units_of(call))
        if call.kind == Kind.MMAD:
            require(call, not units & self.ready, "deadlock: unitFlag waits for a Fixpipe to take the previous result")
        else:
            require(call, not units & ~self.ready, "deadlock: unitFlag waits for an Mmad with unitFlag 3")
        for flipped, flip_clock in self._flips:
            if flipped & units:
                clock = _join(clock, flip_clock)
        if call.fields["unitFlag"] == _FLIP:
            self.ready ^= units
            self.last_flip = call
            self._flips = [(flipped & ~units, then) for flipped, then in self._flips if flipped & ~units]
            self._flips.append((units, _advanced(clock, call.pipe, time)))
        return clock

    @staticmethod
    def _units_of(call: Call) -> int:
        """Whole fractals of the result, which are two units each."""
        starts = [a.starts() for a in call.accesses if call.operands[a.operand].space == Space.L0C]
        return sum(1 << int(fractal) for fractal in np.unique(np.concatenate(starts) // (2 * FRACTAL)))


def check_core(calls: Sequence[Call], found: Sequence[Effect], sequence: np.ndarray) -> np.ndarray:
    """Refuses a hazard, and returns the clock of each step that `is_seen_outside` the core."""
    rows = [
        (call.kind, int(call.pipe), effect if any(effect) else None, _flag_number(call), is_seen_outside(call), call)
        for call, effect in zip(calls, found, strict=True)
    ]
    clocks: list[Clock] = [(0,) * PIPES] * PIPES
    histories = {int(call.pipe): _History() for call in calls if call.accesses}
    flags: dict[int, Clock] = {}
    own_sets: dict[int, deque[Clock]] = defaultdict(deque)  # cross-core flags for which the core waits on itself too
    ready_bits, outside = _ReadyBits(), []
    scalar, everything = int(Pipe.S), int(Pipe.ALL)
    for time, number in enumerate(sequence.tolist(), 1):
        kind, pipe, effect, flag, is_outside, call = rows[number]
        if effect:
            if call.fields.get("unitFlag"):
                clocks[pipe] = ready_bits.wait(call, clocks[pipe], time)
            clock, (reads, writes) = clocks[pipe], effect
            for other, history in histories.items():
                if history.times and history.times[-1] > clock[other] and (pipe != scalar or other != scalar):
                    open_reads, open_writes = history.unfinished(pipe, clock[other])
                    if open_writes & reads or open_writes & writes or open_reads & writes:
                        raise _hazard(call, effect, history, calls, sequence)
            histories[pipe].times.append(time)
            histories[pipe].effects.append(effect)
            if kind is Kind.MMAD and (call.fields["m"] // ROWS) * (call.fields["n"] // ROWS) >= _ORDERED_MMAD_FRACTALS:
                clocks[pipe] = _advanced(clock, pipe, time)
        elif kind is Kind.SET_FLAG:
            flags[flag] = _advanced(clocks[pipe], pipe, time)
        elif kind is Kind.WAIT_FLAG:
            for waiter in range(PIPES) if pipe == scalar else (pipe,):  # the scalar unit issues to every pipe
                clocks[waiter] = _join(clocks[waiter], flags[flag])
        elif kind is Kind.BARRIER:
            if pipe == everything:
                clocks = [(time,) * PIPES] * PIPES
            else:
                clocks[pipe] = _advanced(clocks[pipe], pipe, time)
        elif kind is Kind.CROSS_SET and call.fields["mode"] != CUBE_VECTOR_MODE:
            own_sets[call.fields["id"]].append(_advanced(clocks[pipe], pipe, time))
        elif kind is Kind.CROSS_WAIT and own_sets[call.fields["id"]]:
            reported = own_sets[call.fields["id"]].popleft()
            clocks = [_join(clock, reported) for clock in clocks]
        if is_outside:
            outside.append(_advanced(clocks[pipe], pipe, time) if kind is Kind.CROSS_SET else clocks[pipe])
    if ready_bits.ready and ready_bits.last_flip:
        raise fault(
            ready_bits.last_flip, "no Fixpipe with unitFlag 3 takes all of the result, so the next kernel hangs"
        )
    return np.array(outside, "i8").reshape(-1, PIPES)


def is_seen_outside(call: Call) -> bool:
    return call.gm is not None or call.kind in (Kind.CROSS_SET, Kind.SYNC_ALL)


def _join(a: Clock, b: Clock) -> Clock:
    return list(map(max, a, b))


def _advanced(clock: Clock, pipe: int, time: int) -> Clock:
    advanced = list(clock)
    advanced[pipe] = time
    return advanced


def _hazard(call: Call, effect: Effect, history: _History, calls: Sequence[Call], sequence: np.ndarray) -> Fault:
    time, earlier = next(
        (time, earlier)
        for time, earlier in zip(reversed(history.times), reversed(history.effects), strict=True)
        if earlier.writes & (effect.reads | effect.writes) or earlier.reads & effect.writes
    )
    overwrites = not earlier.writes & effect.reads
    return unordered(call, overwrites, calls[sequence[time - 1]], bool(earlier.writes & (effect.reads | effect.writes)))


def unordered(call: Call, writes: bool, earlier: Call, earlier_writes: bool) -> Fault:
    """The fault for two calls of one core that nothing orders."""
    pair = f"{earlier.pipe.name}_{call.pipe.name}"
    cure = f"PipeBarrier<PIPE_{call.pipe.name}>" if call.pipe == earlier.pipe else f"the event {pair}"
    return fault(call, f"missing synchronisation: {clash(writes, earlier, earlier_writes)}; it needs {cure}")


def clash(writes: bool, earlier: Call, earlier_writes: bool) -> str:
    return (
        f"it {'writes' if writes else 'reads'} bytes that {earlier.name} on line {earlier.line}"
        f" may still be {'writing' if earlier_writes else 'reading'}"
    )
