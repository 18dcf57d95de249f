"""Integer sizes that may depend on symbols.

A `Size` is a plain `int` wherever it can be, so one piece of code serves static shapes at the speed of integers and
dynamic shapes as algebra. Otherwise it is an `Expr`: a polynomial, in canonical form, over symbols and a few integer
functions. `a == b` therefore means *provably* equal. A condition is a size that is 0 or 1: multiply for "and",
subtract from 1 for "not". Divisors are never negative, and dividing by 0 divides by 1.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, TypeAlias, overload

Bound: TypeAlias = int | float
"""An integer, or plus or minus infinity."""


class Atom(str):
    """A symbol or a function of sizes. It is its own text, so hashing and ordering are a string's."""

    function: str
    """A key of `FUNCTIONS`, or "" for a symbol."""
    arguments: tuple[Size, ...]
    low: Bound
    high: Bound
    multiple: int


Monomial: TypeAlias = tuple[Atom, ...]


class Expr:
    """A polynomial that is not a constant. Build one from `symbol`, the operators and the functions below."""

    __slots__ = ("_text", "terms")

    def __init__(self, terms: dict[Monomial, int]) -> None:
        self.terms = terms
        self._text = ""

    def __add__(self, other: Size) -> Size:
        if isinstance(other, int) and not other:
            return self
        terms = dict(self.terms)
        for monomial, factor in terms_of(other).items():
            terms[monomial] = terms.get(monomial, 0) + factor
        return _from_terms(terms)

    def __mul__(self, other: Size) -> Size:
        if isinstance(other, int):
            return self if other == 1 else _from_terms({m: c * other for m, c in self.terms.items()})
        terms: dict[Monomial, int] = {}
        for left, a in self.terms.items():
            for right, b in other.terms.items():
                monomial = tuple(sorted(left + right))
                terms[monomial] = terms.get(monomial, 0) + a * b
        return _from_terms(terms)

    __radd__ = __add__
    __rmul__ = __mul__

    def __neg__(self) -> Size:
        return self * -1

    def __sub__(self, other: Size) -> Size:
        return self + -other

    def __rsub__(self, other: Size) -> Size:
        return -self + other

    def __floordiv__(self, other: Size) -> Size:
        return floordiv(self, other)

    def __rfloordiv__(self, other: Size) -> Size:
        return floordiv(other, self)

    def __mod__(self, other: Size) -> Size:
        return mod(self, other)

    def __rmod__(self, other: Size) -> Size:
        return mod(other, self)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Expr) and self.terms == other.terms

    def __hash__(self) -> int:
        return hash(str(self))

    def __repr__(self) -> str:
        if not self._text:
            text = ""
            for monomial, factor in self.sorted_terms():
                digits = [str(abs(factor))] if abs(factor) != 1 or not monomial else []
                text += (" - " if factor < 0 else " + ") + " * ".join([*monomial, *digits])
            self._text = text[3:] if text[1] == "+" else "-" + text[3:]
        return self._text

    def sorted_terms(self) -> list[tuple[Monomial, int]]:
        """The terms as one would write them: added before subtracted, the constant last of each."""
        return sorted(self.terms.items(), key=lambda term: (term[1] < 0, -len(term[0]), term[0]))

    @property
    def atom(self) -> Atom | None:
        """The atom, if that is all there is."""
        (monomial, factor), *others = self.terms.items()
        return monomial[0] if factor == 1 and len(monomial) == 1 and not others else None


Size: TypeAlias = int | Expr


def terms_of(size: Size) -> dict[Monomial, int]:
    return {(): size} if isinstance(size, int) else size.terms


def _from_terms(terms: dict[Monomial, int]) -> Size:
    if 0 in terms.values():
        terms = {monomial: factor for monomial, factor in terms.items() if factor}
    return Expr(terms) if len(terms) > (() in terms) else terms.get((), 0)


def _atom(text: str, function: str, arguments: tuple[Size, ...], low: Bound, high: Bound, multiple: int) -> Expr:
    atom = Atom(text)
    atom.function, atom.arguments, atom.low, atom.high, atom.multiple = function, arguments, low, high, multiple
    return Expr({(atom,): 1})


def _apply(function: str, arguments: tuple[Size, ...], low: Bound, high: Bound, multiple: int = 1) -> Size:
    if low == high:
        return int(low)
    return _atom(f"{function}({', '.join(map(str, arguments))})", function, arguments, low, high, multiple)


def symbol(name: str, low: Bound = 0, high: Bound = math.inf, multiple: int = 1) -> Expr:
    """A named integer. What is known of it helps to simplify, but only the name identifies it."""
    return _atom(name, "", (), low, high, multiple)


