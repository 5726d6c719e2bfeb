"""Kafka Connect's and Debezium's logical types, as exact decimals and as seconds."""

import math
import re
from base64 import b64decode
from collections.abc import Callable
from datetime import date, datetime, time
from decimal import MAX_PREC, Context, Decimal
from functools import partial
from typing import Any

from stream_fs.messages.moments import seconds_of

Convert = Callable[[Any], Any]

EXACT = Context(prec=MAX_PREC)
# Above what PostgreSQL's NUMERIC can hold.
_MAX_DECIMAL_BYTES = 2**16
_MAX_SCALE = 20_000
_DAY = 86_400
_MONTH = _DAY * 365.25 / 12
# The calendar repeats every 400 years, which lets Python's read any year.
_CYCLE_YEARS, _CYCLE_SECONDS = 400, 146_097 * _DAY
# Debezium writes an infinite date as a day past PostgreSQL's last, and a timestamp near the end of 64 bits.
_LAST_SECOND = 2_145_100_000 * _DAY
_LAST_COUNT = 2**63 - 10**9
INFINITIES = {"infinity": math.inf, "-infinity": -math.inf}
_SPECIAL_VALUES = {"POSITIVE_INFINITY": math.inf, "NEGATIVE_INFINITY": -math.inf}
_YEAR = re.compile(r"[+-]?\d+")
_DURATION = {"years": 12 * _MONTH, "months": _MONTH, "days": _DAY, "hours": 3600, "minutes": 60, "seconds": 1}
_PER_SECOND = {
    "org.apache.kafka.connect.data.Time": 10**3,
    "org.apache.kafka.connect.data.Timestamp": 10**3,
    "io.debezium.time.Time": 10**3,
    "io.debezium.time.Timestamp": 10**3,
    "io.debezium.time.MicroTime": 10**6,
    "io.debezium.time.MicroTimestamp": 10**6,
    "io.debezium.time.MicroDuration": 10**6,
    "io.debezium.time.NanoTime": 10**9,
    "io.debezium.time.NanoTimestamp": 10**9,
    "io.debezium.time.NanoDuration": 10**9,
}
_INTERVAL = re.compile(r"P(-?\d+)Y(-?\d+)M(-?\d+)DT(-?\d+)H(-?\d+)M(-?[\d.]+)S")


def decimal(unscaled: str | bytes | float, scale: int) -> Decimal | float:
    """From a big-endian two's complement integer, which JSON carries as base64."""
    if not isinstance(unscaled, str | bytes):
        return unscaled  # The JSON converter's decimal.format=NUMERIC has applied the scale.
    digits = b64decode(unscaled, validate=True) if isinstance(unscaled, str) else unscaled
    if len(digits) > _MAX_DECIMAL_BYTES or abs(scale) > _MAX_SCALE:
        raise ValueError("the decimal is too long")
    return Decimal(int.from_bytes(digits, signed=True)).scaleb(-scale, EXACT)


def variable_decimal(parts: dict[str, Any]) -> Decimal | float:
    return decimal(parts["value"], parts["scale"])


def seconds(moment: date | time) -> float:
    """A time of day that its zone moves past midnight wraps around."""
    return seconds_of(moment) % _DAY if isinstance(moment, time) else seconds_of(moment)


def _finite_or_not(moment: float) -> float:
    return moment if abs(moment) < _LAST_SECOND else math.copysign(math.inf, moment)


def date_seconds(days: int) -> float:
    return _finite_or_not(int(days) * _DAY)


def _count_seconds(count: int, per_second: int) -> float:
    return count / per_second if abs(count) < _LAST_COUNT else math.copysign(math.inf, count)


def _instant(text: str) -> float:
    if text in INFINITIES:
        return INFINITIES[text]
    if not (year := _YEAR.match(text)):
        raise ValueError("not a date")
    cycles, rest = divmod(int(year[0]) - 1800, _CYCLE_YEARS)
    shifted = datetime.fromisoformat(f"{1800 + rest}{text[year.end() :].removesuffix('Z')}")
    return _finite_or_not(seconds(shifted) + cycles * _CYCLE_SECONDS)


