"""Least squares for several responses at once, from one triangle."""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import blas

from .least_squares import Solution, check_coefficients
from .lengths import NOISE, norms
from .triangle import Triangle, triangulate


@dataclass(frozen=True, eq=False)
class Solutions:
    """Each array has a column for each response. Rows are the kept columns, unless it is said."""

    shared: Solution  # The first response's, for all that depends on the design alone.
    effects: np.ndarray  # As R has them: the intercept's is not centred.
    residual_root: np.ndarray  # The residuals' triangle; one row of lengths, if condensed.
    centre: np.ndarray
    lengths: np.ndarray  # Of the responses, before centring.
    centred_coefficients: np.ndarray
    coefficients: np.ndarray

    @property
    def residual_norms(self) -> np.ndarray:
        return norms(self.residual_root)

    def fit_of(self, centred: np.ndarray) -> np.ndarray:
        """Fitted values of a centred block, about the responses' centres: a column for each."""
        return np.asarray(self.shared.kept_columns(centred).T @ self.centred_coefficients)


def with_one_response(triangle: Triangle, first: int, position: int) -> Triangle:
    """The triangle of one of the responses, which start at the column `first`."""
    columns = [*range(first), first + position]
    r = np.asfortranarray(triangle.r[: first + 1, columns])
    r[-1, -1] = norms(triangle.r[first:, first + position])
    return Triangle(r, triangle.centre[columns], triangle.nobs)


def solve_responses(triangle: Triangle, shared: Solution) -> Solutions:
    """Regress each of the triangle's responses on the columns that `shared` kept."""
    first, rank = len(shared.centre) - 1, shared.rank
    r, uncentred = triangle.r, triangle.about(0.0)
    lengths = norms(uncentred[:, first:])
    centre = triangle.centre[first:] if shared.intercept else np.zeros(len(lengths))
    if rank < first:
        columns = [*shared.block_columns[shared.kept], *range(first, r.shape[1])]
        r = triangulate((r if shared.intercept else uncentred)[:, columns], len(r) - first + rank)
    effects, residual_root = r[:rank, rank:].copy(), r[rank:, rank:].copy()
    if shared.intercept:
        # All that a constant response has beside its mean is rounding noise.
        constant = norms(r[1:, rank:]) <= NOISE / 2 * lengths
        effects[1:, constant] = residual_root[:, constant] = 0
    if not shared.df_residual:
        residual_root[:] = 0
    centred = blas.dtrsm(1.0, r[:rank, :rank], effects) if rank else effects.copy()
    check_coefficients(centred)
    coefficients = centred.copy()
    if shared.intercept:
        coefficients[0] += centre - shared.kept_centre @ centred
        effects[0] += r[0, 0] * centre
    return Solutions(
        shared=shared,
        effects=effects,
        residual_root=residual_root,
        centre=centre,
        lengths=lengths,
        centred_coefficients=centred,
        coefficients=coefficients,
    )
