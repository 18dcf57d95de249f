"""Evaluates a `func.func` in linalg on tensors."""

import math
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from xdsl.dialects import cf, func, tensor
from xdsl.dialects.builtin import DYNAMIC_INDEX, AffineMapAttr, DenseArrayBase, IntegerAttr, IntegerType, TensorType
from xdsl.ir import Block, Operation
from xdsl.traits import SymbolTable

from ascfuse.dialects.linalg import structured
from ascfuse.errors import Error, place_of
from ascfuse.frontend import gaps
from ascfuse.reference.loop_nests import LoopNest, Values, affine_value, pick
from ascfuse.reference.scalars import evaluate_scalar, numpy_type, widened

_AFFINE_OPS = {"affine.apply": np.min, "affine.min": np.min, "affine.max": np.max}


def evaluate_function(function: func.FuncOp, inputs: Sequence[np.ndarray]) -> list[np.ndarray]:
    if len(function.body.blocks) != 1:
        raise Error("the reference needs a function of one block", function)
    return _evaluate_block(function.body.block, inputs, {})


def _evaluate_block(block: Block, arguments: Sequence[np.ndarray], outer: Values) -> list[np.ndarray]:
    """The operands of the block's terminator. Each value is let go after its last use."""
    values = outer | dict(zip(block.args, arguments, strict=True))
    *ops, terminator = block.ops
    last_user = {operand: op for op in block.ops for inner in op.walk() for operand in inner.operands}
    for op in ops:
        _run(op, values)
        for operand in (operand for inner in op.walk() for operand in inner.operands):
            if last_user[operand] is op:
                values.pop(operand, None)
    return [values[operand] for operand in terminator.operands]


def _run(op: Operation, values: Values) -> None:
    try:
        if view := structured(op):
            nest = LoopNest(view, values, _run)
            if used := [result for result in op.results if result.first_use]:
                values.update({result: nest.result(result.index) for result in used})
            else:
                nest.check_assertions()
        else:
            results = _evaluate_op(op, [values[operand] for operand in op.operands], values)
            values.update(zip(op.results, map(np.asarray, results), strict=True))
    except Error as error:
        error.place = error.place or place_of(op)
        raise
    except (ValueError, IndexError) as error:
        raise Error(f"the sizes do not fit '{op.name}': {error}", op) from None


def _evaluate_op(op: Operation, operands: list[np.ndarray], values: Values) -> Sequence[Any]:
    if op.name.startswith(("arith.", "math.")):
        return evaluate_scalar(op, operands)
    if op.name.startswith("tensor."):
        return [_evaluate_tensor_op(op, operands, values)]
    if isinstance(op, cf.AssertOp):
        if not operands[0].all():
            raise Error(f"assertion failed: {op.msg.data}")
        return ()
    if op.name == "scf.if" and operands[0].ndim == 0:
        branch = op.regions[0 if operands[0] else 1]
        return _evaluate_block(branch.block, (), values) if branch.blocks else ()
    if isinstance(op, func.CallOp) and isinstance(callee := SymbolTable.lookup_symbol(op, op.callee), func.FuncOp):
        return evaluate_function(callee, operands)
    if op.name in _AFFINE_OPS and isinstance(attribute := op.properties["map"], AffineMapAttr):
        dims, symbols = operands[: attribute.data.num_dims], operands[attribute.data.num_dims :]
        results = [affine_value(expression, dims, symbols) for expression in attribute.data.results]
        return [_AFFINE_OPS[op.name](np.broadcast_arrays(*results), axis=0)]
    if op.name == "linalg.softmax" and isinstance(dimension := op.properties["dimension"], IntegerAttr):
        x, axis = widened(operands[0]), dimension.value.data
        powers = np.exp(x - x.max(axis, keepdims=True, initial=-np.inf))
        return [np.divide(powers, powers.sum(axis, keepdims=True), out=powers)]
    raise Error(f"the reference cannot evaluate '{op.name}'")


