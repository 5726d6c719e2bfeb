"""Keeps one input partition's datasets current, for as long as this worker owns it."""

import asyncio
import time
from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any

import structlog
from aiokafka import ConsumerRecord
from msgspec.structs import replace

from stream_fs.engine.processor import Outcome
from stream_fs.engine.stored import Contents
from stream_fs.kafka.fencing import fence
from stream_fs.kafka.reader import reading
from stream_fs.kafka.records import timestamp_of
from stream_fs.kafka.topics import EVENTS, Topic
from stream_fs.kafka.transactions import Output
from stream_fs.kafka.worker.holdings import Holdings
from stream_fs.kafka.worker.journal import Journal, extend_trail
from stream_fs.kafka.worker.noticeboard import Noticeboard
from stream_fs.kafka.worker.options import WorkerOptions
from stream_fs.kafka.worker.outputs import Outputs
from stream_fs.kafka.worker.overtaking import LookAhead, frees_memory, overtake_of
from stream_fs.kafka.worker.recovery import Recovery
from stream_fs.kafka.worker.resumption import CannotResume, catch_up, last_alerts, last_update
from stream_fs.kafka.worker.schedule import Schedule
from stream_fs.kafka.worker.status import WorkerStatus
from stream_fs.kafka.worker.survey import Survey
from stream_fs.messages.events import AnyEvent, Configure

# A fetch that publishes nothing needs no transaction, since doing it again would go unnoticed.
_QUIET_COMMIT_SECONDS = 1


async def serve_partition(
    number: int, options: WorkerOptions, topics: dict[str, Topic], worker: WorkerStatus
) -> None:
    """Returns when the worker stops. After any error, the state in memory may be ahead of Kafka's."""
    status = worker.partitions[number]
    # The engine runs in a thread of its own, so no repair or compilation holds up a heartbeat.
    thread = ThreadPoolExecutor(1, f"partition-{number}")
    in_thread = partial(asyncio.get_running_loop().run_in_executor, thread)
    try:
        async with (
            fence(
                options.connection, f"{options.connection.prefix}.worker.{number}", options.group
            ) as writer,
            reading(options.connection) as reader,
        ):
            journal = Journal(number, topics, writer, reader, in_thread)
            outputs = Outputs(journal, options.encoding, status)
            schedule = status.schedule = Schedule.of(options, topics[EVENTS])
            holdings = await Recovery(journal, outputs, options, schedule, worker.memory, status.pulse).run()
            await _Loop(journal, outputs, holdings, schedule, worker).run()
    finally:
        status.restored = False
        thread.shutdown(wait=False)


