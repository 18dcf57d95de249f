"""Vector instructions that work lane by lane."""

import numpy as np

from ascfuse.sim.faults import require, require_range
from ascfuse.sim.instructions import lanes
from ascfuse.sim.instructions.arithmetic import COMPARISONS, FUNCTIONS, ROUNDINGS, Function, conversion
from ascfuse.sim.instructions.lanes import EXTENT, Piece
from ascfuse.sim.instructions.spec import ANY, U8, U16, Bind, Execute, Spec
from ascfuse.sim.memory import BYTE, Memory, dtype_of
from ascfuse.sim.records import BLOCK, Call, Kind, Operand, Pipe
from ascfuse.target.chips import REPEAT_BYTES
from ascfuse.target.instructions import CASTS

_WITH_SCALAR = ("Adds", "Muls", "Maxs", "Mins", "Axpy", "LeakyRelu", "ShiftLeft", "ShiftRight", "Duplicate")
_READS_DESTINATION = ("Axpy", "MulAddDst", "FusedMulAdd")
_ACCUMULATES = {"Add": np.add, "Mul": np.multiply, "Max": np.maximum, "Min": np.minimum, "Sub": None}
"""The instructions whose second source may be what the previous repeat wrote, and how NumPy folds each."""

_EQ = 2
_REUSE_BITS, _TENSOR_SCALAR = 0, 1


def _scalar(operand: Operand) -> tuple[np.ndarray, np.ndarray]:
    """A cell for a step's value, and its bits as one element of the operand's type."""
    cell = np.zeros(1, "i8")
    return cell, cell.view(dtype_of(operand))[:1]


def _compute(function: Function, sources: list[np.ndarray], dst: np.ndarray, enabled: np.ndarray | None) -> Execute:
    if enabled is None:
        return lambda _: function(*sources, dst)

    def masked(_: int) -> None:
        result = dst.copy()
        function(*sources, result)
        np.copyto(dst, result, where=enabled)

    return masked


def _saturating(memory: Memory, function: Function) -> Function:
    def saturating(*arrays: np.ndarray) -> None:
        function(*arrays)
        memory.saturate(arrays[-1])

    return saturating


def _with_value(cell: np.ndarray, compute: Execute) -> Execute:
    def execute(value: int) -> None:
        cell[0] = value
        compute(value)

    return execute


def _touch_destination(call: Call, pieces: list[Piece]) -> lanes.Footprint:
    dst = call.operands[0]
    one_block = all(piece.lanes * dst.itemsize <= BLOCK for piece in pieces)
    require(call, dst.block_stride or one_block, "the destination's block stride is 0")
    return lanes.touch_lanes(call, 0, pieces)


def _lanewise(call: Call, pieces: list[Piece], function: Function) -> Bind | None:
    dst, *sources = call.operands
    written = _touch_destination(call, pieces)
    rewrites = lanes.rewrites(call, written)
    reads_rewritten = rewrites and call.name in _READS_DESTINATION
    require(call, not reads_rewritten, "a repeat reads what an earlier repeat of the same call wrote")
    chains = False
    for index, source in enumerate(sources, 1):
        may_chain = index == 2 and call.name in _ACCUMULATES and dst.dtype != "i16"
        may_chain = may_chain and 0 in (dst.repeat_stride, source.repeat_stride)
        chains |= lanes.check_overlap(call, written, lanes.touch_lanes(call, index, pieces), may_chain)
    in_place = chains and dst.repeat_stride == 0 and sources[1]._replace(limit=0) == dst._replace(limit=0)
    fold = _ACCUMULATES[call.name] if in_place else None

    def accumulate(src: np.ndarray, total: np.ndarray, out: np.ndarray) -> None:
        assert fold is not None
        fold.reduce(np.concatenate((total, src)), axis=0, dtype=out.dtype, out=out[0])

    def bind(memory: Memory) -> Execute:
        cell, scalar = _scalar(call.operands[-1])
        compute = accumulate if fold else function
        if dst.dtype in ("f16", "bf16") and call.name not in ("Duplicate", "Copy"):
            compute = _saturating(memory, compute)

        def bind_piece(piece: Piece) -> Execute:
            (out, *arrays), enabled = lanes.views(memory, piece, call.operands)
            if fold:
                return _compute(compute, [arrays[0], out[:1]], out[:1], enabled)
            return _compute(compute, [*arrays, scalar] if call.name in _WITH_SCALAR else arrays, out, enabled)

        execute = lanes.in_turn(pieces, (chains or rewrites) and not fold, bind_piece)
        return _with_value(cell, execute) if call.name in _WITH_SCALAR else execute

    return bind if pieces else None


