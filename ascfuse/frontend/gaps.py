"""The upstream `arith`, `math` and `tensor` ops that xDSL lacks, or verifies too strictly."""

from collections.abc import Callable
from math import prod
from typing import ClassVar, Self

from xdsl.dialects.builtin import DYNAMIC_INDEX, AnyFloat, IndexType, IntegerType, TensorType
from xdsl.ir import Dialect, Operation, OpTraits
from xdsl.irdl import (
    IRDLOperation,
    irdl_op_definition,
    operand_def,
    region_def,
    result_def,
    traits_def,
    var_operand_def,
)
from xdsl.parser import Parser
from xdsl.printer import Printer
from xdsl.traits import Pure, RecursiveMemoryEffect
from xdsl.utils.exceptions import VerifyException

from ascfuse.frontend.scalar_syntax import parse_scalar_op, print_scalar_op


class _ScalarOp(Operation):
    traits = OpTraits(lambda: (Pure(),))
    arity: ClassVar[int]

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        return parse_scalar_op(parser, cls)

    def print(self, printer: Printer) -> None:
        print_scalar_op(printer, self)

    def verify_(self) -> None:
        kinds = IndexType | IntegerType if self.name == "arith.index_castui" else AnyFloat
        fits = [isinstance(operand, kinds) for operand in self.operand_types]
        if fits != [True] * self.arity or len(self.results) != 1:
            raise VerifyException(f"expected {self.arity} scalar operands of a type that it is defined on")


_ARITIES = {
    "arith.remf": 2,
    "arith.index_castui": 1,
    "math.clampf": 3,
    **{f"math.{name}": 1 for name in ("erfc", "isnan", "isinf", "isfinite", "isnormal")},
}


@irdl_op_definition
class ReshapeOp(IRDLOperation):
    """xDSL's verifier counts elements even where sizes are dynamic."""

    name = "tensor.reshape"
    source = operand_def(TensorType)
    shape = operand_def(TensorType)
    result = result_def(TensorType)
    traits = traits_def(Pure())
    assembly_format = "$source `(` $shape `)` attr-dict `:` functional-type(operands, results)"

    def verify_(self) -> None:
        source, shape, result = self.source.type, self.shape.type, self.result.type
        assert isinstance(source, TensorType)
        assert isinstance(shape, TensorType)
        if source.element_type != result.element_type or shape.get_shape() != (result.get_num_dims(),):
            raise VerifyException("the result must have the source's element type, and a dimension for each size")
        before, after = source.get_shape(), result.get_shape()
        if DYNAMIC_INDEX not in before + after and prod(before) != prod(after):
            raise VerifyException("the source and the result must have the same number of elements")


@irdl_op_definition
class GenerateOp(IRDLOperation):
    name = "tensor.generate"
    dynamic_extents = var_operand_def(IndexType)
    body = region_def("single_block")
    result = result_def(TensorType)
    traits = traits_def(RecursiveMemoryEffect())
    assembly_format = "$dynamic_extents $body attr-dict `:` type($result)"

    def verify_(self) -> None:
        shape, body = self.result.type.get_shape(), self.body.block
        if shape.count(DYNAMIC_INDEX) != len(self.dynamic_extents) or len(body.args) != len(shape):
            raise VerifyException("expected an operand for each dynamic size, and an argument for each dimension")
        if body.last_op is None or body.last_op.operand_types != (self.result.type.element_type,):
            raise VerifyException("the body must yield one element")


_OPS: list[type[Operation]] = [
    ReshapeOp,
    GenerateOp,
    *(type(name, (_ScalarOp,), {"name": name, "arity": arity}) for name, arity in _ARITIES.items()),
]
DIALECT_NAMES = ("arith", "math", "tensor")


def completed(load: Callable[[], Dialect]) -> Dialect:
    """xDSL's dialect with the ops above added, or in the place of their namesakes."""
    stock = load()
    ops = {op.name: op for op in (*stock.operations, *_OPS) if op.dialect_name() == stock.name}
    return Dialect(stock.name, list(ops.values()), list(stock.attributes), stock._interfaces)
