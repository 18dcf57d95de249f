"""The steps that split and order axes.

A template starts as one tile: every axis is vectorized, in the order of declaration. Splitting a vectorized axis
turns the whole axes before it into loops.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from ascfuse.analysis.graph import axis_ops, tensor_ops, whole_axes
from ascfuse.dialects import asc
from ascfuse.errors import Error
from ascfuse.naming import fresh_name
from ascfuse.passes.schedule.step import Step
from ascfuse.sizes import Size, ceildiv, maximum, product


class Lists:
    """A template's `loops` and `vectorized`, open for editing until `save`."""

    def __init__(self, template: asc.TemplateOp) -> None:
        self.template = template
        self.axes = axis_ops(template)
        self.loops = list(template.loops.data) if template.loops else []
        self.vectorized = list(template.vectorized.data) if template.vectorized else []
        if not template.is_scheduled:
            self.vectorized = list(self.axes)

    def require_leaves(self, names: Sequence[str]) -> None:
        for name in names:
            if name not in self.loops + self.vectorized:
                children = " and ".join(f"@{x}" for x, op in self.axes.items() if name in op.parents)
                cause = f"has already become {children}" if children else "is neither a loop nor vectorized"
                raise Error(f"@{name} {cause}", self.axes.get(name, self.template))
            if names.count(name) > 1:
                raise Error(f"@{name} is named twice", self.axes[name])

    def loop_over(self, name: str) -> None:
        """Makes loops of a vectorized axis, and of the whole axes before it that no op needs whole."""
        if name in self.vectorized:
            before = self.vectorized[: self.vectorized.index(name)]
            needed = {axis for op in tensor_ops(self.template) for axis in whole_axes(op)}
            moved = [axis for axis in before if not self.axes[axis].parents and axis not in needed] + [name]
            self.loops += moved
            self.vectorized = [axis for axis in self.vectorized if axis not in moved]

    def derive(self, name: str, kind: str, parents: Sequence[str], size: Size | None = None) -> str:
        op = asc.AxisOp(name := fresh_name(name, self.axes), size, kind, parents)
        op.location = self.axes[parents[0]].location
        self.template.body.block.insert_op_after(op, next(reversed(self.axes.values())))
        self.axes[name] = op
        return name

    def split(self, name: str, kind: str, size: Size | None) -> tuple[str, str]:
        """Declares both halves, and puts the outer one in place of the axis, which must be a loop."""
        if isinstance(size, int) and not 0 < size < 2**62:
            raise Error(f"the size of a split must be positive and below 2^62, not {size}", self.axes[name])
        outer = self.derive(name + kind[0].upper(), f"{kind}_outer", [name])
        self.loops[self.loops.index(name)] = outer
        return outer, self.derive(name + kind[0], f"{kind}_inner", [name], size)

    def merge(self, names: Sequence[str]) -> str:
        """Nests loops into one, which takes the place of the outermost."""
        self.require_leaves(names)
        for name in sorted(names, key=(self.loops + self.vectorized).index):
            if name in self.vectorized and self.axes[name].kind.data == "tile_inner":
                raise Error(f"@{name} lies inside a tile, and only loops can be merged", self.axes[name])
            self.loop_over(name)
        merged = self.derive("".join(names), "merged", names)
        self.loops[min(map(self.loops.index, names))] = merged
        self.loops = [axis for axis in self.loops if axis not in names]
        return merged

    def origin(self, name: str) -> int:
        """The place among the declarations of the original axis that an axis walks fastest."""
        while parents := self.axes[name].parents:
            name = parents[-1]
        return list(self.axes).index(name)

    def steps(self, name: str) -> Size:
        """How many steps a loop takes."""
        op = self.axes[name]
        if op.kind.data == "merged":
            return product(map(self.steps, op.parents))
        if op.kind.data.endswith("_outer"):
            inner = next(x for x, other in self.axes.items() if other.parents == op.parents and other is not op)
            return ceildiv(self.steps(op.parents[0]), self.steps(inner))
        if not op.size:
            raise Error(f"the size of @{name} is still open", op, "give a size to the split that made it")
        return op.extent

    def save(self) -> bool:
        self.template.loops = asc.AxesAttr(tuple(self.loops))
        self.template.vectorized = asc.AxesAttr(tuple(self.vectorized))
        return True


