"""Evaluates a structured linalg op, a box of its iteration space at a time.

Every array here has one axis per loop, of size 1 where it does not vary.
"""

import itertools
import math
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from typing import Any

import numpy as np
from xdsl.dialects.builtin import IntegerAttr
from xdsl.ir import Operation, SSAValue
from xdsl.ir.affine import (
    AffineBinaryOpExpr,
    AffineBinaryOpKind,
    AffineConstantExpr,
    AffineDimExpr,
    AffineExpr,
    AffineMap,
    AffineSymExpr,
)

from ascfuse.dialects.linalg import Structured
from ascfuse.errors import Error
from ascfuse.reference.contraction import contract
from ascfuse.reference.scalars import is_float, widened

Values = dict[SSAValue, np.ndarray]
Run = Callable[[Operation, Values], None]
"""Evaluates an op, and adds its results to the values."""
Box = tuple[slice, ...]

_BOX_POINTS = 1 << 17
"""Small enough for the temporaries of a body to stay in the host's cache."""
_PRODUCT_BOX_POINTS = 1 << 30

_COMBINERS: dict[str, np.ufunc] = {
    f"arith.{name}": combine
    for combine, names in {
        np.add: "addf addi",
        np.multiply: "mulf muli",
        np.maximum: "maximumf maxsi",
        np.minimum: "minimumf minsi",
        np.fmax: "maxnumf",
        np.fmin: "minnumf",
        np.bitwise_and: "andi",
        np.bitwise_or: "ori",
        np.bitwise_xor: "xori",
    }.items()
    for name in names.split()
}
_AFFINE: dict[AffineBinaryOpKind, Callable[[Any, Any], Any]] = {
    AffineBinaryOpKind.Add: np.add,
    AffineBinaryOpKind.Mul: np.multiply,
    AffineBinaryOpKind.Mod: np.mod,
    AffineBinaryOpKind.FloorDiv: np.floor_divide,
    AffineBinaryOpKind.CeilDiv: lambda x, y: -(-x // y),
}


def affine_value(expression: AffineExpr, dims: Sequence[np.ndarray], symbols: Sequence[np.ndarray] = ()) -> np.ndarray:
    if isinstance(expression, AffineBinaryOpExpr):
        operands = (affine_value(side, dims, symbols) for side in (expression.lhs, expression.rhs))
        return np.asarray(_AFFINE[expression.kind](*operands))
    if isinstance(expression, AffineConstantExpr):
        return np.asarray(expression.value)
    assert isinstance(expression, AffineDimExpr | AffineSymExpr)
    return (dims if isinstance(expression, AffineDimExpr) else symbols)[expression.position]


def pick(array: np.ndarray, indices: Sequence[np.ndarray]) -> np.ndarray:
    """`array[indices]`, but a negative index is out of range too."""
    for index, size in zip(indices, array.shape, strict=True):
        if np.any(outside := (index < 0) | (index >= size)):
            raise Error(f"index {index[outside].flat[0]} is out of range for a dimension of size {size}")
    return np.asarray(array[tuple(indices)])


class LoopNest:
    def __init__(self, view: Structured, outer: Values, run: Run) -> None:
        self.view, self.outer, self.run = view, outer, run
        self.arrays = [outer[operand] for operand in (*view.inputs, *view.inits)]
        self.accumulators = tuple(view.body.args)[len(view.inputs) :]
        *self.ops, last = view.body.ops
        self.yielded = tuple(last.operands)

    @cached_property
    def sizes(self) -> list[int]:
        sizes: dict[int, int] = {}
        for array, indexing in zip(self.arrays, self.view.maps, strict=True):
            for index, size in zip(indexing.results, array.shape, strict=True):
                if isinstance(index, AffineDimExpr) and sizes.setdefault(index.position, size) != size:
                    raise Error(f"loop {index} has both the sizes {sizes[index.position]} and {size}")
        return [sizes[loop] for loop in range(len(self.view.iterators))]

    def check_assertions(self) -> None:
        if any(not op.results for op in self.ops) and 0 not in self.sizes:
            for box in self._boxes(_BOX_POINTS):
                self._evaluate([], box, self.arrays)

    def result(self, number: int) -> np.ndarray:
        """Each result is evaluated alone, so that one that nobody uses costs nothing."""
        position = len(self.view.inputs) + number
        init, indexing, value = self.arrays[position], self.view.maps[position], self.yielded[number]
        if 0 in self.sizes:
            return init
        kept = _plain_loops(indexing)
        if kept is None:
            raise Error("the reference needs each index of a result to be a loop or a constant")
        reduced = tuple(loop for loop, size in enumerate(self.sizes) if loop not in kept and size > 1)
        if not reduced:
            return self._map(init, indexing, value)
        combiner, accumulator = value.owner, self.accumulators[number]
        if isinstance(combiner, Operation) and combiner.name in _COMBINERS and accumulator in combiner.operands:
            term = combiner.operands[combiner.operands[0] is accumulator]
            same_on_bool = init.dtype != bool or combiner.name in ("arith.andi", "arith.ori", "arith.xori")
            if same_on_bool and self._needed([term]).isdisjoint(self.accumulators):
                return self._reduce(init, indexing, _COMBINERS[combiner.name], term, reduced)
        return self._step_through(number, reduced)

    def _map(self, init: np.ndarray, indexing: AffineMap, value: SSAValue) -> np.ndarray:
        result = None
        for box in self._boxes(_BOX_POINTS):
            (part,) = self._evaluate([value], box, self.arrays)
            if result is None:
                whole = math.prod(self.sizes) == init.size
                result = np.empty(init.shape, part.dtype) if whole else widened(init).copy()
            self._window(result, indexing, box)[...] = part
        assert result is not None
        return result

    def _reduce(
        self, init: np.ndarray, indexing: AffineMap, combine: np.ufunc, term: SSAValue, reduced: tuple[int, ...]
    ) -> np.ndarray:
        result, product = widened(init).copy(), term.owner
        multiplies = isinstance(product, Operation) and _COMBINERS.get(product.name) is np.multiply
        factors = list(product.operands) if isinstance(product, Operation) and multiplies and combine is np.add else []
        outer = factors and math.prod(self.sizes) > max(array.size for array in self.arrays)
        for box in self._boxes(_PRODUCT_BOX_POINTS, cubic=True) if outer else self._boxes(_BOX_POINTS):
            shape = [span.stop - span.start for span in box]
            if outer:
                a, b = self._evaluate(factors, box, self.arrays)
                part = contract(a, b, shape, reduced)
            else:
                terms = np.broadcast_to(widened(*self._evaluate([term], box, self.arrays)), shape)
                part = combine.reduce(terms, reduced, keepdims=True)
            total = self._window(result, indexing, box)
            total[...] = combine(total, part if is_float(total.dtype) else part.astype(total.dtype))
        return result

    def _step_through(self, number: int, reduced: tuple[int, ...]) -> np.ndarray:
        """Any other reduction, such as an argmax: one point of the reduced loops after another."""
        first, results = len(self.view.inputs), [number]
        for result in results:  # grows by those that it depends on
            needed = self._needed([self.yielded[result]])
            results += [i for i, old in enumerate(self.accumulators) if old in needed and i not in results]
        arrays = [*self.arrays[:first], *(widened(init).copy() for init in self.arrays[first:])]
        for box in _boxes(self.sizes, [1 if loop in reduced else size for loop, size in enumerate(self.sizes)]):
            parts = [part.copy() for part in self._evaluate([self.yielded[i] for i in results], box, arrays)]
            for i, part in zip(results, parts, strict=True):
                self._window(arrays[first + i], self.view.maps[first + i], box)[...] = part
        return arrays[first + number]

    def _needed(self, wanted: Sequence[SSAValue]) -> set[SSAValue]:
        """The values that `wanted` and the body's assertions depend on."""
        needed = set(wanted)
        for op in reversed(self.ops):
            if not op.results or not needed.isdisjoint(op.results):
                needed.update(op.operands)
        return needed

    def _evaluate(self, wanted: Sequence[SSAValue], box: Box, arrays: Sequence[np.ndarray]) -> list[np.ndarray]:
        needed = self._needed(wanted)
        values = {value: self.outer[value] for value in needed if value in self.outer}
        for argument, array, indexing in zip(self.view.body.args, arrays, self.view.maps, strict=True):
            if argument in needed:
                values[argument] = self._window(array, indexing, box)
        for op in self.ops:
            if op.name == "linalg.index" and isinstance(loop := op.properties["dim"], IntegerAttr):
                values[op.results[0]] = _coordinates(box, loop.value.data)
            elif not op.results or not needed.isdisjoint(op.results):
                self.run(op, values)
        return [np.array(values[value], copy=None, ndmin=len(box)) for value in wanted]

    def _window(self, array: np.ndarray, indexing: AffineMap, box: Box) -> np.ndarray:
        """What `indexing` takes from `array` in the box: a view, unless it computes its indices."""
        loops = _plain_loops(indexing)
        if loops is None:
            coordinates = [_coordinates(box, loop) for loop in range(len(box))]
            return pick(array, [affine_value(index, coordinates) for index in indexing.results])
        spans = (box[x.position] if isinstance(x, AffineDimExpr) else x.eval((), ()) for x in indexing.results)
        part = array[(*spans, ...)].transpose(sorted(range(len(loops)), key=loops.__getitem__))
        return part[(*(slice(None) if loop in loops else None for loop in range(len(box))), ...)]

    def _boxes(self, points: int, cubic: bool = False) -> Iterator[Box]:
        """Boxes of at most `points`, cut along the outermost loops or, if `cubic`, along the longest."""
        shape = list(self.sizes)
        while math.prod(shape) > points:
            loop = shape.index(max(shape) if cubic else next(size for size in shape if size > 1))
            shape[loop] = -(-shape[loop] // 2)
        return _boxes(self.sizes, shape)


def _boxes(sizes: Sequence[int], shape: Sequence[int]) -> Iterator[Box]:
    spans = (
        [slice(start, min(start + step, size)) for start in range(0, size, step)]
        for size, step in zip(sizes, shape, strict=True)
    )
    return itertools.product(*spans)


def _coordinates(box: Box, loop: int) -> np.ndarray:
    return np.arange(box[loop].start, box[loop].stop).reshape([-1 if i == loop else 1 for i in range(len(box))])


def _plain_loops(indexing: AffineMap) -> list[int] | None:
    """The loops that a map takes, in order, if all its indices are distinct loops or constants."""
    loops = [index.position for index in indexing.results if isinstance(index, AffineDimExpr)]
    constants = sum(isinstance(index, AffineConstantExpr) for index in indexing.results)
    return loops if len(set(loops)) + constants == len(indexing.results) else None
