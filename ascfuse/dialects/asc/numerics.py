"""What the elementwise ops' meanings need besides NumPy. Compiling never loads this module."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import Any

import ml_dtypes
import numpy as np

from ascfuse.dialects.asc.attributes import BITS, FLOATS, dtype_of
from ascfuse.dialects.asc.elementwise import ConvertOp, ElementwiseOp

DTYPES: dict[str, np.dtype] = {
    "i1": np.dtype(np.bool_),
    "bf16": np.dtype(ml_dtypes.bfloat16),
    **{name: np.dtype(f"{name[0]}{bits // 8}") for name, bits in BITS.items() if name not in ("i1", "bf16")},
}
"""The NumPy type of each element type."""


def range_tested(operands: Sequence[np.ndarray], dtype: np.dtype) -> Sequence[np.ndarray]:
    """The floats of a test, rounded to their type where it asks for their class or holds them against an infinity."""
    first, *others = operands
    where = np.isinf(first) | np.isinf(others[0]) if others else np.True_
    return [np.where(where, x.astype(dtype).astype(x.dtype), x) for x in operands] if where.any() else operands


class Numerics:
    """NumPy's functions and a few more, for one op. An i1 operand is seen as an int8 of 0 or -1."""

    def __init__(self, op: ElementwiseOp) -> None:
        self.op = op
        self.source = dtype_of(op.operands[0])
        self.result = dtype_of(op.result)

    def __getattr__(self, name: str) -> Any:
        return getattr(np, name)

    def apply(self, meaning: Callable[..., Any], operands: Sequence[Any]) -> np.ndarray:
        arrays = [np.asarray(x) for x in operands]
        with np.errstate(all="ignore"):
            if self.result == "i1" and self.source in FLOATS and self.op.KIND not in ("cast", "castu"):
                arrays = range_tested(arrays, DTYPES[self.source])
            value = np.asarray(meaning(self, *(-x.astype(np.int8) if x.dtype == bool else x for x in arrays)))
            if self.result in FLOATS:
                return value.astype(np.float64) if value.dtype.kind in "iu" else value
            return (value & 1 if self.result == "i1" else value).astype(DTYPES[self.result])

    def unsigned(self, x: np.ndarray) -> np.ndarray:
        return (x & 1 if self.source == "i1" else x).astype(f"u{x.itemsize}")

    def quotient(self, x: np.ndarray, y: np.ndarray) -> np.ndarray:
        return x / y if self.source in FLOATS else (x - np.fmod(x, y)) // y

    def ceil_divide(self, x: np.ndarray, y: np.ndarray) -> np.ndarray:
        return x // y + (x % y != 0)

    def high_product(self, x: np.ndarray, y: np.ndarray) -> np.ndarray:
        bits = BITS[self.source]
        return np.asarray((x.astype(object) * y.astype(object) >> bits) % 2**bits).astype(np.uint64)

    def larger(self, x: np.ndarray, y: np.ndarray) -> np.ndarray:
        """The maximum, with -0 below +0."""
        return np.where((x == y) & np.signbit(x), y, np.where(x == y, x, np.maximum(x, y)))

    def smaller(self, x: np.ndarray, y: np.ndarray) -> np.ndarray:
        return np.where((x == y) & np.signbit(x), x, np.where(x == y, y, np.minimum(x, y)))

    def isnormal(self, x: np.ndarray) -> np.ndarray:
        return np.isfinite(x) & (np.abs(x) >= float(ml_dtypes.finfo(DTYPES[self.source]).smallest_normal))

    def ones_in(self, x: np.ndarray) -> np.ndarray:
        return np.asarray(sum((x >> bit) & 1 for bit in range(BITS[self.source])))

    def leading_zeros(self, x: np.ndarray) -> np.ndarray:
        return np.asarray(sum(self.unsigned(x) >> bit == 0 for bit in range(BITS[self.source])))

    def integer_power(self, x: np.ndarray, y: np.ndarray) -> np.ndarray:
        if self.source in FLOATS:
            return np.power(np.abs(x), y.astype(np.float64)) * np.where(np.signbit(x) & (y % 2 == 1), -1, 1)
        power = np.power(x.astype(np.int64), np.where(y < 0, y & 1, y).astype(np.int64))
        return np.where((y < 0) & (np.abs(x) != 1), 0, power)

    def erf(self, x: np.ndarray) -> np.ndarray:
        return np.vectorize(math.erf, [np.float64])(x)

    def erfc(self, x: np.ndarray) -> np.ndarray:
        return np.vectorize(math.erfc, [np.float64])(x)

    def round_away(self, x: np.ndarray) -> np.ndarray:
        whole = np.trunc(x)
        return np.where(np.abs(x - whole) >= 0.5, whole + np.sign(x), whole)

    def cast(self, x: np.ndarray, unsigned: bool = False) -> np.ndarray:
        """A float that no integer of the type can hold has no meaning in MLIR; here it saturates."""
        if self.source in FLOATS and self.result not in FLOATS:
            return self._saturated(np.trunc(x.astype(np.float64)), unsigned)
        if self.source not in FLOATS and unsigned:
            x = self.unsigned(x)
        return x.astype(DTYPES[self.result]).astype(np.float64) if self.result in FLOATS else x

    def bitcast(self, x: np.ndarray) -> np.ndarray:
        value = x.astype(DTYPES[self.source]).view(DTYPES[self.result])
        return value.astype(np.float64) if self.result in FLOATS else value

    def pack(self, low: np.ndarray, high: np.ndarray) -> np.ndarray:
        return high.astype(np.int64) << BITS[self.source] | self.unsigned(low).astype(np.int64)

    def convert(self, x: np.ndarray) -> np.ndarray:
        assert isinstance(self.op, ConvertOp)
        mode, unsigned = self.op.mode.data, bool(self.op.unsigned)
        x = self.unsigned(x) if unsigned and self.source == "i8" else x
        if self.source not in FLOATS and self.result not in FLOATS:
            limits = np.iinfo(DTYPES[self.result])
            return np.clip(x.astype(np.int64), limits.min, limits.max)
        whole = {"round": self.round_away, "floor": np.floor, "ceil": np.ceil, "trunc": np.trunc, "odd": np.trunc}
        rounded = whole.get(mode, np.rint)
        if self.result not in FLOATS:
            return self._saturated(rounded(x.astype(np.float64)), unsigned)
        if self.source == self.result:
            return rounded(x) + 0.0
        info, exact = ml_dtypes.finfo(DTYPES[self.result]), x.astype(np.longdouble)
        step = np.ldexp(1.0, np.maximum(np.frexp(exact)[1] - 1, info.minexp) - info.nmant)
        steps = rounded(exact / step)
        if mode == "odd":
            steps = np.where((steps % 2 == 0) & (steps != exact / step), steps + np.sign(exact), steps)
        return (steps * step).astype(np.float64).astype(DTYPES[self.result]).astype(np.float64)

    def _saturated(self, whole: np.ndarray, unsigned: bool) -> np.ndarray:
        limits = np.iinfo(f"{'u' if unsigned else 'i'}{max(BITS[self.result] // 8, 1)}")
        inside = np.where((whole >= limits.min) & (whole < limits.max + 1), whole, 0).astype(limits.dtype)
        return np.where(whole >= limits.max, limits.max, np.where(whole < limits.min, limits.min, inside))
