"""Matrix products on the simulator, against NumPy."""

import numpy as np
import pytest
from graphs import Graph

import ascfuse


def product(sizes, equation, dtype="f16", result="f16", **options):
    graph = Graph(**sizes)
    operands, kept = equation.split("->")
    a_axes, b_axes = operands.split(",")
    a, b = graph.load("a", a_axes, dtype), graph.load("b", b_axes, dtype)
    over = ", ".join(f"@{axis}" for axis in a_axes if axis not in kept)
    graph.store("c", f"matmul %a, %b over [{over}]", kept, result)
    return graph, graph.check(np.einsum(equation, a, b, optimize=True), **options)


@pytest.mark.parametrize("equation", ["mk,kn->mn", "mk,nk->mn", "km,kn->mn", "km,nk->nm"])
@pytest.mark.parametrize("dtype, result", [("f16", "f16"), ("bf16", "bf16"), ("f32", "f32"), ("i8", "i32")])
def test_types_and_orientations(equation, dtype, result):
    sizes = {"m": 150, "n": 77, "k": 583}
    graph, program = product(sizes, equation, dtype, result, tiles="mt=128,nt=64,kt=256")
    assert len(graph.profile(program).kernels) == 1


@pytest.mark.parametrize(
    "sizes, equation",
    [
        ({"m": 1, "n": 300, "k": 131}, "mk,nk->mn"),
        ({"m": 300, "k": 131}, "mk,k->m"),
        ({"m": 17, "n": 1, "k": 40}, "km,kn->mn"),
        ({"m": 2, "n": 3, "k": 70001}, "mk,nk->mn"),
        ({"m": 3, "n": 65600, "k": 3}, "mk,kn->mn"),
        ({"m": 20, "n": 30, "k": 0}, "mk,kn->mn"),
        ({"m": 20, "n": 30, "k": 1}, "mk,kn->mn"),
        ({"m": 0, "n": 30, "k": 9}, "mk,kn->mn"),
        ({"b": 5, "k": 99}, "bk,bk->b"),
        ({"b": 3, "m": 37, "n": 53, "k": 67}, "bmk,bnk->bmn"),
        ({"b": 3, "m": 37, "n": 53, "k": 67}, "mk,bkn->bmn"),
        ({"b": 2, "s": 37, "h": 5, "d": 32, "k": 67}, "bsk,hdk->bhsd"),
        ({"b": 2, "s": 37, "h": 3, "d": 20, "k": 67}, "bsk,khd->bhsd"),
        ({"b": 2, "s": 37, "h": 3, "d": 20, "n": 67}, "bhsd,nhd->bsn"),
        ({"b": 2, "s": 19, "t": 23, "g": 2, "h": 3, "d": 18}, "bsghd,btgd->bghst"),
        ({"b": 3, "m": 21, "n": 19, "k": 40}, "mkb,knb->mnb"),
        ({"m": 21, "n": 19, "j": 5, "k": 7}, "mjk,nkj->mn"),
    ],
    ids=lambda x: x if isinstance(x, str) else "-".join(map(str, x.values())),
)
def test_shapes_and_layouts(sizes, equation):
    product(sizes, equation)


@pytest.mark.parametrize("tiles", ["mt=16,nt=32,kt=32", "mt=16,nt=32,kt=128", "mt=16,nt=256,kt=64"])
def test_cores_take_many_tiles(tiles):
    product({"b": 2, "m": 333, "n": 270, "k": 100}, "bmk,bkn->bmn", tiles=tiles)


def test_bands_when_no_panel_fits_in_l1():
    product({"m": 170, "n": 600, "k": 1100}, "mk,nk->mn", tiles="mt=16,nt=256")


def test_a_panel_that_fits_is_loaded_once_by_each_core():
    sizes = {"m": 24 * 8 * 16, "n": 128, "k": 256}
    graph, program = product(sizes, "mk,nk->mn", tiles="mt=16,nt=128,kt=64")
    assert graph.profile(program).gm_bytes == 2 * (sizes["m"] * (256 + 128) + 24 * 128 * 256)


@pytest.mark.parametrize(
    "equation, dtype, result", [("mk,nk->mn", "f16", "f16"), ("km,kn->mn", "f32", "f32"), ("km,kn->mn", "i8", "i32")]
)
def test_dynamic_sizes(equation, dtype, result):
    graph, program = product({"M": 77, "N": 93, "K": 131}, equation, dtype, result)
    for m, n, k in [(1, 1, 1), (700, 530, 300), (5, 40, 0), (0, 4, 4), (2, 3, 66000)]:
        sizes = {"m": m, "n": n, "k": k}
        a, b = (graph.random.integers(-2, 3, [sizes[x] for x in axes]) for axes in equation[:5].split(","))
        (c,) = program.run(a.astype(graph.inputs[0].dtype), b.astype(graph.inputs[0].dtype))
        np.testing.assert_array_equal(c, np.einsum(equation, a, b, optimize=True))


