"""Writes functions in linalg on tensors, one generic per operation, as an exporter does."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import prod

import numpy as np


@dataclass(frozen=True)
class TensorType:
    shape: tuple[int, ...]
    dtype: str

    @property
    def size(self) -> int:
        return prod(self.shape)

    @property
    def bits(self) -> int:
        return int(self.dtype.lstrip("bfi"))

    @property
    def is_float(self) -> bool:
        return "f" in self.dtype

    def __str__(self) -> str:
        return "x".join([*map(str, self.shape), self.dtype])


@dataclass(frozen=True)
class Tensor(TensorType):
    name: str

    @property
    def type(self) -> str:
        return f"tensor<{self}>"


class Function:
    def __init__(self, name: str) -> None:
        self.name = name
        self.arguments: list[Tensor] = []
        self.lines: list[str] = []

    def argument(self, like: TensorType) -> Tensor:
        self.arguments.append(Tensor(like.shape, like.dtype, f"%arg{len(self.arguments)}"))
        return self.arguments[-1]

    def text(self, results: Sequence[Tensor]) -> str:
        arguments = ", ".join(f"{x.name}: {x.type}" for x in self.arguments)
        header = f"func.func @{self.name}({arguments}) -> ({', '.join(x.type for x in results)}) {{"
        return "\n  ".join([header, *self.lines, f"return {_listed(results)}"]) + "\n}\n"

    def define(self, shape: Sequence[int], dtype: str, text: str) -> Tensor:
        """Adds an op. `text` ends just before the type of its result."""
        result = Tensor(tuple(shape), dtype, f"%{len(self.lines)}")
        self.lines.append(f"{result.name} = {text} {result.type}")
        return result

    def empty(self, shape: Sequence[int], dtype: str) -> Tensor:
        return self.define(shape, dtype, "tensor.empty() :")

    def full(self, shape: Sequence[int], dtype: str, value: float | str) -> Tensor:
        """A `value` given as text is the bits of a float."""
        if not isinstance(value, str):
            value = f"{value:.9e}" if "f" in dtype else str(int(value))
        scalar = f"%{len(self.lines)}"
        self.lines.append(f"{scalar} = arith.constant {value} : {dtype}")
        empty = self.empty(shape, dtype)
        return self.define(shape, dtype, f"linalg.fill ins({scalar} : {dtype}) outs({_listed([empty])}) ->")

    def generic(
        self, inputs: Sequence[Tensor], init: Tensor, maps: Sequence[Sequence[str]], body: Sequence[str]
    ) -> Tensor:
        """Each map lists loops (`d0`...) or `0`. The body takes `%a`, `%b`... and `%out`, and defines `%r`.

        An empty body copies.
        """
        loops = sorted({loop for indices in maps for loop in indices} - {"0"})
        indexing = ", ".join(f"affine_map<({', '.join(loops)}) -> ({', '.join(indices)})>" for indices in maps)
        iterators = ", ".join('"parallel"' if loop in maps[-1] else '"reduction"' for loop in loops)
        scalars = [f"%{letter}: {x.dtype}" for letter, x in zip("abc", inputs, strict=False)]
        lines = [
            f"linalg.generic {{indexing_maps = [{indexing}], iterator_types = [{iterators}]}}",
            f"ins({_listed(inputs)}) outs({_listed([init])}) {{",
            f"^bb0({', '.join(scalars)}, %out: {init.dtype}):",
            *body,
            f"linalg.yield {'%r' if body else '%a'} : {init.dtype}",
        ]
        return self.define(init.shape, init.dtype, "\n    ".join(lines) + "\n  } ->")

    def map(self, body: Sequence[str], dtype: str, *inputs: Tensor) -> Tensor:
        """Applies `body` element by element, broadcasting as NumPy does."""
        shape = np.broadcast_shapes(*(x.shape for x in inputs))
        maps = [
            [f"d{i}" if size == shape[i] else "0" for i, size in enumerate(sizes, len(shape) - len(sizes))]
            for sizes in (*(x.shape for x in inputs), shape)
        ]
        return self.generic(inputs, self.empty(shape, dtype), maps, body)

    def apply(self, op: str, x: Tensor, other: Tensor | float | None = None, dtype: str = "") -> Tensor:
        """A unary or binary op of `arith` or `math`."""
        if other is None:
            return self.map([f"%r = {op} %a : {x.dtype}"], x.dtype, x)
        y = other if isinstance(other, Tensor) else self.full(x.shape, x.dtype, other)
        return self.map([f"%r = {op} %a, %b : {x.dtype}"], dtype or x.dtype, x, y)

    def cast(self, x: Tensor, dtype: str) -> Tensor:
        to = TensorType((), dtype)
        if dtype == x.dtype:
            return x
        if dtype == "i1":
            return self.apply("arith.cmpi ne,", x, 0, dtype)
        sign = "u" if x.dtype == "i1" else "s"
        op = {
            (True, True): "extf" if to.bits > x.bits else "truncf",
            (False, False): f"ext{sign}i" if to.bits > x.bits else "trunci",
            (False, True): f"{sign}itofp",
            (True, False): "fptosi",
        }[x.is_float, to.is_float]
        return self.map([f"%r = arith.{op} %a : {x.dtype} to {dtype}"], dtype, x)

    def reduce(self, op: str, x: Tensor, start: float | str = 0.0) -> Tensor:
        """Over the last axis, which stays with size 1."""
        loops = [f"d{i}" for i in range(len(x.shape))]
        init = self.full((*x.shape[:-1], 1), x.dtype, start)
        return self.generic([x], init, [loops, [*loops[:-1], "0"]], [f"%r = {op} %a, %out : {x.dtype}"])

    def product(self, a: Tensor, b: Tensor) -> Tensor:
        """In 32 bits: one matrix by the transpose of another, or a batch of matrices by another batch."""
        if len(a.shape) == 3:
            shape, maps = (*a.shape[:2], b.shape[2]), [["d0", "d1", "d3"], ["d0", "d3", "d2"], ["d0", "d1", "d2"]]
        else:
            shape, maps = (a.shape[0], b.shape[0]), [["d0", "d2"], ["d1", "d2"], ["d0", "d1"]]
        widen, kind = ("extf", "f") if a.is_float else ("extsi", "i")
        body = [
            f"%x = arith.{widen} %a : {a.dtype} to {kind}32",
            f"%y = arith.{widen} %b : {b.dtype} to {kind}32",
            f"%p = arith.mul{kind} %x, %y : {kind}32",
            f"%r = arith.add{kind} %out, %p : {kind}32",
        ]
        return self.generic([a, b], self.full(shape, f"{kind}32", 0), maps, body)

    def slice(self, x: Tensor, start: int, size: int, step: int = 1) -> Tensor:
        """Of the last axis."""
        outer, shape = len(x.shape) - 1, [*x.shape[:-1], size]
        view = f"{[0] * outer + [start]} {shape} {[1] * outer + [step]}"
        return self.define(shape, x.dtype, f"tensor.extract_slice {x.name}{view} : {x.type} to")

    def concat(self, x: Tensor, y: Tensor) -> Tensor:
        """Along the last axis."""
        text = f"tensor.concat dim({len(x.shape) - 1}) {x.name}, {y.name} : ({x.type}, {y.type}) ->"
        return self.define((*x.shape[:-1], x.shape[-1] + y.shape[-1]), x.dtype, text)


def _listed(tensors: Sequence[Tensor]) -> str:
    return f"{', '.join(x.name for x in tensors)} : {', '.join(x.type for x in tensors)}"
