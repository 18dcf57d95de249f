"""The elementwise ops, each declared once. Operands are repeated along the result's axes that they lack.

The meanings are MLIR's. Integers are signless, and read as signed unless the op's name ends in `u`. An op that names
an instruction survives `asc-legalize` in the types that the instruction takes; the pass decomposes all the rest.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, ClassVar, NamedTuple

from xdsl.dialects.builtin import StringAttr, UnitAttr
from xdsl.ir import SSAValue
from xdsl.irdl import irdl_op_definition, opt_prop_def, prop_def, var_operand_def

from ascfuse.dialects.asc.attributes import BITS, FLOATS, TensorType, axes_of, dtype_of, tensor_type
from ascfuse.dialects.asc.tensor_ops import ValueOp, require, require_axes_within
from ascfuse.target.instructions import CASTS

INTEGERS = ("i1", "i8", "i16", "i32", "i64")
NUMBERS = FLOATS + INTEGERS
HALVES = {"i64": "i32", "i32": "i16"}
MIRRORED = {"eq": "eq", "lt": "gt", "le": "ge", "gt": "lt", "ge": "le"}
"""What each comparison that the chip has becomes when its operands change places."""


class Declaration(NamedTuple):
    kind: str
    signature: str
    """The operands' types, then the result's. T is one of `types`, I any integer, U any type, H half of T."""
    types: tuple[str, ...]
    summary: str
    meaning: Callable[..., Any]
    """Takes an `ascfuse.dialects.asc.numerics.Numerics` (NumPy and a little more), then the operands as arrays."""
    instruction: str | None = None
    """The Ascend C call."""

    @property
    def operand_types(self) -> list[str]:
        return self.signature.split()[:-2]

    @property
    def result_type(self) -> str:
        return self.signature.split()[-1]


def _numpy(name: str) -> Callable[..., Any]:
    return lambda np, *operands: getattr(np, name)(*operands)


def _unsigned(meaning: Callable[..., Any]) -> Callable[..., Any]:
    return lambda np, *operands: meaning(np, *map(np.unsigned, operands))


def _function(kind: str, summary: str, name: str = "", instruction: str | None = None) -> Declaration:
    return Declaration(kind, _UNARY, FLOATS, summary, _numpy(name or kind), instruction)


_UNARY, _BINARY, _TERNARY, _TEST, _COMPARE = "T -> T", "T T -> T", "T T T -> T", "T -> i1", "T T -> i1"
_D = Declaration

DECLARATIONS = (
    _D("add", _BINARY, NUMBERS, "x + y; integers wrap", _numpy("add"), "Add"),
    _D("sub", _BINARY, NUMBERS, "x - y", _numpy("subtract"), "Sub"),
    _D("mul", _BINARY, NUMBERS, "x * y", _numpy("multiply"), "Mul"),
    _D("div", _BINARY, NUMBERS, "x / y; integers round toward 0", _numpy("quotient"), "Div"),
    _D("rem", _BINARY, NUMBERS, "remainder with the sign of x", _numpy("fmod")),
    _D("floordiv", _BINARY, NUMBERS, "x / y, rounded down", _numpy("floor_divide")),
    _D("mod", _BINARY, NUMBERS, "remainder with the sign of y", _numpy("remainder")),
    _D("ceildiv", _BINARY, INTEGERS, "x / y, rounded up", _numpy("ceil_divide")),
    _D("divu", _BINARY, INTEGERS, "unsigned x / y", _unsigned(_numpy("floor_divide"))),
    _D("remu", _BINARY, INTEGERS, "unsigned remainder", _unsigned(_numpy("remainder"))),
    _D("ceildivu", _BINARY, INTEGERS, "unsigned x / y, rounded up", _unsigned(_numpy("ceil_divide"))),
    _D("mulhi", _BINARY, INTEGERS, "high half of the product", _numpy("high_product")),
    _D("mulhiu", _BINARY, INTEGERS, "high half of the unsigned product", _unsigned(_numpy("high_product"))),
    _D("neg", _UNARY, NUMBERS, "-x", _numpy("negative")),
    _D("abs", _UNARY, NUMBERS, "absolute value", _numpy("abs"), "Abs"),
    _D("sign", _UNARY, NUMBERS, "-1, 0 or 1; 0 for NaN", lambda np, x: 1 * (x > 0) - 1 * (x < 0)),
    _D("copysign", _BINARY, FLOATS, "x with the sign of y", _numpy("copysign")),
    _D("fma", _TERNARY, FLOATS, "x * y + z; may round twice", lambda np, x, y, z: x * y + z),
    _D("axpy", _TERNARY, FLOATS, "x + y * z", lambda np, x, y, z: x + y * z),
    _D("max", _BINARY, NUMBERS, "the larger; NaN wins", _numpy("larger"), "Max"),
    _D("min", _BINARY, NUMBERS, "the smaller; NaN wins", _numpy("smaller"), "Min"),
    _D("maxnum", _BINARY, FLOATS, "the larger; NaN loses", _numpy("fmax")),
    _D("minnum", _BINARY, FLOATS, "the smaller; NaN loses", _numpy("fmin")),
    _D("maxu", _BINARY, INTEGERS, "the larger, unsigned", _unsigned(_numpy("maximum"))),
    _D("minu", _BINARY, INTEGERS, "the smaller, unsigned", _unsigned(_numpy("minimum"))),
    _D("clip", _TERNARY, NUMBERS, "min(max(x, y), z)", lambda np, x, y, z: np.smaller(np.larger(x, y), z)),
    _D("relu", _UNARY, NUMBERS, "max(x, 0)", lambda np, x: np.larger(x, np.zeros_like(x)), "Relu"),
    _D("leaky_relu", _BINARY, FLOATS, "x if x > 0, else x * y", lambda np, x, y: np.where(x > 0, x, x * y)),
    _D("eq", _COMPARE, NUMBERS, "x == y", _numpy("equal"), "Compare"),
    _D("ne", _COMPARE, NUMBERS, "x != y; true on NaN", _numpy("not_equal")),
    _D("lt", _COMPARE, NUMBERS, "x < y", _numpy("less"), "Compare"),
    _D("le", _COMPARE, NUMBERS, "x <= y", _numpy("less_equal"), "Compare"),
    _D("gt", _COMPARE, NUMBERS, "x > y", _numpy("greater"), "Compare"),
    _D("ge", _COMPARE, NUMBERS, "x >= y", _numpy("greater_equal"), "Compare"),
    _D("ltu", _COMPARE, INTEGERS, "unsigned x < y", _unsigned(_numpy("less"))),
    _D("leu", _COMPARE, INTEGERS, "unsigned x <= y", _unsigned(_numpy("less_equal"))),
    _D("gtu", _COMPARE, INTEGERS, "unsigned x > y", _unsigned(_numpy("greater"))),
    _D("geu", _COMPARE, INTEGERS, "unsigned x >= y", _unsigned(_numpy("greater_equal"))),
    _D("isnan", _TEST, FLOATS, "x is NaN", _numpy("isnan")),
    _D("isinf", _TEST, FLOATS, "x is infinite", _numpy("isinf")),
    _D("isfinite", _TEST, FLOATS, "x is neither NaN nor infinite", _numpy("isfinite")),
    _D("isnormal", _TEST, FLOATS, "x is finite, and neither 0 nor subnormal", _numpy("isnormal")),
    _D("select", "i1 T T -> T", NUMBERS, "y where x, else z", _numpy("where"), "Select"),
    _D("masked_fill", "T i1 T -> T", NUMBERS, "z where y, else x", lambda np, x, y, z: np.where(y, z, x)),
    _D("logical_and", _COMPARE, NUMBERS, "neither is 0", _numpy("logical_and")),
    _D("logical_or", _COMPARE, NUMBERS, "either is not 0", _numpy("logical_or")),
    _D("logical_not", _TEST, NUMBERS, "x is 0", _numpy("logical_not")),
    _D("and", _BINARY, INTEGERS, "x & y", _numpy("bitwise_and"), "And"),
    _D("or", _BINARY, INTEGERS, "x | y", _numpy("bitwise_or"), "Or"),
    _D("xor", _BINARY, INTEGERS, "x ^ y", _numpy("bitwise_xor")),
    _D("not", _UNARY, INTEGERS, "~x", _numpy("invert"), "Not"),
    _D("shl", _BINARY, INTEGERS, "x << y", _unsigned(_numpy("left_shift")), "ShiftLeft"),
    _D("shr", _BINARY, INTEGERS, "x >> y, copying the sign", _numpy("right_shift"), "ShiftRight"),
    _D("shru", _BINARY, INTEGERS, "x >> y, filling with 0", _unsigned(_numpy("right_shift")), "ShiftRight"),
    _D("ctlz", _UNARY, INTEGERS, "leading zero bits", _numpy("leading_zeros")),
    _D("cttz", _UNARY, INTEGERS, "trailing zero bits", lambda np, x: np.ones_in(~x & (x - np.ones_like(x)))),
    _D("ctpop", _UNARY, INTEGERS, "bits that are set", _numpy("ones_in")),
    _D("pow", _BINARY, FLOATS, "x to the power y", _numpy("power")),
    _D("powi", "T I -> T", NUMBERS, "x to the integer power y", _numpy("integer_power")),
    _function("reciprocal", "1 / x"),
    _function("sqrt", "square root", instruction="Sqrt"),
    _D("rsqrt", _UNARY, FLOATS, "1 / sqrt(x)", lambda np, x: 1 / np.sqrt(x)),
    _function("cbrt", "cube root"),
    _function("exp", "e to the power x", instruction="Exp"),
    _function("exp2", "2 to the power x"),
    _function("expm1", "exp(x) - 1"),
    _function("log", "natural logarithm", instruction="Ln"),
    _function("log2", "logarithm to base 2"),
    _function("log10", "logarithm to base 10"),
    _function("log1p", "log(1 + x)"),
    _function("sin", "sine"),
    _function("cos", "cosine"),
    _function("tan", "tangent"),
    _function("asin", "inverse sine", "arcsin"),
    _function("acos", "inverse cosine", "arccos"),
    _function("atan", "inverse tangent", "arctan"),
    _D("atan2", _BINARY, FLOATS, "the angle of the point (y, x)", _numpy("arctan2")),
    _function("sinh", "hyperbolic sine"),
    _function("cosh", "hyperbolic cosine"),
    _function("tanh", "hyperbolic tangent"),
    _function("asinh", "inverse hyperbolic sine", "arcsinh"),
    _function("acosh", "inverse hyperbolic cosine", "arccosh"),
    _function("atanh", "inverse hyperbolic tangent", "arctanh"),
    _function("erf", "error function"),
    _function("erfc", "1 - erf(x)"),
    _D("sigmoid", _UNARY, FLOATS, "1 / (1 + exp(-x))", lambda np, x: 1 / (1 + np.exp(-x))),
    _D("gelu", _UNARY, FLOATS, "x * (1 + erf(x / sqrt(2))) / 2", lambda np, x: x * np.erfc(x * -(0.5**0.5)) / 2),
    _function("floor", "round down"),
    _function("ceil", "round up"),
    _function("trunc", "round toward 0"),
    _function("round", "round to nearest, ties away from 0", "round_away"),
    _function("roundeven", "round to nearest, ties to even", "rint"),
    _D("cast", "T -> U", NUMBERS, "to another type; integers are signed, and wrap", _numpy("cast")),
    _D("castu", "T -> U", NUMBERS, "to another type; integers are unsigned", lambda np, x: np.cast(x, unsigned=True)),
    _D("bitcast", "T -> U", NUMBERS, "the same bits as another type", _numpy("bitcast"), "ReinterpretCast"),
    _D("convert", "T -> U", NUMBERS, "one `Cast` instruction, which saturates", _numpy("convert"), "Cast"),
    _D("low", "T -> H", tuple(HALVES), "the low half", lambda np, x: x, "GatherMask"),
    _D("high", "T -> H", tuple(HALVES), "the high half", lambda np, x: x >> 4 * x.itemsize, "GatherMask"),
    _D("pack", "H H -> T", tuple(HALVES), "the integer with low half x and high half y", _numpy("pack"), "Gather"),
)


class ElementwiseOp(ValueOp):
    KIND: ClassVar[str]
    DECLARATION: ClassVar[Declaration]
    inputs = var_operand_def(TensorType)

    def __init__(self, operands: Sequence[SSAValue], dtype: str, axes: Sequence[str]) -> None:
        self.fill(operands, tensor_type(tuple(axes), dtype))

    def evaluate(self, *operands: Any) -> Any:
        """The op's meaning on NumPy arrays. Floats may be held wider than their type: only casts round."""
        from ascfuse.dialects.asc.numerics import Numerics

        return Numerics(self).apply(self.DECLARATION.meaning, operands)

    def verify_(self) -> None:
        declared = self.DECLARATION
        letters = [*declared.operand_types, declared.result_type]
        require(len(self.operands) + 1 == len(letters), f"{self.name} takes {len(letters) - 1} operands")
        dtypes = [dtype_of(value) for value in (*self.operands, self.result)]
        own = dtypes[letters.index("T")]
        require(own in declared.types, f"{self.name} takes {', '.join(declared.types)}; not {own}")
        allowed = {"T": (own,), "I": INTEGERS, "U": NUMBERS, "H": (HALVES.get(own),), "i1": ("i1",)}
        require(
            all(dtype in allowed[letter] for letter, dtype in zip(letters, dtypes, strict=True)),
            f"the types of {self.name} are {declared.signature}; not {' '.join(dtypes[:-1])} -> {dtypes[-1]}",
        )
        require(self.KIND != "bitcast" or BITS[own] == BITS[dtypes[-1]], "a bitcast keeps the width")
        for operand in self.operands:
            require_axes_within(operand, self.result)


