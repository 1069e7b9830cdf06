"""Robust covariances, and what a `vcov=` argument stands for."""

import itertools
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.linalg import blas, solve_triangular

from .. import generics
from ..data.columns import as_vector
from ..data.table import check_alignment
from ..data.vector import Vector
from ..design.coding import check_square
from ..errors import SamefitError, choose, listing, warn
from ..formula.terms import terms_of
from ..generics import method
from ..recipes.recipe import Departure, Recipe
from ..recipes.script import Code, Script
from ..rlang.tree import Name, Node, Unary, joined
from .call_in_r import add_column, data_of
from .covariance import Covariance, CovarianceMatrix, Estimator
from .in_r import with_weight, zero_weights
from .protocols import Model, TriangleModel, require

TYPES = ["const", "HC0", "HC1", "HC2", "HC3", "HC4", "HC4m", "HC5"]
# sandwich takes cross-products of the columns as they are, which squares their conditioning.
_ROUNDING = """local({{
  kept <- seq_len({model}$rank); r <- qr.R({model}$qr)[kept, kept, drop = FALSE]
  8 * .Machine$double.eps * sum(colSums(r^2) * diag(chol2inv(r)))
}})"""


def sandwich_recipe(m: Model, script: Script, call: str, *departures: Departure) -> Recipe:
    """For a `call` of one of sandwich's functions, which all count rows of zero weight."""
    rounding = _ROUNDING.format(model=script.name(m))
    reason = "A variance that is truly zero, as for a cell of one row, is rounding noise in R."
    errors = f"na.omit(sqrt(diag(vcov({script.name(m)}))))"
    without_noise = f"replace(result, abs(result) < 1e-13 * outer({errors}, {errors}), 0)"
    zero_variance = Departure(reason, None, {"result": without_noise})
    # The refit serves this matrix alone, since marginal means do use the rows of zero weight.
    mended = departures[-1].amendments["result"] if departures else call
    on_own_rows = f"local({{ {script.name(m)} <- {with_weight(m, script)}; {mended} }})"
    refits = [own._replace(amendments={"result": on_own_rows}) for own in zero_weights(m, script)]
    return Recipe(call, {}, [*departures, *refits, zero_variance], rounding)


def scores(m: TriangleModel) -> tuple[np.ndarray, float]:
    """Each row's part of the estimating equations, in a column of its own, and their unit.

    They are in the orthonormal basis of a `Covariance`'s meat.
    """
    unit = m.solution.residual_norm or 1.0
    check_square(m.design.terms)
    values = np.empty((m.rank, m.nobs))
    for span, q, residuals, _ in m.orthonormal_blocks():
        np.multiply(q, residuals / unit, out=values[:, span])
    return values, unit


@dataclass(frozen=True)
class Sandwich(Estimator):
    """Heteroskedasticity-consistent: each squared residual is divided by a power of 1 - leverage.

    HC0 to HC3 are from MacKinnon and White (1985), HC4 from Cribari-Neto (2004), HC5 from
    Cribari-Neto, Souza and Vasconcellos (2007), and HC4m from Cribari-Neto and da Silva (2011).
    """

    type: str

    @property
    def name(self) -> str:
        return self.type

    def covariance(self, m: Model) -> Covariance:
        m = require(m, TriangleModel)
        unit = m.solution.residual_norm or 1.0
        check_square(m.design.terms)
        meat = np.zeros((m.rank, m.rank), order="F")
        largest = 0.0
        if self.type == "HC5":
            largest = max(block.leverage.max() for block in m.orthonormal_blocks())
        if not m.rank:
            return Covariance(m.solution.cov_root, unit, meat, self)
        mean = m.rank / m.nobs
        for _, q, residuals, leverage in m.orthonormal_blocks():
            if self.type not in ("HC0", "HC1") and leverage.max() == 1:
                warn(
                    f"{self.type} is undefined, since a row has leverage 1. HC0 and HC1 are defined."
                )
                meat += np.nan
                break
            power = self._power(leverage / mean, largest / mean)
            q *= residuals / unit / (1 - leverage) ** (power / 2)
            meat = blas.dsyrk(1.0, q.T, 1.0, meat, trans=1, overwrite_c=1)
        meat += np.triu(meat, 1).T
        if not m.df_residual:
            meat += np.nan
        elif self.type == "HC1":
            meat *= m.nobs / m.df_residual
        return Covariance(m.solution.cov_root, unit, meat, self)

    def _power(self, leverage: np.ndarray, largest: float) -> np.ndarray | float:
        """The leverages, and the largest of them, are multiples of their mean."""
        match self.type:
            case "HC4":
                return np.minimum(leverage, 4)
            case "HC4m":
                return np.asarray(np.minimum(leverage, 1) + np.minimum(leverage, 1.5))
            case "HC5":
                return np.asarray(np.minimum(leverage, max(4, 0.7 * largest)) / 2)
        return {"HC2": 1, "HC3": 2}.get(self.type, 0)

    def recipe(self, m: Model, script: Script) -> Recipe:
        call = script.call("sandwich::vcovHC", m, type=self.type)
        if not 0 < m.covariance.unit < 1e-8:
            return sandwich_recipe(m, script, call)
        model = script.name(m)
        larger = Code(f"modifyList({model}, list(residuals = {model}$residuals / sigma({model})))")
        rescaled = f"{script.call('sandwich::vcovHC', larger, type=self.type)} * sigma({model})^2"
        reason = "sandwich takes residuals under 2e-16 for 0. In larger units it agrees."
        return sandwich_recipe(m, script, call, Departure(reason, None, {"result": rescaled}))


