"""Reads what the workers have committed, with kafka-python, for programs that have no event loop."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from typing import Any

from kafka import KafkaConsumer, OffsetAndMetadata, TopicPartition
from kafka.cluster import ClusterMetadata
from kafka.consumer.fetcher import Fetcher
from kafka.errors import KafkaError, KafkaTimeoutError

from stream_fs.errors import BrokerError
from stream_fs.kafka.connection import Connection
from stream_fs.kafka.leaders import ignore_deposed_leaders
from stream_fs.kafka.markers import allow_empty_markers
from stream_fs.kafka.topics import ensure_topics

_POLL_MS = 200
_FIRST_SPAN = 256

allow_empty_markers(Fetcher.PartitionRecords, StopIteration)


class Subscription:
    def __init__(self, consumer: KafkaConsumer, partitions: list[TopicPartition]) -> None:
        self._consumer, self._partitions = consumer, partitions

    def polls(self, dataset: str | None = None, *, follow: bool) -> Iterator[list[Any]]:
        """The records of each poll, which may be none. Without `follow`, stops at the present end."""
        ends = {} if follow else self._consumer.end_offsets(self._partitions)
        while follow or self._is_before(ends):
            yield [record for record in self._poll() if dataset is None or record.key == dataset.encode()]

    def backwards(self) -> Iterator[dict[bytes, Any]]:
        """Each key's last record in ever longer stretches of the topic, the newest stretch first."""
        consumer, span = self._consumer, _FIRST_SPAN
        firsts, stops = consumer.beginning_offsets(self._partitions), consumer.end_offsets(self._partitions)
        while stops := {partition: stop for partition, stop in stops.items() if stop > firsts[partition]}:
            starts = {partition: max(firsts[partition], stop - span) for partition, stop in stops.items()}
            consumer.pause(*(partition for partition in self._partitions if partition not in stops))
            for partition, start in starts.items():
                consumer.seek(partition, start)
            newest: dict[bytes, Any] = {}
            while self._is_before(stops):
                for record in self._poll():
                    if record.offset < stops.get(TopicPartition(record.topic, record.partition), 0):
                        newest[record.key] = record
            yield newest
            stops, span = starts, span * 8

    def skip_history(self) -> None:
        """In the partitions where the group has no place yet."""
        new = [partition for partition in self._partitions if self._consumer.committed(partition) is None]
        for partition, end in self._consumer.end_offsets(new).items():
            self._consumer.seek(partition, end)
            self._consumer.commit({partition: OffsetAndMetadata(end, "", -1)})

    def mark_done(self, record: Any = None) -> None:
        """Stores the group's place: past this record, or past all that have been polled."""
        offsets = None
        if record is not None:
            offsets = {
                TopicPartition(record.topic, record.partition): OffsetAndMetadata(record.offset + 1, "", -1)
            }
        with suppress(KafkaTimeoutError):  # Kafka is away, and a later call makes up for this one.
            self._consumer.commit(offsets)

    def _poll(self) -> list[Any]:
        fetched = self._consumer.poll(timeout_ms=_POLL_MS).values()
        return [record for records in fetched for record in records if record.value]

    def _is_before(self, ends: Mapping[TopicPartition, int]) -> bool:
        positions = ((self._consumer.position(partition), end) for partition, end in ends.items())
        return any(position is None or position < end for position, end in positions)


@contextmanager
def subscribed(
    connection: Connection, kinds: Sequence[str], group: str | None = None
) -> Iterator[Subscription]:
    """Starts at the group's place, or else at the oldest record kept."""
    topics = ensure_topics(connection, kinds).values()
    partitions = [
        TopicPartition(topic.name, number) for topic in topics for number in range(topic.partitions)
    ]
    consumer = KafkaConsumer(
        **connection.client_options(),
        group_id=group,
        isolation_level="read_committed",
        auto_offset_reset="earliest",
        enable_auto_commit=False,
        reconnect_backoff_max_ms=1000,
    )
    try:
        create_no_topics(consumer._cluster)
        ignore_deposed_leaders(consumer._cluster)
        consumer.assign(partitions)
        yield Subscription(consumer, partitions)
    except KafkaError as error:
        raise BrokerError(f"cannot read {' and '.join(topic.name for topic in topics)}: {error}") from None
    finally:
        consumer.close()


def create_no_topics(cluster: ClusterMetadata) -> None:
    """kafka-python does not pass this option on. A deleted topic would come back misconfigured."""
    cluster.config["allow_auto_create_topics"] = False
