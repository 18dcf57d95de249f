"""Plans loads, stores and gathers: which queue each goes through, and the shuffle it needs if it is no plain copy."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from xdsl.ir import Operation, SSAValue

from ascfuse.analysis.graph import buffer_name
from ascfuse.analysis.nest import is_dealt
from ascfuse.analysis.plan import moves, reductions
from ascfuse.analysis.plan.elementwise import apply, convert
from ascfuse.analysis.plan.scope import Scope, filling
from ascfuse.analysis.plan.steps import Batch, Close, Open, Permutation, Shuffle, Transfer
from ascfuse.analysis.plan.tiles import Operand, Scalar, Shape, Tile, Value
from ascfuse.analysis.schedule import Schedule
from ascfuse.dialects import asc
from ascfuse.sizes import Size, divisible, maximum


def default_queues(ops: Sequence[Operation], schedule: Schedule) -> dict[asc.ViewOp, asc.Queue]:
    """Copies in innermost loops are double-buffered; those hoisted out of them gain little by it."""
    loops = {
        op: frozenset(schedule.loops).intersection(asc.axes_of(op.tensor)) for op in ops if isinstance(op, asc.ViewOp)
    }
    kinds = set(loops.values())
    queues: dict[asc.ViewOp, asc.Queue] = {}
    for op, own in loops.items():
        is_innermost = bool(own) and not any(own < other for other in kinds)
        default = asc.Queue("vecout" if isinstance(op, asc.StoreOp) else "vecin", 1, 2 if is_innermost else 1)
        queues[op] = op.queue.data if op.queue else default
    return queues


def reads_from_memory(user: Operation, value: SSAValue) -> bool:
    """Whether a value is only an index that the scalar unit reads straight from global memory."""
    return isinstance(user, asc.GatherOp) and not user.resident and isinstance(value.owner, asc.LoadOp)


def _enqueue(scope: Scope, transfer: Transfer, late: bool = False) -> Batch:
    """Adds a copy to the scope's batch; or to one of its own, if it waits for a computed index or copies take turns."""
    queue, in_turns = scope.shared.view_queues[transfer.op], scope.shared.in_turns
    key = (queue, len(scope.batches)) if late or in_turns else queue
    if key not in scope.batches:
        is_load = queue.position == "vecin"
        name = f"{'in' if is_load else 'out'}{'' if in_turns else scope.depth}"
        used = () if in_turns else {batch.queue for batch in scope.batches.values()}
        while name in used or scope.shared.queues.setdefault(name, queue) != queue:
            name += "b"
        scope.batches[key] = Batch(name, is_load)
    batch = scope.batches[key]
    batch.transfers.append(transfer)
    transfer.value.tile.queue = batch.queue
    if late:
        scope.add(Open(batch))
    return batch


def load(scope: Scope, op: asc.LoadOp | asc.GatherOp) -> Value:
    geometry, strides = scope.geometry, op.stride_of
    indices: list[Operand | asc.LoadOp] = []
    indexed: tuple[str, ...] = ()
    if isinstance(op, asc.GatherOp):
        indices = [x.owner if isinstance(x.owner, asc.LoadOp) else scope.take(x) for x in op.indices]
        indexed = geometry.vectorized(axis for x in op.indices for axis in asc.axes_of(x))
    axes = geometry.vectorized(axis for axis, stride in strides.items() if stride != 0 or axis in indexed)
    dtype = asc.dtype_of(op.result)
    # A run with gaps has no length if an axis of it is empty.
    apart = [*indexed, *(axis for axis in axes if scope.may_be_empty(axis) and strides[axis] not in (1, -1))]
    value = scope.new(geometry.staging(axes, strides, op, apart), dtype, buffer_name(op.memory))
    transfer = Transfer(op, value, strides, tuple(indices), indexed)
    _enqueue(scope, transfer, late=scope.shared.in_turns or any(isinstance(x, Value) for x in indices))
    if value.shape != (shape := geometry.shape(axes, dtype)):
        return moves.shuffle(scope, value, shape)
    return moves.copy(scope, value, axes) if scope.shared.in_turns else value


def store(scope: Scope, op: asc.StoreOp) -> None:
    geometry = scope.geometry
    strides = {axis: 1 if stride == 0 else stride for axis, stride in op.stride_of.items()}
    axes = geometry.vectorized(strides)
    shape = geometry.staging(axes, strides, op)
    scope.name = buffer_name(op.memory)
    value = moves.spread(scope, scope.take(op.value), axes)
    if shape != value.shape:
        value = moves.shuffle(scope, value, shape)
    elif value.tile.queue or value.tile.depth != scope.depth or scope.shared.in_turns:
        value = moves.copy(scope, value, axes)
    value.tile.name = scope.name
    guarded = bool(geometry.schedule.block) and not is_dealt(op, geometry.schedule)
    _enqueue(scope, Transfer(op, moves.keep(value), strides, guarded=guarded))


