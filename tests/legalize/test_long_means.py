"""An f16 mean is PyTorch's even where the exporter's count, itself an f16, is infinite."""

import numpy as np
import pytest

import ascfuse
from ascfuse.dialects.asc.numerics import DTYPES

MEAN = """
func.func @mean(%x: tensor<2xCOUNTxf16>) -> tensor<2xf16> {
  %zeros = arith.constant dense<0.0> : tensor<2xf16>
  %sums = linalg.reduce { arith.addf } ins(%x : tensor<2xCOUNTxf16>) outs(%zeros : tensor<2xf16>) dimensions = [1]
  DIVISOR
  %y = linalg.map ins(%sums : tensor<2xf16>) outs(%zeros : tensor<2xf16>) (%sum: f16, %out: f16) {
    %mean = arith.divf %sum, %count : f16
    linalg.yield %mean : f16
  }
  return %y : tensor<2xf16>
}"""
DIVISORS = {
    "70001": "%count = arith.constant 0x7C00 : f16",
    "?": """%one = arith.constant 1 : index
        %dim = tensor.dim %x, %one : tensor<2x?xf16>
        %size = arith.index_cast %dim : index to i64
        %count = arith.sitofp %size : i64 to f16""",
}


@pytest.mark.parametrize("count", DIVISORS)
def test_count_past_f16(count):
    text = MEAN.replace("COUNT", count).replace("DIVISOR", DIVISORS[count])
    x = np.repeat(np.array([[3], [-0.5]], np.float16), 70001, axis=1)
    program = ascfuse.compile(text)
    assert program.run(x)[0].tolist() == program.reference(x)[0].tolist() == [3, -0.5]


@pytest.mark.parametrize(("dtype", "infinity"), [("f32", "0x7F800000"), ("bf16", "0x7F80")])
def test_other_types_divide_by_infinity(dtype, infinity):
    text = MEAN.replace("COUNT", "70001").replace("DIVISOR", DIVISORS["70001"])
    program = ascfuse.compile(text.replace("f16", dtype).replace("0x7C00", infinity))
    x = np.full((2, 70001), 3, DTYPES[dtype])
    assert program.run(x)[0].tolist() == program.reference(x)[0].tolist() == [0, 0]


def test_any_other_cast_of_a_size_rounds():
    text = MEAN.replace("COUNT", "?").replace("DIVISOR", DIVISORS["?"]).replace("arith.divf", "arith.subf")
    program = ascfuse.compile(text)
    x = np.ones((2, 4097), np.float16)
    assert program.run(x)[0].tolist() == program.reference(x)[0].tolist() == [4097 - 4096] * 2
