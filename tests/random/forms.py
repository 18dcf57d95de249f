"""The ways to write one elementwise op: in a body, as a named op, or on whole tensors."""

import re

import numpy as np

from tests.random.draft import Scalar, Tensor, is_dynamic, listed, literal, loops, type_of

NAMED = {
    **{f"math.{name}": name for name in "exp log ceil floor round sqrt rsqrt tanh erf powf".split()},
    **{f"arith.{name}{kind}": name for name in ("add", "sub", "mul") for kind in "fi"},
    **{f"arith.{name}{end}": f"{name}_signed" for name in ("max", "min") for end in ("imumf", "si")},
    "math.absf": "abs",
    "arith.negf": "negf",
    "arith.select": "select",
    "arith.divf": "div",
    "arith.divsi": "div",
    "arith.divui": "div_unsigned",
}
"""The kinds of `linalg.elementwise`."""
COPIES = ("extf", "truncf", "extsi", "trunci", "sitofp", "fptosi", "extui", "uitofp", "fptoui")
"""The casts of `linalg.copy`."""
SCALAR_ONLY = ("cmpf", "cmpi", "select", *COPIES[2:], "fpowi")
"""On whole tensors these need a pass of upstream's first."""


def write(draft, op, dtype, dims, operands):
    """Adds `op`, a pattern for the operands' names, and names its result. Each operand has its axes, or its type."""
    name, order = op.split()[0], [operands[int(i)] for i in re.findall(r"{(\d)}", op)]
    short, is_alone = name.split(".")[-1], "\n" not in op
    if is_alone and name in NAMED and dtype != "i1" and draft.chance(0.15):
        return _named(draft, NAMED[name], dtype, dims, order)
    if is_alone and short in COPIES and draft.chance(0.15):
        cast = "{cast = #linalg.type_fn<cast_unsigned>} " * ("ui" in short)
        return draft.named(f"copy {cast}", [_whole(draft, dims, *operands[0])], draft.empty(dims, dtype))
    if is_alone and short not in SCALAR_ONLY and draft.chance(0.1):
        names = [_whole(draft, dims, *operand).name for operand in operands]
        return draft.emit(re.sub(r"(?<=: )\w+|(?<=to )\w+", lambda x: type_of(dims, x[0]), op.format(*names)))
    return _in_body(draft, op, dtype, dims, operands)


def _indices(axes):
    return ["0" if axis is None else f"d{axis}" for axis in axes]


def _in_body(draft, op, dtype, dims, operands):
    """Only the last line of `op` lacks the name of its result. The first operand may be updated in place."""
    inputs, names, body, init = [], [], [], None
    for value, detail in operands:
        if not isinstance(value, Tensor):
            names.append(f"%c{len(body)}")
            body.append(f"{names[-1]} = arith.constant {literal(value, detail)}")
        elif isinstance(value, Scalar) and draft.chance(0.6):
            names.append(value.name)
        elif not names and detail == range(len(dims)) and value.type == type_of(dims, dtype) and draft.chance(0.1):
            names, init = ["%out0"], (value.name, value.type)
        else:
            names.append(f"%in{len(inputs)}")
            inputs.append((value, _indices(detail)))
    *lines, last = op.format(*names).split("\n")
    body += [*lines, f"%y = {last}", f"linalg.yield %y : {dtype}"]
    return draft.generic(len(dims), inputs, [(init or draft.empty(dims, dtype), dtype, loops(range(len(dims))))], body)[
        0
    ]


def _whole(draft, dims, value, detail):
    """An operand as a tensor of all the dimensions. Its values are not kept."""
    if isinstance(value, Tensor) and not isinstance(value, Scalar):
        if list(detail) == list(range(len(dims))):
            return draft.fitted(value, dims)
        dtype, every = value.dtype, loops(range(len(dims)))
        output = draft.empty(dims, dtype), dtype, every
        (name,) = draft.generic(len(dims), [(value, _indices(detail))], [output], [f"linalg.yield %in0 : {dtype}"])
    else:
        dtype, name = (
            (value.dtype, value.name) if isinstance(value, Scalar) else (detail, draft.constant(value, detail))
        )
        sizes = listed(size for size in dims if isinstance(size, str))
        name = draft.emit(f"tensor.splat {name}{f'[{sizes}]' * bool(sizes)} : {type_of(dims, dtype)}")
    blank = np.broadcast_to(0, [1 if isinstance(size, str) else size for size in dims])
    return Tensor(name, dtype, is_dynamic(dims), blank, blank)


def _named(draft, kind, dtype, dims, operands):
    if draft.chance(0.5):
        inputs = [_whole(draft, dims, *x) for x in operands]
        return draft.named(kind.removesuffix("_signed"), inputs, draft.empty(dims, dtype))
    every = range(len(dims))
    operands = [x if type(x[0]) is Tensor and None not in x[1] else (_whole(draft, dims, *x), every) for x in operands]
    maps = [f"affine_map<({listed(loops(every))}) -> ({listed(loops(axes))})>" for _, axes in (*operands, (0, every))]
    op = f"elementwise kind = #linalg.elementwise_kind<{kind}> indexing_maps = [{listed(maps)}]"
    return draft.named(op, [x for x, _ in operands], draft.empty(dims, dtype))
