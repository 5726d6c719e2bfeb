"""What Debezium writes for a cell that the database's log does not hold."""

from base64 import b64encode, urlsafe_b64encode
from hashlib import md5
from typing import Any
from uuid import UUID

import msgspec

from stream_fs.bridge.cells import cell
from stream_fs.bridge.decoding import Column
from stream_fs.bridge.logical_types import date_seconds

# "AA==" is a decimal zero with no schema.
_BLANKS = (None, 0, "", "{}", "[]", "AA==", str(UUID(int=0)))


class Placeholders:
    """The forms in which it says that a large value is unchanged."""

    def __init__(self, text: str) -> None:
        raw = text.encode()
        hstore = {text: text}
        texts = [text, b64encode(raw).decode(), urlsafe_b64encode(raw).decode(), raw.hex()]
        self._scalars = {*texts, raw, msgspec.json.encode(hstore).decode()}
        uuid = str(UUID(bytes=md5(raw, usedforsecurity=False).digest(), version=3))
        # An array of dates holds the text's bytes as days, which its schema has turned into seconds.
        dates = [date_seconds(day) for day in raw]
        self._collections = [hstore, list(raw), dates, *([item] for item in (*texts, raw, uuid))]

    def __contains__(self, value: Any) -> bool:
        return value in (self._collections if isinstance(value, list | dict) else self._scalars)


def may_be_filler(value: Any, column: Column | None = None) -> bool:
    """Outside PostgreSQL's replica identity, `before` has a column's default, or else its type's blank."""
    return cell(value) in _BLANKS or (column is not None and value == column.default)
