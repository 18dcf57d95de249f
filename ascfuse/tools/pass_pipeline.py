"""Pipelines in mlir-opt's notation, and the help text of their passes."""

import re
import textwrap
from collections.abc import Callable
from difflib import get_close_matches

from xdsl.passes import ModulePass
from xdsl.transforms import get_all_passes
from xdsl.utils.arg_spec import parse_spec
from xdsl.utils.exceptions import ArgSpecParseError, ParseError
from xdsl.utils.target import Target

from ascfuse.errors import Error
from ascfuse.passes import PASSES, TARGETS
from ascfuse.tools.docstrings import options_of, own_docstring

Step = ModulePass | Target

_STOCK = get_all_passes()
STEPS: dict[str, Callable[[], type[Step]]] = {
    **PASSES,
    **TARGETS,
    **{name: _STOCK[name] for name in ("canonicalize", "cse", "dce", "licm")},
}

_ANCHORS = ("builtin.module", "func.func", "any")
_ELEMENT = re.compile(
    r"""\s*+(?:(?P<anchor>[\w.]++)\s*+\(
             | (?P<name>[\w-]*+)\s*+(?:\{(?P<options>(?:"[^"]*+"|[^"{}])*+)\})?(?P<closed>[\s)]*+)(?:,|\Z))""",
    re.VERBOSE,
)


def parse_pipeline(text: str) -> list[Step]:
    """The steps of `builtin.module(a, func.func(b{x=1}))` or of `a,b{x=1}`. Every pass sees the whole module."""
    steps: list[Step] = []
    position = depth = 0
    while position < len(text):
        element = _ELEMENT.match(text, position)
        if element is None:
            raise Error(f"cannot read the pipeline from '{text[position:]}'", note="write name{option=value ...},name")
        position = element.end()
        if element["anchor"] and element["anchor"] not in _ANCHORS:
            raise Error(f"cannot run passes on '{element['anchor']}'", note=f"use one of {', '.join(_ANCHORS)}")
        depth += 1 if element["anchor"] else -element["closed"].count(")")
        if depth < 0:
            break
        if element["name"] or element["options"] is not None:
            steps.append(make_step(element["name"], element["options"] or ""))
    if depth:
        raise Error("the parentheses of the pipeline do not match")
    return steps


def make_step(name: str, options: str) -> Step:
    if name not in STEPS:
        close = get_close_matches(name, STEPS, 1)
        raise Error(f"there is no pass '{name}'", note=f"did you mean {close[0]}?" if close else "--help lists them")
    step = STEPS[name]()
    try:
        return step.from_spec(parse_spec(f"{name}{{{options.strip()}}}"))
    except (ArgSpecParseError, ParseError, ValueError):
        known = ", ".join(option for option, _ in options_of(step))
        raise Error(f"{name} cannot take the options '{options}'", note=f"its options: {known or 'none'}") from None


def describe_steps() -> str:
    """What each pass does and which options it takes, from its docstrings."""
    lines = ["passes (each is also a flag, as in --asc-pipeline='chip=910b2'):"]
    for name, load in STEPS.items():
        step = load()
        documented = own_docstring(step) or "xDSL's pass of this name."
        lines += [f"  --{name}", _paragraph(documented.split("\n\n")[0], 6)]
        lines += [_paragraph(f"{option}  {meaning}", 8) for option, meaning in options_of(step)]
    return "\n".join(lines)


def _paragraph(text: str, indent: int) -> str:
    return textwrap.indent(textwrap.fill(" ".join(text.split()), 100 - indent), " " * indent)
