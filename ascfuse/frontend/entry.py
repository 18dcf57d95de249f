"""Chooses the function of a module that is to be compiled."""

from collections.abc import Iterator

from xdsl.dialects.builtin import ModuleOp, StringAttr
from xdsl.dialects.func import FuncOp
from xdsl.ir import Operation

from ascfuse.dialects.ascendc.ops import CHIP
from ascfuse.errors import Error


def _entries(op: Operation) -> Iterator[Operation]:
    """Public functions, graphs, and the modules that functions are lowered to."""
    if isinstance(op, FuncOp):
        if not op.is_declaration and op.sym_visibility in (None, StringAttr("public")):
            yield op
    elif op.name == "asc.graph" or CHIP in op.attributes:
        yield op
    elif isinstance(op, ModuleOp):
        for inner in op.ops:
            yield from _entries(inner)


def _name(entry: Operation) -> str:
    name = entry.get_attr_or_prop("sym_name")
    return name.data if isinstance(name, StringAttr) else ""


def keep_entry(module: ModuleOp, name: str | None) -> Operation:
    """The function called `name`, or the only one. Other functions become private, and other graphs go."""
    entries = list(_entries(module))
    if not entries:
        raise Error("there is no function to compile", module, "it must be a public func.func, or an asc.graph")
    chosen = [entry for entry in entries if name is None or _name(entry) == name]
    if len(chosen) != 1:
        problem = "there are several functions" if chosen else f"there is no public function @{name}"
        names = ", ".join(map(_name, entries))
        raise Error(problem, module, f"choose one with --function, or function= in Python: {names}")
    for entry in entries:
        if entry is not chosen[0]:
            if isinstance(entry, FuncOp):
                entry.sym_visibility = StringAttr("private")
            else:
                entry.detach()
    return chosen[0]
