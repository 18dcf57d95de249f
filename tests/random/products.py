"""Steps that sum products: matmuls and convolutions."""

from math import prod

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from tests.random import views
from tests.random.draft import FLOATS, listed, require
from tests.random.reductions import sum_error

MAX_PRODUCTS = 20_000_000


def _contract(draft, op, x, w, dims, shape, meaning):
    """Adds a named op on two factors. It starts from zeros, or from another tensor."""
    require(x.dtype in (*FLOATS, "i8") and prod(shape) <= draft.max_elements)
    dtype = "i32" if x.dtype == "i8" else draft.random.choice(("f32", x.dtype))
    if draft.chance(0.15):
        start = draft.find(shape, dtype)
        init, dims, values, error = (start.name, start.type), draft.dims(start), start.values, start.error
    else:
        init, values, error = draft.empty(dims, dtype, 0), 0, 0.0
    name = draft.emit(f"{op} ins({x.name}, {w.name} : {x.type}, {w.type}) outs({' : '.join(init)}) -> {init[1]}")
    a, b = x.values.astype(float), w.values.astype(float)
    if dtype == "i32":
        return draft.computed(name, dtype, dims, meaning(a, b).astype(np.int64) + values)
    magnitude = meaning(np.abs(a), np.abs(b))
    error = error + sum_error([a, b, *[values] * np.any(values).item()], magnitude + np.abs(values))
    if not (x.is_exact and w.is_exact):
        error = error + meaning(np.abs(a) + x.error, np.abs(b) + w.error) - magnitude
    total = draft.computed(name, dtype, dims, meaning(a, b), error)
    return draft.computed(name, dtype, dims, total.values + values, total.error) if np.any(values) else total


def matmul(draft, x):
    """`x` is either factor, in either layout. Its leading axes are batches, which the other factor may lack."""
    require(2 <= x.rank <= 4)
    own = [*"ab"[: x.rank - 2], *draft.random.choice(("mk", "mk", "km"))]
    sizes = dict(zip(own, x.shape, strict=True))
    sizes["n"] = draft.size(max(x.values.size // max(min(x.shape[-2:]), 1), x.values.size // 64))
    require(prod(sizes.values()) <= MAX_PRODUCTS)
    batches = own[:-2] if draft.chance(0.6) else []
    other = [*batches, *draft.random.choice(("kn", "nk"))]
    result = [*own[:-2], *draft.random.choice(("mn", "mn", "nm"))]
    w = draft.find([sizes[axis] for axis in other], x.dtype)
    dims = [draft.dim(x, own.index(axis)) if axis in own else draft.dim(w, other.index(axis)) for axis in result]
    factors = [(x, own), (w, other)][:: draft.random.choice((1, -1))]
    indices = [*(axes for _, axes in factors), result]
    maps = listed(f"affine_map<({listed([*result, 'k'])}) -> ({listed(axes)})>" for axes in indices)
    formula = "{},{}->{}".format(*map("".join, indices))
    return _contract(
        draft,
        f"linalg.contract indexing_maps = [{maps}]",
        *(factor for factor, _ in factors),
        dims,
        [sizes[axis] for axis in result],
        lambda a, b: np.einsum(formula, a, b, optimize=True),
    )


def convolution(draft, x):
    """A plain or depthwise 2-D convolution, with channels first or last. `x` is the image if it has four axes."""
    random = draft.random
    if x.rank != 4:
        require(x is draft.inputs[0] and len(draft.tensors) == 1)
        sizes = [random.choice((1, 3, 4, 7, 8, 15, 16, 17, 32, 33)) for _ in range(3)]
        x = draft.input((random.randint(1, 3), *sizes), x.dtype)
    image, is_depthwise = random.choice(("nchw", "nhwc")), draft.chance(0.2)
    axes = image.index("h"), image.index("w")
    if draft.chance(0.5):
        x = views.pad(draft, x, [random.choices((0, 1, 1, 2), k=2) if n in axes else (0, 0) for n in range(4)], 0)
    window, strides, dilations = (random.choices(x, k=2) for x in ((1, 2, 3, 3, 5), (1, 1, 2, 3), (1, 1, 1, 2)))
    spans = [(size - 1) * dilation + 1 for size, dilation in zip(window, dilations, strict=True)]
    require(all(x.shape[axis] >= span for axis, span in zip(axes, spans, strict=True)))
    sizes = {"c": x.shape[image.index("c")], "f": random.choice((1, 3, 8, 16, 17, 40)), "h": window[0], "w": window[1]}
    require(x.values.size * sizes["f"] * prod(window) <= MAX_PRODUCTS)
    weights = {"nchw": ("fchw", "chw"), "nhwc": ("hwcf", "hwc")}[image][is_depthwise]
    w = draft.input(tuple(sizes[axis] for axis in weights), x.dtype)
    if any(w.dynamic[weights.index(axis)] for axis in "hw"):
        w.dynamic = tuple(unknown and axis in "fc" for axis, unknown in zip(weights, w.dynamic, strict=True))

    dims, shape = draft.dims(x), list(x.shape)
    for axis, span, stride in zip(axes, spans, strides, strict=True):
        shape[axis] = (shape[axis] - span) // stride + 1
        steps = x.dynamic[axis] and draft.index("divui", draft.index("subi", dims[axis], span), stride)
        dims[axis] = draft.index("addi", steps, 1) if steps else shape[axis]
    if not is_depthwise:
        dims[image.index("c")], shape[image.index("c")] = draft.dim(w, weights.index("f")), sizes["f"]

    def meaning(a, b):
        steps = [strides[axes.index(n)] if n in axes else 1 for n in range(4)] + dilations
        windows = sliding_window_view(a, spans, axes)[tuple(slice(None, None, step) for step in steps)]
        result = image if is_depthwise else image.replace("c", "f")
        formula = f"{image}ij,{weights.replace('h', 'i').replace('w', 'j')}->{result}"
        return np.einsum(formula, windows, b, optimize=True)

    settings = f"strides = dense<{strides}> : vector<2xi64>, dilations = dense<{dilations}> : vector<2xi64>"
    op = f"linalg.{'depthwise_' * is_depthwise}conv_2d_{image}_{weights} {{{settings}}}"
    return _contract(draft, op, x, w, dims, shape, meaning)


STEPS = {matmul: 3, convolution: 2}
