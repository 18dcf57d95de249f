"""Sums of products at the speed of BLAS."""

from collections.abc import Sequence

import numpy as np

from ascfuse.reference.scalars import is_float


def contract(a: np.ndarray, b: np.ndarray, shape: Sequence[int], summed: Sequence[int]) -> np.ndarray:
    """The sum of `a * b`, both broadcast to `shape`, along the `summed` axes, which stay with size 1."""
    axes = range(len(shape))
    a = np.broadcast_to(
        a, [size if axis in summed or b.shape[axis] == 1 else a.shape[axis] for axis, size in enumerate(shape)]
    )
    exact = is_float(a.dtype) or _largest(a) * _largest(b) * np.prod([float(shape[axis]) for axis in summed]) < 2**53
    arguments = []
    for factor in a, b:
        varying = [axis for axis in axes if factor.shape[axis] != 1]
        arguments += [factor.squeeze().astype(np.float64 if exact else np.int64, copy=False), varying]
    total = np.einsum(*arguments, [axis for axis in axes if axis not in summed and shape[axis] != 1], optimize=True)
    total = np.reshape(total, [1 if axis in summed else shape[axis] for axis in axes])
    return total if is_float(a.dtype) else total.astype(np.int64)


def _largest(x: np.ndarray) -> float:
    return max(float(x.max(initial=0)), -float(x.min(initial=0)))
