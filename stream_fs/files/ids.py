"""Ids for the rows of a table that has no key. They stay the same when the table grows."""

import numpy as np
import polars as pl
from xxhash import xxh3_64_intdigest

from stream_fs.files.chunks import unnamed
from stream_fs.table.rows import mixed

_mixed = mixed.py_func


class RunningIds:
    """A row's id is a hash of all the rows before it, and the first row's is a hash of itself.

    So a last line that was read half written is replaced once it is whole.
    """

    def __init__(self) -> None:
        self._count, self._sum = 0, np.uint64(0)

    def next_for(self, frame: pl.DataFrame) -> np.ndarray:
        """How the table is cut into frames makes no difference."""
        places = np.arange(self._count, self._count + frame.height, dtype=np.uint64)
        hashes = places.copy()
        for series in frame:
            words, is_present = _words(unnamed(series))
            hashes += _mixed(words ^ np.uint64(xxh3_64_intdigest(series.name.encode()))) * is_present
        hashes = _mixed(hashes)
        sums = hashes.cumsum() + self._sum
        ids = _mixed(sums - hashes * (places > 0) + places)
        self._count, self._sum = self._count + frame.height, sums[-1]
        return (ids >> np.uint64(2)).astype(np.int64)


def _words(series: pl.Series) -> tuple[np.ndarray, np.ndarray]:
    """64 bits for each cell, and whether it has a value. A number gives the same as text and as a float."""
    if series.dtype.is_numeric() or series.dtype.is_temporal() or series.dtype == pl.Boolean:
        numbers = (series.to_physical() if series.dtype.is_temporal() else series).cast(pl.Float64).to_numpy()
        return numbers.view(np.uint64), ~np.isnan(numbers)
    if series.dtype not in (pl.String, pl.Categorical, pl.Enum):
        series = pl.Series(
            [None if cell is None else str(cell) for cell in series.to_list()], dtype=pl.String
        )
    text = series.cast(pl.String).str.strip_chars()
    parsed = text.cast(pl.Float64, strict=False)
    words, is_present = _words(parsed)
    is_word = (parsed.is_null() & (text != "")).fill_null(False)
    if is_word.any():
        text, words, rows = text.filter(is_word), words.copy(), is_word.to_numpy()
        distinct = text.unique()
        hashes = np.fromiter(map(xxh3_64_intdigest, distinct.cast(pl.Binary).to_list()), np.uint64)
        words[rows], is_present[rows] = text.replace_strict(distinct, pl.Series(hashes)).to_numpy(), True
    return words, is_present
