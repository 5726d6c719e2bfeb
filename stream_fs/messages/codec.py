"""Events and updates to and from bytes."""

import json
from collections.abc import Mapping
from contextlib import suppress
from datetime import date, timedelta
from functools import lru_cache
from numbers import Integral
from typing import Any, Literal

import msgspec

from stream_fs.errors import EventError
from stream_fs.limits import MAX_MESSAGE_BYTES, MAX_NAME_LENGTH
from stream_fs.messages.cells import number_of, unwrapped
from stream_fs.messages.events import AnyEvent, Event
from stream_fs.messages.names import check_name
from stream_fs.messages.updates import Update
from stream_fs.text import plain

Encoding = Literal["json", "msgpack"]

_json_event = msgspec.json.Decoder(AnyEvent).decode
_msgpack_event = msgspec.msgpack.Decoder(AnyEvent).decode
# The first byte of a msgpack map can never begin a JSON text.
_MSGPACK_MAP_STARTS = frozenset([*range(0x80, 0x90), 0xDE, 0xDF])


def is_msgpack(message: bytes) -> bool:
    return bool(message) and message[0] in _MSGPACK_MAP_STARTS


def encode(message: Any, encoding: Encoding = "json") -> bytes:
    """An event, an update or a plain map as bytes. The scalars of NumPy and pandas become plain ones."""
    codec = msgspec.json if encoding == "json" else msgspec.msgpack
    return codec.encode(message, enc_hook=_plain_scalar)


def _plain_scalar(scalar: Any) -> Any:
    value = unwrapped(scalar)
    if isinstance(value, date | timedelta):
        return number_of(value)
    return scalar.item() if value is scalar else value


def decode[T](message: bytes, kind: type[T]) -> T:
    """From either encoding."""
    codec = msgspec.msgpack if is_msgpack(message) else msgspec.json
    return codec.decode(message, type=kind)


def decode_update(message: bytes) -> Update:
    return decode(message, Update)


def decode_event(message: bytes | None) -> AnyEvent:
    if not message:
        raise EventError("the message is empty")
    if len(message) > MAX_MESSAGE_BYTES:
        raise EventError(f"the message has {len(message):,} bytes, and the limit is {MAX_MESSAGE_BYTES:,}")
    try:
        return _msgpack_event(message) if message[0] in _MSGPACK_MAP_STARTS else _json_event(message)
    except msgspec.ValidationError as error:
        raise EventError(f"not a valid event: {error}") from None
    except RecursionError:
        raise EventError("the message is nested too deeply") from None
    except (ValueError, OverflowError) as error:
        # Python's own JSON writer spells out NaN and Infinity, which strict JSON lacks.
        if b"NaN" in message or b"Infinity" in message:
            with suppress(json.JSONDecodeError, UnicodeError, RecursionError):
                return event_from_map(json.loads(message, parse_int=_bounded_int))
        raise EventError(f"the message is neither a JSON nor a msgpack map: {error}") from None


@lru_cache(maxsize=1024)
def dataset_in_key(key: bytes | None) -> str:
    """The dataset of an event that has no `dataset` field."""
    if not key:
        return "default"
    with suppress(UnicodeDecodeError):
        if len(name := key.decode()) <= MAX_NAME_LENGTH:
            return name
    raise EventError(
        f"the key names the dataset, so it must be UTF-8 of at most {MAX_NAME_LENGTH:,} characters"
    )


def _bounded_int(digits: str) -> int | float:
    return int(digits) if len(digits) < 100 else float(digits)


def event_from_map(fields: Mapping[str, Any]) -> Event:
    try:
        event = msgspec.convert(_with_plain_ids(fields), Event)
    except msgspec.ValidationError as error:
        raise EventError(f"not a valid event: {plain(str(error))}") from None
    except UnicodeError:
        raise EventError("not a valid event: its op or a field's name is not Unicode text") from None
    if event.dataset is not None:
        check_name("dataset", event.dataset)
    return event


def events_from_maps(maps: list[Mapping[str, Any]]) -> tuple[list[Event], EventError | None]:
    """The events up to the first map that is not one, and what is wrong with that."""
    with suppress(msgspec.ValidationError, UnicodeError):
        return msgspec.convert(maps, list[Event]), None
    events = []
    for fields in maps:
        try:
            events.append(event_from_map(fields))
        except EventError as error:
            return events, error
    return events, None


def _with_plain_ids(fields: Any, nested: bool = False) -> Any:
    """Ids often come from NumPy, whose integers are not Python's."""
    if (
        isinstance(fields, Mapping)
        and isinstance(fields.get("id"), Integral)
        and not isinstance(fields["id"], int)
    ):
        return {**fields, "id": int(fields["id"])}
    if isinstance(fields, Mapping) and isinstance(fields.get("events"), list) and not nested:
        return {**fields, "events": [_with_plain_ids(event, True) for event in fields["events"]]}
    return fields
