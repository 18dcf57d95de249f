"""Turns any name into a safe C++ identifier, and any text into a safe comment or string.

Variables are camelCase. Almost every macro has an underscore or is in capitals, as are the names of our own helpers,
so only a short list of plain words is left to avoid.
"""

from __future__ import annotations

import functools
import re
from collections.abc import Iterator
from contextlib import contextmanager

MAX_LENGTH = 64

_KEYWORDS_AND_MACROS = """
    alignas alignof and asm auto bitand bitor bool break case catch char class compl concept const consteval
    constexpr constinit continue decltype default delete do double else enum explicit export extern false float for
    friend goto if inline int long mutable namespace new noexcept not nullptr operator or private protected public
    register requires restrict return short signed sizeof static struct switch template this throw true try typedef
    typeid typename typeof union unsigned using virtual void volatile while xor
    alloca assert complex errno half imaginary linux major minor sigmask std stderr stdin stdout unix i386 I B0
    blockIdx blockDim gridDim threadIdx warpSize
"""
RESERVED = frozenset(_KEYWORDS_AND_MACROS.split())

_HEADERS = """
    kernel_operator tikicpulib acl assert complex ctype dlfcn endian errno error fcntl features fenv float
    inttypes limits locale malloc math memory pthread sched securec semaphore setjmp signal stdarg stdbool stddef
    stdint stdio stdlib string strings time unistd wchar wctype alloca elf link
"""
"""A function's header must not hide one of these, whatever the include path."""


def _words(name: str) -> list[str]:
    return re.findall("[A-Za-z0-9]+", name[:MAX_LENGTH])


@functools.lru_cache(maxsize=4096)
def variable_name(name: str) -> str:
    """camelCase, but for a single capital as a size has it: `M`, `N1`."""
    first, *others = _words(name) or ["v"]
    if first[0].isdigit():
        first = f"v{first}"
    elif not re.fullmatch("[A-Z][0-9]?", first) or others:
        first = first.lower() if first.isupper() else first[0].lower() + first[1:]
    return first + "".join(word[0].upper() + word[1:] for word in others)


def function_name(name: str) -> str:
    """snake_case, as given where that is possible. It also names files."""
    cleaned = "_".join(_words(name)) or "function"
    return f"f_{cleaned}" if cleaned[0].isdigit() or cleaned.lower() in _HEADERS.split() else cleaned


class Namespace:
    """Hands out identifiers that differ from all those in scope."""

    def __init__(self, reserved: frozenset[str] = RESERVED, ignore_case: bool = False) -> None:
        self._reserved = reserved
        self._key = str.lower if ignore_case else str
        self._taken: dict[str, int] = {}
        """Each identifier, with the last number that was tried behind it."""

    def claim(self, wanted: str) -> str:
        name, stem = wanted, self._key(wanted)
        number = self._taken.get(stem, 1)
        while self._key(name) in self._taken or name in self._reserved:
            number += 1
            name = f"{wanted}{'v' * (wanted[-1].isdigit() or wanted.isupper())}{number}"
        self._taken[self._key(name)] = 1
        if stem in self._taken and number > _COUNTED_AFRESH:
            self._taken[stem] = number
        return name

    @contextmanager
    def scope(self) -> Iterator[None]:
        count = len(self._taken)
        yield
        while len(self._taken) > count:
            self._taken.popitem()


_COUNTED_AFRESH = 16
"""Up to this suffix the lowest free one is found. Beyond it the search resumes, which keeps long functions linear."""


def comment_text(text: str) -> str:
    """One line that cannot end a comment, continue it, or hide what follows."""
    return re.sub(r"[^ -~]|\\|(?<=\?)\?|(?<=\*)/", "_", text).rstrip()


def string_literal(text: str) -> str:
    escaped = re.sub(rb'[^ -~]|["\\?]', lambda match: b"\\%03o" % match[0][0], text.encode(errors="replace"))
    return f'"{escaped.decode()}"'
