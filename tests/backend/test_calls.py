"""Every form of every row of the `ascendc` table verifies, reads back, and compiles for the simulator."""

import io
import re
import subprocess

import pytest
from built import module_of
from xdsl.dialects.builtin import f16, i64
from xdsl.printer import Printer

from ascfuse import backend, frontend
from ascfuse.dialects.ascendc.calls import CALLS, STRUCTS
from ascfuse.dialects.ascendc.types import LocalType, object_type
from ascfuse.passes.lower.builder import Enum, Number, Struct
from ascfuse.sim.build import INCLUDE
from ascfuse.target.instructions import INSTRUCTIONS

ENUMS = {
    "RoundMode": "RoundMode::CAST_NONE",
    "CMPMODE": "CMPMODE::LT",
    "SELMODE": "SELMODE::VSEL_TENSOR_TENSOR_MODE",
    "ReduceOrder": "ReduceOrder::ORDER_ONLY_VALUE",
    "CacheMode": "CacheMode::CACHE_MODE_DISABLE",
    "HardEvent": "HardEvent::V_S",
    "QuantMode": "QuantMode_t::NoQuant",
}
TEMPLATES = {
    **dict.fromkeys(("SetFlag", "WaitFlag", "AllocEventID", "ReleaseEventID"), ("HardEvent::V_S",)),
    "SetVectorMask": ("float",),
    "PipeBarrier": ("PIPE_V",),
    "SetSaturationFlag": ("SaturationMode::FLOAT",),
    "CrossCoreSetFlag": (2, "PIPE_FIX"),
    "DataCacheCleanAndInvalid": ("half", "CacheLine::SINGLE_CACHE_LINE"),
}
NOT_SIMULATED = {"CreateVecIndex", "ShiftRight", "Fixpipe", "SetValue"}
"""Calls with one form that the compiler never makes, and that the simulator's header therefore lacks."""
DTYPES = {"Fixpipe": "f32", "Cast": "f16"}
OTHER_DTYPES = {
    **dict.fromkeys(("Compare", "CompareScalar", "Select"), "u8"),
    "Gather": "u32",
    "GatherMask": "u16",
    "Fixpipe": "u64",
}


def every_form(b, address):
    queue, buffer = b.queue("queue", "VECIN", 1, 2, 64), b.buffer("buffer", 64)
    dtypes = ("f16", "f32", "i16", "u8", "u16", "u32", "u64")
    local = {dtype: b.get(buffer, dtype, dtype) for dtype in dtypes}
    tensors = {dtype: b.global_tensor(f"{dtype}_gm", address, dtype) for dtype in dtypes}
    count = b.number("GetBlockIdx", "count")
    objects = {"pipe": b.pipe(), "queue": queue, "tbuf": buffer, "address": address, "bool": False}

    def options(slot, name, dtype, integer):
        """What may stand in a slot."""
        if slot.endswith("]"):
            item, length = slot[:-1].split("[")
            return [options(item, name, dtype, integer) * int(length)]
        if slot in STRUCTS:
            forms = [form.split() for form in STRUCTS[slot].split("|")]
            return [Struct(slot, *(options(x, name, dtype, integer)[0] for x in form)) for form in forms]
        if slot in ENUMS:
            return [Enum(ENUMS[slot])]
        if slot == "mask":
            return [integer, [2**64 - 1, integer]]
        known = {"local": local[dtype], "global": tensors[dtype], "T": Number(integer, dtype), **objects}
        known |= {"any_local": local[OTHER_DTYPES.get(name, "f32")], "any_global": tensors["f32"]}
        return [known.get(slot, integer)]

    for name, call in CALLS.items():
        dtype = DTYPES.get(name) or (INSTRUCTIONS[name].types[0] if name in INSTRUCTIONS else "f16")
        for form in call.forms.split("|") if call.style != "statement" and name != "GetValue" else ():
            for integer in (1, count):
                slots = [options(slot, name, dtype, integer) for slot in form.split()]
                for pick in range(max(map(len, slots), default=1)):
                    arguments = [x[min(pick, len(x) - 1)] for x in slots]
                    if call.result:
                        type = i64 if call.result == "i64" else object_type(LocalType, dtype)
                        value = b.result(name, "value", type, *arguments, template=TEMPLATES.get(name, ()))
                        b.call("CrossCoreWaitFlag", value) if type == i64 else b.call("EnQue", queue, value)
                    else:
                        b.call(name, *arguments, template=TEMPLATES.get(name, ()))
    half = b.result("GetValue", "scalar", f16, local["f16"], 2)
    b.call("SetValue", tensors["f16"], b.value("index", tensors["i16"], 1), Number(half, "f16"))
    for dtype in ("f16", "f32", "bf16"):
        b.call("Duplicate", local["f32"].cast(dtype), Number(float("-inf"), dtype), 8)


@pytest.fixture(scope="module")
def module():
    return module_of(every_form)


@pytest.mark.parametrize("generic", [False, True])
def test_ir_reads_back_to_the_same_text(module, generic):
    text = io.StringIO()
    Printer(text, print_generic_format=generic).print_op(module)
    again = frontend.parse(text.getvalue(), "printed.mlir")
    assert backend.emit(again)[0].files == backend.emit(module)[0].files


def test_the_api_takes_every_form(module, tmp_path):
    for name, text in backend.emit(module)[0].files.items():
        (tmp_path / name).write_text(text)
    command = ["c++", "-std=c++17", "-fsyntax-only", "-DASCENDC_CPU_DEBUG", f"-I{INCLUDE}", "-x", "c++", "f.asc"]
    result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False)
    lines = (tmp_path / "f.asc").read_text().splitlines()
    refused = {
        lines[int(number) - 1]
        for number in re.findall(r"^f\.asc:(\d+):\d+: +(?:error|required)", result.stderr, re.MULTILINE)
    }
    assert refused or result.returncode == 0, result.stderr
    assert {re.search(r"\b[A-Z]\w+", line)[0] for line in refused} <= NOT_SIMULATED
