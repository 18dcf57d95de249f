"""Every reduction in every type, on the simulator, against NumPy."""

import numpy as np
import pytest

import ascfuse
from ascfuse.dialects import asc
from ascfuse.dialects.asc.numerics import DTYPES
from scripts.op_cases import TYPES, operand, widened


def reductions(dtype, kinds, shape, over="@n", prologue=""):
    """A program that reduces a matrix in several ways. `prologue` may turn `%x` into an i64 `%wide`."""
    kept, size, stride = ("@m", shape[0], "1") if over == "@n" else ("", "", "")
    value, own = ("%wide", "i64") if prologue else ("%x", dtype)
    results = ["i64" if kind.startswith("arg") else own for kind in kinds]
    outputs = ", ".join(f"%out{i}: !asc.buffer<[{size}], {result}>" for i, result in enumerate(results))
    body = "".join(
        f"""%y{i} = asc.reduce {kind} {value} over [{over}] : !asc.tensor<[{kept}], {result}>
        asc.store %y{i}, %out{i} strides <{stride}>\n"""
        for i, (kind, result) in enumerate(zip(kinds, results, strict=True))
    )
    return ascfuse.compile(f"""asc.graph @f(%in: !asc.buffer<[{shape[0]}, {shape[1]}], {dtype}>) -> ({outputs}) {{
        asc.axis @m original size <{shape[0]}>
        asc.axis @n original size <{shape[1]}>
        %x = asc.load %in strides <{shape[1]}, 1> : !asc.tensor<[@m, @n], {dtype}>
        {prologue}
        {body} }}""")


def check(compiled, kinds, x, axis=-1):
    for kind, got in zip(kinds, compiled.run(x), strict=True):
        want = np.asarray(getattr(np, kind)(widened(x), axis)).astype(got.dtype)
        np.testing.assert_array_equal(widened(got), widened(want), kind)


@pytest.mark.parametrize("dtype", [x for x in TYPES if x not in (*asc.FLOATS, "i1")])
@pytest.mark.parametrize("length", [131, "N"])
def test_integers_are_exact(dtype, length):
    kinds = ["sum", "max", "min", "argmax", "argmin"]
    check(reductions(dtype, kinds, (20, length)), kinds, operand(dtype, 1, 20 * 131).reshape(20, 131))


@pytest.mark.parametrize("dtype", ["i8", "i32", "i64"])
def test_products_wrap(dtype):
    x = operand(dtype, 1, 3000).reshape(-1, 5)
    x[::2] |= 1
    check(reductions(dtype, ["prod"], x.shape), ["prod"], x)


@pytest.mark.parametrize("dtype", ["f32", "f16", "bf16"])
def test_nan_wins_and_the_first_position_counts(dtype):
    x = np.random.default_rng(0).integers(-5, 5, (6, 200)).astype(DTYPES[dtype])
    x[0, [7, 150]], x[0, 3], x[1], x[2, 199] = np.nan, np.inf, -np.inf, np.inf
    kinds = ["max", "min", "argmax", "argmin"]
    check(reductions(dtype, kinds, x.shape), kinds, x)
    check(reductions(dtype, ["argmax"], (4, 200), over="@m, @n"), ["argmax"], x[2:], axis=None)


def test_narrow_sums_accumulate_in_f32():
    x = np.full((2, 4099), 1000, np.float16)
    check(reductions("f16", ["mean"], (2, "N")), ["mean"], x)


def test_any_all_and_counting():
    x = np.random.default_rng(0).random((4, 300)) < [[0], [0.01], [0.99], [1]]
    check(reductions("i1", ["any", "all"], x.shape), ["any", "all"], x)
    widen = "%wide = asc.castu %x : !asc.tensor<[@m, @n], i64>"
    check(reductions("i1", ["sum", "prod", "argmax"], (4, "N"), prologue=widen), ["sum", "prod", "argmax"], x)


@pytest.mark.parametrize("dtype", ["i8", "i64"])
def test_nothing_gives_the_identity(dtype):
    compiled = reductions(dtype, ["sum", "max", "min"], (2, "N"))
    limits = np.iinfo(DTYPES[dtype])
    assert [x.tolist() for x in compiled.run(np.zeros((2, 0), DTYPES[dtype]))] == [
        [0, 0],
        [limits.min] * 2,
        [limits.max] * 2,
    ]


def test_argmax_past_the_whole_numbers_of_f32():
    x = np.zeros((1, 2**24 + 8), np.float16)
    x[0, [2**24 + 1, 2**24 + 3]] = 1
    check(reductions("f16", ["argmax"], x.shape), ["argmax"], x)