class _Loop:
    def __init__(
        self, journal: Journal, outputs: Outputs, holdings: Holdings, schedule: Schedule, worker: WorkerStatus
    ) -> None:
        self._journal, self._outputs, self._holdings = journal, outputs, holdings
        self._schedule, self._worker = schedule, worker
        self._number = journal.input.partition
        self._status = worker.partitions[self._number]
        self._log = structlog.get_logger().bind(partition=self._number)
        # Where the processor stands. The journal's checkpoint catches up at each commit.
        self._reached = journal.checkpoint
        self._committed_at = 0.0
        self._board, self._survey = Noticeboard(holdings), Survey(holdings, self._status)
        self._events = 0

    async def run(self) -> None:
        self._note_commit()
        await self._look_over(is_idle=True)
        self._status.restored = True
        self._status.restores += 1
        while not self._worker.stopping:
            self._status.pulse.beat()
            await self._step()
        if self._schedule.oldest is not None:
            await self._snapshot()  # The next owner then has nothing to replay.

    async def _step(self) -> None:
        """A crash at any point loses nothing: the next owner starts from the last checkpoint committed."""
        journal, holdings = self._journal, self._holdings

        # 1. A dataset that has been resumed catches up before anything more is read.
        for name in [name for name, aside in holdings.aside.items() if aside.is_resumed]:
            await self._resume(name)

        # 2. Fetch, once there is memory for it.
        await self._wait_for_memory()
        if self._worker.stopping:
            return
        records, offset = await journal.reader.fetch(journal.input, self._reached.offset)

        # 3. Apply the events, in memory only.
        outcome = Outcome()
        if records:
            outcome = await journal.in_thread(partial(holdings.process, records))
            self._events += (
                len(records) - len(outcome.rejections) - len(outcome.strays) - len(outcome.withheld)
            )
            self._board.is_stale = self._survey.is_stale = True
        elif offset != self._reached.offset:
            self._schedule.note_input(time.time(), 0, 0)  # Transaction markers expire like any record.
        trail = extend_trail(self._reached.trail, (update for _, update in outcome.updates))
        self._reached = replace(self._reached, offset=offset, trail=trail)

        # 4. Publish updates, alerts, dead letters and strays in one transaction with the checkpoint.
        await self._announce_drops(outcome)
        if (outputs := self._outputs.of(outcome, records)) or holdings.must_save:
            await self._commit(outputs, _dropped_in(outcome))
            self._note_outcome(outcome, records)

        # 5. Now and then, shorten the replay, and bring the metrics up to date.
        await self._keep_safe()
        await self._look_over(is_idle=not records)

    async def _announce_drops(self, outcome: Outcome) -> None:
        """Of datasets that were set aside, and so had no state to word their last update."""
        if dropped := self._holdings.dropped:
            living = await self._journal.living(update for _, update in outcome.updates)
            while dropped:
                name, standing = dropped.popitem()
                update = last_update(standing, living.get(name))
                outcome.updates.append((0, update))
                alerts = await self._journal.alerts(name) + [a for a in outcome.alerts if a.dataset == name]
                outcome.alerts += last_alerts(update, alerts)

    async def _resume(self, name: str) -> None:
        holdings, aside = self._holdings, self._holdings.aside[name]

        async def publish(outcome: Outcome, events: Sequence[Any]) -> None:
            self._status.pulse.beat()
            self._events += len(events) - len(outcome.rejections)
            self._reached = replace(self._reached, caught_up={name: aside.published})
            self._board.is_stale = True
            await self._commit(self._outputs.of(outcome, events))
            self._note_outcome(outcome, events)

        self._log.info("resuming a dataset", dataset=name, events=aside.stored - aside.published)
        try:
            holdings.rejoin(name, await catch_up(name, holdings, self._journal, self._worker.memory, publish))
        except CannotResume as error:
            holdings.stay_aside(name, str(error))
        await self._snapshot()

    async def _wait_for_memory(self) -> None:
        holdings, memory = self._holdings, self._worker.memory
        ahead, configured = LookAhead(self._journal, self._reached.offset), set()
        async for _ in memory.shortage(self._number, lambda: self._survey.largest):
            self._status.pulse.beat()
            # A replay might pause too, where fewer events can end that.
            if self._schedule.is_affordable(time.time()):
                await self._snapshot()
            await self._keep_safe()
            async for record, name, event in ahead.for_a_while():
                if holdings.is_passed(record, name, event):
                    continue
                if frees_memory(holdings.processor.datasets.get(name), event):
                    await self._overtake(record, name, event, passes_settings=name in configured)
                    memory.give_back()
                    break  # What follows keeps its turn, if this was enough.
                if isinstance(event, Configure):
                    configured.add(name)
            if self._worker.stopping:
                return

    async def _overtake(
        self, record: ConsumerRecord, name: str, event: AnyEvent, passes_settings: bool
    ) -> None:
        holdings, message = self._holdings, (record.key, record.value)
        outcome = await self._journal.in_thread(
            partial(holdings.processor.process, [message], None, False, lambda _: timestamp_of(record))
        )
        if outcome.rejections:
            return  # It has changed nothing, and is judged in its turn.
        contents = await holdings.contents(self._reached.offset)
        if name in holdings.aside:
            outcome = Outcome()  # It is kept in its turn.
        elif overtake := overtake_of(name, record.offset, event, passes_settings=passes_settings):
            holdings.overtakes.append(overtake)
            self._events += 1
        standings = self._journal.standing_records(self._board.changes(_dropped_in(outcome)))
        await self._snapshot([*self._outputs.of(outcome, [record]), *standings], anew=True, contents=contents)
        self._note_outcome(outcome, [record])
        self._log.warning("an event was applied early, to free memory", dataset=name, offset=record.offset)

    async def _keep_safe(self) -> None:
        if self._journal.has_lost_snapshots:
            await self._snapshot(anew=True)  # The state in memory is all that is left.
        elif self._schedule.is_due(time.time()):
            await self._snapshot()
        elif self._board.is_due or (
            self._reached != self._journal.checkpoint
            and time.monotonic() - self._committed_at >= _QUIET_COMMIT_SECONDS
        ):
            await self._commit([])

    async def _commit(self, outputs: list[Output], dropped: Iterable[str] = ()) -> None:
        outputs += self._journal.standing_records(self._board.changes(dropped))
        if self._holdings.must_save:
            await self._snapshot(outputs)
        else:
            await self._journal.commit(outputs, self._reached)
            self._note_commit()

    async def _snapshot(
        self, outputs: Sequence[Output] = (), *, anew: bool = False, contents: Contents | None = None
    ) -> None:
        await self._holdings.save(self._reached, outputs, anew=anew, contents=contents)
        self._reached = self._journal.checkpoint
        self._note_commit()
        self._board.is_stale = True
        self._survey.count()
        chunks, seconds = self._reached.snapshots[0].chunks.count, round(self._schedule.last_cost, 3)
        self._log.info("snapshot stored", offset=self._reached.offset, chunks=chunks, seconds=seconds)

    async def _look_over(self, *, is_idle: bool) -> None:
        if self._survey.is_due(is_idle):
            await self._journal.in_thread(partial(self._survey.run, is_idle))
            self._holdings.note_failures(self._reached.offset)
            if self._holdings.must_save:
                await self._snapshot()

    def _note_commit(self) -> None:
        status = self._status
        self._committed_at = time.monotonic()
        status.offset, status.snapshot_time = self._reached.offset, self._reached.snapshots[0].time
        status.events, self._events = status.events + self._events, 0

    def _note_outcome(self, outcome: Outcome, records: Sequence[Any]) -> None:
        status = self._status
        status.rejections += len(outcome.rejections)
        status.forwarded += len(outcome.strays)
        status.changes.update(
            update.dataset for _, update in outcome.updates if update.added or update.removed
        )
        if outcome.rejections:
            first = outcome.rejections[0]
            offset, count = records[first.position].offset, len(outcome.rejections)
            # The cause is left to the dead letter, as it may quote a part of the message.
            self._log.warning("events rejected", count=count, first_offset=offset, dataset=first.dataset)


def _dropped_in(outcome: Outcome) -> list[str]:
    return [update.dataset for _, update in outcome.updates if update.reason == "dropped"]
