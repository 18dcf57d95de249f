"""The cube's part of `asc-legalize`: leaves only bare products that the cube can run, with vector ops around them.

Bias, ReLU and conversion become ordinary ops, so it makes no difference how a graph spelled them; those that the cube
can do itself are folded back in once the kernels are known. The 910B has no zero points, so offsets are multiplied
out. A convolution beyond the limits of the 3D load becomes a matmul over overlapping windows.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import TypeVar

from xdsl.dialects.builtin import UnitAttr
from xdsl.ir import Operation, SSAValue

from ascfuse.analysis.cube import ACCUMULATORS, has_3d_load, span
from ascfuse.analysis.graph import axis_sizes
from ascfuse.dialects import asc
from ascfuse.dialects.asc.cube import Conv2dOp, MatmulOp, Slide
from ascfuse.errors import Error
from ascfuse.naming import fresh_name
from ascfuse.sizes import Size, le, maximum, product, row_major

Op = TypeVar("Op", bound=Operation)

MAX_I8_TERMS = 2**17 - 1
"""A sum of more may leave the i32 range, where the cube saturates and the program wraps."""


def expand_cube_ops(graph: asc.GraphOp) -> None:
    ops = [op for op in graph.body.block.ops if isinstance(op, asc.CubeOp)]
    sizes = axis_sizes(graph) if ops else {}
    for op in ops:
        _Expansion(op, sizes).replace()


class _Expansion:
    def __init__(self, op: asc.CubeOp, sizes: dict[str, Size]) -> None:
        assert op.parent
        self.op, self.block, self.sizes = op, op.parent, sizes
        self.slides = op.slides(sizes) if isinstance(op, Conv2dOp) else []
        dtype = asc.dtype_of(op.result)
        self.sum_type = "f32" if dtype in asc.FLOATS else "i64" if dtype == "i64" else "i32"
        terms = product(sizes[axis] for axis in op.summed[1])
        self.cannot_saturate = le(terms, MAX_I8_TERMS) if self.sum_type == "i32" else 1

    def add(self, op: Op) -> Op:
        op.location = self.op.location
        self.block.insert_op_before(op, self.op)
        return op

    def apply(self, kind: str, *operands: SSAValue) -> SSAValue:
        return self.add(asc.elementwise(kind, [self.cast(x, self.sum_type) for x in operands])).result

    def cast(self, value: SSAValue, dtype: str) -> SSAValue:
        return value if asc.dtype_of(value) == dtype else self.add(asc.elementwise("cast", [value], dtype)).result

    def replace(self) -> None:
        op, optional = self.op, self.op.optional
        for slide in self.slides:
            self.check_size(slide)
        x, w = (self.cast(v, "f32") if asc.dtype_of(v) == "f64" else v for v in op.operands[:2])
        value = self.multiply(x, w)
        if (offset := _unless_zero(optional.get("input_offset"))) is not None:
            value = self.apply("sub", value, self.apply("mul", self.multiply(None, w), offset))
        if (weight_offset := _unless_zero(optional.get("weight_offset"))) is not None:
            sums = self.multiply(x, None)
            if offset is not None:
                sums = self.apply("sub", sums, self.apply("mul", self.multiply(None, None), offset))
            value = self.apply("sub", value, self.apply("mul", sums, weight_offset))
        if "bias" in optional:
            value = self.apply("add", value, optional["bias"])
        if op.relu:
            value = self.apply("relu", value)
        if asc.axes_of(value) != asc.axes_of(op.result):
            value = self.add(asc.BroadcastOp(value, asc.axes_of(op.result))).result
        op.result.replace_all_uses_with(self.cast(value, asc.dtype_of(op.result)))
        self.block.erase_op(op)
        _add_bias_before_rounding(value)

    def check_size(self, slide: Slide) -> None:
        count = self.sizes[slide.output]
        padded = self.sizes[slide.image] + slide.before + slide.after
        fits = maximum(le((count - 1) * slide.stride + span(slide, self.sizes), padded), le(count, 0))
        message = "the last window of a convolution lies beyond its padded image"
        if fits == 0:
            raise Error(message, self.op, f"@{slide.output} is too long")
        if fits != 1:
            self.add(asc.CheckOp(fits, message))

    def multiply(self, x: SSAValue | None, w: SSAValue | None) -> SSAValue:
        """The bare product, where None stands for a factor of ones."""
        over, dtype = self.op.over.data, asc.dtype_of(self.op.operands[0])
        if any(self.sizes[axis] == 0 for summed in self.op.summed for axis in summed):
            return self.add(asc.ConstantOp(0, self.sum_type)).result
        if self.slides:
            x, w = (
                self.add(asc.ConstantOp(1, dtype, summed)).result if factor is None else factor
                for factor, summed in zip((x, w), self.op.summed, strict=True)
            )
            if self.is_on_cube(x) and has_3d_load(self.slides, self.sizes):
                axes = self.kept(*asc.axes_of(x), *asc.axes_of(w), *self.op.made)
                return self.on_cube(Conv2dOp(x, w, over, self.slides, axes, self.sum_type))
            x, over = self.windows(x), self.op.summed[1]
        if x is None or w is None:
            if (factor := x or w) is None:
                return self.add(asc.SizeOp(product(self.sizes[axis] for axis in over), self.sum_type)).result
            terms = self.cast(factor, self.sum_type)
        else:
            long = [{axis for axis in asc.axes_of(v) if self.sizes[axis] != 1} for v in (x, w)]
            if self.is_on_cube(x) and long[0] != long[1] and long[0].intersection(over):
                return self.on_cube(MatmulOp(x, w, over, self.kept(*asc.axes_of(x), *asc.axes_of(w)), self.sum_type))
            terms = self.apply("mul", x, w)
        return self.add(asc.ReduceOp("sum", terms, over)).result if over else terms

    def kept(self, *axes: str) -> list[str]:
        return [axis for axis in asc.axes_of(self.op.result) if axis in axes]

    def is_on_cube(self, factor: SSAValue) -> bool:
        return ACCUMULATORS.get(asc.dtype_of(factor)) == self.sum_type and self.cannot_saturate != 0

    def on_cube(self, op: asc.CubeOp) -> SSAValue:
        op.hf32 = UnitAttr() if self.op.hf32 else None
        if self.cannot_saturate != 1:
            self.add(asc.CheckOp(self.cannot_saturate, f"an i8 product may sum at most {MAX_I8_TERMS} terms"))
        return self.add(op).result

    def windows(self, x: SSAValue) -> SSAValue:
        """The image as a view in which each output position has its own window."""
        slides: list[Slide] = []
        for slide in self.slides:
            x, image = self.padded(x, slide)
            slides.append(slide._replace(image=image))
        if isinstance(x.owner, asc.LoadOp):
            memory, strides, start = x.owner.memory, x.owner.stride_of, x.owner.start
        else:
            shape = [self.sizes[axis] for axis in asc.axes_of(x)]
            memory = self.add(asc.WorkspaceOp(asc.buffer_type(shape, asc.dtype_of(x)))).result
            strides, start = self.add(asc.StoreOp(x, memory, row_major(shape))).stride_of, 0
        view: dict[str, Size] = {}
        for axis, stride in strides.items():
            if slide := next((slide for slide in slides if slide.image == axis), None):
                view.update({slide.window: stride * slide.dilation, slide.output: stride * slide.stride})
            else:
                view[axis] = stride
        return self.add(asc.LoadOp(memory, list(view), list(view.values()), start)).result

    def padded(self, x: SSAValue, slide: Slide) -> tuple[SSAValue, str]:
        if slide.before == slide.after == 0:
            return x, slide.image
        zero = self.add(asc.ConstantOp(0, asc.dtype_of(x))).result
        before, after = ([(zero, self.axis(f"{slide.image}_pad", n))] if n != 0 else [] for n in slide[-2:])
        values, along = zip(*before, (x, slide.image), *after, strict=True)
        joined = self.axis(f"{slide.image}_padded", slide.before + self.sizes[slide.image] + slide.after)
        axes: Sequence[str] = [joined if axis == slide.image else axis for axis in asc.axes_of(x)]
        return self.add(asc.ConcatOp(values, along, joined, axes)).result, joined

    def axis(self, name: str, size: Size) -> str:
        self.sizes[name := fresh_name(name, self.sizes)] = size
        self.add(asc.AxisOp(name, size))
        return name


def _unless_zero(offset: SSAValue | None) -> SSAValue | None:
    return None if offset and isinstance(offset.owner, asc.ConstantOp) and offset.owner.value.value == 0 else offset


def _add_bias_before_rounding(value: SSAValue) -> None:
    """Turns f16(product) + bias into f16(product + bias), which rounds once and is what the cube can do."""
    rounding = value.get_user_of_unique_use()
    if not isinstance(value.owner, asc.CubeOp) or not isinstance(rounding, asc.ELEMENTWISE["cast"]):
        return
    add = rounding.result.get_user_of_unique_use()
    if asc.dtype_of(rounding.result) != "f16" or not isinstance(add, asc.ELEMENTWISE["add"]):
        return
    bias = add.operands[add.operands[0] is rounding.result]
    while isinstance(bias.owner, asc.BroadcastOp):
        bias = bias.owner.input
    if isinstance(bias.owner, asc.LoadOp) and set(asc.axes_of(bias)) < set(asc.axes_of(value)):
        wide = asc.elementwise("cast", [bias], "f32")
        total = asc.elementwise("add", [value, wide.result])
        result = asc.elementwise("cast", [total.result], "f16", asc.axes_of(add.result))
        assert add.parent
        block = add.parent
        for op in (wide, total, result):
            op.location = add.location
            block.insert_op_before(op, add)
        add.result.replace_all_uses_with(result.result)
        block.erase_op(add)
        block.erase_op(rounding)