def _evaluate_tensor_op(op: Operation, operands: list[np.ndarray], values: Values) -> Any:
    type, first, rest = op.results[0].type, next(iter(operands), np.empty(0)), iter(operands[1:])
    shape = type.get_shape() if isinstance(type, TensorType) else ()
    match op:
        case tensor.EmptyOp():
            return np.broadcast_to(np.zeros((), numpy_type(type)), _mixed(shape, iter(operands)))
        case tensor.SplatOp():
            return np.broadcast_to(first, _mixed(shape, rest))
        case tensor.FromElementsOp():
            return np.reshape([widened(operand) for operand in operands], shape)
        case tensor.DimOp():
            return pick(np.array(first.shape), operands[1:])
        case tensor.CastOp():
            return _fitting(first, shape)
        case tensor.ExtractOp():
            return pick(first, operands[1:])
        case tensor.ConcatOp():
            return np.concatenate([widened(operand) for operand in operands], op.dim.value.data)
        case tensor.CollapseShapeOp():
            groups = ([first.shape[axis.value.data] for axis in group] for group in op.reassociation)
            return _fitting(first.reshape([math.prod(group) for group in groups]), shape)
        case tensor.ExpandShapeOp():
            return first.reshape(_mixed(op.static_output_shape, rest))
        case tensor.ExtractSliceOp():
            return _reduce_rank(first[_spans(op, rest, first.shape)], op)
        case tensor.InsertSliceOp():
            result = widened(next(rest)).copy()
            part = result[_spans(op, rest, result.shape)]
            part[...] = first.reshape(part.shape)
            return result
        case tensor.InsertOp():
            result = widened(next(rest)).copy()
            pick(result, operands[2:])
            result[tuple(rest)] = first
            return result
        case gaps.PadOp():
            low, high = _mixed(op.static_low, rest), _mixed(op.static_high, rest)
            result = widened(_generate(op, np.add(low, high) + first.shape, values)).copy()
            result[tuple(slice(start, start + size) for start, size in zip(low, first.shape, strict=True))] = first
            return result
        case gaps.GenerateOp():
            return _generate(op, _mixed(shape, iter(operands)), values)
        case gaps.ReshapeOp():
            return _fitting(first.reshape(operands[1]), shape)
    raise Error(f"the reference cannot evaluate '{op.name}'")


def _mixed(static: DenseArrayBase[IntegerType] | Sequence[int], dynamic: Iterator[np.ndarray]) -> list[int]:
    """The static numbers, with the next dynamic one in each gap."""
    numbers = static.get_values() if isinstance(static, DenseArrayBase) else static
    return [int(next(dynamic) if number == DYNAMIC_INDEX else number) for number in numbers]


def _fitting(array: np.ndarray, shape: Sequence[int]) -> np.ndarray:
    if any(size not in (DYNAMIC_INDEX, actual) for size, actual in zip(shape, array.shape, strict=True)):
        raise ValueError(f"the result's type does not allow the shape {list(array.shape)}")
    return array


def _spans(
    op: tensor.ExtractSliceOp | tensor.InsertSliceOp, dynamic: Iterator[np.ndarray], shape: Sequence[int]
) -> tuple[Any, ...]:
    offsets, sizes, strides = (_mixed(x, dynamic) for x in (op.static_offsets, op.static_sizes, op.static_strides))
    spans = []
    for offset, size, stride, limit in zip(offsets, sizes, strides, shape, strict=True):
        last = offset + (size - 1) * stride
        if size < 0 or (size and not (0 <= offset < limit and 0 <= last < limit)):
            raise ValueError(f"the slice from {offset} to {last} leaves a dimension of size {limit}")
        stop = last + stride
        spans.append(slice(offset, stop if stop >= 0 else None, stride) if size else slice(0))
    return (*spans, ...)


def _reduce_rank(part: np.ndarray, op: tensor.ExtractSliceOp) -> np.ndarray:
    """Drops the dimensions of static size 1 that the result's type lacks."""
    sizes = zip(part.shape, op.static_sizes.get_values(), strict=True)
    varying = iter([size for size, static in sizes if static != 1])
    return part.reshape([1 if size == 1 else next(varying) for size in op.result.type.get_shape()])


def _generate(op: Operation, shape: Any, values: Values) -> np.ndarray:
    """The tensor whose elements the op's body gives from their coordinates."""
    (elements,) = _evaluate_block(op.regions[0].block, np.indices(tuple(shape), sparse=True), values)
    return np.broadcast_to(elements, shape)
