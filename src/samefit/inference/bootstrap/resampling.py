"""Drawing resamples of a model's rows, and its coefficients in each."""

import warnings
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

from ...display.progress import progress_bar
from ...errors import SamefitError, SamefitWarning, warn
from ...models.lm import LinearModel
from ...models.protocols import TriangleModel

_BATCH_VALUES = 25_000  # so that a batch's work stays in the cache
# A resample that has less than this share of the data's information, in some direction, is refitted.
_LEAST_INFORMATION = 1e-4


@dataclass(frozen=True)
class Resamples:
    """`count` draws, each of `size` rows with replacement. They are drawn again when needed."""

    count: int
    size: int
    seed: int

    def batches(self) -> Iterator[np.ndarray]:
        """A few resamples at a time, one in each row, as places among the rows that have weight."""
        random = np.random.default_rng(self.seed)
        step = max(1, _BATCH_VALUES // self.size)
        for done in range(0, self.count, step):
            yield random.integers(self.size, size=(min(step, self.count - done), self.size))


def frequencies(batch: np.ndarray) -> np.ndarray:
    """How often each resample has each row."""
    starts = np.arange(0, batch.size, batch.shape[1])[:, None]
    return np.bincount((batch + starts).ravel(), minlength=batch.size).reshape(batch.shape)


def replicates(m: TriangleModel, resamples: Resamples, method: str) -> np.ndarray:
    """The kept coefficients of each resample, or NaN for one in which others are aliased."""
    estimate: Callable[[np.ndarray], np.ndarray]
    if isinstance(m, LinearModel):
        shortcut = _LeastSquares(m)
        estimate = shortcut.of_cases if method == "case" else shortcut.of_residuals
    elif method == "case":
        estimate = partial(np.apply_along_axis, partial(_refitted, m), 1)
    else:
        raise SamefitError('Only least squares has residuals to resample. Use method="case".')
    parts = []
    with (
        progress_bar("Bootstrap", total=resamples.count, unit="fit") as bar,
        warnings.catch_warnings(record=True) as caught,
    ):
        warnings.simplefilter("always", SamefitWarning)
        for batch in resamples.batches():
            parts.append(estimate(batch))
            bar.update(len(batch))
    if caught:
        warn(f"Fitting the resamples gave {len(caught):,} warnings. The first: {caught[0].message}")
    return np.vstack(parts)


def _refitted(m: TriangleModel, places: np.ndarray) -> np.ndarray:
    """The coefficients from the rows at these places among those that have weight."""
    frame = m.frame
    rows = m.rows.within(np.arange(frame.length)[frame.has_weight][places])
    try:
        again = m.fitted_to(m.written, rows)
    except SamefitError as error:  # such as a glm that finds no valid start
        warn(str(error))
        return np.full(m.rank, np.nan)
    return again.estimates if np.array_equal(again.kept, m.kept) else np.full(m.rank, np.nan)


class _LeastSquares:
    """Each resample's change in the coefficients, in the basis where the columns are orthonormal.

    There a resample's cross-products are near the identity, so solving them costs no digits.
    """

    def __init__(self, m: LinearModel) -> None:
        self.model = m
        self.q = np.empty((m.rank, m.nobs))
        self.residuals, self.leverage = np.empty((2, m.nobs))
        for block in m.orthonormal_blocks():
            self.q[:, block.span] = block.q
            self.residuals[block.span] = block.residuals
            self.leverage[block.span] = block.leverage

    def of_cases(self, batch: np.ndarray) -> np.ndarray:
        weighted = frequencies(batch).astype(float)[:, None, :] * self.q
        products = weighted @ self.q.T
        is_doubtful = np.linalg.eigvalsh(products)[:, 0] < _LEAST_INFORMATION
        products[is_doubtful] = np.eye(len(self.q))
        changes = np.linalg.solve(products, (weighted @ self.residuals)[..., None])[..., 0]
        coefficients = self._moved(changes)
        for j in np.flatnonzero(is_doubtful):
            coefficients[j] = _refitted(self.model, batch[j])
        return coefficients

    @cached_property
    def _errors(self) -> np.ndarray:
        """The residuals with the errors' variance and mean: Davison and Hinkley's (1997) algorithm 6.3."""
        if self.leverage.max() == 1:
            raise SamefitError(
                'A row has leverage 1, so its residual says nothing of its error. Use method="case".'
            )
        modified = self.residuals / np.sqrt(1 - self.leverage)
        return np.asarray(modified - modified.mean())

    def of_residuals(self, batch: np.ndarray) -> np.ndarray:
        return self._moved(self._errors[batch] @ self.q.T)

    def _moved(self, changes: np.ndarray) -> np.ndarray:
        return np.asarray(self.model.estimates + changes @ self.model.solution.cov_root.T)
