"""Each mechanism of the timing model, on instruction streams made by hand."""

import numpy as np
import pytest

from ascfuse.errors import Error
from ascfuse.sim.records import BUFFER_SHIFT, STEP, Access, Call, Core, Kind, Launch, Operand, Pipe, Space
from ascfuse.sim.timing import time_launches
from ascfuse.target.banks import Walk, repeat_cycles
from ascfuse.target.chips import CHIPS, L2_STATES, MIB, chip_named
from ascfuse.target.copies import copy_cost
from ascfuse.target.roofline import roofline_us

CHIP = CHIPS["910b1"]
TILE = 32768
X, Y = 1 << BUFFER_SHIFT, 2 << BUFFER_SHIFT


def operand(space, address=0, dtype="f32"):
    return Operand(space, dtype, 4, address, address + TILE)


def copy(store, run=TILE, dims=(), bypass=False):
    gm = Access(0 if store else 1, store, 0, run, dims)
    operands = (operand(Space.GM), operand(Space.UB))
    pipe = Pipe.MTE3 if store else Pipe.MTE2
    return Call("DataCopy", Kind.COPY, pipe, 1, operands if store else operands[::-1], {}, gm=gm, bypass_l2=bypass)


def vector(repeats):
    return Call("Abs", Kind.VECTOR, Pipe.V, 1, (operand(Space.UB, 65536), operand(Space.UB)), {}, repeats)


def control(kind, pipe=Pipe.S, **fields):
    return Call(kind.name, kind, pipe, 1, (), fields)


def hand_over(source, target):
    fields = {"source": source, "target": target, "id": 0}
    return [control(Kind.SET_FLAG, source, **fields), control(Kind.WAIT_FLAG, target, **fields)]


LOAD, STORE = copy(store=False), copy(store=True)


def launch(*vector_cores, cube_core=None):
    """A step is a call, or a call and its global address. With a cube core, all cores form one group."""
    numbers = {}

    def steps(stream):
        pairs = [step if isinstance(step, tuple) else (step, X) for step in stream]
        return np.array([(numbers.setdefault(call, len(numbers)), value) for call, value in pairs], STEP)

    cores = [Core(True, 0, 0, steps(cube_core))] if cube_core else []
    cores += [Core(False, i, 0 if cube_core else i, steps(stream)) for i, stream in enumerate(vector_cores)]
    return Launch("k", list(numbers), cores)


def sweep(call, base, size, cores=48):
    """Every core copies its share of `size` bytes."""
    addresses = np.array_split(np.arange(base, base + size, call.gm.size), cores)
    return launch(*([(call, address) for address in share.tolist()] for share in addresses))


def timed(*launches, l2="stream"):
    return time_launches(launches, CHIP, l2).launches


def cycles(*streams, **others):
    """What a launch takes beyond its fixed cost."""
    (timing,) = timed(launch(*streams, **others))
    return pytest.approx((timing.time_us - timing.launch_us) * CHIP.clock_mhz, abs=20)


def test_pipes_overlap_unless_a_flag_orders_them():
    load = TILE / CHIP.vector_copy_rate + CHIP.load_latency
    assert cycles([LOAD, vector(500)]) == load
    assert cycles([LOAD, *hand_over(Pipe.MTE2, Pipe.V), vector(500)]) == load + 520


def test_queued_loads_share_one_latency_and_a_barrier_separates_them():
    second = (LOAD, X + TILE)
    assert cycles([LOAD, second]) == 2 * 512 + CHIP.load_latency
    assert cycles([LOAD, control(Kind.BARRIER, Pipe.MTE2), second]) == 2 * (512 + CHIP.load_latency)


def test_a_full_queue_holds_back_a_later_load():
    long_load = copy(store=False, run=4 * TILE)
    assert cycles([*[vector(30)] * 100, long_load]) == (100 - CHIP.queue_depth - 1) * 50 + 2048 + CHIP.load_latency


def test_reading_a_value_stops_all_issue():
    get_value = Call("GetValue", Kind.VALUE, Pipe.S, 1, (operand(Space.UB),), {})
    assert cycles([vector(980), *hand_over(Pipe.V, Pipe.S), get_value, LOAD]) == 1000 + 11 + 512 + CHIP.load_latency


def test_scalar_reads_of_global_memory_miss_once_a_line():
    get_value = Call("GetValue", Kind.VALUE, Pipe.S, 1, (operand(Space.GM),), {}, gm=Access(0, False, 0, 4))
    assert cycles([(get_value, X + 4 * i) for i in range(32)]) == 32 * 11 + 2 * CHIP.load_latency


