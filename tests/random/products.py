"""Steps that sum products or slide windows: matmuls, convolutions and pooling.

Axes are letters, as in `einsum`. A capital is a position in a window, which slides along the first operand's axis.
"""

from math import prod

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from ascfuse.passes.cube.expand import MAX_I8_TERMS
from tests.random import views
from tests.random.draft import FLOATS, INTEGERS, Scalar, Tensor, listed, require
from tests.random.elementwise import unsigned
from tests.random.reductions import fold, identity, start_of, sum_error

MAX_PRODUCTS = 20_000_000
MAX_VECTOR_PRODUCTS = 400_000
"""For what does not run on the cube."""

NAMED = {
    "dot": "k,k,",
    "matvec": "mk,k,m",
    "vecmat": "k,kn,n",
    "matmul": "mk,kn,mn",
    "quantized_matmul": "mk,kn,mn",
    "mmt4d": "mkac,nkbc,mnab",
    "batch_matvec": "bmk,bk,bm",
    "batch_vecmat": "bk,bkn,bn",
    "batch_matmul": "bmk,bkn,bmn",
    "batch_reduce_matmul": "bmk,bkn,mn",
    "quantized_batch_matmul": "bmk,bkn,bmn",
}
CONVOLUTIONS = (
    ["conv_2d_nchw_fchw", "conv_2d_nhwc_hwcf", "conv_2d_nhwc_fhwc"] * 5
    + """conv_2d_nchw_fchw_q conv_2d_nhwc_hwcf_q conv_2d_nhwc_fhwc_q conv_2d_ngchw_gfchw conv_2d_ngchw_fgchw
    conv_2d_nhwgc_gfhwc conv_2d_ngchw_gfchw_q conv_1d_nwc_wcf conv_1d_ncw_fcw conv_3d_ndhwc_dhwcf conv_3d_ncdhw_fcdhw
    depthwise_conv_1d_nwc_wc depthwise_conv_1d_ncw_cw depthwise_conv_1d_nwc_wcm depthwise_conv_2d_nhwc_hwc
    depthwise_conv_2d_nchw_chw depthwise_conv_2d_nhwc_hwcm depthwise_conv_2d_nhwc_hwc_q depthwise_conv_3d_ndhwc_dhwc
    conv_1d conv_2d conv_3d""".split()
)
POOLINGS = [f"pooling_{layout}_{kind}" for layout in ("nwc", "ncw", "nhwc", "nchw", "ndhwc") for kind in ("sum", "max")]
POOLINGS += [
    f"pooling_{layout}_{kind}" for layout in ("nwc", "nhwc") for kind in ("min", "max_unsigned", "min_unsigned")
]
WINDOW = str.maketrans("dhw", "DHW")


class Slides:
    """How windows move over a tensor whose axes are `own`."""

    def __init__(self, draft, own):
        self.own, self.letters = own, "".join(filter(str.isupper, own))
        self.axes = [own.index(letter) for letter in self.letters]
        choices = (1, 2, 3, 3, 5), (1, 1, 2, 3), (1, 1, 1, 2)
        self.window, self.strides, self.dilations = (draft.random.choices(x, k=len(self.axes)) for x in choices)

    @property
    def spans(self):
        return [(size - 1) * dilation + 1 for size, dilation in zip(self.window, self.dilations, strict=True)]

    @property
    def attributes(self):
        steps = {"strides": self.strides, "dilations": self.dilations}
        return f"{{{listed(f'{key} = dense<{x}> : vector<{len(x)}xi64>' for key, x in steps.items())}}}"

    def padded(self, draft, x, number):
        """`x`, perhaps with padding. The windows fit in it."""
        if draft.chance(0.5):
            widths = [draft.random.choices((0, 1, 1, 2), k=2) if n in self.axes else (0, 0) for n in range(x.rank)]
            x = views.pad(draft, x, widths, number)
        require(all(x.shape[axis] >= span for axis, span in zip(self.axes, self.spans, strict=True)))
        return x

    def windows(self, array):
        """With the axes `own` in small letters, then `letters`."""
        steps = [self.strides[self.axes.index(n)] if n in self.axes else 1 for n in range(array.ndim)] + self.dilations
        return sliding_window_view(array, self.spans, self.axes)[(*(slice(None, None, step) for step in steps), ...)]

    def dims(self, draft, x):
        """The sizes of `x`, with the number of windows along each axis that has them."""
        dims = draft.dims(x)
        for axis, span, stride in zip(self.axes, self.spans, self.strides, strict=True):
            steps = x.dynamic[axis] and draft.index("divui", draft.index("subi", dims[axis], span), stride)
            dims[axis] = draft.index("addi", steps, 1) if steps else (x.shape[axis] - span) // stride + 1
        return dims

    def indices(self, loop):
        indices = [loop[letter.lower()] for letter in self.own]
        for axis, stride, dilation in zip(self.axes, self.strides, self.dilations, strict=True):
            indices[axis] += f" * {stride} + {loop[self.own[axis]]} * {dilation}"
        return indices


