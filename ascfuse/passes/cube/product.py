"""A cube kernel read as batches of M x K by K x N matrices.

One axis of each kind is a side of the matrices, chosen so that copies are long. A second one joins M or N where it
continues the first in memory, as heads do. All other axes are looped over.
"""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

from xdsl.ir import SSAValue

from ascfuse.analysis.cube import ACCUMULATORS, has_3d_load, own_axes
from ascfuse.analysis.graph import axis_sizes, tensor_ops
from ascfuse.dialects import asc
from ascfuse.dialects.asc.cube import Conv2dOp
from ascfuse.errors import Error
from ascfuse.sizes import Size, at_most, bounds, divisible, product

FRACTAL = 16
"""Rows of the smallest matrix that the cube handles. Each row is one block."""
MAX_COLUMNS = 256
"""Of a tile: as many as the bias table holds."""
MAX_STORE_PITCH = 2**32 - 1
OUTPUT_TYPES = {"f32": ("f32", "f16", "bf16"), "i32": ("i32",)}
"""What `Fixpipe` makes of each accumulator without a scale."""


class Side(NamedTuple):
    """The axes of M or N, outermost first. A tile covers several steps of the outer one only if the inner is whole."""

    axes: tuple[str, ...]
    transposed: bool
    """Whether the rows of the factor in memory run along this side, and not along K."""


class Product:
    def __init__(self, template: asc.TemplateOp) -> None:
        self.template = template
        self.sizes = axis_sizes(template)
        self.ops = tensor_ops(template)
        self.op, *others = (op for op in self.ops if isinstance(op, asc.CubeOp))
        if others:
            raise Error("a kernel can hold only one cube op", others[0], "let asc-fuse cut the graph")
        self.a, self.b = map(self._factor, self.op.operands[:2])
        self.dtype = asc.dtype_of(self.a.result)
        self.slides = self.op.slides(self.sizes) if isinstance(self.op, Conv2dOp) else []
        self.stores = [op for op in self.ops if isinstance(op, asc.StoreOp)]
        if asc.dtype_of(self.op.result) not in OUTPUT_TYPES.get(ACCUMULATORS.get(self.dtype, ""), ()) or any(
            name != "bias" for name in self.op.optional
        ):
            raise Error("the cube cannot run this op as it is", self.op, "run asc-legalize first")
        if self.slides and not has_3d_load(self.slides, self.sizes):
            raise Error(
                "the cube cannot load these windows", self.op, "run asc-legalize on the graph as it was imported"
            )

        over = self.long(self.op.over.data)
        self.k = max((axis for axis in over if self._can_be_k(axis)), key=self._reach, default=None)
        self.sums = [axis for axis in over if axis != self.k]
        """The axes of the sum that are looped over."""
        self.m = Side(self.op.made, False) if self.slides else self._side(self.a, columns=False)
        self.n = self._side(self.b, columns=True)
        rest = [axis for axis in asc.axes_of(self.op.result) if axis not in self.m.axes + self.n.axes]
        self.a_batch = [axis for axis in rest if axis not in self.b.stride_of]
        self.b_batch = [axis for axis in rest if axis not in self.a.stride_of]
        self.batch = [axis for axis in rest if axis not in self.a_batch + self.b_batch]

    def _factor(self, value: SSAValue) -> asc.LoadOp:
        if not isinstance(value.owner, asc.LoadOp):
            raise Error("the cube needs each factor as a load", self.op, "let asc-fuse stage it")
        return value.owner

    def long(self, axes: Sequence[str]) -> list[str]:
        return [axis for axis in axes if self.sizes[axis] != 1]

    def count(self, axes: Sequence[str]) -> Size:
        return product(self.sizes[axis] for axis in axes)

    def _reach(self, axis: str) -> float:
        return bounds(self.sizes[axis])[1]

    def _can_be_k(self, axis: str) -> bool:
        def has_rows(load: asc.LoadOp) -> bool:
            own = [load.stride_of[x] for x in self.long(own_axes(self.op, load.result))]
            return load.stride_of[axis] == 1 or (not self.slides and (not own or 1 in own))

        return has_rows(self.a) and has_rows(self.b)

    def _side(self, load: asc.LoadOp, columns: bool) -> Side:
        strides = load.stride_of
        transposed = self.k is not None and strides[self.k] != 1
        own = self.long(own_axes(self.op, load.result))
        options = [axis for axis in own if strides[axis] == 1 or not transposed]
        if not options:
            return Side((), transposed)
        stored = self.stores[0].stride_of if self.stores else {}
        inner = max(reversed(options), key=lambda axis: (columns and stored.get(axis) == 1, self._reach(axis)))
        size = self.sizes[inner]
        if columns and at_most(2 * size, MAX_COLUMNS) and divisible(size, FRACTAL):
            for axis in own:
                if axis != inner and strides[axis] == strides[inner] * size:
                    return Side((axis, inner), transposed)
        return Side((inner,), transposed)

    @property
    def loops(self) -> tuple[str, ...]:
        """The looped axes, in the order of the cube's one nest."""
        return (
            *self.batch,
            *self.b_batch,
            *self.n.axes,
            *self.a_batch,
            *self.m.axes,
            *self.sums,
            *filter(None, [self.k]),
        )

    @property
    def tiled(self) -> tuple[str, ...]:
        """The axes that are cut into tiles."""
        return self.m.axes + self.n.axes + ((self.k,) if self.k else ())

    @property
    def depth(self) -> Size:
        """The size of the tiled axis of the sum."""
        return self.sizes[self.k] if self.k else 1

    @property
    def taps(self) -> Size:
        return self.count([slide.window for slide in self.slides])

    def is_flat(self, view: asc.ViewOp, axes: Sequence[str]) -> bool:
        """Whether a view walks a side's axes as one."""
        outer, inner = ([None, None, *self.long(axes)])[-2:]
        return not (outer and inner) or view.stride_of.get(outer, 0) == view.stride_of.get(inner, 0) * self.sizes[inner]

    def stride(self, view: asc.ViewOp, axes: Sequence[str]) -> Size:
        """The step of a view along a side. Any will do along a side of one element."""
        return view.stride_of.get(long[-1], 0) if (long := self.long(axes)) else 1

    def takes_bias(self, value: SSAValue) -> bool:
        """Whether a value is a row that the bias table can load. Integers would saturate there, and must wrap."""
        load = value.owner
        return (
            isinstance(load, asc.LoadOp)
            and (asc.dtype_of(value), ACCUMULATORS[self.dtype]) in (("f16", "f32"), ("f32", "f32"))
            and not any(axis in load.stride_of for axis in self.long(self.m.axes))
            and self.stride(load, self.n.axes) == 1
            and self.is_flat(load, self.n.axes)
        )

    @cached_property
    def bias(self) -> asc.LoadOp | None:
        if (value := self.op.optional.get("bias")) is None:
            return None
        if not self.takes_bias(value) or not isinstance(value.owner, asc.LoadOp):
            raise Error("the cube cannot load this bias", self.op, "run asc-legalize first")
        return value.owner

    @cached_property
    def direct_store(self) -> asc.StoreOp | None:
        """The store, if it is all that follows the product and the cube can make it itself."""
        store = self.op.result.get_user_of_unique_use()
        if not isinstance(store, asc.StoreOp) or len(self.stores) > 1:
            return None
        pitch = bounds(self.stride(store, self.m.axes))
        is_matrix = self.stride(store, self.n.axes) == 1 and self.is_flat(store, self.m.axes) and pitch[0] >= 0
        return store if is_matrix and pitch[0] <= MAX_STORE_PITCH else None
