"""DataCopy in its plain, padding and ND-to-NZ forms."""

from collections.abc import Callable

import numpy as np

from ascfuse.sim.faults import require, require_range, require_spaces
from ascfuse.sim.instructions.spec import ANY, U16, U32, Bind, Execute, Spec, touch
from ascfuse.sim.memory import BYTE, Memory, bits_of, dtype_of, layout, poisoned
from ascfuse.sim.records import BLOCK, Access, Call, Kind, Pipe, Space

GM, UB, L1, BT = Space.GM, Space.UB, Space.L1, Space.BT

WHOLE_BLOCK = np.dtype((np.void, BLOCK))
"""A block as one element, which NumPy moves much faster than a short row."""

_BIAS_UNIT = 64
_PIPES = {(UB, GM): Pipe.MTE2, (L1, GM): Pipe.MTE2, (GM, UB): Pipe.MTE3, (GM, L1): Pipe.MTE3, (UB, UB): Pipe.V}


def locator(memory: Memory, call: Call, access: Access, dtype: np.dtype = BYTE) -> Callable[[int], np.ndarray]:
    """From a step's value to the array of an access, on the chip or in global memory."""
    if call.operands[access.operand].space == GM:
        shape, strides = layout(access, dtype)
        return lambda address: memory.view(GM, address + access.address, dtype, shape, strides)
    array = memory.runs(call, access, dtype)
    return lambda _: array


def move(call: Call, target: Access, source: Access, dtypes: tuple[np.dtype, np.dtype] = (BYTE, BYTE)) -> Bind | None:
    """Copies between two accesses of one shape."""

    def bind(memory: Memory) -> Execute:
        dst, src = locator(memory, call, target, dtypes[0]), locator(memory, call, source, dtypes[1])
        return lambda address: np.copyto(dst(address), src(address))

    return bind if target.size else None


def _data_copy(call: Call) -> Bind | None:
    dst, src = call.operands
    count, length, source_gap, target_gap = call.fields.values()
    require_spaces(call, *_PIPES, (BT, L1))
    widens = (dst.space, dst.dtype, src.dtype) == (BT, "f32", "f16")
    require(call, dst.dtype == src.dtype or widens, f"it cannot convert {src.dtype} to {dst.dtype}")
    call.pipe = _PIPES.get((dst.space, src.space), Pipe.MTE1)
    unit = _BIAS_UNIT if dst.space == BT else BLOCK
    source_run = length * unit
    run = 2 * source_run if widens else source_run
    target = touch(call, 0, run, (count, run + target_gap * unit))
    source = touch(call, 1, source_run, (count, source_run + source_gap * BLOCK))
    if call.pipe == Pipe.V:
        call.kind, call.repeats = Kind.VECTOR, -(-count * length // 8)
        if target.size and target.address < source.end and source.address < target.end:
            written, read = (np.add.outer(access.starts(), np.arange(0, run, BLOCK)) for access in (target, source))
            require(call, not np.isin(written, read).any(), "the destination overlaps the source")
    return move(call, target, source, (dtype_of(dst), dtype_of(src)) if widens else (BYTE, BYTE))


def _data_copy_pad(call: Call) -> Bind | None:
    require_spaces(call, (UB, GM), (GM, UB))
    count, length, source_gap, target_gap, *padding = call.fields.values()
    size = call.operands[0].itemsize
    require(call, length % size == 0, f"blockLen is {length}, not a multiple of the element's {size} bytes")
    if not padding:
        call.pipe = Pipe.MTE3
        target = touch(call, 0, length, (count, length + target_gap))
        return move(call, target, touch(call, 1, length, (count, _whole_blocks(length) + source_gap * BLOCK)))

    is_pad, left, right, value = padding
    require_range(call, "the longer padding in bytes", max(left, right) * size, 0, BLOCK)
    require(call, size < 8 or not value, "the padding of an 8-byte type must be 0")
    source = touch(call, 1, length, (count, length + source_gap))
    row = _whole_blocks(length + (left + right) * size) if length else 0
    target = touch(call, 0, row, (count, row + target_gap * BLOCK))
    if row == length or not count:
        return move(call, target, source)

    def bind(memory: Memory) -> Execute:
        dtype = bits_of(call.operands[0])
        rows, src = memory.runs(call, target, dtype), locator(memory, call, source, dtype)
        before, data, after = np.split(rows, [left, left + length // size], axis=1)
        # Without padding, the hardware fills the last block with the row's first element.
        filler = (
            data[:, :1] if not left and not right else np.array(value, "i8") if is_pad else poisoned(8).view(dtype)[0]
        )

        def execute(address: int) -> None:
            data[...] = src(address)
            after[...] = filler
            if left:
                before[...] = filler

        return execute

    return bind


def _whole_blocks(size: int) -> int:
    return -(-size // BLOCK) * BLOCK


def _nd_to_nz(call: Call) -> Bind | None:
    require_spaces(call, (L1, GM))
    matrices, rows, columns, source_matrix, pitch, column_stride, row_stride, target_matrix = call.fields.values()
    size = call.operands[0].itemsize
    require(call, size <= 4, "it takes elements of at most 4 bytes")
    if not matrices * rows * columns:
        return None
    for name in ("srcDValue", "dstNzC0Stride", "dstNzNStride"):
        require(call, call.fields[name], f"{name} must not be 0")
    require(call, matrices == 1 or target_matrix * size % BLOCK == 0, "dstNzMatrixStride is not a number of blocks")
    length = columns * size
    whole, rest = divmod(length, BLOCK)
    source = touch(call, 1, length, (matrices, source_matrix * size), (rows, pitch * size))
    dims = (matrices, target_matrix * size), (rows, row_stride * BLOCK), (whole + bool(rest), column_stride * BLOCK)
    target = touch(call, 0, BLOCK, *dims)

    def bind(memory: Memory) -> Execute:
        blocks = memory.runs(call, target, WHOLE_BLOCK)[:, :, :whole, 0]
        last = memory.runs(call, target)[:, :, -1]
        body = locator(memory, call, source._replace(run=whole * BLOCK), WHOLE_BLOCK)
        tail = locator(memory, call, source._replace(address=whole * BLOCK, run=rest))

        def execute(address: int) -> None:
            blocks[...] = body(address)
            if rest:
                last[..., :rest] = tail(address)
                last[..., rest:] = 0

        return execute

    return bind


_PLAIN = {"blockCount": 4095, "blockLen": U16, "srcGap": U16, "dstGap": U16}
_PAD = {"blockCount": 4095, "blockLen": 2097151, "srcStride": U32, "dstStride": U32}
_PADDING = {"isPad": 1, "leftPadding": 255, "rightPadding": 255, "paddingValue": ANY}
_ND = {"ndNum": 4095, "nValue": 16384, "dValue": U16, "srcNdMatrixStride": U16, "srcDValue": U16}
_NZ = {"dstNzC0Stride": 16384, "dstNzNStride": 16384, "dstNzMatrixStride": 16384}

SPECS = {
    "DataCopy": Spec(Kind.COPY, Pipe.MTE2, _PLAIN, _data_copy),
    "DataCopyPad": Spec(Kind.COPY, Pipe.MTE2, _PAD | _PADDING, _data_copy_pad),
    "DataCopyNd2Nz": Spec(Kind.COPY, Pipe.MTE2, _ND | _NZ, _nd_to_nz),
}
