"""Reshapes, slices and joins of tensors."""

from __future__ import annotations

from collections.abc import Sequence

from ascfuse.passes.import_linalg import scalars
from ascfuse.passes.import_linalg.axes import Axis, Dim, coordinate, extent, flat, leaves, reach
from ascfuse.passes.import_linalg.nodes import Graph, Node, Scalar, Tensor
from ascfuse.passes.import_linalg.views import Index, read
from ascfuse.sizes import Size, at_most, le, maximum, product, total


def reshape(graph: Graph, tensor: Tensor, shape: Sequence[Size]) -> Tensor:
    """Regroups the axes, run by run. A run whose factors do not fit the new sizes gets new axes."""
    graph.symbols.equate(product(tensor.shape), product(shape), "the numbers of elements", graph.op)
    if 0 in shape or 0 in tensor.shape:
        return graph.filled(graph.constant(0, tensor.node.dtype), shape)
    runs: list[Dim] = []
    indices: list[Index] = []
    dims: list[Dim] = []
    for run, sizes in _matching_runs(flat(tensor.dims), shape):
        own = graph.space.regroup(run, sizes)
        if own is None:
            own = graph.space.dims(sizes)
            runs.append(run)
            indices.append(coordinate(flat(own)))
        dims += own
    if not runs:
        return Tensor(tensor.node, tuple(dims), tensor.elements)
    graph.space.keep_apart(flat(dims))
    kept = [(axis,) for axis in flat(tensor.dims) if axis not in flat(runs)]
    return Tensor(read(graph, Tensor(tensor.node, (*kept, *runs)), [*kept, *indices]), tuple(dims))


def _matching_runs(axes: Dim, shape: Sequence[Size]) -> list[tuple[Dim, Sequence[Size]]]:
    """Cuts both lists wherever the elements before the cut, or after it, are equally many."""
    before = {extent(axes[:i]): i for i in range(len(axes))}
    after = {extent(axes[i:]): i for i in range(len(axes))}
    cuts = [(0, 0)]
    for j in range(1, len(shape)):
        i = before.get(product(shape[:j]), after.get(product(shape[j:]), 0))
        if i > cuts[-1][0]:
            cuts.append((i, j))
    ends = [*cuts[1:], (len(axes), len(shape))]
    return [(axes[start[0] : end[0]], shape[start[1] : end[1]]) for start, end in zip(cuts, ends, strict=True)]


def require_in_loops(graph: Graph, condition: Size, loops: Sequence[Axis], message: str) -> None:
    """The condition must hold, unless one of the loops is empty."""
    for axis in loops:
        condition = maximum(condition, le(axis.size, 0))
    graph.symbols.require(condition, message, graph.op)


def extract(graph: Graph, tensor: Tensor, indices: Sequence[Index], loops: Sequence[Dim]) -> Node:
    """Reads inside some loops, and has the host check that linear indices stay in the tensor.

    Only its own loops excuse an index by being empty: the load is hoisted out of the others.
    """
    if any(axis.size == 0 for loop in loops for axis in loop):
        return graph.constant(0, tensor.node.dtype)
    for size, index in zip(tensor.shape, indices, strict=True):
        if not isinstance(index, tuple | Node):
            steps, start = graph.space.linear(index)
            low, high = reach(steps)
            inside = le(0, start + low) * le(start + high + 1, size)
            plain = start == 0 and list(steps.values()) == [1]  # then `inside` holds for an empty loop too
            require_in_loops(graph, inside, [] if plain else [*steps], f"an index leaves a dimension of size {size}")
    return read(graph, tensor, indices)


def slice_of(
    graph: Graph, tensor: Tensor, offsets: Sequence[Scalar], shape: Sequence[Size], steps: Sequence[Size]
) -> Tensor:
    """Slices of one dimension that are equally long get the same axis."""
    dims: list[Dim] = []
    indices: list[Index] = []
    for dim, offset, size, step in zip(tensor.dims, offsets, shape, steps, strict=True):
        whole = offset == 0 and step == 1 and size == extent(dim)
        own = dim if whole else graph.slice_dims.get((leaves(dim), size))
        if own is None or (not whole and set(leaves(own)) & set(flat([*dims, *tensor.dims]))):
            own = graph.slice_dims[leaves(dim), size] = graph.space.dims([size])[0]
        dims.append(own)
        indices.append(own if whole else scalars.integer(graph, "add", offset, coordinate(own) * step))
    graph.space.keep_apart(flat(dims))
    return Tensor(extract(graph, tensor, indices, dims), tuple(dims))


