"""The instruction stream of a launch, as the machine and the timing model both see it.

A kernel repeats a few hundred distinct calls many times, so the stream has two levels:

- `Launch.calls` lists each distinct call once, with its on-chip addresses and all its fields.
- `Core.steps` is an array of `STEP` in program order: an index into `calls`, and the one value that
  changes from tile to tile, which is the global memory address or the bits of a scalar operand.

Work out what you need once per call, put it in an array, and index that with `steps["call"]`.
Queues and `TPipe` do not appear: the header turns them into the flags and barriers that they stand for.
"""

from __future__ import annotations

from dataclasses import dataclass, field
from enum import IntEnum
from math import prod
from typing import NamedTuple

import numpy as np

from ascfuse.target.chips import BLOCK_BYTES

STEP = np.dtype([("call", "<i8"), ("value", "<i8")])

BLOCK = BLOCK_BYTES
"""Bytes in a block, the unit of on-chip addresses and strides."""

BUFFER_SHIFT = 44
"""A global address is `(buffer + 1) << BUFFER_SHIFT` plus a byte offset, the same in every launch of a run."""


class Pipe(IntEnum):
    """The pipes of a core, numbered as Ascend C's `pipe_t`."""

    S = 0
    V = 1
    M = 2
    MTE1 = 3
    MTE2 = 4
    MTE3 = 5
    ALL = 6
    FIX = 7


class Space(IntEnum):
    """The memories."""

    GM = 0
    UB = 1
    L1 = 2
    L0A = 3
    L0B = 4
    L0C = 5
    BT = 6


class Kind(IntEnum):
    """What a call does. The comments list the `Call.fields` that readers of the stream may rely on."""

    SCALAR = 0  # sets a register: SetMaskCount, SetVectorMask, SetDeqScale, SetHF32Mode...
    VALUE = 1  # GetValue or SetValue of one element, on pipe S
    VECTOR = 2  # pipe V, UB to UB copies included; counterMode, maskLow, maskHigh if it obeys the mask
    COPY = 3  # DataCopy, DataCopyPad, LoadData*, InitConstValue and Fixpipe; see `Call.moved` and `Call.gm`
    MMAD = 4  # m, n, k, unitFlag, hf32; the operands are c, a, b
    SET_FLAG = 5  # source, target (pipes), id; `pipe` is the source
    WAIT_FLAG = 6  # source, target, id; `pipe` is the target
    BARRIER = 7  # PipeBarrier on `pipe`, which may be ALL
    CROSS_SET = 8  # mode, id; reports when the earlier work of `pipe` is done
    CROSS_WAIT = 9  # id; stops all issue on the core
    SYNC_ALL = 10  # aivOnly; a BARRIER on ALL comes just before it
    TRAP = 11


class Operand(NamedTuple):
    """A tensor argument. In global memory `address` is 0, and the step's `value` holds it."""

    space: Space
    dtype: str  # f16, bf16, f32, i8, u8, i16, u16, i32, u32, i64, u64
    itemsize: int
    address: int
    limit: int  # the end of the on-chip buffer that the tensor lies in
    block_stride: int = 1  # of a vector instruction, in blocks
    repeat_stride: int = 8


class Access(NamedTuple):
    """Runs of `run` contiguous bytes from `address` on, laid out by `dims`: (count, stride in bytes), outer first."""

    operand: int  # index into `Call.operands`
    write: bool
    address: int
    run: int
    dims: tuple[tuple[int, int], ...] = ()

    @property
    def runs(self) -> int:
        return prod(count for count, _ in self.dims)

    @property
    def size(self) -> int:
        return self.run * self.runs

    @property
    def end(self) -> int:
        return self.address + self.run + sum((count - 1) * stride for count, stride in self.dims)

    def merged(self) -> Access:
        """The same bytes in as few runs as its dims allow."""
        run, dims = self.run, []
        for count, stride in sorted(self.dims, key=lambda dim: dim[1]):
            if stride <= run or count == 1:
                run += (count - 1) * stride
            else:
                dims.append((count, stride))
        return self._replace(run=run, dims=tuple(reversed(dims)))

    def starts(self) -> np.ndarray:
        """The address of every run."""
        starts = np.array([self.address])
        for count, stride in self.dims:
            starts = (starts[:, None] + np.arange(count) * stride).ravel()
        return starts


@dataclass(eq=False)
class Call:
    """One distinct call of the Ascend C API."""

    name: str  # as in the API; the 3D LoadData is "LoadData3D" and the ND-to-NZ DataCopy is "DataCopyNd2Nz"
    kind: Kind
    pipe: Pipe
    line: int  # in the emitted `.asc` file
    operands: tuple[Operand, ...]  # the destination first, then the sources; the bits of Select come last
    fields: dict[str, int]  # the other arguments, by the names of Huawei's parameter structs
    repeats: int = 0  # of a vector instruction, whatever its form
    accesses: list[Access] = field(default_factory=list)  # the on-chip bytes that it touches
    gm: Access | None = None  # the global bytes that it touches, relative to the step's `value`; a run is a burst
    moved: int = 0  # the bytes that a COPY writes
    bypass_l2: bool = False


@dataclass(eq=False)
class Core:
    """One block of a launch on one kind of core. A launch may have more of these than the chip has cores."""

    cube: bool
    index: int  # what GetBlockIdx returns
    group: int  # the cube core and the vector cores of one group share it
    steps: np.ndarray

    def __str__(self) -> str:
        return f"{'cube' if self.cube else 'vector'} core {self.index}"


@dataclass(eq=False)
class Launch:
    """One kernel launch: its cube cores in order, then its vector cores."""

    kernel: str
    calls: list[Call]
    cores: list[Core]
    ub_bytes: int = 0  # the end of the highest UB buffer that a call uses
