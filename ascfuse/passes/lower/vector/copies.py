"""The one routine that turns a box of a view into copies."""

from __future__ import annotations

from collections.abc import Mapping
from typing import NamedTuple, TypeVar

from ascfuse.analysis.plan.steps import Transfer
from ascfuse.analysis.plan.tiles import Operand, Scalar
from ascfuse.dialects import asc
from ascfuse.passes.lower.builder import Number, Ref, Struct
from ascfuse.passes.lower.vector.site import Site
from ascfuse.sizes import Size, at_most, bounds, ceildiv, divisible, eq, floordiv, le, mod, select, total
from ascfuse.target.chips import BLOCK_BYTES
from ascfuse.target.copies import MAX_BURSTS, MAX_GAP
from ascfuse.target.instructions import TYPE_BYTES

T = TypeVar("T")


class Rows(NamedTuple):
    extent: Size
    in_memory: Size
    in_ub: Size
    """The last two are strides, in elements."""


def transfer(site: Site, step: Transfer, local: Ref, memory: Ref) -> None:
    shape, strides, extents = step.value.shape, step.strides, site.extents
    in_ub = shape.strides(site.capacity)
    start = total(site.position[axis] * stride for axis, stride in strides.items() if axis in site.position)
    memory = memory[step.op.start + start - shape.origin(extents)]
    # A partial row that runs backwards ends where a full one would, so that one table serves both.
    skip = shape.origin(site.capacity) - shape.origin(extents)
    rows = [Rows(extents[axis], strides[axis], in_ub[axis]) for axis in shape.outer if axis not in step.indexed]
    with site.loops([extents[axis] for axis in step.indexed]) as indices:
        within = dict(zip(step.indexed, indices, strict=True))
        local = local[total(i * in_ub[axis] for axis, i in within.items())]
        memory = memory[total(i * strides[axis] for axis, i in within.items())]
        if isinstance(op := step.op, asc.GatherOp) and step.indices:
            for source, distance, bound in zip(step.indices, op.steps.data, op.bounds.data, strict=True):
                index = _read_index(site, source, within)
                with site.b.when(1 - le(0, index) * le(index, bound - 1)):
                    site.b.call("Trap")
                memory = memory[index * distance]
        copy(site, local, memory, shape.span(extents), rows, not isinstance(step.op, asc.StoreOp), skip)


def _read_index(site: Site, source: Operand | asc.LoadOp, within: Mapping[str, Size]) -> Size:
    if isinstance(source, Scalar):
        index = site.number(source).value
        assert isinstance(index, Size)
        return index
    if isinstance(source, asc.LoadOp):
        at = total((site.position.get(a, 0) + within.get(a, 0)) * stride for a, stride in source.stride_of.items())
        return site.b.value("index", site.frame.buffer(source.memory), source.start + at)
    at = total(within[axis] * stride for axis, stride in source.shape.strides(site.capacity).items())
    return site.b.value("index", site.ref(source), at)


def copy(site: Site, local: Ref, memory: Ref, run: Size, rows: list[Rows], is_load: bool, skip: Size = 0) -> None:
    """Copies runs of `run` elements, each `skip` elements into its row of UB."""
    if local.dtype == "bf16" and skip != 0:
        local, memory = local.cast("i16"), memory.cast("i16")  # the padding's value is a scalar, and none is bf16
    b, size = site.b, TYPE_BYTES[local.dtype]
    block = BLOCK_BYTES // size
    merged: list[Rows] = []
    for dim in reversed(rows):
        inner = merged[0] if merged else Rows(run, 1, 1)
        if dim.extent == 1:
            continue
        joins = eq(dim.in_memory, inner.extent * inner.in_memory) * eq(dim.in_ub, inner.extent * inner.in_ub)
        if joins == 1 and merged:
            merged[0] = inner._replace(extent=dim.extent * inner.extent)
        elif joins == 1:
            run = run * dim.extent
        elif joins != 0 and merged:  # as when a tile turns out to cover all of a dynamic axis
            joins = b.let("joins", joins)
            merged[0] = inner._replace(extent=b.let("rows", inner.extent * select(joins, dim.extent, 1)))
            merged.insert(0, dim._replace(extent=b.let("planes", select(joins, 1, dim.extent))))
        else:
            merged.insert(0, dim)
    left = b.let("padding", mod(skip, block))
    local = local[skip - left]

    def ends(in_ub: T, in_memory: T) -> tuple[T, T]:
        """Destination first."""
        return (in_ub, in_memory) if is_load else (in_memory, in_ub)

    # One dimension can be the bursts of a single copy, if it goes forward and the gaps fit their field.
    forward = [dim for dim in merged if not at_most(dim.in_memory + 1, run)]
    bursts = max(reversed(forward), key=lambda dim: min(bounds(dim.extent)[1], MAX_BURSTS), default=None)
    outer = [dim for dim in merged if dim is not bursts]
    with site.loops([dim.extent for dim in outer]) as indices:
        local = local[total(i * dim.in_ub for i, dim in zip(indices, outer, strict=True))]
        memory = memory[total(i * dim.in_memory for i, dim in zip(indices, outer, strict=True))]
        if bursts is None and left == 0 and divisible(run, block):
            b.call("DataCopy", *ends(local, memory), run)
            return
        count, in_memory, in_ub = bursts or (1, run, None)
        gap = b.let("gap", (in_memory - run) * size)
        fits = b.let("has_gap", le(0, gap) * le(gap, MAX_GAP))
        gaps = ends(0 if in_ub is None else floordiv(in_ub, block) - ceildiv(left + run, block), select(fits, gap, 0))
        padding = [Struct("DataCopyPadExtParams", *(() if left == 0 else (False, left, 0, Number(0, local.dtype))))]
        with site.chunks("burst", count, select(fits, MAX_BURSTS, 1)) as (first, many):
            places = ends(local[first * (in_ub or 0)], memory[first * in_memory])
            b.call(
                "DataCopyPad",
                *places,
                Struct("DataCopyExtParams", many, run * size, *gaps[::-1], 0),
                *padding[:is_load],
            )
