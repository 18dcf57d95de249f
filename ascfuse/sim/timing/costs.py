"""What each distinct call of a launch costs, worked out once."""

from collections import Counter
from enum import IntEnum
from typing import Any, NamedTuple

from ascfuse.sim.records import BLOCK, Call, Kind, Pipe, Space
from ascfuse.sim.timing.memory import Transfer
from ascfuse.target.banks import Walk, repeat_cycles
from ascfuse.target.chips import REPEAT_BYTES, Chip
from ascfuse.target.instructions import INSTRUCTIONS, MMAD_DEPTH


class Action(IntEnum):
    """What the core does with a call. The comments say what `Cost.detail` holds."""

    ISSUE = 0  # scalar time only
    WORK = 1
    SET = 2  # the flag
    WAIT = 3  # the flag
    COPY = 4  # the Transfer
    BARRIER = 5
    SCALAR_GM = 6
    JOIN = 7  # anything that involves other cores


class Cost(NamedTuple):
    action: int
    pipe: int
    issue: float
    """Cycles of the scalar unit."""
    cycles: float
    """Cycles of the pipe. Those of a copy in global memory depend on its address."""
    detail: Any
    accumulator: int | None
    """The address in L0C of an `Mmad` or `Fixpipe` that hands over by unit flag and not by event."""
    call: Call


def cost_of(call: Call, chip: Chip) -> Cost:
    action, issue, cycles, detail = Action.WORK, chip.issue_cycles, 0.0, None
    match call.kind:
        case Kind.VECTOR:
            issue, cycles = issue + chip.mask_cycles, _vector_cycles(call, chip)
        case Kind.MMAD:
            cycles = _mmad_cycles(call, chip)
        case Kind.COPY if call.gm is None:
            rate = chip.l0a_rate if call.operands[0].space == Space.L0A else chip.l0b_rate
            cycles = chip.l0_load_cycles + call.moved / rate
        case Kind.COPY if call.gm is not None and call.gm.size:
            cube = all(operand.space != Space.UB for operand in call.operands)
            action, detail = Action.COPY, Transfer(chip, call.gm, cube, call.bypass_l2)
        case Kind.SET_FLAG | Kind.WAIT_FLAG:
            action = Action.SET if call.kind == Kind.SET_FLAG else Action.WAIT
            detail = (call.fields["source"] * 8 + call.fields["target"]) * 8 + call.fields["id"]
        case Kind.BARRIER if call.pipe != Pipe.V:  # the overhead of a vector instruction already drains its pipe
            action = Action.BARRIER
        case Kind.VALUE:
            action, issue = Action.ISSUE if call.gm is None else Action.SCALAR_GM, chip.scalar_ub_cycles
            issue *= call.fields.get("count", 1)
        case Kind.CROSS_SET | Kind.CROSS_WAIT | Kind.SYNC_ALL:
            action = Action.JOIN
        case _:
            action = Action.ISSUE
    in_l0c = (operand.address for operand in call.operands if operand.space == Space.L0C)
    accumulator = next(in_l0c, None) if call.fields.get("unitFlag") else None
    return Cost(int(action), int(call.pipe), issue, cycles, detail, accumulator, call)


def _mmad_cycles(call: Call, chip: Chip) -> float:
    m, n, k = (call.fields[name] for name in "mnk")
    dtype = call.operands[1].dtype
    depth = MMAD_DEPTH["hf32" if dtype == "f32" and call.fields["hf32"] else dtype]
    return chip.mmad_cycles + -(-m // 16) * -(-n // 16) * -(-k // depth)


def _vector_cycles(call: Call, chip: Chip) -> float:
    if call.name == "DataCopy":
        return INSTRUCTIONS["Copy"].overhead + sum(
            access.runs * -(-access.run // REPEAT_BYTES) for access in call.accesses if access.write
        )
    instruction = INSTRUCTIONS[call.name]
    cycles = instruction.cycles_per_repeat(max(call.operands[:2], key=lambda operand: operand.itemsize).dtype)
    if call.name == "TransDataTo5HD":  # the blocks of a list that lie in one bank group take turns
        groups = Counter((access.write, access.address // BLOCK % chip.bank_groups) for access in call.accesses)
        cycles = max([cycles, *groups.values()])
    else:
        cycles = repeat_cycles(chip, cycles, *_walks(call), call.repeats)
    return instruction.overhead + call.repeats * cycles


def _walks(call: Call) -> tuple[Walk | None, tuple[Walk, ...]]:
    """The result and the sources that an instruction streams block by block, and so can meet in a bank."""
    if call.name.startswith(("Gather", "Trans", "CreateVecIndex")):
        return None, ()
    operands = call.operands[:-1] if call.name == "Select" else call.operands
    lanes = REPEAT_BYTES // max(operand.itemsize for operand in operands)
    if not call.fields.get("counterMode", True) and not call.fields["maskHigh"]:
        lanes = min(lanes, (call.fields["maskLow"] % 2**64).bit_length())
    result, *sources = (
        Walk(operand.address, operand.block_stride, operand.repeat_stride, -(-lanes * operand.itemsize // BLOCK))
        for operand in operands
    )
    if call.name == "Brcb":
        return result, ()
    return None if "Reduce" in call.name or "Compare" in call.name else result, tuple(sources)
