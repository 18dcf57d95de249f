"""Vector instructions that move elements between lanes, and the one that numbers them."""

import numpy as np

from ascfuse.sim.faults import fault, require, require_range
from ascfuse.sim.instructions import lanes
from ascfuse.sim.instructions.lanes import EXTENT, Piece
from ascfuse.sim.instructions.spec import ANY, U8, U16, U32, Bind, Execute, Spec, overlaps_itself, touch
from ascfuse.sim.memory import BYTE, Memory, bits_of, dtype_of
from ascfuse.sim.records import BLOCK, Access, Call, Kind, Pipe, Space
from ascfuse.target.chips import REPEAT_BYTES

_PATTERNS = {1: (0, 2), 2: (1, 2), 3: (0, 4), 4: (1, 4), 5: (2, 4), 6: (3, 4), 7: (0, 1)}
"""The first lane that each built-in pattern of GatherMask keeps, and its period."""

_LIST = 16
"""The blocks that TransDataTo5HD reads, and writes, in a repeat."""


def _widen_access(call: Call, operand: int, start: int, end: int) -> None:
    """Notes bytes that only the data reveals. The call keeps one access that covers all that it has touched."""
    for index, access in enumerate(call.accesses):
        if access.operand == operand:
            start, end = min(start, access.address), max(end, access.end)
            call.accesses[index] = access._replace(address=start, run=end - start)
            return
    call.accesses.append(Access(operand, operand == 0, start, end - start))


def _brcb(call: Call) -> Bind | None:
    dst, src = call.operands
    lanes.require_type(call, dst)
    lanes.require_strides(call, U16, U16)
    call.repeats = call.fields["repeat"]
    if not call.repeats:
        return None
    target = touch(call, 0, BLOCK, (call.repeats, dst.repeat_stride * BLOCK), (8, dst.block_stride * BLOCK))
    source = touch(call, 1, src.itemsize, (call.repeats, 8 * src.itemsize), (8, src.itemsize))
    require(call, not overlaps_itself(target), "blocks of the destination overlap each other")
    starts = target.starts()
    apart = (starts + BLOCK <= source.address) | (starts >= source.end)
    require(call, apart.all(), "the destination overlaps the source")

    def bind(memory: Memory) -> Execute:
        out, elements = memory.runs(call, target, bits_of(dst)), memory.runs(call, source, bits_of(dst))
        return lambda _: np.copyto(out, elements)

    return bind


