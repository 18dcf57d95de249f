"""The chip's number formats: how a single number is rounded, wrapped and read as bits."""

from __future__ import annotations

import math
import struct
from collections.abc import Callable
from typing import Any, NamedTuple


class Format(NamedTuple):
    digits: int
    smallest_normal: float
    largest: float


FORMATS = {
    "f16": Format(11, 2.0**-14, 65504.0),
    "bf16": Format(8, 2.0**-126, 2.0**128 - 2.0**120),
    "f32": Format(24, 2.0**-126, 2.0**128 - 2.0**104),
}

WHOLE: dict[str, Callable[[float], int]] = {
    "none": round,
    "rint": round,
    "round": lambda x: int(x) + int(2 * math.fmod(x, 1)),
    "floor": math.floor,
    "ceil": math.ceil,
    "trunc": math.trunc,
    "odd": lambda x: math.floor(x) | (x != math.floor(x)),
}
"""How each mode of `Cast` rounds."""


def wrapped(value: int, bits: int) -> int:
    """The low bits, read as signed."""
    return (value + 2 ** (bits - 1)) % 2**bits - 2 ** (bits - 1)


def rounded(value: float, dtype: str, mode: str = "rint") -> float:
    if dtype == "f64" or not value or not math.isfinite(value):
        return float(value)
    digits, smallest_normal, largest = FORMATS[dtype]
    step = math.ldexp(1, min(math.frexp(max(abs(value), smallest_normal))[1], 200) - digits)
    magnitude = abs(WHOLE[mode](value / step) * step)
    if magnitude > largest:
        magnitude = largest if mode == ("floor" if value > 0 else "ceil") else math.inf
    return math.copysign(magnitude, value)


def reinterpreted(value: Any, source: str, dtype: str) -> float:
    if source == "bf16":
        return reinterpreted(int(reinterpreted(value, "f32", "i32")) >> 16, "i16", dtype)
    if dtype == "bf16":
        return reinterpreted(int(reinterpreted(value, source, "i16")) << 16, "i32", "f32")
    codes = {"f16": "e", "f32": "f", "i16": "h", "i32": "i"}
    return struct.unpack(codes[dtype], struct.pack(codes[source], value))[0]
