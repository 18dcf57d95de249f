"""Each vector instruction and copy against NumPy."""

import numpy as np
import pytest
from handwritten import Kernels
from ml_dtypes import bfloat16

from ascfuse.errors import Error

RANDOM = np.random.default_rng(0)
X, Y = RANDOM.uniform(0.5, 4, (2, 4096)).astype("f4")
H = X.astype("f2")
INTEGERS = RANDOM.integers(-(2**31), 2**31, 4096).astype("i4")
ROWS = X.reshape(64, 64)
NAN, INF = np.nan, np.inf
ORDER = RANDOM.permutation(4096).astype("u4")
TIES = np.array([-2.5, -1.5, -0.2, 0.5, 1.5, 2.7, NAN, 1e30, -1e30], "f4")
LEAST, MOST = -(2**31), 2**31 - 1


def case(body, expected, x=X, y=Y, types="float, float"):
    """The body computes `d` from `a` and `b`, which hold the inputs. `types` are those of `d` and of the sources."""
    result, source = types.split(", ")
    text = f"""
        auto a = ub<{source}>(0), b = ub<{source}>(16384); auto d = ub<{result}>(32768);
        DataCopyPad(ub<uint8_t>(0), gm<uint8_t>(x), {{1, {x.nbytes}, 0, 0, 0}}, {{}});
        DataCopyPad(ub<uint8_t>(16384), gm<uint8_t>(y), {{1, {y.nbytes}, 0, 0, 0}}, {{}});
        SetSaturationFlag<SaturationMode::FLOAT>(false); drain(); {body}; drain();
        DataCopyPad(gm<{result}>(out), d, {{1, {expected.nbytes}, 0, 0, 0}});"""
    return pytest.param(text, x, y, expected.ravel(), id=body[:60])


def floats(*values):
    return np.array(values, "f4")


def unwritten(values, written):
    return np.where(written, values, NAN).astype(values.dtype)


def pairwise(rows):
    while rows.shape[1] > 1:
        rows = rows[:, ::2] + rows[:, 1::2]
    return rows


def rounded(mode, *expected):
    expected = np.array([*expected, 0, MOST, LEAST], "i4")
    return case(f"Cast(d, a, RoundMode::CAST_{mode}, 9)", expected, TIES, types="int32_t, float")


def narrowed(mode, *steps):
    """1 + 1.5 ulp and its negation, to half."""
    x = floats(1 + 1.5 / 1024, -1 - 1.5 / 1024)
    expected = (np.sign(x) * (1 + np.array(steps) / 1024)).astype("f2")
    return case(f"Cast(d, a, RoundMode::CAST_{mode}, 2)", expected, x, types="half, float")


def transposed(type_name, x, expected):
    body = f"""LocalTensor<{type_name}> to[16], from[16];
        for (int i = 0; i < 16; ++i) from[i] = a[i * 64 / sizeof({type_name})], to[i] = d[i * 32 / sizeof({type_name})];
        TransDataTo5HD(to, from, {{false, false, 2, 16, 1}})"""
    return case(body, expected, x, types=f"{type_name}, {type_name}")


LANE = np.arange(64)
BITS = np.packbits(X < Y, bitorder="little")
COUNTER = "SetMaskCount(); SetVectorMask<float, MaskMode::COUNTER>"

