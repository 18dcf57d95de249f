"""The integer ops, written over `Int`. Each is exact over the whole range of every width."""

from __future__ import annotations

import operator
from collections.abc import Callable

from ascfuse.passes.legalize.holding import held, is_exact_in
from ascfuse.passes.legalize.integers import Int, choose
from ascfuse.passes.legalize.nodes import Node, select

QUOTIENT_BITS = 21
"""The bits of a quotient that one f32 division gets right, with room to spare."""


def _float(x: Int) -> Node:
    return held(x.node, "f32")


def _magnitude(x: Int) -> int:
    return max(-x.bounds[0], x.bounds[1])


def _estimate(x: Int, y: Int, mode: str, reach: int) -> Int:
    """Roughly x / y, which is known to be within `reach` of 0."""
    quotient = _float(x) * (1 / y.value) if y.value else _float(x) / _float(y)
    whole = quotient.convert("i64" if reach >= 2**31 and x.bits == 64 else "i32", mode)
    return Int(whole, x.bits).known((-reach, reach))


def divide(x: Int, y: Int, mode: str) -> tuple[Int, Int]:
    """The quotient, rounded by `mode` ("trunc" or "floor"), and the remainder."""
    if x.bits < 32:
        quotient, remainder = divide(x.resized(32), y.resized(32), mode)
        return quotient.resized(x.bits), remainder.resized(x.bits)
    if y.value == 0:  # it has no meaning
        return y, y
    positive = y.bounds[0] >= 0
    mode = "floor" if positive and x.bounds[0] >= 0 else mode
    if y.value and y.value > 0 and y.value.bit_count() == 1:
        shift = y.value.bit_length() - 1
        if mode == "floor":
            return x >> shift, x & y.value - 1
        quotient = x + (x >> x.bits - 1 & y.value - 1) >> shift
        return quotient, (x - (quotient << shift)).known((1 - y.value, y.value - 1))
    reach, most = _magnitude(x) // max(y.bounds[0], -y.bounds[1], 1) + 1, max(_magnitude(y) - 1, 0)
    if is_exact_in(x.node, "f32") and is_exact_in(y.node, "f32"):
        quotient = Int((_float(x) / _float(y)).convert("i32", mode), x.bits).known((-reach, reach))
        remainder = x - quotient * y
    else:
        quotient, remainder = _long_division(x, y, mode, reach)
    natural = positive and mode == "floor"
    quotient = quotient.known((0 if natural and x.bounds[0] >= 0 else -reach, reach))
    return quotient, remainder.known((0 if natural else -most, most))


def _long_division(x: Int, y: Int, mode: str, reach: int) -> tuple[Int, Int]:
    """Divides what is left again and again in f32. Products may wrap, since what they leave is small."""
    quotient, remainder = x.like(0), x
    while True:
        last = reach < 2**QUOTIENT_BITS
        step = _estimate(remainder, y, "rint" if last else "trunc", reach + (reach >> QUOTIENT_BITS) + 1)
        quotient, remainder = quotient + step, remainder - step * y
        if last:
            break
        reach = (reach >> QUOTIENT_BITS) + 2
    remainder = remainder.known((-_magnitude(y), _magnitude(y)))
    if mode == "floor" and y.bounds[0] >= 0:
        step = remainder >> x.bits - 1
    else:
        opposed = _float(remainder) * _float(y) < 0
        if mode == "floor":
            step = Int(select(opposed, -1, 0, "i32"), x.bits)
        else:
            step = Int(select(_float(remainder) * _float(x) < 0, select(opposed, -1, 1, "i32"), 0), x.bits)
    return quotient + step, remainder - step * y


def divide_unsigned(x: Int, y: Int) -> tuple[Int, Int]:
    if x.bits < 32:
        quotient, remainder = divide(x.zero_extended(32), y.zero_extended(32), "floor")
        return quotient.resized(x.bits), remainder.resized(x.bits)
    if x.bounds[0] >= 0 and y.bounds[0] >= 0:
        return divide(x, y, "floor")
    # Half of x is not negative, and twice its quotient is at most 1 short. A negative y goes into x once at most.
    quotient = choose(y < 0, x.like(0), divide(x.shru(1), y.extreme("max", y.like(1)), "floor")[0] << 1)
    remainder = x - quotient * y
    done = remainder.below(y)
    return choose(done, quotient, quotient + 1), choose(done, remainder, remainder - y)


def _rounded_up(quotient: Int, remainder: Int) -> Int:
    return choose(remainder.equals(0), quotient, quotient + 1)


