"""The ops of the cube cores."""

from __future__ import annotations

from collections.abc import Sequence
from typing import ClassVar

from xdsl.ir import SSAValue
from xdsl.irdl import irdl_op_definition, prop_def, var_operand_def

from ascfuse.dialects.asc.attributes import AxesAttr, TensorType, tensor_type
from ascfuse.dialects.asc.tensor_ops import ValueOp


class CubeOp(ValueOp):
    """An op that reads its operands straight from global memory."""


@irdl_op_definition
class MatmulOp(CubeOp):
    """The sum over some axes of the product of two tensors."""

    name = "asc.matmul"
    inputs = var_operand_def(TensorType)
    over = prop_def(AxesAttr)
    CLAUSES: ClassVar = {"over": AxesAttr}

    def __init__(self, a: SSAValue, b: SSAValue, over: Sequence[str], axes: Sequence[str], dtype: str) -> None:
        self.fill([a, b], tensor_type(tuple(axes), dtype), over=AxesAttr(tuple(over)))


CUBE_OPS = [MatmulOp]
