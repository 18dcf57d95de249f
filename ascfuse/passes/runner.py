"""Turns whatever goes wrong inside a pass or a command into an `Error`."""

import os
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from xdsl.ir import Operation

from ascfuse.errors import Error


@contextmanager
def running(step: str, module: Operation | None = None) -> Iterator[None]:
    """Gives a refusal without a place that of the module, and reports any other exception as our own fault."""
    try:
        yield
    except Error as error:
        error.place = error.place or Error("", module).place
        raise
    except (OSError, MemoryError):
        raise
    except Exception as error:
        if os.environ.get("ASCFUSE_TRACEBACK"):
            raise
        frame = traceback.extract_tb(error.__traceback__)[-1]
        raise Error(
            f"internal error in {step}: {type(error).__name__}: {error} ({Path(frame.filename).name}:{frame.lineno})",
            module,
            "this is a fault in ascfuse; ASCFUSE_TRACEBACK=1 shows where",
        ) from error
