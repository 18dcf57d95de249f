"""Writes the legal graph as ops."""

from __future__ import annotations

from collections.abc import Sequence

from xdsl.ir import Operation, SSAValue

from ascfuse.dialects import asc
from ascfuse.passes.legalize.nodes import Graph, Node
from ascfuse.passes.legalize.order import with_products_at_sums


def emit(graph: Graph, stores: Sequence[Node]) -> list[Operation]:
    values: dict[Node, SSAValue] = {}
    ops: list[Operation] = []
    for node in with_products_at_sums(graph.live(stores)):
        op = _op(node, [values[x] for x in node.args])
        op.location = node.at.location
        if op.results:
            values[node] = op.results[0]
            if node.name:
                op.results[0].name_hint = node.name
        ops.append(op)
    return ops


def _op(node: Node, operands: list[SSAValue]) -> Operation:
    match node.kind:
        case "constant":
            return asc.ConstantOp(node.value, node.dtype)
        case "size":
            return asc.SizeOp(node.attr, node.dtype)
        case "index":
            return asc.IndexOp(node.axes[0], node.dtype)
        case "broadcast":
            return asc.BroadcastOp(operands[0], node.axes)
        case "transpose":
            return asc.TransposeOp(operands[0], node.axes)
        case "reduce":
            return asc.ReduceOp(node.attr[0], operands[0], node.attr[1])
        case "convert":
            return asc.ConvertOp(operands, node.dtype, node.axes, *node.attr)
        case "store":
            store = _copy(node.attr, operands, [])
            store.properties["strides"] = asc.SizesAttr(tuple(map(node.attr.stride_of.get, node.args[0].axes)))
            return store
        case "load" | "gather" | "concat" | "split" | "cube":
            return _copy(node.at, operands, [asc.tensor_type(node.axes, node.dtype)])
    return asc.ELEMENTWISE[node.kind](operands, node.dtype, node.axes)


def _copy(op: Operation, tensors: list[SSAValue], types: list[asc.TensorType]) -> Operation:
    operands = [tensors.pop(0) if isinstance(x.type, asc.TensorType) else x for x in op.operands]
    return op.create(operands=operands, result_types=types, properties=op.properties, attributes=op.attributes)
