"""Shares the input's partitions with the other workers, and serves those that fall to this one.

The group only says who should serve a partition. That two never both publish rests on fencing alone.
"""

import asyncio
import socket
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import replace
from functools import partial

import structlog
from aiokafka import AIOKafkaConsumer, ConsumerRebalanceListener, TopicPartition, errors
from aiokafka.coordinator.assignors.sticky.sticky_assignor import StickyPartitionAssignor
from kafka.admin import MemberToRemove

from stream_fs.errors import BrokerError
from stream_fs.kafka.admin import administer
from stream_fs.kafka.async_clients import consuming
from stream_fs.kafka.retry import keep_trying
from stream_fs.kafka.topics import ALERTS, EVENTS, SNAPSHOTS
from stream_fs.kafka.worker.options import WorkerOptions
from stream_fs.kafka.worker.partition import serve_partition
from stream_fs.kafka.worker.status import PartitionStatus, WorkerStatus
from stream_fs.kafka.worker.upkeep import prepare_topics, wait_for_change
from stream_fs.memory import keep_within

_HEARTBEAT_SECONDS = 0.5
_ANSWER_SECONDS = 5
# With leaving the group, this stays inside the 30 s that Kubernetes allows.
_FINISHING_SECONDS = 17

log = structlog.get_logger()


