"""The strategies that `asc-generate-templates` runs, in order."""

from __future__ import annotations

from collections.abc import Sequence

from ascfuse.analysis.graph import tensor_ops
from ascfuse.analysis.schedule import schedule_of
from ascfuse.analysis.traffic import is_static, least_count, typical_count
from ascfuse.dialects import asc
from ascfuse.errors import Error
from ascfuse.passes.schedule import ReorderPass, ResidentGatherPass, Step
from ascfuse.passes.schedule.settings import element_gathers
from ascfuse.passes.templates.cases import NARROW
from ascfuse.passes.templates.driver import Case, Strategy
from ascfuse.sizes import Size, bounds, product, total


class KeptDense(Strategy):
    """Puts the long axis last in UB where rows are narrow, as in [M, 3], so that no tile is mostly padding."""

    suffix = "_dense"

    def steps(self, base: Case) -> Sequence[Step]:
        schedule, template = schedule_of(base.template), base.template
        tiled = [axis for axis in schedule.layout if axis in schedule.tiles]
        if not tiled or not template.vectorized:
            return []
        place = schedule.layout.index(tiled[-1])
        inner, sizes = schedule.layout[place + 1 :], schedule.sizes
        rows = [
            [axis for axis in inner if axis in op.stride_of][-1:]
            for op in tensor_ops(template)
            if isinstance(op, asc.ViewOp) and tiled[-1] in op.stride_of
        ]
        narrow = any(row and is_static(row, sizes) and typical_count(row, sizes) < NARROW for row in rows)
        if not narrow or bounds(sizes[tiled[-1]])[1] < 2 * NARROW or least_count(inner[-1:], sizes) > 16 * NARROW:
            return []
        order = template.vectorized.data
        return [ReorderPass(vectorized=(*order[:place], *order[place + 1 :], order[place]))]

    def finish(self, derived: Case) -> None:
        derived.always_fits = False


class ResidentGather(Strategy):
    """Picks single elements in UB, where copying each from global memory would be slow."""

    suffix = "_resident"
    mode = "append"

    def steps(self, base: Case) -> Sequence[Step]:
        ranges = [_range_bytes(op) for op in element_gathers(base.template)]
        return [ResidentGatherPass()] if ranges and bounds(total(ranges))[0] < base.chip.usable_ub_bytes else []

    def finish(self, derived: Case) -> None:
        derived.always_fits = False

    def score(self, derived: Case) -> Size:
        return 1


def _range_bytes(op: asc.GatherOp) -> Size:
    return product(op.bounds.data) * asc.element_bytes(asc.dtype_of(op.result))


STRATEGIES: list[Strategy] = [KeptDense(), ResidentGather()]


def register_strategy(strategy: Strategy) -> None:
    """Adds a strategy, to run after those that are there."""
    if not isinstance(strategy, Strategy):
        raise Error(f"expected an instance of Strategy, not {strategy!r}")
    STRATEGIES.append(strategy)
