"""Looks over a partition's datasets for the metrics, in a small share of its time."""

import time
from collections import Counter
from typing import NamedTuple

from stream_fs.engine.dataset import Dataset
from stream_fs.kafka.worker.holdings import Holdings
from stream_fs.kafka.worker.status import DatasetStatus, PartitionStatus, Worth
from stream_fs.messages.updates import Update

_EVERY_SECONDS = 0.2
#: A dataset's worth is measured on its rows, so that is done seldom, and in turns.
_MEASURE_EVERY_SECONDS = 5
_TURN_SECONDS = 0.1
#: The rest after measuring, as a multiple of the time that it took: a dataset's own, and a busy partition's.
_SPACING = 50
_LONGEST_SECONDS = 300
#: So that a dataset has few series, however many features it holds.
MOST_FEATURES = 10


class _Measured(NamedTuple):
    due_again: float
    sequence: int
    worth: Worth


class Survey:
    def __init__(self, holdings: Holdings, status: PartitionStatus) -> None:
        self._holdings, self._status = holdings, status
        self._measured: dict[Dataset, _Measured] = {}
        self._next = self._next_turn = 0.0
        self._is_behind = True
        #: To be set when any dataset may have changed.
        self.is_stale = True
        #: The cells of the largest table.
        self.largest = 0

    def is_due(self, is_idle: bool) -> bool:
        return time.monotonic() >= self._next and (self.is_stale or (self._is_behind and is_idle))

    def run(self, is_idle: bool) -> None:
        """In the engine's thread. A dataset may fail here."""
        is_level = (is_idle or time.monotonic() >= self._next_turn) and self._take_turn()
        self.count()
        self._is_behind = not is_level
        self._next, self.is_stale = time.monotonic() + _EVERY_SECONDS, False

    def count(self) -> None:
        """The figures that take no measuring."""
        processor, status = self._holdings.processor, self._status
        datasets = processor.datasets
        self._measured = {
            dataset: last for dataset, last in self._measured.items() if datasets.get(dataset.name) is dataset
        }
        status.changes = Counter({name: status.changes[name] for name in processor.standings})
        status.datasets = {name: self._status_of(dataset) for name, dataset in datasets.items()}
        standings = map(self._holdings.standing, self._holdings.aside)
        status.set_aside = {now.dataset: now.set_aside for now in standings if now and now.set_aside}
        self.largest, self._is_behind = processor.largest, True

    def _take_turn(self) -> bool:
        """Tells whether no dataset had changed since it was measured."""
        processor, started, work = self._holdings.processor, time.monotonic(), time.thread_time()
        never = _Measured(float("-inf"), -1, Worth())
        lasts = ((self._measured.get(dataset, never), dataset) for dataset in processor.datasets.values())
        changed = sorted(
            ((last.due_again, dataset.name) for last, dataset in lasts if last.sequence != dataset.sequence)
        )
        for due, name in changed:
            if due > started or time.monotonic() - started > _TURN_SECONDS:
                break
            with processor.guard(name):
                dataset, before = processor.datasets[name], time.thread_time()
                worth = _worth(dataset.status())
                due = max(started + _MEASURE_EVERY_SECONDS, _after_a_rest(before))
                self._measured[dataset] = _Measured(due, dataset.sequence, worth)
        self._next_turn = _after_a_rest(work)
        return not changed

    def _status_of(self, dataset: Dataset) -> DatasetStatus:
        last = self._measured.get(dataset)
        return DatasetStatus(
            rows=dataset.rows,
            waiting=dataset.waiting,
            late=dataset.late,
            reduct_size=len(dataset.reduct),
            changes=self._status.changes[dataset.name],
            raised=Counter(alert.kind for alert in dataset.raised),
            worth=last.worth if last else Worth(),
        )


def _worth(now: Update) -> Worth:
    chief = Counter(now.importance).most_common(MOST_FEATURES)
    return Worth(now.skill.features if now.skill else None, tuple(chief), now.skipped)


def _after_a_rest(work_began: float) -> float:
    return time.monotonic() + min(_SPACING * (time.thread_time() - work_began), _LONGEST_SECONDS)
