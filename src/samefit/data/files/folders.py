"""A folder of Parquet files, as a Dask frame whose columns are those that one file would give."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING
from urllib.parse import unquote

import pandas as pd
import pyarrow as pa
import pyarrow.dataset as ds
import pyarrow.fs
import pyarrow.parquet

from ...errors import SamefitError
from .stored import to_frame

if TYPE_CHECKING:
    import dask.dataframe

_PARTITION_ROWS = 500_000


def read_folder(path: str) -> "pd.DataFrame | dask.dataframe.DataFrame":
    root = Path(path).resolve()
    files = sorted(
        str(file)
        for file in root.rglob("*")
        if file.suffix.lower() in (".parquet", ".parq", ".pq")
        and file.is_file()
        and not any(part[0] in "._" and "=" not in part for part in file.relative_to(root).parts)
    )
    if not files:
        raise SamefitError(f"{path!r} is a folder with no Parquet files in it. Name one file.")
    try:
        import dask.dataframe as dd
    except ImportError:
        raise SamefitError('A folder needs Dask: pip install "dask[dataframe]".') from None
    keys = _folder_keys([Path(file).parent.relative_to(root) for file in files])
    schema = None
    pieces = []
    for position, file in enumerate(files):
        with _reading(file):
            stored = pyarrow.parquet.read_schema(file)
            own = stored
            condition = ds.scalar(True)
            for key, values in keys.items():
                if key not in stored.names:  # polars keeps its keys in the files too
                    own = own.append(pa.field(key, values.type))
                    value = values[position]
                    condition &= (
                        ds.field(key) == value if value.is_valid else ds.field(key).is_null()
                    )
            fragment = ds.ParquetFileFormat().make_fragment(
                file, pyarrow.fs.LocalFileSystem(), condition
            )
            if schema and (odd := set(own.names) ^ set(schema.names)):
                raise SamefitError(f"Only some of the files have the column {min(odd)!r}.")
            schema = pa.unify_schemas([schema or own, own], promote_options="permissive")
            groups = list(range(fragment.num_row_groups))
            step = max(1, _PARTITION_ROWS * len(groups) // max(1, fragment.metadata.num_rows))
            pieces += [fragment.subset(row_group_ids=groups[i : i + step]) for i in groups[::step]]
    meta = to_frame(pa.Table.from_batches([], schema)).reset_index(drop=True)
    if not pieces:
        return meta
    return dd.from_map(_partition, pieces, schema=schema, meta=meta, enforce_metadata=False)


def _folder_keys(folders: list[Path]) -> dict[str, pa.Array]:
    """The columns in folder names such as year=2024, as numbers or dates where all of them are."""
    texts: dict[str, list[str | None]] = {}
    for position, folder in enumerate(folders):
        for key, equals, value in (part.partition("=") for part in folder.parts):
            if equals:
                column = texts.setdefault(unquote(key), [None] * len(folders))
                column[position] = None if value == "__HIVE_DEFAULT_PARTITION__" else unquote(value)
    return {key: _typed(pa.array(column, pa.string())) for key, column in texts.items()}


def _typed(text: pa.Array) -> pa.Array:
    for candidate in (pa.int64(), pa.float64(), pa.date32(), pa.bool_()):
        with suppress(pa.ArrowInvalid):
            return text.cast(candidate)
    return text


def _partition(
    piece: ds.ParquetFileFragment, schema: pa.Schema, columns: list[str] | None = None
) -> pd.DataFrame:
    """Dask passes the `columns` that are needed."""
    with _reading(piece.path):
        return to_frame(piece.to_table(schema=schema, columns=columns)).reset_index(drop=True)


@contextmanager
def _reading(file: str) -> Iterator[None]:
    try:
        yield
    except (pa.ArrowException, OSError, SamefitError) as error:
        raise SamefitError(f"Cannot read {file} as a part of its folder. {error}") from None
