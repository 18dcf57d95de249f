"""Walks a function, and the functions that it calls, from its arguments to its results."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from xdsl.dialects import func
from xdsl.dialects.builtin import DYNAMIC_INDEX, TensorType
from xdsl.ir import Block, Operation, SSAValue

from ascfuse import limits
from ascfuse.analysis.signature import refuse_f64
from ascfuse.dialects.linalg import structured
from ascfuse.passes.import_linalg import scalars
from ascfuse.passes.import_linalg.axes import flat
from ascfuse.passes.import_linalg.bodies import Values
from ascfuse.passes.import_linalg.liveness import compared_twins
from ascfuse.passes.import_linalg.loops import import_structured
from ascfuse.passes.import_linalg.nodes import Buffer, Graph, Scalar, Tensor
from ascfuse.passes.import_linalg.symbols import Symbols
from ascfuse.passes.import_linalg.tensors import TENSOR_OPS, import_pointwise, static_shape


class Imported(NamedTuple):
    graph: Graph
    inputs: list[Buffer]
    results: list[Buffer]


def import_function(function: func.FuncOp, functions: Mapping[str, func.FuncOp]) -> Imported:
    symbols = Symbols()
    unique: set[Operation] = set()
    while True:
        imported = _Walk(Graph(function, symbols, unique), functions).run(function)
        twins = compared_twins(imported.graph, imported.results)
        if not (symbols.learned or twins):
            return imported
        unique |= twins
        symbols.restart()


class _Frame(NamedTuple):
    ops: Iterator[Operation]
    function: func.FuncOp
    call: Operation


class _Walk:
    def __init__(self, graph: Graph, functions: Mapping[str, func.FuncOp]) -> None:
        self.graph, self.functions, self.values = graph, functions, Values(graph)
        self.frames: list[_Frame] = []
        self.running: set[func.FuncOp] = set()

    def run(self, function: func.FuncOp) -> Imported:
        graph = self.graph
        arguments = self._body(function).args
        inputs = [self._input(position, argument) for position, argument in enumerate(arguments)]
        tensors = [graph.whole(buffer) for buffer in inputs]
        given = [x if isinstance(y.type, TensorType) else x.node for x, y in zip(tensors, arguments, strict=True)]
        self._enter(function, function, given)
        for _ in range(limits.OPS):
            op = graph.op = next(self.frames[-1].ops, graph.op.parent_op() or function)
            if not isinstance(op, func.ReturnOp):
                self._step(op)
            elif len(self.frames) == 1:
                self.values.assertions.finish()
                return Imported(graph, inputs, [self._result(i, value) for i, value in enumerate(op.operands)])
            else:
                _, left, call = self.frames.pop()
                self.running.remove(left)
                self._define(call, [self.values.get(value) for value in op.operands])
        graph.op = function
        raise graph.error(f"this function has more than {limits.OPS} ops once its calls are inlined")

    def _body(self, function: func.FuncOp) -> Block:
        if len(function.body.blocks) != 1:
            problem = "branches" if function.body.blocks else "has no body"
            raise self.graph.error(f"the function {function.sym_name.data} {problem}", "a function must be one block")
        return function.body.block

    def _enter(self, function: func.FuncOp, call: Operation, arguments: Sequence[Scalar | Tensor]) -> None:
        if function in self.running:
            raise self.graph.error(f"the function {function.sym_name.data} calls itself", "recursion cannot be inlined")
        body = self._body(function)
        self.running.add(function)
        self.values.of.update(zip(body.args, arguments, strict=True))
        self.frames.append(_Frame(iter(body.ops), function, call))

    def _buffer_type(self, what: str, value: SSAValue) -> str:
        dtype = scalars.dtype_of(self.graph, value.type)
        refuse_f64(what, dtype, self.graph.op)
        return dtype

    def _input(self, position: int, argument: SSAValue) -> Buffer:
        static, symbols = static_shape(argument), self.graph.symbols
        shape = [
            symbols.dimension(position, len(static) - 1 - i) if x == DYNAMIC_INDEX else x for i, x in enumerate(static)
        ]
        named = argument.name_hint and not argument.name_hint.removeprefix("arg").isdigit()
        name = argument.name_hint if named and argument.name_hint else f"x{position}"
        return Buffer(name, tuple(shape), self._buffer_type(f"argument {position}", argument))

    def _result(self, position: int, value: SSAValue) -> Buffer:
        tensor, dtype = self.values.tensor(value), self._buffer_type(f"result {position}", value)
        return Buffer(f"y{position}", tensor.shape, dtype, None, tensor.node, flat(tensor.dims))

    def _step(self, op: Operation) -> None:
        values = self.values
        if isinstance(op, func.CallOp):
            if (callee := self.functions.get(op.callee.string_value())) is None:
                raise self.graph.error(f"there is no function {op.callee.string_value()}")
            self._enter(callee, op, [values.get(value) for value in op.operands])
        elif view := structured(op):
            self._define(op, import_structured(values, view))
        elif not op.results or not isinstance(op.results[0].type, TensorType):
            values.evaluate(op)
        elif op.name in TENSOR_OPS:
            self._define(op, [TENSOR_OPS[op.name](values, op)])
        else:
            scalars.require_known(self.graph, op)
            self._define(op, import_pointwise(values, op))

    def _define(self, op: Operation, results: Sequence[Scalar | Tensor]) -> None:
        """Records an op's results, whose shapes must be what their types say."""
        self.graph.op = op
        for value, result in zip(op.results, results, strict=True):
            if isinstance(result, Tensor):
                if value.name_hint and op in (result.node.source, result.node.source.parent_op()):
                    result.node.name = value.name_hint
                static = static_shape(value)
                if len(static) != len(result.shape) or scalars.dtype_of(self.graph, value.type) != result.node.dtype:
                    raise self.graph.error(f"the result of this op cannot have the type {value.type}")
                for declared, size in zip(static, result.shape, strict=True):
                    if declared != DYNAMIC_INDEX:
                        self.graph.symbols.equate(size, declared, "a size and that in the result's type", op)
            self.values.of[value] = result
