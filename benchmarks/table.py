"""What every section of the benchmark prints: a Markdown table, worst row first, and how its targets fare."""

import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path
from typing import TypeVar

import ascfuse

Case = TypeVar("Case")
Result = TypeVar("Result")


@dataclass(frozen=True)
class Options:
    only: tuple[str, ...] = ()
    """Patterns for the names or families of the cases to run. With none, all run."""
    seed: int = 0
    rows: int = 10
    charts: Path | None = None

    def wants(self, *names: str) -> bool:
        return not self.only or any(fnmatchcase(name, pattern) for name in names for pattern in self.only)

    def worst(self, gaps: Mapping[str, float]) -> list[str]:
        """The names with the largest gaps, as many as a long table shows."""
        return sorted(gaps, key=lambda name: -gaps[name])[: self.rows]


def measure(cases: dict[str, Case], measurement: Callable[[Case], Result]) -> dict[str, Result]:
    """Measures each case, showing progress. A case that ascfuse refuses is reported and left out."""
    results: dict[str, Result] = {}
    for name, case in _with_progress(cases):
        try:
            results[name] = measurement(case)
        except ascfuse.Error as error:
            print(f"- **{name} is refused:** {error.message}", flush=True)
    return results


def _with_progress(cases: dict[str, Case]) -> Iterator[tuple[str, Case]]:
    for number, (name, case) in enumerate(cases.items(), 1):
        if sys.stderr.isatty():
            print(f"\x1b[K{number}/{len(cases)} {name}", end="\r", file=sys.stderr, flush=True)
        elif number % 10 == 0:
            print(f"{number}/{len(cases)} {name}", file=sys.stderr, flush=True)
        yield name, case
    if sys.stderr.isatty():
        print("\x1b[K", end="", file=sys.stderr, flush=True)


def print_table(header: Sequence[str], rows: Sequence[Sequence[object]]) -> None:
    cells = [list(header), *([str(cell) for cell in row] for row in rows)]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    cells.insert(1, ["-" * width for width in widths])
    print()
    for row in cells:
        print("| " + " | ".join(cell.ljust(width) for cell, width in zip(row, widths, strict=True)) + " |")
    print()


def print_target(figure: str, target: str, met: bool) -> None:
    print(f"- {figure} (target: {target}): {'met' if met else '**missed**'}")