@irdl_op_definition
class ConvertOp(ElementwiseOp):
    """One `Cast` instruction: `asc.convert %x mode "rint"`. Integers saturate, and NaN becomes 0."""

    name = "asc.convert"
    mode = prop_def(StringAttr)
    unsigned = opt_prop_def(UnitAttr)
    """The i8 side is unsigned."""
    CLAUSES: ClassVar = {"mode": StringAttr, "unsigned": UnitAttr}

    def __init__(
        self, operands: Sequence[SSAValue], dtype: str, axes: Sequence[str], mode: str = "none", unsigned: bool = False
    ) -> None:
        flag = UnitAttr() if unsigned else None
        self.fill(operands, tensor_type(tuple(axes), dtype), mode=StringAttr(mode), unsigned=flag)

    @property
    def cast_types(self) -> tuple[str, str]:
        """The types that the instruction converts from and to, as a key of `CASTS`."""
        source, result = (
            "u8" if x == "i8" and self.unsigned else x for x in map(dtype_of, (*self.inputs, self.result))
        )
        return source, result

    @property
    def round_mode(self) -> str:
        """The member of Ascend C's `RoundMode`."""
        return f"CAST_{self.mode.data.upper()}"

    def verify_(self) -> None:
        super().verify_()
        source, result = self.cast_types
        require(
            self.mode.data.islower() and self.round_mode in CASTS.get((source, result), ()),
            f"no instruction converts {source} to {result} in mode {self.mode.data}",
        )


