"""The elementwise ops, each declared once. Operands are repeated along the result's axes that they lack."""

from __future__ import annotations

from collections.abc import Sequence
from typing import ClassVar

from xdsl.ir import SSAValue
from xdsl.irdl import irdl_op_definition, var_operand_def

from ascfuse.dialects.asc.attributes import TensorType, axes_of, dtype_of, tensor_type
from ascfuse.dialects.asc.tensor_ops import ValueOp, require_axes_within


class ElementwiseOp(ValueOp):
    KIND: ClassVar[str]
    inputs = var_operand_def(TensorType)

    def __init__(self, operands: Sequence[SSAValue], dtype: str, axes: Sequence[str]) -> None:
        self.fill(operands, tensor_type(tuple(axes), dtype))

    def verify_(self) -> None:
        for operand in self.operands:
            require_axes_within(operand, self.result)


COMPARISONS = "eq ne lt le gt ge ltu leu gtu geu isnan isinf isfinite isnormal".split()
OTHERS = """add sub mul div rem neg abs max min maxnum minnum select cast castu bitcast divu remu maxu minu floordiv ceildiv
ceildivu mulhi mulhiu and or xor not shl shr shru ctlz cttz ctpop pow powi exp exp2 expm1 log log2 log10 log1p sqrt rsqrt
cbrt sin cos tan asin acos atan atan2 sinh cosh tanh asinh acosh atanh erf erfc floor ceil trunc round roundeven
copysign fma relu sigmoid""".split()

ELEMENTWISE: dict[str, type[ElementwiseOp]] = {
    kind: irdl_op_definition(
        type(
            f"{kind.title()}Op",
            (ElementwiseOp,),
            {"name": f"asc.{kind}", "KIND": kind, "__annotations__": {"KIND": ClassVar[str]}},
        )
    )
    for kind in COMPARISONS + OTHERS
}


def elementwise(
    kind: str, operands: Sequence[SSAValue], dtype: str | None = None, axes: Sequence[str] | None = None
) -> ElementwiseOp:
    """Makes an op. By default it has all its operands' axes, and the type that its kind implies (casts need one)."""
    if axes is None:
        widest_first = sorted(map(axes_of, operands), key=len, reverse=True)
        axes = tuple(dict.fromkeys(axis for own in widest_first for axis in own))
    return ELEMENTWISE[kind](operands, dtype or ("i1" if kind in COMPARISONS else dtype_of(operands[-1])), axes)
