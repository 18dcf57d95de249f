"""The ops that give tensors, apart from structured ones."""

from __future__ import annotations

from array import array
from collections.abc import Callable, Sequence
from typing import Any

from xdsl.dialects.builtin import DYNAMIC_INDEX, DenseIntOrFPElementsAttr, TensorType
from xdsl.ir import Operation, SSAValue

from ascfuse.dialects.linalg import structured
from ascfuse.passes.import_linalg import layout, loops, scalars
from ascfuse.passes.import_linalg.axes import coordinate, flat
from ascfuse.passes.import_linalg.bodies import Values
from ascfuse.passes.import_linalg.nodes import Buffer, Scalar, Tensor
from ascfuse.passes.import_linalg.views import read
from ascfuse.sizes import Size, eq, le, maximum, product

MAX_LISTED = 16
"""The longest constant whose elements are also kept as scalars, in case it is a shape."""


def static_shape(value: SSAValue) -> tuple[int, ...]:
    return value.type.get_shape() if isinstance(value.type, TensorType) else ()


def _property(op: Operation, name: str) -> Any:
    return op.properties[name]


def _mixed(values: Values, static: Sequence[int], dynamic: list[SSAValue]) -> list[Scalar]:
    """A list of numbers, with the next of the operands in each dynamic place."""
    if len(dynamic) < list(static).count(DYNAMIC_INDEX):
        raise values.graph.error("this op needs an operand for each dynamic size")
    return [values.scalar(dynamic.pop(0)) if size == DYNAMIC_INDEX else size for size in static]


def _sizes(values: Values, static: Sequence[int], dynamic: list[SSAValue]) -> list[Size]:
    return _shape(values, _mixed(values, static, dynamic))


def _shape(values: Values, scalars: Sequence[Scalar]) -> list[Size]:
    shape = [values.as_size(scalar) for scalar in scalars]
    for size in shape:
        values.graph.symbols.require(le(0, size), f"the size {size} cannot be negative", values.graph.op)
    return shape


def _constant(values: Values, op: Operation) -> Tensor:
    graph, attribute, shape = values.graph, _property(op, "value"), static_shape(op.results[0])
    dtype = scalars.dtype_of(graph, op.results[0].type)
    if not isinstance(attribute, DenseIntOrFPElementsAttr):
        raise graph.error("this kind of constant is not supported", "write it as dense<...>")
    data, element = attribute.data.data, attribute.get_element_type()
    size, count = element.compile_time_size, len(data) // element.compile_time_size
    listed = [
        scalars.number(graph, x, dtype) for x in element.unpack(data[: size * MAX_LISTED], min(count, MAX_LISTED))
    ]
    if count and data[size:] == data[:-size]:
        tensor = graph.filled(graph.node(listed[0], dtype), shape)
    else:
        if dtype == "f64":  # the chip cannot load it, and computes it in f32 in any case
            narrow = Buffer("data", shape, "f32", array("f", attribute.get_values()).tobytes())
            whole = graph.whole(narrow)
            return Tensor(graph.cast(whole.node, "f64"), whole.dims)
        data = data.translate(b"\0" + b"\1" * 255) if dtype == "i1" else data
        tensor = graph.whole(Buffer("data", shape, dtype, data))
    return Tensor(tensor.node, tensor.dims, listed if count <= MAX_LISTED else None)


def _empty(values: Values, op: Operation) -> Tensor:
    graph, result = values.graph, op.results[0]
    zero = graph.constant(0, scalars.dtype_of(graph, result.type))
    return graph.filled(zero, _sizes(values, static_shape(result), list(op.operands)))


def _splat(values: Values, op: Operation) -> Tensor:
    shape = _sizes(values, static_shape(op.results[0]), list(op.operands[1:]))
    return values.graph.filled(values.node(op.operands[0]), shape)


def _generate(values: Values, op: Operation) -> Tensor:
    dims = values.graph.space.dims(_sizes(values, static_shape(op.results[0]), list(op.operands)))
    return Tensor(values.run(op.regions[0].block, [coordinate(dim) for dim in dims], dims)[0], dims)


