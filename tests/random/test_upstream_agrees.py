"""The reference against upstream MLIR's own execution of random programs."""

from random import Random

import pytest

from ascfuse.frontend import parse
from ascfuse.reference import evaluate
from tests.random.cases import assert_close, draw_case
from tests.random.draft import INTEGERS
from tests.reference.test_upstream import pytestmark, upstream_results  # noqa: F401


@pytest.mark.parametrize("seed", range(40))
def test_reference_matches_mlir_runner(seed):
    case = draw_case(Random(seed), ("f32", *INTEGERS, "i1"))
    function = parse(case.text).body.block.first_op
    ours = evaluate(function, case.inputs)
    assert_close(upstream_results(case.text, function, case.inputs), ours, case.tolerances)
