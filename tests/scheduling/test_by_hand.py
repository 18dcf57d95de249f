"""Graphs that are built and scheduled by hand, in Python and as text, run as they were scheduled."""

import re

import numpy as np
import pytest
from scheduled import after

import ascfuse
from ascfuse.analysis.graph import axis_ops
from ascfuse.builder import Graph
from ascfuse.passes.schedule import SetQueuePass, SetSizePass


def load_abs_store():
    g = Graph("magnitude")
    nd = g.axis("nd", "ND")
    g.output(g.op("abs", g.input([nd], buffers=1)), buffers=2)
    _, ndb = g.block_split(nd)
    g.tile_split(ndb)
    return g


LOAD_ABS_STORE = """
asc.graph @magnitude(%x: !asc.buffer<[ND], f32>) -> (%y: !asc.buffer<[ND], f32>) {
  asc.axis @nd original size <ND>
  %0 = asc.load %x strides <1> queue <vecin, depth 1, buffers 1> : !asc.tensor<[@nd], f32>
  %1 = asc.abs %0 : !asc.tensor<[@nd], f32>
  asc.store %1, %y strides <1> queue <vecout, depth 1, buffers 2>
}"""


def mean_with_two_tiled_axes():
    g = Graph("mean")
    s0, s1 = g.axis("s0", "S0"), g.axis("s1", "S1")
    g.output(g.reduce("mean", g.input([s0, s1], buffers=1), [s0]), buffers=1)
    s0_outer, s0t = g.tile_split(s0)
    s1_outer, s1t = g.tile_split(s1)
    g.block_split(g.merge(s1_outer, s0_outer))
    g.reorder(vectorized=[s1t, s0t])
    return g


MEAN = """
asc.graph @mean(%x: !asc.buffer<[S0, S1], f32>) -> (%y: !asc.buffer<[S1], f32>) {
  asc.axis @s0 original size <S0>
  asc.axis @s1 original size <S1>
  %0 = asc.load %x strides <S1, 1> queue <vecin, depth 1, buffers 1> : !asc.tensor<[@s0, @s1], f32>
  %1 = asc.reduce mean %0 over [@s0] : !asc.tensor<[@s1], f32>
  asc.store %1, %y strides <1> queue <vecout, depth 1, buffers 1>
}"""
MEAN_STEPS = (
    "asc-tile-split{axis=s0},asc-tile-split{axis=s1},asc-merge-axis{axes=s1T,s0T},asc-block-split{axis=s1Ts0T},"
    "asc-reorder{vectorized=s1t,s0t}"
)


def data(*shape):
    return np.random.default_rng(0).integers(-9, 9, shape).astype(np.float32)


@pytest.mark.parametrize("form", ["builder", "text"])
def test_autofuse_load_abs_store(form):
    steps = "asc-block-split{axis=nd},asc-tile-split{axis=ndb}"
    graph = load_abs_store().graph if form == "builder" else after(LOAD_ABS_STORE, steps)
    (template,) = graph.kernels[0].templates
    assert (template.loops.data, template.vectorized.data) == (("ndB", "ndbT"), ("ndbt",))
    program = ascfuse.compile(str(graph))
    for x in (data(0), data(1), data(100003)):
        np.testing.assert_array_equal(program.run(x)[0], np.abs(x))


@pytest.mark.parametrize("form", ["builder", "text"])
def test_autofuse_mean_with_two_tiled_axes(form):
    graph = mean_with_two_tiled_axes().graph if form == "builder" else after(MEAN, MEAN_STEPS)
    (template,) = graph.kernels[0].templates
    assert (template.loops.data, template.vectorized.data) == (("s1Ts0TB", "s1Ts0Tb"), ("s1t", "s0t"))
    program = ascfuse.compile(str(graph))
    for x in (data(1, 1), data(300, 517)):
        np.testing.assert_allclose(program.run(x)[0], x.mean(0), atol=1e-5)


def centred():
    g = Graph("centred")
    for axis, size in (("b", 5), ("m", 37), ("n", 131)):
        g.axis(axis, size)
    x = g.op("add", g.input("bmn"), g.input("mn"))
    g.output(g.op("sub", x, g.reduce("max", x, "n")))
    return g


SCHEDULES = {
    "block, then tile": "asc-block-split{axis=b},asc-tile-split{axis=m size=8}",
    "tile, merge, block": "asc-tile-split{axis=m},asc-merge-axis{axes=b,mT},asc-block-split{axis=bmT}",
    "merge, tile, block": "asc-merge-axis{axes=b,m},asc-tile-split{axis=bm},asc-block-split{axis=bmT size=2}",
    "tile inside a block": "asc-block-split{axis=m size=16},asc-tile-split{axis=mb size=5}",
    "bind two axes": "asc-block-split{axis=b inner=m}",
    "bind a split": "asc-tile-split{axis=m size=8},asc-block-split{axis=mT inner=mt}",
    "the reduced axis dealt": "asc-tile-split{axis=n size=64},asc-reorder{vectorized=m,nt},asc-block-split{axis=nT}",
    "loop axis": "asc-reorder{axes=m,b loop-axis=b}",
    "layout": "asc-tile-split{axis=m},asc-reorder{vectorized=n,mt}",
}


@pytest.mark.parametrize("name", SCHEDULES)
def test_any_legal_order_of_steps(name):
    x, bias = data(5, 37, 131), data(37, 131)
    (y,) = ascfuse.compile(str(after(centred(), SCHEDULES[name]))).run(x, bias)
    np.testing.assert_array_equal(y, x + bias - (x + bias).max(-1, keepdims=True))


def test_rows_are_padded_for_the_narrowest_type():
    g = Graph("mixed")
    axes = [g.axis("m", 64), g.axis("n", 3)]
    for dtype in ("f32", "f16"):
        g.output(g.op("abs", g.input(axes, dtype)))
    g.tile_split("m")
    assert g.vectorized_strides(axes, "f32") == {"m": 16, "n": 1}


def test_the_pipeline_honours_sizes_and_queues():
    g = centred()
    g.block_split("b", size=1)
    g.tile_split("m")
    g.apply(SetSizePass("mt", 3))
    g.apply(SetQueuePass(position="vecout", depth=2, buffers=3))
    assert g.vectorized_strides("bmn") == {"m": 136, "n": 1}
    graph = after(g, "asc-legalize,asc-fuse,asc-generate-templates,asc-auto-tile,asc-allocate")
    assert axis_ops(graph.kernels[0].templates[0])["mt"].extent == 3
    assert "blocks <5>" in str(graph)
    assert "<vecout, depth 2, buffers 3>" in str(graph)
    assert re.search(r"VECOUT, 2>", "".join(ascfuse.compile(str(g)).files.values()))


def test_a_refused_step_changes_nothing():
    g = centred()
    g.tile_split("n")
    before = str(g)
    with pytest.raises(ascfuse.Error, match="needed inside the loop over @n"):
        g.reorder("nT", "m")
    assert str(g) == before


@pytest.mark.parametrize(
    "misuse, message",
    [
        (lambda g: g.axis("m", 3), "declared twice"),
        (lambda g: g.input("mk"), "@k is not declared"),
        (lambda g: g.input("m", "f8"), "not an element type"),
        (lambda g: g.op("frobnicate", g.input("m")), "expected an elementwise op"),
        (lambda g: g.reduce("sum", g.input("m"), "n"), "reduced or kept"),
        (lambda g: (g.tile_split("m"), g.input("m")), "before the first scheduling step"),
    ],
)
def test_the_builder_refuses_misuse(misuse, message):
    with pytest.raises(ascfuse.Error, match=message):
        misuse(centred())
