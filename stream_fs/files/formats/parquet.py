"""Parquet, a slice at a time."""

from collections.abc import Iterator, Set

import numpy as np
import polars as pl

from stream_fs.files.chunks import Chunk, RawTable, categorical_columns, chunk_rows, readable
from stream_fs.files.formats.layout import Note
from stream_fs.files.options import TableOptions
from stream_fs.files.source import Source


def open_parquet(source: Source, options: TableOptions, note: Note) -> RawTable:
    source.unpack()
    errors = (pl.exceptions.PolarsError, pl.exceptions.PanicException)
    with readable("Parquet", *errors):
        table = pl.scan_parquet(source.path, glob=False, hive_partitioning=False)
        table = table.drop("__index_level_0__", strict=False)  # the index of a pandas frame
        schema, height = table.collect_schema(), table.select(pl.len()).collect().item()

    def chunks(floats: Set[str]) -> Iterator[Chunk]:
        step = chunk_rows(schema.names())
        for start in range(0, height, step):
            with readable("Parquet", *errors):
                frame = table.slice(start, step).collect()
            yield Chunk(frame, np.arange(frame.height) + start + 1, (start + frame.height) / height)

    return RawTable(schema.names(), chunks, categorical_columns(schema), unit="row")
