"""The user's table, of whichever library, as named vectors with a label for each row."""

import copy
import sys
from collections.abc import Hashable, Iterable, Mapping, Sized

import numpy as np
import pandas as pd

from ..errors import SamefitError, suggestion
from .calls import callers_variables
from .columns import own_copy
from .source import Data, Source
from .vector import Vector


def is_dask(data: object) -> bool:
    return isinstance(data, getattr(sys.modules.get("dask.dataframe"), "DataFrame", ()))


class Table:
    """Columns by name. `index` labels the rows: by position from 0 if the data has no labels."""

    is_callers = False  # whether the columns are variables of the code that asked for the model

    def __init__(self, data: object, argument: str = "data") -> None:
        columns: Data
        if isinstance(data, pd.DataFrame):
            columns = data
            names = data.columns.tolist()
            index = data.index.view()
        elif isinstance(data, Mapping):
            names = list(data)
            columns, index = _from_mapping(data)
        else:
            columns, names = _from_foreign(data, argument)
            index = pd.RangeIndex(len(columns))
        self._hold(columns, tuple(map(str, names)), index)

    def _hold(self, columns: Data, names: tuple[str, ...], index: pd.Index) -> None:
        self.names = names
        self.index: pd.Index = index
        self.length = len(index)
        self._positions = {name: position for position, name in enumerate(names)}
        self._source = Source(columns, names, self.length)
        self._rows: np.ndarray | None = None

    @classmethod
    def of_rows(cls, index: pd.Index) -> "Table":
        """A table with no columns."""
        return cls({}).with_columns({}, index)

    @classmethod
    def of_caller(cls) -> "Table":
        """Stands for `data` where there is none. `Rows` fills it with the caller's variables."""
        table = cls({})
        table.is_callers = True
        return table

    def with_columns(self, columns: Mapping[str, object], index: pd.Index) -> "Table":
        """With more columns, such as the caller's variables."""
        table = copy.copy(self)
        held = [*(self[name] for name in self.names), *map(own_copy, columns.values())]
        table._hold(held, (*self.names, *columns), index.view())
        return table

    def __contains__(self, name: str) -> bool:
        return name in self._positions

    def __getitem__(self, name: str) -> Vector:
        if name not in self:
            raise SamefitError(self.why_missing(name))
        if len(self._positions) < len(self.names) and self.names.count(name) > 1:
            raise SamefitError(f"More than one column is named {name!r}. Rename or drop one.")
        return self.column(self._positions[name])

    def why_missing(self, name: str, others: Iterable[str] = ()) -> str:
        """The message for a name that is neither a column nor one of `others`."""
        if self.is_callers:
            owner, dot, column = name.partition(".")
            is_attribute = dot and callers_variables([owner])
            hint = f"Write {owner}${column}." if is_attribute else "If it is a column, pass data."
            return f"There is no variable {name!r} where the model was asked for. {hint}"
        message = f"There is no column {name!r}. {suggestion(name, [*self.names, *others])}"
        if callers_variables([name]):
            message += f" To use your own {name} along with data, pass env={{{name!r}: {name}}}."
        return message

    def column(self, position: int) -> Vector:
        column = self._source.column(position)
        return column if self._rows is None else column.take(self._rows)

    def take(self, rows: np.ndarray) -> "Table":
        part = copy.copy(self)
        part._rows = rows if self._rows is None else self._rows[rows]
        part.index = self.index[rows]
        part.length = len(rows)
        return part

    @property
    def is_part(self) -> bool:
        """Whether this is some rows of another table."""
        return self._rows is not None

    def check_unchanged(self) -> None:
        """Raise if a column that was read has been written to since the first such check."""
        self._source.check_unchanged()

    def is_known_finite(self, values: np.ndarray) -> bool:
        return self._source.is_known_finite(values)

    def row(self, position: int) -> str:
        """Words that point to a row by its label, for a message."""
        return f"row {self.index[position : position + 1].tolist()[0]!r}"


def check_alignment(index: object, values: object, name: str) -> None:
    """Rows are paired by position, which is surely a mistake if their labels say otherwise."""
    other = getattr(values, "index", None)
    if not (isinstance(other, pd.Index) and isinstance(index, pd.Index)):
        return
    if len(other) != len(index) or other.equals(index):
        return
    for theirs, ours in zip(other.tolist(), index.tolist()):
        if theirs is not ours and (pd.isna(theirs) or pd.isna(ours) or theirs != ours):
            raise SamefitError(
                f"The row labels of {name} differ from those of the other data: it has {theirs!r} "
                f"where that has {ours!r}. Pair the rows by label with .reindex(...) or "
                ".align(...), or by position with .to_numpy()."
            )


def _from_mapping(data: Mapping[Hashable, object]) -> tuple[list[object], pd.Index]:
    """Columns of one length. A single value stands for a whole column, as in R's `data.frame`."""
    columns = {key: own_copy(values) for key, values in data.items()}
    lengths = {
        key: len(values)
        for key, values in columns.items()
        if isinstance(values, Sized) and not isinstance(values, str)
    }
    length = max(lengths.values(), default=1 if columns else 0)
    for key, count in lengths.items():
        if count != length:
            raise SamefitError(f"Column {key!r} has {count} values, but another has {length}.")
    series = {key: values for key, values in columns.items() if isinstance(values, pd.Series)}
    index = next((values.index for values in series.values()), pd.RangeIndex(length))
    for key, values in series.items():
        check_alignment(index, values, f"column {key!r}")
    return [v if key in lengths else [v] * length for key, v in columns.items()], index


def _from_foreign(data: object, argument: str) -> tuple[Data, list[str]]:
    if is_dask(data):
        raise SamefitError(
            f"This needs {argument} in memory. Pass {argument}.compute() if it fits."
        )
    import narwhals as nw

    try:
        frame = nw.from_native(data, eager_only=True)  # type: ignore[call-overload]
    except nw.exceptions.DuplicateError as error:
        raise SamefitError(f"Column names are repeated. Rename or drop one. {error}") from None
    except TypeError:
        hint = ""
        if isinstance(data, str):
            hint = " Read a file with samefit.read(path)."
        elif hasattr(data, "collect"):
            hint = " Call .collect() on it first."
        raise SamefitError(
            f"{argument} must be a pandas, polars or pyarrow table or a dict of columns, "
            f"not {type(data).__name__}.{hint}"
        ) from None
    return frame, frame.columns
