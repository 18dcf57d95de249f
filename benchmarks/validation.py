"""The timing model against the vendor's plain add, mul and cast, at the vendor's core count.

The vendor's schedules and the state of L2 are unknown. So each row is modelled as an ordinary double-buffered kernel,
and agrees if its measured time lies between our `warm` and `stream` times, give or take 20%.
"""

from functools import cache

import numpy as np

from ascfuse.target.chips import CHIPS
from benchmarks.handwritten import Kernel, elementwise
from benchmarks.table import Options, measure, print_table, print_target
from benchmarks.vendor_rows import Row, vendor_rows

SLACK = 0.2
BUFFER_BYTES = 16384
LAYOUT = ((0, 16640, 131072), (65536, 82176, 163840))


def plain_rows() -> dict[str, Row]:
    """Those that broadcast nothing."""
    return {
        name: row
        for name, row in vendor_rows().items()
        if row.family in ("add", "mul", "cast") and all(x.size == row.outputs[0].size for x in row.inputs)
    }


def kernel_for(row: Row) -> Kernel:
    *inputs, result = (np.dtype(f"u{max(x.bits // 8, 1)}") for x in (*row.inputs, *row.outputs))
    widest = max(inputs[0].itemsize, result.itemsize)
    count = row.outputs[0].size
    # bf16 arithmetic is a cast of each operand and one op in f32, each as long as two passes over bf16.
    passes = 2 * (len(inputs) + 2) if row.family != "cast" and row.outputs[0].dtype == "bf16" else 1
    return elementwise(count, row.cores, BUFFER_BYTES // widest, LAYOUT, 256, tuple(inputs), result, passes)


@cache
def modelled_range(row: Row) -> tuple[float, float]:
    kernel = kernel_for(row)
    return kernel.time_us(CHIPS[row.chip], "warm"), kernel.time_us(CHIPS[row.chip], "stream")


def excess(row: Row) -> float:
    """How far the measured time lies above (+) or below (-) the modelled range."""
    warm, stream = modelled_range(row)
    return row.time_us / min(max(row.time_us, warm), stream) - 1


def run(options: Options) -> None:
    rows = {name: row for name, row in plain_rows().items() if options.wants(name, row.family)}
    excesses = measure(rows, excess)
    if not excesses:
        return
    outside = sorted((name for name in excesses if abs(excesses[name]) > SLACK), key=lambda name: -abs(excesses[name]))
    print_table(
        ("row outside the range", "call", "cores", "measured, us", "warm, us", "stream, us"),
        [
            (name, row, row.cores, *(f"{time:.1f}" for time in (row.time_us, *modelled_range(row))))
            for name in outside
            for row in [rows[name]]
        ],
    )
    inside = len(excesses) - len(outside)
    share = inside / len(excesses)
    print_target(f"{inside} of {len(excesses)} rows ({share:.0%}) lie in the modelled range", "80%", share >= 0.8)
