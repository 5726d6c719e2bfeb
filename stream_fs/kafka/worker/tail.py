"""Feeds the page from the topics, so that it shows every worker's datasets. Reads only while viewed."""

import asyncio
import time
from contextlib import suppress

from aiokafka import AIOKafkaConsumer, ConsumerRecord, TopicPartition
from aiokafka.errors import KafkaError, OffsetOutOfRangeError

from stream_fs.errors import BrokerError
from stream_fs.kafka.async_clients import consuming
from stream_fs.kafka.connection import Connection
from stream_fs.kafka.dead_letters import explain
from stream_fs.kafka.records import update_in
from stream_fs.kafka.topics import DEAD_LETTERS, REDUCTS, ensure_topics
from stream_fs.page import History

_IDLE_SECONDS = 60
_FIRST_VIEW_SECONDS = 2
_RETRY_SECONDS = 1
_RECENT_LETTERS = 200


class Tail:
    def __init__(self, connection: Connection) -> None:
        self.history = History()
        self._connection = connection
        self._positions: dict[TopicPartition, int] = {}
        self._topic_ids: dict[str, str | None] = {}
        self._task: asyncio.Task[None] | None = None
        self._caught_up = asyncio.Event()
        self._viewed = 0.0

    async def note_view(self) -> None:
        self._viewed = time.monotonic()
        if self._task is None or self._task.done():
            self._caught_up.clear()
            self._task = asyncio.create_task(self._follow())
            with suppress(TimeoutError):
                await asyncio.wait_for(self._caught_up.wait(), _FIRST_VIEW_SECONDS)

    async def _follow(self) -> None:
        # The page goes on showing what it has, and the next view tries again.
        with suppress(BrokerError, KafkaError, OSError):
            async with consuming(self._connection) as consumer:
                ends = await self._assign(consumer)
                while time.monotonic() - self._viewed < _IDLE_SECONDS:
                    try:
                        fetched = await consumer.getmany(timeout_ms=200, max_records=500)
                    except OffsetOutOfRangeError:
                        await asyncio.sleep(_RETRY_SECONDS)
                        ends = await self._assign(consumer)
                        continue
                    for records in fetched.values():
                        for record in records:
                            self._show(record)
                    self._positions = {partition: await consumer.position(partition) for partition in ends}
                    if all(self._positions[partition] >= end for partition, end in ends.items()):
                        self._caught_up.set()
                    await asyncio.sleep(0.005)  # A long history must not crowd out the events.

    async def _assign(self, consumer: AIOKafkaConsumer) -> dict[TopicPartition, int]:
        """Skips what has expired, and goes back only in a new topic. A deposed leader's end is too early."""
        topics = await asyncio.to_thread(ensure_topics, self._connection, [REDUCTS, DEAD_LETTERS])
        partitions = {
            TopicPartition(topic.name, n): topic for topic in topics.values() for n in range(topic.partitions)
        }
        if is_reassigned := consumer.assignment() != partitions.keys():
            consumer.assign(list(partitions))
        starts = await consumer.beginning_offsets(list(partitions))
        ends = await consumer.end_offsets(list(partitions))
        for partition, topic in partitions.items():
            position = self._positions.get(partition, 0)
            is_new = (
                topic.replaces(self._topic_ids.get(topic.name)) if topic.id else position > ends[partition]
            )
            recent = ends[partition] - _RECENT_LETTERS if topic is topics[DEAD_LETTERS] else 0
            self._positions[partition] = start = max(starts[partition], recent, 0 if is_new else position)
            # Seeking drops what was fetched, so one partition's deposed leader would hold up the others.
            if is_reassigned or start != position:
                consumer.seek(partition, start)
        self._topic_ids = {topic.name: topic.id for topic in topics.values()}
        return dict(ends)

    def _show(self, record: ConsumerRecord) -> None:
        if record.topic == self._connection.topic(DEAD_LETTERS):
            facts = explain(record)
            where = f"{facts.get('topic')}, partition {facts.get('partition')}, offset {facts.get('offset')}"
            self.history.reject(facts.get("dataset"), facts.get("cause", "no cause is given"), where)
        elif record.value:
            with suppress(BrokerError):
                self.history.record(update_in(record))
