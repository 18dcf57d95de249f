"""The float functions that the chip lacks, as formulas over its f32 instructions.

docs/ops.md has the measured error of each. Nothing here counts on a multiply-add rounding once.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence

from ascfuse.passes.legalize import coefficients as fit
from ascfuse.passes.legalize.nodes import Node, select

SIGN_BIT = -(2**31)
LN2 = math.log(2)


def polynomial(x: Node, terms: Sequence[float]) -> Node:
    """Horner's rule, a multiply-add to a step. The constant term is first."""
    result = x.like(terms[-1])
    for term in reversed(terms[:-1]):
        result = result * x + term
    return result


def odd_polynomial(x: Node, terms: Sequence[float]) -> Node:
    return polynomial(x * x, terms) * x


def signed_as(x: Node, sign: Node) -> Node:
    """x with the sign bit set wherever `sign` has it."""
    return (x.bitcast("i32") | (sign.bitcast("i32") & SIGN_BIT)).bitcast("f32")


def has_sign_bit(x: Node) -> Node:
    return (x.bitcast("i32") >> 31).equals(-1)


def clamp(x: Node, limit: float) -> Node:
    return x.min(limit).max(-limit)


def whole(x: Node, mode: str) -> Node:
    """Rounds to a whole number. The instruction loses the sign of a zero."""
    return signed_as(x.convert("f32", mode), x)


def _power_of_two(n: Node) -> Node:
    """2 to an i32 power from -126 to 127."""
    return (n + 127 << 23).bitcast("f32")


def exp2(x: Node) -> Node:
    x = clamp(x, 160)
    n = x.convert("i32", "rint")
    half = n >> 1
    return ((x - n.convert("f32")) * LN2).op("exp") * _power_of_two(half) * _power_of_two(n - half)


def expm1(x: Node) -> Node:
    return select(abs(x) < fit.EXPM1_LIMIT, polynomial(x, fit.EXPM1) * x, x.op("exp") - 1)


def _log1p(x: Node) -> Node:
    """Takes back what rounding added to 1 + x. That matters only while x is small, where the slope is near 1."""
    small = x.min(1)
    return (x + 1).op("log") - (small + 1 - 1 - small)


def log2(x: Node) -> Node:
    """Takes out the nearest power of two first, so that powers of two are exact."""
    n = clamp(x.op("log") * (1 / LN2), 126).convert("i32", "rint")
    return (x * _power_of_two(-n)).op("log") * (1 / LN2) + n.convert("f32")


def power(x: Node, y: Node, odd: Node | None = None) -> Node:
    """C's pow. `odd` is the mask of odd exponents, for those that f32 cannot tell."""
    logarithm = abs(x).op("log")
    result = select(y.equals(0) | logarithm.equals(0), 0, logarithm * y).op("exp")
    if odd is None:
        integral, half = y.convert("f32", "rint").equals(y), y * 0.5
        odd = integral & ~half.convert("f32", "rint").equals(half)
        result = select(~integral & (x < 0) & (x > -math.inf), math.nan, result)
    return select(odd, signed_as(result, x), result)


def cbrt(x: Node) -> Node:
    guess = (abs(x).op("log") * (1 / 3)).op("exp")
    step = (abs(x) / (guess * guess) - guess) * (1 / 3)  # Newton's; NaN at 0 and infinity
    return signed_as(select(step.equals(step), guess + step, guess), x)


def _reduced(x: Node, unit: float) -> tuple[Node, Node]:
    """What is left of x after the nearest multiple of `unit` * pi, and the parity of that multiple as a sign bit.

    Pi comes in three parts. The first two are so short that their products are exact up to x = 2^17.
    """
    shifter = 1.5 * 2**23  # adding it rounds to a whole number, which is left in the low bits
    shifted = x * (1 / (unit * math.pi)) + shifter
    multiple = shifted - shifter
    for part in fit.PI_PARTS:
        x = x + multiple * (-part * unit)
    return x, shifted.bitcast("i32") << 31


def _wave(x: Node, near_zero: Callable[[Node], Node]) -> Node:
    rest, parity = _reduced(x, 1)
    return (clamp(near_zero(rest), 1).bitcast("i32") + parity).bitcast("f32")


def _sine(x: Node) -> Node:
    return odd_polynomial(x, fit.SIN)


def _cosine(x: Node) -> Node:
    return polynomial(x * x, fit.COS)


def tan(x: Node) -> Node:
    rest, parity = _reduced(x, 0.5)
    rest = clamp(rest, 1)
    sine, cosine, even = _sine(rest), _cosine(rest), parity.equals(0)
    return select(even, sine, -cosine) / select(even, cosine, sine)


