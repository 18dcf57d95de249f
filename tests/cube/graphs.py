"""Writes small `asc` graphs around one cube op, and draws their inputs."""

import numpy as np

import ascfuse
from ascfuse.dialects.asc.numerics import DTYPES


class Graph:
    """Axes are letters, and a capital one is dynamic. Buffers are row-major in the order of their letters."""

    def __init__(self, **sizes):
        self.sizes = {name.lower(): size for name, size in sizes.items()}
        self.text = {name.lower(): name if name.isupper() else str(size) for name, size in sizes.items()}
        self.inputs, self.arguments, self.results, self.lines = [], [], [], []
        self.random = np.random.default_rng(0)

    def tensor(self, axes, dtype):
        return f"!asc.tensor<[{', '.join('@' + axis for axis in axes)}], {dtype}>"

    def buffer(self, axes, dtype):
        return f"!asc.buffer<[{', '.join(self.text[axis] for axis in axes)}], {dtype}>"

    def strides(self, axes):
        strides = (" * ".join(["1", *(self.text[x] for x in axes[i + 1 :])]) for i in range(len(axes)))
        return f"strides <{', '.join(strides)}>"

    def load(self, name, axes, dtype):
        """Draws small multiples of a power of 2, so that every sum is exact whatever its order."""
        shape = [self.sizes[axis] for axis in axes]
        data = self.random.integers(-128, 128, shape) if dtype[0] == "i" else self.random.integers(-8, 9, shape) / 8
        self.inputs.append(np.asarray(data).astype(DTYPES[dtype]))
        self.arguments.append(f"%{name}_gm: {self.buffer(axes, dtype)}")
        self.op(name, f"load %{name}_gm {self.strides(axes)}", axes, dtype)
        return np.asarray(data, np.float64)

    def op(self, name, text, axes, dtype):
        self.lines.append(f"%{name} = asc.{text} : {self.tensor(axes, dtype)}")

    def store(self, name, text, axes, dtype):
        self.op(name, text, axes, dtype)
        self.results.append(f"%{name}_gm: {self.buffer(axes, dtype)}")
        self.lines.append(f"asc.store %{name}, %{name}_gm {self.strides(axes)}")

    def __str__(self):
        axes = [f"asc.axis @{axis} original size <{size}>" for axis, size in self.text.items()]
        body = "\n  ".join(axes + self.lines)
        return f"asc.graph @test({', '.join(self.arguments)}) -> ({', '.join(self.results)}) {{\n  {body}\n}}"

    def check(self, *expected, tiles=""):
        """Runs the graph. Each result must be the exact one, rounded once."""
        program = ascfuse.compile(str(self), tile_options={"tiles": tiles})
        for result, exact in zip(program.run(*self.inputs), expected, strict=True):
            np.testing.assert_array_equal(result.astype(np.float64), exact.astype(result.dtype).astype(np.float64))
        return program

    def profile(self, program):
        return program.profile(*(x.shape for x in self.inputs))


def convolve(x, w, strides=(1, 1), pads=(0, 0, 0, 0), dilations=(1, 1)):
    """x is [batch, group, channel, height, width], and w is [group, filter, channel, height, width]."""
    x = np.pad(x, [(0, 0)] * 3 + [pads[:2], pads[2:]])
    spans = [(size - 1) * dilation + 1 for size, dilation in zip(w.shape[3:], dilations, strict=True)]
    windows = np.lib.stride_tricks.sliding_window_view(x, spans, axis=(3, 4))
    windows = windows[..., :: strides[0], :: strides[1], :: dilations[0], :: dilations[1]]
    return np.einsum("bgcyxrs,gfcrs->bgfyx", windows, w, optimize=True)
