"""The scalar bodies that named linalg ops leave implicit, written in `arith` and `math`."""

from collections.abc import Callable, Sequence

from xdsl.context import Context
from xdsl.dialects.builtin import AnyFloat, FloatAttr, IndexType, IntegerType
from xdsl.ir import Attribute, Block, SSAValue
from xdsl.utils.exceptions import VerifyException


class Body:
    """A block under construction, with one argument per operand of the named op."""

    def __init__(self, context: Context, types: Sequence[Attribute], unsigned: bool) -> None:
        self.context = context
        self.block = Block(arg_types=types)
        self.type = types[-1]
        self.sign = "u" if unsigned else "s"

    def emit(self, name: str, *operands: SSAValue, to: Attribute | None = None, **properties: Attribute) -> SSAValue:
        result_type = operands[-1].type if to is None else to
        op = self.context.get_op(name).create(operands=operands, result_types=[result_type], properties=properties)
        self.block.add_op(op)
        return op.results[0]

    def cast(self, value: SSAValue) -> SSAValue:
        """`value` in the type of the result."""
        source, target = value.type, self.type
        if source == target:
            return value
        if isinstance(source, AnyFloat) and isinstance(target, AnyFloat) and source.bitwidth != target.bitwidth:
            name = "extf" if source.bitwidth < target.bitwidth else "truncf"
        elif isinstance(source, IntegerType) and isinstance(target, IntegerType):
            name = f"ext{self.sign}i" if source.bitwidth < target.bitwidth else "trunci"
        elif isinstance(source, IntegerType) and isinstance(target, AnyFloat):
            name = f"{self.sign}itofp"
        elif isinstance(source, AnyFloat) and isinstance(target, IntegerType):
            name = f"fpto{self.sign}i"
        elif isinstance(source, IndexType | IntegerType) and isinstance(target, IndexType | IntegerType):
            name = "index_cast"
        else:
            raise VerifyException(f"no cast leads from {source} to {target}")
        return self.emit(f"arith.{name}", value, to=target)

    def apply(self, function: str, *operands: SSAValue) -> SSAValue:
        """One of linalg's elementwise functions, by the op that suits the operands' type."""
        element = operands[-1].type
        if function == "square":
            return self.apply("mul", *operands, *operands)
        if function == "reciprocal" and isinstance(element, AnyFloat):
            return self.apply("div", self.emit("arith.constant", to=element, value=FloatAttr(1, element)), *operands)
        on_floats, on_integers = FUNCTIONS[function]
        if isinstance(element, AnyFloat):
            name = on_floats
        elif element == IntegerType(1):
            name = {"add": "arith.ori", "mul": "arith.andi"}.get(function, on_integers)
        else:
            name = on_integers
        if name is None:
            raise VerifyException(f"'{function}' is not defined on {element}")
        return self.emit(name, *operands)


FUNCTIONS: dict[str, tuple[str | None, str | None]] = {
    **{
        name: (f"math.{name}", None)
        for name in ("exp", "log", "ceil", "floor", "round", "sqrt", "rsqrt", "tanh", "erf")
    },
    "abs": ("math.absf", None),
    "negf": ("arith.negf", None),
    "reciprocal": (None, None),
    "square": (None, None),
    "add": ("arith.addf", "arith.addi"),
    "sub": ("arith.subf", "arith.subi"),
    "mul": ("arith.mulf", "arith.muli"),
    "div": ("arith.divf", "arith.divsi"),
    "div_unsigned": (None, "arith.divui"),
    "max_signed": ("arith.maximumf", "arith.maxsi"),
    "min_signed": ("arith.minimumf", "arith.minsi"),
    "max_unsigned": ("arith.maximumf", "arith.maxui"),
    "min_unsigned": ("arith.minimumf", "arith.minui"),
    "powf": ("math.powf", None),
    "select": ("arith.select", "arith.select"),
}
"""Each elementwise function's op on floats and on integers. `Body.apply` composes those that have neither."""

BodyBuilder = Callable[[Body, Sequence[SSAValue]], SSAValue]
"""From the block's arguments to the value that it yields."""


def copy(body: Body, args: Sequence[SSAValue]) -> SSAValue:
    return body.cast(args[0])


def elementwise(function: str) -> BodyBuilder:
    return lambda body, args: body.apply(function, *args[:-1])


def multiply_accumulate(body: Body, args: Sequence[SSAValue]) -> SSAValue:
    """`out + a * b`, or with zero points `out + (a - a_zero) * (b - b_zero)`."""
    *inputs, out = args
    a, b, *zeros = (body.cast(value) for value in inputs)
    if zeros:
        a, b = body.apply("sub", a, zeros[0]), body.apply("sub", b, zeros[1])
    return body.apply("add", out, body.apply("mul", a, b))


def pool(function: str) -> BodyBuilder:
    return lambda body, args: body.apply(function, args[-1], body.cast(args[0]))
