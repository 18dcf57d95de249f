"""The table of linalg's structured ops: the indexing maps and the body that each name stands for."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache

from xdsl.dialects.builtin import AffineMapAttr, ArrayAttr, DenseArrayBase, DenseIntOrFPElementsAttr, ShapedType
from xdsl.ir import Operation, SSAValue
from xdsl.ir.affine import AffineExpr, AffineMap
from xdsl.utils.exceptions import VerifyException

from ascfuse.dialects.linalg import bodies

Maps = tuple[AffineMap, ...]


@dataclass(frozen=True)
class Form:
    maps: Callable[[Operation], Maps]
    """The maps of an op that does not spell out its `indexing_maps`."""
    body: bodies.BodyBuilder | None = None
    """None where the op's text gives the body."""


def indexing_maps(op: Operation) -> Maps:
    """One map per operand, from the op's loops to that operand's indices."""
    given = op.get_attr_or_prop("indexing_maps")
    if given is None:
        return FORMS[op.name].maps(op)
    maps = tuple(m.data for m in given.data if isinstance(m, AffineMapAttr)) if isinstance(given, ArrayAttr) else ()
    if len(maps) != len(op.operands):
        raise VerifyException(f"'indexing_maps' needs an affine map for each of the {len(op.operands)} operands")
    return maps


def shape_of(value: SSAValue) -> tuple[int, ...]:
    return value.type.get_shape() if isinstance(value.type, ShapedType) else ()


def _integers(op: Operation, name: str) -> tuple[int, ...]:
    attribute = op.get_attr_or_prop(name)
    if not isinstance(attribute, DenseArrayBase | DenseIntOrFPElementsAttr):
        raise VerifyException(f"'{name}' must be a list of integers")
    return tuple(int(value) for value in attribute.get_values())  # pyright: ignore


@cache
def _picking(loops: int, picked: Sequence[int]) -> AffineMap:
    return AffineMap(loops, 0, tuple(AffineExpr.dimension(loop) for loop in picked))


def _without(rank: int, op: Operation) -> AffineMap:
    """The map that drops the op's `dimensions`."""
    dropped = _integers(op, "dimensions")
    kept = tuple(loop for loop in range(rank) if loop not in dropped)
    if len(kept) + len(dropped) != rank:
        raise VerifyException(f"'dimensions' must be distinct and below {rank}")
    return _picking(rank, kept)


def _spelled_out(op: Operation) -> Maps:
    raise VerifyException("'indexing_maps' is missing")


def _pointwise(op: Operation) -> Maps:
    rank = len(shape_of(op.operands[-1]))
    return tuple(_picking(rank, range(rank if isinstance(v.type, ShapedType) else 0)) for v in op.operands)


def _transpose(op: Operation) -> Maps:
    permutation = _integers(op, "permutation")
    loops = range(len(permutation))
    if sorted(permutation) != list(loops):
        raise VerifyException(f"{list(permutation)} is not a permutation")
    return _picking(len(loops), tuple(map(permutation.index, loops))), _picking(len(loops), loops)


def _broadcast(op: Operation) -> Maps:
    rank = len(shape_of(op.operands[-1]))
    return _without(rank, op), _picking(rank, range(rank))


def _reduce(op: Operation) -> Maps:
    rank, count = len(shape_of(op.operands[0])), len(op.operands) // 2
    return (_picking(rank, range(rank)),) * count + (_without(rank, op),) * count


def _einsum(*operands: str) -> Callable[[Operation], Maps]:
    """Maps from one letter per index, the result last.

    A capital is a position in a window. In the first operand it slides: `H` is `h * stride + H * dilation`.
    """
    letters = list(dict.fromkeys(operands[-1] + "".join(operands[1:])))
    windows = [letter for letter in operands[0] if letter.isupper()]

    def steps(op: Operation, name: str) -> Sequence[int]:
        values = (1,) * len(windows) if op.get_attr_or_prop(name) is None else _integers(op, name)
        if len(values) != len(windows) or any(value < 1 for value in values):
            raise VerifyException(f"'{name}' must be {len(windows)} positive integers")
        return values

    def loop(letter: str, step: int = 1) -> AffineExpr:
        index = AffineExpr.dimension(letters.index(letter))
        return index if step == 1 else index * step

    def maps(op: Operation) -> Maps:
        sliding = {
            letter: loop(letter.lower(), stride) + loop(letter, dilation)
            for letter, stride, dilation in zip(windows, steps(op, "strides"), steps(op, "dilations"), strict=True)
        }
        first = AffineMap(len(letters), 0, tuple(sliding[x] if x in sliding else loop(x) for x in operands[0]))
        return first, *(_picking(len(letters), tuple(map(letters.index, operand))) for operand in operands[1:])

    return maps


