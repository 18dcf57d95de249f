"""Steps that compute each element by itself."""

import math
import operator
from itertools import product

import numpy as np

from ascfuse.dialects.asc.numerics import DTYPES
from tests.random.draft import FLOATS, INTEGERS, Tensor, listed, literal, loops, require, rounded, spacing


def unsigned(x):
    return x.view(f"u{x.itemsize}")


def on_unsigned(function):
    return lambda *operands: function(*map(unsigned, operands))


def round_away(x):
    return np.trunc(x + np.copysign(0.5, x))


SMOOTH = {
    "arith.addf": np.add,
    "arith.subf": np.subtract,
    "arith.mulf": np.multiply,
    "arith.maximumf": np.maximum,
    "arith.minimumf": np.minimum,
    "arith.maxnumf": np.fmax,
    "arith.minnumf": np.fmin,
    "arith.negf": np.negative,
    "math.absf": np.abs,
}
"""Exact if their operands are, and the type can hold the result."""
STEPPED = {
    "math.floor": np.floor,
    "math.ceil": np.ceil,
    "math.trunc": np.trunc,
    "math.roundeven": np.rint,
    "math.round": round_away,
}
ANYWHERE, MODERATE, POSITIVE, UNIT = (-1e4, 1e4), (-8, 8), (0.25, 1e4), (-0.875, 0.875)
APPROXIMATE = {
    **{name: (getattr(np, name), ANYWHERE) for name in ("sin", "cos", "tanh", "atan", "asinh")},
    **{name: (getattr(np, name), MODERATE) for name in ("exp", "exp2", "expm1", "sinh", "cosh")},
    **{name: (getattr(np, name), POSITIVE) for name in ("log", "log2", "log10", "log1p", "sqrt", "cbrt")},
    **{name: (getattr(np, name), UNIT) for name in ("tan", "asin", "acos", "atanh")},
    **{name: (np.vectorize(getattr(math, name), [float]), MODERATE) for name in ("erf", "erfc")},
    "rsqrt": (lambda x: x**-0.5, POSITIVE),
    "acosh": (np.acosh, (1.5, 1e4)),
}
"""Each with the range that its operand is clamped to."""
BY_POSITIVE = {"arith.divf": np.divide, "math.atan2": np.atan2, "math.powf": np.power}

BITWISE = {"arith.andi": np.bitwise_and, "arith.ori": np.bitwise_or, "arith.xori": np.bitwise_xor}
WRAPPING = {
    **BITWISE,
    "arith.addi": np.add,
    "arith.subi": np.subtract,
    "arith.muli": np.multiply,
    "arith.maxsi": np.maximum,
    "arith.minsi": np.minimum,
    "arith.maxui": on_unsigned(np.maximum),
    "arith.minui": on_unsigned(np.minimum),
}
DIVISIONS = {
    "arith.divsi": lambda x, y: (x - np.fmod(x, y)) // y,
    "arith.remsi": np.fmod,
    "arith.floordivsi": np.floor_divide,
    "arith.ceildivsi": lambda x, y: x // y + (x % y != 0),
    "arith.divui": on_unsigned(np.floor_divide),
    "arith.remui": on_unsigned(np.remainder),
}
SHIFTS = {"arith.shli": np.left_shift, "arith.shrsi": np.right_shift, "arith.shrui": on_unsigned(np.right_shift)}
COUNTS = {
    "math.absi": np.abs,
    "math.ctpop": on_unsigned(np.bitwise_count),
    "math.cttz": on_unsigned(lambda x: np.bitwise_count(~x & (x - 1))),
    "math.ctlz": on_unsigned(lambda x: sum(x >> shift == 0 for shift in range(8 * x.itemsize))),
}


def apply(draft, op, dtype, function, *operands, slack=0.0):
    """Adds `op`, a pattern for the operands' names. An operand is a tensor, one with its axes, or a number and type."""
    first = operands[0]
    inputs, names, body, arrays = [], [], [], []
    for operand in operands:
        value, detail = (operand, range(first.rank)) if isinstance(operand, Tensor) else operand
        if isinstance(value, Tensor):
            names.append(f"%in{len(inputs)}")
            inputs.append((value, ["0" if axis is None else f"d{axis}" for axis in detail]))
            arrays.append([_spread(x, detail, first.rank) for x in (value.values, value.error)])
        else:
            names.append(f"%c{len(body)}")
            body.append(f"{names[-1]} = arith.constant {literal(value, detail)}")
            arrays.append([np.asarray(value, float if detail in FLOATS else DTYPES[detail]), np.zeros(())])
    body += [f"%y = {op.format(*names)}", f"linalg.yield %y : {dtype}"]
    dims = draft.dims(first)
    (name,) = draft.generic(first.rank, inputs, [(draft.empty(dims, dtype), dtype, loops(range(first.rank)))], body)
    values, error = np.asarray(function(*(x for x, _ in arrays))), 0.0
    if any(bound.any() for _, bound in arrays):
        for corner in product(*((x - bound, x + bound) if bound.any() else (x,) for x, bound in arrays)):
            error = np.maximum(error, np.abs(function(*corner) - values))
    return draft.computed(name, dtype, dims, values, error + slack * (np.abs(values) + 0.05) if slack else error)


