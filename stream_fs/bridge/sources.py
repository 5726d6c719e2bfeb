"""Tells when a source topic may no longer hold a message that the bridge has not read.

Retention moves a partition's start, which shows. Compaction does not: a delete and its tombstone just leave
a gap. But a tombstone is kept for `delete.retention.ms`, so a gap is harmless if all that was written that
long ago had been read.
"""

import math
import time

import msgspec
from aiokafka import AIOKafkaConsumer, TopicPartition
from msgspec import Struct, field

from stream_fs.bridge.plan import BridgeError
from stream_fs.bridge.progress import Progress
from stream_fs.kafka.topics import Topic

KEY = b"topics"
# Kafka's default, for a topic whose settings are hidden from this user.
_TOMBSTONE_MS = 86_400_000
# An idle bridge stores its time this often in a tombstone's life, so that a restart has nearly all of it.
_STORES_PER_LIFE = 20


class _Source(Struct):
    id: str | None
    read_until: dict[int, float] = field(default_factory=dict)
    """By partition, a time such that every message written before it has been read."""


class _Stored(Struct):
    sources: dict[str, _Source]
    format: int = 1


def _lost(cause: str) -> BridgeError:
    return BridgeError(f"{cause}; --start-over clears the dataset and reads what is left")


class Sources:
    def __init__(self, topics: list[Topic], consumer: AIOKafkaConsumer, progress: Progress) -> None:
        self._topics = {topic.name: topic for topic in topics}
        self._consumer, self._progress = consumer, progress
        self._sources = {topic.name: _Source(topic.id) for topic in topics}
        self.partitions = [TopicPartition(topic.name, n) for topic in topics for n in range(topic.partitions)]
        self._offsets: dict[TopicPartition, int] = {}
        # Where a partition ended at some time. Once the bridge gets there, it has read until then.
        self._goals: dict[TopicPartition, tuple[int, float]] = {}
        self._stored_at = 0.0

    async def resume(self, record: bytes | None, last_commit: float) -> dict[TopicPartition, int]:
        """Where to read each partition from. `last_commit` stands in for a time that was not stored."""
        known = msgspec.msgpack.decode(record, type=_Stored).sources if record else {}
        firsts = await self._consumer.beginning_offsets(self.partitions)
        ends = await self._consumer.end_offsets(self.partitions)
        for partition in self.partitions:
            name, number = partition
            offset, source = self._progress.cursor(*partition).next, known.get(name, _Source(None))
            if offset is None:
                offset, read_until = firsts[partition], time.time()
            elif self._topics[name].replaces(source.id) or (not source.id and offset > ends[partition]):
                raise _lost(f"{name} was deleted and made again")
            elif offset < firsts[partition]:
                raise _lost(f"messages of {name} expired before the bridge read them")
            else:
                read_until = source.read_until.get(number, last_commit)
            self._offsets[partition], self._sources[name].read_until[number] = offset, read_until
        return dict(self._offsets)

    def advance(self, counts: dict[TopicPartition, int]) -> None:
        """Follows the cursors, which have moved on by that many messages of each partition."""
        for partition, before in self._offsets.items():
            name, number = partition
            read_until, after = self._sources[name].read_until, self._progress.cursor(*partition).next
            self._offsets[partition] = after = before if after is None else after
            is_late = time.time() - read_until[number] > self._tombstone_seconds(name)
            if is_late and after - before > counts.get(partition, 0):
                raise _lost(
                    f"{name} may have been compacted while the bridge was further behind than its "
                    "delete.retention.ms, so deletes may have expired unread"
                )
            end, moment = self._goals.get(partition, (0, 0.0))
            if after >= end:
                read_until[number] = max(read_until[number], moment)
                if (end := self._consumer.last_stable_offset(partition)) is not None:
                    self._goals[partition] = end, self._consumer.last_poll_timestamp(partition) / 1000

    def is_due(self) -> bool:
        life = min(map(self._tombstone_seconds, self._topics))
        return time.monotonic() - self._stored_at > life / _STORES_PER_LIFE

    def record(self) -> bytes:
        self._stored_at = time.monotonic()
        return msgspec.msgpack.encode(_Stored(self._sources))

    def _tombstone_seconds(self, name: str) -> float:
        config = self._topics[name].config
        if "compact" not in config.get("cleanup.policy", "compact"):
            return math.inf
        return int(config.get("delete.retention.ms", _TOMBSTONE_MS)) / 1000
