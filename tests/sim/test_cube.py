"""Products and convolutions through every way into L0, against NumPy."""

import numpy as np
import pytest
from handwritten import Kernel, Kernels
from ml_dtypes import bfloat16
from numpy.lib.stride_tricks import sliding_window_view

RANDOM = np.random.default_rng(0)
M, N, K = 20, 40, 50
A, B = RANDOM.integers(-4, 5, (M, K)), RANDOM.integers(-4, 5, (K, N))
BIAS = RANDOM.integers(-9, 9, N)
DTYPES = {"half": "f2", "bfloat16_t": bfloat16, "float": "f4", "int8_t": "i1", "int32_t": "i4"}

# A is M x K in L1 with 32 rows to a column of blocks. B is K x N with 64, or N x K with 48.
A_PLAIN = """DataCopy(a1, gm<T>(x), Nd2NzParams(1, M, K, 0, K, 32, 1, 0)); drain();
    for (int i = 0; i < 2; ++i) LoadData(a2[i * K1 * 16 * C0], a1, LoadData2DParams(i, K1, 2, 0, 0, false, 0));"""
A_3D = """DataCopy(a1, gm<T>(x), Nd2NzParams(1, M, K, 0, K, 32, 1, 0)); drain();
    LoadData(a2, a1, LoadData3DParamsV2<T>(none, 1, 32, K1 * C0, K1 * C0, 32, 0, 0, 1, 1, 1, 1, 1, 1, 0, 0, 0));"""
A_3D_TRANSPOSED = """DataCopy(a1, gm<T>(x), Nd2NzParams(1, K, M, 0, M, 64, 1, 0)); drain();
    LoadData(a2, a1, LoadData3DParamsV2<T>(none, 1, 64, 32, 32, 64, 0, 0, 1, 1, 1, 1, 1, 1, true, false, 0));
    p.kDirectionAlign = true;"""
B_STORED_TRANSPOSED = """DataCopy(b1, gm<T>(y), Nd2NzParams(1, N, K, 0, K, 48, 1, 0)); drain();
    LoadData(b2, b1, LoadData2DParams(0, 3 * K1, 1, 0, 0, false, 0));"""
B_ROWS = "DataCopy(b1, gm<T>(y), Nd2NzParams(1, K, N, 0, N, 64, 1, 0)); drain();"
B_2D = B_ROWS + "for (int i = 0; i < 4; ++i) LoadData(b2[i * 768], b1, LoadData2DParams(i, 3, 4, 0, 0, true, 0));"
B_3D = (
    B_ROWS
    + "LoadData(b2, b1, LoadData3DParamsV2<T>(none, 1, 64, 48, 48, 64, 0, 0, 1, 1, 1, 1, 1, 1, false, false, 0));"
)
B_SQUARES_I8 = (
    B_ROWS
    + """for (int i = 0; i < 2; ++i) {
    LoadDataWithTranspose(b2[i * 1536], b1, LoadData2dTransposeParams(i, 2, 2, 1, 0)); drain(); }"""
)
B_SQUARES_F32 = """DataCopy(b1, gm<T>(y), Nd2NzParams(4, 16, N, 16 * N, N, 16, 1, 768)); drain();
    for (int i = 0; i < 4; ++i) LoadDataWithTranspose(b2[i * 768], b1, LoadData2dTransposeParams(3 * i, 3, 1, 0, 2));"""


def product(
    label, element, load_a, load_b, a, b, expected, result="float", multiply="Mmad(c, a2, b2, p); drain();", store=""
):
    accumulator = "int32_t" if element == "int8_t" else "float"
    body = f"""using T = {element}; constexpr int M = {M}, N = {N}, K = {K};
        constexpr int C0 = 32 / sizeof(T), K1 = (K + C0 - 1) / C0;
        auto a1 = at<T>(TPosition::A1, 0), b1 = at<T>(TPosition::B1, 16384);
        auto a2 = at<T>(TPosition::A2, 0), b2 = at<T>(TPosition::B2, 0);
        auto c = at<{accumulator}>(TPosition::CO1, 0);
        uint8_t none[4] = {{}}; MmadParams p(M, N, K, 0, false, true); FixpipeParamsV220 f(N, M, 32, N, false);
        {load_a} {load_b} drain(); {store} {multiply}
        Fixpipe(gm<{result}>(out), c, f);"""
    x, y = (np.asarray(operand).astype(DTYPES[element]) for operand in (a, b))
    return pytest.param(
        Kernel(body, 1, "__cube__"), x, y, np.asarray(expected).astype(DTYPES[result]).ravel(), id=label
    )