def _spread(array, axes, rank):
    array = array[tuple(0 if axis is None else slice(None) for axis in axes) + (...,)]
    axes = [axis for axis in axes if axis is not None]
    return np.expand_dims(array.transpose(np.argsort(axes)), [axis for axis in range(rank) if axis not in axes])


def partner(draft, x, dtype):
    """A second operand for `x`: a number, or a tensor that broadcasts to its shape."""
    if draft.chance(0.2):
        return draft.numbers((), dtype)[()], dtype
    for other in draft.random.sample(draft.tensors, len(draft.tensors)):
        axes = []
        for size in other.shape:
            axes.append(next((axis for axis, own in enumerate(x.shape) if own == size and axis not in axes), None))
        if other.dtype == dtype and None not in axes and draft.chance(0.1 if other is x else 0.6):
            return other, axes
    axes = draft.order(x.rank)
    if draft.chance(0.15):
        axes.insert(draft.random.randint(0, len(axes)), None)
    return draft.input(tuple(1 if axis is None else x.shape[axis] for axis in axes), dtype), axes


def _is_exact(operand):
    return not isinstance(operand[0], Tensor) or operand[0].is_exact


def call(draft, name, function, x, *others, slack=0.0, swapped=False):
    """An op whose operands and result have one type."""
    holes = [f"{{{i}}}" for i in range(1 + len(others))]
    meaning = (lambda *operands: function(*operands[::-1])) if swapped else function
    op = f"{name} {listed(holes[::-1] if swapped else holes)} : {x.dtype}"
    return apply(draft, op, x.dtype, meaning, x, *others, slack=slack)


def clamped(draft, x, low, high):
    """`x`, clamped on those sides where it leaves the range."""
    is_float = x.dtype in FLOATS
    if (x.values < low).any():
        x = call(draft, "arith.maximumf" if is_float else "arith.maxsi", np.maximum, x, (low, x.dtype))
    if (x.values > high).any():
        x = call(draft, "arith.minimumf" if is_float else "arith.minsi", np.minimum, x, (high, x.dtype))
    return x


def _partner_within(draft, x, low, high):
    value, axes = partner(draft, x, x.dtype)
    return (clamped(draft, value, low, high) if isinstance(value, Tensor) else min(max(value, low), high)), axes


def arithmetic(draft, x):
    table = SMOOTH if x.dtype in FLOATS else BITWISE if x.dtype == "i1" else WRAPPING
    name, function = draft.random.choice(list(table.items()))
    if name in ("arith.negf", "math.absf"):
        return call(draft, name, function, x)
    if x.dtype in FLOATS and draft.chance(0.1):
        others = [partner(draft, x, x.dtype) for _ in range(2)]
        product = call(draft, "arith.mulf", np.multiply, x, others[0])
        if product.is_exact and draft.chance(0.3):
            return call(draft, "math.fma", lambda x, y, z: x * y + z, x, *others)
        return call(draft, "arith.addf", np.add, product, others[1])
    return call(draft, name, function, x, partner(draft, x, x.dtype), swapped=draft.chance(0.3))


def function(draft, x):
    require(x.dtype != "i1" and not (draft.has_specials and x.dtype in FLOATS))
    return (_float_function if x.dtype in FLOATS else _integer_function)(draft, x)


def _float_function(draft, x):
    if x.is_exact and draft.chance(0.2):
        return call(draft, *draft.random.choice(list(STEPPED.items())), x)
    if draft.chance(0.3):
        name, meaning = draft.random.choice([*BY_POSITIVE.items(), ("arith.divf", np.divide), ("arith.remf", np.fmod)])
        y = _partner_within(draft, x, 0.5, 4)
        x = clamped(draft, x, 0.5, 8) if name == "math.powf" else x
        require(name in ("arith.divf", "math.powf") or (x.is_exact and _is_exact(y)))
        return call(draft, name, meaning, x, y, slack=2**-17 if name == "math.powf" else 2**-21)
    name, (meaning, (low, high)) = draft.random.choice(list(APPROXIMATE.items()))
    x = clamped(draft, x, low, min(high, 8192))
    require((x.error < 0.1).all())
    return call(draft, f"math.{name}", meaning, x, slack=2**-17 if x.dtype == "f32" else 2**-11)


def _integer_function(draft, x):
    table = draft.random.choice((DIVISIONS, SHIFTS, COUNTS))
    name, meaning = draft.random.choice(list(table.items()))
    if table is COUNTS:
        return call(draft, name, meaning, x)
    limits = np.iinfo(x.values.dtype)
    low, high = (0, limits.bits - 1) if table is SHIFTS else (1, limits.max)
    return call(draft, name, meaning, x, _partner_within(draft, x, low, high))


