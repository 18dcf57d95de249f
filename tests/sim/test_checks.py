"""Each rule refuses a kernel that breaks it, at the line marked `//!`, and lets its nearest legal neighbour through."""

import numpy as np
import pytest
from handwritten import Kernel, Kernels

from ascfuse import sim
from ascfuse.errors import Error

TENSORS = "auto a = ub(0), b = ub(16384), c = ub(32768); auto h = ub<half>(49152); auto i = ub<int32_t>(65536);\n"
L0 = """auto l1 = at<half>(TPosition::A1, 0), a = at<half>(TPosition::A2, 0), b = at<half>(TPosition::B2, 0);
auto c = at(TPosition::CO1, 0); MmadParams p(16, 16, 16, 0, false, true);
FixpipeParamsV220 f(16, 16, 16, 16, false);\n"""
QUEUE = "TPipe pipe; TQue<TPosition::VECIN, 1> q; pipe.InitBuffer(q, 2, 256);\n"
STORE_OWN = "DataCopy(gm(work)[8 * GetBlockIdx()], a, 8);\n"
LOAD_OTHER = "DataCopy(b, gm(work)[8 - 8 * GetBlockIdx()], 8);"
ALL_VECTORS, GROUPS = "__mix__(0, 1)", "__mix__(1, 2)"


def vector(body, blocks=1, qualifier="__vector__"):
    return Kernel(TENSORS + body + "\n", blocks, qualifier)


def cube(body):
    return Kernel(L0 + body + "\n", 1, "__cube__")


def mixed(on_cube, on_vector):
    return Kernel(f"if ASCEND_IS_AIC {{ {L0} {on_cube}\n}} else {{ {TENSORS} {on_vector}\n}}", 1, GROUPS)


def ring(release_pipe):
    """The cube fills one slot twice, and the vector cores read it each time."""
    return mixed(
        """for (int n = 0; n < 2; ++n) { if (n) CrossCoreWaitFlag(1);
        Fixpipe(gm(work), c, f); //!
        CrossCoreSetFlag<2, PIPE_FIX>(0); }""",
        f"""for (int n = 0; n < 2; ++n) {{ CrossCoreWaitFlag(0);
        DataCopy(a[128 * n], gm(work)[128 * GetSubBlockIdx()], 128);
        if (!n) CrossCoreSetFlag<2, {release_pipe}>(1); }}""",
    )


