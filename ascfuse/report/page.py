"""A report as one HTML page. This file works out the geometry of the plots, and page.html.j2 draws them."""

from __future__ import annotations

from dataclasses import dataclass
from math import ceil, floor, log10
from typing import TYPE_CHECKING

import jinja2

from ascfuse.report import text
from ascfuse.target.roofline import cube_peak

if TYPE_CHECKING:
    from ascfuse.report.report import KernelReport, Report

TIMELINE_WIDTH = 880
PLOT_WIDTH, PLOT_HEIGHT = 640, 260
LANES = 64
"""Operations in one vector repeat."""


@dataclass
class Bar:
    """Instructions that follow each other on a pipe too closely to be drawn apart."""

    start: float
    end: float
    label: str
    count: int = 1


def as_html(report: Report) -> str:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("ascfuse.report", "."), autoescape=True, trim_blocks=True, lstrip_blocks=True
    )
    return environment.get_template("page.html.j2").render(
        report=report, text=text, lanes=_lanes, ticks=_ticks, width=TIMELINE_WIDTH, plot=RooflinePlot(report)
    )


def _lanes(kernel: KernelReport) -> dict[tuple[str, str], list[Bar]]:
    """The bars on each pipe of the first and the last core of each kind."""
    cores = list(dict.fromkeys(span.core for span in kernel.timing.spans))
    kinds = ([core for core in cores if core.startswith(kind)] for kind in ("cube", "vector"))
    shown = {core for kind in kinds for core in kind[:1] + kind[-1:]}
    scale = TIMELINE_WIDTH / kernel.time_us
    lanes: dict[tuple[str, str], list[Bar]] = {}
    for span in kernel.timing.spans:
        if span.core in shown:
            bars = lanes.setdefault((span.core, span.pipe), [])
            start, end = span.start_us * scale, (span.start_us + span.duration_us) * scale
            if bars and start - bars[-1].end < 0.25 and end - start < 4:
                bars[-1].end = end
                bars[-1].count += 1
            else:
                bars.append(Bar(start, end, f"{span.name}, line {span.line}, at {span.start_us:.2f} us"))
    return lanes


def _ticks(time_us: float) -> list[tuple[float, float]]:
    """Up to ten round times, each with its place on the timeline."""
    decade = 10.0 ** floor(log10(time_us / 10))
    step = next(decade * factor for factor in (1, 2, 5, 10) if time_us <= 10 * decade * factor)
    return [(i * step, i * step * TIMELINE_WIDTH / time_us) for i in range(int(time_us / step) + 1)]


class RooflinePlot:
    """Operations per second against operations per byte, both on logarithmic axes."""

    width, height = PLOT_WIDTH, PLOT_HEIGHT
    LEAST_INTENSITY = 0.01
    """A kernel that only copies is drawn here, at the height that its bandwidth gives."""

    def __init__(self, report: Report) -> None:
        chip = report.chip
        figures = [self._figures(kernel) for kernel in report.kernels]
        peaks = {"vector, f32": LANES * chip.vector_cores * chip.clock_mhz / 1e6}
        for cube_type in dict.fromkeys(kernel.facts.cube_type for kernel in report.kernels if kernel.facts.flops):
            peaks[f"cube, {cube_type}"] = cube_peak(chip, cube_type) / 1e6
        top = max(peaks.values())
        self.columns = range(-2, ceil(log10(max([2 * top, *(intensity for intensity, _ in figures)]))) + 1)
        self.rows = range(floor(log10(min([0.01, *(rate / 2 for _, rate in figures)]))), ceil(log10(2 * top)) + 1)
        self.points = [(self.x(intensity), self.y(rate)) for intensity, rate in figures]
        slopes = {"HBM": chip.hbm_peak / 1e6, "L2": chip.l2_mixed_peak / 1e6}
        self.slopes = {
            f"{name}, {slope:.1f} TB/s": (self.y(self.LEAST_INTENSITY * slope), self.x(top / slope), self.y(top))
            for name, slope in slopes.items()
        }
        self.ceilings = {
            f"{name}, {peak:.3g} Top/s": (self.x(peak / slopes["L2"]), self.y(peak)) for name, peak in peaks.items()
        }

    def _figures(self, kernel: KernelReport) -> tuple[float, float]:
        """Operations per byte, and tera-operations per second."""
        size = max(kernel.least_bytes, 1)
        intensity = max((kernel.facts.flops or LANES * kernel.timing.vector_repeats) / size, self.LEAST_INTENSITY)
        return intensity, intensity * size / kernel.time_us / 1e6

    def x(self, intensity: float) -> float:
        return round(self.width * (log10(intensity) - self.columns[0]) / (len(self.columns) - 1), 1)

    def y(self, rate: float) -> float:
        return round(self.height * (self.rows[-1] - log10(rate)) / (len(self.rows) - 1), 1)
