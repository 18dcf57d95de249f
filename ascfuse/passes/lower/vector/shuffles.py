"""Emits the steps that move elements within blocks."""

from __future__ import annotations

from ascfuse.analysis.plan import steps as s
from ascfuse.analysis.plan.moves import SQUARE, TABLE_CHUNK
from ascfuse.passes.lower.builder import Enum, Number, Operand, Struct
from ascfuse.passes.lower.vector.site import Site
from ascfuse.sizes import Size, at_most, ceildiv, floordiv, le, select, total
from ascfuse.target.chips import BLOCK_BYTES
from ascfuse.target.instructions import MAX_GATHER, MAX_REPEAT


def table(site: Site, step: s.Table) -> None:
    """Takes each position in the destination apart into coordinates, and weighs them with the source's strides.

    The chip has no integer division, but all the numbers are small enough to be exact as floats. Entries for padding
    are clamped, so that they too point into the source.
    """
    how, capacity, size = step.permutation, site.capacity, step.permutation.element_bytes
    parts, width = (2 if how.halves else 1), (2 if how.halves == "adjacent" else 1)
    to, of, names = how.dst.strides(capacity), how.src.strides(capacity), dict(how.renamed)
    digits = [(to[a] * parts, of.get(names.get(a, a), 0) * width * size, capacity[a]) for a in how.dst.axes]
    last = len(digits) - 1
    if how.halves:
        digits.append((1, of.get(how.halves, 1) * size, 2))
    start = (how.start * of[how.renamed[0][1]] if how.start != 0 else 0) + how.src.origin(capacity)
    start = start * width * size
    lowest = start + total((room - 1) * stride for _, stride, room in digits if at_most(stride, 0))
    highest = start + total((room - 1) * stride for _, stride, room in digits if not at_most(stride, 0))
    highest = highest + total(gap for _, gap in how.jumps) * width * size
    half = floordiv(digits[-1][1], 2) if digits and digits[-1][0] == 1 else 0

    site.b.comment("Where each element of a shuffle comes from, in bytes.")
    rest, digit = site.ref(step.rest), site.ref(step.digit)
    with site.chunks("entry", how.dst.elements(capacity) * parts, TABLE_CHUNK) as (first, count):

        def call(name: str, *arguments: Operand) -> None:
            site.b.call(name, *arguments, count)
            site.b.barrier("V")

        def f32(value: float | Size) -> Number:
            return Number(value, "f32")

        offsets, floats = site.ref(step.dst)[first], site.ref(step.dst, "f32")[first]
        site.b.call("Duplicate", floats, f32(start - half), count)
        call("Adds", rest, site.ref(step.counter), f32(first))
        for position, (place, stride, _) in enumerate(digits):
            for column, gap in how.jumps if position == last else ():
                call("Adds", digit, rest, f32(-column * parts))
                call("Maxs", digit, digit, f32(0.0))
                call("Mins", digit, digit, f32(0.5))
                call("Axpy", floats, digit, f32(2 * gap * width * size))
            if place == 1 and position == len(digits) - 1:
                call("Axpy", floats, rest, f32(stride))
                break
            call("Duplicate", digit, f32(place))
            call("Div", digit, rest, digit)
            call("Cast", digit, digit, Enum("RoundMode::CAST_FLOOR"))
            site.b.call("Axpy", rest, digit, f32(-place), count)
            call("Axpy", floats, digit, f32(stride))
        call("Cast", offsets, floats, Enum("RoundMode::CAST_RINT"))
        call("Maxs", offsets, offsets, Number(lowest, "i32"))
        call("Mins", offsets, offsets, Number(highest, "i32"))


def shuffle(site: Site, step: s.Shuffle) -> None:
    lanes = "i32" if step.src.dtype == "i64" else step.src.dtype
    dst, src, offsets = site.ref(step.dst, lanes), site.ref(step.src, lanes), site.ref(step.table, "u32")
    with site.chunks("entry", site.count(step.dst, lanes), MAX_GATHER) as (first, count):
        site.b.call("Gather", dst[first], src, offsets[first], 0, count)


def transpose(site: Site, step: s.Transpose) -> None:
    """A repeat takes a block from each of 16 rows of the source. Its repeats go on down those rows."""
    b, lanes = site.b, "f32" if step.src.bits == 32 else "f16"
    across, down = step.src.axes[-1], step.dst.axes[-1]
    to, of = (value.shape.strides(site.capacity) for value in (step.dst, step.src))
    block = 8 * BLOCK_BYTES // step.src.bits
    halves = SQUARE // block
    outer = [axis for axis in step.dst.axes if axis not in (across, down)]
    with (
        site.loops([site.extents[axis] for axis in outer]) as indices,
        site.chunks("square", ceildiv(site.extents[down], SQUARE), MAX_REPEAT) as (square, repeat),
        b.loop("column", 0, site.extents[across], block) as column,
    ):
        at = [*zip(outer, indices, strict=True), (down, square * SQUARE), (across, column)]
        dst = b.view("to", site.ref(step.dst, lanes)[total(i * to[axis] for axis, i in at)])
        src = b.view("from", site.ref(step.src, lanes)[total(i * of[axis] for axis, i in at)])
        # With one repeat, the instruction adds the strides before it starts.
        strides = [select(le(repeat, 1), 0, stride) for stride in (halves, of[down] * halves)]
        b.call(
            "TransDataTo5HD",
            [dst[i // halves * to[across] + i % halves * block] for i in range(SQUARE)],
            [src[i * of[down]] for i in range(SQUARE)],
            Struct("TransDataTo5HDParams", False, False, repeat, *strides),
        )
