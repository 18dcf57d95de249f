"""`asc-fuse`: partitions a graph into kernels."""

from __future__ import annotations

from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp, UnitAttr
from xdsl.passes import ModulePass

from ascfuse.analysis.dealing import worth_dealing
from ascfuse.analysis.graph import axis_ops, axis_sizes, chip_of, graphs, is_cube, tensor_ops
from ascfuse.analysis.stages import stages_of
from ascfuse.analysis.traffic import layout_order
from ascfuse.dialects import asc
from ascfuse.passes.fuse.kernels import Draft, Drafter
from ascfuse.passes.fuse.memory import stage_cube_operands
from ascfuse.target.chips import Chip

MAX_SHARING = 32
"""The kernels in one launch."""


@dataclass(frozen=True)
class FusePass(ModulePass):
    """Fuses all that can share a loop nest, and passes the rest through the workspace.

    Each kernel gets one unscheduled template, and says in `cut` why it ends. Kernels that need neither each other
    nor a barrier share a launch. A graph that already has kernels is left alone.
    """

    name = "asc-fuse"

    chip: str | None = None
    """The chip whose UB and cores decide what is worth fusing. By default the graph's own."""

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        for graph in graphs(op):
            if not graph.kernels:
                _fuse(graph, chip_of(graph, self.chip))


def _fuse(graph: asc.GraphOp, chip: Chip) -> None:
    block = graph.body.block
    stage_cube_operands(graph)
    levels = Drafter(graph, graph, chip).levels()
    for op in reversed([*axis_ops(graph).values(), *tensor_ops(graph)]):
        block.erase_op(op)
    launches = [launch for level in levels for launch in _launches(level, chip)]
    drafts = [(draft, index) for launch in launches for index, draft in enumerate(launch)]
    for number, (draft, index) in enumerate(drafts):
        kernel = asc.KernelOp(f"k{number}", [draft.template], draft.cut)
        kernel.location = draft.template.location
        if index:
            kernel.shares_launch = UnitAttr()
        block.add_op(kernel)


def _launches(level: list[Draft], chip: Chip) -> list[list[Draft]]:
    sharing: list[Draft] = []
    alone: list[list[Draft]] = []
    for draft in level:
        if len(level) > 1 and _can_share(draft.template, chip):
            sharing.append(draft)
        else:
            alone.append([draft])
    return [sharing[start : start + MAX_SHARING] for start in range(0, len(sharing), MAX_SHARING)] + alone


def _can_share(template: asc.TemplateOp, chip: Chip) -> bool:
    ops, sizes = tensor_ops(template), axis_sizes(template)
    if not (stages := stages_of(ops)).groups:
        return not is_cube(template)
    return not any(c.reduced for c in worth_dealing(ops, sizes, layout_order(ops, sizes), stages, chip))
