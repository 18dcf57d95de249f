"""Writes the legal graph as ops, in an order that keeps few tiles alive at once."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence

from xdsl.ir import Operation, SSAValue

from ascfuse.dialects import asc
from ascfuse.passes.legalize.nodes import Graph, Node


def emit(graph: Graph, stores: Sequence[Node]) -> list[Operation]:
    values: dict[Node, SSAValue] = {}
    ops: list[Operation] = []
    for node in _ordered(graph, stores):
        op = _op(node, [values[x] for x in node.args])
        op.location = node.at.location
        if op.results:
            values[node] = op.results[0]
            if node.name:
                op.results[0].name_hint = node.name
        ops.append(op)
    return ops


def _ordered(graph: Graph, stores: Sequence[Node]) -> Iterator[Node]:
    """Depth first from each store, taking first the operand that needs most tiles (Sethi and Ullman's order)."""
    tiles: dict[Node, int] = {}
    reads: defaultdict[tuple[SSAValue, int], list[Node]] = defaultdict(list)
    for node in graph.live(stores):
        needs = sorted((tiles[x] for x in node.args), reverse=True)
        tiles[node] = max((need + place for place, need in enumerate(needs) if need), default=int(node.value is None))
        if node.kind in ("load", "gather"):
            reads[node.attr[2][0]].append(node)

    def operands(node: Node) -> list[Node]:
        """In reverse order. A product comes right before its sum, so that the two can be one instruction."""
        products = [x for x in node.args if x.kind == "mul"][-1:] if node.kind == "add" else []
        rest = [x for x in node.args if x not in products] + [x for product in products for x in product.args]
        return products + sorted(reversed(rest), key=tiles.__getitem__)

    done: set[Node] = set()
    writes: defaultdict[SSAValue, int] = defaultdict(int)
    for store in stores:
        buffer = store.attr.memory
        stack = [(node, False) for node in (store, *reads[buffer, writes[buffer]])]  # read before it is overwritten
        writes[buffer] += 1
        while stack:
            node, ready = stack.pop()
            if ready:
                yield node
            elif node not in done:
                done.add(node)
                stack.append((node, True))
                stack.extend((x, False) for x in operands(node))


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
