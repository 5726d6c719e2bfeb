"""The topics, their settings, and which partition is a dataset's home."""

from collections.abc import Mapping, Sequence
from functools import lru_cache, partial
from typing import Any, NamedTuple

from kafka import KafkaAdminClient
from kafka.admin import ConfigResource
from kafka.errors import UnknownTopicOrPartitionError
from kafka.partitioner import murmur2

from stream_fs.kafka.admin import administer, patiently
from stream_fs.kafka.connection import Connection
from stream_fs.kafka.creation import create_topic

EVENTS = "events"
REDUCTS = "reducts"
ALERTS = "alerts"
DEAD_LETTERS = "dead-letters"
SNAPSHOTS = "snapshots"
CHECKPOINTS = "checkpoints"
WRITERS = "writers"

DEFAULT_PARTITIONS = 6
MAX_RECORD_BYTES = 8 * 2**20
# What a batch adds to its one record's key, value and headers, with room to spare.
_BATCH_OVERHEAD = 256
_HOUR_MS = 3_600_000

_LARGE = {"max.message.bytes": MAX_RECORD_BYTES}
# Kafka never compacts the open segment, so segments must close even when little is written.
STATE_CONFIG = {"cleanup.policy": "compact", "segment.ms": _HOUR_MS, "segment.bytes": 64 * 2**20}
_CONFIGS: dict[str, dict[str, object]] = {
    EVENTS: {"cleanup.policy": "delete", **_LARGE},
    REDUCTS: {"cleanup.policy": "compact", "min.compaction.lag.ms": 7 * 24 * _HOUR_MS, **_LARGE},
    ALERTS: {"cleanup.policy": "delete", "retention.ms": 365 * 24 * _HOUR_MS, **_LARGE},
    DEAD_LETTERS: {"cleanup.policy": "delete", "retention.ms": 30 * 24 * _HOUR_MS, **_LARGE},
    SNAPSHOTS: STATE_CONFIG,
    CHECKPOINTS: STATE_CONFIG,
}
#: A worker goes on without the alerts, as ACLs that were written for the other topics may not cover them.
NEEDED = (EVENTS, REDUCTS, DEAD_LETTERS, SNAPSHOTS, CHECKPOINTS)


class Topic(NamedTuple):
    """A topic as the broker has it, which may differ from how it would have been created."""

    name: str
    partitions: int
    config: dict[str, str]  # Empty if this user may not see it.
    id: str | None = None  # A topic that is deleted and made again gets another.
    replicas: int = 1
    own_settings: frozenset[str] = frozenset()  # The rest are the broker's defaults.
    operations: frozenset[str] = frozenset()  # Those that this user may do, if the broker tells.

    @property
    def room(self) -> int:
        """The most bytes that one record's key, value and headers may take."""
        return int(self.config.get("max.message.bytes", 2**20)) - _BATCH_OVERHEAD

    def allows(self, operation: str) -> bool:
        return not self.operations or operation in self.operations

    def replaces(self, known_id: str | None) -> bool:
        return bool(known_id and self.id and known_id != self.id)


@lru_cache(maxsize=2**15)
def home_partition(dataset: str, homes: int) -> int:
    """Where Java's partitioner puts this key in a topic of `homes` partitions."""
    return int(murmur2(dataset.encode()) & 0x7FFFFFFF) % homes


def count_homes(connection: Connection, events: Topic) -> int:
    """Homes stay put when the events topic grows. Sending straight to them spares the workers a hop."""
    with administer(connection) as admin:
        return min(
            count_partitions(admin, connection.topic(CHECKPOINTS)) or events.partitions, events.partitions
        )


def layouts(admin: KafkaAdminClient, names: Sequence[str]) -> dict[str, dict[str, Any]]:
    """Of those topics that exist, and that this user may see."""
    described = patiently(admin, partial(admin.describe_topics, names))
    return {layout["name"]: layout for layout in described if layout["partitions"]}


def id_in(layout: Mapping[str, Any]) -> str | None:
    return str(layout["topic_id"]) if layout.get("topic_id") else None  # Kafka has had them since 2.8.


def count_partitions(admin: KafkaAdminClient, name: str) -> int | None:
    """None if the topic is absent, or hidden from this user."""
    layout = layouts(admin, [name]).get(name)
    return len(layout["partitions"]) if layout else None


def ensure_topics(
    connection: Connection, kinds: Sequence[str] = NEEDED, partitions: int = DEFAULT_PARTITIONS
) -> dict[str, Topic]:
    """Creates those that are absent, with as many partitions as the events or the checkpoints have."""
    with administer(connection) as admin:
        counts = (count_partitions(admin, connection.topic(kind)) for kind in (EVENTS, CHECKPOINTS))
        count = next(filter(None, counts), partitions)
        return {kind: ensure_topic(admin, connection.topic(kind), count, _CONFIGS[kind]) for kind in kinds}


def ensure_topic(admin: KafkaAdminClient, name: str, partitions: int, config: Mapping[str, object]) -> Topic:
    if count_partitions(admin, name) is None:
        create_topic(admin, name, partitions, config)
    return describe_topic(admin, name)


def describe_topic(admin: KafkaAdminClient, name: str) -> Topic:
    """Each request may reach another broker, and one that has not yet heard of a new topic is asked again."""

    def describe() -> Topic:
        layout = layouts(admin, [name]).get(name)
        config = admin.describe_configs([ConfigResource("TOPIC", name)], config_filter="all")["topic"][name]
        # kafka-python gives no settings, and no error, both for an unknown topic and for a refusal.
        if not layout or (not config and "DESCRIBE_CONFIGS" in (layout.get("authorized_operations") or ())):
            raise UnknownTopicOrPartitionError(name)
        return Topic(
            name,
            len(layout["partitions"]),
            {key: entry["value"] for key, entry in config.items()},
            id_in(layout),
            min(len(partition["replica_nodes"]) for partition in layout["partitions"]),
            frozenset(
                key for key, entry in config.items() if entry["config_source"] == "DYNAMIC_TOPIC_CONFIG"
            ),
            frozenset(layout.get("authorized_operations") or ()),
        )

    return patiently(admin, describe)
