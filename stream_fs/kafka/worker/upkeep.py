"""Readies a worker's topics, and notices when one is deleted."""

import asyncio
from functools import partial
from threading import Event

from stream_fs.kafka.admin import administer, patiently
from stream_fs.kafka.connection import Connection
from stream_fs.kafka.safety import make_safe
from stream_fs.kafka.topics import (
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
    return topics


async def wait_for_deletion(connection: Connection, topics: dict[str, Topic]) -> None:
    """Returns when a broker does not know one of them, which may also mean that it is behind."""
    known, stopped = {topic.name: topic.id for topic in topics.values()}, Event()

    def watch() -> None:
        with administer(connection) as admin:
            while not stopped.wait(_LOOK_SECONDS):
                if {name: id_in(layout) for name, layout in layouts(admin, list(known)).items()} != known:
                    return

    try:
        await asyncio.to_thread(watch)
    finally:
        stopped.set()
