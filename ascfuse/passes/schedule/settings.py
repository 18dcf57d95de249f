"""The steps that set one choice by hand, which the rest of the pipeline then honours."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects.builtin import UnitAttr
from xdsl.ir import BlockArgument
from xdsl.parser import Parser
from xdsl.utils.exceptions import ParseError

from ascfuse.analysis.graph import axis_ops, axis_sizes, tensor_ops
from ascfuse.analysis.traffic import typical_count
from ascfuse.dialects import asc
from ascfuse.errors import Error
from ascfuse.passes.schedule.step import Step
from ascfuse.sizes import at_most, maximum

SHORT_RUN_BYTES = 32


@dataclass(frozen=True)
class SetSizePass(Step):
    """Fixes the size of a tile-inner or block-inner axis, perhaps in terms of the graph's symbols."""

    name = "asc-set-size"

    axis: str
    size: int | str
    """A number, or an expression such as "ceildiv(M, 48)"."""

    def named_axes(self) -> Sequence[str]:
        return [self.axis]

    def rewrite(self, template: asc.TemplateOp) -> bool:
        op = axis_ops(template)[self.axis]
        if not op.kind.data.endswith("_inner"):
            raise Error(f"only the inner half of a split has a size to set, and @{self.axis} is {op.kind.data}", op)
        try:
            size = asc.SizeAttr.parse_parameter(Parser(Context(), f"<{self.size}>"))
        except ParseError as error:
            raise Error(f"{self.size!r} is not a size: {error.msg}", op) from None
        if at_most(size, 0):
            raise Error(f"the size of @{self.axis} must be positive, not {size}", op)
        op.size = asc.SizeAttr(maximum(size, 1))
        return True


@dataclass(frozen=True)
class SetQueuePass(Step):
    """Sets the queues that loads and stores go through."""

    name = "asc-set-queue"

    position: str | None = None
    """Only the loads, "vecin", or only the stores, "vecout"."""
    argument: int | None = None
    """Only the copies of this buffer of the graph, counting the inputs and then the results from 0."""
    depth: int = 1
    """How many tiles may wait in a queue at once."""
    buffers: int = 2
    """How many buffers it has. With 2, a copy overlaps the work on the tile before."""

    def rewrite(self, template: asc.TemplateOp) -> bool:
        if not 1 <= self.depth <= self.buffers <= 8:
            raise Error("a queue has from 1 to 8 buffers, and a depth from 1 to their number", template)
        copies = [op for op in tensor_ops(template) if isinstance(op, asc.ViewOp) and self.matches(op)]
        if not copies:
            raise Error("no load (vecin) or store (vecout) of this template matches", template)
        for op in copies:
            op.queue = asc.QueueAttr(asc.Queue(_position(op), self.depth, self.buffers))
        return True

    def matches(self, op: asc.ViewOp) -> bool:
        argument = op.memory.index if isinstance(op.memory, BlockArgument) else None
        return self.position in (None, _position(op)) and self.argument in (None, argument)


def _position(op: asc.ViewOp) -> str:
    return "vecin" if op.results else "vecout"


@dataclass(frozen=True)
class ResidentGatherPass(Step):
    """Makes the gathers that pick single elements do so in UB, from a copy of the range that their indices span."""

    name = "asc-resident-gather"

    def rewrite(self, template: asc.TemplateOp) -> bool:
        gathers = element_gathers(template)
        for op in gathers:
            op.resident = UnitAttr()
        return bool(gathers)


def element_gathers(template: asc.TemplateOp) -> list[asc.GatherOp]:
    """The gathers that would copy less than a block at a time, and that pick many times from the same range."""
    sizes = axis_sizes(template)
    found: list[asc.GatherOp] = []
    for op in tensor_ops(template):
        if isinstance(op, asc.GatherOp) and not op.resident:
            indexed = {axis for index in op.indices for axis in asc.axes_of(index)}
            run = typical_count((x for x, stride in op.stride_of.items() if stride == 1 and x not in indexed), sizes)
            picks = typical_count((x for x, stride in op.stride_of.items() if stride == 0 and x in indexed), sizes)
            if run * asc.element_bytes(asc.dtype_of(op.result)) <= SHORT_RUN_BYTES and picks > 1:
                found.append(op)
    return found
