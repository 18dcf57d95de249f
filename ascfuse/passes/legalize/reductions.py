"""Rewrites every reduction into sums, products, maxima and minima of f32, f16 and i32."""

from __future__ import annotations

import math

from ascfuse.passes.legalize.holding import LegalGraph, fits, held, is_exact_in
from ascfuse.passes.legalize.integer_ops import shift_left, shift_right, trailing_zeros
from ascfuse.passes.legalize.integers import Int, choose
from ascfuse.passes.legalize.nodes import Node, select
from ascfuse.sizes import at_most, bounds, product

MAX_DYNAMIC_TERMS = 2**28
"""The most terms of an i64 sum whose length is dynamic. The fewer there are, the wider its limbs can be."""


def _logarithm(bit: int) -> int:
    """log(1 + 2^bit) modulo 2^64, by its series."""
    return sum(-((-(2**bit)) ** n) // (n & -n) * pow(n // (n & -n), -1, 2**64) for n in range(1, 40))


class Reducer:
    """Reduces values over some axes."""

    def __init__(self, graph: LegalGraph, over: tuple[str, ...]) -> None:
        self.graph, self.over = graph, over
        self.count = product(graph.sizes[axis] for axis in over)

    def _reduce(self, kind: str, x: Node) -> Node:
        full = self.graph.broadcast(x, x.axes + tuple(axis for axis in self.over if axis not in x.axes))
        kept = tuple(axis for axis in x.axes if axis not in self.over)
        return self.graph.node("reduce", (full,), x.dtype, kept, (kind, self.over))

    def floats(self, kind: str, x: Node) -> Node:
        if kind == "mean":
            return self.floats("sum", x) / self.graph.size(self.count, "f32")
        x = held(x, "f16" if kind not in ("sum", "prod") and fits(x, "f16") else "f32")
        if kind.startswith("arg"):
            return self._first(x.equals(self._reduce(kind[3:], x)) | ~x.equals(x))
        if kind == "sum" and not (x.kind in ("exp", "abs") or (x.kind == "mul" and x.args[0] is x.args[1])):
            return self._reduce(kind, x) + 0.0  # the instruction's sum of nothing but -0.0 is -0.0
        return self._reduce(kind, x)

    def truths(self, kind: str, x: Node) -> Node:
        """`any` or `all`, of a value that is 0 or 1."""
        return self._reduce("max" if kind == "any" else "min", held(x, "f16")) > 0

    def integers(self, kind: str, x: Int) -> Int:
        if kind.startswith("arg"):
            return Int(self._first(x.equals(self._extreme(kind[3:], x, empty_matters=False))), 32)
        if kind in ("max", "min"):
            return self._extreme(kind, x, empty_matters=not at_most(1, self.count))
        return self._sum(x) if kind == "sum" else self._product(x)

    def _first(self, mask: Node) -> Node:
        """The first position at which a mask is set."""
        last = self.graph.limit(self.count, "the number of elements under an argmax or argmin") - 1
        position = self.graph.constant(0, "i32")
        if last <= 0:
            return position
        for axis in self.over:
            position = position * self.graph.size(self.graph.sizes[axis], "i32") + self.graph.index(axis)
        position = position.known((0, last))
        if is_exact_in(position, "f32"):
            position = held(position, "f32")
        elif last <= 2**30:  # the chip finds the least float faster, and normal floats are ordered as their bits are
            least = self._reduce("min", select(mask, (position + 2**23).bitcast("f32"), math.inf))
            return (least.bitcast("i32") - 2**23).min(last).known((0, last))
        return self._reduce("min", select(mask, position, last)).min(last).known((0, last))

    def _extreme(self, kind: str, x: Int, empty_matters: bool) -> Int:
        if x.is_long:  # the best high half, then the best low half that goes with it
            high, low = self._reduce(kind, x.high), Int(x.word, 32).flipped()
            rivals = select(x.high.equals(high), low.word, low.limits[kind == "min"])
            return Int.of_halves(Int(self._reduce(kind, rivals), 32).flipped().word, high)
        dtype = "f16" if fits(x.node, "f16") else "f32" if is_exact_in(x.node, "f32") else "i32"
        best = self._reduce(kind, held(x.node, dtype))
        if not empty_matters:
            return Int(best.known(x.bounds), x.bits)
        filled = self.graph.size(self.count, "f32") > 0
        some = Int(held(best, "i32").max(x.bounds[0]).min(x.bounds[1]), x.bits)
        return choose(filled, some, x.like(x.limits[kind == "min"]))

    def _word_sum(self, x: Node, count: float) -> Int:
        """The sum modulo 2^32. The chip adds up f32 faster, so that is used while it is exact."""
        low, high = (limit * count if limit else 0 for limit in (min(x.bounds[0], 0), max(x.bounds[1], 0)))
        total = self._reduce("sum", held(x, "f32" if max(-low, high) < 2**24 else "i32"))
        return Int(total, 32).known((low, high))

    def _sum(self, x: Int) -> Int:
        if x.bits < 64:
            return self._word_sum(x.node, bounds(self.count)[1]).resized(x.bits)
        reach = max(-x.bounds[0], x.bounds[1], 1)
        most = max(MAX_DYNAMIC_TERMS, (2**31 - 1) // reach)
        count = self.graph.limit(self.count, "the number of terms in an i64 sum", most)
        if reach * count < 2**31:
            return self._word_sum(x.node, count).resized(64)
        # The high halves may wrap. The low halves are cut into limbs so narrow that their sums cannot.
        width = 32 - max(count - 1, 1).bit_length()
        low = Int(x.word, 32)
        total = self._word_sum(x.high, count).resized(64) << 32 if x.high.value != 0 else x.like(0)
        for start in range(0, 32, width):
            if (limb := low.shru(start) & 2**width - 1).value != 0:
                total += self._word_sum(limb.node, count).zero_extended(64) << start
        return total

    def _product(self, x: Int) -> Int:
        reach = max(-x.bounds[0], x.bounds[1])
        if x.bits == 64 and reach > 1 and math.log2(reach) * bounds(self.count)[1] >= 31:
            return self._long_product(x)
        return Int(self._reduce("prod", held(x.node, "i32")), 32).resized(x.bits)

    def _long_product(self, x: Int) -> Int:
        """A product modulo 2^64, from sums alone. Each factor is a sign, a power of two and a number 4k + 1.

        Those last have logarithms modulo 2^64, which add. Multiplying by 1 + 2^bit clears a bit and leaves the lower
        ones, until what is left is so near 1 that its logarithm is itself less 1. The exponential runs that backward.
        """
        twos = trailing_zeros(x)
        odd = shift_right(x, twos) | 1
        negative = odd.has_bit(1)
        odd, logarithm = choose(negative, -odd, odd), x.like(0)
        steps = {bit: _logarithm(bit) for bit in range(2, 33)}
        for bit, step in steps.items():
            logarithm = logarithm + choose(odd.has_bit(bit), x.like(-step), x.like(0))
            odd = choose(odd.has_bit(bit), odd + (odd << bit), odd)
        logarithm, result = self._sum(logarithm + odd - 1), x.like(1)
        for bit, step in steps.items():
            result = choose(logarithm.has_bit(bit), result + (result << bit), result)
            logarithm = choose(logarithm.has_bit(bit), logarithm - step, logarithm)
        result, twos = result * (logarithm + 1), self._sum(twos)
        result = choose(self._sum(Int(negative, 64)).has_bit(0), -result, result)
        return choose(twos < 64, shift_left(result, twos), x.like(0))
