"""Sends events to the workers, and reads their updates."""

from collections.abc import Iterable, Iterator, Mapping
from functools import cached_property
from typing import Any, NamedTuple, Self

import msgspec
from kafka import KafkaConsumer, KafkaProducer, TopicPartition
from kafka.cluster import ClusterMetadata
from kafka.consumer.fetcher import Fetcher
from kafka.errors import KafkaError, KafkaTimeoutError

from stream_fs.errors import BrokerError, EventError
from stream_fs.kafka import topics
from stream_fs.kafka.connection import Connection
from stream_fs.kafka.leaders import ignore_deposed_leaders
from stream_fs.kafka.markers import allow_empty_markers
from stream_fs.kafka.records import update_in
from stream_fs.messages.codec import Encoding, decode, encode
from stream_fs.messages.updates import Update

# kafka-python buffers without bound, so sending waits for the broker at these marks.
_PENDING_MESSAGES = 20_000
_PENDING_BYTES = 16 * 2**20

Sendable = Mapping[str, Any] | msgspec.Struct | bytes

allow_empty_markers(Fetcher.PartitionRecords, StopIteration)


class Failure(NamedTuple):
    """A message that the broker did not accept. `position` counts this client's messages from 0."""

    position: int
    dataset: str
    cause: str


class DeliveryError(BrokerError):
    """`failures` lists each message that the broker did not accept. Every other one sent so far is stored."""

    def __init__(self, failures: list[Failure]) -> None:
        first = failures[0]
        super().__init__(
            f"Kafka did not accept {len(failures):,} of the messages, "
            f"first number {first.position + 1:,} for dataset {first.dataset!r}: {first.cause}"
        )
        self.failures = failures


class _Addressed(msgspec.Struct):
    dataset: str | None = None


def _named_dataset(message: bytes) -> str | None:
    try:
        return decode(message, _Addressed).dataset
    except ValueError, RecursionError:
        return None  # The worker explains what is wrong with it, in a dead letter.


class Client:
    """Takes a `Connection`, or its fields: `Client("kafka:9092", prefix="loans", tls=True)`.

    Use it in a `with` block, or call `close`: only then is every event known to be stored.
    """

    def __init__(
        self, brokers: str | Connection = Connection.brokers, *, encoding: Encoding = "msgpack", **fields: Any
    ) -> None:
        self.connection = brokers if isinstance(brokers, Connection) else Connection(brokers, **fields)
        self.encoding = encoding
        self.sent = 0
        self._pending: list[tuple[int, str, Any]] = []
        self._pending_bytes = 0
        self._failures: list[Failure] = []

    def send(self, events: Sendable | Iterable[Sendable], dataset: str = "default") -> None:
        """Queues one event or many, each a map or already encoded. An event's own `dataset` comes first."""
        for event in [events] if isinstance(events, Mapping | msgspec.Struct | bytes) else events:
            message = event if isinstance(event, bytes) else self._encode(event)
            self._queue(_named_dataset(message) or dataset, message)

    def flush(self) -> None:
        """Waits for the broker, and raises `DeliveryError` if it did not accept every message."""
        self._settle()
        failures, self._failures = sorted(self._failures), []
        if failures:
            raise DeliveryError(failures)

    def close(self) -> None:
        try:
            self.flush()
        finally:
            if producer := self.__dict__.pop("_producer", None):
                producer.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def updates(self, dataset: str | None = None, *, follow: bool = True) -> Iterator[Update]:
        """Committed updates, from the oldest one kept. Without `follow`, stops at the topic's present end."""
        topic = topics.ensure_topics(self.connection, [topics.REDUCTS])[topics.REDUCTS]
        partitions = [TopicPartition(topic.name, number) for number in range(topic.partitions)]
        consumer = KafkaConsumer(
            **self.connection.client_options(),
            isolation_level="read_committed",
            auto_offset_reset="earliest",
            enable_auto_commit=False,
            reconnect_backoff_max_ms=1000,
        )
        try:
            _create_no_topics(consumer._cluster)
            ignore_deposed_leaders(consumer._cluster)
            consumer.assign(partitions)
            ends = {} if follow else consumer.end_offsets(partitions)
            while follow or any(_is_before(consumer, partition, end) for partition, end in ends.items()):
                for records in consumer.poll(timeout_ms=200).values():
                    for record in records:
                        if record.value and (dataset is None or record.key == dataset.encode()):
                            yield update_in(record)
        except KafkaError as error:
            raise BrokerError(f"cannot read {topic.name}: {error}") from None
        finally:
            consumer.close()

    @cached_property
    def _events(self) -> topics.Topic:
        return topics.ensure_topics(self.connection, [topics.EVENTS])[topics.EVENTS]

    @cached_property
    def _homes(self) -> int:
        return topics.count_homes(self.connection, self._events)

    @cached_property
    def _producer(self) -> KafkaProducer:
        producer = KafkaProducer(
            **self.connection.client_options(),
            enable_idempotence=True,
            linger_ms=5,
            batch_size=min(2**18, self._events.room),
            max_request_size=2 * self._events.room,
            delivery_timeout_ms=int(self.connection.timeout * 4000),
            reconnect_backoff_max_ms=1000,
            metrics_enabled=False,
        )
        _create_no_topics(producer._metadata)
        return producer

    def _encode(self, event: Sendable) -> bytes:
        try:
            return encode(event, self.encoding)
        except (AttributeError, TypeError, OverflowError, ValueError, RecursionError) as error:
            raise EventError(f"event {self.sent + 1:,} cannot be encoded: {error}") from None

    def _queue(self, dataset: str, message: bytes) -> None:
        key, topic = dataset.encode(), self._events
        if len(key) + len(message) > topic.room:
            cause = f"it has {len(message):,} bytes, and {topic.name} takes {topic.room:,}"
            self._failures.append(Failure(self.sent, dataset, cause))
        else:
            home = topics.home_partition(dataset, self._homes)
            try:
                receipt = self._producer.send(topic.name, message, key, partition=home)
            except KafkaError as error:
                raise BrokerError(f"cannot send message {self.sent + 1:,} to {topic.name}: {error}") from None
            self._pending.append((self.sent, dataset, receipt))
            self._pending_bytes += len(message)
        self.sent += 1
        is_full = len(self._pending) >= _PENDING_MESSAGES or self._pending_bytes >= _PENDING_BYTES
        if is_full and self._settle():
            self.flush()  # The broker has gone, and each further batch would wait as long in vain.

    def _settle(self) -> bool:
        """Waits for each pending message's fate, and tells whether any timed out."""
        if self._pending:
            self._producer.flush()
        timed_out = False
        for position, dataset, receipt in self._pending:
            try:
                receipt.get()
            except KafkaError as error:
                self._failures.append(Failure(position, dataset, str(error)))
                timed_out |= isinstance(error, KafkaTimeoutError)
        self._pending, self._pending_bytes = [], 0
        return timed_out


def _create_no_topics(cluster: ClusterMetadata) -> None:
    """kafka-python does not pass this option on. A deleted topic would come back misconfigured."""
    cluster.config["allow_auto_create_topics"] = False


def _is_before(consumer: KafkaConsumer, partition: TopicPartition, end: int) -> bool:
    position = consumer.position(partition)
    return position is None or position < end
