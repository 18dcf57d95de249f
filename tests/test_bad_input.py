"""Damaged or hand-edited IR gets a located error, and never a kernel that is wrong."""

import re

import numpy as np
import pytest

import ascfuse
from tests.mutations import WORKLOADS, fault_of, mutant, stage

IMPORTED, TILED = 1, 5


@pytest.mark.parametrize("first", range(0, 400, 100))
def test_a_mutant_compiles_or_gets_a_located_error(first):
    faults = {seed: fault for seed in range(first, first + 100) if (fault := fault_of(*mutant(seed)))}
    assert faults == {}


def copy(source, target, size=8, load="<1>", store="<1>"):
    return f"""asc.axis @{target} original size <{size}>
        %{source}{target} = asc.load %{source} strides {load} : !asc.tensor<[@{target}], f32>
        asc.store %{source}{target}, %{target} strides {store}\n"""


def kernel(name, body, clause=""):
    return f"asc.kernel @{name} {clause} {{ asc.template @base {{ {body} }} }}\n"


def graph(body, inputs=8, results=8):
    return f"""asc.graph @f(%x: !asc.buffer<[{inputs}], f32>) -> (%y: !asc.buffer<[{results}], f32>) {{
        %w = asc.workspace : !asc.buffer<[8], f32>
        {body} }}"""


WINDOWS = """asc.axis @a original size <2> asc.axis @b original size <4>
    %0 = asc.load %x strides <4, 1> : !asc.tensor<[@a, @b], f32>
    asc.store %0, %y strides <2, 1>"""
SUM = " + ".join(f"min(N, {k})" for k in range(1, 40))
SPLITS = "".join(f"asc.axis @a{i + 1} tile_outer of [@a{i}]\n" for i in range(2000))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (graph(kernel("a", copy("x", "w") + copy("w", "y"))), "one kernel cannot both store and load"),
        (graph(kernel("a", copy("x", "w")) + kernel("b", copy("w", "y"), "shares_launch")), "one launch cannot both"),
        (graph(kernel("a", copy("x", "y")) + kernel("b", copy("x", "y"), "shares_launch")), "another store of this"),
        (graph(kernel("b", copy("w", "y")) + kernel("a", copy("x", "w"))), "nothing has stored before"),
        (graph(copy("x", "w", 7) + copy("w", "y")), "nothing has stored before"),
        (graph(copy("x", "w")), "result 0 has 8 elements, but 0 are stored"),
        (graph(copy("x", "y", "N - 1"), "N", "N"), "result 0 has N elements, but N - 1 are stored"),
        (graph(WINDOWS), "would write some elements twice"),
        (graph(copy("x", "y", "N", "<1> offset <1>"), "N", "N"), "reaches elements 1 to N of a buffer of N"),
        (graph("", "N", f"{SUM}, {SUM}, {SUM}, {SUM}"), "more than 1024 terms"),
        (graph("", ", ".join("1" * 65)), "at most 64 axes"),
        (graph(f"asc.axis @a0 original size <8> {SPLITS}"), "at most 64 deep"),
        (graph("asc.axis @a original size <8> asc.axis @b merged of [@a, @a]"), "all different"),
    ],
    ids=lambda value: value[:30] * (not value.startswith("asc.")),
)
def test_a_graph_that_breaks_a_rule(text, message):
    with pytest.raises(ascfuse.Error, match=rf"<input>:\d+:\d+: error: .*{message}"):
        ascfuse.compile(text)


def test_the_host_refuses_shapes_at_which_a_view_leaves_its_buffer():
    program = ascfuse.compile(graph(copy("x", "y", load="<2>"), "N"))
    x = np.arange(15, dtype=np.float32)
    np.testing.assert_array_equal(program.run(x)[0], x[::2])
    with pytest.raises(ascfuse.Error, match="reaches elements 0 to 14 of a buffer of N"):
        program.run(x[:14])


@pytest.mark.parametrize(
    ("name", "old", "new", "message"),
    [
        ("add/large", r"blocks <\d+>", "blocks <1>", r"come to \d+ blocks, not 1"),
        ("add/large", r"(tile_inner of \S+) size <\d+>", r"\1 size <65536>", "do not fit the chip"),
        ("add/large", r"(tile_inner of \S+) size <\d+>", r"\1", "has no size"),
        ("add/dynamic", r"blocks <.*?>", "blocks <1>", "blocks, not 1 when"),
        ("softmax_last/dynamic", r"fits <.*?>", "fits <1>", "do not fit the chip when"),
        ("sum_squares_all/large", r"scratch <\d+>", "scratch <0>", "bytes of scratch, not 0"),
        ("sum_squares_all/large", "mix_aiv_1_0", "aiv_only", "runs as mix_aiv_1_0, not as aiv_only"),
        ("linear_bias_gelu/large", r"blocks <\d+> scratch <\d+>", "blocks <25> scratch <99999999>", "may have 24"),
    ],
)
def test_an_edited_tiling(name, old, new, message):
    text = stage(WORKLOADS / f"{name}.mlir", TILED, False)
    with pytest.raises(ascfuse.Error, match=message):
        ascfuse.compile(re.sub(old, new, text))


def test_a_convolution_edited_past_what_the_cube_loads():
    text = stage(WORKLOADS / "conv2d_bias_relu/small.mlir", TILED, False)
    with pytest.raises(ascfuse.Error, match="cannot load these windows"):
        ascfuse.compile(text.replace("pads <1, 1, 1, 1>", "pads <1, 1, 4096, 1>"))


@pytest.mark.parametrize("size", ["131", "93"])
def test_a_cube_kernel_edited_to_an_empty_axis(size):
    text = stage(WORKLOADS / "linear_bias_gelu/dynamic.mlir", TILED - 1, False)
    with pytest.raises(ascfuse.Error, match="which is always empty"):
        ascfuse.compile(re.sub(rf"(?<=[<\[ ]){size}\b", "0", text))


def test_a_pin_that_comes_too_late_is_not_ignored():
    with pytest.raises(ascfuse.Error, match="tiled already"):
        ascfuse.compile(stage(WORKLOADS / "add/large.mlir", TILED, False), tile_options={"tiles": "mt=8"})


def test_a_chain_of_squares_ends():
    lets = "".join(f"asc.let a{i + 1} be <a{i} * a{i} * 2>\n" for i in range(100))
    header = f"asc.let a0 be <min(N, 9)> {lets} asc.choice aiv_only blocks <1> scratch <0> fits <1> cost <1>"
    body = f"asc.kernel @k {{ asc.template @t vectorized [@y] {{ {header} {copy('x', 'y')} }} }}"
    assert fault_of(graph(body, "N")) is None


@pytest.mark.parametrize("name", ["rms_norm", "argmax_last", "int64_arith", "clamp_where_compare", "linear_bias_gelu"])
def test_a_false_claim_to_be_legal_gives_no_wrong_kernel(name):
    text = stage(WORKLOADS / name / "small.mlir", IMPORTED, False)
    assert fault_of(re.sub(r"(asc\.graph.*) \{", r"\1 attributes {asc.legal} {", text), run=True) is None
