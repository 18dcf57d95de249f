"""The reference, and so the table of named ops, against upstream MLIR's own execution of the same text."""

import re
import subprocess
from pathlib import Path

import numpy as np
import pytest
from xdsl.dialects.builtin import IntegerType, TensorType

from ascfuse.frontend import parse
from ascfuse.reference import draw, evaluate
from ascfuse.reference.scalars import numpy_type

LLVM = Path("/usr/lib/llvm-22")
pytestmark = pytest.mark.skipif(not (LLVM / "bin/mlir-runner").exists(), reason="needs Debian's mlir-22-tools")

TESTS = Path(__file__).parent.parent
TO_LLVM = """
    --convert-elementwise-to-linalg --convert-tensor-to-linalg --one-shot-bufferize=bufferize-function-boundaries
    --convert-linalg-to-loops --expand-strided-metadata --lower-affine
    --arith-expand --convert-math-to-funcs=convert-ctlz --convert-scf-to-cf
    --convert-math-to-llvm --convert-math-to-libm --convert-to-llvm --reconcile-unrealized-casts
""".split()


def constant(name, array, type):
    if not isinstance(type, TensorType):
        return f"{name} = arith.constant {array.item()} : {type}"
    static = TensorType(type.element_type, array.shape)
    values = str(array.tolist()).lower() if array.dtype == bool else f'"0x{array.tobytes().hex()}"'
    dense = f"{name}_static = arith.constant dense<{values if array.size else ''}> : {static}"
    return f"{dense}\n{name} = tensor.cast {name}_static : {static} to {type}"


def upstream_results(text, function, inputs):
    """Calls the function from a `main` that prints the bits of its results, as i64."""
    arguments, results = function.function_type.inputs.data, function.function_type.outputs.data
    lines = [constant(f"%a{i}", *pair) for i, pair in enumerate(zip(inputs, arguments, strict=True))]
    call = f"@{function.sym_name.data}({', '.join(f'%a{i}' for i in range(len(inputs)))})"
    lines.append(f"%r:{len(results)} = call {call} : {function.function_type}")
    for i, type in enumerate(results):
        bits, wide = (TensorType(IntegerType(n), type.shape) for n in (type.element_type.bitwidth, 64))
        lines += [
            f"%b{i} = arith.bitcast %r#{i} : {type} to {bits}",
            f"%w{i} = arith.{'bitcast' if bits == wide else 'extui'} %b{i} : {bits} to {wide}",
            f"%u{i} = tensor.cast %w{i} : {wide} to tensor<*xi64>",
            f"call @printMemrefI64(%u{i}) : (tensor<*xi64>) -> ()",
        ]
    main = "\n".join(["func.func private @printMemrefI64(tensor<*xi64>)", "func.func @main() {", *lines, "return }"])
    libraries = ",".join(str(next(LLVM.glob(f"lib/libmlir_{name}_utils.so*"))) for name in ("runner", "c_runner"))
    lowered = run([LLVM / "bin/mlir-opt", *TO_LLVM], f"{text}\n{main}")
    printed = run([LLVM / "bin/mlir-runner", "--entry-point-result=void", f"--shared-libs={libraries}"], lowered)
    return [read_memref(*pair) for pair in zip(printed.split("Unranked Memref")[1:], results, strict=True)]


def read_memref(printed, type):
    parts = re.search(r"(?s)sizes = (\[.*?\]).*data =(.*)", printed).groups()
    shape, bits = (np.array(re.findall(r"-?\d+", part), np.int64) for part in parts)
    bits = bits[: shape.prod()]  # an empty memref is printed with stray numbers
    return bits.astype(f"i{numpy_type(type).itemsize}").view(numpy_type(type)).reshape(shape)


def run(command, text):
    return subprocess.run(command, input=text, stdout=subprocess.PIPE, text=True, check=True).stdout


def check(text):
    function = parse(text).body.block.first_op
    shapes = [type.get_shape() if isinstance(type, TensorType) else () for type in function.function_type.inputs]
    inputs = draw(list(zip(shapes, map(numpy_type, function.function_type.inputs), strict=True)), 0, seed=0)
    for ours, theirs in zip(evaluate(function, inputs), upstream_results(text, function, inputs), strict=True):
        tolerance = {"rtol": 1e-4, "atol": 1e-4} if ours.dtype.kind == "f" else {"rtol": 0}
        np.testing.assert_allclose(ours, theirs, **tolerance)


NAMED = {
    match[1]: match[0]
    for match in re.finditer(
        r"(?ms)^func.func @(\w+).*?^\}", (TESTS / "filecheck/dialects/linalg/named_ops.mlir").read_text()
    )
    if match[1] != "softmax"  # upstream has no pass that lowers it
}


@pytest.mark.parametrize("name", NAMED)
def test_named_op(name):
    check(NAMED[name])


def scalar_ops(element, bodies):
    """A function with one result for each body, which computes `%r` from `%x` and `%y`."""
    tensor = f"tensor<64x{element}>"
    maps = [
        f"%{i} = linalg.map ins(%xs, %ys : {tensor}, {tensor}) outs(%empty : {tensor}) "
        f"(%x: {element}, %y: {element}, %unused: {element}) {{ {body} linalg.yield %r : {element} }}"
        for i, body in enumerate(bodies)
    ]
    types, values = ", ".join([tensor] * len(maps)), ", ".join(f"%{i}" for i in range(len(maps)))
    header = f"func.func @ops(%xs: {tensor}, %ys: {tensor}) -> ({types}) {{ %empty = tensor.empty() : {tensor}"
    return "\n".join([header, *maps, f"return {values} : {types} }}"])


def test_float_ops():
    unary = "absf acos asinh cbrt ceil cos erf erfc exp exp2 expm1 floor log log1p round roundeven rsqrt tanh trunc"
    binary = "arith.remf arith.maximumf arith.minnumf math.atan2 math.powf"
    nan = "%l = math.log %x : f32"
    bodies = [
        *(f"%r = math.{name} %x : f32" for name in unary.split()),
        *(f"{nan} %r = {name} %l, %y : f32" for name in binary.split()),
        *(
            f"{nan} %c = arith.cmpf {predicate}, %l, %y : f32 %r = arith.uitofp %c : i1 to f32"
            for predicate in "false oeq ogt ole one ord ueq uge ult une uno true".split()
        ),
        "%r = math.copysign %x, %y : f32",
        "%i = arith.fptosi %x : f32 to i8 %r = arith.sitofp %i : i8 to f32",
    ]
    check(scalar_ops("f32", bodies))


def test_integer_ops():
    binary = "muli divsi divui floordivsi ceildivsi ceildivui remsi remui maxui minsi andi xori"
    small = "%seven = arith.constant 7 : i16 %s = arith.andi %y, %seven : i16"
    bodies = [
        *(f"%r = arith.{name} %x, %y : i16" for name in binary.split()),
        *(f"{small} %r = {name} %x, %s : i16" for name in ("arith.shli", "arith.shrsi", "arith.shrui", "math.ipowi")),
        *(f"%r = math.{name} %x : i16" for name in ("absi", "ctlz", "cttz", "ctpop")),
        *(f"%low, %r = arith.{name}_extended %x, %y : i16" for name in ("mulsi", "mului")),
        *(f"%c = arith.cmpi {p}, %x, %y : i16 %r = arith.extsi %c : i1 to i16" for p in ("ne", "slt", "ult", "uge")),
        "%b = arith.trunci %x : i16 to i1 %r = arith.extui %b : i1 to i16",
    ]
    check(scalar_ops("i16", bodies))
