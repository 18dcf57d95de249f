"""The reference's own rules: where it rounds, what it refuses, and how it compares."""

import tracemalloc
from pathlib import Path

import numpy as np
import pytest

from ascfuse import Error
from ascfuse.frontend import make_context, parse
from ascfuse.passes.pipeline import PipelinePass
from ascfuse.reference import compare, evaluate

WORKLOADS = Path(__file__).parent.parent / "workloads"


def function(text):
    return parse(text).body.block.first_op


def test_floats_round_only_at_casts_and_results():
    text = """func.func @f(%x: f16, %y: f32) -> (f16, f32) {
      %big = arith.constant 2048.0 : f16
      %0 = arith.addf %x, %big : f16
      %1 = arith.subf %0, %big : f16
      %2 = arith.truncf %y : f32 to f16
      %3 = arith.extf %2 : f16 to f32
      return %1, %3 : f16, f32
    }"""
    assert evaluate(function(text), [np.array(0.5, "f2"), np.array(2048.5, "f4")]) == (0.5, 2048)


def test_a_large_reduction_is_right_and_needs_little_memory():
    x = np.random.default_rng(0).integers(-9, 9, (2048, 1500)).astype(np.float16)
    text = """func.func @f(%x: tensor<?x?xf16>, %zero: tensor<?xf32>) -> tensor<?xf32> {
      %0 = linalg.reduce ins(%x : tensor<?x?xf16>) outs(%zero : tensor<?xf32>) dimensions = [0] (%a: f16, %sum: f32) {
        %1 = arith.extf %a : f16 to f32
        %2 = arith.mulf %1, %1 : f32
        %3 = arith.addf %2, %sum : f32
        linalg.yield %3 : f32
      }
      return %0 : tensor<?xf32>
    }"""
    tracemalloc.start()
    (sums,) = evaluate(function(text), [x, np.ones(1500, np.float32)])
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    np.testing.assert_array_equal(sums, 1 + (x.astype(int) ** 2).sum(0))
    assert peak < 2 * x.nbytes


def test_an_argmax_takes_the_first_of_equals():
    argmax = function((WORKLOADS / "argmax_last/small.mlir").read_text())
    x = np.random.default_rng(0).integers(0, 9, argmax.args[0].type.get_shape()).astype(np.float32)
    np.testing.assert_array_equal(evaluate(argmax, [x])[-1], x.argmax(-1))


def test_an_index_out_of_range_is_refused():
    embedding = function((WORKLOADS / "embedding/small.mlir").read_text())
    with pytest.raises(Error, match=r"<input>:\d+:\d+: error: assertion failed"):
        evaluate(embedding, [np.full((3, 37), 101), np.zeros((101, 131), np.float16)])


def test_a_graph_means_the_same_at_every_stage():
    module = parse((WORKLOADS / "gather_last/small.mlir").read_text())
    table, indices = (argument.type.get_shape() for argument in module.body.block.first_op.args)
    rng = np.random.default_rng(0)
    x, index = rng.integers(0, 99, table).astype(np.float32), rng.integers(0, table[-1], indices)
    for step in PipelinePass().passes()[:-1]:
        step.apply(make_context(), module)
        graph = module.body.block.first_op
        dtype = {"f16": np.float16, "f32": np.float32}[graph.inputs[0].type.data[1]]
        np.testing.assert_array_equal(evaluate(graph, [x.astype(dtype), index])[0], np.take_along_axis(x, index, -1))


@pytest.mark.parametrize(
    ("got", "want", "dtype", "wrong"),
    [
        ([np.nan, np.inf, 1.001], [np.nan, np.inf, 1], "f2", 0),
        ([1.001, 1], [1, 1], "f4", 1),
        ([np.nan, 1, -np.inf], [1, np.inf, np.inf], "f2", 3),
        ([2**60 + 1], [2**60], "i8", 1),
        ([True, False], [True, True], "?", 1),
        ([1, 1], [1], "f4", 1),
        ([], [], "f4", 0),
    ],
)
def test_compare(got, want, dtype, wrong):
    assert compare(np.array(got, dtype), np.array(want, dtype)).wrong == wrong