def _quadrant_angle(rise: Node, run: Node, slope: Node) -> Node:
    """The angle of a point in the first quadrant. `slope` is the smaller coordinate over the larger."""
    angle = odd_polynomial(slope, fit.ATAN)
    return select(rise > run, math.pi / 2 - angle, angle)


def atan(x: Node) -> Node:
    a = abs(x)
    return signed_as(_quadrant_angle(a, a.like(1), a.min(1) / a.max(1)), x)


def atan2(y: Node, x: Node) -> Node:
    rise, run = abs(y), abs(x)
    slope = select(rise.equals(run), select(rise > 0, 1, 0), rise.min(run) / rise.max(run))
    angle = _quadrant_angle(rise, run, slope)
    return signed_as(select(has_sign_bit(x), math.pi - angle, angle), y)


def _small_arcsine(x: Node) -> Node:
    """asin |x| up to 1/2, and beyond that half of acos |x|."""
    a = abs(x)
    return odd_polynomial(a.min((a * -0.5 + 0.5).op("sqrt")), fit.ASIN)


def asin(x: Node) -> Node:
    angle = _small_arcsine(x)
    return signed_as(select(abs(x) > 0.5, angle * -2 + math.pi / 2, angle), x)


def acos(x: Node) -> Node:
    angle = signed_as(_small_arcsine(x), x)
    return select(abs(x) > 0.5, angle * 2 + select(x < 0, math.pi, 0), math.pi / 2 - angle)


def _hyperbolic(a: Node, sign: int) -> Node:
    """(exp(a) + sign * exp(-a)) / 2, which is still finite a little after exp(a) is not."""
    grown = a.op("exp")
    return select(a > 80, (a - 2).op("exp") * (math.exp(2) / 2), grown * 0.5 + (0.5 * sign) / grown)


def sinh(x: Node) -> Node:
    return select(abs(x) < fit.SINH_LIMIT, odd_polynomial(x, fit.SINH), signed_as(_hyperbolic(abs(x), -1), x))


def _saturating(x: Node, limit: float, terms: Sequence[float]) -> Node:
    """s / sqrt(1 + s^2) for an odd polynomial s: accurate near 0, exactly 1 far from it, and without a branch."""
    x = clamp(x, limit)
    s = odd_polynomial(x, terms) + x
    return s / (s * s + 1).op("sqrt")


def _area(a: Node, excess: Node) -> Node:
    """An inverse hyperbolic function: log(1 + excess), or log(2a) where the excess might overflow."""
    return select(a > 2**16, a.op("log") + LN2, _log1p(excess))


def asinh(x: Node) -> Node:
    a, square = abs(x), x * x
    return signed_as(_area(a, a + square / ((square + 1).op("sqrt") + 1)), x)


def acosh(x: Node) -> Node:
    t = x.op("relu") - 1
    return _area(x, t + (t * t + t * 2).op("sqrt"))


def atanh(x: Node) -> Node:
    a = abs(x)
    return signed_as(_log1p(a * 2 / (1 - a)) * 0.5, x)


def erfc(x: Node) -> Node:
    a = abs(x).min(fit.ERFC_LIMIT)
    t = a / (a + 2)
    tail = (polynomial(t, fit.ERFC) * t - a * a).op("exp") * (1 - t)
    return select(x < 0, 2 - tail, tail)


def sigmoid(x: Node) -> Node:
    grown = x.min(20).op("exp")
    return grown / (grown + 1)


FUNCTIONS: dict[str, Callable[..., Node]] = {
    **{f.__name__: f for f in (exp2, expm1, log2, cbrt, tan, atan, atan2, asin, acos)},
    **{f.__name__: f for f in (sinh, asinh, acosh, atanh, erfc, sigmoid)},
    "pow": power,
    "log1p": lambda x: signed_as(_log1p(x), x),
    "log10": lambda x: x.op("log") * (1 / math.log(10)),
    "sin": lambda x: _wave(x, _sine),
    "cos": lambda x: _wave(x, _cosine),
    "cosh": lambda x: _hyperbolic(abs(x), 1),
    "tanh": lambda x: _saturating(x, fit.TANH_LIMIT, fit.TANH),
    "erf": lambda x: _saturating(x, fit.ERF_LIMIT, fit.ERF),
    "copysign": lambda x, y: signed_as(abs(x), y),
    "sign": lambda x: select(x > 0, 1, select(x < 0, -1, 0)),
}

SHORT_FUNCTIONS: dict[str, Callable[..., Node]] = {
    "exp2": lambda x: (x * LN2).op("exp"),
    "log2": lambda x: x.op("log") * (1 / LN2),
    "tanh": lambda x: _saturating(x, fit.TANH_LIMIT, fit.TANH_SHORT),
    "erf": lambda x: _saturating(x, fit.ERF_LIMIT, fit.ERF_SHORT),
}
"""Forms that are good enough for a result that is rounded to 16 bits."""
