"""What the reductions behind a value ask of the loops around it.

A reduction whose result comes back to an axis that it reduced, as in a softmax, must be finished before the loop
over that axis opens. So the axes that it keeps must be further out. Reductions can share a kernel at every size
exactly when one order of the loops suits them all.
"""

from __future__ import annotations

import graphlib
from collections.abc import Sequence
from typing import NamedTuple

from xdsl.ir import Operation, SSAValue

from ascfuse.analysis.graph import tensor_of, tensor_operands
from ascfuse.analysis.tiling_group import Refusal, TilingGroup, merge, reduction
from ascfuse.dialects import asc

MAX_COPIES = 48
"""The loads and stores of one kernel."""


class Stages(NamedTuple):
    groups: tuple[TilingGroup, ...] = ()
    """The distinct tiling groups of the reductions."""
    nested: tuple[TilingGroup, ...] = ()
    """Those whose Y loops must lie outside their R loops."""

    def joined(self, other: Stages) -> Stages:
        if self == other or not other.groups:
            return self
        return Stages(*(tuple(dict.fromkeys(a + b)) for a, b in zip(self, other, strict=True)))

    def through(self, op: Operation) -> Stages:
        """What holds for an op's result, if this holds for its operands."""
        if isinstance(op, asc.ReduceOp):
            own = (reduction(op),)
            return self.joined(Stages(own, own if self.nested else ()))
        if len(self.nested) == len(self.groups):
            return self
        axes = asc.axes_of(tensor_of(op))
        return self.joined(Stages(self.groups, tuple(g for g in self.groups if any(axis in axes for axis in g.r))))

    def outside(self, axis: str) -> list[str]:
        """The axes whose loops must lie outside the loop over this one."""
        return [kept for group in self.nested if axis in group.r for kept in group.y]

    def conflict(self) -> str | None:
        """Why no order of the loops suits all the reductions, if none does."""
        refusals = [
            merged.reason
            for index, a in enumerate(self.nested)
            for b in self.nested[:index]
            if isinstance(merged := merge(b.widened(a.loops), a.widened(b.loops), ordered=False), Refusal)
        ]
        if refusals:
            try:
                graphlib.TopologicalSorter({x: self.outside(x) for group in self.nested for x in group.r}).prepare()
            except graphlib.CycleError:
                return f"{refusals[0]}, and each needs its loops inside the other's"
        return None


def stages_of(ops: Sequence[Operation]) -> Stages:
    """What all the reductions of a kernel ask."""
    result = Stages()
    if any(isinstance(op, asc.ReduceOp) for op in ops):
        found: dict[SSAValue, Stages] = {}
        for op in ops:
            stages = Stages()
            for operand in tensor_operands(op):
                stages = stages.joined(found[operand])
            if op.results:
                found[op.results[0]] = stages.through(op)
            else:
                result = result.joined(stages)
    return result


def has_few_copies(ops: Sequence[Operation]) -> bool:
    return sum(isinstance(op, asc.ViewOp) for op in ops) <= MAX_COPIES


def can_be_one_kernel(ops: Sequence[Operation]) -> bool:
    return has_few_copies(ops) and not stages_of(ops).conflict()
