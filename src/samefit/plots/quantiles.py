"""Quantile plots."""

import numpy as np


def plotting_positions(values: np.ndarray) -> np.ndarray:
    """R's `ppoints`, each at the place of the value of its rank. NaN for a missing value."""
    count = int(np.isfinite(values).sum())
    shift = 3 / 8 if count <= 10 else 1 / 2
    positions = np.full(len(values), np.nan)
    ranks = np.arange(1, count + 1)
    positions[values.argsort(kind="stable")[:count]] = (ranks - shift) / (count + 1 - 2 * shift)
    return positions
