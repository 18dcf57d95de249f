"""Random programs, compiled and simulated. `python -m tests.random` runs many more."""

from random import Random

import pytest
from hypothesis import HealthCheck, given, note, settings
from hypothesis import strategies as st

from ascfuse.frontend import make_context, parse
from ascfuse.passes.import_linalg import ConvertLinalgToAscPass
from ascfuse.reference import evaluate
from tests.random.cases import assert_close, check, draw_case, draw_tiling
from tests.random.draft import ALIKE


@settings(max_examples=100, derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck))
@given(st.randoms(use_true_random=False, note_method_calls=False))
def test_simulated_text_matches_the_reference(random):
    case = draw_case(random)
    note(f"{case.text}\non the {case.chip}, with shapes {[x.shape for x in case.inputs]}")
    case.tile_options = draw_tiling(random, case)
    note(f"tile options: {case.tile_options}")
    check(case)


@pytest.mark.parametrize("first", range(0, 300, 100))
def test_imported_graph_matches_the_reference(first):
    """Importing alone is quick, so it gets more programs, with sizes that make axes collide."""
    for seed in range(first, first + 100):
        case = draw_case(Random(seed), sizes=ALIKE)
        module = parse(case.text, f"<seed {seed}>")
        expected = evaluate(module.body.block.first_op, case.inputs)
        ConvertLinalgToAscPass().apply(make_context(), module)
        module.verify()
        assert_close(evaluate(module.body.block.first_op, case.inputs), expected, case.tolerances)
