"""Sums of products that are work for the cube: matrix products and convolutions."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from xdsl.ir.affine import AffineDimExpr

from ascfuse.analysis.cube import ACCUMULATORS
from ascfuse.dialects.asc import BITS, FLOATS
from ascfuse.dialects.linalg import Structured
from ascfuse.passes.import_linalg import layout, scalars
from ascfuse.passes.import_linalg.axes import Axis, Dim, coordinate, flat, leaves
from ascfuse.passes.import_linalg.nodes import Graph, Node, Tensor
from ascfuse.sizes import Size, le, total


class Window(NamedTuple):
    """One direction of a convolution, along the dimension of the image at `position`."""

    position: int
    image: Axis
    window: Axis
    output: Axis
    stride: int
    dilation: int
    before: Size = 0
    after: Size = 0


class Product(NamedTuple):
    """The detail of a cube node. Its operands are the two factors, then an offset for each name."""

    over: Dim
    offsets: tuple[str, ...]
    windows: tuple[Window, ...]


def windows_of(graph: Graph, view: Structured, image: Tensor, loops: list[Dim]) -> list[Window]:
    """The two directions in which a reduction loop slides over the first input. Gives their loops whole axes."""
    indices = view.maps[0].results
    sliding = [(position, index) for position, index in enumerate(indices) if not isinstance(index, AffineDimExpr)]
    if len(sliding) != 2 or len(view.inputs) < 2 or len(view.inits) != 1 or 0 in image.shape:
        return []
    windows: list[Window] = []
    taken = [index.position for index in indices if isinstance(index, AffineDimExpr)]
    for position, index in sliding:
        used = sorted(index.used_dims(), key=lambda loop: view.iterators[loop])
        if [view.iterators[loop] for loop in used] != ["parallel", "reduction"] or set(used) & set(taken):
            return []
        taken += used
        for loop in used:
            loops[loop] = loops[loop] or (graph.space.axis(1),)
            loops[loop][0].whole = True
        output, window = (loops[loop][0] for loop in used)
        reached = scalars.affine(graph, index, [coordinate(loop) for loop in loops])
        steps, start = ({}, 1) if isinstance(reached, Node) else graph.space.linear(reached)
        stride, dilation = steps.get(output), steps.get(window)
        if start != 0 or not isinstance(stride, int) or not isinstance(dilation, int) or min(stride, dilation) < 1:
            return []
        axis = graph.space.axis(image.shape[position], whole=True)
        windows.append(Window(position, axis, window, output, stride, dilation))
    if all(x.window.size == x.stride == 1 and x.output.size == x.image.size for x in windows):
        return []  # a matrix product
    graph.space.keep_apart([*flat(loops), *(window.image for window in windows)])
    return windows


def contract(graph: Graph, term: Node, over: Dim, order: Dim, windows: Sequence[Window] = ()) -> Node | None:
    """The sum of a term as a cube op, if it is one. `order` lists the axes that the result may have."""
    if term.kind != "mul":
        return None
    (a, a_offset), (b, b_offset) = (_factor(operand, over) for operand in term.operands)
    windows = [
        x._replace(image=leaves([x.image])[0], window=leaves([x.window])[0], output=leaves([x.output])[0])
        for x in windows
    ]
    if windows and any(x.image in b.free for x in windows):
        a, a_offset, b, b_offset = b, b_offset, a, a_offset
    if a.dtype != b.dtype and {a.dtype, b.dtype, term.dtype} <= {"f16", "bf16", "f32"}:
        a, b = graph.cast(a, term.dtype), graph.cast(b, term.dtype)
    if a.dtype != b.dtype or a.dtype not in ACCUMULATORS or term.dtype not in (*ACCUMULATORS, "i16", "i32"):
        return None
    over = tuple(axis for axis in leaves(over) if all(axis is not x.window for x in windows))
    if not all(axis in a.free and axis in b.free for axis in over):
        return None
    if windows:
        if any(x.image in b.free or x.window in a.free or x.output in a.free + b.free for x in windows):
            return None
        a, windows = _unpadded(graph, a, a_offset, b, windows)
        a, b = _along(graph, a, [x.image for x in windows]), _along(graph, b, [x.window for x in windows])
    else:
        # Rows alone or columns alone, outside a named matrix product, are mostly part of a norm or a depthwise
        # convolution. Those are best left to the vector cores, fused with their neighbours.
        sides = bool(set(a.free) - set(b.free)) + bool(set(b.free) - set(a.free))
        if "depthwise" in graph.op.name or sides < (2 if graph.op.name == "linalg.generic" else 1):
            return None
    made = [*a.free, *b.free, *(x.output for x in windows)]
    offsets = {name: x for name, x in (("input_offset", a_offset), ("weight_offset", b_offset)) if x}
    if any(
        axis not in a.free + b.free or any(axis is x.image for x in windows)
        for x in offsets.values()
        for axis in x.free
    ):
        return None
    bound = (*over, *(axis for x in windows for axis in (x.image, x.window)))
    for axis in (axis for x in windows for axis in (x.image, x.window, x.output)):
        axis.whole = True
    a.near_cube = b.near_cube = True
    return graph.add(
        "conv2d" if windows else "matmul",
        term.dtype,
        [a, b, *offsets.values()],
        [axis for axis in leaves(order) if axis in made],
        Product(over, tuple(offsets), tuple(windows)),
        bound,
    )


def _factor(node: Node, over: Dim) -> tuple[Node, Node | None]:
    """A factor before it was widened, and its zero point."""
    offset = None
    if node.kind == "sub" and node.dtype not in FLOATS and not set(node.operands[1].free) & set(leaves(over)):
        node, offset = node.operands
    if node.kind == "cast":
        source = node.operands[0].dtype
        if source != "i1" and (source in FLOATS) == (node.dtype in FLOATS) and BITS[source] < BITS[node.dtype]:
            node = node.operands[0]
    return node, offset


def _unpadded(
    graph: Graph, image: Node, offset: Node | None, weight: Node, windows: list[Window]
) -> tuple[Node, list[Window]]:
    """Folds padding that adds nothing to the sum into the windows."""
    nothing = 0 if offset is None else offset.detail if offset.kind == "constant" else None
    while image.kind == "concat":
        pieces = list(zip(image.operands, leaves(image.bound), strict=True))
        inner = [i for i, (piece, _) in enumerate(pieces) if piece.kind != "constant" or piece.detail != nothing]
        which = next((i for i, x in enumerate(windows) if (x.image,) == leaves([image.detail])), None)
        if which is None or len(inner) != 1:
            break
        (piece, along), old = pieces[inner[0]], windows[which]
        if along in weight.free or any(along in (x.image, x.window, x.output) for x in windows):
            break
        before, after = (total(x.size for _, x in side) for side in (pieces[: inner[0]], pieces[inner[0] + 1 :]))
        windows[which] = old._replace(image=along, before=old.before + before, after=old.after + after)
        image = piece
    for x in windows:
        last = (x.output.size - 1) * x.stride + (x.window.size - 1) * x.dilation
        fits = le(last + 1, x.before + x.image.size + x.after)
        layout.require_in_loops(graph, fits, [x.output], "the window of the convolution leaves the image")
    return image, windows


def _along(graph: Graph, node: Node, axes: Sequence[Axis]) -> Node:
    """The node with all these axes, as a convolution needs even those of size 1."""
    missing = [axis for axis in axes if axis not in node.free]
    if not missing:
        return node
    if node.kind == "load" and all(axis.size == 1 for axis in missing):
        return graph.add("load", node.dtype, node.operands, [*node.free, *missing], node.detail)
    return graph.add("broadcast", node.dtype, [node], [*node.free, *missing])
