"""`--verify-diagnostics`: holds an error against the `expected-error` comments of its source."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from ascfuse.errors import Error

_COMMENT = re.compile(
    r"expected-(?P<kind>error|note)(?P<regex>-re)? *"
    r"(?:@(?P<where>[+-]\d{1,9}|above|below|unknown))? *\{\{(?P<text>.*)\}\}"
)


@dataclass(frozen=True)
class _Expectation:
    kind: str
    text: str
    pattern: str
    written_at: int
    line: int | None
    """None for `@unknown`: an error that has no place in this file."""


def unmet_expectations(source: str, filename: str, error: Error | None) -> list[Error]:
    """An error that no comment expects, and each comment that nothing met. A note need not be expected."""
    place = re.fullmatch(rf"{re.escape(filename)}:(\d+):\d+", (error and error.place) or "")
    line = int(place[1]) if place else None
    produced = {"error": error.message, "note": error.note} if error else {}
    failures: list[Error] = []
    unexpected = error
    for expected in _expectations(source):
        text, at = produced.get(expected.kind), f"{filename}:{expected.written_at}:1"
        try:
            met = text is not None and expected.line == line and re.search(expected.pattern, text)
        except re.error as invalid:
            raise Error(f"invalid regular expression: {invalid.msg}", at) from None
        if not met:
            failures.append(Error(f'expected {expected.kind} "{expected.text}" was not produced', at))
        elif expected.kind == "error":
            unexpected = None
    if unexpected:
        failures.insert(0, Error(f"unexpected error: {unexpected.message}", unexpected.place, unexpected.note))
    return failures


def _expectations(source: str) -> Iterator[_Expectation]:
    comments = {
        number: comment for number, line in enumerate(source.split("\n"), 1) if (comment := _COMMENT.search(line))
    }
    for number, comment in comments.items():
        where = comment["where"] or "0"
        if where in ("above", "below"):
            line = number
            while line in comments:
                line += 1 if where == "below" else -1
        else:
            line = None if where == "unknown" else number + int(where)
        parts = re.split(r"\{\{(.*?)\}\}", comment["text"]) if comment["regex"] else [comment["text"]]
        pattern = "".join(f"(?:{part})" if index % 2 else re.escape(part) for index, part in enumerate(parts))
        yield _Expectation(comment["kind"], comment["text"], pattern, number, line)
