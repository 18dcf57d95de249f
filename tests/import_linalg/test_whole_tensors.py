"""`arith` and `math` ops that stand outside any linalg op."""

import math

import numpy as np
import pytest

import ascfuse

X = np.array([-2.5, 0.25, 1, 7], np.float32)


@pytest.mark.parametrize(
    ("body", "want"),
    [
        ("%e = math.absf %x : T\n%s = math.sqrt %e : T\n%y = arith.remf %x, %s : T", np.fmod(X, np.sqrt(abs(X)))),
        ("%y = math.erfc %x : T", [math.erfc(x) for x in X]),
        ("%s, %c = math.sincos %x : T\n%y = arith.subf %s, %c : T", np.sin(X) - np.cos(X)),
    ],
)
def test_ops_that_xdsl_lacks(body, want):
    text = f"func.func @f(%x: T) -> T {{\n{body}\nreturn %y : T\n}}"
    program = ascfuse.compile(text.replace("T", "tensor<4xf32>"))
    for got in (program.run(X), program.reference(X)):
        np.testing.assert_allclose(np.ravel(got), want, 1e-5, 1e-6)
