"""Keeps the names that passes make up apart from those in use."""

from collections.abc import Container


def fresh_name(name: str, taken: Container[str]) -> str:
    candidate, count = name, 0
    while candidate in taken:
        count += 1
        candidate = f"{name}_{count}"
    return candidate
