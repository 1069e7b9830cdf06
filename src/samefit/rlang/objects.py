"""What a name in a formula can stand for: a vector, a table, a list or a fitted model."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import NamedTuple, Protocol, TypeAlias

import numpy as np
import pandas as pd

from ..data.columns import is_frame
from ..data.table import Table
from ..data.vector import Vector, kind_of_cells, matrix
from ..errors import SamefitError
from .user_values import from_python


class Model(Protocol):
    """A fitted model, as far as `$` reaches into it."""

    @property
    def coefficients(self) -> pd.Series | pd.DataFrame: ...
    @property
    def residuals(self) -> pd.Series | pd.DataFrame: ...
    @property
    def fitted_values(self) -> pd.Series | pd.DataFrame: ...
    @property
    def df_residual(self) -> float: ...
    @property
    def rank(self) -> int: ...


MODEL_FIELDS = ("coefficients", "residuals", "fitted.values", "df.residual", "rank")

# R's functions of a model, such as `fitted`. formula_functions.py adds them, as they need models.
MODEL_FUNCTIONS: dict[str, Callable[..., object]] = {}


@dataclass(frozen=True)
class Labelled:
    """A vector or a matrix, with the labels of its rows if it has any."""

    vector: Vector
    index: pd.Index | None = None


class DataFrame(NamedTuple):
    """Some columns of a table, at some of its rows (None for all, and -1 for a row of NA)."""

    table: Table
    columns: np.ndarray
    rows: np.ndarray | None = None

    @property
    def names(self) -> list[str]:
        return [self.table.names[position] for position in self.columns]

    @property
    def index(self) -> pd.Index:
        return self.table.index if self.rows is None else self.table.index[self.rows]

    def column(self, place: int) -> Vector:
        column = self.table.column(self.columns[place])
        self.table.check_unchanged()
        if self.rows is None:
            return column._replace(data=column.data.copy())  # the fit will not check it again
        return column.take_or_na(self.rows)

    def as_matrix(self) -> Vector:
        columns = [self.column(place).single_column() for place in range(len(self.columns))]
        if not columns:
            raise SamefitError("This table has no columns.")
        for name, column in zip(self.names, columns):
            if column.coded:
                raise SamefitError(f"A matrix holds numbers, and column {name!r} does not.")
        numbers = np.array([column.numbers() for column in columns])
        return matrix(numbers, self.names, kind_of_cells(columns))


Object: TypeAlias = Labelled | DataFrame | Mapping[str, object] | Model


def is_model(value: object) -> bool:
    # Asked of the class, so that no residuals are computed for the answer.
    names = (field.replace(".", "_") for field in MODEL_FIELDS)
    return all(hasattr(type(value), name) for name in names)


def as_object(value: object, name: str) -> Object:
    """One of the user's Python values."""
    if is_model(value) or isinstance(value, Mapping):
        return value  # type: ignore[return-value]
    if is_frame(value):
        value = Table(value, name)
    if isinstance(value, Table):
        return DataFrame(value, np.arange(len(value.names)))
    return labelled(value, name)


def labelled(value: object, name: str) -> Labelled:
    index = value.index if isinstance(value, pd.Series | pd.DataFrame) else None
    return Labelled(from_python(value, name), index)
