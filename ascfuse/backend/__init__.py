"""`emit-ascendc`: prints `ascendc` modules as Ascend C and host C++."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import IO

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.utils.target import Target

from ascfuse.backend.function import Function, Launch, print_function
from ascfuse.backend.names import Namespace, function_name
from ascfuse.dialects.ascendc.ops import CHIP
from ascfuse.errors import Error

__all__ = ["EmitAscendCPass", "Function", "Launch", "emit"]


def emit(module: ModuleOp) -> list[Function]:
    """Prints every compiled function. Their C names differ even on a file system that ignores case."""
    names = Namespace(frozenset(), ignore_case=True)
    return [
        print_function(op, names.claim(function_name(op.sym_name.data if op.sym_name else "")))
        for op in _compiled(module)
    ]


def _compiled(module: ModuleOp) -> Iterator[ModuleOp]:
    if CHIP in module.attributes:
        yield module
        return
    for op in module.ops:
        if isinstance(op, ModuleOp):
            yield from _compiled(op)
        elif op.name in ("func.func", "asc.graph"):
            raise Error("this function is not in the ascendc dialect yet", op, "run asc-pipeline first")


@dataclass(frozen=True)
class EmitAscendCPass(Target):
    """Prints each function's kernels, host tiling code and C header, in place of the IR."""

    name = "emit-ascendc"

    def emit(self, ctx: Context, module: ModuleOp, output: IO[str]) -> None:
        output.write("\n".join(text for function in emit(module) for text in function.files.values()))
