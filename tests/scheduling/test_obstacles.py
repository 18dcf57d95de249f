"""A kernel that cannot be tiled is refused with the cause."""

import re

import pytest

import ascfuse
from ascfuse.builder import Graph


@pytest.mark.parametrize("rows", [8, "M"])
def test_the_bytes_of_ub_are_named(rows):
    g = Graph("f")
    g.output(g.op("abs", g.input([g.axis("m", rows), g.axis("n", 100_000)])))
    g.reorder("m", "n", vectorized=["n"])
    with pytest.raises(ascfuse.Error, match="no template of") as refusal:
        ascfuse.compile(str(g))
    needs, may_use = map(int, re.findall(r"needs (\d+) bytes of UB, and may use (\d+)", refusal.value.note)[0])
    assert needs >= 2 * 4 * 100_000
    assert may_use == 184 * 1024
