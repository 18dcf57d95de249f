"""Kernels whose axes are all dynamic, on shapes whose inner axes turn out short, against static ones."""

from collections.abc import Callable

from xdsl.ir import SSAValue

import ascfuse
from ascfuse.builder import Graph
from benchmarks.table import Options, measure
from benchmarks.workloads import print_dynamic

Shape = tuple[int, int, int]

SHAPES = ((100000, 1, 1), (20000, 17, 3), (32768, 8, 16), (768, 77, 77), (96, 197, 197))


def _softmax(g: Graph, x: SSAValue) -> SSAValue:
    power = g.op("exp", g.op("sub", x, g.reduce("max", x, "n")))
    return g.op("div", power, g.reduce("sum", power, "n"))


PROGRAMS: dict[str, Callable[[Graph, SSAValue], SSAValue]] = {
    "bias": lambda g, x: g.op("add", x, g.input("n")),
    "channel_scale": lambda g, x: g.op("mul", x, g.input("m")),
    "softmax": _softmax,
    "column_sum": lambda g, x: g.reduce("sum", x, "bm"),
    "channel_sum": lambda g, x: g.reduce("sum", x, "bn"),
    "transpose": lambda g, x: g.transpose(x, "bnm"),
}


def _time(name: str, shape: Shape, dynamic: bool) -> float:
    g, sizes = Graph("f"), dict(zip("BMN", shape, strict=True))
    for symbol, size in sizes.items():
        g.axis(symbol.lower(), symbol if dynamic else size)
    g.output(PROGRAMS[name](g, g.input("bmn")))
    program = ascfuse.compile(str(g))
    shapes = [[size if isinstance(size, int) else sizes[str(size)] for size in x.shape] for x in program.inputs]
    return program.profile(*shapes).time_us


def run(options: Options) -> None:
    cases = {
        f"{name} {'x'.join(map(str, shape))}": (name, shape)
        for name in PROGRAMS
        for shape in SHAPES
        if options.wants(name)
    }
    print_dynamic(measure(cases, lambda case: (_time(*case, dynamic=False), _time(*case, dynamic=True))), options)
