"""The few ways in which fusion and scheduling copy and replace tensor ops."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import cast

from xdsl.ir import Attribute, Operation, SSAValue

from ascfuse.dialects import asc
from ascfuse.sizes import Size


def copy_op(
    op: Operation, operands: Sequence[SSAValue], axes: Sequence[str] | None = None, **properties: Attribute | None
) -> Operation:
    """The same op on other operands, and perhaps with other axes or properties."""
    type = op.results[0].type if op.results else None
    if type and axes is not None:
        type = asc.tensor_type(tuple(axes), asc.dtype_of(op.results[0]))
    copy = cast(asc.ValueOp, op.__new__(op.__class__))
    copy.fill(operands, type, (), **{**op.properties, **properties})
    copy.location = op.location
    copy.attributes.update(op.attributes)
    if type and (hint := op.results[0].name_hint):
        copy.results[0].name_hint = hint
    return copy


def copy_view(op: asc.ViewOp, operands: Sequence[SSAValue], strides: Mapping[str, Size], start: Size) -> Operation:
    """The same access through another view. A store's strides follow the axes of the value that it now stores."""
    axes = tuple(strides) if op.results else asc.axes_of(operands[0])
    offset = None if start == 0 else asc.SizeAttr(start)
    return copy_op(op, operands, axes, strides=asc.SizesAttr(tuple(strides[axis] for axis in axes)), offset=offset)


def copy_template(template: asc.TemplateOp) -> asc.TemplateOp:
    copies: dict[SSAValue, SSAValue] = {}
    ops: list[Operation] = []
    for op in template.body.block.ops:
        ops.append(copy_op(op, [copies.get(operand, operand) for operand in op.operands]))
        copies.update(zip(op.results, ops[-1].results, strict=True))
    copy = asc.TemplateOp(template.sym_name.data, ops)
    copy.properties.update(template.properties)
    copy.attributes.update(template.attributes)
    copy.location = template.location
    return copy


def insert_before(op: Operation, *new: Operation) -> SSAValue:
    """Inserts ops, located where `op` is, and gives what the last one makes or stores."""
    assert op.parent
    for each in new:
        each.location = op.location
    op.parent.insert_ops_before(new, op)
    return (new[-1].results or new[-1].operands)[0]


def replace(op: Operation, value: SSAValue) -> None:
    """Gives an op's users a value with the same axes, in whatever order, and erases the op."""
    assert op.parent
    if value.type != op.results[0].type:
        value = insert_before(op, asc.BroadcastOp(value, asc.axes_of(op.results[0])))
    op.results[0].replace_all_uses_with(value)
    op.parent.erase_op(op)


def erase_dead(template: asc.TemplateOp) -> None:
    """Erases the values, and then the axes, that nothing uses."""
    block = template.body.block
    used: set[str] = set()
    for op in reversed(list(block.ops)):
        if op.axis.data not in used if isinstance(op, asc.AxisOp) else op.results and not op.results[0].first_use:
            block.erase_op(op)
        else:
            used.update(named_axes(op))


def named_axes(op: Operation) -> list[str]:
    """The axes in an op's result and properties."""
    axes = [axis for value in op.properties.values() if isinstance(value, asc.AxesAttr) for axis in value.data]
    return [*asc.axes_of(op.results[0]), *axes] if op.results else axes
