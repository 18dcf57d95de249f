"""Which views the cube loads directly, and how to lay out in workspace the operands that it cannot.

The cube copies matrices whose rows are contiguous, at any pitch, and transposes them on the way to L0. Every other
axis is looped over, so it may have any stride. A convolution needs the channels of both factors contiguous.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from xdsl.ir import SSAValue

from ascfuse.dialects import asc
from ascfuse.dialects.asc.cube import Conv2dOp, Slide
from ascfuse.sizes import Size, align, at_most, bounds, product, row_major
from ascfuse.target.chips import Chip

ACCUMULATORS = {"f16": "f32", "bf16": "f32", "f32": "f32", "i8": "i32"}
"""The types that the cube multiplies, and what it sums them in."""

MAX_STRIDE = 63
MAX_SPAN = 255
MAX_TAPS = 128
MAX_PATCH = 5600
"""Pixels under 16 x 16 windows. With this many and `MAX_TAPS`, the smallest tile still fits in L1 twice."""


class Staging(NamedTuple):
    """A workspace buffer for an operand, and the view through which it is stored and then loaded."""

    shape: tuple[Size, ...]
    strides: tuple[Size, ...]
    """One for each axis of the operand, in the order of its type."""


def staging(op: asc.CubeOp, operand: SSAValue, sizes: Mapping[str, Size]) -> Staging | None:
    """How a factor must be written to workspace first, or None if it is a load that the cube can make itself."""
    if isinstance(operand.owner, asc.LoadOp) and is_loadable(op, operand.owner, sizes):
        return None
    return layout_for(op, operand, sizes)


def own_axes(op: asc.CubeOp, factor: SSAValue) -> list[str]:
    """The axes of the result that only this factor has: its side of the product's matrix."""
    other = op.operands[factor is op.operands[0]]
    return [axis for axis in asc.axes_of(factor) if axis in asc.axes_of(op.result) and axis not in asc.axes_of(other)]


def span(slide: Slide, sizes: Mapping[str, Size]) -> Size:
    """How much of the image one window covers."""
    return (sizes[slide.window] - 1) * slide.dilation + 1


def has_3d_load(slides: Sequence[Slide], sizes: Mapping[str, Size]) -> bool:
    """Whether the fields of the 3D load hold a convolution, and every window meets the image."""
    for slide in slides:
        length = span(slide, sizes)
        if not isinstance(length, int) or length > MAX_SPAN or slide.stride > MAX_STRIDE:
            return False
        if not (at_most(slide.before, length - 1) and at_most(slide.after, length - 1)):
            return False
        if bounds(sizes[slide.image])[0] < 1 and not at_most(slide.before + slide.after, length - 1):
            return False
    taps = product(sizes[slide.window] for slide in slides)
    patch = product(15 * slide.stride + span(slide, sizes) for slide in slides)
    return taps != 1 and at_most(taps, MAX_TAPS) and at_most(patch, MAX_PATCH)


def is_loadable(op: asc.CubeOp, load: asc.LoadOp, sizes: Mapping[str, Size]) -> bool:
    """Whether the view has contiguous rows. If those of both factors run along the sum, the weight picks the axis."""
    if not _has_rows(op, load, sizes):
        return False
    weight = op.operands[1].owner
    if not isinstance(weight, asc.LoadOp) or not _has_rows(op, weight, sizes):
        return True
    mine, wanted = ({x for x in op.over.data if v.stride_of[x] == 1 and sizes[x] != 1} for v in (load, weight))
    return not mine or not wanted or bool(mine & wanted)


def _has_rows(op: asc.CubeOp, load: asc.LoadOp, sizes: Mapping[str, Size]) -> bool:
    strides = {axis: stride for axis, stride in load.stride_of.items() if sizes[axis] != 1}
    walked = [*own_axes(op, load.result), *op.summed[0], *op.summed[1]]
    along = [strides[axis] for axis in (op.over.data if op.made else walked) if axis in strides]
    return (not along or 1 in along) and not any(at_most(strides[x], 0) for x in walked if x in strides)


def layout_for(op: asc.CubeOp, factor: SSAValue, sizes: Mapping[str, Size]) -> Staging:
    """Batches outermost, then the factor's own axes and the summed ones, each group in one run.

    A matmul takes either group last, so the one that the factor's type lists last stays there.
    """
    axes = asc.axes_of(factor)
    other = op.operands[factor is op.operands[0]].owner
    over = list(op.over.data)
    if isinstance(other, asc.LoadOp) and _has_rows(op, other, sizes):
        over.sort(key=lambda axis: bounds(other.stride_of[axis])[::-1], reverse=True)
    own = own_axes(op, factor)
    if isinstance(op, Conv2dOp):
        groups = [own + [axis for axis in op.image.data + op.window.data if axis in axes], over]
    else:
        last = next((axis for axis in reversed(axes) if axis in own + over and sizes[axis] != 1), None)
        groups = [over, own] if last in own else [own, over]
    outer = [axis for axis in axes if axis not in groups[0] + groups[1]] + groups[0]
    row = row_major([1, *(sizes[axis] for axis in groups[1])])
    line = Chip.sector_bytes // asc.element_bytes(asc.dtype_of(factor))
    shape = (*(sizes[axis] for axis in outer), align(row[0], line) if at_most(8 * line, row[0]) else row[0])
    strides = dict(zip(outer + groups[1], row_major(shape)[:-1] + row[1:], strict=True))
    return Staging(shape, tuple(strides[axis] for axis in axes))
