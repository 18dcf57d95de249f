"""The host's tiling function: from the inputs' dimensions to each kernel's template, tile sizes and block count.

Its results are fields of the tiling struct. The other host functions see each field as a symbol of the same name.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from contextlib import ExitStack

from xdsl.dialects.builtin import i64
from xdsl.ir import Block, SSAValue

from ascfuse.dialects import asc
from ascfuse.dialects.asc.accesses import conditions
from ascfuse.naming import fresh_name
from ascfuse.passes.lower.builder import KernelBuilder
from ascfuse.passes.lower.kernels import tiled
from ascfuse.sizes import Expr, Size, eq, floordiv, le, product, substitute, symbol, symbols_in, terms_of

MAX_ELEMENTS = 2**40
"""Of a buffer whose size is dynamic: far above any device's memory, and low enough that no size or cost overflows."""
NO_COST = 2**63 - 1


def field_reader() -> KernelBuilder:
    """A builder for a host function whose symbols are the fields of the tiling struct."""
    b: KernelBuilder = KernelBuilder(lambda name: b.result("GetField", "", i64, name))
    return b


class Tiling:
    """Builds the tiling function of a graph."""

    def __init__(self, graph: asc.GraphOp, names: Mapping[SSAValue, str]) -> None:
        self._dims: dict[str, int] = {}
        self.b = KernelBuilder(lambda name: self.b.result("InputDim", name, i64, self._dims[name]))
        self._taken: set[str] = set()
        self._passed: set[SSAValue | bool] = set()
        self._read_inputs(graph, names)
        for op in graph.body.block.ops:
            if isinstance(op, asc.CheckOp):
                self.require(op.value.data, op.message.data)
        for buffer in graph.outputs:
            self._check_shape(asc.shape_of(buffer), f"result {buffer.index - len(graph.inputs)}")
        for op in graph.body.block.ops:
            if isinstance(op, asc.WorkspaceOp):
                self._check_shape(asc.shape_of(op.result), "an intermediate value")
        for _, holds, message in conditions(graph):
            self.require(holds, message)

    def finish(self) -> Block:
        return self.b.finish()

    def require(self, condition: Size, message: str) -> None:
        if (test := self.b.condition(condition)) is not True and test not in self._passed:
            self._passed.add(test)
            self.b.call("Require", test, message)

    def keep(self, name: str, size: Size) -> Size:
        """Stores a size for the other host functions. It may use the graph's symbols and what was kept before."""
        if isinstance(size, int) or size.atom in self._taken:
            return size
        self.b.call("SetField", field := self._field(name), size)
        return self._read(field)

    def choose(
        self, kernel: asc.KernelOp, wanted: Sequence[Mapping[str, Size]], common: Sequence[str]
    ) -> tuple[Size, list[dict[str, Size]]]:
        """Picks the cheapest candidate that fits. Gives the template's index, and each template's `wanted` sizes.

        The roles in `common` come back the same for every template, and hold the value of the one that was picked.
        """
        name, templates = kernel.sym_name.data, kernel.templates
        roles = [self._roles(sizes, wanted, common) for sizes in wanted]
        stored = [{role: sizes[role] for role in own.values()} for sizes, own in zip(wanted, roles, strict=True)]
        needed = dict.fromkeys(role for sizes in stored for role in sizes)
        fields = {role: self._field(f"{name}_{role.lstrip('@')}") for role in needed}
        lets = [op for op in templates[0].body.block.ops if isinstance(op, asc.LetOp)]
        refusal = f"no template of kernel {name} fits these shapes"
        key: Size = 0
        if len(templates) == 1 and not any(let.choices for let in lets):
            with self.b.scope():
                scope = _Lets(self.b, templates[0])
                self.require(scope.resolve(tiled(templates[0]).fits.data), refusal)
                for role, size in stored[0].items():
                    self.b.call("SetField", fields[role], scope.resolve(size))
        else:
            best = {role: self._field(f"{name}_{role}") for role in ("cost", "score", "key")}
            self.b.comment(f"{name}: the cheapest candidate that fits.")
            self.b.call("SetField", best["cost"], NO_COST)
            for index, (template, sizes) in enumerate(zip(templates, stored, strict=True)):
                outcome = {fields[role]: size for role, size in sizes.items()}
                self._try(template, best, {best["key"]: index, **outcome} if len(templates) > 1 else outcome)
            self.require(le(self._read(best["cost"]) + 1, NO_COST), refusal)
            key = self._read(best["key"]) if len(templates) > 1 else 0
        kept = {role: self._read(field) for role, field in fields.items()}
        moved = [{role: kept[holder] for role, holder in own.items()} for own in roles]
        return key, [{**sizes, **own} for sizes, own in zip(wanted, moved, strict=True)]

    def _roles(
        self, sizes: Mapping[str, Size], wanted: Sequence[Mapping[str, Size]], common: Sequence[str]
    ) -> dict[str, str]:
        """For each size that needs a field, the role whose field holds it. Numbers and input sizes need none."""
        holders: dict[Size, str] = {}
        roles: dict[str, str] = {}
        for role, size in sizes.items():
            is_known = isinstance(size, int) or size.atom in self._dims
            if not is_known or (role in common and any(other[role] != size for other in wanted)):
                holder = holders.setdefault(size, role)
                roles[role] = role if role in common else holder
        return roles

    def _try(self, template: asc.TemplateOp, best: Mapping[str, str], outcome: Mapping[str, Size]) -> None:
        """Records `outcome` for each candidate of a template that beats the best so far."""
        b, choice = self.b, tiled(template)
        with ExitStack() as scopes:
            scopes.enter_context(b.scope())
            b.comment(f"Template {template.sym_name.data}.")
            lets = _Lets(b, template)
            lets.open_loops(scopes)
            scopes.enter_context(b.when(lets.resolve(choice.fits.data)))
            cost = b.let("cost", lets.resolve(choice.cost.data))
            record: dict[str, Size] = {best["cost"]: cost}
            loses_ties: Size = 1
            kernel = template.parent_op()
            assert isinstance(kernel, asc.KernelOp)
            if any(other.score for other in kernel.templates):
                record[best["score"]] = score = lets.resolve(template.score.data if template.score else 0)
                loses_ties = le(score, self._current("best_score", best["score"]))
            with b.when(le(cost + loses_ties, self._current("best_cost", best["cost"]))):
                for field, size in (*record.items(), *((field, lets.resolve(x)) for field, x in outcome.items())):
                    b.call("SetField", field, size)

    def _field(self, name: str) -> str:
        name = fresh_name(name.replace("#", "_"), self._taken)  # "#" marks the builder's own symbols
        self._taken.add(name)
        return name

    def _current(self, name: str, field: str) -> Expr:
        return self.b.bind(name, self.b.result("GetField", name, i64, field), -NO_COST, NO_COST)

    def _read(self, field: str) -> Expr:
        """The symbol of a field that has its final value."""
        self.b.define(field, self.b.result("GetField", field, i64, field))
        return symbol(field)

    def _read_inputs(self, graph: asc.GraphOp, names: Mapping[SSAValue, str]) -> None:
        """Binds each symbol to the first dimension that is exactly it, and tests all the others."""
        others: list[tuple[int, Size, str]] = []
        where: dict[str, str] = {}
        labels = [f"argument {x.index}" + f" ({names[x]})" * (names[x] != f"x{x.index}") for x in graph.inputs]
        dims = [
            (f"dimension {axis} of {label}", size)
            for buffer, label in zip(graph.inputs, labels, strict=True)
            for axis, size in enumerate(asc.shape_of(buffer))
        ]
        for index, (place, size) in enumerate(dims):
            if isinstance(size, Expr) and (atom := size.atom) and not atom.function and atom not in where:
                name = self._field(str(atom))
                self._dims[name], where[name] = index, place
                self.require(le(0, self.b.unbounded(name)), f"{place} is negative")
                self.b.call("SetField", name, size)
            else:
                others.append((index, size, place))
        for buffer, label in zip(graph.inputs, labels, strict=True):
            self._check_size(asc.shape_of(buffer), label)
        for index, size, place in others:
            given = self.b.bind("dim", self.b.result("InputDim", "", i64, index), -NO_COST, NO_COST)
            legend = "".join(f"; {name} is {where[name]}" for name in symbols_in(size))
            expected = f"equal {where[str(size)]}" if str(size) in where else f"be {size}{legend}"
            self.require(eq(given, size), f"{place} must {expected}")
            self.require(le(0, size), f"{place} is negative")

    def _check_shape(self, shape: Sequence[Size], label: str) -> None:
        self._check_size(shape, label)
        for axis, size in enumerate(shape):
            self.require(le(0, size), f"dimension {axis} of {label} would be negative")

    def _check_size(self, shape: Sequence[Size], label: str) -> None:
        """Bounds each product of sizes by dividing the limit, which cannot overflow. An empty axis counts as 1."""
        for monomial, factor in terms_of(product(size for size in shape if size != 0)).items():
            room: Size = MAX_ELEMENTS // max(abs(factor), 1)
            for atom in monomial:
                room = floordiv(room, Expr({(atom,): 1}))
            if monomial:
                self.require(le(1, room), f"{label} is too large: it may have 2^40 elements at most")


