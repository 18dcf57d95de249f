"""Steps that reduce axes."""

import functools
from itertools import chain
from math import prod

import numpy as np

from ascfuse.dialects.asc.numerics import DTYPES
from tests.random import views
from tests.random.draft import FLOATS, Scalar, listed, loops, require, rounded, spacing
from tests.random.elementwise import ON_BITS, call, function, unsigned

MAX_STEPS = 70_000
COMBINERS = {
    **dict.fromkeys(("addf", "addi"), np.add),
    **dict.fromkeys(("mulf", "muli"), np.multiply),
    **dict.fromkeys(("maximumf", "maxsi", "maxui"), np.maximum),
    **dict.fromkeys(("minimumf", "minsi", "minui"), np.minimum),
    "maxnumf": np.fmax,
    "minnumf": np.fmin,
    "andi": np.bitwise_and,
    "ori": np.bitwise_or,
    "xori": np.bitwise_xor,
}
TESTS = {"maxnumf": "cmpf og", "minnumf": "cmpf ol", "maxsi": "cmpi sg", "minsi": "cmpi sl"}
TESTS |= {"maxui": "cmpi ug", "minui": "cmpi ul"}
"""The comparison, less its last letter, that makes a `select` the same as the op."""


def sum_error(x_values, magnitude):
    """How far a sum in f32 may be off, in any order, given the sum of its terms' magnitudes."""
    is_dyadic = all(not (values * 16 % 1 > 0).any() for values in x_values)
    return np.where(is_dyadic & (magnitude < 2 ** (24 - 4 * len(x_values))), 0, magnitude * 2**-19)


def _combiner(draft, x):
    if x.dtype in FLOATS:
        return draft.random.choice(["addf"] * 5 + ["maximumf", "minimumf", "maxnumf", "minnumf", "mulf"])
    logic = ["andi", "ori", "xori"]
    if x.dtype == "i1":
        return draft.random.choice(logic)
    costly = ["muli", *logic] if x.dtype == "i8" or draft.chance(0.1) else ["muli"] * (x.dtype != "i64")
    return draft.random.choice(["addi", "addi", "maxsi", "minsi"] * 2 + ["maxui", "minui", *costly])


def identity(op, dtype):
    if op[:3] in ("max", "min") and not op.endswith("ui"):
        limits = (-np.inf, np.inf) if dtype in FLOATS else (np.iinfo(DTYPES[dtype]).min, np.iinfo(DTYPES[dtype]).max)
        return limits[op[:3] == "min"]
    return {"mulf": 1, "muli": 1, "andi": -1, "minui": -1}.get(op, 0)


def start_of(draft, dims, shape, dtype, number):
    """The init of a reduction, as its name and type, its values and its error: mostly the number, or any tensor."""
    if draft.chance(0.15):
        start = draft.fitted(draft.find(shape, dtype), dims)
        return (start.name, start.type), start.values, start.error
    number = draft.numbers((), dtype)[()] if draft.chance(0.05) else number
    return draft.empty(dims, dtype, number), _held(number, dtype), np.zeros(())


def _held(number, dtype):
    return np.asarray(number).astype(float if dtype in FLOATS else DTYPES[dtype])


def fold(op, dtype, terms, errors, axes, start, start_error):
    """The values and the error of a reduction."""
    read, combine = unsigned if op.endswith("ui") else np.asarray, COMBINERS[op]
    values = combine(combine.reduce(read(terms), axes, initial=read(_held(identity(op, dtype), dtype))), read(start))
    if op == "addf":
        return values, errors.sum(axes) + start_error + sum_error([terms], np.abs(terms).sum(axes) + np.abs(start))
    error = np.maximum(errors.max(axes, initial=0), start_error)
    if op == "mulf":
        require(not error.any() and (np.abs(np.log2(np.abs(terms) + (terms == 0))).sum(axes) < 100).all())
        return values, np.abs(values) * 2**-18
    return values, error


