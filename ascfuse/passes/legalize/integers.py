"""Integer arithmetic of any width, from the chip's i16 and i32 instructions.

Narrow results are wrapped, and an i64 is worked on as two halves, but only where the range of the value calls for it.
"""

from __future__ import annotations

from ascfuse.passes.legalize.holding import fits, held, is_exact_in
from ascfuse.passes.legalize.nodes import Node, select
from ascfuse.passes.legalize.numbers import LIMITS, Bounds, bounds_of, within
from ascfuse.target.numbers import wrapped


class Int:
    """A signed integer of some width. The operators wrap, and comparisons give masks."""

    def __init__(self, node: Node, bits: int) -> None:
        self.node, self.bits = node, bits
        self.value: int | None = None if node.value is None else int(node.value)

    @property
    def bounds(self) -> Bounds:
        return self.node.bounds if self.value is None else (self.value, self.value)

    @property
    def limits(self) -> Bounds:
        return -(2 ** (self.bits - 1)), 2 ** (self.bits - 1) - 1

    @property
    def is_long(self) -> bool:
        return self.node.dtype == "i64" and not within(self.bounds, LIMITS["i32"])

    def like(self, other: Int | int) -> Int:
        if isinstance(other, Int):
            return other
        value = wrapped(other, self.bits)
        return Int(self.node.graph.constant(value, "i32" if value == wrapped(value, 32) else "i64"), self.bits)

    def known(self, bounds: Bounds | None) -> Int:
        """Records a range, unless the value may have wrapped. If that makes the high half needless, it goes."""
        if not bounds or not within(bounds, self.limits):
            return self
        return Int(
            (self.word if self.is_long and within(bounds, LIMITS["i32"]) else self.node).known(bounds), self.bits
        )

    @property
    def word(self) -> Node:
        """The value in the type that instructions work on; of a long value, the low half."""
        if self.is_long:
            return self._half(0)
        return held(self.node, "i16" if self.bits <= 16 else "i32")

    @property
    def high(self) -> Node:
        return self._half(1).known((self.bounds[0] >> 32, self.bounds[1] >> 32)) if self.is_long else self.word >> 31

    def _half(self, which: int) -> Node:
        if self.value is not None:
            return self.node.graph.constant(self.value >> 32 * which, "i32")
        if self.node.kind == "pack":
            return self.node.args[which]
        return self.node.graph.make(("low", "high")[which], (self.node,), "i32")

    @staticmethod
    def of_halves(low: Node, high: Node) -> Int:
        if low.value is not None and high.value is not None:
            return Int(low, 64).like(high.value << 32 | low.value % 2**32)
        if high is low >> 31:
            return Int(low, 64)
        bounds = high.bounds[0] << 32, (high.bounds[1] + 1 << 32) - 1
        return Int(low.graph.make("pack", (low, high), "i64").known(bounds), 64)

    def resized(self, bits: int) -> Int:
        """Sign-extended, or wrapped."""
        result = Int(self.node, bits)
        if within(self.bounds, result.limits):
            return result
        word = self.word
        spare = (16 if word.dtype == "i16" else 32) - bits
        return Int((word << spare) >> spare, bits)

    def zero_extended(self, bits: int) -> Int:
        if self.bounds[0] >= 0:
            return Int(self.node, bits)
        if self.bits == 8 and self.node.dtype == "i8":
            return Int(self.node.convert("f16", unsigned=True).known((0, 255)), bits)
        return Int(self.node, bits) & 2**self.bits - 1

    def _apply(self, kind: str, other: Int) -> Int:
        bounds = bounds_of(kind, self.bounds, other.bounds, self.bits)
        assert bounds
        low = _word_op(kind, self.word, other.word)
        if self.bits < 64 or within(bounds, LIMITS["i32"]):
            return Int(low, max(self.bits, 16)).resized(self.bits).known(bounds)
        high = _word_op(kind, self.high, other.high)
        a, b = Int(self.word, 32), Int(other.word, 32)
        if kind == "add":
            high = select(Int(low, 32).below(b), high + 1, high)
        elif kind == "sub":
            high = select(a.below(b), high - 1, high)
        elif kind == "mul":
            high = a.high_product(b).word + a.word * other.high + self.high * b.word
        return Int.of_halves(low, high).known(bounds)

    def __add__(self, other: Int | int) -> Int:
        return self if self.like(other).value == 0 else self._apply("add", self.like(other))

    def __sub__(self, other: Int | int) -> Int:
        return self._apply("sub", self.like(other))

    def __mul__(self, other: Int | int) -> Int:
        factor = self.like(other).value
        if factor and factor > 0 and factor.bit_count() == 1:
            return self << factor.bit_length() - 1
        return self._apply("mul", self.like(other))

    def __and__(self, other: Int | int) -> Int:
        return self._apply("and", self.like(other))

    def __or__(self, other: Int | int) -> Int:
        return self._apply("or", self.like(other))

    def __xor__(self, other: Int | int) -> Int:
        return self._apply("xor", self.like(other))

    def __neg__(self) -> Int:
        return self.like(0) - self

    def __invert__(self) -> Int:
        result = Int.of_halves(~self.word, ~self.high) if self.is_long else Int(~self.word, self.bits)
        return result.known((~self.bounds[1], ~self.bounds[0]))

    def __lshift__(self, amount: int) -> Int:
        if not 0 < amount < self.bits:
            return self.like(0) if amount else self
        bounds = self.bounds[0] << amount, self.bounds[1] << amount
        low = self.word
        if self.bits < 64 or within(bounds, LIMITS["i32"]):
            return Int(low << amount, max(self.bits, 16)).resized(self.bits)
        if amount >= 32:
            return Int.of_halves(low.like(0), low << amount - 32).known(bounds)
        return Int.of_halves(low << amount, self.high << amount | low.op("shru", 32 - amount)).known(bounds)

    def __rshift__(self, amount: int) -> Int:
        amount = min(amount, self.bits - 1)
        if not self.is_long:
            return Int(self.word >> min(amount, 31), self.bits)
        bounds = self.bounds[0] >> amount, self.bounds[1] >> amount
        return self._long_shift("shr", amount).known(bounds)

    def shru(self, amount: int) -> Int:
        if not 0 < amount < self.bits:
            return self.like(0) if amount else self
        if self.bounds[0] >= 0:
            return self >> amount
        if self.bits == 64:
            return self._long_shift("shru", amount)
        word = self.word if self.bits >= 16 else self.word & 2**self.bits - 1
        return Int(word.op("shru", amount), self.bits)

    def _long_shift(self, kind: str, amount: int) -> Int:
        high = self.high
        if amount >= 32:
            return Int.of_halves(high.op(kind, amount - 32), high >> 31 if kind == "shr" else high.like(0))
        if not amount:
            return self
        return Int.of_halves(self.word.op("shru", amount) | high << 32 - amount, high.op(kind, amount))

    def high_product(self, other: Int) -> Int:
        """The high half of the unsigned product, from four products of half-words."""
        half = self.bits // 2
        if not half:
            return self.like(0)
        mask = 2**half - 1
        a0, a1, b0, b1 = self & mask, self.shru(half), other & mask, other.shru(half)
        middle = a1 * b0 + (a0 * b0).shru(half)
        carry = self.like(0) if b1.value == 0 else (a0 * b1 + (middle & mask)).shru(half)
        return a1 * b1 + middle.shru(half) + carry

    def equals(self, other: Int | int) -> Node:
        other = self.like(other)
        if self.bounds[1] < other.bounds[0] or other.bounds[1] < self.bounds[0]:
            return self.node.graph.constant(0, "i1")
        in_words = self.bits > 16 and self.node.dtype == other.node.dtype == "i32"
        if not in_words and (floats := self._as_floats(other)):
            return floats[0].equals(floats[1])
        if self.is_long or other.is_long:
            return self.word.equals(other.word) & self.high.equals(other.high)
        return self.word.equals(other.word)

    def has_bit(self, bit: int) -> Node:
        return ~(self & 1 << bit).equals(0)

    def __lt__(self, other: Int | int) -> Node:
        other = self.like(other)
        if self.bounds[1] < other.bounds[0] or self.bounds[0] >= other.bounds[1]:
            return self.node.graph.constant(self.bounds[1] < other.bounds[0], "i1")
        if floats := self._as_floats(other):
            return floats[0] < floats[1]
        if self.is_long or other.is_long:
            lower = Int(self.word, 32).below(Int(other.word, 32))
            return (Int(self.high, 32) < Int(other.high, 32)) | (self.high.equals(other.high) & lower)
        return ~self.word.max(other.word).equals(self.word)

    def _as_floats(self, other: Int) -> tuple[Node, Node] | None:
        """Floats that compare as the integers do. Rounding keeps order, so one of the two may be rounded."""
        a, b = self.node, other.node
        if "pack" in (a.kind, b.kind) or not (is_exact_in(a, "f32") or is_exact_in(b, "f32")):
            return None
        dtype = "f16" if fits(a, "f16") and fits(b, "f16") else "f32"
        return held(a, dtype), held(b, dtype)

    def below(self, other: Int) -> Node:
        """The unsigned less-than."""
        if other.value == 0 or (self.bounds[0] >= 0 and other.bounds[0] >= 0):
            return self.node.graph.constant(0, "i1") if other.value == 0 else self < other
        return self.flipped() < other.flipped()

    def flipped(self) -> Int:
        """With the top bit inverted, which turns unsigned order into signed order and back."""
        return Int.of_halves(self.word, self.high + -(2**31)) if self.bits == 64 else self + self.limits[0]

    def extreme(self, kind: str, other: Int) -> Int:
        """The max or the min."""
        if not (self.is_long or other.is_long):
            return Int(self.word.op(kind, other.word), self.bits)
        a, b = (other, self) if kind == "max" else (self, other)
        return choose(self < other, a, b).known(bounds_of(kind, self.bounds, other.bounds, self.bits))


def choose(mask: Node, a: Int, b: Int) -> Int:
    if not (a.is_long or b.is_long):
        return Int(select(mask, a.word, b.word), a.bits)
    bounds = min(a.bounds[0], b.bounds[0]), max(a.bounds[1], b.bounds[1])
    return Int.of_halves(select(mask, a.word, b.word), select(mask, a.high, b.high)).known(bounds)


def _word_op(kind: str, a: Node, b: Node) -> Node:
    return (a | b) - (a & b) if kind == "xor" else a.op(kind, b)
