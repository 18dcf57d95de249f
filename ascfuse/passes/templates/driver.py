"""The driver that derives more templates from a kernel's tiling cases, by strategies that users can add to."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import ClassVar, Literal

from xdsl.dialects.builtin import StringAttr

from ascfuse.dialects import asc
from ascfuse.errors import Error
from ascfuse.naming import fresh_name
from ascfuse.passes.schedule import SetSizePass, Step
from ascfuse.passes.schedule.rewrite import copy_template
from ascfuse.sizes import Size
from ascfuse.target.chips import Chip


@dataclass(eq=False)
class Case:
    """A template while it is being made."""

    name: str
    template: asc.TemplateOp
    chip: Chip
    always_fits: bool
    """Whether it runs at every size that the types allow. A strategy that takes this away must say so here."""
    relations: dict[str, Size] = field(default_factory=dict)
    """Inner axes whose sizes follow from the graph's symbols, and are not left to `asc-auto-tile`."""

    def apply(self, *steps: Step) -> None:
        for step in steps:
            step.apply_to(self.template)


class Strategy(ABC):
    """Derives a template from a case."""

    suffix: ClassVar[str]
    """Added to the name of the case."""
    mode: ClassVar[Literal["base", "append"]] = "base"
    """Whether it sees only the tiling cases, or also what earlier strategies derived."""

    @abstractmethod
    def steps(self, base: Case) -> Sequence[Step]:
        """The steps to make on a copy of the case. With none, the strategy declines."""

    def finish(self, derived: Case) -> None:
        """May set `relations` and `always_fits`, which start as the base's."""
        return

    def score(self, derived: Case) -> Size | None:
        """Breaks ties of cost. With None, the base's score holds."""
        return None

    def drops_base(self, base: Case, derived: Case) -> bool:
        return False


def derive_templates(cases: Sequence[Case], strategies: Sequence[Strategy]) -> list[asc.TemplateOp]:
    """The cases, then what the strategies make of them in turn, less those dropped. Errors are not swallowed."""
    found = list(cases)
    dropped: list[Case] = []
    for strategy in strategies:
        if strategy.mode not in ("base", "append"):
            raise Error(f"the mode of a strategy is base or append, not {strategy.mode!r}")
        for base in list(cases if strategy.mode == "base" else found):
            if steps := strategy.steps(base):
                template = copy_template(base.template)
                derived = Case(base.name + strategy.suffix, template, base.chip, base.always_fits, dict(base.relations))
                derived.apply(*steps)
                strategy.finish(derived)
                if (score := strategy.score(derived)) is not None:
                    template.score = asc.SizeAttr(score)
                found.append(derived)
                if strategy.drops_base(base, derived):
                    dropped.append(base)
    for case in dict.fromkeys(dropped):
        if not case.always_fits or any(other.always_fits for other in found if other is not case):
            found.remove(case)
            case.template.erase()
    names: list[str] = []
    for case in found:
        names.append(fresh_name(case.name, names))
        case.template.sym_name = StringAttr(names[-1])
        case.apply(*(SetSizePass(axis, str(size)) for axis, size in case.relations.items()))
    return [case.template for case in found]
