"""The imported graph computes what its input does."""

import json
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest
from xdsl.dialects.builtin import ModuleOp

import ascfuse
from ascfuse.frontend import make_context, parse
from ascfuse.passes.import_linalg import ConvertLinalgToAscPass
from ascfuse.reference import evaluate
from ascfuse.reference.scalars import numpy_type

HERE = Path(__file__).parent
WORKLOADS = HERE.parent / "workloads"
MLIR_OPT = shutil.which("mlir-opt-22")
needs_mlir = pytest.mark.skipif(not MLIR_OPT, reason="needs mlir-opt-22")


def function_in(text):
    return parse(text, "test.mlir").body.block.first_op


def imported(function):
    module = ModuleOp([function.clone()])
    ConvertLinalgToAscPass().apply(make_context(), module)
    module.verify()
    return module.body.block.first_op


def count(graph, name):
    return sum(op.name == f"asc.{name}" for op in graph.walk())


def drawn(function, shapes=None):
    """Small whole numbers. A dynamic size is 3."""
    types, numbers = function.function_type.inputs.data, np.random.default_rng(0)
    shapes = shapes or [[3 if size < 0 else size for size in getattr(x, "get_shape", tuple)()] for x in types]
    return [numbers.integers(1, 4, shape).astype(numpy_type(x)) for x, shape in zip(types, shapes, strict=True)]


def check(function, inputs=None, tolerance=0.0):
    graph, inputs = imported(function), inputs or drawn(function)
    for got, want in zip(evaluate(graph, inputs), evaluate(function, inputs), strict=True):
        np.testing.assert_allclose(got, want, tolerance, tolerance, strict=True)
    return graph


def upstream(path, *passes):
    return subprocess.run([MLIR_OPT, path, *passes], capture_output=True, text=True, check=True).stdout


def reduction(body, dtype="f32", second=None, size="?"):
    """Reduces the rows of %x. The body makes %r from %in and %acc, and with a second result, %p from %pos and %at."""
    types = [dtype, second] if second else [dtype]
    kept = [f"tensor<4x{type}>" for type in types]
    names = ["%init", "%start"][: len(types)]
    position = f"%i = linalg.index 1 : index\n%at = arith.index_cast %i : index to {second}" if second else ""
    return function_in(f"""
    func.func @f(%x: tensor<4x{size}x{dtype}>, {", ".join(map("{}: {}".format, names, kept))}) -> ({", ".join(kept)}) {{
      %0:{len(types)} = linalg.generic {{iterator_types = ["parallel", "reduction"],
          indexing_maps = [affine_map<(i, j) -> (i, j)>{", affine_map<(i, j) -> (i)>" * len(types)}]}}
          ins(%x : tensor<4x{size}x{dtype}>) outs({", ".join(names)} : {", ".join(kept)}) {{
      ^bb0(%in: {dtype}, %acc: {dtype}{f", %pos: {second}" if second else ""}):
        {position}
        {body}
        linalg.yield {"%r, %p" if second else "%r"} : {", ".join(types)}
      }} -> ({", ".join(kept)})
      return {"%0#0, %0#1" if second else "%0#0"} : {", ".join(kept)}
    }}""")


@pytest.mark.parametrize("length", [0, 1, 7])
@pytest.mark.parametrize("dtype", ["i1", "i8", "i32"])
@pytest.mark.parametrize("op", ["addi", "subi", "muli", "andi", "ori", "xori", "maxsi", "minsi", "maxui", "minui"])
def test_integer_combiners(op, dtype, length):
    function = reduction(f"%r = arith.{op} %acc, %in : {dtype}", dtype)
    numbers, low = np.random.default_rng(1), 0 if dtype == "i1" else -100
    own = numpy_type(function.function_type.inputs.data[0])
    check(function, [numbers.integers(low, 2 - low, shape).astype(own) for shape in ((4, length), (4,))])


NAN, INF = np.nan, np.inf
ROWS = np.array([[1, 3, 3, -2, -2], [NAN, 1, NAN, 2, 1], [NAN] * 5, [-INF, 0, INF, 0, -INF]], np.float32)


