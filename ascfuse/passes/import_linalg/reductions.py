"""Finds the reductions in a body that carries values from one point to the next.

The elements are reduced on their own. The body is then applied once more, to that and the init.
"""

from __future__ import annotations

import itertools
import math
import operator
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

from ascfuse.dialects.asc import BITS, FLOATS
from ascfuse.errors import Error
from ascfuse.passes.import_linalg.axes import Dim, coordinate, extent, leaves
from ascfuse.passes.import_linalg.nodes import CUBE_KINDS, Graph, Node
from ascfuse.sizes import at_most, le

_ON_BOOLEANS = {"add": "xor", "sub": "xor", "mul": "and", "maxu": "or", "minu": "and", "max": "and", "min": "or"}
_COMBINERS = ("add", "mul", "and", "or", "xor", "maxu", "minu", "max", "min")

_ORDER_OPS: dict[str, Callable[..., float]] = {
    **{kind: getattr(operator, kind) for kind in ("eq", "ne", "lt", "le", "gt", "ge", "xor")},
    "ltu": lambda a, b: a % 256 < b % 256,
    "leu": lambda a, b: a % 256 <= b % 256,
    "gtu": lambda a, b: a % 256 > b % 256,
    "geu": lambda a, b: a % 256 >= b % 256,
    "maxu": lambda a, b: a if a % 256 > b % 256 else b,
    "minu": lambda a, b: a if a % 256 < b % 256 else b,
    "and": operator.and_,
    "or": operator.or_,
    "not": operator.not_,
    "isnan": math.isnan,
    "select": lambda condition, a, b: a if condition else b,
    "max": lambda a, b: a if math.isnan(a) or a > b else b,
    "min": lambda a, b: a if math.isnan(a) or a < b else b,
    "maxnum": lambda a, b: a if math.isnan(b) or a > b else b,
    "minnum": lambda a, b: a if math.isnan(b) or a < b else b,
}
"""Ops that see only how their operands are ordered. A few trials therefore tell all that such a body does."""

_POSITIONS = ((3, 4), (4, 3), (3, -4), (-4, 3))
"""Trials for an argmax: the position that is carried, and the one that comes with the new element."""
_CHOICES = {
    (3, 4, 3, -4): "first",
    (4, 3, -4, 3): "last",
    **{tuple(_ORDER_OPS[kind](*pair) for pair in _POSITIONS): kind for kind in ("min", "max", "minu", "maxu")},
}
"""What a body does with two positions, by the outcomes of those trials."""

MAX_COMBINER = 64
"""The most ops that may depend on the carried values."""


class _Extreme(NamedTuple):
    """A carried value that keeps the greatest or the least element."""

    kind: str
    element: Node
    skips_nan: bool
    is_unsigned: bool

    @property
    def combiner(self) -> str:
        return self.kind + "u" * self.is_unsigned


def dependents(carried: Sequence[Node], body: Sequence[Node]) -> dict[Node, None]:
    """The carried values and the nodes that depend on them, in order."""
    found = dict.fromkeys(carried)
    for node in body:
        if any(operand in found for operand in node.operands):
            found[node] = None
    return found