def concat(graph: Graph, tensors: Sequence[Tensor], position: int) -> Tensor:
    shape = list(tensors[0].shape)
    for tensor in tensors:
        for i, (a, b) in enumerate(zip(shape, tensor.shape, strict=True)):
            if i != position:
                graph.symbols.equate(a, b, "the sizes that are not joined", graph.op)
    pieces = [tensor for tensor in tensors if tensor.shape[position] != 0]
    if len(pieces) < 2 or 0 in shape[:position] + shape[position + 1 :]:
        shape[position] = total(tensor.shape[position] for tensor in tensors)
        return pieces[0] if len(pieces) == 1 else graph.filled(tensors[0].node, shape)
    shape[position] = total(tensor.shape[position] for tensor in pieces)
    into = graph.space.axis(shape[position], whole=True)
    dims = tuple((into,) if i == position else dim for i, dim in enumerate(graph.space.dims(shape)))
    alongs = [graph.space.axis(tensor.shape[position], whole=True) for tensor in pieces]
    operands = [piece.node for piece in pieces]
    for i in deepest_first(pieces):
        graph.space.keep_apart([*flat(dims), alongs[i]])
        operands[i] = read(graph, pieces[i], [*dims[:position], (alongs[i],), *dims[position + 1 :]])
    used = {into, *(axis for operand in operands for axis in operand.free)}
    axes = [axis for axis in flat(dims) if axis in used]
    return Tensor(graph.add("concat", operands[0].dtype, operands, axes, into, tuple(alongs)), dims)


def deepest_first(tensors: Sequence[Tensor]) -> list[int]:
    """The order in which to read operands: where two cannot share an axis, the cheaper one then gives way."""
    return sorted(range(len(tensors)), key=lambda i: -tensors[i].node.depth)


def pad(graph: Graph, tensor: Tensor, value: Node, lows: Sequence[Size], highs: Sequence[Size]) -> Tensor:
    for position in reversed(range(len(lows))):
        sizes = (lows[position], highs[position])
        if sizes != (0, 0):
            graph.symbols.require(le(0, sizes[0]) * le(0, sizes[1]), "padding cannot be negative", graph.op)
            shapes = [(*tensor.shape[:position], size, *tensor.shape[position + 1 :]) for size in sizes]
            low, high = (graph.filled(value, shape) for shape in shapes)
            tensor = concat(graph, [low, tensor, high], position)
    return tensor


def insert(graph: Graph, part: Tensor, whole: Tensor, offsets: Sequence[Scalar], steps: Sequence[Size]) -> Tensor:
    """`whole` with a slice replaced: from the last dimension outwards, the part is joined with what is around it."""
    if 0 in part.shape:
        return whole
    rank = len(offsets)
    for i in reversed(range(rank)):
        offset, size, room = offsets[i], part.shape[i], whole.shape[i]
        if offset == 0 and steps[i] == 1 and size == room:
            continue

        def around(start: Size, length: Size, i: int = i, part: Tensor = part) -> Tensor:
            shape = [*part.shape[:i], length, *whole.shape[i + 1 :]]
            starts = [*offsets[:i], start, *[0] * (rank - i - 1)]
            return slice_of(graph, whole, starts, shape, [*steps[:i], *[1] * (rank - i)])

        if isinstance(offset, Node) or (steps[i] != 1 and size != 1):
            part = _scatter(graph, part, around(0, room), i, offset, steps[i])
        else:
            graph.symbols.require(le(0, offset) * le(offset + size, room), "the slice leaves the tensor", graph.op)
            part = concat(graph, [around(0, offset), part, around(offset + size, room - offset - size)], i)
    return part


def _scatter(graph: Graph, part: Tensor, whole: Tensor, position: int, offset: Scalar, step: Size) -> Tensor:
    """Inserts along one dimension by looking up, for each position, the element of `part` that may land there."""
    graph.symbols.require(le(1, step), "the step of an inserted slice must be positive", graph.op)
    count = part.shape[position]
    if may_be_empty := not at_most(1, count):  # then there would be nothing to look up
        shape = (*part.shape[:position], 1, *part.shape[position + 1 :])
        part = concat(graph, [part, graph.filled(graph.constant(0, part.node.dtype), shape)], position)
    distance = graph.node(scalars.integer(graph, "sub", coordinate(whole.dims[position]), offset))
    nearest = graph.apply("floordiv", distance, graph.node(step))
    index = graph.apply("min", graph.apply("max", nearest, graph.node(0)), graph.node(part.shape[position] - 1))
    lands = graph.apply("eq", graph.apply("mul", index, graph.node(step)), distance)
    if may_be_empty:
        lands = graph.apply("and", lands, graph.apply("lt", index, graph.node(count)))
    inserted = read(graph, part, [*whole.dims[:position], index, *whole.dims[position + 1 :]])
    return Tensor(graph.apply("select", lands, inserted, whole.node), whole.dims)
