"""Reads a tensor at given indices, sharing as many axes with it as possible.

A dimension that a loop runs over from end to end is unified with that loop. Any other index is pushed up through a
copy of the producer, into the views of its loads. Where that cannot be done, or costs too much, the tensor goes
through a workspace.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import TypeAlias

from ascfuse.passes.import_linalg.axes import Axis, Dim, coordinate, extent, flat, leaves, reach
from ascfuse.passes.import_linalg.nodes import CUBE_KINDS, Access, Graph, Node, Piece, Scalar, Tensor
from ascfuse.sizes import Size, at_most, exact_quotient, floordiv, maximum, minimum, mod

Index: TypeAlias = Dim | Scalar
"""A whole dimension, an index that is linear in some axes, or data."""

Moves: TypeAlias = tuple[tuple[Dim, Scalar], ...]
"""Runs of leaves, each with the index that replaces its coordinate."""

MAX_COPIED = 96
"""The most nodes that one view may copy. It keeps the import linear, and bounds the work that is done twice."""


def read(graph: Graph, tensor: Tensor, indices: Sequence[Index]) -> Node:
    node = tensor.node
    if 0 in tensor.shape:
        return graph.constant(0, node.dtype)
    moved: list[tuple[Dim, Scalar]] = []
    shared_all = True
    for dim, index in zip(tensor.dims, indices, strict=True):
        if isinstance(index, Node):
            moved.append((dim or (graph.space.axis(1),), index))
        elif _varies_along(node, dim):
            loop = index if isinstance(index, tuple) else graph.space.as_dim(index)
            if not (loop and graph.space.unify(dim, loop)):
                moved.append((dim, coordinate(index) if isinstance(index, tuple) else index))
                shared_all &= not (loop and extent(loop) == extent(dim))
    if not moved:
        return node
    moves = _moves(graph, node, moved)
    # A gather checks its indices, so it must remain even where the tensor is the same along them.
    checked = all(set(run) <= set(node.free) for run, index in moves if isinstance(index, Node))
    push = _Push(graph, through_reductions=shared_all)
    result = push.run(node, moves) if checked else None
    if result is None:
        node.near_cube |= push.met_cube
        result = _through_workspace(graph, tensor, moves)
    if not node.near_cube:
        result.piece = result.piece or _piece(graph, node, result, moves)
    return result


def _varies_along(node: Node, dim: Dim) -> bool:
    free = node.free
    return any(axis in free for axis in leaves(dim))


def _through_workspace(graph: Graph, tensor: Tensor, moves: Moves) -> Node:
    """Stores the tensor in the order in which it is computed, or else with each moved run contiguous."""
    node = tensor.node
    layout = node.free
    if not all(_is_run(run, layout) for run, _ in moves):
        needed = [*node.free, *(axis for run, _ in moves for axis in run)]
        layout = tuple(axis for axis in dict.fromkeys([*flat(tensor.dims), *needed]) if axis in needed)
    result = _Push(graph, through_reductions=False).run(graph.spill(node, layout), moves)
    assert result is not None
    return result


def _is_run(run: Dim, layout: Dim) -> bool:
    return run[0] in layout and layout[layout.index(run[0]) :][: len(run)] == run


def _piece(graph: Graph, node: Node, result: Node, moves: Moves) -> Piece | None:
    (run, index), *others = moves or [((), 0)]
    if others or len(run) != 1 or isinstance(index, Node):
        return None
    steps, start = graph.space.linear(index)
    if list(steps.values()) != [1] or (into := next(iter(steps))) in node.free or into not in result.free:
        return None
    return Piece(node, run[0], into, start)


def _moves(graph: Graph, node: Node, moved: Sequence[tuple[Dim, Scalar]]) -> Moves:
    """An index for each leaf, as far as the indices can be taken apart."""
    while True:
        moves = [move for dim, index in moved for move in _take_apart(graph, leaves(dim), index)]
        if not any(axis.parts for run, _ in moves for axis in run):  # taking apart may have cut the tensor's own axes
            return tuple(move for move in moves if isinstance(move[1], Node) or _varies_along(node, move[0]))


def _take_apart(graph: Graph, dim: Dim, index: Scalar) -> list[tuple[Dim, Scalar]]:
    moves: list[tuple[Dim, Scalar]] = []
    end = len(dim)
    for cut in range(end - 1, 0, -1):
        if not isinstance(index, Node) and (halves := divide(graph, index, extent(dim[cut:end]))):
            index, inner = halves
            moves.append((dim[cut:end], inner))
            end = cut
    return [(dim[:end], index), *reversed(moves)]


def divide(graph: Graph, index: Size, by: Size) -> tuple[Size, Size] | None:
    """The quotient and the remainder of an index, if both are linear once some axis is cut."""
    steps, start = graph.space.linear(index)
    for axis, step in steps.items():
        inner = exact_quotient(by, maximum(step, -step))
        outer = None if inner is None or inner == 1 or axis.whole else exact_quotient(axis.size, inner)
        if inner is not None and outer is not None and outer not in (0, 1):
            graph.space.cut(axis, outer, inner)
    quotient: Size = 0
    within: dict[Axis, Size] = {}
    for axis, step in graph.space.linear(index)[0].items():
        if (times := exact_quotient(step, by)) is None:
            within[axis] = step
        else:
            quotient += times * coordinate((axis,))
    low, high = reach(within)
    if not at_most(mod(start + low, by) + high - low + 1, by):
        return None
    remainder = mod(start + low, by) - low
    for axis, step in within.items():
        remainder += step * coordinate((axis,))
    return quotient + floordiv(start + low, by), remainder


class _RefusedError(Exception):
    """The indices cannot be pushed through some node."""


class _Push:
    """Copies a node and its producers with some coordinates replaced. `MAX_COPIED` bounds the recursion too."""

    def __init__(self, graph: Graph, through_reductions: bool) -> None:
        self.graph = graph
        self.through_reductions = through_reductions
        self.met_cube = False
        self._copies: dict[tuple[Node, Moves], Node] = {}
        self._budget = MAX_COPIED

    def run(self, node: Node, moves: Moves) -> Node | None:
        made = len(self.graph.nodes)
        try:
            return self._copy(node, moves)
        except _RefusedError:
            del self.graph.nodes[made:]
            return None

    def _copy(self, node: Node, moves: Moves) -> Node:
        moves = tuple(move for move in moves if _varies_along(node, move[0]))
        if not moves:
            return node
        if spill := self.graph.spill_of(node):
            return self._copy(self.graph.load(spill, leaves(spill.layout)), moves)
        if (node, moves) not in self._copies:
            self._budget -= 1
            self.met_cube = node.kind in CUBE_KINDS or (node.near_cube and node.kind != "load")
            whole_runs = all(axis in node.free for run, _ in moves for axis in run)
            if self._budget < 0 or self.met_cube or not whole_runs:
                raise _RefusedError
            copy = self._copies[node, moves] = self._rebuild(node, moves)
            if copy.kind == node.kind:
                copy.source = node.source
        return self._copies[node, moves]

    def _rebuild(self, node: Node, moves: Moves) -> Node:
        match node.kind:
            case "load":
                return self._load(node, moves)
            case "size":
                index, lookups = self._substitute(node.detail, moves)
                if lookups:
                    raise _RefusedError
                return self.graph.node(index, node.dtype)
            case "reduce":
                if not self.through_reductions or node.source in self.graph.unique:
                    raise _RefusedError
                self.graph.copied.add(node.source)
                over = [self._rebind(axis, node, moves) for axis in leaves(node.bound)]
                inner = self._copy(node.operands[0], moves + tuple(move for _, own in over for move in own))
                return self.graph.reduce(node.detail, inner, tuple(axis for axis, _ in over), node.dtype)
            case "concat":
                return self._concat(node, moves)
        return self.graph.apply(node.kind, *(self._copy(x, moves) for x in node.operands), dtype=node.dtype)

    def _axes(self, node: Node, moves: Moves) -> Dim:
        """The axes of the copy, in the order of those that they replace."""
        replacing = {axis: index for run, index in moves for axis in run}
        axes: list[Axis] = []
        for axis in node.free:
            index = replacing.get(axis)
            axes += [axis] if index is None else index.free if isinstance(index, Node) else self._steps(index)
        return tuple(dict.fromkeys(axes))

    def _steps(self, index: Size) -> dict[Axis, Size]:
        return self.graph.space.linear(index)[0]

    def _rebind(self, axis: Axis, node: Node, moves: Moves) -> tuple[Axis, Moves]:
        """An axis that the node consumes, or a new one if the copy is to vary along it."""
        if axis not in self._axes(node, moves):
            return axis, ()
        other = self.graph.space.axis(axis.size, axis.whole)
        return other, (((axis,), coordinate((other,))),)

    def _substitute(self, index: Size, moves: Moves) -> tuple[Size, list[tuple[Node, Size, Size]]]:
        """The new index, and the data that it grows by, each with a step and a bound."""
        steps, result = self.graph.space.linear(index)
        lookups: list[tuple[Node, Size, Size]] = []
        for run, position in moves:
            own = [steps.pop(axis, 0) for axis in run]
            if any(outer != inner * axis.size for outer, inner, axis in zip(own, own[1:], run[1:], strict=False)):
                raise _RefusedError
            if not isinstance(position, Node):
                result += own[-1] * position
            elif own[-1] != 0:
                lookups.append((position, own[-1], extent(run)))
        for axis, step in steps.items():
            result += step * coordinate((axis,))
        return result, lookups

    def _load(self, node: Node, moves: Moves) -> Node:
        buffer, address, lookups = node.detail
        address, added = self._substitute(address, moves)
        operands = [self._copy(operand, moves) for operand in node.operands] + [index for index, _, _ in added]
        access = Access(buffer, address, lookups + tuple((step, bound) for _, step, bound in added))
        used = {*self._steps(address), *(axis for operand in operands for axis in operand.free)}
        return self.graph.add("load", node.dtype, operands, [x for x in self._axes(node, moves) if x in used], access)

    def _concat(self, node: Node, moves: Moves) -> Node:
        (into,), alongs = leaves([node.detail]), leaves(node.bound)
        others = tuple(move for move in moves if into not in move[0])
        if others != moves:
            run, index = next(move for move in moves if into in move[0])
            if len(run) > 1 or isinstance(index, Node):
                raise _RefusedError
            return self._part_of_concat(node, index, others, moves)
        if self._axes(node, moves).count(into) != 1 or any(into in self._axes(x, moves) for x in node.operands):
            raise _RefusedError
        rebound = [self._rebind(axis, node, moves) for axis in alongs]
        operands = [self._copy(x, moves + own) for x, (_, own) in zip(node.operands, rebound, strict=True)]
        bound = tuple(axis for axis, _ in rebound)
        return self.graph.add("concat", node.dtype, operands, self._axes(node, moves), into, bound)

    def _part_of_concat(self, node: Node, index: Size, others: Moves, moves: Moves) -> Node:
        """Keeps what the index reaches of each operand. Its longest step must not cross the joints unevenly."""
        steps, start = self.graph.space.linear(index)
        low, high = reach(steps)
        spans: list[tuple[Node, Axis, Size]] = []
        end: Size = 0
        for operand, along in zip(node.operands, leaves(node.bound), strict=True):
            begin, end = end, end + along.size
            if at_most(begin, start + low) and at_most(start + high + 1, end):
                return self._copy(operand, (*others, ((along,), index - begin)))
            spans.append((operand, along, begin))
        lengths = {axis: abs(step) for axis, step in steps.items() if isinstance(step, int)}
        if not steps or len(lengths) < len(steps):
            raise _RefusedError
        into = max(lengths, key=lambda axis: lengths[axis])
        step = steps.pop(into)
        low, high = reach(steps)
        if not at_most(1, step) or any(into in self._axes(x, others) for x in node.operands):
            raise _RefusedError
        operands: list[Node] = []
        bound: list[Axis] = []
        cuts = [0, *(self._steps_before(begin - start, step, low, high, into) for _, _, begin in spans[1:]), into.size]
        for (operand, along, begin), first, stop in zip(spans, cuts, cuts[1:], strict=False):
            if stop != first:
                bound.append(self.graph.space.axis(stop - first, whole=True))
                own = index + step * (coordinate((bound[-1],)) + first - coordinate((into,))) - begin
                operands.append(self._copy(operand, (*others, ((along,), own))))
        into.whole = True
        return self.graph.add("concat", node.dtype, operands, self._axes(node, moves), into, tuple(bound))

    @staticmethod
    def _steps_before(joint: Size, step: Size, low: Size, high: Size, axis: Axis) -> Size:
        """How many steps along the axis stay before a joint, when the other axes add from `low` to `high`."""
        counts = [minimum(maximum(floordiv(joint - x + step - 1, step), 0), axis.size) for x in (low, high)]
        if counts[0] != counts[1]:
            raise _RefusedError
        return counts[0]
