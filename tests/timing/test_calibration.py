"""The timing model against Huawei's measurements. `python -m benchmarks calibration validation` has all the rows."""

import numpy as np
import pytest

from ascfuse import sim
from benchmarks import calibration, handwritten, validation

TOO_LONG = ("copy_ub_1", "mm_basic_1")


@pytest.mark.parametrize("name", [name for name in calibration.MEASURED if name not in TOO_LONG])
def test_the_kit_is_modelled_within_a_tenth(name):
    assert calibration.modelled_us(name) == pytest.approx(calibration.MEASURED[name].time_us, rel=0.1)


@pytest.mark.parametrize("name", ["add_05", "dtypecast_26", "add_16", "dtypecast_30", "dtypecast_35", "add_25"])
def test_vendor_rows_from_one_core_to_all(name):
    assert abs(validation.excess(validation.plain_rows()[name])) <= validation.SLACK


def test_the_hand_written_add_adds():
    x, y = np.random.default_rng(0).standard_normal((2, 100_000)).astype("f2")
    kernel = handwritten.elementwise(len(x), 3, 4096, calibration.APART, grain=8192)
    np.testing.assert_array_equal(sim.run(kernel.source(), "910b1", [x, y])[0], x + y)


def test_the_hand_written_matmul_multiplies():
    a, b = (np.random.default_rng(0).standard_normal((2, 1024, 1024)) / 8).astype("f2")
    (got,) = sim.run(handwritten.matmul(1024, gelu=True).source(), "910b1", [a.ravel(), b.ravel()])
    x = a.astype("f8") @ b.astype("f8").T
    np.testing.assert_allclose(got, (x / (1 + np.exp(-1.595769 * (x + 0.044715 * x**3)))).ravel(), atol=1e-4)
