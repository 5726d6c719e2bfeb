"""Rebuilds a partition's processor as it was at the checkpoint, or says why that cannot be done."""

from collections.abc import Callable, Sequence
from functools import partial

import structlog
from msgspec.structs import replace

from stream_fs.engine.failures import Failure
from stream_fs.engine.processor import Processor
from stream_fs.engine.stored import RULES_VERSION
from stream_fs.errors import NewerStateError, SnapshotError
from stream_fs.kafka.topics import EVENTS, REDUCTS
from stream_fs.kafka.transactions import Output
from stream_fs.kafka.worker.holdings import Holdings
from stream_fs.kafka.worker.journal import FORMAT, Journal, LossError, Snapshot, extend_trail
from stream_fs.kafka.worker.memory import MemoryGuard
from stream_fs.kafka.worker.options import WorkerOptions
from stream_fs.kafka.worker.outputs import Outputs
from stream_fs.kafka.worker.overtaking import LEAST_CELLS, LookAhead
from stream_fs.kafka.worker.schedule import Schedule
from stream_fs.kafka.worker.status import Pulse
from stream_fs.messages.codec import encode
from stream_fs.messages.events import Drop, Report
from stream_fs.messages.updates import Update


class Recovery:
    def __init__(
        self,
        journal: Journal,
        outputs: Outputs,
        options: WorkerOptions,
        schedule: Schedule,
        memory: MemoryGuard,
        pulse: Pulse,
    ) -> None:
        self._journal, self._options, self._schedule = journal, options, schedule
        self._memory, self._pulse = memory, pulse
        self._hold = partial(Holdings, journal, outputs, schedule, pulse)
        self._log = structlog.get_logger().bind(partition=journal.input.partition)
        self._is_exact = True
        #: The cells of each dataset that there is no memory for, and that a waiting event drops anyway.
        self._doomed: dict[str, int] = {}

    async def run(self) -> Holdings:
        journal, options = self._journal, self._options

        # 1. The journal is already fenced, so this checkpoint is the last word.
        await journal.open(skip_damaged=options.accept_loss)
        checkpoint, events, reducts = journal.checkpoint, journal.topics[EVENTS], journal.topics[REDUCTS]
        first, end = await journal.reader.bounds(journal.input)
        stop, is_same_log = checkpoint.offset, True
        if not checkpoint.snapshots and await journal.published():
            self._lose("it has published updates, but its checkpoint is gone")
            stop = end
        elif events.replaces(checkpoint.topic_id) or not await journal.reaches(journal.input, stop):
            self._lose("its events topic was deleted or cut short after they were processed")
            stop, is_same_log = first, False
        elif stop < first:
            self._lose(f"offsets {stop:,} to {first - 1:,} expired before they were processed")
            stop = first
        has_lost_updates = checkpoint.trail != 0 and (
            reducts.replaces(checkpoint.reducts_id) or checkpoint.reducts_partition >= reducts.partitions
        )
        if has_lost_updates:
            self._lose(f"{reducts.name} was deleted, and subscribers may have missed updates")
        self._waiting_from = stop

        # 2. Load the newest sound snapshot.
        holdings, snapshot = await self._load(checkpoint.snapshots)
        processor = holdings.processor
        self._give_up_doomed(holdings, stop)
        if not is_same_log:
            holdings.overtakes.clear()
        start, trail = (snapshot.offset, snapshot.trail) if snapshot else (first, checkpoint.trail)
        if is_same_log and start < first and start < checkpoint.offset:
            self._lose(f"offsets {start:,} to {first - 1:,} expired before a sound snapshot held them")

        # 3. Replay in silence, under the snapshot's own defaults and limits. Strays were forwarded before.
        async for records in journal.reader.between(journal.input, max(start, first), stop):
            await self._make_room(lambda: self._give_up_doomed(holdings, stop).largest)
            outcome = await journal.in_thread(partial(holdings.process, records, stop))
            trail = extend_trail(trail, (update for _, update in outcome.updates))
        if holdings.must_save:  # A dataset has failed on the way, so it falls short of what was published.
            trail, published = checkpoint.trail, await journal.standings()
            for name in holdings.aside.keys() & published:
                processor.standings[name] = replace(published[name], set_aside=None)
        if snapshot and start < stop:
            self._schedule.note_input(snapshot.time, 0, 0)

        # 4. If that may not have led to what subscribers saw, go on from what they saw.
        if has_lost_updates:
            await self._ask_for_reports(processor)
        elif not self._is_exact or trail != checkpoint.trail or processor.rules != RULES_VERSION:
            self._log.warning(
                "going on from the last published updates",
                rules_changed=processor.rules != RULES_VERSION,
                replay_differed=trail != checkpoint.trail,
            )
            await journal.in_thread(partial(_adopt, processor, await journal.living()))
            self._is_exact = False
        if not self._is_exact and (gone := (await journal.standings()).keys() - processor.standings):
            await journal.commit(journal.standing_records(dict.fromkeys(gone)), checkpoint)

        # 5. This worker's defaults and limits apply from here on. Whatever a later replay could not
        # work out from the input is stored before the next event is read.
        is_reconfigured = (processor.defaults, processor.limits) != (options.defaults, options.limits)
        if is_reconfigured:
            self._log.info("new defaults or limits apply from here on", offset=stop)
            processor.defaults, processor.limits = options.defaults, options.limits
        current = replace(
            checkpoint,
            format=FORMAT,
            offset=stop,
            topic_id=events.id,
            reducts_id=reducts.id,
            reducts_partition=checkpoint.reducts_partition % reducts.partitions,
            # Producers scatter events that have no key, unless there is only one place for them.
            needs_key=checkpoint.homes > 1 or journal.input.partition > 0,
        )
        is_newest = snapshot is not None and snapshot == checkpoint.snapshots[0]
        if (
            is_reconfigured
            or not self._is_exact
            or not is_newest
            or current != checkpoint
            or holdings.must_save
        ):
            await holdings.save(current, anew=True)
        self._log.info(
            "restored", offset=stop, replayed=max(0, stop - start), datasets=len(processor.datasets)
        )
        return holdings

    async def _load(self, snapshots: Sequence[Snapshot]) -> tuple[Holdings, Snapshot | None]:
        causes = []
        for snapshot in snapshots:
            await self._make_room(needed := partial(self._cells_to_load, snapshot))
            try:
                with self._memory.promise(needed()):
                    processor, position = await self._journal.load(
                        snapshot, lambda name: name not in self._doomed
                    )
                    return self._hold(processor, snapshot, position), snapshot
            except NewerStateError:
                raise  # It is no loss, and going on from an older state would overwrite it.
            except SnapshotError as error:
                self._log.error("a snapshot cannot be used", offset=snapshot.offset, cause=str(error))
                causes.append(str(error))
        if causes:
            self._lose(f"no snapshot can be used ({'; '.join(causes)})")
        return self._hold(Processor(self._options.defaults, self._options.limits, isolates=True)), None

    async def _ask_for_reports(self, processor: Processor) -> None:
        """So that the new topic, like the old one, has each dataset's reduct."""
        journal = self._journal
        topic, home = journal.input
        requests = [Output(topic, home, name.encode(), encode(Report())) for name in processor.standings]
        await journal.commit(requests, journal.checkpoint)

    async def _make_room(self, cells: Callable[[], int]) -> None:
        """Of the events that wait, only a `drop` can do without its table, and so end this pause."""
        journal, standings = self._journal, None
        ahead = LookAhead(journal, self._waiting_from)
        self._pulse.beat()
        async for _ in self._memory.shortage(journal.input.partition, cells):
            self._pulse.beat()
            standings = await journal.standings() if standings is None else standings
            async for _, name, event in ahead.for_a_while():
                if isinstance(event, Drop) and name in standings and standings[name].cells >= LEAST_CELLS:
                    self._doomed[name] = standings[name].cells
                    break

    def _cells_to_load(self, snapshot: Snapshot) -> int:
        return max(0, snapshot.cells - sum(self._doomed.values()))

    def _give_up_doomed(self, holdings: Holdings, published: int) -> Processor:
        """Each is set aside, until its `drop` has its turn."""
        for name in self._doomed.keys() & holdings.processor.standings.keys() - holdings.aside.keys():
            holdings.processor.give_up(Failure(name, "too little free memory to restore it"))
            self._memory.give_back()
        holdings.note_failures(published)
        return holdings.processor

    def _lose(self, loss: str) -> None:
        topic, number = self._journal.input
        if not self._options.accept_loss:
            raise LossError(f"partition {number} of {topic} cannot be restored: {loss}")
        self._log.error("going on despite a loss, as --accept-loss allows", loss=loss)
        self._is_exact = False


def _adopt(processor: Processor, living: dict[str, Update]) -> None:
    for name in living | processor.datasets:
        processor.adopt(name, living.get(name))