_CONTRACTIONS = {
    "dot": "k,k,",
    "matvec": "mk,k,m",
    "vecmat": "k,kn,n",
    "matmul": "mk,kn,mn",
    "matmul_transpose_a": "km,kn,mn",
    "matmul_transpose_b": "mk,nk,mn",
    "quantized_matmul": "mk,kn,,,mn",
    "mmt4d": "mkac,nkbc,mnab",
    "batch_matvec": "bmk,bk,bm",
    "batch_vecmat": "bk,bkn,bn",
    "batch_matmul": "bmk,bkn,bmn",
    "batch_matmul_transpose_a": "bkm,bkn,bmn",
    "batch_matmul_transpose_b": "bmk,bnk,bmn",
    "batch_reduce_matmul": "bmk,bkn,mn",
    "quantized_batch_matmul": "bmk,bkn,,,bmn",
    "conv_1d": "W,W,w",
    "conv_2d": "HW,HW,hw",
    "conv_3d": "DHW,DHW,dhw",
}

_CONVOLUTIONS = {
    "conv_1d": "nwc_wcf ncw_fcw",
    "conv_2d": "nhwc_hwcf nhwc_hwcf_q nhwc_fhwc nhwc_fhwc_q nchw_fchw nchw_fchw_q "
    "ngchw_fgchw ngchw_gfchw ngchw_gfchw_q nhwgc_gfhwc nhwgc_gfhwc_q",
    "conv_3d": "ndhwc_dhwcf ndhwc_dhwcf_q ncdhw_fcdhw",
    "depthwise_conv_1d": "nwc_wc ncw_cw nwc_wcm",
    "depthwise_conv_2d": "nhwc_hwc nhwc_hwc_q nchw_chw nhwc_hwcm nhwc_hwcm_q",
    "depthwise_conv_3d": "ndhwc_dhwc ncdhw_cdhw ndhwc_dhwcm",
}
"""The layouts of the image and the filter. `_q` adds a zero point for each."""

_WINDOW = str.maketrans("dhw", "DHW")
_FUNCTION_OF = {"max": "max_signed", "min": "min_signed", "sum": "add"}


def _convolution(layouts: str) -> Form:
    image, weights, *quantized = layouts.split("_")
    result = image.replace("c", "f") if "f" in weights else image + "m" * ("m" in weights)
    zero_points = ("", "") if quantized else ()
    maps = _einsum(image.translate(_WINDOW), weights.translate(_WINDOW), *zero_points, result)
    return Form(maps, bodies.multiply_accumulate)


def _pooling(layout: str, function: str) -> Form:
    image = layout.translate(_WINDOW)
    window = "".join(filter(str.isupper, image))
    return Form(_einsum(image, window, layout), bodies.pool(_FUNCTION_OF.get(function, function)))


_FORMS = {
    "generic": Form(_spelled_out),
    "map": Form(_pointwise),
    "elementwise": Form(_pointwise),
    "reduce": Form(_reduce),
    "fill": Form(_pointwise, bodies.copy),
    "copy": Form(_pointwise, bodies.copy),
    "transpose": Form(_transpose, bodies.copy),
    "broadcast": Form(_broadcast, bodies.copy),
    "contract": Form(_spelled_out, bodies.multiply_accumulate),
    **{name.removesuffix("_signed"): Form(_pointwise, bodies.elementwise(name)) for name in bodies.FUNCTIONS},
    **{name: Form(_einsum(*text.split(",")), bodies.multiply_accumulate) for name, text in _CONTRACTIONS.items()},
    **{
        f"{kind}_{layout}": _convolution(layout)
        for kind, layouts in _CONVOLUTIONS.items()
        for layout in layouts.split()
    },
    **{
        f"pooling_{layout}_{function}": _pooling(layout, function)
        for layout in ("nwc", "ncw", "nhwc", "nchw", "ndhwc")
        for function in ("sum", "max", "min", "max_unsigned", "min_unsigned")
    },
}
FORMS = {f"linalg.{name}": form for name, form in _FORMS.items()}
