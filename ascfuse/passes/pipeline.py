"""`asc-pipeline`: the automatic path from linalg to `ascendc`."""

from __future__ import annotations

from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.passes import ModulePass

from ascfuse.passes.allocate import AllocatePass
from ascfuse.passes.auto_tile import AutoTilePass
from ascfuse.passes.fuse import FusePass
from ascfuse.passes.import_linalg import ConvertLinalgToAscPass
from ascfuse.passes.legalize import LegalizePass
from ascfuse.passes.lower import ConvertAscToAscendCPass
from ascfuse.passes.templates import GenerateTemplatesPass


@dataclass(frozen=True)
class PipelinePass(ModulePass):
    """Runs every pass from linalg to `ascendc`. Each leaves alone what is past it, so input may be at any stage."""

    name = "asc-pipeline"

    chip: str | None = None
    """The chip to compile for. By default the graph's own, or the 910b1."""
    template: str | None = None
    """As for asc-auto-tile."""
    rank: int = 0
    """As for asc-auto-tile."""
    tiles: str | None = None
    """As for asc-auto-tile."""

    def passes(self) -> list[ModulePass]:
        return [
            ConvertLinalgToAscPass(),
            LegalizePass(chip=self.chip),
            FusePass(),
            GenerateTemplatesPass(),
            AutoTilePass(self.chip, self.template, self.rank, self.tiles),
            AllocatePass(),
            ConvertAscToAscendCPass(just_tiled=True),
        ]

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        for step in self.passes():
            step.apply(ctx, op)
