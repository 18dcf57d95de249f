"""The graph while it is being imported. Nodes are cheap to make and to copy; only the live ones become ops."""

from __future__ import annotations

from collections.abc import Container, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, TypeAlias

from xdsl.ir import Operation

from ascfuse.dialects.asc import FLOATS
from ascfuse.dialects.asc.elementwise import COMPARISONS
from ascfuse.errors import Error
from ascfuse.passes.import_linalg.axes import Axis, Dim, Space, coordinate, extent, flat, leaves
from ascfuse.passes.import_linalg.symbols import Symbols
from ascfuse.sizes import Size
from ascfuse.target.numbers import reinterpreted

CUBE_KINDS = ("matmul", "conv2d")


@dataclass(eq=False, slots=True)
class Buffer:
    name: str
    shape: tuple[Size, ...]
    dtype: str
    data: bytes | None = None
    """The bytes of a constant."""
    source: Node | None = None
    """What is stored in a workspace or a result..."""
    layout: Dim = ()
    """...row-major along these axes."""


class Access(NamedTuple):
    """Where a load reads. Each operand of the node is an index tensor, with a step and a bound."""

    buffer: Buffer
    address: Size
    lookups: tuple[tuple[Size, Size], ...] = ()


class Piece(NamedTuple):
    """Says that a node is a stretch of another along one axis."""

    of: Node
    along: Axis
    into: Axis
    offset: Size


@dataclass(eq=False, slots=True)
class Node:
    """One future op. `kind` is an elementwise kind, or one of these, with its `detail`:

    constant  the number                 load    an Access             matmul, conv2d  the op's own settings
    size      a size or an index         reduce  the kind of reduction concat          the joined axis
    """

    kind: str
    dtype: str
    operands: tuple[Node, ...]
    axes: Dim
    """The axes that it varies along. Read them through `free`."""
    detail: Any
    bound: Dim
    """The axes that it consumes: those reduced, or one for each operand of a concat."""
    source: Operation
    depth: int
    name: str | None = None
    piece: Piece | None = None
    near_cube: bool = False
    """It is an operand of a cube op or follows from its result, so it passes through global memory in any case."""

    @property
    def free(self) -> Dim:
        for axis in self.axes:
            if axis.parts:
                self.axes = leaves(self.axes)
                break
        return self.axes


@dataclass(eq=False, slots=True)
class Tensor:
    """A node with its axes arranged as dimensions. It is repeated along those that the node lacks."""

    node: Node
    dims: tuple[Dim, ...]
    elements: Sequence[Scalar] | None = None
    """Of a short list such as a shape."""
    shape: tuple[Size, ...] = field(init=False)

    def __post_init__(self) -> None:
        self.shape = tuple(map(extent, self.dims))


Scalar: TypeAlias = Size | Node
"""A value in a body. Integers stay sizes or indices for as long as they can."""


class Graph:
    """Makes the nodes of one function, in an order in which they can run."""

    def __init__(self, function: Operation, symbols: Symbols, unique: Container[Operation]) -> None:
        self.op = function
        """The op being imported: the place of new nodes, and of errors."""
        self.symbols = symbols
        self.space = Space()
        self.nodes: list[Node] = []
        self.spills: dict[Node, list[Buffer]] = {}
        self.unique = unique
        """The ops whose reductions a view may not compute again."""
        self.copied: set[Operation] = set()
        """Those whose reductions one did."""
        self.slice_dims: dict[tuple[Dim, Size], Dim] = {}

    def error(self, message: str, note: str | None = None) -> Error:
        return Error(message, self.op, note)

    def add(
        self,
        kind: str,
        dtype: str,
        operands: Sequence[Node] = (),
        axes: Iterable[Axis] = (),
        detail: Any = None,
        bound: Dim = (),
    ) -> Node:
        depth = 1 + max([operand.depth for operand in operands], default=0)
        node = Node(kind, dtype, tuple(operands), tuple(axes), detail, bound, self.op, depth)
        for own in [(axis,) for axis in bound] if kind == "concat" else [bound] if bound else ():
            self.space.keep_apart(node.axes + own)
        self.nodes.append(node)
        return node

    def apply(self, kind: str, *operands: Node, dtype: str | None = None) -> Node:
        """An elementwise op."""
        first = operands[0]
        if kind == "bitcast" and first.kind == "constant" and first.detail != first.detail and dtype in ("i16", "i32"):
            return self.constant(reinterpreted(first.detail, first.dtype, dtype), dtype)  # asc has only one NaN
        axes = first.free
        if any(operand.free != axes for operand in operands[1:]):
            widest_first = sorted((operand.free for operand in operands), key=len, reverse=True)
            axes = tuple(dict.fromkeys(axis for own in widest_first for axis in own))
        return self.add(kind, dtype or ("i1" if kind in COMPARISONS else operands[-1].dtype), operands, axes)

    def cast(self, node: Node, dtype: str, kind: str = "cast") -> Node:
        return node if node.dtype == dtype else self.apply(kind, node, dtype=dtype)

    def constant(self, value: float, dtype: str) -> Node:
        return self.add("constant", dtype, detail=float(value) if dtype in FLOATS else int(value))

    def node(self, value: Scalar, dtype: str = "i64") -> Node:
        """The value as data."""
        if isinstance(value, Node):
            return value
        if isinstance(value, int):
            return self.constant(value, dtype)
        if dtype not in ("i32", "i64"):
            return self.cast(self.node(value), dtype)
        return self.add("size", dtype, axes=self.space.linear(value)[0], detail=value)

    def reduce(self, kind: str, node: Node, over: Dim, dtype: str | None = None) -> Node:
        if not (over := leaves(over)):
            return node
        kept = [axis for axis in node.free if axis not in over]
        return self.add("reduce", dtype or node.dtype, [node], kept, kind, over)

    def load(self, buffer: Buffer, layout: Dim) -> Node:
        return self.add("load", buffer.dtype, axes=layout, detail=Access(buffer, coordinate(layout)))

    def filled(self, node: Node, shape: Iterable[Size]) -> Tensor:
        return Tensor(node, self.space.dims(shape))

    def whole(self, buffer: Buffer) -> Tensor:
        """The contents of an input or a constant."""
        if 0 in buffer.shape:
            return self.filled(self.constant(0, buffer.dtype), buffer.shape)
        dims = self.space.dims(buffer.shape)
        return Tensor(self.load(buffer, flat(dims)), dims)

    def spill_of(self, node: Node) -> Buffer | None:
        """A workspace that holds just the node, with no repeats."""
        return next((x for x in self.spills.get(node, ()) if len(leaves(x.layout)) == len(node.free)), None)

    def spill(self, node: Node, layout: Dim) -> Node:
        """The node stored to a workspace, and loaded again."""
        buffers = self.spills.setdefault(node, [])
        buffer = next((buffer for buffer in buffers if leaves(buffer.layout) == layout), None)
        if buffer is None:
            buffers.append(buffer := Buffer("w", tuple(axis.size for axis in layout), node.dtype, None, node, layout))
        return self.load(buffer, layout)
