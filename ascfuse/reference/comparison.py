"""Holds a kernel's result against the reference's."""

from dataclasses import dataclass
from math import prod

import numpy as np
from xdsl.ir import Operation

from ascfuse.dialects import asc
from ascfuse.dialects.asc.numerics import DTYPES
from ascfuse.reference.scalars import is_float, numpy_type, widened

_TOLERANCES = {"float16": 2**-8, "bfloat16": 2**-5, "float32": 2**-15, "float64": 2**-15}
"""Four units in the last place of a 16-bit type. The chip's own f32 functions and long sums need more than four."""
_CHUNK = 1 << 18


@dataclass(frozen=True)
class Comparison:
    shape: tuple[int, ...]
    wrong: int
    """How many values lie outside the tolerance."""
    max_error: float
    """The largest absolute difference."""
    first_wrong: str
    """The position and both values of the first that is wrong."""

    def __str__(self) -> str:
        verdict = f"{self.wrong} of {prod(self.shape)} values differ, first {self.first_wrong}" if self.wrong else "ok"
        return f"max error {self.max_error:.3g}, {verdict}"


def narrowest_cast(program: Operation) -> np.dtype | None:
    """The least precise float that the program casts to or from, if it has such a cast."""
    types: list[np.dtype] = []
    for op in program.walk():
        if op.name in ("arith.truncf", "arith.fptosi", "arith.fptoui"):
            types += map(numpy_type, (*op.operand_types, *op.result_types))
        elif op.name in ("asc.cast", "asc.convert"):
            types += (DTYPES[asc.dtype_of(value)] for value in (*op.operands, *op.results))
    return max(filter(is_float, types), key=lambda dtype: _TOLERANCES[str(dtype)], default=None)


def compare(got: np.ndarray, want: np.ndarray, narrowest: np.dtype | None = None) -> Comparison:
    """Integers must be equal. A float may be off by a tolerance times the sum of its size and the mean size.

    `narrowest` is the narrowest float that the program rounds to on the way, if that is not the result's type. One
    such rounding that falls the other way changes a float result by that type's precision, or an integer by one, so
    1% of the integers may then be off by one.
    """
    if got.shape != want.shape or got.dtype != want.dtype:
        shapes = f"{got.dtype}{list(got.shape)} for {want.dtype}{list(want.shape)}"
        return Comparison(want.shape, max(want.size, 1), np.inf, shapes)
    floats = is_float(want.dtype)
    tolerance = max(_TOLERANCES.get(str(dtype), 0) for dtype in (want.dtype, narrowest)) if floats else 0
    starts = range(0, want.size, _CHUNK)
    ours, theirs = got.reshape(-1), want.reshape(-1)
    magnitudes = (np.abs(theirs[start : start + _CHUNK].astype(np.float64)) for start in starts)
    scale = sum(part[np.isfinite(part)].sum() for part in magnitudes) / max(want.size, 1)
    wrong, max_error, first = 0, 0.0, ""
    for start in starts:
        x, y = (widened(array[start : start + _CHUNK]) for array in (ours, theirs))
        with np.errstate(all="ignore"):
            same = (x == y) | (np.isnan(x) & np.isnan(y))
            error = np.where(same, 0, np.nan_to_num(np.abs(x.astype(np.float64) - y), nan=np.inf, posinf=np.inf))
            outside = ~same & ~(np.isfinite(error) & (error < tolerance * (np.abs(y.astype(np.float64)) + scale)))
        max_error = max(max_error, float(error.max()))
        if not wrong and outside.any():
            at = int(outside.argmax())
            first = f"{x[at]} for {y[at]} at {[int(i) for i in np.unravel_index(start + at, want.shape)]}"
        wrong += int(outside.sum())
    if not floats and narrowest is not None and max_error == 1 and wrong <= want.size // 100:
        wrong, first = 0, ""
    return Comparison(want.shape, wrong, max_error, first)
