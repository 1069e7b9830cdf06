"""A folder of Parquet files, as a Dask frame whose columns are those that one file would give."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.dataset as ds

from ...errors import SamefitError
from .parquet import to_frame

_PARTITION_ROWS = 500_000


def read_folder(path: str) -> Any:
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
    with _reading(files[0]):
        keys = _folder_keys([Path(file).parent.relative_to(root) for file in files])
        hive = ds.partitioning(keys, flavor="hive")
        fragments = ds.dataset(
            files, partitioning=hive, partition_base_dir=str(root)
        ).get_fragments()
    schema, pieces = None, []
    for fragment in fragments:
        with _reading(fragment.path):
            stored = fragment.physical_schema
            own = pa.schema(
                [*(f for f in stored if f.name not in keys.names), *keys], stored.metadata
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


def _folder_keys(folders: list[Path]) -> pa.Schema:
    """The columns in folder names such as year=2024, as numbers or dates where all of them are."""
    values: dict[str, set[str]] = {}
    for key, _, value in (part.partition("=") for f in folders for part in f.parts if "=" in part):
        values.setdefault(key, set()).update({value} - {"__HIVE_DEFAULT_PARTITION__"})

    def type_of(texts: set[str]) -> pa.DataType:
        for candidate in (pa.int64(), pa.float64(), pa.date32(), pa.bool_()):
            with suppress(pa.ArrowInvalid):
                return pa.array(list(texts), pa.string()).cast(candidate).type
        return pa.string()

    return pa.schema({key: type_of(texts) for key, texts in values.items()})


def _partition(piece: Any, schema: pa.Schema, columns: list[str] | None = None) -> pd.DataFrame:
    """Dask passes the `columns` that are needed."""
    with _reading(piece.path):
        return to_frame(piece.to_table(schema=schema, columns=columns)).reset_index(drop=True)


@contextmanager
def _reading(file: str) -> Iterator[None]:
    try:
        yield
    except (pa.ArrowException, OSError, SamefitError) as error:
        raise SamefitError(f"Cannot read {file} as a part of its folder. {error}") from None
