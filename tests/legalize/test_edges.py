"""The values at which a shorter form would give another result."""

import numpy as np
import pytest

import ascfuse
from ascfuse.dialects.asc.numerics import DTYPES

NAN = np.nan


def mapped(body, constants, result, x):
    """The body on each f32, which it knows as %x, with the constants as %a and %b."""
    lines = [f"%{name} = arith.constant {value} : f32" for name, value in zip("ab", constants, strict=False)]
    lines = "\n".join([*lines, *body.split(";")])
    given, made = (f"tensor<{len(x)}x{dtype}>" for dtype in ("f32", result))
    program = ascfuse.compile(f"""func.func @f(%all: {given}) -> {made} {{
      %empty = tensor.empty() : {made}
      %r = linalg.map ins(%all : {given}) outs(%empty : {made}) (%x: f32, %out: {result}) {{
        {lines}
        linalg.yield %y : {result}
      }}
      return %r : {made}
    }}""")
    return program.run(np.array(x, np.float32))[0].tolist()


@pytest.mark.parametrize(
    ("first", "second", "bounds", "expected"),
    [("min", "max", (127.0, 5.0), [127, 5, 127]), ("max", "min", (-128.0, -5.0), [-128, -128, -5])],
)
def test_a_clamp_that_skips_nan_ahead_of_a_cast(first, second, bounds, expected):
    clamp = f"%0 = arith.{first}numf %x, %a : f32; %1 = arith.{second}numf %0, %b : f32"
    assert mapped(f"{clamp}; %y = arith.fptosi %1 : f32 to i8", bounds, "i8", [NAN, -1e9, 1e9]) == expected


def test_factors_that_cancel_still_overflow():
    body = "%0 = arith.mulf %x, %a : f32; %1 = arith.divf %0, %a : f32; %y = math.isinf %1 : f32"
    assert mapped(body, [65536.0], "i1", [1e35, 1]) == [True, False]


def test_a_scaled_reciprocal_ahead_of_a_floor():
    body = "%0 = arith.divf %a, %x : f32; %1 = arith.mulf %0, %b : f32; %y = math.floor %1 : f32"
    x = np.array([41, 82], np.float32)
    assert mapped(body, [1.0, 82.0], "f32", x) == np.floor(1 / x * 82).tolist() == [1, 0]


def test_whole_powers_of_two():
    body = "%0 = math.powf %a, %x : f32; %y = arith.fptosi %0 : f32 to i32"
    assert mapped(body, [2.0], "i32", range(31)) == [2**n for n in range(31)]


def test_a_mask_written_as_a_float():
    body = "%0 = arith.bitcast %a : f32 to i32; %1 = arith.bitcast %x : f32 to i32; %y = arith.andi %0, %1 : i32"
    assert mapped(body, ["0x7FFFFFFF"], "i32", [-1.1]) == [np.float32(1.1).view("i4")]


@pytest.mark.parametrize("length", [1, 3, 64, 4096])
def test_a_sum_of_negative_zeros(length):
    program = ascfuse.compile(f"""func.func @f(%x: tensor<2x{length}xf32>) -> tensor<2xf32> {{
      %zeros = arith.constant dense<0.0> : tensor<2xf32>
      %y = linalg.reduce {{ arith.addf }} ins(%x : tensor<2x{length}xf32>) outs(%zeros : tensor<2xf32>) dimensions = [1]
      return %y : tensor<2xf32>
    }}""")
    assert not np.signbit(program.run(np.full((2, length), -0.0, np.float32))[0]).any()


@pytest.mark.parametrize("dtype", ["f16", "bf16"])
def test_a_factor_equals_what_the_cube_read(dtype):
    t = f"tensor<16x16x{dtype}>"
    program = ascfuse.compile(f"""func.func @f(%x: {t}, %identity: {t}) -> tensor<16x16xi1> {{
      %power = math.exp %x : {t}
      %zeros = arith.constant dense<0.0> : {t}
      %same = linalg.matmul ins(%power, %identity : {t}, {t}) outs(%zeros : {t}) -> {t}
      %empty = tensor.empty() : tensor<16x16xi1>
      %r = linalg.map ins(%power, %same : {t}, {t}) outs(%empty : tensor<16x16xi1>)
          (%a: {dtype}, %b: {dtype}, %c: i1) {{
        %0 = arith.cmpf oeq, %a, %b : {dtype}
        linalg.yield %0 : i1
      }}
      return %r : tensor<16x16xi1>
    }}""")
    assert program.run(program.random_inputs()[0], np.eye(16).astype(DTYPES[dtype]))[0].all()
