"""Avro messages, with their schemas from a Schema Registry."""

import json
import time
from collections.abc import Callable
from contextlib import suppress
from functools import lru_cache
from io import BytesIO
from typing import Any
from urllib.parse import quote

import fastavro
import httpx
import msgspec
from fastavro.read import LOGICAL_READERS
from fastavro.schema import SchemaParseException, UnknownType, fullname

from stream_fs.bridge import logical_types
from stream_fs.bridge.decoding import AVRO_HEADER_BYTES, Column, Decoded, UnknownSchemaError, schema_id
from stream_fs.bridge.logical_types import Convert
from stream_fs.bridge.plan import BridgeError
from stream_fs.errors import EventError, UnreachableError

# The registry's own codes for no such subject, version and schema. Any other 404 is a wrong address.
_NOT_FOUND = (40401, 40402, 40403)
# How long one of the registry's nodes may lag behind the one that took a new schema.
_LAG_SECONDS = 30
# After so many schemas in a row that never came, the messages are at fault, and none is waited for.
_MOST_WAITS = 3
_ASK_AGAIN_SECONDS = 2
_CACHED = 1_000
_LENIENT = "stream-fs-lenient"


class _Reference(msgspec.Struct):
    subject: str
    version: int


class _Answer(msgspec.Struct, rename="camel"):
    schema: str = ""
    schema_type: str = "AVRO"
    references: list[_Reference] = []
    error_code: int = msgspec.field(default=0, name="error_code")


class Registry:
    """A user name and password in the URL are sent as basic authentication, and never shown."""

    def __init__(self, url: str, timeout: float = 15.0) -> None:
        try:
            address = httpx.URL(url)
        except httpx.InvalidURL:
            address = httpx.URL()
        if address.scheme not in ("http", "https") or not address.host:
            raise BridgeError(
                "the Schema Registry's address must be a URL that begins with http:// or https://"
            )
        self._address = address.copy_with(userinfo=b"")
        login = (address.username, address.password) if address.username else None
        self._client = httpx.Client(base_url=self._address, auth=login, timeout=timeout)
        self._reader = lru_cache(maxsize=_CACHED)(self._load)
        self._awaited_since: dict[int, float] = {}
        self._absent_at: dict[int, float] = {}
        self._vain_waits = 0

    def decode(self, message: bytes) -> Decoded:
        number, now = schema_id(message), time.monotonic()
        if number not in self._absent_at or now > self._absent_at[number] + _ASK_AGAIN_SECONDS:
            try:
                read = self._reader(number)
            except UnknownSchemaError:
                self._wait_for(number, now)
            else:
                return read(message)
        raise UnknownSchemaError(f"schema {number} is not in the Schema Registry")

    def _wait_for(self, number: int, now: float) -> None:
        """Raises as an outage does, so that the bridge comes back to the message, until it gives up."""
        if number not in self._absent_at and self._vain_waits < _MOST_WAITS:
            if now < self._awaited_since.setdefault(number, now) + _LAG_SECONDS:
                raise UnreachableError(f"the Schema Registry at {self._address} has no schema {number} yet")
            del self._awaited_since[number]
            self._vain_waits += 1
        self._absent_at[number] = now
        if len(self._absent_at) > _CACHED:
            del self._absent_at[next(iter(self._absent_at))]

    def _load(self, number: int) -> Callable[[bytes], Decoded]:
        named: dict[str, Any] = {}
        converters: dict[str, Convert | None] = {}
        try:
            schema, convert = self._parse(f"schemas/ids/{number}", named, converters, {})
            columns = _columns(schema, named)
        except UnknownSchemaError:
            raise
        except EventError as error:
            return _refusal(f"schema {number} {error}")
        except SchemaParseException, UnknownType, ValueError, LookupError, TypeError, RecursionError:
            return _refusal(f"schema {number} is not valid Avro")
        self._vain_waits = 0

        def read(message: bytes) -> Decoded:
            stream = BytesIO(message[AVRO_HEADER_BYTES:])
            try:
                value = fastavro.schemaless_reader(stream, schema)
            except EOFError, ValueError, LookupError, ArithmeticError, MemoryError:
                raise EventError(f"the message does not match Avro schema {number}") from None
            if stream.read(1):
                raise EventError(f"the message is longer than Avro schema {number} allows")
            return convert(value) if convert and value is not None else value, columns

        return read

    def _parse(
        self, path: str, named: dict[str, Any], converters: dict[str, Convert | None], done: dict[str, Any]
    ) -> tuple[Any, Convert | None]:
        if path not in done:
            answer = self._get(path)
            for reference in answer.references:
                subject = quote(reference.subject, safe="")
                self._parse(f"subjects/{subject}/versions/{reference.version}", named, converters, done)
            schema = fastavro.parse_schema(json.loads(answer.schema, object_hook=_made_lenient), named)
            done[path] = schema, _converter(schema, converters)
        return done[path]

    def _get(self, path: str) -> _Answer:
        registry = f"the Schema Registry at {self._address}"
        try:
            response = self._client.get(path)
        except httpx.HTTPError as error:
            raise UnreachableError(f"cannot reach {registry}: {error}") from None
        if response.is_server_error or response.status_code == httpx.codes.TOO_MANY_REQUESTS:
            raise UnreachableError(f"{registry} answered with status {response.status_code}")
        try:
            answer = msgspec.json.decode(response.content, type=_Answer)
        except ValueError:
            answer = _Answer()
        if answer.error_code in _NOT_FOUND:
            raise UnknownSchemaError
        if not answer.schema:
            raise BridgeError(
                f"{registry} gave no schema (status {response.status_code}); check its address and password"
            )
        if answer.schema_type != "AVRO":
            raise EventError("is not an Avro schema")
        return answer