WITHOUT_DATA = [
    # Alignment and bounds
    ("source 1 is at UB address 16388, not aligned", vector("Add(c, a, b[1], 8); //!")),
    ("not aligned to 512", cube("LoadData(a[16], l1, LoadData2DParams(0, 1, 1, 0, 0, false, 0)); //!")),
    ("not aligned to 1024", cube("Mmad(c[128], a, b, p); //!")),
    ("not aligned to 32", vector("BlockReduceSum(b[4], a, 1, 64, 1, 1, 8); //!")),
    ("byte 2 of input 1 is not aligned", vector("DataCopy(a, gm(x + 2), 8); //!")),
    ("overflows its buffer in UB by 4 bytes", vector("Abs(b, a, 4097); //!")),
    ("source 0 overflows", vector("Abs(b, a, 64, 33, {1, 1, 8, 16}); //!")),
    ("overflows its buffer in UB by 32", vector(QUEUE + "DataCopy(q.AllocTensor<float>(), gm(x), 72); //!")),
    ("overflows its buffer in L0C", cube("p.m = 128, p.n = 48; Mmad(c, a, b, p); //!")),
    ("byte 196640 of UB, which has 196608", vector("TPipe pipe; TBuf<> t;\npipe.InitBuffer(t, 196609); //!")),
    ("of L0A, which has 65536", cube("Mmad(c, at<half>(TPosition::A2, 65024), b, p); //!")),
    ("bytes 16356 to 16388 are outside input 1", vector("DataCopy(a, gm(x)[4089], 8); //!")),
    ("bytes -4 to 28 are outside result 0", vector("DataCopy(gm(out)[-1], a, 8); //!")),
    ("outside the workspace", vector("DataCopy(gm(work)[1ll << 33], a, 8); //!")),
    ("lies in no buffer", vector("DataCopy(a, gm(nullptr), 8); //!")),
    ("outside input 2", vector("gm<int32_t>(y).GetValue(4096); //!")),
    ("it writes to input 1", vector("DataCopy(gm(x), a, 8); //!")),
    (
        "overwrites UB from byte 188416",
        vector("Select(ub(188416, 256), ub<uint8_t>(0), b, 0.0f, SELMODE::VSEL_TENSOR_SCALAR_MODE, 8); //!"),
    ),
    # Fields
    ("repeat is 256", vector("Duplicate(a, 0.0f, 8, 256, 1, 1); //!")),
    ("repeat stride of source 0 is 256", vector("Add(c, a, b, 8, 1, {1, 1, 1, 8, 256, 8}); //!")),
    ("blockCount is 4096", vector("DataCopyPad(gm(out), a, {4096, 0, 0, 0, 0}); //!")),
    ("srcStride is -4", vector("DataCopyPad(a, gm(x), {2, 8, -4, 0, 0}, {}); //!")),
    ("not a multiple of the element", vector("DataCopyPad(a, gm(x), {1, 6, 0, 0, 0}, {}); //!")),
    ("padding in bytes is 36", vector("DataCopyPad(a, gm(x), {1, 4, 0, 0, 0}, {true, 9, 0, 0}); //!")),
    ("drop the last partial block", vector("DataCopy(a, gm(x), 9); //!")),
    ("mask is 65", vector("Abs(b, a, 65, 1, {}); //!")),
    ("bits past the 64 lanes", vector("uint64_t m[] = {1, 1}; Abs(b, a, m, 1, {}); //!")),
    ("not a multiple of 64", vector("Compare(ub<uint8_t>(32768), a, b, CMPMODE::LT, 65); //!")),
    ("counter mode", vector("SetMaskCount(); Compare(ub<uint8_t>(32768), a, b, CMPMODE::LT, 64); //!")),
    ("srcDValue is 65536", cube("DataCopy(l1, gm<half>(x), Nd2NzParams(1, 1, 16, 0, 65536, 16, 1, 0)); //!")),
    (
        "window ends at column 32 of 16",
        cube(
            "uint8_t z[4] = {};"
            "LoadData(a, l1, LoadData3DParamsV2<half>(z, 1, 16, 16, 32, 16, 0, 0, 1, 1, 1, 1, 1, 1, 0, 0, 0)); //!"
        ),
    ),
    # Types
    ("not for i32", vector("Div(i, i, i, 8); //!")),
    ("not for bf16", vector("auto t = ub<bfloat16_t>(0); Add(t, t, t, 8); //!")),
    ("with EQ only", vector("Compare(ub<uint8_t>(0), i, i, CMPMODE::LT, 64); //!")),
    ("cannot convert f32 to i8", vector("Cast(ub<int8_t>(0), b, RoundMode::CAST_RINT, 8); //!")),
    ("not CAST_NONE", vector("Cast(i, a, RoundMode::CAST_NONE, 8); //!")),
    ("needs SetDeqScale", vector("Cast(h, i, RoundMode::CAST_NONE, 8); //!")),
    ("cannot multiply f16 by f32", cube("Mmad(c, a, b.ReinterpretCast<float>(), p); //!")),
    ("quantPre does not convert f32 to f16", cube("Fixpipe(gm<half>(out), c, f); //!")),
    ("no such call on L1, GM", cube("DataCopyPad(l1, gm<half>(x), {1, 2, 0, 0, 0}, {}); //!")),
    ("cannot run on a cube core", cube("Duplicate(ub(0), 0.0f, 8); //!")),
    # Overlap
    ("partly overlaps source 0", vector("Abs(a[8], a, 64); //!")),
    ("partly overlaps", vector("Cast(a, a.ReinterpretCast<half>(), RoundMode::CAST_NONE, 64); //!")),
    ("an earlier repeat", vector("Abs(a[64], a, 128); //!")),
    ("an earlier repeat", vector("Add(a, a, b, 64, 2, {1, 1, 1, 0, 0, 8}); //!")),
    ("an earlier repeat", vector("Axpy(a, b, 2.0f, 64, 2, {1, 1, 0, 8}); //!")),
    ("block stride is 0", vector("Duplicate(a, 0.0f, 64, 1, 0, 8); //!")),
    ("overlaps the source", vector("Brcb(a, a, 1, {}); //!")),
    ("overlaps the source", vector("DataCopy(a[8], a, 16); //!")),
    (
        "rows of the destination overlap",
        cube("DataCopy(l1, gm<half>(x), Nd2NzParams(1, 32, 32, 0, 32, 16, 1, 0)); //!"),
    ),
    # Queues
    ("1 to 8 buffers, not 9", vector(QUEUE + "TQue<TPosition::VECIN, 1> r; pipe.InitBuffer(r, 7, 32); //!")),
    ("at most 64 buffers", vector("TPipe pipe; TBuf<> t; for (int n = 0; n < 65; ++n) pipe.InitBuffer(t, 32); //!")),
    (
        "none of the queue's 2 buffers is free",
        vector(QUEUE + "for (int n = 0; n < 3; ++n) q.AllocTensor<float>(); //!"),
    ),
    ("its depth of 1", vector(QUEUE + "for (int n = 0; n < 2; ++n) q.EnQue(q.AllocTensor<float>()); //!")),
    ("queue is empty", vector(QUEUE + "q.DeQue<float>(); //!")),
    ("not one that this queue has handed out", vector(QUEUE + "q.FreeTensor(b); //!")),
    ("another TPipe", vector(QUEUE + "TPipe second; //!")),
    # Flags
    ("deadlock: no SetFlag has raised flag 1 of V_MTE3", vector("WaitFlag<HardEvent::V_MTE3>(1); //!")),
    ("set again", vector("for (int n = 0; n < 2; ++n) SetFlag<HardEvent::V_S>(0); //!")),
    ("never waited for", vector(QUEUE + "q.EnQue(q.AllocTensor<float>()); //!")),
    ("reserved", vector("SetFlag<HardEvent::V_S>(6); //!")),
    ("PIPE_S is illegal", vector("PipeBarrier<PIPE_S>(); //!")),
    ("only in a kernel of a MIX type", vector("SyncAll(); //!", 2)),
    ("deadlock: vector core 1 waits", vector("if (GetBlockIdx()) SyncAll(); //!", 2, ALL_VECTORS)),
    ("only one kind", vector("SyncAll<false>(); //!", 2, ALL_VECTORS)),
    ("never waits for the flag", mixed("CrossCoreSetFlag<2, PIPE_FIX>(0); //!", "")),
    ("equally often", mixed("", "if (GetSubBlockIdx()) CrossCoreSetFlag<2, PIPE_V>(0); //!")),
    (
        "deadlock: cube core 0",
        mixed("CrossCoreWaitFlag(0); //!", "if (GetSubBlockIdx()) CrossCoreSetFlag<2, PIPE_V>(0);"),
    ),
    (
        "more than 15 times",
        mixed(
            "for (int n = 0; n < 16; ++n) CrossCoreSetFlag<2, PIPE_FIX>(0); //!",
            "for (int n = 0; n < 16; ++n) CrossCoreWaitFlag(0);",
        ),
    ),
    ("id is 11", mixed("CrossCoreSetFlag<2, PIPE_FIX>(11); //!", "")),
    ("must state its type", vector("Abs(b, a, 8); //!", 1, "")),
    ("stopped itself", vector("Trap(); //!")),
]

