"""Tiles: the pieces of tensors that are in UB, and how each is laid out there."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from ascfuse.sizes import Size, align, at_most, product
from ascfuse.target.chips import BLOCK_BYTES
from ascfuse.target.instructions import TYPE_BYTES

Extents = Mapping[str, Size]
"""A size for each vectorized axis: either the capacity of a tile, or how much of it the current tile fills."""


class Shape(NamedTuple):
    """A row-major stack of rows, each starting on a block.

    Ordinarily a row is the last axis. In a tile that mirrors a view, it is a run of global memory, which may cover
    several axes, have gaps, and go backwards. Strides follow the capacity, so a partial tile moves nothing.
    """

    outer: tuple[str, ...]
    run: tuple[tuple[str, Size], ...]
    """The axes within a row, outermost first, each with its stride."""
    grain: int
    """Rows are padded to a multiple of this many elements."""

    @property
    def axes(self) -> tuple[str, ...]:
        return self.outer + tuple(axis for axis, _ in self.run)

    def span(self, extents: Extents) -> Size:
        """The elements from the first to the last of a row."""
        span: Size = 1
        for axis, stride in self.run:
            span = span + (extents[axis] - 1) * (-stride if at_most(stride, 0) else stride)
        return span

    def origin(self, extents: Extents) -> Size:
        """Where in a row coordinate 0 lies: not at the start, if the row runs backwards."""
        origin: Size = 0
        for axis, stride in self.run:
            if at_most(stride, 0):
                origin = origin - (extents[axis] - 1) * stride
        return origin

    def pitch(self, capacity: Extents) -> Size:
        return align(self.span(capacity), self.grain)

    def elements(self, capacity: Extents) -> Size:
        return product(capacity[axis] for axis in self.outer) * self.pitch(capacity)

    def strides(self, capacity: Extents) -> dict[str, Size]:
        strides = dict(self.run)
        stride = self.pitch(capacity)
        for axis in reversed(self.outer):
            strides[axis] = stride
            stride = stride * capacity[axis]
        return strides

    def used(self, capacity: Extents, extents: Extents) -> Size:
        """How many leading elements hold all of the current tile. Padding among them holds garbage."""
        if self.outer:
            return extents[self.outer[0]] * self.strides(capacity)[self.outer[0]]
        return self.span(extents) + self.origin(capacity) - self.origin(extents)


@dataclass(eq=False)
class Tile:
    """A piece of UB. Successive values share one where an instruction works in place."""

    name: str
    shape: Shape
    bits: int
    """Per element: 1 for a mask, and a whole block for a tile that `Brcb` has expanded."""
    depth: int
    """How many loops are around its definition."""
    spare: int = 0
    """Bytes beyond its shape."""
    queue: str | None = None
    """The queue that it is part of, if a copy reads or writes it."""
    readers: float = 0
    """While planning: the uses still to come."""

    @property
    def is_expanded(self) -> bool:
        return self.bits == 8 * BLOCK_BYTES


@dataclass(eq=False)
class Value:
    """A tile, read as some type."""

    tile: Tile
    dtype: str
    expanded: Value | None = field(default=None, repr=False)
    """The same with each element repeated over a block, once someone has needed that."""

    @property
    def shape(self) -> Shape:
        return self.tile.shape

    @property
    def axes(self) -> tuple[str, ...]:
        return self.tile.shape.axes

    @property
    def bits(self) -> int:
        return 8 * TYPE_BYTES[self.dtype] if self.dtype != "i1" else 1


class Scalar(NamedTuple):
    """A number that the scalar unit has."""

    number: float | Size
    dtype: str
    axis: str | None = None
    """If given, the position of the loop over this axis is added."""
    stride: tuple[Shape, str] | None = None
    """If given, the number is multiplied by this shape's stride along this axis."""


Operand = Value | Scalar
