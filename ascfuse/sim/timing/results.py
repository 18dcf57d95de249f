"""What the timing model finds."""

from dataclasses import dataclass
from typing import NamedTuple


class Span(NamedTuple):
    """One instruction on one pipe. Times count from the start of its launch."""

    core: str
    pipe: str
    name: str
    line: int
    start_us: float
    duration_us: float


@dataclass(frozen=True)
class LaunchTiming:
    kernel: str
    time_us: float
    launch_us: float
    """When the cores start."""
    read_bytes: int
    written_bytes: int
    hbm_bytes: int
    """What HBM is charged, with the waste of short and misaligned copies."""
    vector_repeats: int
    cube_cores: int
    vector_cores: int
    blocks: int
    ub_bytes: int
    barriers: int
    busy: dict[str, float]
    """The share of `time_us` for which HBM, L2 and each pipe of its busiest core work. Waiting is not work."""
    spans: tuple[Span, ...] = ()
    """The timeline, if asked for: of every core, or of the first and last block when that would be very long."""

    @property
    def gm_bytes(self) -> int:
        return self.read_bytes + self.written_bytes

    @property
    def cores(self) -> int:
        return self.cube_cores + self.vector_cores


@dataclass(frozen=True)
class Timing:
    launches: tuple[LaunchTiming, ...]

    @property
    def time_us(self) -> float:
        return sum(launch.time_us for launch in self.launches)

    @property
    def gm_bytes(self) -> int:
        return sum(launch.gm_bytes for launch in self.launches)