def test_a_barrier_waits_for_the_slowest_core():
    barrier = [control(Kind.BARRIER, Pipe.ALL), control(Kind.SYNC_ALL, aivOnly=1)]
    streams = [vector(980), *barrier], [*barrier, vector(480)]
    assert cycles(*streams) == 1000 + CHIP.barrier_us * CHIP.clock_mhz + 500
    assert timed(launch(*streams))[0].barriers == 1


def test_the_cube_core_waits_for_both_its_vector_cores():
    report, wait = control(Kind.CROSS_SET, Pipe.V, mode=2, id=3), control(Kind.CROSS_WAIT, id=3)
    factors = operand(Space.L0A, dtype="f16"), operand(Space.L0B, dtype="f16")
    mmad = Call("Mmad", Kind.MMAD, Pipe.M, 1, (operand(Space.L0C), *factors), {"m": 128, "n": 256, "k": 64})
    expected = 1000 + CHIP.cross_core_flag_cycles + 522 + CHIP.mmad_latency
    assert cycles([vector(980), report], [report], cube_core=[wait, mmad]) == expected


def test_blocks_past_the_cores_wait_their_turn():
    (one_wave,), (two_waves,) = (timed(launch(*[[vector(100_000)]] * blocks)) for blocks in (48, 49))
    assert (two_waves.cores, two_waves.blocks) == (48, 49)
    assert two_waves.time_us - one_wave.time_us == pytest.approx(100_000 / CHIP.clock_mhz + CHIP.task_us, abs=0.1)


def test_a_later_launch_finds_a_result_in_l2_under_another_tiling():
    halves = copy(store=False, run=TILE // 2)
    writer, reader = timed(sweep(STORE, Y, 32 * MIB), sweep(halves, Y, 32 * MIB))
    assert (writer.hbm_bytes, reader.hbm_bytes) == (32 * MIB, 0)


def test_reads_past_l2_never_hit():
    bypassing = sweep(copy(store=False, bypass=True), X, 32 * MIB)
    assert [timing.hbm_bytes for timing in timed(bypassing, bypassing, l2="warm")] == [32 * MIB] * 2


@pytest.mark.parametrize(("l2", "read", "written"), [("stream", 1, 1), ("cold", 1, 0), ("warm", 0, 0)])
def test_cache_states(l2, read, written):
    reader, writer = timed(sweep(LOAD, X, 32 * MIB), sweep(STORE, Y, 32 * MIB), l2=l2)
    assert (reader.hbm_bytes, writer.hbm_bytes) == (read * 32 * MIB, written * 32 * MIB)


@pytest.mark.parametrize("l2", L2_STATES)
@pytest.mark.parametrize("size", [TILE, 3 * MIB, 90 * MIB, 250 * MIB])
def test_no_time_is_below_the_bound(l2, size):
    offsets = np.array_split(np.arange(0, size, TILE), min(48, size // TILE))
    streams = [[step for at in share.tolist() for step in ((LOAD, X + at), (STORE, Y + at))] for share in offsets]
    (timing,) = timed(launch(*streams), l2=l2)
    assert timing.gm_bytes == 2 * size
    assert timing.time_us >= roofline_us(CHIP, l2, size, size)


def test_short_misaligned_and_ragged_copies_cost_more():
    assert copy_cost(CHIP, 1024, 32, pitch=4096) == (512, TILE)
    assert copy_cost(CHIP, 1024, 32, pitch=4096, start=32) == (768, 1.5 * TILE)
    assert copy_cost(CHIP, 32, 1024, pitch=32) == (512, TILE)
    assert copy_cost(CHIP, 32, 1024, pitch=128) == (1024 * CHIP.vector_burst_cycles, 4 * TILE)
    ragged_load, ragged_store = (copy_cost(CHIP, 100, 64, pitch=512, store=store) for store in (False, True))
    assert ragged_store.cycles == ragged_load.cycles + 100 * 64 / 2


@pytest.mark.parametrize(("stride", "expected"), [(1, 1), (145, 1), (8, 4), (144, 8)])
def test_block_strides_that_revisit_a_bank_group(stride, expected):
    assert repeat_cycles(CHIP, 1, Walk(65536, stride, 1), (Walk(0),), 16) == expected


def test_unknown_chips_and_cache_states_are_refused():
    with pytest.raises(Error, match="unknown chip '910c'"):
        chip_named("910c")
    with pytest.raises(Error, match="unknown cache state 'hot'"):
        timed(l2="hot")
