"""What a cell means, whether it comes in an event, a file, a frame or another topic."""

import re
import unicodedata
from contextlib import suppress
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from functools import lru_cache
from numbers import Integral, Real
from typing import Any

from stream_fs.messages.moments import seconds_of

#: The value of a cell under each convention that can have written it.
Readings = dict[str, float]

DECIMAL_MARKS = ("point", "comma")
DATE_ORDERS = ("day-first", "month-first", "year-first")
#: What programs write for a cell that has no value, and nobody names a category.
NO_VALUE = frozenset({"NaT", "<NA>", r"\N", "#DIV/0!", "#VALUE!", "#REF!", "#NAME?", "#NUM!", "#NULL!"})
#: A file has no null, so there these are missing too, unless the user lists others.
MISSING = NO_VALUE | {"?", "NA", "N/A", "n/a", "NaN", "nan", "NULL", "null", "#N/A"}
#: A float holds every integer up to this size.
EXACT_INTEGERS = 2**53
INTEGERS_OF_64_BITS = range(-(2**63), 2**64)
#: The first integer of 16 digits. From here up to 64 bits, integers are read as `int` and not as `float`.
LONG = 10**15
_WORDS = {"true": 1.0, "false": 0.0} | {
    sign + word: float(sign + word) for sign in ("", "+", "-") for word in ("inf", "infinity", "nan")
}

_LONGEST = 400
_LONG_INTEGER = re.compile(r"[-+]?[1-9]\d{15,19}", re.ASCII)
_DIGIT = re.compile(r"\d")
_MONEY = "[$€£¥₹]"
_DECORATED = re.compile(
    rf"(\()?([-+])?(?:{_MONEY} ?)?(-)?([\d.,][\d.,' ]*?)([eE][-+]?\d+)?(?: ?{_MONEY}| ?(%))?(-)?(?(1)\))"
)
_DIGITS = {
    "point": re.compile(r"(\d*|[1-9]\d{0,2}([,' ])(\d{2,3}\2)*\d{3})(\.\d*)?"),
    "comma": re.compile(r"(\d*|[1-9]\d{0,2}([.' ])(\d{3}\2)*\d{3})(,\d+)?"),
}
_TO_PLAIN = {"point": str.maketrans("", "", ",' "), "comma": str.maketrans(",", ".", ".' ")}
_IP_ADDRESS = re.compile(r"((25[0-5]|2[0-4]\d|1?\d?\d)(\.|$)){4}")

_CLOCK = r"\d\d?:\d\d(?::\d\d(?:[.,]\d+)?)?(?: ?[AaPp][Mm])?(?: ?(?:Z|UTC|[-+]\d\d:?(?:\d\d)?))?"
_TIME = re.compile(_CLOCK)
_DATE_AND_TIME = re.compile(
    r"(\d{1,4}[-/.]\d\d?[-/.]\d{1,4}|\d\d?[- ][A-Za-z]{3,9},?[- ]\d{2,4}|[A-Za-z]{3,9} \d\d?,? \d{4})"
    rf"(?:(?:T|,? )({_CLOCK})|Z)?"
)
_NAMED_MONTHS = [
    layout.replace("%b", month) for layout in ("%d %b %Y", "%d %b %y", "%b %d %Y") for month in ("%b", "%B")
]
#: As pandas and Python print one. Only the days take the sign.
_DURATION = re.compile(r"(?P<d>-?\d{1,9}) days?(?:,? \+?(?P<h>\d\d?):(?P<m>\d\d):(?P<s>\d\d(?:\.\d+)?))?")
#: As msgspec writes one. Years, months and weeks are left out, as P1M and P2W are as likely to be codes.
_ISO_DURATION = re.compile(
    r"(?P<sign>-)?P(?:(?P<d>\d+)D)?(?:T(?=\d)(?:(?P<h>\d+)H)?(?:(?P<m>\d+)M)?(?:(?P<s>\d+(?:\.\d+)?)S)?)?"
)
_EPOCH = date(1970, 1, 1)


def tidy(text: str) -> str:
    """Without padding, and with one spelling for text that looks the same."""
    if not text.isascii():
        text = unicodedata.normalize("NFC", text).replace("\xa0", " ")
    return text.strip(" \t\n\r\0\u2009\u200b\u202f\u3000\ufeff")


def read(text: str) -> float | Readings | None:
    """The number that tidy text stands for, or None. A date is seconds since 1970, in UTC."""
    if _LONG_INTEGER.fullmatch(text) and (integer := int(text)) in INTEGERS_OF_64_BITS:
        return integer
    # Any other run of 16 digits is a key, which a float would merge with its neighbours.
    if len(text) > _LONGEST or (len(text) > 15 and text.isdecimal()):
        return None
    if not _DIGIT.search(text):
        return _WORDS.get(text.lower())
    if not text.isascii():
        text = unicodedata.normalize("NFKC", text).replace("−", "-").replace("\u2019", "'")
    if duration := _DURATION.fullmatch(text) or _ISO_DURATION.fullmatch(text):
        return _duration(duration.groupdict("0"))
    readings = _number(text) or _date(text)
    if not readings:
        return None
    values = set(readings.values())
    tells_nothing = len(values) == 1 and any(
        readings.keys() >= set(all_) for all_ in (DECIMAL_MARKS, DATE_ORDERS)
    )
    return values.pop() if tells_nothing else readings


