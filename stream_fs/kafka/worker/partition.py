"""Keeps one input partition's datasets current, for as long as this worker owns it."""

import asyncio
import time
from collections import Counter
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import structlog
from aiokafka import ConsumerRecord
from msgspec.structs import replace

from stream_fs.engine.processor import Outcome, Processor
from stream_fs.kafka.fencing import fence
from stream_fs.kafka.reader import reading
from stream_fs.kafka.topics import EVENTS, Topic
from stream_fs.kafka.transactions import Output
from stream_fs.kafka.worker.journal import Journal, extend_trail
from stream_fs.kafka.worker.noticeboard import Noticeboard
from stream_fs.kafka.worker.options import WorkerOptions
from stream_fs.kafka.worker.outputs import outputs_of
from stream_fs.kafka.worker.recovery import Recovery, largest_table, process
from stream_fs.kafka.worker.schedule import Schedule
from stream_fs.kafka.worker.status import DatasetStatus, WorkerStatus

# A fetch that publishes nothing needs no transaction, since doing it again would go unnoticed.
_QUIET_COMMIT_SECONDS = 1
_SURVEY_SECONDS = 0.2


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
            schedule = status.schedule = Schedule.of(options, topics[EVENTS])
            processor = await Recovery(journal, options, schedule, worker.memory, status.pulse).run()
            await _Loop(journal, processor, schedule, options, worker).run()
    finally:
        status.restored = False
        thread.shutdown(wait=False)


class _Loop:
    def __init__(
        self,
        journal: Journal,
        processor: Processor,
        schedule: Schedule,
        options: WorkerOptions,
        worker: WorkerStatus,
    ) -> None:
        self._journal, self._processor, self._schedule = journal, processor, schedule
        self._options, self._worker = options, worker
        self._number = journal.input.partition
        self._status = worker.partitions[self._number]
        self._log = structlog.get_logger().bind(partition=self._number)
        # Where the processor stands. The journal's checkpoint catches up at each commit.
        self._reached = journal.checkpoint
        self._committed_at = 0.0
        self._board = Noticeboard(processor)
        self._largest = self._events = 0

    async def run(self) -> None:
        self._journal.reader.seek(self._journal.input, self._reached.offset)
        self._note_commit()
        self._survey()
        self._status.restored = True
        self._status.restores += 1
        while not self._worker.stopping:
            self._status.pulse.beat()
            await self._step()
            if (
                self._reached.offset != self._surveyed_offset
                and time.monotonic() - self._surveyed_at >= _SURVEY_SECONDS
            ):
                self._survey()
        if self._schedule.oldest is not None:
            await self._snapshot()  # The next owner then has nothing to replay.

    async def _step(self) -> None:
        """A crash at any point loses nothing: the next owner starts from the last checkpoint committed."""
        journal, schedule = self._journal, self._schedule

        # 1. Fetch, once there is memory for it.
        async for _ in self._worker.memory.shortage(self._number, self._largest):
            self._status.pulse.beat()
            await self._keep_safe()
            if self._worker.stopping:
                return
        records, offset = await journal.reader.fetch()

        # 2. Apply the events, in memory only.
        outcome = Outcome([], [], [], [])
        if records:
            outcome = await journal.in_thread(partial(process, self._processor, records, journal, schedule))
            self._events += len(records) - len(outcome.rejections) - len(outcome.strays)
            self._board.is_stale = True
        elif offset != self._reached.offset:
            schedule.note_input(time.time(), 0, 0)  # Transaction markers expire like any record.
        trail = extend_trail(self._reached.trail, (update for _, update in outcome.updates))
        self._reached = replace(self._reached, offset=offset, trail=trail)

        # 3. Publish updates, dead letters and strays in one transaction with the checkpoint.
        if outputs := outputs_of(outcome, records, journal.topics, self._reached, self._options.encoding):
            dropped = (update.dataset for _, update in outcome.updates if update.reason == "dropped")
            await self._commit(outputs, dropped)
            self._note_outcome(outcome, records)

        # 4. Now and then, shorten the replay.
        await self._keep_safe()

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
        standings = self._journal.standing_records(self._board.changes(dropped))
        await self._journal.commit([*outputs, *standings], self._reached)
        self._note_commit()

    async def _snapshot(self, *, anew: bool = False) -> None:
        started = time.time()
        await self._journal.save(self._processor, self._reached, anew=anew)
        self._reached = self._journal.checkpoint
        self._schedule.note_snapshot(started, time.time())
        self._note_commit()
        chunks, seconds = self._reached.snapshots[0].chunks.count, round(self._schedule.last_cost, 3)
        self._log.info("snapshot stored", offset=self._reached.offset, chunks=chunks, seconds=seconds)

    def _note_commit(self) -> None:
        status = self._status
        self._committed_at = time.monotonic()
        status.offset, status.snapshot_time = self._reached.offset, self._reached.snapshots[0].time
        status.events, self._events = status.events + self._events, 0

    def _survey(self) -> None:
        """Looks over every dataset, which is too slow to do at each fetch when there are thousands."""
        status, datasets = self._status, self._processor.datasets
        self._surveyed_at, self._surveyed_offset = time.monotonic(), self._reached.offset
        self._largest = largest_table(self._processor)
        status.datasets = {
            name: DatasetStatus(
                dataset.rows, dataset.waiting, dataset.late, len(dataset.reduct), status.changes[name]
            )
            for name, dataset in datasets.items()
        }
        status.changes = Counter({name: status.changes[name] for name in datasets})

    def _note_outcome(self, outcome: Outcome, records: list[ConsumerRecord]) -> None:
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
