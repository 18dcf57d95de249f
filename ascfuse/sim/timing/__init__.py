"""The timing model: plays recorded launches on in-order pipes that share HBM and L2. Its times are modelled."""

from collections.abc import Sequence

from ascfuse.errors import Error
from ascfuse.sim.records import Launch
from ascfuse.sim.timing.launch import time_launch
from ascfuse.sim.timing.memory import Memory
from ascfuse.sim.timing.results import LaunchTiming, Span, Timing
from ascfuse.target.chips import L2_STATES, Chip

__all__ = ["LaunchTiming", "Span", "Timing", "time_launches"]


def time_launches(launches: Sequence[Launch], chip: Chip, l2: str = "stream", trace: bool = False) -> Timing:
    """Times the launches of one program, one after another. Each finds L2 as the one before left it."""
    if l2 not in L2_STATES:
        raise Error(f"unknown cache state {l2!r}", note=f"the states are {', '.join(L2_STATES)}")
    memory = Memory(chip, write_through=l2 == "stream")
    if l2 == "warm":
        for launch in launches:
            time_launch(launch, chip, memory, trace=False)
    return Timing(tuple(time_launch(launch, chip, memory, trace) for launch in launches))
