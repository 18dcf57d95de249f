"""What the vector unit computes, quirks included. Each function writes its result to its last argument."""

from collections.abc import Callable
from functools import cache

import numpy as np
from ml_dtypes import finfo

Function = Callable[..., object]


def _bits(array: np.ndarray) -> np.ndarray:
    return array.view(f"u{array.itemsize}")


def _extreme(pick: np.ufunc, merge_signs: np.ufunc) -> Function:
    """A maximum or minimum that passes NaN on and ranks -0 below +0, whichever zero NumPy picks on a tie."""

    def extreme(a: np.ndarray, b: np.ndarray, out: np.ndarray) -> None:
        merge_signs(_bits(pick(a, b)), _bits(pick(b, a)), out=_bits(out))

    return extreme


maximum = _extreme(np.maximum, np.bitwise_and)
minimum = _extreme(np.minimum, np.bitwise_or)


def _estimate(exact: Callable[[np.ndarray], np.ndarray]) -> Function:
    """The chip's Reciprocal and Rsqrt are estimates. Their error is not published; we keep 8 bits."""

    def estimate(x: np.ndarray, out: np.ndarray) -> None:
        out[...] = (_bits(exact(x.astype("f4"))) & 0xFFFF8000).view("f4")

    return estimate


def _rounded_once(function: np.ufunc) -> Function:
    """Through f64, since the last bits of NumPy's f32 functions depend on the host's processor."""
    return lambda x, out: function(x, out, dtype="f8")


def _shift_left(x: np.ndarray, amount: np.ndarray, out: np.ndarray) -> None:
    """A signed shift keeps the sign bit."""
    sign = np.iinfo(x.dtype).min
    out[...] = (x << amount) & ~np.array(sign, x.dtype) | x & sign


def _multiply_add(a: np.ndarray, b: np.ndarray, out: np.ndarray) -> None:
    np.add(np.multiply(a, b, dtype=out.dtype), out, out)


FUNCTIONS: dict[str, Function] = {
    name: function
    for names, function in {
        "Add Adds": np.add,
        "Sub": np.subtract,
        "Mul Muls": np.multiply,
        "Div": np.divide,
        "Max Maxs": maximum,
        "Min Mins": minimum,
        "Axpy MulAddDst": _multiply_add,
        "FusedMulAdd": lambda a, b, out: np.add(a * out, b, out),
        "Exp": _rounded_once(np.exp),
        "Ln": _rounded_once(np.log),
        "Sqrt": np.sqrt,
        "Rsqrt": _estimate(lambda x: 1 / np.sqrt(x)),
        "Reciprocal": _estimate(np.reciprocal),
        "Abs": np.abs,
        "Relu": lambda x, out: maximum(x, np.zeros(1, x.dtype), out),
        "LeakyRelu": lambda x, slope, out: np.copyto(out, np.where(x < 0, x * slope, x)),
        "And": np.bitwise_and,
        "Or": np.bitwise_or,
        "Not": np.invert,
        "ShiftLeft": _shift_left,
        "ShiftRight": np.right_shift,
        "Duplicate Copy": lambda x, out: np.copyto(out, x),
    }.items()
    for name in names.split()
}

COMPARISONS: tuple[Callable[[np.ndarray, np.ndarray], np.ndarray], ...] = (
    *(np.less, np.greater, np.equal, np.less_equal, np.greater_equal),
    lambda a, b: (a < b) | (a > b),  # a NaN is not even unequal
)
"""In the order of CMPMODE."""


def _round_to_odd(x: np.ndarray) -> np.ndarray:
    down = np.floor(x)
    return np.where((down == x) | (down % 2 == 1), down, down + 1)


ROUNDINGS: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "CAST_NONE": np.rint,
    "CAST_RINT": np.rint,
    "CAST_FLOOR": np.floor,
    "CAST_CEIL": np.ceil,
    "CAST_ROUND": lambda x: np.trunc(x + np.copysign(0.5, x)),
    "CAST_TRUNC": np.trunc,
    "CAST_ODD": _round_to_odd,
}
"""In the order of RoundMode."""


@cache
def _halves() -> np.ndarray:
    return np.arange(2**16, dtype="u2").view("f2").astype("f4")


def widen(x: np.ndarray) -> np.ndarray:
    """As a new f32 array in C order. For f16, a table is twice as fast as NumPy's conversion."""
    return _halves().take(x.view("u2"), mode="wrap") if x.dtype == np.float16 else x.astype("f4", order="C")


def round_to_bits(x: np.ndarray, bits: int, least_exponent: int, mode: str) -> np.ndarray:
    """Rounds to a float format with `bits` fraction bits, leaving the result in a wider type."""
    wide = x.astype(np.longdouble if x.itemsize == 8 else "f8")
    exponent = np.maximum(np.frexp(wide)[1] - 1, least_exponent) - bits
    return np.ldexp(ROUNDINGS[mode](np.ldexp(wide, -exponent)), exponent).astype("f8")


def conversion(source: np.dtype, target: np.dtype, mode: str) -> Function:
    """`Cast`. Integers saturate, NaN becomes the integer 0, and a float that overflows becomes infinite."""
    rounding = ROUNDINGS[mode]
    if target.kind in "iu":
        least, most = np.iinfo(target).min, np.iinfo(target).max

        def to_integer(x: np.ndarray, out: np.ndarray) -> None:
            whole = x.astype("i8") if source.kind in "iu" else rounding(x.astype("f8"))
            too_large = whole >= most
            out[...] = np.where(np.isnan(whole), 0, np.maximum(whole, least))
            out[too_large] = most

        return to_integer
    if source == target:
        return lambda x, out: np.copyto(out, rounding(x.astype("f8")) + 0.0)
    if source == np.float16:
        return lambda x, out: np.copyto(out, widen(x))
    if rounding is np.rint:
        return lambda x, out: np.copyto(out, x, "unsafe")
    info = finfo(target)
    return lambda x, out: np.copyto(out, round_to_bits(x, info.nmant, info.minexp, mode), "unsafe")
