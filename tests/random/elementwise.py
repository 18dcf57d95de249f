"""Steps that compute each element by itself."""

import math
import operator
from itertools import product

import ml_dtypes
import numpy as np

from ascfuse.dialects.asc.numerics import DTYPES
from tests.random import forms
from tests.random.draft import FLOATS, INTEGERS, Scalar, Tensor, listed, loops, require, rounded, spacing


def unsigned(x):
    return x.view(f"u{x.itemsize}")


def signed(x):
    return -x.astype(np.int8) if x.dtype == bool else x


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
ON_BITS = {
    **BITWISE,
    **{f"arith.{name}": np.bitwise_xor for name in ("addi", "subi")},
    **{f"arith.{name}": np.bitwise_and for name in ("muli", "minui", "maxsi")},
    **{f"arith.{name}": np.bitwise_or for name in ("maxui", "minsi")},
}
"""On i1, where true is -1 if it has a sign."""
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
    "arith.ceildivui": on_unsigned(lambda x, y: x // y + (x % y != 0)),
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
    first, dims = operands[0], draft.dims(operands[0])
    operands = [(x, range(first.rank)) if isinstance(x, Tensor) else x for x in operands]
    name = forms.write(draft, op, dtype, dims, operands)
    arrays = [
        [_spread(part, detail, first.rank) for part in (x.values, x.error)]
        if isinstance(x, Tensor)
        else [np.asarray(x, DTYPES[detail] if detail[0] == "i" else float), np.zeros(())]
        for x, detail in operands
    ]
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
    """A second operand for `x`: a number, a scalar, or a tensor that broadcasts to its shape."""
    if draft.chance(0.06):
        return _scalar(draft, dtype), []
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


def _scalar(draft, dtype):
    """An argument or an element of a tensor, perhaps after some arithmetic outside any body."""
    x, sources = draft.scalar(dtype), [x for x in draft.tensors if x.dtype == dtype and x.values.size]
    if sources and draft.chance(0.5):
        source = draft.random.choice(sources)
        at = tuple(map(draft.random.randrange, source.shape))
        name = draft.emit(f"tensor.extract {source.name}[{listed(map(draft.constant, at))}] : {source.type}")
        element = Scalar(name, dtype, (), np.asarray(source.values[at]), np.asarray(source.error[at]))
        if draft.chance(0.5):
            return element
        op, meaning = ("arith.subf", np.subtract) if dtype in FLOATS else ("arith.xori", np.bitwise_xor)
        name = draft.emit(f"{op} {x.name}, {name} : {dtype}")
        return Scalar(**vars(draft.computed(name, dtype, [], meaning(x.values, element.values), element.error)))
    return x


def _is_exact(operand):
    return not isinstance(operand[0], Tensor) or operand[0].is_exact


def call(draft, name, function, x, *others, slack=0.0, swapped=False, pattern=None):
    """An op whose operands and result have one type."""
    holes = [f"{{{i}}}" for i in range(1 + len(others))]
    meaning = (lambda *operands: function(*operands[::-1])) if swapped else function
    op = f"{name} {pattern or listed(holes[::-1] if swapped else holes)} : {x.dtype}"
    return apply(draft, op, x.dtype, meaning, x, *others, slack=slack)


def clamped(draft, x, low, high):
    """`x`, clamped on those sides where it leaves the range."""
    is_float = x.dtype in FLOATS
    if (x.values < low).any():
        x = call(draft, "arith.maximumf" if is_float else "arith.maxsi", np.maximum, x, (low, x.dtype))
    if (x.values > high).any():
        x = call(draft, "arith.minimumf" if is_float else "arith.minsi", np.minimum, x, (high, x.dtype))
    return x


def _partner_within(draft, x, low, high, dtype=None):
    value, axes = partner(draft, x, dtype or x.dtype)
    return (clamped(draft, value, low, high) if isinstance(value, Tensor) else min(max(value, low), high)), axes


def arithmetic(draft, x):
    table = SMOOTH if x.dtype in FLOATS else ON_BITS if x.dtype == "i1" else WRAPPING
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


def clamp_or_sign(draft, x):
    require(x.dtype in FLOATS and x.is_exact)
    if draft.chance(0.5):
        low, high = sorted(draft.numbers((), x.dtype)[()] for _ in range(2))
        return call(draft, "math.clampf", np.clip, x, (low, x.dtype), (high, x.dtype), pattern="{0} to [{1}, {2}]")
    y = partner(draft, x, x.dtype)
    signs = y[0].values if isinstance(y[0], Tensor) else y[0]
    require(_is_exact(y) and (np.abs(signs) > 0).all())  # a computed zero or NaN may have either sign
    return call(draft, "math.copysign", np.copysign, x, y)


def power(draft, x):
    """To a whole exponent: a constant, or for the ops that take integers, a tensor."""
    require(x.dtype != "i1" and x.is_exact and not draft.has_specials)
    if x.dtype in INTEGERS:
        require(x.values.size <= 5000)
        return call(draft, "math.ipowi", np.power, x, _partner_within(draft, x, 0, 100))
    if draft.chance(0.5):
        y = draft.random.choice((0, 1, 2, 2, 3, 4, 7, -1, -2, 0.5, -0.5))
        return call(draft, "math.powf", np.power, x, (y, x.dtype), slack=2**-20)
    y = _partner_within(draft, x, -2 if x.values.all() else 0, 5, dtype := draft.dtype(INTEGERS[:2]))
    return apply(draft, f"math.fpowi {{0}}, {{1}} : {x.dtype}, {dtype}", x.dtype, np.power, x, y, slack=2**-17)


def activation(draft, x):
    """The formulas that exporters write for a sigmoid, SiLU and GELU."""
    require(x.dtype in FLOATS and not draft.has_specials and (x.error < 0.1).all())
    x, one, name = clamped(draft, x, *MODERATE), (1, x.dtype), draft.random.choice(("exp", "tanh", "erf"))
    y = (
        call(draft, "arith.mulf", np.multiply, x, (0.75, x.dtype))
        if name != "exp"
        else call(draft, "arith.negf", np.negative, x)
    )
    y = call(draft, "arith.addf", np.add, _approximate(draft, name, y), one)
    if name == "exp":
        y = call(draft, "arith.divf", np.divide, y, one, slack=2**-21, swapped=True)
    return call(draft, "arith.mulf", np.multiply, y, x) if draft.chance(0.6) else y


def through_f64(draft, x):
    """Exporters widen to f64 to meet a Python number."""
    require(x.dtype in FLOATS)
    number = draft.random.choice((0.1, -1.5, 2 + 2**-30, -(2**-200), 1 - 2**-40))
    lines = f"%w = arith.extf {{0}} : {x.dtype} to f64\n%n = arith.constant {number:.17e} : f64\n"
    if x.is_exact and draft.chance(0.5):
        relation = draft.random.choice(("eq", "lt", "le", "gt", "ge"))
        op = f"{lines}arith.cmpf o{relation}, %w, %n : f64"
        return apply(draft, op, "i1", lambda x: getattr(operator, relation)(x, number), x)
    name = draft.random.choice(("arith.addf", "arith.mulf", "arith.maximumf"))
    op, slack = f"{lines}%z = {name} %w, %n : f64\narith.truncf %z : f64 to {x.dtype}", 2**-20
    y = apply(draft, op, x.dtype, lambda x: SMOOTH[name](x, number), x, slack=slack)
    y.error = y.error + (y.error > 0) * spacing(y.values, x.dtype) / 2  # the reference rounds here too
    return y


def two_results(draft, x):
    """One body that yields both results of an op, the second in another order of axes."""
    require(x.dtype != "i1" and x.is_exact and x.values.size <= 20_000)
    y, second = draft.find(x.shape, x.dtype), x.dtype
    if x.dtype in FLOATS:
        require(not draft.has_specials and (np.abs(x.values) < 1e4).all())
        op, values = f"math.sincos %in0 : {x.dtype}", [np.sin(x.values), np.cos(x.values)]
    elif draft.chance(0.3):
        op, second, low = f"arith.addui_extended %in0, %in1 : {x.dtype}, i1", "i1", np.asarray(x.values + y.values)
        values = [low, unsigned(low) < unsigned(x.values)]
    else:
        sign, read = draft.random.choice((("s", np.asarray), ("u", unsigned)))
        op, bits = f"arith.mul{sign}i_extended %in0, %in1 : {x.dtype}", 8 * x.values.itemsize
        high = (read(x.values).astype(object) * read(y.values).astype(object) >> bits) % 2**bits
        values = [x.values * y.values, np.asarray(high, np.uint64)]
    every, order, dims = loops(range(x.rank)), draft.random.sample(range(x.rank), x.rank), draft.dims(x)
    others, error = [dims[axis] for axis in order], 2**-20 * (x.dtype in FLOATS)
    outputs = [(draft.empty(dims, x.dtype), x.dtype, every), (draft.empty(others, second), second, loops(order))]
    body = [f"%a, %b = {op}", f"linalg.yield %a, %b : {x.dtype}, {second}"]
    a, b = draft.generic(x.rank, [(x, every), (y, every)], outputs, body)
    draft.tensors.append(draft.computed(a, x.dtype, dims, values[0], error))
    return draft.computed(b, second, others, np.transpose(values[1], order), error)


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
    return _approximate(draft, draft.random.choice(list(APPROXIMATE)), x)


def _approximate(draft, name, x):
    meaning, (low, high) = APPROXIMATE[name]
    x = clamped(draft, x, low, min(high, 8192))
    require((x.error < 0.1).all())
    return call(draft, f"math.{name}", meaning, x, slack=2**-17 if x.dtype == "f32" else 2**-11)


def _integer_function(draft, x):
    table = draft.random.choice((DIVISIONS, SHIFTS, COUNTS))
    name, meaning = draft.random.choice(list(table.items()))
    if table is COUNTS:
        return call(draft, name, meaning, x)
    limits = np.iinfo(x.values.dtype)
    low, high = (0, limits.bits - 1) if table is SHIFTS else (1, limits.max) if draft.chance(0.7) else (limits.min, -2)
    return call(draft, name, meaning, x, _partner_within(draft, x, low, high))


def classification(draft, x):
    require(x.dtype in FLOATS and x.is_exact)
    tiny = float(ml_dtypes.finfo(DTYPES[x.dtype]).smallest_normal)
    tests = {f"math.{name} {{0}}": getattr(np, name) for name in ("isnan", "isinf", "isfinite")}
    tests["math.isnormal {0}"] = lambda x: np.isfinite(x) & (np.abs(x) >= tiny)
    tests |= {"arith.cmpf uno, {0}, {0}": np.isnan, "arith.cmpf ord, {0}, {0}": lambda x: x == x}
    op, meaning = draft.random.choice(list(tests.items()))
    return apply(draft, f"{op} : {x.dtype}", "i1", meaning, x)


def comparison(draft, x, y=None):
    y = y or partner(draft, x, x.dtype)
    require(x.is_exact and _is_exact(y))
    name = draft.random.choice(("eq", "ne", "lt", "le", "gt", "ge"))
    relation = getattr(operator, name)
    if x.dtype in FLOATS:
        order = draft.random.choice("ou")
        op, meaning = f"arith.cmpf {order}{name}", lambda x, y: _unless_nan(relation, order == "u", x, y)
    else:
        sign = "" if name in ("eq", "ne") else draft.random.choice("ssu")
        read = unsigned if sign == "u" else signed
        op, meaning = f"arith.cmpi {sign}{name}", lambda x, y: relation(read(x), read(y))
    return apply(draft, f"{op}, {{0}}, {{1}} : {x.dtype}", "i1", meaning, x, y)


def _unless_nan(relation, otherwise, x, y):
    return np.where(np.isnan(x) | np.isnan(y), otherwise, relation(x, y))


def selection(draft, x):
    """The mask may compare the very values that it picks from, as in a ReLU."""
    y, op = partner(draft, x, x.dtype), "arith.select {1}, " + draft.random.choice(("{0}, {2}", "{2}, {0}"))
    against = y if draft.chance(0.5) else None
    mask = (comparison(draft, x, against), range(x.rank)) if draft.chance(0.6) else partner(draft, x, "i1")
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
        require(to != "i1" and x.is_exact)
        name, limits = ("fptoui", np.iinfo(f"uint{to[1:]}")) if draft.chance(0.2) else ("fptosi", np.iinfo(DTYPES[to]))
        x = clamped(draft, x, 0, np.inf) if name == "fptoui" else x
        require((np.abs(x.values) < limits.max).all())
        meaning = np.int64
    else:
        is_unsigned = draft.chance(0.8 if x.dtype == "i1" else 0.2)
        read = unsigned if is_unsigned else signed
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
    require(to in draft.types and not draft.has_specials and x.is_exact and (x.name[1] == "x" or x.values.all()))
    op = f"arith.bitcast {{0}} : {x.dtype} to {to}"
    held = float if to in FLOATS else DTYPES[to]
    return apply(draft, op, to, lambda values: values.astype(DTYPES[x.dtype]).view(DTYPES[to]).astype(held), x)


def position(draft, x):
    """The index along an axis, or that axis's size, as a tensor of the shape of `x`."""
    require(x.rank)
    axis, dtype, dims = draft.random.randrange(x.rank), draft.dtype(INTEGERS[:2] + INTEGERS), draft.dims(x)
    to_integer = draft.random.choice(("arith.index_cast", "arith.index_cast", "arith.index_castui"))
    if x.dynamic[axis] and draft.chance(0.3):
        body, values = [f"%y = {to_integer} {dims[axis]} : index to {dtype}"], x.shape[axis]
    else:
        body = [f"%i = linalg.index {axis} : index", f"%y = {to_integer} %i : index to {dtype}"]
        values = _spread(np.arange(x.shape[axis]), [axis], x.rank)
    output = draft.empty(dims, dtype), dtype, loops(range(x.rank))
    (name,) = draft.generic(x.rank, [], [output], [*body, f"linalg.yield %y : {dtype}"])
    y = cast(draft, draft.computed(name, dtype, dims, np.broadcast_to(values, x.shape)), x.dtype)
    return call(draft, *(("arith.addf", np.add) if x.dtype in FLOATS else ("arith.xori", np.bitwise_xor)), x, y)


STEPS = {arithmetic: 12, function: 4, comparison: 1, selection: 3, cast: 4, bitcast: 0.5, position: 1}
STEPS |= {clamp_or_sign: 0.7, power: 1, activation: 1, through_f64: 0.7, two_results: 0.7, classification: 0.5}
