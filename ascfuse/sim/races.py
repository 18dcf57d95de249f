"""Finds unordered accesses to global memory, between cores or between the pipes of one.

The written buffers are cut into segments that no access splits. Within a segment, each access must follow the
previous write, and each read must come before the next write.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ascfuse.sim.faults import fault
from ascfuse.sim.hazards import PIPES, clash, is_seen_outside, unordered
from ascfuse.sim.records import BUFFER_SHIFT, Launch, Pipe
from ascfuse.sim.signals import Wait


class _Steps(NamedTuple):
    """The steps that are seen outside their cores, as columns."""

    core: np.ndarray
    position: np.ndarray
    call: np.ndarray
    address: np.ndarray
    clock: np.ndarray
    wait: np.ndarray
    """1 + the number of the core's latest wait, or 0."""


def check_races(launch: Launch, clocks: Sequence[np.ndarray], waits: Sequence[Wait]) -> None:
    """`clocks` has, for each core, what `hazards.check_core` returned."""
    if not any(call.gm and call.gm.write for call in launch.calls):
        return
    steps = _outside_steps(launch, clocks, waits)
    writes = np.array([bool(call.gm and call.gm.write) for call in launch.calls])[steps.call]
    touches = np.array([bool(call.gm and call.gm.size) for call in launch.calls])[steps.call]
    pipes = np.array([call.pipe for call in launch.calls])[steps.call]
    buffers = steps.address >> BUFFER_SHIFT
    knowledge = None
    for buffer in np.unique(buffers[writes & touches]):
        chosen = np.flatnonzero(touches & (buffers == buffer))
        chosen = chosen[np.argsort(steps.wait[chosen], kind="stable")]  # an order in which they can happen
        earlier, later = _neighbours(launch, steps, chosen, writes)
        if not len(earlier):
            continue
        if knowledge is None:
            knowledge = _knowledge(len(launch.cores), steps, waits)
        same_core = steps.core[earlier] == steps.core[later]
        known = knowledge[steps.wait[later], steps.core[earlier], pipes[earlier]]
        known = np.maximum(known, same_core * steps.clock[later, pipes[earlier]])
        for pair in np.flatnonzero(known <= steps.position[earlier])[:1]:
            a, b = int(earlier[pair]), int(later[pair])
            first, second = launch.calls[steps.call[a]], launch.calls[steps.call[b]]
            if same_core[pair]:
                raise unordered(second, writes[b], first, writes[a])
            cores = launch.cores[steps.core[b]], launch.cores[steps.core[a]]
            raise fault(
                second, f"race in global memory: on {cores[0]} {clash(writes[b], first, writes[a])} on {cores[1]}"
            )


def _outside_steps(launch: Launch, clocks: Sequence[np.ndarray], waits: Sequence[Wait]) -> _Steps:
    is_outside = np.array([is_seen_outside(call) for call in launch.calls])
    own_waits = [[(-1, 0)] for _ in launch.cores]
    for number, wait in enumerate(waits, 1):
        own_waits[wait.event.core].append((wait.event.position, number))
    columns = []
    for number, (core, clock) in enumerate(zip(launch.cores, clocks, strict=True)):
        positions = np.flatnonzero(is_outside[core.steps["call"]])
        wait_positions, wait_numbers = np.array(own_waits[number]).T
        latest = wait_numbers[np.searchsorted(wait_positions, positions) - 1]
        chosen = core.steps[positions]
        columns.append((np.full(len(positions), number), positions, chosen["call"], chosen["value"], clock, latest))
    return _Steps(*map(np.concatenate, zip(*columns, strict=True)))


def _knowledge(cores: int, steps: _Steps, waits: Sequence[Wait]) -> np.ndarray:
    """After each wait, the clock that its core has learnt for every core. Row 0 knows nothing."""
    knowledge = np.zeros((len(waits) + 1, cores, PIPES), "i4")
    keys = steps.core << 32 | steps.position
    latest, reports = [0] * cores, {}
    for number, (event, sets) in enumerate(waits, 1):
        if sets[0] not in reports:  # all receivers of these sets learn the same
            rows = np.searchsorted(keys, [core << 32 | position for core, position in sets])
            report = knowledge[steps.wait[rows]].max(axis=0)
            senders = steps.core[rows]
            report[senders] = np.maximum(report[senders], steps.clock[rows])
            report[senders, Pipe.S] = steps.position[rows]  # a scalar read is over once it has returned
            reports[sets[0]] = report
        np.maximum(knowledge[latest[event.core]], reports[sets[0]], out=knowledge[number])
        latest[event.core] = number
    return knowledge


def _neighbours(launch: Launch, steps: _Steps, chosen: np.ndarray, writes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The pairs of `chosen` steps whose order matters, the earlier ones first."""
    starts, ends, owners = [], [], []
    calls = steps.call[chosen]
    by_call = np.argsort(calls, kind="stable")
    for group in np.split(by_call, np.flatnonzero(np.diff(calls[by_call])) + 1):
        access = launch.calls[calls[group[0]]].gm
        assert access is not None
        access = access.merged()
        starts.append(np.add.outer(steps.address[chosen[group]], access.starts()).ravel())
        ends.append(starts[-1] + access.run)
        owners.append(np.repeat(group.astype("i4"), access.runs))
    start, end, owner = np.concatenate(starts), np.concatenate(ends), np.concatenate(owners)
    sorted_start, sorted_end = np.sort(start), np.sort(end)
    if (sorted_start[1:] >= sorted_end[:-1]).all():
        return chosen[:0], chosen[:0]

    edges = np.union1d(sorted_start, sorted_end)
    first = np.searchsorted(edges, start)
    counts = np.searchsorted(edges, end) - first
    segments = np.repeat(first - np.cumsum(counts) + counts, counts) + np.arange(counts.sum())
    keys = np.sort(segments * len(chosen) + np.repeat(owner, counts))
    segments, step = keys // len(chosen), chosen[keys % len(chosen)]
    index, is_write = np.arange(len(step)), writes[step]
    previous = np.maximum.accumulate(np.where(is_write, index, 0))[:-1]
    following = np.minimum.accumulate(np.where(is_write, index, len(step) - 1)[::-1])[::-1][1:]
    before, after = np.concatenate((previous, index[:-1])), np.concatenate((index[1:], following))
    matters = (
        (segments[before] == segments[after]) & (is_write[before] | is_write[after]) & (step[before] != step[after])
    )
    return step[before[matters]], step[after[matters]]
