"""The scheduling steps. They are the only way in which a schedule is made, by hand or by `asc-generate-templates`."""

from ascfuse.passes.schedule.axes import BlockSplitPass, ReorderPass, TileSplitPass
from ascfuse.passes.schedule.merge import MergeAxisPass
from ascfuse.passes.schedule.pieces import OffsetPiecesPass
from ascfuse.passes.schedule.settings import ResidentGatherPass, SetQueuePass, SetSizePass
from ascfuse.passes.schedule.step import STEPS, Step

__all__ = [
    "STEPS",
    "BlockSplitPass",
    "MergeAxisPass",
    "OffsetPiecesPass",
    "ReorderPass",
    "ResidentGatherPass",
    "SetQueuePass",
    "SetSizePass",
    "Step",
    "TileSplitPass",
]
