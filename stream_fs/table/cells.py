"""Every cell is one float64: a number as it is, NaN if missing, and text as a hash.

Hashes lie in a band of floats, around -6e307, that no measurement reaches. So a table is one array,
holds no text, and has no dictionary of categories to keep or to free. `integers` explains the cells of
those that are too long for a float.
"""

import math
import re
from collections.abc import Callable
from itertools import product
from typing import Any, ClassVar

import numpy as np
from msgspec import UNSET
from xxhash import xxh3_64_intdigest, xxh3_128_intdigest

from stream_fs.compiled import inner
from stream_fs.errors import EventError
from stream_fs.messages.cells import EXACT_INTEGERS, LONG, NO_VALUE, number_in, number_of, tidy, unwrapped
from stream_fs.table.integers import integer_cell

_BAND_START = -(2.0**1022)
_BAND_END = -(2.0**1023)
_BAND_STEP = -(2.0**970)
_UNNAMED_BITS = 0x7FFC_6B65_7074_0001
#: A cell that its row or event does not name, unlike a null. It is a NaN that no arithmetic gives.
UNNAMED = np.int64(_UNNAMED_BITS).view(np.float64).item()

# Words that are missing cells among numbers, and ordinary categories among text.
_PLACEHOLDERS = {
    word: _BAND_START + _BAND_STEP * place
    for place, word in enumerate(["?", "-", "na", "n/a", "null", "none", "#n/a"], start=1)
}
_RESERVED = 64
_PLACEHOLDERS_END = _BAND_START + _BAND_STEP * _RESERVED

BAD_WEIGHT = "is the weight, so it must be a finite number of 0 or more"

_PLAIN_NUMBER = re.compile(r"-?\d{1,15}(\.\d{1,20})?", re.ASCII)
_PLAIN_INTEGER = re.compile(r"0|-?[1-9]\d{0,18}", re.ASCII)


@inner
def is_unnamed(cell: float) -> bool:
    return np.float64(cell).view(np.int64) == _UNNAMED_BITS


@inner
def is_text(cell: float) -> bool:
    return _BAND_END < cell < _BAND_START


@inner
def is_placeholder(cell: float) -> bool:
    return _PLACEHOLDERS_END < cell < _BAND_START


def are_unnamed(cells: np.ndarray) -> np.ndarray:
    return cells.view(np.int64) == _UNNAMED_BITS


def are_text(cells: np.ndarray) -> np.ndarray:
    return (cells > _BAND_END) & (cells < _BAND_START)


def are_placeholders(cells: np.ndarray) -> np.ndarray:
    return (cells > _PLACEHOLDERS_END) & (cells < _BAND_START)


def _utf8(text: str) -> bytes:
    return text.encode(errors="surrogatepass")


def hashed(text: str) -> float:
    return _BAND_START + _BAND_STEP * (_RESERVED + xxh3_64_intdigest(_utf8(text)) % (2**52 - _RESERVED))


#: As labels, placeholders keep their spelling. These are their cells, in every case.
PLACEHOLDER_LABELS = np.unique(
    [
        hashed("".join(letters))
        for word in _PLACEHOLDERS
        for letters in product(*zip(word, word.upper(), strict=True))
    ]
)


def _number(value: Any) -> float:
    if (value := unwrapped(value)) is None:
        return math.nan
    if isinstance(value, str):
        return hashed(value)
    try:
        if (number := number_of(value)) is not None:
            return number
        if not isinstance(value, bytes | bytearray):
            return float(value)
    except OverflowError:
        raise EventError("is too large a number") from None
    except TypeError, ValueError:
        pass
    raise EventError(f"must be a number, text, a boolean or null, not {type(value).__name__}")


def _text(value: str) -> str:
    text = tidy(value).strip()
    return "" if text in NO_VALUE else text


def inferred_cell(value: Any, from_integer: Callable[[int], float] = integer_cell) -> float:
    if not isinstance(value, str):
        number: float | None = _number(value)
    elif not (text := _text(value)):
        return math.nan
    else:
        # Most text among numbers is a plain one, and needs no closer look.
        number = float(text) if _PLAIN_NUMBER.fullmatch(text) else number_in(text)
    if number is None:
        return _PLACEHOLDERS.get(text.lower()) or hashed(text)
    return from_integer(number) if type(number) is int else number


def numeric_cell(
    value: Any,
    fault: str = "is declared numeric, but holds text",
    from_integer: Callable[[int], float] = integer_cell,
) -> float:
    cell = inferred_cell(value, from_integer)
    if not is_text.py_func(cell):
        return cell
    if is_placeholder.py_func(cell):
        return math.nan
    if isinstance(value, str) and value.strip().isdecimal():
        return float(value)
    raise EventError(fault)


def time_cell(value: Any) -> float:
    """Nanoseconds are only rounded, as times need their order and not their identity."""
    if isinstance(value, np.datetime64):
        return float((value - np.datetime64(0, "s")) / np.timedelta64(1, "s"))
    return numeric_cell(
        value, "is the time, but holds text that is not clearly a date; write it as in ISO 8601", float
    )


