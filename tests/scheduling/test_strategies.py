"""The driver of strategies."""

import numpy as np
import pytest
from scheduled import GENERATE, after, names

import ascfuse
from ascfuse.analysis.graph import axis_ops
from ascfuse.builder import Graph
from ascfuse.passes.schedule import SetQueuePass
from ascfuse.passes.templates import STRATEGIES, Strategy, register_strategy
from ascfuse.sizes import ceildiv, symbol


@pytest.fixture(autouse=True)
def only_the_strategies_of_the_test():
    saved = STRATEGIES[:]
    STRATEGIES.clear()
    yield
    STRATEGIES[:] = saved


def add(suffix, mode="base", **methods):
    methods.setdefault("steps", lambda self, base: [SetQueuePass(buffers=3)])
    register_strategy(type("Custom", (Strategy,), {"suffix": suffix, "mode": mode, **methods})())


def negation():
    g = Graph("g")
    g.output(g.op("neg", g.input([g.axis("n", "N")])))
    return g


def generated():
    return after(negation(), GENERATE)


def drop(self, base, derived):
    return True


def test_without_strategies_the_cases_stay():
    assert names(generated()) == ["tiled"]


def test_modes():
    add("_a")
    add("_b")
    add("_c", "append")
    assert names(generated()) == ["tiled", "tiled_a", "tiled_b", "tiled_c", "tiled_a_c", "tiled_b_c"]


def test_the_base_is_not_touched_and_a_strategy_may_decline():
    add("_a")
    add("_b", steps=lambda self, base: [])
    base, derived = generated().kernels[0].templates
    assert "queue" not in str(base)
    assert derived.attributes["steps"].data == base.attributes["steps"].data + ",asc-set-queue{buffers=3}"


def test_a_dropped_case_is_still_a_base_and_a_derived_one_can_be_dropped():
    add("_a", drops_base=drop)
    add("_b", "append", drops_base=lambda self, base, derived: base.name == "tiled_a")
    assert names(generated()) == ["tiled_b", "tiled_a_b"]


def test_the_last_template_that_always_fits_is_never_dropped():
    add("_a", drops_base=drop, finish=lambda self, derived: setattr(derived, "always_fits", False))
    assert names(generated()) == ["tiled", "tiled_a"]


def test_equal_names_are_told_apart():
    add("_a")
    add("_a")
    assert names(generated()) == ["tiled", "tiled_a", "tiled_a_1"]


def test_scores_and_relations_are_inherited():
    relation = {"nTb": ceildiv(symbol("N"), 64) + 1, "nt": 64}
    add("_a", score=lambda self, derived: 1, finish=lambda self, derived: derived.relations.update(relation))
    add("_b", "append", drops_base=drop)
    graph = generated()
    plain, related = graph.kernels[0].templates
    assert (plain.score, related.score.data) == (None, 1)
    assert {name: axis_ops(related)[name].extent for name in relation} == relation
    x = np.arange(1000, dtype=np.float32)
    program = ascfuse.compile(str(graph), tile_options={"template": "tiled_a_b"})
    np.testing.assert_array_equal(program.run(x)[0], -x)


def test_a_score_breaks_a_tie_of_cost():
    g = Graph("g")
    g.output(g.op("neg", g.input([g.axis("n", 4096)])))
    for suffix, score in (("_low", -1), ("_high", 1)):
        add(suffix, steps=lambda self, base: [SetQueuePass()], score=lambda self, _, x=score: x, drops_base=drop)
    assert names(after(g, f"{GENERATE},asc-auto-tile")) == ["tiled_high"]


def test_faults_are_reported():
    with pytest.raises(ascfuse.Error, match="instance of Strategy"):
        register_strategy(None)
    add("_a", steps=lambda self, base: [SetQueuePass(buffers=9)])
    with pytest.raises(ascfuse.Error, match="from 1 to 8 buffers"):
        generated()
    STRATEGIES.clear()
    add("_a", "sideways")
    with pytest.raises(ascfuse.Error, match="base or append"):
        generated()
