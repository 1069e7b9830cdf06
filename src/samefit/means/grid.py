"""The reference grid: every combination of the predictors' reference values."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from ..data.collation import collated
from ..data.columns import as_vector
from ..data.table import Table
from ..data.vector import Vector
from ..design.blocks import blocks
from ..design.frame import Frame, new_frame
from ..errors import SamefitError, listing, suggestion
from ..experiments.intrablock import IntrablockModel
from ..experiments.strata import StratifiedModel
from ..models.protocols import Model, require
from ..rlang.parse import parse
from ..rlang.tree import Name, names_in

MAX_CELLS = 1_000_000
MAX_VALUES = 50_000_000  # estimates times coefficients

At = Mapping[str, object] | None


@dataclass(frozen=True, eq=False)
class Grid:
    """`levels` has each predictor's values. Cells are ordered with the first varying fastest.

    A predictor is a column of the data, so `factor(cyl)` and `log(wt)` give `cyl` and `wt`.
    `observed` is for the predictors that count as factors: the place of each fitted row among the
    levels, or -1 where `at` has left its level out.
    """

    model: Model
    levels: Mapping[str, pd.Index]
    observed: Mapping[str, np.ndarray]

    @cached_property
    def size(self) -> int:
        return math.prod(map(len, self.levels.values()))

    @cached_property
    def places(self) -> dict[str, np.ndarray]:
        """For each predictor, the place of each cell among its levels."""
        return self.combinations(list(self.levels))

    def count(self, names: Sequence[str]) -> int:
        """The number of combinations of these predictors' levels."""
        return math.prod(len(self.levels[name]) for name in names)

    def combinations(self, names: Sequence[str]) -> dict[str, np.ndarray]:
        """For each of these predictors, the place of each of their combinations among its levels."""
        numbers = np.arange(self.count(names))
        places = {}
        for name in names:
            numbers, places[name] = np.divmod(numbers, len(self.levels[name]))
        return places

    def labels(self, names: Sequence[str]) -> pd.DataFrame:
        """A row for each combination of these predictors' levels."""
        places = self.combinations(names)
        columns = {name: self.levels[name].take(places[name]) for name in names}
        return pd.DataFrame(columns, pd.RangeIndex(self.count(names)))

    def combination_of(self, names: Sequence[str]) -> np.ndarray:
        """For each cell, which combination of these predictors' levels it has."""
        return self.numbered(names, self.places, self.size)

    @cached_property
    def cell_weights(self) -> np.ndarray:
        """For each cell, the total weight of the fitted rows that have its levels of the factors."""
        frame = self.model.frame
        factors = list(self.observed)
        weights = frame.weights_at_rows()
        for places in self.observed.values():
            weights = np.where(places < 0, 0, weights)
        rows = self.numbered(factors, self.observed, frame.length)
        sums = np.bincount(np.maximum(rows, 0), weights, self.count(factors))
        return sums[self.combination_of(factors)]

    def totals(self, names: Sequence[str]) -> np.ndarray:
        """For each cell, the weight of all the cells that share its levels of these predictors."""
        combinations = self.combination_of(names)
        return np.bincount(combinations, self.cell_weights)[combinations]

    def numbered(
        self, names: Sequence[str], places: Mapping[str, np.ndarray], length: int
    ) -> np.ndarray:
        """Which combination of these predictors' levels each of `length` rows has."""
        numbers = np.zeros(length, np.intp)
        for name in reversed(names):
            numbers = numbers * len(self.levels[name]) + places[name]
        return numbers

    @cached_property
    def frame(self) -> Frame:
        """The model's variables in each cell. Its offset leaves out the `offset=` argument's."""
        m = self.model
        scope = m.rows.scope(Table(self.labels(list(self.levels))))
        in_terms = {label: m.design.variables[label] for term in m.terms.terms for label in term}
        frame = new_frame(scope, m.terms, replace(m.settings, offset=None), in_terms)
        for label, value in frame.values.items():
            if value.missing().any() or np.isinf(value.data).any():
                raise SamefitError(
                    f"{label} is undefined at some of the reference values. Choose others with at=."
                )
        return frame

    def offsets(self) -> np.ndarray:
        """Of each cell. As in R, the `offset=` argument is held at its mean."""
        m = self.model
        given = self.model.settings.offset
        offsets = np.zeros(self.size) if self.frame.offset is None else self.frame.offset
        if given is None:
            return offsets
        if isinstance(given, str):
            given = m.rows.scope(m.frame.table).variable(parse(given))
        return np.asarray(offsets + m.frame.at_rows(given.single_column().data).mean())

    def matrix_blocks(self) -> Iterator[tuple[slice, np.ndarray]]:
        """The model matrix, with a row for each cell, a span of rows at a time."""
        design = self.model.design
        for span, values, _ in blocks(design.terms, self.frame):
            yield span, values[1 - design.intercept : -1].T

    def predictors_of_terms(self) -> list[set[str]]:
        return [names & {*self.levels} for names in _names_of_terms(self.model)]


