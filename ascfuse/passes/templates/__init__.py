"""`asc-generate-templates`: gives each kernel its candidate schedules."""

from __future__ import annotations

import itertools
from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.passes import ModulePass

from ascfuse.analysis.graph import chip_of, graphs, is_cube, kernels, tensor_ops
from ascfuse.analysis.schedule import schedule_of
from ascfuse.analysis.stages import can_be_one_kernel
from ascfuse.dialects import asc
from ascfuse.passes.auto_tile.vector import VectorTiler
from ascfuse.passes.schedule import MergeAxisPass
from ascfuse.passes.schedule.pieces import has_joins, with_offsets
from ascfuse.passes.schedule.rewrite import copy_template
from ascfuse.passes.templates.cases import Cases, Shape
from ascfuse.passes.templates.driver import Case, Strategy, derive_templates
from ascfuse.passes.templates.strategies import STRATEGIES, register_strategy
from ascfuse.sizes import Size, bounds, symbol
from ascfuse.target.chips import Chip

__all__ = ["STRATEGIES", "Case", "GenerateTemplatesPass", "Strategy", "register_strategy"]


@dataclass(frozen=True)
class GenerateTemplatesPass(ModulePass):
    """Replaces each unscheduled template by its tiling cases, and by what the strategies derive from those.

    Every one is made by scheduling steps, which its `steps` attribute lists. Scheduled templates are left alone.
    """

    name = "asc-generate-templates"

    chip: str | None = None
    """The chip whose UB and cores decide which templates are worth having. By default the graph's own."""

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        for graph in graphs(op):
            chip = chip_of(graph, self.chip)
            for kernel in kernels(graph):
                bases = [template for template in kernel.templates if not template.is_scheduled]
                if bases and is_cube(bases[0]):
                    from ascfuse.passes.cube.templates import templates

                    made = templates(kernel)
                    for base in bases:
                        kernel.body.block.erase_op(base)
                else:
                    shared = any(isinstance(k, asc.KernelOp) and k.shares_launch for k in (kernel, kernel.next_op))
                    cases = [case for base in bases for case in _tiling_cases(base, chip, barriers=not shared)]
                    made = derive_templates(cases, STRATEGIES)
                kernel.body.block.add_ops(made)


def _tiling_cases(base: asc.TemplateOp, chip: Chip, barriers: bool) -> list[Case]:
    """Takes the template out of its kernel. A concat or split is kept in UB, or becomes offsets, or both."""
    base.detach()
    if not has_joins(base):
        return _scheduled(base, "", chip, barriers)
    cases = _scheduled(copy_template(base), "", chip, barriers)
    if not any(case.always_fits and not _cuts_rows(case.template) for case in cases) and (
        offsets := with_offsets(base)
    ):
        if can_be_one_kernel(tensor_ops(offsets)):
            cases += _scheduled(offsets, "_offsets", chip, barriers)
        else:
            offsets.erase()
    base.erase()
    return cases


def _cuts_rows(template: asc.TemplateOp) -> bool:
    """Whether a long joined axis may force short tiles on an axis inside it."""
    schedule = schedule_of(template)
    return any(axis in schedule.tiles for axis in schedule.layout[-1:])


def always_fits(template: asc.TemplateOp, chip: Chip) -> bool:
    """Whether an unscheduled template, with its concats and splits in UB, has a case that fits at every size."""
    cases = _scheduled(copy_template(template), "", chip, barriers=False)
    for case in cases:
        case.template.erase()
    return any(case.always_fits for case in cases)


def _scheduled(template: asc.TemplateOp, suffix: str, chip: Chip, barriers: bool) -> list[Case]:
    """Uses up a template to make its cases."""

    def made(shape: Shape) -> Case:
        shape.schedule(copy := copy_template(template))
        fits = shape.always_fits and _planner_agrees(copy, chip)
        return Case(shape.name + suffix, copy, chip, fits)

    MergeAxisPass().apply_to(template)
    shapes = Cases(template, chip)
    first, *others = shapes.classes(barriers)
    cases: list[Case] = []
    for shape in shapes.dealing(first):
        cases.append(made(shape))
        if cases[-1].always_fits:
            break
    cases += [made(shapes.splitting(dealt)._replace(always_fits=False)) for dealt in others]
    if narrow := shapes.narrow([first, *others]):
        cases.append(made(narrow))
    template.erase()
    return cases


def _planner_agrees(template: asc.TemplateOp, chip: Chip) -> bool:
    """With static whole axes, whether the smallest tile fits UB does not depend on the other sizes."""
    count = itertools.count()

    def let(name: str, value: Size) -> Size:
        return value if isinstance(value, int) else symbol(f"@{next(count)}", *bounds(value))

    return VectorTiler(template, chip).tile(0, let).fits != 0
