"""The plan of a vector template: its loops, the steps in them, and the tiles that those use.

One plan serves the cost model, allocation and the lowering, so what is costed is what is emitted. It does not depend
on the tile sizes that are still open.
"""

from __future__ import annotations

from collections.abc import Sequence

from xdsl.ir import Operation

from ascfuse.analysis.graph import tensor_ops
from ascfuse.analysis.nest import build_nest
from ascfuse.analysis.plan.buffers import Buffers
from ascfuse.analysis.plan.geometry import Geometry
from ascfuse.analysis.plan.planner import plan_loop
from ascfuse.analysis.plan.scope import Shared
from ascfuse.analysis.plan.steps import EXCHANGE_GRAIN, Exchange, Loop
from ascfuse.analysis.plan.tiles import Extents, Value
from ascfuse.analysis.plan.transfers import default_queues
from ascfuse.analysis.schedule import Schedule, schedule_of
from ascfuse.dialects import asc
from ascfuse.sizes import Size, align, ceildiv, product, total
from ascfuse.target.chips import Chip

MAX_QUEUE_BUFFERS = 8
"""In each direction, since each holds an event id."""


class Plan:
    def __init__(self, ops: Sequence[Operation], schedule: Schedule, chip: Chip) -> None:
        self.schedule = schedule
        self.chip = chip
        pieces = frozenset(axis for op in ops if isinstance(op, asc.ConcatOp) for axis in op.along.data)
        queues = default_queues(ops, schedule)
        for in_turns in (False, True):
            self.geometry = Geometry(ops, schedule)
            shared = Shared(self.geometry, chip, view_queues=queues, pieces=pieces, in_turns=in_turns)
            self.body = plan_loop(build_nest(ops, schedule), shared)
            self.setup = shared.setup
            self.queues = shared.queues
            # A resident gather holds its table throughout, so it cannot take turns.
            if self.has_enough_queues or any(isinstance(op, asc.GatherOp) and op.resident for op in ops):
                break
        copies = {name: queue.buffers for name, queue in self.queues.items()}
        self.buffers = Buffers(self.setup, self.body, copies, schedule.tiles)
        self.exchanges = dict(_exchanges(self.body, ()))
        """Each exchange among the cores, with the loops around it."""

    @property
    def has_enough_queues(self) -> bool:
        return all(
            sum(queue.buffers for queue in self.queues.values() if queue.position == position) <= MAX_QUEUE_BUFFERS
            for position in ("vecin", "vecout")
        )

    def ub_bytes(self, tiles: Extents) -> Size:
        """The UB used, given the size of each tiled axis."""
        return self.buffers.bytes(self.geometry.extents(tiles))

    def exchange_count(self, accumulator: Value, tiles: Extents) -> Size:
        """The elements that each core contributes to an exchange."""
        return align(accumulator.shape.elements(self.geometry.extents(tiles)), EXCHANGE_GRAIN)

    def exchange_bytes(self, exchange: Exchange, tiles: Extents, blocks: Size) -> Size:
        """The scratch workspace for one exchange: each core's part and the result, for every time that it happens."""
        times = product(ceildiv(self.schedule.sizes[axis], tiles.get(axis, 1)) for axis in self.exchanges[exchange])
        return (
            times * (blocks + 1) * total(self.exchange_count(x, tiles) * (x.bits // 8) for x in exchange.accumulators)
        )


def plan_of(template: asc.TemplateOp, chip: Chip) -> Plan:
    return Plan(tensor_ops(template), schedule_of(template), chip)


def _exchanges(loop: Loop, around: tuple[str, ...]) -> list[tuple[Exchange, tuple[str, ...]]]:
    found: list[tuple[Exchange, tuple[str, ...]]] = []
    for step in loop.steps:
        if isinstance(step, Exchange):
            found.append((step, around))
        elif isinstance(step, Loop) and step.nest.axis is not None:
            found += _exchanges(step, (*around, step.nest.axis))
    return found