@dataclass(frozen=True, eq=False)
class Clustered(Estimator):
    """Several ways of clustering combine as in Cameron, Gelbach and Miller (2011).

    Each of `ways` is an expression in the data's columns, or an array.
    """

    ways: dict[str, Node | Vector]
    type: str

    is_sum_of_squares = False

    @property
    def name(self) -> str:
        return f"clustered by {' and '.join(self.ways)} ({self.type})"

    def covariance(self, m: Model) -> Covariance:
        m = require(m, TriangleModel)
        ways = [_cluster_codes(m, name, way) for name, way in self.ways.items()]
        values, unit = scores(m)
        meat = np.zeros((m.rank, m.rank))
        # Each way is added, the crossing of each two subtracted, and that of three added again.
        for size in range(1, len(ways) + 1):
            for codes, *others in itertools.combinations(ways, size):
                for other in others:
                    codes = pd.factorize(codes * (other.max() + 1) + other)[0]
                count = codes.max() + 1
                sums = np.array([np.bincount(codes, score) for score in values]).reshape(-1, count)
                meat -= (-1) ** size * count / (count - 1) * (sums @ sums.T)
        if self.type == "HC1":
            meat *= (m.nobs - 1) / (m.df_residual or np.nan)
        return Covariance(m.solution.cov_root, unit, meat, self)

    def recipe(self, m: Model, script: Script) -> Recipe:
        columns = [self._column_in_r(m, script, name) for name in self.ways]
        formula = Unary("~", joined("+", [Name(column) for column in columns]))
        values = script.call("expand.model.frame", m, formula, na_expand=True)
        as_text = Code(f"data.frame(lapply({values}[{script.code(columns)}], as.character))")
        call, without_unused = (
            script.call("sandwich::vcovCL", m, cluster=cluster, type=self.type)
            for cluster in (formula, as_text)
        )
        reason = "sandwich counts an unused level as a cluster. Without such levels it agrees."
        unused_levels = Departure(reason, None, {"result": without_unused})
        return sandwich_recipe(m, script, call, unused_levels)

    def _column_in_r(self, m: Model, script: Script, name: str) -> str:
        """sandwich takes columns and no expressions, so anything else is added to the data."""
        way = self.ways[name]
        frame = m.frame
        if isinstance(way, Name) and way.name in frame.table:
            data_of(m, script, [way.name])
            return way.name
        values = _values(m, way)
        if values.length != frame.table.length:  # it has a value for each fitted row only
            places = np.zeros(frame.table.length, dtype=np.intp)
            places[frame.positions] = np.arange(frame.length)
            values = values.take(places)
        return add_column(script, data_of(m, script), "cluster", values)


def _values(m: Model, way: Node | Vector) -> Vector:
    return m.rows.scope(m.frame.table, "fit").variable(way) if isinstance(way, Node) else way


def _cluster_codes(m: TriangleModel, name: str, way: Node | Vector) -> np.ndarray:
    """For each row that has weight, its cluster's number."""
    frame = m.frame
    table, positions = frame.table, frame.with_weight.positions
    vector = _values(m, way)
    if vector.length not in (table.length, frame.length):
        raise SamefitError(
            f"{name} has {vector.length} values, but the data has {table.length} rows."
        )
    rows = positions if vector.length == table.length else frame.has_weight
    used = vector.single_column().take(rows)
    if used.missing().any():
        row = table.row(positions[used.missing().argmax()])
        raise SamefitError(
            f"The cluster {name} is missing in {row}. Leave such rows out of the fit."
        )
    codes: np.ndarray = used.factorized()[0]
    if not codes.any():
        raise SamefitError(f"{name} has only one cluster, and it takes at least two.")
    return codes