def _create_vec_index(call: Call) -> Bind:
    (dst,) = call.operands
    lanes.require_type(call, dst)
    lanes.require_normal_mode(call)
    count, width = call.fields["count"], REPEAT_BYTES // dst.itemsize
    call.repeats = -(-count // width)
    target = touch(call, 0, count * dst.itemsize)

    def bind(memory: Memory) -> Execute:
        out = memory.runs(call, target, dtype_of(dst))

        def execute(first: int) -> None:
            out[...] = np.array([first]).view(out.dtype)[0] + np.arange(count)

        return execute

    return bind


def _gather(call: Call) -> Bind | None:
    dst, src, offsets = call.operands
    size, base = dst.itemsize, src.address + call.fields["srcBaseOffset"]
    lanes.require_type(call, dst)
    lanes.require_normal_mode(call)
    lanes.require_strides(call, 1, U16)
    pieces = lanes.pieces(call, size)
    written = lanes.touch_lanes(call, 0, pieces)
    lanes.check_overlap(call, written, lanes.touch_lanes(call, 2, pieces))
    rewrites = lanes.rewrites(call, written)

    def bind_piece(memory: Memory, piece: Piece) -> Execute:
        (out, positions), enabled = lanes.views(memory, piece, [dst, offsets])
        chosen = slice(None) if enabled is None else enabled
        ub = memory.on_chip[Space.UB].view(out.dtype)
        is_written = np.zeros(memory.capacities[Space.UB] // size, bool)
        for _, access in written:
            is_written[np.add.outer(access.starts(), np.arange(0, access.run, size)) // size] = True
        low, high = written[0][1].address, max(access.end for _, access in written)

        def execute(_: int) -> None:
            addresses = positions[:, chosen].astype("i8") + base
            start, end = int(addresses.min()), int(addresses.max()) + size
            if end > min(src.limit, len(is_written) * size):
                raise fault(call, f"the offset {end - size - base} is past the end of the source's buffer")
            require(call, np.bitwise_or.reduce(addresses, None) % size == 0, "an offset is not aligned to an element")
            addresses >>= size // 2
            apart = end <= low or high <= start or not is_written[addresses].any()
            require(call, apart, "the destination overlaps the source")
            _widen_access(call, 1, start, end)
            out[:, chosen] = ub.take(addresses)

        return execute

    return (lambda memory: lanes.in_turn(pieces, rewrites, lambda piece: bind_piece(memory, piece))) if pieces else None


def _gather_mask(call: Call) -> Bind | None:
    dst, src, *bits = call.operands
    per_repeat, count, repeats, pattern = call.fields.values()
    size, width = dst.itemsize, REPEAT_BYTES // dst.itemsize
    lanes.require_type(call, dst)
    lanes.require_strides(call, U8, U16)
    require(call, bits or pattern, "the pattern must be 1 to 7")
    count = count if per_repeat else width
    require_range(call, "mask", count, 1, lanes.MAX_COUNT)
    call.repeats = repeats * -(-count // width)
    if not repeats:
        return None
    piece = Piece(0, repeats, lanes.leading(count))
    read = lanes.touch_lanes(call, 1, [piece])
    first, period = _PATTERNS.get(pattern, (0, 1))
    if bits:
        require_range(call, "src1RepeatStride", bits[0].repeat_stride, 0, U8)
        lanes.touch_packed(call, 2, piece, bits[0].repeat_stride * BLOCK, -(-count // 8))
    elif kept_bytes := len(range(first, count, period)) * size:
        lanes.check_overlap(call, lanes.touch_packed(call, 0, piece, kept_bytes, kept_bytes), read)

    def bind(memory: Memory) -> Execute:
        (source,), _ = lanes.views(memory, piece, [src])
        out = memory.view(Space.UB, dst.address, source.dtype, [(dst.limit - dst.address) // size])
        packed = [lanes.packed(memory, b, piece, b.repeat_stride * BLOCK, -(-count // 8), BYTE) for b in bits]

        def execute(_: int) -> int:
            kept = source.reshape(repeats, -1)[:, first:count:period]
            if bits:
                kept = kept[np.unpackbits(packed[0], axis=1, count=count, bitorder="little").view(bool)]
                require(call, kept.size <= out.size, "the kept elements overflow the destination's buffer")
                if kept.size:
                    _widen_access(call, 0, dst.address, dst.address + kept.nbytes)
            out[: kept.size] = kept.reshape(-1)
            return kept.size

        return execute

    return bind


def _trans_data(call: Call) -> Bind | None:
    dst, src = call.operands
    target_half, source_half, repeats, *entries = call.fields.values()
    lanes.require_type(call, dst)
    lanes.require_strides(call, 1, U16)
    call.repeats = repeats
    if not repeats:
        return None
    size, footprints = dst.itemsize, []
    for index, operand in enumerate(call.operands):
        step, half = operand.repeat_stride * BLOCK, (target_half, source_half)[index]
        # With a single repeat, the chip adds the stride before that repeat.
        shift = (step if repeats == 1 else 0) + (half * BLOCK // 2 if size == 1 else 0) - operand.address
        footprint = []
        for entry in entries[index * _LIST : (index + 1) * _LIST]:
            limit, address = divmod(entry, 1 << 32)  # see LocalTensor::GetPhyAddr
            require(call, address % BLOCK == 0, f"UB address {address} in a list is not aligned to {BLOCK} bytes")
            access = touch(call, index, BLOCK // 2 if size == 1 else BLOCK, (repeats, step), offset=address + shift)
            require(call, access.end <= limit, f"a block in a list ends {access.end - limit} bytes past its buffer")
            footprint.append((0, access))
        footprints.append(footprint)
        operand = operand._replace(limit=max(entry >> 32 for entry in entries[index * _LIST : (index + 1) * _LIST]))
        call.operands = (operand, src) if index == 0 else (call.operands[0], operand)
    lanes.check_overlap(call, *footprints)

    def bind(memory: Memory) -> Execute:
        run = footprints[0][0][1].run
        ub = memory.on_chip[Space.UB].view((np.void, run))
        targets, sources = (np.stack([access.starts() for _, access in f], axis=1) // run for f in footprints)

        def execute(_: int) -> None:
            rows = ub.take(sources).view(bits_of(dst)).reshape(repeats, _LIST, -1)
            ub.put(targets, np.ascontiguousarray(rows.transpose(0, 2, 1)).reshape(-1).view(ub.dtype))

        return execute

    return bind


_GATHER_MASK = {"reduceMode": 1, "mask": U32, "repeatTimes": U16, "pattern": 7}
_TRANS_DATA = {"dstHighHalf": 1, "srcHighHalf": 1, "repeatTimes": U8} | {
    f"{side}List{index}": ANY for side in ("dst", "src") for index in range(_LIST)
}

SPECS = {
    "Brcb": Spec(Kind.VECTOR, Pipe.V, {"repeat": U8}, _brcb),
    "CreateVecIndex": Spec(Kind.VECTOR, Pipe.V, {"counterMode": 1, "count": U32}, _create_vec_index),
    "Gather": Spec(Kind.VECTOR, Pipe.V, EXTENT | {"srcBaseOffset": U32}, _gather),
    "GatherMask": Spec(Kind.VECTOR, Pipe.V, _GATHER_MASK, _gather_mask),
    "TransDataTo5HD": Spec(Kind.VECTOR, Pipe.V, _TRANS_DATA, _trans_data),
}
