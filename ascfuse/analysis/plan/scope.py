"""The state of planning one loop body, and the elementary ways of adding steps to it."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

from xdsl.ir import SSAValue

from ascfuse.analysis.nest import Nest
from ascfuse.analysis.plan.geometry import Geometry
from ascfuse.analysis.plan.steps import Batch, Compute, Expand, Loop, Step
from ascfuse.analysis.plan.tiles import Operand, Scalar, Shape, Tile, Value
from ascfuse.dialects import asc
from ascfuse.sizes import at_most
from ascfuse.target.chips import BLOCK_BYTES, Chip
from ascfuse.target.numbers import reinterpreted, rounded, wrapped


@dataclass
class Shared:
    """What all scopes of a plan share."""

    geometry: Geometry
    chip: Chip
    setup: list[Step] = field(default_factory=list)
    """Steps that depend on no data, and run once."""
    tables: dict[object, Value] = field(default_factory=dict)
    """What those make, by what it holds."""
    queues: dict[str, asc.Queue] = field(default_factory=dict)
    view_queues: dict[asc.ViewOp, asc.Queue] = field(default_factory=dict)
    pieces: frozenset[str] = frozenset()
    """The axes of the operands of concats: the only vectorized ones that may be empty."""
    in_turns: bool = False
    """Whether each copy holds its queue buffer only for a moment, at the cost of a move in UB, so that few will do."""
    bad_index: Value | None = None
    """Not 0 once a resident gather has met an index out of range."""


class Scope:
    def __init__(self, nest: Nest, shared: Shared, parent: Scope | None) -> None:
        self.shared = shared
        self.geometry = shared.geometry
        self.loop = Loop(nest)
        self.around: list[Scope] = [*(parent.around if parent else ()), self]
        self.depth = len(self.around) - 1
        self.values: dict[SSAValue, Operand] = {}
        self.uses: Counter[SSAValue] = Counter()
        self.batches: dict[object, Batch] = {}
        self.name = "tmp"
        """What new tiles are called."""

    def __getitem__(self, value: SSAValue) -> Operand:
        return next(scope.values[value] for scope in reversed(self.around) if value in scope.values)

    def add(self, step: Step) -> None:
        self.loop.steps.append(step)

    def define(self, value: SSAValue, operand: Operand) -> None:
        self.values[value] = operand
        if isinstance(operand, Value) and operand.tile.depth == self.depth:
            operand.tile.readers += self.uses[value]

    def take(self, value: SSAValue) -> Operand:
        """An operand, counting this use of it."""
        operand = self[value]
        if isinstance(operand, Value) and operand.tile.depth == self.depth:
            operand.tile.readers -= 1
        return operand

    def new(self, shape: Shape | Sequence[str], dtype: str, name: str | None = None) -> Value:
        shape = shape if isinstance(shape, Shape) else self.geometry.shape(shape, dtype)
        spare = int(any(map(self.may_be_empty, shape.axes)))  # no buffer can have 0 bytes
        return Value(Tile(name or self.name, shape, asc.BITS[dtype], self.depth, spare), dtype)

    def may_be_empty(self, axis: str) -> bool:
        return axis in self.shared.pieces and not at_most(1, self.geometry.whole[axis])

    def lasting(self, shape: Shape, dtype: str, name: str) -> Value:
        """A tile for the setup to fill, which nothing may overwrite."""
        return Value(Tile(name, shape, asc.BITS[dtype], depth=-1, readers=math.inf), dtype)

    def can_overwrite(self, operand: Operand, shape: Shape, bits: int, stored: bool = False) -> bool:
        """Whether a result can take an operand's place. One that is to be stored must not lie in a load's queue."""
        if not isinstance(operand, Value):
            return False
        tile = operand.tile
        is_free = tile.depth == self.depth and tile.readers <= 0 and not (stored and tile.queue)
        return is_free and tile.bits == bits and tile.shape == shape

    def fill(self, dst: Value, scalar: Scalar) -> Value:
        self.add(filling(dst, scalar))
        return dst

    def as_tile(self, operand: Operand) -> Value:
        return operand if isinstance(operand, Value) else self.fill(self.new((), operand.dtype), operand)

    def as_source(self, operand: Operand, shape: Shape) -> Value:
        """An operand in a form that strides can broadcast over a shape: with the same rows, or made of whole blocks."""
        if isinstance(operand, Scalar):
            return self.block_of(operand)
        if operand.shape.run == shape.run:
            return operand
        if operand.expanded is None:
            home = self.around[max(operand.tile.depth, 0)]
            tile = Tile(f"{operand.tile.name}_blocks", operand.shape, 8 * BLOCK_BYTES, home.depth, readers=math.inf)
            operand.expanded = Value(tile, operand.dtype)
            home.add(Expand(operand.expanded, operand))
        return operand.expanded

    def block_of(self, scalar: Scalar) -> Value:
        key = repr(scalar)
        if key in self.shared.tables:
            return self.shared.tables[key]
        block = self.lasting(Shape((), (), 1), scalar.dtype, "constant")
        block.tile.bits = 8 * BLOCK_BYTES
        if scalar.axis:
            block.tile.depth = self.depth
            return self.fill(block, scalar)
        self.shared.tables[key] = block
        self.shared.setup.append(filling(block, scalar))
        return block


def filling(dst: Value, scalar: Scalar) -> Compute:
    """`Duplicate` takes no narrow type, and the scalar unit has no bf16, so those are written as 16-bit patterns."""
    if scalar.dtype not in ("i1", "i8", "bf16"):
        return Compute("Duplicate", dst, (), scalar)
    number = scalar.number
    assert isinstance(number, int | float)
    if scalar.dtype == "bf16":
        pattern = int(reinterpreted(rounded(number, "bf16"), "bf16", "i16"))
    else:
        pattern = (int(number) & 0xFF) * 0x101 if scalar.dtype == "i8" else 0xFFFF * bool(number)
    return Compute("Duplicate", Value(dst.tile, "i16"), (), Scalar(wrapped(pattern, 16), "i16"))