def bounds(size: Size) -> tuple[Bound, Bound]:
    """Limits that hold for any value of the symbols."""
    if isinstance(size, int):
        return size, size
    least: Bound = 0
    most: Bound = 0
    for monomial, factor in size.terms.items():
        low = high = factor
        for atom in monomial:
            corners = [a * b if a and b else 0 for a in (low, high) for b in (atom.low, atom.high)]
            low, high = min(corners), max(corners)
        least, most = least + low, most + high
    return least, most


def known_multiple(size: Size) -> int:
    """The largest number known to divide `size`; 0 for 0."""
    return math.gcd(*(c * math.prod(atom.multiple for atom in m) for m, c in terms_of(size).items()))


def divisible(size: Size, by: int) -> bool:
    return known_multiple(size) % by == 0


def at_most(a: Size, b: Size) -> bool:
    """Whether a <= b for certain."""
    return a <= b if isinstance(a, int) and isinstance(b, int) else bounds(b - a)[0] >= 0


def equal(a: Size, b: Size) -> bool | None:
    """Equal, different, or None for unknown."""
    low, high = bounds(a - b)
    return True if low == high == 0 else False if low > 0 or high < 0 else None


def exact_quotient(a: Size, b: Size) -> Size | None:
    """The polynomial q with a == q * b, if there is one."""
    if b == 0:
        return None
    if a == b:
        return 1
    (divisor, by), *others = terms_of(b).items()
    if others:
        return _polynomial_quotient(a, b)
    terms: dict[Monomial, int] = {}
    for monomial, factor in terms_of(a).items():
        rest = list(monomial)
        for atom in divisor:
            if atom in rest:
                rest.remove(atom)
            elif factor:
                return None
        if factor % by:
            return None
        terms[tuple(rest)] = factor // by
    return _from_terms(terms)


def _polynomial_quotient(a: Size, b: Size) -> Size | None:
    atoms = sorted({atom for monomial in terms_of(a) for atom in monomial})
    if any(atom not in atoms for monomial in terms_of(b) for atom in monomial):
        return 0 if a == 0 else None
    import sympy  # slow to load, and only sums of dynamic sizes need it

    ring: Any = sympy.ring([f"x{i}" for i in range(len(atoms))], sympy.ZZ)[0]
    top, bottom = (ring({tuple(map(m.count, atoms)): c for m, c in terms_of(x).items()}) for x in (a, b))
    quotient, remainder = top.div(bottom)
    if remainder:
        return None
    return _from_terms(
        {tuple(x for x, n in zip(atoms, p, strict=True) for _ in range(n)): int(c) for p, c in quotient.items()}
    )


def _divide(function: str, a: Size, b: Size, rounded: Callable[[int, int], int]) -> Size:
    if isinstance(a, int) and isinstance(b, int):
        return rounded(a, max(b, 1))
    if (isinstance(b, int) or len(b.terms) == 1 or a == b) and (quotient := exact_quotient(a, b)) is not None:
        return quotient
    (low, high), (least, most) = bounds(a), bounds(b)
    least, most = max(int(max(least, 1)), 1), int(min(max(most, 1), 2**63))
    low = low if math.isinf(low) else rounded(int(low), most if low >= 0 else least)
    high = high if math.isinf(high) else rounded(int(high), least if high >= 0 else most)
    multiple = known_multiple(a) // b if isinstance(b, int) and b > 0 and divisible(a, b) else 1
    return _apply(function, (a, b), low, high, multiple)


