"""Rewrites of the source graph into fewer kinds of op, and into forms that take fewer instructions.

A rule may change the last bits of a float, unless the value is `sharp`. It keeps NaN, infinities and signed zeros.
"""

from __future__ import annotations

import math
from collections.abc import Callable

from ascfuse.analysis.demands import ROUNDINGS, Demand
from ascfuse.dialects.asc import BITS, FLOATS, dtype_of
from ascfuse.dialects.asc.elementwise import MIRRORED
from ascfuse.passes.legalize import coefficients
from ascfuse.passes.legalize.functions import polynomial
from ascfuse.passes.legalize.nodes import Graph, Node, select
from ascfuse.passes.legalize.numbers import LIMITS
from ascfuse.sizes import product
from ascfuse.target.numbers import rounded

F16_OVERFLOW = 65520
REAL = "f64"
MAX_UNROLLED_POWER = 16


def narrow(x: Node, dtype: str) -> Node:
    """A float rounded to a type. All are computed as f32, so rounding to that matters for constants alone."""
    if x.value is not None:
        return x.like(rounded(x.value, dtype))
    return x if BITS[dtype] > 16 else x.graph.make("narrow", (x,), REAL, dtype)


def _factored(x: Node) -> tuple[Node, float]:
    """A value as something times a constant."""
    return (x.args[0], x.args[1].value) if x.kind == "mul" and x.args[1].value is not None else (x, 1.0)


def _is_moderate(factor: float) -> bool:
    return 2.0**-60 <= abs(factor) <= 2.0**60


def _is_power_of_two(factor: float) -> bool:
    return abs(math.frexp(factor)[0]) == 0.5


def _never_nan(x: Node) -> bool:
    if x.kind == "select":  # a comparison that holds has no NaN operand
        mask, a, b = x.args
        return mask.kind in MIRRORED and a in mask.args and b.value is not None and not math.isnan(b.value)
    return x.dtype != REAL or x.kind == "float" or (x.value is not None and not math.isnan(x.value))


def _has_reciprocal(x: Node) -> bool:
    """Whether x is never so close to 0, without being 0, that 1 / x overflows."""
    if x.kind == "reduce" and x.attr[0] == "sum" and x.args[0].kind == "exp" and x.args[0].args[0].kind == "sub":
        value, peak = x.args[0].args[0].args  # if the peak is the values' own, one of the terms is 1
        return peak.kind == "reduce" and peak.attr == ("max", x.attr[1]) and peak.args[0] is value
    if x.kind in ("add", "max") and (constant := x.args[1].value) is not None:
        return _is_moderate(constant) and (x.kind == "add" or constant > 0)
    return x.kind in ("sqrt", "size", "float") or (x.kind in ("load", "gather") and x.attr[1] == "f16")


def _is_modulo(mask: Node, moved: Node, rest: Node) -> bool:
    """Whether a select adds the divisor to a remainder of the other sign, as exporters spell Python's %."""
    y = rest.args[1]
    opposed = rest < 0 if y.value is not None and y.value > 0 else (y < 0).op("xor", rest < 0)
    return moved is rest + y and mask is ~rest.equals(0) & opposed


