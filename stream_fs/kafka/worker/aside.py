"""What is kept of a dataset that is set aside: its last sound state, and its events since.

Both lie in the snapshots topic, so they take no memory and outlast the events' retention.
"""

from typing import Any

import msgspec
from aiokafka import ConsumerRecord
from msgspec import Struct

from stream_fs.kafka.chunks import Manifest
from stream_fs.kafka.records import timestamp_of
from stream_fs.kafka.worker.journal import Journal, Snapshot
from stream_fs.limits import Limits

#: The most bytes of kept events that are in memory at once, but for the last event.
PART_BYTES = 4 * 2**20
# What a record takes in memory beside its key and value.
_RECORD_BYTES = 250


class Aside(Struct, kw_only=True):
    cause: str
    #: The snapshot that holds its last sound state. None if it began later, under these defaults and limits.
    base: Snapshot | None
    defaults: dict[str, Any]
    limits: Limits
    #: Its events since then, how many they are, and how many of them have had their results published.
    parts: list[Manifest] = []
    stored: int = 0
    published: int = 0
    is_resumed: bool = False

    @property
    def files(self) -> list[Manifest]:
        return [*self.parts, self.base.chunks] if self.base else self.parts


class Kept(Struct, array_like=True):
    """An event's record, with what a dead letter would need of it."""

    topic: str
    partition: int
    offset: int
    key: bytes | None
    value: bytes
    seconds: float | None


class PartWriter:
    """Adds events to the datasets that are set aside."""

    def __init__(self, journal: Journal, asides: dict[str, Aside]) -> None:
        self._journal, self._asides = journal, asides
        self._held: dict[str, list[Kept]] = {}
        self._bytes = 0

    async def add(self, name: str, record: ConsumerRecord, *, is_published: bool) -> None:
        place = record.topic, record.partition, record.offset
        self._held.setdefault(name, []).append(Kept(*place, record.key, record.value, timestamp_of(record)))
        self._asides[name].stored += 1
        self._asides[name].published += is_published
        self._bytes += len(record.key or b"") + len(record.value) + _RECORD_BYTES
        if self._bytes >= PART_BYTES:
            await self.flush()

    async def flush(self) -> None:
        while self._held:
            name, events = self._held.popitem()
            self._asides[name].parts.append(await self._write(msgspec.msgpack.encode(events)))
        self._bytes = 0

    async def _write(self, part: bytes) -> Manifest:
        return await self._journal.write_file(lambda file: file.write(part))


async def read_part(journal: Journal, part: Manifest) -> list[Kept]:
    # It is decoded only once its checksum has been seen.
    return msgspec.msgpack.decode(await journal.read_file(part, lambda file: file.read()), type=list[Kept])
