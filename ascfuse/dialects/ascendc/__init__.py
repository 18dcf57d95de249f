"""The `ascendc` dialect: one op for each call of the basic Ascend C API, inside `func`, `scf` and `arith`.

A compiled function is a nested `builtin.module` that holds its signature, its kernels and its host functions.
"""

from xdsl.ir import Dialect

from ascfuse.dialects.ascendc.arguments import ArgumentsAttr
from ascfuse.dialects.ascendc.ops import OPS, ScopeOp
from ascfuse.dialects.ascendc.types import TYPES

ASCENDC = Dialect("ascendc", [*OPS.values(), ScopeOp], [*TYPES, ArgumentsAttr])
