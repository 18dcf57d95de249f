"""Calls of the scalar unit: registers, single elements and synchronisation."""

from ascfuse.sim.faults import fault, require, require_aligned, require_spaces
from ascfuse.sim.instructions.spec import ANY, Bind, Execute, Spec, touch
from ascfuse.sim.memory import BYTE, Memory, bits_of
from ascfuse.sim.records import BUFFER_SHIFT, Call, Kind, Pipe, Space

CACHE_LINE = 64
LAST_CROSS_CORE_ID = 10
"""`SyncAll` owns the ids above."""


def _get_value(call: Call) -> Bind:
    (source,) = call.operands
    require_spaces(call, (Space.UB,), (Space.GM,))
    require_aligned(call, 0, source.itemsize)
    access = touch(call, 0, source.itemsize)._replace(write=False)
    if source.space == Space.UB:
        call.accesses = [access]

        def bind_local(memory: Memory) -> Execute:
            element = memory.runs(call, access)
            return lambda _: int.from_bytes(element.tobytes(), "little", signed=True)

        return bind_local
    call.gm = access

    def bind_global(memory: Memory) -> Execute:
        def execute(address: int) -> int:
            # The scalar cache is coherent with nothing: a line keeps what it held when it was first read.
            line, offset = address - address % CACHE_LINE, address % CACHE_LINE
            if line not in memory.scalar_cache:
                buffer, start = divmod(line, 1 << BUFFER_SHIFT)
                memory.scalar_cache[line] = memory.buffers[buffer - 1].data[start : start + CACHE_LINE].copy()
            return int.from_bytes(memory.scalar_cache[line][offset : offset + source.itemsize], "little", signed=True)

        return execute

    return bind_global


def _set_value(call: Call) -> Bind:
    (target,) = call.operands
    require_spaces(call, (Space.UB,))
    require_aligned(call, 0, target.itemsize)
    access = touch(call, 0, call.fields["count"] * target.itemsize)

    def bind(memory: Memory) -> Execute:
        elements = memory.runs(call, access, BYTE).view(bits_of(target))
        return lambda bits: elements.fill(bits % 2**64)

    return bind


def _invalidate(call: Call) -> Bind:
    if call.fields["entire"]:
        return lambda memory: lambda _: memory.scalar_cache.clear()
    return lambda memory: lambda address: memory.scalar_cache.pop(address - address % CACHE_LINE, None)


def _set_saturation(call: Call) -> Bind:
    return lambda memory: lambda _: setattr(memory, "saturates", bool(call.fields["enable"]))


def _set_flag(call: Call) -> None:
    call.pipe = Pipe(call.fields["source"])


def _wait_flag(call: Call) -> None:
    call.pipe = Pipe(call.fields["target"])


def _barrier(call: Call) -> None:
    call.pipe = Pipe(call.fields["pipe"])
    require(call, call.pipe != Pipe.S, "PIPE_S is illegal")


def _cross_set(call: Call) -> None:
    call.pipe = Pipe(call.fields["pipe"])
    require(call, call.pipe not in (Pipe.S, Pipe.ALL), f"PIPE_{call.pipe.name} is illegal")


def _trap(call: Call) -> Bind:
    def execute(_: int) -> None:
        raise fault(call, "the kernel stopped itself, as it does for an index out of range")

    return lambda _: execute


_FLAG = {"source": ANY, "target": ANY, "id": 7}
_REGISTERS = "SetMaskCount SetMaskNorm ResetMask SetVectorMask SetDeqScale SetHF32Mode InitBuffer"
_REGISTERS += " SetMMRowMajor SetMMColumnMajor"

SPECS = {
    **dict.fromkeys(_REGISTERS.split(), Spec(Kind.SCALAR, Pipe.S)),
    "SetSaturationFlag": Spec(Kind.SCALAR, Pipe.S, {"enable": 1}, _set_saturation),
    "DataCacheCleanAndInvalid": Spec(Kind.SCALAR, Pipe.S, {"entire": 1}, _invalidate),
    "GetValue": Spec(Kind.VALUE, Pipe.S, {}, _get_value),
    "SetValue": Spec(Kind.VALUE, Pipe.S, {"count": 16}, _set_value),
    "SetFlag": Spec(Kind.SET_FLAG, Pipe.S, _FLAG, _set_flag),
    "WaitFlag": Spec(Kind.WAIT_FLAG, Pipe.S, _FLAG, _wait_flag),
    "PipeBarrier": Spec(Kind.BARRIER, Pipe.S, {"pipe": ANY}, _barrier),
    "CrossCoreSetFlag": Spec(Kind.CROSS_SET, Pipe.S, {"mode": 2, "pipe": ANY, "id": LAST_CROSS_CORE_ID}, _cross_set),
    "CrossCoreWaitFlag": Spec(Kind.CROSS_WAIT, Pipe.S, {"id": LAST_CROSS_CORE_ID}),
    "SyncAll": Spec(Kind.SYNC_ALL, Pipe.S, {"aivOnly": 1}),
    "Trap": Spec(Kind.TRAP, Pipe.S, {}, _trap),
}
