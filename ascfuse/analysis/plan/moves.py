"""Plans what moves data inside UB: shuffles, broadcasts, concats and splits."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import replace

from ascfuse.analysis.plan.scope import Scope
from ascfuse.analysis.plan.steps import Compute, Count, Permutation, Place, Shuffle, Table, Transpose
from ascfuse.analysis.plan.tiles import Operand, Scalar, Shape, Value
from ascfuse.dialects import asc
from ascfuse.sizes import Size, align, at_most, divisible
from ascfuse.target.chips import BLOCK_BYTES
from ascfuse.target.numbers import wrapped

TABLE_CHUNK = 1024
"""Tables are computed this many entries at a time, so that it takes little room."""
SQUARE = 16


def shuffle(scope: Scope, src: Value, shape: Shape, how: Permutation | None = None) -> Value:
    """Lays a tile out anew. `Gather` moves 16 or 32 bits, so an i8 travels as f16, and an i64 in halves."""
    if src.dtype == "i8":
        wide = scope.new(src.shape, "f16")
        scope.add(Compute("Cast", wide, (src,), mode="CAST_NONE"))
        moved = shuffle(scope, wide, shape, how and replace(how, element_bytes=2))
        dst = scope.new(shape, "i8")
        scope.add(Compute("Cast", dst, (moved,), mode="CAST_NONE"))
        return dst
    dst = scope.new(shape, src.dtype)
    if how is None and src.bits <= 32 and _is_transposition(scope, src.shape, shape):
        scope.add(Transpose(dst, src))
        return dst
    how = how or Permutation(shape, src.shape, src.bits // 8)
    if src.dtype == "i64":
        how = replace(how, element_bytes=4, halves="adjacent")
    scope.add(Shuffle(dst, src, table(scope, how)))
    return dst


def _is_transposition(scope: Scope, src: Shape, dst: Shape) -> bool:
    if sorted(src.axes) != sorted(dst.axes) or [stride for _, stride in src.run + dst.run] != [1, 1]:
        return False
    if not src.run or not dst.run or src.run == dst.run or not set(scope.geometry.schedule.layout) <= set(src.axes):
        return False  # a small view is not worth constraining the tiles for
    if any(at_most(scope.geometry.schedule.sizes.get(axis, 0), SQUARE - 1) for axis, _ in src.run + dst.run):
        return False
    return all(scope.geometry.require_capacity(axis, SQUARE) for axis, _ in src.run + dst.run)


def table(scope: Scope, how: Permutation) -> Value:
    shared, geometry = scope.shared, scope.geometry
    if how not in shared.tables:
        chunk = geometry.shape([geometry.fixed(TABLE_CHUNK)], "f32")
        if "counter" not in shared.tables:
            for name in ("counter", "rest", "digit"):
                shared.tables[name] = scope.lasting(chunk, "f32", name)
            shared.setup.append(Count(shared.tables["counter"], 0.5))
        offsets = shared.tables[how] = scope.lasting(how.dst, "i32", "offsets")
        offsets.tile.bits *= 2 if how.halves else 1
        shared.setup.append(Table(offsets, how, *(shared.tables[name] for name in ("counter", "rest", "digit"))))
    return shared.tables[how]


def spread(scope: Scope, operand: Operand, axes: Sequence[str]) -> Value:
    """An operand as a tile that has all these axes."""
    if isinstance(operand, Scalar) and operand.dtype == "i64":
        assert isinstance(operand.number, int)
        low, high = (Scalar(wrapped(operand.number >> shift, 32), "i32") for shift in (0, 32))
        return pack(scope, low, high, axes)
    if isinstance(operand, Scalar):
        return scope.fill(scope.new(axes, operand.dtype), operand)
    return operand if operand.axes == tuple(axes) else copy(scope, operand, axes)


def copy(scope: Scope, value: Value, axes: Sequence[str]) -> Value:
    shape = scope.geometry.shape(axes, value.dtype)
    if value.shape.run != shape.run and value.bits not in (16, 32):
        return shuffle(scope, value, shape)
    source = scope.as_source(value, shape)
    dst = scope.new(shape, value.dtype)
    scope.add(Place(dst, source, shape.axes))
    return dst


def pack(scope: Scope, low: Operand, high: Operand, axes: Sequence[str]) -> Value:
    """Interleaves two halves: they are put one behind the other, and gathered from there."""
    geometry, wide = scope.geometry, {"i32": "i64", "i16": "i32"}[low.dtype]
    shape, pair = geometry.shape(axes, low.dtype), geometry.fixed(2, "halves")
    sources = [scope.as_source(half, shape) for half in (low, high)]
    both = scope.new(shape._replace(outer=(pair, *shape.outer)), low.dtype)
    one = geometry.fixed(1)
    row = shape.axes or (geometry.fixed(1, "row"),)
    for position, source in enumerate(sources):
        scope.add(Place(both, source, (one, *row), dst_at=(one, pair, position)))
    dst = scope.new(axes, wide)
    how = Permutation(dst.shape, both.shape, asc.element_bytes(low.dtype), halves=pair)
    scope.add(Shuffle(dst, both, table(scope, how)))
    return dst


def concat(scope: Scope, op: asc.ConcatOp) -> Value:
    """Pieces that start on a block are copied into place. Others are laid out with gaps, which a shuffle closes."""
    geometry, dtype, into = scope.geometry, asc.dtype_of(op.result), op.into.data[0]
    axes = geometry.vectorized(asc.axes_of(op.result))
    block = BLOCK_BYTES // asc.element_bytes(dtype) if into == axes[-1] else 1
    starts: list[Size] = []
    jumps: list[tuple[Size, Size]] = []
    end: Size = 0
    column: Size = 0
    for axis in op.along.data:
        starts.append(align(end, block))
        if starts[-1] != end:
            jumps.append((column, starts[-1] - end))
        end, column = starts[-1] + geometry.whole[axis], column + geometry.whole[axis]
    joined = geometry.fixed(end, "joined") if jumps else into
    dst = scope.new([joined if axis == into else axis for axis in axes], dtype)
    for operand, piece, start in zip(op.inputs, op.along.data, starts, strict=True):
        box = tuple(piece if axis == into else axis for axis in axes)
        scope.add(Place(dst, _as_piece(scope, scope.take(operand), box), box, dst_at=(piece, joined, start)))
    if not jumps:
        return dst
    shape = geometry.shape(axes, dtype)
    return shuffle(scope, dst, shape, Permutation(shape, dst.shape, dst.bits // 8, ((into, joined),), 0, tuple(jumps)))


def _as_piece(scope: Scope, operand: Operand, box: tuple[str, ...]) -> Value:
    """An operand in a form that `Place` can read, whatever order the layout gives its axes."""
    shape = scope.geometry.shape(box, operand.dtype)
    if isinstance(operand, Scalar):
        return spread(scope, operand, box) if operand.dtype == "i64" else scope.block_of(operand)
    if operand.shape.run == shape.run or (box[-1] not in operand.axes and operand.bits in (16, 32)):
        return scope.as_source(operand, shape)
    return shuffle(scope, operand, shape)


def split(scope: Scope, op: asc.SplitOp) -> Operand:
    src, along, into = scope.take(op.input), op.along.data[0], op.into.data[0]
    if isinstance(src, Scalar) or along not in src.axes:
        return src
    shape = scope.geometry.shape(scope.geometry.vectorized({*src.axes, into} - {along}), src.dtype)
    if (src.axes[-1], shape.axes[-1]) == (along, into):
        is_aligned = divisible(op.offset.data * (src.bits // 8), BLOCK_BYTES)
    else:
        is_aligned = src.shape.run == shape.run
    if is_aligned:
        dst = scope.new(shape, src.dtype)
        scope.add(Place(dst, src, shape.axes, src_at=(into, along, op.offset.data)))
        return dst
    return shuffle(scope, src, shape, Permutation(shape, src.shape, src.bits // 8, ((into, along),), op.offset.data))


def index(scope: Scope, op: asc.IndexOp) -> Operand:
    (axis,), dtype = asc.axes_of(op.result), asc.dtype_of(op.result)
    if axis not in scope.geometry.schedule.layout:
        return Scalar(0, dtype, axis)
    if (axis, dtype) not in scope.shared.tables:
        counter = scope.shared.tables[axis, dtype] = scope.lasting(scope.geometry.shape([axis], dtype), dtype, "count")
        scope.shared.setup.append(Count(counter))
    counter = scope.shared.tables[axis, dtype]
    if axis in scope.geometry.whole:
        return Value(counter.tile, dtype)
    dst = scope.new([axis], dtype)
    scope.add(Compute("Adds", dst, (counter,), Scalar(0, dtype, axis)))
    return dst


def keep(value: Value) -> Value:
    """Protects a tile from being overwritten in place."""
    value.tile.readers = math.inf
    return value
