"""xDSL's parser, made to locate every op, to keep to the limits, and to take time in step with its input."""

import re
from bisect import bisect_right
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

from xdsl.context import Context
from xdsl.dialects.builtin import (
    DYNAMIC_INDEX,
    FileLineColLoc,
    IntAttr,
    LocationAttr,
    ModuleOp,
    StringAttr,
    UnknownLoc,
)
from xdsl.ir import Attribute, AttributeInvT, Operation, Region, SSAValue, TypeAttribute
from xdsl.ir.affine import AffineMap
from xdsl.parser import ParserState, UnresolvedOperand
from xdsl.utils.exceptions import ParseError
from xdsl.utils.lexer import Input
from xdsl.utils.mlir_lexer import MLIRTokenKind, PunctuationSpelling

from ascfuse import limits
from ascfuse.errors import Error
from ascfuse.frontend.constants import ConstantParser
from ascfuse.frontend.gaps import SemiAffineParser
from ascfuse.frontend.lexer import BLANK, Lexer
from ascfuse.frontend.scalar_syntax import drop_unknown_hints, has_scalar_syntax, parse_scalar_op

T = TypeVar("T")

_PLAIN_TYPE = re.compile(r"(?:tensor|memref)<[\w?]*+>|(?:index|b?f\d++|i\d++)(?![\w$.])", re.ASCII)
_PLAIN_DICTIONARY = re.compile(r'\{(?:[^{}/"\n]|"\w*+"){0,2000}+\}')
_TOO_MANY_SIZES = re.compile(rf"(?:(?:\d++|\?){BLANK}x{BLANK}){{{limits.RANK + 1}}}")
_INTEGER_TYPE = re.compile(r"[su]?i(\d+)")
_AFFINE_MAP = re.compile(r"[^>]*+(?:>[^>]*+)?")
_LOCATION_ALIAS = re.compile(r"^[ \t]*+(#[\w$.-]++)[ \t]*+=[ \t]*+(?=loc\()", re.MULTILINE)
_UNKNOWN = UnknownLoc()


class _Scope(dict[str, tuple[SSAValue, ...]]):
    """The values in scope. xDSL copies them for every region; `parse_optional_region` pops them instead."""

    def copy(self) -> "_Scope":
        return self


