"""A Dask frame as a sequence of tables. Dask does all the scheduling."""

from collections.abc import Callable, Iterable, Sequence
from typing import TYPE_CHECKING, TypeVar

import pandas as pd

from ..display.progress import progress_bar
from ..errors import SamefitError, suggestion
from .columns import as_vector
from .table import Table

if TYPE_CHECKING:
    import dask.dataframe as dd

T = TypeVar("T")
_FAN_IN = 8


class Partitions:
    def __init__(self, frame: "dd.DataFrame") -> None:
        self.frame = frame.copy()  # assigning a column changes a Dask frame in place
        self.names = tuple(map(str, frame.columns))

    def __contains__(self, name: str) -> bool:
        return name in self.names

    def select(self, names: Iterable[str]) -> "dd.DataFrame":
        """Only these columns, so that Dask reads no others."""
        wanted = set(names)
        return self.frame[[key for key in dict.fromkeys(self.frame.columns) if str(key) in wanted]]

    def kinds(self, names: Iterable[str]) -> dict[tuple[str, str], str]:
        """What the dtypes tell without a pass over the data."""
        return {
            (str(key), "kind"): as_vector(pd.Series([], dtype=dtype), str(key)).kind
            for key, dtype in self.select(names).dtypes.items()
            if not pd.api.types.is_object_dtype(dtype)
        }

    def require(self, names: Iterable[str]) -> None:
        for name in names:
            if name not in self.names:
                raise SamefitError(f"There is no column {name!r}. {suggestion(name, self.names)}")

    def reduce(
        self,
        names: Iterable[str],
        function: Callable[[Table], T],
        combine: Callable[[Sequence[T]], T],
    ) -> T:
        """`function` of each partition, combined in a tree."""
        import dask
        from dask.callbacks import Callback

        def on_partition(partition: pd.DataFrame) -> T:
            try:
                return function(Table(partition))
            except SamefitError as error:
                raise SamefitError(f"In one partition of the data: {error}") from None

        selected = self.select(names)
        tables = selected.to_delayed()
        # An empty one too, so that no vector in the formula can pass for a partition's column.
        parts = [dask.delayed(on_partition)(part) for part in (*tables, tables[0].iloc[:0])]
        while len(parts) > 1:
            starts = range(0, len(parts), _FAN_IN)
            parts = [dask.delayed(combine)(parts[start : start + _FAN_IN]) for start in starts]
        with progress_bar("partitions", total=len(tables) + 1) as bar:

            def advance(key: object, *_: object) -> None:
                if str(key).startswith(on_partition.__name__):
                    bar.update()

            # Dask's local schedulers call back; a cluster has its own dashboard.
            with Callback(posttask=advance):
                return parts[0].compute()

    def map(
        self,
        names: Iterable[str],
        function: Callable[[Table], pd.Series | pd.DataFrame],
        empty: pd.Series | pd.DataFrame,
    ) -> "dd.Series | dd.DataFrame":
        """A lazy collection of `function`'s Series or frames, which look like `empty`."""
        selected = self.select(names)
        meta = empty.set_axis(selected._meta.index)
        return selected.map_partitions(lambda partition: function(Table(partition)), meta=meta)
