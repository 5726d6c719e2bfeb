"""A partition's datasets, sound or set aside, and their way to and from a snapshot.

That a dataset failed, was resumed or had an event overtake others does not follow from the input. So each
is committed in one transaction with a new snapshot, and no replay ever has to meet it again.
"""

import time
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Literal

import msgspec
import structlog
from aiokafka import ConsumerRecord
from msgspec import Struct
from msgspec.structs import replace

from stream_fs.engine.processor import Outcome, Processor
from stream_fs.engine.stored import Contents
from stream_fs.kafka.chunks import Manifest
from stream_fs.kafka.records import timestamp_of
from stream_fs.kafka.transactions import Output
from stream_fs.kafka.worker.aside import Aside, PartWriter
from stream_fs.kafka.worker.journal import Checkpoint, Journal, Snapshot
from stream_fs.kafka.worker.outputs import Outputs
from stream_fs.kafka.worker.overtaking import Overtake
from stream_fs.kafka.worker.schedule import Schedule
from stream_fs.kafka.worker.status import Pulse
from stream_fs.messages.alerts import Alert
from stream_fs.messages.events import AnyEvent, Drop, Resume
from stream_fs.messages.standing import SetAside, Standing


class _Position(Struct, kw_only=True):
    """The worker's note in a snapshot."""

    offset: int = 0
    aside: dict[str, Aside] = {}
    overtakes: list[Overtake] = []


@dataclass
class _Unstored:
    """The events of a dataset that is set aside, which only the events topic holds so far."""

    start: int
    #: The offset before which their results have been published.
    published: int
    #: Those from there on.
    count: int = 0


