"""The build, the child process, and runs without data."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from handwritten import HOST, Kernel, Kernels

from ascfuse import sim
from ascfuse.errors import Error
from ascfuse.sim.build import build_library
from ascfuse.sim.records import BUFFER_SHIFT

CRASH = "*(volatile float *)x = 1.0f;"
TOO_WIDE = Kernel("SyncAll();", 49, "__mix__(0, 1)")
LOOK_UP = Kernel(
    """TPipe pipe; TQueBind<TPosition::VECIN, TPosition::VECOUT, 1> queue; pipe.InitBuffer(queue, 2, 32);
    for (int i = GetBlockIdx(); i < 30000; i += GetBlockNum()) {
        auto row = queue.AllocTensor<float>();
        DataCopy(row, gm(x)[8 * gm<int32_t>(y).GetValue(i)], 8);
        queue.EnQue(row); row = queue.DeQue<float>();
        DataCopy(gm(out)[8 * i], row, 8);
        queue.FreeTensor(row);
    }""",
    blocks=2,
)
READ_AFTER_BARRIER = Kernel(
    """auto a = ub(0);
    Duplicate(a, float(GetBlockIdx() + 5), 16); sync<HardEvent::V_MTE3>();
    DataCopy(gm(work)[16 * GetBlockIdx()], a, 16);
    SyncAll();
    Adds(a, a, 10 * gm(work).GetValue(16 - 16 * GetBlockIdx()), 8); sync<HardEvent::V_MTE3>();
    DataCopy(gm(out)[8 * GetBlockIdx()], a, 8);""",
    blocks=2,
    qualifier="__mix__(0, 1)",
)
STALE = """auto a = ub(0); float seen[3];
    for (int i = 0; i < 3; ++i) {
        Duplicate(a, float(i), 8); drain(); DataCopy(gm(work), a, 8); drain();
        if (i == 2) DataCacheCleanAndInvalid<float, CacheLine::SINGLE_CACHE_LINE>(gm(work));
        seen[i] = gm(work).GetValue(0); drain();
    }
    for (int i = 0; i < 3; ++i) a.SetValue(i, seen[i]);
    drain(); DataCopyPad(gm(out), a, {1, 12, 0, 0, 0});"""
FAR = "DataCopy(gm(out)[(1ll << 33) - 8], ub(0), 8);"
KERNELS = Kernels([CRASH, TOO_WIDE, LOOK_UP, READ_AFTER_BARRIER, STALE, FAR])

TABLE = np.arange(800, dtype="f4").reshape(100, 8)
INDICES = np.random.default_rng(0).integers(0, 100, 30000, "i4")


def test_a_crash_is_an_error():
    with pytest.raises(Error, match="crashed: Segmentation fault"):
        KERNELS.run(CRASH)


def test_cores_that_wait_for_each_other_must_all_fit_on_the_chip():
    with pytest.raises(Error, match="49 blocks, but the chip can start 48"):
        KERNELS.run(TOO_WIDE)


def test_refused_shapes_give_the_host_codes_reason():
    with pytest.raises(Error, match="no such kernel"):
        sim.run(KERNELS.source(), "910b1", [np.empty((999, 1, 0)), TABLE, TABLE])


def test_the_tiling_can_be_read_back():
    assert sim.tiling(KERNELS.source(), [(3, 2**40, 0), (1,), (1,)], 2) == (3, 2**40)


def test_addresses_may_depend_on_data_in_non_contiguous_inputs():
    result = KERNELS.run(LOOK_UP, np.asfortranarray(TABLE), INDICES[::-1], 8 * len(INDICES))
    np.testing.assert_array_equal(result.reshape(-1, 8), TABLE[INDICES[::-1]])


def test_each_core_keeps_its_memory_across_a_barrier():
    np.testing.assert_array_equal(KERNELS.run(READ_AFTER_BARRIER, size=16), np.repeat([65, 56], 8))


def test_the_scalar_cache_is_stale_until_it_is_invalidated():
    np.testing.assert_array_equal(KERNELS.run(STALE, size=3), [0, 0, 2])


def test_without_data_indices_are_seeded_draws_below_the_bound():
    def rows():
        signature = KERNELS.signature(LOOK_UP, TABLE, INDICES, 8 * len(INDICES))
        (launch,) = sim.record(KERNELS.source(), "910b1", signature, index_bound=70)
        steps = launch.cores[0].steps
        loads = np.array([call.name == "DataCopy" and not call.gm.write for call in launch.calls])[steps["call"]]
        return steps["value"][loads] % (1 << BUFFER_SHIFT) // 32

    np.testing.assert_array_equal(np.unique(rows()), np.arange(70))
    np.testing.assert_array_equal(rows(), rows())


def test_bounds_are_checked_past_four_gibibytes_without_data():
    assert sim.profile(KERNELS.source(), "910b1", KERNELS.signature(FAR, size=2**33)).launches[0].gm_bytes == 32
    with pytest.raises(Error, match="outside result 0"):
        sim.profile(KERNELS.source(), "910b1", KERNELS.signature(FAR, size=2**33 - 1))


def test_text_that_does_not_compile_is_an_error():
    with pytest.raises(Error, match=r"(?s)compiler refused.*k\.asc:1.*nonsense"):
        build_library("k", {"k.asc": "nonsense;"})


def test_a_missing_compiler_is_one_line(monkeypatch):
    monkeypatch.setenv("CXX", "no-such-compiler")
    with pytest.raises(Error, match="needs a C") as refusal:
        KERNELS.run(FAR)
    assert "\n" not in str(refusal.value)


def test_the_cache_is_private_and_takes_concurrent_builds(monkeypatch, tmp_path):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    with ThreadPoolExecutor() as pool:
        built = set(pool.map(lambda _: build_library("k", {"k_tiling.cpp": HOST}), range(3)))
    folder = tmp_path / "ascfuse"
    assert built == set(folder.iterdir())
    assert folder.stat().st_mode & 0o777 == 0o700
    folder.chmod(0o777)
    with pytest.raises(Error, match="other users can write"):
        build_library("k", {"k_tiling.cpp": HOST})