def _require_short(draft, x, axes):
    """The reference takes some reductions one element at a time."""
    require(prod(x.shape[axis] for axis in axes) <= (MAX_STEPS if draft.chance(0.2) else MAX_STEPS // 16))


def _axes(draft, x):
    require(x.rank)
    if draft.chance(0.4):
        return (x.rank - 1,)
    return tuple(sorted(draft.random.sample(range(x.rank), draft.random.randint(1, x.rank))))


def _kept(draft, x, axes):
    kept = [axis for axis in range(x.rank) if axis not in axes]
    return kept, [draft.dim(x, axis) for axis in kept], [x.shape[axis] for axis in kept]


def _body(draft, x, axes, op, n):
    """Lines that combine %in{n} and %out{n} into %y{n}, in one of several ways; and the terms, with their errors."""
    dtype, new, old, y, style = x.dtype, f"%in{n}", f"%out{n}", f"%y{n}", draft.random.randrange(14)
    terms, errors, lines = x.values, x.error, None
    if dtype == "i1" and style < 7:
        same = draft.random.choice([name for name, meaning in ON_BITS.items() if meaning is COMBINERS[op]])
        lines = [f"{y} = {same} {old}, {new} : i1"]
    elif op in TESTS and style < 4:
        test = f"%t{n} = arith.{TESTS[op]}{draft.random.choice('te')}, {new}, {old} : {dtype}"
        lines = [test, f"{y} = arith.select %t{n}, {new}, {old} : {dtype}"]
    elif op.startswith("add") and style == 0:
        lines, terms = [f"{y} = arith.sub{op[-1]} {old}, {new} : {dtype}"], -terms
    elif op.startswith("add") and style == 1:
        lines = [f"%t{n} = arith.{op} {old}, {new} : {dtype}", f"{y} = arith.{op} {new}, %t{n} : {dtype}"]
        terms, errors = terms + terms, 2 * errors
    elif op == "addf" and style == 2 and x.is_exact and (rounded(terms**2, dtype) == terms**2).all():
        lines, terms = [f"{y} = math.fma {new}, {new}, {old} : {dtype}"], terms**2
    elif op == "addf" and style == 3 and dtype != "f32" and x.is_exact:
        lines = [f"%{name}{n} = arith.extf {value} : {dtype} to f32" for name, value in (("a", new), ("b", old))]
        lines += [f"%t{n} = arith.addf %a{n}, %b{n} : f32", f"{y} = arith.truncf %t{n} : f32 to {dtype}"]
    if lines or op.endswith("ui"):
        _require_short(draft, x, axes)
    return lines or [f"{y} = arith.{op} {listed(draft.random.sample((new, old), 2))} : {dtype}"], terms, errors


def reduce(draft, x, axes=None, op=None):
    """Unless the op is given, the inits are any, and there may be a second result, over the same axes or others."""
    wanted = [axes or _axes(draft, x)]
    if not op and draft.chance(0.2):
        wanted.insert(0, draft.random.choice((wanted[0], wanted[0], _axes(draft, x), ())))
    outputs, lines, results = zip(*(_reduction(draft, x, own, op, n) for n, own in enumerate(wanted)), strict=True)
    yielded = f"linalg.yield {listed(f'%y{n}' for n in range(len(wanted)))} : {listed([x.dtype] * len(wanted))}"
    inputs = [(x, loops(range(x.rank)))] * len(wanted)
    names = draft.generic(x.rank, inputs, outputs, [*chain(*lines), yielded], {*chain(*wanted)})
    *others, last = (draft.computed(name, x.dtype, *result) for name, result in zip(names, results, strict=True))
    draft.tensors += others
    return last


def _reduction(draft, x, axes, op, n):
    """Result `n` of a body: its output, its lines, and its sizes, values and error."""
    kept, dims, shape = _kept(draft, x, axes)
    if op:
        number = identity(op, x.dtype)
        init, *start = draft.empty(dims, x.dtype, number), _held(number, x.dtype), 0
        lines, terms, errors = [f"%y0 = arith.{op} %in0, %out0 : {x.dtype}"], x.values, x.error
    else:
        op = _combiner(draft, x)
        number = identity(op, x.dtype) if x.values.size else draft.numbers((), x.dtype)[()]
        init, *start = start_of(draft, dims, shape, x.dtype, number)
        lines, terms, errors = _body(draft, x, axes, op, n)
    if "truncf" in lines[-1]:  # the reference rounds every partial sum, so all must be exact
        require(not (start[1].any() or (terms * 2 % 1).any() or (start[0] * 2 % 1).any()))
        require((spacing(np.abs(terms).sum(axes) + np.abs(start[0]), x.dtype) <= 0.5).all())
    require("select" not in lines[-1] or not np.isnan(start[0]).any())  # a select keeps NaN, and `maxnumf` does not
    return (init, x.dtype, loops(kept)), lines, (dims, *fold(op, x.dtype, terms, errors, axes, *start))


def reduce_in_place(draft, x):
    """Keeps each reduced axis, with a size of 1."""
    axes, op = _axes(draft, x), _combiner(draft, x)
    _require_short(draft, x, axes if op.endswith("ui") else ())
    dims, start = [1 if n in axes else dim for n, dim in enumerate(draft.dims(x))], draft.numbers((), x.dtype)
    output = draft.empty(dims, x.dtype, start[()]), x.dtype, ["0" if n in axes else f"d{n}" for n in range(x.rank)]
    body = [f"%y = arith.{op} %in0, %out0 : {x.dtype}", f"linalg.yield %y : {x.dtype}"]
    (name,) = draft.generic(x.rank, [(x, loops(range(x.rank)))], [output], body, axes)
    values, error = np.broadcast_arrays(*fold(op, x.dtype, x.values, x.error, axes, start, 0))
    return draft.computed(name, x.dtype, dims, np.expand_dims(values, axes), np.expand_dims(error, axes))


def arg_extreme(draft, x):
    """The position of the first or the last extreme along an axis, and perhaps the extreme too."""
    axis, dtype = _axes(draft, x)[0], draft.dtype(("i64", "i32"))
    require(x.is_exact and x.dtype != "i1" and x.shape[axis] and not np.isnan(x.values).any())
    _require_short(draft, x, [axis])
    side, is_last = draft.random.choice(("max", "min")), draft.chance(0.3)
    op = side + ("numf" if x.dtype in FLOATS else draft.random.choice(("si", "si", "ui")))
    pick = f"arith.{op.replace('num', 'imum')}" if draft.chance(0.7) else "arith.select %wins,"
    kept, dims, _ = _kept(draft, x, [axis])
    body = [
        f"%i = linalg.index {axis} : index",
        f"%here = arith.index_cast %i : index to {dtype}",
        f"%wins = arith.{TESTS[op]}{'te'[is_last]}, %in0, %out0 : {x.dtype}",
        f"%best = {pick} %in0, %out0 : {x.dtype}",
        f"%where = arith.select %wins, %here, %out1 : {dtype}",
        f"linalg.yield %best, %where : {x.dtype}, {dtype}",
    ]
    start = identity(op, x.dtype) if draft.chance(0.8) else draft.numbers((), x.dtype)[()]
    nowhere = draft.random.choice((0, 0, -1))
    inits = (x.dtype, start), (dtype, nowhere)
    outputs = [(draft.empty(dims, type, fill), type, loops(kept)) for type, fill in inits]
    best, where = draft.generic(x.rank, [(x, loops(range(x.rank)))], outputs, body, [axis])
    values = np.insert(x.values, 0, start, axis)
    values = unsigned(values) if op.endswith("ui") else values
    if draft.chance(0.4):
        draft.tensors.append(draft.computed(best, x.dtype, dims, getattr(np, side)(values, axis)))
    find = getattr(np, f"arg{side}")
    places = x.shape[axis] - find(np.flip(values, axis), axis) if is_last else find(values, axis)
    return draft.computed(where, dtype, dims, np.where(places, places - 1, nowhere))


def mean(draft, x, axes=None):
    """A sum over its count, which is a constant or comes from the sizes."""
    axes = axes or _axes(draft, x)
    count = prod(x.shape[axis] for axis in axes)
    require(x.dtype in FLOATS and count and not draft.has_specials)
    total = reduce(draft, x, axes, "addf")
    if any(x.dynamic[axis] for axis in axes):
        size = functools.reduce(lambda a, b: draft.index("muli", a, b), (draft.dim(x, axis) for axis in axes))
        size = draft.emit(f"arith.index_cast {size} : index to i64")
        name = draft.emit(f"arith.sitofp {size} : i64 to {x.dtype}")
        divisor = Scalar(**vars(draft.computed(name, x.dtype, [], float(count)))), []
    else:
        divisor = rounded(np.array(count), x.dtype)[()], x.dtype
        require(np.isfinite(divisor[0]))
    return call(draft, "arith.divf", np.divide, total, divisor, slack=2**-21)


def norm(draft, x):
    """RMS norm or layer norm, or just the variance."""
    axes = _axes(draft, x)
    kept = [axis for axis in range(x.rank) if axis not in axes]
    require(x.dtype in FLOATS)
    if draft.chance(0.6):
        x = call(draft, "arith.subf", np.subtract, x, (mean(draft, x, axes), kept))
    variance = mean(draft, call(draft, "arith.mulf", np.multiply, x, x), axes)
    if draft.chance(0.2):
        return variance
    variance = call(draft, "arith.addf", np.add, variance, (2**-4, x.dtype))
    require((variance.error < variance.values / 4).all())
    name, exponent, op, meaning = draft.random.choice(
        (("rsqrt", -0.5, "mulf", np.multiply), ("sqrt", 0.5, "divf", np.divide))
    )
    root = call(draft, f"math.{name}", lambda x: x**exponent, variance, slack=2**-21)
    return call(draft, f"arith.{op}", meaning, x, (root, kept), slack=2**-21)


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
    top = reduce(draft, x, axes, "maximumf")
    power = call(draft, "math.exp", np.exp, call(draft, "arith.subf", np.subtract, x, (top, kept)), slack=2**-22)
    total = reduce(draft, power, axes, "addf")
    require((total.error < total.values / 4).all())
    y = call(draft, "arith.divf", np.divide, power, (total, kept), slack=2**-22)
    if len(axes) == 1 and draft.chance(0.4):  # the same as one op, which leaves those above unused
        y.name = draft.named(f"softmax dimension({axes[0]})", [x], draft.empty(draft.dims(x), x.dtype))
    return y


def equals_itself(draft, x):
    """Whatever its last bits are, a tensor has the same extreme as any rearrangement of it, and holds that extreme."""
    require(x.dtype in FLOATS and x.rank and x.values.size)
    y = x if not x.is_exact else draft.random.choice((function, softmax, norm))(draft, x)
    require(y.dtype in FLOATS and y.rank and not y.is_exact)
    moved = y
    for _ in range(draft.random.randint(0, 2)):
        moved = draft.random.choice((views.transpose, views.flip, views.reshape, views.broadcast))(draft, moved)
    require(moved.values.size)
    top = reduce(draft, y, tuple(range(y.rank)), draft.random.choice(("maximumf", "minimumf")))
    body = [f"%same = arith.cmpf oeq, %in0, %in1 : {y.dtype}", "%y = arith.ori %same, %out0 : i1"]
    inputs, output = [(moved, loops(range(moved.rank))), (top, [])], (draft.empty([], "i1", False), "i1", [])
    (name,) = draft.generic(moved.rank, inputs, [output], [*body, "linalg.yield %y : i1"], range(moved.rank))
    return draft.computed(name, "i1", [], True)


STEPS = {equals_itself: 0.7, reduce: 6, reduce_in_place: 1, mean: 1, norm: 1, arg_extreme: 1.2, centre: 2.5, softmax: 1}
