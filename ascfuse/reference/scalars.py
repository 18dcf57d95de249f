"""The meaning of `arith` and `math` ops, on whole arrays.

An array of floats may be held in any width that keeps its values: ops widen it, and only casts round. Integers are
held in their own signed type, and i1 as bool.
"""

import math
import operator
from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import Any

import ml_dtypes
import numpy as np
from xdsl.dialects import arith
from xdsl.dialects.builtin import DenseIntOrFPElementsAttr, FloatAttr, IntegerAttr
from xdsl.ir import Attribute, BlockArgument, Operation, SSAValue
from xdsl.utils.type import get_element_type_or_self

from ascfuse.dialects.asc.numerics import DTYPES, range_tested
from ascfuse.dialects.linalg import structured
from ascfuse.dialects.linalg.named import shape_of
from ascfuse.errors import Error


@lru_cache
def numpy_type(type: Attribute) -> np.dtype:
    """Of a scalar, or of a tensor's elements."""
    name = str(get_element_type_or_self(type))
    dtype = DTYPES.get("i64" if name == "index" else name.lstrip("su"))
    if dtype is None:
        raise Error(f"the reference cannot compute in {name}")
    return dtype


def is_float(dtype: np.dtype) -> bool:
    return dtype.kind not in "biu"


def widened(x: np.ndarray) -> np.ndarray:
    return x.astype(np.float64, copy=False) if is_float(x.dtype) else x


def _signed(x: np.ndarray) -> np.ndarray:
    return -x.astype(np.int8) if x.dtype == bool else widened(x)


def _unsigned(x: np.ndarray) -> np.ndarray:
    return x.view(f"u{x.itemsize}")


def _each(function: Callable[[float], float]) -> Callable[..., Any]:
    return np.vectorize(function, [np.float64])


def _ceil_divide(x: Any, y: Any) -> Any:
    return x // y + (x % y != 0)


def _extreme(pick: np.ufunc, zeros: Callable[[Any, Any], Any]) -> Callable[[Any, Any], Any]:
    """`pick`, but with -0 below +0."""
    return lambda x, y: np.where((x == 0) & (y == 0), zeros(x, y), pick(x, y))


def _integer_power(x: Any, y: Any) -> Any:
    inverse = np.where(np.abs(x) == 1, np.power(x, y & 1), 0)
    return np.where(y < 0, inverse, np.power(x, np.maximum(y, 0)))


def _leading_zeros(x: Any) -> Any:
    return sum(x >> shift == 0 for shift in range(8 * x.itemsize))


def _round_away(x: Any) -> Any:
    return np.where(np.abs(x - np.trunc(x)) == 0.5, np.trunc(x) + np.sign(x), np.rint(x))


def _named(dialect: str, **meanings: Callable[..., Any]) -> dict[str, Callable[..., Any]]:
    return {f"{dialect}.{name}": meaning for name, meaning in meanings.items()}


_AS_IN_NUMPY = "acos acosh asin asinh atan atan2 atanh cbrt ceil copysign cos cosh exp exp2 expm1 floor isfinite "
_AS_IN_NUMPY += "isinf isnan log log10 log1p log2 sin sinh sqrt tan tanh trunc"

