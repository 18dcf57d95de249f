"""The cost model's choice of tiling against the best of a search on the simulator.

The search times every tiling that the cost model ranks. Then, around the fastest of each template, it pins one inner
axis at a time to smaller and larger sizes, which the cost model never considered.
"""

from collections.abc import Iterator
from statistics import geometric_mean
from typing import NamedTuple

import ascfuse
from ascfuse import frontend
from ascfuse.analysis.graph import axis_ops, graphs, kernels
from ascfuse.passes.auto_tile import AutoTilePass
from ascfuse.passes.pipeline import PipelinePass
from benchmarks.table import Options, measure, print_table, print_target
from benchmarks.workloads import ON_THE_CUBE, Workload, workloads

MOST_RANKS = 24
FACTORS = (0.25, 0.5, 0.75, 1.5, 2, 4)


class Trial(NamedTuple):
    time_us: float
    options: str


def run(options: Options) -> None:
    cases = {name: case for name, case in workloads(options).items() if case.family not in ON_THE_CUBE}
    trials = measure(cases, _search)
    losses = {name: tried[0].time_us / min(tried).time_us - 1 for name, tried in trials.items()}
    rows = []
    for name in options.worst(losses):
        chosen, best = trials[name][0], min(trials[name])
        times = f"{chosen.time_us:.1f}", f"{best.time_us:.1f}"
        rows.append((name, len(trials[name]), *times, f"{losses[name]:.1%}", best.options))
    print_table(("workload", "tilings", "chosen, us", "best, us", "loss", "the best"), rows)
    if losses:
        mean, worst = geometric_mean(1 + loss for loss in losses.values()) - 1, max(losses.values())
        print_target(f"{len(losses)} workloads: geometric mean loss {mean:.1%}", "5%", mean <= 0.05)
        print_target(f"Worst loss {worst:.1%}", "15%", worst <= 0.15)


def _search(workload: Workload) -> list[Trial]:
    """The cost model's choice comes first."""
    reports = [program.profile() for program in ascfuse.compile(workload.static).tilings(MOST_RANKS)]
    trials = [Trial(report.time_us, f"rank={rank}") for rank, report in enumerate(reports)]
    fastest: dict[str, int] = {}
    for rank in sorted(range(len(trials)), key=trials.__getitem__):
        fastest.setdefault(reports[rank].kernels[0].facts.template, rank)
    pins = (
        (template, f"{axis}={max(1, round(size * factor))}")
        for rank in fastest.values()
        for template, axis, size in _inner_axes(workload, rank)
        for factor in FACTORS
    )
    for template, tiles in dict.fromkeys(pins):
        try:
            program = ascfuse.compile(workload.static, tile_options={"template": template, "tiles": tiles})
        except ascfuse.Error:
            continue  # it does not fit
        trials.append(Trial(program.profile().time_us, f"template={template} tiles={tiles}"))
    return trials


def _inner_axes(workload: Workload, rank: int) -> Iterator[tuple[str, str, int]]:
    """The template, name and size of each axis that `asc-auto-tile` sizes."""
    context = frontend.make_context()
    module = frontend.parse(workload.static.read_text(), str(workload.static), context)
    for step in PipelinePass(rank=rank).passes():
        step.apply(context, module)
        if isinstance(step, AutoTilePass):
            break
    for template in (
        template for graph in graphs(module) for kernel in kernels(graph) for template in kernel.templates
    ):
        for name, axis in axis_ops(template).items():
            if axis.kind.data.endswith("_inner") and axis.size and isinstance(axis.size.data, int):
                yield template.sym_name.data, name, axis.size.data
