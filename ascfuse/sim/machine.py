"""Runs one launch: takes each core's steps from the recorder, checks them and carries them out.

A core runs in program order until it ends or must wait for another. That gives the right data for any kernel that is
synchronised correctly, and whether it is, `hazards` and `races` decide afterwards from the whole stream.
"""

from contextlib import nullcontext
from dataclasses import dataclass, field

import numpy as np
from threadpoolctl import threadpool_limits

from ascfuse.sim import hazards
from ascfuse.sim.faults import Fault, fault
from ascfuse.sim.instructions import decode
from ascfuse.sim.instructions.elementwise import uses_library_scratch
from ascfuse.sim.instructions.spec import Execute
from ascfuse.sim.memory import CoreState, Memory
from ascfuse.sim.process import LaunchRequest, Recorder, Tag
from ascfuse.sim.races import check_races
from ascfuse.sim.records import BUFFER_SHIFT, STEP, Call, Core, Kind, Launch, Space
from ascfuse.sim.signals import Event, Signals
from ascfuse.target.chips import Chip

MAX_STEPS = 100_000_000
MAX_CALLS = 1_000_000
"""A launch that goes past either is taken for an endless loop."""

_LOOKAHEAD = 4096
"""Steps that are searched at once for the next signal."""

_TRAITS = np.dtype([*((name, "?") for name in ("acts", "signals", "gm", "writes")), ("end", "i8"), ("alignment", "i8")])
"""What the checks over whole batches need to know about a call."""


@dataclass
class _Progress:
    """How far a core has come."""

    batches: list[np.ndarray] = field(default_factory=list)
    position: int = 0
    waiting: np.ndarray = field(default_factory=lambda: np.empty(0, STEP))
    """The steps that have been recorded and not yet carried out."""
    pause: Tag = Tag.FULL
    state: CoreState | None = None


