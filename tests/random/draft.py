"""A linalg program while it is being written, and the tensors that it has so far.

Every tensor carries its values, and a bound on how far a right kernel may be from them. That tells which values are
computed exactly, and gives each element of a result a tolerance of its own, which is mostly 0.
"""

import re
from dataclasses import dataclass
from math import prod

import ml_dtypes
import numpy as np

from ascfuse.dialects.asc.numerics import DTYPES

FLOATS = ("f32", "f16", "bf16")
INTEGERS = ("i32", "i64", "i16", "i8")
TYPES = (*FLOATS, *INTEGERS, "i1")

SMALL = (1, 1, 2, 2, 3, 3, 4, 5, 6, 7, 8, 9, 12)
MEDIUM = (15, 16, 17, 24, 31, 32, 33, 48, 63, 64, 65, 100, 127, 128, 129, 255, 256, 257)
LARGE = (512, 1000, 2039, 2040, 2041, 2048, 4095, 4096, 4097, 16383, 16384, 16385, 65535, 65536, 65537)
USUAL, ALIKE, DEGENERATE, HUGE = (
    (SMALL, SMALL, MEDIUM, MEDIUM, LARGE),
    ((1, 2, 3, 4, 4, 6, 6, 12),),
    ((0, 1, 1, 2), SMALL, MEDIUM),
    ((1, 2, 3), (2**20 + 1,)),
)
"""A program takes its sizes from one of these. Among sizes that are alike, axes often collide."""
MAX_RANK = 5


class Unfit(Exception):
    """The step does not suit its operand, or its result would be undefined or too large."""


def require(condition):
    if not condition:
        raise Unfit


@dataclass(eq=False)
class Tensor:
    name: str
    dtype: str
    dynamic: tuple[bool, ...]
    values: np.ndarray
    """Floats are held as f64."""
    error: np.ndarray

    @property
    def shape(self):
        return self.values.shape

    @property
    def rank(self):
        return self.values.ndim

    @property
    def type(self):
        return tensor_type(self.shape, self.dynamic, self.dtype)

    @property
    def is_exact(self):
        return not self.error.any()


class Scalar(Tensor):
    """A value that is no tensor. Only elementwise steps take one, as an operand."""

    @property
    def type(self):
        return self.dtype


def type_of(dims, dtype):
    """Of a tensor whose dynamic sizes are strings."""
    return tensor_type(dims, is_dynamic(dims), dtype)


def tensor_type(shape, dynamic, dtype):
    sizes = ("?x" if unknown else f"{size}x" for size, unknown in zip(shape, dynamic, strict=True))
    return f"tensor<{''.join(sizes)}{dtype}>"


def listed(items):
    return ", ".join(map(str, items))


def loops(axes):
    return [f"d{axis}" for axis in axes]


def literal(number, dtype):
    if dtype == "i1":
        return "true" if number else "false"
    if dtype in FLOATS and not np.isfinite(number):
        return f"0x{np.array(number, DTYPES[dtype]).tobytes()[::-1].hex().upper()} : {dtype}"
    return f"{float(number):.9e} : {dtype}" if dtype in FLOATS else f"{int(number)} : {dtype}"


def spacing(values, dtype):
    """At least the distance between neighbouring floats, around these values."""
    limits = ml_dtypes.finfo(DTYPES[dtype])
    return np.maximum(np.abs(values), float(limits.smallest_normal)) * float(limits.eps)


def rounded(values, dtype):
    return values.astype(DTYPES[dtype]).astype(np.float64)


