"""The ops of the cube cores.

Axes have names, so AutoFuse's twelve variants are two ops. An axis of both factors and the result is a batch, or a
convolution's groups. Transposed operands, split heads, NCHW and NHWC are the strides of the loads and stores.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import ClassVar, NamedTuple

from xdsl.dialects.builtin import StringAttr, UnitAttr
from xdsl.ir import Attribute, SSAValue
from xdsl.irdl import irdl_op_definition, opt_prop_def, prop_def, var_operand_def

from ascfuse.dialects.asc.attributes import FLOATS, AxesAttr, SizesAttr, TensorType, axes_of, dtype_of, tensor_type
from ascfuse.dialects.asc.tensor_ops import ValueOp, require, require_axes_within
from ascfuse.sizes import Size, at_most, maximum

OPTIONAL_OPERANDS = ("bias", "weight_offset", "input_offset")
"""Those that the op names follow the two factors, in this order."""

_OPTIONS = dict.fromkeys((*OPTIONAL_OPERANDS, "hf32", "relu"), UnitAttr)


class CubeOp(ValueOp):
    """`relu(sum((input - input_offset) * (weight - weight_offset)) + bias)`, converted to the result's type.

    Floats are summed in f32 and rounded once. Integers are signed, and summed in the result's type.
    """

    inputs = var_operand_def(TensorType)
    over = prop_def(AxesAttr)
    bias = opt_prop_def(UnitAttr)
    weight_offset = opt_prop_def(UnitAttr)
    input_offset = opt_prop_def(UnitAttr)
    hf32 = opt_prop_def(UnitAttr)
    """Lets the cube round f32 factors to HF32, which doubles its speed."""
    relu = opt_prop_def(UnitAttr)

    def fill_product(
        self,
        factors: Sequence[SSAValue],
        result: TensorType,
        options: Mapping[str, SSAValue | bool | None],
        **properties: Attribute | None,
    ) -> None:
        extra = [value for name in OPTIONAL_OPERANDS if isinstance(value := options.get(name), SSAValue)]
        flags = {name: UnitAttr() for name, value in options.items() if value}
        self.fill([*factors, *extra], result, (), **properties, **flags)

    @property
    def optional(self) -> dict[str, SSAValue]:
        """The optional operands that are present, by name."""
        return dict(zip((x for x in OPTIONAL_OPERANDS if x in self.properties), self.operands[2:], strict=True))

    @property
    def summed(self) -> tuple[tuple[str, ...], tuple[str, ...]]:
        """The axes of the input, and of the weight, that the result lacks."""
        return self.over.data, self.over.data

    @property
    def made(self) -> tuple[str, ...]:
        """The axes of the result that neither factor has."""
        return ()

    def verify_(self) -> None:
        count = 2 + sum(name in self.properties for name in OPTIONAL_OPERANDS)
        require(len(self.operands) == count, f"expected {count} operands: two factors, and each that the op names")
        factors, kept, dtype = self.operands[:2], axes_of(self.result), dtype_of(self.operands[0])
        require(dtype_of(factors[1]) == dtype != "i1", "the factors must hold the same type, which is not i1")
        for value in (self.result, *self.optional.values()):
            same_kind = (dtype_of(value) in FLOATS) == (dtype in FLOATS) and dtype_of(value) != "i1"
            require(same_kind, "the operands and the result must be all floats or all integers")
        require(not self.hf32 or dtype == "f32", "hf32 is for f32 factors")
        for factor, summed in zip(factors, self.summed, strict=True):
            require(len(set(summed)) == len(summed), "an axis cannot be summed over twice")
            for axis in summed:
                require(axis in axes_of(factor), f"a factor lacks @{axis}, which is summed over")
                require(axis not in kept, f"the result cannot vary along @{axis}, which is summed over")
            require_axes_within(factor, self.result, summed)
        for axis in dict.fromkeys(kept + self.made):
            found = any(axis in axes_of(factor) for factor in factors)
            require(found or axis in self.made, f"the result varies along @{axis}, but neither factor does")
            require(axis not in self.made or (axis in kept and not found), f"only the result must have @{axis}")
        for name, value in self.optional.items():
            require_axes_within(value, self.result)
            require(name == "bias" or dtype not in FLOATS, "offsets are for integer factors")


@irdl_op_definition
class MatmulOp(CubeOp):
    """The sum over some axes of the product of two tensors: `asc.matmul %x, %w, %b over [@k] bias relu`."""

    name = "asc.matmul"
    CLAUSES: ClassVar = {"over": AxesAttr, **_OPTIONS}

    def __init__(
        self,
        a: SSAValue,
        b: SSAValue,
        over: Sequence[str],
        axes: Sequence[str],
        dtype: str,
        **options: SSAValue | bool | None,
    ) -> None:
        """The options are the optional operands, `hf32` and `relu`."""
        self.fill_product([a, b], tensor_type(tuple(axes), dtype), options, over=AxesAttr(tuple(over)))


class Slide(NamedTuple):
    """One direction: `output` o and `window` t read the `image` at o * stride + t * dilation - before."""

    image: str
    window: str
    output: str
    stride: int = 1
    dilation: int = 1
    before: Size = 0
    after: Size = 0


PAD_MODES = ("specific", "same", "valid")


@irdl_op_definition
class Conv2dOp(CubeOp):
    """A convolution over channels and a window. What lies outside the image adds nothing to the sum.

        asc.conv2d %x, %w over [@c] image [@h, @w] window [@kh, @kw] into [@oh, @ow] strides <2, 2> pads <1, 1, 1, 1>

    `pads` are top, bottom, left and right. In their place, `pad_mode "same"` pads both sides as evenly as the size of
    the result allows, with the odd one last, and `pad_mode "valid"` does not pad.
    """

    name = "asc.conv2d"
    image = prop_def(AxesAttr)
    window = prop_def(AxesAttr)
    into = prop_def(AxesAttr)
    strides = opt_prop_def(SizesAttr)
    dilations = opt_prop_def(SizesAttr)
    pads = opt_prop_def(SizesAttr)
    pad_mode = opt_prop_def(StringAttr)
    CLAUSES: ClassVar = {
        **dict.fromkeys(("over", "image", "window", "into"), AxesAttr),
        **dict.fromkeys(("strides", "dilations", "pads"), SizesAttr),
        "pad_mode": StringAttr,
        **_OPTIONS,
    }

    def __init__(
        self,
        x: SSAValue,
        w: SSAValue,
        over: Sequence[str],
        slides: Sequence[Slide],
        axes: Sequence[str],
        dtype: str,
        **options: SSAValue | bool | None,
    ) -> None:
        """`slides` are the vertical and the horizontal one. The options are those of `MatmulOp`."""
        image, window, into, strides, dilations, _, _ = zip(*slides, strict=True)
        pads = tuple(pad for slide in slides for pad in (slide.before, slide.after))
        self.fill_product(
            [x, w],
            tensor_type(tuple(axes), dtype),
            options,
            over=AxesAttr(tuple(over)),
            image=AxesAttr(image),
            window=AxesAttr(window),
            into=AxesAttr(into),
            strides=None if strides == (1, 1) else SizesAttr(strides),
            dilations=None if dilations == (1, 1) else SizesAttr(dilations),
            pads=None if pads == (0, 0, 0, 0) else SizesAttr(pads),
        )

    @property
    def summed(self) -> tuple[tuple[str, ...], tuple[str, ...]]:
        return self.over.data + self.image.data, self.over.data + self.window.data

    @property
    def made(self) -> tuple[str, ...]:
        return self.into.data

    def slides(self, sizes: Mapping[str, Size]) -> list[Slide]:
        """The vertical and the horizontal direction, with the pad mode worked out from the sizes of the axes."""
        slides: list[Slide] = []
        for i, (image, window, output) in enumerate(zip(self.image.data, self.window.data, self.made, strict=True)):
            stride, dilation = (steps.data[i] if steps else 1 for steps in (self.strides, self.dilations))
            assert isinstance(stride, int) and isinstance(dilation, int)
            before, after = self.pads.data[2 * i : 2 * i + 2] if self.pads else (0, 0)
            if self.pad_mode and self.pad_mode.data == "same":
                missing = maximum((sizes[output] - 1) * stride + (sizes[window] - 1) * dilation + 1 - sizes[image], 0)
                before, after = missing // 2, missing - missing // 2
            slides.append(Slide(image, window, output, stride, dilation, before, after))
        return slides

    def verify_(self) -> None:
        pairs = (self.image.data, self.window.data, self.into.data)
        require(all(len(pair) == 2 for pair in pairs), "`image`, `window` and `into` are two axes each")
        require(len({axis for pair in pairs for axis in pair}) == 6, "`image`, `window` and `into` share no axis")
        for steps in (self.strides, self.dilations):
            valid = not steps or (len(steps.data) == 2 and all(isinstance(x, int) and x > 0 for x in steps.data))
            require(valid, "`strides` and `dilations` are two positive numbers each")
        mode = self.pad_mode.data if self.pad_mode else "specific"
        require(mode in PAD_MODES, f"a pad mode is one of {', '.join(PAD_MODES)}")
        if self.pads:
            require(mode == "specific", f"the pad mode {mode} takes no `pads`")
            valid = len(self.pads.data) == 4 and not any(at_most(pad, -1) for pad in self.pads.data)
            require(valid, "`pads` are four sizes, none negative")
        super().verify_()
        for name, value in self.optional.items():
            fixed = name == "bias" or not any(axis in self.made for axis in axes_of(value))
            require(fixed, "an offset cannot vary over the image")


CUBE_OPS = [MatmulOp, Conv2dOp]