def model_for_means(m: object) -> Model:
    """A model with Error() strata gives its intra-block estimates."""
    model = IntrablockModel.of(m) if isinstance(m, StratifiedModel) else require(m, Model)
    if not model.rank:
        raise SamefitError("The model has no coefficients, and so no means to estimate.")
    return model


def reference_grid(m: Model, at: object, reach: float = 0.0) -> Grid:
    """Factors at their levels and covariates at their means, or at `reach` to either side of them.

    As in emmeans, a covariate with only two values counts as a factor.
    """
    columns = predictor_columns(m)
    if not isinstance(at, Mapping | None):
        raise SamefitError(f"at must be a dict, such as {{'x': [1, 2]}}, not {type(at).__name__}.")
    at = at or {}
    for name in at:
        check_predictor(name, columns, "at")
    in_factors = made_into_factors(m)
    in_terms = {name for names in _names_of_terms(m) for name in names}
    levels: dict[str, pd.Index] = {}
    observed: dict[str, np.ndarray] = {}
    for name, column in columns.items():
        if column.coded and name not in in_factors and name in in_terms:
            raise SamefitError(
                f"The formula turns the factor {name} into numbers or a condition, which has no "
                "reference value. Compute that as a column of the data, and fit again."
            )
        is_factor = column.coded or column.kind == "logical" or name in in_factors
        if is_factor or (name not in at and _has_two_values(column.data)):
            levels[name], observed[name] = _factor_levels(name, column, at)
        elif name in at:
            levels[name] = _chosen_values(name, column, at[name])
        else:
            mean = column.numbers().mean()
            levels[name] = _shown(column, np.unique([mean - reach, mean + reach]))
    grid = Grid(m, levels, observed)
    if grid.size > MAX_CELLS:
        largest = max(levels, key=lambda name: len(levels[name]))
        raise SamefitError(
            f"The reference grid would have {grid.size:,} cells, and the limit is {MAX_CELLS:,}. "
            f"{largest} has {len(levels[largest]):,} levels. Choose fewer with at=."
        )
    return grid


def predictor_columns(m: Model) -> dict[str, Vector]:
    """The fitted rows of each column that the formula's right side names, apart from Error()."""
    frame = m.frame
    terms = m.terms
    scope = m.rows.scope(frame.table)
    in_terms = {label for term in terms.terms for label in term}
    left_out = {terms.response_label, *(terms.used - in_terms)}
    columns = {}
    for label, node in terms.variables.items():
        if label in left_out:
            continue
        for name in names_in(node):
            if name not in columns and (name in frame.table or name in m.settings.env):
                try:
                    column = scope.value(Name(name))
                    if column.length != frame.table.length:
                        continue  # a constant, such as a spline's knots
                    column = column.single_column()
                except SamefitError:
                    raise SamefitError(
                        f"{name} in {label} is not one column, so it has no reference values. "
                        "Fit with plain names and data, as in fit('y ~ x', d)."
                    ) from None
                columns[name] = column if frame.rows is None else column.take(frame.rows)
    return columns


