"""Decoded values as the cells and ids that events carry."""

from base64 import b64encode
from collections.abc import Mapping
from datetime import time
from decimal import Decimal
from typing import Any

import msgspec

from stream_fs.bridge.logical_types import EXACT, seconds
from stream_fs.errors import EventError
from stream_fs.messages.cells import INTEGERS_OF_64_BITS, moment_in, number_of


def cell(value: Any) -> Any:
    """Dates become seconds since 1970. A list or a map becomes its JSON text, which is a category."""
    kind = type(value)
    if kind is float or kind is bool or value is None:
        return value
    if kind is int:
        return value if value in INTEGERS_OF_64_BITS else float(value)
    if kind is str:
        # Other text is left to the engine, which knows what was declared of its column.
        return moment if value[4:5] == "-" and (moment := moment_in(value)) is not None else value
    if isinstance(value, time):
        return seconds(value)
    number = number_of(value)
    return _text(value) if number is None else number


def row_id(key: Any) -> str:
    """The same for a key of one column and its bare value, and whatever the order of several columns."""
    parts = [key[name] for name in sorted(key)] if isinstance(key, Mapping) else [key]
    if all(part is None for part in parts):
        raise EventError("the row's key is null")
    texts = [part if part is None else _text(part) for part in parts]
    return _text(texts[0] if len(texts) == 1 else texts)


def _text(value: Any) -> str:
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    if isinstance(value, Decimal):
        return format(value.normalize(EXACT), "f")
    if isinstance(value, bytes):
        return b64encode(value).decode()
    if isinstance(value, list | dict | bool):
        return msgspec.json.encode(value, order="sorted").decode()
    return str(value)
