"""From a recorded call to a checked `Call` and the way to run it.

Each module here defines a family of instructions. This one applies the rules that hold for all of them.
"""

from collections.abc import Mapping

import numpy as np

from ascfuse.sim.faults import fault, require, require_aligned, require_range, role
from ascfuse.sim.instructions import control, copies, cube, elementwise, reductions, shuffles
from ascfuse.sim.instructions.spec import Bind, Spec, overlaps_itself
from ascfuse.sim.memory import DTYPES
from ascfuse.sim.records import BLOCK, Call, Kind, Operand, Pipe, Space

_SPECS: dict[str, Spec] = {
    name: spec
    for family in (control, copies, elementwise, reductions, shuffles, cube)
    for name, spec in family.SPECS.items()
}

_TYPES = [(name, dtype.itemsize) for name, dtype in DTYPES.items()]
_SPACES = list(Space)
_ALIGNMENT = {Space.UB: BLOCK, Space.L1: BLOCK, Space.L0A: 512, Space.L0B: 512, Space.L0C: 64, Space.BT: 64}
_VECTOR_PIPES, _CUBE_PIPES = (Pipe.V,), (Pipe.M, Pipe.MTE1, Pipe.FIX)


def decode(records: np.ndarray, capacities: Mapping[Space, int]) -> list[tuple[Call, Bind | None]]:
    """The calls of an array of `RECORD`. A call that breaks a rule by itself is refused here."""
    return [_decode(capacities, *record) for record in records.tolist()]


def _decode(
    capacities: Mapping[Space, int],
    recorded_name: bytes,
    line: int,
    on_cube: int,
    operand_count: int,
    field_count: int,
    tensors: np.ndarray,
    values: np.ndarray,
) -> tuple[Call, Bind | None]:
    name = recorded_name.decode()
    spec = _SPECS[name]
    operands = tuple(
        Operand(_SPACES[space], *_TYPES[dtype], *place) for space, dtype, *place in tensors[:operand_count].tolist()
    )
    fields = dict(zip(spec.fields, values[:field_count].tolist(), strict=False))
    call = Call(name, spec.kind, spec.pipe, line, operands, fields)
    for field, value in fields.items():
        if (most := spec.fields[field]) is not None:
            require_range(call, field, value, 0, most)
    _check_operands(call, capacities)
    bind = spec.describe(call) if spec.describe else None
    _check_core(call, bool(on_cube))
    for access in call.accesses:
        operand = call.operands[access.operand]
        if (excess := access.end - operand.limit) > 0:
            raise fault(call, f"{role(access.operand)} overflows its buffer in {operand.space.name} by {excess} bytes")
    if call.kind == Kind.COPY:
        for access in (*call.accesses, call.gm):
            if access and access.write and access.size:
                require(call, not overlaps_itself(access), "rows of the destination overlap each other")
                call.moved += access.size
    return call, bind


def _check_operands(call: Call, capacities: Mapping[Space, int]) -> None:
    for index, operand in enumerate(call.operands):
        require(call, call.kind != Kind.VECTOR or operand.space == Space.UB, f"{role(index)} is not in UB")
        if operand.space == Space.GM:
            call.bypass_l2 = bool(operand.limit)
            continue
        size = capacities[operand.space]
        if operand.address < 0 or operand.limit > size:
            raise fault(call, f"the buffer ends at byte {operand.limit} of {operand.space.name}, which has {size}")
        # A single element, and the result of a reduction, have alignments of their own.
        if call.kind in (Kind.VECTOR, Kind.COPY, Kind.MMAD) and (index or call.name not in reductions.SPECS):
            require_aligned(call, index, _ALIGNMENT[operand.space])


def _check_core(call: Call, on_cube: bool) -> None:
    """On the wrong kind of core, the chip silently skips a call."""
    pipes = [call.pipe, *(call.fields[side] for side in ("source", "target") if side in call.fields)]
    spaces = [call.operands[access.operand].space for access in call.accesses]
    foreign = any(pipe in (_VECTOR_PIPES if on_cube else _CUBE_PIPES) for pipe in pipes)
    foreign = foreign or any((space == Space.UB) == on_cube for space in spaces)
    require(call, not foreign, f"it cannot run on a {'cube' if on_cube else 'vector'} core")
