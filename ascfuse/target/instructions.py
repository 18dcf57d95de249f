"""The vector instructions of the 910B: which element types each takes, and what it costs.

Types and rates are from Huawei's Ascend C manual; overheads are the fits of Huawei's AutoFuse, rounded. Where none is
published, a row takes the figure of the slowest instruction like it.
"""

from dataclasses import dataclass

MAX_REPEAT = 255
MAX_REPEAT_STRIDE = 255
"""In blocks."""
MAX_GATHER = 127 * 128
"""Elements: `Gather` counts its repeats in a byte."""

TYPE_BYTES = {
    **dict.fromkeys(("i8", "u8"), 1),
    **dict.fromkeys(("f16", "bf16", "i16", "u16"), 2),
    **dict.fromkeys(("f32", "i32", "u32"), 4),
    **dict.fromkeys(("i64", "u64"), 8),
}


@dataclass(frozen=True)
class Instruction:
    """A call occupies the vector pipe for `overhead + repeats * cycles`, plus bank conflicts."""

    name: str
    types: tuple[str, ...]
    overhead: int
    wide_cycles: float
    """Cycles per repeat on elements of 32 bits or more."""
    narrow_cycles: float
    """Cycles per repeat on narrower elements."""

    def cycles_per_repeat(self, element_type: str) -> float:
        return self.wide_cycles if TYPE_BYTES[element_type] >= 4 else self.narrow_cycles


_FLOAT = ("f16", "f32")
_ARITHMETIC = (*_FLOAT, "i16", "i32")
_INTEGER = ("i16", "u16", "i32", "u32")
_MOVABLE = (*_FLOAT, "bf16", *_INTEGER)

INSTRUCTIONS: dict[str, Instruction] = {
    name: Instruction(name, types, overhead, wide, narrow)
    for names, types, overhead, wide, narrow in (
        ("Add Sub Adds", _ARITHMETIC, 22, 1, 1),
        ("Mul Muls", _ARITHMETIC, 23, 1, 1),
        ("Max Min Maxs Mins", _ARITHMETIC, 20, 1, 1),
        ("Abs", _FLOAT, 20, 1, 1),
        ("Relu", (*_FLOAT, "i32"), 20, 1, 1),
        ("Reciprocal Rsqrt", _FLOAT, 21, 1, 1),
        ("Exp Ln Sqrt Div", _FLOAT, 29, 2, 4),
        ("Axpy FusedMulAdd LeakyRelu", _FLOAT, 25, 1, 1),
        ("MulAddDst", _FLOAT, 25, 2, 2),
        ("And Or Not", ("i16", "u16"), 22, 1, 1),
        ("ShiftLeft ShiftRight", _INTEGER, 22, 1, 1),
        ("Compare CompareScalar", (*_FLOAT, "i32"), 22, 1, 1),  # i32 with EQ only
        ("Select", _FLOAT, 45, 1, 1),
        ("Cast", ("f32", "f16", "bf16", "i64", "i32", "i16", "i8", "u8"), 20, 1, 1),  # see CASTS
        ("Duplicate", _MOVABLE, 17, 1, 1),
        ("Brcb Copy", _MOVABLE, 13, 1, 1),
        ("CreateVecIndex", _ARITHMETIC, 200, 1, 1),  # a routine: scalar stores, then a run of Adds
        ("Gather", _MOVABLE, 17, 64 / 5, 128 / 5),
        ("GatherMask", _MOVABLE, 14, 2, 2),
        ("TransDataTo5HD", (*_FLOAT, *_INTEGER, "i8", "u8"), 25, 2, 2),  # a repeat is 16 blocks
        ("BlockReduceMax BlockReduceMin", _FLOAT, 18, 1, 7),
        ("BlockReduceSum", _FLOAT, 32, 1, 7),
        ("WholeReduceMax WholeReduceMin", _FLOAT, 20, 7, 7),
        ("WholeReduceSum", _FLOAT, 35, 7, 7),
    )
    for name in names.split()
}

_EXACT = ("CAST_NONE",)
_ROUNDED = ("CAST_RINT", "CAST_ROUND", "CAST_FLOOR", "CAST_CEIL", "CAST_TRUNC")

CASTS: dict[tuple[str, str], tuple[str, ...]] = {
    (source, result): modes
    for source, results, modes in (
        ("f32", "f16", (*_EXACT, *_ROUNDED, "CAST_ODD")),
        ("f32", "bf16 i16 i32 i64 f32", _ROUNDED),
        ("f16", "f32", _EXACT),
        ("f16", "i16 i32", _ROUNDED),
        ("f16", "i8 u8", _EXACT + _ROUNDED),
        ("bf16", "f32", _EXACT),
        ("bf16", "i32", _ROUNDED),
        ("i32", "f32", _EXACT + _ROUNDED),
        ("i32", "i16 i64", _EXACT),
        ("i64", "f32", _ROUNDED),
        ("i64", "i32", _EXACT),
        ("i16", "f16", _EXACT + _ROUNDED),
        ("i16", "f32", _EXACT),
        ("i8", "f16", _EXACT),
        ("u8", "f16", _EXACT),
    )
    for result in results.split()
}
"""The round modes of each (source, result) pair that `Cast` takes. The first mode rounds ties to even.

i32 to f16 is left out: it is scaled by a register that `SetDeqScale` must set.
"""

MMAD_DEPTH = {"f16": 16, "bf16": 16, "i8": 32, "hf32": 8, "f32": 4}
"""The cube multiplies 16 x depth by depth x 16 in a cycle."""
