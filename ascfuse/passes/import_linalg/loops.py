"""Structured ops: a loop becomes a dimension, an operand a read, and the body nodes."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from xdsl.ir.affine import AffineConstantExpr, AffineDimExpr, AffineExpr, AffineMap

from ascfuse.dialects.linalg import Structured
from ascfuse.passes.import_linalg import layout, scalars
from ascfuse.passes.import_linalg.axes import Dim, coordinate, flat
from ascfuse.passes.import_linalg.bodies import Values
from ascfuse.passes.import_linalg.contractions import Window, contract, windows_of
from ascfuse.passes.import_linalg.nodes import Graph, Node, Scalar, Tensor
from ascfuse.passes.import_linalg.reductions import Reduction, dependents
from ascfuse.passes.import_linalg.views import Index, read
from ascfuse.sizes import Size


def import_structured(values: Values, view: Structured) -> list[Tensor]:
    graph = values.graph
    tensors = [values.tensor(operand) for operand in (*view.inputs, *view.inits)]
    shape = _loop_sizes(graph, view, tensors)
    convolution = (
        _Nest(values, view, tensors, shape).as_convolution() if view.iterators.count("reduction") > 2 else None
    )
    return convolution or _Nest(values, view, tensors, shape).results()


def _loop_sizes(graph: Graph, view: Structured, tensors: Sequence[Tensor]) -> list[Size]:
    sizes: dict[int, Size] = {}
    for i in layout.deepest_first(tensors):
        for index, size in zip(view.maps[i].results, tensors[i].shape, strict=True):
            if isinstance(index, AffineDimExpr):
                known = sizes.setdefault(index.position, size)
                graph.symbols.equate(known, size, "the dimensions that one loop runs over", graph.op)
    return [sizes[loop] for loop in range(len(view.iterators))]


class _Nest:
    def __init__(self, values: Values, view: Structured, tensors: Sequence[Tensor], shape: Sequence[Size]) -> None:
        self.values, self.graph, self.view, self.tensors = values, values.graph, view, tensors
        self.loops = list(self.graph.space.dims(shape))

    def results(self) -> list[Tensor]:
        """Results that are reduced over the same loops form one reduction."""
        first = len(self.view.inputs)
        overs = [self._reduced(self._kept_loops(i)) for i in range(first, len(self.tensors))]
        carried = {i: self._carried(i) for i, over in enumerate(overs) if over}
        body, nodes = self._run({first + i: node for i, node in carried.items()})
        for over in dict.fromkeys(overs):
            own = [i for i, other in enumerate(overs) if other == over]
            foreign = dependents([node for i, node in carried.items() if i not in own], body)
            if any(nodes[i] in foreign for i in own):
                message = "a result of this op depends on one that is still being reduced over other loops"
                raise self.graph.error(message, "running sums and other scans are not supported")
            if over:
                reduction = Reduction(self.graph, [carried[i] for i in own], body, [nodes[i] for i in own], over)
                for i, node in zip(own, self._finish(reduction, own), strict=True):
                    nodes[i] = node
        return self._tensors(nodes)

    def _finish(self, reduction: Reduction, results: Sequence[int]) -> list[Node]:
        return reduction.finish(
            lambda i: self._init(results[i]), lambda term: self._contract(term, reduction.over, results[-1])
        )

    def as_convolution(self) -> list[Tensor] | None:
        """Reads the image whole, in place of its windows, and sees if the body is then a product for the cube."""
        if not (windows := windows_of(self.graph, self.view, self.tensors[0], self.loops)):
            return None
        kept = self._kept_loops(-1)
        images = {window.position: (window.image,) for window in windows}
        indices = [images.get(i) or self._index(x) for i, x in enumerate(self.view.maps[0].results)]
        image, carried = read(self.graph, self.tensors[0], indices), self._carried(0)
        body, yielded = self._run({0: image, len(self.view.inputs): carried})
        reduction = Reduction(self.graph, [carried], body, yielded, self._reduced(kept))
        term = reduction.summed_term()
        product = term and self._contract(term, reduction.over, 0, windows)
        return product and self._tensors(reduction.finish(self._init, lambda _: product))

    def _carried(self, result: int) -> Node:
        return self.graph.add("carried", self.tensors[len(self.view.inputs) + result].node.dtype)

    def _run(self, given: Mapping[int, Node]) -> tuple[list[Node], list[Node]]:
        """The nodes that the body makes, and those that it yields."""
        arguments = self._arguments(given)
        first = len(self.graph.nodes)
        yielded = self.values.run(self.view.body, arguments, self.loops)
        return self.graph.nodes[first:], yielded

    def _contract(self, term: Node, over: Dim, result: int, windows: Sequence[Window] = ()) -> Node | None:
        order = flat(self.loops[loop] for loop in self._kept_loops(len(self.view.inputs) + result))
        return contract(self.graph, term, over, order, windows)

    def _kept_loops(self, operand: int) -> list[int]:
        """The loops that index a result. It must have one element for each of their points."""
        indices, shape = self.view.maps[operand].results, self.tensors[operand].shape
        kept = [index.position for index in indices if isinstance(index, AffineDimExpr)]
        for index, size in zip(indices, shape, strict=True):
            constant = isinstance(index, AffineDimExpr) or self._index(index) == 0
            if not constant or len(set(kept)) < len(kept) or (not isinstance(index, AffineDimExpr) and size != 1):
                note = "each index of a result must be a loop of its own, or 0 in a dimension of size 1"
                raise self.graph.error(f"a result is written through the map {self.view.maps[operand]}", note)
        return kept

    def _reduced(self, kept: Sequence[int]) -> Dim:
        return flat(dim for loop, dim in enumerate(self.loops) if loop not in kept)

    def _tensors(self, nodes: Sequence[Node]) -> list[Tensor]:
        def dims(indexing: AffineMap) -> tuple[Dim, ...]:
            return tuple(self.loops[x.position] if isinstance(x, AffineDimExpr) else () for x in indexing.results)

        maps = self.view.maps[len(self.view.inputs) :]
        return [Tensor(node, dims(indexing)) for node, indexing in zip(nodes, maps, strict=True)]

    def _arguments(self, given: Mapping[int, Node]) -> list[Scalar]:
        """The body's arguments. One that is given, or that the body does not use, is not read."""
        operands = (*self.view.inputs, *self.view.inits)
        arguments: list[Scalar] = [given.get(i, 0) for i in range(len(operands))]
        for i in layout.deepest_first(self.tensors):
            if i not in given and self.view.body.args[i].first_use:
                value = self.values.of[operands[i]]
                arguments[i] = self._read(i, self.loops) if isinstance(value, Tensor) else value
        return arguments

    def _init(self, result: int) -> Node:
        """An init is read outside the reduced loops, so it counts even if they are empty."""
        operand = len(self.view.inputs) + result
        return self._read(operand, [self.loops[loop] for loop in self._kept_loops(operand)])

    def _read(self, operand: int, loops: Sequence[Dim]) -> Node:
        indices = [self._index(index) for index in self.view.maps[operand].results]
        return layout.extract(self.graph, self.tensors[operand], indices, loops)

    def _index(self, expression: AffineExpr) -> Index:
        if isinstance(expression, AffineDimExpr):
            return self.loops[expression.position]
        if isinstance(expression, AffineConstantExpr):
            return expression.value
        return scalars.affine(self.graph, expression, [coordinate(loop) for loop in self.loops])


def softmax(graph: Graph, tensor: Tensor, dimension: int) -> Tensor:
    over = tensor.dims[dimension]
    powers = graph.apply("exp", graph.apply("sub", tensor.node, graph.reduce("max", tensor.node, over)))
    return Tensor(graph.apply("div", powers, graph.reduce("sum", powers, over)), tensor.dims)
