"""The `arith`, `math` and `affine` ops. Integers are worked out as sizes where they can be; the rest become nodes."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence

from xdsl.dialects.builtin import (
    AffineMapAttr,
    FloatAttr,
    IndexType,
    IntegerAttr,
    IntegerType,
    NoneAttr,
    Signedness,
    TensorType,
)
from xdsl.ir import Attribute, Operation
from xdsl.ir.affine import AffineBinaryOpExpr, AffineConstantExpr, AffineDimExpr, AffineExpr, AffineSymExpr

from ascfuse import sizes
from ascfuse.dialects.asc import BITS
from ascfuse.errors import Error
from ascfuse.passes.import_linalg.axes import extent, varies
from ascfuse.passes.import_linalg.nodes import Graph, Node, Scalar
from ascfuse.passes.import_linalg.views import divide
from ascfuse.sizes import Expr, Size, at_most, le, maximum
from ascfuse.target.numbers import wrapped


def _table(dialect: str, text: str) -> dict[str, str]:
    """From `op=kind` or, where the two are the same word, `op`."""
    return {f"{dialect}.{word.split('=')[0]}": word.split("=")[-1] for word in text.split()}


KINDS = _table(
    "arith",
    """addf=add subf=sub mulf=mul divf=div remf=rem negf=neg maximumf=max minimumf=min maxnumf=maxnum minnumf=minnum
    addi=add subi=sub muli=mul divsi=div remsi=rem divui=divu remui=remu floordivsi=floordiv ceildivsi=ceildiv
    ceildivui=ceildivu maxsi=max minsi=min maxui=maxu minui=minu andi=and ori=or xori=xor shli=shl shrsi=shr shrui=shru
    extf=cast truncf=cast extsi=cast trunci=cast sitofp=cast fptosi=cast index_cast=cast
    extui=castu uitofp=castu fptoui=castu index_castui=castu select bitcast""",
) | _table(
    "math",
    """absf=abs absi=abs powf=pow fpowi=powi ipowi=powi exp exp2 expm1 log log2 log10 log1p sqrt rsqrt cbrt sin cos tan
    asin acos atan atan2 sinh cosh tanh asinh acosh atanh erf erfc floor ceil trunc round roundeven copysign fma
    ctlz cttz ctpop isnan isinf isfinite isnormal""",
)
"""The ops that are one elementwise op."""

_INTEGER_PREDICATES = ("eq", "ne", "lt", "le", "gt", "ge", "ltu", "leu", "gtu", "geu")
_FLOAT_PREDICATES = ("false", "eq", "gt", "ge", "lt", "le", "one", "ord", "!one", "!le", "!lt", "!ge", "!gt", "ne")
_FLOAT_PREDICATES += ("!ord", "!false")
_EXTENDED = {"arith.mulsi_extended": "mulhi", "arith.mului_extended": "mulhiu"}
_AFFINE_OPS = ("affine.apply", "affine.min", "affine.max")
_OTHER_OPS = (
    "arith.constant",
    "arith.cmpi",
    "arith.cmpf",
    "arith.addui_extended",
    "math.clampf",
    "math.sincos",
    *_EXTENDED,
    *_AFFINE_OPS,
)
_AFFINE_KINDS = {"Add": "add", "Mul": "mul", "Mod": "mod", "FloorDiv": "floordiv", "CeilDiv": "ceildiv"}
_SIZE_TYPES = ("i1", "i64")
MAX_SIZE_TEXT = 4096
"""A size that is longer than this as text is computed as data."""


def dtype_of(graph: Graph, type: Attribute) -> str:
    """The name of a scalar type, or of a tensor's element type."""
    if isinstance(type, TensorType) and isinstance(type.encoding, NoneAttr):
        type = type.element_type
    if isinstance(type, IndexType):
        return "i64"
    if isinstance(type, IntegerType):
        name = f"i{type.bitwidth}" if type.signedness.data == Signedness.SIGNLESS else ""
    else:
        name = type.name
    if name not in BITS:
        note = "use scalars or plain ranked tensors of f32, f16, bf16, i1, i8, i16, i32 or i64"
        raise graph.error(f"the type {type} is not supported", note)
    return name


def number(graph: Graph, value: float, dtype: str) -> Scalar:
    if dtype in _SIZE_TYPES:
        return int(value) & 1 if dtype == "i1" else int(value)
    return graph.constant(value, dtype)


def predicate(op: Operation) -> str:
    """The kind of comparison. A leading ! negates it."""
    attribute, kinds = op.properties["predicate"], _INTEGER_PREDICATES if op.name == "arith.cmpi" else _FLOAT_PREDICATES
    if not isinstance(attribute, IntegerAttr) or not 0 <= attribute.value.data < len(kinds):
        raise Error(f"the predicate must be a number below {len(kinds)}", op)
    return kinds[attribute.value.data]


def require_known(graph: Graph, op: Operation) -> None:
    if op.name not in KINDS and op.name not in _OTHER_OPS:
        note = "express it with linalg, tensor, arith and math ops on tensors, or compute it outside this function"
        raise graph.error(f"{op.name} is not supported", note)