def weight_cell(value: Any) -> float:
    cell = numeric_cell(value, BAD_WEIGHT)
    if cell < 0 or cell == math.inf:
        raise EventError(BAD_WEIGHT)
    return cell


def categorical_cell(value: Any) -> float:
    """Keeps codes such as "038" and "38", or "1.1" and "1.10", apart. A long integer counts as its digits."""
    if not isinstance(value, str):
        number = _number(value)
        return hashed(str(number)) if type(number) is int else number
    text = _text(value)
    if _PLAIN_INTEGER.fullmatch(text) and abs(int(text)) < LONG:
        return float(text)
    return hashed(text) if text else math.nan


def label_cell(value: Any) -> float:
    """As `inferred_cell`, but "None" and "NA" are different classes."""
    cell = inferred_cell(value)
    return hashed(_text(value)) if is_placeholder.py_func(cell) else cell


def ignored_cell(value: Any) -> float:
    """Keeps what it can, since a later `configure` may bring the column back."""
    try:
        return inferred_cell(value)
    except EventError:
        return math.nan


class CellReader:
    """Turns values into cells, and remembers recent text so that most rows need no Python loop."""

    _ALWAYS: ClassVar[dict[Any, float]] = {None: math.nan, UNSET: UNNAMED}
    _MEMO_SIZE = 100_000
    _LONGEST_REMEMBERED = 100

    def __init__(self, convert: Callable[[Any], float], plain_up_to: float = EXACT_INTEGERS - 1) -> None:
        self._convert = convert
        #: Whether text stays a category even where it spells a number.
        self.as_typed = convert is categorical_cell
        self.memo = dict(self._ALWAYS)
        #: The same, but only of text that gives the same cell whether or not it stays as typed.
        self.sure_memo = dict(self._ALWAYS)
        #: An integer of up to this size is its own cell, and may bypass the reader.
        self.plain_up_to = plain_up_to

    def is_needed_for(self, numbers: np.ndarray) -> bool:
        """Whether any of these numbers, of which there are some, is not its own cell."""
        is_long = numbers.dtype.kind in "iu" and numbers.itemsize == 8
        return is_long and max(-int(numbers.min()), int(numbers.max())) > self.plain_up_to

    def __call__(self, value: Any) -> float:
        if type(value) is not str or len(value) > self._LONGEST_REMEMBERED:
            return self._convert(value)
        cell = self.memo.get(value)
        if cell is None:
            self._remember(self.memo, value, cell := self._convert(value))
        return cell

    def depends_on_type(self, value: Any, cell: float) -> bool:
        """Whether a value that gave this cell gives another if its column does or does not stay as typed."""
        if self.as_typed:
            other = inferred_cell(value)
        elif isinstance(value, str):
            is_word = _BAND_END < cell < _PLACEHOLDERS_END
            other = cell if is_word else categorical_cell(value)
        else:
            return False
        if other != cell and other == other:
            return True
        if type(value) is str and len(value) <= self._LONGEST_REMEMBERED:
            self._remember(self.sure_memo, value, cell)
        return False

    def _remember(self, memo: dict[Any, float], text: str, cell: float) -> None:
        if len(memo) > self._MEMO_SIZE:
            memo.clear()
            memo.update(self._ALWAYS)
        memo[text] = cell


class WeightReader(CellReader):
    def is_needed_for(self, numbers: np.ndarray) -> bool:
        return bool(are_bad_weights(numbers).any()) or super().is_needed_for(numbers)


def are_bad_weights(cells: np.ndarray) -> np.ndarray:
    return ((cells < 0) | (cells == math.inf)) & ~are_placeholders(cells.astype(np.float64))


READERS = {
    None: CellReader(inferred_cell),
    "numeric": CellReader(numeric_cell),
    "categorical": CellReader(categorical_cell, LONG - 1),
    "ignore": CellReader(ignored_cell),
    "time": CellReader(time_cell, math.inf),
    "group": CellReader(categorical_cell, LONG - 1),
    "weight": WeightReader(weight_cell),
}
LABEL_READER = CellReader(label_cell)
#: Integer ids below this size are their own key.
SMALL_ID = 2**63


def row_key(row_id: Any) -> tuple[int, int]:
    """An id as two signed 64-bit words. 7 and "7" give the same key."""
    if isinstance(row_id, str):
        if _PLAIN_INTEGER.fullmatch(row_id) and abs(int(row_id)) < SMALL_ID:
            return 0, int(row_id)
        digest = xxh3_128_intdigest(_utf8(row_id))
        return (digest >> 65) | 1, digest & (2**63 - 1)
    if isinstance(row_id, bool) or not hasattr(row_id, "__index__"):
        raise EventError(f"an id must be a string or an integer, not {type(row_id).__name__}")
    return row_key(str(int(row_id)))
