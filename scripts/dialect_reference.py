"""Writes docs/reference.md from the dialects' and passes' own declarations: python -m scripts.dialect_reference"""

import inspect
import re
from collections.abc import Iterator
from pathlib import Path

from xdsl.ir import Attribute, Operation

from ascfuse.dialects.asc import ASC, ElementwiseOp
from ascfuse.dialects.ascendc import calls
from ascfuse.dialects.ascendc.ops import OPS
from ascfuse.passes import PASSES, TARGETS
from ascfuse.tools.docstrings import documented_fields, options_of, own_docstring

PAGE = Path(__file__).parent.parent / "docs" / "reference.md"
SYNTAX = """\
An op is written `asc.op [@name] [word] %operands property value ... : result type`, with the properties that its entry
lists. The elementwise ops are in [ops.md](ops.md).

A size is made of integers, symbols, `+`, `-`, `*`, `floordiv`, `ceildiv`, `mod`, `min`, `max`, the conditions `le` and
`eq` (0 or 1), and `select(condition, a, b)`. A symbol is an integer of at least 0.
"""


def prose(text: str | None) -> str:
    """A docstring as Markdown, in which a bare @name would be a mention."""
    parts = re.split(r"(`[^`]*`|^    .*$)", inspect.cleandoc(text or ""), flags=re.MULTILINE)
    return "".join(part if index % 2 else re.sub(r"@\w+", r"`\g<0>`", part) for index, part in enumerate(parts))


def entry(kind: type[Operation] | type[Attribute]) -> Iterator[str]:
    yield f"### `{kind.name}`\n\n{prose(own_docstring(kind))}\n"
    meanings = documented_fields(kind)
    if names := [name for name in (*getattr(kind, "CLAUSES", ()), *meanings) if name != "value"]:
        yield from (
            f"- `{name}`" + f": {prose(meanings.get(name))}" * (name in meanings) for name in dict.fromkeys(names)
        )
        yield ""


def lines() -> Iterator[str]:
    yield "# Dialects and passes\n\nGenerated from the code by `python -m scripts.dialect_reference`.\n"
    yield "## Passes\n"
    for name, load in (PASSES | TARGETS).items():
        yield f"### `{name}`\n\n{prose(own_docstring(load()))}\n"
        if options := list(options_of(load())):
            yield from (f"- `{option}` {' '.join(prose(meaning).split())}".rstrip() for option, meaning in options)
            yield ""
    yield "## The `asc` dialect\n"
    yield SYNTAX
    for kind in (*ASC.attributes, *(op for op in ASC.operations if not issubclass(op, ElementwiseOp))):
        yield from entry(kind)
    yield f"## The `ascendc` dialect\n\n{prose(calls.__doc__)}\n"
    yield "| op | call | forms |\n| --- | --- | --- |"
    for name, call in calls.CALLS.items():
        forms = "<br>".join(f"`({form.strip()})`" for form in call.forms.split("|"))
        yield f"| `{OPS[name].name}` | {'' if call.style == 'statement' else f'`{name}`'} | {forms} |"


def page() -> str:
    return "\n".join(lines()) + "\n"


if __name__ == "__main__":
    PAGE.write_text(page())