WITH_DATA = [
    ("event MTE2_V", vector("DataCopy(a, gm(x), 8);\nAbs(b, a, 8); //!")),
    (
        "event MTE2_V",
        vector(
            "SetFlag<HardEvent::MTE2_V>(0); DataCopy(a, gm(x), 8); WaitFlag<HardEvent::MTE2_V>(0);\nAbs(b, a, 8); //!"
        ),
    ),
    ("event V_MTE2", vector("Abs(b, a, 8);\nDataCopy(a, gm(x), 8); //!")),
    ("event V_MTE3", vector("Abs(b, a, 8); PipeBarrier<PIPE_V>();\nDataCopy(gm(out), b, 8); //!")),
    ("PipeBarrier<PIPE_V>", vector("Abs(b, a, 8);\nAbs(c, b, 8); //!")),
    ("PipeBarrier<PIPE_V>", vector("Duplicate(a, 0.0f, 9, 4, 1, 8);\nDuplicate(a[8], 0.0f, 8, 4, 1, 8); //!")),
    (
        "PipeBarrier<PIPE_V>",
        vector(
            "Duplicate(i, 32, 8); drain(); Abs(a[8], b, 8);\nGather(c, a, i.ReinterpretCast<uint32_t>(), 0, 8); //!"
        ),
    ),
    ("PipeBarrier<PIPE_MTE2>", vector("DataCopy(a, gm(x), 8);\nDataCopy(a, gm(y), 8); //!")),
    ("PipeBarrier<PIPE_MTE3>", vector("DataCopy(gm(out), a, 8);\nDataCopy(gm(out)[7], b, 8); //!")),
    ("event V_S", vector("Abs(b, a, 8);\nb.GetValue(7); //!")),
    ("event S_V", vector("a.SetValue(0, 1.0f);\nAbs(b, a, 8); //!")),
    ("event MTE3_MTE2", vector("DataCopy(gm(work), a, 8);\nDataCopy(b, gm(work), 8); //!")),
    (
        "event MTE2_MTE3",
        vector(
            QUEUE
            + "auto t = q.AllocTensor<float>(); DataCopy(t, gm(x), 8); q.EnQue(t);\n"
            + "DataCopy(gm(out), q.DeQue<float>(), 8); //!"
        ),
    ),
    ("event MTE1_M", cube("LoadData(a, l1, LoadData2DParams(0, 1, 1, 0, 0, false, 0));\nMmad(c, a, b, p); //!")),
    ("PipeBarrier<PIPE_M>", cube("Mmad(c, a, b, p);\nMmad(c, a, b, p); //!")),
    ("event M_FIX", cube("Mmad(c, a, b, p);\nFixpipe(gm(out), c, f); //!")),
    ("waits for an Mmad", cube("p.unitFlag = 2, f.unitFlag = 3; Mmad(c, a, b, p);\nFixpipe(gm(out), c, f); //!")),
    ("next kernel hangs", cube("p.unitFlag = 3; Mmad(c, a, b, p); //!")),
    ("race in global memory: on vector core 1 it writes", vector("DataCopy(gm(out)[7 * GetBlockIdx()], a, 8); //!", 2)),
    ("race in global memory", vector(STORE_OWN + "drain(); if (GetBlockIdx())\n" + LOAD_OTHER + "//!", 2)),
    (
        "race in global memory",
        vector(
            STORE_OWN + "CrossCoreSetFlag<0, PIPE_V>(0); CrossCoreWaitFlag(0);\n" + LOAD_OTHER + "//!", 2, ALL_VECTORS
        ),
    ),
    ("race in global memory: on cube core 0 it writes", ring("PIPE_V")),
    ("past the end of the source's buffer", vector("Gather(b, a, ub<uint32_t>(65536), 0, 8); //!")),
    (
        "not aligned to an element",
        vector("Duplicate(i, 2, 8); drain();\nGather(b, a, i.ReinterpretCast<uint32_t>(), 0, 8); //!"),
    ),
    ("the shift is 33", vector("ShiftLeft(i, i, 33, 8); //!")),
]

