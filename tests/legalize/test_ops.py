"""Every elementwise op in every type, on the simulator, against NumPy."""

import numpy as np
import pytest

from scripts.op_cases import TYPES, Case, case_program, tolerance
from scripts.op_table import HEADING, PAGE, measure_type, simulate, table


@pytest.mark.parametrize("dtype", TYPES)
def test_every_op(dtype):
    wrong = [worst for case, worst in measure_type(dtype).items() if worst.error > tolerance(case).limit]
    assert not wrong


def run(kind, *values):
    return simulate(case_program([Case(kind, ("f32",), "f32")], len(values))[0], np.array(values, np.float32))[0]


@pytest.mark.parametrize("kind", ["sin", "cos"])
def test_waves_stay_in_range_for_any_angle(kind):
    angles = np.geomspace(1, 3e38, 5000)
    assert np.abs(run(kind, *angles, *-angles)).max() <= 1


def test_log2_and_exp2_are_exact_at_powers_of_two():
    exponents = np.arange(-149.0, 128)
    np.testing.assert_array_equal(run("log2", *2**exponents), exponents)
    np.testing.assert_array_equal(run("exp2", *exponents), 2**exponents)


def test_the_table_in_the_docs_is_current():
    """Regenerate it with `python -m scripts.op_table`. The measured errors are left out: they vary with NumPy."""

    def unmeasured(text):
        return [row.rsplit("|", 4)[0] for row in text.partition(HEADING)[2].splitlines()]

    assert unmeasured(PAGE.read_text()) == unmeasured(table({}))
