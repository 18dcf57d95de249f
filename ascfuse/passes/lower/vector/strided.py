"""The one routine that turns an instruction over an N-d box, with strides for each operand, into calls.

A call covers either one row, its repeats running along it, or one column of repeats across many rows. Whichever takes
fewer calls is used; where that depends on sizes that only the host knows, the kernel has both.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from ascfuse.dialects.ascendc.types import C_TYPES
from ascfuse.passes.lower.builder import Enum, Number, Ref, Struct
from ascfuse.passes.lower.vector.site import Site
from ascfuse.sizes import Size, at_most, ceildiv, divisible, floordiv, le, product, total
from ascfuse.target.chips import BLOCK_BYTES, REPEAT_BYTES
from ascfuse.target.instructions import MAX_REPEAT, MAX_REPEAT_STRIDE, TYPE_BYTES


class Dim(NamedTuple):
    extent: Size
    room: Size
    """How far the dimension may be overrun, to no effect but on padding."""
    strides: tuple[Size, ...]
    """In elements, for the destination and each source. In the last dimension they are 1, or 0 to repeat a block."""


def emit_strided(site: Site, name: str, refs: Sequence[Ref], dims: Sequence[Dim], scalar: Number | None = None) -> None:
    """A destination with a stride of 0 accumulates, and must then be the last source too."""
    *outer, row = _merged(dims)
    call = _Call(site, name, refs, scalar, row, accumulates=any(dim.strides[0] == 0 for dim in outer))
    columns = ceildiv(row.room, call.lanes)
    rooms = [dim.room for dim in outer]
    ways: list[tuple[int | None, Size, Size]] = []
    for index, dim in enumerate(outer):
        can = product(le(stride, MAX_REPEAT_STRIDE * call.block) for stride in dict.fromkeys(dim.strides))
        if can != 0 and not (dim.strides[0] == 0 and refs[0].dtype == "i16"):
            ways.append((index, can, columns * product(rooms[:index] + rooms[index + 1 :])))
    ways = ways[-2:]
    if not (columns == 1 and any(can == 1 for _, can, _ in ways)):
        ways.append((None, 1, product(rooms)))
    ways.sort(key=lambda way: way[1] == 1 and way[0] is not None and columns == 1)
    remaining: Size = 1
    for position, (index, can, calls) in enumerate(ways):
        is_best = can * product(le(calls + 1, other) for _, sure, other in ways[position + 1 :] if sure == 1)
        is_best = site.b.let("by_column", is_best)
        if remaining * is_best != 0:
            with site.b.when(remaining * is_best):
                if index is None:
                    call.along_rows(outer)
                else:
                    call.across_rows(outer[index], outer[:index] + outer[index + 1 :])
        remaining = site.b.let("by_row", remaining * (1 - is_best))


def _merged(dims: Sequence[Dim]) -> list[Dim]:
    merged = [dims[-1]]
    for dim in reversed(dims[:-1]):
        inner = merged[0]
        if dim.room == 1:
            continue
        is_safe = inner.strides[0] != 0 or inner.extent == inner.room
        if is_safe and all(a == inner.room * b for a, b in zip(dim.strides, inner.strides, strict=True)):
            merged[0] = Dim(dim.extent * inner.room, dim.room * inner.room, inner.strides)
        else:
            merged.insert(0, dim)
    return merged


class _Call:
    def __init__(
        self, site: Site, name: str, refs: Sequence[Ref], scalar: Number | None, row: Dim, accumulates: bool
    ) -> None:
        self.site, self.b, self.name, self.refs, self.row, self.accumulates = site, site.b, name, refs, row, accumulates
        self.scalar = [scalar] if scalar else []
        size = TYPE_BYTES[refs[0].dtype]
        self.block, self.lanes = BLOCK_BYTES // size, REPEAT_BYTES // size

    def along_rows(self, outer: Sequence[Dim]) -> None:
        b, row, c_type = self.b, self.row, C_TYPES[self.refs[0].dtype]
        repeats = ceildiv(row.extent, self.lanes)
        is_dense = all(stride == 1 for stride in row.strides)
        is_whole = divisible(row.room, self.lanes) and at_most(repeats, MAX_REPEAT)
        strides = self.params([8 * stride for stride in row.strides])
        is_counted = not (is_dense or is_whole or at_most(row.extent, self.lanes))
        if is_counted:
            b.call("SetMaskCount")
            b.call("SetVectorMask", row.extent, template=(c_type, "MaskMode::COUNTER"))
        with self.site.loops([dim.extent for dim in outer]) as indices:
            refs = self.moved(outer, indices)
            if is_dense:
                self.emit(refs, row.extent)
            elif is_counted:
                self.emit(refs, Enum("MASK_PLACEHOLDER"), 1, strides, template=(c_type, "false"))
            else:
                self.emit(refs, *((self.lanes, repeats) if is_whole else (row.extent, 1)), strides)
        if is_counted:
            b.call("SetMaskNorm")
            b.call("ResetMask")

    def across_rows(self, rows: Dim, outer: Sequence[Dim]) -> None:
        assert all(stride % self.block == 0 for stride in rows.strides if isinstance(stride, int))
        strides = self.params([floordiv(stride, self.block) for stride in rows.strides])
        with (
            self.site.loops([dim.extent for dim in outer]) as indices,
            self.site.chunks("row", rows.extent, MAX_REPEAT) as (first, repeat),
            self.site.chunks("column", self.row.extent, self.lanes) as (column, mask),
        ):
            self.emit(self.moved([*outer, rows, self.row], [*indices, first, column]), mask, repeat, strides)

    def moved(self, dims: Sequence[Dim], indices: Sequence[Size]) -> list[Ref]:
        pairs = list(zip(dims, indices, strict=True))
        return [ref[total(index * dim.strides[n] for dim, index in pairs)] for n, ref in enumerate(self.refs)]

    def params(self, repeat_strides: Sequence[Size]) -> Struct:
        kind = "BinaryRepeatParams" if len(self.refs) == 3 else "UnaryRepeatParams"
        return Struct(kind, *self.row.strides, *repeat_strides)

    def emit(self, refs: Sequence[Ref], *rest: Size | Enum | Struct, template: Sequence[str] = ()) -> None:
        self.b.call(self.name, *refs, *self.scalar, *rest, template=template)
        if self.accumulates:
            self.b.barrier("V")
