"""Reads, parses and verifies a source, and turns every failure into a located `Error`."""

from pathlib import Path

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp, TensorType
from xdsl.ir import Operation
from xdsl.traits import NoTerminator
from xdsl.utils.exceptions import ParseError

from ascfuse import limits
from ascfuse.errors import Error
from ascfuse.frontend.context import make_context
from ascfuse.frontend.parser import Parser
from ascfuse.frontend.scalar_syntax import SCALAR_ONLY

_BYTECODE_MAGIC = b"ML\xefR"


def read(path: Path) -> str:
    """The text of an MLIR file."""
    try:
        with path.open("rb") as file:
            return decode(file.read(limits.FILE_BYTES + 1), str(path))
    except OSError as error:
        raise Error(f"cannot read {path}: {error.strerror}") from None


def decode(data: bytes, filename: str) -> str:
    if data.startswith(_BYTECODE_MAGIC):
        raise Error(
            "this is MLIR bytecode, not text", f"{filename}:1:1", f"convert it: mlir-opt {filename} -o text.mlir"
        )
    try:
        return data.decode()
    except UnicodeDecodeError as error:
        lines = data[: error.start].split(b"\n")
        raise Error("the input is not UTF-8 text", f"{filename}:{len(lines)}:{len(lines[-1]) + 1}") from None


def parse(text: str, filename: str = "<input>", context: Context | None = None) -> ModuleOp:
    """The verified module that `text` holds."""
    if len(text) > limits.FILE_BYTES:
        raise Error(f"a source may have at most {limits.FILE_BYTES} bytes", f"{filename}:1:1")
    try:
        module = Parser(context or make_context(), text.removeprefix("\ufeff"), filename).parse_source()
    except ParseError as error:
        message = "unexpected text" * error.msg.startswith(" ") + error.msg  # xDSL may give only " in some place"
        raise Error(message, str(error.span.get_location())) from None
    verify(module)
    return module


def verify(root: Operation) -> None:
    """Verifies `root` and all that is inside it, innermost first, and blames the op at fault."""
    for region in root.regions:
        for block in region.blocks:
            if block.is_empty and not root.has_trait(NoTerminator):
                raise Error(f"'{root.name}' has a block without a terminator", root)
            for op in block.ops:
                verify(op)
    try:
        root.verify(verify_nested_ops=False)
    except Error:
        raise
    except Exception as error:  # given malformed generic form, verifiers fail with exceptions of any class
        if root.name in SCALAR_ONLY and any(isinstance(type, TensorType) for type in root.operand_types[:1]):
            note = "put it in a linalg.generic: mlir-opt --convert-elementwise-to-linalg"
            raise Error(f"'{root.name}' is not supported on whole tensors", root, note) from None
        raise Error(f"'{root.name}' op: {str(error) or 'malformed'}", root) from None
