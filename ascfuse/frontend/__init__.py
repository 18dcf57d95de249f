"""From MLIR text to verified IR in which every op has a location."""

from ascfuse.frontend.context import make_context
from ascfuse.frontend.source import decode, parse, read, verify

__all__ = ["decode", "make_context", "parse", "read", "verify"]