class Peepholes:
    """Makes the nodes of a source graph. The rule for a kind of op is the method `_on_<kind>`."""

    def __init__(self, graph: Graph) -> None:
        self.graph = graph
        self.demand = Demand(1, False, False)
        """What is asked of the op being read."""
        self.shared: set[Node] = set()
        """The nodes with several users, which stay even if one user is rewritten to do without."""

    def op(self, kind: str, *args: Node, dtype: str | None = None) -> Node:
        rule: Callable[..., Node | None] | None = getattr(self, f"_on_{kind}", None)
        if rule and (node := rule(*args)):
            return node
        short = self.demand.coarse and not self.demand.sharp and kind in ("tanh", "erf", "exp2", "log2")
        return self.graph.make(kind, args, dtype or args[-1].dtype, "short" if short else None)

    def cast(self, x: Node, dtype: str, unsigned: bool) -> Node:
        if x.dtype == REAL:
            return narrow(x, dtype) if dtype in FLOATS else self._to_integer(x, dtype, unsigned)
        if x.value is not None:
            value = x.value % 2 ** BITS[x.dtype] if unsigned else -x.value if x.dtype == "i1" else x.value
            return (
                self.graph.constant(rounded(value, dtype), REAL)
                if dtype in FLOATS
                else self.graph.constant(value, dtype)
            )
        if dtype not in FLOATS:
            return x if x.dtype == dtype else self.graph.make("resize", (x,), dtype, unsigned)
        if x.kind == "size" and x.dtype == "i64":
            return narrow(self.graph.node("size", (), REAL, (), x.attr), dtype)
        return narrow(self.graph.make("float", (x,), REAL, unsigned), dtype)

    def _to_integer(self, x: Node, dtype: str, unsigned: bool) -> Node:
        """`Cast` rounds and saturates by itself, and rounding commutes with a clamp to whole bounds."""
        low, high = (0, 2 ** BITS[dtype] - 1) if unsigned else LIMITS[dtype]
        saturates = dtype == "i8" or (dtype != "i1" and not unsigned)
        clamps: list[tuple[str, Node, bool]] = []
        mode = None
        for _ in range(3):
            if x.kind in ROUNDINGS and not mode:
                mode, x = ROUNDINGS[x.kind], x.args[0]
            elif x.kind in ("max", "min", "maxnum", "minnum") and (bound := x.args[1].value) is not None:
                is_implied = saturates and (bound <= low if x.kind.startswith("max") else bound >= high)
                if is_implied or bound.is_integer():
                    clamps.append((x.kind, x.args[1], is_implied))
                    x = x.args[0]
        is_narrower = not all(is_implied for _, _, is_implied in clamps)  # than the type, and may leave out 0
        for kind, bound, is_implied in reversed(clamps):
            if not is_implied or (is_narrower and kind.endswith("num")):
                x = x.op(kind, bound)
        return self.graph.make("whole", (x,), dtype, (mode or "trunc", unsigned))

    def _scaled(self, x: Node, factor: float) -> Node:
        """x * factor, in the multiplication or division that makes x if there is one."""
        base, inner = _factored(x)
        top = x.args[0].value if x.kind == "div" and x not in self.shared else None
        inner = inner if top is None else top
        # With a factor below 1, one order could overflow or underflow where the other does not.
        grows = min(abs(inner), abs(factor)) >= 1 and (_is_power_of_two(inner) or _is_power_of_two(factor))
        exact = abs(factor) == 1 or (top is None and (abs(inner) == 1 or grows))
        if not (_is_moderate(inner) and _is_moderate(factor) and (exact or not self.demand.sharp)):
            return x * factor
        return base * (inner * factor) if top is None else (top * factor) / x.args[1]

    def _on_mul(self, x: Node, y: Node) -> Node | None:
        if x.dtype != REAL:
            return None
        for a, b in ((x, y), (y, x)):
            if b.value is not None:
                return self._scaled(a, b.value)
        for a, b in ((x, y), (y, x)):
            # a * (c / d) is one division, if c cancels and the quotient is not worked out on fewer elements.
            if b.kind == "div" and b.args[0].value is not None and b not in self.shared and not self.demand.sharp:
                top, bottom = b.args[0].value, b.args[1]
                if (top == 1 or top * _factored(a)[1] == 1) and set(a.axes) <= set(bottom.axes):
                    return (a if top == 1 else _factored(a)[0]) / bottom
        return None

    def _on_div(self, x: Node, y: Node) -> Node | None:
        if x.dtype != REAL or x.value is not None:
            return None
        # PyTorch divides a sum by its true count, which its exporter rounds to the sum's type.
        is_sum = x.kind == "reduce" and x.attr[0] == "sum"
        if is_sum and y.kind == "narrow" and y.args[0].kind == "size":
            y = y.args[0]
            return x * (1 / y) if x.axes and not self.demand.sharp else x / y
        if is_sum and y.value == math.inf:
            count = product(self.graph.sizes[axis] for axis in x.attr[1])
            is_f16 = dtype_of(self.graph.at.results[0]) == "f16"
            if is_f16 and isinstance(count, int) and count >= F16_OVERFLOW:
                return x / count
        if y.value is not None:
            worthwhile = not self.demand.sharp and x.kind != "reduce"
            inverts = _is_moderate(y.value) and (worthwhile or _is_power_of_two(y.value))
            return self._scaled(x, 1 / y.value) if inverts else None
        return x * (1 / y) if set(y.axes) < set(x.axes) and _has_reciprocal(y) and not self.demand.sharp else None

    def _on_add(self, x: Node, y: Node) -> Node | None:
        if x.dtype != REAL:
            return None
        for a, b in ((x, y), (y, x)):
            if b.value == 1 and a.kind in ("tanh", "erf") and a not in self.shared and not self.demand.sharp:
                return self._one_plus(a.kind, a.args[0])
            if _factored(a)[1] == -1:
                return b - a.args[0]
        return None

    def _one_plus(self, kind: str, x: Node) -> Node:
        """1 + tanh(x) or 1 + erf(x), as twice a sigmoid. That is shorter, and nothing cancels."""
        if kind == "tanh":
            return 2 / (self._scaled(x, -2).op("exp") + 1)
        base, factor = _factored(x) if 0.25 <= abs(_factored(x)[1]) <= 4 else (x, 1.0)
        terms = coefficients.ERF_LOGIT_SHORT if self.demand.coarse else coefficients.ERF_LOGIT
        logit = polynomial(base * base, [-c * factor ** (2 * n + 1) for n, c in enumerate(terms)]) * base
        return 2 / (logit.op("exp") + 1)

    def _on_sub(self, x: Node, y: Node) -> Node | None:
        base, factor = _factored(y)
        if x.dtype == REAL and base is not y and (factor == -1 or y not in self.shared) and x is not y:
            return x + base * -factor
        return None

    def _on_select(self, mask: Node, a: Node, b: Node) -> Node:
        if mask.kind == "not":
            mask, a, b = mask.args[0], b, a
        if b.kind == "rem" and b.dtype != REAL and _is_modulo(mask, a, b):
            return b.args[0].op("mod", b.args[1])
        if mask.kind in ("lt", "le", "gt", "ge") and mask.args in ((a, b), (b, a)) and a.dtype != "i1":
            relation = mask.kind if mask.args[0] is a else MIRRORED[mask.kind]
            kind, on_tie = "max" if relation[0] == "g" else "min", a if relation[1] == "e" else b
            constant = a if a.value is not None else b
            if a.dtype != REAL:
                return self.op(kind, a, b)
            if constant.value is not None and not math.isnan(constant.value):
                wins_tie = (kind == "max") == (math.copysign(1, constant.value) > 0)
                if constant.value or wins_tie == (on_tie is constant):
                    return self.op(kind if _never_nan(a) else f"{kind}num", a, b)
        return select(mask, a, b)

    def _on_max(self, x: Node, y: Node) -> Node | None:
        for a, b in ((x, y), (y, x)):
            if b.dtype == REAL and b.value == 0 and math.copysign(1, b.value) > 0:
                return a.op("relu")
        return None

    def _on_maxnum(self, x: Node, y: Node, kind: str = "max") -> Node:
        x, y = (y, x) if x.value is not None else (x, y)
        settled = x.kind in ("maxnum", "minnum") and _never_nan(x.args[1])
        return self.op(kind, x, y) if (settled or _never_nan(x)) and _never_nan(y) else x.op(f"{kind}num", y)

    def _on_minnum(self, x: Node, y: Node) -> Node:
        return self._on_maxnum(x, y, "min")

    def _on_pow(self, x: Node, y: Node) -> Node | None:
        if y.value in (0.5, -0.5):  # as PyTorch does, though C's pow differs at -0 and -inf
            return self.op("sqrt" if y.value > 0 else "rsqrt", x)
        if x.value == 2 and x.dtype == REAL and y.dtype == REAL and y.value is None:
            return self.op("exp2", y)  # which is exact at whole numbers
        if y.value is None or not float(y.value).is_integer() or abs(y.value) > MAX_UNROLLED_POWER:
            return None
        result, square = x.like(1), x if y.value >= 0 else 1 / x
        for bit in reversed(f"{abs(int(y.value)):b}"):
            result, square = result * square if bit == "1" else result, square * square
        return result

    def _on_powi(self, x: Node, n: Node) -> Node | None:
        return self._on_pow(x, n) if x.dtype == REAL and n.dtype != "i1" else None

    def _on_neg(self, x: Node) -> Node:
        return self._scaled(x, -1) if x.dtype == REAL else x * -1

    def _on_reciprocal(self, x: Node) -> Node:
        return 1 / x

    def _on_rsqrt(self, x: Node) -> Node:
        return 1 / x.op("sqrt")

    def _on_gelu(self, x: Node) -> Node:
        return self.op("mul", x, self._scaled(self._one_plus("erf", x * math.sqrt(0.5)), 0.5))

    def _on_fma(self, x: Node, y: Node, z: Node) -> Node:
        return x * y + z

    def _on_axpy(self, x: Node, y: Node, z: Node) -> Node:
        return x + y * z

    def _on_clip(self, x: Node, low: Node, high: Node) -> Node:
        return self.op("max", x, low).min(high)

    def _on_relu(self, x: Node) -> Node | None:
        return None if x.dtype == REAL else x.max(0)

    def _on_leaky_relu(self, x: Node, slope: Node) -> Node:
        return select(x > 0, x, x * slope)

    def _on_masked_fill(self, x: Node, mask: Node, value: Node) -> Node:
        return select(mask, value, x)

    def _on_ne(self, x: Node, y: Node) -> Node:
        return ~x.equals(y)

    def _on_xor(self, x: Node, y: Node) -> Node | None:
        return ~x if y.value == (1 if y.dtype == "i1" else -1) else None

    def _on_isnan(self, x: Node) -> Node:
        return ~x.equals(x)

    def _on_isinf(self, x: Node) -> Node:
        return abs(x).equals(math.inf)

    def _on_isfinite(self, x: Node) -> Node:
        return abs(x) < math.inf

    def _on_logical_not(self, x: Node) -> Node:
        return x.equals(0)

    def _on_logical_and(self, x: Node, y: Node) -> Node:
        return ~(x.equals(0) | y.equals(0))

    def _on_logical_or(self, x: Node, y: Node) -> Node:
        return ~(x.equals(0) & y.equals(0))
