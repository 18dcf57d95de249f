"""The programs of tests/workloads, exported from PyTorch, on their large shapes and on shapes drawn from a seed."""

import json
import random
import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from itertools import chain
from pathlib import Path
from statistics import geometric_mean, median
from typing import NamedTuple

import ascfuse
from ascfuse.report import Report
from benchmarks.chart import write_chart
from benchmarks.table import Options, measure, print_table, print_target

FOLDER = Path(__file__).parents[1] / "tests" / "workloads"
ON_THE_CUBE = ("cube", "block")

INTEGER = re.compile(r"(?<=[<x\[ ])\d+(?=[x,\] ])")
"""A dimension, or an integer constant."""
FIXED_SIZES = 16
"""Integers up to this one may be axis numbers or steps, and keep their values in seeded shapes."""


@dataclass(frozen=True)
class Workload:
    folder: Path
    family: str
    shapes: tuple[tuple[int, ...], ...]
    """Of the inputs of large.mlir."""
    sizes: tuple[int, ...]
    """The sizes that it was exported with."""

    @property
    def static(self) -> Path:
        return self.folder / "large.mlir"

    @property
    def dynamic(self) -> Path:
        return self.folder / "dynamic.mlir"

    def scales(self) -> bool:
        """Whether dynamic.mlir takes the large shapes."""
        signature = self.dynamic.exists() and re.search(r"func\.func @\w+\((.*?)\) ->", self.dynamic.read_text())
        if not signature:
            return False
        written = re.findall(r"(?<=[<x])(\?|\d+)(?=x)", signature[1])
        return all(dim in ("?", str(size)) for dim, size in zip(written, chain(*self.shapes), strict=True))

    def resized(self, seed: int) -> "Sized | None":
        """large.mlir with each size at 60% to 120% of itself, unless it holds numbers that may follow from them."""
        text, generator = self.static.read_text(), random.Random(f"{self.folder.name} {seed}")
        drawn = {size: round(size * generator.uniform(0.6, 1.2)) for size in self.sizes if size > FIXED_SIZES}
        if any(number > FIXED_SIZES and number not in drawn for number in map(int, INTEGER.findall(text))):
            return None
        text = INTEGER.sub(lambda match: str(drawn.get(int(match[0]), match[0])), text)
        return Sized(text, tuple(drawn.get(size, size) for size in self.shapes[0]))


class Sized(NamedTuple):
    text: str
    first_input: tuple[int, ...]


def workloads(options: Options) -> dict[str, Workload]:
    """Those that have large shapes."""
    found = {}
    for path in sorted(FOLDER.glob("*/case.json")):
        case = json.loads(path.read_text())
        if "large" in case and options.wants(path.parent.name, case["family"]):
            shapes = tuple(tuple(x["shape"]) for x in case["large"]["inputs"])
            found[path.parent.name] = Workload(
                path.parent, case["family"], shapes, tuple(case["large"]["sizes"].values())
            )
    return found


def scaling_workloads(options: Options) -> dict[str, Workload]:
    return {name: workload for name, workload in workloads(options).items() if workload.scales()}


@cache
def static_report(workload: Workload) -> Report:
    return ascfuse.compile(workload.static).profile()


def run_listed(options: Options) -> None:
    cases = workloads(options)
    reports = measure(cases, static_report)
    _print_shares(cases, reports, {name: workload.shapes[0] for name, workload in cases.items()})
    if options.charts:
        shares = {name: report.share for name, report in reports.items()}
        write_chart(options.charts / "roofline-share.svg", "Share of the roofline, modelled", shares, (0, 1), 0.2)


def run_seeded(options: Options) -> None:
    cases = workloads(options)
    resized = {name: sized for name, workload in cases.items() if (sized := workload.resized(options.seed))}
    reports = measure(resized, lambda sized: ascfuse.compile(sized.text).profile())
    _print_shares(cases, reports, {name: sized.first_input for name, sized in resized.items()})


def _print_shares(cases: dict[str, Workload], reports: dict[str, Report], shapes: dict[str, tuple[int, ...]]) -> None:
    rows = []
    for name, report in sorted(reports.items(), key=lambda item: item[1].share):
        longest = max(report.kernels, key=lambda kernel: kernel.time_us)
        busy = longest.timing.busy.get(longest.bound)
        rows.append(
            (
                name,
                "x".join(map(str, shapes[name])),
                f"{report.time_us:.1f}",
                f"{report.share:.0%}",
                len(report.kernels),
                f"{report.gm_bytes / report.least_bytes:.2f}x",
                f"{longest.bound} {busy:.0%}" if busy else longest.bound,
            )
        )
    print_table(("workload", "first input", "modelled, us", "of roofline", "kernels", "bytes", "bound by"), rows)
    if shares := [report.share for name, report in reports.items() if cases[name].family not in ON_THE_CUBE]:
        middle, mean = median(shares), geometric_mean(shares)
        print_target(f"{len(shares)} vector workloads: median {middle:.0%} of the roofline", "75%", middle >= 0.75)
        print_target(f"Geometric mean {mean:.0%}", "68%", mean >= 0.68)
        print(f"- Under 50%: {sum(share < 0.5 for share in shares)}")
    if shares := [report.share for name, report in reports.items() if cases[name].family in ON_THE_CUBE]:
        print(f"- {len(shares)} workloads on the cube: geometric mean {geometric_mean(shares):.0%}")


def run_dynamic(options: Options) -> None:
    def times(workload: Workload) -> tuple[float, float]:
        return static_report(workload).time_us, ascfuse.compile(workload.dynamic).profile(*workload.shapes).time_us

    print_dynamic(measure(scaling_workloads(options), times), options)


def print_dynamic(pairs: Mapping[str, tuple[float, float]], options: Options) -> None:
    """For each case, its static and its dynamic time."""
    ratios = {name: dynamic / static for name, (static, dynamic) in pairs.items()}
    print_table(
        ("case", "static, us", "dynamic, us", "dynamic / static"),
        [(name, *(f"{time:.1f}" for time in pairs[name]), f"{ratios[name]:.2f}") for name in options.worst(ratios)],
    )
    if ratios:
        worst, mean = max(ratios.values()), geometric_mean(ratios.values())
        print_target(f"{len(ratios)} cases: geometric mean {mean:.2f}, at worst {worst:.2f}", "1.10", worst <= 1.1)
