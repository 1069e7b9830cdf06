"""The size, mean and standard deviation of each sample."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.linalg import blas

from ..display.numbers import EPSILON
from ..errors import SamefitError


class GroupMoments(NamedTuple):
    """`offsets` are the means less `origin`, so that their differences keep their last digits."""

    n: np.ndarray
    means: np.ndarray
    origin: float
    offsets: np.ndarray
    sd: np.ndarray  # zero for a sample of one

    @property
    def df_within(self) -> int:
        return int(self.n.sum()) - len(self.n)

    @property
    def pooled_sd(self) -> float:
        if not self.df_within:
            raise SamefitError("Each group has one value, so nothing shows how the values vary.")
        return float(blas.dnrm2(self.sd * np.sqrt((self.n - 1) / self.df_within)))

    def require_spread(self, spread: float, what: str) -> None:
        """Refuse a spread that is only the rounding in the means."""
        if spread <= 8 * EPSILON * np.abs(self.means).max():
            raise SamefitError(f"There is no variation within {what}, so nothing can be tested.")


def group_moments(samples: Sequence[np.ndarray]) -> GroupMoments:
    origin = float(samples[0][0])
    n, means, offsets, norms = np.empty((4, len(samples)))
    for j, sample in enumerate(samples):
        deviations = sample - sample[0]  # exactly zero for a constant
        mean = deviations.sum() / len(sample)
        deviations -= mean
        n[j] = len(sample)
        means[j] = sample.sum() / len(sample)
        offsets[j] = (sample[0] - origin) + mean
        norms[j] = blas.dnrm2(deviations)  # which does not overflow, as the squares could
    return GroupMoments(n, means, origin, offsets, norms / np.sqrt(np.maximum(n - 1, 1)))
