"""Cleans a column for the engine: missing cells, padding, local numbers and dates."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

import numpy as np
import polars as pl

from stream_fs.files.chunks import has_long_numbers, unnamed
from stream_fs.files.cleaning.conventions import Conventions, Doubts
from stream_fs.files.options import TableOptions
from stream_fs.messages import cells
from stream_fs.messages.blocks import Coded

Cleaned = np.ndarray | Coded
_SAMPLE = 16
_FIRST_ROWS = 2_000


class Cleaner:
    """Cleans chunk after chunk of one table. It decides no types: the engine does, from the cells.

    `reread` gives the table's frames again from the start, and `locate` says where a cell stands.
    """

    def __init__(
        self,
        options: TableOptions,
        stays_as_typed: Callable[[str], bool],
        reread: Callable[[], Iterable[pl.DataFrame]],
        locate: Callable[[str, str], str],
    ) -> None:
        self._stays_as_typed = stays_as_typed
        self._reread = reread
        self._conventions = Conventions(options, self._survey, locate)
        self._missing = {"", *(options.missing or cells.MISSING)}
        self._missing_numbers = [number for text in options.missing if (number := _plain(text)) is not None]
        #: Whether 1.234 may be a thousand and more, as it is where commas mark decimals.
        self.doubts_points = options.decimal == "comma"
        #: Columns that have so far held nothing but plain numbers.
        self.plain: set[str] = set()
        self._not_plain: set[str] = set()
        #: By how many a column's words outnumber its other values so far.
        self._word_lead: Counter[str] = Counter()

    def look_for_decimal_commas(self, frame: pl.DataFrame) -> None:
        has_commas = frame.select(pl.col(pl.String).head(1_000).str.contains(r"^\W*\d[\d.]*,\d+\W*$").any())
        for flag in has_commas:
            if flag.item() and not self.doubts_points and not self._stays_as_typed(flag.name):
                doubts = self._doubts(flag.name, unnamed(frame[flag.name]).head(1_000))
                self.doubts_points |= any(readings.keys() == {"comma"} for readings in doubts.values())

    def series(self, series: pl.Series) -> Cleaned:
        name, dtype, series = series.name, series.dtype, unnamed(series)
        if dtype == pl.String:
            return self._text(name, series)
        if dtype.is_numeric() or dtype in (pl.Boolean, pl.Null):
            return self._numeric(name, series)
        if dtype == pl.Time:
            return series.to_physical().to_numpy() / 1e9
        if dtype.is_temporal():
            return seconds(series.to_numpy())
        if dtype in (pl.Categorical, pl.Enum):
            return self._coded(name, series.cast(pl.String))
        return self.coded(name, np.arange(len(series)), series.to_list())

    def _numeric(self, name: str, series: pl.Series) -> Cleaned:
        dtype = series.dtype
        numbers = (series if dtype.is_float() else series.cast(pl.Float64)).to_numpy()
        if dtype.is_float() or not has_long_numbers(numbers):
            return self.numbers(name, numbers)
        if dtype in (pl.Int64, pl.UInt64) and not series.has_nulls():
            return self.numbers(name, series.to_numpy())
        return self.coded(name, np.arange(len(series)), series.to_list())

    def numbers(self, name: str, numbers: np.ndarray) -> Cleaned:
        if self._missing_numbers and numbers.dtype.kind in "iu":
            distinct, codes = np.unique(numbers, return_inverse=True)
            return self.coded(name, codes, distinct.tolist())
        if name in self.plain:
            self._notice_points(name, numbers)
        if self._missing_numbers:
            return np.where(np.isin(numbers, np.array(self._missing_numbers, float)), np.nan, numbers)
        return numbers

    def coded(self, name: str, codes: np.ndarray, values: Sequence[Any]) -> Cleaned:
        """Cleans each distinct value once. A code of -1 is a missing cell."""
        cleaned, doubts = self._read(name, values)
        if doubts:
            resolved = self._conventions.resolve(name, doubts)
            cleaned = [resolved.get(value, value) for value in cleaned]
        if self._missing_numbers:
            cleaned = [None if value in self._missing_numbers else value for value in cleaned]
        if {str, int}.isdisjoint(map(type, cleaned)):
            return np.array([*cleaned, None], np.float64)[codes]
        distinct = dict.fromkeys(cleaned)
        if len(distinct) == len(cleaned) and None not in distinct:
            return Coded(codes, cleaned)
        distinct.pop(None, None)
        places = {value: place for place, value in enumerate(distinct)}
        return Coded(np.array([*(places.get(value, -1) for value in cleaned), -1])[codes], list(places))

    def _text(self, name: str, series: pl.Series) -> Cleaned:
        if not self._stays_as_typed(name) and (numbers := self._all_numbers(name, series)) is not None:
            self._notice_points(name, numbers.to_numpy())
            return self.numbers(name, numbers.to_numpy())
        self._mark_not_plain(name)
        return self._coded(name, series)

    def _coded(self, name: str, series: pl.Series) -> Cleaned:
        # The first rows show most values, which spares hashing every cell twice.
        values, codes = _factorised(series, series.head(_FIRST_ROWS))
        if len(series) > _FIRST_ROWS and len(rest := np.flatnonzero(codes < 0)) > series.null_count():
            later = series.gather(rest)
            more, more_codes = _factorised(later, later)
            codes[rest] = np.where(more_codes < 0, -1, more_codes + len(values))
            values += more
        return self.coded(name, codes, values)

    def _notice_points(self, name: str, numbers: np.ndarray) -> None:
        """A fraction that was read with no mark settled had a point, so a later comma contradicts it."""
        if self._conventions.decimal_mark(name) is None:
            for fraction in numbers[np.floor(numbers) < numbers][:1].tolist():
                self._conventions.observe(name, {repr(fraction): {"point": fraction}})

    def _mark_not_plain(self, name: str) -> None:
        self.plain.discard(name)
        self._not_plain.add(name)

    def _all_numbers(self, name: str, series: pl.Series) -> pl.Series | None:
        """The quick way, for a column of nothing but ungrouped numbers and missing cells."""
        first = series[0] if len(series) else None
        if first and (first := cells.tidy(first)) not in self._missing and cells.read(first) is None:
            return None
        if not self.doubts_points and self._conventions.decimal_mark(name) != "comma":
            numbers = series.cast(pl.Float64, strict=False)
            if numbers.null_count() == series.null_count():
                if has_long_numbers(numbers.to_numpy()):
                    return None
                if name not in self._not_plain:
                    self.plain.add(name)
                return numbers
        self._mark_not_plain(name)
        text = series.str.strip_chars(" \t")
        if self._conventions.decimal_mark(name) is None:
            self._conventions.observe(name, self._doubts(name, text.head(_SAMPLE)))
        mark = self._conventions.decimal_mark(name)
        if (mark == "comma" or (self.doubts_points and not mark)) and text.str.contains(
            ".", literal=True
        ).any():
            return None
        digits = text.str.replace(",", ".", literal=True) if mark == "comma" else text
        numbers = digits.cast(pl.Float64, strict=False)
        if has_long_numbers(numbers.to_numpy()):
            return None
        return (
            numbers
            if self._missing.issuperset(text.filter(numbers.is_null()).drop_nulls().unique())
            else None
        )

    def _read(self, name: str, values: Iterable[Any]) -> tuple[list[Any], Doubts]:
        """The values cleaned, but for the doubtful ones, which stay text and are returned apart."""
        cleaned: list[Any] = []
        doubts = {}
        words, as_typed = 0, self._stays_as_typed(name)
        for value in values:
            if not isinstance(value, str):
                cleaned.append(_from_object(value))
            elif (text := cells.tidy(value)) in self._missing:
                cleaned.append(None)
            elif as_typed or (meaning := cells.read(text)) is None:
                cleaned.append(text)
                words += 1
            elif isinstance(meaning, dict):
                doubts[text] = meaning
                cleaned.append(text)
            else:
                cleaned.append(meaning if meaning == meaning else None)
        self._word_lead[name] += 2 * words - len(cleaned) + cleaned.count(None)
        if doubts and self._word_lead[name] > 0:
            # In a column of text, a cell that happens to look like a date is no cause to stop.
            sure = {text: value for text, r in doubts.items() if (value := cells.agreed(r)) is not None}
            return [sure.get(value, value) for value in cleaned], {}
        if not self.doubts_points and not any(r.keys() == {"comma"} for r in doubts.values()):
            doubts = {text: cells.with_points(text, readings) for text, readings in doubts.items()}
        return cleaned, doubts

    def _doubts(self, name: str, series: pl.Series) -> Doubts:
        return self._read(name, series.unique(maintain_order=True))[1]

    def _survey(self, name: str | None) -> Iterator[tuple[str, Doubts]]:
        for frame in self._reread():
            for series in frame.select(pl.col(pl.String)):
                if name in (None, series.name):
                    text = unnamed(series)
                    yield (
                        series.name,
                        self._doubts(series.name, text.filter(text.str.contains(r"\d[-/.,]|^\D*$"))),
                    )


def _factorised(series: pl.Series, sample: pl.Series) -> tuple[list[str], np.ndarray]:
    """The sample's distinct values, and each cell's place among them, or -1."""
    values = sample.unique(maintain_order=True).drop_nulls()
    codes = series.cast(pl.Enum(values), strict=False).to_physical().cast(pl.Int32).fill_null(-1)
    return values.to_list(), codes.to_numpy(writable=True)


def seconds(moments: np.ndarray) -> np.ndarray:
    """NumPy's dates or durations as numbers."""
    zero = np.datetime64(0, "s") if moments.dtype.kind == "M" else np.timedelta64(0, "s")
    return (moments - zero) / np.timedelta64(1, "s")


def _plain(text: str) -> float | None:
    try:
        return int(text) if text.lstrip("-").isdecimal() and len(text) <= 20 else float(text)
    except ValueError:
        return None


def _from_object(value: Any) -> float | str | None:
    if (value := cells.unwrapped(value)) is None:
        return None
    number = float(value) if isinstance(value, np.bool_) else cells.number_of(value)
    return str(value) if number is None else number if number == number else None
