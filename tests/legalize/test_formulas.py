"""Ops in combination and with constants, where peepholes, folding and ranges decide the instructions."""

import random

import numpy as np
import pytest

import ascfuse
from ascfuse.dialects import asc
from ascfuse.dialects.asc.elementwise import DECLARATIONS, ELEMENTWISE, INTEGERS
from ascfuse.frontend import make_context, parse
from ascfuse.passes.legalize import LegalizePass
from scripts.op_cases import DIVISIONS, SHIFTS, cases, operand, program, special_values, widened

LANES = 2500
INTEGER_KINDS = {x.kind for x in DECLARATIONS if x.signature in ("T -> T", "T T -> T", "T T -> i1")}


class Formulas:
    """Builds a program from nested tuples: ("add", X, 1.0), or ("cast", X, "f16"). Numbers take a sibling's type."""

    def __init__(self, *inputs):
        self.inputs, self.lines, self.results = inputs, [], []

    def line(self, text, dtype, name=None):
        name = name or f"%v{len(self.lines)}"
        self.lines.append(f"{name} = asc.{text} : !asc.tensor<[@n], {dtype}>")
        return name, dtype

    def value(self, formula, name=None):
        if isinstance(formula, str):
            return (
                ("%x" + formula[1], self.inputs[int(formula[1])]) if formula != "index" else self.line("index", "i64")
            )
        kind, *args = formula
        result = args.pop() if kind in ("cast", "castu") else None
        values = [self.value(x) if isinstance(x, str | tuple) else x for x in args]
        dtype = next(x[1] for x in values[kind == "select" :] if isinstance(x, tuple))
        names = [
            (x if isinstance(x, tuple) else self.line(f"constant <{asc.NumberAttr.of(x).data}>", dtype))[0]
            for x in values
        ]
        result = result or ("i1" if ELEMENTWISE[kind].DECLARATION.result_type == "i1" else dtype)
        return self.line(f"{kind} {', '.join(names)}", result, name)

    def text(self, formulas):
        results = [self.value(formula, f"%y{i}")[1] for i, formula in enumerate(formulas)]
        return program(self.inputs, self.lines, results, LANES)


X, Y = "x0", "x1"


def results(inputs, formulas, arrays=None):
    """Each formula with what the simulator gives and what the reference does."""
    compiled = ascfuse.compile(Formulas(*inputs).text(formulas))
    arrays = arrays or [operand(dtype, place, LANES) for place, dtype in enumerate(inputs)]
    return zip(formulas, map(widened, compiled.run(*arrays)), map(widened, compiled.reference(*arrays)), strict=True)


def assert_exact(inputs, formulas, arrays=None):
    for formula, got, want in results(inputs, formulas, arrays):
        np.testing.assert_array_equal(got, want, str(formula))
        np.testing.assert_array_equal(np.signbit(got[want == 0]), np.signbit(want[want == 0]), str(formula))


@pytest.mark.parametrize("dtype", ["f32", "f16"])
def test_selects_keep_nan_and_the_sign_of_zero(dtype):
    assert_exact(
        [dtype],
        [
            ("select", (relation, X, constant), *order)
            for relation in ("lt", "le", "gt", "ge")
            for constant in (0.0, -0.0, 2.0, np.nan)
            for order in ((X, constant), (constant, X))
        ],
    )


@pytest.mark.parametrize("dtype", ["f32", "f16", "bf16"])
def test_comparisons_with_f64_constants_are_exact(dtype):
    constants = (0.1, 0.5 + 1e-12, -0.5 - 1e-12, 1e300, -1e300, 1e-300)
    relations = ("eq", "ne", "lt", "le", "gt", "ge")
    assert_exact(
        [dtype], [(relation, ("cast", X, "f64"), constant) for relation in relations for constant in constants]
    )


def test_rounding_and_clamping_into_integers():
    values = np.resize(np.arange(-1200, 1200) / 4, LANES).astype(np.float32)
    values = [np.where(np.arange(LANES) % 3, values, np.nextafter(values, np.float32(0)))]
    formulas = [
        ("cast", formula, dtype)
        for mode in ("floor", "ceil", "trunc", "round", "roundeven")
        for low, high in ((-128.0, 127.0), (-100.5, 7.0))
        for formula, dtype in ((("clip", (mode, X), low, high), "i8"), ((mode, ("clip", X, low, high)), "i32"))
    ]
    assert_exact(["f32"], [*formulas, ("castu", ("clip", ("roundeven", X), 0.0, 255.0), "i8")], values)


def test_a_division_ahead_of_a_step_stays_a_division():
    multiples = [np.arange(LANES, dtype=np.float32) * 41]
    assert_exact(["f32"], [("floor", ("div", X, 41.0)), ("eq", ("div", X, 41.0), ("cast", "index", "f32"))], multiples)


def test_float_remainders_by_constants():
    for dtype in ("f32", "f16"):
        assert_exact([dtype], [(kind, X, y) for kind in ("rem", "mod") for y in (1.0, -4.0, 0.75, 360.0, np.inf)])


