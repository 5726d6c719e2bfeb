"""Reads many partitions as one stream, in the order of their timestamps.

Kafka hands out a backlog one partition at a time. Taken like that, a week of labels could overtake
their rows and overflow the buffer, and an old delete could hit a row that was added again since.
"""

import heapq
import time
from collections import deque
from collections.abc import Sequence

from aiokafka import AIOKafkaConsumer, ConsumerRecord, TopicPartition

from stream_fs.bridge.progress import Message

_IDLE_MS = 200
_AWAITING_MS = 20
_MAX_MESSAGES = 5_000
_MAX_BYTES = 16 * 2**20
# How long a partition that is behind, yet yields nothing, may hold up the others.
_PATIENCE_SECONDS = 5


class Merge:
    """`partitions` come in the order that breaks ties."""

    def __init__(self, consumer: AIOKafkaConsumer, partitions: Sequence[TopicPartition]) -> None:
        self._consumer = consumer
        self._queues: dict[TopicPartition, deque[ConsumerRecord]] = {key: deque() for key in partitions}
        self._awaited_since: dict[TopicPartition, float] = {}
        self._fetched_at: dict[TopicPartition, int] = {}
        self._several_topics = len({partition.topic for partition in partitions}) > 1
        consumer.assign(partitions)

    async def seek(self, partition: TopicPartition, offset: int | None) -> None:
        if offset is None:
            offset = (await self._consumer.beginning_offsets([partition]))[partition]
        self._queues[partition].clear()
        self._consumer.seek(partition, offset)

    async def drained(self) -> dict[TopicPartition, int]:
        """The next offset, past any transaction markers, of each partition with no message queued."""
        return {key: await self._consumer.position(key) for key, queue in self._queues.items() if not queue}

    async def next(self) -> list[Message]:
        """The next messages, or none after a short wait."""
        consumer = self._consumer
        queued = [partition for partition, queue in self._queues.items() if queue]
        consumer.pause(*queued)
        consumer.resume(*self._queues.keys() - set(queued))
        wait = _AWAITING_MS if self._awaited_since else 0 if queued else _IDLE_MS
        for partition, records in (await consumer.getmany(timeout_ms=wait)).items():
            self._queues[partition] += records
            self._fetched_at[partition] = consumer.last_poll_timestamp(partition)
        behind = await self._behind()

        now, since = time.monotonic(), self._awaited_since
        self._awaited_since = {key: since.get(key, now) for key in behind if not self._queues[key]}
        if any(now - start < _PATIENCE_SECONDS for start in self._awaited_since.values()):
            return []
        return self._take(behind)

    async def _behind(self) -> set[TopicPartition]:
        """The partitions that may hold an older message than one that is queued."""
        consumer, behind = self._consumer, set()
        newest = max((self._fetched_at[key] for key, queue in self._queues.items() if queue), default=0)
        for partition in self._queues:
            end = consumer.last_stable_offset(partition)
            if end is None or await consumer.position(partition) < end:
                behind.add(partition)
            # Within one topic a row keeps to its partition, so only a backlog is worth waiting for.
            if end is not None and self._several_topics and consumer.last_poll_timestamp(partition) < newest:
                behind.add(partition)
        return behind

    def _take(self, behind: set[TopicPartition]) -> list[Message]:
        """Stops where a partition's queue runs out before its backlog does."""
        heads = [
            (queue[0].timestamp, rank, key) for rank, (key, queue) in enumerate(self._queues.items()) if queue
        ]
        heapq.heapify(heads)
        messages: list[Message] = []
        size = 0
        while heads and len(messages) < _MAX_MESSAGES and size < _MAX_BYTES:
            _, rank, partition = heapq.heappop(heads)
            queue = self._queues[partition]
            record = queue.popleft()
            messages.append(Message.of(record))
            size += len(record.value or b"")
            if queue:
                heapq.heappush(heads, (queue[0].timestamp, rank, partition))
            elif partition in behind:
                break
        return messages
