"""`asc-allocate`: gives each copy its queue, and each workspace buffer its place."""

from __future__ import annotations

from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.passes import ModulePass

from ascfuse.analysis.graph import graphs, is_cube, kernels, tensor_ops
from ascfuse.analysis.plan.transfers import default_queues
from ascfuse.analysis.schedule import schedule_of
from ascfuse.dialects import asc
from ascfuse.sizes import Size, align, at_most, maximum, product
from ascfuse.target.chips import LINE_BYTES


@dataclass(frozen=True)
class AllocatePass(ModulePass):
    """Gives each load and store its queue, unless it has one, and places the workspace buffers.

    Buffers whose launches do not overlap share memory. The room of each tile in UB follows from the queues, by the
    plan that the cost model has priced.
    """

    name = "asc-allocate"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        for graph in graphs(op):
            for kernel in kernels(graph):
                for template in kernel.templates:
                    if not is_cube(template):
                        for view, queue in default_queues(tensor_ops(template), schedule_of(template)).items():
                            view.queue = asc.QueueAttr(queue)
            _place_workspace(graph)


@dataclass
class _Slot:
    bytes: Size
    busy_until: int
    buffers: list[asc.WorkspaceOp]


def _place_workspace(graph: asc.GraphOp) -> None:
    slots: list[_Slot] = []
    for buffer, (first, last) in _lifetimes(graph).items():
        size = align(product(asc.shape_of(buffer.result)) * asc.element_bytes(asc.dtype_of(buffer.result)), LINE_BYTES)
        free = [slot for slot in slots if slot.busy_until < first]
        slot = min(free, key=lambda x: (x.bytes != size, not at_most(size, x.bytes)), default=None)
        if slot is None:
            slots.append(slot := _Slot(size, last, []))
        slot.bytes, slot.busy_until = maximum(slot.bytes, size), last
        slot.buffers.append(buffer)
    end: Size = 0
    for slot in slots:
        for buffer in slot.buffers:
            buffer.offset = asc.SizeAttr(end)
        end = end + slot.bytes
    graph.workspace = asc.SizeAttr(end)


def _lifetimes(graph: asc.GraphOp) -> dict[asc.WorkspaceOp, tuple[int, int]]:
    """The first and last launch that uses each buffer, in the order of the first."""
    lifetimes: dict[asc.WorkspaceOp, tuple[int, int]] = {}
    launch = -1
    for kernel in graph.kernels:
        launch += not kernel.shares_launch
        for op in kernel.walk():
            if isinstance(op, asc.ViewOp) and isinstance(buffer := op.memory.owner, asc.WorkspaceOp):
                lifetimes[buffer] = lifetimes.get(buffer, (launch,))[0], launch
    for op in list(graph.body.block.ops):
        if isinstance(op, asc.WorkspaceOp) and op not in lifetimes:
            graph.body.block.erase_op(op)
    return lifetimes
