"""A light expression graph, in which a decomposition is written as a formula.

Making a node folds constants, drops identities, reuses an equal node and works out the range of an integer. Most
nodes never become ops, and a node costs a tenth of an op.
"""

from __future__ import annotations

import math
from collections.abc import Hashable, Iterable, Mapping, Sequence
from typing import Any

from xdsl.ir import Operation

from ascfuse.dialects.asc import BITS
from ascfuse.dialects.asc.elementwise import MIRRORED
from ascfuse.passes.legalize import numbers
from ascfuse.passes.legalize.numbers import ARITHMETIC, LIMITS, Bounds
from ascfuse.sizes import Size
from ascfuse.target.numbers import reinterpreted, rounded, wrapped

_SWAPPED = MIRRORED | {kind: kind for kind in ("add", "mul", "max", "min", "and", "or")}
SHIFTS = ("shl", "shr", "shru")


class Node:
    """A value. The operators make more nodes, and take plain numbers too; `==` stays identity, so use `equals`."""

    __slots__ = ("args", "at", "attr", "axes", "bounds", "dtype", "graph", "kind", "name", "value")

    def __init__(self, graph: Graph, kind: str, args: tuple[Node, ...], dtype: str, axes: tuple[str, ...], attr: Any):
        self.graph, self.kind, self.args, self.dtype, self.axes, self.attr = graph, kind, args, dtype, axes, attr
        self.at = graph.at
        self.bounds: Bounds = LIMITS[dtype]
        self.name: str | None = None
        self.value: Any = None
        """The number, if this is a constant."""

    def op(self, kind: str, *others: Node | float) -> Node:
        args = [x if isinstance(x, Node) else self.graph.constant(x, self.dtype) for x in others]
        return self.graph.make(kind, (self, *args), "i1" if kind in MIRRORED else self.dtype)

    def like(self, value: float) -> Node:
        return self.graph.constant(value, self.dtype)

    def known(self, bounds: Bounds) -> Node:
        """Records that the value is a whole number in a range."""
        self.bounds = max(self.bounds[0], bounds[0]), min(self.bounds[1], bounds[1])
        return self

    def __add__(self, other: Node | float) -> Node:
        return self.op("add", other)

    def __sub__(self, other: Node | float) -> Node:
        return self.op("sub", other)

    def __rsub__(self, other: float) -> Node:
        return self.like(other) - self

    def __mul__(self, other: Node | float) -> Node:
        return self.op("mul", other)

    def __truediv__(self, other: Node | float) -> Node:
        return self.op("div", other)

    def __rtruediv__(self, other: float) -> Node:
        return self.like(other) / self

    def __neg__(self) -> Node:
        return self * -1

    def __abs__(self) -> Node:
        return self.op("abs")

    def __and__(self, other: Node | int) -> Node:
        return self.op("and", other)

    def __or__(self, other: Node | int) -> Node:
        return self.op("or", other)

    def __invert__(self) -> Node:
        return self.op("not")

    def __lshift__(self, amount: int) -> Node:
        return self.op("shl", amount)

    def __rshift__(self, amount: int) -> Node:
        return self.op("shr", amount)

    def __lt__(self, other: Node | float) -> Node:
        return self.op("lt", other)

    def __le__(self, other: Node | float) -> Node:
        return self.op("le", other)

    def __gt__(self, other: Node | float) -> Node:
        return self.op("gt", other)

    def __ge__(self, other: Node | float) -> Node:
        return self.op("ge", other)

    def equals(self, other: Node | float) -> Node:
        return self.op("eq", other)

    def min(self, other: Node | float) -> Node:
        return self.op("min", other)

    def max(self, other: Node | float) -> Node:
        return self.op("max", other)

    def convert(self, dtype: str, mode: str = "none", unsigned: bool = False) -> Node:
        return self.graph.make("convert", (self,), dtype, (mode, unsigned))

    def bitcast(self, dtype: str) -> Node:
        return self.graph.make("bitcast", (self,), dtype)


def select(mask: Node, a: Node | float, b: Node | float, dtype: str = "f32") -> Node:
    """`a` where the mask is set, else `b`. `dtype` counts only if both are plain numbers."""
    dtype = a.dtype if isinstance(a, Node) else b.dtype if isinstance(b, Node) else dtype
    a, b = (x if isinstance(x, Node) else mask.graph.constant(x, dtype) for x in (a, b))
    if mask.kind == "not":
        mask, a, b = mask.args[0], b, a
    return mask.graph.make("select", (mask, a, b), dtype)


def joint_axes(nodes: Sequence[Node]) -> tuple[str, ...]:
    """All the nodes' axes, in the order of the one that has most."""
    axes = max((node.axes for node in nodes), key=len, default=())
    for node in nodes:
        if node.axes != axes:
            axes += tuple(axis for axis in node.axes if axis not in axes)
    return axes


