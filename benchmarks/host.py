"""What ascfuse costs on the host, in CPU time on this machine: compiling a program, and tiling at run time."""

import os
import shlex
import subprocess
import tempfile
import time
from pathlib import Path
from statistics import median

import ascfuse
from benchmarks.handwritten import KERNELS
from benchmarks.table import Options, measure, print_table, print_target
from benchmarks.workloads import Workload, scaling_workloads, static_report, workloads

ROUNDS = 3


def run_compile(options: Options) -> None:
    cases = workloads(options)
    times = measure(cases, _compile_ms)
    kernels = {name: len(static_report(cases[name]).kernels) for name in times}
    each = {name: total / kernels[name] for name, total in times.items()}
    print_table(
        ("workload", "kernels", "compile time, ms", "per kernel, ms"),
        [(name, kernels[name], f"{times[name]:.0f}", f"{each[name]:.0f}") for name in options.worst(each)],
    )
    if each:
        middle, worst = median(each.values()), max(each.values())
        print_target(f"Static shapes: median {middle:.0f} ms a kernel, at worst {worst:.0f} ms", "50 ms", worst <= 50)


def _compile_ms(workload: Workload) -> float:
    """From text to text, at the best of a few rounds, so without imports."""

    def once() -> float:
        start = time.process_time()
        ascfuse.compile(workload.static)
        return time.process_time() - start

    return 1000 * min(once() for _ in range(ROUNDS))


def run_tiling(options: Options) -> None:
    times = measure(scaling_workloads(options), _tiling_ns)
    print_table(("workload", "host tiling, ns"), [(name, f"{times[name]:.0f}") for name in options.worst(times)])
    if times:
        middle, worst = median(times.values()), max(times.values())
        print_target(f"Median {middle:.0f} ns a call, at worst {worst:.0f} ns", "2000 ns", worst < 2000)


def _tiling_ns(workload: Workload) -> float:
    program = ascfuse.compile(workload.dynamic)
    dims = ",".join(str(size) for shape in workload.shapes for size in shape)
    with tempfile.TemporaryDirectory() as folder:
        program.write(folder)
        (source,) = Path(folder).glob("*_tiling.cpp")
        command = [*shlex.split(os.environ.get("CXX", "c++")), "-O2", "-include", f"{program.name}.h", "-o", "clock"]
        command += [f"-DTILING={source.stem}", f"-DTILING_TYPE={source.stem}_t", f"-DDIMS={dims}"]
        subprocess.run([*command, source, KERNELS / "tiling_clock.cpp"], cwd=folder, check=True)
        return float(subprocess.check_output([Path(folder, "clock")]))
