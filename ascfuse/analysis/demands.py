"""What the users of each value need of it. This decides where a cheaper form is as good."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from xdsl.ir import Operation, SSAValue

from ascfuse.dialects import asc

NARROW = ("f16", "bf16")
ROUNDINGS = {"floor": "floor", "ceil": "ceil", "trunc": "trunc", "round": "round", "roundeven": "rint"}
"""The ops that round to a whole number, and the mode of `Cast` that does so."""

_MOVES = ("select", "cast", "broadcast", "transpose", "concat", "split")
_KEEP_RELATIVE_ERROR = frozenset(f"asc.{kind}" for kind in ("mul", "div", "neg", "abs", "max", "min", "relu", *_MOVES))
_PICKS = frozenset(f"asc.{kind}" for kind in ("neg", "abs", "max", "min", "maxnum", "minnum", "relu", *_MOVES))
_STEPS = frozenset(f"asc.{kind}" for kind in (*ROUNDINGS, "rem", "mod", "floordiv"))


class Demand(NamedTuple):
    users: int
    coarse: bool
    """It has a 16-bit type, or is rounded to one before its relative error can grow."""
    sharp: bool
    """It reaches a step, such as a rounding or a comparison, where its last bit can change the result."""


def demands(ops: Sequence[Operation]) -> dict[Operation, Demand]:
    """The demand on each op that some store needs."""
    found: dict[Operation, Demand] = {}
    read_sharply: set[SSAValue] = set()
    for op in reversed(ops):
        if isinstance(op, asc.StoreOp):
            found[op] = Demand(1, False, op.memory in read_sharply)
        if (own := found.get(op)) is None:
            continue
        if own.sharp and isinstance(op, asc.ViewOp):
            read_sharply.add(op.memory)
        dtype = asc.dtype_of(op.results[0]) if op.results else ""
        coarse = op.name in _KEEP_RELATIVE_ERROR and own.coarse
        adds_up = isinstance(op, asc.CubeOp) or (isinstance(op, asc.ReduceOp) and op.kind.data in ("sum", "mean"))
        rounds = op.name in _STEPS or (isinstance(op, asc.ConvertOp) and asc.dtype_of(op.operands[0]) == dtype)
        sharp = not adds_up and (own.sharp or rounds or dtype.startswith("i"))
        for operand in op.operands:
            if isinstance(operand.type, asc.TensorType) and isinstance(owner := operand.owner, Operation):
                users, all_coarse, any_sharp = found.get(owner, (0, True, False))
                all_coarse = (all_coarse and coarse) or asc.dtype_of(operand) in NARROW
                found[owner] = Demand(users + 1, all_coarse, any_sharp or sharp)
    return found


def is_factor(value: SSAValue) -> bool:
    """Whether the cube reads a value, which is then rounded to its type for all its users."""
    return any(isinstance(use.operation, asc.CubeOp) for use in value.uses)


def unrounded_workspaces(ops: Sequence[Operation], demand: Mapping[Operation, Demand]) -> list[SSAValue]:
    """The 16-bit workspaces that must hold f32, or a value that passes through one would not equal itself."""
    wide: dict[SSAValue, None] = {}
    """The buffers and tensors that may have more digits than their type."""
    for op in ops:
        if isinstance(op, asc.StoreOp):
            matters = op.value in wide and demand[op].sharp and isinstance(op.memory.owner, asc.WorkspaceOp)
            if matters and not any(is_factor(x) for use in op.memory.uses for x in use.operation.results):
                wide[op.memory] = None
        elif asc.dtype_of(op.results[0]) in NARROW and op.name not in ("asc.cast", "asc.castu", "asc.convert"):
            picks = op.name in _PICKS or (isinstance(op, asc.ReduceOp) and op.kind.data in ("max", "min"))
            if any(x in wide for x in op.operands) or not (picks or isinstance(op, asc.ViewOp | asc.ConstantOp)):
                wide[op.results[0]] = None
    return [x for x in wide if isinstance(x.type, asc.BufferType)]