class Graph:
    def __init__(self, sizes: Mapping[str, Size], at: Operation) -> None:
        self.sizes = sizes
        self.at = at
        """The op of the input that new nodes stand for."""
        self.nodes: dict[Hashable, Node] = {}
        """Every node, operands before their users."""

    def constant(self, value: float, dtype: str) -> Node:
        if dtype[0] == "i":
            value = int(value) & 1 if dtype == "i1" else wrapped(int(value), BITS[dtype])
        else:
            value = rounded(value, dtype)
        node = self.node("constant", (), dtype, (), repr(value))
        node.value = value
        return node.known((value, value)) if dtype[0] == "i" else node

    def node(self, kind: str, args: tuple[Node, ...], dtype: str, axes: tuple[str, ...], attr: Hashable = None) -> Node:
        """The node as given."""
        key = (kind, args, dtype, axes, attr)
        if (node := self.nodes.get(key)) is None:
            node = self.nodes[key] = Node(self, kind, args, dtype, axes, attr)
        return node

    def make(self, kind: str, args: tuple[Node, ...], dtype: str, attr: Hashable = None) -> Node:
        """An elementwise node, or something simpler that is exactly equal."""
        if kind in _SWAPPED and args[0].value is not None and args[1].value is None:
            kind, args = _SWAPPED[kind], args[::-1]
        if simpler := self._folded(kind, args, dtype, attr) or _identity(kind, args, dtype):
            return simpler
        bounds = _bounds(kind, args, dtype) if dtype[0] == "i" and dtype != "i1" else None
        if bounds and bounds[0] == bounds[1]:
            return self.constant(bounds[0], dtype)
        node = self.elementwise(kind, args, dtype, attr)
        return node.known(bounds) if bounds and numbers.within(bounds, LIMITS[dtype]) else node

    def elementwise(self, kind: str, args: tuple[Node, ...], dtype: str, attr: Hashable) -> Node:
        return self.node(kind, args, dtype, joint_axes(args), attr)

    def _folded(self, kind: str, args: tuple[Node, ...], dtype: str, attr: Any) -> Node | None:
        if args[0].value is None or args[-1].value is None:
            return None
        values, source = [x.value for x in args], args[0].dtype
        if kind == "convert":
            return self.constant(numbers.converted(values[0], source, dtype, *attr), dtype)
        if kind == "bitcast" and "f64" not in (source, dtype) and source != dtype:
            return self.constant(reinterpreted(values[0], source, dtype), dtype)
        if kind in SHIFTS:
            values = [values[0] % 2 ** BITS[dtype] if kind == "shru" else values[0], min(values[1] % 256, 64)]
            kind = kind.removesuffix("u")
        unlike_python = (source[0] == "i" and kind == "div") or (source == "i1" and kind not in ("and", "or", "not"))
        return self.constant(ARITHMETIC[kind](*values), dtype) if kind in ARITHMETIC and not unlike_python else None

    def live(self, roots: Iterable[Node]) -> list[Node]:
        """The nodes that the roots need, operands first."""
        needed = set(roots)
        for node in reversed(self.nodes.values()):
            if node in needed:
                needed.update(node.args)
        return [node for node in self.nodes.values() if node in needed]


def _bounds(kind: str, args: tuple[Node, ...], dtype: str) -> Bounds | None:
    if kind == "select":
        return min(args[1].bounds[0], args[2].bounds[0]), max(args[1].bounds[1], args[2].bounds[1])
    if len(args) != 2 or (kind in SHIFTS and not (args[1].value and 0 < args[1].value <= 64)):
        return None
    return numbers.bounds_of(kind, args[0].bounds, args[1].bounds, BITS[dtype])


def _identity(kind: str, args: tuple[Node, ...], dtype: str) -> Node | None:
    x, y = args[0], args[-1]
    whole, constant = x.dtype[0] == "i", y.value
    match kind:
        case "select":
            return y if x.value == 0 or args[1] is y else args[1] if x.value else None
        case "not" | "bitcast" if x.kind == kind and x.args[0].dtype == dtype:
            return x.args[0]
        case "abs" if x.kind in ("abs", "exp") and not whole:
            return x
        case "add" if constant == 0 and (whole or math.copysign(1, constant) < 0):
            return x
        case "sub" if constant is not None:
            return x + -constant
        case "mul" | "div" if constant == 1 and dtype != "i1":
            return x
        case "shl" | "shr" | "shru" if constant == 0:
            return x
        case "max" | "min" | "and" | "or" if x is y:
            return x
        case "max" | "min" if whole and dtype != "i1":
            for less, more in (args, args[::-1]):
                if less.bounds[1] <= more.bounds[0]:
                    return more if kind == "max" else less
        case "and" | "or" if constant == 0 or constant == (1 if dtype == "i1" else -1):
            return y if (constant == 0) == (kind == "and") else x
        case "and" if constant and not constant & (constant + 1) and numbers.within(x.bounds, (0, constant)):
            return x
    return None
