"""Small questions about a graph or a template."""

from __future__ import annotations

import re
from collections.abc import Iterator

from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import BlockArgument, Operation, SSAValue

from ascfuse.dialects import asc
from ascfuse.dialects.ascendc.ops import CHIP
from ascfuse.errors import Error
from ascfuse.sizes import Size
from ascfuse.target.chips import DEFAULT_CHIP, Chip, chip_named


def graphs(module: ModuleOp) -> Iterator[asc.GraphOp]:
    """The graphs that a pass works on. A function that is still linalg is refused."""
    for op in list(module.ops):
        if isinstance(op, asc.GraphOp):
            yield op
        elif isinstance(op, ModuleOp) and CHIP not in op.attributes:
            yield from graphs(op)
        elif op.name == "func.func":
            raise Error("this function is not an asc.graph yet", op, "run convert-linalg-to-asc first")


def kernels(graph: asc.GraphOp) -> list[asc.KernelOp]:
    """The kernels of a graph that must have been fused."""
    if any(isinstance(op, asc.StoreOp) for op in graph.body.block.ops):
        raise Error("this graph is not cut into kernels yet", graph, "run asc-fuse first")
    return graph.kernels


def chip_of(graph: asc.GraphOp, option: str | None = None) -> Chip:
    """The chip that a pass's option names, or else the one that the graph is being compiled for."""
    if option and graph.chip and option != graph.chip.data:
        raise Error(f"this graph was prepared for the {graph.chip.data}, not the {option}", graph)
    return chip_named(option or (graph.chip.data if graph.chip else DEFAULT_CHIP))


def axis_ops(scope: asc.GraphOp | asc.TemplateOp) -> dict[str, asc.AxisOp]:
    return {op.axis.data: op for op in scope.body.block.ops if isinstance(op, asc.AxisOp)}


def axis_sizes(scope: asc.GraphOp | asc.TemplateOp) -> dict[str, Size]:
    """The sizes of the original axes, in the order of their declaration."""
    return {name: op.extent for name, op in axis_ops(scope).items() if op.kind.data == "original"}


def tensor_ops(scope: asc.GraphOp | asc.TemplateOp) -> list[Operation]:
    """The ops that load, compute or store, in order."""
    return [op for op in scope.body.block.ops if isinstance(op, asc.ViewOp | asc.ValueOp)]


def tensor_of(op: Operation) -> SSAValue:
    """What an op makes, or stores."""
    return (op.results or op.operands)[0]


def tensor_operands(op: Operation) -> list[SSAValue]:
    return [operand for operand in op.operands if isinstance(operand.type, asc.TensorType)]


def whole_axes(op: Operation) -> tuple[str, ...]:
    """The axes that an op needs in UB from end to end: AutoFuse's N."""
    return op.along.data + op.into.data if isinstance(op, asc.ConcatOp | asc.SplitOp) else ()


def is_cube(template: asc.TemplateOp) -> bool:
    return any(isinstance(op, asc.CubeOp) for op in template.body.block.ops)


def choice_of(template: asc.TemplateOp) -> asc.ChoiceOp | None:
    """What `asc-auto-tile` left, if it has run."""
    return next((op for op in template.body.block.ops if isinstance(op, asc.ChoiceOp)), None)


def buffer_name(buffer: SSAValue) -> str:
    """What the author called a buffer of the signature, or else its role."""
    if not isinstance(buffer, BlockArgument):
        return "data" if isinstance(buffer.owner, asc.DataOp) else "work"
    if buffer.name_hint and not re.fullmatch(r"arg\d+", buffer.name_hint):
        return buffer.name_hint
    graph = buffer.block.parent_op()
    assert isinstance(graph, asc.GraphOp)
    inputs = graph.input_count.value.data
    return f"x{buffer.index}" if buffer.index < inputs else f"y{buffer.index - inputs}"
