"""What `asc-auto-tile` asks of each kind of template."""

from __future__ import annotations

from collections.abc import Mapping
from typing import NamedTuple, Protocol

from ascfuse.analysis.cost import Let
from ascfuse.analysis.graph import is_cube
from ascfuse.dialects import asc
from ascfuse.sizes import Size
from ascfuse.target.chips import Chip


class Tiling(NamedTuple):
    """One way to size a template. The fields from `task` to `cost` are those of `asc.choice`."""

    sizes: Mapping[str, Size]
    """The size of each inner axis that the template leaves open."""
    task: str
    blocks: Size
    scratch: Size
    fits: Size
    cost: Size
    obstacle: str = ""
    """Why it can never fit, if the tiler can say."""


class Tiler(Protocol):
    """Written once over `Size`s, a tiler gives numbers for static shapes and the host's formulas for dynamic ones."""

    def candidates(self, static: bool) -> int:
        """How many candidates there are to try. The host has time for only a few."""
        ...

    def tile(self, candidate: Size, let: Let) -> Tiling: ...


def tiler_of(template: asc.TemplateOp, chip: Chip) -> Tiler:
    if is_cube(template):
        from ascfuse.passes.cube.tiler import CubeTiler

        return CubeTiler(template, chip)
    from ascfuse.passes.auto_tile.vector import VectorTiler

    return VectorTiler(template, chip)