@dataclass(frozen=True)
class TileSplitPass(Step):
    """Splits @a into a loop @aT over tiles, and a vectorized @at inside them."""

    name = "asc-tile-split"

    axis: str
    size: int | None = None
    """The size of a tile. By default `asc-auto-tile` picks it."""

    def named_axes(self) -> Sequence[str]:
        return [self.axis]

    def rewrite(self, template: asc.TemplateOp) -> bool:
        lists = Lists(template)
        lists.require_leaves([self.axis])
        if (kind := lists.axes[self.axis].kind.data) in ("tile_inner", "block_outer"):
            raise Error(f"@{self.axis} is a {kind} axis, which cannot be tiled", lists.axes[self.axis])
        if self.axis in lists.vectorized:
            after = lists.vectorized[lists.vectorized.index(self.axis) + 1 :]
        else:
            after = [axis for axis in lists.vectorized if lists.origin(axis) > lists.origin(self.axis)]
        lists.loop_over(self.axis)
        _, inner = lists.split(self.axis, "tile", self.size)
        lists.vectorized.insert(lists.vectorized.index(after[0]) if after else len(lists.vectorized), inner)
        return lists.save()


@dataclass(frozen=True)
class BlockSplitPass(Step):
    """Deals the steps of @a to the cores: @aB counts cores, and @ab the steps of one.

    @ab is a loop, unless it is the last vectorized axis.
    """

    name = "asc-block-split"

    axis: str
    size: int | None = None
    """The steps that each core takes. By default `asc-auto-tile` picks it; 1 binds the axis itself to the cores."""
    inner: str | None = None
    """Bind two existing axes: each core takes one step of `axis`, and all the steps of this one."""

    def named_axes(self) -> Sequence[str]:
        return [self.axis] if self.inner is None else [self.axis, self.inner]

    def rewrite(self, template: asc.TemplateOp) -> bool:
        lists = Lists(template)
        lists.require_leaves(self.named_axes())
        axis, size = self.axis, self.size
        if dealt := [op for op in lists.axes.values() if op.kind.data == "block_outer"]:
            raise Error(f"@{dealt[0].parents[0]} is already dealt to the cores", dealt[0], "merge the axes first")
        if lists.axes[axis].kind.data == "tile_inner":
            raise Error(f"@{axis} lies inside a tile, which one core computes", lists.axes[axis])
        if self.inner is not None:
            if size is not None:
                raise Error(f"give `size` or `inner`, not both: @{self.inner} has its own size", lists.axes[axis])
            if lists.axes[self.inner].kind.data == "tile_inner":
                size = 1
            else:
                size = maximum(lists.steps(self.inner), 1)
                axis = lists.merge([axis, self.inner])
        is_last = lists.vectorized[-1:] == [axis]
        lists.loop_over(axis)
        outer, inner = lists.split(axis, "block", size)
        if is_last:
            lists.vectorized.append(inner)
        else:
            lists.loops.insert(lists.loops.index(outer) + 1, inner)
        return lists.save()


@dataclass(frozen=True)
class ReorderPass(Step):
    """Orders the loops, and says which axes are vectorized and how tiles lie in UB. The options act in this order."""

    name = "asc-reorder"

    axes: tuple[str, ...] = ()
    """These axes keep the places that they hold between them, and take them in this order."""
    loop_axis: str | None = None
    """The innermost loop. The axes after it are vectorized."""
    vectorized: tuple[str, ...] = ()
    """The vectorized axes, outermost first. The others are loops."""

    def named_axes(self) -> Sequence[str]:
        return [*self.axes, *([] if self.loop_axis is None else [self.loop_axis]), *self.vectorized]

    def rewrite(self, template: asc.TemplateOp) -> bool:
        lists = Lists(template)
        lists.require_leaves(self.axes)
        lists.require_leaves(self.vectorized)
        wanted = iter(self.axes)
        order = [next(wanted) if axis in self.axes else axis for axis in lists.loops + lists.vectorized]
        count = len(lists.loops)
        if self.loop_axis is not None:
            lists.require_leaves([self.loop_axis])
            count = order.index(self.loop_axis) + 1
        lists.vectorized = list(self.vectorized) or order[count:]
        lists.loops = [axis for axis in order if axis not in lists.vectorized]
        for axis in lists.loops:
            if lists.axes[axis].kind.data == "tile_inner":
                raise Error(f"@{axis} lies inside a tile, so it must stay vectorized", lists.axes[axis])
        return lists.save()
