"""Turns the live nodes into an `asc.graph`."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from xdsl.ir import Operation, SSAValue

from ascfuse.dialects import asc
from ascfuse.dialects.asc.cube import Conv2dOp, MatmulOp, Slide
from ascfuse.passes.import_linalg.axes import Axis, Dim, coordinate, leaves
from ascfuse.passes.import_linalg.functions import Imported
from ascfuse.passes.import_linalg.liveness import live_nodes, needs_of
from ascfuse.passes.import_linalg.nodes import CUBE_KINDS, Buffer, Node
from ascfuse.passes.import_linalg.symbols import Names, letter
from ascfuse.sizes import Size, at_most

MAX_SPLIT = 2048
"""The longest axis that is split in UB, where it has to be held whole."""


def emit(name: str, function: Operation, imported: Imported) -> asc.GraphOp:
    return _Emitter(imported).run(name, function)


class _Emitter:
    def __init__(self, imported: Imported) -> None:
        self.graph, self.inputs, self.results = imported
        self.ops: list[Operation] = []
        self.values: dict[Node, SSAValue] = {}
        self.buffers: dict[Buffer, SSAValue] = {}
        self.axes: dict[Axis, str] = {}
        self.names = Names()
        self.loads: dict[object, SSAValue] = {}
        self.location = self.graph.op.location

    def run(self, name: str, function: Operation) -> asc.GraphOp:
        types = ([asc.buffer_type(x.shape, x.dtype) for x in buffers] for buffers in (self.inputs, self.results))
        result = asc.GraphOp(name, *types)
        result.location = function.location
        for buffer, argument in zip([*self.inputs, *self.results], result.body.block.args, strict=True):
            self.buffers[buffer], argument.name_hint = argument, buffer.name
        for condition, (message, op) in self.graph.symbols.checks.items():
            self.location = op.location
            self._append(asc.CheckOp(condition, message))
        self._emit_nodes()
        declarations = [asc.AxisOp(name, axis.size) for axis, name in self.axes.items()]
        for declaration in declarations:
            declaration.location = function.location
        result.body.block.add_ops(declarations + self.ops)
        return result

    def _emit_nodes(self) -> None:
        # A piece of a node that is computed in any case is cut from it, rather than loaded and computed again.
        wanted = live_nodes(self.results)
        pieces = {node: node.piece for node in wanted if node.piece and node.piece.of in wanted and _can_split(node)}
        live = live_nodes(self.results, lambda x: [pieces[x].of] if x in pieces else needs_of(x)) if pieces else wanted
        nodes = [node for node in self.graph.nodes if node in live]
        stores: dict[Node | None, dict[Buffer, None]] = {}
        for buffer in [x.detail.buffer for x in nodes if x.kind == "load" and x not in pieces] + self.results:
            stores.setdefault(buffer.source, {})[buffer] = None
        for node in nodes:
            if node.kind == "matmul" and len(over := leaves(node.bound)) == 1 and over[0] not in self.axes:
                self.axes[over[0]] = self.names.fresh("k")
        for node in sorted((x for x in nodes if x.kind == "load"), key=lambda x: -len(x.free)):
            self._names(node.free)
        for node in nodes:
            self.location = node.source.location
            if piece := pieces.get(node):
                along, into = self._names([piece.along, piece.into])
                self.values[node] = self._add(asc.SplitOp(self._value(piece.of), along, into, piece.offset))
            elif node.operands:
                self.values[node] = self._make(node)
                self.values[node].name_hint = node.name
            for buffer in stores.get(node, ()):
                self._store(node, buffer)
            if node.near_cube and (spill := self.graph.spill_of(node)) and spill in stores.get(node, ()):
                self.values[node] = self._load(spill, node.free, coordinate(spill.layout))

    def _append(self, op: Operation) -> None:
        op.location = self.location
        self.ops.append(op)

    def _add(self, op: Operation) -> SSAValue:
        self._append(op)
        return op.results[0]

    def _names(self, axes: Iterable[Axis]) -> tuple[str, ...]:
        """An axis is named after its place in the first tensor that has it."""
        own = leaves(axes)
        for i, axis in enumerate(own):
            if axis not in self.axes:
                self.axes[axis] = self.names.fresh(letter(len(own) - 1 - i))
        return tuple(self.axes[axis] for axis in own)

    def _name(self, axis: Axis) -> str:
        (name,) = self._names([axis])
        return name

    def _buffer(self, buffer: Buffer) -> SSAValue:
        if buffer not in self.buffers:
            type = asc.buffer_type(buffer.shape, buffer.dtype)
            value = self._add(asc.WorkspaceOp(type) if buffer.data is None else asc.DataOp(buffer.data, type))
            self.buffers[buffer], value.name_hint = value, self.names.fresh(buffer.name)
        return self.buffers[buffer]

    def _view(self, axes: Dim, address: Size) -> tuple[tuple[Size, ...], Size]:
        steps, offset = self.graph.space.linear(address)
        return tuple(steps.get(axis, 0) for axis in axes), offset

    def _load(self, buffer: Buffer, axes: Dim, address: Size) -> SSAValue:
        names, (strides, offset) = self._names(axes), self._view(axes, address)
        if (key := (buffer, offset, frozenset(zip(names, strides, strict=True)))) not in self.loads:
            self.loads[key] = self._add(asc.LoadOp(self._buffer(buffer), names, strides, offset))
        return self.loads[key]

    def _store(self, node: Node, buffer: Buffer) -> None:
        layout = leaves(buffer.layout)
        value = self._widened(self._value(node), self._names(layout))
        stride_of = dict(zip(self._names(layout), self._view(layout, coordinate(layout))[0], strict=True))
        self._append(asc.StoreOp(value, self._buffer(buffer), [stride_of[axis] for axis in asc.axes_of(value)]))

    def _widened(self, value: SSAValue, axes: Sequence[str]) -> SSAValue:
        return value if len(asc.axes_of(value)) == len(axes) else self._add(asc.BroadcastOp(value, axes))

    def _value(self, node: Node) -> SSAValue:
        """Loads and constants are made where they are first used."""
        if node not in self.values:
            self.values[node] = self._make(node)
        return self.values[node]

    def _make(self, node: Node) -> SSAValue:
        operands, axes = [self._value(operand) for operand in node.operands], self._names(node.free)
        match node.kind:
            case "constant":
                return self._add(asc.ConstantOp(node.detail, node.dtype))
            case "size":
                return self._index(node)
            case "load" if not operands:
                return self._load(node.detail.buffer, node.free, node.detail.address)
            case "load":
                buffer, address, lookups = node.detail
                indices = [(value, *lookup) for value, lookup in zip(operands, lookups, strict=True)]
                return self._add(asc.GatherOp(self._buffer(buffer), indices, axes, *self._view(node.free, address)))
            case "broadcast":
                return self._widened(operands[0], axes)
            case "reduce":
                over = self._names(node.bound)
                return self._add(asc.ReduceOp(node.detail, self._widened(operands[0], axes + over), over, node.dtype))
            case "concat":
                return self._add(asc.ConcatOp(operands, self._names(node.bound), self._name(node.detail), axes))
            case kind if kind in CUBE_KINDS:
                return self._product(node, operands, axes)
        return self._add(asc.elementwise(node.kind, operands, node.dtype, axes))

    def _index(self, node: Node) -> SSAValue:
        def scalar(size: Size) -> SSAValue:
            op = asc.ConstantOp(size, node.dtype) if isinstance(size, int) else asc.SizeOp(size, node.dtype)
            return self._add(op)

        steps, start = self.graph.space.linear(node.detail)
        result = scalar(start) if start != 0 or not steps else None
        for axis, step in steps.items():
            term = self._add(asc.IndexOp(self._name(axis), node.dtype))
            term = term if step == 1 else self._add(asc.elementwise("mul", [term, scalar(step)]))
            result = term if result is None else self._add(asc.elementwise("add", [term, result]))
        assert result is not None
        return result

    def _product(self, node: Node, operands: Sequence[SSAValue], axes: Sequence[str]) -> SSAValue:
        over, offsets, windows = node.detail
        a, b, *others = operands
        options = dict(zip(offsets, others, strict=True))
        if not windows:
            return self._add(MatmulOp(a, b, self._names(over), axes, node.dtype, **options))
        name = self._name
        slides = [
            Slide(name(x.image), name(x.window), name(x.output), x.stride, x.dilation, x.before, x.after)
            for x in windows
        ]
        return self._add(Conv2dOp(a, b, self._names(over), slides, axes, node.dtype, **options))


def _can_split(node: Node) -> bool:
    assert node.piece is not None
    of, along, into, offset = node.piece
    own, theirs = leaves([into]), leaves([along])
    if of.near_cube or node.near_cube or len(own) != 1 or len(theirs) != 1 or not at_most(along.size, MAX_SPLIT):
        return False
    inside = at_most(0, offset) and at_most(offset + into.size, along.size)
    return inside and own[0] not in of.free and {*node.free, *theirs} == {*of.free, *own}
