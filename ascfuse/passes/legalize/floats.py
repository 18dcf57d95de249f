"""Chooses the type in which each float op runs: f32, unless an f16 instruction gives the same result."""

from __future__ import annotations

import math
from collections.abc import Sequence

from ascfuse.analysis.demands import ROUNDINGS
from ascfuse.dialects.asc.elementwise import MIRRORED
from ascfuse.passes.legalize.functions import FUNCTIONS, SHORT_FUNCTIONS, whole
from ascfuse.passes.legalize.holding import fits, held
from ascfuse.passes.legalize.nodes import Node, select
from ascfuse.passes.legalize.remainders import REMAINDERS
from ascfuse.target.numbers import rounded

PICKING = ("max", "min", "maxnum", "minnum", "relu", "abs", "select", "concat", "split")
"""The ops whose result is one of their operands, give or take its sign. Rounding may come before or after them."""
_ROUNDED_ONCE = ("add", "sub", "mul", "div", "sqrt")
"""The ops for which rounding to f32 and then to f16 is the same as rounding to f16."""


def common_type(args: Sequence[Node], rounded_to: str | None, choices: Sequence[str] = ("f16",)) -> str:
    """The narrowest type in which to pick among some floats, if the result is then rounded to `rounded_to`."""
    for dtype in choices:
        if all(fits(x, dtype) or (x.value is not None and rounded_to == dtype) for x in args):
            return dtype
    return "f32"


def float_op(kind: str, args: Sequence[Node], rounded_to: str | None, short: bool) -> Node:
    if kind in MIRRORED:
        return _compare(kind, *args)
    if kind in PICKING:
        dtype = common_type(args, rounded_to)
    else:
        dtype = common_type(args, None) if kind in _ROUNDED_ONCE and rounded_to == "f16" else "f32"
    x, *others = (held(arg, dtype) for arg in args)
    if kind in ("maxnum", "minnum"):
        return _ignoring_nan(kind[:3], x, others[0])
    if kind in ROUNDINGS:
        return whole(x, ROUNDINGS[kind])
    if kind in REMAINDERS:
        return REMAINDERS[kind](x, others[0], _exponent_span(*args))
    formula = (SHORT_FUNCTIONS if short else FUNCTIONS).get(kind)
    return formula(x, *others) if formula else x.op(kind, *others)


def float_select(mask: Node, a: Node, b: Node, rounded_to: str | None) -> Node:
    dtype = common_type((a, b), rounded_to, ("f16", "bf16") if rounded_to == "bf16" else ("f16",))
    a, b = held(a, dtype), held(b, dtype)
    return select(mask, a.bitcast("i16"), b.bitcast("i16")).bitcast(dtype) if dtype == "bf16" else select(mask, a, b)


def _compare(kind: str, x: Node, y: Node) -> Node:
    """A constant that the type lacks moves to the neighbour that gives the same answers."""
    dtype = "f16" if fits(x, "f16") and (y.value is not None or fits(y, "f16")) else "f32"
    if y.value is None or fits(y, dtype):
        return held(x, dtype).op(kind, held(y, dtype))
    if kind == "eq":
        return x.graph.constant(0, "i1")
    return held(x, dtype).op(kind, rounded(y.value, dtype, "ceil" if kind in ("lt", "ge") else "floor"))


def _ignoring_nan(kind: str, x: Node, y: Node) -> Node:
    if y.value is not None and not math.isnan(y.value):
        wins_tie = (kind == "max") == (math.copysign(1, y.value) > 0)
        return select(x.op(("g" if kind == "max" else "l") + ("t" if wins_tie else "e"), y), x, y)
    return select(x.equals(x), select(y.equals(y), x.op(kind, y), x), y)


def _exponent_span(x: Node, y: Node) -> int:
    """How far the exponent of x can be above that of y."""
    highest = 15 if fits(x, "f16") else 127
    lowest = max(math.frexp(y.value)[1] - 1, -126) if y.value else -24 if fits(y, "f16") else -126
    return highest - lowest
