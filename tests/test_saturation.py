"""Infinities and NaN in f16 and bf16 do not depend on the float mode that a core starts in."""

from dataclasses import replace

import ml_dtypes
import numpy as np
import pytest

import ascfuse
from ascfuse import sim

PROGRAM = """
func.func @f(%x: tensor<16x16xT>, %y: tensor<16x16xT>) -> tensor<16x16xT> {
  %zeros = arith.constant dense<0.0> : tensor<16x16xT>
  %z = linalg.OP ins(%x, %y : tensor<16x16xT>, tensor<16x16xT>) outs(%zeros : tensor<16x16xT>) -> tensor<16x16xT>
  return %z : tensor<16x16xT>
}"""
SETTING = "SetSaturationFlag<SaturationMode::FLOAT>(false);"


@pytest.mark.parametrize("op", ["mul", "matmul"])
@pytest.mark.parametrize(("name", "dtype"), [("f16", np.float16), ("bf16", ml_dtypes.bfloat16)])
def test_kernels_turn_saturation_off(op, name, dtype):
    program = ascfuse.compile(PROGRAM.replace("xT>", f"x{name}>").replace("OP", op))
    most = float(ml_dtypes.finfo(dtype).max)
    x, y = np.zeros((16, 16), dtype), np.full((16, 16), 2, dtype)
    x[:3, 0] = most, -np.inf, np.nan
    np.testing.assert_array_equal(program.run(x, y)[0][:3, 0].astype("f4"), [np.inf, -np.inf, np.nan])

    source = program._source()
    without = replace(source, files={file: text.replace(SETTING, "") for file, text in source.files.items()})
    np.testing.assert_array_equal(sim.run(without, program.chip, [x, y])[0][:3, 0].astype("f4"), [most, -most, 0])
