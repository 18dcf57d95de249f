"""Casts between floats and integers, from the pairs of types that the `Cast` instruction has."""

from __future__ import annotations

from ascfuse.passes.legalize.holding import fits, held, is_exact_in
from ascfuse.passes.legalize.integers import Int, choose
from ascfuse.passes.legalize.nodes import Node, select


def to_float(x: Int, unsigned: bool) -> Node:
    """An integer, rounded to f32."""
    if unsigned and x.bounds[0] < 0:
        if x.bits == 32:
            return held(x.shru(16).node, "f32") * 2.0**16 + held((x & 0xFFFF).node, "f32")
        if x.bits == 64:  # halve it, but keep a trace of the lowest bit for the rounding
            return select(x < 0, held((x.shru(1) | x & 1).node, "f32") * 2, held(x.node, "f32"))
        x = x.zero_extended(2 * x.bits)
    return x.node if is_exact_in(x.node, "f32") else held(x.node, "f32")


def to_integer(x: Node, bits: int, mode: str, unsigned: bool) -> Int:
    """A float, rounded by `mode`. MLIR leaves open what a float outside the type's range gives."""
    if bits == 8:  # rounding to odd keeps enough for any later rounding to a byte
        half = held(x, "f16") if fits(x, "f16") else held(x, "f32").convert("f16", "odd")
        return Int(half.convert("i8", mode, unsigned), 8)
    if bits == 64 or (bits == 32 and unsigned):
        x = held(x, "f32")
        result = Int(x.convert("i64", mode), 64)
        if bits == 64 and unsigned:
            result = choose(x >= 2.0**63, Int((x - 2.0**64).convert("i64", mode), 64), result)
        return result.resized(bits)
    dtype = "i16" if bits == 16 and not unsigned else "i32"
    direct = x.dtype == "f16" or (x.dtype == "bf16" and dtype == "i32")
    return Int((x if direct else held(x, "f32")).convert(dtype, mode), 32).resized(bits)