class Holdings:
    def __init__(
        self,
        journal: Journal,
        outputs: Outputs,
        schedule: Schedule,
        pulse: Pulse,
        processor: Processor,
        root: Snapshot | None = None,
        position: object = None,
    ) -> None:
        """`root` is the snapshot that the processor was read from, and `position` the note in it."""
        self._journal, self._outputs, self._schedule, self._pulse = journal, outputs, schedule, pulse
        self._log = structlog.get_logger().bind(partition=journal.input.partition)
        note = msgspec.convert(position or {}, _Position)
        self.processor, self.aside, self.overtakes = processor, note.aside, note.overtakes
        #: Those that were set aside and have now been dropped, with how they stood. Nobody knows yet.
        self.dropped: dict[str, Standing] = {}
        self._unstored: dict[str, _Unstored] = {}
        self._begun: dict[str, int] = {}
        self._alerts: list[Alert] = []
        self._changed: set[str] = set()
        self._take_root(root)
        for name, count in journal.checkpoint.caught_up.items():
            if name in self.aside:
                self.aside[name].published = count

    @property
    def must_save(self) -> bool:
        """Whether nothing more may be committed without a snapshot."""
        return bool(self._changed)

    def standing(self, name: str) -> Standing | None:
        standing, aside = self.processor.standings.get(name), self.aside.get(name)
        if standing is None or aside is None:
            return standing
        unstored = self._unstored[name].count if name in self._unstored else 0
        kept = aside.stored - aside.published + unstored
        return replace(standing, set_aside=SetAside(cause=aside.cause, kept=kept))

    def process(self, records: list[ConsumerRecord], published: int = 0) -> Outcome:
        """Applies a fetch, from which it first removes what has been overtaken.

        In a replay, `published` is the offset before which all results are out.
        """
        journal, started, first = self._journal, time.thread_time(), records[0]
        size = sum([record.serialized_value_size for record in records])
        if any(first.offset <= overtake.offset for overtake in self.overtakes):
            passed = {found[0].offset for found in journal.events_in(records) if self.is_passed(*found)}
            records[:] = [record for record in records if record.offset not in passed]
        messages = [(record.key, record.value) for record in records]
        outcome = self.processor.process(
            messages, journal.is_home, journal.checkpoint.needs_key, lambda at: timestamp_of(records[at])
        )
        self._begun.update((name, records[at].offset) for at, name in outcome.begun)
        while self.processor.failures:
            name, cause, at = self.processor.failures.pop()
            self._set_aside(name, cause, max(published, records[at or 0].offset))
        for at, name, event in outcome.withheld:
            self._withhold(name, event, records[at], published)
        moment = min(time.time(), first.timestamp / 1000)
        self._schedule.note_input(moment, time.thread_time() - started, size)
        return outcome

    def is_passed(self, record: ConsumerRecord, name: str, event: AnyEvent) -> bool:
        return any(overtake.passes(record.offset, name, event) for overtake in self.overtakes)

    def note_failures(self, published: int) -> None:
        """After any use of the datasets between fetches."""
        while self.processor.failures:
            name, cause, _ = self.processor.failures.pop()
            self._set_aside(name, cause, published)

    def _set_aside(self, name: str, cause: str, published: int) -> None:
        if name in self.aside:
            return self.stay_aside(name, cause)
        base = None if name in self._begun else self._root
        self.aside[name] = Aside(cause=cause, base=base, defaults=self._defaults, limits=self._limits)
        self._unstored[name] = _Unstored(base.offset if base else self._begun.get(name, published), published)
        self._log.error("a dataset is set aside until it is resumed or dropped", dataset=name, cause=cause)
        self._tell(
            name, "raised", f"set aside after {cause}; its events are kept until it is resumed or dropped"
        )

    def stay_aside(self, name: str, cause: str) -> None:
        self.aside[name].cause, self.aside[name].is_resumed = cause, False
        self._changed.add(name)
        self._log.error("a dataset could not be resumed, and stays set aside", dataset=name, cause=cause)

    def rejoin(self, name: str, caught_up: Processor) -> None:
        """Its events stay kept until a snapshot holds it."""
        self.processor.take_over(name, caught_up)
        self._changed.add(name)

    def _withhold(self, name: str, event: AnyEvent, record: ConsumerRecord, published: int) -> None:
        standings = self.processor.standings
        unstored = self._unstored.setdefault(name, _Unstored(record.offset, 0))
        if isinstance(event, Drop):
            if record.offset >= published:
                self.dropped.setdefault(name, standings[name])
            # What follows is a new dataset's, which is resumed from nothing.
            standings[name] = Standing(dataset=name)
            self.aside[name] = Aside(
                cause=self.aside[name].cause, base=None, defaults=self._defaults, limits=self._limits
            )
            self._unstored[name] = _Unstored(record.offset + 1, unstored.published)
        elif not isinstance(event, Resume):
            unstored.count += record.offset >= unstored.published
            standings[name] = replace(standings[name], last_event=timestamp_of(record))
            return
        self.aside[name].is_resumed = True
        self._changed.add(name)

    def _tell(self, name: str, state: Literal["raised", "cleared"], text: str) -> None:
        self._alerts.append(
            Alert(dataset=name, sequence=0, kind="set-aside", features=(), state=state, text=text)
        )
        self._changed.add(name)

    async def contents(self, offset: int) -> Contents:
        """For `save`. A dataset that cannot be stored is set aside."""
        contents: Contents = await self._journal.in_thread(partial(self.processor.contents, {}))
        self.note_failures(offset)
        return contents

    async def save(
        self,
        checkpoint: Checkpoint,
        outputs: Sequence[Output] = (),
        *,
        anew: bool = False,
        contents: Contents | None = None,
    ) -> None:
        """Commits the outputs and the checkpoint with a snapshot. `anew` is as for the journal."""
        journal, processor, started = self._journal, self.processor, time.time()
        contents = contents or await self.contents(checkpoint.offset)
        for name in self._changed & self.aside.keys():
            if not processor.is_set_aside(name):
                del self.aside[name]
                self._log.info("a dataset is no longer set aside", dataset=name)
                self._tell(name, "cleared", "resumed" if name in processor.datasets else "dropped")
        await self._store_events(checkpoint.offset)
        self.overtakes = [overtake for overtake in self.overtakes if overtake.offset >= checkpoint.offset]
        note = _Position(offset=checkpoint.offset, aside=self.aside, overtakes=self.overtakes)
        contents.position = msgspec.to_builtins(note)
        standings = journal.standing_records({name: self.standing(name) for name in self._changed})
        alerts = [
            replace(alert, sequence=now.sequence) if (now := self.standing(alert.dataset)) else alert
            for alert in self._alerts
        ]
        await journal.save(
            contents,
            processor.cells,
            replace(checkpoint, caught_up={}),
            [*outputs, *self._outputs.of_alerts(alerts), *standings],
            anew=anew or self.must_save,
            pinned=self._files(),
            was_pinned=self._pinned,
        )
        self._alerts, self._changed, self._begun = [], set(), {}
        self._take_root(journal.checkpoint.snapshots[0])
        self._schedule.note_snapshot(started, time.time())

    def _take_root(self, snapshot: Snapshot | None) -> None:
        self._root, self._pinned = snapshot, self._files()
        self._defaults, self._limits = self.processor.defaults, self.processor.limits

    def _files(self) -> set[Manifest]:
        return {file for aside in self.aside.values() for file in aside.files}

    async def _store_events(self, stop: int) -> None:
        """Reads them again, which spares every fetch a copy."""
        journal, unstored = self._journal, self._unstored
        if not unstored:
            return
        start = min(events.start for events in unstored.values())
        if start < (first := (await journal.reader.bounds(journal.input))[0]):
            self._log.error("events expired before they could be kept", datasets=list(unstored), before=first)
        writer = PartWriter(journal, self.aside)
        async for records in journal.reader.between(journal.input, max(start, first), stop):
            self._pulse.beat()
            for record, name, event in await journal.in_thread(partial(journal.events_in, records)):
                if type(event) is Resume or self.is_passed(record, name, event):
                    continue
                if name in unstored and record.offset >= unstored[name].start:
                    await writer.add(name, record, is_published=record.offset < unstored[name].published)
        await writer.flush()
        unstored.clear()
