"""The `convert-linalg-to-asc` pass."""

from __future__ import annotations

from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects import func
from xdsl.dialects.builtin import ModuleOp
from xdsl.passes import ModulePass

from ascfuse.dialects.ascendc.ops import CHIP
from ascfuse.passes.import_linalg.emit import emit
from ascfuse.passes.import_linalg.functions import import_function


@dataclass(frozen=True)
class ConvertLinalgToAscPass(ModulePass):
    """Turns each public function on tensors into one `asc.graph` with symbolic sizes.

    Dimensions that one loop runs over become one axis, so that ops can fuse. Reshapes, slices and permutations become
    the views of loads and stores. Calls are inlined, and assertions on shapes become checks for the host.
    """

    name = "convert-linalg-to-asc"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        for module in [inner for inner in op.ops if isinstance(inner, ModuleOp)]:
            if CHIP not in module.attributes:  # such a module is compiled already
                self.apply(ctx, module)
        functions = {inner.sym_name.data: inner for inner in op.ops if isinstance(inner, func.FuncOp)}
        graphs = {
            function: emit(name, function, import_function(function, functions))
            for name, function in functions.items()
            if function.sym_visibility is None or function.sym_visibility.data == "public"
        }
        for function in functions.values():
            if function in graphs:
                op.body.block.insert_op_before(graphs[function], function)
            function.detach()  # nothing outside it uses its values, and erasing op by op is slow