@pytest.mark.parametrize("offset", [False, True], ids=["", "Offset"])
@pytest.mark.parametrize("bias", [False, True], ids=["", "Bias"])
@pytest.mark.parametrize("batch", ["", "b"], ids=["MatMul", "BatchMatMul"])
def test_autofuse_variants(batch, bias, offset):
    graph = Graph(b=2, m=21, n=45, k=70)
    x, w = graph.load("x", batch + "mk", "i8"), graph.load("w", batch + "kn", "i8")
    row = graph.load("bias", "n", "i32") if bias else 0
    zero = graph.load("zero", "n", "i8") if offset else 0
    operands, flags = ", %bias" * bias + ", %zero" * offset, " bias" * bias + " weight_offset" * offset
    graph.store("y", f"matmul %x, %w{operands} over [@k]{flags}", batch + "mn", "i32")
    graph.check(x @ (w - zero) + row)


def test_input_and_weight_offsets_with_relu():
    graph = Graph(m=21, n=45, k=70)
    x, w, zero = graph.load("x", "mk", "i8"), graph.load("w", "kn", "i8"), graph.load("zero", "", "i32")
    graph.op("offset", "constant <-7>", "", "i8")
    graph.store("y", "matmul %x, %w, %zero, %offset over [@k] weight_offset input_offset relu", "mn", "i32")
    graph.check(np.maximum((x + 7) @ (w - zero), 0))


@pytest.mark.parametrize("sizes", [{"k": 300}, {"K": 0}])
@pytest.mark.parametrize("dtype, bias", [("f16", "f16"), ("bf16", "f32"), ("f32", "f32")])
def test_bias_relu_and_rounding_stay_on_the_cube(dtype, bias, sizes):
    graph = Graph(m=700, n=300, **sizes)
    x, w, row = graph.load("x", "mk", dtype), graph.load("w", "nk", dtype), graph.load("bias", "n", bias)
    graph.store("y", "matmul %x, %w, %bias over [@k] bias relu", "mn", dtype)
    program = graph.check(np.maximum(x @ w.T + row, 0))
    assert "CrossCoreWaitFlag" not in program.files["test.asc"] and len(graph.profile(program).kernels) == 1


def test_hf32_is_off_unless_asked_for():
    errors = []
    for flag in ("", " hf32"):
        graph = Graph(m=20, n=20, k=64)
        graph.load("x", "mk", "f32"), graph.load("w", "kn", "f32")
        graph.store("y", f"matmul %x, %w over [@k]{flag}", "mn", "f32")
        x, w = (graph.random.uniform(1, 2, x.shape).astype(np.float32) for x in graph.inputs)
        (y,) = ascfuse.compile(str(graph)).run(x, w)
        errors.append(np.abs(y / (x.astype(np.float64) @ w) - 1).max())
    assert errors[0] < 1e-6 < errors[1] < 1e-3


def test_types_that_the_cube_lacks_run_on_the_vector_cores():
    product({"m": 9, "n": 21, "k": 33}, "mk,kn->mn", "i32", "i32")


@pytest.mark.parametrize(
    "sizes, options",
    [
        ({"m": 37, "n": 53}, {}),
        ({"m": 1, "n": 300}, {}),
        ({"m": 700, "n": 200}, {"tiles": "mt=32,nt=32"}),
        ({"m": 300, "n": 300}, {"tiles": "mt=128,nt=256"}),
        ({"M": 333, "N": 77}, {}),
    ],
)
def test_epilogue_with_its_own_loads_and_stores(sizes, options):
    graph = Graph(b=2, k=40, **sizes)
    x, w = graph.load("x", "bmk", "f16"), graph.load("w", "bkn", "f16")
    scale, residual = graph.load("scale", "m", "f32"), graph.load("residual", "bmn", "f32")
    graph.op("p", "matmul %x, %w over [@k]", "bmn", "f32")
    graph.store("scaled", "mul %p, %scale", "bmn", "f32")
    graph.store("sum", "add %scaled, %residual", "bnm", "f32")
    scaled = x @ w * scale[:, None]
    program = graph.check(scaled, (scaled + residual).transpose(0, 2, 1), **options)
    assert len(graph.profile(program).kernels) == 1


def test_a_rounding_that_the_user_wrote_is_kept():
    graph = Graph(m=20, n=30, k=900)
    x, w, row = graph.load("x", "mk", "bf16"), graph.load("w", "kn", "bf16"), graph.load("bias", "n", "f32")
    graph.op("p", "matmul %x, %w over [@k]", "mn", "bf16")
    graph.op("wide", "cast %p", "mn", "f32")
    graph.store("y", "add %wide, %bias", "mn", "f32")
    graph.check((x @ w).astype(graph.inputs[0].dtype).astype(np.float64) + row)
