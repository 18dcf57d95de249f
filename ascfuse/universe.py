"""What ascfuse adds to xDSL. Stock `xdsl-opt` finds it through the `xdsl.universe` entry point."""

from xdsl.universe import Universe

from ascfuse.dialects import DIALECTS
from ascfuse.passes import PASSES, TARGETS

UNIVERSE = Universe(all_dialects=DIALECTS, all_passes=PASSES, all_targets=TARGETS)
