"""The tiling cases of a kernel: which axes stay whole, which are tiled, and which are dealt to the cores.

`asc-auto-tile` fills the innermost tile axis first, so one case with several tiled axes stands for all of AutoFuse's
cases that tile one of them each. What remains to choose is whether reduced axes stay whole, and what is dealt.
"""

from __future__ import annotations

import functools
import math
from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

from ascfuse.analysis.dealing import SHORTEST_RUN, AxisClass, axis_classes, worth_dealing
from ascfuse.analysis.graph import axis_ops, axis_sizes, tensor_ops, whole_axes
from ascfuse.analysis.stages import stages_of
from ascfuse.analysis.tiling_group import stage_groups
from ascfuse.analysis.traffic import (
    Footprint,
    is_static,
    layout_order,
    least_count,
    typical,
    typical_bytes,
    typical_count,
    view_order,
)
from ascfuse.dialects import asc
from ascfuse.passes.schedule import BlockSplitPass, MergeAxisPass, ReorderPass, TileSplitPass
from ascfuse.sizes import bounds, divisible
from ascfuse.target.chips import BLOCK_BYTES, Chip

FULL_TILE = 16384
"""No tile has more elements than this, so axes further out need not be vectorized."""

LEAST_BYTES = 8
"""The UB that each element of a tile takes in the simplest of kernels."""

MAX_TILED = 3
SMALL_TILE = 512
"""Inner axes that span no more elements than this are not worth tiling."""

NARROW = 32
"""A row of fewer elements than this leaves most of each vector instruction idle."""

BURST = 128
"""The elements that a transposed view should find contiguous in a tile."""


class Shape(NamedTuple):
    """A tiling case."""

    name: str
    loops: tuple[str, ...]
    layout: tuple[str, ...]
    """An axis that is among the loops too is tiled."""
    dealt: tuple[str, ...]
    always_fits: bool
    """By an estimate, which the planner has yet to confirm."""

    def schedule(self, template: asc.TemplateOp) -> None:
        """Makes the steps that give a template this shape."""
        whole = tuple(axis for axis in self.layout if axis not in self.loops)
        if self.loops:
            ReorderPass(self.loops + whole, loop_axis=self.loops[-1]).apply_to(template)
        else:
            ReorderPass(whole).apply_to(template)
        outer = {axis: axis for axis in self.loops}
        inner = {axis: axis for axis in self.layout}
        for axis in self.layout:
            if axis in self.loops:
                TileSplitPass(axis).apply_to(template)
                outer[axis], inner[axis] = _newest(template, 2)
        if template.vectorized and template.vectorized.data != tuple(inner.values()):
            ReorderPass(vectorized=tuple(inner.values())).apply_to(template)
        dealt = [outer[axis] for axis in self.dealt]
        if len(dealt) > 1:
            MergeAxisPass(tuple(dealt)).apply_to(template)
            dealt = _newest(template, 1)
        if dealt:
            BlockSplitPass(dealt[0]).apply_to(template)


def _newest(template: asc.TemplateOp, count: int) -> list[str]:
    return list(axis_ops(template))[-count:]