def check_count(count: int, what: str, m: Model) -> None:
    most = min(MAX_CELLS, MAX_VALUES // len(m.design.names))
    if count > most:
        raise SamefitError(
            f"That would be {count:,} {what}, and the limit for this model is {most:,}. "
            "Name fewer predictors, or choose fewer levels with at=."
        )


def check_predictor(name: object, predictors: Mapping[str, object], argument: str) -> None:
    if name not in predictors:
        raise SamefitError(
            f"{argument} names {name!r}, which is not a predictor in the model. "
            + suggestion(name, predictors)
        )


def _names_of_terms(m: Model) -> list[set[str]]:
    """The names that each term uses, such as wt and am in `log(wt):factor(am)`."""
    variables = m.terms.variables
    return [
        {name for label in term for name in names_in(variables[label])} for term in m.terms.terms
    ]


def made_into_factors(m: Model) -> set[str]:
    """The columns from which the model's factors come. A condition such as `x > 3` is not one."""
    names: set[str] = set()
    for label, variable in m.design.variables.items():
        node = m.terms.variables[label]
        if variable.labels == ("FALSE", "TRUE"):
            if m.rows.scope(m.frame.table).variable(node).coded:
                names.update(names_in(node))
        elif variable.coded:
            names.update(names_in(node))
    return names


def _has_two_values(values: np.ndarray) -> bool:
    return bool(((values == values.min()) | (values == values.max())).all())


def _factor_levels(
    name: str, column: Vector, at: Mapping[str, object]
) -> tuple[pd.Index, np.ndarray]:
    """The levels, and the place of each row among them."""
    if column.missing().any():
        raise SamefitError(
            f"{name} has missing values in the fitted rows, so its levels are not all known. "
            "Give those rows a level of their own in the data, and fit again."
        )
    if column.coded:
        used = column.used_labels()
        labels = list(collated(used)) if column.kind == "text" else used
        places = column.recoded(tuple(labels)).data
        levels: pd.Index = pd.CategoricalIndex(labels, categories=labels)
    else:
        places, distinct = pd.factorize(column.data, sort=True)
        levels = _shown(column, distinct)
    if name not in at:
        return levels, places
    known = level_names(levels)
    wanted = level_names(pd.Index(_as_list(name, at[name]))).unique()
    if unknown := [level for level in wanted if level not in known]:
        raise SamefitError(
            f"at gives {name} the level {unknown[0]!r}, but its levels are {listing(known)}."
        )
    levels = levels[known.get_indexer(wanted)]
    if isinstance(levels, pd.CategoricalIndex):
        levels = levels.set_categories(wanted)
    return levels, wanted.get_indexer(known)[places]


def _chosen_values(name: str, column: Vector, given: object) -> pd.Index:
    values = as_vector(_as_list(name, given), f"at[{name!r}]")
    if values.coded or column.is_dated != values.is_dated:
        raise SamefitError(f"at must give {'dates' if column.is_dated else 'numbers'} for {name}.")
    if not np.isfinite(values.data).all():
        raise SamefitError(f"at gives {name} a value that is missing or infinite.")
    return _shown(values, pd.unique(values.numbers()))


def _as_list(name: str, given: object) -> list[object]:
    values = list(given) if pd.api.types.is_list_like(given) else [given]  # type: ignore[call-overload]
    if not values:
        raise SamefitError(f"at gives no values for {name}.")
    return values


def _shown(column: Vector, values: np.ndarray) -> pd.Index:
    """Numbers of `column`'s kind, in the type that pandas has for that kind."""
    if column.kind == "logical":
        return pd.Index(values.astype(bool))
    if column.kind == "date":
        return pd.to_datetime(values, unit="D")
    if column.kind == "time":
        return pd.to_datetime(values, unit="s", utc=True).tz_convert(column.zone)
    return pd.Index(values)


def level_names(levels: pd.Index | pd.Series) -> pd.Index:
    """R's `as.character`."""
    if levels.dtype.kind in "bf":
        kind = "logical" if levels.dtype.kind == "b" else "double"
        places, distinct = pd.factorize(levels.to_numpy())
        return pd.Index(Vector(kind, distinct).labels_of(distinct))[places]
    return pd.Index(levels.astype(str))
