"""The cost model's choice of tiling against the best of its other candidates, each timed on the simulator."""

from statistics import geometric_mean

import ascfuse
from benchmarks.table import Options, measure, print_table, print_target
from benchmarks.workloads import ON_THE_CUBE, Workload, workloads

CANDIDATES = 24


def run(options: Options) -> None:
    cases = {name: case for name, case in workloads(options).items() if case.family not in ON_THE_CUBE}
    times = measure(cases, _times_by_rank)
    losses = {name: ranked[0] / min(ranked) - 1 for name, ranked in times.items()}
    print_table(
        ("workload", "candidates", "chosen, us", "best, us", "its rank", "loss"),
        [
            (name, len(ranked), f"{ranked[0]:.1f}", f"{best:.1f}", ranked.index(best), f"{losses[name]:.1%}")
            for name in options.worst(losses)
            for ranked, best in [(times[name], min(times[name]))]
        ],
    )
    if losses:
        mean, worst = geometric_mean(1 + loss for loss in losses.values()) - 1, max(losses.values())
        print_target(f"{len(losses)} workloads: geometric mean loss {mean:.1%}", "5%", mean <= 0.05)
        print_target(f"Worst loss {worst:.1%}", "15%", worst <= 0.15)


def _times_by_rank(workload: Workload) -> list[float]:
    return [program.profile().time_us for program in ascfuse.compile(workload.static).tilings(CANDIDATES)]
