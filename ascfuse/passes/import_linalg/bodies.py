"""Evaluates scalar ops, in a function or at every point of a loop nest."""

from __future__ import annotations

from collections.abc import Sequence

from xdsl.dialects.builtin import IntegerAttr
from xdsl.ir import Block, Operation, SSAValue

from ascfuse.passes.import_linalg import layout, scalars
from ascfuse.passes.import_linalg.assertions import Assertions
from ascfuse.passes.import_linalg.axes import Dim, coordinate
from ascfuse.passes.import_linalg.nodes import Graph, Node, Scalar, Tensor
from ascfuse.sizes import Size


class Values:
    """What the SSA values of a function stand for."""

    def __init__(self, graph: Graph) -> None:
        self.graph = graph
        self.of: dict[SSAValue, Scalar | Tensor] = {}
        self.assertions = Assertions(graph, self.of)

    def scalar(self, value: SSAValue) -> Scalar:
        if isinstance(found := self.get(value), Tensor):
            raise self.graph.error(f"{self.graph.op.name} cannot take a tensor here")
        return found

    def node(self, value: SSAValue) -> Node:
        return self.graph.node(self.scalar(value), scalars.dtype_of(self.graph, value.type))

    def size(self, value: SSAValue) -> Size:
        return self.as_size(self.scalar(value))

    def as_size(self, scalar: Scalar) -> Size:
        if isinstance(scalar, Node):
            note = "a size must be a short formula of the shapes of the arguments"
            raise self.graph.error("a size of this op depends on data", note)
        return scalar

    def tensor(self, value: SSAValue) -> Tensor:
        """A scalar is a tensor without dimensions."""
        found = self.get(value)
        return found if isinstance(found, Tensor) else Tensor(self.node(value), ())

    def get(self, value: SSAValue) -> Scalar | Tensor:
        if (found := self.of.get(value)) is None:
            raise self.graph.error("an operand of this op is used before it is defined")
        return found

    def run(self, body: Block, arguments: Sequence[Scalar], loops: Sequence[Dim]) -> list[Node]:
        """What a body yields."""
        outer, last = self.graph.op, body.last_op
        if last is None or not last.name.endswith(".yield") or len(arguments) != len(body.args):
            raise self.graph.error("the body of this op does not fit it")
        self.of.update(zip(body.args, arguments, strict=True))
        for op in body.ops:
            if op is not last:
                self.graph.op = op
                self.evaluate(op, loops)
        self.graph.op = outer
        return [self.node(value) for value in last.operands]

    def evaluate(self, op: Operation, loops: Sequence[Dim] = ()) -> None:
        """An op that gives scalars, or nothing."""
        match op.name:
            case "linalg.index":
                dim = op.properties["dim"]
                if not isinstance(dim, IntegerAttr) or not 0 <= dim.value.data < len(loops):
                    raise self.graph.error("there is no such loop around this op")
                results = [coordinate(loops[dim.value.data])]
            case "tensor.dim":
                shape, dim = self.tensor(op.operands[0]).shape, self.scalar(op.operands[1])
                if not isinstance(dim, int) or not 0 <= dim < len(shape):
                    raise self.graph.error(f"the dimension must be a constant below {len(shape)}")
                results = [shape[dim]]
            case "tensor.extract":
                results = [self._extract(op, loops)]
            case "cf.assert":
                self.assertions.add(op, self.scalar(op.operands[0]), loops)
                results = []
            case _:
                scalars.require_known(self.graph, op)
                results = scalars.evaluate(self.graph, op, [self.scalar(value) for value in op.operands])
        self.of.update(zip(op.results, results, strict=True))

    def _extract(self, op: Operation, loops: Sequence[Dim]) -> Scalar:
        tensor, indices = self.tensor(op.operands[0]), [self.scalar(value) for value in op.operands[1:]]
        if len(indices) != len(tensor.dims):
            raise self.graph.error(f"expected {len(tensor.dims)} indices")
        if (
            tensor.elements
            and len(indices) == 1
            and isinstance(at := indices[0], int)
            and 0 <= at < len(tensor.elements)
        ):
            return tensor.elements[at]
        return layout.extract(self.graph, tensor, [_narrowest(index) for index in indices], loops)


def _narrowest(index: Scalar) -> Scalar:
    """A gather takes i32 indices as they are."""
    if isinstance(index, Node) and index.kind == "cast" and index.operands[0].dtype == "i32":
        return index.operands[0]
    return index