def resident_gather(scope: Scope, op: asc.GatherOp) -> Value:
    """Picks elements from a copy of the indexed range in UB. Indices are clamped, and checked when the kernel ends."""
    geometry, dtype = scope.geometry, asc.dtype_of(op.result)
    strides: dict[str, Size] = {axis: stride for axis, stride in op.stride_of.items() if stride != 0}
    ranges = [geometry.fixed(bound, f"range{i}_") for i, bound in enumerate(op.bounds.data)]
    axes = (*geometry.vectorized(strides), *ranges)
    strides.update(zip(ranges, op.steps.data, strict=True))
    home = next((outer for outer in reversed(scope.around) if outer.loop.nest.axis in strides), scope.around[0])
    table = moves.keep(home.new(geometry.staging(axes, strides, op), dtype, buffer_name(op.memory)))
    _enqueue(home, Transfer(op, table, strides))
    if dtype == "i8":
        table = moves.keep(convert(home, table, ("i8", "f16"), "CAST_NONE"))

    shape = geometry.shape(geometry.vectorized(asc.axes_of(op.result)), dtype)
    offsets = moves.table(scope, Permutation(shape, table.shape, table.bits // 8))
    for index, axis in zip(op.indices, ranges, strict=True):
        step = Scalar(table.bits // 8, "i32", stride=(table.shape, axis))
        checked = _checked(scope, scope.take(index), geometry.whole[axis])
        if checked.shape != shape and _has_gaps(scope, shape):
            # A broadcast leaves garbage in the gaps, and `Gather` follows the offsets there too.
            checked = _clamped(scope, moves.spread(scope, checked, shape.axes), geometry.whole[axis])
        offsets = apply(scope, "Add", [apply(scope, "Mul", [checked, step]), offsets])

    def picked(lanes: str, offsets: Value) -> Value:
        dst = scope.new(shape, lanes)
        scope.add(Shuffle(dst, Value(table.tile, lanes), offsets))
        return dst

    if dtype == "i64":
        low = picked("i32", offsets)
        return moves.pack(scope, low, picked("i32", apply(scope, "Add", [offsets, Scalar(4, "i32")])), shape.axes)
    dst = picked(table.dtype, offsets)
    return convert(scope, dst, ("f16", "i8"), "CAST_NONE") if dtype == "i8" else dst


def _has_gaps(scope: Scope, shape: Shape) -> bool:
    """Whether padding, or the rest of a partial tile, may lie between the elements of a tile."""
    whole = scope.geometry.whole
    if any(axis not in whole for axis in shape.axes[1:]):
        return True
    return bool(shape.outer) and not divisible(whole[shape.axes[-1]], shape.grain)


def _clamped(scope: Scope, index: Value, bound: Size) -> Value:
    return apply(scope, "Min", [apply(scope, "Max", [index, Scalar(0, "i32")]), Scalar(maximum(bound - 1, 0), "i32")])


def _checked(scope: Scope, operand: Operand, bound: Size) -> Value:
    """Clamps an index, and notes whether that changed any."""
    if operand.dtype == "i64":
        operand = convert(scope, operand, ("i64", "i32"), "CAST_NONE")
    index = moves.keep(scope.as_tile(operand))
    clamped = _clamped(scope, index, bound)
    clamped.tile.readers += 1
    distance = apply(scope, "Abs", [convert(scope, apply(scope, "Sub", [index, clamped]), ("i32", "f32"), "CAST_NONE")])
    clamped.tile.readers -= 1
    if scope.shared.bad_index is None:
        flag = scope.shared.bad_index = scope.lasting(scope.geometry.shape((), "f32"), "f32", "bad_index")
        scope.shared.setup.append(filling(flag, Scalar(0.0, "f32")))
    reductions.accumulate(scope, "max", scope.shared.bad_index, distance, distance.axes)
    return clamped


def place_queue_steps(scope: Scope, touched: Mapping[Tile, Sequence[int]]) -> None:
    """Loads go first and stores last; a buffer is given back after its last use, and taken before its first."""
    steps = scope.loop.steps
    opened = {step.batch for step in steps if isinstance(step, Open)}
    extra: list[tuple[float, Open | Close]] = []
    for batch in scope.batches.values():
        uses = [at for transfer in batch.transfers for at in touched.get(transfer.value.tile, ())]
        if batch not in opened:
            extra.append((-1 if batch.is_load else min(uses) - 0.25, Open(batch)))
        is_prompt = batch.is_load or scope.shared.in_turns
        extra.append((max(uses, default=-1) + 0.25 if is_prompt else len(steps), Close(batch)))
    steps[:] = [step for _, step in sorted([*enumerate(steps), *extra], key=lambda pair: pair[0])]
