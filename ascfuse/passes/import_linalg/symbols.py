"""The symbols of a function's dynamic sizes, and what the function demands of them."""

from __future__ import annotations

from collections import Counter

from xdsl.ir import Operation

from ascfuse.errors import Error
from ascfuse.sizes import Expr, Size, eq, substitute, symbol, symbols_in

LETTERS = "nmbcdefg"
"""The names of dimensions, from the last one outwards."""


class Names:
    """Hands out n, n1, n2..."""

    def __init__(self) -> None:
        self._used: Counter[str] = Counter()

    def fresh(self, stem: str) -> str:
        self._used[stem] += 1
        return stem if self._used[stem] == 1 else f"{stem}{self._used[stem] - 1}"


def letter(from_last: int) -> str:
    return LETTERS[min(from_last, len(LETTERS) - 1)]


class Symbols:
    """An equality that gives a symbol's value removes that symbol; any other demand is a check for the host.

    Equalities may come to light late, so the function is imported again until a round has `learned` nothing.
    """

    def __init__(self) -> None:
        self._symbols: dict[tuple[int, int], str] = {}
        self._order: dict[str, int] = {}
        self._values: dict[str, Size] = {}
        self._names = Names()
        self.restart()

    def restart(self) -> None:
        self.learned = False
        self.checks: dict[Size, tuple[str, Operation]] = {}

    def dimension(self, argument: int, from_last: int) -> Size:
        """A dynamic dimension of an argument."""
        if (name := self._symbols.get((argument, from_last))) is None:
            name = self._symbols[argument, from_last] = self._names.fresh(letter(from_last).upper())
            self._order[name] = len(self._order)
        return self._values.get(name, symbol(name))

    def require(self, condition: Size, message: str, op: Operation) -> None:
        if condition == 0:
            raise Error(f"this op fails for every input: {message}", op)
        if isinstance(condition, Expr):
            self.checks.setdefault(condition, (message, op))
            conjuncts, *others = condition.terms
            for atom in () if others else conjuncts:
                if atom.function == "eq":
                    self._learn(*atom.arguments)

    def equate(self, a: Size, b: Size, what: str, op: Operation) -> None:
        if a != b:
            self.require(eq(a, b), f"{what} must be equal, but are {a} and {b}", op)

    def _learn(self, a: Size, b: Size) -> None:
        """Solves for the latest symbol that stands alone on one side."""
        a, b = substitute(a, self._values), substitute(b, self._values)
        solutions = [
            (str(side), other)
            for side, other in ((a, b), (b, a))
            if str(side) in self._order and str(side) not in symbols_in(other)
        ]
        if solutions:
            name, value = max(solutions, key=lambda solution: self._order[solution[0]])
            self._values = {key: substitute(known, {name: value}) for key, known in self._values.items()}
            self._values[name] = value
            self.learned = True
