"""What compiling costs, in CPU time on this machine: usual programs, the whole command, and very long programs."""

import gc
import os
import resource
import subprocess
import sys
import tempfile
import time
import tracemalloc
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from statistics import median

import ascfuse
from benchmarks.long_programs import chain, diamonds, stacked
from benchmarks.table import Options, measure, print_table, print_target
from benchmarks.workloads import FOLDER, workloads

ROUNDS = 3
LAYER, LAYERS = "llama_decoder_layer", 10
COMMAND_CASES = ("add", "rms_norm", "layer_norm", "gelu_erf", "transpose_2d")
"""Stock xdsl-opt reads these, but not every workload."""
LONG_PROGRAMS: dict[str, tuple[Callable[[int], str], int]] = {
    "chain": (chain, 10_000),
    "diamonds": (partial(diamonds, reduce=False), 200),
    "diamonds_with_reductions": (partial(diamonds, reduce=True), 200),
}
GROWTH, MOST_GROWTH = 4, 5
"""A program that is so many times as long may cost so many times as much."""


def run(options: Options) -> None:
    cases = workloads(options)
    single = {name: case.static for name, case in cases.items() if _kernels_and_launches(case.static)[1] == 1}
    _warm("static", single, 50, options)
    _warm("dynamic", {name: cases[name].dynamic for name in single if cases[name].dynamic.exists()}, 150, options)
    _command({name: cases[name].static for name in COMMAND_CASES if name in cases})
    if LAYER in cases:
        _layers((FOLDER / LAYER / "large.mlir").read_text())
    _long_programs([name for name in LONG_PROGRAMS if options.wants(name)])


def _kernels_and_launches(source: str | Path) -> tuple[int, int]:
    program = ascfuse.compile(source)
    text = program.files[f"{program.name}.asc"]
    return text.count("__global__"), text.count("ICPU_RUN_KF(")


def _seconds(source: str | Path, rounds: int = ROUNDS) -> float:
    """From text to text, at the best of a few rounds, so without imports."""

    def once() -> float:
        gc.collect()
        start = time.process_time()
        _ = ascfuse.compile(source).files
        return time.process_time() - start

    return min(once() for _ in range(rounds))


def _warm(kind: str, sources: dict[str, Path], target_ms: int, options: Options) -> None:
    if times := measure(sources, lambda source: 1000 * _seconds(source)):
        print_table((f"{kind} workload", "ms"), [(name, f"{times[name]:.0f}") for name in options.worst(times)])
        middle, worst = median(times.values()), max(times.values())
        figure = f"{len(times)} {kind} single-kernel workloads: median {middle:.0f} ms, at worst {worst:.0f} ms"
        print_target(figure, f"a median under {target_ms} ms", middle < target_ms)


def _command(sources: Mapping[str, Path]) -> None:
    """Both commands get a cache of bytecode, as an installed package has."""
    rows, ratios = [], []
    with tempfile.TemporaryDirectory() as folder:
        environment = {**os.environ, "PYTHONPYCACHEPREFIX": f"{folder}/bytecode", "PYTHONDONTWRITEBYTECODE": ""}

        def seconds(tool: str, *arguments: str | Path) -> float:
            before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
            command = [Path(sys.executable).with_name(tool), *arguments]
            subprocess.run(command, env=environment, stdout=subprocess.DEVNULL, check=True)
            return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before

        for name, source in sources.items():
            ours = min(seconds("ascfuse", "compile", source, "-o", f"{folder}/{name}") for _ in range(ROUNDS))
            plain = min(seconds("xdsl-opt", source) for _ in range(ROUNDS))
            ratios.append(ours / plain)
            rows.append((name, f"{1000 * ours:.0f}", f"{1000 * plain:.0f}", f"{ratios[-1]:.2f}"))
    if rows:
        print_table(("workload", "ascfuse compile, ms", "xdsl-opt, ms", "ratio"), rows)
        print_target(f"The command takes at worst {max(ratios):.2f} times xdsl-opt's time", "2", max(ratios) <= 2)


def _layers(layer: str) -> None:
    text = stacked(layer, LAYERS)
    one, many = _seconds(layer), _seconds(text)
    counts = "{} kernels for {} launches".format(*_kernels_and_launches(text))
    print_target(f"{LAYER} takes {one:.2f} s", "2 s", one < 2)
    print_target(f"{LAYERS} of them take {many / one:.1f} times as long, and emit {counts}", "12", many <= 12 * one)


def _peak_megabytes(text: str) -> float:
    tracemalloc.start()
    try:
        ascfuse.compile(text)
        return tracemalloc.get_traced_memory()[1] / 1e6
    finally:
        tracemalloc.stop()


def _long_programs(names: list[str]) -> None:
    rows, growths = [], []
    for name in names:
        write, length = LONG_PROGRAMS[name]
        texts = write(length // GROWTH), write(length)
        (short, long), (small, large) = (
            [cost(x) for x in texts] for cost in (partial(_seconds, rounds=2), _peak_megabytes)
        )
        growths += long / short, large / small
        rows.append((name, length, f"{long:.2f}", f"{long / short:.1f}", f"{large:.0f}", f"{large / small:.1f}"))
    if rows:
        growth = f"against 1/{GROWTH} the length"
        print_table(("program", "length", "time, s", growth, "memory, MB", growth), rows)
        figure = f"{GROWTH} times the length costs at worst {max(growths):.1f} times as much"
        print_target(figure, str(MOST_GROWTH), max(growths) <= MOST_GROWTH)
