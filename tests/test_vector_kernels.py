"""Each way in which the planner moves and reduces data, scheduled by hand and run against NumPy."""

import re

import numpy as np
import pytest

import ascfuse
from ascfuse.dialects.asc.numerics import DTYPES


def graph(signature, axes, body, loops, vectorized, cores="", sizes=None):
    """A scheduled graph from shorthand: `f32[m n]` is a tensor and `f32(M, N)` a buffer.

    An axis in both `loops` and `vectorized` is tiled, by `m=8` if that is how `vectorized` names it. The loops in
    `cores` are dealt. `sizes` replaces symbols by numbers.
    """
    lines = [f"asc.axis @{name} original size <{size}>" for name, size in axes.items()]
    given = dict((item + "=").split("=")[:2] for item in vectorized.split())
    order, layout = loops.split(), list(given)
    for axis in [axis for axis in order if axis in given]:
        lines.append(f"asc.axis @{axis}T tile_outer of [@{axis}]")
        lines.append(f"asc.axis @{axis}t tile_inner of [@{axis}]" + (f" size <{given[axis]}>" if given[axis] else ""))
        order[order.index(axis)], layout[layout.index(axis)] = f"{axis}T", f"{axis}t"

    def listed(names):
        return "[" + ", ".join(f"@{name}" for name in names) + "]"

    if dealt := [axis + "T" * (axis in given) for axis in cores.split()]:
        parent = "".join(dealt)
        lines += [f"asc.axis @{parent} merged of {listed(dealt)}"] * (len(dealt) > 1)
        lines += [f"asc.axis @B block_outer of [@{parent}]", f"asc.axis @b block_inner of [@{parent}]"]
        order[order.index(dealt[0]) : order.index(dealt[-1]) + 1] = ["B", "b"]
    text = f"""asc.graph @f{signature} {{ asc.kernel @k {{
        asc.template @t loops {listed(order)} vectorized {listed(layout)} {{ {" ".join(lines)} {body} }} }} }}"""
    text = re.sub(r"\b(b?[fi]\d+)\(([^)]*)\)", r"!asc.buffer<[\2], \1>", text)
    text = re.sub(r"\b(b?[fi]\d+)\[([a-z ]*)\]", lambda m: f"!asc.tensor<{listed(m[2].split())}, {m[1]}>", text)
    return re.sub(r"\b[A-Z]\b(?<!@B)", lambda m: str((sizes or {}).get(m[0], m[0])), text)


def data(dtype, *shape):
    """Small whole numbers, so that every result is exact."""
    values = np.random.default_rng(len(shape)).integers(-100, 100, shape)
    return (values * (2**33 + 1) if dtype == "i64" else values).astype(DTYPES[dtype])


def check(text, inputs, *wanted):
    for got, want in zip(ascfuse.compile(text).run(*inputs), wanted, strict=True):
        np.testing.assert_array_equal(got, np.asarray(want).astype(got.dtype))


def both(test):
    return pytest.mark.parametrize("static", [True, False], ids=["static", "dynamic"])(test)


MATRIX = {"m": "M", "n": "N"}


@both
@pytest.mark.parametrize(
    ("loops", "vectorized", "cores"),
    [("m", "m n", "m"), ("m n", "n=64", "m n"), ("n m", "m=300 n=8", "m"), ("m n", "n=5 m=24", "n")],
)
def test_broadcasts(static, loops, vectorized, cores):
    body = """
        %x = asc.load %xs strides <N, 1> : f32[m n]
        %r = asc.load %rs strides <1> : f32[m]
        %c = asc.load %cs strides <1> : f32[n]
        %0 = asc.sub %r, %x : f32[m n]
        %1 = asc.mul %0, %c : f32[m n]
        %2 = asc.add %1, %r : f32[m n]
        asc.store %2, %ys strides <N, 1>
        %3 = asc.add %r, %r : f32[m]
        asc.store %3, %zs strides <1>"""
    signature = "(%xs: f32(M, N), %rs: f32(M), %cs: f32(N)) -> (%ys: f32(M, N), %zs: f32(M))"
    text = graph(signature, MATRIX, body, loops, vectorized, cores, {"M": 311, "N": 131} if static else None)
    x, r, c = data("f32", 311, 131), data("f32", 311), data("f32", 131)
    check(text, [x, r, c], (r[:, None] - x) * c + r[:, None], 2 * r)


