"""Each of the vendor's operators as a linalg program, with all the results that the vendor's kernel writes.

The rows give shapes and types only. Where a binary operator has one input, its other operand is a constant.
"""

from collections.abc import Callable, Sequence

from benchmarks.linalg import Function, Tensor, TensorType
from benchmarks.vendor_rows import Row

Builder = Callable[[Function, Row], Sequence[Tensor]]
MINUS_INFINITY = "0xFF800000"


def program_text(row: Row) -> str:
    function = Function(row.op)
    results = BUILDERS[row.op](function, row)
    return function.text([function.cast(x, output.dtype) for x, output in zip(results, row.outputs, strict=True)])


def _wide_inputs(f: Function, row: Row) -> list[Tensor]:
    return [f.cast(f.argument(x), "f32") for x in row.inputs]


def _binary(float_op: str, integer_op: str) -> Builder:
    def build(f: Function, row: Row) -> list[Tensor]:
        x, *others = map(f.argument, row.inputs)
        op = float_op if x.is_float else integer_op
        return [f.apply(f"arith.{op}", x, others[0] if others else 3, row.outputs[0].dtype)]

    return build


def _cast(f: Function, row: Row) -> list[Tensor]:
    return [f.argument(row.inputs[0])]


def _masked_fill(f: Function, row: Row) -> list[Tensor]:
    x, mask = map(f.argument, row.inputs)
    return [f.map([f"%r = arith.select %a, %b, %c : {x.dtype}"], x.dtype, mask, f.full(x.shape, x.dtype, 0), x)]


def _triu(f: Function, row: Row) -> list[Tensor]:
    x = f.argument(row.inputs[0])
    body = [
        "%i = linalg.index 0 : index",
        "%j = linalg.index 1 : index",
        "%keep = arith.cmpi sge, %j, %i : index",
        f"%r = arith.select %keep, %a, %b : {x.dtype}",
    ]
    return [f.map(body, x.dtype, x, f.full(x.shape, x.dtype, 0))]


def _copy(f: Function, row: Row) -> list[Tensor]:
    """Also BroadcastTo, whose second input is only the shape."""
    x = f.argument(row.inputs[0])
    empty = f.empty(row.outputs[0].shape, x.dtype)
    loops = [f"d{i}" for i in range(len(x.shape))]
    source = [loop if size == whole else "0" for loop, size, whole in zip(loops, x.shape, empty.shape, strict=True)]
    return [f.generic([x], empty, [source, loops], [])]


def _transpose(f: Function, row: Row) -> list[Tensor]:
    x = f.argument(row.inputs[0])
    return [f.generic([x], f.empty(row.outputs[0].shape, x.dtype), [["d1", "d0", "d2"], ["d0", "d1", "d2"]], [])]


def _sigmoid(f: Function, x: Tensor) -> Tensor:
    denominator = f.apply("arith.addf", f.apply("math.exp", f.apply("arith.negf", x)), 1)
    return f.apply("arith.divf", f.full(x.shape, x.dtype, 1), denominator)


def _swiglu(f: Function, row: Row) -> list[Tensor]:
    x, half = f.argument(row.inputs[0]), row.outputs[0].shape[-1]
    gate, up = (f.cast(f.slice(x, start, half), "f32") for start in (0, half))
    return [f.apply("arith.mulf", f.apply("arith.mulf", _sigmoid(f, gate), gate), up)]


def _mean(f: Function, x: Tensor) -> Tensor:
    return f.apply("arith.divf", f.reduce("arith.addf", x), x.shape[-1])


def _inverse_rms(f: Function, x: Tensor) -> Tensor:
    return f.apply("math.rsqrt", f.apply("arith.addf", _mean(f, f.apply("arith.mulf", x, x)), 1e-6))


def _normalized(f: Function, x: Tensor, weight: Tensor) -> list[Tensor]:
    scale = _inverse_rms(f, x)
    return [f.apply("arith.mulf", f.apply("arith.mulf", x, scale), weight), scale]


def _add_rms_norm(f: Function, row: Row) -> list[Tensor]:
    x, residual, weight = _wide_inputs(f, row)
    total = f.apply("arith.addf", x, residual)
    return [*_normalized(f, total, weight), total]


def _layer_norm(f: Function, row: Row) -> list[Tensor]:
    x, weight, bias = _wide_inputs(f, row)
    mean = _mean(f, x)
    scaled, scale = _normalized(f, f.apply("arith.subf", x, mean), weight)
    return [f.apply("arith.addf", scaled, bias), mean, scale]