class Machine:
    """One launch on a chip. Without data, calls are checked one by one and nothing is computed."""

    def __init__(self, request: LaunchRequest, recorder: Recorder, chip: Chip, memory: Memory, has_data: bool) -> None:
        self._request, self._recorder, self._chip = request, recorder, chip
        self._memory, self._has_data = memory, has_data
        most = chip.cube_cores if request.cubes else chip.vector_cores
        if request.mixed and request.blocks > most:
            message = f"{request.kernel} has a MIX type and {request.blocks} blocks, but the chip can start {most}"
            raise Fault(message, request.line)
        cores = [
            Core(cube, index, index // per_block, np.empty(0, STEP))
            for cube, per_block in ((True, request.cubes), (False, request.vectors))
            for index in range(request.blocks * per_block)
        ]
        self._launch = Launch(request.kernel, [], cores)
        self._signals = Signals(cores, bool(request.mixed))
        self._executes: list[Execute] = []
        self._traits = np.zeros(1024, _TRAITS)
        self._steps = 0
        # A row before and after the buffers catches wild addresses.
        self._sizes = np.array([-1, *(buffer.size for buffer in memory.buffers), -1])
        self._writable = np.array([True, *(buffer.writable for buffer in memory.buffers), True])

    def run(self) -> Launch:
        # An Mmad is too small for BLAS's threads, which on a busy host make it 25 times slower.
        with threadpool_limits(1, "blas") if self._request.cubes and self._has_data else nullcontext():
            self._run_cores()
        self._recorder.end_launch()
        self._signals.check_drained()
        self._check_library_scratch()
        if self._launch.calls:
            self._check_order()
        return self._launch

    def _run_cores(self) -> None:
        unfinished = {number: _Progress() for number in range(len(self._launch.cores))}
        while unfinished:
            before = len(unfinished), sum(progress.position for progress in unfinished.values())
            unfinished = {number: p for number, p in unfinished.items() if not self._advance(number, p)}
            if before == (len(unfinished), sum(progress.position for progress in unfinished.values())):
                number, progress = next(iter(unfinished.items()))
                call = self._launch.calls[progress.waiting["call"][0]]
                raise fault(call, f"deadlock: {self._launch.cores[number]} waits for cores that never arrive")

    def _advance(self, number: int, progress: _Progress) -> bool:
        """Runs a core as far as it can go, and says whether it has ended."""
        core = self._launch.cores[number]
        if len(progress.waiting) and not self._signal(number, progress):
            return False
        if self._has_data:
            self._memory.enter(core.cube, progress.state)
        while True:
            result = self._carry_out(number, progress)
            if len(progress.waiting):
                progress.state = self._memory.leave(core.cube) if self._has_data else None
                return False
            if progress.pause == Tag.ENDED:
                core.steps = np.concatenate(progress.batches)
                return True
            if progress.pause == Tag.LOADS:
                answer = self._memory.buffers[(progress.batches[-1]["value"][-1] >> BUFFER_SHIFT) - 1].data
            else:
                answer = result if progress.pause == Tag.ASKS and isinstance(result, int) else 0
            progress.pause, records, progress.waiting = self._recorder.resume(number, answer)
            progress.batches.append(progress.waiting)
            self._admit(records, progress.waiting)

    def _carry_out(self, number: int, progress: _Progress) -> object:
        """Works through the waiting steps up to a wait that blocks, and returns the result of the last one."""
        result = None
        while len(steps := progress.waiting):
            signals = self._traits["signals"][steps["call"][:_LOOKAHEAD]]
            count = int(signals.argmax()) if signals.any() else len(signals)
            acting = steps[:count][self._traits["acts"][steps["call"][:count]]]
            executes = self._executes
            for call, value in acting.tolist():
                result = executes[call](value)
            progress.waiting, progress.position = steps[count:], progress.position + count
            if count < len(signals) and not self._signal(number, progress):
                break
        return result

    def _signal(self, number: int, progress: _Progress) -> bool:
        call = self._launch.calls[progress.waiting["call"][0]]
        if not self._signals.step(Event(number, progress.position), call):
            return False
        progress.waiting, progress.position = progress.waiting[1:], progress.position + 1
        return True

    def _admit(self, records: np.ndarray, steps: np.ndarray) -> None:
        """Checks a new batch, so that carrying it out stays inside every memory."""
        calls = self._launch.calls
        self._steps += len(steps)
        if self._steps > MAX_STEPS or len(calls) + len(records) > MAX_CALLS:
            raise Fault(f"{self._request.kernel} makes too many calls, as in an endless loop", self._request.line)
        for call, bind in decode(records, self._memory.capacities):
            if len(calls) == len(self._traits):
                self._traits = np.resize(self._traits, 2 * len(calls))
            execute = bind(self._memory) if bind and (self._has_data or call.kind == Kind.TRAP) else None
            self._traits[len(calls)] = _traits(call, execute is not None)
            self._executes.append(execute or _nothing)
            calls.append(call)
        self._check_global_bounds(steps[self._traits["gm"][steps["call"]]])

    def _check_global_bounds(self, steps: np.ndarray) -> None:
        if not len(steps):
            return
        traits, addresses = self._traits[steps["call"]], steps["value"]
        rows = np.clip((addresses + (1 << BUFFER_SHIFT - 1)) >> BUFFER_SHIFT, 0, len(self._sizes) - 1)
        starts = addresses - (rows << BUFFER_SHIFT)
        ends = starts + traits["end"]
        for wrong, message in (
            (self._sizes[rows] < 0, "its global address lies in no buffer"),
            (
                (starts < 0) | (ends > self._sizes[rows]),
                "bytes {start} to {end} are outside {0.name}, which has {0.size}",
            ),
            (traits["writes"] & ~self._writable[rows], "it writes to {0.name}"),
            (starts % traits["alignment"] != 0, "byte {start} of {0.name} is not aligned to an element"),
        ):
            if wrong.any():
                at = wrong.argmax()
                buffer = self._memory.buffers[(rows[at] - 1) % len(self._memory.buffers)]
                raise fault(
                    self._launch.calls[steps["call"][at]], message.format(buffer, start=starts[at], end=ends[at])
                )

    def _check_library_scratch(self) -> None:
        calls, usable = self._launch.calls, self._chip.usable_ub_bytes
        limits = (operand.limit for call in calls for operand in call.operands if operand.space == Space.UB)
        self._launch.ub_bytes = max(limits, default=0)
        for call in calls:
            if self._launch.ub_bytes > usable and uses_library_scratch(call):
                raise fault(call, f"it overwrites UB from byte {usable} on, where the kernel has a buffer")

    def _check_order(self) -> None:
        calls = self._launch.calls
        effects = hazards.effects(calls) if self._has_data else []
        checked: dict[bytes, np.ndarray] = {}
        clocks = []
        for core in self._launch.cores:
            sequence = core.steps["call"].astype("i4")
            if (key := sequence.tobytes()) not in checked:
                hazards.check_flags(calls, sequence)
                checked[key] = hazards.check_core(calls, effects, sequence) if self._has_data else sequence
            clocks.append(checked[key])
        if self._has_data:
            check_races(self._launch, clocks, self._signals.waits)


def _nothing(_: int) -> None:
    """Stands for a call that computes nothing."""


def _traits(call: Call, acts: bool) -> tuple[bool, bool, bool, bool, int, int]:
    signals = call.kind in (Kind.CROSS_SET, Kind.CROSS_WAIT, Kind.SYNC_ALL)
    if not call.gm or not call.gm.size:
        return acts, signals, False, False, 0, 1
    alignment = 1 if call.name == "DataCopyPad" else call.operands[call.gm.operand].itemsize
    return acts, signals, True, call.gm.write, call.gm.end, alignment