def _arithmetic(call: Call) -> Bind | None:
    dst, src = call.operands[0], call.operands[-1]
    lanes.require_type(call, dst)
    widens = (src.dtype, dst.dtype) == ("f16", "f32")
    require(call, src.dtype == dst.dtype or widens, f"it cannot accumulate {src.dtype} into {dst.dtype}")
    lanes.require_strides(call, U8 if len(call.operands) == 3 else U16, U8)
    return _lanewise(call, lanes.pieces(call, dst.itemsize), FUNCTIONS[call.name])


def _shift(call: Call) -> Bind | None:
    bind = _arithmetic(call)

    def bind_checked(memory: Memory) -> Execute:
        assert bind is not None
        shift = bind(memory)

        def execute(amount: int) -> None:
            require_range(call, "the shift", amount, 0, 8 * call.operands[0].itemsize)
            shift(amount)

        return execute

    return bind and bind_checked


def _copy(call: Call) -> Bind | None:
    dst, fields = call.operands[0], call.fields
    lanes.require_type(call, dst)
    lanes.require_strides(call, U16, 4095)
    pieces = lanes.pieces(call, dst.itemsize)
    if fields["counterMode"]:  # the count is per repeat, and the repeats still apply
        require_range(call, "repeat", fields["repeat"], 0, lanes.MAX_REPEATS)
        call.repeats *= fields["repeat"]
        pieces = [Piece(0, fields["repeat"], lanes.leading(fields["maskLow"]))] if call.repeats else []
    return _lanewise(call, pieces, FUNCTIONS["Copy"])


def _cast(call: Call) -> Bind | None:
    dst, src = call.operands
    mode = list(ROUNDINGS)[call.fields["roundMode"]]
    lanes.require_strides(call, U16, U8)
    pieces = lanes.pieces(call, max(dst.itemsize, src.itemsize))
    if (src.dtype, dst.dtype) == ("i32", "f16"):
        require(call, call.fields["deqScale"] >= 0, "i32 to f16 needs SetDeqScale first")
        scale = float(np.array(call.fields["deqScale"], "u2").view("f2"))
        return _lanewise(call, pieces, lambda x, out: np.copyto(out, x * scale))
    modes = CASTS.get((src.dtype, dst.dtype), ())
    require(call, modes, f"the chip cannot convert {src.dtype} to {dst.dtype}")
    require(call, mode in modes, f"{src.dtype} to {dst.dtype} takes {', '.join(modes)}, not {mode}")
    return _lanewise(call, pieces, conversion(dtype_of(src), dtype_of(dst), mode))


