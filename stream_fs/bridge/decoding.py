"""Keys and values from bytes: JSON, with or without Kafka Connect's schema, msgpack, and framed Avro."""

from collections.abc import Callable, Mapping
from functools import lru_cache
from typing import Any, NamedTuple

import msgspec

from stream_fs.bridge.logical_types import Convert, for_connect_schema
from stream_fs.errors import EventError
from stream_fs.messages.codec import is_msgpack

AVRO_HEADER_BYTES = 5
# Registries count from 1, and hosted ones from 100,001. Anything larger is no schema id.
_MAX_SCHEMA_ID = 2**24


class NeedsRegistryError(EventError):
    """The message is framed for a Schema Registry, and none was named."""


class UnknownSchemaError(EventError):
    """The registry does not have the message's schema, though it may yet."""


class Column(NamedTuple):
    is_optional: bool
    default: Any
    type_name: str | None


#: A value, and its row's columns if a schema came with it.
Decoded = tuple[Any, Mapping[str, Column] | None]


class Document(NamedTuple):
    fields: dict[str, Any]
    columns: Mapping[str, Column] | None
    """None if no schema came with it, so that its decimals have not been read."""


class _Wrapped(msgspec.Struct, forbid_unknown_fields=True):
    # Every message repeats its schema, which is most of its bytes, so that is parsed only once.
    schema: msgspec.Raw
    payload: Any


_unwrap = msgspec.json.Decoder(_Wrapped).decode


@lru_cache(maxsize=64)
def _read_schema(schema: bytes) -> tuple[Convert | None, Mapping[str, Column] | None]:
    if not (parsed := msgspec.json.decode(schema)):
        return None, None
    fields = {field["field"]: field for field in parsed.get("fields", ())}
    if "op" in fields and "fields" in fields.get("after", ()):
        fields = {field["field"]: field for field in fields["after"]["fields"]}
    columns = {
        name: Column(field.get("optional", False), field.get("default"), field.get("name"))
        for name, field in fields.items()
    }
    return for_connect_schema(parsed), columns


def _from_json(data: bytes) -> Decoded:
    try:
        wrapped = _unwrap(data)
    except msgspec.ValidationError:
        return msgspec.json.decode(data), None
    (convert, columns), payload = _read_schema(bytes(wrapped.schema)), wrapped.payload
    return convert(payload) if convert and payload is not None else payload, columns


def schema_id(data: bytes) -> int:
    """The number after the zero byte of a Schema Registry's framing, or 0 if there is no such framing."""
    number = int.from_bytes(data[:AVRO_HEADER_BYTES])
    return number if len(data) > AVRO_HEADER_BYTES and number < _MAX_SCHEMA_ID else 0


class Decoder:
    def __init__(self, avro: Callable[[bytes], Decoded] | None = None) -> None:
        self._avro = avro

    def value(self, data: bytes | None) -> Document | None:
        """None is a tombstone."""
        if data is None:
            return None
        if not data:
            raise EventError("the message is empty")
        fields, columns = self._decode(data)
        if fields is None:
            return None
        if not isinstance(fields, dict):
            raise EventError("the message is not a map of columns")
        return Document(fields, columns)

    def key(self, data: bytes | None, may_be_long: bool) -> Any:
        """A map of key columns, or one value. A key in any other encoding stands for itself."""
        if not data:
            return None
        # Bare text is never parsed, or the keys 1.0 and 1.00 would be one row.
        if data[0] in b'{"\0' or is_msgpack(data):
            try:
                return self._decode(data)[0]
            except EventError as error:
                # As bytes it would be another row than once its schema is found. But the 8 bytes of a
                # large Java long look framed by chance.
                if isinstance(error, UnknownSchemaError) and not (may_be_long and len(data) == 8):
                    raise
        try:
            return data.decode()
        except UnicodeDecodeError:
            return "0x" + data.hex()

    def _decode(self, data: bytes) -> Decoded:
        if schema_id(data):
            if self._avro is None:
                raise NeedsRegistryError("the message looks like Avro, which needs --schema-registry")
            return self._avro(data)
        try:
            return (msgspec.msgpack.decode(data), None) if is_msgpack(data) else _from_json(data)
        except (msgspec.DecodeError, UnicodeDecodeError) as error:
            cause = error if isinstance(error, msgspec.DecodeError) else "its text is not UTF-8"
            raise EventError(f"the message is not JSON, msgpack or Avro: {cause}") from None
