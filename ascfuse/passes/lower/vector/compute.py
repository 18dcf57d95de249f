"""Emits the steps that compute: elementwise instructions, broadcasts and reductions within a tile."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from ascfuse.analysis.plan import steps as s
from ascfuse.analysis.plan.tiles import Value
from ascfuse.passes.lower.builder import Enum, Number, Operand, Struct
from ascfuse.passes.lower.vector.site import Site
from ascfuse.passes.lower.vector.strided import Dim, emit_strided
from ascfuse.sizes import Size, align, ceildiv, divisible, floordiv, mod, total
from ascfuse.target.chips import BLOCK_BYTES, REPEAT_BYTES
from ascfuse.target.instructions import MAX_REPEAT, TYPE_BYTES

ALIGNED_REPEAT = 240
"""The most repeats after which a call that gives or takes one element for each is still on a block."""
MODES = {"Cast": "RoundMode", "Compare": "CMPMODE", "CompareScalar": "CMPMODE", "Select": "SELMODE"}


def compute(site: Site, step: s.Compute) -> None:
    name, dst = step.instruction, step.dst
    lanes = "i16" if name in ("And", "Or", "Not") else None
    values = (dst, *step.sources)
    refs = [site.ref(value, lanes) for value in values]
    if any(x.shape != dst.shape or x.tile.is_expanded for x in step.sources):
        emit_strided(site, name, refs, box(site, dst.axes, values, refs[0].dtype))
        return
    if name == "GatherMask":
        count = 2 * site.count(dst)
        site.b.call(name, *refs, int(step.mode or 0), True, count, Struct("GatherMaskParams", 1, 1, 8, 0))
        return
    if name.startswith("Compare"):
        count = align(site.count(step.sources[0]), 8 * REPEAT_BYTES // step.sources[0].bits)
    else:
        count = site.count(dst, lanes)
    rest: list[Operand] = [site.number(step.scalar)] if step.scalar else []
    rest += [Enum(f"{MODES[name]}::{step.mode}")] if step.mode else []
    site.b.call(name, *refs, *rest, count)


def lane_strides(site: Site, value: Value, lanes: str) -> dict[str, Size]:
    """A tile's strides, in elements of the type that an instruction reads it as."""
    bits = 8 * TYPE_BYTES[lanes]
    return {axis: floordiv(x * value.tile.bits, bits) for axis, x in value.shape.strides(site.capacity).items()}


def box(
    site: Site,
    axes: Sequence[str],
    values: Sequence[Value],
    lanes: str,
    renamed: Sequence[Mapping[str, str]] = (),
) -> list[Dim]:
    """The dimensions over which some tiles line up. A tile may know one of the axes by another name."""
    strides = [lane_strides(site, value, lanes) for value in values]
    for own, names in zip(strides, renamed, strict=False):
        own.update({new: own[old] for new, old in names.items()})
    dims = [Dim(site.extents[a], site.capacity[a], tuple(own.get(a, 0) for own in strides)) for a in axes[:-1]]
    extent = room = site.extents[axes[-1]] if axes else 1
    if axes and all(axes[-1] not in names for names in renamed):
        room = align(site.capacity[axes[-1]], values[0].shape.grain)
    extent, room = (ceildiv(x * values[0].bits, 8 * TYPE_BYTES[lanes]) for x in (extent, room))
    return [*dims, Dim(extent, room, tuple(int(not value.tile.is_expanded) for value in values))]


