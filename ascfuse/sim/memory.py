"""Global memory, and the on-chip memories of the core that is running."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from ml_dtypes import bfloat16, finfo

from ascfuse.sim.records import BUFFER_SHIFT, Access, Call, Operand, Space
from ascfuse.target.chips import Chip

DTYPES: dict[str, np.dtype] = {
    "an unknown type": np.dtype("u1"),
    "f16": np.dtype("f2"),
    "bf16": np.dtype(bfloat16),
    "f32": np.dtype("f4"),
    **{f"{sign}{8 * size}": np.dtype(f"{sign}{size}") for size in (1, 2, 4, 8) for sign in "iu"},
    "f64": np.dtype("f8"),
}

BYTE = np.dtype("u1")

POISON = 0x7FDB
"""Fills what nothing has written. It is a NaN in f16, bf16 and f32, and a large or odd value in every integer type."""

_SLACK = 8 << 20
"""Address space after each on-chip memory, for views whose masked lanes reach past its end."""


def poisoned(size: int) -> np.ndarray:
    return np.full((size + 1) // 2, POISON, "u2").view(BYTE)[:size]


def capacities(chip: Chip) -> dict[Space, int]:
    return {
        Space.UB: chip.ub_bytes,
        Space.L1: chip.l1_bytes,
        Space.L0A: chip.l0a_bytes,
        Space.L0B: chip.l0b_bytes,
        Space.L0C: chip.l0c_bytes,
        Space.BT: chip.bias_table_bytes,
    }


@dataclass
class Buffer:
    """One allocation in global memory. A run without data has none in `data`."""

    name: str
    size: int
    writable: bool
    data: np.ndarray


class Memory:
    """All cores take turns in one set of on-chip arrays, so that a call's views are made once for all of them."""

    def __init__(self, chip: Chip, buffers: Sequence[Buffer]) -> None:
        self.buffers = buffers
        self.capacities = capacities(chip)
        self.on_chip = {space: np.empty(size + _SLACK, BYTE) for space, size in self.capacities.items()}
        self.scalar_cache: dict[int, np.ndarray] = {}
        """The lines of global memory that the running core's scalar unit has read, by address."""
        self.saturates = True
        """The running core's float mode. Huawei's documents differ on how it starts, so it starts in the worse one."""

    def saturate(self, result: np.ndarray) -> None:
        """In the saturating mode, a result in f16 or bf16 is never infinite, and 0 stands for NaN."""
        if self.saturates and result.dtype in (DTYPES["f16"], DTYPES["bf16"]):
            most = float(finfo(result.dtype).max)
            result[...] = np.nan_to_num(result.astype("f4"), posinf=most, neginf=-most)

    def view(
        self, space: Space, address: int, dtype: np.dtype, shape: Sequence[int], strides: Sequence[int] | None = None
    ) -> np.ndarray:
        if space != Space.GM:
            return np.ndarray(shape, dtype, self.on_chip[space], address, strides)
        buffer, offset = divmod(address, 1 << BUFFER_SHIFT)
        return np.ndarray(shape, dtype, self.buffers[buffer - 1].data, offset, strides)

    def runs(self, call: Call, access: Access, dtype: np.dtype = BYTE) -> np.ndarray:
        """An on-chip access as an array, with one axis for each of its dims and one along a run."""
        shape, strides = layout(access, dtype)
        return self.view(call.operands[access.operand].space, access.address, dtype, shape, strides)

    def enter(self, cube: bool, state: CoreState | None) -> None:
        """Gives the on-chip memories to a core, as `leave` returned them or else fresh."""
        self.scalar_cache = state.scalar_cache if state else {}
        self.saturates = state.saturates if state else True
        for space, array in self._arrays(cube).items():
            if state:
                array[:] = state.memories[space]
            else:
                array.view("u2").fill(POISON)

    def leave(self, cube: bool) -> CoreState:
        memories = {space: array.copy() for space, array in self._arrays(cube).items()}
        return CoreState(memories, self.scalar_cache, self.saturates)

    def _arrays(self, cube: bool) -> dict[Space, np.ndarray]:
        return {
            space: self.on_chip[space][:size] for space, size in self.capacities.items() if (space != Space.UB) == cube
        }


@dataclass
class CoreState:
    """What a core holds while it waits for another."""

    memories: dict[Space, np.ndarray]
    scalar_cache: dict[int, np.ndarray]
    saturates: bool


def layout(access: Access, dtype: np.dtype) -> tuple[tuple[int, ...], tuple[int, ...]]:
    """The shape and strides of an access as an array of `dtype`."""
    return (
        (*(count for count, _ in access.dims), access.run // dtype.itemsize),
        (*(stride for _, stride in access.dims), dtype.itemsize),
    )


def dtype_of(operand: Operand) -> np.dtype:
    return DTYPES[operand.dtype]


def bits_of(operand: Operand) -> np.dtype:
    """The unsigned type as wide as the operand's, for moving elements without looking at them."""
    return np.dtype(f"u{operand.itemsize}")
