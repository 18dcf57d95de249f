"""Random graphs keep their meaning through fusion and scheduling, and every kernel is one that can be built."""

import random

import pytest
from scheduled import FUSE, GENERATE, after, assert_same, inputs_for

import ascfuse
from ascfuse.analysis.graph import is_cube, tensor_ops
from ascfuse.analysis.nest import nest_of
from ascfuse.builder import Graph
from ascfuse.dialects import asc
from ascfuse.dialects.asc.cube import MatmulOp
from ascfuse.reference import evaluate
from ascfuse.sizes import substitute


def random_graph(seed):
    """A graph of sums, maxima, concats, splits and products on whole numbers, and values for its symbols."""
    rng = random.Random(seed)
    g = Graph("random")
    symbols = {name: rng.choice([1, 2, 3, 8, 17, 40]) for name in "ABCD"}
    base = [g.axis(name.lower(), rng.choice([name, symbols[name], symbols[name]])) for name in symbols]
    values = [g.input(base[:3]), g.input(base[2:])]
    for number in range(rng.randint(2, 14)):
        x, y = rng.choice(values[-3:]), rng.choice(values)
        axes, others = asc.axes_of(x), asc.axes_of(y)
        kind = rng.choice(
            ["input", "binary", "binary", "binary", "reduce", "centre", "concat", "split", "mask", "cube"]
        )
        if kind == "input" or not axes:
            values.append(g.op("add", x, g.input(rng.sample(axes, rng.randint(0, len(axes))))))
        elif kind == "binary" and len({*axes, *others}) <= 4:
            values.append(g.op(rng.choice(["add", "sub", "max"]), x, y))
        elif kind == "mask" and len({*axes, *others}) <= 4:
            values.append(g.op("select", g.op("gt", x, y), x, 1.0))
        elif kind in ("reduce", "centre"):
            reduced = g.reduce(rng.choice(["sum", "max"]), x, rng.sample(axes, rng.randint(1, min(2, len(axes)))))
            values.append(reduced if kind == "reduce" else g.op("sub", x, reduced))
        elif kind == "concat":
            axis = rng.choice(axes)
            piece = rng.choice([axis, g.axis(f"p{number}", rng.choice([1, 5, 16]))])
            other = g.op("abs", x) if piece == axis else g.input([piece if a == axis else a for a in axes])
            values.append(g.concat([x, other], [axis, piece], f"j{number}"))
        elif kind == "split" and isinstance(size := g.sizes[axis := rng.choice(axes)], int):
            start = rng.randrange(size)
            values.append(g.split(x, axis, g.axis(f"s{number}", rng.randint(1, size - start)), start))
        elif kind == "cube" and len(axes) > 1:
            over, made = rng.choice(axes), g.axis(f"n{number}", rng.choice([3, 16]))
            result = [made if axis == over else axis for axis in axes]
            op = MatmulOp(x, g.input(rng.sample([over, made], 2)), [over], result, "f32")
            g.graph.body.block.add_op(op)
            values.append(op.result)
    for value in [values[-1], *rng.sample(values, rng.randint(0, 2))]:
        g.output(g.transpose(value, rng.sample(asc.axes_of(value), len(asc.axes_of(value)))))
    assert all(isinstance(substitute(size, symbols), int) for size in g.sizes.values())
    return g, symbols


@pytest.mark.parametrize("seed", range(60))
def test_meaning_is_kept(seed):
    g, symbols = random_graph(seed)
    inputs = inputs_for(g.graph, **symbols)
    assert_same(evaluate(after(g, FUSE), inputs), g, inputs)
    graph = after(g, GENERATE)
    for kernel in graph.kernels:
        for template in kernel.templates:
            assert sum(isinstance(op, asc.ViewOp) for op in tensor_ops(template)) <= 48
            assert is_cube(template) or nest_of(template).items
        for template in kernel.templates[:-1]:
            kernel.body.block.erase_op(template)
    assert_same(evaluate(graph, inputs), g, inputs)


@pytest.mark.parametrize("seed", range(6))
def test_on_the_simulator(seed):
    g, symbols = random_graph(seed)
    inputs = inputs_for(g.graph, **symbols)
    assert_same(ascfuse.compile(str(g)).run(*inputs), g, inputs)
