"""Random programs, compiled and simulated. `python -m tests.random` runs many more."""

from hypothesis import HealthCheck, given, note, settings
from hypothesis import strategies as st

from tests.random.cases import check, draw_case, draw_tiling


@settings(max_examples=100, derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck))
@given(st.randoms(use_true_random=False, note_method_calls=False))
def test_simulated_text_matches_the_reference(random):
    case = draw_case(random)
    note(f"{case.text}\non the {case.chip}, with shapes {[x.shape for x in case.inputs]}")
    case.tile_options = draw_tiling(random, case)
    note(f"tile options: {case.tile_options}")
    check(case)
