"""What the tests of scheduling share: running passes, and comparing with the reference."""

from pathlib import Path

import numpy as np
from xdsl.passes import PassPipeline

from ascfuse.analysis.graph import graphs
from ascfuse.dialects import asc
from ascfuse.dialects.asc.numerics import DTYPES
from ascfuse.frontend import make_context, parse
from ascfuse.passes import PASSES
from ascfuse.reference import evaluate
from ascfuse.sizes import substitute

WORKLOADS = Path(__file__).parent.parent / "workloads"
FUSE = "convert-linalg-to-asc,asc-legalize,asc-fuse"
GENERATE = f"{FUSE},asc-generate-templates"


def after(source, pipeline):
    """The graph that a pipeline makes of some text, or of a builder's graph."""
    module = parse(str(source), "test.mlir")
    if pipeline:
        PassPipeline.parse_spec(PASSES, pipeline).apply(make_context(), module)
    module.verify()
    return next(graphs(module))


def workload(name, size="large"):
    return (WORKLOADS / name / f"{size}.mlir").read_text()


def launches(graph):
    return sum(not kernel.shares_launch for kernel in graph.kernels)


def names(graph):
    return [template.sym_name.data for kernel in graph.kernels for template in kernel.templates]


def inputs_for(graph, **symbols):
    """Small whole numbers, which keep sums exact and are valid indices."""
    rng = np.random.default_rng(0)
    shapes = [[substitute(size, symbols) for size in asc.shape_of(x)] for x in graph.inputs]
    dtypes = [asc.dtype_of(x) for x in graph.inputs]
    return [
        rng.integers(-4 * (dtype in asc.FLOATS), 5, shape).astype(DTYPES[dtype])
        for shape, dtype in zip(shapes, dtypes, strict=True)
    ]


def assert_same(results, source, inputs):
    for got, want in zip(results, evaluate(after(source, ""), inputs), strict=True):
        got, want = got.astype(float), want.astype(float)
        np.testing.assert_allclose(got, want, rtol=1e-4, atol=1e-5 * np.abs(want[np.isfinite(want)]).max(initial=1))