class Reduction:
    def __init__(
        self, graph: Graph, carried: Sequence[Node], body: Sequence[Node], yielded: Sequence[Node], over: Dim
    ) -> None:
        self.graph, self.carried, self.yielded, self.over = graph, carried, yielded, leaves(over)
        self._combiner = dependents(carried, body)
        if len(self._combiner) > MAX_COMBINER:
            raise self._unknown()

    def _unknown(self) -> Error:
        note = "a reduction must be a sum, product, max, min, and, or, xor, argmax or argmin"
        return self.graph.error("the way in which this op combines its elements is not supported", note)

    def summed_term(self) -> Node | None:
        """The term, if the body is a plain sum."""
        kind, terms = self._chain(0) or ("", [])
        return terms[0] if kind == "add" and len(terms) == len(self.yielded) == 1 else None

    def finish(self, init: Callable[[int], Node], contract: Callable[[Node], Node | None]) -> list[Node]:
        """The results. `contract` may take over the sum of a term."""
        results: dict[int, Node] = {}
        extremes: dict[int, _Extreme] = {}
        for i, node in enumerate(self.yielded):
            if node is self.carried[i]:
                results[i] = init(i)
            elif extreme := self._extreme(i):
                extremes[i] = extreme
                results[i] = self._finish_extreme(i, extreme, init(i))
            elif chain := self._chain(i):
                partial = self._fold(*chain, contract)
                results[i] = self.graph.cast(self._with_init(chain[0], partial, init(i)), node.dtype)
        for i in range(len(self.yielded)):
            if i not in results:
                found = (self._position(i, j, extreme, init) for j, extreme in extremes.items())
                if (position := next(filter(None, found), None)) is None:
                    raise self._unknown()
                results[i] = position
        return [results[i] for i in range(len(self.yielded))]

    def _chain(self, result: int) -> tuple[str, list[Node]] | None:
        """Reads `carried + a + b`, or its like, perhaps in a wider float: the op, and the terms."""
        node, graph = _unwidened(self.yielded[result]), self.graph
        kinds: list[str] = []
        terms: list[Node] = []
        while _unwidened(node) is not self.carried[result]:
            inner = [x for x in node.operands if x in self._combiner]
            others = [x for x in node.operands if x not in self._combiner]
            kind = _ON_BOOLEANS.get(node.kind, node.kind) if node.dtype == "i1" else node.kind
            if len(inner) != 1:
                return None
            if kind == "fma" and inner[0] is node.operands[2]:
                kind, others = "add", [graph.apply("mul", *others)]
            elif kind == "sub" and inner[0] is node.operands[0]:
                kind, others = "add", [graph.apply("neg", *others)]
            if kind not in _COMBINERS:
                return None
            kinds.append(kind)
            terms += others
            node = inner[0]
        return (kinds[0], terms) if len(set(kinds)) == 1 else None

    def _fold(self, kind: str, terms: Sequence[Node], contract: Callable[[Node], Node | None]) -> Node:
        graph, term = self.graph, terms[0]
        for other in terms[1:]:
            term = graph.apply(kind, term, other)
        if kind == "add":
            return contract(term) or graph.reduce("sum", term, self.over)
        if kind in ("mul", "max", "min"):
            return graph.reduce("prod" if kind == "mul" else kind, term, self.over)
        if kind in ("maxu", "minu"):
            return self._best(_Extreme(kind[:3], term, skips_nan=False, is_unsigned=True))
        if term.dtype == "i1":
            return self._fold_bits(kind, term)
        result = zero = graph.constant(0, term.dtype)
        for bit in range(BITS[term.dtype]):
            mask = graph.constant(2**bit if bit + 1 < BITS[term.dtype] else -(2**bit), term.dtype)
            is_set = self._fold_bits(kind, graph.apply("ne", graph.apply("and", term, mask), zero))
            result = graph.apply("or", result, graph.apply("select", is_set, mask, zero))
        return result

    def _flipped(self, node: Node) -> Node:
        """With the other sign bit, which turns unsigned order into signed order, and back."""
        return self.graph.apply("xor", node, self.graph.constant(_identity("max", node.dtype), node.dtype))

    def _fold_bits(self, kind: str, bits: Node) -> Node:
        graph = self.graph
        if kind != "xor":
            return graph.reduce("any" if kind == "or" else "all", bits, self.over)
        one = graph.constant(1, "i32")
        count = graph.reduce("sum", graph.cast(bits, "i32", "castu"), self.over)
        return graph.apply("eq", graph.apply("and", count, one), one)

    def _with_init(self, kind: str, partial: Node, init: Node) -> Node:
        # Adding 0.0 turns -0.0 into 0.0, which only a real sum does by itself.
        may_skip = kind != "add" or partial.dtype not in FLOATS or partial.kind in ("reduce", "cast", *CUBE_KINDS)
        if may_skip and init.kind == "constant" and init.detail == _identity(kind, partial.dtype):
            return partial
        return self.graph.apply(kind, partial, self.graph.cast(init, partial.dtype))

    def _inputs(self, node: Node) -> list[Node] | None:
        """What the node takes from outside the combiner, if it only orders and picks values. Carried values count."""
        found: dict[Node, None] = {node: None}
        for inner in reversed(self._combiner):
            if inner in found and inner not in self.carried:
                if inner.kind not in _ORDER_OPS or (inner.kind in ("and", "or", "xor", "not") and inner.dtype != "i1"):
                    return None
                del found[inner]
                found |= dict.fromkeys(inner.operands)
        return [x for x in found if x.dtype != "i1"]

    def _trial(self, node: Node, known: dict[Node, float | None]) -> float | None:
        """The node's value for given numbers, or None if it depends on anything else."""
        if node not in known:
            if node.kind == "constant" and node.dtype == "i1":
                return bool(node.detail)
            if node.kind not in _ORDER_OPS or len(known) > 2 * MAX_COMBINER:
                return None
            known[node] = None
            operands = [self._trial(operand, known) for operand in node.operands]
            known[node] = None if None in operands else _ORDER_OPS[node.kind](*operands)
        return known[node]

    def _extreme(self, result: int) -> _Extreme | None:
        carried, node = self.carried[result], self.yielded[result]
        elements = [x for x in self._inputs(node) or () if x not in self.carried and x.dtype == carried.dtype]
        for element in elements:
            trials = [self._trial(node, {carried: old, element: new}) for old, new in ((1, 2), (2, 1), (1, 1))]
            if trials in ([2, 2, 1], [1, 1, 1]):
                # A body that takes NaN in but does not keep it depends on the order. It is read as keeping it.
                skips_nan = element.dtype in FLOATS and self._trial(node, {carried: 1, element: math.nan}) == 1
                kind, signed = ("max", 1) if trials[0] == 2 else ("min", -1)
                across = {self._trial(node, {carried: old, element: -old}) for old in (1, -1)}
                if across in ({1}, {-1}):
                    return _Extreme(kind, element, skips_nan, across != {signed})
        return None

    def _ordered(self, extreme: _Extreme) -> Node:
        """The element in signed order, with the worst value in place of a NaN that is to be skipped."""
        kind, element, skips_nan, is_unsigned = extreme
        if not skips_nan:
            return self._flipped(element) if is_unsigned else element
        return self.graph.apply(f"{kind}num", element, self.graph.constant(_identity(kind, "f32"), element.dtype))

    def _best(self, extreme: _Extreme) -> Node:
        best = self.graph.reduce(extreme.kind, self._ordered(extreme), self.over)
        return self._flipped(best) if extreme.is_unsigned else best

    def _finish_extreme(self, result: int, extreme: _Extreme, init: Node) -> Node:
        graph, element, best = self.graph, extreme.element, self._best(extreme)
        if not extreme.skips_nan or (init.kind == "constant" and not math.isnan(init.detail)):
            return self._with_init(extreme.combiner, best, init)
        combined = self._again(self.yielded[result], {element: best, self.carried[result]: init})
        return graph.apply("select", self._any_number(element), combined, init)

    def _position(self, result: int, of: int, extreme: _Extreme, init: Callable[[int], Node]) -> Node | None:
        """An argmax or argmin: a value that is replaced whenever result `of` finds a better element."""
        graph, carried, node = self.graph, self.carried[result], self.yielded[result]
        inputs = [x for x in self._inputs(node) or () if x not in self.carried and x is not extreme.element]
        if len(inputs) != 1 or carried.dtype not in ("i32", "i64"):
            return None
        position = inputs[0]
        if not (rule := self._tie_rule(result, of, extreme, position)):
            return None
        best, counter = self._best(extreme), graph.node(coordinate(self.over), carried.dtype)
        counts = position.kind == "size" and graph.space.linear(position.detail) == graph.space.linear(counter.detail)
        first = rule == "first" or (counts and rule.startswith("min") and not extreme.skips_nan)
        if first:
            place = graph.reduce(f"arg{extreme.kind}", self._ordered(extreme), self.over, carried.dtype)
        else:
            is_best = graph.apply("eq", extreme.element, best)
            if not extreme.skips_nan and extreme.element.dtype in FLOATS:
                is_best = graph.apply("or", is_best, graph.apply("isnan", extreme.element))
            place = self._among(is_best, counter, "max") if rule == "last" else self._among(is_best, position, rule)
        if not counts and rule in ("first", "last"):
            place = self._among(graph.apply("eq", counter, place), position, "max")
        start, start_position = init(of), init(result)
        plain = start.kind == start_position.kind == "constant" and start_position.detail == 0
        if plain and first and start.detail == _identity(extreme.combiner, start.dtype) and counts:
            return place
        found = self._again(
            node, {extreme.element: best, position: place, self.carried[of]: start, carried: start_position}
        )
        if not extreme.skips_nan and best.dtype in FLOATS:
            meets_nan = graph.apply("and", graph.apply("isnan", best), graph.apply("eq", start, start))
            found = graph.apply("select", meets_nan, place, found)
        if extreme.skips_nan and rule != "first":
            return graph.apply("select", self._any_number(extreme.element), found, start_position)
        if at_most(1, extent(self.over)):
            return found
        return graph.apply("select", graph.node(le(1, extent(self.over)), "i1"), found, start_position)

    def _tie_rule(self, result: int, of: int, extreme: _Extreme, position: Node) -> str | None:
        """Which position a tie gives, if the result otherwise follows the extreme."""

        def choice(old: float, new: float) -> str | None:
            known = {self.carried[of]: old, extreme.element: new}
            trials = ({**known, self.carried[result]: kept, position: offered} for kept, offered in _POSITIONS)
            return _CHOICES.get(tuple(self._trial(self.yielded[result], trial) for trial in trials))

        rising = (1, 2, -1) if extreme.is_unsigned else (-1, 1, 2)
        for worse, better in itertools.combinations(rising if extreme.kind == "max" else rising[::-1], 2):
            if (choice(worse, better), choice(better, worse)) != ("last", "first"):
                return None
        return None if extreme.skips_nan and choice(1, math.nan) != "first" else choice(1, 1)

    def _any_number(self, element: Node) -> Node:
        return self.graph.reduce("any", self.graph.apply("eq", element, element), self.over)

    def _among(self, where: Node, value: Node, combiner: str) -> Node:
        """The greatest or the least of the values where a condition holds."""
        worst = self.graph.constant(_identity(combiner, value.dtype), value.dtype)
        chosen = self.graph.apply("select", where, value, worst)
        return self._best(_Extreme(combiner[:3], chosen, skips_nan=False, is_unsigned=combiner.endswith("u")))

    def _again(self, node: Node, replaced: Mapping[Node, Node]) -> Node:
        """The node of the body, computed from other values. Trials have shown that it needs no others."""
        made = dict(replaced)

        def copy(node: Node) -> Node:
            if node not in made:
                made[node] = self.graph.apply(node.kind, *map(copy, node.operands)) if node.operands else node
            return made[node]

        return copy(node)


def _unwidened(node: Node) -> Node:
    """Looks through a cast between floats."""
    is_float_cast = node.kind == "cast" and node.dtype in FLOATS and node.operands[0].dtype in FLOATS
    return node.operands[0] if is_float_cast else node


def _identity(kind: str, dtype: str) -> float:
    if kind in ("max", "min"):
        lowest = -math.inf if dtype in FLOATS else -(2 ** (BITS[dtype] - 1))
        return lowest if kind == "max" else -lowest - 1
    return 1 if kind == "mul" else (1 if dtype == "i1" else -1) if kind in ("and", "minu") else 0
