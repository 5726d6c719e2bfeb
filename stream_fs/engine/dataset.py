"""One table and its reduct, kept current event by event."""

import io
from collections import deque
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from itertools import islice
from os import PathLike
from typing import Any, BinaryIO

from msgspec import UNSET

from stream_fs.engine import atomic, snapshot, stored
from stream_fs.engine.driver import Driver, Results, only_update
from stream_fs.engine.reviewer import Reviewer
from stream_fs.engine.soundness import Soundness
from stream_fs.errors import EventError, SnapshotError
from stream_fs.limits import Limits
from stream_fs.messages import events as ops
from stream_fs.messages.alerts import Alert
from stream_fs.messages.blocks import Block
from stream_fs.messages.codec import events_from_maps
from stream_fs.messages.events import Event, RowId, put_time
from stream_fs.messages.names import check_name
from stream_fs.messages.settings import RECORD_TIME, Settings, refuse_record_time
from stream_fs.messages.updates import Update
from stream_fs.methods import method_class
from stream_fs.methods.protocol import Method
from stream_fs.table.edits import UnknownColumn
from stream_fs.table.table import Table
from stream_fs.text import quoted

#: More decoded events would leave the cache before they were applied.
EVENTS_PER_RUN = 1024
#: Beyond so many, the oldest are forgotten, as a program may never ask.
MOST_UNTAKEN_ALERTS = 10_000
_DEFAULT_LIMITS = Limits()
#: Gives the timestamp of the Kafka record at a position, in seconds, if it has one.
RecordTimes = Callable[[int], float | None]


