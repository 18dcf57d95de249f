"""Seeded inputs, for a run that is given none."""

from collections.abc import Sequence

import numpy as np

from ascfuse.errors import Error


def draw(signature: Sequence[tuple[Sequence[int], np.dtype]], index_bound: int, seed: int) -> list[np.ndarray]:
    """One array for each shape and type. Unless `index_bound` is 0, wide integers are indices below it."""
    if seed < 0:
        raise Error(f"a seed cannot be negative: {seed}")
    generator = np.random.default_rng(seed)

    def values(shape: Sequence[int], dtype: np.dtype) -> np.ndarray:
        if dtype.kind == "b":
            return generator.integers(0, 2, shape, dtype)
        if dtype.kind == "i":
            if index_bound and dtype.itemsize >= 4:
                return generator.integers(0, index_bound, shape, dtype)
            drawn = generator.integers(-100, 100, shape, dtype)
            return drawn + (drawn >= 0)  # never 0, which may be a divisor
        return generator.standard_normal(shape, np.float32)

    try:
        return [np.asarray(values(shape, dtype), dtype) for shape, dtype in signature]
    except (MemoryError, ValueError):
        raise Error("the host has too little memory for inputs of these shapes") from None