class Parser(ConstantParser):
    def __init__(self, context: Context, text: str, filename: str) -> None:
        super().__init__(context, "", filename)
        self._parser_state = ParserState(Lexer(Input(text, filename)))
        self.ssa_values = _Scope()
        self._text = text
        self._filename = StringAttr(filename)
        self._line_starts = [0, *(newline.end() for newline in re.finditer("\n", text))]
        self._location_aliases = {alias[1]: alias.end() for alias in _LOCATION_ALIAS.finditer(text)}
        self._parsed: dict[str, Any] = {}
        self._depth = 0
        self._ops = 0

    def parse_source(self) -> ModuleOp:
        if self._current_token.kind is MLIRTokenKind.EOF:
            return ModuleOp([])
        start = self._location_at(self.pos)
        module = self._refusing(self.parse_module, None)
        if not isinstance(module.location, FileLineColLoc):  # an implicit one
            module.location = module.ops.first.location if module.ops.first else start
        return module

    def _refusing(self, parse: Callable[[], T], position: int | None) -> T:
        """The constructors of ops and attributes refuse with exceptions of any class, which this locates."""
        try:
            return parse()
        except ParseError:
            raise
        except Error as error:
            error.place = error.place or str(self._current_token.span.get_location())
            raise
        except RecursionError:
            self.raise_error("this is nested too deeply", position)
        except Exception as error:
            self.raise_error(str(error) or "malformed syntax", position)

    def parse_operation(self) -> Operation:
        """An op, at its `loc` if that names a file, and else at its name in this one."""
        self._ops += 1
        if self._ops > limits.OPS:
            self.raise_error(f"a module may have at most {limits.OPS} ops")
        names = self._parse_op_result_list()
        start = self.pos
        op = self._refusing(self._parse_unnamed_operation, start)
        location = self.parse_optional_location() or op.location
        op.location = location if isinstance(location, FileLineColLoc) else self._location_at(start)
        if names and (count := sum(size for _, size in names)) != len(op.results):
            self.raise_error(f"'{op.name}' has {len(op.results)} results, not {count}", start)
        first = 0
        for span, size in names:
            self._register_ssa_definition(span.text[1:], tuple(op.results)[first : first + size], span)
            first += size
        return op

    def _parse_unnamed_operation(self) -> Operation:
        start, dialects = self.pos, self._parser_state.dialect_stack
        custom = self.parse_optional_identifier()
        name = custom or self.parse_str_literal(" as the name of an op")
        if (op_type := self.ctx.get_optional_op(name, dialect_stack=dialects)) is None:
            self.raise_error(f"unknown op '{name}'", start)
        scalar = has_scalar_syntax(name)
        if custom and scalar:
            op = parse_scalar_op(self, op_type)
        else:
            dialects.append(op_type.dialect_name())
            op = op_type.parse(self) if custom else self._parse_generic_operation(op_type)
            dialects.pop()
        if scalar and op.properties:
            drop_unknown_hints(self, op, start)
        return op

    def resolve_operand(self, operand: UnresolvedOperand, type: AttributeInvT) -> SSAValue[AttributeInvT]:
        """Refuses a use before the definition, which xDSL lets through."""
        values = self.ssa_values.get(operand.operand_name)
        if values is None:
            self.raise_error(f"{operand.span.text} is not defined here", operand.span)
        if operand.index < len(values) and values[operand.index].type is type:
            return values[operand.index]  # pyright: ignore[reportReturnType]
        return super().resolve_operand(operand, type)

    # Limits

    def _nested(self, parse: Callable[..., T], *arguments: object) -> T:
        if self._depth >= limits.NESTING:
            self.raise_error(f"nesting may be at most {limits.NESTING} deep")
        self._depth += 1
        try:
            return parse(*arguments)
        finally:
            self._depth -= 1

    def parse_optional_region(self, arguments: Sequence[ConstantParser.Argument] | None = None) -> Region | None:
        outer = len(self.ssa_values)
        region = self._nested(super().parse_optional_region, arguments)
        while len(self.ssa_values) > outer:
            self.ssa_values.popitem()
        return region

    def parse_optional_attribute(self) -> Attribute | None:
        if _PLAIN_TYPE.match(self._text, self.pos):
            return self.parse_optional_type()
        return self._nested(super().parse_optional_attribute)

    def parse_dimension_list(self) -> list[int]:
        if _TOO_MANY_SIZES.match(self._text, self.pos):
            self.raise_error(f"the rank may be at most {limits.RANK}")
        start, sizes = self.pos, super().parse_dimension_list()
        if any(size >= -DYNAMIC_INDEX for size in sizes):
            self.raise_error("a size must fit in 63 bits", start)
        return sizes

    def _parse_optional_integer_or_float_type(self) -> TypeAttribute | None:
        if (width := _INTEGER_TYPE.match(self._current_token.text)) and float(width[1]) > limits.INTEGER_BITS:
            self.raise_error(f"an integer type may have at most {limits.INTEGER_BITS} bits")
        return super()._parse_optional_integer_or_float_type()

    def parse_affine_map(self) -> AffineMap:
        text = _AFFINE_MAP.match(self._text, self.pos, self.pos + 100 * limits.EXPRESSION_TOKENS)
        if text and len(re.findall(r"\w+|\S", text[0])) > limits.EXPRESSION_TOKENS:
            self.raise_error(f"an affine map may have at most {limits.EXPRESSION_TOKENS} tokens")
        return SemiAffineParser(self._parser_state).parse_affine_map()

    # Speed

    def _once(self, pattern: re.Pattern[str], parse: Callable[[], T]) -> T:
        """Parses text that matches `pattern` only when it first appears."""
        if (match := pattern.match(self._text, self.pos)) is None:
            return self._nested(parse)
        if self._parsed.get(match[0]) is None:
            self._parsed[match[0]] = parse()
        else:
            self._resume_from(match.end())
        return self._parsed[match[0]]

    def parse_optional_type(self) -> TypeAttribute | None:
        return self._once(_PLAIN_TYPE, super().parse_optional_type)

    def parse_optional_attr_dict(self) -> dict[str, Attribute]:
        if self._parser_state.current_token.text != "{":
            return {}
        return dict(self._once(_PLAIN_DICTIONARY, super().parse_optional_attr_dict))

    @property
    def pos(self) -> int:
        return self._parser_state.current_token.start  # pyright: ignore[reportAttributeAccessIssue]

    def _parse_optional_token(self, expected_kind: MLIRTokenKind) -> Any:
        state = self._parser_state
        if (token := state.current_token).kind is not expected_kind:
            return None
        state.current_token = state.lexer.lex()
        return token

    def parse_optional_characters(self, text: str) -> str | None:
        state = self._parser_state
        if state.current_token.text != text:
            return None
        state.current_token = state.lexer.lex()
        return text

    def parse_optional_punctuation(self, punctuation: PunctuationSpelling) -> PunctuationSpelling | None:
        return punctuation if self.parse_optional_characters(punctuation) else None

    def parse_punctuation(self, punctuation: PunctuationSpelling, context_msg: str = "") -> PunctuationSpelling:
        if not self.parse_optional_characters(punctuation):
            self.raise_error(f"expected '{punctuation}'{context_msg}")
        return punctuation

    # Locations

    def _location_at(self, position: int) -> FileLineColLoc:
        line = bisect_right(self._line_starts, position)
        return FileLineColLoc(self._filename, IntAttr(line), IntAttr(position - self._line_starts[line - 1] + 1))

    def _parse_location(self) -> LocationAttr:
        """The first file, line and column in a location of any kind, since that is what a diagnostic shows."""
        places = self._nested(self._parse_places)
        return next((place for place in places if place is not _UNKNOWN), _UNKNOWN)

    def _parse_places(self) -> list[LocationAttr]:
        if alias := self._parse_optional_token(MLIRTokenKind.HASH_IDENT):
            return [self._aliased_location(alias.text)]
        if self.parse_optional_keyword("unknown"):
            return []
        if self.parse_optional_keyword("callsite"):
            return self.parse_list(self.Delimiter.PAREN, self._parse_location, "at")
        if self.parse_optional_keyword("fused"):
            self.parse_optional_comma_separated_list(self.Delimiter.ANGLE, self.parse_attribute)
            return self.parse_comma_separated_list(self.Delimiter.SQUARE, self._parse_location)
        name = self.parse_str_literal(" in a location")
        if not self.parse_optional_punctuation(":"):
            return self.parse_optional_comma_separated_list(self.Delimiter.PAREN, self._parse_location) or []
        line = self.parse_integer()
        column = self.parse_integer() if self.parse_optional_punctuation(":") else 0
        if self.parse_optional_keyword("to"):
            self.parse_optional_integer()
            self.parse_punctuation(":")
            self.parse_integer()
        return [FileLineColLoc(StringAttr(name), IntAttr(line), IntAttr(column))]

    def _aliased_location(self, alias: str) -> LocationAttr:
        """MLIR prints most location aliases after their uses."""
        if alias not in self._parsed:
            if alias not in self._location_aliases:
                self.raise_error(f"undefined location alias '{alias}'")
            here = self.pos
            self._resume_from(self._location_aliases[alias])
            self._parsed[alias] = self.parse_optional_location()
            self._resume_from(here)
        return self._parsed[alias]