class _Lets:
    """A template's `asc.let`s on the host. Each is computed where it is first needed, so often not at all."""

    def __init__(self, b: KernelBuilder, template: asc.TemplateOp) -> None:
        self.b = b
        self.waiting: dict[str, asc.LetOp] = {}
        self.needs: dict[str, list[str]] = {}
        self.values: dict[str, Size] = {}
        for op in template.body.block.ops:
            if isinstance(op, asc.LetOp):
                self.waiting[op.symbol.data] = op
                self.needs[op.symbol.data] = symbols_in(op.be.data) if op.be else []

    def open_loops(self, scopes: ExitStack) -> None:
        """Enters a loop for each let that has choices. What does not vary with them is computed once, before."""
        varying: set[str] = set()
        for name, op in self.waiting.items():
            if op.choices or varying.intersection(self.needs[name]):
                varying.add(name)
        for name in [name for name in self.waiting if varying and name not in varying]:
            self._compute(name)
        for name, op in list(self.waiting.items()):
            if op.choices:
                self.values[name] = scopes.enter_context(self.b.loop(name, 0, op.choices.data))
                del self.waiting[name]

    def resolve(self, size: Size) -> Size:
        """`size` in terms of the host's locals."""
        if needed := self.waiting.keys() & symbols_in(size):
            for name in reversed(self.waiting):
                if name in needed:
                    needed.update(self.needs[name])
            for name in [name for name in self.waiting if name in needed]:
                self._compute(name)
        return substitute(size, self.values)

    def _compute(self, name: str) -> None:
        value = self.waiting.pop(name).be
        assert value
        self.values[name] = self.b.let(name, substitute(value.data, self.values))
