"""Programs of any length, to see that compiling takes time in step with it."""

import re

from benchmarks.linalg import Function, Tensor, TensorType

_ROWS = TensorType((256, 512), "f32")
_ALL, _ROW = ("d0", "d1"), ("d0",)


def _apply(function: Function, op: str, *inputs: Tensor) -> Tensor:
    """An elementwise op, whose inputs may have one value a row."""
    maps = [_ALL[: len(x.shape)] for x in inputs]
    body = f"%r = {op} {', '.join(('%a', '%b')[: len(inputs)])} : f32"
    return function.generic(inputs, function.empty(_ROWS.shape, "f32"), [*maps, _ALL], [body])


def chain(count: int) -> str:
    """Elementwise ops, each on the result of the one before."""
    function = Function("chain")
    x, y = function.argument(_ROWS), function.argument(_ROWS)
    for index in range(count):
        x = _apply(function, ("arith.addf", "arith.mulf", "arith.subf", "arith.minimumf")[index % 4], x, y)
    return function.text([x])


def diamonds(count: int, reduce: bool) -> str:
    """Each value is used twice, so the paths from the input double with every diamond."""
    function = Function("diamonds")
    x = function.argument(_ROWS)
    for _ in range(count):
        if reduce:
            init = function.full(_ROWS.shape[:1], "f32", "0xFF800000")
            right = function.generic([x], init, [_ALL, _ROW], ["%r = arith.maximumf %a, %out : f32"])
        else:
            right = _apply(function, "arith.negf", x)
        x = _apply(function, "arith.subf", _apply(function, "math.absf", x), right)
    return function.text([x])


def stacked(layer: str, count: int) -> str:
    """One function that repeats the body of a layer's, each time on the result before and with weights of its own."""
    match = re.search(r"(?s)func\.func @\w+\((.*?)\) -> (\S+) \{\n(.*)return (%\w+) :[^\n]*", layer)
    assert match
    (first, *weights), result, body, returned = match[1].split(", "), match[2], match[3], match[4]
    source = carried = first.partition(":")[0]
    arguments, bodies = [first], []
    for index in range(count):
        own = rf"%l{index}_\1"
        arguments += [re.sub(r"%(\w+)", own, weight) for weight in weights]
        bodies.append(re.sub(rf"%l{index}_{source[1:]}\b", carried, re.sub(r"%(\w+)", own, body)))
        carried = f"%l{index}_{returned[1:]}"
    function = (
        f"func.func @stacked({', '.join(arguments)}) -> {result} {{\n{''.join(bodies)}return {carried} : {result}"
    )
    return layer[: match.start()] + function + layer[match.end() :]
