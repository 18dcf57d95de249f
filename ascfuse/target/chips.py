"""The Ascend 910B family as data.

Sizes, clocks and peaks are Huawei's published figures. Achieved rates, latencies and launch costs are derived from
Huawei's measurements on the 910B1 (see docs/performance.md) and scaled to the other chips. Cycles are core cycles.
A bandwidth is in bytes per microsecond, so 1.8e6 is 1.8 TB/s.
"""

from dataclasses import dataclass

from ascfuse.errors import Error

KIB = 1024
MIB = 1024 * KIB

BLOCK_BYTES = 32
"""The unit of alignment and of strides in UB."""

REPEAT_BYTES = 256
"""What one repeat of a vector instruction covers in its widest operand."""

LINE_BYTES = 512
"""A line of L2. Copies are fastest from whole lines, so buffers in global memory start on one."""

MAX_BLOCKS = 65535
"""Of one launch."""

L2_STATES = ("stream", "cold", "warm")
"""Inside a model (inputs in HBM, outputs pay for their way back), a lone run, and repeated calls."""


@dataclass(frozen=True)
class Chip:
    """One chip. The defaults hold for the whole family."""

    name: str
    cube_cores: int
    clock_mhz: int
    """Also the number of cycles in a microsecond."""
    l2_bytes: int
    hbm_peak: float

    ub_bytes: int = 192 * KIB
    usable_ub_bytes: int = 184 * KIB
    """The rest of UB is scratch for the library's `Select`."""
    l1_bytes: int = 512 * KIB
    usable_l1_bytes: int = 512 * KIB - 256
    l0a_bytes: int = 64 * KIB
    l0b_bytes: int = 64 * KIB
    l0c_bytes: int = 128 * KIB
    bias_table_bytes: int = KIB
    bank_groups: int = 16
    """Consecutive blocks of UB lie in consecutive bank groups."""
    bank_span_bytes: int = 64 * KIB
    """Each span of UB this long uses another bank of every group."""
    read_write_conflict_cycles: float = 1.77
    """A repeat whose writes meet reads in one bank."""

    task_us: float = 1.0
    """An empty launch of one block: half is outside the core, and half is the core's start-up."""
    block_start_us: float = 0.125
    """What each further block adds to a launch."""
    barrier_us: float = 2.5
    """A barrier across all cores. No figure is published."""
    cross_core_flag_cycles: int = 500
    """From a flag set on one core to its arrival on another. No figure is published."""

    issue_cycles: int = 2
    """Scalar time to issue an instruction."""
    mask_cycles: int = 4
    """Further scalar time of a vector call, which sets the mask."""
    scalar_ub_cycles: int = 11
    """`GetValue` or `SetValue` in UB."""
    scalar_line_bytes: int = 64
    """`GetValue` in global memory waits one load latency for each new line of the scalar cache."""
    flag_cycles: int = 4
    """From a flag set on one pipe to its arrival on another."""
    queue_depth: int = 32
    """Instructions that the scalar unit can issue ahead of a pipe."""

    load_latency: int = 430
    store_latency: int = 160
    copy_cycles: float = 20.6
    """The least time for which a copy occupies its pipe."""
    vector_copy_rate: int = 64
    """Bytes per cycle that one vector core loads, and also stores."""
    vector_burst_cycles: float = 8.3
    """The least time for one burst of a vector core's copy."""
    cube_load_rate: int = 110
    cube_burst_cycles: float = 5.3
    fixpipe_rate: int = 68
    line_bytes: int = LINE_BYTES
    """A burst that does not start on a sector pays for every line that it touches."""
    sector_bytes: int = 128
    """Any other burst pays for whole sectors."""
    full_copy_bytes: int = 16 * KIB
    """The size at which a copy gets the full bandwidth of HBM and L2."""
    short_copy_slowdown: float = 1.16
    """Of HBM and L2, for the shortest copies. It falls to 1 in a straight line."""
    cube_load_slowdown: float = 1.06
    """Of HBM and L2, for a load that changes the layout on its way into L1."""
    shared_slowdown: float = 1.27
    """Of a load that finds in L2 what another core read last, as a matmul's loads do."""
    bypass_slowdown: float = 1.44
    """Of the least time for a burst, when the copy bypasses L2."""
    contended_slowdown: float = 2.8
    """Of HBM, for a load that bypasses L2 while another core is loading the same bytes."""

    l0a_rate: int = 256
    """Bytes per cycle from L1 to L0A."""
    l0b_rate: int = 128
    l0_load_cycles: int = 15
    """What each load into L0 costs beyond its bytes."""
    l0_load_latency: int = 50
    mmad_latency: int = 52
    mmad_cycles: int = 10
    """What each `Mmad` costs beyond one cycle per 16 x 16 x 16 step of f16."""

    @property
    def vector_cores(self) -> int:
        return 2 * self.cube_cores

    @property
    def hbm_rate(self) -> float:
        """What reads and writes together achieve through L2."""
        return 0.828 * self.hbm_peak

    @property
    def hbm_bypass_rate(self) -> float:
        """What they achieve when they bypass L2."""
        return 0.867 * self.hbm_peak

    @property
    def l2_read_peak(self) -> float:
        return 5.2e6 * self._scale

    @property
    def l2_mixed_peak(self) -> float:
        """Reads and writes together."""
        return 7.0e6 * self._scale

    @property
    def l2_rate(self) -> float:
        """What reads that hit L2 achieve."""
        return 5.0e6 * self._scale

    @property
    def _scale(self) -> float:
        """L2 is published for the 910B1 only, and taken to follow cores and clock."""
        return self.cube_cores * self.clock_mhz / (24 * 1850)

    def launch_us(self, blocks: int) -> float:
        """What a launch of `blocks` blocks costs before any of them works."""
        return self.task_us + self.block_start_us * (blocks - 1)


CHIPS: dict[str, Chip] = {
    chip.name: chip
    for chip in (
        Chip("910b1", cube_cores=24, clock_mhz=1850, l2_bytes=192 * MIB, hbm_peak=1.8e6),
        Chip("910b2", cube_cores=24, clock_mhz=1800, l2_bytes=192 * MIB, hbm_peak=1.6e6),
        Chip("910b3", cube_cores=20, clock_mhz=1800, l2_bytes=192 * MIB, hbm_peak=1.6e6),
        Chip("910b4", cube_cores=20, clock_mhz=1650, l2_bytes=96 * MIB, hbm_peak=0.8e6),
        Chip("910b4-1", cube_cores=20, clock_mhz=1650, l2_bytes=168 * MIB, hbm_peak=1.6e6),
    )
}

DEFAULT_CHIP = "910b1"


def chip_named(name: str) -> Chip:
    if name not in CHIPS:
        raise Error(f"unknown chip {name!r}", note=f"the chips are {', '.join(CHIPS)}")
    return CHIPS[name]
