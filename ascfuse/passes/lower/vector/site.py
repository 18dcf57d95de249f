"""The point in a kernel at which calls are being emitted: where the loops stand, and where each tile is."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager

from ascfuse.analysis.plan import Plan
from ascfuse.analysis.plan.tiles import Scalar, Tile, Value
from ascfuse.passes.lower.builder import Number, Ref
from ascfuse.passes.lower.frame import Frame
from ascfuse.sizes import Expr, Size, at_most, bounds, ceildiv, divisible, known_multiple, minimum, symbol
from ascfuse.target.instructions import TYPE_BYTES


class Site:
    def __init__(self, plan: Plan, frame: Frame) -> None:
        self.plan, self.frame, self.b = plan, frame, frame.b
        self.tiles = {axis: plan.schedule.step(axis) for axis in plan.schedule.tiles}
        self.capacity = plan.geometry.extents(self.tiles)
        self.extents = dict(self.capacity)
        self.position: dict[str, Size] = {}
        """Where the current tile starts, along each axis whose loop is open."""
        self.refs: dict[Tile, Ref] = {}

    def ref(self, value: Value, dtype: str | None = None) -> Ref:
        return self.refs[value.tile].cast(dtype or storage_type(value.dtype))

    def count(self, value: Value, dtype: str | None = None) -> Size:
        """How many leading elements of a type cover the current tile."""
        used = value.shape.used(self.capacity, self.extents)
        return ceildiv(used * value.tile.bits, 8 * TYPE_BYTES[dtype or value.dtype])

    def number(self, scalar: Scalar) -> Number:
        number = scalar.number
        if scalar.stride:
            assert not isinstance(number, float)
            number = number * scalar.stride[0].strides(self.capacity)[scalar.stride[1]]
        return Number(self.position[scalar.axis] if scalar.axis else number, scalar.dtype)

    @contextmanager
    def chunks(self, name: str, total: Size, most: Size) -> Iterator[tuple[Size, Size]]:
        """Loops over pieces of at most `most`, giving the start and length of each. One piece needs no loop."""
        if at_most(total, most):
            yield 0, total
            return
        with self.b.loop(name, 0, total, most) as start:
            is_even = most == 1 or (isinstance(most, int) and divisible(total, most))
            yield start, most if is_even else self.positive(f"{name}_count", minimum(total - start, most))

    @contextmanager
    def loops(self, extents: Sequence[Size]) -> Iterator[list[Size]]:
        with ExitStack() as stack:
            yield [stack.enter_context(self.b.loop("ijkl"[n % 4], 0, extent)) for n, extent in enumerate(extents)]

    def positive(self, name: str, size: Size) -> Size:
        """Names a size that is at least 1 wherever it is used."""
        named = self.b.let(name, size)
        if not isinstance(named, Expr):
            return named
        return symbol(str(named), 1, max(bounds(size)[1], 1), known_multiple(size) or 1)


def storage_type(dtype: str) -> str:
    """A mask is packed into bytes."""
    return "u8" if dtype == "i1" else dtype
