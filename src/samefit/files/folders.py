"""A folder of Parquet files, as a Dask frame."""

from pathlib import Path
from typing import Any

from ..errors import SamefitError


def read_folder(path: str) -> Any:
    files = sorted(
        str(file)
        for file in Path(path).rglob("*")
        if file.suffix.lower() in (".parquet", ".parq", ".pq") and file.is_file()
    )
    if not files:
        raise SamefitError(f"{path!r} is a folder with no Parquet files in it. Name one file.")
    try:
        import dask.dataframe as dd
    except ImportError:
        raise SamefitError(
            'A folder of Parquet files needs Dask: pip install "dask[dataframe]".'
        ) from None
    try:
        return dd.read_parquet(
            str(Path(path).resolve()),
            parquet_file_extension=tuple({Path(file).suffix for file in files}),
        )
    except (OSError, ValueError) as error:
        raise SamefitError(f"Cannot read the Parquet files in {path!r}: {error}") from None
