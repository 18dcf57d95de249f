"""WholeReduce and BlockReduce: one result for each repeat, or for each block."""

import numpy as np

from ascfuse.sim.faults import require_aligned
from ascfuse.sim.instructions import lanes
from ascfuse.sim.instructions.arithmetic import maximum, minimum
from ascfuse.sim.instructions.lanes import EXTENT, Piece
from ascfuse.sim.instructions.spec import U16, Bind, Execute, Spec
from ascfuse.sim.memory import Memory, bits_of, dtype_of
from ascfuse.sim.records import BLOCK, Call, Kind, Pipe
from ascfuse.target.chips import REPEAT_BYTES

_VALUE_INDEX, _INDEX_VALUE, _ONLY_VALUE, _ONLY_INDEX = range(4)
_COMBINE = {"Sum": (np.add, -0.0), "Max": (maximum, -np.inf), "Min": (minimum, np.inf)}
"""Each reduction's operation, and the value that stands in for a masked lane."""


def _reduce(call: Call) -> Bind | None:
    dst, src = call.operands
    size, order, per_block = src.itemsize, call.fields["order"], call.name.startswith("Block")
    combine, neutral = _COMBINE[call.name[-3:]]
    lanes.require_type(call, src)
    lanes.require_strides(call, U16, U16)
    width = REPEAT_BYTES // size
    group = BLOCK // size if per_block else width
    result_bytes = {_ONLY_VALUE: size, _ONLY_INDEX: 4}.get(order, 2 * size)
    unit = width // group * result_bytes
    step = dst.repeat_stride * unit
    require_aligned(call, 0, unit)
    pieces = lanes.pieces(call, size)

    def live_groups(piece: Piece) -> Piece:
        """The piece with a lane for each result. A group with no lane on leaves its result unwritten."""
        live = (index for index in range(width // group) if piece.mask >> index * group & lanes.leading(group))
        return piece._replace(mask=sum(1 << index for index in live))

    written = [
        access
        for piece in pieces
        for start, end in lanes.spans(live_groups(piece).mask)
        for access in lanes.touch_packed(call, 0, piece, step, (end - start) * result_bytes, start * result_bytes)
    ]
    lanes.check_overlap(call, written, lanes.touch_lanes(call, 1, pieces))
    rewrites = lanes.rewrites(call, written)

    def bind_piece(memory: Memory, piece: Piece) -> Execute:
        (source,), enabled = lanes.views(memory, piece, [src])
        padded = np.full((piece.repeats, width), neutral, source.dtype)
        inside = padded[:, : source[0].size].reshape(source.shape)
        results = lanes.packed(memory, dst, piece, step, unit // size, dtype_of(dst))
        live = live_groups(piece).enabled(width // group)
        values = results if order == _ONLY_VALUE else results[:, order : order + 1]
        indices = results.view("u4") if order == _ONLY_INDEX else results.view(bits_of(dst))[:, 1 - order : 2 - order]
        lanes_on = piece.enabled(width)

        def execute(_: int) -> None:
            np.copyto(inside, source, where=True if enabled is None else enabled)
            level = padded.reshape(-1)
            while len(level) > piece.repeats * width // group:  # a tree of neighbouring pairs
                left, right, level = level[::2], level[1::2], np.empty(len(level) // 2, level.dtype)
                combine(left, right, level)
                memory.saturate(level)
            level = level.reshape(piece.repeats, -1)
            if order != _ONLY_VALUE:
                found = (padded == level) | np.isnan(padded)
                indices[:, 0] = (found if lanes_on is None else found & lanes_on).argmax(axis=1)
            if order != _ONLY_INDEX:
                np.copyto(values, level, where=True if live is None else live)

        return execute

    return (lambda memory: lanes.in_turn(pieces, rewrites, lambda piece: bind_piece(memory, piece))) if pieces else None


SPECS = {
    f"{scope}Reduce{operation}": Spec(Kind.VECTOR, Pipe.V, EXTENT | {"order": 3}, _reduce)
    for scope in ("Whole", "Block")
    for operation in _COMBINE
}