class Member(ConsumerRebalanceListener):
    def __init__(self, options: WorkerOptions, status: WorkerStatus) -> None:
        self._options, self._status = options, status
        # A port is taken once on a host, so a restarted worker gets its own place back at once.
        self._name = options.name or f"{socket.gethostname()[:200]}-{options.port}"
        self._tasks: dict[int, asyncio.Task[None]] = {}
        self._is_settled = False
        self._topics = status.topics
        #: Done when the worker should stop, with the error if one is the cause.
        self.ending: asyncio.Future[None] = asyncio.Future()

    def start(self) -> None:
        keep_within(self._status.memory.free)
        self._duties = [self._spawn(self._keep_topics), self._spawn(self._belong)]

    def end(self, error: BaseException | None = None) -> None:
        if self.ending.done():
            return
        if error:
            self.ending.set_exception(error)
        else:
            self.ending.set_result(None)

    async def stop(self) -> None:
        """Whatever does not finish in time is abandoned, which is as safe as a crash."""
        self._status.stopping = True
        serving = [task for number, task in self._tasks.items() if self._status.partitions[number].restored]
        with suppress(TimeoutError):
            async with asyncio.timeout(_FINISHING_SECONDS):
                while self._status.connected and not all(task.done() for task in serving):
                    await asyncio.sleep(0.02)
        tasks = [*self._duties, *self._tasks.values()]
        for task in tasks:
            task.cancel()
        await asyncio.wait(tasks, timeout=3)
        if self._status.connected:
            with suppress(BrokerError, TimeoutError):
                await asyncio.wait_for(asyncio.to_thread(self._leave), _ANSWER_SECONDS)

    def on_partitions_revoked(self, revoked: set[TopicPartition]) -> None:
        # Most come straight back, so they are served on, and their state stays in memory.
        self._is_settled = False

    def on_partitions_assigned(self, assigned: set[TopicPartition]) -> None:
        self._consumer.pause(*assigned)  # Each partition is read by a consumer of its own.
        numbers = {partition.partition for partition in assigned}
        for number in self._tasks.keys() - numbers:
            self._tasks.pop(number).cancel()
            del self._status.partitions[number]
        for number in sorted(numbers - self._tasks.keys()):
            self._take(number)
        self._status.joined = True
        self._is_settled = True
        log.info("partitions assigned", partitions=sorted(numbers))

    def _take(self, number: int) -> None:
        self._status.partitions[number] = PartitionStatus()
        self._tasks[number] = self._spawn(partial(self._serve, number), partition=number)

    def _spawn(self, attempt: Callable[[], Awaitable[None]], **context: object) -> asyncio.Task[None]:
        def report(task: asyncio.Task[None]) -> None:
            if not task.cancelled() and (error := task.exception()):
                self.end(error)

        task = asyncio.create_task(keep_trying(attempt, **context))
        task.add_done_callback(report)
        return task

    async def _serve(self, number: int) -> None:
        pulse = self._status.partitions[number].pulse
        pulse.beat()
        # Fencing on an outdated assignment would be safe, but would cost the true owner a restore.
        while not self._is_settled:
            await asyncio.sleep(0.1)
            pulse.beat()
        if not self._status.stopping:
            await serve_partition(number, self._options, self._topics, self._status)

    async def _keep_topics(self) -> None:
        while True:
            topics = await asyncio.to_thread(prepare_topics, self._options)
            known = {kind: self._topics[kind].id for kind in topics.keys() & self._topics.keys()}
            deleted = {kind for kind, topic_id in known.items() if topics[kind].replaces(topic_id)}
            self._topics.pop(ALERTS, None)
            self._topics.update(topics)
            for kind in deleted:
                log.error("a topic was deleted, with all that it held", topic=topics[kind].name)
            # Each partition stores its snapshot again. Any other loss is for a restore to judge.
            if deleted - {SNAPSHOTS}:
                for number, task in self._tasks.items():
                    task.cancel()
                    self._take(number)
            await wait_for_change(self._options.connection, self._topics)

    async def _belong(self) -> None:
        options, status = self._options, self._status
        status.pulse.beat()
        while not self._topics:
            await asyncio.sleep(0.02)
            status.pulse.beat()
        try:
            async with consuming(
                options.connection,
                group_id=options.group,
                group_instance_id=self._name,
                partition_assignment_strategy=[StickyPartitionAssignor],
                session_timeout_ms=int(options.session_timeout * 1000),
                heartbeat_interval_ms=int(_HEARTBEAT_SECONDS * 1000),
                request_timeout_ms=int((options.session_timeout + 20) * 1000),
                # So that the lag counts the events that wait behind a sender's open transaction.
                isolation_level="read_uncommitted",
                auto_offset_reset="latest",
            ) as self._consumer:
                await self._stay(self._consumer, self._topics[EVENTS].name)
        except errors.FencedInstanceIdError:
            status.connected = False  # The place in the group is now the other's, so it is not given up.
            raise BrokerError(
                f"another worker is also named {self._name}; give each its own --name"
            ) from None
        finally:
            self._is_settled = False

    async def _stay(self, consumer: AIOKafkaConsumer, topic: str) -> None:
        consumer.subscribe([topic], listener=self)
        shared_out = None
        while True:
            self._status.pulse.beat()
            await self._measure_lag(consumer)
            with suppress(TimeoutError):
                await asyncio.wait_for(consumer.getmany(timeout_ms=1000), _ANSWER_SECONDS)
            # A named leader that restarts is not told that it leads (KIP-814), so it would never share
            # out new partitions. Subscribing again makes it rejoin, and then it is told.
            if self._is_settled and (present := consumer.partitions_for_topic(topic)) != shared_out:
                shared_out = present
                consumer.subscribe([topic], listener=self)

    async def _measure_lag(self, consumer: AIOKafkaConsumer) -> None:
        status = self._status
        partitions = [
            TopicPartition(self._topics[EVENTS].name, number) for number in status.partitions or [0]
        ]
        try:
            ends = await asyncio.wait_for(consumer.end_offsets(partitions), _ANSWER_SECONDS)
        except errors.KafkaError, TimeoutError:
            log.warning("Kafka does not answer", brokers=self._options.connection.brokers)
            ends = {}
        status.connected = bool(ends)
        for partition, end in ends.items():
            if partition.partition in status.partitions:
                status.partitions[partition.partition].end = end

    def _leave(self) -> None:
        # A named member does not leave by itself, and the others would wait out its session.
        with administer(replace(self._options.connection, timeout=_ANSWER_SECONDS)) as admin:
            admin.remove_group_members(self._options.group, [MemberToRemove(group_instance_id=self._name)])
