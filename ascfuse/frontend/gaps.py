"""The upstream `affine`, `arith`, `math` and `tensor` ops that xDSL lacks, or verifies too strictly."""

from collections.abc import Callable
from math import prod
from typing import ClassVar, Self

from xdsl.dialects import affine, tensor
from xdsl.dialects.builtin import (
    DYNAMIC_INDEX,
    AnyFloat,
    DenseArrayBase,
    IndexType,
    IntegerType,
    TensorType,
    UnitAttr,
    i64,
)
from xdsl.dialects.utils import DynamicIndexList, verify_dynamic_index_list
from xdsl.ir import Block, Dialect, Operation, OpTraits
from xdsl.ir.affine import AffineBinaryOpExpr, AffineBinaryOpKind, AffineExpr
from xdsl.irdl import (
    AttrSizedOperandSegments,
    IRDLOperation,
    irdl_op_definition,
    operand_def,
    opt_prop_def,
    prop_def,
    region_def,
    result_def,
    traits_def,
    var_operand_def,
)
from xdsl.parser import AffineParser, Parser
from xdsl.printer import Printer
from xdsl.traits import Pure, RecursiveMemoryEffect
from xdsl.utils.exceptions import VerifyException
from xdsl.utils.mlir_lexer import MLIRToken
from xdsl.utils.type import get_element_type_or_self

from ascfuse.dialects.linalg.named import shape_of
from ascfuse.frontend.scalar_syntax import parse_scalar_op, print_scalar_op, result_count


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
        fits = [isinstance(get_element_type_or_self(operand), kinds) for operand in self.operand_types]
        if fits != [True] * self.arity or len(self.results) != result_count(self.name):
            raise VerifyException(f"expected {self.arity} operands of a type that it is defined on")


_ARITIES = {
    "arith.remf": 2,
    "arith.index_castui": 1,
    "math.clampf": 3,
    **{f"math.{name}": 1 for name in ("erfc", "sincos", "isnan", "isinf", "isfinite", "isnormal")},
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
class PadOp(IRDLOperation):
    """xDSL's verifier refuses a result that is more static than the pads."""

    name = "tensor.pad"
    source = operand_def(TensorType)
    low = var_operand_def(IndexType)
    high = var_operand_def(IndexType)
    static_low = prop_def(DenseArrayBase.constr(i64))
    static_high = prop_def(DenseArrayBase.constr(i64))
    nofold = opt_prop_def(UnitAttr)
    region = region_def("single_block")
    result = result_def(TensorType)
    irdl_options = (AttrSizedOperandSegments(as_property=True),)
    traits = traits_def(Pure())
    custom_directives = (DynamicIndexList,)
    assembly_format = tensor.PadOp.assembly_format

    def verify_(self) -> None:
        source, result = self.source.type, self.result.type
        assert isinstance(source, TensorType)
        low, high = self.static_low.get_values(), self.static_high.get_values()
        if {len(low), len(high), source.get_num_dims()} != {result.get_num_dims()}:
            raise VerifyException("the pads, the source and the result must have one rank")
        verify_dynamic_index_list(low, self.low, DYNAMIC_INDEX, " in the low pads")
        verify_dynamic_index_list(high, self.high, DYNAMIC_INDEX, " in the high pads")
        for *parts, size in zip(low, source.get_shape(), high, result.get_shape(), strict=True):
            if DYNAMIC_INDEX not in (*parts, size) and sum(parts) != size:
                raise VerifyException(f"a dimension is padded to {sum(parts)}, but the result has {size}")
        _verify_element_body(self.region.block, result)


def _verify_element_body(body: Block, result: TensorType) -> None:
    if body.arg_types != (IndexType(),) * result.get_num_dims():
        raise VerifyException("the body must have an index argument for each dimension")
    if body.last_op is None or body.last_op.operand_types != (result.element_type,):
        raise VerifyException("the body must yield one element")


@irdl_op_definition
class GenerateOp(IRDLOperation):
    name = "tensor.generate"
    dynamic_extents = var_operand_def(IndexType)
    body = region_def("single_block")
    result = result_def(TensorType)
    traits = traits_def(RecursiveMemoryEffect())
    assembly_format = "$dynamic_extents $body attr-dict `:` type($result)"

    def verify_(self) -> None:
        if self.result.type.get_shape().count(DYNAMIC_INDEX) != len(self.dynamic_extents):
            raise VerifyException("expected an operand for each dynamic size")
        _verify_element_body(self.body.block, self.result.type)


class ExpandShapeOp(tensor.ExpandShapeOp):  # pyright: ignore[reportGeneralTypeIssues]
    """xDSL's verifier refuses a source of rank 0."""

    def verify_(self) -> None:
        sizes = self.static_output_shape.get_values()
        if self.reassociation or shape_of(self.src) or set(sizes) != {1} or shape_of(self.result) != sizes:
            super().verify_()


class MaxOp(affine.MinOp):  # pyright: ignore[reportGeneralTypeIssues]
    name = "affine.max"

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        like = affine.MinOp.parse(parser)
        op = cls(like.arguments, like.map)
        like.erase()
        return op


class SemiAffineParser(AffineParser):
    """Also multiplies and divides by symbols, as upstream does for the sizes of a reshape."""

    KINDS: ClassVar = {"*": "Mul", "floordiv": "FloorDiv", "ceildiv": "CeilDiv", "mod": "Mod"}

    def _create_binop_expr(self, lhs: AffineExpr, rhs: AffineExpr, binop: MLIRToken) -> AffineExpr:
        try:
            return super()._create_binop_expr(lhs, rhs, binop)
        except NotImplementedError:
            if rhs.used_dims() and (binop.text != "*" or lhs.used_dims()):
                raise
            return AffineBinaryOpExpr(AffineBinaryOpKind[self.KINDS[binop.text]], lhs, rhs)


_OPS: list[type[Operation]] = [
    ExpandShapeOp,
    MaxOp,
    ReshapeOp,
    PadOp,
    GenerateOp,
    *(type(name, (_ScalarOp,), {"name": name, "arity": arity}) for name, arity in _ARITIES.items()),
]
DIALECT_NAMES = ("affine", "arith", "math", "tensor")


def completed(load: Callable[[], Dialect]) -> Dialect:
    """xDSL's dialect with the ops above added, or in the place of their namesakes."""
    stock = load()
    ops = {op.name: op for op in (*stock.operations, *_OPS) if op.dialect_name() == stock.name}
    return Dialect(stock.name, list(ops.values()), list(stock.attributes), stock._interfaces)
