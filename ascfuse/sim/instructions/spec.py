"""The shape of an instruction's definition."""

from collections.abc import Callable, Mapping
from typing import NamedTuple

import numpy as np

from ascfuse.sim.memory import Memory
from ascfuse.sim.records import Access, Call, Kind, Pipe, Space

Execute = Callable[[int], object]
"""Runs one step, given its value. What it returns goes to a kernel that asks for it."""

Bind = Callable[[Memory], Execute]
"""Makes a call's views, once its accesses are known to be in bounds."""

U8, U16, U32 = 2**8 - 1, 2**16 - 1, 2**32 - 1
ANY = None


class Spec(NamedTuple):
    kind: Kind
    pipe: Pipe
    """The usual pipe; `describe` may choose another."""
    fields: Mapping[str, int | None] = {}
    """The recorded fields in order, each with its largest value."""
    describe: Callable[[Call], Bind | None] | None = None
    """Checks the call's own rules, fills in its accesses and says how to run it, unless it does nothing."""


def touch(call: Call, operand: int, run: int, *dims: tuple[int, int], offset: int = 0) -> Access:
    """Notes that the call writes (operand 0) or reads these bytes of an operand."""
    access = Access(operand, operand == 0, call.operands[operand].address + offset, run, dims)
    if call.operands[operand].space == Space.GM:
        call.gm = access
    elif access.size:
        call.accesses.append(access)
    return access


def overlaps_itself(access: Access) -> bool:
    reach = access.run
    for count, stride in sorted(access.dims, key=lambda dim: dim[1]):
        if count > 1 and stride < reach:
            return bool((np.diff(np.sort(access.starts())) < access.run).any())
        reach += (count - 1) * stride
    return False
