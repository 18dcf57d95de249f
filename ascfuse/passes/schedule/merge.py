"""`asc-merge-axis`: makes one axis of several."""

from __future__ import annotations

import itertools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from xdsl.dialects.builtin import StringAttr
from xdsl.ir import Attribute, Operation
from xdsl.rewriter import Rewriter

from ascfuse.analysis.graph import axis_ops, axis_sizes, tensor_of, tensor_ops, whole_axes
from ascfuse.dialects import asc
from ascfuse.errors import Error
from ascfuse.naming import fresh_name
from ascfuse.passes.schedule.axes import Lists
from ascfuse.passes.schedule.rewrite import replace
from ascfuse.passes.schedule.step import Step
from ascfuse.sizes import product


@dataclass(frozen=True)
class MergeAxisPass(Step):
    """Merges axes, outermost first, into one that has their names joined.

    Whole axes that every view walks contiguously become one original axis, which means fewer, longer copies:
    [b, s, h] strides <S * H, H, 1>  ->  [bsh] strides <1>. Any others become one loop, to be dealt to cores.
    """

    name = "asc-merge-axis"

    axes: tuple[str, ...] = ()
    """By default, every contiguous run; and axes of size 1 are dropped."""

    def named_axes(self) -> Sequence[str]:
        return self.axes

    def rewrite(self, template: asc.TemplateOp) -> bool:
        dropped = not self.axes and not template.is_scheduled and _drop_unit_axes(template)
        lists = Lists(template)
        if not self.axes:
            runs = _Contiguity(lists).runs()
        elif len(self.axes) == 1:
            raise Error("merging takes two axes or more", lists.axes[self.axes[0]])
        else:
            lists.require_leaves(self.axes)
            runs = [self.axes]
            if any(lists.axes[axis].parents for axis in self.axes) or not _Contiguity(lists).is_run(self.axes):
                lists.merge(self.axes)
                return lists.save()
        if runs:
            _flatten(lists, runs)
        return bool(runs) or dropped


def _fixed_axes(op: Operation) -> Sequence[str]:
    """The axes whose own coordinates matter to an op."""
    if isinstance(op, asc.CubeOp):
        return [axis for axis in (*op.made, *op.summed[0], *op.summed[1]) if axis not in op.over.data]
    return op.over.data if isinstance(op, asc.ReduceOp) and op.kind.data.startswith("arg") else whole_axes(op)


class _Contiguity:
    def __init__(self, lists: Lists) -> None:
        ops = tensor_ops(lists.template)
        self.sizes = axis_sizes(lists.template)
        self.views = [op.stride_of for op in ops if isinstance(op, asc.ViewOp)]
        spaces = [*dict.fromkeys(asc.axes_of(tensor_of(op)) for op in ops), lists.loops]
        fixed = {axis for op in ops for axis in _fixed_axes(op)}
        self.members = {
            axis: [axis in space for space in spaces]
            for axis in self.sizes
            if axis not in fixed and axis in lists.loops + lists.vectorized
        }

    def is_run(self, axes: Sequence[str]) -> bool:
        if not all(axis in self.members and self.members[axis] == self.members[axes[0]] for axis in axes):
            return False
        return all(
            view[outer] == view[inner] * self.sizes[inner]
            for outer, inner in itertools.pairwise(axis for axis in axes if self.sizes[axis] != 1)
            for view in self.views
            if outer in view
        )

    def runs(self) -> list[tuple[str, ...]]:
        runs: list[tuple[str, ...]] = []
        for axis in self.members:
            run = (axis,)
            for other in list(runs):
                if joined := next((x for x in (other + run, run + other) if self.is_run(x)), None):
                    runs.remove(other)
                    run = joined
            runs.append(run)
        return [run for run in runs if len(run) > 1]


def _flatten(lists: Lists, runs: Sequence[Sequence[str]]) -> None:
    """A run's innermost axis lends its place and its strides to the new one."""
    template, block = lists.template, lists.template.body.block
    names: dict[str, str | None] = {}
    for run in runs:
        kept = next((axis for axis in reversed(run) if lists.axes[axis].extent != 1), run[0])
        name = fresh_name("".join(run), axis_ops(template))
        names |= dict.fromkeys(run) | {kept: name}
        lists.axes[kept].size = asc.SizeAttr(product(lists.axes[axis].extent for axis in run))
        lists.axes[kept].axis = StringAttr(name)
        for axis in run:
            if axis != kept:
                block.erase_op(lists.axes[axis])
    _rename(template, names)
    if template.is_scheduled:
        lists.loops, lists.vectorized = list(_renamed(lists.loops, names)), list(_renamed(lists.vectorized, names))
        lists.save()


def _drop_unit_axes(template: asc.TemplateOp) -> bool:
    ops = tensor_ops(template)
    units = {name: op for name, op in axis_ops(template).items() if op.extent == 1}
    for op in ops if units else ():
        counted = asc.axes_of(op.result) if isinstance(op, asc.IndexOp) else ()
        for axis in list(units) if isinstance(op, asc.CubeOp) else (*counted, *_fixed_axes(op)):
            units.pop(axis, None)
    if units:
        _rename(template, dict.fromkeys(units))
        for op in units.values():
            template.body.block.erase_op(op)
        for op in ops:
            if isinstance(op, asc.ReduceOp) and not op.over.data:
                replace(op, op.input)
    return bool(units)


def _rename(template: asc.TemplateOp, names: Mapping[str, str | None]) -> None:
    """Rewrites every type and view. An axis that becomes None is left out."""
    ops = tensor_ops(template)
    for op in ops:
        if isinstance(op, asc.ViewOp):
            op.strides = asc.SizesAttr(
                tuple(x for axis, x in op.stride_of.items() if names.get(axis, axis) is not None)
            )
        elif isinstance(op, asc.ReduceOp | asc.CubeOp):
            op.over = asc.AxesAttr(_renamed(op.over.data, names))
    types: dict[Attribute, Attribute] = {}
    for op in ops:
        for result in op.results:
            if result.type not in types:
                types[result.type] = asc.tensor_type(_renamed(asc.axes_of(result), names), asc.dtype_of(result))
            Rewriter.replace_value_with_new_type(result, types[result.type])


def _renamed(axes: Sequence[str], names: Mapping[str, str | None]) -> tuple[str, ...]:
    return tuple(name for axis in axes if (name := names.get(axis, axis)) is not None)
