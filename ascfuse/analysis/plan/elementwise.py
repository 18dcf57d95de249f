"""Plans elementwise ops: picks the instruction's form, and works in place wherever an operand is no longer needed."""

from __future__ import annotations

from collections.abc import Sequence

from xdsl.ir import Operation, SSAValue

from ascfuse.analysis.plan import moves
from ascfuse.analysis.plan.scope import Scope
from ascfuse.analysis.plan.steps import Compute
from ascfuse.analysis.plan.tiles import Operand, Scalar, Shape, Value
from ascfuse.dialects import asc
from ascfuse.dialects.asc.elementwise import MIRRORED, ConvertOp
from ascfuse.errors import Error
from ascfuse.target.instructions import INSTRUCTIONS
from ascfuse.target.numbers import wrapped

WITH_SCALAR = {"Add": "Adds", "Mul": "Muls", "Max": "Maxs", "Min": "Mins"}
BITWISE = ("And", "Or", "Not")
FLOAT_OF_WIDTH = {16: "f16", 32: "f32"}


def plan(scope: Scope, op: asc.ElementwiseOp) -> Operand:
    instruction, dtype = op.DECLARATION.instruction, asc.dtype_of(op.result)
    if instruction is None:
        raise not_legal(op)
    operands = [scope.take(x) for x in op.inputs]
    stored = is_stored(op.result)
    if op.KIND == "bitcast":
        return Value(moves.spread(scope, operands[0], axes_in(scope, operands)).tile, dtype)
    if op.KIND == "pack":
        return moves.pack(scope, operands[0], operands[1], axes_in(scope, operands))
    if op.KIND in ("low", "high"):
        src = moves.spread(scope, operands[0], axes_in(scope, operands))
        dst = scope.new(src.shape, dtype)
        scope.add(Compute(instruction, dst, (Value(src.tile, dtype),), mode="1" if op.KIND == "low" else "2"))
        return dst
    if isinstance(op, ConvertOp):
        return convert(scope, operands[0], op.cast_types, op.round_mode, stored)
    if instruction in ("Compare", "Select") or dtype == "i1":
        return _plan_masked(scope, op, instruction, operands)
    if instruction.startswith("Shift"):
        if not isinstance(operands[1], Scalar) or dtype not in ("i16", "i32"):
            raise not_legal(op)
        src, lanes = scope.as_tile(operands[0]), dtype if op.KIND == "shr" else dtype.replace("i", "u")
        dst = _result(scope, src.shape, dtype, [src], stored)
        scope.add(
            Compute(instruction, Value(dst.tile, lanes), (Value(src.tile, lanes),), operands[1]._replace(dtype=lanes))
        )
        return dst
    if dtype not in (("i16", "i32") if instruction in BITWISE else INSTRUCTIONS[instruction].types):
        raise not_legal(op)
    return apply(scope, instruction, operands, stored)


def not_legal(op: Operation) -> Error:
    return Error(
        f"the chip has no instruction for this {op.name}", op, "run asc-legalize, on a graph not marked asc.legal"
    )


def is_stored(value: SSAValue) -> bool:
    return any(isinstance(use.operation, asc.StoreOp) for use in value.uses)


def axes_in(scope: Scope, operands: Sequence[Operand]) -> tuple[str, ...]:
    return scope.geometry.vectorized(axis for x in operands if isinstance(x, Value) for axis in x.axes)


def _result(scope: Scope, shape: Shape, dtype: str, operands: Sequence[Operand], stored: bool) -> Value:
    for operand in operands:
        if isinstance(operand, Value) and scope.can_overwrite(operand, shape, asc.BITS[dtype], stored):
            return Value(operand.tile, dtype)
    return scope.new(shape, dtype)


def apply(scope: Scope, instruction: str, operands: Sequence[Operand], stored: bool = False) -> Value:
    """An arithmetic or bitwise instruction on operands that may be scalars, or lack some axes."""
    first, *others = operands
    dtype = first.dtype
    if isinstance(first, Scalar) and others and instruction in WITH_SCALAR:
        first, others = others[0], [first]
    if all(isinstance(x, Scalar) for x in operands):
        first = scope.as_tile(first)
    if instruction == "Sub" and isinstance(last := others[0], Scalar) and not last.axis:
        number = wrapped(-last.number, asc.BITS[dtype]) if isinstance(last.number, int) else -last.number
        instruction, others = "Add", [Scalar(number, dtype)]
    shape = scope.geometry.shape(axes_in(scope, operands), dtype)
    scalar = others.pop() if instruction in WITH_SCALAR and isinstance(others[0], Scalar) else None
    sources = tuple(scope.as_source(x, shape) for x in (first, *others))
    dst = _result(scope, shape, dtype, sources, stored)
    assert scalar is None or isinstance(scalar, Scalar)
    scope.add(Compute(WITH_SCALAR[instruction] if scalar else instruction, dst, sources, scalar))
    return dst


