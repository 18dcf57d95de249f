"""Reads ops into the *source graph*: what the program means, simplified, with nothing of the chip in it yet.

Every float there is typed f64, and is rounded only by a `narrow` node. Broadcasts and transposes are gone, since
operands line up by name, so each node has just the axes that it varies along.
"""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Mapping, Sequence

from xdsl.ir import Operation, SSAValue

from ascfuse.analysis.demands import NARROW, Demand, is_factor
from ascfuse.dialects import asc
from ascfuse.errors import Error
from ascfuse.passes.legalize.nodes import Graph, Node, joint_axes
from ascfuse.passes.legalize.peepholes import REAL, Peepholes, narrow
from ascfuse.sizes import Size
from ascfuse.target.numbers import rounded


def read(
    scope: Operation, ops: Sequence[Operation], sizes: Mapping[str, Size], demand: Mapping[Operation, Demand]
) -> tuple[Graph, list[Node]]:
    """The graph, and its stores in order."""
    graph = Graph(sizes, scope)
    peepholes = Peepholes(graph)
    nodes: dict[SSAValue, Node] = {}
    stores: list[Node] = []
    writes: Counter[SSAValue] = Counter()
    for op in ops:
        if op not in demand:
            continue
        graph.at, peepholes.demand = op, demand[op]
        args = tuple(nodes[x] for x in op.operands if x in nodes)
        if isinstance(op, asc.StoreOp):
            writes[op.memory] += 1
            stores.append(graph.node("store", args, asc.dtype_of(op.memory), asc.axes_of(op.tensor), op))
            continue
        result = op.results[0]
        node, dtype = _node(op, args, peepholes, writes), asc.dtype_of(result)
        if node.value is not None and node.dtype == REAL and dtype != "f64":
            node = narrow(node, "f32")
        if dtype in NARROW and is_factor(result):
            node = narrow(node, dtype)  # it goes through memory anyway, so all its users may share the narrow copy
        if demand[op].users > 1:
            peepholes.shared.add(node)
        node.name = node.name or result.name_hint
        nodes[result] = node
    return graph, stores


def _node(op: Operation, args: tuple[Node, ...], peepholes: Peepholes, writes: Counter[SSAValue]) -> Node:
    graph, axes, declared = peepholes.graph, asc.axes_of(op.results[0]), asc.dtype_of(op.results[0])
    dtype = REAL if declared in asc.FLOATS else declared
    match op:
        case asc.ElementwiseOp():
            return _elementwise(op, args, dtype, peepholes)
        case asc.ConstantOp():
            return graph.constant(rounded(op.value.value, declared) if dtype == REAL else op.value.value, dtype)
        case asc.BroadcastOp() | asc.TransposeOp():
            return args[0]
        case asc.SizeOp():
            size = op.value.data
            return graph.constant(size, dtype) if isinstance(size, int) else graph.node("size", (), dtype, (), size)
        case asc.IndexOp():
            return graph.node("index", (), dtype, axes)
        case asc.ReduceOp():
            kept = tuple(axis for axis in args[0].axes if axis not in op.over.data)
            return graph.node("reduce", args, dtype, kept, (op.kind.data, op.over.data))
        case asc.SplitOp() if op.along.data[0] not in args[0].axes:
            return args[0]
        case asc.SplitOp() | asc.ConcatOp():
            needed = joint_axes(args) + op.into.data
            axes = tuple(axis for axis in axes if axis in needed)
        case asc.ViewOp():
            declared = asc.dtype_of(op.memory)
    buffers = tuple((x, writes[x]) for x in op.operands if isinstance(x.type, asc.BufferType))
    kind = "cube" if isinstance(op, asc.CubeOp) else op.name.removeprefix("asc.")
    return graph.node(kind, args, dtype, axes, (op.name, declared, buffers, tuple(op.properties.items())))


def _elementwise(op: asc.ElementwiseOp, args: tuple[Node, ...], dtype: str, peepholes: Peepholes) -> Node:
    kind, source, result = op.KIND, asc.dtype_of(op.operands[0]), asc.dtype_of(op.result)
    if kind in ("cast", "castu"):
        return peepholes.cast(args[0], result, unsigned=kind == "castu")
    if kind == "bitcast" and "f64" in (source, result):
        raise Error("the bits of an f64 do not exist on this chip, which computes it as f32", op, "use f32 here")
    if kind == "bitcast" and source == result:
        return args[0]
    tests_range = kind in ("isinf", "isfinite", "isnormal") or (result == "i1" and any(map(_is_infinite, args)))
    if tests_range and source in NARROW:
        args = tuple(narrow(x, source) for x in args)  # what overflows is a matter of the type
    if kind in ("bitcast", "convert", "isnormal"):
        mode = (op.mode.data, bool(op.unsigned)) if isinstance(op, asc.ConvertOp) else None
        return peepholes.graph.elementwise(kind, args, dtype, (source, result, mode))
    return peepholes.op(kind, *args, dtype=dtype)


def _is_infinite(x: Node) -> bool:
    return x.value is not None and math.isinf(x.value)
