"""The reference against upstream MLIR's own execution of random programs, and the importer after its passes."""

import re
from random import Random

import pytest

from ascfuse.frontend import make_context, parse
from ascfuse.passes.import_linalg import ConvertLinalgToAscPass
from ascfuse.reference import evaluate
from tests.random.cases import assert_close, draw_case
from tests.random.draft import INTEGERS, MEDIUM, SMALL
from tests.reference.test_upstream import LLVM, pytestmark, run, upstream_results  # noqa: F401

UNLOWERED = ("linalg.softmax", "math.clampf", "math.isinf", "math.isnormal", "tensor.reshape", "dense_resource")
"""What the passes in `upstream_results` cannot lower."""
SIZES = (SMALL, MEDIUM)
SLACK = 32
"""Upstream sums one term after another in f32, which errs more than a kernel may, and more still over long rows."""


@pytest.mark.parametrize("seed", range(40))
def test_reference_matches_mlir_runner(seed):
    case = draw_case(Random(seed), ("f32", *INTEGERS, "i1"), SIZES, UNLOWERED)
    if re.search("[<x]0x", case.text):
        pytest.skip("upstream cannot pad or slice an axis that it knows to be empty")
    function = parse(case.text).body.block.first_op
    ours = evaluate(function, case.inputs)
    types = map(str, function.function_type.inputs)
    inputs = [x.astype(int) if type == "i1" else x for x, type in zip(case.inputs, types, strict=True)]
    assert_close(upstream_results(case.text, function, inputs), ours, [SLACK * x for x in case.tolerances])


@pytest.mark.parametrize("seed", range(60))
def test_import_after_upstream_passes(seed):
    case = draw_case(Random(seed), sizes=SIZES, without=["scf.if"])
    passes = "linalg-generalize-named-ops linalg-fold-unit-extent-dims resolve-shaped-type-result-dims"
    passes += " linalg-fuse-elementwise-ops canonicalize"
    module = parse(run([LLVM / "bin/mlir-opt", *(f"--{name}" for name in passes.split())], case.text))
    expected = evaluate(module.body.block.first_op, case.inputs)
    ConvertLinalgToAscPass().apply(make_context(), module)
    assert_close(evaluate(module.body.block.first_op, case.inputs), expected, case.tolerances)
