"""The rules that span several ops of a graph: axes and symbols are declared, and each op is in its place."""

from __future__ import annotations

import math
from collections.abc import Iterator

from xdsl.ir import Block, Operation

from ascfuse import limits
from ascfuse.dialects.asc.accesses import verify_accesses
from ascfuse.dialects.asc.attributes import AxesAttr, BufferType, TensorType, axes_of, shape_of, sizes_in
from ascfuse.dialects.asc.structure import AxisOp, DataOp, GraphOp, KernelOp, TemplateOp, WorkspaceOp
from ascfuse.dialects.asc.syntax import AscOp
from ascfuse.dialects.asc.tensor_ops import ConcatOp, StoreOp
from ascfuse.dialects.asc.tiling import LetOp
from ascfuse.errors import Error
from ascfuse.sizes import Expr, Size, at_most, product, symbols_in, terms_of, total


def verify_graph(graph: GraphOp) -> None:
    buffers = graph.body.block.args
    inputs = graph.input_count.value.data
    if not all(isinstance(x.type, BufferType) for x in buffers) or not 0 <= inputs <= len(buffers):
        raise Error("the inputs and results of a graph must be !asc.buffer", graph)
    symbols = {str(x) for buffer in graph.inputs for x in shape_of(buffer) if isinstance(x, Expr) and x.atom}
    for buffer in buffers:
        _verify_shape(graph, shape_of(buffer), symbols)
    _verify_block(graph.body.block, symbols, set())
    if graph.kernels and (store := next((x for x in graph.body.block.ops if isinstance(x, StoreOp)), None)):
        raise Error("once a graph has kernels, every store must be in one", store)
    verify_accesses(graph)


def _verify_block(block: Block, symbols: set[str], defined: set[Operation]) -> None:
    axes: dict[str, AxisOp] = {}
    depths: dict[str, int] = {}
    shapes: set[tuple[str, ...]] = set()
    for op in block.ops:
        _verify_place(block, op)
        if any(isinstance(x.owner, Operation) and x.owner not in defined for x in op.operands):
            raise Error("an operand is not defined before this use", op)
        defined.add(op)
        if isinstance(op, KernelOp | TemplateOp):
            _verify_block(op.body.block, set(symbols), defined)
            continue
        _verify_symbols(op, tuple(sizes_in(op)), symbols)
        for axis in _axes_in(op):
            if axis not in axes:
                raise Error(f"the axis @{axis} is not declared before this op", op)
            if not isinstance(op, AxisOp) and axes[axis].kind.data != "original":
                raise Error(f"@{axis} belongs to the schedule; an op can only use original axes", op)
        for names in {axes_of(x) for x in op.results if isinstance(x.type, TensorType)} - shapes:
            shapes.add(names)
            _verify_shape(op, tuple(axes[name].extent for name in names), symbols)
        if isinstance(op, AxisOp):
            depths[op.axis.data] = 1 + max((depths[parent] for parent in op.parents), default=0)
            if depths[op.axis.data] > limits.SIZE_NESTING:
                raise Error(f"axes may be split and merged at most {limits.SIZE_NESTING} deep", op)
            if axes.setdefault(op.axis.data, op) is not op:
                raise Error(f"the axis @{op.axis.data} is declared twice", op)
        elif isinstance(op, LetOp):
            if op.symbol.data in symbols:
                raise Error(f"the symbol {op.symbol.data} is already defined", op)
            symbols.add(op.symbol.data)
        elif isinstance(op, WorkspaceOp | DataOp):
            _verify_shape(op, shape_of(op.result), symbols)
        elif isinstance(op, ConcatOp):
            whole = total(axes[x].extent for x in op.along.data)
            if whole != axes[op.into.data[0]].extent:
                raise Error(f"@{op.into.data[0]} must be as long as the axes that it joins: {whole}", op)


def _verify_place(block: Block, op: Operation) -> None:
    parent = block.parent_op()
    if not isinstance(op, AscOp) or isinstance(op, GraphOp):
        raise Error(f"{op.name} cannot stand inside a graph", op)
    if isinstance(parent, KernelOp) and not isinstance(op, TemplateOp):
        raise Error("a kernel holds only templates", op)
    if isinstance(op, KernelOp) and not op.templates:
        raise Error("a kernel needs at least one template", op)
    for operand in op.operands:
        if isinstance(operand.type, TensorType) and operand.owner.parent is not block:
            raise Error("a tensor cannot cross into a kernel; pass it through an asc.workspace", op)


def _verify_shape(op: Operation, shape: tuple[Size, ...], symbols: set[str]) -> None:
    _verify_symbols(op, shape, symbols)
    if len(shape) > limits.AXES:
        raise Error(f"a tensor or buffer may have at most {limits.AXES} axes", op)
    if math.prod(len(terms_of(size)) for size in shape) > limits.SIZE_TERMS:
        raise Error(f"the product of these sizes has more than {limits.SIZE_TERMS} terms", op)
    if any(at_most(size, -1) for size in shape) or at_most(2**59, product(shape)):
        raise Error("a tensor or buffer cannot have a negative size, or 2^59 elements", op)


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
