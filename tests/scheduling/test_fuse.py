"""Where `asc-fuse` cuts, what passes through the workspace, and that the result is still right."""

import json

import pytest
from scheduled import FUSE, WORKLOADS, after, assert_same, inputs_for, launches, workload

import ascfuse
from ascfuse.analysis.graph import tensor_ops
from ascfuse.builder import Graph
from ascfuse.dialects import asc
from ascfuse.dialects.asc.cube import MatmulOp
from ascfuse.passes.fuse import FusePass
from ascfuse.passes.templates import GenerateTemplatesPass

ONE_LAUNCH = ("elementwise", "broadcast", "reduce", "norm", "layout", "gather")
CASES = sorted(
    x.parent.name for x in WORKLOADS.glob("*/case.json") if json.loads(x.read_text())["family"] in ONE_LAUNCH
)


def graph(**sizes):
    g = Graph("g")
    for axis, size in sizes.items():
        g.axis(axis, size)
    return g


def product(g, a, b, over, axes):
    g.graph.body.block.add_op(op := MatmulOp(a, b, over, axes, "f32"))
    return op.result


def workspace(fused):
    return [op.result.type.data for op in fused.body.block.ops if isinstance(op, asc.WorkspaceOp)]


def count(fused, kind):
    return sum(isinstance(op, kind) for kernel in fused.kernels for op in tensor_ops(kernel.templates[0]))


def run(g, **symbols):
    inputs = inputs_for(g.graph, **symbols)
    assert_same(ascfuse.compile(str(g)).run(*inputs), g, inputs)
    return after(g, FUSE)


@pytest.mark.parametrize("name", CASES)
def test_a_vector_workload_is_one_launch(name):
    fused = after(workload(name), FUSE)
    assert (launches(fused), workspace(fused)) == (1, [])


@pytest.mark.parametrize("size", ["large", "dynamic"])
def test_a_decoder_layer(size):
    assert launches(after(workload("llama_decoder_layer", size), FUSE)) <= 13


def test_reductions_that_no_loop_order_suits_pass_only_their_results():
    g = graph(m="M", n="N")
    x = g.input("mn")
    rows = g.op("sub", x, g.reduce("max", x, "n"))
    g.output(g.op("sub", rows, g.reduce("sum", rows, "m")))
    fused = run(g, M=37, N=131)
    assert launches(fused) == 2
    assert [len(shape) for shape, _ in workspace(fused)] == [1]


def test_a_large_reduction_is_not_repeated_by_every_core():
    g = graph(m=40000, k=40000)
    g.output(g.op("mul", g.input("m"), g.reduce("max", g.input("k"), "k")))
    assert workspace(run(g)) == [((), "f32")]


def test_a_small_one_is():
    g = graph(m=40000, k=100)
    g.output(g.op("mul", g.input("m"), g.reduce("max", g.input("k"), "k")))
    assert len(run(g).kernels) == 1


def test_a_result_is_read_back_and_needs_no_workspace():
    g = graph(m=40000, k=40000)
    peak = g.reduce("max", g.input("k"), "k")
    g.output(g.op("mul", g.input("m"), peak))
    g.output(peak)
    fused = run(g)
    assert (launches(fused), workspace(fused), count(fused, asc.ReduceOp)) == (2, [], 1)


@pytest.mark.parametrize("masks", [False, True])
def test_any_number_of_inputs(masks):
    g = graph(n=37)
    values = [g.op("gt", g.input("n"), -4.0) if masks else g.input("n") for _ in range(100)]
    total = values[0]
    for value in values[1:]:
        total = g.op("and" if masks else "add", total, value)
    g.output(total)
    assert launches(run(g)) == 3


def test_any_number_of_results():
    g = graph(n=37)
    x = g.input("n")
    for number in range(60):
        g.output(g.op("add", x, number))
    fused = run(g)
    assert (len(fused.kernels), launches(fused)) == (2, 1)


def test_any_number_of_pieces():
    g = graph(m=3, p=5)
    g.output(g.op("neg", g.concat([g.input("mp") for _ in range(60)], "p" * 60, "j")))
    assert workspace(run(g)) == []


def test_concats_whose_pieces_cannot_be_matched_are_made_in_the_workspace():
    g = graph(m="M", p="P", q="Q")
    a, b = g.input("mp"), g.input("mq")
    first = g.concat([a, b], "pq", "j")
    g.graph.body.block.add_op(second := asc.ConcatOp([b, a], "qp", "j", "mj"))
    g.output(g.op("sub", first, second.result))
    assert launches(run(g, M=5, P=7, Q=70)) == 2


def test_a_dynamic_concat_runs_when_a_piece_is_empty_or_too_long_for_ub():
    g = graph(m="M", p="P", q="Q")
    x = g.concat([g.input("mp"), g.input("mq")], "pq", "j")
    g.output(g.op("sub", x, g.reduce("max", x, "j")))
    for p, q in ((0, 5), (100001, 3)):
        assert launches(run(g, M=2, P=p, Q=q)) == 1


def test_independent_work_shares_a_launch_unless_it_needs_a_barrier():
    g = graph(m=100, n=50, k=10**6)
    g.output(g.op("neg", g.input("m")))
    g.output(g.reduce("sum", g.input("k"), "k"))
    g.output(g.reduce("sum", g.input("n"), "n"))
    assert [bool(kernel.shares_launch) for kernel in run(g).kernels] == [False, True, False]


def test_a_product_that_two_kernels_need_is_computed_once():
    g = graph(m=37, k=20, n=20, j=33)
    y = product(g, g.input("mk", "f16"), g.input("kn", "f16"), "k", "mn")
    g.output(g.op("neg", y))
    g.output(g.op("add", y, g.reduce("max", product(g, g.input("jk", "f16"), g.input("kn", "f16"), "k", "jn"), "j")))
    assert count(run(g), asc.CubeOp) == 2


def test_a_product_is_stored_in_its_narrowest_form():
    g = graph(m=37, k=20, n=33)
    y = g.op("cast", product(g, g.input("mk", "f16"), g.input("kn", "f16"), "k", "mn"), dtype="f16")
    g.output(g.reduce("sum", g.op("mul", g.op("cast", y, dtype="f32"), g.input("mn")), "n"))
    assert workspace(run(g)) == [((37, 33), "f16")]


def test_long_chains_and_stacked_diamonds_are_one_kernel():
    g = graph(n="N")
    x = g.input("n")
    for _ in range(200):
        x = g.op("add", g.op("abs", x), g.op("exp", x))
    for _ in range(10000):
        x = g.op("abs", x)
    g.output(x)
    for step in (FusePass(), GenerateTemplatesPass()):
        step.apply(None, g.module)
    (kernel,) = g.graph.kernels
    assert len(tensor_ops(kernel.templates[0])) == 10602


def test_work_grows_in_step_with_a_stack_of_residual_layers():
    def stack(layers):
        g = graph(m=512, h=256, k=256)
        x = g.input("mh")
        for _ in range(layers):
            inner = product(g, g.op("sub", x, g.reduce("sum", x, "h")), g.input("hk"), "h", "mk")
            x = g.op("add", x, product(g, g.op("exp", inner), g.input("kh"), "k", "mh"))
        g.output(x)
        FusePass().apply(None, g.module)
        return g.graph

    fused = stack(100)
    assert (launches(fused), count(fused, asc.CubeOp), count(fused, asc.ReduceOp)) == (300, 200, 100)
    assert count(fused, asc.ElementwiseOp) <= 11 * count(stack(10), asc.ElementwiseOp)
