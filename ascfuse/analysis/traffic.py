"""Rough figures for choices that come before tiling: how large things are, and in which order memory holds them."""

from __future__ import annotations

import functools
import math
from collections.abc import Iterable, Mapping, Sequence
from typing import cast

from xdsl.ir import Operation, SSAValue

from ascfuse.analysis.graph import tensor_of, tensor_operands, whole_axes
from ascfuse.dialects import asc
from ascfuse.sizes import Size, align, bounds, symbols_in, value_of

TYPICAL = 128
"""What a symbol is taken to be. A guess only ever changes speed."""

SPARE_TILES = 4
"""The f32 temporaries that shuffles, broadcasts and reductions may add to a kernel's own values."""


@functools.lru_cache(maxsize=4096)
def typical(size: Size) -> int:
    if isinstance(size, int):
        return size
    return value_of(size, dict.fromkeys(symbols_in(size), TYPICAL))


def typical_count(axes: Iterable[str], sizes: Mapping[str, Size]) -> int:
    return math.prod(typical(sizes[axis]) for axis in axes)


def typical_bytes(tensor: SSAValue, sizes: Mapping[str, Size]) -> int:
    return typical_count(asc.axes_of(tensor), sizes) * asc.element_bytes(asc.dtype_of(tensor))


def least_count(axes: Iterable[str], sizes: Mapping[str, Size]) -> int:
    """The fewest points that the axes can span, if they span any."""
    return math.prod(int(max(bounds(sizes[axis])[0], 1)) for axis in axes)


def is_static(axes: Iterable[str], sizes: Mapping[str, Size]) -> bool:
    return all(isinstance(sizes[axis], int) for axis in axes)


def view_order(view: asc.ViewOp, sizes: Mapping[str, Size]) -> tuple[str, ...]:
    """The axes along which a view moves, from the longest step to the shortest."""
    steps = {axis: abs(typical(stride)) for axis, stride in view.stride_of.items() if stride != 0 and sizes[axis] != 1}
    return tuple(sorted(steps, key=lambda axis: -steps[axis]))


def families(ops: Sequence[Operation], sizes: Mapping[str, Size]) -> dict[str, str]:
    """For each axis, one that stands for it and for all that concats and splits tie it to."""
    family = {axis: axis for axis in sizes}
    for op in ops:
        if tied := [family[axis] for axis in whole_axes(op)]:
            family = {axis: tied[-1] if head in tied else head for axis, head in family.items()}
    return family


def layout_order(ops: Sequence[Operation], sizes: Mapping[str, Size]) -> tuple[str, ...]:
    """All the axes, in the order that most of the traffic has in memory. Pieces lie beside the axis that they join."""
    family = families(ops, sizes)
    weights: dict[tuple[str, ...], int] = {}
    for op in ops:
        if isinstance(op, asc.ViewOp):
            own = tuple(dict.fromkeys(family[axis] for axis in view_order(op, sizes)))
            weights[own] = weights.get(own, 0) + typical_bytes(op.tensor, sizes)
    order: list[str] = []
    for own in sorted(weights, key=lambda own: -weights[own]):
        place = len(order)
        for axis in reversed(own):
            if axis not in order:
                order.insert(place, axis)
            place = order.index(axis)
    places = {axis: place for place, axis in enumerate(order)}
    return tuple(sorted(sizes, key=lambda axis: places.get(family[axis], -1)))


class Footprint:
    """A generous estimate of the UB that some ops need, for telling which templates are sure to fit."""

    def __init__(self, ops: Sequence[Operation], order: Sequence[str]) -> None:
        self.order = order
        self.views = [op.tensor for op in ops if isinstance(op, asc.ViewOp)]
        self.spaces = list(dict.fromkeys(asc.axes_of(tensor_of(op)) for op in ops))
        live: set[SSAValue] = set()
        self.peak = 0
        for op in reversed(ops):
            live.update(x for x in tensor_operands(op) if not isinstance(x.owner, asc.ViewOp | asc.ConstantOp))
            self.peak = max(self.peak, len(live))
            live.difference_update(op.results)

    def bytes(self, tile: Mapping[str, int]) -> int:
        """With tiles of this extent along the axes given, and of 1 along the others."""
        counts: dict[tuple[str, ...], int] = {}
        for space in self.spaces:
            *outer, last = [tile[axis] for axis in self.order if axis in space and axis in tile] or [1]
            counts[space] = math.prod(outer) * cast(int, align(last, 16))
        copies = sum(2 * counts[asc.axes_of(view)] * asc.element_bytes(asc.dtype_of(view)) for view in self.views)
        return copies + 4 * (self.peak + SPARE_TILES) * max(counts.values(), default=0)
