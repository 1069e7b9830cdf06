"""A folder of Parquet files, as a Dask frame whose columns are those that one file would give."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import unquote

import pandas as pd
import pyarrow as pa
import pyarrow.dataset as ds
import pyarrow.parquet

from ...errors import SamefitError
from .stored import to_frame
from .values import cast

_PARTITION_ROWS = 500_000


def read_folder(path: str) -> pd.DataFrame:
    root = Path(path).resolve()
    found = [f for f in root.rglob("*") if f.suffix.lower() in (".parquet", ".parq", ".pq")]
    files = sorted(str(f) for f in found if f.is_file() and not _is_hidden(f.relative_to(root)))
    if not files:
        raise SamefitError(f"{path!r} is a folder with no Parquet files in it. Name one file.")
    try:
        import dask.dataframe as dd
    except ImportError:
        raise SamefitError('A folder needs Dask: pip install "dask[dataframe]".') from None
    schema = None
    for file in files:
        with _reading(file):
            own = pyarrow.parquet.read_schema(file)
            if schema and (odd := set(own.names) ^ set(schema.names)):
                raise SamefitError(f"Only some of the files have the column {min(odd)!r}.")
            schema = pa.unify_schemas([schema or own, own], promote_options="permissive")
    keys = _keys([Path(file).parent.relative_to(root) for file in files], own.names)
    schema = pa.unify_schemas([schema, keys])
    hive = ds.partitioning(keys, flavor="hive")
    dataset = ds.dataset(files, schema, partitioning=hive, partition_base_dir=str(root))
    pieces = []
    for fragment in dataset.get_fragments():
        groups = list(range(fragment.num_row_groups))
        step = max(1, _PARTITION_ROWS * len(groups) // max(1, fragment.metadata.num_rows))
        pieces += [fragment.subset(row_group_ids=groups[i : i + step]) for i in groups[::step]]
    meta = to_frame(pa.Table.from_batches([], schema)).reset_index(drop=True)
    if not pieces:
        return meta
    return dd.from_map(_partition, pieces, schema=schema, meta=meta, enforce_metadata=False)


def _is_hidden(file: Path) -> bool:
    return any(part[0] in "._" and "=" not in part for part in file.parts)


def _keys(folders: list[Path], stored: list[str]) -> pa.Schema:
    """The columns in folder names such as year=2024, but for those that polars also stores."""
    pairs = [unquote(part).split("=", 1) for f in folders for part in f.parts if "=" in part]
    types = {}
    for key in dict.fromkeys(name for name, _ in pairs if name not in stored):
        values = [v for name, v in pairs if name == key and v != "__HIVE_DEFAULT_PARTITION__"]
        text = pa.chunked_array([values], pa.string())
        types[key] = cast(text, pa.int64(), pa.float64(), pa.date32(), pa.bool_()).type
    return pa.schema(types)


def _partition(
    piece: ds.Fragment, schema: pa.Schema, columns: list[str] | None = None
) -> pd.DataFrame:
    with _reading(piece.path):  # Dask passes the columns that are needed
        return to_frame(piece.to_table(schema=schema, columns=columns)).reset_index(drop=True)


@contextmanager
def _reading(file: str) -> Iterator[None]:
    try:
        yield
    except (pa.ArrowException, OSError, SamefitError) as error:
        raise SamefitError(f"Cannot read {file} as a part of its folder. {error}") from None
