"""Seeded inputs, for a run that is given none."""

from collections.abc import Sequence
from math import prod, sqrt

import numpy as np

from ascfuse.errors import Error


def draw(
    signature: Sequence[tuple[Sequence[int], np.dtype]], index_bound: int, seed: int, weights: bool = False
) -> list[np.ndarray]:
    """One array for each shape and type. Unless `index_bound` is 0, wide integers are indices below it.

    Floats are normal. With `weights`, the inputs after the first are scaled as a layer's are, since a chain of products
    of normal matrices overflows or amplifies every rounding. A vector beside a larger input may be a variance, so it
    is positive.
    """
    if seed < 0:
        raise Error(f"a seed cannot be negative: {seed}")
    generator = np.random.default_rng(seed)

    highest_rank = max((len(shape) for shape, _ in signature), default=0)

    def values(position: int, shape: Sequence[int], dtype: np.dtype) -> np.ndarray:
        if dtype.kind == "b":
            return generator.integers(0, 2, shape, dtype)
        if dtype.kind == "i":
            if index_bound and dtype.itemsize >= 4:
                return generator.integers(0, index_bound, shape, dtype)
            drawn = generator.integers(-100, 100, shape, dtype)
            return drawn + (drawn >= 0)  # never 0, which may be a divisor
        normal = generator.standard_normal(shape, np.float32)
        if len(shape) <= 1 < highest_rank:
            return np.abs(normal)
        return normal / sqrt(prod(shape[1:]) or 1) if weights and position else normal

    try:
        return [np.asarray(values(i, shape, dtype), dtype) for i, (shape, dtype) in enumerate(signature)]
    except (MemoryError, ValueError):
        raise Error("the host has too little memory for inputs of these shapes") from None
