"""The arguments of a graph, and what their actual shapes make of its symbols."""

from collections.abc import Sequence

from ascfuse.dialects import asc
from ascfuse.errors import Error
from ascfuse.sizes import substitute


def describe_argument(graph: asc.GraphOp, index: int) -> str:
    """As in `argument 1 (%weight: f16[N])`."""
    buffer = graph.inputs[index]
    name = f"%{buffer.name_hint}: " if buffer.name_hint else ""
    return f"argument {index} ({name}{asc.dtype_of(buffer)}{list(asc.shape_of(buffer))})"


def require_argument_count(graph: asc.GraphOp, count: int) -> None:
    if count != len(graph.inputs):
        missing = f"{describe_argument(graph, count)} is missing" if count < len(graph.inputs) else None
        raise Error(f"@{graph.sym_name.data} takes {len(graph.inputs)} arguments, not {count}", graph, missing)


def bind_symbols(graph: asc.GraphOp, shapes: Sequence[Sequence[int]]) -> dict[str, int]:
    """The value of each symbol. Shapes that the graph's types or checks do not allow are refused."""
    require_argument_count(graph, len(shapes))
    symbols: dict[str, int] = {}
    for buffer, shape in zip(graph.inputs, shapes, strict=True):
        for size, actual in zip(asc.shape_of(buffer), shape, strict=False):
            if not isinstance(size, int) and size.atom and not size.atom.function:
                symbols.setdefault(str(size.atom), actual)
    # A wrong rank leaves symbols unbound, so it is blamed before the sizes of other arguments.
    for index in sorted(range(len(shapes)), key=lambda i: len(shapes[i]) == len(asc.shape_of(graph.inputs[i]))):
        declared, shape = asc.shape_of(graph.inputs[index]), list(shapes[index])
        if (expected := [substitute(size, symbols) for size in declared]) != shape or min(shape, default=0) < 0:
            needs = len(expected) == len(shape) and expected not in (list(declared), shape)
            note = f"with the other sizes, it must be {expected}" if needs else None
            raise Error(f"{describe_argument(graph, index)} cannot have the shape {shape}", graph, note)
    for check in graph.body.block.ops:
        if isinstance(check, asc.CheckOp) and substitute(check.value.data, symbols) == 0:
            raise Error(f"the shapes {[list(shape) for shape in shapes]} are refused: {check.message.data}", check)
    return symbols