@pytest.mark.parametrize("init", [NAN, -INF, 2.0])
@pytest.mark.parametrize(
    "body",
    [
        *(f"%r = arith.{op} %in, %acc : f32" for op in ("addf", "mulf", "maximumf", "minimumf", "maxnumf", "minnumf")),
        "%c = arith.cmpf ogt, %in, %acc : f32\n%r = arith.select %c, %in, %acc : f32",
        "%r = math.fma %in, %in, %acc : f32",
        "%s = arith.addf %acc, %in : f32\n%r = arith.subf %s, %in : f32",
        "%n = arith.negf %in : f32\n%s = arith.maximumf %acc, %in : f32\n%r = arith.maximumf %s, %n : f32",
    ],
)
def test_float_combiners(body, init):
    check(reduction(body), [ROWS, np.full(4, init, np.float32)])


@pytest.mark.parametrize("length", [0, 5])
@pytest.mark.parametrize("init", [-INF, INF, 1.0])
@pytest.mark.parametrize("predicate", ["ogt", "oge", "olt", "ole"])
def test_positions_follow_the_tie_rule(predicate, init, length):
    body = f"""%c = arith.cmpf {predicate}, %in, %acc : f32
               %r = arith.select %c, %in, %acc : f32
               %p = arith.select %c, %at, %pos : i32"""
    check(reduction(body, second="i32"), [ROWS[:, :length], np.full(4, init, np.float32), np.full(4, -1, np.int32)])


@pytest.mark.parametrize(
    ("op", "shapes", "steps", "kind"),
    [
        ("conv_2d_nchw_fchw", ("?x3x9x8", "4x3x3x2", "?x4x3x4"), (2, 2, 1), "conv2d"),
        ("conv_2d_nhwc_hwcf", ("1x5x5x1", "3x3x1x4", "1x1x1x4"), (2, 1, 2), "conv2d"),
        ("conv_2d_nhwc_fhwc", ("2x5x5x3", "4x1x3x3", "2x5x3x4"), (2, 1, 1), "conv2d"),
        ("conv_2d_ngchw_gfchw", ("2x2x3x5x5", "2x4x3x3x3", "2x2x4x3x3"), (2, 1, 1), "conv2d"),
        ("conv_2d_nchw_fchw", ("2x3x5x5", "4x3x1x1", "2x4x5x5"), (2, 1, 1), "matmul"),
        ("conv_1d_ncw_fcw", ("2x3x9", "4x3x3", "2x4x4"), (1, 2, 1), "matmul"),
        ("conv_3d_ndhwc_dhwcf", ("1x4x4x4x2", "2x2x2x2x3", "1x3x3x3x3"), (3, 1, 1), "matmul"),
        ("depthwise_conv_2d_nhwc_hwc", ("2x5x5x3", "3x3x3", "2x3x3x3"), (2, 1, 1), "reduce"),
        ("matvec", ("3x4", "4", "3"), None, "matmul"),
        ("batch_reduce_matmul", ("2x3x4", "2x4x5", "3x5"), None, "matmul"),
    ],
)
def test_products(op, shapes, steps, kind):
    x, w, y = (f"tensor<{shape}x{type}>" for shape, type in zip(shapes, ("f16", "f16", "f32"), strict=True))
    window = "{{strides = dense<{1}> : tensor<{0}xi64>, dilations = dense<{2}> : tensor<{0}xi64>}}"
    function = function_in(f"""func.func @f(%x: {x}, %w: {w}, %y: {y}) -> {y} {{
      %0 = linalg.{op} {window.format(*steps) if steps else ""} ins(%x, %w : {x}, {w}) outs(%y : {y}) -> {y}
      return %0 : {y}
    }}""")
    assert count(check(function), kind) == 1


@pytest.mark.parametrize("dtype", ["f32", "i32"])
def test_every_comparison(dtype):
    floats = "false oeq ogt oge olt ole one ord ueq ugt uge ult ule une uno true"
    values = np.array([NAN, -1, 0, 2] if dtype == "f32" else [-5, -1, 0, 2], "float32" if dtype == "f32" else "int32")
    for predicate in (floats if dtype == "f32" else "eq ne slt sle sgt sge ult ule ugt uge").split():
        function = function_in(f"""func.func @f(%a: tensor<16x{dtype}>, %b: tensor<16x{dtype}>) -> tensor<16xi1> {{
          %e = tensor.empty() : tensor<16xi1>
          %0 = linalg.map ins(%a, %b : tensor<16x{dtype}>, tensor<16x{dtype}>) outs(%e : tensor<16xi1>)
            (%x: {dtype}, %y: {dtype}, %out: i1) {{
              %c = arith.cmp{dtype[0]} {predicate}, %x, %y : {dtype}
              linalg.yield %c : i1
            }}
          return %0 : tensor<16xi1>
        }}""")
        check(function, [np.repeat(values, 4), np.tile(values, 4)])


