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


def _instant(text: str) -> float:
    # PostgreSQL has infinite timestamps, and years past the 9999 that Python can hold.
    if text == "infinity" or text.startswith("+"):
        return math.inf
    if text.startswith(("-", "0000")):
        return -math.inf
    return seconds(datetime.fromisoformat(text.removesuffix("Z")))


def _interval(text: str) -> float:
    if not (parts := _INTERVAL.fullmatch(text)):
        raise ValueError("not an interval")
    units = (12 * _MONTH, _MONTH, _DAY, 3600, 60, 1)
    return sum(float(part) * unit for part, unit in zip(parts.groups(), units, strict=True))


_CONVERTERS: dict[str, Convert] = {
    **{name: lambda count, unit=unit: count / unit for name, unit in _PER_SECOND.items()},
    "org.apache.kafka.connect.data.Date": lambda days: int(days) * _DAY,
    "io.debezium.time.Date": lambda days: int(days) * _DAY,
    "io.debezium.time.IsoDate": _instant,
    "io.debezium.time.IsoTimestamp": _instant,
    "io.debezium.time.ZonedTimestamp": _instant,
    "io.debezium.time.IsoTime": lambda text: seconds(time.fromisoformat(text)),
    # PostgreSQL also writes midnight as 24:00.
    "io.debezium.time.ZonedTime": lambda text: seconds(time.fromisoformat(re.sub("^24", "00", text))),
    "io.debezium.time.Interval": _interval,
    "io.debezium.data.VariableScaleDecimal": variable_decimal,
}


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
