"""Runs and times emitted Ascend C without a device. See docs/simulator.md."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import islice
from math import prod

import numpy as np

from ascfuse.errors import Error
from ascfuse.sim.build import build_library, build_recorder
from ascfuse.sim.faults import Fault
from ascfuse.sim.machine import Machine
from ascfuse.sim.memory import BYTE, Buffer, Memory, poisoned
from ascfuse.sim.process import Recorder
from ascfuse.sim.records import BUFFER_SHIFT, Launch
from ascfuse.sim.timing import Timing, time_launches
from ascfuse.target.chips import Chip, chip_named

__all__ = ["Source", "Timing", "profile", "record", "run", "tiling"]

Signature = Sequence[tuple[Sequence[int], np.dtype]]
"""The shape and element type of each input."""


@dataclass(frozen=True)
class Source:
    """The text of a compiled function: `NAME.asc`, `NAME_tiling.cpp` and the headers that they include."""

    name: str
    files: Mapping[str, str]
    results: Sequence[tuple[np.dtype, int]]
    """The element type and rank of each result."""


def run(source: Source, chip: Chip | str, inputs: Sequence[np.ndarray]) -> tuple[np.ndarray, ...]:
    """Computes the results, or raises `Error` for a kernel that breaks a rule of the chip."""
    data = [np.ascontiguousarray(array).reshape(-1).view(BYTE) for array in inputs]
    return _simulate(source, _chip(chip), [(array.shape, array.dtype) for array in inputs], data, 0)[1]


def record(source: Source, chip: Chip | str, inputs: Signature, index_bound: int = 1) -> list[Launch]:
    """The calls of every launch, checked as far as they can be without data.

    A kernel that reads an integer gets a seeded draw below `index_bound`, and one that reads a float gets 0.
    """
    return _simulate(source, _chip(chip), inputs, None, max(index_bound, 1))[0]


def profile(
    source: Source, chip: Chip | str, inputs: Signature, l2: str = "stream", index_bound: int = 1, trace: bool = False
) -> Timing:
    """The modelled time of every launch."""
    return time_launches(record(source, chip, inputs, index_bound), _chip(chip), l2, trace)


def tiling(source: Source, shapes: Sequence[Sequence[int]], fields: int) -> tuple[int, ...]:
    """The first `fields` fields of the tiling that the host code works out for inputs of these shapes."""
    with _started(source) as recorder:
        return tuple(recorder.plan(shapes, [rank for _, rank in source.results], 1, fields).tiling)


def _chip(chip: Chip | str) -> Chip:
    return chip_named(chip) if isinstance(chip, str) else chip


def _simulate(
    source: Source, chip: Chip, inputs: Signature, data: Sequence[np.ndarray] | None, index_bound: int
) -> tuple[list[Launch], tuple[np.ndarray, ...]]:
    def buffer(name: str, size: int, contents: np.ndarray | None, writable: bool = False) -> Buffer:
        if not 0 <= size < 1 << BUFFER_SHIFT - 1:
            raise Fault(f"{name} would have {size} bytes, which the simulator cannot address")
        return Buffer(name, size, writable, poisoned(0 if data is None else size) if contents is None else contents)

    with _started(source) as recorder, np.errstate(all="ignore"):
        buffers = [
            buffer(f"input {index}", _size(shape, dtype), None if data is None else data[index])
            for index, (shape, dtype) in enumerate(inputs)
        ]
        plan = recorder.plan([shape for shape, _ in inputs], [rank for _, rank in source.results], index_bound)
        dims = iter(plan.result_dims)
        types = [(tuple(islice(dims, rank)), dtype) for dtype, rank in source.results]
        results = [buffer(f"result {index}", _size(*result), None, True) for index, result in enumerate(types)]
        constants = buffer("the constants", plan.constants.size, plan.constants)
        memory = Memory(
            chip, [*buffers, *results, constants, buffer("the workspace", plan.workspace_bytes, None, True)]
        )
        launches = []
        while request := recorder.next_launch():
            launch = Machine(request, recorder, chip, memory, data is not None).run()
            if data is None:
                launches.append(launch)
    if data is None:
        return launches, ()
    return [], tuple(out.data.view(dtype).reshape(shape) for out, (shape, dtype) in zip(results, types, strict=True))


def _size(shape: Sequence[int], dtype: np.dtype) -> int:
    return prod(map(int, shape)) * np.dtype(dtype).itemsize


@contextmanager
def _started(source: Source) -> Iterator[Recorder]:
    """Builds and starts the compiled code. A fault becomes an `Error` that names and quotes its line."""
    library = build_library(source.name, source.files)
    try:
        with Recorder(build_recorder(), library, source.name) as recorder:
            yield recorder
    except Fault as fault:
        file = f"{source.name}.asc"
        quoted = source.files[file].split("\n")[fault.line - 1 : fault.line] if fault.line else []
        if not quoted:
            raise Error(fault.message) from None
        column = len(quoted[0]) - len(quoted[0].lstrip()) + 1
        raise Error(fault.message, f"{file}:{fault.line}:{column}", quoted[0].strip()) from None
    except MemoryError:
        raise Error("the host has too little memory to simulate these sizes") from None
