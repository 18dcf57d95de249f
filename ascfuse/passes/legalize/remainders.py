"""The remainder of a float division, which is exact however large the quotient, and the ops built on it."""

from __future__ import annotations

import math

from ascfuse.passes.legalize.functions import signed_as
from ascfuse.passes.legalize.integer_ops import QUOTIENT_BITS, divide
from ascfuse.passes.legalize.integers import Int
from ascfuse.passes.legalize.nodes import Node, select


def _parts(x: Node) -> tuple[Node, Node]:
    """The significand of |x| as an integer, and its exponent field in place, which is at least 1."""
    bits = x.bitcast("i32") & 2**31 - 1
    exponent = (bits & 0xFF << 23).max(1 << 23)
    return (bits - exponent + (1 << 23)).known((0, 2**24 - 1)), exponent


def remainder(x: Node, y: Node, span: int) -> Node:
    """C's fmod. The exponent of x is at most `span` above that of y.

    The significand of x is shifted left by the gap between the exponents, some bits at a time, modulo that of y.
    """
    if y.value and math.isfinite(y.value) and abs(y.value) >= 1 and abs(math.frexp(y.value)[0]) == 0.5:
        return signed_as(x - (x * (1 / y.value)).convert("f32", "trunc") * y, x)
    (top, top_exponent), (bottom, exponent) = _parts(x), _parts(y)
    rest = divide(Int(top, 32), Int(bottom, 32), "floor")[1].word
    gap, inverse = (top_exponent - exponent).max(0), 1 / bottom.convert("f32")
    for _ in range(-(-span // QUOTIENT_BITS)):
        shift = gap.min(QUOTIENT_BITS << 23)
        scale, gap = (shift + (127 << 23)).bitcast("f32"), gap - shift
        quotient = (rest.convert("f32") * scale * inverse).convert("i32", "rint")
        rest = rest * scale.convert("i32", "rint") - quotient * bottom
    magnitude = (rest + (rest >> 31 & bottom)).convert("f32") * 2.0**-23 * exponent.bitcast("f32")
    defined = (abs(x) < math.inf) & (abs(y) > 0)
    return select(abs(x) < abs(y), x, select(defined, signed_as(magnitude, x), math.nan))


def _opposed(rest: Node, y: Node) -> Node:
    return ((rest < 0) & (y > 0)) | ((rest > 0) & (y < 0))


def modulo(x: Node, y: Node, span: int) -> Node:
    rest = remainder(x, y, span)
    return signed_as(abs(select(_opposed(rest, y), rest + y, rest)), y)


def floor_divide(x: Node, y: Node, span: int) -> Node:
    """As Python and PyTorch do it: x less its remainder is a multiple of y, up to rounding."""
    rest = remainder(x, y, span)
    quotient = (x - rest) / y
    quotient = select(_opposed(rest, y), quotient - 1, quotient)
    floor = quotient.convert("f32", "floor")
    return select(y.equals(0), x / y, signed_as(select(quotient - floor > 0.5, floor + 1, floor), x / y))


REMAINDERS = {"rem": remainder, "mod": modulo, "floordiv": floor_divide}