@both
@pytest.mark.parametrize(("kind", "dtype"), [("sum", "f32"), ("max", "f16"), ("min", "i32"), ("max", "i16")])
@pytest.mark.parametrize(
    ("loops", "vectorized", "cores"),
    [("m", "m n", "m"), ("m n", "m=3 n=192", "m"), ("m n", "m=40 n=64", "n"), ("n m", "n m", "m"), ("m n", "", "n")],
)
def test_reductions(static, kind, dtype, loops, vectorized, cores):
    """Rows and the whole at once: one of them is split across the cores."""
    rows, columns = (5, 7) if not vectorized else (70, 1088 if dtype == "f32" else 333)
    body = f"""
        %x = asc.load %xs strides <N, 1> : {dtype}[m n]
        %0 = asc.reduce {kind} %x over [@n] : {dtype}[m]
        asc.store %0, %ys strides <1>
        %1 = asc.reduce {kind} %x over [@m] : {dtype}[n]
        asc.store %1, %zs strides <1>
        %2 = asc.reduce {kind} %x over [@m, @n] : {dtype}[]
        asc.store %2, %ws strides <>"""
    signature = f"(%xs: {dtype}(M, N)) -> (%ys: {dtype}(M), %zs: {dtype}(N), %ws: {dtype}())"
    text = graph(signature, MATRIX, body, loops, vectorized, cores, {"M": rows, "N": columns} if static else None)
    x = data(dtype, rows, columns)
    check(text, [x], *(getattr(x, kind)(axis) for axis in (1, 0, None)))


