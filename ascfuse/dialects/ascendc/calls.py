"""The table of `ascendc` ops: one row for each call of the basic API of CANN 9.1.

A form lists what a call takes, and `|` separates the forms of one call.

    local, global         a tensor; all such in a call have one element type, which the instruction must have
    any_local, any_global a tensor of any element type
    T                     a scalar of the element type of the tensor before it
    u8 ... i64, bool      an integer, which if it is a constant must fit that field
    mask                  a count of lanes, two words of bits, or MASK_PLACEHOLDER
    RoundMode, ...        a member of an enum in ENUMS, or a struct in STRUCTS
    X[4], X[]             an array of X, of that length or of any
    pipe, queue, tbuf, address, condition, text
    value                 an integer or an address
    fact                  an integer, or the name of the field of the tiling struct that holds it
"""

from __future__ import annotations

from typing import Literal, NamedTuple


class Call(NamedTuple):
    name: str
    """As Ascend C spells it. The op is `ascendc.` and this name in snake case."""
    forms: str
    result: str = ""
    """What it gives, in the words of a form."""
    effect: Literal["none", "read", "allocate", "write"] = "write"
    style: Literal["function", "method", "statement"] = "function"
    """A method is called on its first argument. A statement is C++ of our own around the API."""
    template: str = ""
    """A pattern for the template arguments that it cannot do without."""


_EVENT = r"HardEvent::(S|V|M|MTE[123]|FIX)_(S|V|M|MTE[123]|FIX)"
_PIPE = r"PIPE_(V|M|MTE[123]|FIX)"

ENUMS = {
    "RoundMode": r"RoundMode::CAST_(NONE|RINT|ROUND|FLOOR|CEIL|TRUNC|ODD)",
    "CMPMODE": r"CMPMODE::(LT|GT|LE|GE|EQ|NE)",
    "SELMODE": r"SELMODE::VSEL_(CMPMASK_SPR|TENSOR_SCALAR_MODE|TENSOR_TENSOR_MODE)",
    "ReduceOrder": r"ReduceOrder::ORDER_(VALUE_INDEX|INDEX_VALUE|ONLY_VALUE|ONLY_INDEX)",
    "CacheMode": r"CacheMode::CACHE_MODE_(DISABLE|NORMAL)",
    "HardEvent": _EVENT,
    "QuantMode": r"(QuantMode_t::)?(NoQuant|F322F16|F322BF16|V?DEQF16|V?QF322B8_PRE|V?REQ8)",
}

_FIXPIPE = "u16 u16 u16 u32 bool"
_FIXPIPE_WHOLE = f"{_FIXPIPE} QuantMode u64 u16 u16 u16 u8"

STRUCTS = {
    "BinaryRepeatParams": "| u8 u8 u8 u8 u8 u8",
    "UnaryRepeatParams": "| u16 u16 u8 u8",
    "CopyRepeatParams": "u16 u16 u16 u16",
    "BrcbRepeatParams": "u16 u16",
    "GatherMaskParams": "u8 u16 u16 u8",
    "TransDataTo5HDParams": "bool bool u8 u16 u16",
    "DataCopyParams": "u16 u16 u16 u16",
    "DataCopyExtParams": "u16 u32 u32 u32 u32",
    "DataCopyPadExtParams": "| bool u8 u8 T",
    "Nd2NzParams": "u16 u16 u16 u16 u16 u16 u16 u16",
    "LoadData2DParams": "u16 u8 u16 u8 u16 bool u8",
    "LoadData2dTransposeParams": "u16 u8 u16 u16 u16 | u16 u8 u16 u16 u16 u8",
    "LoadData3DParamsV2": "u8[4] u16 u16 u16 u16 u16 u16 u16 u8 u8 u8 u8 u8 u8 bool bool T",
    "InitConstValueParams": "u16 u16 u16 T",
    "MmadParams": "u16 u16 u16 u8 bool bool | u16 u16 u16 u8 bool bool bool",
    "FixpipeParamsV220": f"{_FIXPIPE} | {_FIXPIPE_WHOLE} | {_FIXPIPE_WHOLE} bool",
}
"""The constructors of each parameter struct. One that holds a T is a template of it."""

LATE_FIELDS = {("MmadParams", 7): "kDirectionAlign"}
"""The last field of a struct with this many is in no constructor, and is set by name."""


def _vector(operands: str, strides: str) -> str:
    """The count form and the repeat form."""
    return f"{operands} i32 | {operands} mask u8 {strides}"


def _either(*forms: str) -> str:
    return " | ".join(forms)


def _rows(names: str, forms: str, template: str = "") -> list[Call]:
    return [Call(name, forms, template=template) for name in names.split()]


_BINARY, _UNARY = "BinaryRepeatParams", "UnaryRepeatParams"
_REDUCE_STRIDES = "u16 u16 u16"