def _shift(by: Callable[[Int, int], Int]) -> Callable[[Int, Int], Int]:
    """Shifts each lane by its own amount: one fixed shift for each bit of the amount."""

    def shift(x: Int, amount: Int) -> Int:
        if amount.value is not None:
            return by(x, amount.value % 2**x.bits)
        for bit in range((x.bits - 1).bit_length()):
            if amount.bounds[0] < 0 or amount.bounds[1] >> bit:
                x = choose(amount.has_bit(bit), by(x, 1 << bit), x)
        return x

    return shift


shift_left, shift_right = _shift(Int.__lshift__), _shift(Int.__rshift__)


def _high_product(x: Int, y: Int) -> Int:
    return x.high_product(y) - (x >> x.bits - 1 & y) - (y >> x.bits - 1 & x)


def _ones(x: Int) -> Int:
    """Adds neighbouring bits, then pairs, then nibbles; a multiplication adds the bytes."""
    if x.bits == 64:
        return (_ones(Int(x.word, 32)) + _ones(Int(x.high, 32))).resized(64)
    y = x.zero_extended(32) if x.bits < 32 else x
    y = y - (y.shru(1) & 0x55555555)
    y = (y & 0x33333333) + (y.shru(2) & 0x33333333)
    return ((y + y.shru(4) & 0x0F0F0F0F) * 0x01010101).shru(24).known((0, 32)).resized(x.bits)


def _leading_zeros(x: Int) -> Int:
    for bit in range((x.bits - 1).bit_length()):
        x = x | x.shru(1 << bit)
    return _ones(~x)


def trailing_zeros(x: Int) -> Int:
    return _ones(~x & x - 1)


def _power(x: Int, n: Int) -> Int:
    """By squaring. A negative power is 0, but for 1 and -1.

    From the highest bit down: the squares of `x` alone would all stay in UB around any loop that `x` lacks.
    """
    result = x.like(1)
    for bit in reversed(range((n.bounds[1] if n.bounds[0] >= 0 else max(n.bounds[1], 1)).bit_length())):
        result = result * result
        result = choose(n.has_bit(bit), result * x, result)
    return choose((n < 0) & ~(x.equals(1) | x.equals(-1)), x.like(0), result)


def _absolute(x: Int) -> Int:
    result = choose(x < 0, -x, x) if x.is_long else x.extreme("max", -x)
    return result.known((0, _magnitude(x)))


def _pack(low: Int, high: Int) -> Int:
    return high.resized(2 * low.bits) << low.bits | low.zero_extended(2 * low.bits)


INTEGER_OPS: dict[str, Callable[..., Int | Node]] = {
    **{kind: getattr(operator, f"__{kind}__") for kind in ("add", "sub", "mul", "and", "or", "xor", "lt")},
    "not": Int.__invert__,
    "abs": _absolute,
    "sign": lambda x: x.extreme("max", x.like(-1)).extreme("min", x.like(min(1, x.limits[1]))),
    "max": lambda x, y: x.extreme("max", y),
    "min": lambda x, y: x.extreme("min", y),
    "maxu": lambda x, y: x.flipped().extreme("max", y.flipped()).flipped(),
    "minu": lambda x, y: x.flipped().extreme("min", y.flipped()).flipped(),
    "div": lambda x, y: divide(x, y, "trunc")[0],
    "rem": lambda x, y: divide(x, y, "trunc")[1],
    "floordiv": lambda x, y: divide(x, y, "floor")[0],
    "mod": lambda x, y: divide(x, y, "floor")[1],
    "ceildiv": lambda x, y: _rounded_up(*divide(x, y, "floor")),
    "divu": lambda x, y: divide_unsigned(x, y)[0],
    "remu": lambda x, y: divide_unsigned(x, y)[1],
    "ceildivu": lambda x, y: _rounded_up(*divide_unsigned(x, y)),
    "mulhi": _high_product,
    "mulhiu": Int.high_product,
    "shl": shift_left,
    "shr": shift_right,
    "shru": _shift(Int.shru),
    "ctpop": _ones,
    "ctlz": _leading_zeros,
    "cttz": trailing_zeros,
    "powi": _power,
    "eq": Int.equals,
    "gt": lambda x, y: y < x,
    "le": lambda x, y: ~(y < x),
    "ge": lambda x, y: ~(x < y),
    "ltu": Int.below,
    "gtu": lambda x, y: y.below(x),
    "leu": lambda x, y: ~y.below(x),
    "geu": lambda x, y: ~x.below(y),
    "low": lambda x: x.resized(x.bits // 2),
    "high": lambda x: (x >> x.bits // 2).resized(x.bits // 2),
    "pack": _pack,
}
