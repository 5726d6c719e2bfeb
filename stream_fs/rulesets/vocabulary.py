"""The way back from a column's cells to the table's own words and units."""

import re
from collections.abc import Sequence
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal
from typing import Any, NamedTuple

import numpy as np

from stream_fs.messages import cells
from stream_fs.rulesets.source import Untyped
from stream_fs.rulesets.units import NUMBER, Unit, Value, unit_of

#: So many of a numeric column's values show its unit.
_SAMPLE = 100
#: A number that is written just as it would be printed, so that nothing is lost by taking it for one.
_PLAIN_NUMBER = re.compile(r"0|-?[1-9]\d{0,17}|-?(0|[1-9]\d{0,8})\.(0|\d{0,5}[1-9])", re.ASCII)
_BOOLEANS = {"true": True, "false": False}
#: Text that reads as itself in a rule without quotes: it begins with a letter and is one word.
_WORD = re.compile(r"(?!(?:true|false|and|if|then|is|otherwise)$)[^\W\d][\w.-]*", re.IGNORECASE)


class Vocabulary(NamedTuple):
    #: For each cell of a column of categories, the first value that gave it.
    words: dict[float, Value]
    unit: Unit = NUMBER

    def value(self, cell: float) -> Value:
        return self.words[cell] if self.words else self.unit.value_of(cell)

    def text(self, cell: float) -> str:
        return spelled(self.words[cell]) if self.words else self.unit.text_of(self.value(cell))


def spelled(value: Value) -> str:
    """A name or a category, in quotes if it could be taken for something else."""
    if isinstance(value, str):
        return value if _WORD.fullmatch(value) else '"' + value.replace('"', '""') + '"'
    return str(value).lower() if isinstance(value, bool) else str(value)


def telling_rows(column: np.ndarray, *, ordered: bool) -> np.ndarray:
    """The rows whose values make a column's vocabulary, in the table's order."""
    distinct, rows = np.unique(column, return_index=True)
    rows = rows[~np.isnan(distinct)]
    if ordered and len(rows) > _SAMPLE:
        rows = rows[np.linspace(0, len(rows) - 1, _SAMPLE).astype(int)]
    return np.sort(rows)


def vocabulary(column: np.ndarray, values: Sequence[Any], *, ordered: bool) -> Vocabulary:
    """From the cells of the telling rows, and their values as they were typed."""
    if ordered:
        return Vocabulary({}, unit_of(values))
    return Vocabulary(dict(zip(column.tolist(), _typed(values), strict=True)))


def _typed(values: Sequence[Any]) -> list[Value]:
    """In a file of text, a column is of booleans or of numbers only if all of it is."""
    words = list(map(_plain, values))
    if all(isinstance(value, Untyped) for value in values):
        texts = list(map(str, words))
        if len(flags := {text.lower() for text in texts}) == len(texts) and flags <= _BOOLEANS.keys():
            return [_BOOLEANS[text.lower()] for text in texts]
        if all(map(_PLAIN_NUMBER.fullmatch, texts)) and len(set(map(Decimal, texts))) == len(texts):
            return [float(text) if "." in text else int(text) for text in texts]
    return words


def _plain(value: Any) -> Value:
    """As one of Python's own types, which every export can write."""
    value = cells.unwrapped(value)
    if isinstance(value, str):
        return str(cells.tidy(value))
    if isinstance(value, datetime):
        moment = value.astimezone(UTC) if value.tzinfo else value
        return datetime.combine(moment.date(), moment.time())
    if isinstance(value, timedelta):
        return timedelta(seconds=value.total_seconds())
    if isinstance(value, np.generic):
        return value.item()
    if isinstance(value, Decimal):
        return NUMBER.value_of(float(value))
    return value if isinstance(value, int | float | date | time) else str(value)
