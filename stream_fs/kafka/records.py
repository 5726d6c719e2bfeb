"""What either library's consumer records hold."""

from typing import Any

from stream_fs.errors import BrokerError
from stream_fs.messages.alerts import Alert
from stream_fs.messages.codec import decode
from stream_fs.messages.updates import Update

_FIRST_TIMESTAMP = "stream-fs.timestamp"


def place_of(record: Any) -> str:
    return f"{record.topic}, partition {record.partition}, offset {record.offset}"


def update_in(record: Any) -> Update:
    return _message_in(record, Update, "an update")


def alert_in(record: Any) -> Alert:
    return _message_in(record, Alert, "an alert")


def _message_in[T](record: Any, kind: type[T], what: str) -> T:
    try:
        return decode(record.value, kind)
    except ValueError as error:
        raise BrokerError(f"the message at {place_of(record)} is not {what}: {error}") from None


def timestamp_of(record: Any) -> float | None:
    """In seconds. A record that a worker forwarded has that of the original."""
    first = next((value for name, value in record.headers if name == _FIRST_TIMESTAMP), None)
    milliseconds = int.from_bytes(first, signed=True) if first and len(first) == 8 else record.timestamp
    return None if milliseconds is None or milliseconds < 0 else milliseconds / 1000


def forwarding_headers(record: Any) -> list[tuple[str, bytes]]:
    """A header, since a broker may refuse an old timestamp, or put its own in its place."""
    seconds = timestamp_of(record)
    return [(_FIRST_TIMESTAMP, (-1 if seconds is None else round(seconds * 1000)).to_bytes(8, signed=True))]
