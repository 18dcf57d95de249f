"""Random programs made of views, joins and reductions, each built as MLIR and as NumPy side by side.

Values are small whole numbers, so results are exact. Sizes are few, so that axes collide often.
"""

import random
from typing import NamedTuple

import numpy as np

SIZES = (*(1, 2, 3, 4, 4, 6, 6, 12) * 4, 0)


class Value(NamedTuple):
    name: str
    data: np.ndarray


class Program:
    def __init__(self, seed, dynamic):
        self.random, self.dynamic = random.Random(seed), dynamic
        self.numbers = np.random.default_rng(seed)
        self.lines, self.arguments, self.inputs = [], [], []
        self.values = [self.input([self.random.choice(SIZES) for _ in range(self.random.randint(1, 3))])]
        steps = [getattr(self, name) for name in dir(self) if name.startswith("step_")]
        for _ in range(self.random.randint(2, 14)):
            x = self.values[-1] if self.random.random() < 0.7 else self.random.choice(self.values)
            made = self.random.choice(steps)(x) if x.data.ndim else self.step_add(x)
            if made and made.data.size <= 4000 and made.data.ndim <= 5 and np.all(np.abs(made.data) < 2**20):
                self.values.append(made)
        self.results = [self.values[-1], *self.random.choices(self.values, k=self.random.randint(0, 2))]

    @property
    def text(self):
        types = ", ".join(self.type(x.data) for x in self.results)
        returned = f"return {', '.join(x.name for x in self.results)} : {types}"
        return "\n".join([f"func.func @f({', '.join(self.arguments)}) -> ({types}) {{", *self.lines, returned, "}"])

    def type(self, data, dynamic=None):
        dynamic = [self.dynamic] * data.ndim if dynamic is None else dynamic
        dims = "".join("?x" if hidden else f"{size}x" for size, hidden in zip(data.shape, dynamic, strict=True))
        return f"tensor<{dims}{'i32' if data.dtype == np.int32 else 'f32'}>"

    def op(self, text):
        self.lines.append(f"%v{len(self.lines)} = {text}")
        return f"%v{len(self.lines) - 1}"

    def input(self, shape, bound=None):
        low, high, dtype = (-3, 4, np.float32) if bound is None else (0, bound, np.int32)
        data, name = self.numbers.integers(low, high, shape).astype(dtype), f"%arg{len(self.inputs)}"
        own = self.type(data, [self.dynamic and self.random.random() < 0.6 for _ in shape])
        self.inputs.append(data)
        self.arguments.append(f"{name}: {own}")
        return Value(self.op(f"tensor.cast {name} : {own} to {self.type(data)}"), data)

    def index(self, number):
        return self.op(f"arith.constant {number} : index")

    def dim(self, x, i, less=0):
        """A size as slices and reshapes write it: a number, or an operand in a dynamic program."""
        if not self.dynamic:
            return str(x.data.shape[i] - less)
        size = self.op(f"tensor.dim {x.name}, {self.index(i)} : {self.type(x.data)}")
        return self.op(f"arith.subi {size}, {self.index(less)} : index") if less else size

    def size(self, number):
        return self.index(number) if self.dynamic else str(number)

    def dims(self, x):
        return [self.dim(x, i) for i in range(x.data.ndim)]

    def generic(self, inputs, out, loops, sizes, data, body):
        """`inputs` are values with their indices; loops that `out` lacks are reduced."""
        data, names = np.asarray(data, np.float32), [f"d{i}" for i in range(loops)]
        type, zero = self.type(data), self.op("arith.constant 0.0 : f32")
        empty = self.op(f"tensor.empty({', '.join(sizes) if self.dynamic else ''}) : {type}")
        init = self.op(f"linalg.fill ins({zero} : f32) outs({empty} : {type}) -> {type}")
        maps = [
            f"affine_map<({', '.join(names)}) -> ({', '.join(x if isinstance(x, str) else f'd{x}' for x in own)})>"
            for own in [*(own for _, own in inputs), out]
        ]
        kinds = ", ".join('"parallel"' if i in out else '"reduction"' for i in range(loops))
        types = [self.type(x.data) for x, _ in inputs]
        ins = f"ins({', '.join(x.name for x, _ in inputs)} : {', '.join(types)})" if inputs else ""
        arguments = "".join(f"%{name}: {type[-4:-1]}, " for name, type in zip("ab", types, strict=False))
        head = f"linalg.generic {{indexing_maps = [{', '.join(maps)}], iterator_types = [{kinds}]}} {ins}"
        block = f"^bb0({arguments}%out: f32):\n{body}\nlinalg.yield %r : f32"
        return Value(self.op(f"{head} outs({init} : {type}) {{\n{block}\n}} -> {type}"), data)

    def partner(self, shape):
        """A value, old if possible, and the dimensions of `shape` that it runs over."""
        for y in self.random.sample(self.values, len(self.values)):
            order = self.random.sample(range(len(shape)), len(shape))[: y.data.ndim]
            if y.data.shape == tuple(shape[i] for i in order):
                return y, order
        order = self.random.sample(range(len(shape)), self.random.randint(0, len(shape)))
        return self.input([shape[i] for i in order]), order

    def step_add(self, x):
        (y, order), every = self.partner(x.data.shape), list(range(x.data.ndim))
        others = tuple(i for i in every if i not in order)
        data = x.data - np.expand_dims(y.data.transpose(np.argsort(order)), others)
        return self.generic(
            [(x, every), (y, order)], every, len(every), self.dims(x), data, "%r = arith.subf %a, %b : f32"
        )

    step_add_again = step_add

    def step_contract(self, x):
        """Outer, matrix and elementwise products: each dimension of the second factor is new or shared."""
        y, shape, order = self.random.choice(self.values), list(x.data.shape), []
        sizes = self.dims(x)
        for i, size in enumerate(y.data.shape):
            shared = [j for j in range(x.data.ndim) if shape[j] == size and j not in order]
            order.append(self.random.choice(shared) if shared and self.random.random() < 0.6 else len(shape))
            if order[-1] == len(shape):
                shape, sizes = [*shape, size], [*sizes, self.dim(y, i)]
        every = list(range(x.data.ndim))
        out = [
            i for i in self.random.sample(range(len(shape)), len(shape)) if i not in order or i not in every or i % 2
        ]
        if np.prod(shape) > 50_000 or np.abs(x.data).max(initial=0) * np.abs(y.data).max(initial=0) > 2**10:
            return None
        body = "%p = arith.mulf %a, %b : f32\n%r = arith.addf %out, %p : f32"
        data = np.einsum(x.data, every, y.data, order, out)
        return self.generic([(x, every), (y, order)], out, len(shape), [sizes[i] for i in out], data, body)

    def step_transpose(self, x):
        order, sizes = self.random.sample(range(x.data.ndim), x.data.ndim), self.dims(x)
        data, body = -x.data.transpose(order), "%r = arith.negf %a : f32"
        return self.generic([(x, range(len(order)))], order, len(order), [sizes[i] for i in order], data, body)

    def step_reduce(self, x):
        every, sizes = range(x.data.ndim), self.dims(x)
        kept = sorted(self.random.sample(every, self.random.randint(x.data.ndim // 2, x.data.ndim - 1)))
        function, op = self.random.choice([(np.sum, "addf"), (np.max, "maximumf")])
        data = function(x.data, tuple(i for i in every if i not in kept), initial=0)
        return self.generic(
            [(x, every)], kept, len(every), [sizes[i] for i in kept], data, f"%r = arith.{op} %a, %out : f32"
        )

    def step_center(self, x):
        every, sizes = range(x.data.ndim), self.dims(x)
        kept, body = [i for i in every if self.random.random() < 0.6], "%r = arith.maximumf %a, %out : f32"
        peak = x.data.max(tuple(i for i in every if i not in kept), initial=0, keepdims=True)
        y = self.generic(
            [(x, every)],
            kept,
            len(every),
            [sizes[i] for i in kept],
            peak.reshape([x.data.shape[i] for i in kept]),
            body,
        )
        return self.generic(
            [(x, every), (y, kept)], every, len(every), sizes, x.data - peak, "%r = arith.subf %a, %b : f32"
        )

    def step_reshape(self, x):
        data = x.data.reshape(self.random.sample(x.data.shape, x.data.ndim))
        sizes = [self.dim(x, x.data.shape.index(size)) if self.dynamic else self.index(size) for size in data.shape]
        type = f"tensor<{data.ndim}xindex>"
        shape = self.op(f"tensor.from_elements {', '.join(sizes)} : {type}")
        return Value(
            self.op(f"tensor.reshape {x.name}({shape}) : ({self.type(x.data)}, {type}) -> {self.type(data)}"), data
        )

    def step_broadcast(self, x):
        i, size, sizes = self.random.randint(0, x.data.ndim), self.random.choice(SIZES[:4]), self.dims(x)
        sizes.insert(i, self.size(size))
        every, data = range(len(sizes)), np.repeat(np.expand_dims(x.data, i), size, i)
        body = "%r = arith.addf %a, %a : f32"
        return self.generic([(x, [j for j in every if j != i])], every, len(every), sizes, 2 * data, body)

    def step_window(self, x):
        rank, i, sizes = x.data.ndim, self.random.randrange(x.data.ndim), self.dims(x)
        if x.data.shape[i] < 2:
            return None
        sizes[i], weights = self.dim(x, i, less=1), self.input([2])
        data = np.lib.stride_tricks.sliding_window_view(x.data, 2, i) @ weights.data
        inputs = [(x, [f"d{j} + d{rank}" if j == i else j for j in range(rank)]), (weights, [rank])]
        body = "%p = arith.mulf %a, %b : f32\n%r = arith.addf %out, %p : f32"
        return self.generic(inputs, range(rank), rank + 1, sizes, data, body)

    def lookup(self, x, i, inputs, sizes, data, index):
        """Extracts from `x`, with `index` computing %k in place of loop i."""
        every = range(x.data.ndim)
        loops = "".join(f"%i{j} = linalg.index {j} : index\n" for j in every)
        indices = ", ".join("%k" if j == i else f"%i{j}" for j in every)
        body = f"{loops}{index}\n%r = tensor.extract {x.name}[{indices}] : {self.type(x.data)}"
        return self.generic(inputs, every, len(every), sizes, data, body)

    def step_flip(self, x):
        i = self.random.randrange(x.data.ndim)
        last = self.dim(x, i, less=1) if self.dynamic else self.index(x.data.shape[i] - 1)
        return self.lookup(x, i, [], self.dims(x), np.flip(x.data, i), f"%k = arith.subi {last}, %i{i} : index")

    def step_divide_index(self, x):
        i, by = self.random.randrange(x.data.ndim), self.random.choice([2, 3])
        op, function = self.random.choice([("divui", np.floor_divide), ("remsi", np.remainder)])
        data = np.take(x.data, function(np.arange(x.data.shape[i]), by), i)
        return self.lookup(x, i, [], self.dims(x), data, f"%k = arith.{op} %i{i}, {self.index(by)} : index")

    def step_gather(self, x):
        i, sizes = self.random.randrange(x.data.ndim), self.dims(x)
        if not x.data.shape[i]:
            return None
        indices = self.input([self.random.choice(SIZES)], bound=x.data.shape[i])
        sizes[i], data = self.dim(indices, 0), np.take(x.data, indices.data, i)
        return self.lookup(x, i, [(indices, [i])], sizes, data, "%k = arith.index_cast %a : i32 to index")

    def window(self, x):
        """A random slice: as NumPy's index, and as offsets, sizes and steps."""
        parts = []
        for i, size in enumerate(x.data.shape):
            start = self.random.randint(0, size // 2) if self.random.random() < 0.5 else 0
            step = self.random.choice([1, 1, 1, 2]) if start else 1
            count = self.random.randint(min(size, 1), len(range(start, size, step))) if start else size
            length = self.dim(x, i, less=size - count) if step == 1 else self.size(count)
            parts.append((slice(start, start + count * step, step), str(start), length, str(step)))
        index, *lists = zip(*parts, strict=True)
        return index, "".join(f"[{', '.join(own)}]" for own in lists)

    def step_slice(self, x):
        index, text = self.window(x)
        types = f"{self.type(x.data)} to {self.type(x.data[index])}"
        return Value(self.op(f"tensor.extract_slice {x.name}{text} : {types}"), x.data[index])

    def step_insert(self, x):
        (index, text), data = self.window(x), x.data.copy()
        part = self.input(data[index].shape)
        data[index] = part.data
        types = f"{self.type(part.data)} into {self.type(data)}"
        return Value(self.op(f"tensor.insert_slice {part.name} into {x.name}{text} : {types}"), data)

    def step_concat(self, x):
        i = self.random.randrange(x.data.ndim)
        fitting = [y for y in self.values if y.data.ndim == x.data.ndim]
        fitting = [y for y in fitting if np.array_equal(np.delete(y.data.shape, i), np.delete(x.data.shape, i))]
        parts = [x, *self.random.choices(fitting, k=self.random.randint(1, 2))]
        data = np.concatenate([y.data for y in parts], i)
        types = f"({', '.join(self.type(y.data) for y in parts)}) -> {self.type(data)}"
        return Value(self.op(f"tensor.concat dim({i}) {', '.join(y.name for y in parts)} : {types}"), data)

    def step_pad(self, x):
        lows, highs = ([self.random.choice([0, 0, 1, 2]) for _ in x.data.shape] for _ in range(2))
        data, five = (
            np.pad(x.data, list(zip(lows, highs, strict=True)), constant_values=5),
            self.op("arith.constant 5.0 : f32"),
        )
        body = f"^bb0({', '.join(f'%i{i}: index' for i in range(data.ndim))}):\ntensor.yield {five} : f32"
        types = f"{self.type(x.data)} to {self.type(data)}"
        return Value(self.op(f"tensor.pad {x.name} low{lows} high{highs} {{\n{body}\n}} : {types}"), data)

    def step_collapse(self, x):
        if x.data.ndim < 2:
            return None
        i, shape = self.random.randrange(x.data.ndim - 1), x.data.shape
        data = x.data.reshape(*shape[:i], shape[i] * shape[i + 1], *shape[i + 2 :])
        types = f"{self.type(x.data)} into {self.type(data)}"
        return Value(self.op(f"tensor.collapse_shape {x.name} {_groups(i, data.ndim)} : {types}"), data)

    def step_expand(self, x):
        i, shape, sizes = self.random.randrange(x.data.ndim), x.data.shape, self.dims(x)
        inner = self.random.choice([n for n in (1, 2, 3, 4, 6) if shape[i] % n == 0][-3:])
        data = x.data.reshape(*shape[:i], shape[i] // inner, inner, *shape[i + 1 :])
        outer = (
            self.op(f"arith.divsi {sizes[i]}, {self.index(inner)} : index") if self.dynamic else str(shape[i] // inner)
        )
        sizes[i : i + 1] = [outer, self.size(inner)]
        text = (
            f"{_groups(i, x.data.ndim)} output_shape [{', '.join(sizes)}] : {self.type(x.data)} into {self.type(data)}"
        )
        return Value(self.op(f"tensor.expand_shape {x.name} {text}"), data)


def _groups(pair, count):
    """A reassociation in which one group has two dimensions."""
    return [[i] if i < pair else [i, i + 1] if i == pair else [i + 1] for i in range(count)]