_VECTOR = [
    *_rows("Add Sub Mul Div Max Min And Or FusedMulAdd", _vector("local local local", _BINARY)),
    Call("MulAddDst", _vector("any_local local local", _BINARY)),
    *_rows("Exp Ln Sqrt Rsqrt Reciprocal Abs Relu Not", _vector("local local", _UNARY)),
    *_rows("Adds Muls Maxs Mins LeakyRelu ShiftLeft", _vector("local local T", _UNARY)),
    Call("ShiftRight", _either(_vector("local local T", _UNARY), f"local local T mask u8 {_UNARY} bool")),
    Call("Axpy", _vector("any_local local T", _UNARY)),
    Call("Cast", _vector("any_local local RoundMode", _UNARY)),
    Call("Compare", _vector("any_local local local CMPMODE", _BINARY)),
    Call("CompareScalar", _vector("any_local local T CMPMODE", _UNARY)),
    Call("Select", _either(*(_vector(f"local any_local local {last} SELMODE", _BINARY) for last in ("local", "T")))),
    Call("Duplicate", _vector("local T", "u16 u8")),
    Call("CreateVecIndex", _vector("local T", "u16 u8")),
    Call("Brcb", "local local u8 BrcbRepeatParams"),
    Call("Copy", "local local mask u8 CopyRepeatParams"),
    Call("Gather", _vector("local local any_local u32", "u16")),
    # The printer adds the last argument, through which GatherMask reports how many lanes it kept.
    Call("GatherMask", _either(*(f"local local {kept} bool u32 GatherMaskParams" for kept in ("u8", "any_local")))),
    Call("TransDataTo5HD", "local[16] local[16] TransDataTo5HDParams"),
    Call("WholeReduceSum", f"local local mask u8 {_REDUCE_STRIDES}"),
    *_rows(
        "WholeReduceMax WholeReduceMin",
        _either(*(f"local local mask u8 {_REDUCE_STRIDES} {order}" for order in ("", "ReduceOrder"))),
    ),
    *_rows("BlockReduceSum BlockReduceMax BlockReduceMin", f"local local u8 mask {_REDUCE_STRIDES}"),
    *_rows("SetMaskCount SetMaskNorm ResetMask", ""),
    Call("SetVectorMask", "i32 | u64 u64", template=r"\w+(, MaskMode::(NORMAL|COUNTER))?"),
    Call("SetDeqScale", "T"),
    Call("SetSaturationFlag", "bool", template="SaturationMode::FLOAT"),
]

_COPY = [
    Call(
        "DataCopy",
        _either(
            *(f"{ends} {size}" for ends in ("local global", "global local") for size in ("u32", "DataCopyParams")),
            "local local u32 | any_local local DataCopyParams | local global Nd2NzParams",
        ),
    ),
    Call("DataCopyPad", "local global DataCopyExtParams DataCopyPadExtParams | global local DataCopyExtParams"),
    Call("DataCacheCleanAndInvalid", "global", template=r"\w+, CacheLine::\w+(, DcciDst::\w+)?"),
]

_CUBE = [
    Call("LoadData", "local local LoadData2DParams | local global LoadData2DParams | local local LoadData3DParamsV2"),
    Call("LoadDataWithTranspose", "local local LoadData2dTransposeParams"),
    Call("InitConstValue", "local InitConstValueParams"),
    Call("Mmad", "any_local local local MmadParams | any_local local local any_local MmadParams"),
    Call("Fixpipe", "any_global local FixpipeParamsV220 | any_global local any_local FixpipeParamsV220"),
    Call("SetHF32Mode", "bool"),
    *_rows("SetMMRowMajor SetMMColumnMajor", ""),
]

_SYNC = [
    Call("PipeBarrier", "", template=f"{_PIPE}|PIPE_ALL"),
    *_rows("SetFlag WaitFlag", "u8", template=_EVENT),
    Call("SyncAll", ""),
    Call("CrossCoreSetFlag", "u16", template=f"(0x)?[012], {_PIPE}"),
    Call("CrossCoreWaitFlag", "u16"),
    Call("Trap", ""),
    *(Call(name, "", "i64", "none") for name in ("GetBlockIdx", "GetBlockNum", "GetSubBlockIdx")),
]

_METHODS = [
    call._replace(style="method")
    for call in (
        Call("InitBuffer", "pipe queue u8 u32 | pipe tbuf u32"),
        Call("FetchEventID", "pipe HardEvent", "i64"),
        Call("AllocEventID", "pipe", "i64", template=_EVENT),
        Call("ReleaseEventID", "pipe u8", template=_EVENT),
        Call("Get", "tbuf", "any_local", "read"),
        Call("AllocTensor", "queue", "any_local"),
        Call("DeQue", "queue", "any_local"),
        Call("EnQue", "queue local"),
        Call("FreeTensor", "queue local"),
        Call("SetGlobalBuffer", "global address"),
        Call("SetL2CacheHint", "global CacheMode"),
        Call("GetValue", "local u32 | global u64", "scalar", "read"),
        Call("SetValue", "local u32 T | global u64 T"),
    )
]

_STATEMENTS = [
    call._replace(style="statement")
    for call in (
        # In any function.
        Call("Declare", "", "object", "allocate"),
        Call("Let", "i64 | condition", "scalar", "none"),
        Call("View", "local | global", "tensor", "none"),
        Call("Comment", "text"),
        Call("Invoke", "text value[]"),
        # On the host. `Require` leaves the tiling function with an error code for its message.
        Call("InputDim", "u32", "i64", "none"),
        Call("GetField", "text", "i64", "read"),
        Call("SetField", "text i64"),
        Call("Require", "condition text"),
        Call("InputAddress", "u32", "address", "none"),
        Call("ResultAddress", "u32", "address", "none"),
        Call("ConstantsAddress", "i64", "address", "none"),
        Call("WorkspaceAddress", "i64", "address", "none"),
        Call("Launch", "text u16 value[]"),
        # In the module: its signature, its constants in hexadecimal, and the fields of `backend.TemplateFacts`.
        Call("Input", "text", "buffer"),
        Call("Result", "text", "buffer"),
        Call("Constants", "text"),
        Call("Describe", "u32 text text u32 fact fact text text[] text[] fact[] text fact"),
    )
]

CALLS = {call.name: call for call in (*_VECTOR, *_COPY, *_CUBE, *_SYNC, *_METHODS, *_STATEMENTS)}
