"""Readies a worker's topics, and notices when one is deleted."""

import asyncio
import time
from functools import partial
from threading import Event

import structlog

from stream_fs.errors import BrokerError, UnreachableError
from stream_fs.kafka.admin import administer, patiently
from stream_fs.kafka.connection import Connection
from stream_fs.kafka.safety import make_safe
from stream_fs.kafka.topics import (
    ALERTS,
    CHECKPOINTS,
    EVENTS,
    SNAPSHOTS,
    Topic,
    ensure_topics,
    id_in,
    layouts,
)
from stream_fs.kafka.worker.journal import LossError
from stream_fs.kafka.worker.options import WorkerOptions

_POLICIES = {EVENTS: "delete", SNAPSHOTS: "compact", CHECKPOINTS: "compact"}
_LOOK_SECONDS = 2
_ALERTS_RETRY_SECONDS = 60


def prepare_topics(options: WorkerOptions) -> dict[str, Topic]:
    topics = ensure_topics(options.connection, partitions=options.partitions)
    events, checkpoints = topics[EVENTS], topics[CHECKPOINTS]
    with administer(options.connection) as admin:
        for kind, topic in topics.items():
            make_safe(admin, topic, _POLICIES.get(kind))
        # A producer that outlives the events topic brings it back with the broker's number of partitions.
        if events.partitions < checkpoints.partitions:
            if not options.accept_loss:
                raise LossError(
                    f"{events.name} has fewer partitions than {checkpoints.name}, as after its deletion"
                )
            patiently(admin, partial(admin.create_partitions, {events.name: checkpoints.partitions}))
            topics[EVENTS] = events._replace(partitions=checkpoints.partitions)
    return topics | _alerts_topic(options)


def _alerts_topic(options: WorkerOptions) -> dict[str, Topic]:
    """Nothing if it cannot be used, which is no cause to hold up the updates."""
    try:
        topics = ensure_topics(options.connection, [ALERTS], options.partitions)
        with administer(options.connection) as admin:
            make_safe(admin, topics[ALERTS])
        if not topics[ALERTS].allows("WRITE"):
            raise BrokerError(f"this user needs Write on {topics[ALERTS].name}")
    except UnreachableError:
        raise
    except BrokerError as error:
        structlog.get_logger().error("alerts are not published, but updates are", cause=str(error))
        return {}
    return topics


async def wait_for_change(connection: Connection, topics: dict[str, Topic]) -> None:
    """Returns when it is time to try for the alerts again, or when a broker does not know a topic.

    That may also mean that the broker is behind.
    """
    retry_at = time.monotonic() + _ALERTS_RETRY_SECONDS
    known, stopped = {topic.name: topic.id for topic in topics.values()}, Event()

    def watch() -> None:
        with administer(connection) as admin:
            while not stopped.wait(_LOOK_SECONDS):
                if {name: id_in(layout) for name, layout in layouts(admin, list(known)).items()} != known:
                    return
                if ALERTS not in topics and time.monotonic() >= retry_at:
                    return

    try:
        await asyncio.to_thread(watch)
    finally:
        stopped.set()