CASES = [
    *(
        case(f"{name}(d, a, b, 1000)", function(X, Y)[:1000])
        for name, function in {"Add": np.add, "Sub": np.subtract, "Mul": np.multiply, "Div": np.divide}.items()
    ),
    *(
        case(f"{name}(d, a, 4096)", function(X.astype("f8")).astype("f4"))
        for name, function in {"Exp": np.exp, "Ln": np.log, "Sqrt": np.sqrt}.items()
    ),
    case("Abs(d, a, 2)", floats(1, 2), floats(-1, 2)),
    case("Adds(d, a, 1.5f, 70)", X[:70] + 1.5),
    case("Muls(d, a, half(0.1f), 200)", H[:200] * np.float16(0.1), H, types="half, half"),
    case("Mul(d, a, a, 64)", INTEGERS[:64] * INTEGERS[:64], INTEGERS, types="int32_t, int32_t"),
    case("Max(d, a, b, 4)", floats(NAN, NAN, 0.0, 0.0), floats(NAN, 1, -0.0, 0.0), floats(1, NAN, 0.0, -0.0)),
    case("Min(d, a, b, 4)", floats(NAN, NAN, -0.0, -0.0), floats(NAN, 1, -0.0, 0.0), floats(1, NAN, 0.0, -0.0)),
    case("Maxs(d, a, 2.0f, 64)", np.maximum(X[:64], 2)),
    case("Mins(d, a, -5, 64)", np.minimum(INTEGERS[:64], -5), INTEGERS, types="int32_t, int32_t"),
    case("Relu(d, a, 4)", floats(0, 0, NAN, 3), floats(-1, -0.0, NAN, 3)),
    case("LeakyRelu(d, a, 0.5f, 2)", floats(-1, 3), floats(-2, 3)),
    case("Adds(d, b, 0.0f, 64); drain(); Axpy(d, a, 3.0f, 64)", (Y + X * 3)[:64]),
    case(
        "Duplicate(d, 1.0f, 99); drain(); MulAddDst(d, a, a, 99)", 1 + H[:99].astype("f4") ** 2, H, types="float, half"
    ),
    case("Duplicate(d, 2.0f, 64); drain(); FusedMulAdd(d, a, b, 64)", (X * 2 + Y)[:64]),
    case("Reciprocal(d, a, 3)", floats(0.5, 341 / 1024, INF), floats(2, 3, 0)),
    case("Rsqrt(d, a, 2)", floats(0.5, 362 / 512), floats(4, 2)),
    case(
        "Not(d, a, 8); drain(); Or(d, d, b, 8); drain(); And(d, d, a, 8)",
        (X.view("u2") & Y.view("u2"))[:8],
        types="uint16_t, uint16_t",
    ),
    case("ShiftRight(d, a, 3, 64)", INTEGERS[:64] >> 3, INTEGERS, types="int32_t, int32_t"),
    case("ShiftLeft(d, a, 3u, 64)", INTEGERS[:64].view("u4") << 3, INTEGERS, types="uint32_t, uint32_t"),
    case("ShiftLeft(d, a, 1, 2)", np.array([0, -2], "i4"), np.array([2**30, -1], "i4"), types="int32_t, int32_t"),
    # Masks and strides
    case("Add(d, a, b, 10, 3, {1, 1, 1, 8, 8, 0})", unwritten(ROWS[:3] + Y[:64], LANE < 10)),
    case("uint64_t m[] = {0x5555555555555555, 0}; Abs(d, a, m, 2, {})", unwritten(ROWS[:2], LANE % 2 == 0)),
    case("Mul(d, a, b, 61, 4, {1, 1, 0, 8, 8, 1})", unwritten(ROWS[:4] * np.tile(Y[:32].reshape(4, 8), 8), LANE < 61)),
    case("Copy(d, a, 64, 8, {1, 8, 8, 1})", ROWS[:8].reshape(8, 8, 8).transpose(1, 0, 2)),
    case(
        f"{COUNTER}(70); Add<float, false>(d, a, b, MASK_PLACEHOLDER, 1, {{1, 1, 1, 8, 8, 0}})",
        X[:70] + Y[:64][np.arange(70) % 64],
    ),
    case(f"{COUNTER}(96); Copy<float, false>(d, a, MASK_PLACEHOLDER, 3, {{1, 1, 12, 0}})", np.tile(X[:96], 3)),
    case(
        "Cast(d, a, RoundMode::CAST_NONE, 64, 2, {1, 2, 8, 8})",
        H[:256].reshape(8, 32)[:, :16].astype("f4"),
        H,
        types="float, half",
    ),
    case("Duplicate(d, 0.0f, 64); drain(); Add(d, a, d, 64, 64, {1, 1, 1, 0, 8, 0})", np.cumsum(ROWS, axis=0)[-1]),
    case("Duplicate(d, 2.0f, 64); drain(); Max(d, a, d, 64, 3, {1, 1, 1, 0, 8, 0})", ROWS[:3].max(axis=0, initial=2)),
    case("Duplicate(d, 0.0f, 64); drain(); Sub(d, a, d, 64, 2, {1, 1, 1, 0, 8, 0})", ROWS[1] - ROWS[0]),
    case("Abs(d, a, 64, 3, {1, 1, 0, 8})", ROWS[2]),
    case("Add(a, a, a[32], 32, 4, {}); drain(); Abs(d, a, 32, 4, {1, 1, 4, 8})", ROWS[:4, :32] + ROWS[:4, 32:]),
    # Casts
    rounded("RINT", -2, -2, 0, 0, 2, 3),
    rounded("ROUND", -3, -2, 0, 1, 2, 3),
    rounded("FLOOR", -3, -2, -1, 0, 1, 2),
    rounded("CEIL", -2, -1, 0, 1, 2, 3),
    rounded("TRUNC", -2, -1, 0, 0, 1, 2),
    narrowed("NONE", 2, 2),
    narrowed("FLOOR", 1, 2),
    narrowed("TRUNC", 1, 1),
    narrowed("ODD", 1, 1),
    case("Cast(d, a, RoundMode::CAST_RINT, 4096)", X.astype(bfloat16), types="bfloat16_t, float"),
    case(
        "Cast(d, a, RoundMode::CAST_NONE, 99)",
        X[:99].astype(bfloat16).astype("f4"),
        X.astype(bfloat16),
        types="float, bfloat16_t",
    ),
    case("Cast(d, a, RoundMode::CAST_CEIL, 2)", floats(0.0, 2), floats(-0.5, 1.5)),
    case(
        "Cast(d, a, RoundMode::CAST_NONE, 2)",
        np.array([MOST, -7], "i4"),
        np.array([2**40, -7]),
        types="int32_t, int64_t",
    ),
    case(
        "Cast(d, a, RoundMode::CAST_TRUNC, 2)",
        np.array([2**63 - 1, -(2**63)]),
        floats(INF, -INF),
        types="int64_t, float",
    ),
    case(
        "Cast(d, a, RoundMode::CAST_NONE, 2)",
        np.array([127, -128], "i1"),
        np.array([300, -300], "f2"),
        types="int8_t, half",
    ),
    case(
        "SetDeqScale(half(0.5f)); Cast(d, a, RoundMode::CAST_NONE, 1)",
        np.array([3.5], "f2"),
        np.array([7], "i4"),
        types="half, int32_t",
    ),
    case(
        "Cast(a.ReinterpretCast<half>(), a, RoundMode::CAST_NONE, 512); drain(); d = ub<half>(0)",
        H[:512],
        types="half, float",
    ),
    # Comparison and selection
    case("Compare(d, a, b, CMPMODE::LT, 4096)", BITS, types="uint8_t, float"),
    case(
        "CompareScalar(d, a, 1.0f, CMPMODE::NE, 64)",
        np.array([0b100], "u1"),
        floats(NAN, 1, 2, *[1] * 5),
        types="uint8_t, float",
    ),
    case(
        "Select(d, ub<uint8_t>(16384), a, 0.0f, SELMODE::VSEL_TENSOR_SCALAR_MODE, 1000)", ((X < Y) * X)[:1000], y=BITS
    ),
    case(
        "Select(d, ub<uint8_t>(16384), a, a[64], SELMODE::VSEL_TENSOR_TENSOR_MODE, 128)",
        np.where((X < Y)[:128], X[:128], X[64:192]),
        y=BITS,
    ),
    case(
        "Select(d, ub<uint8_t>(16384), a, a[64], SELMODE::VSEL_CMPMASK_SPR, 64, 2, {})",
        np.where((X < Y)[:64], ROWS[:2], ROWS[1:3]),
        y=BITS,
    ),
    # Reductions
    case("WholeReduceSum(d, a, 64, 64, 1, 1, 8)", pairwise(ROWS)),
    case("WholeReduceMax(d, a, 9, 5, 1, 1, 8, ReduceOrder::ORDER_ONLY_VALUE)", ROWS[:5, :9].max(axis=1)),
    case(
        "WholeReduceMin(d, a, 4, 1, 1, 1, 8)",
        np.array([floats(1).view("u4")[0], 1], "u4").view("f4"),
        floats(3, 1, 1, 2),
    ),
    case("BlockReduceSum(d, a, 3, 64, 1, 1, 8)", pairwise(X[:192].reshape(-1, 8))),
    case("BlockReduceMax(d, a, 1, 12, 1, 1, 8)", floats(X[:8].max(), X[8:12].max(), NAN)),
    # Shuffles
    case("Brcb(d, a, 3, {1, 8})", np.repeat(X[:24], 8)),
    case("TPipe pipe; CreateVecIndex(d, -3, 100)", np.arange(-3, 97, dtype="i4"), types="int32_t, float"),
    case("Gather(d, a, b.ReinterpretCast<uint32_t>(), 0, 1000)", X[ORDER[:1000]], y=4 * ORDER),
    case("Gather(d, a, b.ReinterpretCast<uint32_t>(), 0, 300)", H[ORDER[:300]], H, 2 * ORDER, "half, half"),
    case("uint64_t n; GatherMask(d, a, 2, false, 0, {1, 2, 8, 0}, n); if (n != 64) Trap()", X[1:128:2]),
    case(
        "uint64_t n; GatherMask(d, a, 4, true, 70, {1, 2, 16, 0}, n); if (n != 36) Trap()",
        X[:256].reshape(2, -1)[:, 1:70:4],
    ),
    case(
        "uint64_t n; GatherMask(d, a, ub<uint32_t>(16384), true, 99, {1, 1, 0, 0}, n);"
        f"if (n != {(X < Y)[:99].sum()}) Trap()",
        X[:99][(X < Y)[:99]],
        y=BITS,
    ),
    transposed("half", H, H[:512].reshape(16, 32).T),
    transposed("float", X, X[:256].reshape(16, 16).T),
    # Copies and single elements
    case("DataCopy(d, gm(x), {3, 1, 7, 1})", unwritten(ROWS[:3, :16], LANE[:16] < 8)),
    case("DataCopy(d, a, {2, 8, 8, 0})", ROWS[:4:2]),
    case("DataCopyPad(d, gm(x)[1], {2, 12, 4, 0, 0}, {})", X[[1, 2, 3, 1, 1, 1, 1, 1, 5, 6, 7, 5, 5, 5, 5, 5]]),
    case("DataCopyPad(d, gm(x), {1, 8, 0, 0, 0}, {true, 1, 1, -7.0f})", floats(-7, *X[:2], *[-7] * 5)),
    case("DataCopyPad(d, gm(x), {1, 8, 0, 0, 0}, {false, 0, 1, 0})", floats(*X[:2], *[NAN] * 6)),
    case("d.SetValue(0, a.GetValue(5) + gm(y).GetValue(7)); d.SetValue(1, -1.0f)", floats(X[5] + Y[7], -1)),
    case("d.SetValue(0, float(a.GetValue(1)))", floats(2**-24), np.array([0, 2**-24], "f2"), types="float, half"),
]
KERNELS = Kernels([param.values[0] for param in CASES])


