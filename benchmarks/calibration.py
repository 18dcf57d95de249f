"""The timing model against the kernels of Huawei's kit, whose schedules are known. The model was fitted to these.

See measured/README.md for the source of the times. All are from a 910B1 with a cold L2.
"""

from dataclasses import dataclass, replace
from functools import cache
from statistics import median

from ascfuse.target.chips import CHIPS
from benchmarks.chart import write_chart
from benchmarks.handwritten import Kernel, bank, copy, elementwise, matmul
from benchmarks.table import Options, measure, print_table, print_target


@dataclass(frozen=True)
class Measured:
    time_us: float
    kernel: Kernel
    region: bool = False
    """The time is of the kernel's body alone, on a chip at 1800 MHz."""


def _add(blocks: int, tile: int, layout: tuple[tuple[int, int, int], ...], bypass: bool = False) -> Kernel:
    return elementwise(8192 * 8192, blocks, tile, layout, grain=8192, bypass=bypass)


SINGLE = ((0, 32768, 65536),)
DOUBLE = (*SINGLE, (98304, 131072, 163840))
APART = ((0, 32512, 131072), (65536, 98048, 163584))
UB, L1 = False, True
ODD_PITCH, SMALL = (12288, 12287), (6144, 512)

MEASURED = {
    "add_1": Measured(6909.6, _add(1, 4096, SINGLE)),
    "add_2": Measured(306.58, _add(48, 4096, SINGLE)),
    "add_3": Measured(268.5, _add(48, 16384, SINGLE)),
    "add_4": Measured(264.02, _add(48, 16384, DOUBLE)),
    "add_5": Measured(187.68, _add(48, 16384, DOUBLE, bypass=True)),
    "add_6": Measured(184.52, _add(48, 16256, APART, bypass=True)),
    "copy_ub_1": Measured(564.84, copy(UB, (1, 64))),
    "copy_ub_2": Measured(233.54, copy(UB, (64, 64))),
    "copy_ub_3": Measured(215.82, copy(UB, (64, 1024))),
    "copy_ub_4": Measured(275.3, copy(UB, (64, 1024), ODD_PITCH)),
    "copy_ub_5": Measured(828.06, copy(UB, (64, 1024), passes=4)),
    "copy_ub_6": Measured(365.74, copy(UB, (64, 1024), passes=4, slices=4)),
    "copy_ub_7": Measured(539.42, copy(UB, (128, 64), SMALL, shared=True)),
    "copy_ub_8": Measured(328.88, copy(UB, (128, 64), SMALL, shared=True, staggered=True)),
    "copy_l1_1": Measured(300.7, copy(L1, (64, 64))),
    "copy_l1_2": Measured(230.24, copy(L1, (64, 256))),
    "copy_l1_3": Measured(438.76, copy(L1, (64, 256), ODD_PITCH)),
    "copy_l1_4": Measured(899.34, copy(L1, (64, 1024), passes=4)),
    "copy_l1_5": Measured(414.96, copy(L1, (64, 1024), passes=4, slices=4)),
    "copy_l1_6": Measured(278.56, copy(L1, (256, 64), SMALL, shared=True)),
    "copy_l1_7": Measured(221.34, copy(L1, (256, 64), SMALL, shared=True, staggered=True)),
    "bank_1": Measured(47.8, bank(0, 65792, 131072), region=True),
    "bank_2": Measured(83.34, bank(0, 16384, 65536), region=True),
    "bank_3": Measured(83.34, bank(0, 65536, 82176), region=True),
    "bank_4": Measured(47.78, bank(0, 65792, 16384), region=True),
    "bank_5": Measured(75.02, bank(0, 65792, 16416), region=True),
    "bank_6": Measured(47.8, bank(0, 65792, 65792), region=True),
    "bank_7": Measured(71.68, bank(0, 65792, 65792, x_strides=(0, 1)), region=True),
    "bank_8": Measured(47.78, bank(0, 65792, 65792, x_strides=(0, 8)), region=True),
    "mm_basic_1": Measured(4121.16, matmul(8192)),
    "mm_basic_2": Measured(4081.64, matmul(8192, rounds=2)),
    "mm_gelu": Measured(4236.944, matmul(8192, gelu=True)),
}


@cache
def modelled_us(name: str) -> float:
    chip = CHIPS["910b1"]
    if MEASURED[name].region:
        chip = replace(chip, clock_mhz=1800, task_us=0.0)
    return MEASURED[name].kernel.time_us(chip, "cold")


def run(options: Options) -> None:
    times = measure({name: name for name in MEASURED if options.wants(name)}, modelled_us)
    if not times:
        return
    errors = {name: time / MEASURED[name].time_us - 1 for name, time in times.items()}
    print_table(
        ("kernel", "measured, us", "modelled, us", "error"),
        [
            (name, f"{MEASURED[name].time_us:.1f}", f"{times[name]:.1f}", f"{errors[name]:+.1%}")
            for name in sorted(errors, key=lambda name: -abs(errors[name]))
        ],
    )
    if options.charts:
        write_chart(options.charts / "model-error.svg", "Modelled against measured time", errors, (-0.2, 0.2), 0.05)
    sizes = [abs(error) for error in errors.values()]
    print_target(f"Median error {median(sizes):.1%} on {len(sizes)} kernels", "5%", median(sizes) <= 0.05)
    print_target(f"Worst error {max(sizes):.1%}", "20%", max(sizes) <= 0.2)
