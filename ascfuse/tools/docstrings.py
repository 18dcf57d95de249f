"""Reads what classes and their fields say of themselves, for `--help` and the manual."""

import ast
import dataclasses
import inspect
from collections.abc import Iterator
from itertools import pairwise


def _definition(kind: type) -> ast.ClassDef:
    (definition,) = ast.parse(inspect.getsource(kind)).body
    assert isinstance(definition, ast.ClassDef)
    return definition


def own_docstring(kind: type) -> str | None:
    """As written: neither inherited nor made up by `dataclass`."""
    return ast.get_docstring(_definition(kind))


def documented_fields(kind: type) -> dict[str, str]:
    """The docstring under each field of a class that has one."""
    return {
        ast.unparse(field.target if isinstance(field, ast.AnnAssign) else field.targets[0]): str(text.value.value)
        for field, text in pairwise(_definition(kind).body)
        if isinstance(field, ast.AnnAssign | ast.Assign)
        and isinstance(text, ast.Expr)
        and isinstance(text.value, ast.Constant)
    }


def options_of(step: type) -> Iterator[tuple[str, str]]:
    """Each option as `name=<type>`, with its meaning."""
    meanings = documented_fields(step)
    for field in dataclasses.fields(step):
        kind = field.type if isinstance(field.type, str) else inspect.formatannotation(field.type)
        yield f"{field.name.replace('_', '-')}=<{kind.removesuffix(' | None')}>", meanings.get(field.name, "")
