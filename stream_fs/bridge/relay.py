"""Runs a bridge against Kafka. Events, dead letters, offsets and state share each transaction."""

import asyncio
import re
import signal
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from difflib import get_close_matches
from uuid import uuid4

import structlog
import xxhash
from aiokafka import AIOKafkaConsumer, TopicPartition

from stream_fs.bridge import sources
from stream_fs.bridge.decoding import Decoder
from stream_fs.bridge.merge import Merge
from stream_fs.bridge.plan import BridgeError, Plan
from stream_fs.bridge.translator import Step, Translator
from stream_fs.bridge.waiting import RECORD_OVERHEAD
from stream_fs.kafka import topics
from stream_fs.kafka.admin import administer, patiently
from stream_fs.kafka.async_clients import consuming
from stream_fs.kafka.connection import Connection
from stream_fs.kafka.dead_letters import dead_letter
from stream_fs.kafka.fencing import fence
from stream_fs.kafka.reader import reading
from stream_fs.kafka.retry import keep_trying
from stream_fs.kafka.safety import make_safe
from stream_fs.kafka.transactions import Output, Transactions

log = structlog.get_logger()

_WRITER = b"writer"
_STATE_CONFIG = {**topics.STATE_CONFIG, "max.message.bytes": topics.MAX_RECORD_BYTES}


def bridge_name(connection: Connection, plan: Plan) -> str:
    """Names the state topic and the consumer group, and begins the transactional ids."""
    readable = re.sub(r"[^A-Za-z0-9-]+", "-", plan.dataset)[:20]
    digest = xxhash.xxh3_64_hexdigest(f"{plan.format}/{plan.dataset}".encode())
    return connection.topic(f"bridge.{readable}.{digest}")


