"""pandas, polars, Arrow and Dask tables as columns of R vectors, and files as tables."""
