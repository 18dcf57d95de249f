"""Every pass by its name on the command line. A pass is imported when it is first asked for."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from pkgutil import resolve_name
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from xdsl.passes import ModulePass
    from xdsl.utils.target import Target

_CLASSES = {
    "asc-pipeline": "passes.pipeline:PipelinePass",
    "convert-linalg-to-asc": "passes.import_linalg:ConvertLinalgToAscPass",
    "asc-legalize": "passes.legalize:LegalizePass",
    "asc-fuse": "passes.fuse:FusePass",
    "asc-tiling-group": "passes.tiling_group:TilingGroupPass",
    "asc-merge-axis": "passes.schedule:MergeAxisPass",
    "asc-tile-split": "passes.schedule:TileSplitPass",
    "asc-block-split": "passes.schedule:BlockSplitPass",
    "asc-reorder": "passes.schedule:ReorderPass",
    "asc-offset-pieces": "passes.schedule:OffsetPiecesPass",
    "asc-resident-gather": "passes.schedule:ResidentGatherPass",
    "asc-set-size": "passes.schedule:SetSizePass",
    "asc-set-queue": "passes.schedule:SetQueuePass",
    "asc-generate-templates": "passes.templates:GenerateTemplatesPass",
    "asc-auto-tile": "passes.auto_tile:AutoTilePass",
    "asc-allocate": "passes.allocate:AllocatePass",
    "convert-asc-to-ascendc": "passes.lower:ConvertAscToAscendCPass",
}

PASSES: dict[str, Callable[[], type[ModulePass]]] = {
    name: partial(resolve_name, f"ascfuse.{path}") for name, path in _CLASSES.items()
}

TARGETS: dict[str, Callable[[], type[Target]]] = {
    "emit-ascendc": partial(resolve_name, "ascfuse.backend:EmitAscendCPass"),
}
"""Steps that end a pipeline, since they print something other than IR."""