def _flat_inverse_rms(f: Function, row: Row) -> list[Tensor]:
    (x,) = row.inputs
    rows = f.argument(TensorType((x.shape[0], x.size // x.shape[0]), x.dtype))
    return [_inverse_rms(f, f.cast(rows, "f32"))]


def _softmax(f: Function, row: Row) -> list[Tensor]:
    (x,) = _wide_inputs(f, row)
    powers = f.apply("math.exp", f.apply("arith.subf", x, f.reduce("arith.maximumf", x, MINUS_INFINITY)))
    return [f.apply("arith.divf", powers, f.reduce("arith.addf", powers))]


def _saturated(f: Function, x: Tensor) -> Tensor:
    return f.apply("arith.minimumf", f.apply("arith.maximumf", f.apply("math.roundeven", x), -128), 127)


def _dynamic_quant(f: Function, row: Row) -> list[Tensor]:
    (x,) = _wide_inputs(f, row)
    scale = f.apply("arith.divf", f.reduce("arith.maximumf", f.apply("math.absf", x), MINUS_INFINITY), 127)
    return [_saturated(f, f.apply("arith.divf", x, scale)), scale]


def _static_quant(f: Function, row: Row) -> list[Tensor]:
    x, scale, offset = _wide_inputs(f, row)
    return [_saturated(f, f.apply("arith.addf", f.apply("arith.mulf", x, scale), offset))]


def _rope(interleaved: bool) -> Builder:
    def build(f: Function, row: Row) -> list[Tensor]:
        x, cos, sin = _wide_inputs(f, row)
        half = x.shape[-1] // 2
        if interleaved:
            low, high = f.slice(x, 0, half, step=2), f.slice(x, 1, half, step=2)
            x = f.concat(low, high)
        else:
            low, high = f.slice(x, 0, half), f.slice(x, half, half)
        turned = f.concat(f.apply("arith.negf", high), low)
        return [f.apply("arith.addf", f.apply("arith.mulf", x, cos), f.apply("arith.mulf", turned, sin))]

    return build


def _matmul(f: Function, row: Row) -> list[Tensor]:
    a, b, *bias = map(f.argument, row.inputs)
    product = f.product(a, b)
    return [f.apply("arith.addf", product, bias[0]) if bias else product]


def _quant_matmul(f: Function, row: Row) -> list[Tensor]:
    """The weight is n x k here, where the vendor's is already in fractals. The last input is a bias or a row scale."""
    (m, n), (a, _, scale, last) = row.outputs[0].shape, row.inputs
    product = f.product(f.argument(a), f.argument(TensorType((n, a.shape[1]), "i8")))
    scale = f.cast(f.argument(scale), "f32")
    if not last.is_float:
        return [f.apply("arith.mulf", f.cast(f.apply("arith.addi", product, f.argument(last)), "f32"), scale)]
    scaled = f.apply("arith.mulf", f.cast(product, "f32"), scale)
    return [f.apply("arith.mulf", scaled, f.argument(TensorType((m, 1), last.dtype)))]


BUILDERS: dict[str, Builder] = {
    "Add": _binary("addf", "addi"),
    "Sub": _binary("subf", "subi"),
    "Mul": _binary("mulf", "muli"),
    "Equal": _binary("cmpf oeq,", "cmpi eq,"),
    "GreaterEqual": _binary("cmpf oge,", "cmpi sge,"),
    "Less": _binary("cmpf olt,", "cmpi slt,"),
    "Abs": lambda f, row: [f.apply("math.absi", f.argument(row.inputs[0]))],
    "LogicalNot": lambda f, row: [f.apply("arith.xori", f.argument(row.inputs[0]), 1)],
    "Sigmoid": lambda f, row: [_sigmoid(f, *_wide_inputs(f, row))],
    "MaskedFill": _masked_fill,
    "Triu": _triu,
    "Cast": _cast,
    "DtypeCast": _cast,
    "TensorMove": _copy,
    "BroadcastTo": _copy,
    "Transpose": _transpose,
    "SwiGlu": _swiglu,
    "RmsNorm": lambda f, row: _normalized(f, *_wide_inputs(f, row)),
    "AddRmsNorm": _add_rms_norm,
    "HcPreInvRms": _flat_inverse_rms,
    "LayerNormV3": _layer_norm,
    "SoftmaxV2": _softmax,
    "DynamicQuant": _dynamic_quant,
    "AscendQuantV2": _static_quant,
    "RotaryPositionEmbedding": _rope(interleaved=False),
    "InterleaveRope": _rope(interleaved=True),
    "MatMulV2": _matmul,
    "MatMulV3": _matmul,
    "BatchMatMulV2": _matmul,
    "QuantBatchMatmulV3": _quant_matmul,
}
