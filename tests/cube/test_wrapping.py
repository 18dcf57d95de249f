"""The cube's integer sums saturate, and a program's must wrap."""

import numpy as np
import pytest

import ascfuse

PRODUCT = """func.func @f(%x: tensor<2xKxi8>, %w: tensor<Kx3xi8>, %bias: tensor<3xi32>) -> tensor<2x3xi32> {
  %empty = tensor.empty() : tensor<2x3xi32>
  %rows = linalg.broadcast ins(%bias : tensor<3xi32>) outs(%empty : tensor<2x3xi32>) dimensions = [0]
  %y = linalg.matmul ins(%x, %w : tensor<2xKxi8>, tensor<Kx3xi8>) outs(%rows : tensor<2x3xi32>) -> tensor<2x3xi32>
  return %y : tensor<2x3xi32>
}"""


def inputs(depth):
    bias = np.array([0, 2**31 - 1, -(2**31)], np.int32)
    return np.full((2, depth), -128, np.int8), np.full((depth, 3), -128, np.int8), bias


@pytest.mark.parametrize(("written", "depth"), [("40", 40), ("?", 2**17 - 1), (str(2**17 + 5), 2**17 + 5)])
def test_sums_wrap(written, depth):
    x, w, bias = inputs(depth)
    (y,) = ascfuse.compile(PRODUCT.replace("K", written)).run(x, w, bias)
    np.testing.assert_array_equal(y, x.astype(np.int32) @ w.astype(np.int32) + bias)


def test_the_host_refuses_a_depth_that_could_saturate():
    with pytest.raises(ascfuse.Error, match="at most 131071 terms"):
        ascfuse.compile(PRODUCT.replace("K", "?")).run(*inputs(2**17))
