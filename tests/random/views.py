"""Steps that only rearrange elements."""

import re
from math import prod

import numpy as np

from tests.random import elementwise
from tests.random.draft import listed, loops, require, type_of

MAX_LOOKUPS = 20_000
ON_INDICES = {
    "addi": (np.add, "{} + {}"),
    "muli": (np.multiply, "({}) * {}"),
    **dict.fromkeys(("divui", "divsi", "floordivsi"), (np.floor_divide, "({}) floordiv {}")),
    "ceildivsi": (lambda a, b: -(-a // b), "({}) ceildiv {}"),
    **dict.fromkeys(("remui", "remsi"), (np.remainder, "({}) mod {}")),
    "subi": (np.subtract, "{} - {}"),
    "minsi": (np.minimum, None),
    "maxsi": (np.maximum, None),
}
"""Each op's meaning where nothing is negative, and its affine form."""


def _axis(draft, x):
    require(x.rank)
    return draft.random.randrange(x.rank)


def transpose(draft, x):
    require(x.rank > 1)
    order = draft.random.sample(range(x.rank), x.rank)
    dims = [draft.dim(x, axis) for axis in order]
    init = " : ".join(draft.empty(dims, x.dtype))
    name = draft.emit(f"linalg.transpose ins({x.name} : {x.type}) outs({init}) permutation = {order}")
    return draft.moved(name, dims, lambda array: array.transpose(order), x)


def broadcast(draft, x):
    axis, size, dims = draft.random.randint(0, x.rank), draft.size(x.values.size), draft.dims(x)
    others = [draft.dim(y, n) for y in draft.tensors[:1] for n in range(y.rank) if y.shape[n] == size]
    dims.insert(axis, others[0] if others else size)
    init = " : ".join(draft.empty(dims, x.dtype))
    name = draft.emit(f"linalg.broadcast ins({x.name} : {x.type}) outs({init}) dimensions = [{axis}]")
    return draft.moved(name, dims, lambda array: np.expand_dims(array, axis).repeat(size, axis), x)


def _box(draft, x):
    """A random box of `x`: as MLIR's offsets, sizes and steps, as its sizes alone, and as NumPy's index."""
    starts, dims, steps, index = [], [], [], []
    for size, dim in zip(x.shape, draft.dims(x), strict=True):
        require(dim != 0)  # upstream's verifier takes no offset into an axis that it knows to be empty
        start, step, count = 0, 1, size
        if size and draft.chance(0.6):
            start = min(draft.random.choice((0, 0, 1, 2, 8, 16, size // 2, size - 1)), size - 1)
            step = draft.random.choice((1, 1, 1, 1, 2, 2, 3, 8, 33))
            count = -(-(size - start) // step)
            if isinstance(dim, str) and draft.chance(0.15):  # counted from the end
                starts.append(draft.index("subi", dim, size - start)), dims.append(count), steps.append(step)
                index.append(slice(start, None, step))
                continue
            if isinstance(dim, str) and draft.chance(0.6):
                dim = draft.index("divui", draft.index("addi", dim, step - 1 - start), step)
            else:
                dim = count = max(draft.random.choice((count, count, count - 1, count // 2, 1)), 1)
        starts.append(start), dims.append(dim), steps.append(step)
        index.append(slice(start, start + count * step, step))
    return f"[{listed(starts)}] [{listed(dims)}] [{listed(steps)}]", dims, (*index, ...)


def _box_from_data(draft, x):
    """As `_box`, with an offset that is known only at run time."""
    axis, dims, step = _axis(draft, x), draft.dims(x), draft.random.choice((1, 1, 1, 2))
    require(x.values.size)
    dims[axis] = draft.random.randint(1, min(-(-x.shape[axis] // step), 40))
    span = (dims[axis] - 1) * step + 1
    start = draft.random.randint(0, x.shape[axis] - span)
    starts, steps, index = [0] * x.rank, [1] * x.rank, [slice(None)] * x.rank
    starts[axis], steps[axis], index[axis] = draft.offset(start), step, slice(start, start + span, step)
    return f"[{listed(starts)}] [{listed(dims)}] {steps}", dims, (*index, ...)


def _any_box(draft, x):
    """A box, less some sizes of 1; and the axes of those."""
    require(x.rank)
    box, dims, index = (_box_from_data if draft.chance(0.15) else _box)(draft, x)
    dropped = tuple(axis for axis, dim in enumerate(dims) if dim == 1) if draft.chance(0.3) else ()
    return box, [dim for axis, dim in enumerate(dims) if axis not in dropped], index, dropped


def extract_slice(draft, x):
    box, dims, index, dropped = _any_box(draft, x)
    name = draft.emit(f"tensor.extract_slice {x.name}{box} : {x.type} to {type_of(dims, x.dtype)}")
    return draft.moved(name, dims, lambda array: array[index].squeeze(dropped), x)


def _inserted(index):
    def inserted(whole, part):
        whole = np.array(whole)
        whole[index] = part.reshape(whole[index].shape)
        return whole

    return inserted


def insert_slice(draft, x):
    box, dims, index, dropped = _any_box(draft, x)
    piece = draft.fitted(draft.find(x.values[index].squeeze(dropped).shape, x.dtype), dims)
    name = draft.emit(f"tensor.insert_slice {piece.name} into {x.name}{box} : {piece.type} into {x.type}")
    return draft.moved(name, draft.dims(x), _inserted(index), x, piece)


def insert(draft, x):
    require(0 < x.values.size <= MAX_LOOKUPS)
    at, element = tuple(map(draft.random.randrange, x.shape)), draft.scalar(x.dtype)
    indices = [draft.offset(n) if draft.chance(0.2) else draft.constant(n) for n in at]
    name = draft.emit(f"tensor.insert {element.name} into {x.name}[{listed(indices)}] : {x.type}")
    return draft.moved(name, draft.dims(x), _inserted((*at, ...)), x, element)


def _extract(draft, x, dims, inputs, body, indices):
    """Looks up an element of `x` at each point of new loops, whose positions are %i0, %i1..."""
    body, every = [*body, f"%y = tensor.extract {x.name}[{listed(indices)}] : {x.type}"], range(len(dims))
    if not inputs and draft.chance(0.3):
        sizes, lines = listed(dim for dim in dims if isinstance(dim, str)), [*body, f"tensor.yield %y : {x.dtype}"]
        block = "\n    ".join([f"^bb0({listed(f'%i{n}: index' for n in every)}):", *lines])
        return draft.emit(f"tensor.generate {sizes} {{\n  {block}\n  }} : {type_of(dims, x.dtype)}")
    body = [*(f"%i{n} = linalg.index {n} : index" for n in every), *body, f"linalg.yield %y : {x.dtype}"]
    return draft.generic(len(dims), inputs, [(draft.empty(dims, x.dtype), x.dtype, loops(every))], body)[0]


def reindex(draft, x):
    """Reads an axis at a formula of the loops, as windows, diagonals, rolls, repeats and padding by edges do."""
    random, axis, dims, shape = draft.random, _axis(draft, x), draft.dims(x), list(x.shape)
    size, limit = x.shape[axis], dims[axis]
    if draft.chance(0.6):
        dims[axis] = shape[axis] = random.choice((max(size // 2, 1), max(size - 2, 1), size + 3, 2 * size))
    if draft.chance(0.3):
        dims.append(random.randint(1, 3)), shape.append(dims[-1])
    require(x.values.size and prod(shape) <= MAX_LOOKUPS)
    grid, other = np.indices(shape, sparse=True), len(shape) - 1
    chain = [(random.choice(list(ON_INDICES)[:8]), random.randint(1, 4)) for _ in range(random.randint(0, 2))]
    if other != axis and (other == x.rank or draft.chance(0.2)):
        chain.insert(random.randint(0, len(chain)), ("addi", f"%i{other}"))
    chain += [("subi", random.randint(1, 3)), ("maxsi", 0)] * draft.chance(0.15)
    index = grid[axis]
    for op, operand in chain:
        index = ON_INDICES[op][0](index, grid[other] if isinstance(operand, str) else operand)
    if index.max() >= size:
        last = draft.index("subi", limit, 1) if x.dynamic[axis] else size - 1
        op, operand, number = random.choice((("remui", limit, size), ("minsi", last, size - 1)))
        chain, index = [*chain, (op, operand)], ON_INDICES[op][0](index, number)
    if draft.chance(0.5) and all(ON_INDICES[op][1] and (op == "addi" or not isinstance(y, str)) for op, y in chain):
        indices = loops(range(x.rank))
        for op, operand in chain:
            indices[axis] = ON_INDICES[op][1].format(indices[axis], str(operand).replace("%i", "d"))
        require(shape[axis] == size or not re.fullmatch(r"d\d", re.sub(r"[()]| (\*|\w+div) 1", "", indices[axis])))
        output = draft.empty(dims, x.dtype), x.dtype, loops(range(len(dims)))
        (name,) = draft.generic(len(dims), [(x, indices)], [output], [f"linalg.yield %in0 : {x.dtype}"])
    else:
        body, indices = [], [f"%i{n}" for n in range(x.rank)]
        for n, (op, operand) in enumerate(chain):
            body.append(f"%k{n} = {_on_index(draft, op, indices[axis], operand)}")
            indices[axis] = f"%k{n}"
        name = _extract(draft, x, dims, [], body, indices)
    at = (*grid[:axis], index, *grid[axis + 1 : x.rank])
    return draft.moved(name, dims, lambda array: np.broadcast_to(array[at], shape), x)


def _on_index(draft, op, index, operand):
    if isinstance(operand, str) or draft.chance(0.6):
        return f"arith.{op} {index}, {operand if isinstance(operand, str) else draft.constant(operand)} : index"
    form = ON_INDICES[op][1]
    return (
        f"affine.{'apply' if form else op[:3]} affine_map<(i) -> ({(form or '{}, {}').format('i', operand)})>({index})"
    )


def flip(draft, x):
    axes, dims = sorted({_axis(draft, x), _axis(draft, x)}), draft.dims(x)
    require(x.values.size)
    body = [f"%j{axis} = arith.subi {draft.index('subi', dims[axis], 1)}, %i{axis} : index" for axis in axes]
    name = _extract(draft, x, dims, [], body, [f"%{'j' if axis in axes else 'i'}{axis}" for axis in range(x.rank)])
    return draft.moved(name, dims, lambda array: np.flip(array, axes), x)


def gather(draft, x):
    """As `index_select` or `embedding`, whose indices have axes of their own, or as `gather`, whose have all."""
    axis, dims, dtype = _axis(draft, x), draft.dims(x), draft.dtype(("i64", "i32"))
    require(x.values.size)
    size, rows = x.shape[axis], x.values.size // x.shape[axis]
    own = [draft.size(rows * 8), draft.random.randint(1, 4)][: draft.random.choice((0, 1, 1, 1, 2))]
    is_along = len(own) == 1 and draft.chance(0.4)
    shape = (*x.shape[:axis], *own, *x.shape[axis + 1 :]) if is_along else tuple(own)
    require(prod(shape) <= 5000 and prod(own) * rows <= (draft.max_elements if axis < x.rank - 1 else MAX_LOOKUPS))
    if draft.chance(0.3) and prod(shape) < 600:
        index = elementwise.clamped(draft, draft.find(shape, dtype), 0, size - 1)
    else:
        index = draft.input(shape, dtype, draft.data.integers(0, size, shape, f"int{dtype[1:]}"))
    dims[axis : axis + 1] = [draft.dim(index, axis)] if is_along else draft.dims(index)
    axes = range(x.rank) if is_along else range(axis, axis + len(own))
    indices = [*(f"%i{n}" for n in range(axis)), "%j", *(f"%i{n}" for n in range(axis + len(own), len(dims)))]
    body = [f"%j = arith.index_cast %in0 : {dtype} to index"]
    if draft.chance(0.3):
        bound = draft.index("addi", draft.dim(x, axis), 0)
        body += [f"%inside = arith.cmpi slt, %j, {bound} : index", 'cf.assert %inside, "out of range"']
    name = _extract(draft, x, dims, [(index, loops(axes))], body, indices)
    take = np.take_along_axis if is_along else np.take
    return draft.moved(name, dims, lambda array: take(array, index.values, axis), x)


def collapse(draft, x):
    require(x.rank > 1)
    first = draft.random.randrange(x.rank - 1)
    end = draft.random.randint(first + 2, x.rank)
    groups = [*([n] for n in range(first)), list(range(first, end)), *([n] for n in range(end, x.rank))]
    shape = [prod(x.shape[n] for n in group) for group in groups]
    dims = ["?" if any(x.dynamic[n] for n in group) else size for group, size in zip(groups, shape, strict=True)]
    name = draft.emit(f"tensor.collapse_shape {x.name} {groups} : {x.type} into {type_of(dims, x.dtype)}")
    return draft.moved(name, dims, lambda array: array.reshape(shape), x)


def expand(draft, x):
    axis, dims, shape = _axis(draft, x), draft.dims(x), list(x.shape)
    factor = draft.random.choice([n for n in range(2, 66) if shape[axis] % n == 0] * 3 + [1])
    rest, order = shape[axis] // factor, draft.random.choice((1, -1))
    dims[axis : axis + 1] = [factor, draft.index("divui", dims[axis], factor) if x.dynamic[axis] else rest][::order]
    shape[axis : axis + 1] = [factor, rest][::order]
    groups = [*([n] for n in range(axis)), [axis, axis + 1], *([n] for n in range(axis + 2, x.rank + 1))]
    name = draft.emit(
        f"tensor.expand_shape {x.name} {groups} output_shape [{listed(dims)}] : {x.type} into {type_of(dims, x.dtype)}"
    )
    return draft.moved(name, dims, lambda array: array.reshape(shape), x)


def reshape(draft, x):
    """To other factors of some axes, or to the same sizes in another order."""
    if not x.rank or draft.chance(0.6):
        return expand(draft, collapse(draft, x))
    order = draft.random.sample(range(x.rank), x.rank)
    dims, type = [draft.dim(x, axis) for axis in order], f"tensor<{x.rank}xindex>"
    sizes = draft.emit(f"tensor.from_elements {listed(draft.index('addi', dim, 0) for dim in dims)} : {type}")
    name = draft.emit(f"tensor.reshape {x.name}({sizes}) : ({x.type}, {type}) -> {type_of(dims, x.dtype)}")
    return draft.moved(name, dims, lambda array: array.reshape([x.shape[axis] for axis in order]), x)


def recast(draft, x):
    """Forgets sizes or learns them, perhaps after asserting one."""
    axis = _axis(draft, x)
    if x.dynamic[axis]:
        test = draft.random.choice(("eq", "sge", "ule"))
        draft.lines.append(f'cf.assert {draft.index(f"cmpi {test},", draft.dim(x, axis), x.shape[axis])}, "wrong size"')
    return draft.fitted(x, ["?" if draft.chance(0.6) else size for size in x.shape])


def broadcast_if_one(draft, x):
    """TOSA's broadcast of a dynamic dimension that may be 1."""
    axis, dims = _axis(draft, x), draft.dims(x)
    require(x.dynamic[axis])
    size = draft.size(x.values.size) if x.shape[axis] == 1 else x.shape[axis]
    is_one, other = draft.index("cmpi eq,", dims[axis], 1), draft.argument("tensor<?xi8>", np.zeros(size), "i8")
    dims[axis] = draft.emit(f"tensor.dim {other}, {draft.constant(0)} : tensor<?xi8>")
    first, every = len(draft.lines), loops(range(x.rank))
    inputs, output = [(x, [*every[:axis], "0", *every[axis + 1 :]])], (draft.empty(dims, x.dtype), x.dtype, every)
    (copy,) = draft.generic(x.rank, inputs, [output], [f"linalg.yield %in0 : {x.dtype}"])
    then, draft.lines[first:] = "\n  ".join([*draft.lines[first:], f"scf.yield {copy} : {x.type}"]), []
    name = draft.emit(f"scf.if {is_one} -> ({x.type}) {{\n  {then}\n  }} else {{ scf.yield {x.name} : {x.type} }}")
    return draft.moved(name, dims, lambda array: array.repeat(size if x.shape[axis] == 1 else 1, axis), x)


def concat(draft, x):
    axis, pieces = _axis(draft, x), [x]
    for _ in range(draft.random.choice((1, 1, 1, 2, 4))):
        shape = list(x.shape)
        shape[axis] = shape[axis] if draft.chance(0.4) else draft.size(2 * prod(shape[:axis] + shape[axis + 1 :]))
        pieces.insert(draft.random.randint(0, len(pieces)), draft.find(shape, x.dtype))
    dims = ["?" if all(piece.dynamic[n] for piece in pieces) else size for n, size in enumerate(x.shape)]
    dims[axis] = "?" if any(piece.dynamic[axis] for piece in pieces) else sum(piece.shape[axis] for piece in pieces)
    types = f"({listed(piece.type for piece in pieces)}) -> {type_of(dims, x.dtype)}"
    name = draft.emit(f"tensor.concat dim({axis}) {listed(piece.name for piece in pieces)} : {types}")
    return draft.moved(name, dims, lambda *arrays: np.concatenate(arrays, axis), *pieces)


def pad(draft, x, widths=None, number=None):
    """With the number if one is given. Otherwise also with a scalar, or with positions."""
    require(x.rank)
    choices = (0, 1, 1, 2, 3, 8, 16)
    widths = widths or [draft.random.choices(choices, k=2) if draft.chance(0.5) else (0, 0) for _ in x.shape]
    shape = [size + sum(pair) for size, pair in zip(x.shape, widths, strict=True)]
    require(prod(shape) <= draft.max_elements)
    dims = ["?" if x.dynamic[n] else size for n, size in enumerate(shape)]
    (low, high), axis, body = map(list, zip(*widths, strict=True)), _axis(draft, x), ""
    if x.dynamic[axis] and draft.chance(0.2):  # to a fixed length
        high[axis] = draft.index("subi", shape[axis] - low[axis], draft.dim(x, axis))
    if number is None and x.dtype[0] == "i" and x.dtype != "i1" and draft.chance(0.2):
        body, name = f"%p = arith.index_cast %i{axis} : index to {x.dtype}\n    ", "%p"
        number = np.indices(shape, sparse=True)[axis]
    elif number is None and draft.chance(0.2):
        scalar = draft.scalar(x.dtype)
        name, number = scalar.name, scalar.values
    else:
        number = draft.numbers((), x.dtype)[()] if number is None else number
        name = draft.constant(number, x.dtype)
    name = draft.emit(
        f"tensor.pad {x.name} low[{listed(low)}] high[{listed(high)}] {{\n"
        f"  ^bb0({listed(f'%i{n}: index' for n in range(x.rank))}):\n"
        f"    {body}tensor.yield {name} : {x.dtype}\n  }} : {x.type} to {type_of(dims, x.dtype)}"
    )
    y = draft.moved(name, dims, lambda array: np.pad(array, widths), x)
    y.values = np.where(np.pad(np.ones(x.shape, bool), widths), y.values, np.asarray(number).astype(x.values.dtype))
    return y


STEPS = {transpose: 3, broadcast: 1, extract_slice: 3.4, insert_slice: 1, insert: 0.4, flip: 1, gather: 1.5, reindex: 2}
STEPS |= {collapse: 1, expand: 1, reshape: 1.5, recast: 0.7, broadcast_if_one: 0.5, concat: 2, pad: 1}