def floordiv(a: Size, b: Size) -> Size:
    return _divide("floordiv", a, b, lambda x, y: x // y)


def ceildiv(a: Size, b: Size) -> Size:
    if isinstance(a, int) and isinstance(b, int):
        return -(-a // (b if b > 0 else 1))
    if isinstance(b, int) and b > 0 and divisible(a, b):
        return floordiv(a, b)
    return _divide("ceildiv", a, b, lambda x, y: -(-x // y))


def mod(a: Size, b: Size) -> Size:
    if isinstance(a, int) and isinstance(b, int):
        return a % max(b, 1)
    if divisible(a, max(b, 1)) if isinstance(b, int) else exact_quotient(a, b) is not None:
        return 0
    if at_most(0, a) and at_most(a + 1, b):
        return a
    return _apply("mod", (a, b), 0, max(bounds(b)[1] - 1, 0), math.gcd(known_multiple(a), known_multiple(b)))


def _extreme(function: str, pick: Callable[[Bound, Bound], Bound], a: Size, b: Size) -> Size:
    low, high = bounds(a - b)
    if high <= 0 or low >= 0:
        return a if (high <= 0) == (pick is min) else b
    if isinstance(a, int) or (not isinstance(b, int) and str(b) < str(a)):
        a, b = b, a
    low, high = map(pick, bounds(a), bounds(b))
    return _apply(function, (a, b), low, high, math.gcd(known_multiple(a), known_multiple(b)))


def minimum(a: Size, b: Size) -> Size:
    return min(a, b) if isinstance(a, int) and isinstance(b, int) else _extreme("min", min, a, b)


def maximum(a: Size, b: Size) -> Size:
    return max(a, b) if isinstance(a, int) and isinstance(b, int) else _extreme("max", max, a, b)


def le(a: Size, b: Size) -> Size:
    """The condition a <= b."""
    if isinstance(a, int) and isinstance(b, int):
        return int(a <= b)
    low, high = bounds(b - a)
    return _apply("le", (a, b), int(low >= 0), int(high >= 0))


def eq(a: Size, b: Size) -> Size:
    """The condition a == b."""
    known = equal(a, b)
    return _apply("eq", (a, b), 0, 1) if known is None else int(known)


def select(condition: Size, a: Size, b: Size) -> Size:
    """`a` where the condition is not 0, else `b`."""
    if isinstance(condition, int) or a == b:
        return b if condition == 0 else a
    (low, high), (least, most) = bounds(a), bounds(b)
    multiple = math.gcd(known_multiple(a), known_multiple(b))
    return _apply("select", (condition, a, b), min(low, least), max(high, most), multiple)


def pick(index: Size, table: Sequence[Size]) -> Size:
    """`table[index]`, for an index that may be known only to the host."""
    value = table[-1]
    for place in reversed(range(len(table) - 1)):
        value = select(le(index, place), table[place], value)
    return value


@overload
def align(size: int, to: int) -> int: ...
@overload
def align(size: Size, to: int) -> Size: ...
def align(size: Size, to: int) -> Size:
    """`size` rounded up to a multiple of `to`."""
    if isinstance(size, int):
        return -(-size // to) * to
    return size if divisible(size, to) else ceildiv(size, to) * to


def product(sizes: Iterable[Size]) -> Size:
    result: Size = 1
    for size in sizes:
        result = result * size
    return result


def total(sizes: Iterable[Size]) -> Size:
    terms: dict[Monomial, int] = {}
    for size in sizes:
        for monomial, factor in terms_of(size).items():
            terms[monomial] = terms.get(monomial, 0) + factor
    return _from_terms(terms)


def reach(moves: Iterable[tuple[Size, Size]]) -> tuple[Size, Size]:
    """The least and the greatest offset along axes given as (size, stride), if none of them is empty."""
    moves = list(moves)
    low = total((size - 1) * minimum(stride, 0) for size, stride in moves)
    return low, total((size - 1) * maximum(stride, 0) for size, stride in moves)


def row_major(shape: Iterable[Size]) -> tuple[Size, ...]:
    """The strides of a contiguous array."""
    strides: list[Size] = []
    stride: Size = 1
    for size in reversed(list(shape)):
        strides.append(stride)
        stride = stride * size
    return tuple(reversed(strides))


FUNCTIONS: dict[str, Callable[..., Size]] = {
    "floordiv": floordiv,
    "ceildiv": ceildiv,
    "mod": mod,
    "min": minimum,
    "max": maximum,
    "le": le,
    "eq": eq,
    "select": select,
}


def substitute(size: Size, values: Mapping[str, Size]) -> Size:
    """`size` with the named symbols replaced, simplified again."""
    if isinstance(size, int):
        return size
    result: Size = 0
    for monomial, factor in size.terms.items():
        term: Size = factor
        for atom in monomial:
            if atom.function:
                term = term * FUNCTIONS[atom.function](*(substitute(x, values) for x in atom.arguments))
            else:
                term = term * (values[atom] if atom in values else Expr({(atom,): 1}))
        result = result + term
    return result


def value_of(size: Size, values: Mapping[str, Size]) -> int:
    """The number that `size` is, given one for each of its symbols."""
    value = substitute(size, values)
    assert isinstance(value, int)
    return value


def symbols_in(*sizes: Size) -> list[str]:
    """The names of the symbols, in sorted order."""
    names: set[str] = set()
    for size in sizes:
        for monomial in terms_of(size):
            for atom in monomial:
                names.update(symbols_in(*atom.arguments) if atom.function else [str(atom)])
    return sorted(names)