def _refusal(cause: str) -> Callable[[bytes], Decoded]:
    """Is cached like a reader, so that a run of such messages asks the registry once."""

    def refuse(_: bytes) -> Any:
        raise EventError(cause)

    return refuse


def _made_lenient(schema: dict[str, Any]) -> dict[str, Any]:
    """Connect's types hold more than Avro's: a negative scale, an infinite date, the time 24:00."""
    is_connects = str(schema.get("connect.name")).startswith("org.apache.kafka.connect.data.")
    if "logicalType" in schema and (is_connects or schema["logicalType"] == "decimal"):
        return schema | {"logicalType": _LENIENT, _LENIENT: schema["logicalType"]}
    return schema


def _read_leniently(value: Any, schema: Any, _: Any) -> Any:
    if schema[_LENIENT] == "decimal":
        return logical_types.decimal(value, schema.get("scale", 0))
    with suppress(OverflowError, ValueError):
        return LOGICAL_READERS[f"{schema['type']}-{schema[_LENIENT]}"](value, schema, None)
    convert = logical_types.for_name(schema["connect.name"], {})
    return convert(value) if convert else value


LOGICAL_READERS.update({f"{kind}-{_LENIENT}": _read_leniently for kind in ("int", "long", "bytes", "fixed")})


def _columns(schema: Any, named: dict[str, Any]) -> dict[str, Column]:
    """Those of a change event's row, or else the record's own."""

    def definition(kind: Any) -> dict[str, Any]:
        if isinstance(kind, list):
            kind = next((branch for branch in kind if branch != "null"), "null")
        return named.get(kind, {}) if isinstance(kind, str) else kind

    def fields_of(kind: Any) -> dict[str, Any]:
        return {field["name"]: field for field in definition(kind).get("fields", ())}

    fields = fields_of(schema)
    if "op" in fields and "after" in fields:
        fields = fields_of(fields["after"]["type"])
    return {
        name: Column(
            isinstance(field["type"], list) and "null" in field["type"],
            field.get("default"),
            definition(field["type"]).get("connect.name"),
        )
        for name, field in fields.items()
    }


def _converter(schema: Any, defined: dict[str, Convert | None]) -> Convert | None:
    if isinstance(schema, list):
        branches = [_converter(branch, defined) for branch in schema if branch != "null"]
        return branches[0] if len(branches) == 1 else None
    if isinstance(schema, str):
        if schema not in defined and schema not in fastavro.const.AVRO_TYPES:
            # Its messages could be nested deeply enough to overflow the decoder's stack.
            raise EventError("contains itself, which a row cannot")
        return defined.get(schema)
    if "logicalType" in schema:
        convert = None  # fastavro applies these itself.
    else:
        convert = logical_types.for_name(schema.get("connect.name"), schema.get("connect.parameters", {}))
    match schema["type"]:
        case "record":
            fields = {field["name"]: _converter(field["type"], defined) for field in schema["fields"]}
            convert = convert or logical_types.for_struct(fields)
        case "array":
            convert = logical_types.for_array(_converter(schema["items"], defined))
        case "map":
            _converter(schema["values"], defined)  # For the names that it defines.
    if "name" in schema:
        defined[fullname(schema)] = convert
    return convert
