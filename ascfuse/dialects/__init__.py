"""The dialects that ascfuse defines, each imported when it is first used."""

from collections.abc import Callable
from functools import partial
from pkgutil import resolve_name

from xdsl.ir import Dialect

DIALECTS: dict[str, Callable[[], Dialect]] = {
    "asc": partial(resolve_name, "ascfuse.dialects.asc:ASC"),
    "ascendc": partial(resolve_name, "ascfuse.dialects.ascendc:ASCENDC"),
}
