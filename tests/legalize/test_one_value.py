"""A value is one number to every comparison, however it gets there."""

import numpy as np
import pytest

import ascfuse
from ascfuse.dialects.asc.numerics import DTYPES

LOWEST = {"f16": "0xFC00", "bf16": "0xFF80", "f32": "0xFF800000"}
POOLED = """func.func @f(%x: tensor<1x2x12x12xT>) -> tensor<1x2x12x12xR> {
  %lowest = arith.constant LOWEST : T
  %start = arith.constant dense<LOWEST> : tensor<1x2x12x12xT>
  %window = tensor.empty() : tensor<3x3xT>
  FIRST : tensor<1x2x12x12xT>
  %padded = tensor.pad %y low[0, 0, 1, 1] high[0, 0, 1, 1] {
  ^bb0(%n: index, %c: index, %h: index, %w: index):
    tensor.yield %lowest : T
  } : tensor<1x2x12x12xT> to tensor<1x2x14x14xT>
  %top = linalg.pooling_nchw_max ins(%padded, %window : tensor<1x2x14x14xT>, tensor<3x3xT>)
    outs(%start : tensor<1x2x12x12xT>) -> tensor<1x2x12x12xT>
  %empty = tensor.empty() : tensor<1x2x12x12xR>
  %r = linalg.map ins(%y, %top : tensor<1x2x12x12xT>, tensor<1x2x12x12xT>) outs(%empty : tensor<1x2x12x12xR>)
    (%a: T, %b: T, %out: R) {
    %0 = LAST : T
    linalg.yield %0 : R
  }
  return %r : tensor<1x2x12x12xR>
}"""


def pooled(dtype, first, last, result):
    text = POOLED.replace("FIRST", first).replace("LAST", last).replace("LOWEST", LOWEST[dtype])
    return ascfuse.compile(text.replace("T", dtype).replace("R", result))


@pytest.mark.parametrize("dtype", LOWEST)
def test_peaks_equal_their_pooled_selves(dtype):
    program = pooled(dtype, "%y = math.exp %x", "arith.cmpf oeq, %a, %b", "i1")
    (x,) = program.random_inputs()
    padded = np.pad(x.astype(float), [(0, 0), (0, 0), (1, 1), (1, 1)], constant_values=-np.inf)
    peaks = x == np.lib.stride_tricks.sliding_window_view(padded, (3, 3), (2, 3)).max((4, 5))
    np.testing.assert_array_equal(program.run(x)[0], peaks)


@pytest.mark.parametrize(
    ("first", "last", "result", "is_wide"),
    [
        ("math.exp", "arith.cmpf oeq, %a, %b", "i1", True),
        ("math.absf", "arith.cmpf oeq, %a, %b", "i1", False),
        ("math.exp", "arith.subf %a, %b", "f16", False),
    ],
)
def test_a_workspace_is_wide_only_where_that_matters(first, last, result, is_wide):
    files = pooled("f16", f"%y = {first} %x", last, result).files
    assert ("GlobalTensor<float>" in files["f.asc"]) == is_wide


def test_no_reciprocal_ahead_of_a_floor_behind_a_workspace():
    first = "%divisor = arith.constant dense<41.0> : tensor<1x2x12x12xT>\n%y = arith.divf %x, %divisor"
    (floors,) = pooled("f32", first, "math.floor %b", "f32").run(np.full((1, 2, 12, 12), 41, np.float32))
    assert (floors == 1).all()


@pytest.mark.parametrize(
    ("test", "expected"),
    [
        ("math.isinf %y", [0, 1, 1, 0]),
        ("math.isfinite %y", [1, 0, 0, 1]),
        ("math.isnormal %y", [1, 0, 0, 1]),
        ("arith.cmpf oeq, %y, %inf", [0, 1, 0, 0]),
        ("arith.cmpf ogt, %inf, %y", [1, 0, 1, 1]),
    ],
)
def test_an_overflow_of_f16_is_seen(test, expected):
    program = ascfuse.compile(f"""func.func @f(%x: tensor<4xf16>) -> tensor<4xi1> {{
      %scale = arith.constant 1024.0 : f16
      %inf = arith.constant 0x7C00 : f16
      %empty = tensor.empty() : tensor<4xi1>
      %r = linalg.map ins(%x : tensor<4xf16>) outs(%empty : tensor<4xi1>) (%a: f16, %out: i1) {{
        %y = arith.mulf %a, %scale : f16
        %0 = {test} : f16
        linalg.yield %0 : i1
      }}
      return %r : tensor<4xi1>
    }}""")
    x = np.array([1, 64, -100, 63.96875], DTYPES["f16"])
    assert program.run(x)[0].tolist() == program.reference(x)[0].tolist() == expected


def test_a_sum_that_a_view_reads_is_not_computed_again():
    text = """func.func @f(%x: tensor<6x50000xf32>) -> tensor<i1> {
      %zeros = arith.constant dense<0.0> : tensor<6xf32>
      %lowest = arith.constant dense<0xFF800000> : tensor<f32>
      %sums = linalg.reduce { arith.addf } ins(%x : tensor<6x50000xf32>) outs(%zeros : tensor<6xf32>) dimensions = [1]
      %top = linalg.reduce { arith.maximumf } ins(%sums : tensor<6xf32>) outs(%lowest : tensor<f32>) dimensions = [0]
      %last = tensor.extract_slice %sums[5] [1] [1] : tensor<6xf32> to tensor<f32>
      %empty = tensor.empty() : tensor<i1>
      %r = linalg.map ins(%last, %top : tensor<f32>, tensor<f32>) outs(%empty : tensor<i1>) (%a: f32, %b: f32, %c: i1) {
        %0 = arith.cmpf oeq, %a, %b : f32
        linalg.yield %0 : i1
      }
      return %r : tensor<i1>
    }"""
    program = ascfuse.compile(text)
    for seed in range(8):
        x = np.random.default_rng(seed).random((6, 50000), np.float32) + np.arange(6, dtype=np.float32)[:, None]
        assert program.run(x)[0]
