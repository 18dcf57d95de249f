"""A report as a timeline in the Trace Event Format, which Perfetto reads: a process per core, a thread per pipe."""

from __future__ import annotations

import json
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from ascfuse.report.report import Report


def as_trace(report: Report) -> str:
    events: list[dict[str, object]] = []
    processes: dict[str, int] = {}
    threads: dict[tuple[str, str], int] = {}

    def add(process: str, thread: str, name: str, start_us: float, duration_us: float, args: dict[str, object]) -> None:
        pid = processes.setdefault(process, len(processes) + 1)
        tid = threads.setdefault((process, thread), len(threads) + 1)
        # Whole nanoseconds at both ends: Perfetto drops a slice that rounding makes overlap its neighbour.
        start, end = round(start_us * 1000), round((start_us + duration_us) * 1000)
        times = {"ts": start / 1000, "dur": (end - start) / 1000}
        events.append({"ph": "X", "pid": pid, "tid": tid, "name": name, **times, "args": args})

    offset = 0.0
    for kernel in report.kernels:
        add(f"{report.name} (modelled)", "launches", kernel.name, offset, kernel.time_us, {"bound": kernel.bound})
        for span in kernel.timing.spans:
            add(span.core, span.pipe, span.name, offset + span.start_us, span.duration_us, {"line": span.line})
        offset += kernel.time_us
    events += [
        {"ph": "M", "pid": pid, "name": "process_name", "args": {"name": name}} for name, pid in processes.items()
    ]
    events += [
        {"ph": "M", "pid": processes[process], "tid": tid, "name": "thread_name", "args": {"name": name}}
        for (process, name), tid in threads.items()
    ]
    return json.dumps({"displayTimeUnit": "ns", "traceEvents": events}, separators=(",", ":"))
