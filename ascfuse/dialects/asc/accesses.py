"""The rules on memory: views stay inside their buffers, and what is read was written once, by an earlier launch.

The verifier refuses what is sure to break a rule. The host tests the `conditions` that depend on the input's shapes.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import permutations
from typing import NamedTuple

from xdsl.ir import Operation, SSAValue

from ascfuse.dialects.asc.attributes import dtype_of, element_bytes, shape_of
from ascfuse.dialects.asc.structure import AxisOp, DataOp, GraphOp, TemplateOp, WorkspaceOp
from ascfuse.dialects.asc.tensor_ops import GatherOp, SplitOp, StoreOp, ViewOp
from ascfuse.errors import Error
from ascfuse.sizes import (
    Size,
    at_most,
    exact_quotient,
    le,
    maximum,
    product,
    reach,
    substitute,
    symbol,
    symbols_in,
)

MAX_STORES_COMPARED = 64
"""How many of the stores before it a store is held against, so that time stays in step with the graph."""
_WRITES_TWICE = "the strides of a store would write some elements twice"


class Access(NamedTuple):
    op: ViewOp
    moves: Sequence[tuple[Size, Size]]
    """The size and stride of each axis."""
    elements: Size
    first: Size
    last: Size
    """The lowest and highest element touched, unless `elements` is 0."""


class Condition(NamedTuple):
    op: Operation
    holds: Size
    message: str
    """What is wrong if it does not."""


def access_of(op: ViewOp, sizes: Mapping[str, Size]) -> Access:
    moves = [(sizes[axis], stride) for axis, stride in op.stride_of.items()]
    if isinstance(op, GatherOp):
        moves += zip(op.bounds.data, op.steps.data, strict=True)
    low, high = reach(moves)
    return Access(op, moves, product(size for size, _ in moves), op.start + low, op.start + high)


def _sizes(scope: GraphOp | TemplateOp) -> dict[str, Size]:
    return {op.axis.data: op.extent for op in scope.body.block.ops if isinstance(op, AxisOp)}


def _accesses(scope: GraphOp | TemplateOp) -> list[Access]:
    """Those that may touch something."""
    sizes = _sizes(scope)
    return [x for op in scope.body.block.ops if isinstance(op, ViewOp) and (x := access_of(op, sizes)).elements != 0]


def conditions(graph: GraphOp) -> Iterator[Condition]:
    """What must hold of the sizes and is not known to."""
    written: dict[SSAValue, Size] = defaultdict(int)
    for scopes in [kernel.templates for kernel in graph.kernels] or [[graph]]:
        for scope in scopes:
            yield from _axis_conditions(scope)
            for op, _, count, first, last in _accesses(scope):
                size = product(shape_of(op.memory))
                if (inside := le(0, first) * le(last + 1, size)) != 1:
                    message = f"a view reaches elements {first} to {last} of a buffer of {size}"
                    yield Condition(op, maximum(le(count, 0), inside), message)
                if isinstance(op, StoreOp):
                    written[op.memory] += count * (scope is scopes[0])
                    if (apart := le(count, last - first + 1)) != 1:
                        yield Condition(op, maximum(le(count, 0), apart), _WRITES_TWICE)
    for number, result in enumerate(graph.outputs):
        if (filled := le(size := product(shape_of(result)), written[result])) != 1:
            yield Condition(graph, filled, f"result {number} has {size} elements, but {written[result]} are stored")


def _axis_conditions(scope: GraphOp | TemplateOp) -> Iterator[Condition]:
    sizes = _sizes(scope)
    for op in scope.body.block.ops:
        if isinstance(op, AxisOp) and op.kind.data == "original" and (holds := le(0, op.extent)) != 1:
            yield Condition(op, holds, f"the size of an axis, {op.extent}, is negative")
        if isinstance(op, SplitOp):
            start, whole = op.offset.data, op.along.data[0]
            if (holds := le(0, start) * le(start + sizes[op.into.data[0]], sizes[whole])) != 1:
                yield Condition(op, holds, f"a piece does not lie inside @{whole}")


def _unless_empty(condition: Size) -> Size:
    """A condition for inputs that are not empty, which often settles it."""
    return substitute(condition, {name: symbol(name, low=1) for name in symbols_in(condition)})


def _surely(a: Size, b: Size) -> bool:
    """Whether a <= b for all inputs that are not empty."""
    return at_most(0, _unless_empty(b - a))


def verify_accesses(graph: GraphOp) -> None:
    _verify_workspace(graph)
    stored: dict[SSAValue, list[Access]] = defaultdict(list)
    for launch in _launches(graph):
        _verify_launch(graph, launch, stored)
        for access in (x for templates in launch for x in templates[0] if isinstance(x.op, StoreOp)):
            stored[access.op.memory].append(access)
    for op, holds, message in conditions(graph):
        if _unless_empty(holds) == 0:
            raise Error(message, op)
    for number, result in enumerate(graph.outputs):
        size = product(shape_of(result))
        if size != 0 and not _may_cover(stored[result], 0, size - 1):
            raise Error(f"some elements of result {number} are never stored", graph)


def _launches(graph: GraphOp) -> list[list[list[list[Access]]]]:
    """The accesses of each template of each kernel of each launch. Before fusion, each op happens by itself."""
    launches: list[list[list[list[Access]]]] = [[[[access]]] for access in _accesses(graph)]
    for kernel in graph.kernels:
        if not (kernel.shares_launch and launches):
            launches.append([])
        launches[-1].append([_accesses(template) for template in kernel.templates])
        for template, accesses in zip(kernel.templates, launches[-1][-1], strict=True):
            if _stored_buffers(accesses) != _stored_buffers(launches[-1][-1][0]):
                raise Error("the templates of a kernel must store to the same buffers", template)
    return launches


def _stored_buffers(accesses: Sequence[Access]) -> set[SSAValue]:
    return {x.op.memory for x in accesses if isinstance(x.op, StoreOp)}


def _verify_launch(
    graph: GraphOp, launch: Sequence[Sequence[Sequence[Access]]], stored: Mapping[SSAValue, Sequence[Access]]
) -> None:
    """Nothing orders the accesses of one launch."""
    others: list[Access] = []
    for templates in launch:
        for accesses in templates:
            earlier: dict[SSAValue, list[Access]] = defaultdict(list)
            for other in others:
                earlier[other.op.memory].append(other)
            for access in accesses:
                op = access.op
                if isinstance(op.memory.owner, DataOp) or op.memory in graph.inputs:
                    if isinstance(op, StoreOp):
                        raise Error("only results and workspace can be stored to", op)
                    continue
                for other in earlier[op.memory][-MAX_STORES_COMPARED:]:
                    _verify_pair(other, access)
                earlier[op.memory].append(access)
                if isinstance(op, StoreOp):
                    _verify_store(access)
                elif not _may_cover(stored[op.memory], access.first, access.last):
                    raise Error("this reads elements that nothing has stored before", op)
        others += templates[0]


def _may_cover(stores: Sequence[Access], first: Size, last: Size) -> bool:
    return not (all(_surely(first + 1, x.first) for x in stores) or all(_surely(x.last + 1, last) for x in stores))


def _verify_store(access: Access) -> None:
    """Some steps along one axis must not come to one step along another."""
    moves = [(size, stride) for size, stride in access.moves if _surely(2, size)]
    for (size, stride), (_, other) in permutations([*moves, (1, 0)], 2):
        steps = exact_quotient(other, stride) if other != 0 else None
        if (stride == 0 and size != 1) or (steps is not None and _surely(maximum(steps, -steps) + 1, size)):
            raise Error(_WRITES_TWICE, access.op)


def _verify_pair(a: Access, b: Access) -> None:
    stores = sum(isinstance(x.op, StoreOp) for x in (a, b))
    place = "kernel" if a.op.parent is b.op.parent else "launch"
    if stores == 1 and not (at_most(a.last + 1, b.first) or at_most(b.last + 1, a.first)):
        way_out = "load it in a later kernel" if place == "kernel" else "drop `shares_launch`"
        raise Error(f"one {place} cannot both store and load the same part of a buffer", b.op, way_out)
    if stores == 2 and _surely(1, a.elements) and _surely(1, b.elements) and (_has_end_of(a, b) or _has_end_of(b, a)):
        raise Error(f"another store of this {place} writes some of the same elements", b.op)


def _has_end_of(view: Access, other: Access) -> bool:
    """Whether a view is sure to touch the first or last element of another."""
    for end in (other.first, other.last):
        rest = end - view.first
        moves = [(abs(step), size) for size, step in view.moves if isinstance(step, int) and isinstance(size, int)]
        for step, size in sorted(moves, reverse=True):
            if isinstance(rest, int) and rest > 0 and step:
                rest -= min(rest // step, size - 1) * step
        if rest == 0:
            return True
    return False


def _verify_workspace(graph: GraphOp) -> None:
    for op in graph.body.block.ops:
        if isinstance(op, WorkspaceOp) and op.offset and graph.workspace:
            start, item = op.offset.data, element_bytes(dtype_of(op.result))
            end = start + product(shape_of(op.result)) * item
            if (
                _surely(start, -1)
                or _surely(graph.workspace.data + 1, end)
                or (isinstance(start, int) and start % item)
            ):
                raise Error("this buffer does not lie aligned inside the workspace", op, "run asc-allocate again")