def _ways(m: Model, cluster: object) -> dict[str, Node | Vector]:
    frame = m.frame
    ways: dict[str, Node | Vector]
    if isinstance(cluster, str) and cluster in frame.table:
        ways = {cluster: Name(cluster)}
    elif isinstance(cluster, str):
        formula = cluster if "~" in cluster else "~" + cluster
        ways = dict(terms_of(formula, frame.table.names).variables)
    elif isinstance(cluster, list | tuple) and len(cluster) < min(4, frame.length):
        ways = {str(name): Name(str(name)) for name in cluster}
    else:
        vector = as_vector(cluster, "cluster")
        index = frame.table.index if vector.length == frame.table.length else frame.index
        check_alignment(index, cluster, "cluster")
        name = str(getattr(cluster, "name", None) or "cluster")
        ways = {name: vector._replace(data=vector.data.copy())}
    if not 1 <= len(ways) <= 3:
        raise SamefitError("cluster must name one, two or three columns.")
    return ways


@dataclass(frozen=True, eq=False)
class Supplied(Estimator):
    """The user's own numbers, for the columns that are not aliased."""

    matrix: np.ndarray

    name = "supplied covariance matrix"
    is_sum_of_squares = False

    def covariance(self, m: Model) -> Covariance:
        root = m.covariance.root
        half = solve_triangular(root, self.matrix, check_finite=False)
        meat = solve_triangular(root, half.T, check_finite=False)
        return Covariance(root, 1.0, meat, self)

    def recipe(self, m: Model, script: Script) -> Recipe:
        names = script.code(list(m.kept_names))
        matrix = Code(script.code(self.matrix))
        call = script.call("structure", matrix, dimnames=Code(f"list({names}, {names})"))
        return Recipe(call, from_data=False)


def covariance_of(m: Model, vcov: object) -> Covariance:
    """What a `vcov=` argument stands for: None, a name such as "HC3", clusters such as "~firm",
    a matrix, or a function of the model that gives one, such as `newey_west`.
    """
    if vcov is None:
        return m.covariance
    if isinstance(vcov, Estimator):
        return vcov.covariance(m)
    if isinstance(vcov, str) and vcov.lstrip().startswith("~"):
        return Clustered(_ways(m, vcov), m.default_cluster_type).covariance(m)
    if isinstance(vcov, str):
        kind = choose("The covariance type", "HC0" if vcov == "HC" else vcov, TYPES)
        return m.covariance if kind == "const" else Sandwich(kind).covariance(m)
    if callable(vcov):
        vcov = vcov(m)
    matrix = _checked_matrix(m, vcov)
    known = vcov.covariance if isinstance(vcov, CovarianceMatrix) else None
    # It keeps its name only for the model that it came from, and only while its numbers stand.
    if known and np.array_equal(known.root, m.covariance.root):
        if known.root is not m.covariance.root:
            known = covariance_of(m, known.estimator)
        if np.array_equal(known.matrix(), matrix, equal_nan=True):
            return known
    return Supplied(matrix).covariance(m)


def _checked_matrix(m: Model, vcov: object) -> np.ndarray:
    if isinstance(vcov, pd.DataFrame) and not isinstance(vcov.index, pd.RangeIndex):
        rows, columns = list(vcov.index), list(vcov.columns)
        if rows != columns or rows not in (list(m.names), list(m.kept_names)):
            raise SamefitError(f"The rows and columns of vcov must be {listing(m.kept_names)}.")
    try:
        matrix = np.array(vcov, dtype=float)
    except (TypeError, ValueError):
        matrix = np.empty(0)
    if matrix.shape == (len(m.names), len(m.names)):
        matrix = matrix[np.ix_(m.kept, m.kept)]
    if matrix.shape != (m.rank, m.rank):
        raise SamefitError(
            f"vcov must be one of {listing(TYPES)} or a matrix of {m.rank} by {m.rank}, "
            "such as vcov(m, cluster=...)."
        )
    return matrix


def labelled(m: Model, covariance: Covariance, complete: bool = True) -> CovarianceMatrix:
    """As in R, a `complete` classical matrix has NaN for aliased columns. Others leave them out."""
    matrix, names = covariance.matrix(), m.kept_names
    if complete and covariance.estimator is None:
        matrix, names = m.with_aliased(m.with_aliased(matrix).T), m.names
    table = CovarianceMatrix(matrix, names, names.view())
    table.covariance = covariance
    return table


def chosen_covariance(m: Model, type: str | None, cluster: object) -> Covariance:
    """From the arguments of `vcov`."""
    if cluster is None:
        return covariance_of(m, type)
    kind = choose("With cluster, type", type or m.default_cluster_type, ["HC0", "HC1"])
    return Clustered(_ways(m, cluster), kind).covariance(m)


@method(generics.vcov, Model)
def _vcov(m: Model, type: str | None = None, cluster: object = None) -> pd.DataFrame:
    return labelled(m, chosen_covariance(m, type, cluster))
