"""`asc-auto-tile`: picks each kernel's template, tile sizes and core count by the cost model."""

from __future__ import annotations

from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp, StringAttr
from xdsl.passes import ModulePass

from ascfuse.analysis.graph import axis_ops, chip_of, choice_of, graphs, kernels
from ascfuse.analysis.schedule import schedule_of
from ascfuse.dialects import asc
from ascfuse.errors import Error
from ascfuse.naming import fresh_name
from ascfuse.passes.auto_tile.choices import check_choices
from ascfuse.passes.auto_tile.tiler import Tiler, Tiling, tiler_of
from ascfuse.sizes import Size, symbols_in
from ascfuse.target.chips import Chip


@dataclass(frozen=True)
class AutoTilePass(ModulePass):
    """Sizes the inner axes that a schedule leaves open, and chooses among templates.

    With static shapes only the cheapest template stays. With dynamic ones all stay, each with the formulas by which
    the host sizes and prices it. A template that has its `asc.choice` already is checked against it.
    """

    name = "asc-auto-tile"

    chip: str | None = None
    """The chip to tile for. By default the graph's own, or the 910b1."""
    template: str | None = None
    """Use this template in every kernel that has it."""
    rank: int = 0
    """With static shapes, take the tiling that comes this many places after the best (or the last there is)."""
    tiles: str | None = None
    """Sizes to pin, as in "m=8,n=2048": by the axis that is tiled, or by any inner axis."""

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        if self.rank < 0:
            raise Error(f"rank cannot be negative: {self.rank}")
        for graph in graphs(op):
            chip = chip_of(graph, self.chip)
            graph.chip = StringAttr(chip.name)
            check_choices(graph)
            untiled = [kernel for kernel in kernels(graph) if not all(map(choice_of, kernel.templates))]
            self.pin(graph, untiled)
            for kernel in untiled:
                if all(
                    isinstance(x, int) for t in kernel.templates for op in t.body.block.ops for x in asc.sizes_in(op)
                ):
                    _choose(kernel, chip, self.rank)
                else:
                    _leave_to_host(graph, kernel, chip)

    def pin(self, graph: asc.GraphOp, untiled: list[asc.KernelOp]) -> None:
        if (self.template or self.tiles) and graph.kernels and not untiled:
            raise Error("this graph is tiled already, so nothing can be pinned", graph, "start from an earlier stage")
        if self.template and untiled:
            names = dict.fromkeys(template.sym_name.data for kernel in untiled for template in kernel.templates)
            if self.template not in names:
                raise Error(f"no kernel has a template @{self.template}", graph, f"there are: {', '.join(names)}")
            for kernel in untiled:
                _keep(kernel, [t for t in kernel.templates if t.sym_name.data == self.template] or kernel.templates)
        for pin in self.tiles.split(",") if self.tiles and untiled else ():
            name, _, size = (part.strip() for part in pin.partition("="))
            if not (size.isdecimal() and len(size) < 19 and int(size)):
                raise Error(f"expected an axis and a positive size, as in m=8; not {pin!r}")
            _pin_tile(graph, [template for kernel in untiled for template in kernel.templates], name, int(size))


def _pin_tile(graph: asc.GraphOp, templates: list[asc.TemplateOp], name: str, size: int) -> None:
    """The name is that of an inner axis, or of the axis that it tiles, as profiles show it."""
    is_known = False
    for template in templates:
        schedule, axis = schedule_of(template), axis_ops(template).get(name)
        if inner := schedule.tiles.get(name, axis if axis and axis.kind.data.endswith("_inner") else None):
            inner.size = asc.SizeAttr(size)
        is_known |= inner is not None or (name in schedule.layout and schedule.step(name) == size)
    if not is_known:
        tiled = dict.fromkeys(axis for template in templates for axis in schedule_of(template).tiles)
        raise Error(f"no template has tiles along @{name}", graph, f"the tiled axes are: {', '.join(tiled) or 'none'}")


def _choose(kernel: asc.KernelOp, chip: Chip, rank: int) -> None:
    found: list[tuple[asc.TemplateOp, Tiling]] = []
    tried: dict[asc.TemplateOp, Tiling] = {}
    for template in kernel.templates:
        tiler = tiler_of(template, chip)
        for candidate in range(tiler.candidates(static=True)):
            tiling = tiler.tile(candidate, lambda _, value: value)
            tried.setdefault(template, tiling)
            if tiling.fits and (template, tiling) not in found:
                found.append((template, tiling))
    if not found:
        raise _does_not_fit(kernel, chip, tried)
    found.sort(key=lambda pair: (pair[1].cost, -(pair[0].score.data if pair[0].score else 0)))
    template, tiling = found[min(rank, len(found) - 1)]
    _keep(kernel, [template])
    _record(template, tiling, [])


def _leave_to_host(graph: asc.GraphOp, kernel: asc.KernelOp, chip: Chip) -> None:
    taken = symbols_in(*(size for buffer in graph.inputs for size in asc.shape_of(buffer)))
    tried = {t: _write_formulas(t, tiler_of(t, chip), set(taken)) for t in kernel.templates if not choice_of(t)}
    possible = [t for t in kernel.templates if choice_of(t)]
    if not possible:
        raise _does_not_fit(kernel, chip, tried)
    _keep(kernel, possible)


def _write_formulas(template: asc.TemplateOp, tiler: Tiler, taken: set[str]) -> Tiling:
    """Tiles a template for sizes that only the host knows. One that can never fit is left as it is."""
    lets: list[asc.LetOp] = []
    known: dict[Size, Size] = {}

    def declare(name: str, value: Size | None, choices: int | None = None) -> Size:
        stem = "".join(c if c.isascii() and c.isalnum() else "_" for c in name)
        taken.add(name := fresh_name(stem if stem[:1].isalpha() else f"v{stem}", taken))
        lets.append(asc.LetOp(name, value, choices))
        return lets[-1].size

    def let(name: str, value: Size) -> Size:
        if isinstance(value, int) or (value.atom and not value.atom.function):
            return value
        if value not in known:
            known[value] = declare(name, value)
        return known[value]

    count = tiler.candidates(static=False)
    tiling = tiler.tile(declare("candidate", None, count) if count > 1 else 0, let)
    if tiling.fits != 0:
        _record(template, tiling, lets)
    return tiling


def _record(template: asc.TemplateOp, tiling: Tiling, lets: list[asc.LetOp]) -> None:
    for name, axis in axis_ops(template).items():
        if name in tiling.sizes:
            axis.size = asc.SizeAttr(tiling.sizes[name])
    block = template.body.block
    header = [*lets, asc.ChoiceOp(tiling.task, tiling.blocks, tiling.scratch, tiling.fits, tiling.cost)]
    if block.first_op:
        block.insert_ops_before(header, block.first_op)
    else:
        block.add_ops(header)


def _keep(kernel: asc.KernelOp, templates: list[asc.TemplateOp]) -> None:
    for template in kernel.templates:
        if template not in templates:
            kernel.body.block.erase_op(template)


def _does_not_fit(kernel: asc.KernelOp, chip: Chip, tried: dict[asc.TemplateOp, Tiling]) -> Error:
    note = "; ".join(
        f"@{template.sym_name.data} {tiling.obstacle or 'has tiles or strides that the cores cannot take'}"
        for template, tiling in tried.items()
    )
    return Error(f"no template of @{kernel.sym_name.data} fits the {chip.name}", kernel, note)
