"""Evaluates an `asc.graph`. Schedules do not change what a kernel computes, so its first template stands for it."""

import math
from collections.abc import Mapping, Sequence

import numpy as np
from numpy.lib.stride_tricks import as_strided, sliding_window_view
from xdsl.ir import Operation, SSAValue

from ascfuse.analysis.graph import axis_sizes, tensor_ops
from ascfuse.analysis.signature import Argument, bind_symbols
from ascfuse.dialects import asc
from ascfuse.dialects.asc.cube import Conv2dOp
from ascfuse.dialects.asc.numerics import DTYPES
from ascfuse.errors import Error, place_of
from ascfuse.reference.contraction import contract
from ascfuse.reference.loop_nests import pick
from ascfuse.reference.scalars import is_float, widened
from ascfuse.sizes import Size, value_of


def evaluate_graph(graph: asc.GraphOp, inputs: Sequence[np.ndarray]) -> tuple[np.ndarray, ...]:
    arguments = [Argument(x.name_hint or "unnamed", asc.shape_of(x), asc.dtype_of(x)) for x in graph.inputs]
    evaluator = _Evaluator(bind_symbols(arguments, [array.shape for array in inputs]))
    buffers = evaluator.buffers
    buffers.update(zip(graph.inputs, (np.asarray(array, order="C") for array in inputs), strict=True))
    buffers.update({buffer: evaluator.zeros(buffer) for buffer in graph.outputs})
    for op in graph.body.block.ops:
        if isinstance(op, asc.CheckOp) and not evaluator.number(op.value.data):
            raise Error(f"the shapes are refused: {op.message.data}", op)
        if isinstance(op, asc.WorkspaceOp):
            buffers[op.result] = widened(evaluator.zeros(op.result))
        elif isinstance(op, asc.DataOp):
            buffers[op.result] = np.frombuffer(op.data, DTYPES[asc.dtype_of(op.result)])
    for scope in [kernel.templates[0] for kernel in graph.kernels] or [graph]:
        evaluator.run(scope)
    return tuple(buffers[buffer] for buffer in graph.outputs)