class Cases:
    def __init__(self, template: asc.TemplateOp, chip: Chip) -> None:
        self.chip = chip
        self.ops = ops = tensor_ops(template)
        self.sizes = sizes = axis_sizes(template)
        self.order = layout_order(ops, sizes)
        self.stages = stages_of(ops)
        self.groups = stage_groups(ops, sizes, self.order)
        self.footprint = Footprint(ops, self.order)
        self.needed = self.groups[0].n
        self.units = {axis for axis in sizes if sizes[axis] == 1}
        self.transposed: set[str] = set()
        """The axes that are innermost in a view but not in its tile, or the other way round."""
        for own in (view_order(op, sizes) for op in ops if isinstance(op, asc.ViewOp)):
            if own and own[-1] != (last := max(own, key=self.order.index)):
                self.transposed |= {own[-1], last}
        self.reduced = [axis for axis in self.order if any(axis in group.r for group in self.groups)]

    def classes(self, barriers: bool) -> list[AxisClass]:
        """What may be worth dealing. The first is for `dealing`, and any other for `splitting`."""
        classes = worth_dealing(self.ops, self.sizes, self.order, self.stages, self.chip)
        return [c for c in classes if barriers or not c.reduced] or [AxisClass((), False, False)]

    def dealing(self, dealt: AxisClass) -> Iterator[Shape]:
        """The cases that deal one class, each needing less UB than the last. Take them until one always fits."""
        rows = [axis for axis in self.reduced if axis not in dealt.axes]
        if full := bool(rows) and self.may_fit(rows):
            yield self.shape("full_load", rows, dealt)
        long_rows = full and list(self.order[-len(rows) :]) == rows  # Short ones are the other case's.
        yield (tiled := self.shape("tiled", [], dealt, rows if long_rows else self.order))
        if not any(map(whole_axes, self.ops)):  # Otherwise offsets need less.
            if (boxes := set(tiled.layout) - self.units).difference(tiled.loops):
                yield self.finished("boxes", self.units, boxes, dealt)
            yield self.finished("rows", self.units, {axis for space in self.spaces for axis in space[-1:]}, dealt)

    def splitting(self, dealt: AxisClass) -> Shape:
        """The case for when the first class has too few steps for the cores."""
        # Each tile of the kept axes takes a barrier of its own, so the few that there are go into one.
        kept = [axis for axis in self.order if axis not in dealt.axes and self.sizes[axis] != 1]
        if dealt.reduced and self.order[-1] in dealt.axes and self.may_fit(kept):
            return self.shape("split", kept, dealt)
        return self.shape("split" if dealt.reduced else "uneven", [], dealt)

    def narrow(self, classes: Sequence[AxisClass]) -> Shape | None:
        """The case for dynamic rows that turn out short and not whole blocks: many are copied as one, and turned."""
        if len(self.order) < 2 or any(map(whole_axes, self.ops)):
            return None
        long, short = self.order[-2:]
        row = self.sizes[short]
        may_be_ragged = not isinstance(row, int) and not divisible(row, BLOCK_BYTES)
        may_be_many = bounds(self.sizes[long])[1] >= 2 * NARROW
        views = [op.stride_of for op in self.ops if isinstance(op, asc.ViewOp)]
        touch = any(view.get(short) == 1 and view.get(long) == row for view in views)
        dealt = next((c for c in classes if long in c.axes), None)
        if not (may_be_ragged and may_be_many and touch and dealt and self.transposed <= {long, short}):
            return None
        shape = self.shape("narrow", [short], dealt._replace(axes=tuple(x for x in dealt.axes if x != short)))
        others = [axis for axis in shape.layout if axis != long]
        return shape._replace(layout=(*others, long)) if long in shape.layout else None

    def smallest_tile(self, whole: Collection[str], tiled: Collection[str]) -> dict[str, int]:
        """Rows are whole blocks, and transposes move squares."""
        tile = {axis: 16 for axis in self.transposed if axis in tiled} | {x: 32 for x in self.order[-1:] if x in tiled}
        return tile | {axis: least_count([axis], self.sizes) for axis in whole}

    def may_fit(self, whole: Sequence[str]) -> bool:
        tile = self.smallest_tile((*whole, *self.needed), self.order)
        least = max(math.prod(tile.get(axis, 1) for axis in space) for space in self.footprint.spaces)
        return all(self.sizes[axis] != 0 for axis in whole) and LEAST_BYTES * least <= self.chip.usable_ub_bytes

    def surely_fits(self, whole: Collection[str], tiled: Collection[str]) -> bool:
        if not is_static(whole, self.sizes) or any(self.sizes[axis] == 0 for axis in whole):
            return False
        return self.footprint.bytes(self.smallest_tile(whole, tiled)) <= self.chip.usable_ub_bytes

    def shape(self, name: str, rows: Sequence[str], dealt: AxisClass, tileable: Collection[str] | None = None) -> Shape:
        whole = {*rows, *self.needed, *self.units}
        tiled: set[str] = set()
        # The outermost axis that is dealt stays a loop, unless the cores could not share it anyway.
        shared = () if self.order[-1:] == dealt.axes and self.is_short(dealt.axes, SHORTEST_RUN) else dealt.axes[:1]

        def keep_whole(axis: str, run: Sequence[str], limit: int) -> bool:
            small = axis not in whole and axis not in shared and tiled.isdisjoint(run) and self.is_short(run, limit)
            if small and self.surely_fits({*whole, axis} - set(rows), self.order):
                whole.add(axis)
            return axis in whole

        for group in self.groups:
            for place in reversed(range(len(group.x))):
                axis, *inner = group.x[place:]
                if typical_count(inner, self.sizes) < BURST and not keep_whole(axis, group.x[place:], NARROW):
                    tiled.add(axis)
        for space in self.spaces:
            for place in reversed(range(len(space))):
                axis, *inner = space[place:]
                sharers = self.chip.vector_cores if dealt.axes and set(dealt.axes).issubset(inner) else 1
                has_room = typical_count(inner, self.sizes) < FULL_TILE * sharers
                has_room &= len(tiled.intersection(inner)) < MAX_TILED
                # Dynamic inner axes may turn out short, and a loop around them would take a few elements at a time.
                may_be_short = not is_static(inner, self.sizes) and least_count(inner, self.sizes) <= SMALL_TILE
                has_room |= may_be_short and axis not in self.transposed
                if not keep_whole(axis, space[place:], SMALL_TILE) and has_room and axis in (tileable or space):
                    tiled.add(axis)
        return self.finished(name, whole, tiled, dealt)

    def is_short(self, axes: Sequence[str], limit: int) -> bool:
        return is_static(axes, self.sizes) and typical_count(axes, self.sizes) <= limit

    def finished(self, name: str, whole: Collection[str], tiled: Collection[str], dealt: AxisClass) -> Shape:
        layout = tuple(axis for axis in self.order if axis in whole or axis in tiled)
        loops = self.loop_order([axis for axis in self.order if axis not in whole], layout, dealt)
        fits = self.surely_fits(whole, tiled)
        return Shape(name, loops, layout, tuple(x for x in loops if x in dealt.axes), fits)

    @functools.cached_property
    def spaces(self) -> list[list[str]]:
        """The widest sets of axes that values have, in the order of the layout."""
        sets = [set(space) for space in self.footprint.spaces]
        widest = [space for space in sets if not any(space < other for other in sets)]
        return [[axis for axis in self.order if axis in space and self.sizes[axis] != 1] for space in widest]

    def loop_order(self, loops: Sequence[str], layout: Sequence[str], dealt: AxisClass) -> tuple[str, ...]:
        """Innermost go the loops that would cost most by making loads repeat, so broadcast operands stay in UB."""
        loads = [op for op in self.ops if isinstance(op, asc.ViewOp) and op.results]

        def repeated_bytes(axis: str) -> int:
            tile = 1
            if axis in layout:
                tile = max(FULL_TILE // 2 // max(typical_count(layout[layout.index(axis) + 1 :], self.sizes), 1), 1)
            lacking = [op for op in loads if axis not in op.stride_of and any(x in loops for x in op.stride_of)]
            steps = 1 + typical(self.sizes[axis]) // tile
            return steps * sum(typical_bytes(op.tensor, self.sizes) for op in lacking)

        waiting = [[axis for axis in c.axes if axis in loops] for c in axis_classes(self.ops, self.sizes, self.order)]
        waiting = sorted(filter(None, waiting), key=lambda axes: axes[0] not in dealt.axes)
        order: list[str] = []
        while waiting:
            ready = (a for a in waiting if all(x in order or x not in loops for x in self.stages.outside(a[0])))
            waiting.remove(axes := next(ready, waiting[0]))
            order += sorted(axes, key=repeated_bytes)
        return tuple(order)
