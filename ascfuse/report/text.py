"""A report as text for people and as JSON for programs."""

from __future__ import annotations

import json
import textwrap
from collections import Counter
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from ascfuse.report.report import KernelReport, Report


def as_text(report: Report) -> str:
    lines = [f"{report.name} {setting(report)}", f"  {summary(report)}"]
    for kernel in report.kernels:
        lines += ["", f"{kernel.name}: {headline(kernel)}"]
        for label, value in {**details(kernel), **_busy(kernel)}.items():
            lines += textwrap.wrap(value, 116, initial_indent=f"  {label:13}", subsequent_indent=" " * 15)
    return "\n".join(lines)


def setting(report: Report) -> str:
    return f"on the {report.chip.name}, L2 state {report.l2}"


def summary(report: Report) -> str:
    return (
        f"modelled time {report.time_us:.1f} us, {report.share:.0%} of the roofline ({report.roofline_us:.1f} us), "
        f"{_counted(len(report.kernels), 'kernel')}, {_traffic(report.gm_bytes, report.least_bytes)}"
    )


def headline(kernel: KernelReport) -> str:
    return f"{kernel.time_us:.1f} us modelled, {kernel.share:.0%} of its roofline, bound by {kernel.bound}"


def details(kernel: KernelReport) -> dict[str, str]:
    """The rows that describe a kernel. One with nothing to say is left out."""
    facts, timing = kernel.facts, kernel.timing
    kinds = (("cube", timing.cube_cores), ("vector", timing.vector_cores))
    cores = " and ".join(f"{count} {kind}" for kind, count in kinds if count)
    rows = {
        "ops": ", ".join(op if count == 1 else f"{op} x{count}" for op, count in Counter(facts.ops).items()),
        "template": facts.template,
        "tiles": ", ".join(f"{axis}={size}" for axis, size in facts.tiles.items()),
        "cores": cores + (f", for {timing.blocks} blocks" if timing.blocks > timing.cores else ""),
        "UB": f"{_size(timing.ub_bytes)} of {_size(kernel.chip.usable_ub_bytes)}" if timing.vector_cores else "",
        "traffic": _traffic(kernel.gm_bytes, kernel.least_bytes),
        "barriers": str(timing.barriers),
        "stops": facts.stopped,
    }
    return {label: value for label, value in rows.items() if value}


def _busy(kernel: KernelReport) -> dict[str, str]:
    """A row for the memories, and one for the pipes of each kind of core."""
    rows: dict[str, list[str]] = {}
    for unit, share in kernel.timing.busy.items():
        kind, _, name = unit.rpartition(" ")
        rows.setdefault(f"{kind or 'memory'} busy", []).append(f"{name} {share:.0%}")
    return {label: ", ".join(shares) for label, shares in rows.items()}


def _counted(count: int, noun: str) -> str:
    return f"{count} {noun}{'' if count == 1 else 's'}"


def _size(size: int) -> str:
    for unit, shift in (("GiB", 30), ("MiB", 20), ("KiB", 10)):
        if size >> shift:
            return f"{size / (1 << shift):.1f} {unit}"
    return f"{size} B"


def _traffic(moved: int, least: int) -> str:
    return f"{_size(moved)} moved" + (f" ({moved / least:.2f}x the least)" if least else "")


def as_json(report: Report) -> str:
    kernels = [
        {
            "name": kernel.name,
            **_figures(kernel),
            "bound": kernel.bound,
            **vars(kernel.facts),
            "tiles": dict(kernel.facts.tiles),
            "least_bytes": kernel.least_bytes,
            **{
                name: getattr(kernel.timing, name)
                for name in ("cube_cores", "vector_cores", "blocks", "ub_bytes", "hbm_bytes", "barriers", "busy")
            },
        }
        for kernel in report.kernels
    ]
    header = {"name": report.name, "chip": report.chip.name, "l2": report.l2, "times": "modelled"}
    return json.dumps({**header, **_figures(report), "kernels": kernels}, indent=2)


def _figures(subject: Report | KernelReport) -> dict[str, float]:
    return {name: getattr(subject, name) for name in ("time_us", "roofline_us", "share", "gm_bytes", "least_bytes")}
