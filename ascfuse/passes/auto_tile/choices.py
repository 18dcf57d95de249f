"""Holds an `asc.choice` that came from text against its template, since either may have been edited."""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Mapping

from ascfuse.analysis.graph import axis_ops, chip_of, choice_of, is_cube
from ascfuse.dialects import asc
from ascfuse.dialects.asc.accesses import conditions
from ascfuse.dialects.asc.tiling import bind_lets
from ascfuse.errors import Error
from ascfuse.passes.auto_tile.tiler import Tiling, tiler_of
from ascfuse.sizes import Size, substitute, symbols_in, value_of

SAMPLES = (1, 5, 96, 4099, 300007)
"""The values at which the formulas for dynamic shapes are tried."""
MAX_TRIED = 8
"""Of the symbols, and of the candidates."""
_WAY_OUT = "delete the asc.choice and the asc.lets, and run asc-auto-tile again"


def check_choices(graph: asc.GraphOp) -> None:
    for template in (template for kernel in graph.kernels for template in kernel.templates):
        if choice := choice_of(template):
            bind_lets(template)
            _check_choice(graph, template, choice)


def _check_choice(graph: asc.GraphOp, template: asc.TemplateOp, choice: asc.ChoiceOp) -> None:
    for name, axis in axis_ops(template).items():
        if axis.kind.data.endswith("_inner") and not axis.size:
            raise Error(f"this template has an asc.choice, but @{name} has no size", axis, _WAY_OUT)
    tiler = tiler_of(template, chip_of(graph))
    tiler.candidates(static=False)
    lets = {op.symbol.data: op for op in template.body.block.ops if isinstance(op, asc.LetOp)}

    def let(name: str, value: Size) -> Size:
        if isinstance(value, int):
            return value
        name = f"@{name}{len(lets)}"
        lets[name] = asc.LetOp(name, value)
        return lets[name].size

    needed = tiler.tile(0, let)
    for dims in _samples(graph):
        for values in _let_values(lets, dims):
            if problem := _problem(template, choice, needed, values):
                where = ", ".join(f"{name} = {value}" for name, value in dims.items())
                raise Error(f"{problem}{' when ' * bool(where)}{where}", choice, _WAY_OUT)


def _samples(graph: asc.GraphOp) -> Iterator[dict[str, Size]]:
    """Sizes that the host would take: all alike, and then with each one in turn much larger."""
    names = symbols_in(*(size for buffer in graph.inputs for size in asc.shape_of(buffer)))
    checks = [op.value.data for op in graph.body.block.ops if isinstance(op, asc.CheckOp)]
    checks += [condition.holds for condition in conditions(graph)] if names else []
    alike: list[dict[str, Size]] = [dict.fromkeys(names, size) for size in (SAMPLES if names else SAMPLES[:1])]
    for dims in alike + [{**alike[1], name: SAMPLES[-1]} for name in names[:MAX_TRIED]]:
        if all(substitute(check, dims) != 0 for check in checks):
            yield dims


def _let_values(lets: Mapping[str, asc.LetOp], dims: Mapping[str, Size]) -> Iterator[dict[str, Size]]:
    open_lets = {name: op.choices.data for name, op in lets.items() if op.choices}
    ranges = [range(count) for count in open_lets.values() if isinstance(count, int)]
    for chosen in itertools.islice(itertools.product(*ranges), MAX_TRIED):
        values = {**dims, **dict(zip(open_lets, chosen, strict=True))}
        for name, op in lets.items():
            if op.be:
                values[name] = value = substitute(op.be.data, values)
                if isinstance(value, int) and abs(value) >= 2**63:  # as for shapes that the host refuses
                    break
        else:
            yield values


def _problem(template: asc.TemplateOp, choice: asc.ChoiceOp, needed: Tiling, values: Mapping[str, Size]) -> str | None:
    def number(size: Size) -> int:
        return value_of(size, values)

    if choice.task.data != needed.task:
        return f"this template runs as {needed.task}, not as {choice.task.data}"
    if not number(choice.fits.data):
        return None
    if not number(needed.fits):
        return "this template's tiles do not fit the chip"
    blocks, needed_blocks = number(choice.blocks.data), number(needed.blocks)
    if blocks < 1 or (blocks != needed_blocks and not is_cube(template)):  # the cube deals its tiles to any number
        return f"this template's sizes come to {needed_blocks} blocks, not {blocks}"
    if number(choice.scratch.data) < (scratch := number(needed.scratch) * blocks // needed_blocks):
        return f"this template needs {scratch} bytes of scratch, not {number(choice.scratch.data)}"
    return None
