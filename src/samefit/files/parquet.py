"""Parquet, whose columns have their types already."""

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from ..errors import SamefitError
from .cells import row_name_position, row_names
from .options import Options
from .values import DATE


def parquet_frame(data: bytes, options: Options) -> pd.DataFrame:
    try:
        table = pq.ParquetFile(pa.BufferReader(data)).read()
    except (pa.ArrowException, OSError) as error:
        raise SamefitError(f"It is a damaged Parquet file. Write it again. ({error})") from None
    frame = table.to_pandas(types_mapper={pa.date32(): DATE}.get)
    position = row_name_position(list(frame.columns), options.row_names)
    if position is None:
        return frame
    labels = frame.iloc[:, position]
    others = [j for j in range(frame.shape[1]) if j != position]
    index = row_names(labels.astype(str).where(labels.notna(), "").tolist())
    return frame.iloc[:, others].set_axis(index)
