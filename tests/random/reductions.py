"""Steps that reduce axes."""

from math import prod

import numpy as np

from tests.random.draft import FLOATS, loops, require
from tests.random.elementwise import call, on_unsigned

MAX_STEPS = 70_000


def sum_error(x_values, magnitude):
    """How far a sum in f32 may be off, in any order, given the sum of its terms' magnitudes."""
    is_dyadic = all(not (values * 16 % 1 > 0).any() for values in x_values)
    return np.where(is_dyadic & (magnitude < 2 ** (24 - 4 * len(x_values))), 0, magnitude * 2**-19)


def _kinds(x):
    """Each combining op, with its meaning and its identity."""
    if x.dtype in FLOATS:
        extremes = [("maximumf", np.max, -np.inf), ("minimumf", np.min, np.inf), ("maxnumf", np.fmax.reduce, -np.inf)]
        return [("addf", np.sum, 0)] * 4 + extremes + [("mulf", np.prod, 1)]
    logic = [("andi", np.bitwise_and.reduce, -1), ("ori", np.bitwise_or.reduce, 0), ("xori", np.bitwise_xor.reduce, 0)]
    if x.dtype == "i1":
        return logic
    limits = np.iinfo(x.values.dtype)
    kinds = [("addi", np.sum, 0)] * 2 + [("maxsi", np.max, limits.min), ("minsi", np.min, limits.max)]
    rare = [("muli", np.prod, 1)] * (x.dtype != "i64") + logic * (x.dtype == "i8")
    return kinds * 2 + rare + [("maxui", lambda x, axes, initial: on_unsigned(lambda x: x.max(axes, initial=0))(x), 0)]


def _require_short(draft, x, axes):
    """The reference takes some reductions one element at a time."""
    require(prod(x.shape[axis] for axis in axes) <= (MAX_STEPS if draft.chance(0.2) else MAX_STEPS // 16))


def _axes(draft, x):
    require(x.rank)
    if draft.chance(0.4):
        return (x.rank - 1,)
    return tuple(sorted(draft.random.sample(range(x.rank), draft.random.randint(1, x.rank))))


def reduce(draft, x, axes=None, kind=None):
    axes = axes or _axes(draft, x)
    op, meaning, start = kind or draft.random.choice(_kinds(x))
    if not kind and op != "maxui" and (draft.chance(0.1) or not x.values.size):
        start = draft.numbers((), x.dtype)[()]
    if op == "maxui":
        _require_short(draft, x, axes)
    kept = [axis for axis in range(x.rank) if axis not in axes]
    dims = [draft.dim(x, axis) for axis in kept]
    init, body = draft.empty(dims, x.dtype, start), [f"%y = arith.{op} %in0, %out0 : {x.dtype}"]
    inputs, outputs = [(x, loops(range(x.rank)))], [(init, x.dtype, loops(kept))]
    (name,) = draft.generic(x.rank, inputs, outputs, [*body, f"linalg.yield %y : {x.dtype}"], axes)
    values, error = meaning(x.values, axes, initial=start), x.error.max(axes, initial=0)
    if op == "addf":
        error = x.error.sum(axes) + sum_error([x.values], np.abs(x.values).sum(axes) + abs(start))
    elif op == "mulf":
        require(x.is_exact and (np.abs(np.log2(np.abs(x.values) + (x.values == 0))).sum(axes) < 100).all())
        error = np.abs(values) * 2**-18
    return draft.computed(name, x.dtype, dims, values, error)


def arg_extreme(draft, x):
    """The position of the first extreme along an axis, and perhaps the extreme too."""
    axis, dtype = _axes(draft, x)[0], draft.dtype(("i64", "i32"))
    require(x.is_exact and x.dtype != "i1" and x.shape[axis] and not np.isnan(x.values).any())
    _require_short(draft, x, [axis])
    side, relation = draft.random.choice((("max", "gt"), ("min", "lt")))
    if x.dtype in FLOATS:
        op, test, start = f"{side}imumf", f"cmpf o{relation}", -np.inf if side == "max" else np.inf
    else:
        limits = np.iinfo(x.values.dtype)
        op, test, start = f"{side}si", f"cmpi s{relation}", limits.min if side == "max" else limits.max
    kept = [n for n in range(x.rank) if n != axis]
    dims = [draft.dim(x, n) for n in kept]
    body = [
        f"%i = linalg.index {axis} : index",
        f"%here = arith.index_cast %i : index to {dtype}",
        f"%best = arith.{op} %in0, %out0 : {x.dtype}",
        f"%wins = arith.{test}, %in0, %out0 : {x.dtype}",
        f"%where = arith.select %wins, %here, %out1 : {dtype}",
        f"linalg.yield %best, %where : {x.dtype}, {dtype}",
    ]
    outputs = [(draft.empty(dims, type, fill), type, loops(kept)) for type, fill in ((x.dtype, start), (dtype, 0))]
    best, where = draft.generic(x.rank, [(x, loops(range(x.rank)))], outputs, body, [axis])
    if draft.chance(0.4):
        draft.tensors.append(draft.computed(best, x.dtype, dims, getattr(np, side)(x.values, axis)))
    return draft.computed(where, dtype, dims, getattr(np, f"arg{side}")(x.values, axis))


def centre(draft, x):
    """Combines each element with a reduction that it took part in, as the norms do."""
    require(x.dtype != "i1")
    axes = _axes(draft, x)
    kept = [axis for axis in range(x.rank) if axis not in axes]
    return call(draft, f"arith.sub{'f' if x.dtype in FLOATS else 'i'}", np.subtract, x, (reduce(draft, x, axes), kept))


def softmax(draft, x):
    require(x.dtype in FLOATS and x.values.size and not draft.has_specials and (x.error < 0.01).all())
    axes = _axes(draft, x)
    kept = [axis for axis in range(x.rank) if axis not in axes]
    top = reduce(draft, x, axes, ("maximumf", np.max, -np.inf))
    power = call(draft, "math.exp", np.exp, call(draft, "arith.subf", np.subtract, x, (top, kept)), slack=2**-22)
    total = reduce(draft, power, axes, ("addf", np.sum, 0))
    require((total.error < total.values / 4).all())
    return call(draft, "arith.divf", np.divide, power, (total, kept), slack=2**-22)


STEPS = {reduce: 6, arg_extreme: 1.2, centre: 2.5, softmax: 1}
