"""Axes while a function is being imported: they can still be found equal, or be cut into factors."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import TypeAlias

from ascfuse import sizes
from ascfuse.sizes import Expr, Size, exact_quotient, product, row_major, symbol, terms_of


@dataclass(eq=False, slots=True)
class Axis:
    number: int
    size: Size
    whole: bool = False
    """Some op needs it as one axis, so it cannot be cut."""
    groups: int = 0
    """A bit for each group of axes that it is in. Two axes of one group must stay different."""
    parts: Dim = ()
    """What has replaced it: an equal axis, or its factors. An axis without parts is a *leaf*."""


Dim: TypeAlias = tuple[Axis, ...]
"""A dimension of a tensor as its factors, outermost first. A dimension of size 1 has none."""


def leaves(axes: Iterable[Axis]) -> Dim:
    """The axes that stand for these by now."""
    found: list[Axis] = []
    pending = list(axes)[::-1]
    while pending:
        if (axis := pending.pop()).parts:
            pending += axis.parts[::-1]
        else:
            found.append(axis)
    return tuple(found)


def flat(dims: Iterable[Dim]) -> Dim:
    return leaves([axis for dim in dims for axis in dim])


def extent(dim: Dim) -> Size:
    return dim[0].size if len(dim) == 1 else product(axis.size for axis in dim)


def coordinate(dim: Dim) -> Size:
    """The position along a dimension. An *index* is a size like this one: linear in the symbols of axes."""
    position: Size = 0
    for axis in dim:
        position = position * axis.size + symbol(f"@{axis.number}")
    return position


def varies(size: Size) -> bool:
    """Whether this is an index rather than a plain size."""
    return isinstance(size, Expr) and any(atom[0] == "@" for monomial in size.terms for atom in monomial)


def reach(steps: dict[Axis, Size]) -> tuple[Size, Size]:
    """The least and the greatest sum of steps, if no axis is empty."""
    return sizes.reach((axis.size, step) for axis, step in steps.items())


class Space:
    """The axes of one function."""

    def __init__(self) -> None:
        self._axes: list[Axis] = []
        self._groups = 0

    def axis(self, size: Size, whole: bool = False) -> Axis:
        self._axes.append(Axis(len(self._axes), size, whole))
        return self._axes[-1]

    def dims(self, shape: Iterable[Size]) -> tuple[Dim, ...]:
        """New dimensions for one tensor or loop nest."""
        dims = tuple(() if size == 1 else (self.axis(size),) for size in shape)
        self.keep_apart(flat(dims))
        return dims

    def keep_apart(self, axes: Iterable[Axis]) -> None:
        if len(group := leaves(axes)) > 1:
            for axis in group:
                axis.groups |= 1 << self._groups
            self._groups += 1

    def linear(self, index: Size) -> tuple[dict[Axis, Size], Size]:
        """The step of an index along each leaf, and where it starts."""
        steps: dict[Axis, Size] = {}
        start: Size = 0
        for monomial, factor in terms_of(index).items():
            rest = tuple(atom for atom in monomial if atom[0] != "@")
            step: Size = Expr({rest: factor}) if rest else factor
            if len(rest) == len(monomial):
                start += step
                continue
            own = leaves([self._axes[int(atom[1:])] for atom in monomial if atom[0] == "@"])
            for leaf, stride in zip(own, row_major(leaf.size for leaf in own), strict=True):
                steps[leaf] = steps.get(leaf, 0) + step * stride
        return {axis: step for axis, step in steps.items() if step != 0}, start

    def as_dim(self, index: Size) -> Dim | None:
        """The dimension whose coordinate this index is, if there is one."""
        atom = index.atom if isinstance(index, Expr) else None
        return (self._axes[int(atom[1:])],) if atom and atom[0] == "@" else None

    def cut(self, axis: Axis, outer: Size, inner: Size) -> Dim:
        """Replaces a leaf by two factors."""
        axis.parts = (self.axis(outer), self.axis(inner))
        for part in axis.parts:
            part.groups = axis.groups
        self.keep_apart(axis.parts)
        return axis.parts

    def regroup(self, axes: Dim, shape: Sequence[Size]) -> tuple[Dim, ...] | None:
        """The same axes as dimensions of these sizes, cut where needed. None if there are no common factors."""
        pending = [(axis, axis.size) for axis in reversed(leaves(axes))]
        plan: list[list[tuple[Axis, Size]]] = []
        for size in shape:
            plan.append([])
            while size != 1:
                if not pending:
                    return None
                axis, left = pending.pop()
                if (rest := exact_quotient(size, left)) is not None:
                    plan[-1].append((axis, left))
                    size = rest
                elif not axis.whole and (rest := exact_quotient(left, size)) is not None:
                    plan[-1].append((axis, size))
                    pending.append((axis, rest))
                    size = 1
                else:
                    return None
        if pending:
            return None
        return tuple(tuple(self._take(axis, size) for axis, size in pieces) for pieces in plan)

    def _take(self, axis: Axis, size: Size) -> Axis:
        """The outer factor of that size, of what earlier calls have left of the axis."""
        last = leaves([axis])[-1]
        rest = exact_quotient(last.size, size)
        assert rest is not None
        return last if rest == 1 else self.cut(last, size, rest)[0]

    def unify(self, a: Dim, b: Dim) -> bool:
        """Makes two dimensions the same axes, if their factors agree and no tensor would have one axis twice."""
        while (a := leaves(a)) != (b := leaves(b)):
            if not a or not b or extent(a) != extent(b):
                return False
            x, y = a[0], b[0]
            if x is not y and x.groups & y.groups:
                return False
            if x.size == y.size:
                self._join(x, y)
                a, b = a[1:], b[1:]
            elif not x.whole and (rest := exact_quotient(x.size, y.size)) not in (None, 0):
                self.cut(x, y.size, rest)
            elif not y.whole and (rest := exact_quotient(y.size, x.size)) not in (None, 0):
                self.cut(y, x.size, rest)
            else:
                return False
        return True

    @staticmethod
    def _join(x: Axis, y: Axis) -> None:
        if x is not y:
            old, new = (x, y) if x.number < y.number else (y, x)
            old.whole |= new.whole
            old.groups |= new.groups
            new.groups, new.parts = 0, (old,)