def evaluate(graph: Graph, op: Operation, values: Sequence[Scalar]) -> list[Scalar]:
    """The results of a scalar op."""
    name = op.name
    if name == "arith.constant":
        value = op.properties["value"]
        if not isinstance(value, FloatAttr | IntegerAttr):
            raise graph.error("this kind of constant is not supported", "write it as dense<...>")
        return [number(graph, value.value.data, dtype_of(graph, op.results[0].type))]
    if name in _AFFINE_OPS:
        attribute = op.get_attr_or_prop("map")
        assert isinstance(attribute, AffineMapAttr)
        dims, symbols = values[: attribute.data.num_dims], values[attribute.data.num_dims :]
        result, *others = (affine(graph, expression, dims, symbols) for expression in attribute.data.results)
        for other in others:
            result = integer(graph, name.removeprefix("affine."), result, other)
        return [result]
    kind = predicate(op) if name in ("arith.cmpi", "arith.cmpf") else KINDS.get(name)
    dtype = dtype_of(graph, op.results[0].type)
    if kind and not all(isinstance(value, Node) for value in values):
        size = _as_size(graph, kind, values, dtype_of(graph, op.operands[-1].type), dtype)
        if size is not None:
            return [size]
    operands = zip(values, op.operands, strict=True)
    nodes = [x if isinstance(x, Node) else graph.node(x, dtype_of(graph, operand.type)) for x, operand in operands]
    if name == "arith.cmpf":
        return [_compare_floats(graph, predicate(op), *nodes)]
    if kind in ("cast", "castu"):
        return [_cast(graph, kind, nodes[0], dtype)]
    if kind:
        return [graph.apply(kind, *nodes, dtype=dtype)]
    if name in _EXTENDED:
        return [graph.apply("mul", *nodes), graph.apply(_EXTENDED[name], *nodes)]
    if name == "math.sincos":
        return [graph.apply("sin", *nodes), graph.apply("cos", *nodes)]
    if name == "math.clampf":
        return [graph.apply("min", graph.apply("max", nodes[0], nodes[1]), nodes[2])]
    low = graph.apply("add", *nodes)
    return [low, graph.apply("ltu", low, nodes[0])]


def _cast(graph: Graph, kind: str, node: Node, dtype: str) -> Scalar:
    if node.kind == "constant" and (kind, dtype) == ("cast", "i64") and node.dtype in ("i8", "i16", "i32"):
        return node.detail
    if node.kind == "size" and (node.dtype, dtype) == ("i64", "i32"):
        return graph.node(node.detail, dtype)
    return graph.cast(node, dtype, kind)


def _compare_floats(graph: Graph, kind: str, a: Node, b: Node) -> Node:
    if kind[0] == "!":
        return graph.apply("not", _compare_floats(graph, kind[1:], a, b))
    if kind == "false":
        return graph.constant(0, "i1")
    if kind == "one":
        return graph.apply("or", graph.apply("lt", a, b), graph.apply("gt", a, b))
    if kind == "ord":
        return graph.apply("and", graph.apply("eq", a, a), graph.apply("eq", b, b))
    return graph.apply(kind, a, b)


def integer(graph: Graph, kind: str, a: Scalar, b: Scalar) -> Scalar:
    """A binary op on indices."""
    if (size := _as_size(graph, kind, (a, b), "i64", "i64")) is not None:
        return size
    return graph.apply(kind, graph.node(a), graph.node(b))


def affine(graph: Graph, expression: AffineExpr, dims: Sequence[Scalar], symbols: Sequence[Scalar] = ()) -> Scalar:
    if isinstance(expression, AffineConstantExpr):
        return expression.value
    if isinstance(expression, AffineDimExpr | AffineSymExpr):
        return (dims if isinstance(expression, AffineDimExpr) else symbols)[expression.position]
    assert isinstance(expression, AffineBinaryOpExpr)
    a, b = (affine(graph, side, dims, symbols) for side in (expression.lhs, expression.rhs))
    return integer(graph, _AFFINE_KINDS[expression.kind.name], a, b)


def _as_size(graph: Graph, kind: str, values: Sequence[Scalar], source: str, dtype: str) -> Scalar | None:
    """The result without a new node, if there is a way. `source` is the type of the last operand."""
    if kind == "select" and isinstance(values[0], int):
        return values[1] if values[0] else values[2]
    operands = [value for value in values if not isinstance(value, Node)]
    if len(operands) < len(values) or dtype not in _SIZE_TYPES:
        cast = len(operands) == 1 and (kind, source, dtype) == ("cast", "i64", "i32") and varies(operands[0])
        return graph.node(operands[0], dtype) if cast else None
    if kind == "select":
        result = _select(graph, *operands)
    elif source == "i1":
        result = _LOGIC[kind](*operands) if kind in _LOGIC else None
    elif kind in ("cast", "castu"):
        result = operands[0] if dtype == "i64" else None
    elif len(operands) != 2:
        result = None
    elif any(map(varies, operands)):
        result = _on_indices(graph, kind, *operands)
    elif kind in _FLOORED and (are_counts := le(0, operands[0]) * le(0, operands[1])) != 0:
        graph.symbols.require(are_counts, "a size that is divided as unsigned cannot be negative", graph.op)
        result = _on_sizes(_FLOORED[kind], *operands)
    else:
        result = _on_sizes(kind, *operands)
    if isinstance(result, int):
        return wrapped(result, 64)
    if result is None or len(str(result)) > MAX_SIZE_TEXT or max(map(abs, result.terms.values())) >= 2**48:
        return None
    return result