class _Evaluator:
    """A tensor is an array with its axes in the order of its type."""

    def __init__(self, symbols: Mapping[str, int]) -> None:
        self.symbols = symbols
        self.buffers: dict[SSAValue, np.ndarray] = {}
        self.tensors: dict[SSAValue, np.ndarray] = {}
        self.sizes: dict[str, int] = {}

    def number(self, size: Size) -> int:
        return value_of(size, self.symbols)

    def zeros(self, buffer: SSAValue) -> np.ndarray:
        return np.zeros([self.number(size) for size in asc.shape_of(buffer)], DTYPES[asc.dtype_of(buffer)])

    def shape(self, axes: Sequence[str]) -> list[int]:
        return [self.sizes[axis] for axis in axes]

    def lined_up(self, value: SSAValue, axes: Sequence[str]) -> np.ndarray:
        return _lined_up(self.tensors[value], asc.axes_of(value), axes)

    def run(self, scope: asc.GraphOp | asc.TemplateOp) -> None:
        self.sizes = {axis: self.number(size) for axis, size in axis_sizes(scope).items()}
        ops = tensor_ops(scope)
        last_user = {operand: op for op in ops for operand in op.operands}
        for op in ops:
            try:
                if isinstance(op, asc.StoreOp):
                    self.view(op)[...] = self.tensors[op.value]
                else:
                    result = op.results[0]
                    value, dtype = np.asarray(self.evaluate(op, asc.axes_of(result))), DTYPES[asc.dtype_of(result)]
                    value = widened(value) if is_float(dtype) and is_float(value.dtype) else value.astype(dtype)
                    self.tensors[result] = np.broadcast_to(widened(value), self.shape(asc.axes_of(result)))
            except Error as error:
                error.place = error.place or place_of(op)
                raise
            for operand in op.operands:
                if last_user[operand] is op:
                    self.tensors.pop(operand, None)

    def view(self, op: asc.ViewOp) -> np.ndarray:
        memory, start = self.buffers[op.memory].reshape(-1), self.number(op.start)
        shape, strides = self.shape(asc.axes_of(op.tensor)), [self.number(stride) for stride in op.strides.data]
        if 0 in shape:
            return np.empty(shape, memory.dtype)
        reach = [(size - 1) * stride for size, stride in zip(shape, strides, strict=True)]
        if start + sum(min(x, 0) for x in reach) < 0 or start + sum(max(x, 0) for x in reach) >= memory.size:
            raise Error("this view leaves its buffer")
        raw = memory[start:].view(f"u{memory.itemsize}")
        return as_strided(raw, shape, [stride * memory.itemsize for stride in strides]).view(memory.dtype)

    def evaluate(self, op: Operation, axes: Sequence[str]) -> np.ndarray:
        dtype = DTYPES[asc.dtype_of(op.results[0])]
        match op:
            case asc.LoadOp():
                return self.view(op).copy()
            case asc.GatherOp():
                return self.gather(op, axes)
            case asc.ConstantOp():
                return np.asarray(float(op.value.value) if is_float(dtype) else op.value.value).astype(dtype)
            case asc.SizeOp():
                return np.asarray(self.number(op.value.data))
            case asc.IndexOp():
                return np.arange(self.sizes[axes[0]])
            case asc.BroadcastOp() | asc.TransposeOp():
                return self.lined_up(op.input, axes)
            case asc.ElementwiseOp():
                return op.evaluate(*(self.lined_up(operand, axes) for operand in op.operands))
            case asc.ReduceOp():
                terms = self.lined_up(op.input, [*axes, *op.over.data])
                return _reduce(op.kind.data, terms.reshape(*self.shape(axes), math.prod(self.shape(op.over.data))))
            case asc.ConcatOp():
                joined = axes.index(op.into.data[0])
                orders = ([*axes[:joined], along, *axes[joined + 1 :]] for along in op.along.data)
                pieces = zip(op.inputs, orders, strict=True)
                return np.concatenate([np.broadcast_to(self.lined_up(*p), self.shape(p[1])) for p in pieces], joined)
            case asc.SplitOp():
                axis, start = axes.index(op.into.data[0]), self.number(op.offset.data)
                whole = self.lined_up(op.input, [*axes[:axis], *op.along.data, *axes[axis + 1 :]])
                return whole.take(range(start, start + self.sizes[axes[axis]]), axis)
            case asc.CubeOp():
                return self.product(op, axes).astype(dtype)
        raise Error(f"the reference cannot evaluate '{op.name}'")

    def gather(self, op: asc.GatherOp, axes: Sequence[str]) -> np.ndarray:
        coordinates = zip(np.indices(self.shape(axes), sparse=True), op.strides.data, strict=True)
        address = np.asarray(self.number(op.start) + sum(x * self.number(stride) for x, stride in coordinates))
        for index, step, bound in zip(op.indices, op.steps.data, op.bounds.data, strict=True):
            address = address + pick(np.arange(self.number(bound)), [self.lined_up(index, axes)]) * self.number(step)
        return pick(self.buffers[op.memory].reshape(-1), [np.asarray(address)])

    def product(self, op: asc.CubeOp, axes: Sequence[str]) -> np.ndarray:
        loops = [*axes, *op.summed[1]]
        factors = []
        for operand, offset in zip(op.operands[:2], ("input_offset", "weight_offset"), strict=True):
            array, names = self.tensors[operand], list(asc.axes_of(operand))
            if offset in op.optional:
                names = list(dict.fromkeys([*names, *asc.axes_of(op.optional[offset])]))
                array = self.lined_up(operand, names).astype(np.int64) - self.lined_up(op.optional[offset], names)
            if isinstance(op, Conv2dOp) and not factors:
                array, names = self.windows(op, array, names)
            factors.append(_lined_up(array, names, loops))
        total = contract(factors[0], factors[1], self.shape(loops), range(len(axes), len(loops)))
        total = total.reshape(self.shape(axes))
        if "bias" in op.optional:
            total = total + self.lined_up(op.optional["bias"], axes)
        return np.maximum(total, 0) if op.relu else total

    def windows(self, op: Conv2dOp, image: np.ndarray, names: list[str]) -> tuple[np.ndarray, list[str]]:
        """The image with each of its two axes replaced by an axis of the result and one of the window."""
        for slide in op.slides(self.sizes):
            axis, before = names.index(slide.image), self.number(slide.before)
            outputs, span = self.sizes[slide.output], (self.sizes[slide.window] - 1) * slide.dilation + 1
            pads = [(before, outputs * slide.stride + span) if i == axis else (0, 0) for i in range(image.ndim)]
            image = sliding_window_view(np.pad(image, pads), span, axis)[..., :: slide.dilation]
            image = image[(slice(None),) * axis + (slice(0, outputs * slide.stride, slide.stride),)]
            names = [*names[:axis], slide.output, *names[axis + 1 :], slide.window]
        return image, names


def _lined_up(array: np.ndarray, own: Sequence[str], axes: Sequence[str]) -> np.ndarray:
    """`array` with its axes in the order of `axes`, and size 1 along those that it lacks."""
    ordered = array.transpose([own.index(axis) for axis in axes if axis in own])
    return ordered[(*(slice(None) if axis in own else None for axis in axes), ...)]


def _reduce(kind: str, terms: np.ndarray) -> np.ndarray:
    """Along the last axis."""
    if kind.startswith("arg") and not terms.shape[-1]:
        return np.zeros(terms.shape[:-1], np.int64)
    if kind in ("max", "min", "argmax", "argmin") and terms.dtype == bool:
        terms = -terms.astype(np.int8)
    if kind in ("max", "min"):
        low, high = (
            (-np.inf, np.inf) if is_float(terms.dtype) else (np.iinfo(terms.dtype).min, np.iinfo(terms.dtype).max)
        )
        return terms.max(-1, initial=low) if kind == "max" else terms.min(-1, initial=high)
    return terms.sum(-1) / terms.shape[-1] if kind == "mean" else getattr(np, kind)(terms, -1)
