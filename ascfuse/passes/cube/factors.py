"""The way of each factor from global memory through L1 into L0.

In L1 a matrix is Nz: columns of blocks, one after another. L0A takes fractals row by row (Zz), and L0B takes them K by
K (Zn). The 3D load makes L0A's layout from a matrix and from an image alike, and transposes all but 8-bit types.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from ascfuse.analysis.cube import span
from ascfuse.dialects import asc
from ascfuse.passes.cube.geometry import Tile
from ascfuse.passes.cube.product import FRACTAL, Product, Side
from ascfuse.passes.lower.builder import KernelBuilder, Number, Operand, Ref, Struct
from ascfuse.sizes import Size, align, at_most, ceildiv, le, maximum, minimum, product, select, total
from ascfuse.target.chips import BLOCK_BYTES

MAX_PITCH = 65535
"""Of the rows that one copy into L1 reads, in elements."""


class Box(NamedTuple):
    """Where a tile lies. An axis without an extent has one step in it."""

    starts: Mapping[str, Size]
    extents: Mapping[str, Size]

    def offset(self, view: asc.ViewOp) -> Size:
        return view.start + total(self.starts.get(axis, 0) * stride for axis, stride in view.stride_of.items())

    def length(self, side: Side) -> Size:
        return product(self.extents[axis] for axis in side.axes)


Run = tuple[Size, Size]
"""A start and a length."""


class Image(NamedTuple):
    """What the 3D load finds in L1. By default each window is one pixel, so a matrix is an image of one line."""

    shape: tuple[Size, Size, Size]
    """Height, width and channels."""
    pads: Sequence[Size] = (0, 0, 0, 0)
    """Left, right, top and bottom."""
    window: Sequence[Size] = (1, 1, 1, 1, 1, 1)
    """Stride, size and dilation, each across and then down."""


def copy_to_l1(b: KernelBuilder, to: Ref, source: Ref, rows: Size, columns: Size, pitch: Size, height: Size) -> None:
    """Copies a row-major matrix into columns of `height` blocks. Rows go one by one if no copy has their pitch."""
    if rows == 1:
        pitch = 1
    near = le(pitch, MAX_PITCH) * le(1, pitch)
    count = b.let("rows_at_once", select(near, rows, 1))
    step = select(near, pitch, 1)
    with b.loop("row", 0, select(near, 1, rows), 1) as row:
        fields = Struct("Nd2NzParams", 1, count, columns, 0, step, height, 1, 0)
        b.call("DataCopy", to[row * (BLOCK_BYTES // asc.element_bytes(to.dtype))], source[row * pitch], fields)


class Factor(ABC):
    """One side's operand for one tile. A packet starts at `source` and holds `depth` elements of K."""

    def __init__(self, b: KernelBuilder, p: Product, tile: Tile, box: Box, left: bool) -> None:
        self.b, self.p, self.tile, self.box, self.left = b, p, tile, box, left
        self.view, self.side = (p.a, p.m) if left else (p.b, p.n)
        self.length = b.let("m" if left else "n", box.length(self.side))

    @abstractmethod
    def to_l1(self, packet: Ref, source: Ref, depth: Size) -> None: ...

    @abstractmethod
    def to_l0(self, to: Ref, packet: Ref, depth: Size, start: Size, step: Size) -> None:
        """Loads `step` elements of K from `start` on. A convolution's K counts each tap of each block of channels."""

    def load_3d(self, to: Ref, packet: Ref, image: Image, rows: Run, columns: Run, transpose: bool = False) -> None:
        """Loads a box of the matrix that has a row for each window on the image."""
        fields: list[Operand] = [
            list(image.pads),
            *image.shape,
            columns[1],
            rows[1],
            columns[0],
            rows[0],
            *image.window,
        ]
        self.b.call(
            "LoadData", to, packet, Struct("LoadData3DParamsV2", *fields, transpose, False, Number(0, to.dtype))
        )


class Rows(Factor):
    """A whose rows run along K."""

    def to_l1(self, packet: Ref, source: Ref, depth: Size) -> None:
        copy_to_l1(self.b, packet, source, self.length, depth, self.p.stride(self.view, self.side.axes), self.length)

    def to_l0(self, to: Ref, packet: Ref, depth: Size, start: Size, step: Size) -> None:
        image = Image((1, self.length, align(depth, self.tile.block)))
        self.load_3d(to, packet, image, (0, self.length), (start, align(step, self.tile.block)))


