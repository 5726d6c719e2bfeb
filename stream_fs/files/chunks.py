"""What every format's reader gives: rows as they stand in the file, a chunk at a time."""

from collections.abc import Callable, Iterator, Sequence, Set
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
import polars as pl

from stream_fs.errors import InputError
from stream_fs.messages.cells import LONG

_CHUNK_CELLS = 2_000_000


class Problem(NamedTuple):
    """A line that is no row or event. The cause quotes no cell."""

    line: int
    cause: str


class Chunk(NamedTuple):
    frame: pl.DataFrame
    lines: np.ndarray
    share_read: float | None = None
    problems: Sequence[Problem] = ()

    def where(self, kept: np.ndarray) -> Chunk:
        return self._replace(frame=self.frame.filter(kept), lines=self.lines[kept])


@dataclass
class RawTable:
    names: list[str]
    #: Reads from the first row. It is given the columns that it may parse as floats, to save time.
    chunks: Callable[[Set[str]], Iterator[Chunk]]
    #: Columns that the file's own schema declares to be categorical.
    categorical: list[str] = field(default_factory=list)
    #: What `Chunk.lines` counts.
    unit: str = "line"
    #: The delimiter, if this is delimited text.
    delimiter: str | None = None
    #: Whether a later chunk may bring more columns.
    may_widen: bool = False


def text_frame(rows: Sequence[Sequence[str | None]], names: Sequence[str]) -> pl.DataFrame:
    return pl.DataFrame(rows, schema=dict.fromkeys(names, pl.String), orient="row")


def unnamed(series: pl.Series) -> pl.Series:
    """Polars takes a name such as ^a$ for a pattern, and then most of a series' methods fail."""
    return series.alias("")


def chunk_rows(names: list[str]) -> int:
    return max(_CHUNK_CELLS // max(len(names), 1), 1_000)


@contextmanager
def readable(kind: str, *errors: type[BaseException]) -> Iterator[None]:
    try:
        yield
    except errors as error:
        raise InputError(
            f"this cannot be read as {kind}: {(str(error).splitlines() or ['it is damaged'])[0][:200]}"
        ) from None


def has_long_numbers(numbers: np.ndarray) -> bool:
    """Whether floats may have lost the last digits of integers, so that these must be read another way."""
    return bool(numbers.size and max(np.fmax.reduce(numbers, None), -np.fmin.reduce(numbers, None)) >= LONG)


def categorical_columns(schema: pl.Schema) -> list[str]:
    return [name for name, dtype in schema.items() if isinstance(dtype, pl.Categorical | pl.Enum)]
