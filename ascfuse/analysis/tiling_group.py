"""Tiling groups: the part that each axis can play in a schedule, as AutoFuse defines it.

Y axes are tiled and dealt to cores. X axes are tiled independently of them, for the other side of a transpose. R axes
are reduced. N axes stay whole in UB.
"""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import NamedTuple

from xdsl.ir import Operation

from ascfuse.analysis.graph import tensor_of, whole_axes
from ascfuse.analysis.traffic import is_static, typical_count, view_order
from ascfuse.dialects import asc
from ascfuse.sizes import Size

Axes = tuple[str, ...]

SHORT_SUFFIX = 128
"""A transposed view keeps the inner axes that it leaves in place whole, if they span no more elements than this."""


class TilingGroup(NamedTuple):
    loops: Axes
    """The members of X, Y and R, in loop order."""
    x: Axes = ()
    y: Axes = ()
    r: Axes = ()
    n: Axes = ()

    @property
    def kind(self) -> str:
        """Which of X, Y and R have members, as in "YR"."""
        return "".join(name for name, axes in zip("XYR", (self.x, self.y, self.r), strict=True) if axes)

    @property
    def order(self) -> tuple[int, ...]:
        """The position among the loops of each member of X, then Y, then R."""
        return tuple(map(self.loops.index, self.x + self.y + self.r))

    def keeping_whole(self, axes: Collection[str]) -> TilingGroup:
        """The group with these axes in N, and nowhere else."""
        loops, x, y, r = (_without(own, axes) for own in self[:4])
        return TilingGroup(loops, x, y, r, tuple(sorted({*self.n, *axes})))

    def widened(self, axes: Iterable[str]) -> TilingGroup:
        """The group of the same op once it is broadcast along these axes too."""
        more = _without(axes, self.loops + self.n)
        return self._replace(loops=more + self.loops, y=more + self.y)

    def __str__(self) -> str:
        lists = zip("XYRN", self[1:], strict=True)
        return " ".join(f"{name}=[{', '.join(axes)}]" for name, axes in lists) + f" order={list(self.order)}"


class Refusal(NamedTuple):
    reason: str


def _without(axes: Iterable[str], others: Collection[str]) -> Axes:
    return tuple(axis for axis in axes if axis not in others)


def _within(axes: Iterable[str], others: Collection[str]) -> Axes:
    return tuple(axis for axis in axes if axis in others)


def spelled(axes: Iterable[str]) -> str:
    return f"[{', '.join(f'@{axis}' for axis in axes)}]"


def reduction(op: asc.ReduceOp) -> TilingGroup:
    loops = asc.axes_of(op.input)
    return TilingGroup(loops, y=_without(loops, op.over.data), r=_within(loops, op.over.data))


def group_of(op: Operation, sizes: Mapping[str, Size], full_load: bool = False) -> TilingGroup:
    """The group of one op, over its own axes. With `full_load`, reduced axes stay whole."""
    axes = asc.axes_of(tensor_of(op))
    if isinstance(op, asc.ReduceOp):
        return reduction(op).keeping_whole(op.over.data if full_load else ())
    if isinstance(op, asc.TransposeOp):
        return transposition(asc.axes_of(op.input), axes)
    group = TilingGroup(axes, y=axes)
    if isinstance(op, asc.ConcatOp | asc.SplitOp):
        place = axes.index(op.into.data[0])
        if any(sizes[axis] != 1 or isinstance(op, asc.ConcatOp) for axis in axes[:place]):
            return group.keeping_whole(axes[place:] + whole_axes(op))
    return group  # A concat or a split along the first axis is just offsets.


def transposition(source: Axes, target: Axes) -> TilingGroup:
    """X takes the source's inner axes and Y the target's, until they meet. What stays innermost is N."""
    count = len(source)
    while count and source[count - 1] == target[count - 1]:
        count -= 1
    x: Axes = ()
    y: Axes = ()
    for before, after in zip(reversed(source[:count]), reversed(target[:count]), strict=True):
        x = x if before in y else (before, *x)
        y = y if after in x else (after, *y)
        if before in y and after in x:
            break
    return TilingGroup(target[:count], x, _without(target[:count], x + y) + y, (), tuple(sorted(target[count:])))


def merge(left: TilingGroup, right: TilingGroup, ordered: bool = True) -> TilingGroup | Refusal:
    """The group of two sets of ops that run in one loop nest, or why there is none.

    One rule covers AutoFuse's sixteen. Once N is taken out, both sides must have the same axes; they must agree on R
    if both have one; R is then taken out of X and Y. In ordered mode their loops must agree too. In can-fuse mode,
    the order is still open. The verdict never depends on which side is which.
    """
    whole = left.n + right.n
    left, right = left.keeping_whole(whole), right.keeping_whole(whole)
    if not left.loops or not right.loops:
        return left if left.loops else right
    if sorted(left.loops) != sorted(right.loops):
        return Refusal(f"one side loops over {spelled(left.loops)}, and the other over {spelled(right.loops)}")
    if left.r and right.r and sorted(left.r) != sorted(right.r):
        return Refusal(f"one side reduces {spelled(left.r)}, and the other {spelled(right.r)}")
    if ordered and not (_in_step(left, right) or _in_step(right, left)):
        return Refusal(f"the loops are in different orders: {spelled(left.loops)} and {spelled(right.loops)}")
    r = left.r or right.r
    main, other = (right, left) if (bool(right.x), bool(right.r)) > (bool(left.x), bool(left.r)) else (left, right)
    x, y = _without(main.x, r), _without(main.y, r)
    if other.x and sorted(_without(other.x, r)) not in (sorted(x), sorted(y)):
        x, y = x + _within(y, other.x), _without(y, other.x)
        if not y and not r:
            return Refusal(f"the transposes of {spelled(left.x)} and {spelled(right.x)} leave no axis for Y")
    return TilingGroup(main.loops, x, y, r, main.n)


def _in_step(group: TilingGroup, other: TilingGroup) -> bool:
    """Whether `other` loops as `group` does, or as one side of its transpose does."""
    if not group.x:
        return group.loops == other.loops
    return any(_within(other.loops, side) == side for side in (group.x, group.y))


def stage_groups(
    ops: Sequence[Operation], sizes: Mapping[str, Size], order: Axes, full_load: bool = False
) -> list[TilingGroup]:
    """The groups of a kernel whose tiles have this order: one, unless its reductions or transposes disagree.

    Data moves where a view's order differs from the tiles', so those views are the kernel's transposes.
    """
    loops = tuple(axis for axis in order if sizes[axis] != 1)
    found = [TilingGroup(loops, y=loops).keeping_whole([axis for op in ops for axis in whole_axes(op)])]
    for op in ops:
        if isinstance(op, asc.ReduceOp):
            group = group_of(op, sizes, full_load)
            found.append(TilingGroup(loops, (), _without(loops, group.r), _within(loops, group.r), group.n))
        elif isinstance(op, asc.ViewOp) and (own := view_order(op, sizes)) != _within(loops, own):
            group = transposition(own, _within(loops, own))
            short = is_static(group.n, sizes) and typical_count(group.n, sizes) <= SHORT_SUFFIX
            found.append(TilingGroup(loops, group.x, _without(loops, group.x), (), group.n if short else ()))
    whole = [axis for group in found for axis in group.n]
    stages: list[TilingGroup] = []
    for group in dict.fromkeys(group.keeping_whole(whole) for group in found):
        for index, stage in enumerate(stages):
            if isinstance(merged := merge(stage, group), TilingGroup):
                stages[index] = merged
                break
        else:
            stages.append(group)
    return stages