def comparison(draft, x):
    y = partner(draft, x, x.dtype)
    require(x.dtype != "i1" and x.is_exact and _is_exact(y))
    relation = draft.random.choice(("eq", "ne", "lt", "le", "gt", "ge"))
    meaning = getattr(operator, relation)
    if x.dtype in FLOATS:
        order, ordered = draft.random.choice("ou"), meaning
        op, meaning = f"arith.cmpf {order}{relation}", lambda x, y: _unless_nan(ordered, order == "u", x, y)
    else:
        sign = "" if relation in ("eq", "ne") else draft.random.choice("ssu")
        op, meaning = f"arith.cmpi {sign}{relation}", on_unsigned(meaning) if sign == "u" else meaning
    return apply(draft, f"{op}, {{0}}, {{1}} : {x.dtype}", "i1", meaning, x, y)


def _unless_nan(relation, otherwise, x, y):
    return np.where(np.isnan(x) | np.isnan(y), otherwise, relation(x, y))


def selection(draft, x):
    mask = (comparison(draft, x), range(x.rank)) if draft.chance(0.5) else partner(draft, x, "i1")
    y, op = partner(draft, x, x.dtype), "arith.select {1}, " + draft.random.choice(("{0}, {2}", "{2}, {0}"))
    sign = op.endswith("{2}")
    return apply(draft, f"{op} : {x.dtype}", x.dtype, lambda x, mask, y: np.where(mask == sign, x, y), x, mask, y)


def cast(draft, x, to=None):
    to = to or draft.dtype()
    if to == x.dtype:
        return x
    is_wider = x.dtype == "i1" or (to != "i1" and DTYPES[to].itemsize > DTYPES[x.dtype].itemsize)
    if x.dtype in FLOATS and to in FLOATS:
        if "f32" not in (x.dtype, to):
            return cast(draft, cast(draft, x, "f32"), to)
        name, meaning = "extf" if is_wider else "truncf", np.positive
    elif x.dtype in FLOATS:
        require(to != "i1" and x.is_exact and (np.abs(x.values) < np.iinfo(DTYPES[to]).max).all())
        name, meaning = "fptosi", np.trunc
    else:
        is_unsigned = draft.chance(0.8 if x.dtype == "i1" else 0.2)
        read = unsigned if is_unsigned else (lambda x: -x.astype(np.int8)) if x.dtype == "i1" else np.asarray
        if to in FLOATS:
            name, meaning = "uitofp" if is_unsigned else "sitofp", lambda x: read(x).astype(float)
        elif is_wider:
            name, meaning = "extui" if is_unsigned else "extsi", read
        else:
            name, meaning = "trunci", lambda x: x & 1 if to == "i1" else x
    y = apply(draft, f"arith.{name} {{0}} : {x.dtype} to {to}", to, meaning, x)
    if to in FLOATS and name != "extf":
        # The reference rounds here too, perhaps the other way.
        is_certain = x.error == 0 if x.dtype in FLOATS else np.abs(y.values) < 2**24
        y.error = np.asarray(np.where(is_certain, 0, y.error + spacing(y.values, to) / 2))
        y.values = rounded(y.values, to)
    return y


def bitcast(draft, x):
    """Reads an integer as a float, or the reverse. A computed zero may have either sign, so it is no operand."""
    to = {"f32": "i32", "f16": "i16", "bf16": "i16", "i32": "f32", "i16": "f16"}.get(x.dtype)
    require(to in draft.types and not draft.has_specials and x.is_exact and (x in draft.inputs or x.values.all()))
    op = f"arith.bitcast {{0}} : {x.dtype} to {to}"
    held = float if to in FLOATS else DTYPES[to]
    return apply(draft, op, to, lambda values: values.astype(DTYPES[x.dtype]).view(DTYPES[to]).astype(held), x)


def position(draft, x):
    """The index along an axis, or that axis's size, as a tensor of the shape of `x`."""
    require(x.rank)
    axis, dtype, dims = draft.random.randrange(x.rank), draft.dtype(INTEGERS[:2]), draft.dims(x)
    if x.dynamic[axis] and draft.chance(0.3):
        body, values = [f"%y = arith.index_cast {dims[axis]} : index to {dtype}"], x.shape[axis]
    else:
        body = [f"%i = linalg.index {axis} : index", f"%y = arith.index_cast %i : index to {dtype}"]
        values = _spread(np.arange(x.shape[axis]), [axis], x.rank)
    output = draft.empty(dims, dtype), dtype, loops(range(x.rank))
    (name,) = draft.generic(x.rank, [], [output], [*body, f"linalg.yield %y : {dtype}"])
    y = cast(draft, draft.computed(name, dtype, dims, np.broadcast_to(values, x.shape)), x.dtype)
    return call(draft, *(("arith.addf", np.add) if x.dtype in FLOATS else ("arith.xori", np.bitwise_xor)), x, y)


STEPS = {arithmetic: 12, function: 4, comparison: 1, selection: 3, cast: 4, bitcast: 0.5, position: 1}
