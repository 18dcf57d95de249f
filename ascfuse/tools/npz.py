"""The inputs of `ascfuse run --inputs`."""

import zipfile
import zlib
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from ascfuse.analysis.signature import Argument, describe
from ascfuse.dialects.asc.numerics import DTYPES
from ascfuse.errors import Error


def load_inputs(path: Path, arguments: Sequence[Argument]) -> list[np.ndarray]:
    """The arrays `in0`, `in1`... NumPy has no bf16, so that comes as uint16 bits, or as the raw pairs that it saves."""
    try:
        with path.open("rb") as file, np.lib.npyio.NpzFile(file) as archive:
            for index in range(len(arguments)):
                if f"in{index}" not in archive:
                    raise Error(f"{path} has no array in{index}, for {describe(arguments, index)}")
            arrays = [np.asarray(archive[f"in{index}"]) for index in range(len(arguments))]
    except (OSError, ValueError, EOFError, zipfile.BadZipFile, zlib.error) as error:
        raise Error(f"cannot read {path} as a .npz file: {error}") from None
    return [
        array.view(DTYPES["bf16"]) if argument.dtype == "bf16" and array.dtype in ("u2", "V2") else array
        for argument, array in zip(arguments, arrays, strict=True)
    ]
