"""The dialects that input may use."""

from functools import partial

from xdsl.context import Context
from xdsl.dialects import get_all_dialects

from ascfuse.dialects import DIALECTS
from ascfuse.dialects.linalg import LINALG
from ascfuse.frontend import gaps


def make_context(allow_unregistered: bool = False) -> Context:
    """xDSL's dialects with their gaps closed, and ours. Each is loaded at its first use."""
    stock = get_all_dialects()
    completed = {name: partial(gaps.completed, stock[name]) for name in gaps.DIALECT_NAMES}
    context = Context(allow_unregistered)
    for name, load in (stock | completed | DIALECTS | {"linalg": lambda: LINALG}).items():
        context.register_dialect(name, load)
    return context
