"""One core: a scalar unit that issues in program order to pipes that each run in order. Times are in cycles."""

from __future__ import annotations

from collections import deque
from collections.abc import Iterator

import numpy as np

from ascfuse.sim.records import Call, Core, Kind, Pipe
from ascfuse.sim.timing.costs import Action, Cost
from ascfuse.sim.timing.memory import Memory
from ascfuse.sim.timing.signals import Signals
from ascfuse.target.chips import Chip

# Plain integers, since an enum's members are slow to look up in the loop below.
ISSUE, WORK, SET, WAIT, COPY, BARRIER, SCALAR_GM, JOIN = map(int, Action)
S, M, ALL = int(Pipe.S), int(Pipe.M), int(Pipe.ALL)


class CostTable:
    """The costs of a launch's calls, as arrays that a core's steps can index."""

    def __init__(self, costs: list[Cost]) -> None:
        self.rows = np.fromiter(map(tuple, costs), object, len(costs))
        self.needs_address = np.array([cost.action in (COPY, SCALAR_GM) for cost in costs], bool)
        self.busy = np.zeros((len(costs), len(Pipe)))
        for row, cost in zip(self.busy, costs, strict=True):
            row[cost.pipe] += cost.cycles
            row[S] += cost.issue


class CoreRun:
    """Plays the steps of one core."""

    def __init__(self, core: Core, number: int, chip: Chip, table: CostTable, trace: bool) -> None:
        self.core, self.number, self.chip, self.table = core, number, chip, table
        self.counts = np.bincount(core.steps["call"], minlength=len(table.rows))
        self.busy: list[float] = (self.counts @ table.busy).tolist()
        self.spans: list[tuple[Call, float, float]] | None = [] if trace else None
        self.end = 0.0

    def play(self, now: float, memory: Memory, signals: Signals) -> Iterator[float | None]:
        """Runs from `now` on. Yields the time before each use of shared memory, and None while it waits for a core."""
        chip, busy, spans, number = self.chip, self.busy, self.spans, self.number
        calls = self.core.steps["call"]
        addresses = iter(self.core.steps["value"][self.table.needs_address[calls]].tolist())
        latency, flag_cycles = _latencies(chip), chip.flag_cycles
        free = [now] * len(Pipe)  # when each pipe can start more work
        done = [now] * len(Pipe)  # when the results of its work so far are in place
        queues = [deque([now] * chip.queue_depth, chip.queue_depth) for _ in Pipe]  # the last starts on each pipe
        flags: dict[int, float] = {}
        scalar_lines: set[int] = set()
        last_mmad = (now, now)
        drained: dict[int, float] = {}  # by accumulator, when Fixpipe has read it

        for action, pipe, issue, cycles, detail, accumulator, call in self.table.rows[calls].tolist():
            now += issue
            if action == WORK:
                queue = queues[pipe]
                now = max(now, queue[0])
                start = max(now, free[pipe])
                if accumulator is not None and pipe == M:  # it follows Fixpipe through the accumulator
                    start = max(start, drained.get(accumulator, 0.0) - cycles)
                    last_mmad = start, start + cycles
                queue.append(start)
                free[pipe] = end = start + cycles
                done[pipe] = end + latency[pipe]
                if spans is not None:
                    spans.append((call, start, end))
            elif action == ISSUE:
                continue
            elif action == SET:
                flags[detail] = max(now, free[pipe], done[pipe]) + flag_cycles
            elif action == WAIT:
                if pipe == S:
                    now = max(now, flags[detail])
                elif flags[detail] > free[pipe]:
                    free[pipe] = flags[detail]
            elif action == COPY:
                queue = queues[pipe]
                now = max(now, queue[0])
                start = max(now, free[pipe], now if accumulator is None else last_mmad[0])
                # A store starts long after the loads that follow it in the program, and must not hold them back.
                yield done[pipe] if detail.store else start
                cycles, end = memory.copy(detail, next(addresses) + detail.access.address, number, start)
                if accumulator is not None:
                    drained[accumulator] = end = max(end, last_mmad[1])
                queue.append(start)
                busy[pipe] += cycles
                free[pipe], done[pipe] = end, end + latency[pipe]
                if spans is not None:
                    spans.append((call, start, end))
            elif action == BARRIER:
                if pipe == ALL:
                    now = max(now, *free, *done)
                else:
                    free[pipe] = max(free[pipe], done[pipe])
            elif action == SCALAR_GM:
                if (line := next(addresses) // chip.scalar_line_bytes) not in scalar_lines:
                    scalar_lines.add(line)
                    now += chip.load_latency
                    busy[S] += chip.load_latency
            elif not (self.core.cube and call.fields.get("aivOnly")):
                if call.kind != Kind.CROSS_WAIT:
                    signals.send(self.core, call, max(now, free[pipe], done[pipe]))
                if call.kind != Kind.CROSS_SET:
                    while (arrival := signals.receive(self.core, call)) is None:
                        yield None
                    if spans is not None and arrival > now:
                        spans.append((call, now, arrival))
                    now = max(now, arrival)
        self.end = max(now, *free, *done)


def _latencies(chip: Chip) -> list[int]:
    """From the end of an instruction on each pipe until its result is in place."""
    latencies = {
        Pipe.MTE2: chip.load_latency,
        Pipe.MTE3: chip.store_latency,
        Pipe.FIX: chip.store_latency,
        Pipe.MTE1: chip.l0_load_latency,
        Pipe.M: chip.mmad_latency,
    }
    return [latencies.get(pipe, 0) for pipe in Pipe]
