"""Reads a size: integers, symbols, `+`, `-`, `*`, parentheses and the functions of `ascfuse.sizes`."""

from __future__ import annotations

from xdsl.parser import AttrParser

from ascfuse.limits import SIZE_FACTORS, SIZE_NESTING, SIZE_TERMS
from ascfuse.sizes import FUNCTIONS, Size, bounds, symbol, terms_of

DIVISIONS = ("floordiv", "ceildiv", "mod")


def parse_size(parser: AttrParser, depth: int = 0) -> Size:
    size = _parse_product(parser, depth)
    while sign := parser.parse_optional_punctuation("+") or parser.parse_optional_punctuation("-"):
        size = _limited(parser, size + _parse_product(parser, depth) * (1 if sign == "+" else -1))
    return size


def _parse_product(parser: AttrParser, depth: int) -> Size:
    size = _parse_factor(parser, depth)
    while parser.parse_optional_punctuation("*"):
        factor = _parse_factor(parser, depth)
        if len(terms_of(size)) * len(terms_of(factor)) > 16 * SIZE_TERMS:
            parser.raise_error(f"this size has more than {SIZE_TERMS} terms")
        size = _limited(parser, size * factor)
    return size


def _parse_factor(parser: AttrParser, depth: int) -> Size:
    if depth > SIZE_NESTING:
        parser.raise_error(f"this size is nested more than {SIZE_NESTING} deep")
    if parser.parse_optional_punctuation("-"):
        return -_parse_factor(parser, depth + 1)
    if parser.parse_optional_punctuation("("):
        size = parse_size(parser, depth + 1)
        parser.parse_punctuation(")")
        return size
    start = parser.pos
    name = parser.parse_optional_identifier()
    if name is None:
        return _limited(parser, parser.parse_integer(allow_boolean=False, context_msg=" or a symbol in a size"))
    if name not in FUNCTIONS:
        return symbol(name)
    arguments = parser.parse_comma_separated_list(parser.Delimiter.PAREN, lambda: parse_size(parser, depth + 1))
    if len(arguments) != (count := 3 if name == "select" else 2):
        parser.raise_error(f"{name} takes {count} arguments", start)
    if name in DIVISIONS and bounds(arguments[1])[1] <= 0:
        parser.raise_error(f"the divisor of {name} must be positive", start)
    return FUNCTIONS[name](*arguments)


def _limited(parser: AttrParser, size: Size) -> Size:
    terms = terms_of(size)
    if len(terms) > SIZE_TERMS:
        parser.raise_error(f"this size has more than {SIZE_TERMS} terms")
    if any(len(monomial) > SIZE_FACTORS for monomial in terms):
        parser.raise_error(f"this size multiplies more than {SIZE_FACTORS} factors")
    if any(abs(factor) >= 2**63 for factor in terms.values()):
        parser.raise_error("this size does not fit in 64 bits")
    return size
