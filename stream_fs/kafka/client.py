"""Sends events to the workers, and reads their updates and alerts."""

from collections.abc import Iterable, Iterator, Mapping
from functools import cached_property
from typing import Any, NamedTuple, Self

import msgspec
from kafka import KafkaProducer
from kafka.errors import KafkaError, KafkaTimeoutError

from stream_fs.errors import BrokerError, EventError, UnknownDatasetError
from stream_fs.kafka import topics
from stream_fs.kafka.connection import Connection
from stream_fs.kafka.records import alert_in, update_in
from stream_fs.kafka.subscription import create_no_topics, subscribed
from stream_fs.messages.alerts import Alert
from stream_fs.messages.codec import Encoding, decode, encode
from stream_fs.messages.events import Resume
from stream_fs.messages.updates import Update
from stream_fs.text import listed, quoted

# kafka-python buffers without bound, so sending waits for the broker at these marks.
_PENDING_MESSAGES = 20_000
_PENDING_BYTES = 16 * 2**20

Sendable = Mapping[str, Any] | msgspec.Struct | bytes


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

    def resume(self, dataset: str) -> None:
        """Has the workers apply the kept events of a dataset that they have set aside."""
        self.send(Resume(), dataset)
        self.flush()

    def updates(self, dataset: str | None = None, *, follow: bool = True) -> Iterator[Update]:
        """Committed updates, from the oldest one kept. Without `follow`, stops at the topic's present end."""
        yield from map(update_in, self._records(topics.REDUCTS, dataset, follow))

    def alerts(self, dataset: str | None = None, *, follow: bool = True) -> Iterator[Alert]:
        """Committed alerts, as `updates` gives updates."""
        yield from map(alert_in, self._records(topics.ALERTS, dataset, follow))

    def latest(self, dataset: str = "default") -> Update:
        """The newest update. Raises `UnknownDatasetError` if there is none, or the dataset was dropped."""
        newest: dict[bytes, Any] = {}
        with subscribed(self.connection, [topics.REDUCTS]) as subscription:
            for older in subscription.backwards():
                newest = older | newest
                if (record := newest.get(dataset.encode())) and (
                    last := update_in(record)
                ).reason != "dropped":
                    return last
        names = sorted(last.dataset for last in map(update_in, newest.values()) if last.reason != "dropped")
        others = f"the datasets are {listed(names, 50)}" if names else "there are no others"
        raise UnknownDatasetError(f"dataset {quoted(dataset)} has no update, or was dropped; {others}")

    def _records(self, kind: str, dataset: str | None, follow: bool) -> Iterator[Any]:
        with subscribed(self.connection, [kind]) as subscription:
            for records in subscription.polls(dataset, follow=follow):
                yield from records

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
        create_no_topics(producer._metadata)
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
