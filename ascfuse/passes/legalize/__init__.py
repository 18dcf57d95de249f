"""`asc-legalize`: leaves only the ops and types that the chip has instructions for.

read.py, peepholes.py   ops -> the source graph, simplified
lower.py                source graph -> legal graph, by floats.py, integer_ops.py, casts.py and reductions.py
order.py, emit.py       legal graph -> ops
"""

from __future__ import annotations

from array import array
from collections.abc import Mapping
from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp, StringAttr, UnitAttr
from xdsl.ir import Operation, SSAValue
from xdsl.passes import ModulePass
from xdsl.rewriter import Rewriter

from ascfuse.analysis.demands import Demand, demands, unrounded_workspaces
from ascfuse.analysis.graph import axis_sizes, chip_of, graphs, tensor_ops
from ascfuse.analysis.signature import refuse_f64
from ascfuse.dialects import asc
from ascfuse.passes.legalize.emit import emit
from ascfuse.passes.legalize.lower import lower
from ascfuse.passes.legalize.read import read

LEGAL = "asc.legal"
"""Marks a graph that this pass has seen, and will leave alone unless it has since gained ops to decompose."""


@dataclass(frozen=True)
class LegalizePass(ModulePass):
    """Chooses compute types, and decomposes the ops that the chip lacks.

    sigmoid(x : bf16)  ->  e = exp(min(convert(x), 20)) : f32;  convert(e / (e + 1)) : bf16
    """

    name = "asc-legalize"

    chip: str | None = None
    """The chip to compile for. By default the graph's own, or the 910b1."""

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        for graph in graphs(op):
            graph.chip = StringAttr(chip_of(graph, self.chip).name)
            if LEGAL not in graph.attributes or any(map(_lacks_instruction, graph.walk())):
                if any(isinstance(x, asc.CubeOp) for x in graph.body.block.ops):
                    from ascfuse.passes.cube.expand import expand_cube_ops  # few programs need to load it

                    expand_cube_ops(graph)
                _narrow_buffers(graph)
                scopes = [template for kernel in graph.kernels for template in kernel.templates] or [graph]
                demand = demands(ops := [op for scope in scopes for op in tensor_ops(scope)])
                for buffer in unrounded_workspaces(ops, demand):
                    _retype_as_f32(buffer)
                for scope in scopes:
                    _legalize(graph, scope, demand)
                graph.attributes[LEGAL] = UnitAttr()


def _lacks_instruction(op: Operation) -> bool:
    return isinstance(op, asc.ElementwiseOp) and not op.DECLARATION.instruction


def _narrow_buffers(graph: asc.GraphOp) -> None:
    """Turns f64 workspace and data into f32. The caller's own buffers cannot change."""
    for what, buffers in (("argument", graph.inputs), ("result", graph.outputs)):
        for number, buffer in enumerate(buffers):
            refuse_f64(f"{what} {number}", asc.dtype_of(buffer), graph)
    for op in graph.body.block.ops:
        if isinstance(op, asc.WorkspaceOp | asc.DataOp) and asc.dtype_of(op.result) == "f64":
            if isinstance(op, asc.DataOp):
                op.value = StringAttr(array("f", array("d", op.data)).tobytes().hex())
            _retype_as_f32(op.result)


def _retype_as_f32(buffer: SSAValue) -> None:
    Rewriter.replace_value_with_new_type(buffer, asc.buffer_type(asc.shape_of(buffer), "f32"))


def _legalize(graph: asc.GraphOp, scope: asc.GraphOp | asc.TemplateOp, demand: Mapping[Operation, Demand]) -> None:
    block, old = scope.body.block, tensor_ops(scope)
    legal, stores = lower(*read(scope, old, axis_sizes(scope), demand))
    new = emit(legal, stores)
    for op in reversed(old):
        block.erase_op(op)
    block.add_ops(new)
    for condition, message in legal.checks.items():
        check = asc.CheckOp(condition, message)
        graph.body.block.insert_op_before(check, graph.kernels[0] if graph.kernels else new[0])