class Relay:
    def __init__(
        self, connection: Connection, plan: Plan, decoder: Decoder, start_over: bool = False
    ) -> None:
        self._connection, self._plan, self._decoder, self._start_over = connection, plan, decoder, start_over
        self._name = bridge_name(connection, plan)
        self._token, self._has_written = uuid4().bytes, False

    async def run(self) -> None:
        """Until SIGINT or SIGTERM. A transaction that is cut short has stored nothing."""
        task = asyncio.ensure_future(self._persist())
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, lambda *_: task.get_loop().call_soon_threadsafe(task.cancel))
        with suppress(asyncio.CancelledError):
            await task
        log.info("stopped")

    async def _persist(self) -> None:
        """Whatever fails, the stored state is sound, so every recovery is a fresh start from it."""
        while True:
            await keep_trying(self._session)

    async def _session(self) -> None:
        """Returns when a source topic has gained partitions."""
        source_topics = await asyncio.to_thread(self._prepare_topics)
        await self._give_way()
        # 1. Fence first. An earlier run's last transaction is then settled, and it can commit no other.
        async with (
            fence(self._connection, self._name, self._name) as transactions,
            consuming(self._connection, fetch_max_wait_ms=50, max_partition_fetch_bytes=2**22) as consumer,
        ):
            # 2. Restore the state, and with it the offsets.
            stored, last_commit = await self._read_state(transactions)
            translator = self._restore(stored)
            self._sources = sources.Sources(source_topics, consumer, translator.progress)
            partitions = self._sources.partitions
            merge = Merge(consumer, partitions)
            for partition, offset in (
                await self._sources.resume(stored.get(sources.KEY), last_commit)
            ).items():
                await merge.seek(partition, offset)
            await self._commit(transactions, translator, translator.translate([]))
            self._start_over, self._has_written = False, True
            log.info(
                "bridging", topics=list(self._plan.roles), state=self._name, held=len(translator.waiting)
            )

            while not _has_grown(consumer, partitions):
                # 3. Translate some messages. This may wait for the Schema Registry.
                messages = await merge.next()
                if not messages and not await _skip_markers(merge, translator) and not self._sources.is_due():
                    self._sources.advance({})
                    continue
                step = await asyncio.to_thread(translator.translate, messages)
                self._sources.advance(Counter(TopicPartition(m.topic, m.partition) for m in messages))
                # 4. Store all that came of them, or nothing.
                await self._commit(transactions, translator, step)
                for partition in step.rewound:
                    await merge.seek(TopicPartition(*partition), translator.progress.cursor(*partition).next)

    def _prepare_topics(self) -> list[topics.Topic]:
        """Returns the sources."""
        connection = self._connection
        own = [connection.topic(topics.EVENTS), connection.topic(topics.DEAD_LETTERS), self._name]
        with administer(connection) as admin:
            for topic in self._plan.roles:
                if topic in own:
                    raise BridgeError(f"the bridge writes to {topic}, so it cannot read it too")
                if topics.count_partitions(admin, topic) is None:
                    nearest = get_close_matches(topic, patiently(admin, admin.list_topics), n=1)
                    raise BridgeError(
                        f"there is no topic {topic}" + "".join(f"; try {name}" for name in nearest)
                    )
            self._state = topics.ensure_topic(admin, self._name, 1, _STATE_CONFIG)
            make_safe(admin, self._state, "compact")
            self._outputs = topics.ensure_topics(connection, [topics.EVENTS, topics.DEAD_LETTERS])
            self._homes = topics.count_homes(connection, self._outputs[topics.EVENTS])
            return [topics.describe_topic(admin, topic) for topic in self._plan.roles]

    async def _give_way(self) -> None:
        """Kafka fences a slow bridge and a replaced one alike. Only the first may take its place back."""
        if self._has_written:
            async with reading(self._connection) as reader:
                last = await reader.newest(TopicPartition(self._name, 0), _WRITER)
            if last and last.value != self._token:
                raise BridgeError("another bridge with this dataset and format has taken over")

    async def _read_state(self, transactions: Transactions) -> tuple[dict[bytes, bytes], float]:
        """The stored records, and when the last of them was written."""
        partition = TopicPartition(self._name, 0)
        end = await transactions.end_of(partition)
        async with reading(self._connection) as reader:
            last = await reader.newest(partition, before=end)
            return await reader.latest(partition, end), last.timestamp / 1000 if last else time.time()

    def _restore(self, stored: dict[bytes, bytes]) -> Translator:
        events = self._outputs[topics.EVENTS]
        room = min(events.room - len(self._plan.dataset.encode()), self._state.room - RECORD_OVERHEAD)
        translator = Translator(self._plan, self._decoder, stored, room, self._start_over)
        # Chosen once: events on two partitions would lose their order if the topic grew.
        if translator.progress.output_partition not in range(events.partitions):
            translator.progress.output_partition = topics.home_partition(self._plan.dataset, self._homes)
        return translator

    async def _commit(self, transactions: Transactions, translator: Translator, step: Step) -> None:
        # The group's offsets are for lag monitors. They expire, so the bridge relies on its own.
        offsets = {
            TopicPartition(topic, partition): cursor.next
            for topic in self._plan.roles
            for partition, cursor in translator.progress.cursors[topic].items()
            if cursor.next is not None
        }
        await transactions.commit(self._records(step, translator.progress.output_partition or 0), offsets)
        for warning in step.warnings:
            log.warning(warning)
        if step.rejections:
            (topic, partition, offset, *_), cause = step.rejections[0]
            first = f"{topic}/{partition}/{offset}"
            log.warning("rejected", count=len(step.rejections), first=first, cause=cause)

    def _records(self, step: Step, partition: int) -> Iterator[Output]:
        dataset = self._plan.dataset
        for event in step.events:
            yield Output(self._outputs[topics.EVENTS].name, partition, dataset.encode(), event)
        for message, cause in step.rejections:
            yield dead_letter(self._outputs[topics.DEAD_LETTERS], message, dataset, cause)
        for key, value in step.changes.items():
            yield Output(self._name, 0, key, value)
        yield Output(self._name, 0, sources.KEY, self._sources.record())
        yield Output(self._name, 0, _WRITER, self._token)


async def _skip_markers(merge: Merge, translator: Translator) -> bool:
    """Moves past the ends of a source's transactions, whose expiry would later look like lost messages."""
    moved = False
    for partition, position in (await merge.drained()).items():
        cursor = translator.progress.cursor(*partition)
        moved |= cursor.next != position
        cursor.next = position
    return moved


def _has_grown(consumer: AIOKafkaConsumer, partitions: list[TopicPartition]) -> bool:
    names = {partition.topic for partition in partitions}
    return sum(len(consumer.partitions_for_topic(name) or ()) for name in names) > len(partitions)