@pytest.mark.parametrize(("kernel", "x", "y", "expected"), CASES)
def test_instruction(kernel, x, y, expected):
    result = KERNELS.run(kernel, x, y, expected.size, expected.dtype)
    np.testing.assert_array_equal(result, expected, strict=True)
    np.testing.assert_array_equal(np.signbit(result[result == 0]), np.signbit(expected[result == 0]))


ANY_ADD = """auto a = ub(0); auto p = gm<int64_t>(y); DataCopy(a, gm(x), 4096); drain();
    uint64_t mask[] = {uint64_t(p.GetValue(0)), 0};
    Add(a[p.GetValue(2)], a[p.GetValue(3)], a[p.GetValue(4)], mask, p.GetValue(1),
        {p.GetValue(5), p.GetValue(6), p.GetValue(7), p.GetValue(8), p.GetValue(9), p.GetValue(10)});
    drain(); DataCopy(gm(out), a, 4096);"""


def add_repeat_by_repeat(mask, repeats, starts, block_strides, repeat_strides):
    """What the chip computes, or None if the manual forbids the overlap."""
    memory, written, on = X.copy(), set(), LANE[[bool(mask >> lane & 1) for lane in range(64)]]
    for repeat in range(repeats):
        firsts = starts + 8 * repeat * repeat_strides
        dst, *sources = (
            first + on // 8 * 8 * stride + on % 8 for first, stride in zip(firsts, block_strides, strict=True)
        )
        for index, source in enumerate(sources, 1):
            if set(source) & set(dst) and (source != dst).any():
                return None
            if set(source) & written and (index == 1 or repeat_strides[[0, 2]].all()):
                return None
        memory[dst] = memory[sources[0]] + memory[sources[1]]
        written |= set(dst)
    return memory


def test_random_masks_strides_and_overlaps():
    kernels, random, outcomes = Kernels([ANY_ADD]), np.random.default_rng(1), []
    for _ in range(300):
        mask = int(random.choice([-1, (1 << int(random.integers(1, 63))) - 1, int(random.integers(1, 2**63))]))
        repeats, starts = random.integers(1, 5), 8 * random.choice([0, 0, 1, 8, 16, 100, 200], 3)
        blocks = np.array([random.choice([1, 1, 2]), *random.choice([0, 1, 1, 1, 2], 2)])
        steps = random.choice([0, 1, 8, 8, 8, 16], 3)
        expected = add_repeat_by_repeat(mask, repeats, starts, blocks, steps)
        arguments = np.array([mask, repeats, *starts, *blocks, *steps])
        outcomes.append(expected is None)
        if expected is None:
            with pytest.raises(Error, match="partly overlaps|an earlier repeat"):
                kernels.run(ANY_ADD, X, arguments)
        else:
            np.testing.assert_array_equal(kernels.run(ANY_ADD, X, arguments), expected, str(arguments))
    assert 50 < sum(outcomes) < 250
