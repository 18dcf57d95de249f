"""Facts about a graph or a template. They are worked out whenever they are asked for, so they cannot go stale."""

from __future__ import annotations

from collections.abc import Mapping
from typing import NamedTuple

from xdsl.ir import Operation

from ascfuse.analysis.graph import axis_sizes, tensor_ops
from ascfuse.analysis.traffic import is_static, typical_count
from ascfuse.dialects import asc
from ascfuse.sizes import Size

KINDS: dict[str, type[Operation]] = {
    "load": asc.LoadOp,
    "store": asc.StoreOp,
    "elementwise": asc.ElementwiseOp,
    "broadcast": asc.BroadcastOp,
    "reduce": asc.ReduceOp,
    "transpose": asc.TransposeOp,
    "concat": asc.ConcatOp,
    "split": asc.SplitOp,
    "gather": asc.GatherOp,
    "cube": asc.CubeOp,
}

NORM_RANK = 3
NORM_MOST_REDUCED = 32
NORM_LEAST_KEPT = 128


class Properties(NamedTuple):
    kinds: tuple[str, ...]
    """The keys of `KINDS` that occur, then "buffer" if anything names memory or a scalar."""
    last_axis_reduce: tuple[bool, ...]
    """For each reduction, whether it reduces its operand's last axis."""
    norm_like: bool
    static: bool
    empty: bool
    """Whether every store is of an empty tensor."""

    def __str__(self) -> str:
        flags = [name for name in ("norm_like", "static", "empty") if getattr(self, name)]
        reductions = ["last_axis_reduce" if last else "outer_reduce" for last in self.last_axis_reduce]
        return " ".join([f"has=[{', '.join(self.kinds)}]", *reductions, *flags])


def properties_of(scope: asc.GraphOp | asc.TemplateOp) -> Properties:
    ops, sizes = tensor_ops(scope), axis_sizes(scope)
    kinds = [name for name, kind in KINDS.items() if any(isinstance(op, kind) for op in ops)]
    if any(isinstance(op, asc.ViewOp | asc.ConstantOp | asc.SizeOp) for op in ops):
        kinds.append("buffer")
    reductions = [op for op in ops if isinstance(op, asc.ReduceOp)]
    static_loads = all(is_static(asc.axes_of(op.result), sizes) for op in ops if isinstance(op, asc.LoadOp))
    return Properties(
        tuple(kinds),
        tuple(any(axis in op.over.data for axis in asc.axes_of(op.input)[-1:]) for op in reductions),
        bool(reductions) and static_loads and all(_is_norm_like(op, sizes) for op in reductions),
        is_static(sizes, sizes),
        all(any(sizes[axis] == 0 for axis in op.stride_of) for op in ops if isinstance(op, asc.StoreOp)),
    )


def _is_norm_like(op: asc.ReduceOp, sizes: Mapping[str, Size]) -> bool:
    """AutoFuse's test, with its thresholds: a short reduction that keeps the first axis, and many elements."""
    axes = asc.axes_of(op.input)
    return (
        1 <= len(axes) <= NORM_RANK
        and is_static(axes, sizes)
        and (axes[0] not in op.over.data or sizes[axes[0]] == 1)
        and typical_count(op.over.data, sizes) <= NORM_MOST_REDUCED
        and typical_count(asc.axes_of(op.result), sizes) >= NORM_LEAST_KEPT
    )
