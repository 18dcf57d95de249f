"""Turns the source graph into the legal graph, a node at a time."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from ascfuse.analysis.demands import NARROW
from ascfuse.dialects import asc
from ascfuse.passes.legalize.casts import to_float, to_integer
from ascfuse.passes.legalize.floats import PICKING, common_type, float_op, float_select
from ascfuse.passes.legalize.functions import power
from ascfuse.passes.legalize.holding import LegalGraph, fits, held, is_exact_in, truth
from ascfuse.passes.legalize.integer_ops import INTEGER_OPS
from ascfuse.passes.legalize.integers import Int, choose
from ascfuse.passes.legalize.nodes import Graph, Node, select
from ascfuse.passes.legalize.order import depth_first
from ascfuse.passes.legalize.peepholes import REAL
from ascfuse.passes.legalize.reductions import Reducer
from ascfuse.target.numbers import FORMATS

_MASK_OPS: dict[str, Callable[..., Node]] = {
    "and": lambda a, b: a & b,
    "or": lambda a, b: a | b,
    "not": lambda a: ~a,
    "xor": lambda a, b: (a | b) & ~(a & b),
    "eq": lambda a, b: (a & b) | ~(a | b),
    "select": lambda mask, a, b: (mask & a) | (~mask & b),
}


def lower(source: Graph, stores: Sequence[Node]) -> tuple[LegalGraph, list[Node]]:
    """The legal graph, and its stores in order."""
    nodes = list(depth_first(source, stores))
    lowering = _Lowering(LegalGraph(source.sizes, source.at), _roundings(nodes))
    for node in nodes:
        lowering.add(node)
    return lowering.graph, [lowering.values[store] for store in stores]


def _in_memory(dtype: str) -> str:
    return {"i1": "i8", "f64": "f32"}.get(dtype, dtype)


def _roundings(nodes: Sequence[Node]) -> dict[Node, str | None]:
    """For each node, the 16-bit type to which every one of its users rounds it, if there is one."""
    rounded_to: dict[Node, str | None] = {}
    for node in reversed(nodes):
        own = rounded_to.get(node) if node.kind in PICKING else node.attr if node.kind == "narrow" else None
        own = node.dtype if node.kind == "store" and node.dtype in NARROW else own
        for arg in node.args:
            rounded_to[arg] = own if rounded_to.get(arg, own) == own else None
    return rounded_to


class _Lowering:
    """A kind of node that is not plain arithmetic has a method `_on_<kind>`, which takes its lowered operands."""

    def __init__(self, graph: LegalGraph, rounded_to: dict[Node, str | None]) -> None:
        self.graph, self.rounded_to = graph, rounded_to
        self.values: dict[Node, Node] = {}

    def add(self, node: Node) -> None:
        self.graph.at = node.at
        value = getattr(self, f"_on_{node.kind}", self._arithmetic)(node, *(self.values[x] for x in node.args))
        if isinstance(value, Int):
            value = ~value.equals(0) if node.dtype == "i1" else value.node
        value.name = value.name or node.name
        self.values[node] = value

    def _integer(self, node: Node) -> Int:
        """A source node as a signed integer, in which a true i1 is -1."""
        value = self.values[node]
        return Int(select(truth(value), -1, 0, "i16") if node.dtype == "i1" else value, asc.BITS[node.dtype])

    def _arithmetic(self, node: Node, *args: Node) -> Node | Int:
        dtype = node.args[-1].dtype
        if dtype == REAL:
            return float_op(node.kind, args, self.rounded_to[node], short=node.attr == "short")
        if dtype == "i1" and node.kind in _MASK_OPS:
            return _MASK_OPS[node.kind](*map(truth, args))
        return INTEGER_OPS[node.kind](*map(self._integer, node.args))

    def _on_select(self, node: Node, mask: Node, a: Node, b: Node) -> Node | Int:
        if node.dtype == REAL:
            return float_select(truth(mask), a, b, self.rounded_to[node])
        if node.dtype == "i1":
            return self._arithmetic(node, mask, a, b)
        return choose(truth(mask), *map(self._integer, node.args[1:]))

    def _on_powi(self, node: Node, x: Node, _: Node) -> Node | Int:
        n = self._integer(node.args[1])
        if node.dtype == REAL:
            return power(held(x, "f32"), held(n.node, "f32"), odd=n.has_bit(0))
        return INTEGER_OPS["powi"](self._integer(node.args[0]), n)

    def _on_constant(self, node: Node) -> Node:
        small = node.dtype not in (REAL, "i1") and fits(node, "i32")
        return self.graph.constant(node.value, "i32" if small else node.dtype)

    def _on_size(self, node: Node) -> Node | Int:
        if node.dtype == REAL:
            return self.graph.size(node.attr, "f32")
        return Int(self.graph.size(node.attr, "i32"), 32).resized(asc.BITS[node.dtype])

    def _on_index(self, node: Node) -> Node:
        index = self.graph.index(node.axes[0])
        return held(index, "f32") if node.dtype == REAL else index

    def _on_narrow(self, node: Node, x: Node) -> Node:
        return x if fits(x, node.attr) or is_exact_in(x, node.attr) else held(x, node.attr)

    def _on_resize(self, node: Node, x: Node) -> Node | Int:
        source, bits = self._integer(node.args[0]), asc.BITS[node.dtype]
        if node.attr and bits > source.bits:
            return x if source.bits == 1 else source.zero_extended(bits)
        return source & 1 if bits == 1 else source.resized(bits)

    def _on_float(self, node: Node, x: Node) -> Node:
        return x if node.attr and node.args[0].dtype == "i1" else to_float(self._integer(node.args[0]), node.attr)

    def _on_whole(self, node: Node, x: Node) -> Int:
        return to_integer(x, asc.BITS[node.dtype], *node.attr)

    def _on_bitcast(self, node: Node, x: Node) -> Node:
        return held(x, node.attr[0]).bitcast(node.attr[1])

    def _on_convert(self, node: Node, x: Node) -> Node:
        source, result, mode = node.attr
        return held(x, source).convert(result, *mode)

    def _on_isnormal(self, node: Node, x: Node) -> Node:
        limits = FORMATS.get(node.attr[0], FORMATS["f32"])
        a = abs(held(x, "f32"))
        return (a >= limits.smallest_normal) & (a <= limits.largest)

    def _on_reduce(self, node: Node, x: Node) -> Node | Int:
        kind, over = node.attr
        reducer, dtype = Reducer(self.graph, over), node.args[0].dtype
        if dtype == REAL:
            return reducer.floats(kind, x)
        return (
            reducer.truths(kind, x) if kind in ("any", "all") else reducer.integers(kind, self._integer(node.args[0]))
        )

    def _copy(self, node: Node, args: Sequence[Node], dtype: str) -> Node:
        """A node that becomes a copy of the op that it stands for."""
        copy = self.graph.node(node.kind, tuple(args), dtype, node.axes, node.attr)
        return copy.known((0, 1)) if node.dtype == "i1" else copy

    def _on_load(self, node: Node, *indices: Node) -> Node:
        indices = tuple(x if x.kind == "load" and x.dtype == "i64" else held(x, "i32") for x in indices)
        return self._copy(node, indices, _in_memory(node.attr[1]))

    _on_gather = _on_load

    def _on_concat(self, node: Node, *pieces: Node) -> Node:
        if node.dtype == REAL:
            dtype = self.rounded_to[node] or common_type(pieces, None, NARROW)
            return self._copy(node, [held(x, dtype) for x in pieces], dtype)
        dtype = "i32" if node.dtype == "i64" and all(fits(x, "i32") for x in pieces) else _in_memory(node.dtype)
        joined = self._copy(node, [held(x, dtype) for x in pieces], dtype)
        return joined.known((min(x.bounds[0] for x in pieces), max(x.bounds[1] for x in pieces)))

    def _on_split(self, node: Node, x: Node) -> Node:
        op = node.at
        assert isinstance(op, asc.SplitOp)
        if op.along.data[0] not in x.axes:
            return x
        x = held(x, "f16") if x.dtype == "i1" else x
        axes = tuple(op.into.data[0] if axis == op.along.data[0] else axis for axis in x.axes)
        return self.graph.node("split", (x,), x.dtype, axes, node.attr).known(x.bounds)

    def _on_cube(self, node: Node, *args: Node) -> Node:
        tensors = [x for x in node.at.operands if isinstance(x.type, asc.TensorType)]
        operands: list[Node] = []
        for x, tensor in zip(args, tensors, strict=True):
            x = self.graph.broadcast(held(x, _in_memory(asc.dtype_of(tensor))), axes := asc.axes_of(tensor))
            operands.append(x if x.axes == axes else self.graph.node("transpose", (x,), x.dtype, axes))
        return self._copy(node, operands, _in_memory(node.attr[1]))

    def _on_store(self, node: Node, x: Node) -> Node:
        dtype = _in_memory(node.dtype)
        return self._copy(node, [self.graph.broadcast(held(x, dtype), node.axes)], dtype)
