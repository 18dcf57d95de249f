"""The objects that Ascend C code handles. Scalars are the builtin i64, and conditions i1."""

from __future__ import annotations

import functools
import re
from typing import ClassVar

from xdsl.ir import Data, TypeAttribute
from xdsl.irdl import irdl_attr_definition
from xdsl.parser import AttrParser
from xdsl.printer import Printer

C_TYPES = {
    "f16": "half",
    "bf16": "bfloat16_t",
    "f32": "float",
    **{f"{sign[0]}{bits}": f"{sign}{bits}_t" for sign in ("int", "uint") for bits in (8, 16, 32, 64)},
}
"""The element types, and what C++ calls them."""

_DTYPE = "|".join(C_TYPES)
_POSITION = "(VECIN|VECOUT|VECCALC|A1|B1|C1|A2|B2|C2|CO1|CO2|C2PIPE2GM|GM)"


class ObjectType(Data[tuple[str, ...]], TypeAttribute):
    """A type whose parameters are a few words."""

    WORDS: ClassVar[str] = ""
    """A pattern for the parameters."""

    @classmethod
    def parse_parameter(cls, parser: AttrParser) -> tuple[str, ...]:
        if not cls.WORDS:
            return ()
        start = parser.pos
        words = parser.parse_comma_separated_list(
            parser.Delimiter.ANGLE, lambda: parser.parse_optional_identifier() or str(parser.parse_integer())
        )
        if not re.fullmatch(cls.WORDS, ", ".join(words)):
            parser.raise_error(f"the parameters of !{cls.name} must match {cls.WORDS}", start)
        return tuple(words)

    def print_parameter(self, printer: Printer) -> None:
        if self.data:
            printer.print_string(f"<{', '.join(self.data)}>")


@irdl_attr_definition
class LocalType(ObjectType):
    """A `LocalTensor`: `!ascendc.local<f32>`."""

    name = "ascendc.local"
    WORDS: ClassVar = _DTYPE


@irdl_attr_definition
class GlobalType(ObjectType):
    """A `GlobalTensor`: `!ascendc.global<f32>`."""

    name = "ascendc.global"
    WORDS: ClassVar = _DTYPE


@irdl_attr_definition
class QueueType(ObjectType):
    """A `TQue` with its position and depth, `!ascendc.queue<VECIN, 1>`, or with two positions a `TQueBind`."""

    name = "ascendc.queue"
    WORDS: ClassVar = f"({_POSITION}, ){{1,2}}[1-8]"


@irdl_attr_definition
class TBufType(ObjectType):
    """A `TBuf`: `!ascendc.tbuf<VECCALC>`."""

    name = "ascendc.tbuf"
    WORDS: ClassVar = _POSITION


@irdl_attr_definition
class PipeType(ObjectType):
    """The `TPipe`."""

    name = "ascendc.pipe"


@irdl_attr_definition
class AddressType(ObjectType):
    """A `GM_ADDR`."""

    name = "ascendc.address"


@functools.cache
def object_type(kind: type[ObjectType], *words: str) -> ObjectType:
    return kind(words)


TYPES = [LocalType, GlobalType, QueueType, TBufType, PipeType, AddressType]
