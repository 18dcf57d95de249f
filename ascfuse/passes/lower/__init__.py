"""`convert-asc-to-ascendc`: loops and API calls for the device, tiling and launches for the host."""

from __future__ import annotations

from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.passes import ModulePass
from xdsl.rewriter import Rewriter

from ascfuse.analysis.graph import graphs
from ascfuse.passes.auto_tile.choices import check_choices
from ascfuse.passes.lower.host import lower_graph


@dataclass(frozen=True)
class ConvertAscToAscendCPass(ModulePass):
    """Turns each tiled graph into a module of `ascendc` functions: its kernels, and the host code that runs them.

    The host code checks the inputs' shapes, picks each kernel's template and tile sizes, and launches the kernels in
    order. Kernels that are equal but for their buffers become one function.
    """

    name = "convert-asc-to-ascendc"

    just_tiled: bool = False
    """Saves holding each `asc.choice` against its template, where asc-auto-tile has just made or checked them all."""

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        for graph in graphs(op):
            if not self.just_tiled:
                check_choices(graph)
            Rewriter.replace_op(graph, lower_graph(graph))
