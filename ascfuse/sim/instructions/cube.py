"""The cube's instructions: loads into L0, Mmad and Fixpipe.

A fractal is 16 rows of one block. L0A holds fractals row by row (Zz), L0B holds transposed ones row by row (Zn), and
L0C holds columns 16 elements wide (Nz).
"""

import numpy as np

from ascfuse.sim.faults import require, require_aligned, require_range, require_spaces
from ascfuse.sim.instructions.arithmetic import maximum, round_to_bits, widen
from ascfuse.sim.instructions.copies import WHOLE_BLOCK, locator, move
from ascfuse.sim.instructions.spec import ANY, U8, U16, U32, Bind, Execute, Spec, touch
from ascfuse.sim.memory import POISON, Memory, bits_of, dtype_of
from ascfuse.sim.records import BLOCK, Call, Kind, Pipe, Space

GM, L1, L0A, L0B, L0C, BT = Space.GM, Space.L1, Space.L0A, Space.L0B, Space.L0C, Space.BT

ROWS = 16
FRACTAL = ROWS * BLOCK

_ACCUMULATORS = {"f16": "f32", "bf16": "f32", "f32": "f32", "i8": "i32"}
_FIXPIPE_TYPES = ((("f32", "f32"), ("i32", "i32")), (("f32", "f16"),), (("f32", "bf16"),))
"""The source and destination types of each QuantMode_t."""

_HF32_BITS = 11
_EXACT_I8_DEPTH = 1024
"""Up to this k, f32 holds every sum of i8 products exactly."""