def convolution():
    """A 3 x 2 filter with stride 2 x 1, dilation 1 x 2 and uneven padding with ones, on 32 channels."""
    image, weights = RANDOM.integers(-3, 4, (6, 7, 32)), RANDOM.integers(-3, 4, (N, 2, 3, 2, 16))
    windows = sliding_window_view(np.pad(image, ((1, 0), (2, 1), (0, 0)), constant_values=1), (3, 3), (0, 1))
    windows = windows[::2, :, :, :, ::2].reshape(24, 2, 16, 3, 2)
    load_a = """DataCopy(a1, gm<T>(x), Nd2NzParams(1, 42, 32, 0, 32, 42, 1, 0)); drain(); uint8_t pads[] = {2, 1, 1, 0};
        LoadData(a2, a1, LoadData3DParamsV2<T>(pads, 6, 7, 32, 192, 20, 0, 4, 1, 2, 2, 3, 2, 1, false, false, 1));"""
    load_b = """b1 = at<T>(TPosition::B1, 16384, 32768), b2 = at<T>(TPosition::B2, 0, 32768); p.k = 192;
        DataCopy(b1, gm<T>(y), Nd2NzParams(1, N, 192, 0, 192, 48, 1, 0)); drain();
        LoadData(b2, b1, LoadData2DParams(0, 36, 1, 0, 0, false, 0));"""
    return product(
        "convolution", "half", load_a, load_b, image, weights, np.einsum("pcdhw,nchwd->pn", windows, weights)[4:]
    )


WITH_BIAS = f"""auto c1 = at<T>(TPosition::C1, 32768); auto c2 = at(TPosition::C2, 64, 256);
    DataCopy(c1, gm<T>(y)[{N * K}], 64); drain(); DataCopy(c2, c1, DataCopyParams(1, 2, 0, 0)); drain();
    p.cmatrixInitVal = false; Mmad(c, a2, b2, c2, p); drain();"""
TWICE = """p.unitFlag = 2; Mmad(c, a2, b2, p); PipeBarrier<PIPE_M>();
    p.cmatrixInitVal = false; p.unitFlag = f.unitFlag = 3; Mmad(c, a2, b2, p);"""
ONE_ROW = """DataCopy(a1, gm<T>(x), 64); drain(); LoadData(a2, a1, LoadData2DParams(0, 1, 1, 0, 0, false, 0));
    p.m = f.mSize = 1; f.srcStride = 16;"""
FILLED = "InitConstValue(a2, InitConstValueParams<T>(2, 4, 0, 2));"
FINE = np.eye(M, K) * (1 + 2.0**-11 + 2.0**-14)

CASES = [
    *(product(f"plain {t}", t, A_PLAIN, B_STORED_TRANSPOSED, A, B.T, A @ B) for t in ("half", "bfloat16_t", "float")),
    product("plain int8_t", "int8_t", A_3D, B_STORED_TRANSPOSED, A, B.T, A @ B, "int32_t"),
    product("2D transposed", "half", A_PLAIN, B_2D, A, B, A @ B),
    *(product(f"3D {t}", t, A_3D, B_3D, A, B, A @ B) for t in ("half", "float")),
    *(product(f"3D transposed {t}", t, A_3D_TRANSPOSED, B_3D, A.T, B, A @ B) for t in ("half", "float")),
    product("squares of float", "float", A_PLAIN, B_SQUARES_F32, A, np.pad(B, ((0, 14), (0, 0))), A @ B),
    product("squares of int8_t", "int8_t", A_PLAIN, B_SQUARES_I8, A, B, A @ B, "int32_t"),
    product("bias", "half", A_PLAIN, B_2D, A, np.pad([*B.flat, *BIAS], (0, 24)), A @ B + BIAS, multiply=WITH_BIAS),
    product("unit flag", "half", A_PLAIN, B_2D, A, B, 2 * A @ B, multiply=TWICE),
    product(
        "relu to half",
        "half",
        A_PLAIN,
        B_2D,
        A,
        B,
        np.maximum(A @ B, 0),
        "half",
        store="f.reluEn = true; f.quantPre = F322F16;",
    ),
    product("one row", "half", ONE_ROW, B_2D, A, B, A[:1] @ B),
    product("fill", "half", FILLED, B_2D, A, B, np.full((M, K), 2) @ B),
    product("hf32", "float", A_PLAIN, B_3D, FINE, B, (1 + 2.0**-11) * B[:M], store="SetHF32Mode(true);"),
    convolution(),
]
KERNELS = Kernels([param.values[0] for param in CASES])


@pytest.mark.parametrize(("kernel", "x", "y", "expected"), CASES)
def test_product(kernel, x, y, expected):
    np.testing.assert_array_equal(KERNELS.run(kernel, x, y, expected.size, expected.dtype), expected)
