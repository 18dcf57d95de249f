"""Which views the cube loads directly, and how to lay out in workspace the operands that it cannot.

The cube copies matrices whose rows are contiguous, at any pitch, and transposes them on the way to L0. Every other
axis is looped over, so it may have any stride. A convolution needs the channels of both factors contiguous.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from xdsl.ir import SSAValue

from ascfuse.dialects import asc
from ascfuse.sizes import Size, align, at_most, bounds, row_major

ALIGNMENT = 128
"""Rows that start on a multiple of this many bytes cost no more than their length."""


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


def is_loadable(op: asc.CubeOp, load: asc.LoadOp, sizes: Mapping[str, Size]) -> bool:
    strides = {axis: stride for axis, stride in load.stride_of.items() if sizes[axis] != 1}
    over = [axis for axis in op.over.data if axis in strides]
    own = [axis for axis in own_axes(op, load.result) if axis in strides]
    if isinstance(op, asc.Conv2dOp):
        walked = [*over, *own, *op.image.data, *op.window.data]
        contiguous = not over or any(strides[axis] == 1 for axis in over)
    else:
        walked = over + own
        contiguous = not walked or any(strides[axis] == 1 for axis in walked)
        if isinstance(other := op.operands[1].owner, asc.LoadOp) and load.result is op.operands[0]:
            # Both factors walk the same axis of the sum fastest, and the weight says which.
            wanted = [axis for axis in over if other.stride_of[axis] == 1]
            contiguous &= not wanted or all(strides[axis] != 1 or axis in wanted for axis in over)
    return contiguous and not any(_may_stand_or_reverse(strides[axis]) for axis in walked if axis in strides)


def _may_stand_or_reverse(stride: Size) -> bool:
    return stride == 0 or bounds(stride)[0] < 0


def layout_for(op: asc.CubeOp, factor: SSAValue, sizes: Mapping[str, Size]) -> Staging:
    """Batches outermost, then the factor's own axes and the summed ones, each group in one run.

    A matmul takes either group last, so the one that the factor's type lists last stays there.
    """
    axes = asc.axes_of(factor)
    other = op.operands[factor is op.operands[0]].owner
    over = _by_stride(op.over.data, other.stride_of) if isinstance(other, asc.LoadOp) else list(op.over.data)
    own = own_axes(op, factor)
    if isinstance(op, asc.Conv2dOp):
        groups = [own + [axis for axis in op.image.data + op.window.data if axis in axes], over]
    else:
        last = next((axis for axis in reversed(axes) if axis in own + over and sizes[axis] != 1), None)
        groups = [over, own] if last in own else [own, over]
    outer = [axis for axis in axes if axis not in groups[0] + groups[1]] + groups[0]
    row = row_major([1, *(sizes[axis] for axis in groups[1])])
    line = ALIGNMENT // asc.element_bytes(asc.dtype_of(factor))
    shape = (*(sizes[axis] for axis in outer), align(row[0], line) if at_most(8 * line, row[0]) else row[0])
    strides = dict(zip(outer + groups[1], row_major(shape)[:-1] + row[1:], strict=True))
    return Staging(shape, tuple(strides[axis] for axis in axes))


def _by_stride(axes: Sequence[str], strides: Mapping[str, Size]) -> list[str]:
    """The axes from the longest step to the shortest, as far as that is known."""
    return sorted(axes, key=lambda axis: bounds(strides[axis])[::-1], reverse=True)
