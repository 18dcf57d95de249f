"""`cf.assert`: on sizes it is a check for the host, and on data it must say nothing that a kernel leaves unchecked."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from xdsl.dialects.builtin import StringAttr
from xdsl.ir import Operation, OpResult, SSAValue

from ascfuse.dialects.asc.elementwise import MIRRORED
from ascfuse.dialects.linalg.named import shape_of
from ascfuse.errors import Error
from ascfuse.passes.import_linalg import layout, scalars
from ascfuse.passes.import_linalg.axes import Dim, flat, varies
from ascfuse.passes.import_linalg.nodes import Graph, Node, Scalar, Tensor
from ascfuse.sizes import Size

_INDEX_CASTS = ("arith.index_cast", "arith.index_castui", "arith.extsi")


class Assertions:
    def __init__(self, graph: Graph, values: Mapping[SSAValue, Scalar | Tensor]) -> None:
        self.graph, self.values = graph, values
        self._accepted: list[Node] = []
        self._left_over: list[tuple[Node, Operation]] = []

    def add(self, op: Operation, condition: Scalar, loops: Sequence[Dim]) -> None:
        value, message, around = op.operands[0], op.get_attr_or_prop("msg"), op.parent_op()
        parts = value.op.operands if isinstance(value, OpResult) and value.op.name == "arith.andi" else [value]
        if not isinstance(condition, Node):
            text = message.data if isinstance(message, StringAttr) else "an assertion failed"
            layout.require_in_loops(self.graph, condition, flat(loops), text)
        elif all(self._guards_extract(part) or self._guards_division(part) for part in parts):
            self._accepted.append(condition)
        elif around and around.name == "linalg.generic" and not around.results:
            self._left_over.append((condition, op))
        else:
            raise _unchecked(op)

    def finish(self) -> None:
        """Upstream's fusion copies an assertion into the consumer, and leaves the original in an op without results."""
        forms: dict[object, int] = {}
        form_of: dict[Node, int] = {}
        for node in self.graph.nodes if self._left_over else ():
            detail = node.detail.buffer if node.kind == "load" else node.detail if node.kind == "constant" else None
            form_of[node] = forms.setdefault((node.kind, detail, *map(form_of.get, node.operands)), len(forms))
        accepted = {form_of.get(condition) for condition in self._accepted}
        for condition, op in self._left_over:
            if form_of[condition] not in accepted:
                raise _unchecked(op)

    def _guards_extract(self, condition: SSAValue) -> bool:
        """Whether the condition only says what a `tensor.extract` beside it checks in any case."""
        if not isinstance(condition, OpResult) or (compare := condition.op).name != "arith.cmpi":
            return False
        (index, limit), kind = compare.operands, scalars.predicate(compare).removesuffix("u")
        if self._constant(limit) is None:
            index, limit, kind = limit, index, MIRRORED.get(kind, kind)
        for op in compare.parent.ops if compare.parent else ():
            if op.name == "tensor.extract" and isinstance(tensor := self.values.get(op.operands[0]), Tensor):
                indices, declared = op.operands[1:], shape_of(op.operands[0])
                static = [pair for pair in zip(indices, declared, strict=False) if pair[1] >= 0]
                for own, size in (*zip(indices, tensor.shape, strict=False), *static):
                    implied = {"ge": 0, "gt": -1, "lt": size, "le": size - 1}
                    if _uncast(own) is _uncast(index) and kind in implied and implied[kind] == self._constant(limit):
                        return True
        return False

    def _guards_division(self, condition: SSAValue) -> bool:
        """torch-mlir asserts that the operand of a reciprocal is not 0. PyTorch gives infinity there, as we do."""
        if not isinstance(condition, OpResult) or condition.op.name != "arith.cmpf":
            return False
        divisor, zero = condition.op.operands
        divides = any(use.operation.name == "arith.divf" and use.index == 1 for use in divisor.uses)
        return divides and scalars.predicate(condition.op) in ("one", "ne") and self._constant(zero) == 0

    def _constant(self, value: SSAValue) -> Size | float | None:
        known = self.values[value]
        if isinstance(known, Node | Tensor):
            return known.detail if isinstance(known, Node) and known.kind == "constant" else None
        return None if varies(known) else known


def _uncast(value: SSAValue) -> SSAValue:
    while isinstance(value, OpResult) and value.op.name in _INDEX_CASTS:
        value = value.op.operands[0]
    return value


def _unchecked(op: Operation) -> Error:
    note = "only sizes, and the indices of a tensor.extract, can be checked; remove the assertion"
    return Error("a kernel cannot check this assertion on data", op, note)
