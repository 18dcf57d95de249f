"""Builds the integer arithmetic and control flow of one function, for the device or the host, from `Size`s."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager

from xdsl.dialects import arith, func, scf
from xdsl.dialects.builtin import ArrayAttr, IntegerAttr, StringAttr, i1, i64
from xdsl.ir import Attribute, Block, Operation, Region, SSAValue
from xdsl.rewriter import InsertPoint, Rewriter

from ascfuse.dialects.ascendc.arguments import HOLE, Arguments
from ascfuse.dialects.ascendc.ops import NAMES, OPS, CallOp, ScopeOp
from ascfuse.errors import Error
from ascfuse.sizes import Atom, Expr, Monomial, Size, at_most, bounds, known_multiple, maximum, symbol

_PREDICATES = {name: IntegerAttr(code, i64) for code, name in enumerate(("eq", "ne", "slt", "sle", "sgt", "sge"))}
_TRUE = IntegerAttr(1, i1)


@functools.lru_cache(maxsize=4096)
def _integer(value: int) -> IntegerAttr:
    if abs(value) >= 2**63:
        raise Error(f"the size {value} does not fit in 64 bits")
    return IntegerAttr(value, i64)


def names_attr(*names: str) -> ArrayAttr[StringAttr]:
    return ArrayAttr([StringAttr(name) for name in names])


class ScalarBuilder:
    """Appends ops to a function. A size is computed where it is first needed, and reused while it is in scope."""

    def __init__(self, free_symbol: Callable[[str], SSAValue]) -> None:
        """`free_symbol` is asked, once, for the value of each symbol that was not bound here."""
        self.body = self.block = Block()
        self._prologue = Block()
        self._free_symbol = free_symbol
        self._fixed: dict[int | str, SSAValue] = {}
        """Constants and free symbols, which the whole function sees."""
        self._known: dict[object, SSAValue] = {}
        self._names: dict[Expr, Expr] = {}
        """The symbol of each size that has a `let` in scope."""
        self._symbols = 0

    def add(self, op: Operation) -> Operation:
        self.block.add_op(op)
        return op

    @contextmanager
    def at_top(self, block: Block | None = None) -> Iterator[Block]:
        """Builds before everything else in the function, or into a block that the caller will put there."""
        outer = self.block, self._known, self._names
        self.block, self._known, self._names = block or self._prologue, {}, {}
        yield self.block
        self.block, self._known, self._names = outer

    def finish(self, *results: Size) -> Block:
        """The function's body, without what turned out not to be needed."""
        self.add(func.ReturnOp.create(operands=[self.integer(result) for result in results]))
        Rewriter.inline_block(self._prologue, InsertPoint.at_start(self.body))
        _prune(self.body)
        return self.body

    # Names

    def bind(self, name: str, value: SSAValue, low: float, high: float, multiple: int = 1) -> Expr:
        """A new symbol for `value`, valid in the current scope."""
        self._symbols += 1
        unique = f"#{self._symbols:06}{name}"  # terms sort by age, so that names never change the code
        self._known[unique] = value
        return symbol(unique, low, high, multiple)

    def define(self, name: str, value: SSAValue) -> None:
        """Gives the symbol `name` its value, for the rest of the current scope."""
        self._known[name] = value

    def unbounded(self, name: str) -> Expr:
        """A symbol's value with nothing assumed about it, not even its sign."""
        return self.bind(name, self.integer(symbol(name)), -math.inf, math.inf)

    def let(self, name: str, size: Size) -> Size:
        """A named local. An integer or a symbol needs no other name."""
        if isinstance(size, int) or ((atom := size.atom) and not atom.function):
            return size
        if size not in self._names:
            is_new = (key := size.atom or size) not in self._known
            test = self.condition(size) if _factors_of_condition(size) else None
            if isinstance(test, bool):
                return int(test)
            value = test or self.integer(size)
            value = self.add(OPS["Let"](Arguments((HOLE,)), [value], value.type, name)).results[0]
            if is_new and not test:
                self._known[key] = value  # for the rest of this scope, the same size goes by its name
            self._names[size] = self.bind(name, value, *bounds(size), known_multiple(size) or 1)
        return self._names[size]

    # Control flow

    @contextmanager
    def loop(self, name: str, start: Size, stop: Size, step: Size = 1) -> Iterator[Size]:
        """`for (name = start; name < stop; name += step)`, which vanishes if it cannot run twice."""
        if at_most(stop, start + step):
            with self._only_if(self._compare("slt", start, stop)):
                yield start
            return
        limits = [self.integer(size) for size in (start, stop, step)]
        with self._nested(Block(arg_types=[i64])) as block:
            low, high = bounds(start)[0], bounds(stop)[1] - 1
            multiple = math.gcd(known_multiple(start), known_multiple(step))
            if isinstance(high, int) and multiple:
                high -= high % multiple
            yield self.bind(name, block.args[0], low, max(low, high), multiple or 1)
            self.add(scf.YieldOp.create())
        self.add(scf.ForOp.create(operands=limits, attributes={NAMES: names_attr(name)}, regions=[Region(block)]))

    @contextmanager
    def when(self, condition: Size) -> Iterator[None]:
        with self._only_if(self.condition(condition)):
            yield

    @contextmanager
    def scope(self, core: str | None = None) -> Iterator[None]:
        """A C++ block. If `core` is "AIC" or "AIV", only that kind of core runs it."""
        with self._nested(Block()) as block:
            yield
        self.add(ScopeOp.create(properties={"core": StringAttr(core)} if core else {}, regions=[Region(block)]))

    @contextmanager
    def _only_if(self, condition: SSAValue | bool) -> Iterator[None]:
        if condition is True:
            yield
            return
        with self._nested(Block()) as block:
            yield
            self.add(scf.YieldOp.create())
        if condition is False:
            block.drop_all_references()
        else:
            self.add(scf.IfOp.create(operands=[condition], regions=[Region(block), Region()]))

    @contextmanager
    def _nested(self, block: Block) -> Iterator[Block]:
        outer, self.block = self.block, block
        counts = [(cache, len(cache)) for cache in (self._known, self._names)]
        yield block
        self.block = outer
        for cache, count in counts:
            while len(cache) > count:
                cache.popitem()

    # Sizes as values

    def integer(self, size: Size) -> SSAValue:
        """The i64 that holds `size`."""
        if isinstance(size, int):
            if size not in self._fixed:
                op = arith.ConstantOp.create(result_types=[i64], properties={"value": _integer(int(size))})
                self._prologue.add_op(op)
                self._fixed[size] = op.results[0]
            return self._fixed[size]
        if atom := size.atom:
            return self._atom(atom)
        if (value := self._known.get(size)) is None:
            value = self._known[size] = self._sum(size)
        return value

    def condition(self, size: Size) -> SSAValue | bool:
        """The i1 that says whether `size` is not 0, unless that is known."""
        if isinstance(size, int):
            return size != 0
        if not (found := _factors_of_condition(size)):
            return self._compare("ne", size, 0)
        atoms, negated = found
        if len(atoms) == 1:
            return self._test(atoms[0], negated)
        tests = [self._test(atom, False) for atom in atoms]
        values = [test for test in tests if not isinstance(test, bool)]
        if any(test is False for test in tests) or not values:
            return all(tests) != negated
        value = functools.reduce(lambda a, b: self._op(arith.AndIOp, a, b, type=i1), values)
        return self._not(value) if negated else value

    def _not(self, test: SSAValue) -> SSAValue:
        true = self._op(arith.ConstantOp, type=i1, properties={"value": _TRUE})
        return self._op(arith.XOrIOp, test, true, type=i1)

    def _test(self, atom: Atom, negated: bool) -> SSAValue | bool:
        if (value := self._known.get(atom)) and value.type == i1:
            return self._not(value) if negated else value
        if atom.function not in ("le", "eq"):
            return self._compare("eq" if negated else "ne", Expr({(atom,): 1}), 0)
        a, b = atom.arguments
        if atom.function == "eq":
            return self._compare("ne" if negated else "eq", a, b)
        if not isinstance(a, int) and a.terms.get(()) == 1:
            return self._compare("sge" if negated else "slt", a - 1, b)
        if isinstance(a, int):
            return self._compare("slt" if negated else "sge", b, a)
        return self._compare("sgt" if negated else "sle", a, b)

    def _compare(self, predicate: str, a: Size, b: Size) -> SSAValue | bool:
        if predicate == "slt" and (at_most(a + 1, b) or at_most(b, a)):
            return at_most(a + 1, b)
        if predicate == "ne" and at_most(b + 1, a):
            return True
        properties = {"predicate": _PREDICATES[predicate]}
        return self._op(arith.CmpiOp, self.integer(a), self.integer(b), type=i1, properties=properties)

    def _op(
        self,
        kind: type[Operation],
        *operands: SSAValue,
        type: Attribute = i64,
        properties: Mapping[str, Attribute] = {},
    ) -> SSAValue:
        key = (kind, *operands, *map(id, properties.values()))
        if (value := self._known.get(key)) is None:
            op = self.add(kind.create(operands=operands, result_types=(type,), properties=properties))
            value = self._known[key] = op.results[0]
        return value

    def _sum(self, size: Expr) -> SSAValue:
        (monomial, factor), *others = size.sorted_terms()
        value = self._term(monomial, factor)
        for monomial, factor in others:
            value = self._op(arith.AddiOp if factor > 0 else arith.SubiOp, value, self._term(monomial, abs(factor)))
        return value

    def _term(self, monomial: Monomial, factor: int) -> SSAValue:
        values = [self._atom(atom) for atom in monomial]
        if abs(factor) != 1 or not values:
            values.append(self.integer(factor))
        value = functools.reduce(lambda a, b: self._op(arith.MuliOp, a, b), values)
        return self._op(arith.SubiOp, self.integer(0), value) if factor == -1 and monomial else value

    def _atom(self, atom: Atom) -> SSAValue:
        if value := self._known.get(atom) or self._fixed.get(atom):
            return self._op(arith.ExtUIOp, value) if value.type is i1 else value
        if atom.function:
            value = self._known[atom] = self._function(atom)
            return value
        assert "#" not in atom, f"{atom} is used outside its scope"
        with self.at_top():
            value = self._fixed[atom] = self._free_symbol(str(atom))
        return value

    def _function(self, atom: Atom) -> SSAValue:
        if atom.function == "select":
            return self._select(self.condition(atom.arguments[0]), *atom.arguments[1:])
        if atom.function in ("le", "eq"):
            test = self._test(atom, False)
            return self.integer(int(test)) if isinstance(test, bool) else self._op(arith.ExtUIOp, test)
        if atom.function in ("min", "max"):
            kind = arith.MinSIOp if atom.function == "min" else arith.MaxSIOp
            return self._op(kind, *map(self.integer, atom.arguments))
        return self._divide(atom.function, *atom.arguments)

    def _select(self, test: SSAValue | bool, *options: Size) -> SSAValue:
        if isinstance(test, bool):
            return self.integer(options[not test])
        return self._op(arith.SelectOp, test, *map(self.integer, options))

    def _divide(self, function: str, a: Size, b: Size) -> SSAValue:
        """C++ rounds toward zero, so its own operators serve only where `a` cannot be negative."""
        divisor = self.integer(maximum(b, 1))
        if at_most(0, a):
            kind = {"floordiv": arith.DivSIOp, "ceildiv": arith.CeilDivUIOp, "mod": arith.RemSIOp}[function]
            return self._op(kind, self.integer(a), divisor)
        quotient = self._op(
            arith.CeilDivSIOp if function == "ceildiv" else arith.FloorDivSIOp, self.integer(a), divisor
        )
        if function != "mod":
            return quotient
        return self._op(arith.SubiOp, self.integer(a), self._op(arith.MuliOp, quotient, divisor))


def _factors_of_condition(size: Expr) -> tuple[list[Atom], bool] | None:
    """The conditions that `size` is the product of, and whether it is 1 minus that. None if it is anything else."""
    negated = size.terms.get(()) == 1
    terms = [term for term in size.terms.items() if term[0]]
    if len(size.terms) != 1 + negated or terms[0][1] != 1 - 2 * negated:
        return None
    atoms = list(dict.fromkeys(terms[0][0]))
    is_test = [x.function in ("le", "eq") or (not x.function and (x.low, x.high) == (0, 1)) for x in atoms]
    return (atoms, negated) if all(is_test) else None


def _prune(block: Block) -> None:
    """Erases unused values and empty control flow. Going backwards, one sweep finds them all."""
    op = block.last_op
    while op is not None:
        previous = op.prev_op
        if op.regions:
            _prune(inner := op.regions[0].block)
            dead = inner.first_op is None or isinstance(inner.first_op, scf.YieldOp)
        else:
            results: Sequence[SSAValue] = op.results
            dead = len(results) == 1 and results[0].first_use is None
            dead = dead and not (isinstance(op, CallOp) and op.CALL.effect in ("write", "allocate"))
        if dead:
            block.erase_op(op, safe_erase=False)
        op = previous
