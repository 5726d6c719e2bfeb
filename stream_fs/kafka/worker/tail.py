"""Feeds the page and the API from the topics, so that they know every worker's datasets.

A topic is read only when someone asks, and then up to where it ended after they asked.
"""

import asyncio
import math
import time
from collections.abc import Callable
from contextlib import AsyncExitStack, suppress
from typing import Any

from aiokafka import AIOKafkaConsumer, ConsumerRecord, TopicPartition
from aiokafka.errors import KafkaError, OffsetOutOfRangeError, TopicAuthorizationFailedError

from stream_fs.errors import BrokerError, UnreachableError
from stream_fs.kafka.admin import administer
from stream_fs.kafka.async_clients import consuming
from stream_fs.kafka.connection import Connection
from stream_fs.kafka.dead_letters import explain
from stream_fs.kafka.reader import Reader
from stream_fs.kafka.records import alert_in, update_in
from stream_fs.kafka.standings import STANDINGS, standing_in
from stream_fs.kafka.topics import ALERTS, DEAD_LETTERS, NEEDED, REDUCTS, Topic, id_in, layouts
from stream_fs.page.history import History, Part, Place

#: How long a request waits for a sign of Kafka, and for a topic that is being read.
SILENCE_SECONDS = 8
PATIENCE_SECONDS = 25
_RETRY_SECONDS = 0.5
_LAYOUT_SECONDS = 5
# A request for offsets queues behind a fetch that waits for records.
_FETCH_MS = 20
_RECORDS_AT_ONCE = 500
_OUT_OF_REACH = "Kafka is out of reach"
_KINDS: dict[Part, str] = {
    "updates": REDUCTS,
    "standings": STANDINGS,
    "alerts": ALERTS,
    "rejections": DEAD_LETTERS,
}


class Tails:
    """Each topic has a consumer of its own, so that one that is long or forbidden holds up no other."""

    def __init__(self, connection: Connection, withholds_alerts: Callable[[], bool] = lambda: False) -> None:
        self.history, self._withholds_alerts = History(), withholds_alerts
        catalogue = _Catalogue(connection)
        self._tails = {part: _Tail(connection, catalogue, part, self.history) for part in _KINDS}

    async def catch_up(self, part: Part) -> None:
        await self._tails[part].catch_up()
        # A topic that can be read but not written would look as if all were well.
        if part == "alerts" and self._withholds_alerts():
            raise BrokerError("this worker cannot publish them, and its log says why")

    async def close(self) -> None:
        await asyncio.gather(*(tail.close() for tail in self._tails.values()))


def _take_update(history: History, record: ConsumerRecord, place: Place) -> None:
    if record.value:
        history.record(update_in(record), place)


def _take_alert(history: History, record: ConsumerRecord, place: Place) -> None:
    if record.value:
        history.alert(alert_in(record), place)


def _take_standing(history: History, record: ConsumerRecord, _: Place) -> None:
    if told := standing_in(record):
        history.stand(*told)


def _take_letter(history: History, record: ConsumerRecord, place: Place) -> None:
    facts = explain(record)
    where = f"{facts.get('topic')}, partition {facts.get('partition')}, offset {facts.get('offset')}"
    history.reject(facts.get("dataset"), facts.get("cause", "no cause is given"), where, place)


_TAKERS: dict[Part, Callable[[History, ConsumerRecord, Place], None]] = {
    "updates": _take_update,
    "standings": _take_standing,
    "alerts": _take_alert,
    "rejections": _take_letter,
}


class _Catalogue:
    """The topics' ids and partitions. Asking takes a thread and a login, so all tails share each answer."""

    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self._asking: asyncio.Future[dict[str, dict[str, Any]]] | None = None
        self._answered_at = -math.inf

    async def topic(self, name: str) -> Topic | None:
        if not self._asking or (
            self._asking.done() and time.monotonic() - self._answered_at > _LAYOUT_SECONDS
        ):
            self._asking = asyncio.ensure_future(asyncio.to_thread(self._ask))
        layout = (await asyncio.shield(self._asking)).get(name)
        return Topic(name, len(layout["partitions"]), {}, id_in(layout)) if layout else None

    def _ask(self) -> dict[str, dict[str, Any]]:
        with administer(self._connection) as admin:
            found = layouts(admin, [self._connection.topic(kind) for kind in _KINDS.values()])
        self._answered_at = time.monotonic()
        return found


class _NotYet(Exception):
    """Kafka answers, but the topic cannot be read to its end just now."""


