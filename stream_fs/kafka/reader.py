"""Reads committed records from chosen places, outside any consumer group."""

import asyncio
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager

from aiokafka import AIOKafkaConsumer, ConsumerRecord, TopicPartition

from stream_fs.kafka.async_clients import TRANSACTION_SECONDS, consuming
from stream_fs.kafka.connection import Connection

_POLL_MS = 200
_MAX_RECORDS = 10_000
# Another writer's open transaction holds back the records behind it until it times out.
_PATIENCE_SECONDS = 2 * TRANSACTION_SECONDS


class Reader:
    """Reads one partition at a time.

    Raises OffsetOutOfRangeError where records have expired, but also where a deposed leader lacks them.
    """

    def __init__(self, consumer: AIOKafkaConsumer) -> None:
        self._consumer = consumer
        self._place: tuple[TopicPartition, int] | None = None

    async def bounds(self, partition: TopicPartition) -> tuple[int, int]:
        """The first offset kept, and the end of what can be read. A deposed leader's end is too early."""
        first = await self._consumer.beginning_offsets([partition])
        return first[partition], (await self._consumer.end_offsets([partition]))[partition]

    async def fetch(self, partition: TopicPartition, offset: int) -> tuple[list[ConsumerRecord], int]:
        """The records from there, if any come soon, and the next offset, past any transaction markers."""
        if self._place != (partition, offset):  # Seeking drops what was fetched ahead.
            if self._consumer.assignment() != {partition}:
                self._consumer.assign([partition])
            self._consumer.seek(partition, offset)
        self._place = None
        fetched = await self._consumer.getmany(timeout_ms=_POLL_MS, max_records=_MAX_RECORDS)
        self._place = partition, await self._consumer.position(partition)
        return fetched.get(partition, []), self._place[1]

    async def between(
        self, partition: TopicPartition, start: int, stop: int
    ) -> AsyncIterator[list[ConsumerRecord]]:
        """The records from `start` to just before `stop`, a fetch at a time."""
        while start < stop:
            async with asyncio.timeout(_PATIENCE_SECONDS):
                records, position = await self.fetch(partition, start)
                while position == start:
                    records, position = await self.fetch(partition, start)
            start = position
            if records := records if position <= stop else [r for r in records if r.offset < stop]:
                yield records

    async def latest(self, partition: TopicPartition, stop: int) -> dict[bytes, bytes]:
        """What compaction would leave of the records before `stop`, in their order."""
        standing: dict[bytes, bytes] = {}
        async for records in self.between(partition, (await self.bounds(partition))[0], stop):
            for record in records:
                standing.pop(record.key, None)
                if record.key and record.value is not None:
                    standing[record.key] = record.value
        return standing

    async def newest(
        self,
        partition: TopicPartition,
        key: bytes | None = None,
        before: int | None = None,
        unless: Callable[[bytes | None], object] = lambda key: False,
    ) -> ConsumerRecord | None:
        """The last record, or the last with this key. `unless` tells which keys to pass over."""
        first, end = await self.bounds(partition)
        stop = end if before is None else before
        span = 16
        while stop > first:
            start, found = max(first, stop - span), None
            async for records in self.between(partition, start, stop):
                found = next(
                    (r for r in reversed(records) if key in (None, r.key) and not unless(r.key)), found
                )
            if found:
                return found
            stop, span = start, span * 8
        return None


@asynccontextmanager
async def reading(connection: Connection) -> AsyncIterator[Reader]:
    async with consuming(connection, fetch_max_wait_ms=_POLL_MS, max_partition_fetch_bytes=2**21) as consumer:
        yield Reader(consumer)
