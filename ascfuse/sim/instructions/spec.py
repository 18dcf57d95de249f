"""The shape of an instruction's definition."""

from collections.abc import Callable, Mapping
from typing import NamedTuple

import numpy as np

from ascfuse.sim.faults import fault, require
from ascfuse.sim.memory import DTYPES, Memory
from ascfuse.sim.records import Access, Call, Kind, Operand, Pipe, Space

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


def dtype_of(operand: Operand) -> np.dtype:
    return DTYPES[operand.dtype]


def bits_of(operand: Operand) -> np.dtype:
    """The unsigned type as wide as the operand's, for moving elements without looking at them."""
    return np.dtype(f"u{operand.itemsize}")


def touch(call: Call, operand: int, run: int, *dims: tuple[int, int], offset: int = 0) -> Access:
    """Notes that the call writes (operand 0) or reads these bytes of an operand."""
    access = Access(operand, operand == 0, call.operands[operand].address + offset, run, dims)
    if call.operands[operand].space == Space.GM:
        call.gm = access
    elif access.size:
        call.accesses.append(access)
    return access


def require_aligned(call: Call, operand: int, alignment: int) -> None:
    address, space = call.operands[operand].address, call.operands[operand].space
    if address % alignment:
        raise fault(call, f"{role(operand)} is at {space.name} address {address}, not aligned to {alignment} bytes")


def require_range(call: Call, name: str, value: int, least: int, most: int) -> None:
    if not least <= value <= most:
        raise fault(call, f"{name} is {value}, outside {least} to {most}")


def require_spaces(call: Call, *allowed: tuple[Space, ...]) -> None:
    spaces = tuple(operand.space for operand in call.operands)
    require(call, spaces in allowed, f"the chip has no such call on {', '.join(space.name for space in spaces)}")


def role(operand: int) -> str:
    return f"source {operand - 1}" if operand else "the destination"


def overlaps_itself(access: Access) -> bool:
    reach = access.run
    for count, stride in sorted(access.dims, key=lambda dim: dim[1]):
        if count > 1 and stride < reach:
            return bool((np.diff(np.sort(access.starts())) < access.run).any())
        reach += (count - 1) * stride
    return False
