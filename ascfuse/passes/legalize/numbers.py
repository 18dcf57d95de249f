"""What each element type can hold, and arithmetic on single numbers as the chip would do it."""

from __future__ import annotations

import math
import operator
from collections.abc import Callable
from typing import Any

from ascfuse.dialects.asc import BITS
from ascfuse.target.numbers import WHOLE, rounded

Bounds = tuple[Any, Any]
"""The least and the greatest value: integers, or infinities for a float that may not be whole."""


LIMITS: dict[str, Bounds] = {
    dtype: (-(2 ** (bits - 1)), 2 ** (bits - 1) - 1) if dtype[0] == "i" else (-math.inf, math.inf)
    for dtype, bits in BITS.items()
} | {"i1": (0, 1)}


def converted(value: Any, source: str, dtype: str, mode: str, unsigned: bool) -> float:
    """The result of a `Cast`."""
    value = value % 256 if unsigned and source == "i8" else value
    if dtype == source:
        return float(WHOLE[mode](value)) if math.isfinite(value) else value
    if dtype[0] != "i":
        return rounded(value, dtype, mode)
    low, high = (0, 255) if unsigned else LIMITS[dtype]
    return 0 if math.isnan(value) else WHOLE[mode](min(max(value, low), high))


def _quotient(x: float, y: float) -> float:
    return x / y if y else x * math.copysign(math.inf, y)


def _extreme(pick: Callable[..., float]) -> Callable[[float, float], float]:
    return lambda x, y: (
        math.nan if math.isnan(x) or math.isnan(y) else pick(x, y, key=lambda z: (z, math.copysign(1, z)))
    )


ARITHMETIC: dict[str, Callable[..., Any]] = {
    **{kind: getattr(operator, kind) for kind in ("add", "sub", "mul", "abs", "eq", "lt", "le", "gt", "ge")},
    "div": _quotient,
    "max": _extreme(max),
    "min": _extreme(min),
    "relu": lambda x: _extreme(max)(x, 0.0),
    "exp": lambda x: math.inf if x > 709 else math.exp(x),
    "log": lambda x: math.log(x) if x > 0 else -math.inf if x == 0 else math.nan,
    "sqrt": lambda x: math.sqrt(x) if x >= 0 else math.nan,
    "and": operator.and_,
    "or": operator.or_,
    "not": operator.invert,
    "shl": operator.lshift,
    "shr": operator.rshift,
}


def bounds_of(kind: str, a: Bounds, b: Bounds, bits: int) -> Bounds | None:
    """The range of an integer op's result before it wraps, where one is known. A shift's amount is constant."""
    match kind:
        case "add" | "max" | "min":
            combine = {"add": operator.add, "max": max, "min": min}[kind]
            return combine(a[0], b[0]), combine(a[1], b[1])
        case "sub":
            return a[0] - b[1], a[1] - b[0]
        case "mul":
            corners = [x * y for x in a for y in b]
            return min(corners), max(corners)
        case "and" if a[0] >= 0 or b[0] >= 0:
            return 0, min(high for low, high in (a, b) if low >= 0)
        case "and" | "or" | "xor":
            reach = 1 << max(a[1], b[1], ~a[0], ~b[0]).bit_length()
            return (0 if min(a[0], b[0]) >= 0 else -reach), reach - 1
        case "shl":
            return a[0] << b[0], a[1] << b[0]
        case "shru" if a[0] < 0:
            return 0, (2**bits - 1) >> b[0]
        case "shr" | "shru":
            return a[0] >> b[0], a[1] >> b[0]
    return None


def within(bounds: Bounds, limits: Bounds) -> bool:
    return limits[0] <= bounds[0] and bounds[1] <= limits[1]