_FLOORED = {"divu": "floordiv", "remu": "mod", "ceildivu": "ceildiv"}
_LOGIC: dict[str, Callable[..., Size]] = {
    "and": lambda a, b: a * b,
    "or": lambda a, b: maximum(a, b),
    "xor": lambda a, b: a + b - 2 * a * b,
    "castu": lambda a: a,
    "cast": lambda a: -a,
}


def _select(graph: Graph, condition: Size, a: Size, b: Size) -> Size:
    if not varies(a) and not varies(b):
        atom = condition.atom if isinstance(condition, Expr) else None
        if atom and atom.function == "eq" and atom.arguments in ((a, b), (b, a)):
            return b
        return sizes.select(condition, a, b)
    # Exporters broadcast with select(size == 1, 0, i), which is i when i runs over that very size.
    if a == 0 and (dim := graph.space.as_dim(b)) and condition in (sizes.eq(extent(dim), 1), sizes.eq(1, extent(dim))):
        return b
    return condition * a + (1 - condition) * b


def _on_indices(graph: Graph, kind: str, a: Size, b: Size) -> Size | None:
    """Only results that are linear in the axes."""
    if kind in ("add", "sub") or (kind == "mul" and not (varies(a) and varies(b))):
        return _on_sizes(kind, a, b)
    signed = kind not in ("floordiv", "mod")
    if kind not in ("floordiv", "mod", "div", "rem", "divu", "remu") or varies(b) or not at_most(1, b):
        return None
    halves = None if signed and not at_most(0, a) else divide(graph, a, b)
    if halves is None or "div" in kind:
        return halves and halves[0]
    # A remainder no longer varies along the outer axes. If those were empty, it would still be used as an index.
    return halves[1] if all(at_most(1, axis.size) for axis in graph.space.linear(halves[0])[0]) else None


def _on_sizes(kind: str, a: Size, b: Size) -> Size | None:
    if kind.endswith("u") and at_most(0, a) and at_most(0, b):
        return _on_sizes(kind[:-1], a, b)
    if kind in ("ltu", "leu", "gtu", "geu"):  # the signed order is reversed where just one side is negative
        return _LOGIC["xor"](_ARITHMETIC[kind[:-1]](a, b), _LOGIC["xor"](le(a, -1), le(b, -1)))
    if kind in ("maxu", "minu"):
        takes_b = _on_sizes("ltu" if kind == "maxu" else "gtu", a, b)
        return None if takes_b is None else sizes.select(takes_b, b, a)
    if kind in ("floordiv", "ceildiv", "mod"):
        return sizes.FUNCTIONS[kind](a, b) if at_most(0, b) else None
    if kind in ("div", "rem"):
        quotient = sizes.floordiv(maximum(a, -a), maximum(b, -b)) * (1 - 2 * le(a, -1)) * (1 - 2 * le(b, -1))
        return quotient if kind == "div" else a - quotient * b
    if kind in ("shl", "shr") and isinstance(b, int) and 0 <= b < 63:
        return a * 2**b if kind == "shl" else sizes.floordiv(a, 2**b)
    return _ARITHMETIC[kind](a, b) if kind in _ARITHMETIC else None


def _difference(a: Size, b: Size) -> Size:
    """Slices are written as `a - min(a, start)`, which would double in length with each slice of a slice."""
    atom = b.atom if isinstance(b, Expr) else None
    if atom and atom.function == "min" and a in atom.arguments:
        return maximum(a - atom.arguments[atom.arguments[0] == a], 0)
    return a - b


def _greatest(*operands: Size) -> Size:
    """A maximum that names each size once, however often broadcasting has taken it."""
    pending, found = list(operands), set[Size]()
    while pending:
        size = pending.pop()
        if isinstance(size, Expr) and size.atom and size.atom.function == "max":
            pending += size.atom.arguments
        else:
            found.add(size)
    return functools.reduce(maximum, sorted(found, key=str))


_ARITHMETIC: dict[str, Callable[[Size, Size], Size]] = {
    "add": lambda a, b: a + b,
    "sub": _difference,
    "mul": lambda a, b: a * b,
    "min": sizes.minimum,
    "max": _greatest,
    "eq": sizes.eq,
    "ne": lambda a, b: 1 - sizes.eq(a, b),
    "le": le,
    "ge": lambda a, b: le(b, a),
    "lt": lambda a, b: le(a + 1, b),
    "gt": lambda a, b: le(b + 1, a),
}
