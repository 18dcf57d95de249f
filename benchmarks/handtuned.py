"""ascfuse against Huawei's hand-tuned kernels, both in the model and from a cold L2."""

import ascfuse
from benchmarks.calibration import modelled_us
from benchmarks.linalg import Function, TensorType
from benchmarks.table import Options, measure, print_table, print_target

MATRIX = TensorType((8192, 8192), "f16")


def _add() -> str:
    f = Function("add")
    return f.text([f.apply("arith.addf", f.argument(MATRIX), f.argument(MATRIX))])


def _matmul() -> str:
    f = Function("matmul")
    return f.text([f.cast(f.product(f.argument(MATRIX), f.argument(MATRIX)), "f16")])


def _matmul_gelu() -> str:
    f = Function("matmul_gelu")
    x = f.product(f.argument(MATRIX), f.argument(MATRIX))
    cube = f.apply("arith.mulf", f.apply("arith.mulf", x, x), x)
    inner = f.apply("arith.addf", f.apply("arith.mulf", cube, 0.044715), x)
    power = f.apply("math.exp", f.apply("arith.mulf", inner, -1.595769))
    return f.text([f.apply("arith.divf", x, f.apply("arith.addf", power, 1))])


PROGRAMS = {"add_6": _add, "mm_basic_2": _matmul, "mm_gelu": _matmul_gelu}


def run(options: Options) -> None:
    programs = {name: write() for name, write in PROGRAMS.items() if options.wants(name)}
    reports = measure(programs, lambda text: ascfuse.compile(text).profile(l2="cold"))
    ratios = {name: report.time_us / modelled_us(name) for name, report in reports.items()}
    print_table(
        ("kernel", "Huawei's, modelled us", "ours, modelled us", "ours / theirs", "our share of the roofline"),
        [
            (name, f"{modelled_us(name):.1f}", f"{report.time_us:.1f}", f"{ratios[name]:.3f}", f"{report.share:.0%}")
            for name, report in sorted(reports.items(), key=lambda item: -ratios[item[0]])
        ],
    )
    if ratios:
        print_target(f"At worst {max(ratios.values()):.3f} of their time", "1", max(ratios.values()) <= 1)