class Dataset:
    """A table that keeps its reduct current. The keywords are the settings.

    A bad event raises `EventError` and changes nothing. One thread at a time may use a dataset.

    >>> loans = Dataset(method="granularity")
    >>> loans.add("a1", {"city": "Oslo", "debt": 0}, label="repaid")
    >>> loans.add("a2", {"city": "Oslo", "debt": 900}, label="defaulted").features
    ('debt',)
    """

    def __init__(self, name: str = "default", limits: Limits = _DEFAULT_LIMITS, **settings: Any) -> None:
        check_name("dataset", name)
        refuse_record_time(settings)
        self._begin(name, limits, Settings().changed(settings))

    @classmethod
    def begin(
        cls, name: str, limits: Limits, first_settings: Settings, settings: Settings | None = None
    ) -> Dataset:
        """For a processor, whose events may come in Kafka records."""
        dataset = cls.__new__(cls)
        dataset._begin(name, limits, first_settings, settings)
        return dataset

    def _begin(
        self, name: str, limits: Limits, first_settings: Settings, settings: Settings | None = None
    ) -> None:
        self.name, self._first_settings = name, first_settings
        self._changing = Soundness(name)
        self._alerts: deque[Alert] = deque(maxlen=MOST_UNTAKEN_ALERTS)
        self._start(settings or first_settings, limits)

    def _start(self, settings: Settings, limits: Limits) -> None:
        self._table = Table(settings, limits, logs=method_class(settings.method).follows_changes)
        self._reviewer = Reviewer(self.name, self._table, self._alerts)
        self._driver = Driver(self._table, self._reviewer)

    def add(self, id: RowId, values: Mapping[str, Any], label: Any = None) -> Update | None:
        """Adds a row, or replaces the whole row that has this id."""
        return self._write(ops.Add(id=id, values=values, label=label))

    def modify(self, id: RowId, values: Mapping[str, Any] | None = None, label: Any = UNSET) -> Update | None:
        """Changes the named cells, the label, or both. None makes a cell missing or the row unlabelled."""
        return self._write(ops.Modify(id=id, values={} if values is None else values, label=label))

    def upsert(self, id: RowId, values: Mapping[str, Any] | None = None, label: Any = UNSET) -> Update | None:
        """Modifies the row if its id exists, and otherwise adds it."""
        return self._write(ops.Upsert(id=id, values={} if values is None else values, label=label))

    def delete(self, id: RowId) -> Update | None:
        """Deletes a row. An unknown id is counted and skipped."""
        return self._write(ops.Delete(id=id))

    def configure(self, **settings: Any) -> Update | None:
        """Changes the named settings, keeps the rows, and selects again."""
        refuse_record_time(settings)
        return self._configure(settings)

    def clear(self) -> Update | None:
        """Deletes every row and keeps the settings."""
        with self._changing:
            self._table.clear()
            return self._select_again()

    def report(self) -> Update:
        """Reviews now, and gives the current state, changed or not."""
        with self._changing:
            self._table.counters["sequence"] += 1
            self._driver.lay_out()
            update = self._reviewer.review(thorough=True, report=True)
            assert update is not None
            return update

    def status(self) -> Update:
        """The current state. Unlike a report it reviews nothing, and changes nothing."""
        self._calibrated_method()
        return self._reviewer.status()

    def alerts(self) -> list[Alert]:
        """The alerts that have not been taken yet, oldest first."""
        return [self._alerts.popleft() for _ in range(len(self._alerts))]

    @property
    def raised(self) -> tuple[Alert, ...]:
        """The alerts that have been raised and not cleared."""
        return self._reviewer.raised

    def apply(self, events: Iterable[Mapping[str, Any]]) -> list[Update]:
        """Applies event maps in order.

        A bad one stops the call. Its error holds its `position`, and the `updates` up to there.
        """
        if isinstance(events, Mapping):
            raise EventError("apply takes a list of events, not a single one")
        results: Results = []
        maps, done = iter(events), 0
        while run := list(islice(maps, EVENTS_PER_RUN)):
            valid, error = events_from_maps(run)
            results += [
                (done + position, result) for position, result in self.take(valid, stop_at_error=True)
            ]
            done += len(valid)
            if results and isinstance(results[-1][1], EventError):
                break
            if error:
                results.append((done, error))
                break
        return _updates(results)

    def add_block(self, block: Block) -> list[Update]:
        """The same as one `add` for each row, but quicker."""
        return _updates(self.take_block(block, stop_at_error=True))

    def load_blocks(self, blocks: Iterable[Block]) -> Update:
        """Adds all the rows, and only then selects and reports."""
        for block in blocks:
            with self._changing:
                self._driver.load_rows(block)
        return self.report()

    def measure(self, features: Iterable[str] | None = None) -> dict[str, float]:
        """The method's measure of these features, or of all that are not ignored."""
        table, method = self._table, self._calibrated_method()
        if features is None:
            return method.measure(tuple(table.usable.nonzero()[0].tolist()))
        names = [features] if isinstance(features, str) else list(features)
        positions = table.edits.positions
        for name in names:
            if name not in positions and name not in self.types:
                raise EventError(f"dataset {self.name!r} has no column {quoted(name)}")
        return method.measure(tuple(sorted({positions[name] for name in names if name in positions})))

    @property
    def reduct(self) -> tuple[str, ...]:
        self._changing.check()
        return self._reviewer.features

    @property
    def version(self) -> int:
        return self._reviewer.version

    @property
    def sequence(self) -> int:
        return int(self._table.counters["sequence"])

    @property
    def rows(self) -> int:
        self._changing.check()
        return self._table.rows

    @property
    def labelled(self) -> int:
        return self._table.labelled

    @property
    def waiting(self) -> int:
        """Rows that have left the window, and still wait for their label."""
        return self._table.parked

    @property
    def late(self) -> int:
        """Rows that were older than the window when they came."""
        return int(self._table.counters["late"])

    @property
    def cells(self) -> int:
        return self._table.size

    @property
    def settings(self) -> Settings:
        return self._table.settings

    @property
    def types(self) -> dict[str, str]:
        """Each column's type, as declared or as inferred at the current calibration."""
        self._changing.check()
        return self._table.types()

    @property
    def limits(self) -> Limits:
        return self._table.limits

    @limits.setter
    def limits(self, limits: Limits) -> None:
        with self._changing:
            self._table.set_limits(limits)

    def adopt(self, version: int, features: Iterable[str]) -> None:
        """Goes on from a published update. The next event reviews its reduct."""
        with self._changing:
            self._reviewer.adopt(version, features)
            self._table.request_calibration()

    def take(
        self, events: Sequence[Event], *, stop_at_error: bool = False, time_at: RecordTimes | None = None
    ) -> Results:
        """Applies decoded events, and gives errors as results."""
        with self._changing:
            results: Results = []
            position = timed = 0
            while position < len(events):
                first = position
                if time_at and self.settings.time == RECORD_TIME and timed <= first:
                    timed = _put_times(events, first, time_at)
                stop = min(first + self._table.run_length(), len(events))
                position = self._buffer_run(events, first, stop)
                if not self._driver.drain(results, first, lambda at: events[at].id, stop_at_error):  # type: ignore[union-attr]
                    break
                if position < stop:
                    try:
                        if not time_at and isinstance(event := events[position], ops.Configure):
                            refuse_record_time(event.settings)
                        if update := self._take_alone(events[position]):
                            results.append((position, update))
                    except EventError as error:
                        results.append((position, error))
                        if stop_at_error:
                            break
                    position += 1
            return results

    def take_block(self, block: Block, *, stop_at_error: bool = False) -> Results:
        with self._changing:
            results: Results = []
            start: int | None = 0
            while start is not None and start < len(block.ids):
                if block.columns.keys() <= self._table.edits.positions.keys():
                    start = self._driver.add_rows(block, start, results, stop_at_error)
                    continue
                # New columns come as they would in events.
                try:
                    if update := self.add(*block.row(start)):
                        results.append((start, update))
                except EventError as error:
                    results.append((start, error))
                    if stop_at_error:
                        break
                start += 1
            return results

    def _buffer_run(self, events: Sequence[Any], first: int, stop: int) -> int:
        """Buffers plain row events from `first` up to `stop`. Returns the position of the first one left."""
        buffer = self._table.edits
        with suppress(EventError, UnknownColumn):
            buffer.put(events[first:stop])
        return first + buffer.count

    def _take_alone(self, event: Event) -> Update | None:
        match event:
            case ops.Batch():
                if any(inner.dataset not in (None, event.dataset, self.name) for inner in event.events):
                    raise EventError("an event in the batch names another dataset")
                return self._driver.apply_together(event.events)
            case ops.Configure():
                return self._configure(event.settings)
            case ops.Report():
                return self.report()
            case ops.Clear():
                return self.clear()
            case ops.Drop():
                self._table.counters["sequence"] += 1
                update = self._reviewer.last_update()
                self._start(self._first_settings, self.limits)
                return update
        return self._driver.apply_together([event])

    def _write(self, event: ops.RowEvent) -> Update | None:
        with self._changing:
            try:
                self._table.edits.put((event,))
            except UnknownColumn:
                return self._driver.apply_together([event])
            results: Results = []
            self._driver.drain(results, 0, (event.id,).__getitem__, True)
            return only_update(results) if results else None

    def _configure(self, changes: Mapping[str, Any]) -> Update | None:
        with self._changing:
            settings = self.settings.changed(changes)
            self._table.configure(settings, logs=method_class(settings.method).follows_changes)
            return self._select_again()

    def _calibrated_method(self) -> Method:
        with self._changing:
            return self._reviewer.calibrated_method()

    def _select_again(self) -> Update | None:
        self._table.counters["sequence"] += 1
        self._reviewer.start_over()
        return self._reviewer.review(thorough=True)

    def save(self, path: str | PathLike[str]) -> None:
        """Writes a snapshot. A crash leaves the old file or the new one, never a part."""
        with atomic.replacing(path) as file:
            self._write_snapshot(file)

    @classmethod
    def load(cls, path: str | PathLike[str]) -> Dataset:
        with open(path, "rb") as file:
            return cls._read(file)

    def _write_snapshot(self, file: BinaryIO) -> None:
        snapshot.write(file, stored.Contents(rules=stored.RULES_VERSION, datasets=[self.state()]))

    @classmethod
    def _read(cls, file: BinaryIO) -> Dataset:
        contents = snapshot.read(file)
        if len(contents.datasets) != 1:
            raise SnapshotError(f"the snapshot holds {len(contents.datasets)} datasets, not one")
        return cls.from_state(contents.datasets[0], contents.rules)

    def state(self) -> stored.StoredDataset:
        # This one comes first, as it may calibrate the table.
        method = self._calibrated_method().state()
        return stored.StoredDataset(
            name=self.name,
            first_settings=self._first_settings,
            settings=self.settings,
            limits=self.limits,
            table=self._table.state(),
            version=self.version,
            features=self.reduct,
            method=method,
            watch=self._reviewer.watch_state(),
            alerts=list(self._alerts),
        )

    @classmethod
    def from_state(cls, state: stored.StoredDataset, rules: int) -> Dataset:
        dataset = cls.begin(state.name, state.limits, state.first_settings, state.settings)
        dataset._table.restore(state.table)
        method = state.method if stored.state_holds(state.settings.method, rules) else None
        dataset._reviewer.restore(state.version, state.features, method)
        dataset._reviewer.restore_watch(state.watch)
        dataset._alerts.extend(state.alerts)
        return dataset

    def __reduce__(self) -> tuple[Any, ...]:
        # scikit-learn and River copy their estimators, and compiled handles cannot be copied.
        file = io.BytesIO()
        self._write_snapshot(file)
        file.seek(0)
        return self._read, (file,)


def _put_times(events: Sequence[Event], first: int, time_at: RecordTimes) -> int:
    """Goes as far as the settings are sure to hold, and returns the position after that."""
    for position in range(first, len(events)):
        if isinstance(events[position], ops.Configure | ops.Drop):
            return position + 1
        put_time(events[position], time_at(position))
    return len(events)


def _updates(results: Results) -> list[Update]:
    updates = [result for _, result in results if isinstance(result, Update)]
    if results and isinstance(error := results[-1][1], EventError):
        error.position, error.updates = results[-1][0], updates
        raise error
    return updates