def _contract(draft, op, x, slides, w, other, result, zeros=(), limit=MAX_PRODUCTS):
    """Adds the named op on two factors, or if there is none a generic. `zeros` are the factors' zero points."""
    own = slides.own.lower() + slides.letters
    sizes = dict(zip(own + other, slides.windows(x.values).shape + w.shape, strict=True))
    dims = dict(zip(other + slides.own.lower(), draft.dims(w) + slides.dims(draft, x), strict=True))
    dims, shape = [dims[axis] for axis in result], [sizes[axis] for axis in result]
    types = {x.dtype, w.dtype}
    is_small = types <= {*FLOATS, "i8"}
    require("i1" not in types and prod(shape) <= draft.max_elements)
    require(prod(sizes.values()) <= (limit if is_small else MAX_VECTOR_PRODUCTS))
    wider = "f32" if types & {*FLOATS} else "i64" if "i64" in types else "i32"
    dtype = wider if zeros or len(types) > 1 or draft.chance(0.9 if x.dtype == "i8" else 0.5) else x.dtype
    terms = prod(size for axis, size in sizes.items() if axis not in result)
    require(types != {"i8"} or terms <= MAX_I8_TERMS or not any(x.dynamic + w.dynamic))
    init, start, error = start_of(draft, dims, shape, dtype, 0)
    is_unsigned = not op and dtype != x.dtype and dtype in INTEGERS and draft.chance(0.2)
    require(not is_unsigned or prod(sizes.values()) <= MAX_VECTOR_PRODUCTS)
    if op:
        name = draft.named(op, [x, w, *zeros], init)
    else:
        loop = {axis: f"d{n}" for n, axis in enumerate(sizes)}
        kind, cast = ("f", "extf") if dtype in FLOATS else ("i", "extui" if is_unsigned else "extsi")
        body = [f"%w{n} = arith.{cast} %in{n} : {x.dtype} to {dtype}" for n in range(2) if dtype != x.dtype]
        body.append(f"%p = arith.mul{kind} {'%w0, %w1' if body else '%in0, %in1'} : {dtype}")
        body += [f"%y = arith.add{kind} %out0, %p : {dtype}", f"linalg.yield %y : {dtype}"]
        inputs = [(x, slides.indices(loop)), (w, [loop[axis] for axis in other])]
        reduced = [n for n, axis in enumerate(sizes) if axis not in result]
        (name,) = draft.generic(len(loop), inputs, [(init, dtype, [loop[axis] for axis in result])], body, reduced)

    def meaning(a, b):
        return np.einsum(f"{own},{other}->{result}", slides.windows(a), b, optimize=not draft.has_specials)

    held = float if is_small else np.int64
    a, b = ((unsigned(factor.values) if is_unsigned else factor.values).astype(held) for factor in (x, w))
    if dtype in INTEGERS:
        a, b = (a - zeros[0].values, b - zeros[1].values) if zeros else (a, b)
        return draft.computed(name, dtype, dims, meaning(a, b).astype(np.int64) + start)
    magnitude = meaning(np.abs(a), np.abs(b))
    error = error + sum_error([a, b, *[start] * np.any(start).item()], magnitude + np.abs(start))
    if not (x.is_exact and w.is_exact):
        error = error + meaning(np.abs(a) + x.error, np.abs(b) + w.error) - magnitude
    total = draft.computed(name, dtype, dims, meaning(a, b), error)
    return draft.computed(name, dtype, dims, total.values + start, total.error) if np.any(start) else total