def expand(site: Site, step: s.Expand) -> None:
    dst, src = site.ref(step.dst), site.ref(step.src)
    with site.chunks("group", ceildiv(site.count(step.src), 8), ALIGNED_REPEAT) as (first, repeat):
        blocks = first * 8 * (8 * BLOCK_BYTES // step.src.bits)
        site.b.call("Brcb", dst[blocks], src[first * 8], repeat, Struct("BrcbRepeatParams", 1, 8))


def place(site: Site, step: s.Place) -> None:
    """Adding 0 to 16-bit integers copies any type bit for bit, and takes strides in all the usual forms."""
    values, pieces = (step.dst, step.src), (step.dst_at, step.src_at)
    refs = [site.ref(value, "i16") for value in values]
    for n, piece in enumerate(pieces):
        if piece:
            _, whole, start = piece
            elements = start * values[n].shape.strides(site.capacity)[whole]
            refs[n] = refs[n][floordiv(elements * values[n].bits, 16)]
    dims = box(site, step.box, values, "i16", [{piece[0]: piece[1]} if piece else {} for piece in pieces])
    emit_strided(site, "Adds", refs, dims, Number(0, "i16"))


def count(site: Site, step: s.Count) -> None:
    dst = step.dst
    site.b.call("CreateVecIndex", site.ref(dst), Number(step.first, dst.dtype), dst.shape.elements(site.capacity))


def fold(site: Site, step: s.Fold) -> None:
    dst, src = step.dst, step.src
    acc, data = site.ref(dst), site.ref(src)
    if not dst.axes:
        # The lanes of a lone result were turned into rows of one element.
        strides = src.shape.strides(site.capacity)
        dims = [Dim(site.extents[axis], site.capacity[axis], (0, strides[axis], 0)) for axis in src.axes]
        emit_strided(site, step.instruction, [acc, data, acc], [*dims, Dim(1, 1, (1, 1, 1))])
        return
    *outer, row = box(site, src.axes, (dst, src, dst), dst.dtype)
    if dst.axes[-1] == src.axes[-1]:
        emit_strided(site, step.instruction, [acc, data, acc], [*outer, row])
        return
    lanes = 8 * REPEAT_BYTES // src.bits
    whole, rest = site.b.let("repeats", floordiv(row.extent, lanes)), site.b.let("rest", mod(row.extent, lanes))
    repeats = Dim(whole, floordiv(site.capacity[src.axes[-1]], lanes), (0, lanes, 0))
    for condition, start, dims in (
        (whole, 0, [*outer, repeats, Dim(lanes, lanes, row.strides)]),
        (rest, whole * lanes, [*outer, Dim(rest, rest, row.strides)]),
    ):
        if condition != 0:
            with site.b.when(condition):
                emit_strided(site, step.instruction, [acc, data[start], acc], dims)
                if start == 0 and rest != 0:
                    site.b.barrier("V")


def _reduce_blocks(site: Site, step: s.ReduceRows) -> None:
    """Leaves an element for each block: of the flat tile if its rows are whole repeats, and else of each row."""
    b, dst, src, (*outer, last) = site.b, site.ref(step.dst), site.ref(step.src), step.src.axes
    length = site.extents[last]
    if divisible(length, 64) and step.src.shape.pitch(site.capacity) == 8 * step.dst.shape.pitch(site.capacity):
        outer, length = [], site.count(step.src)
    whole, rest = b.let("repeats", floordiv(length, 64)), b.let("rest", mod(length, 64))
    to, of = (value.shape.strides(site.capacity) for value in (step.dst, step.src))
    with site.loops([site.extents[axis] for axis in outer]) as indices:
        dst = dst[total(i * to[axis] for i, axis in zip(indices, outer, strict=True))]
        src = src[total(i * of[axis] for i, axis in zip(indices, outer, strict=True))]
        with b.when(whole), site.chunks("group", whole, MAX_REPEAT) as (first, repeat):
            b.call(step.instruction, dst[first * 8], src[first * 64], repeat, 64, 1, 1, 8)
        with b.when(rest):
            b.call(step.instruction, dst[whole * 8], src[whole * 64], 1, rest, 1, 1, 8)


def reduce_rows(site: Site, step: s.ReduceRows) -> None:
    b, name, dst, src = site.b, step.instruction, site.ref(step.dst), site.ref(step.src)
    if name.startswith("Block"):
        _reduce_blocks(site, step)
        return
    *outer, rows = step.dst.axes or (None,)
    to, of = (value.shape.strides(site.capacity) for value in (step.dst, step.src))
    pitch = step.src.shape.pitch(site.capacity)
    order = [] if name.endswith("Sum") else [Enum("ReduceOrder::ORDER_ONLY_VALUE")]
    with (
        site.loops([site.extents[axis] for axis in outer if axis]) as indices,
        site.chunks("row", site.extents[rows] if rows else 1, ALIGNED_REPEAT) as (first, repeat),
    ):
        at = [total(i * strides[axis] for i, axis in zip(indices, outer, strict=True) if axis) for strides in (to, of)]
        mask, stride = site.extents[step.src.axes[-1]], floordiv(pitch * step.src.bits, 8 * BLOCK_BYTES)
        b.call(name, dst[at[0] + first], src[at[1] + first * pitch], mask, repeat, 1, 1, stride, *order)
