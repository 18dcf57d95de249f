"""Masks, repeats and strides: which bytes a vector instruction touches, and NumPy views of them."""

from collections.abc import Callable, Sequence
from math import gcd
from typing import NamedTuple

import numpy as np

from ascfuse.sim.faults import fault, require, require_range, role
from ascfuse.sim.instructions.spec import ANY, Execute, touch
from ascfuse.sim.memory import Memory, dtype_of
from ascfuse.sim.records import BLOCK, Access, Call, Operand, Space
from ascfuse.target.chips import REPEAT_BYTES
from ascfuse.target.instructions import INSTRUCTIONS

EXTENT = {"countForm": 1, "counterMode": 1, "maskLow": ANY, "maskHigh": ANY, "repeat": ANY}
"""The first fields of every call that obeys the mask register."""

MAX_REPEATS = 255
MAX_COUNT = 1 << 22
"""The most elements that the simulator takes in counter mode. All of UB holds far fewer."""

Footprint = list[tuple[int, Access]]
"""Accesses whose outer dim is the repeat, each with the number of its first repeat."""


class Piece(NamedTuple):
    """Consecutive repeats that share a mask. Counter mode makes two: the whole repeats and the last one."""

    first: int
    repeats: int
    mask: int

    @property
    def lanes(self) -> int:
        """Up to the last lane that is on."""
        return self.mask.bit_length()

    def enabled(self, lanes: int) -> np.ndarray | None:
        """Which of the first `lanes` lanes are on, or None if all are."""
        if self.mask == (1 << lanes) - 1:
            return None
        packed = np.frombuffer(self.mask.to_bytes(-(-lanes // 8), "little"), "u1")
        return np.unpackbits(packed, count=lanes, bitorder="little").view(bool)

    def one_by_one(self) -> list["Piece"]:
        return [Piece(self.first + repeat, 1, self.mask) for repeat in range(self.repeats)]


def require_type(call: Call, operand: Operand) -> None:
    types = INSTRUCTIONS[call.name].types
    require(call, operand.dtype in types, f"the chip has it for {', '.join(types)}, not for {operand.dtype}")


def require_strides(call: Call, block_limit: int, repeat_limit: int) -> None:
    for index, operand in enumerate(call.operands):
        require_range(call, f"the block stride of {role(index)}", operand.block_stride, 0, block_limit)
        require_range(call, f"the repeat stride of {role(index)}", operand.repeat_stride, 0, repeat_limit)


def require_normal_mode(call: Call) -> None:
    require(call, not call.fields["counterMode"], "it cannot run in counter mode; call SetMaskNorm first")


def leading(lanes: int) -> int:
    """The mask of the first `lanes` lanes."""
    return (1 << lanes) - 1


def pieces(call: Call, itemsize: int) -> list[Piece]:
    """The repeats that the mask register selects, for operands whose widest element has `itemsize` bytes."""
    width, fields = REPEAT_BYTES // itemsize, call.fields
    if fields["counterMode"]:
        require_range(call, "the element count", fields["maskLow"], 0, MAX_COUNT)
        whole, rest = divmod(fields["maskLow"], width)
        found = [Piece(0, whole, leading(width)), Piece(whole, 1, leading(rest))]
    else:
        require_range(call, "repeat", fields["repeat"], 0, MAX_REPEATS)
        mask = fields["maskLow"] % 2**64 | fields["maskHigh"] % 2**64 << 64
        found = [Piece(0, fields["repeat"], mask & leading(width))]
    found = [piece for piece in found if piece.repeats and piece.mask]
    call.repeats = sum(piece.repeats for piece in found)
    return found


def spans(mask: int) -> list[tuple[int, int]]:
    """The start and end of each run of set bits."""
    edges, found = mask ^ mask << 1, []
    while edges:
        found.append((edges & -edges).bit_length() - 1)
        edges &= edges - 1
    return list(zip(found[::2], found[1::2], strict=True))


def touch_lanes(call: Call, index: int, found: Sequence[Piece]) -> Footprint:
    """Notes the bytes of an operand's enabled lanes."""
    operand, footprint = call.operands[index], []
    step, block_step = operand.repeat_stride * BLOCK, operand.block_stride * BLOCK
    for piece in found:
        for first_lane, end_lane in spans(piece.mask):
            start, end = first_lane * operand.itemsize, end_lane * operand.itemsize
            while start < end:
                block, inside = divmod(start, BLOCK)
                run = end - start if block_step == BLOCK else min(end - start, BLOCK - inside)
                blocks = (end - start) // BLOCK if run == BLOCK else 1
                offset = piece.first * step + block * block_step + inside
                access = touch(call, index, run, (piece.repeats, step), (blocks, block_step), offset=offset)
                footprint.append((piece.first, access))
                start += run * blocks
    return footprint


def touch_packed(call: Call, index: int, piece: Piece, step: int, run: int, offset: int = 0) -> Footprint:
    """Notes `run` bytes for each repeat, `step` bytes apart, of an operand that has no lanes of its own."""
    return [(piece.first, touch(call, index, run, (piece.repeats, step), offset=piece.first * step + offset))]


def check_overlap(call: Call, written: Footprint, read: Footprint, may_chain: bool = False) -> bool:
    """Refuses an overlap whose result the chip leaves undefined, and says whether a repeat reads an earlier one's.

    Within a repeat, destination and source start together or are disjoint. Only if `may_chain` may a repeat read
    what an earlier one wrote.
    """
    if not written or not read:
        return False
    (low, high), (read_low, read_high) = _hull(written), _hull(read)
    dst, src = call.operands[0], call.operands[read[0][1].operand]
    if high <= read_low or read_high <= low or high > dst.limit or read_high > src.limit:
        return False
    step, read_step = written[0][1].dims[0][1], read[0][1].dims[0][1]
    same_blocks = dst.block_stride == src.block_stride or max(_reach(src, read), _reach(dst, written)) <= BLOCK
    may_coincide = same_blocks and dst.itemsize <= src.itemsize
    in_place = may_coincide and (dst.address, step) == (src.address, read_step)
    if in_place and _reach(dst, written + read) <= step:
        return False

    unit = gcd(*(n for _, a in written + read for n in (a.address, a.run, *(stride for _, stride in a.dims))))
    (units, repeats), (read_units, read_repeats) = _units(written, unit), _units(read, unit)
    total = max(high, read_high) // unit
    colliding = read_repeats[np.isin(read_repeats * total + read_units, repeats * total + units)]
    if not (may_coincide & (dst.address + colliding * step == src.address + colliding * read_step)).all():
        raise fault(call, f"the destination partly overlaps {role(read[0][1].operand)} within a repeat")
    first_write = np.full(total, call.repeats)
    np.minimum.at(first_write, units, repeats)
    chains = bool((first_write[read_units] < read_repeats).any())
    require(call, may_chain or not chains, "a repeat reads what an earlier repeat of the same call wrote")
    return chains


def _reach(operand: Operand, footprint: Footprint) -> int:
    """How far past its start any repeat ends."""
    return max(a.end - (first + a.dims[0][0] - 1) * a.dims[0][1] for first, a in footprint) - operand.address


def _hull(footprint: Footprint) -> tuple[int, int]:
    return min(access.address for _, access in footprint), max(access.end for _, access in footprint)


def _units(footprint: Footprint, unit: int) -> tuple[np.ndarray, np.ndarray]:
    """Every `unit` of bytes that is touched, and the repeat that touches it."""
    units = [np.add.outer(a.starts() // unit, np.arange(a.run // unit)).reshape(a.dims[0][0], -1) for _, a in footprint]
    repeats = [np.repeat(first + np.arange(len(u)), u.shape[1]) for (first, _), u in zip(footprint, units, strict=True)]
    return np.concatenate([u.ravel() for u in units]), np.concatenate(repeats)


def rewrites(call: Call, written: Footprint) -> bool:
    """Whether two repeats may write the same bytes, so that their order matters."""
    if call.repeats < 2 or _hull(written)[1] > call.operands[0].limit:
        return False
    if _reach(call.operands[0], written) <= written[0][1].dims[0][1]:
        return False
    starts = np.concatenate([access.starts() for _, access in written])
    runs = np.repeat([access.run for _, access in written], [access.runs for _, access in written])
    order = np.argsort(starts)
    return bool((np.diff(starts[order]) < runs[order][:-1]).any())


def views(memory: Memory, piece: Piece, operands: Sequence[Operand]) -> tuple[list[np.ndarray], np.ndarray | None]:
    """The operands as arrays of one shape, with the repeat first, and which of their lanes are on unless all are."""
    most, least = (BLOCK // pick(operand.itemsize for operand in operands) for pick in (min, max))
    flat = piece.lanes <= least or all(operand.block_stride == 1 for operand in operands)
    shape = (piece.lanes,) if flat else (-(-piece.lanes // most), most // least, least)
    arrays = []
    for operand in operands:
        size, step, block_step = operand.itemsize, operand.repeat_stride * BLOCK, operand.block_stride * BLOCK
        if flat:
            strides = (size,)
        elif BLOCK // size == most:
            strides = (block_step, least * size, size)
        else:
            strides = (most // least * block_step, block_step, size)
        address = operand.address + piece.first * step
        arrays.append(memory.view(Space.UB, address, dtype_of(operand), (piece.repeats, *shape), (step, *strides)))
    enabled = piece.enabled(arrays[0][0].size)
    return arrays, None if enabled is None else enabled.reshape(shape)


def packed(memory: Memory, operand: Operand, piece: Piece, step: int, count: int, dtype: np.dtype) -> np.ndarray:
    """The array of a `touch_packed` operand: `count` elements for each repeat."""
    address = operand.address + piece.first * step
    return memory.view(Space.UB, address, dtype, (piece.repeats, count), (step, dtype.itemsize))


def in_turn(found: Sequence[Piece], ordered: bool, bind: Callable[[Piece], Execute]) -> Execute:
    """Runs the pieces one after another, and each repeat by itself if their order matters."""
    parts = [bind(part) for piece in found for part in (piece.one_by_one() if ordered else [piece])]
    if len(parts) == 1:
        return parts[0]

    def execute(value: int) -> None:
        for part in parts:
            part(value)

    return execute