LEGAL = [
    vector("Duplicate(a, 0.0f, 8, 4, 1, 8); Duplicate(a[8], 0.0f, 8, 4, 1, 8);"),
    vector("WholeReduceSum(b, a, 64, 1, 1, 1, 8); WholeReduceSum(b[1], a, 64, 1, 1, 1, 8);"),
    vector("DataCopyPad(gm(out)[3 * GetBlockIdx()], a, {9, 12, 0, 12, 0});", 2),
    vector("DataCopy(a, gm(x), 8); sync<HardEvent::MTE2_V>(); sync<HardEvent::V_MTE3>(); DataCopy(gm(out), a, 8);"),
    vector("Abs(b, a, 8); sync<HardEvent::V_S>(); DataCopy(gm(out), b, 8);"),
    vector("Abs(a, a[64], 128);"),
    vector(STORE_OWN + "SyncAll();" + LOAD_OTHER, 2, ALL_VECTORS),
    vector(STORE_OWN + "CrossCoreSetFlag<0, PIPE_MTE3>(0); CrossCoreWaitFlag(0);" + LOAD_OTHER, 2, ALL_VECTORS),
    vector("{ TPipe first; Abs(b, a, 8); } { TPipe second; Abs(c, b, 8); }"),
    vector("DataCopyPad(gm(out)[GetBlockIdx()], a, {1, 4, 0, 0, 0});", 100),
    Kernel("KERNEL_TASK_TYPE_DEFAULT(KERNEL_TYPE_MIX_AIC_1_2); SyncAll<false>();", 24, ""),
    cube("p.m = p.n = 64; Mmad(c, a, b, p); Mmad(c, a, b, p);"),
    cube(
        "p.unitFlag = f.unitFlag = 3;for (int n = 0; n < 2; ++n) { Mmad(c, a, b, p); Fixpipe(gm(out)[256 * n], c, f); }"
    ),
    ring("PIPE_MTE2"),
]

KERNELS = Kernels([*(kernel for _, kernel in WITHOUT_DATA + WITH_DATA), *LEGAL])


def check_refusal(error, message):
    assert message in error.message
    line = int(error.place.split(":")[1])
    assert error.note == KERNELS.text.split("\n")[line - 1].strip()
    assert error.note.endswith("//!")


@pytest.mark.parametrize(
    ("message", "kernel"), WITHOUT_DATA + WITH_DATA, ids=lambda value: value if isinstance(value, str) else ""
)
def test_run_refuses(message, kernel):
    with pytest.raises(Error) as refusal:
        KERNELS.run(kernel)
    check_refusal(refusal.value, message)


@pytest.mark.parametrize(("message", "kernel"), WITHOUT_DATA, ids=lambda value: value if isinstance(value, str) else "")
def test_profile_refuses(message, kernel):
    with pytest.raises(Error) as refusal:
        sim.profile(KERNELS.source(), "910b1", KERNELS.signature(kernel))
    check_refusal(refusal.value, message)


@pytest.mark.parametrize("kernel", LEGAL)
def test_legal_kernel_runs_and_leaves_the_rest_of_the_result_poisoned(kernel):
    assert np.isnan(KERNELS.run(kernel)[-1])
