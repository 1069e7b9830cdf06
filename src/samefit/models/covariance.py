"""The covariance of the coefficients: classical, heteroskedasticity-consistent or clustered."""

import itertools
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.linalg import blas, solve_triangular

from ..data.columns import as_vector
from ..data.table import check_alignment
from ..errors import SamefitError, choose, listing, warn
from ..formula.terms import terms_of
from ..linalg.least_squares import Solution
from .fitted import Fitted
from .rowwise import Predictor, orthonormal_blocks

TYPES = ["const", "HC0", "HC1", "HC2", "HC3"]


class Covariance(NamedTuple):
    """`unit**2 * root @ meat @ root.T`. In the orthonormal basis of `meat`, offsets cost no digits."""

    kind: str
    unit: float
    meat: np.ndarray
    given: np.ndarray | None = None  # the user's own matrix

    def matrix(self, solution: Solution) -> np.ndarray:
        if self.given is not None:
            return self.given
        with np.errstate(over="ignore", invalid="ignore"):
            root = self.unit * solution.cov_root
            matrix = np.asarray(root @ self.meat @ root.T)
        np.fill_diagonal(matrix, self._variances(matrix.diagonal()))
        return matrix

    def errors(self, solution: Solution) -> np.ndarray:
        if self.given is not None:
            with np.errstate(invalid="ignore"):
                return np.sqrt(self.given.diagonal())
        return np.asarray(
            solution.unit_errors * self.along(solution.cov_root.T / solution.unit_errors)
        )

    @np.errstate(invalid="ignore", over="ignore")
    def along(self, directions: np.ndarray) -> np.ndarray:
        """The standard error in the direction of each column."""
        variances = np.einsum("ij,ij->j", self.meat @ directions, directions)
        return np.asarray(self.unit * np.sqrt(self._variances(variances)))

    def _variances(self, values: np.ndarray) -> np.ndarray:
        # A sum of squares is negative only by rounding. Clustering two ways can truly make it so.
        return np.maximum(values, 0) if self.kind in TYPES else values


def classical(solution: Solution) -> Covariance:
    return Covariance("const", solution.sigma, np.eye(solution.rank))


def resolve(m: Fitted, vcov: Any) -> Covariance | None:
    """What a `vcov=` argument stands for; None for the classical covariance."""
    if vcov is None:
        return None
    if isinstance(vcov, str):
        return sandwich(m, vcov)
    solution, kind = (
        m.solution,
        getattr(vcov, "attrs", {}).get("kind", "supplied covariance matrix"),
    )
    if (
        isinstance(vcov, pd.DataFrame)
        and not isinstance(vcov.index, pd.RangeIndex)
        and not any(
            list(vcov.index) == list(vcov.columns) == list(n) for n in (m.names, m.kept_names)
        )
    ):
        raise SamefitError(f"The rows and columns of vcov must be {listing(m.kept_names)}.")
    try:
        matrix = np.array(vcov, dtype=float)
    except (TypeError, ValueError):
        matrix = np.empty(0)
    if matrix.shape == (len(m.names),) * 2:
        matrix = matrix[np.ix_(solution.kept, solution.kept)]
    if matrix.shape != (solution.rank,) * 2:
        raise SamefitError(
            f"vcov must be one of {listing(TYPES)} or a matrix of {solution.rank} by {solution.rank}, "
            "such as vcov(m, cluster=...)."
        )
    half = solve_triangular(solution.cov_root, matrix, check_finite=False)
    return Covariance(
        kind, 1.0, solve_triangular(solution.cov_root, half.T, check_finite=False), matrix
    )


def sandwich(m: Fitted, type: str) -> Covariance | None:
    kind, solution = (
        choose("The covariance type", "HC0" if type == "HC" else type, TYPES),
        m.solution,
    )
    if kind == "const":
        return None
    unit, power = solution.residual_norm or 1.0, {"HC2": 0.5, "HC3": 1}.get(kind, 0)
    meat = np.zeros((solution.rank,) * 2, order="F")
    for _, q, residuals, leverage in orthonormal_blocks(m) if solution.rank else ():
        if power and leverage.max() == 1:
            warn(f"{kind} is undefined, since a row has leverage 1. HC0 and HC1 are defined.")
            return Covariance(kind, unit, meat + np.nan)
        q *= residuals / unit / (1 - leverage) ** power
        meat = blas.dsyrk(1.0, q.T, 1.0, meat, trans=1, overwrite_c=1)
    meat += np.triu(meat, 1).T
    if not solution.df_residual:
        return Covariance(kind, unit, meat + np.nan)
    return Covariance(
        kind, unit, meat * (solution.nobs / solution.df_residual if kind == "HC1" else 1)
    )


def clustered(m: Fitted, cluster: Any, type: str) -> Covariance:
    """Several ways of clustering combine as in Cameron, Gelbach and Miller (2011)."""
    kind, solution = choose("With cluster, type", type, ["HC0", "HC1"]), m.solution
    ways = _cluster_codes(m, cluster)
    unit = solution.residual_norm or 1.0
    scores = np.empty((solution.rank, solution.nobs))
    for span, q, residuals, _ in orthonormal_blocks(m):
        np.multiply(q, residuals / unit, out=scores[:, span])
    meat = np.zeros((solution.rank,) * 2)
    for size in range(1, len(ways) + 1):
        for first, *others in itertools.combinations(ways.values(), size):
            for other in others:
                first = pd.factorize(first * (other.max() + 1) + other)[0]
            groups = first.max() + 1
            sums = np.array([np.bincount(first, line) for line in scores]).reshape(-1, groups)
            meat -= (-1) ** size * groups / (groups - 1) * (sums @ sums.T)
    if kind == "HC1":
        meat *= (solution.nobs - 1) / (solution.df_residual or np.nan)
    return Covariance(f"clustered by {' and '.join(ways)} ({kind})", unit, meat)


def _cluster_codes(m: Fitted, cluster: Any) -> dict[str, np.ndarray]:
    frame, table = m.frame, m.frame.table
    if isinstance(cluster, str) and cluster not in table:
        terms = terms_of(cluster if "~" in cluster else "~" + cluster, table.names)
        scope = Predictor.of(m).scope(table, "fit")
        vectors = {label: scope.variable(node) for label, node in terms.variables.items()}
    elif isinstance(cluster, str):
        vectors = {cluster: table[cluster]}
    elif isinstance(cluster, list | tuple) and len(cluster) < min(4, frame.length):
        vectors = {str(name): table[str(name)] for name in cluster}
    else:
        check_alignment(table.index, cluster, "cluster")
        check_alignment(frame.index, cluster, "cluster")
        vectors = {str(getattr(cluster, "name", None) or "cluster"): as_vector(cluster, "cluster")}
    if not 1 <= len(vectors) <= 3:
        raise SamefitError("cluster must name one, two or three columns.")
    codes = {}
    for name, vector in vectors.items():
        if vector.length not in (table.length, frame.length):
            raise SamefitError(
                f"{name} has {vector.length} values, but the data has {table.length} rows."
            )
        rows = frame.with_weight.positions if vector.length == table.length else frame.has_weight
        used = vector.single_column().take(rows)
        if used.missing().any():
            row = table.row(frame.with_weight.positions[used.missing().argmax()])
            raise SamefitError(
                f"The cluster {name} is missing in {row}. Leave such rows out of the fit."
            )
        codes[name] = pd.factorize(used.data)[0]
        if not codes[name].any():
            raise SamefitError(f"{name} has only one cluster, and it takes at least two.")
    return codes
