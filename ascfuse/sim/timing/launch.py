"""One launch: starts its blocks, and lets their cores reach shared memory in order of time."""

from collections import Counter, deque
from collections.abc import Iterator
from heapq import heappop, heappush

import numpy as np

from ascfuse.sim.records import Core, Kind, Launch, Pipe
from ascfuse.sim.timing.core import CoreRun, CostTable
from ascfuse.sim.timing.costs import cost_of
from ascfuse.sim.timing.memory import Memory
from ascfuse.sim.timing.results import LaunchTiming, Span
from ascfuse.sim.timing.signals import Signals
from ascfuse.target.chips import Chip

FULL_TRACE_STEPS = 200_000
"""The timeline of a longer launch shows its first and last block only."""


def time_launch(launch: Launch, chip: Chip, memory: Memory, trace: bool) -> LaunchTiming:
    costs = [cost_of(call, chip) for call in launch.calls]
    table = CostTable(costs)
    groups = list(dict.fromkeys(core.group for core in launch.cores))
    short = sum(len(core.steps) for core in launch.cores) <= FULL_TRACE_STEPS
    runs = [
        CoreRun(core, number, chip, table, trace and (short or core.group in (groups[0], groups[-1])))
        for number, core in enumerate(launch.cores)
    ]
    width = min(len(groups), chip.cube_cores if launch.cores[0].cube else chip.vector_cores)
    memory.begin_launch()
    signals = Signals(chip, launch.cores)
    seats = _play(runs, width, chip, memory, signals)

    cycles = max(run.end for run in runs)
    busy = {"HBM": memory.hbm.busy / cycles, "L2": memory.l2.busy / cycles}
    for seat in seats:
        for pipe in Pipe:
            if work := sum(run.busy[pipe] for run in seat):
                name = f"{'cube' if seat[0].core.cube else 'vector'} {pipe.name}"
                busy[name] = max(busy.get(name, 0.0), work / cycles)
    cores = Counter(seat[0].core.cube for seat in seats)
    counts = sum((run.counts for run in runs), np.zeros(len(costs), int)).tolist()
    made = list(zip(launch.calls, counts, strict=True))
    copies = [(call.gm, count) for call, count in made if call.kind == Kind.COPY and call.gm]
    return LaunchTiming(
        kernel=launch.kernel,
        time_us=cycles / chip.clock_mhz,
        launch_us=chip.launch_us(width),
        read_bytes=sum(gm.size * count for gm, count in copies if not gm.write),
        written_bytes=sum(gm.size * count for gm, count in copies if gm.write),
        hbm_bytes=round(memory.hbm_bytes),
        vector_repeats=sum(call.repeats * count for call, count in made),
        cube_cores=cores[True],
        vector_cores=cores[False],
        blocks=len(groups),
        ub_bytes=launch.ub_bytes,
        barriers=signals.barriers,
        busy=busy,
        spans=tuple(
            Span(
                str(run.core),
                call.pipe.name,
                call.name,
                call.line,
                start / chip.clock_mhz,
                (end - start) / chip.clock_mhz,
            )
            for run in runs
            for call, start, end in run.spans or ()
        ),
    )


def _play(runs: list[CoreRun], width: int, chip: Chip, memory: Memory, signals: Signals) -> list[list[CoreRun]]:
    """Plays every block, `width` at a time. Returns the blocks that each physical core ran, one after another."""
    players: dict[int, tuple[Iterator[float | None], list[CoreRun]]] = {}
    ready: list[tuple[float, int]] = []
    blocked: dict[Core, int] = {}

    def start(run: CoreRun, seat: list[CoreRun], vacated: float) -> None:
        seat.append(run)
        time = max(chip.launch_us(max(width, run.core.group + 1)) * chip.clock_mhz, vacated + restart)
        players[run.number] = run.play(time, memory, signals), seat
        heappush(ready, (time, run.number))

    restart = chip.task_us * chip.clock_mhz
    pending = deque(run for run in runs if run.core.group >= width)
    seats: list[list[CoreRun]] = [[] for _ in runs[len(pending) :]]
    for run, seat in zip(runs, seats, strict=False):
        start(run, seat, 0.0)

    while ready:
        time, number = heappop(ready)
        player, seat = players[number]
        for resumes in player:
            if resumes is None:
                blocked[runs[number].core] = number
            else:
                heappush(ready, (resumes, number))
            break
        else:
            if pending:
                start(pending.popleft(), seat, runs[number].end)
        while signals.woken:
            if (core := signals.woken.pop()) in blocked:
                heappush(ready, (time, blocked.pop(core)))
    assert not blocked, "the machine refuses a launch that deadlocks"
    return seats
