"""Printed sizes and constants have exactly the values that they had in Python."""

import random

import ml_dtypes
import numpy as np
import pytest
from built import Host, module_of

from ascfuse import backend, sim
from ascfuse.passes.lower.builder import Number
from ascfuse.sizes import FUNCTIONS, bounds, le, maximum, substitute, symbol


def random_size(rng, depth, let):
    if depth == 0:
        return rng.choice([*map(symbol, "ABC"), 0, 1, 3, 8, -5, 1000])
    a, b, c = (random_size(rng, rng.randrange(depth), let) for _ in range(3))
    kind = rng.choice([*FUNCTIONS, "add", "sub", "mul", "not", "and", "let"])
    if kind in ("floordiv", "ceildiv", "mod") and bounds(b)[0] < 0:
        b = maximum(b, 0)
    if kind in FUNCTIONS:
        return FUNCTIONS[kind](a, b, c) if kind == "select" else FUNCTIONS[kind](a, b)
    if kind == "let":
        return let(a)
    return {"add": a + b, "sub": a - b, "mul": a * b, "not": 1 - le(a, b), "and": le(a, b) * le(b, c)}[kind]


def test_sizes_keep_their_meaning(tmp_path):
    expected = [random_size(random.Random(seed), 4, lambda size: size) for seed in range(400)]

    def tiling(b):
        for seed in range(len(expected)):
            size = random_size(random.Random(seed), 4, lambda size: b.let("value", size))
            b.call("SetField", f"size{seed}", size)
            b.call("SetField", f"test{seed}", 0)
            with b.when(size):
                b.call("SetField", f"test{seed}", 1)

    (function,) = backend.emit(module_of(tiling=tiling))
    host = Host("f", function.files, tmp_path)
    rng = random.Random(0)
    for _ in range(25):
        dims = [rng.choice([0, 1, 2, 3, 7, 8, 9, 1000]) for _ in "ABC"]
        assert host.tile(*dims) is None
        values = [substitute(size, dict(zip("ABC", dims, strict=True))) for size in expected]
        assert host.fields[: 2 * len(values)] == [x for value in values for x in (value, value != 0)], dims


def test_products_of_small_numbers_do_not_overflow_an_int(tmp_path):
    a, b = (FUNCTIONS["select"](le(symbol(name), 5), 100_000, 1) for name in "AB")
    (function,) = backend.emit(module_of(tiling=lambda builder: builder.call("SetField", "x", a * b)))
    host = Host("f", function.files, tmp_path)
    assert (host.tile(1, 1, 1), host.fields[0]) == (None, 10**10)


FLOATS = [0.0, -0.0, np.inf, -np.inf, 0.1, -1 / 3, 1e-6, 65504.0, 65520.0, 3.4028235e38, 1e39, 1e-45, 6e-8, 1e-40, 2049]


@pytest.mark.parametrize(
    ("dtype", "type", "values"),
    [
        ("f32", np.float32, [*FLOATS, np.nan]),
        ("f16", np.float16, [*FLOATS, np.nan]),
        ("bf16", ml_dtypes.bfloat16, [*FLOATS, np.nan]),
        ("i32", np.int32, [-(2**31), 2**31 - 1, 2**32 - 1, 0]),
        ("i16", np.int16, [-(2**15), 2**15 - 1, 2**16 - 1, 0]),
    ],
)
def test_constants_are_exact(dtype, type, values):
    def kernel(b, address):
        tile = b.get(b.buffer("buffer", 64 * len(values)), dtype, "tile")
        for index, value in enumerate(values):
            b.call("Duplicate", tile[16 * index], Number(value, dtype), 16)
        b.sync("V", "MTE3")
        b.call("DataCopy", b.global_tensor("y", address, dtype), tile, 16 * len(values))

    (function,) = backend.emit(module_of(kernel, result_size=16 * len(values), dtype=dtype))
    (got,) = sim.run(sim.Source("f", function.files, [(np.dtype(type), 1)]), "910b1", [])
    with np.errstate(over="ignore"):
        assert got[::16].tobytes() == np.array(values).astype(type).tobytes()
