"""Runs row edits through the table's kernel, and sees to whatever makes it halt."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np

from stream_fs.engine.reviewer import Reviewer
from stream_fs.errors import EventError
from stream_fs.messages.blocks import Block
from stream_fs.messages.events import Delete, RowEvent
from stream_fs.messages.names import check_name
from stream_fs.messages.updates import Update
from stream_fs.table import editing, edits
from stream_fs.table.classes import UNLABELLED
from stream_fs.table.editing import DONE, DUE, LOG_FULL, LOOK, NEW_LABEL, NO_SLOT, TOO_MANY_ROWS, UNKNOWN_ID
from stream_fs.table.edits import Edits, new_names
from stream_fs.table.rows import FREE
from stream_fs.table.table import Table
from stream_fs.table.window import NO_WINDOW
from stream_fs.text import quoted

#: What came of events, by position, in order. An event that changed no reduct has no entry.
Results = list[tuple[int, Update | EventError]]
#: By what factor new columns may take a table past its limit of cells, until rows have given way.
_MOST_OVERSHOOT = 2


class Driver:
    def __init__(self, table: Table, reviewer: Reviewer) -> None:
        self._table, self._reviewer = table, reviewer

    def drain(self, results: Results, first: int, id_at: Callable[[int], Any], stop_at_error: bool) -> bool:
        """Applies the buffered records, which stand for the positions from `first` on.

        Returns False if it stopped at an error, and dropped the records after it.
        """
        table, method = self._table, self._reviewer.method
        record, stop, table.edits.count = 0, table.edits.count, 0
        while record < stop:
            halt, record = table.apply(record, stop)
            if method.follows_changes:
                followed = method.follow(table.changes, 0)
                while followed >= 0:
                    entry = table.changes.entries[followed - 1]
                    if update := self._reviewer.review_logged(entry):
                        results.append((first + int(entry["record"]), update))
                    followed = method.follow(table.changes, followed)
            if halt == DONE:
                break
            if halt == DUE and (update := self._reviewer.review()):
                results.append((first + record - 1, update))
            if halt in (DUE, LOOK):
                self._reviewer.look()
                continue
            try:
                self._clear_the_way(halt, record)
            except EventError as error:
                results.append((first + record, EventError(f"row {quoted(id_at(first + record))}: {error}")))
                if stop_at_error:
                    return False
                record += 1
        return True

    def _clear_the_way(self, halt: int, record: int) -> None:
        table = self._table
        if halt == NO_SLOT:
            table.make_room(1)
        elif halt == NEW_LABEL:
            table.admit_labels(table.edits.cells[record : record + 1, edits.LABEL])
        elif halt != LOG_FULL:
            raise self._refusal(halt)

    def _refusal(self, halt: int) -> EventError:
        limits = self._table.limits
        if halt == UNKNOWN_ID:
            return EventError("there is no row with this id to modify; add it first, or use upsert")
        return EventError(
            f"the table would pass the limit of {limits.rows:,} rows or {limits.cells:,} cells; set a window"
        )

    def apply_together(self, batch: Sequence[RowEvent]) -> Update | None:
        """Applies the events as one: all of them, or none."""
        table = self._table
        rows = (event.values for event in batch if not isinstance(event, Delete))
        buffer = self._widened(new_names(rows, table.edits.positions))
        if len(batch) * len(buffer.names) > table.limits.cells:
            raise self._refusal(TOO_MANY_ROWS)
        try:
            if buffer is table.edits:
                table.reset_buffer(len(batch))
            else:
                buffer.resize(max(len(batch), buffer.run_length))
            buffer.put(batch)
            self._check(buffer, batch)
            if buffer is not table.edits:
                table.use_edits(buffer)
            if not batch:
                buffer.put_nothing()
            buffer.words[: buffer.count - 1, edits.ACTION] += edits.CONTINUED
            buffer.words[buffer.count - 1, edits.ACTION] += edits.REVIEWED * (len(batch) > 1)
            return self._drain_sound()
        finally:
            table.reset_buffer()

    def _drain_sound(self) -> Update | None:
        results: Results = []
        self.drain(results, 0, int, stop_at_error=True)
        return only_update(results)

    def _check(self, buffer: Edits, batch: Sequence[RowEvent]) -> None:
        """Puts each edit to the kernel's rule, before anything has changed."""
        table, words = self._table, buffer.words[: len(batch)]
        windowed, rows = table.settings.window is not None, table.rows
        most_rows = table.most_rows(len(buffer.names))
        # Rows give way to new columns at the limit, but only after the table has been widened.
        if buffer is not table.edits and rows + table.parked > _MOST_OVERSHOOT * most_rows:
            raise self._refusal(TOO_MANY_ROWS)
        window = table.settings.window
        if isinstance(window, str) or (window and 2 * window <= most_rows):
            most_rows = NO_WINDOW
        if rows + len(batch) > most_rows or (not windowed and (words[:, edits.ACTION] == edits.MODIFY).any()):
            # For each row, whether it is held, and whether it may be in the window, as a parked one is not.
            present: dict[tuple[int, int], tuple[bool, bool]] = {}
            keys = map(tuple, words[:, edits.KEY_HIGH : edits.LABEL].tolist())
            actions, codes = words[:, edits.ACTION].tolist(), table.label_codes_of(words).tolist()
            for event, action, key, code in zip(batch, actions, keys, codes, strict=True):
                before, was_counted = present.get(key, (code != FREE, code >= UNLABELLED))
                after = before if action == edits.MODIFY else action != edits.DELETE
                present[key] = after, after
                rows += after - was_counted
                if (halt := editing.refusal.py_func(action, before, windowed, rows, most_rows)) != DONE:
                    error = self._refusal(halt)
                    raise EventError(f"row {quoted(event.id)}: {error}") if halt == UNKNOWN_ID else error
        table.admit_labels(buffer.cells[: len(batch), edits.LABEL])

    def _widened(self, names: list[Any]) -> Edits:
        """A buffer that has these columns too. The table is not told yet."""
        table = self._table
        if not names:
            return table.edits
        for name in names:
            check_name("column", name)
        if len(table.names) + len(names) > table.limits.columns:
            raise EventError(f"there would be more than {table.limits.columns:,} columns")
        return Edits([*table.names, *map(str, names)], table.settings, set(table.edits.spellings))

    def add_rows(self, block: Block, start: int, results: Results, stop_at_error: bool) -> None:
        """Adds the rows from `start` on, each as an event. The table must have the block's columns."""
        buffer = self._table.edits
        cells = buffer.read_block(block)
        for stop, error in [*cells.errors.items(), (len(block.ids), None)]:
            if stop < start:
                continue
            for first in buffer.put_runs(edits.ADD, cells, start, stop):
                if not self.drain(results, first, block.ids.__getitem__, stop_at_error):
                    return
            if error:
                results.append((stop, error))
                if stop_at_error:
                    return
            start = stop + 1

    def load_rows(self, blocks: Iterable[Block]) -> None:
        """Adds rows with no review between them. An error leaves the rows before it in the table."""
        table = self._table
        table.request_calibration()
        for block in blocks:
            buffer = self._widened([name for name in block.columns if name not in table.edits.positions])
            cells = buffer.read_block(block)
            for error in cells.errors.values():
                raise error
            if (labels := cells.columns[0]) is not None:
                table.admit_labels(labels.astype(np.float64))
            table.use_edits(buffer)
            if not isinstance(window := table.settings.window, str):
                table.make_room(min(len(block.ids), window or NO_WINDOW))
            for _ in buffer.put_runs(edits.ADD + edits.CONTINUED, cells, 0, len(block.ids)):
                self._drain_sound()


def only_update(results: Results) -> Update | None:
    """The result of a single event: raised if it is an error."""
    for _, result in results:
        if isinstance(result, EventError):
            raise result
        return result
    return None
