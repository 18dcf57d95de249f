"""The figures of a profile."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from ascfuse.report import page, text, trace
from ascfuse.target.chips import Chip
from ascfuse.target.roofline import cube_peak, roofline_us

if TYPE_CHECKING:
    from ascfuse.sim.timing import LaunchTiming, Timing


@dataclass(frozen=True)
class KernelFacts:
    """What the compiler knows about a kernel and the simulator does not."""

    ops: tuple[str, ...] = ()
    template: str = ""
    tiles: Mapping[str, int] = field(default_factory=dict)
    stopped: str = ""
    """Why the fusion stopped here."""
    least_bytes: int = 0
    """Its inputs and results, each counted once. 0 stands for all that it moves."""
    flops: int = 0
    """On the cube."""
    cube_type: str = "f16"


@dataclass(frozen=True)
class KernelReport:
    """One launch."""

    facts: KernelFacts
    timing: LaunchTiming
    chip: Chip

    @property
    def name(self) -> str:
        return self.timing.kernel

    @property
    def time_us(self) -> float:
        return self.timing.time_us

    @property
    def gm_bytes(self) -> int:
        return self.timing.gm_bytes

    @property
    def least_bytes(self) -> int:
        return min(self.facts.least_bytes or self.gm_bytes, self.gm_bytes)

    @property
    def cube_us(self) -> float:
        """The time of its products at the cube's peak."""
        return self.facts.flops / cube_peak(self.chip, self.facts.cube_type)

    @property
    def roofline_us(self) -> float:
        """Bytes that this launch found in L2, or left there, count at the speed of L2."""
        written = min(self.timing.written_bytes, self.least_bytes)
        in_l2 = roofline_us(self.chip, "warm", self.least_bytes - written, written, self.cube_us)
        return max(in_l2, roofline_us(self.chip, "stream", min(self.least_bytes, self.timing.hbm_bytes), 0))

    @property
    def share(self) -> float:
        return self.roofline_us / self.time_us

    @property
    def bound(self) -> str:
        """The busiest unit, the launch itself, or `latency` when none of these takes half of the time."""
        shares = {**self.timing.busy, "launch": self.timing.launch_us / self.time_us}
        busiest = max(shares, key=shares.__getitem__)
        return busiest if shares[busiest] >= 0.5 else "latency"


@dataclass(frozen=True)
class Report:
    """The modelled run of a program."""

    name: str
    chip: Chip
    l2: str
    kernels: tuple[KernelReport, ...]
    least_read_bytes: int
    least_written_bytes: int

    @property
    def time_us(self) -> float:
        return sum(kernel.time_us for kernel in self.kernels)

    @property
    def gm_bytes(self) -> int:
        """Every byte that copies move to or from global memory."""
        return sum(kernel.gm_bytes for kernel in self.kernels)

    @property
    def least_bytes(self) -> int:
        """The inputs and results once each, or what is moved where a slice or a gather needs only part of an input."""
        return min(self.least_read_bytes + self.least_written_bytes, self.gm_bytes)

    @property
    def roofline_us(self) -> float:
        """The bound for the whole program as one launch, in its cache state."""
        written = min(self.least_written_bytes, self.least_bytes)
        cube_us = sum(kernel.cube_us for kernel in self.kernels)
        return roofline_us(self.chip, self.l2, self.least_bytes - written, written, cube_us) if self.kernels else 0.0

    @property
    def share(self) -> float:
        """Roofline time over modelled time."""
        return self.roofline_us / self.time_us if self.kernels else 1.0

    def __str__(self) -> str:
        return text.as_text(self)

    def to_json(self) -> str:
        return text.as_json(self)

    def to_trace(self) -> str:
        """A timeline for https://ui.perfetto.dev. It shows instructions if the profile was made with `trace`."""
        return trace.as_trace(self)

    def to_html(self) -> str:
        """One self-contained page."""
        return page.as_html(self)


def make_report(
    name: str,
    timing: Timing,
    chip: Chip,
    l2: str,
    facts: Sequence[KernelFacts],
    least_read_bytes: int,
    least_written_bytes: int,
) -> Report:
    """`facts` has an entry for each launch, in order."""
    kernels = tuple(KernelReport(*pair, chip) for pair in zip(facts, timing.launches, strict=True))
    return Report(name, chip, l2, kernels, least_read_bytes, least_written_bytes)