@irdl_op_definition
class _PlainOp(ElementwiseOp):
    """Kinds without properties are subclasses that share this definition, which is slow to work out."""

    name = "asc.elementwise"


def _op_class(declared: Declaration) -> type[ElementwiseOp]:
    base = ConvertOp if declared.kind == "convert" else None
    op = base or type(f"{declared.kind.title()}Op", (_PlainOp,), {"name": f"asc.{declared.kind}"})
    op.KIND, op.DECLARATION = declared.kind, declared
    return op


ELEMENTWISE: dict[str, type[ElementwiseOp]] = {declared.kind: _op_class(declared) for declared in DECLARATIONS}
COMPARISONS = tuple(declared.kind for declared in DECLARATIONS if declared.result_type == "i1")


def elementwise(
    kind: str, operands: Sequence[SSAValue], dtype: str | None = None, axes: Sequence[str] | None = None
) -> ElementwiseOp:
    """Makes an op. By default it has all its operands' axes, and the type that its kind implies (casts need one)."""
    if axes is None:
        widest_first = sorted(map(axes_of, operands), key=len, reverse=True)
        axes = tuple(dict.fromkeys(axis for own in widest_first for axis in own))
    dtype = dtype or ("i1" if kind in COMPARISONS else dtype_of(operands[kind == "select"]))
    return ELEMENTWISE[kind](operands, dtype, axes)
