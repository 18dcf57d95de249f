"""Where a graph must be cut, found in one pass over its ops.

The cone of a value is all that a kernel would compute to get it. Where an op cannot join its operands' cones, some
values go through memory, and the op moves to a later level. Kernels only ever read what lower levels wrote, so no
grouping of one level's work can make a cycle.
"""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple, cast

from xdsl.ir import Operation, SSAValue

from ascfuse.analysis.dealing import is_small
from ascfuse.analysis.graph import tensor_of, tensor_operands
from ascfuse.analysis.stages import Stages
from ascfuse.analysis.tiling_group import spelled
from ascfuse.analysis.traffic import typical_bytes, typical_count
from ascfuse.dialects import asc
from ascfuse.sizes import Size

MAX_LOADS = 42
MAX_REDUCTIONS = 12
"""Behind one value. Over long rows each is a stage, and later stages compute earlier ones' operands again."""
MAX_JOINS = 16
CHEAP_DEPTH = 12
"""A chain this short costs less to compute again than to store and load."""
MOVABLE_DEPTH = 64
"""A chain this short may wait for the later kernel that is the first to need it."""
SHARED_STEPS = 32
"""Large parts of one kernel need axes in common that span this much, to deal to the cores."""

EPILOGUE_OPS = (asc.ElementwiseOp, asc.LoadOp, asc.ConstantOp, asc.SizeOp, asc.StoreOp)


class Cone(NamedTuple):
    level: int = 0
    loads: frozenset[SSAValue] = frozenset()
    reductions: frozenset[SSAValue] = frozenset()
    joins: frozenset[SSAValue] = frozenset()
    stages: Stages = Stages()
    spaces: frozenset[frozenset[str]] = frozenset()
    """The axes of each large reduction or store."""
    cube: Operation | None = None
    neck: SSAValue | None = None
    """The narrowest value through which all that comes from the cube passes."""
    plain: bool = True
    """Whether, its cube op and its reductions aside, it could be a cube's epilogue."""
    depth: int = 0

    @property
    def is_elementwise(self) -> bool:
        return self.plain and not self.reductions

    def joined(self, other: Cone) -> Cone:
        if not other.depth and not other.loads and other.level <= self.level and not other.cube:
            return self
        return Cone(
            max(self.level, other.level),
            self.loads | other.loads,
            self.reductions | other.reductions,
            self.joins | other.joins,
            self.stages.joined(other.stages),
            self.spaces | other.spaces,
            self.cube or other.cube,
            self.neck or other.neck,
            self.plain and other.plain,
            max(self.depth, other.depth),
        )


