"""Lengths of vectors, and the size of rounding."""

import numpy as np

EPSILON = 2.0**-52
NOISE = 4 * EPSILON  # The relative error of a value that came out of a few operations.


def norms(matrix: np.ndarray, axis: int = 0) -> np.ndarray:
    """Euclidean lengths that neither overflow nor vanish at 1e200 and 1e-200."""
    if matrix.size < 1000:
        return np.asarray(np.hypot.reduce(matrix, axis, initial=0))
    vectors = np.moveaxis(matrix, axis, -1)
    with np.errstate(over="ignore", under="ignore"):
        # Not by numpy's BLAS, whose threads would compete with scipy's.
        lengths = np.sqrt(np.einsum("...i,...i", vectors, vectors))
    if ((lengths > 1e-140) & (lengths < 1e140)).all():
        return np.asarray(lengths)
    largest = np.abs(matrix).max(axis, keepdims=True, initial=1e-300)
    return np.asarray(np.linalg.norm(matrix / largest, axis=axis) * largest.squeeze(axis))