class Weights(Factor):
    """B whose rows run along K. With the taps of a window between its blocks of channels, L1 already holds it as Zn."""

    def to_l1(self, packet: Ref, source: Ref, depth: Size) -> None:
        b, p, height = self.b, self.p, align(self.length, FRACTAL)
        windows = [slide.window for slide in p.slides]
        with b.loop("tap", 0, p.taps, 1) as tap:
            offset = total(at * self.view.stride_of[axis] for axis, at in unravel(tap, windows, p.sizes).items())
            to, pitch = packet[tap * height * self.tile.block], p.stride(self.view, self.side.axes)
            copy_to_l1(b, to, source[offset], self.length, depth, pitch, height * p.taps)

    def to_l0(self, to: Ref, packet: Ref, depth: Size, start: Size, step: Size) -> None:
        across = ceildiv(self.length, FRACTAL)
        fields = Struct("LoadData2DParams", 0, across * ceildiv(step, self.tile.block), 1, 0, 0, False, 0)
        self.b.call("LoadData", to, packet[start * across * FRACTAL], fields)


class Transposed(Factor):
    """A or B with a row for each element of K."""

    def to_l1(self, packet: Ref, source: Ref, depth: Size) -> None:
        pitch = self.p.stride(self.view, [self.p.k or ""])
        copy_to_l1(self.b, packet, source, depth, self.length, pitch, align(depth, self.tile.grain))

    def to_l0(self, to: Ref, packet: Ref, depth: Size, start: Size, step: Size) -> None:
        b, grain = self.b, self.tile.grain
        if self.tile.item > 1:
            width = align(self.length, grain)
            image = Image((1, align(depth, grain), width))
            self.load_3d(to, packet, image, (start, align(step, grain)), (0, width), transpose=self.left)
            return
        down, across, count = ceildiv(depth, grain), ceildiv(self.length, grain), ceildiv(step, grain)
        with b.loop("line", 0, across if self.left else count, 1) as line:
            if self.left:
                first, fields = line * down, (count, 1, 0, count - 1)
            else:
                first, fields = line, (across, down, 1, 0)
            at, source = to[line * fields[0] * grain * grain], packet[(first * grain + start) * grain]
            b.call("LoadDataWithTranspose", at, source, Struct("LoadData2dTransposeParams", 0, *fields))


class Patch(Factor):
    """The part of an image that lies under a tile's windows. The 3D load adds the padding and unfolds the windows."""

    def __init__(self, b: KernelBuilder, p: Product, tile: Tile, box: Box, left: bool) -> None:
        super().__init__(b, p, tile, box, left)
        self.offset: Size = 0
        self.shape: list[Size] = []
        self.pads: list[Size] = []
        for slide, name in zip(p.slides, "hw", strict=True):
            size = p.sizes[slide.image]
            first = b.let(f"first_{name}", box.starts[slide.output] * slide.stride - slide.before)
            end = b.let(f"end_{name}", first + (box.extents[slide.output] - 1) * slide.stride + span(slide, p.sizes))
            before = 0 if at_most(slide.before, 0) else b.let(f"before_{name}", maximum(-first, 0))
            after = 0 if at_most(slide.after, 0) else b.let(f"after_{name}", maximum(end - size, 0))
            self.offset += (first + before) * self.view.stride_of[slide.image]
            self.shape.append(b.let(f"patch_{name}", end - after - first - before))
            self.pads[:0] = before, after

    def to_l1(self, packet: Ref, source: Ref, depth: Size) -> None:
        height, width = self.shape
        line_pitch, pitch = (self.view.stride_of[slide.image] for slide in self.p.slides)
        with self.b.loop("line", 0, height, 1) as line:
            to, start = packet[line * width * self.tile.block], source[self.offset + line * line_pitch]
            copy_to_l1(self.b, to, start, width, depth, pitch, height * width)

    def to_l0(self, to: Ref, packet: Ref, depth: Size, start: Size, step: Size) -> None:
        sizes = self.p.sizes
        across, down = ((s.stride, sizes[s.window], minimum(s.dilation, span(s, sizes))) for s in self.p.slides[::-1])
        window = [field for pair in zip(across, down, strict=True) for field in pair]
        image = Image((self.shape[0], self.shape[1], align(depth, self.tile.block)), self.pads, window)
        self.load_3d(to, packet, image, (0, self.length), (start, step))


def factors(b: KernelBuilder, p: Product, tile: Tile, box: Box) -> tuple[Factor, Factor]:
    left = Patch if p.slides else Transposed if p.m.transposed else Rows
    right = Transposed if p.n.transposed else Weights
    return left(b, p, tile, box, left=True), right(b, p, tile, box, left=False)


def unravel(index: Size, axes: list[str], counts: Mapping[str, Size]) -> dict[str, Size]:
    """The coordinates of a row-major index."""
    coordinates: dict[str, Size] = {}
    for axis in reversed(axes[1:]):
        coordinates[axis], index = index % counts[axis], index // counts[axis]
    if axes:
        coordinates[axes[0]] = 0 if counts[axes[0]] == 1 else index
    return coordinates