def _fractals(size: int, unit: int = ROWS) -> int:
    return -(-size // unit)


def _load_2d(call: Call) -> Bind | None:
    dst, src = call.operands
    start, repeats, stride, gap, transpose, *_ = call.fields.values()
    require_spaces(call, (L0A, L1), (L0B, L1), (L0A, GM), (L0B, GM), (L1, GM))
    require(call, dst.itemsize <= 4, "it takes elements of at most 4 bytes")
    require(call, not transpose or (dst.itemsize == 2 and src.space == L1), "it transposes 16-bit types from L1 only")
    call.pipe = Pipe.MTE2 if src.space == GM else Pipe.MTE1
    target = touch(call, 0, FRACTAL, (repeats, (1 + gap) * FRACTAL))
    source = touch(call, 1, FRACTAL, (repeats, stride * FRACTAL), offset=start * FRACTAL)
    if not transpose or not repeats:
        return move(call, target, source)

    def bind(memory: Memory) -> Execute:
        out, rows = (memory.runs(call, a, bits_of(dst)).reshape(repeats, ROWS, ROWS) for a in (target, source))
        columns = rows.transpose(0, 2, 1)
        return lambda _: np.copyto(out, columns)

    return bind


def _load_transposed(call: Call) -> Bind | None:
    dst = call.operands[0]
    start, repeats, stride, gap, fractal_gap, _ = call.fields.values()
    require_spaces(call, (L0A, L1), (L0B, L1))
    require(call, dst.dtype not in ("i16", "u16") and dst.itemsize <= 4, f"the chip does not have it for {dst.dtype}")
    parts = 1 if dst.itemsize == 2 else 2
    target = touch(call, 0, FRACTAL, (repeats, (1 + gap) * FRACTAL), (parts, (1 + fractal_gap) * FRACTAL))
    source = touch(call, 1, parts * FRACTAL, (repeats, stride * parts * FRACTAL), offset=start * parts * FRACTAL)

    def bind(memory: Memory) -> Execute:
        out, square = memory.runs(call, target, bits_of(dst)), memory.runs(call, source, bits_of(dst))
        if dst.itemsize == 4:  # the fractals lie side by side: [part, row half, row, column]
            out, square = out.reshape(repeats, 2, 2, 8, 8), square.reshape(repeats, 2, 2, 8, 8).transpose(0, 2, 1, 4, 3)
        else:  # they lie one above the other
            side = parts * ROWS
            out = out.reshape(repeats, parts, ROWS, side)
            square = square.reshape(repeats, side, parts, ROWS).transpose(0, 2, 3, 1)
        return lambda _: np.copyto(out, square)

    return bind if repeats else None


def _image_blocks(call: Call) -> np.ndarray:
    """For each row and block column of a 3D load's window, its block of the image, or -1 in the padding."""
    f, c0 = call.fields, BLOCK // call.operands[0].itemsize
    height, width, taps = f["l1H"], f["l1W"], f["filterH"] * f["filterW"]
    for name in ("strideW", "strideH", "dilationFilterW", "dilationFilterH"):
        require(call, f[name], f"{name} must not be 0")
    require(call, f["channelSize"] % c0 == 0, f"the simulator takes a channelSize that is a multiple of {c0} only")
    spare_rows = height + f["padTop"] + f["padBottom"] - f["dilationFilterH"] * (f["filterH"] - 1) - 1
    spare_columns = width + f["padLeft"] + f["padRight"] - f["dilationFilterW"] * (f["filterW"] - 1) - 1
    require(call, min(spare_rows, spare_columns) >= 0, "the filter is larger than the padded image")
    out_width = spare_columns // f["strideW"] + 1
    rows, columns = (spare_rows // f["strideH"] + 1) * out_width, f["channelSize"] * taps
    m_end, k_end = f["mStartPt"] + f["mExtension"], f["kStartPt"] + f["kExtension"]
    require(
        call,
        f["kStartPt"] % c0 == 0 and f["kExtension"] % c0 == 0,
        f"kStartPt and kExtension must be multiples of {c0}",
    )
    require(call, k_end <= columns, f"the window ends at column {k_end} of {columns}")
    require(
        call,
        m_end <= f["mStartPt"] + _fractals(rows - f["mStartPt"]) * ROWS,
        f"the window ends at row {m_end} of {rows}",
    )
    whole = f["mExtension"] % ROWS == 0 or m_end >= rows or c0 == 8
    require(call, whole, "mExtension must be a multiple of 16 unless the window reaches the last row")

    y, x = np.divmod(np.arange(f["mStartPt"], min(m_end, rows))[:, None], out_width)
    channel, tap = np.divmod(np.arange(f["kStartPt"] // c0, k_end // c0), taps)
    y = y * f["strideH"] + tap // f["filterW"] * f["dilationFilterH"] - f["padTop"]
    x = x * f["strideW"] + tap % f["filterW"] * f["dilationFilterW"] - f["padLeft"]
    return np.where((y >= 0) & (y < height) & (x >= 0) & (x < width), (channel * height + y) * width + x, -1)


def _load_3d(call: Call) -> Bind | None:
    dst, src = call.operands
    f, size = call.fields, dst.itemsize
    require_spaces(call, (L0A, L1), (L0B, L1))
    transpose = f["enTranspose"] or dst.space == L0B
    require(call, size in ((2, 4) if transpose else (1, 2, 4)), f"the chip does not have this form for {dst.dtype}")
    if not all(f[name] for name in ("l1H", "l1W", "channelSize", "kExtension", "mExtension", "filterW", "filterH")):
        return None
    m, k, c0 = _fractals(f["mExtension"]) * ROWS, f["kExtension"], BLOCK // size
    if transpose:
        k = _fractals(k) * ROWS
    target = touch(call, 0, m * k * size)
    if target.end > dst.limit:
        return None
    blocks = _image_blocks(call)
    plane = f["l1H"] * f["l1W"]
    if (blocks >= 0).any():
        channels, pixels = np.divmod(blocks[blocks >= 0], plane)
        first, planes, run = (
            int(channels.min() * plane + pixels.min()),
            int(np.ptp(channels)) + 1,
            int(np.ptp(pixels)) + 1,
        )
        touch(call, 1, run * BLOCK, (planes, plane * BLOCK), offset=first * BLOCK)

    def bind(memory: Memory) -> Execute:
        # Two blocks past the end of L1 stand for the padding and for what lies outside the window.
        l1, outside = memory.on_chip[L1].view(WHOLE_BLOCK), memory.capacities[L1] // BLOCK
        l1[outside : outside + 1].view("u2").fill(POISON)
        padding = l1[outside + 1 : outside + 2].view(bits_of(dst))
        window = np.full((m, k // c0), outside)
        window[: len(blocks), : blocks.shape[1]] = np.where(blocks < 0, outside + 1, blocks + src.address // BLOCK)
        if transpose:
            shape, axes = (m // c0, c0, k // ROWS, ROWS), (0, 2, 3, 1) if dst.space == L0B else (2, 0, 3, 1)
        else:
            window = np.ascontiguousarray(window.reshape(m // ROWS, ROWS, -1).transpose(0, 2, 1))
            shape, axes = (m * k,), (0,)
        out = memory.runs(call, target, bits_of(dst)).reshape([shape[axis] for axis in axes])

        def execute(_: int) -> None:
            padding.fill(f["padValue"])
            out[...] = l1.take(window).view(out.dtype).reshape(shape).transpose(axes)

        return execute

    return bind


def _fill(call: Call) -> Bind:
    (dst,) = call.operands
    repeats, length, gap = call.fields.values()
    require_spaces(call, (L1,), (L0A,), (L0B,))
    require(call, dst.itemsize in (2, 4), f"the chip does not have it for {dst.dtype}")
    unit, call.pipe = (BLOCK, Pipe.MTE2) if dst.space == L1 else (FRACTAL, Pipe.MTE1)
    target = touch(call, 0, length * unit, (repeats, (length + gap) * unit))
    return lambda memory: memory.runs(call, target, bits_of(dst)).fill


def _require_unit_flag(call: Call) -> None:
    require(call, call.fields["unitFlag"] != 1, "unitFlag must be 0, 2 or 3")


def _mmad(call: Call) -> Bind | None:
    c, a, b, *bias = call.operands
    m, n, k, _, from_zero, align_k, hf32 = call.fields.values()
    require_spaces(call, (L0C, L0A, L0B), (L0C, L0A, L0B, BT))
    typed = a.dtype == b.dtype and all(_ACCUMULATORS.get(a.dtype) == x.dtype for x in (c, *bias))
    require(
        call, typed, f"the chip cannot multiply {a.dtype} by {b.dtype} into {', '.join(x.dtype for x in (c, *bias))}"
    )
    require_aligned(call, 0, 2 * FRACTAL)
    _require_unit_flag(call)
    if not m * n * k:
        return None
    c0 = BLOCK // a.itemsize
    m1, n1, k1 = _fractals(m), _fractals(n), _fractals(k, c0)
    a_pitch = (2 * _fractals(k) if align_k and a.dtype == "f32" else k1) * FRACTAL
    target = touch(call, 0, ROWS * 4, (n1, m1 * 2 * FRACTAL), (m1 * ROWS, ROWS * 4))
    if m == 1:  # a single row is read as a plain vector
        left = touch(call, 1, BLOCK, (1, 0), (1, 0), (k1, BLOCK))
    else:
        left = touch(call, 1, BLOCK, (m1, a_pitch), (ROWS, BLOCK), (k1, FRACTAL))
    right = touch(call, 2, BLOCK, (n1, FRACTAL), (ROWS, BLOCK), (k1, n1 * FRACTAL))
    first_row = touch(call, 3, n * 4) if bias and not from_zero else None

    def matrix(blocks: np.ndarray) -> np.ndarray:
        values = widen(blocks.copy().view(dtype_of(a))).reshape(-1, k1 * c0)[:, :k]
        if hf32 and a.dtype == "f32":
            return round_to_bits(values, _HF32_BITS, -126, "CAST_RINT").astype("f4")
        return values.astype("f8") if a.dtype == "i8" and k > _EXACT_I8_DEPTH else values

    def bind(memory: Memory) -> Execute:
        a_blocks, b_blocks = (memory.runs(call, access, WHOLE_BLOCK) for access in (left, right))
        out = memory.runs(call, target, dtype_of(c))[:, : 1 if m == 1 else None]
        start = memory.view(BT, first_row.address, out.dtype, (n1, 1, ROWS)) if first_row else out
        columns = np.dtype((np.void, ROWS * 4))

        def execute(_: int) -> None:
            product = matrix(a_blocks) @ matrix(b_blocks).T
            if a.dtype == "i8":
                product = product.reshape(-1, n1, ROWS).transpose(1, 0, 2).astype("i8")
                out[...] = np.clip(product if from_zero else product + start, -(2**31), 2**31 - 1)
            else:
                product = product.view(columns).T.copy().view(out.dtype).reshape(out.shape)
                np.copyto(out, product) if from_zero else np.add(product, start, out)

        return execute

    return bind


def _fixpipe(call: Call) -> Bind | None:
    dst, src = call.operands
    n, m, rows, pitch, relu, quantisation, matrices, source_matrix, target_matrix, *_ = call.fields.values()
    require_spaces(call, (GM, L0C))
    typed = (src.dtype, dst.dtype) in _FIXPIPE_TYPES[quantisation]
    require(call, typed, f"quantPre does not convert {src.dtype} to {dst.dtype}")
    _require_unit_flag(call)
    if not m * n * matrices:
        return None
    require(call, pitch, "dstStride must not be 0")
    if matrices > 1:
        require_range(call, "srcNdStride", source_matrix, 1, 512)
    size, row = dst.itemsize, ROWS * 4
    target = touch(call, 0, n * size, (matrices, target_matrix * size), (m, pitch * size))
    source = touch(call, 1, row, (matrices, source_matrix * 2 * FRACTAL), (m, row), (_fractals(n), rows * row))

    def bind(memory: Memory) -> Execute:
        out, columns = locator(memory, call, target, dtype_of(dst)), memory.runs(call, source, dtype_of(src))
        zero = np.zeros(1, columns.dtype)

        def execute(address: int) -> None:
            values = columns.copy().reshape(matrices, m, -1)[..., :n]
            if relu:
                maximum(values, zero, values)
            result = out(address)
            result[...] = values
            memory.saturate(result)

        return execute

    return bind


_LOAD = {"startIndex": U16, "repeatTimes": U8, "srcStride": U16, "dstGap": U16}
_LOAD_3D = (
    dict.fromkeys(("padLeft", "padRight", "padTop", "padBottom"), U8)
    | {"l1H": 32767, "l1W": 32767, "channelSize": U16, "kExtension": U16, "mExtension": U16}
    | {"kStartPt": U16, "mStartPt": 32767, "strideW": 63, "strideH": 63}
    | dict.fromkeys(("filterW", "filterH", "dilationFilterW", "dilationFilterH"), U8)
    | {"enTranspose": 1, "enSmallK": 0, "padValue": ANY, "filterSizeW": 0, "filterSizeH": 0, "fMatrixCtrl": 0}
)
_MMAD = {"m": 4095, "n": 4095, "k": 4095, "unitFlag": 3, "cmatrixInitVal": 1, "kDirectionAlign": 1, "hf32": 1}
_FIXPIPE = {"nSize": 4095, "mSize": 8192, "srcStride": U16, "dstStride": U32, "reluEn": 1, "quantPre": 2}
_FIXPIPE |= {"ndNum": U16, "srcNdStride": U16, "dstNdStride": U16, "unitFlag": 3, "isChannelSplit": 0}

SPECS = {
    "LoadData": Spec(Kind.COPY, Pipe.MTE1, _LOAD | {"ifTranspose": 1, "sid": 0, "addrMode": 0}, _load_2d),
    "LoadDataWithTranspose": Spec(Kind.COPY, Pipe.MTE1, _LOAD | {"dstFracGap": U16, "addrMode": 0}, _load_transposed),
    "LoadData3D": Spec(Kind.COPY, Pipe.MTE1, _LOAD_3D, _load_3d),
    "InitConstValue": Spec(Kind.COPY, Pipe.MTE2, dict.fromkeys(("repeatTimes", "blockNum", "dstGap"), 32767), _fill),
    "Mmad": Spec(Kind.MMAD, Pipe.M, _MMAD, _mmad),
    "Fixpipe": Spec(Kind.COPY, Pipe.FIX, _FIXPIPE, _fixpipe),
}