def with_points(text: str, readings: Readings) -> Readings:
    """1.234 has a decimal point, unless its table or its user says otherwise."""
    return {"point": readings["point"]} if "point" in readings and "." in text else readings


def agreed(readings: Readings) -> float | None:
    """The value, if it is the same under every convention that can have written it."""
    values = set(readings.values())
    return values.pop() if len(values) == 1 else None


def number_in(text: str) -> float | None:
    """The number that tidy text stands for beyond doubt, with no other cells to go by."""
    meaning = read(text)
    return agreed(with_points(text, meaning)) if isinstance(meaning, dict) else meaning


def moment_in(text: str) -> float | None:
    """The same, for a date or a time alone."""
    return agreed(_date(text)) if len(text) <= _LONGEST else None


def unwrapped(value: Any) -> Any:
    """A scalar of pandas or NumPy as Python's own. A period is its start, and an interval text."""
    match type(value).__name__:
        case "NAType" | "NaTType":
            return None
        case "timedelta64" | "datetime64":
            return value.item()
        case "Period":
            return value.start_time
        case "Interval":
            return str(value)
    return value


def number_of(value: Any) -> float | None:
    """The number that a value other than text stands for. Dates and durations are seconds."""
    if isinstance(value, date | time):
        return seconds_of(value)
    if isinstance(value, timedelta):
        return value.total_seconds()
    if not isinstance(value, Real | Decimal):
        return None
    number = float(value)
    if abs(number) >= LONG and _is_integer(value) and (integer := int(value)) in INTEGERS_OF_64_BITS:  # type: ignore[arg-type]
        return integer
    return number


def _is_integer(value: Any) -> bool:
    """A float is none, whatever its value: it has lost its last digits already."""
    return isinstance(value, Integral) or (
        isinstance(value, Decimal) and value.is_finite() and value == value.to_integral_value()
    )


def _number(text: str) -> Readings:
    match = _DECORATED.fullmatch(text)
    if not match or _IP_ADDRESS.fullmatch(text):
        return {}
    bracket, sign, inner_sign, digits, exponent, percent, last_sign = match.groups()
    negative = bracket or sign == "-" or inner_sign or last_sign
    readings = {}
    for mark, pattern in _DIGITS.items():
        grouped = pattern.fullmatch(digits)
        if grouped and not (exponent and grouped[2]):
            with suppress(ValueError):
                value = float(digits.translate(_TO_PLAIN[mark]) + (exponent or "")) / (100 if percent else 1)
                readings[mark] = -value if negative else value
    return readings


def _duration(parts: dict[str, str]) -> float:
    seconds = float(parts["d"]) * 86_400 + float(parts["h"]) * 3_600 + float(parts["m"]) * 60
    return (seconds + float(parts["s"])) * (-1 if parts.get("sign") == "-" else 1)


def _date(text: str) -> Readings:
    if match := _DATE_AND_TIME.fullmatch(text):
        days, seconds = _days(match[1]), _seconds(match[2]) if match[2] else 0.0
    elif _TIME.fullmatch(text):
        days, seconds = dict.fromkeys(DATE_ORDERS, 0), _seconds(text)
    else:
        return {}
    return {} if seconds is None else {order: day * 86_400 + seconds for order, day in days.items()}


@lru_cache(2**16)
def _days(text: str) -> dict[str, int]:
    parts = re.split(r"[-/., ]+", text)
    year = "%Y" if len(parts[2]) == 4 else "%y"
    if len(parts[0]) == 4 and parts[0].isdigit():
        layouts = dict.fromkeys(DATE_ORDERS, ("%Y %m %d",))
    elif not all(part.isdigit() for part in parts):
        layouts = dict.fromkeys(DATE_ORDERS, tuple(_NAMED_MONTHS))  # type: ignore[arg-type]
    elif year == "%y" and "/" not in text and len(text) != 8:
        return {}  # 1.2.10 is a version
    else:
        layouts = {"day-first": (f"%d %m {year}",), "month-first": (f"%m %d {year}",)}
        if year == "%y" and len(text) == 8:
            layouts["year-first"] = ("%y %m %d",)
    days = {}
    for order, candidates in layouts.items():
        for layout in candidates:
            with suppress(ValueError):
                days[order] = (datetime.strptime(" ".join(parts), layout).date() - _EPOCH).days
    return days


@lru_cache(2**17)
def _seconds(text: str) -> float | None:
    text = text.upper().replace(" ", "").replace("UTC", "Z")
    try:
        clock = time.fromisoformat(re.sub("[AP]M", "", "0" + text if text[1] == ":" else text))
    except ValueError:
        return None
    if "M" in text:
        clock = clock.replace(hour=clock.hour % 12 + (12 if "PM" in text else 0))
    return seconds_of(clock)
