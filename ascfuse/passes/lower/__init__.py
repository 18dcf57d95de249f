"""`convert-asc-to-ascendc`: loops and API calls for the device, tiling and launches for the host."""

from __future__ import annotations

from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.passes import ModulePass
from xdsl.rewriter import Rewriter

from ascfuse.analysis.graph import graphs
from ascfuse.dialects.asc.tiling import bind_lets
from ascfuse.passes.lower.choices import check_choice
from ascfuse.passes.lower.host import lower_graph


@dataclass(frozen=True)
class ConvertAscToAscendCPass(ModulePass):
    """Turns each tiled graph into a module of `ascendc` functions: its kernels, and the host code that runs them.

    The host code checks the inputs' shapes, picks each kernel's template and tile sizes, and launches the kernels in
    order. Kernels that are equal but for their buffers become one function.
    """

    name = "convert-asc-to-ascendc"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        for graph in graphs(op):
            for template in (template for kernel in graph.kernels for template in kernel.templates):
                bind_lets(template)
                check_choice(graph, template)
            Rewriter.replace_op(graph, lower_graph(graph))