class _Tail:
    def __init__(self, connection: Connection, catalogue: _Catalogue, part: Part, history: History) -> None:
        self._connection, self._catalogue, self._part, self._history = connection, catalogue, part, history
        self._name = connection.topic(_KINDS[part])
        self._consumer: AIOKafkaConsumer | None = None
        self._closing = AsyncExitStack()
        self._topic_id: str | None = None
        self._positions: dict[TopicPartition, int] = {}
        self._ends: dict[TopicPartition, int] = {}
        self._pass: asyncio.Task[str | None] | None = None
        #: When the last pass that reached the end began, and when a record last came.
        self._whole_at = self._heard_at = -math.inf
        self._obstacle = _OUT_OF_REACH
        self._is_closed = False

    async def catch_up(self) -> None:
        """Requests share a pass, which goes on when they give up."""
        asked = time.monotonic()
        while self._whole_at < asked:
            if self._is_closed:
                raise UnreachableError("this worker is stopping")
            if time.monotonic() - max(asked, self._heard_at) > SILENCE_SECONDS:
                raise UnreachableError(self._obstacle)
            if time.monotonic() - asked > PATIENCE_SECONDS:
                left = sum(max(0, end - self._positions.get(place, 0)) for place, end in self._ends.items())
                raise UnreachableError(f"still reading {self._name}, with {left:,} offsets to go")
            if not self._pass or self._pass.done():
                self._pass = asyncio.create_task(self._try_to_read())
            for done in (await asyncio.wait([self._pass], timeout=_RETRY_SECONDS))[0]:
                if not done.cancelled() and (refusal := done.result()):
                    raise BrokerError(refusal)

    async def close(self) -> None:
        self._is_closed = True
        if self._pass:
            self._pass.cancel()
            await asyncio.wait([self._pass])
        await self._disconnect()

    async def _disconnect(self) -> None:
        self._consumer = None
        await self._closing.aclose()

    async def _try_to_read(self) -> str | None:
        """Gives the cause of a failure that no waiting would cure."""
        began, refusal = time.monotonic(), None
        try:
            await self._read()
        except _NotYet as error:
            self._obstacle = str(error)
        except OffsetOutOfRangeError:
            self._obstacle = f"a broker lacks part of {self._name}"
        except TopicAuthorizationFailedError:
            refusal = f"this worker may not read {self._name}"
        except UnreachableError, KafkaError, OSError:
            self._obstacle = _OUT_OF_REACH
        except BrokerError as error:
            refusal = str(error)
        else:
            self._whole_at, self._obstacle = began, _OUT_OF_REACH
            return None
        await self._disconnect()
        await asyncio.sleep(0 if refusal else _RETRY_SECONDS)
        return refusal

    async def _read(self) -> None:
        topic = await self._catalogue.topic(self._name)
        if topic is None:
            # A worker is about to create any topic that it needs.
            kind = _NotYet if _KINDS[self._part] in NEEDED else BrokerError
            raise kind(f"{self._name} does not exist, or is hidden from this worker")
        if topic.replaces(self._topic_id):
            await self._start_over()
        self._topic_id = topic.id
        consumer = self._consumer = self._consumer or await self._closing.enter_async_context(
            consuming(self._connection, fetch_max_wait_ms=_FETCH_MS)
        )
        partitions = [TopicPartition(topic.name, number) for number in range(topic.partitions)]
        async with asyncio.timeout(SILENCE_SECONDS):
            self._ends = dict(await consumer.end_offsets(partitions))
        if any(self._positions.get(partition, 0) > end for partition, end in self._ends.items()):
            # Where topics have ids, this is a deposed leader, or a new topic that the catalogue will tell of.
            if not topic.id:
                await self._start_over()
            raise _NotYet(f"a broker lacks the newest records of {self._name}")
        if behind := [place for place, end in self._ends.items() if self._positions.get(place, 0) < end]:
            for partition, first in (await consumer.beginning_offsets(behind)).items():
                await self._read_partition(consumer, partition, first)

    async def _read_partition(
        self, consumer: AIOKafkaConsumer, partition: TopicPartition, first: int
    ) -> None:
        start, end = max(first, self._positions.get(partition, 0)), self._ends[partition]
        consumer.resume(*consumer.assignment())
        async for records in Reader(consumer).between(partition, start, end):
            for number, record in enumerate(records, 1):
                with suppress(BrokerError):  # Another writer's record.
                    _TAKERS[self._part](self._history, record, Place(record.offset, record.timestamp / 1000))
                if number % _RECORDS_AT_ONCE == 0:
                    await asyncio.sleep(0.002)  # A long history must not crowd out the events.
            self._positions[partition], self._heard_at = records[-1].offset + 1, time.monotonic()
        self._positions[partition] = end
        consumer.pause(*consumer.assignment())

    async def _start_over(self) -> None:
        self._history.forget(self._part)
        self._positions, self._whole_at = {}, -math.inf
        await self._disconnect()