def _from_elements(values: Values, op: Operation) -> Tensor:
    graph, shape = values.graph, static_shape(op.results[0])
    if not op.operands:
        return _empty(values, op)
    joined = layout.concat(graph, [Tensor(values.node(value), ((),)) for value in op.operands], 0)
    tensor = layout.reshape(graph, joined, shape)
    return Tensor(tensor.node, tensor.dims, [values.scalar(value) for value in op.operands])


def _collapse(values: Values, op: Operation) -> Tensor:
    tensor = values.tensor(op.operands[0])
    groups = [[dim.value.data for dim in group] for group in _property(op, "reassociation")]
    if groups and [dim for group in groups for dim in group] != list(range(len(tensor.dims))):
        raise values.graph.error("the groups must list every dimension once, in order")
    return layout.reshape(values.graph, tensor, [product(tensor.shape[dim] for dim in group) for group in groups])


def _expand(values: Values, op: Operation) -> Tensor:
    shape = _sizes(values, _property(op, "static_output_shape").get_values(), list(op.operands[1:]))
    return layout.reshape(values.graph, values.tensor(op.operands[0]), shape)


def _reshape(values: Values, op: Operation) -> Tensor:
    static, sizes = static_shape(op.results[0]), values.tensor(op.operands[1])
    shape = sizes.elements or [sizes.node if size == DYNAMIC_INDEX else size for size in static]
    return layout.reshape(values.graph, values.tensor(op.operands[0]), _shape(values, shape))


def _slice_of(values: Values, op: Operation, whole: Tensor, first: int) -> tuple[list[Scalar], list[Size], list[Size]]:
    """The offsets, sizes and steps. Their operands start at `first`."""
    dynamic = list(op.operands[first:])
    offsets, sizes, steps = (
        _mixed(values, _property(op, f"static_{name}").get_values(), dynamic)
        for name in ("offsets", "sizes", "strides")
    )
    if not len(offsets) == len(sizes) == len(steps) == len(whole.dims):
        raise values.graph.error(f"expected {len(whole.dims)} offsets, sizes and strides")
    return offsets, _shape(values, sizes), [values.as_size(step) for step in steps]


def _extract_slice(values: Values, op: Operation) -> Tensor:
    whole = values.tensor(op.operands[0])
    part = layout.slice_of(values.graph, whole, *_slice_of(values, op, whole, 1))
    # The result may lack dimensions whose size is written as 1.
    wanted, dims = list(static_shape(op.results[0])), []
    for dim, size in zip(part.dims, _property(op, "static_sizes").get_values(), strict=True):
        if size != 1 or wanted[len(dims) : len(dims) + 1] == [1] or len(wanted) == len(part.dims):
            dims.append(dim)
    return Tensor(part.node, tuple(dims))


def _insert_slice(values: Values, op: Operation) -> Tensor:
    graph, whole = values.graph, values.tensor(op.operands[1])
    offsets, shape, steps = _slice_of(values, op, whole, 2)
    return layout.insert(graph, layout.reshape(graph, values.tensor(op.operands[0]), shape), whole, offsets, steps)


def _insert(values: Values, op: Operation) -> Tensor:
    whole, offsets = values.tensor(op.operands[1]), [values.scalar(value) for value in op.operands[2:]]
    if len(offsets) != len(whole.dims):
        raise values.graph.error(f"expected {len(whole.dims)} indices")
    part = Tensor(values.node(op.operands[0]), ((),) * len(offsets))
    return layout.insert(values.graph, part, whole, offsets, [1] * len(offsets))


def _concat(values: Values, op: Operation) -> Tensor:
    return layout.concat(values.graph, [values.tensor(value) for value in op.operands], _property(op, "dim").value.data)


def _pad(values: Values, op: Operation) -> Tensor:
    graph, tensor, body, dynamic = (
        values.graph,
        values.tensor(op.operands[0]),
        op.regions[0].block,
        list(op.operands[1:]),
    )
    lows, highs = (_sizes(values, _property(op, f"static_{side}").get_values(), dynamic) for side in ("low", "high"))
    if not len(lows) == len(highs) == len(tensor.dims):
        raise graph.error(f"expected {len(tensor.dims)} low and high paddings")
    if not any(argument.first_use for argument in body.args):
        return layout.pad(graph, tensor, values.run(body, [0] * len(lows), ())[0], lows, highs)
    dims = graph.space.dims(map(sum, zip(lows, tensor.shape, highs, strict=True)))
    around = Tensor(values.run(body, [coordinate(dim) for dim in dims], dims)[0], dims)
    return layout.insert(graph, tensor, around, lows, [1] * len(lows))


