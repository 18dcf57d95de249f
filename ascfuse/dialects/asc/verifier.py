"""The rules that span several ops of a graph: axes and symbols are declared, and views stay inside their buffers."""

from __future__ import annotations

from collections.abc import Iterator, Mapping

from xdsl.ir import Block, Operation, SSAValue

from ascfuse.dialects.asc.attributes import AxesAttr, BufferType, TensorType, axes_of, shape_of, sizes_in
from ascfuse.dialects.asc.structure import AxisOp, CheckOp, DataOp, GraphOp, KernelOp, TemplateOp, WorkspaceOp
from ascfuse.dialects.asc.syntax import AscOp
from ascfuse.dialects.asc.tensor_ops import ConcatOp, GatherOp, SplitOp, StoreOp, ViewOp
from ascfuse.dialects.asc.tiling import ChoiceOp, LetOp
from ascfuse.errors import Error
from ascfuse.sizes import Expr, Size, at_most, maximum, minimum, product, symbols_in, total


def verify_graph(graph: GraphOp) -> None:
    buffers = graph.body.block.args
    if not all(isinstance(x.type, BufferType) for x in buffers) or not 0 <= graph.input_count.value.data <= len(
        buffers
    ):
        raise Error("the inputs and results of a graph must be !asc.buffer", graph)
    symbols = {str(x) for buffer in graph.inputs for x in shape_of(buffer) if isinstance(x, Expr) and x.atom}
    for buffer in buffers:
        _verify_shape(graph, shape_of(buffer), symbols)
    _verify_block(graph, graph.body.block, symbols, set())


def _verify_block(graph: GraphOp, block: Block, symbols: set[str], defined: set[Operation]) -> None:
    axes: dict[str, AxisOp] = {}
    for op in block.ops:
        _verify_place(graph, block, op)
        if any(isinstance(x.owner, Operation) and x.owner not in defined for x in op.operands):
            raise Error("an operand is not defined before this use", op)
        defined.add(op)
        if isinstance(op, KernelOp | TemplateOp):
            _verify_block(graph, op.body.block, set(symbols), defined)
            continue
        _verify_symbols(op, tuple(sizes_in(op)), symbols)
        for axis in _axes_in(op):
            if axis not in axes:
                raise Error(f"the axis @{axis} is not declared before this op", op)
            if not isinstance(op, AxisOp) and axes[axis].kind.data != "original":
                raise Error(f"@{axis} belongs to the schedule; an op can only use original axes", op)
        if isinstance(op, AxisOp):
            if axes.setdefault(op.axis.data, op) is not op:
                raise Error(f"the axis @{op.axis.data} is declared twice", op)
        elif isinstance(op, LetOp):
            symbols.add(op.symbol.data)
        elif isinstance(op, WorkspaceOp | DataOp):
            _verify_shape(op, shape_of(op.result), symbols)
        else:
            _verify_extents(graph, op, axes)


def _verify_place(graph: GraphOp, block: Block, op: Operation) -> None:
    parent = block.parent_op()
    if not isinstance(op, AscOp) or isinstance(op, GraphOp):
        raise Error(f"{op.name} cannot stand inside a graph", op)
    if isinstance(parent, KernelOp) and not isinstance(op, TemplateOp):
        raise Error("a kernel holds only templates", op)
    if isinstance(op, KernelOp) and not op.templates:
        raise Error("a kernel needs at least one template", op)
    if isinstance(op, StoreOp) and parent is graph and graph.kernels:
        raise Error("once a graph has kernels, every store must be in one", op)
    for operand in op.operands:
        if isinstance(operand.type, TensorType) and operand.owner.parent is not block:
            raise Error("a tensor cannot cross into a kernel; pass it through an asc.workspace", op)


def _verify_shape(op: Operation, shape: tuple[Size, ...], symbols: set[str]) -> None:
    _verify_symbols(op, shape, symbols)
    if any(at_most(size, -1) for size in shape) or at_most(2**59, product(shape)):
        raise Error("a buffer cannot have a negative size, or 2^59 elements", op)


def _verify_symbols(op: Operation, sizes: tuple[Size, ...], symbols: set[str]) -> None:
    for name in symbols_in(*sizes):
        if name not in symbols:
            raise Error(f"the symbol {name} is not defined", op, "a symbol is a whole dimension of some input")


def _axes_in(op: Operation) -> Iterator[str]:
    for result in op.results:
        if isinstance(result.type, TensorType):
            if len(set(axes_of(result))) != len(axes_of(result)):
                raise Error("a tensor cannot have the same axis twice", op)
            yield from axes_of(result)
    for value in op.properties.values():
        if isinstance(value, AxesAttr):
            yield from value.data


def reach(op: ViewOp, sizes: Mapping[str, Size]) -> tuple[Size, Size]:
    """The first and last element that a view touches, if it touches any."""
    moves = [(sizes[axis], stride) for axis, stride in op.stride_of.items()]
    if isinstance(op, GatherOp):
        moves += zip(op.bounds.data, op.steps.data, strict=True)
    first = op.start + total((size - 1) * minimum(stride, 0) for size, stride in moves)
    return first, op.start + total((size - 1) * maximum(stride, 0) for size, stride in moves)


def _is_read_only(graph: GraphOp, buffer: SSAValue) -> bool:
    return isinstance(buffer.owner, DataOp) or buffer in graph.inputs


def _verify_extents(graph: GraphOp, op: Operation, axes: Mapping[str, AxisOp]) -> None:
    if isinstance(op, CheckOp | ChoiceOp):
        return
    sizes = {axis: axes[axis].extent for axis in (axes_of(op.tensor) if isinstance(op, ViewOp) else _axes_in(op))}
    if isinstance(op, StoreOp):
        if _is_read_only(graph, op.memory):
            raise Error("only results and workspace can be stored to", op)
        repeats = any(stride == 0 and at_most(2, sizes[axis]) for axis, stride in op.stride_of.items())
        if repeats and 0 not in sizes.values():
            raise Error("a store cannot have a stride of 0: it would write one element many times", op)
    if isinstance(op, ViewOp) and all(at_most(1, size) for size in sizes.values()):
        (first, last), count = reach(op, sizes), product(shape_of(op.memory))
        if (at_most(first, -1) or at_most(count, last)) and not (isinstance(op, GatherOp) and 0 in op.bounds.data):
            raise Error(f"this view reaches elements {first} to {last} of a buffer of {count}", op)
    if isinstance(op, ConcatOp) and (whole := total(sizes[x] for x in op.along.data)) != sizes[op.into.data[0]]:
        raise Error(f"@{op.into.data[0]} must be as long as the axes that it joins: {whole}", op)
    if isinstance(op, SplitOp):
        end = op.offset.data + sizes[op.into.data[0]]
        if at_most(op.offset.data, -1) or at_most(sizes[op.along.data[0]] + 1, end):
            raise Error(f"this piece does not lie inside @{op.along.data[0]}", op)
