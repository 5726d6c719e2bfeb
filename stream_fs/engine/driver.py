"""Runs row edits through the table's kernel, and sees to whatever makes it halt."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from stream_fs.engine.reviewer import Reviewer
from stream_fs.errors import EventError
from stream_fs.messages.blocks import Block
from stream_fs.messages.events import RowEvent
from stream_fs.messages.updates import Update
from stream_fs.table import editing, edits
from stream_fs.table.editing import DONE, DUE, LOG_FULL, LOOK, NEW_LABEL, NO_SLOT, UNKNOWN_ID
from stream_fs.table.rows import FREE
from stream_fs.table.table import Table
from stream_fs.table.widening import buffer_for_block, buffer_for_events
from stream_fs.table.window import NO_WINDOW
from stream_fs.text import quoted

#: What came of events, by position, in order. An event that changed no reduct has no entry.
Results = list[tuple[int, Update | EventError]]
#: A batch is buffered this many cells at a time.
_BATCH_CELLS = 2**22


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
            if halt == DUE and table.counters["sequence"] >= table.counters["lay_out_at"]:
                self.lay_out()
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
                    break
                record += 1
        if table.edits.sparse:
            table.take_sparse_cells()
        return record == stop

    def lay_out(self) -> None:
        """A review must follow."""
        reviewer = self._reviewer
        self._table.take_sparse_cells()
        if (places := self._table.lay_out(reviewer.features)) is not None:
            reviewer.method.renumber(places)
            reviewer.adopt(reviewer.version, reviewer.features)

    def _clear_the_way(self, halt: int, record: int) -> None:
        table = self._table
        if halt == NO_SLOT:
            table.make_room(1)
        elif halt == NEW_LABEL:
            table.admit_labels(table.edits.cells[record : record + 1, edits.LABEL])
        elif halt != LOG_FULL:
            raise self._refusal(halt, len(table.names))

    def _refusal(self, halt: int, width: int) -> EventError:
        if halt == UNKNOWN_ID:
            return EventError("there is no row with this id to modify; add it first, or use upsert")
        return self._table.too_many_rows(width)

    def apply_together(self, batch: Sequence[RowEvent]) -> Update | None:
        """Applies the events as one: all of them, or none."""
        table, buffer = self._table, buffer_for_events(self._table, batch)
        step = max(len(buffer.cells), _BATCH_CELLS // (edits.CELLS + len(buffer.names)))
        runs = [batch[first : first + step] for first in range(0, max(1, len(batch)), step)]
        try:
            if buffer is table.edits:
                table.reset_buffer(len(runs[0]))
            else:
                buffer.resize(max(len(runs[0]), buffer.run_length(table.capacity)))
            heads = []
            for run in runs:
                buffer.empty()
                buffer.put(run)
                heads.append(buffer.words[: len(run), : edits.CELLS].copy())
            self._check(np.concatenate(heads), len(buffer.names), batch)
            if buffer is not table.edits:
                table.use_edits(buffer)
            for run in runs:
                if len(runs) > 1:
                    buffer.empty()
                    buffer.put(run)
                if not run:
                    buffer.put_nothing()
                buffer.words[: buffer.count, edits.ACTION] += edits.CONTINUED
                if run is runs[-1]:
                    ending = edits.REVIEWED * (len(batch) > 1) - edits.CONTINUED
                    buffer.words[buffer.count - 1, edits.ACTION] += ending
                update = self._drain_sound()
            return update
        finally:
            table.reset_buffer()

    def _drain_sound(self) -> Update | None:
        results: Results = []
        self.drain(results, 0, int, stop_at_error=True)
        return only_update(results)

    def _check(self, words: np.ndarray, width: int, batch: Sequence[RowEvent]) -> None:
        """Puts each edit to the kernel's rule, before anything has changed."""
        table = self._table
        rows, most_rows = table.rows, table.most_rows(width)
        may_fail = rows + len(batch) > most_rows or (words[:, edits.ACTION] == edits.MODIFY).any()
        if table.settings.window is None and may_fail:
            is_held: dict[tuple[int, ...], bool] = {}
            keys = map(tuple, words[:, edits.KEY_HIGH : edits.LABEL].tolist())
            actions, codes = words[:, edits.ACTION].tolist(), table.label_codes_of(words).tolist()
            for event, action, key, code in zip(batch, actions, keys, codes, strict=True):
                before = is_held.get(key, code != FREE)
                is_held[key] = before if action == edits.MODIFY else action != edits.DELETE
                rows += is_held[key] - before
                if (halt := editing.refusal.py_func(action, before, False, rows, most_rows)) != DONE:
                    error = self._refusal(halt, width)
                    raise EventError(f"row {quoted(event.id)}: {error}") if halt == UNKNOWN_ID else error
        table.admit_labels(words[:, edits.LABEL].view(np.float64))

    def add_rows(self, block: Block, start: int, results: Results, stop_at_error: bool) -> int | None:
        """Adds the rows from `start` on, each as an event. The table must have the block's columns.

        If a layout changes the table's, it stops there and returns the next row.
        """
        table, buffer = self._table, self._table.edits
        cells = buffer.read_block(block)
        for stop, error in [*cells.errors.items(), (len(block.ids), None)]:
            if stop < start:
                continue
            for first in buffer.put_runs(edits.ADD, cells, start, stop, table.run_length):
                following = first + buffer.count
                if not self.drain(results, first, block.ids.__getitem__, stop_at_error):
                    return None
                if table.edits is not buffer:
                    return following
            if error:
                results.append((stop, error))
                if stop_at_error:
                    return None
            start = stop + 1
        return None

    def load_rows(self, block: Block) -> None:
        """Adds rows with no review between them. An error leaves the rows before it in the table."""
        table = self._table
        table.request_calibration()
        buffer = buffer_for_block(table, block)
        cells = buffer.read_block(block)
        for error in cells.errors.values():
            raise error
        if (labels := cells.columns[0]) is not None:
            table.admit_labels(labels.astype(np.float64))
        table.use_edits(buffer)
        if not isinstance(window := table.settings.window, str):
            table.make_room(min(len(block.ids), window or NO_WINDOW))
        table.reset_buffer()
        run_length = buffer.cells.__len__
        for _ in buffer.put_runs(edits.ADD + edits.CONTINUED, cells, 0, len(block.ids), run_length):
            self._drain_sound()


def only_update(results: Results) -> Update | None:
    """The result of a single event: raised if it is an error."""
    for _, result in results:
        if isinstance(result, EventError):
            raise result
        return result
    return None
