"""What a column's numbers stand for, and so where its cuts are round and how they are written."""

import re
from collections.abc import Callable, Sequence
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from typing import Any, NamedTuple

import numpy as np

from stream_fs.induction.cuts import Rounding, roundest
from stream_fs.messages import cells

Value = str | bool | int | float | date | time | timedelta
_EPOCH = datetime(1970, 1, 1)
_DAY, _HOUR, _MINUTE = 86_400, 3_600, 60
_TIME_OF_DAY = re.compile(r"\d\d?:")
_DURATION = re.compile(r"-?P|.* day")


class Unit(NamedTuple):
    rounding: Rounding
    value_of: Callable[[float], Value]
    text_of: Callable[[Any], str] = str


def _number(cell: float) -> int | float:
    return int(cell) if cell.is_integer() and abs(cell) <= cells.INTEGERS_OF_64_BITS.stop else cell


def _percent(share: float) -> str:
    return f"{Decimal(repr(share)).scaleb(2):f}%"


def _moment(seconds: float) -> date:
    moment = _EPOCH + timedelta(seconds=seconds)
    return moment if seconds % _DAY else moment.date()


def _on_the_clock(low: float, high: float) -> float:
    starts = (end // step * step for step in (_DAY, _HOUR, _MINUTE) for end in ((low + high) / 2, high))
    return next((start for start in starts if low < start <= high), roundest(low, high))


def _on_the_calendar(low: float, high: float) -> float:
    for period in ("Y", "M"):
        for end in ((low + high) / 2, high):
            start = np.datetime64(int(end), "s").astype(f"M8[{period}]").astype("M8[s]").astype(np.int64)
            if low < start <= high:
                return float(start)
    return _on_the_clock(low, high)


NUMBER = Unit(roundest, _number)
PERCENT = Unit(roundest, _number, _percent)
MOMENT = Unit(_on_the_calendar, _moment)
TIME_OF_DAY = Unit(_on_the_clock, lambda seconds: (_EPOCH + timedelta(seconds=seconds)).time())
DURATION = Unit(_on_the_clock, lambda seconds: timedelta(seconds=seconds))


def unit_of(values: Sequence[Any]) -> Unit:
    """From some of a numeric column's values as they were typed, the least and the greatest among them."""
    units = set(map(_unit_of, values))
    return units.pop() if len(units) == 1 else NUMBER


def _unit_of(value: Any) -> Unit:
    if not isinstance(value := cells.unwrapped(value), str):
        kinds = (date, MOMENT), (time, TIME_OF_DAY), (timedelta, DURATION)
        return next((unit for kind, unit in kinds if isinstance(value, kind)), NUMBER)
    reading = cells.read(text := cells.tidy(value))
    if cells.moment_in(text) is not None or (
        isinstance(reading, dict) and reading.keys() & cells.DATE_ORDERS
    ):
        return TIME_OF_DAY if _TIME_OF_DAY.match(text) else MOMENT
    return DURATION if _DURATION.match(text) else PERCENT if "%" in text else NUMBER
