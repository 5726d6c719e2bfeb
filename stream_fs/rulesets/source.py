"""A table twice over: as the engine's cells, and as it was typed, which the engine does not keep."""

import os
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from typing import Any

import numpy as np
import polars as pl

from stream_fs.errors import InputError
from stream_fs.files.formats.layout import Note
from stream_fs.files.options import TableOptions
from stream_fs.files.source import Source
from stream_fs.files.table import TableReader
from stream_fs.files.whole import WholeTable, read_table
from stream_fs.messages.blocks import Coded, Column
from stream_fs.table.cells import CellReader

#: Takes some rows of each column, and gives their values in the rows' order in the table.
Lookup = Callable[[Mapping[str, np.ndarray]], dict[str, list[Any]]]


class Untyped(str):
    """Text from a file in which numbers and booleans are text too."""


def cells_of(column: Column, reader: CellReader) -> np.ndarray:
    """The engine's cell for each value."""
    if isinstance(column, np.ndarray) and not reader.is_needed_for(column):
        return column.astype(np.float64)
    codes, values = column if isinstance(column, Coded) else (np.arange(len(column)), column)
    return np.array([*map(reader, values), np.nan])[codes]


@contextmanager
def opened(
    table: Any, options: TableOptions, settings: Mapping[str, Any], note: Note
) -> Iterator[tuple[WholeTable, Lookup]]:
    if not isinstance(table, str | os.PathLike):
        frame = table.collect() if isinstance(table, pl.LazyFrame) else table
        yield read_table(frame, options, settings, note), partial(_in_frame, frame)
        return
    with Source(table) as source:
        if source.location is None:
            source.unpack()  # A pipe can be read only once.
        try:
            whole = read_table(table if source.location else source.path, options, settings, note)
        except InputError as error:
            raise InputError(str(error).replace(str(source.path), source.name)) from None
        yield whole, _Rereader(source, options, settings, lambda text: None).look_up


def _in_frame(frame: Any, wanted: Mapping[str, np.ndarray]) -> dict[str, list[Any]]:
    columns = frame.to_dict() if isinstance(frame, pl.DataFrame) else {str(n): s for n, s in frame.items()}
    return {
        name: getattr(columns[name], "iloc", columns[name])[rows].to_list() for name, rows in wanted.items()
    }


class _Rereader(TableReader):
    def look_up(self, wanted: Mapping[str, np.ndarray]) -> dict[str, list[Any]]:
        found: dict[str, list[Any]] = {name: [] for name in wanted}
        is_typed, start = (self._options.file_format or self._source.file_format()) == "parquet", 0
        for frame in self.reread():
            stop = start + frame.height
            here = {name: rows[(start <= rows) & (rows < stop)] - start for name, rows in wanted.items()}
            for name, values in _in_frame(frame, {n: rows for n, rows in here.items() if len(rows)}).items():
                found[name] += [v if is_typed or not isinstance(v, str) else Untyped(v) for v in values]
            start = stop
        return found
