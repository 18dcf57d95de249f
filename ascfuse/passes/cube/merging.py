"""Merges two axes around a product, which makes its matrices and its copies longer."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from xdsl.ir import Operation, SSAValue

from ascfuse.dialects import asc
from ascfuse.sizes import Size


def can_merge(ops: Sequence[Operation], outer: str, inner: str, sizes: Mapping[str, Size]) -> bool:
    """Whether every tensor has both axes or neither, and every view walks them as one."""
    for op in ops:
        axes = asc.axes_of((op.results or op.operands)[0])
        if (outer in axes) != (inner in axes):
            return False
        if isinstance(op, asc.ViewOp) and outer in axes and op.stride_of[outer] != op.stride_of[inner] * sizes[inner]:
            return False
    return True


def without_axis(op: Operation, axis: str | None, values: dict[SSAValue, SSAValue]) -> Operation:
    """A copy of an op that lacks the outer of two merged axes. `values` maps the originals to their copies."""
    properties = dict(op.properties)
    if isinstance(op, asc.ViewOp):
        properties["strides"] = asc.SizesAttr(tuple(stride for x, stride in op.stride_of.items() if x != axis))
    if isinstance(op, asc.CubeOp):
        properties["over"] = asc.AxesAttr(tuple(x for x in op.over.data if x != axis))
    types = [asc.tensor_type(tuple(x for x in asc.axes_of(v) if x != axis), asc.dtype_of(v)) for v in op.results]
    operands = [values.get(x, x) for x in op.operands]
    copy = op.create(operands=operands, result_types=types, properties=properties, location=op.location)
    for old, new in zip(op.results, copy.results, strict=True):
        new.name_hint, values[old] = old.name_hint, new
    return copy
