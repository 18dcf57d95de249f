"""The conversation with the child process (include/recorder.cpp) in which the compiled code runs."""

import signal
import struct
import subprocess
from collections.abc import Sequence
from contextlib import suppress
from enum import IntEnum
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np

from ascfuse.sim.faults import Fault
from ascfuse.sim.records import STEP

_OPERAND = np.dtype([("space", "<i4"), ("type", "<i4"), *((name, "<i8") for name in ("address", "limit", "b", "r"))])
RECORD = np.dtype(
    [
        ("name", "S32"),
        *((name, "<i8") for name in ("line", "cube", "operandCount", "fieldCount")),
        ("operands", _OPERAND, 4),
        ("fields", "<i8", 36),
    ]
)


class Tag(IntEnum):
    """The first word of each message from the child. The last four say why a core has paused."""

    PLAN = 0
    LAUNCH = 1
    FINISHED = 2
    REFUSED = 3
    ENDED = 4
    FULL = 5  # its batch is full
    ASKS = 6  # it needs the result of its last step
    LOADS = 7  # it needs the whole input that its last step reads from


class Plan(NamedTuple):
    """What the host code decided."""

    workspace_bytes: int
    tiling: list[int]
    result_dims: list[int]
    constants: np.ndarray


class LaunchRequest(NamedTuple):
    line: int
    blocks: int
    cubes: int
    """The cube cores that each block starts."""
    vectors: int
    mixed: int
    """Whether the kernel's type lets cores signal each other."""
    kernel: str


class Batch(NamedTuple):
    pause: Tag
    records: np.ndarray
    """The calls that the launch had not made before."""
    steps: np.ndarray


class Recorder:
    """A running child. Leaving the `with` block ends it."""

    def __init__(self, executable: Path, library: Path, name: str) -> None:
        self._child = subprocess.Popen([executable, library, name], stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        assert self._child.stdin and self._child.stdout
        self._to, self._from = self._child.stdin, self._child.stdout

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._child.kill()
        self._child.wait()
        self._from.close()
        with suppress(BrokenPipeError):
            self._to.close()

    def plan(
        self, shapes: Sequence[Sequence[int]], result_ranks: Sequence[int], index_bound: int, fields: int = 0
    ) -> Plan:
        """Runs the tiling, and returns its first `fields` fields.

        With a positive `index_bound`, the child makes up the values that kernels read.
        """
        dims = [dim for shape in shapes for dim in shape]
        self._send([index_bound, len(shapes), len(result_ranks), sum(result_ranks), len(dims), fields, *dims])
        self._tag()
        return Plan(self._word(), self._words(), self._words(), np.frombuffer(self._sized(), "u1"))

    def next_launch(self) -> LaunchRequest | None:
        if self._tag() == Tag.FINISHED:
            return None
        line, blocks, cubes, vectors, mixed = (self._word() for _ in range(5))
        return LaunchRequest(line, blocks, cubes, vectors, mixed, self._sized().decode(errors="replace"))

    def resume(self, core: int, answer: int | np.ndarray) -> Batch:
        """Runs a core until it pauses. `answer` is what it paused for: a value, or the bytes of an input."""
        if isinstance(answer, np.ndarray):
            self._send([core, answer.size], answer.data)
        else:
            self._send([core, answer])
        return Batch(self._tag(), np.frombuffer(self._sized(), RECORD), np.frombuffer(self._sized(), STEP))

    def end_launch(self) -> None:
        self._send([-1])

    def _send(self, words: Sequence[int], data: bytes | memoryview = b"") -> None:
        with suppress(BrokenPipeError):  # the next read says why the child is gone
            self._to.write(struct.pack(f"<{len(words)}q", *words))
            self._to.write(data)
            self._to.flush()

    def _tag(self) -> Tag:
        tag = Tag(self._word())
        if tag == Tag.REFUSED:
            line = self._word()
            raise Fault(self._sized().decode(errors="replace"), line)
        return tag

    def _word(self) -> int:
        return int.from_bytes(self._read(8), "little", signed=True)

    def _words(self) -> list[int]:
        return np.frombuffer(self._sized(), "<i8").tolist()

    def _sized(self) -> bytes:
        return self._read(self._word())

    def _read(self, size: int) -> bytes:
        data = self._from.read(size)
        if len(data) == size:
            return data
        code = self._child.wait()
        if code == -signal.SIGVTALRM:
            raise Fault("the simulated code seems to be in an endless loop")
        raise Fault(f"the simulated code crashed: {signal.strsignal(-code) if code < 0 else f'exit status {code}'}")
