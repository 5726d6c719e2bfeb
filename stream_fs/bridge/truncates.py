"""Puts a table's truncate in its place among the changes on other partitions.

A truncate has no key, so Kafka does not order it against them. Changes from before it that come after it are
dropped. Changes from after it that came before it have been cleared too, so they are read again.

A connector that has lost its place begins with a new snapshot, and never sends the deletes that it missed.
That snapshot stands for a truncate too.
"""

from collections.abc import Callable

from stream_fs.bridge.changes import Change
from stream_fs.bridge.progress import Message, Moment, Progress, Snapshot
from stream_fs.errors import EventError

_MARKS = 16
_OFFSETS_PER_MARK = 1_000
# How long after a truncate the connector may still send a chunk of rows that it had read before it.
_CHUNK_MS = 10_000


def _belongs(change: Change, snapshot: Snapshot) -> bool:
    """A blocking snapshot before PostgreSQL's first commit looks initial, but comes from the same run."""
    is_same_run = snapshot.run is not None and change.message.run == snapshot.run
    return is_same_run or (change.is_initial and change.moment.in_log == snapshot.moment.in_log)


class Truncates:
    def __init__(self, progress: Progress, several_topics: bool) -> None:
        self._progress, self._several_topics = progress, several_topics
        self.rewound: set[tuple[str, int]] = set()

    def survives(self, change: Change) -> bool:
        """Notes a change, and tells whether it comes after the last truncate."""
        progress, message, moment = self._progress, change.message, change.moment
        for name, names in ((change.table, progress.tables), (change.connector_name, progress.connectors)):
            if name and name not in names and len(names) < 2:
                names.append(name)

        cursor = progress.cursor(message.topic, message.partition)
        if message.offset < cursor.reached:
            survives = progress.truncated is None or progress.truncated.precedes(moment)
        else:
            if not cursor.marks or message.offset >= cursor.marks[-1][0] + _OFFSETS_PER_MARK:
                cursor.marks = [*cursor.marks[1 - _MARKS :], (message.offset, cursor.latest)]
            cursor.latest = cursor.latest.latest(moment)
            is_in_order = message.partition == progress.truncated_in
            survives = progress.truncated is None or is_in_order or not moment.precedes(progress.truncated)
        return survives and not self._predates_snapshot(change)

    def is_new_snapshot(self, change: Change) -> bool:
        """Whether it is the first row of a snapshot that follows other rows. Ask before `survives`."""
        progress, topic, place = self._progress, change.message.topic, change.moment.in_log
        if not change.is_initial or self._predates_snapshot(change):
            return False
        if last := progress.snapshots.get(topic):
            return not _belongs(change, last)
        reached = [
            cursor.latest.in_log for cursor in progress.cursors[topic].values() if cursor.latest.in_log
        ]
        return place not in reached and any(other < place for other in reached)

    def note_snapshot(self, change: Change) -> None:
        last = self._progress.snapshots.get(change.message.topic)
        if last is None or not _belongs(change, last):
            self._progress.snapshots[change.message.topic] = Snapshot(change.moment, change.message.run)

    def restart(self, change: Change) -> None:
        """Moves back each partition that has run ahead of this new snapshot."""
        self._rewind(change.message, lambda moment: moment.sent_at < change.moment.sent_at)

    @property
    def can_clear(self) -> bool:
        return self._progress.has_one_table(self._several_topics)

    def may_undo(self, change: Change, widened: Moment) -> bool:
        """Whether an incremental snapshot may have read this row before the truncate that it follows.

        Such a row can be spared. Any that the table has was inserted since, and came with all of its
        cells, unless the table was `widened` since too.
        """
        truncated = self._progress.truncated
        if not change.is_incremental or truncated is None or truncated.precedes(widened):
            return False
        return change.moment.sent_at - truncated.sent_at < _CHUNK_MS

    def truncate(self, change: Change) -> None:
        """Moves back each partition that has run ahead of this truncate."""
        if not self.can_clear:
            raise EventError(
                "one of the dataset's several tables was truncated, and its rows are still there"
            )
        self._progress.truncated, self._progress.truncated_in = change.moment, change.message.partition
        self._rewind(change.message, lambda moment: moment.precedes(change.moment))

    def _predates_snapshot(self, change: Change) -> bool:
        """By the connector's clock: a transaction that ends after a snapshot may lie before it in the log."""
        snapshot, moment = self._progress.snapshots.get(change.message.topic), change.moment
        if snapshot is None or not self.can_clear or _belongs(change, snapshot):
            return False
        return 0 < moment.sent_at < snapshot.moment.sent_at and moment.in_log <= snapshot.moment.in_log

    def _rewind(self, message: Message, is_older: Callable[[Moment], bool]) -> None:
        for partition, cursor in self._progress.cursors[message.topic].items():
            if partition != message.partition and cursor.marks and not is_older(cursor.latest):
                safe = [offset for offset, latest in cursor.marks if is_older(latest)]
                cursor.next, cursor.deleted = min(safe[-1], cursor.next or 0) if safe else None, None
                self.rewound.add((message.topic, partition))