class Draft:
    def __init__(self, random, types, sizes=None):
        self.random = random
        self.types = types
        self.data = np.random.default_rng(random.getrandbits(32))
        self.dynamic_share = random.choice((0, 0, 0.5, 1))
        self.sizes = sizes or random.choices((USUAL, ALIKE, DEGENERATE, HUGE), (73, 13, 12, 2))[0]
        self.max_elements = 3_200_000 if self.sizes is HUGE else 270_000
        self.has_specials = self.chance(0.1)
        """Whether inputs hold NaN and infinities. Then every step must be exact."""
        self.drawn = []
        """The sizes so far. They recur, so that axes can trade places."""
        self.lines = []
        self.arguments = []
        """Each as its name, its type and its array."""
        self.resources = {}
        self.tensors = []
        self.count = 0

    def chance(self, probability):
        return self.random.random() < probability

    def dtype(self, among=TYPES):
        allowed = [dtype for dtype in among if dtype in self.types]
        require(allowed)
        return self.random.choice(allowed + allowed[:2] + allowed[:1])

    def size(self, others=1):
        """A size near a boundary of the hardware, such that `others` times as many elements are not too many."""
        sizes = self.random.choice(self.sizes) if self.chance(0.99) else [0]
        sizes = self.drawn if self.drawn and self.chance(0.2) else sizes
        self.drawn.append(self.random.choice([size for size in sizes if size * others <= self.max_elements] or [1]))
        return self.drawn[-1]

    def shape(self, rank):
        shape = []
        for _ in range(rank):
            shape.append(self.size(prod(max(size, 1) for size in shape)))
        return tuple(self.random.sample(shape, rank))

    def order(self, rank):
        """Some of the axes below `rank`: mostly in order, and often all."""
        axes = [axis for axis in range(rank) if self.chance(0.5)] if self.chance(0.5) else list(range(rank))
        return self.random.sample(axes, len(axes)) if self.chance(0.2) else axes

    def numbers(self, shape, dtype):
        """Floats are small halves, so that most arithmetic on them is exact. Integers are of any magnitude."""
        if dtype in FLOATS:
            values = np.asarray(self.data.integers(-8, 9, shape) / 2)
            if self.has_specials and values.size > 1:
                values.flat[self.data.integers(0, values.size, 3)] = np.nan, np.inf, -np.inf
            return values
        if dtype == "i1":
            return np.asarray(self.data.random(shape) < self.random.choice((0.5, 0.5, 0.01, 0.99)))
        limit = self.random.choice((4, 100, np.iinfo(DTYPES[dtype]).max))
        return np.asarray(self.data.integers(-limit - 1, limit, shape, DTYPES[dtype], endpoint=True))

    def emit(self, text):
        """Adds an op, and names its result."""
        self.count += 1
        self.lines.append(f"%{self.count} = {text}")
        return f"%{self.count}"

    def constant(self, number, dtype="index"):
        return self.emit(f"arith.constant {literal(number, dtype)}")

    def dim(self, tensor, axis):
        """A static size as a number, and a dynamic one as the name of a value."""
        if not tensor.dynamic[axis]:
            return tensor.shape[axis]
        return self.emit(f"tensor.dim {tensor.name}, {self.constant(axis)} : {tensor.type}")

    def dims(self, tensor):
        return [self.dim(tensor, axis) for axis in range(tensor.rank)]

    def index(self, op, a, b):
        """Arithmetic on sizes of either kind."""
        return self.emit(f"arith.{op} {listed(x if isinstance(x, str) else self.constant(x) for x in (a, b))} : index")

    def argument(self, type, values, dtype):
        self.arguments.append((f"%x{len(self.arguments)}", type, np.asarray(values).astype(DTYPES[dtype])))
        return self.arguments[-1][0]

    def scalar(self, dtype):
        """A new scalar argument."""
        values = self.numbers((), dtype)
        return Scalar(self.argument(dtype, values, dtype), dtype, (), values, np.zeros(()))

    def offset(self, number):
        """An index that is known only at run time, as a position in a cache is."""
        if self.chance(0.5):
            return self.argument("index", number, "i64")
        element = self.emit(f"tensor.extract {self.argument('tensor<i32>', number, 'i32')}[] : tensor<i32>")
        return self.emit(f"arith.index_cast {element} : i32 to index")

    def input(self, shape, dtype, values=None, static=()):
        """A new argument, or now and then a constant or a tensor of scalars. The axes in `static` are never dynamic."""
        require(prod(shape) <= self.max_elements)
        values = self.numbers(shape, dtype) if values is None else np.asarray(values)
        dynamic, type = (False,) * len(shape), type_of(shape, dtype)
        if self.arguments and 0 < values.size <= 300 and self.chance(0.12):
            values = np.full(shape, values.flat[0]) if self.chance(0.25) else values
            name = self.emit(f"arith.constant {self._dense(values.astype(DTYPES[dtype]))} : {type}")
        elif 0 < values.size <= 4 and not self.has_specials and self.chance(0.15):
            elements = [self.argument(dtype, x, dtype) for x in values.flat]
            name = self.emit(f"tensor.from_elements {listed(elements)} : {type}")
        else:
            dynamic = tuple(axis not in static and self.chance(self.dynamic_share) for axis in range(len(shape)))
            name = self.argument(tensor_type(shape, dynamic, dtype), values, dtype)
        return Tensor(name, dtype, dynamic, values, np.zeros(shape))

    def _dense(self, array):
        if array.dtype == bool:
            return f"dense<{str(array.tolist()).lower()}>"
        if self.chance(0.7):
            return f'dense<"0x{array.tobytes().hex()}">'
        self.resources[name := f"blob{self.count}_"] = f'"0x08000000{array.tobytes().hex()}"'
        return f"dense_resource<{name}>"

    def fitted(self, x, dims):
        """`x`, with just those sizes dynamic that are in `dims`."""
        if x.dynamic == is_dynamic(dims):
            return x
        name = self.emit(f"tensor.cast {x.name} : {x.type} to {type_of(dims, x.dtype)}")
        return Tensor(name, x.dtype, is_dynamic(dims), x.values, x.error)

    def find(self, shape, dtype):
        """A tensor that the program already has, if one fits, or else a new input."""
        found = [x for x in self.tensors if x.shape == tuple(shape) and x.dtype == dtype]
        return self.random.choice(found) if found and self.chance(0.7) else self.input(tuple(shape), dtype)

    def empty(self, dims, dtype, fill=None):
        """The name and type of a tensor to write into."""
        type = type_of(dims, dtype)
        name = self.emit(f"tensor.empty({listed(x for x in dims if isinstance(x, str))}) : {type}")
        if fill is not None:
            name = self.emit(f"linalg.fill ins({self.constant(fill, dtype)} : {dtype}) outs({name} : {type}) -> {type}")
        return name, type

    def named(self, op, inputs, init):
        """Adds a named linalg op."""
        ins = f"ins({listed(x.name for x in inputs)} : {listed(x.type for x in inputs)})"
        return self.emit(f"linalg.{op} {ins} outs({' : '.join(init)}) -> {init[1]}")

    def generic(self, rank, inputs, outputs, body, reduced=()):
        """Adds a `linalg.generic`, or perhaps the same as a `map` or a `reduce`, and returns the names of its results.

        `inputs` are tensors with their indices. `outputs` are a name and type, an element type, and indices. The body
        knows their elements as %in0, %in1... and %out0, %out1...
        """
        ins = f"ins({listed(x.name for x, _ in inputs)} : {listed(x.type for x, _ in inputs)}) " if inputs else ""
        types = listed(type for (_, type), _, _ in outputs)
        operands = f"{ins}outs({listed(name for (name, _), _, _ in outputs)} : {types})"
        arguments = [f"%in{i}: {x.dtype}" for i, (x, _) in enumerate(inputs)]
        arguments += [f"%out{i}: {dtype}" for i, (_, dtype, _) in enumerate(outputs)]
        body = "".join(f"\n    {line}" for line in body) + "\n  }"
        if self.chance(0.3) and (short := _short_form(rank, inputs, outputs, reduced)):
            text = f"{short.format(operands)} ({listed(arguments)}) {{{body}"
        else:
            order = self.random.sample(range(rank), rank) if self.chance(0.2) else list(range(rank))
            maps = listed(f"affine_map<({listed(loops(order))}) -> ({listed(x[-1])})>" for x in (*inputs, *outputs))
            kinds = listed('"reduction"' if axis in reduced else '"parallel"' for axis in order)
            body = re.sub(r"(?<=linalg.index )\d", lambda match: str(order.index(int(match[0]))), body)
            text = f"linalg.generic {{indexing_maps = [{maps}], iterator_types = [{kinds}]}}\n"
            text += f"      {operands} {{\n  ^bb0({listed(arguments)}):{body} -> ({types})"
        name = self.emit(text)
        if len(outputs) == 1:
            return [name]
        self.lines[-1] = self.lines[-1].replace(name, f"{name}:{len(outputs)}", 1)
        return [f"{name}#{i}" for i in range(len(outputs))]

    def computed(self, name, dtype, dims, values, error=0.0):
        """A result of arithmetic. A kernel may round it to its type or not, so it is exact only if that is the same."""
        values = np.asarray(values)
        require(values.size <= self.max_elements and values.ndim <= MAX_RANK)
        error = np.broadcast_to(error, values.shape)
        if dtype not in FLOATS:
            return Tensor(name, dtype, is_dynamic(dims), values.astype(DTYPES[dtype]), error)
        is_special = ~np.isfinite(values) & self.has_specials
        finite, error = np.where(is_special, 0, values), np.where(is_special, 0, error)
        require((np.abs(finite) + error < (3e4 if dtype == "f16" else 1e15)).all())
        is_rounded = (error > 0) | (rounded(finite, dtype) != finite)
        require(not (self.has_specials and is_rounded.any()))
        error = np.asarray(error + is_rounded * spacing(np.abs(finite) + error, dtype) / 2)
        return Tensor(name, dtype, is_dynamic(dims), values, error)

    def moved(self, name, dims, move, *sources):
        """A result that only rearranges the elements of its sources."""
        values, error = (np.asarray(move(*(getattr(x, part) for x in sources))) for part in ("values", "error"))
        require(values.size <= self.max_elements and values.ndim <= MAX_RANK)
        return Tensor(name, sources[0].dtype, is_dynamic(dims), values, error)

    def text(self, results):
        """The program. Now and then the function leaves its work to a private one."""
        types, names = listed(x.type for x in results), listed(x.name for x in results)
        signature = f"({listed(f'{name}: {type}' for name, type, _ in self.arguments)}) -> ({types})"
        functions = {"@random": [*self.lines, f"return {names} : {types}"]}
        if self.chance(0.1):
            given, their_types = (listed(x[part] for x in self.arguments) for part in (0, 1))
            call = f"%r:{len(results)} = func.call @inner({given}) : ({their_types}) -> ({types})"
            caller = [call, f"return {listed(f'%r#{i}' for i in range(len(results)))} : {types}"]
            functions = {"@random": caller, "private @inner": functions["@random"]}
        text = "".join(
            f"func.func {name}{signature} {{\n  " + "\n  ".join(x) + "\n}\n" for name, x in functions.items()
        )
        blobs = listed(f"{name}: {data}" for name, data in self.resources.items() if name in text)
        return text + f"{{-# dialect_resources: {{builtin: {{{blobs}}}}} #-}}\n" * bool(blobs)


def _short_form(rank, inputs, outputs, reduced):
    """The head of the `linalg.map` or `linalg.reduce` that has these operands, if there is one."""
    if not inputs or len(outputs) != (len(inputs) if reduced else 1):
        return None
    first, kept = inputs[0][0], [axis for axis in range(rank) if axis not in reduced]
    if any(isinstance(x, Scalar) or own != loops(range(rank)) or x.dynamic != first.dynamic for x, own in inputs):
        return None
    dims = ["?" if first.dynamic[axis] else first.shape[axis] for axis in kept]
    if any(own != loops(kept) or type != type_of(dims, dtype) for (_, type), dtype, own in outputs):
        return None
    return f"linalg.reduce {{}} dimensions = {sorted(reduced)}" if reduced else "linalg.map {}"


def is_dynamic(dims):
    return tuple(isinstance(size, str) for size in dims)