def _zero_points(draft, op, x):
    if "quantized" not in op and not op.endswith("_q"):
        return []
    require(x.dtype == "i8")
    numbers = draft.data.integers(-128, 128, 2, np.int32)
    names = [draft.constant(n, "i32") if draft.chance(0.7) else draft.argument("i32", n, "i32") for n in numbers]
    return [Scalar(name, "i32", (), np.asarray(n), np.zeros(())) for name, n in zip(names, numbers, strict=True)]


def matmul(draft, x):
    """`x` is either factor, in either layout. Its leading axes are batches, which the other factor may lack."""
    require(2 <= x.rank <= 4)
    own = "ab"[: x.rank - 2] + draft.random.choice(("mk", "mk", "km"))
    sizes = dict(zip(own, x.shape, strict=True))
    sizes["n"] = draft.size(max(x.values.size // max(min(x.shape[-2:]), 1), x.values.size // 64))
    other = own[:-2] * draft.chance(0.6) + draft.random.choice(("kn", "nk"))
    result = own[:-2] + draft.random.choice(("mn", "mn", "nm"))
    is_mixed = draft.chance(0.12)
    dtype = draft.dtype((*FLOATS, "i8") if x.dtype in FLOATS else INTEGERS) if is_mixed else x.dtype
    w = draft.find([sizes[axis] for axis in other], dtype)
    (x, own), (w, other) = [(x, own), (w, other)][:: draft.random.choice((1, -1))]
    maps = listed(f"affine_map<({listed(result + 'k')}) -> ({listed(axes)})>" for axes in (own, other, result))
    op = f"contract indexing_maps = [{maps}]" if is_mixed or draft.chance(0.8) else None
    return _contract(draft, op, x, Slides(draft, own), w, other, result)


def named_product(draft, x):
    fitting = [op for op, axes in NAMED.items() if axes.index(",") == x.rank and ("quant" not in op or x.dtype == "i8")]
    require(fitting)
    op = draft.random.choice(fitting)
    own, other, result = NAMED[op].split(",")
    sizes = dict(zip(own, x.shape, strict=True))
    for axis in other:
        sizes[axis] = sizes[axis] if axis in sizes else draft.size(prod(sizes.values()) // 8)
    w = draft.find([sizes[axis] for axis in other], x.dtype)
    return _contract(draft, op, x, Slides(draft, own), w, other, result, _zero_points(draft, op, x))


def any_product(draft, x):
    """With any tensor of the program, itself too. Each axis of that is new, shared, or a window."""
    w = draft.random.choice([y for y in draft.tensors if y.dtype == x.dtype])
    own, other, window = list("abcde"[: x.rank]), "", None
    for letter, size in zip("pqrst", w.shape, strict=False):
        free = [axis for axis, n in zip(own, x.shape, strict=True) if n == size and axis not in other]
        other += draft.random.choice(free) if free and draft.chance(0.6) else letter
    if x.rank and draft.chance(0.3):
        window = draft.random.randrange(x.rank)
        own[window] = other = own[window].upper()
    slides = Slides(draft, "".join(own))
    if window is not None:
        x, w = slides.padded(draft, x, 0), draft.input(tuple(slides.window), x.dtype)
    letters = list(dict.fromkeys((slides.own + other).lower()))
    shared = [axis for axis in letters if axis in own and axis in other]
    result = [axis for axis in letters if draft.chance(0.4 if axis in shared else 0.9) or axis.upper() in own]
    require(not draft.has_specials or {*result, *shared} == {*letters})  # a * inf + b * inf is not (a + b) * inf
    result = "".join(draft.random.sample(result, len(result)))
    return _contract(draft, None, x, slides, w, other, result, limit=MAX_VECTOR_PRODUCTS)


def _layouts(op):
    """Of the image and the window, from an op's name."""
    layouts = [word for word in op.split("_") if "w" in word and word != "depthwise"] or ["dhw"[-int(op[5]) :]] * 2
    return [layout.translate(WINDOW) for layout in layouts]


def _image(draft, x, ops):
    """One of the ops and its image: `x`, or at the start of a program a new input."""
    ops = [op for op in ops if not op.endswith("_q") or x.dtype == "i8"]
    if len(draft.tensors) == 1 and x.rank != 4:
        op = draft.random.choice(ops)
        sizes = (1, 3, 4, 7, 8, 15, 16, 17, 32, 33)[: 6 if len(_layouts(op)[0]) == 5 else None]
        shape = [draft.random.choice((1, 2, 3) if axis in "ng" else sizes) for axis in _layouts(op)[0]]
        return op, draft.input(tuple(shape), x.dtype)
    fitting = [op for op in ops if len(_layouts(op)[0]) == x.rank]
    require(fitting)
    return draft.random.choice(fitting), x


def convolution(draft, x):
    op, x = _image(draft, x, CONVOLUTIONS)
    (own, other), zeros = _layouts(op), _zero_points(draft, op, x)
    slides = Slides(draft, own)
    if own == other:  # these have no attributes
        slides.strides = slides.dilations = [1] * x.rank
    x = slides.padded(draft, x, zeros[0].values[()] if zeros and draft.chance(0.7) else 0)
    sizes = {"f": draft.random.choice((1, 3, 8, 16, 17, 40)), "m": draft.random.randint(1, 3)}
    sizes |= dict(zip(own + slides.letters, x.shape + tuple(slides.window), strict=True))
    static = [n for n, axis in enumerate(other) if axis.isupper()] if draft.chance(0.85) else ()
    w = draft.input(tuple(sizes[axis] for axis in other), x.dtype, static=static)
    result = own.lower().replace("c", "f") if "f" in other else own.lower() + "m" * ("m" in other)
    op = f"{op} {slides.attributes * (own != other)}" if zeros or draft.chance(0.85) else None
    return _contract(draft, op, x, slides, w, other, result, zeros, MAX_PRODUCTS if "f" in other else MAX_PRODUCTS // 8)


def pooling(draft, x):
    require(x.dtype != "i1")
    op, x = _image(draft, x, [op for op in POOLINGS if x.dtype in INTEGERS or "unsigned" not in op])
    kind, slides = op.split("_")[2], Slides(draft, _layouts(op)[0])
    ending = "ui" if "unsigned" in op else "si" if x.dtype in INTEGERS else "imumf"
    combiner = "add" + ending[-1] if kind == "sum" else kind + ending
    number = identity(combiner, x.dtype)
    x = slides.padded(draft, x, number if draft.has_specials or np.isfinite(number) else -100 if number < 0 else 100)
    terms, errors, dims = slides.windows(x.values), slides.windows(x.error), slides.dims(draft, x)
    require(terms.size <= MAX_PRODUCTS // 8)
    init, *start = start_of(draft, dims, terms.shape[: x.rank], x.dtype, number)
    blank = np.zeros(slides.window)
    window = Tensor(draft.empty(slides.window, x.dtype)[0], x.dtype, (False,) * blank.ndim, blank, blank)
    name = draft.named(f"{op} {slides.attributes}", [x, window], init)
    axes = tuple(range(x.rank, terms.ndim))
    return draft.computed(name, x.dtype, dims, *fold(combiner, x.dtype, terms, errors, axes, *start))


STEPS = {matmul: 3, named_product: 1.5, any_product: 1.5, convolution: 2.5, pooling: 1.5}
