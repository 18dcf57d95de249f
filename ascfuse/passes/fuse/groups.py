"""Gathers the stores of each level into kernels: those that share work or input go together, if they can."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import cast

from xdsl.ir import Operation, SSAValue

from ascfuse.analysis.demands import demands
from ascfuse.analysis.graph import tensor_of, tensor_operands
from ascfuse.analysis.stages import MAX_COPIES
from ascfuse.dialects import asc
from ascfuse.passes.fuse.cones import Cone, Cones
from ascfuse.sizes import Size

WORTH_SHARING = 16
"""An input that is this many times smaller than two kernels' traffic is no reason to fuse them."""


@dataclass(eq=False)
class Group:
    """The work of one kernel."""

    sinks: list[Operation]
    """Stores, and ops whose results later kernels load."""
    cone: Cone
    refusal: str | None = None
    merged_into: Group | None = None

    def root(self) -> Group:
        group = self
        while group.merged_into:
            group = group.merged_into
        return group


class Partition:
    def __init__(
        self, ops: Sequence[Operation], sizes: Mapping[str, Size], after: Mapping[Operation, Sequence[Operation]]
    ) -> None:
        self.position = {op: index for index, op in enumerate(ops)}
        self.stores = [op for op in ops if isinstance(op, asc.StoreOp)]
        writes = Counter(op.memory for op in self.stores)
        self.homes = {op.value: op for op in self.stores if writes[op.memory] == 1 and asc.dtype_of(op.memory) != "i1"}
        """For some values, a store from which they can be read back."""
        sums = [op for op in ops if isinstance(op, asc.ReduceOp) and op.depends_on_order]
        demand = demands(ops) if sums else {}
        self.sharp_sums = {op for op in sums if op in demand and demand[op].sharp}
        apart: set[Operation] = set()
        while True:
            self.cones = Cones(ops, sizes, after, apart)
            self.levels = self.group()
            counts = Counter(op for level in self.levels for group in level for op in self.unrepeatable(group))
            repeated = {op for op, count in counts.items() if count > 1} - apart
            if not repeated:
                break
            apart |= repeated

    def unrepeatable(self, group: Group) -> list[Operation]:
        """What only one kernel may compute: a product, which is costly, and a sum whose last bits are compared."""
        found = [group.cone.cube] if group.cone.cube else []
        for op in self.members(group) if self.sharp_sums and group.cone.reductions else ():
            if op in self.sharp_sums and not self.is_loaded(op.results[0], group.cone.level):
                found.append(op)
        return found

    def is_loaded(self, value: SSAValue, level: int) -> bool:
        return value in self.cones.stored and self.cones.cone(value).level < level

    def home(self, value: SSAValue) -> asc.StoreOp | None:
        store = self.homes.get(value)
        return store if store and self.cones.of[store].level == self.cones.cone(value).level else None

    def group(self) -> list[list[Group]]:
        """Works from the last level back, so that only the values that something loads are stored."""
        sinks: dict[int, dict[Operation, None]] = defaultdict(dict)
        for store in self.stores:
            sinks[self.cones.of[store].level][store] = None
        levels: list[list[Group]] = []
        for level in range(max(sinks, default=-1), -1, -1):
            owners: dict[SSAValue, Group] = {}
            groups: list[Group] = []
            for sink in sorted(sinks[level], key=self.position.__getitem__):
                groups.append(self.start(sink, level, owners))
            for value in owners:
                if self.is_loaded(value, level) and not self.home(value):
                    sinks[self.cones.cone(value).level][cast(Operation, value.owner)] = None
            levels.append([group for group in groups if not group.merged_into])
        return [level for level in reversed(levels) if level]

    def start(self, sink: Operation, level: int, owners: dict[SSAValue, Group]) -> Group:
        """Makes a group of a sink, and merges it with those that need some of the same values."""
        cone = self.cones.of[sink]
        if cone.cube and cone.neck and self.is_loaded(cone.neck, level):
            cone = cone._replace(cube=None)
        group = first = Group([sink], cone._replace(spaces=cone.spaces | self.cones.space(tensor_of(sink))))
        shared: dict[Group, list[SSAValue]] = defaultdict(list)
        stack = [tensor_of(sink)]
        while stack:
            if (value := stack.pop()) not in owners:
                owners[value] = group
                if not self.is_loaded(value, level):
                    stack += tensor_operands(cast(Operation, value.owner))
            elif owners[value] is not group:
                shared[owners[value].root()].append(value)
        for other, values in shared.items():
            if self.merge(other, group, values):
                group = other
            else:
                owners.update(dict.fromkeys(values, first))
        return first

    def merge(self, into: Group, group: Group, shared: Sequence[SSAValue]) -> bool:
        if into.cone.cube is not group.cone.cube:
            return False
        cone = into.cone.joined(group.cone)
        if not cone.cube and not self.worth_sharing(into, group, shared):
            return False
        if len(cone.loads) + len(into.sinks) + len(group.sinks) > MAX_COPIES:
            into.refusal = f"a kernel has at most {MAX_COPIES} loads and stores"
        elif reason := self.cones.disagreement(cone):
            into.refusal = reason
        else:
            into.sinks += group.sinks
            into.cone, group.merged_into = cone, into
            return True
        return False

    def worth_sharing(self, a: Group, b: Group, shared: Sequence[SSAValue]) -> bool:
        size = self.cones.bytes
        saved = max(size(x) for value in shared for x in (value, *self.cones.cone(value).loads))
        largest = min(max(map(size, (*g.cone.loads, *map(tensor_of, g.sinks)))) for g in (a, b))
        return saved * WORTH_SHARING >= largest

    def members(self, group: Group) -> list[Operation]:
        """The ops of a group in their order, with those whose results it loads."""
        found = dict.fromkeys(group.sinks)
        stack = list(group.sinks)
        while stack:
            for value in tensor_operands(stack.pop()):
                if (op := cast(Operation, value.owner)) not in found:
                    found[op] = None
                    if not self.is_loaded(value, group.cone.level):
                        stack.append(op)
        return sorted(found, key=self.position.__getitem__)
