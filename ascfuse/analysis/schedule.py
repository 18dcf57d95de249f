"""What a template's derived axes come to, in terms of its original axes.

However it was split and merged, each original axis ends up looped over, vectorized, or both (tiled), so a tile is
always a box. A merged axis is its members' loops, nested. A block split deals the steps of some neighbouring loops to
the cores in equal runs, by narrowing the bounds of those loops.
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass

from ascfuse.analysis.graph import axis_ops
from ascfuse.dialects import asc
from ascfuse.errors import Error
from ascfuse.sizes import Size


@dataclass(frozen=True)
class Schedule:
    sizes: Mapping[str, Size]
    """Every original axis."""
    loops: tuple[str, ...]
    """The axes that are looped over, outermost first."""
    layout: tuple[str, ...]
    """The vectorized axes, in the order that tiles have in UB."""
    tiles: Mapping[str, asc.AxisOp]
    """For each axis in both lists, the inner axis whose size is its tile's."""
    block: Mapping[str, asc.AxisOp | None]
    """The loops dealt to cores, each with the inner axis whose size is the unit of dealing, or None for 1."""
    share: asc.AxisOp | None
    """The block-inner axis: how many units a core gets. None if that is 1."""

    def step(self, axis: str) -> Size:
        """How much of an axis one tile covers."""
        return self.tiles[axis].extent if axis in self.tiles else 1 if axis in self.loops else self.sizes[axis]


def schedule_of(template: asc.TemplateOp) -> Schedule:
    """Reads the schedule, and refuses one that does not cover each axis exactly once."""
    if not template.is_scheduled:
        raise Error("this template has no schedule", template, "run asc-generate-templates, or schedule it by hand")
    return _Reader(template).read()


class _Reader:
    def __init__(self, template: asc.TemplateOp) -> None:
        self.template = template
        self.axes = axis_ops(template)
        self.loops = template.loops.data if template.loops else ()
        self.vectorized = template.vectorized.data if template.vectorized else ()
        self.children: dict[str, dict[str, asc.AxisOp]] = {name: {} for name in self.axes}
        for op in self.axes.values():
            for parent in op.parents:
                if self.children[parent].setdefault(op.kind.data, op) is not op:
                    raise Error(f"@{parent} is split or merged twice", op)

    def read(self) -> Schedule:
        self.check_leaves()
        sizes = {name: op.extent for name, op in self.axes.items() if op.kind.data == "original"}
        tiles: dict[str, asc.AxisOp] = {}
        layout: list[str] = []
        for name in self.vectorized:
            op = self.axes[name]
            if op.kind.data not in ("original", "tile_inner", "block_inner"):
                raise Error(f"@{name} cannot be vectorized: it is not one contiguous range of an axis", self.template)
            *others, (axis, unit) = self.members(op.parents[0] if op.parents else name)
            if unit or axis in layout or (others and op.kind.data == "block_inner"):
                raise Error(f"@{name} cannot be vectorized: it is not one contiguous range of an axis", self.template)
            layout.append(axis)
            if op.parents:
                tiles[axis] = op
        loops = tuple(dict.fromkeys(axis for name in self.loops for axis, _ in self.members(name)))
        return Schedule(sizes, loops, tuple(layout), tiles, *self.block(loops))

    def check_leaves(self) -> None:
        for name, children in self.children.items():
            if sorted(children) not in ([], ["merged"], ["tile_inner", "tile_outer"], ["block_inner", "block_outer"]):
                raise Error(
                    f"@{name} must be either merged once, or split into one outer and one inner half", self.axes[name]
                )
        leaves = [name for name, children in self.children.items() if not children]
        if sorted(leaves) != sorted(self.loops + self.vectorized):
            names = ", ".join(f"@{name}" for name in leaves)
            raise Error(f"`loops` and `vectorized` must together list each of {names} once", self.template)

    def members(self, name: str) -> list[tuple[str, asc.AxisOp | None]]:
        """The original axes that an axis walks, each with the inner axis that it moves by."""
        op = self.axes[name]
        members = [member for parent in op.parents for member in self.members(parent)] or [(name, None)]
        if op.kind.data == "tile_outer":
            axis, unit = members.pop()
            if unit:
                raise Error(f"@{op.parents[0]} already counts tiles of @{axis}, and cannot be tiled again", op)
            members.append((axis, self.children[op.parents[0]]["tile_inner"]))
        return members

    def block(self, loops: tuple[str, ...]) -> tuple[dict[str, asc.AxisOp | None], asc.AxisOp | None]:
        outer = [op for op in self.axes.values() if op.kind.data == "block_outer"]
        if not outer:
            return {}, None
        if len(outer) > 1 or outer[0].axis.data not in self.loops:
            raise Error("a template has one block-outer axis, which must stay a loop as it is", outer[-1])
        members = self.members(outer[0].parents[0])
        block = dict(members)
        first = loops.index(members[0][0])
        if tuple(axis for axis, _ in members) != loops[first : first + len(members)]:
            raise Error("the loops that are dealt to cores must be neighbours, each of another axis", outer[0])
        inner = self.children[outer[0].parents[0]]["block_inner"]
        if inner.axis.data in self.vectorized:
            return {members[0][0]: inner}, None
        return block, inner
