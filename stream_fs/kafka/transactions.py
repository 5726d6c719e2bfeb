"""Writes records and input offsets all at once or not at all."""

import asyncio
from collections.abc import AsyncIterator, Iterable, Mapping, Sequence
from contextlib import asynccontextmanager
from typing import NamedTuple

from aiokafka import AIOKafkaProducer, TopicPartition
from aiokafka.errors import IllegalOperation

from stream_fs.errors import UnreachableError
from stream_fs.kafka.async_clients import TRANSACTION_SECONDS

_PROBE_KEY = b"stream-fs probe"


class Output(NamedTuple):
    """A record to write. A value of None is a tombstone."""

    topic: str
    partition: int
    key: bytes | None
    value: bytes | None
    headers: Sequence[tuple[str, bytes]] = ()


class Transactions:
    """After any failure the last commit's fate is unknown: fence anew, and read what was stored."""

    def __init__(self, producer: AIOKafkaProducer, group: str) -> None:
        self._producer, self._group = producer, group
        self.is_open = False

    async def commit(
        self, outputs: Iterable[Output], offsets: Mapping[TopicPartition, int] | None = None
    ) -> list[int]:
        """Returns the offset of each output."""
        async with self._transaction() as producer:
            receipts = [await self._send(output) for output in outputs]
            if offsets:
                await producer.send_offsets_to_transaction(dict(offsets), self._group)
            # aiokafka would commit even if the broker had refused one of the records.
            stored = await asyncio.gather(*receipts)
            await producer.commit_transaction()
        return [record.offset for record in stored]

    async def end_of(
        self, partition: TopicPartition, key: bytes | None = _PROBE_KEY, value: bytes | None = None
    ) -> int:
        """An offset past all that was ever committed there, found by writing a record and aborting it.

        A deposed leader still tells its own, older end. But it cannot get a write acknowledged.
        """
        async with self._transaction() as producer:
            stored = await (await self._send(Output(partition.topic, partition.partition, key, value)))
            await producer.abort_transaction()
        return int(stored.offset)

    async def _send(self, output: Output) -> asyncio.Future:
        topic, partition, key, value, headers = output
        return await self._producer.send(topic, value, key, partition, headers=list(headers))

    @asynccontextmanager
    async def _transaction(self) -> AsyncIterator[AIOKafkaProducer]:
        self.is_open = True
        try:
            async with asyncio.timeout(TRANSACTION_SECONDS):
                await self._producer.begin_transaction()
                yield self._producer
        except (IllegalOperation, AssertionError) as error:
            # These are how aiokafka tells of a failure that its sender met between two of our calls.
            cause = self._producer._txn_manager.wait_for_transaction_end()
            if cause and cause.done() and cause.exception():
                raise cause.exception() from None
            raise UnreachableError(f"the transaction was cut short: {error}") from None
        self.is_open = False
