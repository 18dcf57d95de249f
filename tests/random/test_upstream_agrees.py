"""The reference against upstream MLIR's own execution of random programs."""

from random import Random

import pytest

from ascfuse.frontend import parse
from ascfuse.reference import evaluate
from tests.random.cases import assert_close, draw_case
from tests.random.draft import INTEGERS, MEDIUM, SMALL
from tests.reference.test_upstream import pytestmark, upstream_results  # noqa: F401

UNLOWERED = ("linalg.softmax", "math.clampf", "math.isinf", "math.isnormal", "tensor.reshape", "dense_resource")
"""What the passes in `upstream_results` cannot lower."""
SIZES = (SMALL, MEDIUM)
"""Upstream sums one term after another in f32, which over long rows errs more than a kernel may."""


@pytest.mark.parametrize("seed", range(40))
def test_reference_matches_mlir_runner(seed):
    case = draw_case(Random(seed), ("f32", *INTEGERS, "i1"), SIZES, UNLOWERED)
    function = parse(case.text).body.block.first_op
    ours = evaluate(function, case.inputs)
    types = map(str, function.function_type.inputs)
    inputs = [x.astype(int) if type == "i1" else x for x, type in zip(case.inputs, types, strict=True)]
    assert_close(upstream_results(case.text, function, inputs), ours, case.tolerances)
