"""xDSL's MLIR lexer as one regular expression, which is several times faster and never backtracks."""

import re
from typing import cast

from xdsl.utils.exceptions import ParseError
from xdsl.utils.lexer import Input, Span
from xdsl.utils.mlir_lexer import KIND_BY_PUNCTUATION_SPELLING, MLIRLexer, MLIRToken, MLIRTokenKind

from ascfuse import limits

BLANK = r"(?:\s++|//[^\r\n]*+)*+"
_STRING = r'"(?:[^"\\\n]++|\\["nt\\]|\\[0-9A-Fa-f]{2})*+"'
_SUFFIX = r"(?:\d++|[A-Za-z$._-][\w$.-]*+)"
_PATTERNS = {
    None: r"->|\{-\#|\#-\}|\.\.\.|[-:,=<>{}()\[\]+?/*|]",
    MLIRTokenKind.BARE_IDENT: r"[A-Za-z_][\w$.]*+",
    MLIRTokenKind.PERCENT_IDENT: "%" + _SUFFIX,
    MLIRTokenKind.HASH_IDENT: r"\#" + _SUFFIX,
    MLIRTokenKind.FLOAT_LIT: r"\d++\.\d*+(?:[eE][+-]?\d++)?",
    MLIRTokenKind.INTEGER_LIT: rf"(?:0x[0-9a-fA-F]{{1,{limits.NUMBER_DIGITS}}}+|\d{{1,{limits.NUMBER_DIGITS}}}+)(?!\d)",
    MLIRTokenKind.STRING_LIT: _STRING,
    MLIRTokenKind.CARET_IDENT: r"\^" + _SUFFIX,
    MLIRTokenKind.EXCLAMATION_IDENT: "!" + _SUFFIX,
    MLIRTokenKind.AT_IDENT: rf"@(?:[A-Za-z_][\w$.]*+|{_STRING})",
    MLIRTokenKind.EOF: r"\Z",
}
_KINDS = (None, *_PATTERNS)
_TOKEN = re.compile(BLANK + "(?:" + "".join(f"({p})|" for p in _PATTERNS.values()) + "(.))", re.ASCII)


class _Token:
    """Stands in for xDSL's token, and makes its span only when asked."""

    __slots__ = ("input", "kind", "start", "text")

    def __init__(self, kind: MLIRTokenKind, text: str, start: int, source: Input) -> None:
        self.kind, self.text, self.start, self.input = kind, text, start, source

    @property
    def span(self) -> Span:
        return Span(self.start, self.start + len(self.text), self.input)


class Lexer(MLIRLexer):
    def lex(self) -> MLIRToken:
        match = _TOKEN.match(self.input.content, self.pos)
        assert match is not None
        group = match.lastindex or 0
        start, self.pos = match.span(group)
        text = match[group]
        if group == len(_KINDS):
            raise ParseError(Span(start, self.pos, self.input), _complaint(text))
        return cast("MLIRToken", _Token(_KINDS[group] or KIND_BY_PUNCTUATION_SPELLING[text], text, start, self.input))


def _complaint(character: str) -> str:
    if character == '"':
        return "this string does not end on its line, or has an unknown escape"
    if character.isascii() and character.isdigit():
        return f"a number may have at most {limits.NUMBER_DIGITS} digits"
    return f"unexpected character {character!r}"
