"""Creates a topic with as many replicas, and as many of its settings, as the cluster allows."""

from collections.abc import Mapping
from contextlib import suppress
from functools import partial

from kafka import KafkaAdminClient
from kafka.errors import (
    CoordinatorNotAvailableError,
    GroupAuthorizationFailedError,
    InvalidConfigurationError,
    InvalidReplicationFactorError,
    PolicyViolationError,
    TopicAlreadyExistsError,
    TopicAuthorizationFailedError,
)

from stream_fs.errors import BrokerError, UnreachableError
from stream_fs.kafka.admin import patiently

#: Like Kafka's own transaction log.
REPLICAS = 3
#: What keeps an acknowledged record on that many replicas, whichever broker fails.
DURABLE_CONFIG = {"min.insync.replicas": "2", "unclean.leader.election.enable": "false"}
# Without any other setting a topic is larger, or takes less, but loses nothing.
_NEEDED = "cleanup.policy"
_REFUSALS = (InvalidConfigurationError, PolicyViolationError)


def create_topic(admin: KafkaAdminClient, name: str, partitions: int, config: Mapping[str, object]) -> None:
    wanted = {key: str(value) for key, value in config.items()}
    try:
        with suppress(TopicAlreadyExistsError):
            try:
                _create(admin, name, partitions, REPLICAS, wanted)
            except InvalidReplicationFactorError:
                _wait_for_brokers(admin, name)
                _create_with_most_replicas(admin, name, partitions, wanted)
    except TopicAuthorizationFailedError:
        raise BrokerError(f"{name} is absent or hidden from this user, who may not create it") from None


def _create_with_most_replicas(
    admin: KafkaAdminClient, name: str, partitions: int, config: dict[str, str]
) -> None:
    """Only the controller's refusal says how many brokers there are. A broker's own count may be stale."""
    for replicas in range(REPLICAS, 1, -1):
        with suppress(InvalidReplicationFactorError):
            return _create(admin, name, partitions, replicas, config)
    return _create(admin, name, partitions, 1, config)


def _create(
    admin: KafkaAdminClient, name: str, partitions: int, replicas: int, config: dict[str, str]
) -> None:
    config = config | (DURABLE_CONFIG if replicas == REPLICAS else {})

    def ask(*keys: str, validate_only: bool = False) -> None:
        chosen = {key: config[key] for key in config if key in (_NEEDED, *keys)}
        topic = {"num_partitions": partitions, "replication_factor": replicas, "configs": chosen}
        patiently(admin, partial(admin.create_topics, {name: topic}, validate_only=validate_only))

    try:
        ask(*config)
    except _REFUSALS:
        allowed = []
        for key in config:
            with suppress(*_REFUSALS):
                ask(key, validate_only=True)
                allowed.append(key)
        ask(*allowed)


def _wait_for_brokers(admin: KafkaAdminClient, group: str) -> None:
    """A new cluster looks small while its brokers join. It has no coordinator until enough of them have."""
    try:
        with suppress(GroupAuthorizationFailedError):  # A cluster that has ACLs is not new.
            patiently(admin, partial(admin.describe_groups, [group]))
    except CoordinatorNotAvailableError:
        raise UnreachableError(
            "the cluster has fewer brokers so far than its offsets.topic.replication.factor"
        ) from None
