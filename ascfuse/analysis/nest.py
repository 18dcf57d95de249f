"""The loop nest that a schedule gives a graph.

Nothing is placed by hand: each op sits inside just the loops that it varies along, so a broadcast operand is loaded
once and stays in UB. A reduction over a looped axis opens that loop for itself, which cuts its scope into stages;
later stages loop again, and recompute what they need. With loops [m, n], softmax becomes

    for m:  { for n: max }  { for n: sum }  { for n: store }

and with n vectorized whole, the inner loops are simply not there.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, cast

from xdsl.ir import Operation

from ascfuse.analysis.graph import tensor_of, tensor_operands, tensor_ops, whole_axes
from ascfuse.analysis.schedule import Schedule, schedule_of
from ascfuse.dialects import asc
from ascfuse.errors import Error

Sink = asc.StoreOp | asc.ReduceOp


class Begin(NamedTuple):
    """Sets the accumulator of a looped reduction to the identity."""

    op: asc.ReduceOp


class Accumulate(NamedTuple):
    """Adds this iteration's tile to the accumulator."""

    op: asc.ReduceOp


class Combine(NamedTuple):
    """Joins the accumulators of all cores, which takes a barrier."""

    ops: tuple[asc.ReduceOp, ...]


@dataclass(eq=False)
class Nest:
    """A loop and its body, or the whole kernel if `axis` is None."""

    axis: str | None
    dealt: bool = False
    """Whether each core takes only its share of the steps."""
    items: list[Operation | Begin | Accumulate | Combine | Nest] = field(default_factory=list)
    first_core_only: bool = False

    def walk(self) -> Iterator[Operation | Begin | Accumulate | Combine | Nest]:
        for item in self.items:
            yield item
            if isinstance(item, Nest):
                yield from item.walk()


def nest_of(template: asc.TemplateOp) -> Nest:
    """The nest of a scheduled template. A schedule that cannot work is refused with the reason."""
    return build_nest(tensor_ops(template), schedule_of(template))


def build_nest(ops: Sequence[Operation], schedule: Schedule) -> Nest:
    for op in ops:
        for axis in whole_axes(op):
            if axis in schedule.loops:
                raise Error(f"{op.name} needs all of @{axis} in UB, so that axis must be vectorized whole", op)
    root = Nest(None)
    _Builder(ops, schedule).fill(root, frozenset(), [op for op in ops if isinstance(op, asc.StoreOp)], frozenset())
    return root


def is_dealt(sink: Sink, schedule: Schedule) -> bool:
    """Whether the cores share the work of a store or of a looped reduction."""
    axes = asc.axes_of(sink.tensor) if isinstance(sink, asc.StoreOp) else sink.over.data
    return bool(schedule.block) and all(axis in axes for axis in schedule.block)


class _Builder:
    def __init__(self, ops: Sequence[Operation], schedule: Schedule) -> None:
        self.schedule = schedule
        self.position = {op: index for index, op in enumerate(ops)}
        self.inputs = {op: [cast(Operation, x.owner) for x in tensor_operands(op)] for op in ops}
        looped = frozenset(schedule.loops)
        self.loops = {op: looped.intersection(asc.axes_of(tensor_of(op))) for op in ops}

    def fill(self, nest: Nest, opened: frozenset[str], sinks: list[Sink], ready: frozenset[Operation]) -> None:
        """Fills a scope with all that its sinks need and that is not `ready` outside it."""
        stage: dict[Operation, int] = {}
        here: dict[int, list[Operation | Begin | Accumulate]] = defaultdict(list)
        inner: dict[int, list[Sink]] = defaultdict(list)
        placed: list[Operation] = []
        for op in self.ancestors(sinks, ready):
            stage[op] = at = max((stage.get(source, 0) for source in self.inputs[op]), default=0)
            if self.loops[op] <= opened:
                placed.append(op)
                if isinstance(op, asc.ReduceOp) and self.is_looped(op, opened):
                    here[at].append(Begin(op))
                    inner[at].append(op)
                    stage[op] += 1
                else:
                    here[at].append(op)
        for sink in sinks:
            at = stage.get(self.inputs[sink][0], 0)
            if self.loops[self.inputs[sink][0]] <= opened:
                here[at].append(Accumulate(sink) if isinstance(sink, asc.ReduceOp) else sink)
            else:
                inner[at].append(sink)
        for at in sorted({*here, *inner}):
            nest.items += sorted(here[at], key=lambda x: self.position[x if isinstance(x, Operation) else x.op])
            self.open_loops(nest, opened, inner[at], ready.union(op for op in placed if stage[op] <= at))
            begun = [item.op for item in here[at] if isinstance(item, Begin)]
            if shared := tuple(op for op in begun if is_dealt(op, self.schedule)):
                nest.items.append(Combine(shared))

    def open_loops(self, nest: Nest, opened: frozenset[str], sinks: list[Sink], ready: frozenset[Operation]) -> None:
        groups: dict[tuple[str, bool], list[Sink]] = defaultdict(list)
        for sink in sinks:
            needed = self.loops[self.inputs[sink][0]] - opened
            axis = next(axis for axis in self.schedule.loops if axis in needed)
            groups[axis, axis in self.schedule.block and is_dealt(sink, self.schedule)].append(sink)
        for (axis, dealt), members in groups.items():
            loop = Nest(axis, dealt)
            self.fill(loop, opened | {axis}, members, ready)
            loop.first_core_only = (
                bool(self.schedule.block)
                and all(isinstance(x, asc.StoreOp) and not is_dealt(x, self.schedule) for x in members)
                and not any(isinstance(item, Combine) for item in loop.walk())
            )
            nest.items.append(loop)

    def is_looped(self, op: asc.ReduceOp, opened: frozenset[str]) -> bool:
        for axis in op.over.data:
            if axis in opened:
                raise Error(
                    f"this reduction over @{axis} is needed inside the loop over @{axis}",
                    op,
                    "put the loops over the axes that it keeps further out, or vectorize them whole",
                )
        return any(axis in self.schedule.loops for axis in op.over.data)

    def ancestors(self, sinks: list[Sink], ready: frozenset[Operation]) -> list[Operation]:
        found: dict[Operation, None] = {}
        stack = [source for sink in sinks for source in self.inputs[sink]]
        while stack:
            if (op := stack.pop()) not in found and op not in ready:
                found[op] = None
                stack += self.inputs[op]
        return sorted(found, key=self.position.__getitem__)
