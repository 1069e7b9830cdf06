"""Parquet, whose columns have their types already."""

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from ...errors import SamefitError
from .cells import row_name_position, row_names
from .options import Options
from .values import DATE


def to_frame(table: pa.Table) -> pd.DataFrame:
    """Each column means in a formula what it meant in the library that wrote it."""
    for j, field in enumerate(table.schema):
        marks, plain = b" ".join(field.metadata or {}), None
        if pa.types.is_decimal(field.type):
            plain = table[j].cast(pa.string()).cast(pa.float64())  # correctly rounded
        elif b"_PL_CATEGORICAL" in marks:  # its levels are in order of appearance
            plain = table[j].cast(pa.large_string())
        elif b"_PL_ENUM" in marks:  # it always claims to be ordered
            plain = table[j].cast(pa.dictionary(pa.int32(), field.type.value_type))
        table = table if plain is None else table.set_column(j, field.name, plain)
    return table.to_pandas(types_mapper={pa.date32(): DATE, pa.bool_(): pd.BooleanDtype()}.get)


def parquet_frame(data: bytes, options: Options) -> pd.DataFrame:
    try:
        table = pq.ParquetFile(pa.BufferReader(data)).read()
    except (pa.ArrowException, OSError) as error:
        raise SamefitError(f"It is a damaged Parquet file. Write it again. ({error})") from None
    frame = to_frame(table)
    position = row_name_position(list(frame.columns), options.row_names)
    if position is None:
        return frame
    labels = frame.iloc[:, position]
    others = [j for j in range(frame.shape[1]) if j != position]
    index = row_names(labels.astype(str).where(labels.notna(), "").tolist())
    return frame.iloc[:, others].set_axis(index)
