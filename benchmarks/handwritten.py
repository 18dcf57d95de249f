"""The hand-written Ascend C kernels of kernels/, with their parameters bound, ready for the simulator."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ascfuse import sim
from ascfuse.target.chips import Chip

KERNELS = Path(__file__).parent / "kernels"


@dataclass(frozen=True)
class Kernel:
    """Its inputs and its result are flat."""

    file: str
    blocks: int
    inputs: tuple[tuple[int, np.dtype], ...]
    result: tuple[int, np.dtype]
    parameters: Mapping[str, int | tuple[int, ...]]

    def source(self) -> sim.Source:
        constants = {
            "BLOCKS": self.blocks,
            "INPUTS": len(self.inputs),
            "RESULT_SIZE": self.result[0],
            **self.parameters,
        }
        lines = [
            f"constexpr int64_t {name}[] = {{{', '.join(map(str, value))}}};"
            if isinstance(value, tuple)
            else f"constexpr int64_t {name} = {int(value)};"
            for name, value in constants.items()
        ]
        files = {
            "bench.h": "\n".join(["#pragma once", "#include <stdint.h>", *lines, _read("host.h")]),
            "bench_tiling.cpp": _read("host.cpp"),
            "bench.asc": _read("frame.asc").replace("// KERNEL", _read(self.file)),
        }
        return sim.Source("bench", files, [(self.result[1], 1)])

    def time_us(self, chip: Chip, l2: str) -> float:
        return sim.profile(self.source(), chip, [((size,), dtype) for size, dtype in self.inputs], l2).time_us


def _read(name: str) -> str:
    return (KERNELS / name).read_text()


F16 = np.dtype(np.float16)


def elementwise(
    count: int,
    blocks: int,
    tile: int,
    layout: tuple[tuple[int, int, int], ...],
    grain: int,
    inputs: tuple[np.dtype, ...] = (F16, F16),
    result: np.dtype = F16,
    passes: int = 1,
    bypass: bool = False,
) -> Kernel:
    """`layout` has the addresses of x, y and z for each set of buffers."""
    parameters = {
        "COUNT": count,
        "GRAIN": grain,
        "TILE": tile,
        "IN_SIZE": inputs[0].itemsize,
        "OUT_SIZE": result.itemsize,
        "PASSES": passes,
        "BYPASS": bypass,
        "BUFFERS": len(layout),
        **dict(zip(("X_AT", "Y_AT", "Z_AT"), zip(*layout, strict=True), strict=True)),
    }
    return Kernel("elementwise.asc", blocks, tuple((count, dtype) for dtype in inputs), (count, result), parameters)


def copy(
    cube: bool,
    tile: tuple[int, int],
    shape: tuple[int, int] = (12288, 12288),
    passes: int = 1,
    slices: int = 1,
    shared: bool = False,
    staggered: bool = False,
) -> Kernel:
    """A matrix that all cores share is read past L2."""
    parameters = {
        "CUBE": cube,
        "ROWS": shape[0],
        "COLUMNS": shape[1],
        "TILE_ROWS": tile[0],
        "TILE_COLUMNS": tile[1],
        "PASSES": passes,
        "SLICES": slices,
        "SHARED": shared,
        "BYPASS": shared,
        "STAGGERED": staggered,
    }
    return Kernel("copy.asc", 24 if cube else 48, ((shape[0] * shape[1], F16),), (0, F16), parameters)


def bank(x: int, y: int, z: int, x_strides: tuple[int, int] = (1, 8)) -> Kernel:
    parameters = {"X_AT": x, "Y_AT": y, "Z_AT": z, "X_BLOCK_STRIDE": x_strides[0], "X_REPEAT_STRIDE": x_strides[1]}
    return Kernel("bank.asc", 1, ((1, F16),), (0, F16), parameters)


def matmul(size: int, rounds: int = 1, gelu: bool = False) -> Kernel:
    matrix = (size * size, F16)
    result = (size * size, np.dtype(np.float32) if gelu else F16)
    return Kernel("matmul.asc", 24, (matrix, matrix), result, {"SIZE": size, "ROUNDS": rounds, "GELU": gelu})
