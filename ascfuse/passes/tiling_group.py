"""`asc-tiling-group`: prints what the scheduler knows of each kernel."""

from __future__ import annotations

from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects.builtin import ArrayAttr, ModuleOp, StringAttr
from xdsl.passes import ModulePass

from ascfuse.analysis.graph import axis_sizes, graphs, tensor_ops
from ascfuse.analysis.properties import properties_of
from ascfuse.analysis.tiling_group import group_of, stage_groups
from ascfuse.analysis.traffic import layout_order
from ascfuse.dialects import asc


@dataclass(frozen=True)
class TilingGroupPass(ModulePass):
    """Adds `tiling_groups` and `properties` to each template, or to a graph that is not fused yet.

    They are for people and tests. No pass reads them back.
    """

    name = "asc-tiling-group"

    full_load: bool = False
    """Put reduced axes in N, as the templates that keep whole rows in UB do."""
    ops: bool = False
    """Also give each op its own `tiling_group`."""

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        for graph in graphs(op):
            for scope in [template for kernel in graph.kernels for template in kernel.templates] or [graph]:
                self.annotate(scope)

    def annotate(self, scope: asc.GraphOp | asc.TemplateOp) -> None:
        ops, sizes = tensor_ops(scope), axis_sizes(scope)
        groups = stage_groups(ops, sizes, layout_order(ops, sizes), self.full_load)
        scope.attributes["tiling_groups"] = ArrayAttr(StringAttr(str(group)) for group in groups)
        scope.attributes["properties"] = StringAttr(str(properties_of(scope)))
        for op in ops if self.ops else ():
            op.attributes["tiling_group"] = StringAttr(str(group_of(op, sizes, self.full_load)))