VIEWS = {
    "transposed": ("<1, N> ", "N, M", lambda x: x.T),
    "flipped": ("<-N, -1> offset <M * N - 1>", "M, N", lambda x: x[::-1, ::-1]),
    "upside down": ("<-N, 1> offset <M * N - N>", "M, N", lambda x: x[::-1]),
    "stepped": ("<N, 3> offset <1>", "M, floordiv(N, 3)", lambda x: x[:, 1::3][:, : x.shape[1] // 3]),
    "first column": ("<N, 0>", "M, 5", lambda x: x[:, [0] * 5]),
}


@pytest.mark.parametrize("view", VIEWS)
@pytest.mark.parametrize(
    ("dtype", "vectorized", "static"),
    [("f32", "m n", False), ("bf16", "m=32 n=48", True), ("i8", "n=7 m=50", True), ("i64", "m=9 n=21", False)],
)
def test_views(view, dtype, vectorized, static):
    strides, shape, reference = VIEWS[view]
    rows, columns = shape.split(", ", 1)
    body = f"%x = asc.load %xs strides {strides} : {dtype}[m n]  asc.store %x, %ys strides <{columns}, 1>"
    signature = f"(%xs: {dtype}(M, N)) -> (%ys: {dtype}[[{shape}]])"
    text = graph(
        signature, {"m": rows, "n": columns}, body, "m n", vectorized, "m n", {"M": 77, "N": 131} if static else None
    )
    text = re.sub(r"(\w+)\[\[(.*?)\]\]", r"!asc.buffer<[\2], \1>", text)
    x = data(dtype, 77, 131)
    check(text, [x], reference(x))


@pytest.mark.parametrize("vectorized", ["m n", "n m"])
@pytest.mark.parametrize("dtype", ["f16", "i8"])
def test_narrow_rows_are_copied_densely(dtype, vectorized):
    body = f"%x = asc.load %xs strides <3, 1> : {dtype}[m n]  asc.store %x, %ys strides <3, 1>"
    text = graph(f"(%xs: {dtype}(M, 3)) -> (%ys: {dtype}(M, 3))", {"m": "M", "n": 3}, body, "m", vectorized, "m")
    x = data(dtype, 20011, 3)
    check(text, [x], x)


@both
@pytest.mark.parametrize(("dtype", "left"), [("f32", 8), ("f32", 13), ("i8", 5), ("i64", 3)])
@pytest.mark.parametrize("vectorized", ["m p q n o", "p q n o m"])
def test_concat_and_split(static, dtype, left, vectorized):
    body = f"""
        %x = asc.load %xs strides <P, 1> : {dtype}[m p]
        %c = asc.constant <7> : {dtype}[]
        %0 = asc.concat %x, %c, %x along [@p, @q, @p] into [@n] : {dtype}[m n]
        asc.store %0, %ys strides <2 * P + 8, 1>
        %1 = asc.split %0 along [@n] into [@o] offset <P> : {dtype}[m o]
        asc.store %1, %zs strides <9, 1>"""
    signature = f"(%xs: {dtype}(M, P)) -> (%ys: {dtype}(M, 2 * P + 8), %zs: {dtype}(M, 9))"
    axes = {"m": "M", "p": "P", "q": 8, "n": "2 * P + 8", "o": 9}
    text = graph(signature, axes, body, "m", vectorized, "m", {"M": 77, "P": left} if static else None)
    x = data(dtype, 77, left)
    joined = np.concatenate([x, np.full((77, 8), 7, x.dtype), x], 1)
    check(text, [x], joined, joined[:, left : left + 9])


def gather_graph(dtype, mode, computed):
    index = "%j = asc.add %i, %i : i32[m k]" if computed else ""
    integer = "i32" if computed else "i64"
    body = f"""
        %i = asc.load %is strides <K, 1> : {integer}[m k] {index}
        %0 = asc.gather %xs, {"%j" if computed else "%i"} steps <1> bounds <N> strides <N, 0> {mode} : {dtype}[m k]
        asc.store %0, %ys strides <K, 1>"""
    signature = f"(%xs: {dtype}(M, N), %is: {integer}(M, K)) -> (%ys: {dtype}(M, K))"
    return graph(signature, {"m": "M", "k": "K"}, body, "m", "m k", "m")


@pytest.mark.parametrize("mode", ["resident", ""])
@pytest.mark.parametrize(("dtype", "computed"), [("f32", False), ("f16", True), ("i8", False), ("i64", True)])
def test_gather(dtype, mode, computed):
    program = ascfuse.compile(gather_graph(dtype, mode, computed))
    x, index = data(dtype, 21, 131), np.abs(data("i32", 21, 11)).astype(np.int32 if computed else np.int64) % 65
    np.testing.assert_array_equal(program.run(x, index)[0], np.take_along_axis(x, index * (1 + computed), 1))
    for wrong in (-1, 131, *([] if computed else [2**32])):
        index[20, 10] = wrong
        with pytest.raises(ascfuse.Error, match="Trap"):
            program.run(x, index)


def test_softmax_stages_across_cores():
    """Two barriers in each turn of an outer loop, with the results used by every core."""
    body = """
        %x = asc.load %xs strides <N, 1> : f32[m n]
        %0 = asc.reduce max %x over [@n] : f32[m]
        %1 = asc.sub %x, %0 : f32[m n]
        %2 = asc.reduce sum %1 over [@n] : f32[m]
        %i = asc.index : f32[n]
        %3 = asc.add %1, %2 : f32[m n]
        %4 = asc.add %3, %i : f32[m n]
        asc.store %4, %ys strides <N, 1>"""
    program = ascfuse.compile(graph("(%xs: f32(M, N)) -> (%ys: f32(M, N))", MATRIX, body, "m n", "m=2 n", "n"))
    for shape in ((5, 20011), (1, 1), (0, 9), (3, 0)):
        x = data("f32", *shape)
        shifted = x - x.max(1, keepdims=True, initial=-np.inf)
        np.testing.assert_array_equal(program.run(x)[0], shifted + shifted.sum(1, keepdims=True) + np.arange(shape[1]))


def test_exchange_needs_no_event_id_when_input_buffers_hold_all_eight():
    body = """
        %x = asc.load %xs strides <N, 1> queue <vecin, depth 1, buffers 8> : f32[m n]
        %0 = asc.reduce sum %x over [@m] : f32[n]
        %1 = asc.reduce max %x over [@m] : f32[n]
        asc.store %0, %ys strides <1>
        asc.store %1, %zs strides <1>"""
    signature = "(%xs: f32(M, N)) -> (%ys: f32(N), %zs: f32(N))"
    x = data("f32", 4000, 40)
    check(graph(signature, MATRIX, body, "m", "m=4 n", "m", {"M": 4000, "N": 40}), [x], x.sum(0), x.max(0))
