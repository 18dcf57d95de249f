"""Upstream's `linalg` dialect, as far as a compiler that only reads it needs.

xDSL's own lacks most named ops and their casts, and is slow to load. Here every structured op is one class, and
what tells them apart is a row of `named.FORMS`.
"""

from ascfuse.dialects.linalg.ops import LINALG
from ascfuse.dialects.linalg.view import Structured, structured

__all__ = ["LINALG", "Structured", "structured"]
