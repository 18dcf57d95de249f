"""The *legal graph*, and how it holds a value: in any type that has it exactly.

A widening cast therefore costs nothing until an instruction needs the wider type. An f32 may still sit in an f16 or
an i8, an i64 in an i32, and a 0 or 1 in a mask.
"""

from __future__ import annotations

import math
from collections.abc import Hashable, Mapping

from xdsl.ir import Operation

from ascfuse.dialects.asc.elementwise import MIRRORED
from ascfuse.errors import Error
from ascfuse.passes.legalize.nodes import Graph, Node, joint_axes, select
from ascfuse.passes.legalize.numbers import LIMITS, within
from ascfuse.sizes import Size, bounds, le
from ascfuse.target.instructions import CASTS
from ascfuse.target.numbers import FORMATS, rounded

MAX_DYNAMIC_COUNT = 2**30
"""The most that a dynamic size may be where it is used as an integer. The sum of two then still fits an i32."""


class LegalGraph(Graph):
    """A graph in which a mask has the axes of its user, since packed bits cannot be broadcast."""

    def __init__(self, sizes: Mapping[str, Size], at: Operation) -> None:
        super().__init__(sizes, at)
        self.checks: dict[Size, str] = {}
        """Conditions that the host must test, with their messages."""

    def elementwise(self, kind: str, args: tuple[Node, ...], dtype: str, attr: Hashable) -> Node:
        axes = joint_axes(args)
        if args[0].dtype == "i1":
            args = tuple(self._spread(x, axes) if x.dtype == "i1" else x for x in args)
        return self.node(kind, args, dtype, axes, attr)

    def _spread(self, mask: Node, axes: tuple[str, ...]) -> Node:
        if len(mask.axes) == len(axes):
            return mask
        test = mask if mask.kind in MIRRORED else held(mask, "f16") > 0
        return self.node(test.kind, test.args, "i1", axes)

    def limit(self, size: Size, what: str, dynamic: int = MAX_DYNAMIC_COUNT, static: int = 2**31 - 1) -> int:
        """A bound on a size that is used as an integer. If none is known, the host is told to check one."""
        if (most := bounds(size)[1]) <= static:
            return int(most)
        if isinstance(size, int):
            raise Error(f"{what} is {size}, and at most {static} is supported", self.at)
        self.checks.setdefault(le(size, dynamic), f"{what} must be at most {dynamic}")
        return dynamic

    def index(self, axis: str) -> Node:
        last = self.limit(self.sizes[axis], "the size of an axis whose positions are used") - 1
        return self.node("index", (), "i32", (axis,)).known((0, last)) if last > 0 else self.constant(0, "i32")

    def size(self, size: Size, dtype: str) -> Node:
        if isinstance(size, int):
            return self.constant(size, dtype if dtype == "f32" or abs(size) < 2**31 else "i64")
        node = self.node("size", (), dtype, (), size)
        if dtype == "f32":
            return node
        what = "a size that is used as an integer"
        return node.known((-self.limit(-size, f"minus {what}"), self.limit(size, what)))

    def broadcast(self, x: Node, axes: tuple[str, ...]) -> Node:
        return x if len(axes) == len(x.axes) else self.node("broadcast", (x,), x.dtype, axes)


def fits(x: Node, dtype: str) -> bool:
    """Whether a type has every value of x. For a float type, also whether x gets there without a detour."""
    if dtype[0] == "i":
        return within(x.bounds, LIMITS[dtype])
    if x.value is not None:
        return rounded(x.value, dtype) == x.value or math.isnan(x.value)
    return x.dtype == dtype or (dtype == "f16" and x.dtype in ("i1", "i8"))


def is_exact_in(x: Node, dtype: str) -> bool:
    """Whether x is a whole number that a float type has, along with both its neighbours."""
    reach = 2 ** FORMATS[dtype].digits - 1
    return within(x.bounds, (-reach, reach))


def held(x: Node, dtype: str) -> Node:
    """x in a type. A float is rounded to nearest; an integer must fit, or saturates."""
    if x.dtype == dtype:
        return x
    if x.value is not None:
        low, high = LIMITS[dtype]
        return x.graph.constant(min(max(x.value, low), high), dtype)
    if x.dtype == "i1" and dtype in ("f16", "f32", "i16", "i32"):
        result = select(x, 1, 0, dtype)
    elif x.kind == "index" and dtype == "f32" and is_exact_in(x, dtype):
        result = x.graph.node("index", (), dtype, x.axes)
    elif modes := CASTS.get((x.dtype, dtype)):
        result = x.convert(dtype, modes[0].removeprefix("CAST_").lower())
    else:
        through_f16 = x.dtype == "i8" or (dtype == "i8" and x.dtype in ("i1", "i16", "f32"))
        through_i32 = "i64" in (x.dtype, dtype) and x.dtype in ("i1", "i64") and dtype[0] == "i"
        return held(held(x, "f16" if through_f16 else "i32" if through_i32 else "f32"), dtype)
    keeps_value = within(x.bounds, LIMITS[dtype]) if dtype[0] == "i" else is_exact_in(x, dtype)
    return result.known(x.bounds) if keeps_value else result


def truth(x: Node) -> Node:
    """The mask of a value that is 0 or 1."""
    return x if x.dtype == "i1" else held(x, "f16" if fits(x, "f16") else "f32") > 0