@pytest.mark.parametrize(
    "op", ["divsi", "remsi", "floordivsi", "ceildivsi", "divui", "minsi", "maxui", "shrsi", "xori"]
)
def test_arithmetic_on_sizes_that_may_be_negative(op):
    function = function_in(f"""func.func @f(%x: tensor<?xf32>) -> i64 {{
      %c0 = arith.constant 0 : index
      %c3 = arith.constant 3 : i64
      %dim = tensor.dim %x, %c0 : tensor<?xf32>
      %n = arith.index_cast %dim : index to i64
      %less = arith.subi %n, %c3 : i64
      %0 = arith.{op} %less, %c3 : i64
      return %0 : i64
    }}""")
    for size in range(8):
        if op == "divui" and size < 3:  # the quotient may be a shape, as a convolution's is, so the host checks it
            with pytest.raises(ascfuse.Error, match="divided as unsigned cannot be negative"):
                check(function, [np.zeros(size, np.float32)])
        else:
            check(function, [np.zeros(size, np.float32)])


def test_slices_at_offsets_from_data():
    function = function_in("""func.func @f(%x: tensor<9xf32>, %at: index, %to: index) -> tensor<9xf32> {
      %0 = tensor.extract_slice %x[%at] [3] [2] : tensor<9xf32> to tensor<3xf32>
      %1 = tensor.insert_slice %0 into %x[%to] [3] [1] : tensor<3xf32> into tensor<9xf32>
      return %1 : tensor<9xf32>
    }""")
    check(function, [np.arange(9, dtype=np.float32), np.array(1), np.array(6)])


@pytest.mark.parametrize(
    ("step", "steps"),
    [
        ("%new = math.exp %old : T", 10_000),
        ("%a = math.exp %old : T\n%b = math.absf %old : T\n%new = arith.addf %a, %b : T", 200),
        (
            "%a = linalg.transpose ins(%old : T) outs(%old : T) permutation = [1, 0]\n%new = arith.addf %a, %old : T",
            200,
        ),
    ],
)
def test_graphs_grow_in_step_with_programs(step, steps):
    body = "\n".join(
        step.replace("%old", f"%v{i}").replace("%new", f"%v{i + 1}").replace("%a", f"%a{i}").replace("%b", f"%b{i}")
        for i in range(steps)
    )
    text = f"func.func @f(%v0: T) -> T {{\n{body}\nreturn %v{steps} : T\n}}".replace("T", "tensor<8x8xf32>")
    assert steps < len(imported(function_in(text)).body.block.ops) < 20 * steps


@needs_mlir
def test_tosa_lowering():
    passes = "tosa-to-linalg-named,tosa-to-linalg,tosa-to-arith{include-apply-rescale=true},tosa-to-tensor"
    text = upstream(HERE / "tosa.mlir", f"--pass-pipeline=builtin.module(func.func({passes}),canonicalize)")
    graphs = {function.sym_name.data: check(function, tolerance=1e-5) for function in parse(text, "tosa.mlir").ops}
    assert [count(graphs["qconv"], name) for name in ("conv2d", "concat")] == [1, 0]
    assert count(graphs["softmax"], "load") == 2


@needs_mlir
@pytest.mark.parametrize("name", ["batch_norm_relu", "cross_entropy", "gpt2_block", "layer_norm_backward", "var_last"])
@pytest.mark.parametrize("first", ["--canonicalize", "--linalg-generalize-named-ops", "--linalg-fold-unit-extent-dims"])
def test_fused_bodies(name, first):
    path = WORKLOADS / name / "dynamic.mlir"
    function = function_in(upstream(path, first, "--linalg-fuse-elementwise-ops", "--canonicalize"))
    shapes = [x["shape"] for x in json.loads((WORKLOADS / name / "case.json").read_text())["small"]["inputs"]]
    graph = check(function, drawn(function, shapes), tolerance=1e-2)
    assert count(graph, "matmul") == count(imported(function_in(path.read_text())), "matmul")
