"""Which axes of a kernel are worth dealing to the cores.

Axes that every store and reduction treats alike, by keeping, reducing or lacking them, form a class. A class is
dealt as a whole, or not at all.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from xdsl.ir import Operation

from ascfuse.analysis.graph import whole_axes
from ascfuse.analysis.stages import Stages
from ascfuse.analysis.traffic import is_static, least_count, typical_count
from ascfuse.dialects import asc
from ascfuse.sizes import Size
from ascfuse.target.chips import Chip

SMALL_WORK = 32768
"""One core gets through this many elements in about the time of a barrier."""

SHORTEST_RUN = 128
"""Cores that share the innermost axis get at least this many elements of it each."""

NEGLIGIBLE = 256
"""Work this many times smaller than the kernel's largest may be left to one core, or repeated by all."""


class AxisClass(NamedTuple):
    axes: tuple[str, ...]
    reduced: bool
    """Dealing it takes a barrier."""
    lacked: bool
    """Dealing it leaves some of the work undivided."""


def axis_classes(ops: Sequence[Operation], sizes: Mapping[str, Size], order: Sequence[str]) -> list[AxisClass]:
    reductions = [(asc.axes_of(op.input), op.over.data) for op in ops if isinstance(op, asc.ReduceOp)]
    kept = [set(space).difference(over) for space, over in reductions]
    stored = [asc.axes_of(op.tensor) for op in ops if isinstance(op, asc.StoreOp)]
    sinks = list(dict.fromkeys(reductions + [(x, ()) for x in stored if not any(k.issuperset(x) for k in kept)]))
    largest = max((typical_count(space, sizes) for space, _ in sinks), default=0)
    heavy = [space for space, _ in sinks if typical_count(space, sizes) * NEGLIGIBLE >= largest]
    found: dict[tuple[tuple[bool, ...], tuple[bool, ...]], list[str]] = {}
    for axis in order:
        signature = tuple(axis in over for _, over in reductions), tuple(axis not in space for space in heavy)
        if sizes[axis] != 1:
            found.setdefault(signature, []).append(axis)
    return [AxisClass(tuple(axes), any(reduced), any(lacked)) for (reduced, lacked), axes in found.items()]


def worth_dealing(
    ops: Sequence[Operation], sizes: Mapping[str, Size], order: Sequence[str], stages: Stages, chip: Chip
) -> list[AxisClass]:
    """The classes that may be best at some size. A second is offered only if the first may leave cores idle."""
    whole = {axis for op in ops for axis in whole_axes(op)}
    classes = [c._replace(axes=tuple(x for x in c.axes if x not in whole)) for c in axis_classes(ops, sizes, order)]
    classes = [c for c in classes if c.axes]
    classes.sort(key=lambda c: (c.lacked, c.reduced, bool(stages.outside(c.axes[0])), -typical_count(c.axes, sizes)))
    spaces = [asc.axes_of(op.operands[0]) for op in ops if isinstance(op, asc.StoreOp | asc.ReduceOp)]
    if all(is_small(space, sizes) for space in spaces):
        return [c for c in classes[:1] if not c.reduced]
    if not classes:
        return []
    first = classes[0]
    run = SHORTEST_RUN if order[-1] in first.axes else 1
    enough_steps = least_count(first.axes, sizes) >= 4 * chip.vector_cores * run
    short_steps = all(is_small([x for x in space if x not in first.axes], sizes, 2 * run) for space in spaces)
    if not first.lacked and (enough_steps or short_steps):
        return [first]
    long = [c for c in classes[1:] if not is_static(c.axes, sizes) or typical_count(c.axes, sizes) >= chip.vector_cores]
    return [first, *long[:1]]


def is_small(axes: Sequence[str], sizes: Mapping[str, Size], times: int = 1) -> bool:
    """Whether one core does the work over these axes so soon that sharing it cannot pay."""
    return is_static(axes, sizes) and typical_count(axes, sizes) * times <= SMALL_WORK