def convert(scope: Scope, operand: Operand, types: tuple[str, str], mode: str, stored: bool = False) -> Value:
    src = operand if isinstance(operand, Value) else moves.spread(scope, operand, ())
    dst = _result(scope, src.shape, types[1].replace("u", "i"), [src], stored)
    scope.add(Compute("Cast", Value(dst.tile, types[1]), (Value(src.tile, types[0]),), mode=mode))
    return dst


def _plan_masked(scope: Scope, op: asc.ElementwiseOp, instruction: str, operands: list[Operand]) -> Value:
    """Masks are packed over the flat tile, so everything that meets one must have all of its axes."""
    axes, dtype = scope.geometry.vectorized(asc.axes_of(op.result)), asc.dtype_of(op.result)
    if any(isinstance(x, Value) and x.dtype == "i1" and x.axes != axes for x in operands):
        raise not_legal(op)
    mode = None
    if instruction == "Compare":
        if operands[0].dtype not in (("f16", "f32", "i32") if op.KIND == "eq" else ("f16", "f32")):
            raise not_legal(op)
        mode = op.KIND
        if isinstance(operands[0], Scalar):
            operands, mode = operands[::-1], MIRRORED[mode]
    elif instruction == "Select":
        if dtype not in ("f16", "f32", "i16", "i32"):
            raise not_legal(op)
        if isinstance(operands[1], Scalar) and isinstance(operands[2], Value) and dtype in asc.FLOATS:
            mask = moves.spread(scope, operands[0], axes)
            inverse = scope.new(mask.shape, "i1", "inverse")
            scope.add(Compute("Not", inverse, (mask,)))
            operands = [inverse, operands[2], operands[1]]
    elif instruction not in BITWISE:
        raise not_legal(op)
    last = operands[-1]
    takes_scalar = instruction == "Compare" or (instruction == "Select" and dtype in asc.FLOATS)
    scalar = last if takes_scalar and isinstance(last, Scalar) else None
    sources = tuple(moves.spread(scope, x, axes) for x in (operands[:-1] if scalar else operands))
    dst = scope.new(sources[-1].shape, dtype)
    if instruction == "Select":
        lanes = FLOAT_OF_WIDTH[dst.bits]
        mode = "VSEL_TENSOR_SCALAR_MODE" if scalar else "VSEL_TENSOR_TENSOR_MODE"
        sources = (sources[0], *(Value(x.tile, lanes) for x in sources[1:]))
        scope.add(Compute(instruction, Value(dst.tile, lanes), sources, scalar, mode))
    else:
        scope.add(Compute("CompareScalar" if scalar else instruction, dst, sources, scalar, mode and mode.upper()))
    return dst


def fused_product(op: asc.ElementwiseOp, before: object) -> asc.ElementwiseOp | None:
    """The multiplication just before an f32 addition, if that is its only use."""
    if op.KIND != "add" or not isinstance(before, asc.ElementwiseOp) or before.KIND != "mul":
        return None
    is_private = before.result.has_one_use() and before.result in op.inputs
    return before if is_private and asc.dtype_of(op.result) == "f32" else None


def multiply_add(scope: Scope, product: asc.ElementwiseOp, op: asc.ElementwiseOp) -> Value:
    """x * y + z: one instruction if it may overwrite an operand, since both fused forms do."""
    x, y, z = (scope.take(v) for v in (*product.inputs, *(v for v in op.inputs if v is not product.result)))
    x, y = (y, x) if isinstance(x, Scalar) else (x, y)
    shape, stored = scope.geometry.shape(axes_in(scope, [x, y, z]), "f32"), is_stored(op.result)
    accumulates = scope.can_overwrite(z, shape, 32, stored) and isinstance(x, Value) and x.shape == shape
    if accumulates and isinstance(x, Value) and isinstance(y, Scalar) and isinstance(z, Value) and z.tile is not x.tile:
        scope.add(Compute("Axpy", dst := Value(z.tile, "f32"), (x,), y))
        return dst
    if shape.axes[-1:] == scope.geometry.schedule.layout[-1:]:
        for factor, other in ((x, y), (y, x)):
            if isinstance(factor, Value) and scope.can_overwrite(factor, shape, 32, stored):
                sources = scope.as_source(other, shape), scope.as_source(z, shape)
                scope.add(Compute("FusedMulAdd", dst := Value(factor.tile, "f32"), sources))
                return dst
    if isinstance(z, Value):
        z.tile.readers += 1
    partial = apply(scope, "Mul", [x, y])
    if isinstance(z, Value):
        z.tile.readers -= 1
    return apply(scope, "Add", [partial, z], stored)