def _softmax(values: Values, op: Operation) -> Tensor:
    return loops.softmax(values.graph, values.tensor(op.operands[0]), _property(op, "dimension").value.data)


def _dynamic_broadcast(values: Values, op: Operation) -> Tensor:
    """TOSA's `if size == 1: repeat the tensor along that dimension`, which is a view whose stride may be 0."""
    graph = values.graph
    refusal = graph.error("scf.if is supported only as the broadcast of a dynamic dimension", "use arith.select")
    then, otherwise = ([*region.ops] for region in op.regions)
    view = structured(then[-2]) if len(then) > 1 and len(otherwise) == len(op.results) == 1 else None
    if not view or view.inputs != tuple(otherwise[0].operands) or then[-2].results != tuple(then[-1].operands):
        raise refusal
    for inner in then[:-2]:
        if inner.name == "tensor.empty":
            values.of[inner.results[0]] = _empty(values, inner)
        else:
            values.evaluate(inner)
    tensor, shape, is_one = (
        values.tensor(view.inputs[0]),
        values.tensor(view.inits[0]).shape,
        values.size(op.operands[0]),
    )
    reads, writes = (indexing.results for indexing in view.maps)
    repeated = [i for i, (a, b) in enumerate(zip(reads, writes, strict=False)) if a != b]
    copies = view.body.last_op and view.body.last_op.operands[0] is view.body.args[0] and len(view.body.ops) == 1
    if not copies or len(reads) != len(writes) or len(repeated) != 1 or is_one != eq(tensor.shape[repeated[0]], 1):
        raise refusal
    (i,) = repeated
    if tensor.shape[i] == shape[i]:
        return tensor
    message = f"a dimension of size {tensor.shape[i]} cannot be broadcast to {shape[i]}"
    graph.symbols.require(maximum(is_one, eq(tensor.shape[i], shape[i])), message, op)
    dims = (*tensor.dims[:i], *graph.space.dims([shape[i]]), *tensor.dims[i + 1 :])
    graph.space.keep_apart(flat(dims))
    return Tensor(read(graph, tensor, [*dims[:i], coordinate(dims[i]) * (1 - is_one), *dims[i + 1 :]]), dims)


def import_pointwise(values: Values, op: Operation) -> list[Tensor]:
    """An `arith` or `math` op on whole tensors."""
    graph, tensors = values.graph, [values.tensor(value) for value in op.operands]
    shape = max((tensor.shape for tensor in tensors), key=len, default=())
    dims, nodes = graph.space.dims(shape), [tensor.node for tensor in tensors]
    for i in layout.deepest_first(tensors):
        for a, b in zip(shape, tensors[i].shape, strict=False):
            graph.symbols.equate(a, b, "the dimensions of the operands", op)
        nodes[i] = read(graph, tensors[i], dims[: len(tensors[i].dims)])
    results = zip(scalars.evaluate(graph, op, nodes), op.results, strict=True)
    return [Tensor(graph.node(x, scalars.dtype_of(graph, result.type)), dims) for x, result in results]


TENSOR_OPS: dict[str, Callable[[Values, Operation], Tensor]] = {
    "arith.constant": _constant,
    "tensor.empty": _empty,
    "tensor.splat": _splat,
    "tensor.generate": _generate,
    "tensor.from_elements": _from_elements,
    "tensor.cast": lambda values, op: values.tensor(op.operands[0]),
    "tensor.collapse_shape": _collapse,
    "tensor.expand_shape": _expand,
    "tensor.reshape": _reshape,
    "tensor.extract_slice": _extract_slice,
    "tensor.insert_slice": _insert_slice,
    "tensor.insert": _insert,
    "tensor.concat": _concat,
    "tensor.pad": _pad,
    "linalg.softmax": _softmax,
    "scf.if": _dynamic_broadcast,
}
