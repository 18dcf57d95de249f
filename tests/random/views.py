"""Steps that only rearrange elements."""

from math import prod

import numpy as np

from tests.random import elementwise
from tests.random.draft import FLOATS, is_dynamic, listed, loops, require, tensor_type


def _type(dims, dtype):
    return tensor_type(dims, is_dynamic(dims), dtype)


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
    others = [draft.dim(y, n) for y in draft.inputs[:1] for n in range(y.rank) if y.shape[n] == size]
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
            if isinstance(dim, str) and draft.chance(0.6):
                dim = draft.index("divui", draft.index("addi", dim, step - 1 - start), step)
            else:
                dim = count = max(draft.random.choice((count, count, count - 1, count // 2, 1)), 1)
        starts.append(start), dims.append(dim), steps.append(step)
        index.append(slice(start, start + count * step, step))
    return f"[{listed(starts)}] [{listed(dims)}] [{listed(steps)}]", dims, (*index, ...)


def extract_slice(draft, x):
    require(x.rank)
    box, dims, index = _box(draft, x)
    dropped = tuple(axis for axis, dim in enumerate(dims) if dim == 1) if draft.chance(0.3) else ()
    dims = [dim for axis, dim in enumerate(dims) if axis not in dropped]
    name = draft.emit(f"tensor.extract_slice {x.name}{box} : {x.type} to {_type(dims, x.dtype)}")
    return draft.moved(name, dims, lambda array: array[index].squeeze(dropped), x)


def slice_from_data(draft, x):
    """A slice whose offset is a scalar in memory, as a position in a cache is."""
    axis, dims = _axis(draft, x), draft.dims(x)
    require(x.values.size)
    dims[axis] = draft.random.randint(1, min(x.shape[axis], 40))
    start = draft.random.randint(0, x.shape[axis] - dims[axis])
    holder = draft.input((), draft.dtype(("i32",)), np.int32(start))
    offset = draft.emit(
        f"arith.index_cast {draft.emit(f'tensor.extract {holder.name}[] : {holder.type}')} : i32 to index"
    )
    box = f"[{listed(offset if n == axis else 0 for n in range(x.rank))}] [{listed(dims)}] {[1] * x.rank}"
    name = draft.emit(f"tensor.extract_slice {x.name}{box} : {x.type} to {_type(dims, x.dtype)}")
    return draft.moved(name, dims, lambda array: array.take(range(start, start + dims[axis]), axis), x)


def insert_slice(draft, x):
    require(x.rank)
    box, dims, index = _box(draft, x)
    piece, type = draft.find(x.values[index].shape, x.dtype), _type(dims, x.dtype)
    source = piece.name if piece.type == type else draft.emit(f"tensor.cast {piece.name} : {piece.type} to {type}")
    name = draft.emit(f"tensor.insert_slice {source} into {x.name}{box} : {type} into {x.type}")

    def inserted(whole, part):
        whole = whole.copy()
        whole[index] = part
        return whole

    return draft.moved(name, draft.dims(x), inserted, x, piece)


def _extract(draft, x, dims, inputs, body, indices):
    body = [*(f"%i{axis} = linalg.index {axis} : index" for axis in range(len(dims))), *body]
    body += [f"%y = tensor.extract {x.name}[{listed(indices)}] : {x.type}", f"linalg.yield %y : {x.dtype}"]
    return draft.generic(len(dims), inputs, [(draft.empty(dims, x.dtype), x.dtype, loops(range(len(dims))))], body)[0]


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
    require(prod(shape) <= 5000 and prod(own) * rows <= (draft.max_elements if axis < x.rank - 1 else 20_000))
    if draft.chance(0.3) and prod(shape) < 600:
        index = elementwise.clamped(draft, draft.find(shape, dtype), 0, size - 1)
    else:
        index = draft.input(shape, dtype, draft.data.integers(0, size, shape, f"int{dtype[1:]}"))
    dims[axis : axis + 1] = [draft.dim(index, axis)] if is_along else draft.dims(index)
    axes = range(x.rank) if is_along else range(axis, axis + len(own))
    indices = [*(f"%i{n}" for n in range(axis)), "%j", *(f"%i{n}" for n in range(axis + len(own), len(dims)))]
    name = _extract(draft, x, dims, [(index, loops(axes))], [f"%j = arith.index_cast %in0 : {dtype} to index"], indices)
    take = np.take_along_axis if is_along else np.take
    return draft.moved(name, dims, lambda array: take(array, index.values, axis), x)


def collapse(draft, x):
    require(x.rank > 1)
    first = draft.random.randrange(x.rank - 1)
    end = draft.random.randint(first + 2, x.rank)
    groups = [*([n] for n in range(first)), list(range(first, end)), *([n] for n in range(end, x.rank))]
    shape = [prod(x.shape[n] for n in group) for group in groups]
    dims = ["?" if any(x.dynamic[n] for n in group) else size for group, size in zip(groups, shape, strict=True)]
    name = draft.emit(f"tensor.collapse_shape {x.name} {groups} : {x.type} into {_type(dims, x.dtype)}")
    return draft.moved(name, dims, lambda array: array.reshape(shape), x)


def expand(draft, x):
    axis, dims, shape = _axis(draft, x), draft.dims(x), list(x.shape)
    factor = draft.random.choice([n for n in range(2, 66) if shape[axis] % n == 0] * 3 + [1])
    rest, order = shape[axis] // factor, draft.random.choice((1, -1))
    dims[axis : axis + 1] = [factor, draft.index("divui", dims[axis], factor) if x.dynamic[axis] else rest][::order]
    shape[axis : axis + 1] = [factor, rest][::order]
    groups = [*([n] for n in range(axis)), [axis, axis + 1], *([n] for n in range(axis + 2, x.rank + 1))]
    name = draft.emit(
        f"tensor.expand_shape {x.name} {groups} output_shape [{listed(dims)}] : {x.type} into {_type(dims, x.dtype)}"
    )
    return draft.moved(name, dims, lambda array: array.reshape(shape), x)


def reshape(draft, x):
    return expand(draft, collapse(draft, x))


def concat(draft, x):
    axis, pieces = _axis(draft, x), [x]
    for _ in range(draft.random.choice((1, 1, 1, 2, 4))):
        shape = list(x.shape)
        shape[axis] = shape[axis] if draft.chance(0.4) else draft.size(2 * prod(shape[:axis] + shape[axis + 1 :]))
        pieces.insert(draft.random.randint(0, len(pieces)), draft.find(shape, x.dtype))
    dims = ["?" if all(piece.dynamic[n] for piece in pieces) else size for n, size in enumerate(x.shape)]
    dims[axis] = "?" if any(piece.dynamic[axis] for piece in pieces) else sum(piece.shape[axis] for piece in pieces)
    types = f"({listed(piece.type for piece in pieces)}) -> {_type(dims, x.dtype)}"
    name = draft.emit(f"tensor.concat dim({axis}) {listed(piece.name for piece in pieces)} : {types}")
    return draft.moved(name, dims, lambda *arrays: np.concatenate(arrays, axis), *pieces)


def pad(draft, x, widths=None, number=None):
    require(x.rank)
    choices = (0, 1, 1, 2, 3, 8, 16)
    widths = widths or [draft.random.choices(choices, k=2) if draft.chance(0.5) else (0, 0) for _ in x.shape]
    number = draft.numbers((), x.dtype)[()] if number is None else number
    shape = [size + sum(pair) for size, pair in zip(x.shape, widths, strict=True)]
    require(prod(shape) <= draft.max_elements)
    dims, (low, high) = ["?" if x.dynamic[n] else size for n, size in enumerate(shape)], zip(*widths, strict=True)
    name = draft.emit(
        f"tensor.pad {x.name} low{list(low)} high{list(high)} {{\n"
        f"  ^bb0({listed(f'%i{n}: index' for n in range(x.rank))}):\n"
        f"    tensor.yield {draft.constant(number, x.dtype)} : {x.dtype}\n  }} : {x.type} to {_type(dims, x.dtype)}"
    )
    y = draft.moved(name, dims, lambda array: np.pad(array, widths), x)
    y.values = np.pad(x.values, widths, constant_values=float(number) if x.dtype in FLOATS else number)
    return y


STEPS = {transpose: 3, broadcast: 1, extract_slice: 3, insert_slice: 0.7, flip: 1, gather: 1.5}
STEPS |= {slice_from_data: 0.4, collapse: 1, expand: 1, reshape: 1, concat: 2, pad: 1}