def _compare(call: Call) -> Bind | None:
    dst, *sources = call.operands
    fields, width = call.fields, REPEAT_BYTES // sources[0].itemsize
    lanes.require_type(call, sources[0])
    require(call, dst.itemsize == 1, f"the destination must be u8, not {dst.dtype}")
    require(call, sources[0].dtype != "i32" or fields["mode"] == _EQ, "the chip compares i32 with EQ only")
    lanes.require_normal_mode(call)
    lanes.require_strides(call, U8 if len(sources) == 2 else U16, U8)
    call.repeats = fields["repeat"]
    if fields["countForm"]:
        call.repeats, rest = divmod(fields["maskLow"], width)
        require(call, not rest and call.repeats >= 0, f"the count is {fields['maskLow']}, not a multiple of {width}")
    else:
        require_range(call, "repeat", call.repeats, 0, lanes.MAX_REPEATS)
    if not call.repeats:
        return None
    piece = Piece(0, call.repeats, lanes.leading(width))  # the mask is ignored
    written = lanes.touch_packed(call, 0, piece, width // 8, width // 8)
    for index in range(1, len(call.operands)):
        lanes.check_overlap(call, written, lanes.touch_lanes(call, index, [piece]))

    def bind(memory: Memory) -> Execute:
        cell, scalar = _scalar(sources[0])
        a, b, *_ = *lanes.views(memory, piece, sources)[0], scalar
        out = lanes.packed(memory, dst, piece, width // 8, width // 8, BYTE).reshape(-1)
        compare = COMPARISONS[fields["mode"]]
        return _with_value(cell, lambda _: np.copyto(out, np.packbits(compare(a, b), bitorder="little")))

    return bind


def _select(call: Call) -> Bind | None:
    *data, bits = call.operands
    mode, dst = call.fields["mode"], data[0]
    lanes.require_type(call, dst)
    require(call, bits.dtype.startswith("u"), f"the bits must be unsigned, not {bits.dtype}")
    require(call, (mode == _TENSOR_SCALAR) == (len(data) == 2), "the mode does not match the kind of the last source")
    lanes.require_strides(call, U8, U8)
    pieces = lanes.pieces(call, dst.itemsize)
    row = REPEAT_BYTES // dst.itemsize // 8
    step = 0 if mode == _REUSE_BITS else row
    written = _touch_destination(call, pieces)
    for index in range(1, len(data)):
        lanes.check_overlap(call, written, lanes.touch_lanes(call, index, pieces))
    for piece in pieces:
        read = lanes.touch_packed(call, len(data), piece, step, -(-piece.lanes // 8))
        lanes.check_overlap(call, written, read)
    rewrites = lanes.rewrites(call, written)

    def choose(packed: np.ndarray, a: np.ndarray, b: np.ndarray, out: np.ndarray) -> None:
        chosen = np.unpackbits(packed, axis=1, count=out[0].size, bitorder="little").view(bool)
        out[...] = np.where(chosen.reshape(out.shape), a, b)

    def bind(memory: Memory) -> Execute:
        cell, scalar = _scalar(dst)

        def bind_piece(piece: Piece) -> Execute:
            (out, *arrays), enabled = lanes.views(memory, piece, data)
            sources = [lanes.packed(memory, bits, piece, step, row, BYTE), *arrays, scalar][:3]
            return _compute(choose, sources, out, enabled)

        return _with_value(cell, lanes.in_turn(pieces, rewrites, bind_piece))

    return bind if pieces else None


def uses_library_scratch(call: Call) -> bool:
    """Whether the call overwrites the end of UB, which Huawei's library keeps for itself."""
    return call.name == "Select" and call.fields["mode"] != _REUSE_BITS


SPECS = {
    **dict.fromkeys(FUNCTIONS, Spec(Kind.VECTOR, Pipe.V, EXTENT, _arithmetic)),
    **dict.fromkeys(("ShiftLeft", "ShiftRight"), Spec(Kind.VECTOR, Pipe.V, EXTENT, _shift)),
    **dict.fromkeys(("Compare", "CompareScalar"), Spec(Kind.VECTOR, Pipe.V, EXTENT | {"mode": 5}, _compare)),
    "Copy": Spec(Kind.VECTOR, Pipe.V, EXTENT, _copy),
    "Cast": Spec(Kind.VECTOR, Pipe.V, EXTENT | {"roundMode": 6, "deqScale": ANY}, _cast),
    "Select": Spec(Kind.VECTOR, Pipe.V, EXTENT | {"mode": 2}, _select),
}
