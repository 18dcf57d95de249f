"""Tensor constants: every spelling becomes a `DenseIntOrFPElementsAttr` that holds all its bytes."""

import re
from functools import cached_property
from math import prod
from typing import Any

from xdsl.dialects.builtin import AnyFloat, BytesAttr, DenseIntOrFPElementsAttr, IntegerType, i1
from xdsl.parser import Parser
from xdsl.utils.mlir_lexer import MLIRTokenKind

from ascfuse import limits

_RESOURCE = re.compile(r'(?<![^\s{,])("[^"\n]*+"|[\w$.]++)\s*+:\s*+"0x([^"]*+)"')
_ALIGNMENT_DIGITS = 8
"""A resource starts with its alignment, a 32-bit number."""


class ConstantParser(Parser):
    """Replaces xDSL's reading of constants.

    That takes hexadecimal floats for integers, expands a splat element by element, and keeps resources in a table
    that all the modules of a process share.
    """

    def _parse_builtin_dense_attr(self) -> DenseIntOrFPElementsAttr:
        start = self.pos
        self.parse_punctuation("<")
        digits = self._parse_optional_token(MLIRTokenKind.STRING_LIT)
        empty = digits is not None or self._current_token.text == ">"
        elements, shape = ([], []) if empty else self._parse_tensor_literal()
        self.parse_punctuation(">")
        type = self._parse_constant_type()
        if digits is not None:
            return self._constant(type, self._from_hex(digits.text[3:-1], start), start, packed=True)
        if shape and tuple(shape) != type.get_shape():
            self.raise_error(f"the literal has the shape {shape}, but its type is {type}", start)
        values = [self._value(element, type.element_type) for element in elements]
        return self._constant(type, type.element_type.pack(values), start)

    def _value(self, element: Any, type: Any) -> float:
        if isinstance(type, AnyFloat) and element.span.text.startswith("0x"):
            return type.unpack(element.value.to_bytes(type.compile_time_size, "little"), 1)[0]
        value = element.to_type(self, type)
        if isinstance(type, IntegerType):
            type.verify_value(value)
            return type.get_normalized_value(value)
        return value

    def _parse_builtin_dense_resource_attr(self) -> Any:
        start = self.pos
        with self.in_angle_brackets():
            key = self._consume_token().text
        type = self._parse_constant_type()
        if key not in self._resources:
            self.raise_error(f"the file has no data for the resource {key}; print it without eliding constants", start)
        return self._constant(type, self._from_hex(self._resources[key][2][_ALIGNMENT_DIGITS:], start), start)

    @cached_property
    def _resources(self) -> dict[str, re.Match[str]]:
        text = self.lexer.input.content
        return {entry[1]: entry for entry in _RESOURCE.finditer(text, max(0, text.rfind("dialect_resources")))}

    def _parse_file_metadata_dictionary(self) -> None:
        """Skips the resources, which were read where they are used."""
        end = self.lexer.input.content.find("#-}", self.pos)
        if end < 0:
            self.raise_error("expected '#-}' at the end of the resources")
        self._resume_from(end + len("#-}"))

    def _parse_constant_type(self) -> Any:
        self.parse_punctuation(":")
        start, type = self.pos, self._parse_dense_literal_type()
        if prod(type.get_shape()) * type.element_type.compile_time_size > limits.CONSTANT_BYTES:
            self.raise_error(f"a constant may have at most {limits.CONSTANT_BYTES} bytes", start)
        return type

    def _from_hex(self, digits: str, start: int) -> bytes:
        try:
            return bytes.fromhex(digits)
        except ValueError:
            self.raise_error("the constant's data is not hexadecimal", start)

    def _constant(self, type: Any, data: bytes, start: int, packed: bool = False) -> DenseIntOrFPElementsAttr:
        """`data` holds one element or all of them. `packed`: there are eight booleans to a byte."""
        count, size = prod(type.get_shape()), type.element_type.compile_time_size
        if packed and type.element_type == i1 and len(data) == (count + 7) // 8:
            data = bytes(byte >> bit & 1 for byte in data for bit in range(8))[:count]
        if type.element_type == i1:
            data = data.translate(b"\0" + i1.pack([-1]) * 255)
        if len(data) == size:
            data *= count
        if len(data) != count * size:
            self.raise_error(f"the constant has {len(data)} bytes, but {type} needs {count * size}", start)
        return DenseIntOrFPElementsAttr(type, BytesAttr(data))
