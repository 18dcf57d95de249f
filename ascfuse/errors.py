"""The one exception that users see."""

from __future__ import annotations

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from xdsl.ir import Operation


class Error(Exception):
    """A refusal: the place, the cause and, where there is one, the way out.

    `at` is the op at fault or a `file:line:col` string.
    """

    def __init__(self, message: str, at: Operation | str | None = None, note: str | None = None) -> None:
        super().__init__(message)
        self.message = message
        self.place = at if at is None or isinstance(at, str) else place_of(at)
        self.note = note

    def __str__(self) -> str:
        text = f"{self.place}: error: {self.message}" if self.place else f"error: {self.message}"
        return f"{text}\n  note: {self.note}" if self.note else text


def place_of(op: Operation) -> str | None:
    """`file:line:col` of the op, or of the nearest op around it that has a location."""
    from xdsl.dialects.builtin import FileLineColLoc

    current: Operation | None = op
    while current is not None:
        if isinstance(location := current.location, FileLineColLoc):
            return f"{location.filename.data}:{location.line.data}:{location.column.data}"
        current = current.parent_op()
    return None