class Cones:
    """The cone of every op, and the values that go through memory."""

    def __init__(
        self,
        ops: Sequence[Operation],
        sizes: Mapping[str, Size],
        after: Mapping[Operation, Sequence[Operation]],
        apart: Collection[Operation],
    ) -> None:
        """`after` has the stores that an access must wait for. The cube ops and reductions in `apart` end kernels."""
        self.sizes = sizes
        self.of: dict[Operation, Cone] = {}
        self.stored: dict[SSAValue, str] = {}
        """Each with the reason. A kernel at a higher level than the value's loads it."""
        self.used = {op.value for op in ops if isinstance(op, asc.StoreOp)}
        """The values that some kernel computes anyway."""
        self.apart = apart
        for op in ops:
            floor = max((self.of[store].level + 1 for store in after.get(op, ())), default=0)
            self.of[op] = self.visit(op, floor)

    def cone(self, value: SSAValue) -> Cone:
        return self.of[cast(Operation, value.owner)]

    def visit(self, op: Operation, floor: int) -> Cone:
        values = tensor_operands(op)
        cones = [self.cone(value) for value in values]
        if isinstance(op, asc.CubeOp):
            return Cone(max(cone.level for cone in cones), cube=op, neck=op.result)
        for index, value in enumerate(values):
            if isinstance(value.owner, asc.ReduceOp) and value.owner in self.apart:
                cones[index] = self.loaded(value, "several kernels need the reduction")
        while True:
            level = max([floor, *(cone.level for cone in cones)])
            cones = [
                self.carried(op, x, c, level) if c.level < level else c for x, c in zip(values, cones, strict=True)
            ]
            cone = self.combined(op, cones, level)
            if not (self.part_from_cube(op, values, cones) if cone.cube else False) and not self.cut(
                cone, values, cones
            ):
                self.used.update(values)
                return cone

    def combined(self, op: Operation, cones: Sequence[Cone], level: int) -> Cone:
        cone = cones[0] if cones else Cone(level)
        for other in cones[1:]:
            cone = cone.joined(other)
        _, loads, reductions, joins, stages, spaces, cube, neck, plain, depth = cone
        value = tensor_of(op)
        if isinstance(op, asc.ViewOp) and op.results:
            loads |= {value}
        elif isinstance(op, asc.ReduceOp):
            reductions |= {value}
            spaces |= self.space(op.input)
        elif isinstance(op, asc.ConcatOp | asc.SplitOp):
            joins |= {value}
            if len(loads) > MAX_LOADS:  # Its pieces will become kernels of their own.
                loads = max((cone.loads for cone in cones), key=len)
        if reductions:
            stages = stages.through(op)
            spaces |= self.space(value)
        if cube and neck:
            neck = neck if all(x.neck in (neck, None) for x in cones) else cube.results[0]
            neck = value if self.bytes(value) < self.bytes(neck) else neck
        plain = plain and isinstance(op, (*EPILOGUE_OPS, asc.ReduceOp))
        return Cone(level, loads, reductions, joins, stages, spaces, cube, neck, plain, depth + bool(cones))

    def bytes(self, value: SSAValue) -> int:
        """What a value takes in the workspace, where a mask is f16."""
        return typical_bytes(value, self.sizes) * (2 if asc.dtype_of(value) == "i1" else 1)

    def space(self, value: SSAValue) -> frozenset[frozenset[str]]:
        axes = asc.axes_of(value)
        small = is_small(axes, self.sizes)
        return frozenset() if small else frozenset([frozenset(axis for axis in axes if self.sizes[axis] != 1)])

    def carried(self, op: Operation, value: SSAValue, cone: Cone, level: int) -> Cone:
        """An operand's cone as an op at a later level sees it: computed again there, or loaded."""
        if cone.cube:
            if cone.neck not in self.stored:
                return cone._replace(level=level)
            cone = _past_cube(cone)
        if cone.reductions and all(reduction in self.stored for reduction in cone.reductions):
            cone = _past_reductions(cone)
        if value not in self.stored:
            loaded = sum(map(self.bytes, cone.loads))
            cheap = cone.is_elementwise and cone.depth <= CHEAP_DEPTH and loaded <= 2 * self.bytes(value)
            slight = cone.is_elementwise and 16 * loaded <= self.bytes(tensor_of(op))
            if cheap or (cone.depth <= MOVABLE_DEPTH and (slight or value not in self.used)):
                return cone._replace(level=level)
        return self.loaded(value, "a later kernel needs a value that is costly to compute again")._replace(level=level)

    def loaded(self, value: SSAValue, reason: str) -> Cone:
        """Stores a value, or the narrowest that it follows from in a few steps."""
        best = source = value
        for _ in range(4):
            op = cast(Operation, source.owner)
            inputs = [x for x in op.operands if not isinstance(x.owner, asc.ConstantOp)]
            if not isinstance(op, asc.ElementwiseOp) or len(inputs) != 1:
                break
            source = inputs[0]
            if value not in self.stored and self.bytes(source) < self.bytes(best):
                best = source
        self.stored.setdefault(best, reason)
        return Cone(self.cone(value).level + 1, frozenset([best]))

    def part_from_cube(self, op: Operation, values: Sequence[SSAValue], cones: list[Cone]) -> bool:
        """Cuts an operand's cone if the op cannot be in a cube's epilogue. Says whether it did."""
        with_cube = [index for index, cone in enumerate(cones) if cone.cube]
        index = min(with_cube, key=lambda i: (cones[i].neck not in self.stored, self.cone(values[i]).level))
        cube, neck = cones[index].cube, cones[index].neck
        assert cube and neck
        others = [i for i, cone in enumerate(cones) if not cone.is_elementwise]
        count = len(asc.axes_of(cube.results[0]))
        if any(cones[i].cube is not cube for i in with_cube):
            reason = "a kernel has one cube op"
        elif not isinstance(op, EPILOGUE_OPS):
            reason = f"{op.name} cannot be in a cube op's epilogue"
        elif len(asc.axes_of(tensor_of(op))) != count:
            reason = "a cube op's epilogue cannot have more axes than the product"
        elif cube in self.apart and not _only_converts(cube, op):
            reason = "several kernels need the product"
        elif not others:
            return False
        elif len(asc.axes_of(values[others[0]])) < count:
            cones[others[0]] = self.loaded(
                values[others[0]], "a cube op's epilogue needs a value that it cannot compute"
            )
            return True
        else:
            reason = "the product meets a value that a cube op's epilogue cannot compute"
        self.stored.setdefault(neck, reason)
        cones[index] = _past_cube(cones[index])._replace(level=max(cones[index].level, self.cone(neck).level + 1))
        return True

    def cut(self, cone: Cone, values: Sequence[SSAValue], cones: list[Cone]) -> bool:
        """Cuts an operand's cone if together they are too much for a kernel. Says whether it did."""
        if cone.reductions and (reason := self.disagreement(cone)):
            index = max(range(len(cones)), key=lambda i: len(cones[i].reductions))
            if reductions := cones[index].reductions:
                self.stored.update({x: reason for x in reductions if x not in self.stored})
                level = max(cones[index].level, *(self.cone(x).level + 1 for x in reductions))
                cones[index] = _past_reductions(cones[index])._replace(level=level)
                return True
        for field, limit in (("loads", MAX_LOADS), ("reductions", MAX_REDUCTIONS), ("joins", MAX_JOINS)):
            if len(getattr(cone, field)) > limit:
                counts = [len(getattr(each, field)) for each in cones]
                if max(counts) > (field == "loads"):
                    index = counts.index(max(counts))
                    cones[index] = self.loaded(values[index], f"a value may follow from at most {limit} {field}")
                    return True
        return False

    def disagreement(self, cone: Cone) -> str | None:
        """Why the reductions and stores of a cone cannot share loops and cores, if they cannot."""
        if len(cone.stages.nested) > 1 and (conflict := cone.stages.conflict()):
            return conflict
        widest = [space for space in cone.spaces if not any(space < other for other in cone.spaces)]
        if len(widest) > 1 and typical_count(frozenset.intersection(*widest), self.sizes) < SHARED_STEPS:
            first, second, *_ = sorted(map(sorted, widest))
            return f"work over {spelled(first)} and over {spelled(second)} cannot be dealt to the cores alike"
        return None


def _past_cube(cone: Cone) -> Cone:
    assert cone.neck
    return cone._replace(loads=cone.loads | {cone.neck}, cube=None, neck=None)


def _past_reductions(cone: Cone) -> Cone:
    return Cone(cone.level, cone.loads | cone.reductions, joins=cone.joins, plain=cone.plain, depth=cone.depth)


def _only_converts(cube: Operation, op: Operation) -> bool:
    """Whether the op is the product's one user, and narrows it."""
    narrows = bool(op.results) and 1 < asc.BITS[asc.dtype_of(op.results[0])] < asc.BITS[asc.dtype_of(cube.results[0])]
    return narrows and tuple(op.operands) == tuple(cube.results) and cube.results[0].has_one_use()
