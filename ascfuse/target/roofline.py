"""The least time that a chip's published peaks allow."""

from ascfuse.target.chips import Chip
from ascfuse.target.instructions import MMAD_DEPTH


def cube_peak(chip: Chip, element_type: str = "f16") -> float:
    """Operations per microsecond on all cube cores. A multiply-add counts as two."""
    return 2 * 16 * 16 * MMAD_DEPTH[element_type] * chip.cube_cores * chip.clock_mhz


def roofline_us(chip: Chip, l2: str, read: int, written: int, cube_us: float = 0.0) -> float:
    """The bound for work that reads and writes these bytes once each, and needs `cube_us` at the cube's peak."""
    through_hbm = {
        "stream": read + written,
        "cold": read + max(0, written - chip.l2_bytes),
        "warm": max(0, read + written - chip.l2_bytes),
    }[l2]
    through_l2 = max(read / chip.l2_read_peak, (read + written) / chip.l2_mixed_peak)
    return chip.task_us + max(through_hbm / chip.hbm_peak, through_l2, cube_us)