_ON_SIGNED = {
    **_named("arith", addf=np.add, subf=np.subtract, mulf=np.multiply, divf=np.divide, remf=np.fmod, negf=np.negative),
    **_named("arith", addi=np.add, subi=np.subtract, muli=np.multiply, maxsi=np.maximum, minsi=np.minimum),
    **_named("arith", andi=np.bitwise_and, ori=np.bitwise_or, xori=np.bitwise_xor, maxnumf=np.fmax, minnumf=np.fmin),
    **_named("arith", divsi=lambda x, y: (x - np.fmod(x, y)) // y, floordivsi=np.floor_divide, ceildivsi=_ceil_divide),
    **_named("arith", remsi=np.fmod, shli=np.left_shift, shrsi=np.right_shift),
    **_named("arith", maximumf=_extreme(np.maximum, np.add), minimumf=_extreme(np.minimum, lambda x, y: -(-x - y))),
    **_named("math", **{name: getattr(np, name) for name in _AS_IN_NUMPY.split()}),
    **_named("math", absf=np.abs, absi=np.abs, erf=_each(math.erf), erfc=_each(math.erfc), round=_round_away),
    **_named("math", roundeven=np.rint, rsqrt=lambda x: 1 / np.sqrt(x), fma=lambda x, y, z: x * y + z, clampf=np.clip),
    **_named("math", powf=np.power, fpowi=np.power, ipowi=_integer_power),
}
_ON_UNSIGNED = {
    **_named("arith", divui=np.floor_divide, ceildivui=_ceil_divide, remui=np.remainder, shrui=np.right_shift),
    **_named("arith", maxui=np.maximum, minui=np.minimum),
    **_named("math", ctpop=np.bitwise_count, ctlz=_leading_zeros, cttz=lambda x: np.bitwise_count(~x & (x - 1))),
}
_CASTS = {
    **_named("arith", truncf=widened, extsi=_signed, trunci=_signed, index_cast=_signed, sitofp=_signed),
    **_named("arith", extui=_unsigned, index_castui=_unsigned, uitofp=_unsigned),
}
_PREDICATES = {"arith.cmpi": arith.CMPI_COMPARISON_OPERATIONS, "arith.cmpf": arith.CMPF_COMPARISON_OPERATIONS}


def evaluate_scalar(op: Operation, operands: Sequence[np.ndarray]) -> tuple[np.ndarray, ...]:
    """The results of an `arith` or `math` op."""
    name, dtype = op.name, numpy_type(op.results[0].type)
    if name.endswith("_extended"):
        return _extended(name, operands[0], operands[1], dtype)
    if name == "math.sincos":
        return np.asarray(np.sin(widened(operands[0]))), np.asarray(np.cos(widened(operands[0])))
    if name == "arith.constant":
        return (_constant(op, dtype),)
    if name == "arith.sitofp" and _is_dynamic_count(op):
        return (np.asarray(operands[0], np.float64),)
    if name == "arith.divf" and (count := _overflowed_count(op)):
        return (np.asarray(widened(operands[0]) / count),)
    if name in ("math.isinf", "math.isfinite", "math.isnormal", "arith.cmpf"):
        operands = range_tested(operands, numpy_type(op.operands[0].type))
    if name in _ON_SIGNED:
        value = _ON_SIGNED[name](*map(_signed, operands))
    elif name in _ON_UNSIGNED:
        value = _ON_UNSIGNED[name](*map(_unsigned, operands))
    elif name in _CASTS:
        return (_as_type(_CASTS[name](operands[0]), dtype),)
    else:
        value = _irregular(op, operands, dtype)
    return (np.asarray(value) if is_float(dtype) else _as_type(value, dtype),)


def _is_size(value: SSAValue) -> bool:
    """Whether an integer is made of dimensions. PyTorch does not round the count of a mean; its exporter does."""
    owner = value.owner
    if not isinstance(owner, Operation) or owner.name not in ("tensor.dim", "arith.index_cast", "arith.muli"):
        return False
    operands = [x for x in owner.operands if not isinstance(x.owner, arith.ConstantOp)]
    return owner.name == "tensor.dim" or (bool(operands) and all(map(_is_size, operands)))


def _sum_divided_by(divisor: SSAValue, op: Operation) -> tuple[SSAValue, SSAValue] | None:
    """The tensors before and after a sum, if the op divides that sum by `divisor`."""
    total = op.operands[0]
    if op.name != "arith.divf" or op.operands[1] is not divisor or not isinstance(total, BlockArgument):
        return None
    user = op.parent_op()
    if not user or not structured(user):
        return None
    result = user.operands[total.index]
    if not isinstance(result.owner, Operation) or not (summing := structured(result.owner)) or not summing.inputs:
        return None
    is_sum = "reduction" in summing.iterators and any(x.name == "arith.addf" for x in summing.body.ops)
    return (summing.inputs[0], result) if is_sum else None


def _is_dynamic_count(op: Operation) -> bool:
    """Whether a cast only makes the count of a mean."""
    (count,) = op.results
    return _is_size(op.operands[0]) and all(_sum_divided_by(count, use.operation) for use in count.uses)


def _overflowed_count(op: Operation) -> int:
    """The number of terms, if the op divides a sum by what an exporter has made of it in f16: infinity. Else 0."""
    divisor = op.operands[1]
    if not isinstance(divisor.owner, arith.ConstantOp) or numpy_type(divisor.type) != np.float16:
        return 0
    tensors = _sum_divided_by(divisor, op)
    if not tensors or _constant(divisor.owner, np.dtype(np.float16)).ravel()[0] != np.inf:
        return 0
    terms, sums = (math.prod(n for n in shape_of(x) if n >= 0) for x in tensors)
    return terms // sums if terms >= 65520 * sums > 0 else 0


def _as_type(value: Any, dtype: np.dtype) -> np.ndarray:
    """Floats round, and integers wrap."""
    return np.asarray(value & 1 if dtype.kind == "b" else value).astype(dtype, copy=False)


def _irregular(op: Operation, operands: Sequence[np.ndarray], dtype: np.dtype) -> Any:
    x, source = operands[0], numpy_type(op.operands[0].type)
    match op.name:
        case "arith.extf":
            return x
        case "arith.select":
            return np.where(x, widened(operands[1]), widened(operands[2]))
        case "arith.bitcast":
            return x.astype(source).view(dtype)
        case "arith.fptosi" | "arith.fptoui":
            return _saturated(np.trunc(widened(x)), np.iinfo(f"{'i' if op.name[-2] == 's' else 'u'}{dtype.itemsize}"))
        case "arith.cmpi" | "arith.cmpf":
            predicate = op.properties["predicate"]
            assert isinstance(predicate, IntegerAttr)
            return _compare(_PREDICATES[op.name][predicate.value.data], x, operands[1])
        case "math.isnormal":
            return np.isfinite(widened(x)) & (np.abs(widened(x)) >= float(ml_dtypes.finfo(source).smallest_normal))
    raise Error(f"the reference cannot evaluate '{op.name}'", op)


def _saturated(whole: np.ndarray, limits: np.iinfo) -> np.ndarray:
    """MLIR leaves a float outside the integer's range undefined. Here it saturates, and NaN gives 0."""
    inside = np.clip(np.nan_to_num(whole), limits.min, np.nextafter(limits.max + 1.0, 0)).astype(limits.dtype)
    return np.where(whole >= limits.max + 1.0, limits.max, inside)


def _compare(predicate: str, x: np.ndarray, y: np.ndarray) -> Any:
    if not is_float(x.dtype):
        read = _unsigned if predicate[0] == "u" else _signed
        return getattr(operator, predicate[-2:])(read(x), read(y))
    x, y = widened(x), widened(y)
    unordered = np.isnan(x) | np.isnan(y)
    if predicate in ("false", "true", "ord", "uno"):
        return np.where(unordered, predicate in ("true", "uno"), predicate in ("true", "ord"))
    return np.where(unordered, predicate[0] == "u", getattr(operator, predicate[1:])(x, y))


def _extended(name: str, x: np.ndarray, y: np.ndarray, dtype: np.dtype) -> tuple[np.ndarray, ...]:
    if name == "arith.addui_extended":
        total = np.asarray(x + y)
        return total, np.asarray(_unsigned(total) < _unsigned(x))
    read, bits = _signed if name == "arith.mulsi_extended" else _unsigned, 8 * dtype.itemsize
    high = (read(x).astype(object) * read(y).astype(object) >> bits) % 2**bits
    return np.asarray(x * y), np.asarray(high, np.uint64).astype(dtype)


def _constant(op: Operation, dtype: np.dtype) -> np.ndarray:
    value = op.properties["value"]
    if isinstance(value, DenseIntOrFPElementsAttr):
        stored = np.frombuffer(value.data.data, np.uint8 if dtype.kind == "b" else dtype)
        return _as_type(stored, dtype).reshape(value.get_shape())
    assert isinstance(value, FloatAttr | IntegerAttr)
    return _as_type(np.asarray(value.value.data), dtype)
