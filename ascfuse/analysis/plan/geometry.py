"""The shapes that tiles take under a schedule."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence

from xdsl.ir import Operation

from ascfuse.analysis.graph import whole_axes
from ascfuse.analysis.plan.tiles import Extents, Shape
from ascfuse.analysis.schedule import Schedule
from ascfuse.analysis.traffic import typical
from ascfuse.dialects import asc
from ascfuse.sizes import Expr, Size, at_most, ceildiv, divisible, product
from ascfuse.target.chips import BLOCK_BYTES

NARROW_BYTES = 1024
"""A row shorter than this, and not of whole blocks, is copied faster with its neighbours and then shuffled."""
SMALL_BYTES = 32 * 1024
"""Unless the whole tensor is smaller than this, so that making the shuffle's table would take longer."""
GAP_BYTES = 64
"""A load reads through the gaps between elements that are at most this far apart."""
ROW_GAP_BYTES = 512
"""And between rows that are at most this far apart, if they fill half of that."""


class Geometry:
    """Knows the vectorized axes: the schedule's, and the few more that the planner makes up."""

    def __init__(self, ops: Sequence[Operation], schedule: Schedule) -> None:
        self.schedule = schedule
        self.whole = {axis: schedule.sizes[axis] for axis in schedule.layout if axis not in schedule.tiles}
        """The axes whose tile is always the same size."""
        self.shrunk: dict[str, tuple[str, int]] = {}
        """The axes that are a fraction of another."""
        self.multiple: dict[str, int] = {}
        """What the plan needs an open tile size to be a multiple of."""
        self.grain = dict.fromkeys(schedule.layout, 8)
        # An operand may be spread, in its own type, over the result's axes or over its piece of a concat.
        held = {
            (asc.axes_of(op.results[0]) + whole_axes(op), asc.dtype_of(value))
            for op in ops
            for value in (*op.results, *(op.operands if isinstance(op, asc.ElementwiseOp) else ()))
        }
        for axes, dtype in held:
            if dtype != "i1":
                for axis in self.vectorized(axes):
                    self.grain[axis] = max(self.grain[axis], BLOCK_BYTES // asc.element_bytes(dtype))

    def vectorized(self, axes: Iterable[str]) -> tuple[str, ...]:
        """Those of some axes that tiles have, in the layout's order."""
        axes = set(axes)
        return tuple(axis for axis in self.schedule.layout if axis in axes)

    def shape(self, axes: Sequence[str], dtype: str) -> Shape:
        """The ordinary shape. All types get the same one, so that instructions can run flat over several rows."""
        if not axes:
            return Shape((), (), 16)
        grain = self.grain.get(axes[-1]) or max(8, BLOCK_BYTES // asc.element_bytes(dtype))
        return Shape(tuple(axes[:-1]), ((axes[-1], 1),), grain)

    def fixed(self, size: Size, role: str = "") -> str:
        """An axis of the planner's own."""
        name = f"#{role}{size}"
        self.whole[name] = size
        return name

    def shrink(self, axis: str, by: int) -> str:
        name = f"#{axis}/{by}"
        if axis in self.whole:
            self.whole[name] = ceildiv(self.whole[axis], by)
        else:
            self.shrunk[name] = axis, by
        return name

    def require_multiple(self, axis: str, multiple: int) -> bool:
        """Makes every tile along an axis, the last included, a multiple of some size, if that is possible."""
        if axis in self.whole:
            return divisible(self.whole[axis], multiple)
        tile = self.schedule.tiles.get(axis)
        if tile is None or self.schedule.block.get(axis, tile) is not tile or axis != self.schedule.layout[-1]:
            return False  # along an outer axis, the least tile would be that many whole rows
        return divisible(self.schedule.sizes[axis], multiple) and self.require_capacity(axis, multiple)

    def require_capacity(self, axis: str, multiple: int) -> bool:
        """Makes the room for a tile along an axis a multiple of some size, if that is possible."""
        tile = self.schedule.tiles.get(axis)
        if tile is None or tile.size:
            return divisible(tile.extent if tile else self.whole[axis], multiple)
        self.multiple[axis] = max(multiple, self.multiple.get(axis, 1))
        return True

    def extents(self, tiled: Extents) -> dict[str, Size]:
        """The size of every vectorized axis, given those of the tiled ones."""
        extents = {**tiled, **self.whole}
        for name, (axis, by) in self.shrunk.items():
            if axis in extents:
                extents[name] = ceildiv(extents[axis], by)
        return extents

    def staging(
        self, axes: Sequence[str], strides: Mapping[str, Size], op: asc.ViewOp, apart: Sequence[str] = ()
    ) -> Shape:
        """The shape in which a box of a view is best copied: the ordinary one, or else one that mirrors the view.

        The axes in `apart` are copied a step at a time.
        """
        dtype, is_load = asc.dtype_of(op.tensor), not isinstance(op, asc.StoreOp)
        size = asc.element_bytes(dtype)
        rest = sorted((axis for axis in axes if axis not in apart), key=lambda axis: abs(typical(strides[axis])))
        run: list[tuple[str, Size]] = []
        dense: Size | None = 1
        for axis in rest:
            stride = strides[axis]
            distance = -stride if at_most(stride, 0) else stride
            touches = distance == dense and (is_load or distance == stride)
            reach = max(GAP_BYTES, min(2 * dense * size, ROW_GAP_BYTES)) if isinstance(dense, int) else GAP_BYTES
            is_near = is_load and isinstance(stride, int) and abs(stride) * size <= reach and dense is not None
            if not (touches or is_near):
                break
            run.insert(0, (axis, stride))
            dense = distance * self.whole[axis] if axis in self.whole else None
        ordinary = self.shape(axes, dtype)
        if tuple(run[-1:]) == ordinary.run and not (len(run) > 1 and self.is_narrow(axes[-1], op)):
            return ordinary
        if run and run[-1][0] != axes[-1] and run[-1][1] == 1 and not self.is_narrow(run[-1][0], op):
            run = run[-1:]
        outer = tuple(axis for axis in axes if axis not in dict(run))
        return Shape(outer, tuple(run), max(8, BLOCK_BYTES // size) if run else BLOCK_BYTES // size)

    def is_narrow(self, axis: str, op: asc.ViewOp) -> bool:
        """Whether rows along an axis are better copied together than one by one."""
        size = asc.element_bytes(asc.dtype_of(op.tensor))
        row = self.whole.get(axis)
        if isinstance(row, Expr):
            return axis != self.schedule.layout[-1]  # they need a shuffle either way
        everything = product(self.schedule.sizes[x] for x in asc.axes_of(op.tensor)) * size
        return (
            row is not None
            and row * size < NARROW_BYTES
            and row * size % BLOCK_BYTES != 0
            and not at_most(everything, SMALL_BYTES)
        )
