"""Turns a loop nest of ops into loops of steps."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator

from xdsl.ir import Operation, SSAValue

from ascfuse.analysis.graph import buffer_name
from ascfuse.analysis.nest import Accumulate, Begin, Combine, Nest
from ascfuse.analysis.plan import elementwise, moves, reductions, transfers
from ascfuse.analysis.plan.scope import Scope, Shared
from ascfuse.analysis.plan.steps import Loop, TrapUnlessZero
from ascfuse.analysis.plan.tiles import Operand, Scalar, Tile, Value
from ascfuse.dialects import asc
from ascfuse.target.numbers import wrapped

RESULT_NAMES = {
    "add": "total",
    "sub": "difference",
    "mul": "product",
    "div": "quotient",
    "max": "larger",
    "min": "smaller",
    "exp": "power",
    "sqrt": "root",
    "abs": "magnitude",
    "select": "chosen",
    "concat": "joined",
    "split": "piece",
}


def plan_loop(nest: Nest, shared: Shared, parent: Scope | None = None) -> Loop:
    scope = Scope(nest, shared, parent)
    scope.uses.update(_uses(nest))
    items = nest.items
    for position, item in enumerate(items):
        if isinstance(item, Nest):
            scope.add(plan_loop(item, shared, scope))
        elif isinstance(item, Combine):
            reductions.combine(scope, item.ops)
        elif isinstance(item, Accumulate):
            scope.name = "partial"
            op = item.op
            reductions.accumulate(scope, op.kind.data, scope[op.result], reductions.input_of(scope, op), op.over.data)
        elif isinstance(item, asc.StoreOp):
            transfers.store(scope, item)
        elif isinstance(item, Begin):
            scope.name = item.op.result.name_hint or item.op.kind.data
            scope.define(item.op.result, reductions.begin(scope, item.op))
        elif scope.uses[result := item.results[0]] and not _joins(item, items[position + 1 : position + 2]):
            scope.name = result.name_hint or _default_name(scope, item)
            scope.define(result, _plan_op(scope, item, items[position - 1] if position else None))
    if parent is None and shared.bad_index:
        scope.add(TrapUnlessZero(shared.bad_index))

    touched: dict[Tile, list[int]] = defaultdict(list)
    for position, step in enumerate(scope.loop.steps):
        for tile in step.tiles():
            touched[tile].append(position)
    scope.loop.outside = [tile for tile in touched if tile.depth < scope.depth]
    transfers.place_queue_steps(scope, touched)
    return scope.loop


def _uses(nest: Nest) -> Iterator[SSAValue]:
    """The uses in a scope and the loops within. Only those in the scope itself are ever counted off."""
    for item in nest.walk():
        if isinstance(item, Accumulate):
            yield item.op.input
        elif isinstance(item, Operation):
            yield from (x for x in item.operands if not transfers.reads_from_memory(item, x))


def _joins(op: Operation, following: list) -> bool:
    """Whether the op is a product that is planned together with the addition after it."""
    return any(isinstance(x, asc.ElementwiseOp) and elementwise.fused_product(x, op) for x in following)


def _default_name(scope: Scope, op: Operation) -> str:
    if isinstance(op, asc.ReduceOp):
        return op.kind.data
    if isinstance(op, asc.ViewOp):
        return buffer_name(op.memory)
    dtype, kind = asc.dtype_of(op.results[0]), op.name.removeprefix("asc.")
    if kind == "convert" and isinstance(source := scope[op.operands[0]], Value):
        return f"{source.tile.name.removesuffix('_' + source.dtype)}_{dtype}"
    if kind == "mul" and op.operands[0] is op.operands[1]:
        return "square"
    return "mask" if dtype == "i1" else RESULT_NAMES.get(kind, "value")


def _plan_op(scope: Scope, op: Operation, before: object) -> Operand:
    dtype = asc.dtype_of(op.results[0])
    if dtype == "f64" or (dtype == "i1" and not isinstance(op, asc.ElementwiseOp | asc.ConstantOp | asc.TransposeOp)):
        raise elementwise.not_legal(op)
    match op:
        case asc.ElementwiseOp():
            product = elementwise.fused_product(op, before)
            return elementwise.multiply_add(scope, product, op) if product else elementwise.plan(scope, op)
        case asc.GatherOp() if op.resident:
            return transfers.resident_gather(scope, op)
        case asc.LoadOp() | asc.GatherOp():
            return transfers.load(scope, op)
        case asc.ConstantOp():
            number = op.value.value
            return Scalar(float(number) if dtype in asc.FLOATS else wrapped(int(number), asc.BITS[dtype]), dtype)
        case asc.SizeOp() if dtype in ("f32", "i32"):
            return Scalar(op.value.data, dtype)
        case asc.IndexOp() if dtype != "i64":
            return moves.index(scope, op)
        case asc.BroadcastOp() | asc.TransposeOp():
            operand = scope.take(op.input)
            return operand if isinstance(operand, Scalar) else Value(operand.tile, dtype)
        case asc.ReduceOp():
            return reductions.reduce(scope, reductions.kind_of(op), reductions.input_of(scope, op), op.over.data)
        case asc.ConcatOp():
            return moves.concat(scope, op)
        case asc.SplitOp():
            return moves.split(scope, op)
        case _:
            raise elementwise.not_legal(op)
