"""Plans reductions within a tile. Across tiles and cores they are plain elementwise accumulation."""

from __future__ import annotations

import math
from collections.abc import Sequence

from ascfuse.analysis.plan import moves
from ascfuse.analysis.plan.elementwise import not_legal
from ascfuse.analysis.plan.scope import Scope
from ascfuse.analysis.plan.steps import EXCHANGE_GRAIN, Compute, Exchange, Fold, ReduceRows
from ascfuse.analysis.plan.tiles import Operand, Scalar, Value
from ascfuse.dialects import asc
from ascfuse.sizes import at_most
from ascfuse.target.chips import REPEAT_BYTES

INSTRUCTION = {"sum": "Add", "prod": "Mul", "max": "Max", "min": "Min"}
LONG_ROW = 2048


def kind_of(op: asc.ReduceOp) -> str:
    kind, dtype = op.kind.data, asc.dtype_of(op.input)
    if kind not in INSTRUCTION or dtype not in (
        ("f32", "i32", "f16", "i16") if kind in ("max", "min") else ("f32", "i32")
    ):
        raise not_legal(op)
    return kind


def identity(kind: str, dtype: str) -> Scalar:
    if dtype in asc.FLOATS:
        return Scalar({"sum": 0.0, "prod": 1.0, "max": -math.inf, "min": math.inf}[kind], dtype)
    limit = 1 << asc.BITS[dtype] - 1
    return Scalar({"sum": 0, "prod": 1, "max": -limit, "min": limit - 1}[kind], dtype)


def input_of(scope: Scope, op: asc.ReduceOp) -> Value:
    return moves.spread(scope, scope.take(op.input), scope.geometry.vectorized(asc.axes_of(op.input)))


def reduce(scope: Scope, kind: str, src: Value, over: Sequence[str]) -> Value:
    """Outer axes are folded row onto row. The last is first brought down to one repeat, and then across its lanes."""
    geometry, dtype = scope.geometry, src.dtype
    kept = tuple(axis for axis in src.axes if axis not in over)
    if kept == src.axes:
        return src
    if kept[-1:] == src.axes[-1:]:
        return _fold(scope, kind, src, kept)
    lanes = REPEAT_BYTES * 8 // src.bits
    has_instruction = kind != "prod" and dtype in asc.FLOATS

    def is_one_repeat() -> bool:
        return src.axes[-1] in geometry.whole and at_most(geometry.whole[src.axes[-1]], lanes)

    def is_worth_shrinking(axis: str) -> bool:
        """`BlockReduce*` takes one call if rows are whole repeats, and else two for each row."""
        is_long = at_most(4 * LONG_ROW, geometry.whole.get(axis, 0)) or (
            axis in geometry.schedule.tiles and not at_most(geometry.schedule.sizes[axis], 4 * LONG_ROW)
        )
        return geometry.require_multiple(axis, lanes) or is_long

    while has_instruction and dtype == "f32" and not is_one_repeat() and is_worth_shrinking(src.axes[-1]):
        shorter = scope.new((*src.axes[:-1], geometry.shrink(src.axes[-1], 8)), dtype, "partial")
        scope.add(ReduceRows(f"BlockReduce{kind.title()}", shorter, src))
        src = shorter
    if not is_one_repeat():
        src = _fold(scope, kind, src, (*kept, geometry.fixed(lanes, "lanes")))
    elif src.axes[:-1] != kept:
        src = _fold(scope, kind, src, (*kept, src.axes[-1]))
    if has_instruction:
        dst = scope.new(kept, dtype)
        scope.add(ReduceRows(f"WholeReduce{kind.title()}", dst, src))
        return dst
    rows = geometry.shape(kept, dtype)
    columns = rows._replace(outer=(src.axes[-1], *rows.outer))
    return _fold(scope, kind, moves.shuffle(scope, src, columns), kept)


def _fold(scope: Scope, kind: str, src: Value, axes: tuple[str, ...]) -> Value:
    is_final = not axes or axes[-1] in scope.geometry.schedule.layout
    dst = scope.fill(scope.new(axes, src.dtype, None if is_final else "lanes"), identity(kind, src.dtype))
    scope.add(Fold(INSTRUCTION[kind], dst, src))
    return dst


def begin(scope: Scope, op: asc.ReduceOp) -> Value:
    dtype = asc.dtype_of(op.result)
    return scope.fill(scope.new(scope.geometry.vectorized(asc.axes_of(op.result)), dtype), identity(kind_of(op), dtype))


def accumulate(scope: Scope, kind: str, accumulator: Operand, src: Value, over: Sequence[str]) -> None:
    """A tile is reduced by itself before it joins the rest, which keeps the rounding error of long sums small.

    That gains nothing if the tile is a few long rows, so those are folded straight in.
    """
    assert isinstance(accumulator, Value)
    row = scope.geometry.whole.get(accumulator.axes[-1], 0) if accumulator.axes else 0
    if accumulator.axes != src.axes and accumulator.axes[-1:] == src.axes[-1:] and at_most(LONG_ROW, row):
        scope.add(Fold(INSTRUCTION[kind], accumulator, src))
    else:
        scope.add(Compute(INSTRUCTION[kind], accumulator, (reduce(scope, kind, src, over), accumulator)))


def combine(scope: Scope, ops: Sequence[asc.ReduceOp]) -> None:
    accumulators = tuple(scope.as_tile(scope[op.result]) for op in ops)
    room = {(x.shape, x.dtype): scope.new(x.shape, x.dtype, "parts") for x in accumulators}
    for part in room.values():
        part.tile.spare = EXCHANGE_GRAIN * (scope.shared.chip.vector_cores + 1) * part.bits // 8
    parts = tuple(room[x.shape, x.dtype] for x in accumulators)
    identities = tuple(identity(op.kind.data, x.dtype) for op, x in zip(ops, accumulators, strict=True))
    scope.add(Exchange(tuple(INSTRUCTION[op.kind.data] for op in ops), identities, accumulators, parts))
