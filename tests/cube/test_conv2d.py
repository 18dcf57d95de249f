"""Convolutions on the simulator, against NumPy."""

import numpy as np
import pytest
from graphs import Graph, convolve

NCHW = ("bgchw", "gfcrs", "bgfyx")
NHWC = ("bhwgc", "gfrsc", "byxgf")
HWCF = ("bhwgc", "rscgf", "byxgf")
CONV = "over [@c] image [@h, @w] window [@r, @s] into [@y, @x]"


def arranged(array, axes, order):
    return np.einsum(f"{axes}->{order}", array)


def check(layout=NHWC, dtype="f16", bias=False, offsets=False, words="", clause=None, tiles="", **given):
    steps = {"strides": (1, 1), "pads": (0, 0, 0, 0), "dilations": (1, 1)}
    steps |= {name: given.pop(name) for name in steps if name in given}
    defaults = {"b": 2, "g": 1, "c": 19, "f": 21, "h": 13, "w": 15, "r": 3, "s": 3}
    sizes = {name: size for name, size in defaults.items() if name.upper() not in given} | given
    graph = Graph(**sizes)
    for i, (image, window, output) in enumerate(("hry", "wsx")):
        shortened = (graph.sizes[window] - 1) * steps["dilations"][i] + 1 - sum(steps["pads"][2 * i : 2 * i + 2])
        graph.sizes[output] = (graph.sizes[image] - shortened) // steps["strides"][i] + 1
        graph.text[output] = f"max(floordiv({graph.text[image]} - {shortened}, {steps['strides'][i]}) + 1, 0)"
    x = arranged(graph.load("x", layout[0], dtype), layout[0], NCHW[0])
    w = arranged(graph.load("w", layout[1], dtype), layout[1], NCHW[1])
    result = "i32" if dtype == "i8" else dtype
    row = graph.load("bias", "gf", result)[..., None, None] if bias else 0
    if offsets:
        w = w - graph.load("weight_zero", "gf", "i8")[..., None, None, None]
        x = x - graph.load("input_zero", "", "i8")
    operands = ", %bias" * bias + ", %weight_zero, %input_zero" * offsets
    words += " bias" * bias + " weight_offset input_offset" * offsets
    written = {name: f"{name} <{', '.join(map(str, values))}>" for name, values in steps.items()}
    written["pads"] = clause or written["pads"]
    graph.store("y", f"conv2d %x, %w{operands} {CONV} {' '.join(written.values())} {words}", layout[2], result)
    y = convolve(x, w, **steps) + row
    program = graph.check(arranged(np.maximum(y, 0) if "relu" in words else y, NCHW[2], layout[2]), tiles=tiles)
    return graph.profile(program)


@pytest.mark.parametrize("dtype", ["f16", "bf16", "f32", "i8"])
def test_channels_last_is_one_launch(dtype):
    assert len(check(dtype=dtype, pads=(1, 1, 1, 1), c=45).kernels) == 1


@pytest.mark.parametrize("layout", [NCHW, HWCF], ids=["NCHW", "HWCF"])
def test_other_layouts(layout):
    check(layout, pads=(1, 1, 1, 1), bias=True, words="relu")


@pytest.mark.parametrize("offsets", [False, True], ids=["", "Offset"])
@pytest.mark.parametrize("bias", [False, True], ids=["", "Bias"])
def test_autofuse_variants(bias, offsets):
    check(dtype="i8", bias=bias, offsets=offsets, pads=(1, 1, 0, 2))


@pytest.mark.parametrize(
    "options",
    [
        {"strides": (2, 3), "pads": (0, 2, 1, 0)},
        {"dilations": (2, 3), "pads": (2, 2, 3, 3), "s": 2},
        {"strides": (2, 2), "h": 12, "pads": (0, 1, 1, 1), "clause": 'pad_mode "same"'},
        {"clause": 'pad_mode "valid"', "dtype": "f32", "words": "hf32"},
        {"g": 3, "c": 5, "f": 7, "bias": True},
        {"g": 3, "c": 1, "f": 1, "layout": NCHW},
        {"c": 3, "r": 7, "s": 7, "strides": (2, 2), "pads": (3, 3, 3, 3), "h": 30, "w": 31, "layout": NCHW},
        {"h": 3, "w": 600, "pads": (1, 1, 1, 1), "layout": NCHW},
        {"h": 3, "w": 3},
        {"b": 9, "c": 70, "f": 40, "pads": (1, 1, 1, 1), "tiles": "yt=2,xt=15,ft=16,ct=32"},
        {"B": 3, "H": 11, "W": 9, "C": 20, "F": 17, "pads": (1, 1, 1, 1), "strides": (2, 1)},
        {"B": 3, "H": 11, "W": 9, "pads": (1, 1, 1, 1), "layout": NCHW},
        {"C": 0, "bias": True},
    ],
    ids=str,
)
def test_attributes_and_shapes(options):
    check(**options)


@pytest.mark.parametrize(
    "options",
    [
        {"r": 1, "s": 1, "strides": (2, 2), "layout": NCHW},
        {"pads": (4, 0, 0, 3)},
        {"H": 15, "W": 32, "c": 1, "r": 2, "s": 1, "strides": (3, 3), "pads": (0, 1, 1, 2)},
        {"r": 16, "s": 16, "strides": (16, 16), "h": 32, "w": 48, "c": 3, "layout": NCHW},
    ],
    ids=str,
)
def test_beyond_the_3d_load(options):
    check(**options)