def _interval(text: str) -> float:
    if not (parts := _INTERVAL.fullmatch(text)):
        raise ValueError("not an interval")
    return sum(float(part) * unit for part, unit in zip(parts.groups(), _DURATION.values(), strict=True))


def _structured(parts: dict[str, Any]) -> float | None:
    """Any date, time or duration of `time.precision.mode=structured`."""
    if special := parts.get("specialValue"):
        return _SPECIAL_VALUES[special]
    units = _DURATION | {"hour": 3600, "minute": 60, "second": 1, "offsetSeconds": -1}
    total = sum((parts.get(name) or 0) * unit for name, unit in units.items())
    if "year" in parts:
        if not (parts["month"] and parts["day"]):
            return None  # MySQL's zero date.
        total += _instant(f"{parts['year']}-{parts['month']:02}-01") + (parts["day"] - 1) * _DAY
    elif "offsetSeconds" in parts:
        total %= _DAY
    return total + (parts.get("nanos") or 0) / 10**9


_STRUCTURED_FIELDS = {
    "Date": "year month day specialValue",
    "Time": "hour minute second nanos precision",
    "ZonedTime": "hour minute second nanos offsetSeconds precision",
    "Timestamp": "year month day hour minute second nanos specialValue precision",
    "ZonedTimestamp": "year month day hour minute second nanos offsetSeconds zoneId specialValue precision",
    "Duration": "years months days hours minutes seconds nanos precision",
}
_BY_FIELDS: dict[frozenset[str], Convert] = {
    frozenset(("scale", "value")): variable_decimal,
    **{frozenset(names.split()): _structured for names in _STRUCTURED_FIELDS.values()},
}
_CONVERTERS: dict[str, Convert] = {
    **{name: partial(_count_seconds, per_second=unit) for name, unit in _PER_SECOND.items()},
    **{f"io.debezium.time.Structured{kind}": _structured for kind in _STRUCTURED_FIELDS},
    "org.apache.kafka.connect.data.Date": date_seconds,
    "io.debezium.time.Date": date_seconds,
    "io.debezium.time.IsoDate": _instant,
    "io.debezium.time.IsoTimestamp": _instant,
    "io.debezium.time.ZonedTimestamp": _instant,
    "io.debezium.time.IsoTime": lambda text: seconds(time.fromisoformat(text)),
    # PostgreSQL also writes midnight as 24:00.
    "io.debezium.time.ZonedTime": lambda text: seconds(time.fromisoformat(re.sub("^24", "00", text))),
    "io.debezium.time.Interval": _interval,
    "io.debezium.data.VariableScaleDecimal": variable_decimal,
}


def read_without_schema(row: dict[str, Any]) -> None:
    """Converts the values that their fields tell apart."""
    for name, value in row.items():
        if type(value) is dict and (convert := _BY_FIELDS.get(frozenset(value))):
            row[name] = convert(value)


def for_name(name: str | None, parameters: dict[str, str]) -> Convert | None:
    """None stands for a value that is right as it is, here and below."""
    if name == "org.apache.kafka.connect.data.Decimal":
        return partial(decimal, scale=int(parameters["scale"]))
    return _CONVERTERS.get(name or "")


def for_struct(fields: dict[str, Convert | None]) -> Convert | None:
    needed = [(name, convert) for name, convert in fields.items() if convert]

    def convert_fields(struct: dict[str, Any]) -> dict[str, Any]:
        for name, convert in needed:
            if struct.get(name) is not None:
                struct[name] = convert(struct[name])
        return struct

    return convert_fields if needed else None


def for_array(convert: Convert | None) -> Convert | None:
    if convert is None:
        return None
    return lambda items: [item if item is None else convert(item) for item in items]


def for_connect_schema(schema: dict[str, Any]) -> Convert | None:
    """For the `schema` that Kafka Connect's JSON converter writes beside a `payload`."""
    if convert := for_name(schema.get("name"), schema.get("parameters") or {}):
        return convert
    match schema["type"]:
        case "struct":
            return for_struct({field["field"]: for_connect_schema(field) for field in schema["fields"]})
        case "array":
            return for_array(for_connect_schema(schema["items"]))
        case "float" | "double":
            return float  # JSON has NaN and the infinities as text.
    return None