def test_rewritten_float_formulas():
    sigmoid = ("reciprocal", ("add", ("exp", ("neg", X)), 1.0))
    formulas = [
        ("mul", Y, sigmoid),
        ("mul", ("mul", X, 0.5), ("add", ("tanh", ("mul", X, 0.8)), 1.0)),
        ("add", ("erf", ("div", X, -1.5)), 1.0),
        ("sub", X, ("mul", ("div", Y, 3.0), 0.7)),
        ("add", ("neg", X), Y),
        *(("pow", X, n) for n in (0.0, 1.0, 2.0, 7.0, -3.0, 17.0, 1.5)),
        ("pow", 10.0, X),
    ]
    arrays = np.random.default_rng(0).normal(0, 3, (2, LANES)).astype(np.float32)
    arrays[0, :5] = 0, -0.0, np.inf, -np.inf, np.nan
    for formula, got, want in results(["f32", "f32"], formulas, list(arrays)):
        np.testing.assert_allclose(got, want, 1e-5, 1e-6, err_msg=str(formula))


@pytest.mark.parametrize("dtype", ["i8", "i32", "i64"])
def test_division_by_constants(dtype):
    divisors = [1, -1, 2, 64, 3, -7, 2 ** (asc.BITS[dtype] - 2) + 1, -(2 ** (asc.BITS[dtype] - 1))]
    assert_exact([dtype], [(kind, X, y) for kind in ("div", "mod", "divu") for y in divisors])


def random_formula(rng, dtype, depth):
    """An integer formula with constants and narrow values in it, so that ranges are known here and there."""
    if not depth:
        return (rng.choice(["cast", "castu"]), rng.choice([X, Y, "x2", "index"]), dtype)
    if rng.random() < 0.3:
        return (rng.choice(["cast", "castu"]), random_formula(rng, rng.choice(INTEGERS), depth - 1), dtype)
    case = rng.choice([x for x in cases(dtype) if x.kind in INTEGER_KINDS])
    args = [random_formula(rng, case.operands[0], depth - 1)]
    for other in case.operands[1:]:
        constant = int(rng.choice([x for x in special_values(other) if x]))
        formula = random_formula(rng, other, 0)
        if case.kind in SHIFTS:
            constant, formula = constant % asc.BITS[other], ("and", formula, asc.BITS[other] - 1)
        args.append(rng.choice([constant, ("or", formula, 1) if case.kind in DIVISIONS else formula]))
    return ("castu", (case.kind, *args), dtype)


@pytest.mark.parametrize("seed", range(3))
def test_random_integer_formulas(seed):
    rng = random.Random(seed)
    assert_exact(["i64", "i32", "i8"], [random_formula(rng, rng.choice(INTEGERS[1:]), 3) for _ in range(16)])


def test_masks_of_fewer_axes():
    compiled = ascfuse.compile("""
    asc.graph @f(%a: !asc.buffer<[37], f32>, %b: !asc.buffer<[131], i1>, %c: !asc.buffer<[37, 131], bf16>)
        -> (%y: !asc.buffer<[37, 131], bf16>, %z: !asc.buffer<[37, 131], i1>) {
      asc.axis @m original size <37>
      asc.axis @n original size <131>
      %rows = asc.load %a strides <1> : !asc.tensor<[@m], f32>
      %columns = asc.load %b strides <1> : !asc.tensor<[@n], i1>
      %x = asc.load %c strides <131, 1> : !asc.tensor<[@m, @n], bf16>
      %one = asc.constant <1.0> : !asc.tensor<[], f32>
      %near = asc.ne %rows, %one : !asc.tensor<[@m], i1>
      %both = asc.and %near, %columns : !asc.tensor<[@m, @n], i1>
      %fill = asc.constant <-inf> : !asc.tensor<[], bf16>
      %filled = asc.masked_fill %x, %both, %fill : !asc.tensor<[@m, @n], bf16>
      asc.store %filled, %y strides <131, 1>
      %spread = asc.broadcast %near : !asc.tensor<[@m, @n], i1>
      asc.store %spread, %z strides <131, 1>
    }""")
    rows, columns = np.arange(37, dtype=np.float32) % 3, np.arange(131) % 5 > 1
    x = operand("bf16", 1, 37 * 131).reshape(37, 131)
    filled, spread = compiled.run(rows, columns, x)
    np.testing.assert_array_equal(widened(filled), np.where((rows != 1)[:, None] & columns, -np.inf, widened(x)))
    np.testing.assert_array_equal(spread, np.broadcast_to((rows != 1)[:, None], x.shape))


def test_a_long_chain_needs_no_recursion():
    steps = 5000
    lines = [f"%x{i + 1} = asc.{('sqrt', 'exp')[i % 2]} %x{i} : !asc.tensor<[@n], f16>" for i in range(steps)]
    module = parse(program(["f16"], [*lines, f"%y0 = asc.abs %x{steps} : !asc.tensor<[@n], f16>"], ["f16"], 8), "chain")
    LegalizePass().apply(make_context(), module)
    assert sum(isinstance(op, asc.ElementwiseOp) for op in module.walk()) == steps + 2
