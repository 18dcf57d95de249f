"""The steps of a plan. The cost model prices them, allocation gives their tiles room, and the lowering emits them."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

from ascfuse.analysis.nest import Nest
from ascfuse.analysis.plan.tiles import Operand, Scalar, Shape, Tile, Value
from ascfuse.dialects import asc
from ascfuse.sizes import Size


class Step:
    def values(self) -> Iterator[Value]:
        """The step's operands, the destination first."""
        for held in vars(self).values():
            for item in held if type(held) is tuple else (held,):
                if isinstance(item, Value):
                    yield item

    def tiles(self) -> Iterator[Tile]:
        """Every tile that the step reads or writes."""
        return (value.tile for value in self.values())


@dataclass(eq=False)
class Compute(Step):
    """One elementwise instruction. A source may lack axes of `dst`, if the instruction takes strides."""

    instruction: str
    dst: Value
    sources: tuple[Value, ...]
    scalar: Scalar | None = None
    mode: str | None = None
    """A rounding, comparison or selection mode, or the pattern of `GatherMask`."""


@dataclass(eq=False)
class Expand(Step):
    """`Brcb`: repeats each element over a block, so that a block stride of 0 broadcasts it along a row."""

    dst: Value
    src: Value


@dataclass(eq=False)
class Place(Step):
    """Copies a box between block-aligned places: a broadcast, or a piece of a concat or split."""

    dst: Value
    src: Value
    box: tuple[str, ...]
    dst_at: tuple[str, str, Size] | None = None
    """If the box is a piece of `dst`: its axis, the axis of `dst` that this is a part of, and where it starts."""
    src_at: tuple[str, str, Size] | None = None


@dataclass(eq=False)
class Count(Step):
    """`first`, `first` + 1..."""

    dst: Value
    first: float = 0


@dataclass(frozen=True)
class Permutation:
    """For each element of one shape, where it comes from in another."""

    dst: Shape
    src: Shape
    element_bytes: int
    renamed: tuple[tuple[str, str], ...] = ()
    """The axes of `dst` that have another name in `src`."""
    start: Size = 0
    jumps: tuple[tuple[Size, Size], ...] = ()
    """From each of these columns on, the source lies so many elements further."""
    halves: str | None = None
    """If the elements of `dst` are made of two each: "adjacent" in `src`, or the axis of `src` that counts them."""


@dataclass(eq=False)
class Table(Step):
    """Computes the byte offsets of a permutation, a chunk at a time."""

    dst: Value
    permutation: Permutation
    counter: Value
    """0.5, 1.5...: the half keeps each quotient clear of a whole number, whichever way it is rounded."""
    rest: Value
    digit: Value


@dataclass(eq=False)
class Shuffle(Step):
    """`Gather` by a table: the one way in which elements move within blocks."""

    dst: Value
    src: Value
    table: Value


@dataclass(eq=False)
class Transpose(Step):
    """`TransDataTo5HD`: the quick way to shuffle, when rows run along different axes and are whole 16 x 16 squares."""

    dst: Value
    src: Value


@dataclass(eq=False)
class Fold(Step):
    """Accumulates `src` along the axes that `dst` lacks. In place of the last, `dst` has a repeat's lanes."""

    instruction: str
    dst: Value
    src: Value


@dataclass(eq=False)
class ReduceRows(Step):
    """`BlockReduce*`, which leaves an element for each block, or `WholeReduce*` on rows of at most one repeat."""

    instruction: str
    dst: Value
    src: Value


@dataclass(eq=False)
class Exchange(Step):
    """Combines each accumulator with those of the other cores, through scratch workspace and a barrier."""

    instructions: tuple[str, ...]
    identities: tuple[Scalar, ...]
    accumulators: tuple[Value, ...]
    parts: tuple[Value, ...]
    """For each, room for the partial results that this core combines."""


EXCHANGE_GRAIN = 32
"""The cores divide an accumulator among themselves in multiples of this many elements."""


@dataclass(eq=False)
class TrapUnlessZero(Step):
    flag: Value


@dataclass(eq=False)
class Transfer:
    """A copy between a view and a tile whose rows are runs of it."""

    op: asc.ViewOp
    value: Value
    strides: Mapping[str, Size]
    """The view's, by axis."""
    indices: tuple[Operand | asc.LoadOp, ...] = ()
    """For a gather, what the scalar unit reads each index from."""
    indexed: tuple[str, ...] = ()
    """The tile's axes along which those vary."""
    guarded: bool = False
    """Whether only the first core makes the copy."""


@dataclass(eq=False)
class Batch:
    """The copies of one loop level that share a queue buffer."""

    queue: str
    is_load: bool
    transfers: list[Transfer] = field(default_factory=list)


@dataclass(eq=False)
class Open(Step):
    """Takes a buffer from a queue. Loads are then made, and waited for."""

    batch: Batch

    def tiles(self) -> Iterator[Tile]:
        for transfer in self.batch.transfers:
            yield transfer.value.tile
            yield from (index.tile for index in transfer.indices if isinstance(index, Value))


@dataclass(eq=False)
class Close(Step):
    """Gives the buffer back, after making the stores if it holds those."""

    batch: Batch

    def tiles(self) -> Iterator[Tile]:
        return (transfer.value.tile for transfer in self.batch.transfers)


@dataclass(eq=False)
class Loop(Step):
    nest: Nest
    steps: list[Step] = field(default_factory=list)
    outside: list[Tile] = field(default_factory=list)
    """The tiles that it uses from the scopes around it."""

    def tiles(self) -> Iterator[Tile]:
        return iter(self.outside)

    def walk(self) -> Iterator[Step]:
        for step in self.steps:
            yield step
            if isinstance(step, Loop):
                yield from step.walk()
