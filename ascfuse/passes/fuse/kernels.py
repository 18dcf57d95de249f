"""Turns a partition into the bodies of kernels, level by level."""

from __future__ import annotations

import itertools
from collections.abc import Mapping
from typing import NamedTuple

from xdsl.ir import Operation, SSAValue

from ascfuse.analysis.dealing import is_small
from ascfuse.analysis.graph import axis_sizes, tensor_of, tensor_ops, whole_axes
from ascfuse.analysis.stages import can_be_one_kernel, has_few_copies
from ascfuse.analysis.traffic import layout_order, typical_count
from ascfuse.dialects import asc
from ascfuse.passes.fuse.cones import SHARED_STEPS
from ascfuse.passes.fuse.groups import Group, Partition
from ascfuse.passes.fuse.memory import Place, dependences, new_place, spill_joins
from ascfuse.passes.schedule.pieces import has_joins, with_offsets
from ascfuse.passes.schedule.rewrite import copy_op, named_axes
from ascfuse.passes.templates import always_fits
from ascfuse.sizes import Size
from ascfuse.target.chips import Chip


class Draft(NamedTuple):
    template: asc.TemplateOp
    cut: str


class Drafter:
    """Copies the ops of a graph, or of a kernel that must be cut further, into kernels."""

    def __init__(self, graph: asc.GraphOp, scope: asc.GraphOp | asc.TemplateOp, chip: Chip) -> None:
        self.graph, self.chip = graph, chip
        self.sizes = sizes = axis_sizes(scope)
        self.rank = {axis: index for index, axis in enumerate(sizes)}
        ops = [op for op in tensor_ops(scope) if not _stores_nothing(op, sizes)]
        self.partition = Partition(ops, sizes, dependences(ops, sizes, may_overwrite=scope is graph))
        self.places: dict[SSAValue, Place] = {}

    def levels(self) -> list[list[Draft]]:
        """Kernels of one level do not depend on each other."""
        levels: list[list[Draft]] = []
        for groups in self.partition.levels:
            parts = [self.settled(Draft(self.template(group), self.reason(group))) for group in groups]
            levels += [[x for part in level for x in part] for level in itertools.zip_longest(*parts, fillvalue=[])]
        return levels

    def template(self, group: Group) -> asc.TemplateOp:
        members = self.partition.members(group)
        exported = {op for op in group.sinks if op.results}
        copies: dict[SSAValue, SSAValue] = {}
        ops: list[Operation] = []
        for op in members:
            if op.results and self.partition.is_loaded(op.results[0], group.cone.level):
                ops += self.load(op.results[0], op)
            else:
                ops.append(copy_op(op, [copies.get(operand, operand) for operand in op.operands]))
            copies.update(zip(op.results, ops[-1].results, strict=True))
        used = sorted({axis for op in ops for axis in named_axes(op)}, key=self.rank.__getitem__)
        if exported:
            order = layout_order(ops, {axis: self.sizes[axis] for axis in used})
            for value in (op.results[0] for op in members if op in exported):
                own = asc.axes_of(value) if group.cone.cube else order
                self.places[value] = new_place(self.graph, value, own, self.sizes)
                ops += self.store(copies[value], self.places[value])
        template = asc.TemplateOp("base", [*(asc.AxisOp(axis, self.sizes[axis]) for axis in used), *ops])
        template.location = members[-1].location
        return template

    def store(self, value: SSAValue, place: Place) -> list[Operation]:
        if asc.dtype_of(value) != "i1":
            return [place.store(value)]
        one, zero = asc.ConstantOp(1, "f16"), asc.ConstantOp(0, "f16")
        number = asc.elementwise("select", [value, one.result, zero.result])
        return [one, zero, number, place.store(number.result)]

    def load(self, value: SSAValue, source: Operation) -> list[Operation]:
        home = self.partition.home(value)
        load = (Place(home.memory, home.stride_of, home.start) if home else self.places[value]).load(asc.axes_of(value))
        load.location = source.location
        if asc.dtype_of(value) != "i1":
            return [load]
        zero = asc.ConstantOp(0, "f16")
        return [load, zero, asc.elementwise("gt", [load.result, zero.result])]

    def reason(self, group: Group) -> str:
        stored = self.partition.cones.stored
        for sink in group.sinks:
            if (value := tensor_of(sink)) in stored:
                return stored[value]
        for sink in group.sinks:
            if isinstance(sink, asc.StoreOp) and isinstance(sink.memory.owner, asc.WorkspaceOp):
                readers = [x.operation for use in sink.memory.uses for r in use.operation.results for x in r.uses]
                if any(isinstance(op, asc.CubeOp) for op in readers):
                    return "the cube reads its operands from global memory"
                return "a later kernel reads this one's result along other axes"
        return group.refusal or "it ends in results"

    def settled(self, draft: Draft) -> list[list[Draft]]:
        """Cuts a kernel further unless its concats and splits leave it a template for every size."""
        template = draft.template
        if not has_joins(template):
            return [[draft]]
        ops, sizes = tensor_ops(template), axis_sizes(template)
        order = layout_order(ops, sizes)
        whole = {axis for op in ops for axis in whole_axes(op)}
        rows = typical_count(itertools.takewhile(lambda axis: axis not in whole or sizes[axis] == 1, order), sizes)
        small = all(is_small(asc.axes_of(tensor_of(op)), sizes) for op in ops)
        outermost = rows == 1 or (rows < SHARED_STEPS and not small)
        offsets = with_offsets(template)
        stays = has_few_copies(ops) and not (outermost and offsets)
        if stays and ((offsets and can_be_one_kernel(tensor_ops(offsets))) or always_fits(template, self.chip)):
            if offsets:
                offsets.erase()
            return [[draft]]
        if offsets:
            template.erase()
            template = offsets
        else:
            spill_joins(self.graph, template)
        levels = Drafter(self.graph, template, self.chip).levels()
        template.erase()
        return levels


def _stores_nothing(op: Operation, sizes: Mapping[str, Size]) -> bool:
    return isinstance(op, asc.StoreOp) and any(sizes[axis] == 0 for axis in asc.axes_of(op.value))
