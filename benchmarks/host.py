"""What the host's tiling function costs at run time, in CPU time on this machine."""

import os
import shlex
import subprocess
import tempfile
from pathlib import Path
from statistics import median

import ascfuse
from benchmarks.handwritten import KERNELS
from benchmarks.table import Options, measure, print_table, print_target
from benchmarks.workloads import Workload, scaling_workloads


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
