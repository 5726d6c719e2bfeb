"""The kernel that applies edits to the rows. It halts wherever the next step is Python's."""

from typing import Any, NamedTuple

import numpy as np

from stream_fs.compiled import Record, inner, kernel
from stream_fs.table import edits
from stream_fs.table.cells import UNCHANGED
from stream_fs.table.changes import Changes
from stream_fs.table.classes import UNKNOWN, UNLABELLED, Classes, class_of
from stream_fs.table.grids import put_on_grid
from stream_fs.table.rows import (
    FREE,
    NEWER,
    NONE,
    OLDER,
    Lookup,
    Rows,
    dequeue,
    enqueue,
    find,
    register,
    unregister,
)
from stream_fs.table.scales import Scales, notice

# Why the kernel halted. DUE comes after the event that caused it, and the others before.
DONE, DUE, LOG_FULL, NO_SLOT, NEW_LABEL, UNKNOWN_ID, TOO_MANY_ROWS = range(7)
# Bits of `counters.pending`: what must happen before the next review. While any is set, nothing is logged.
FIT_ALL, FIT_COLUMNS, FIT_CLASSES = 1, 2, 4
NO_WINDOW = 2**62
# An edit logs at most a row that it replaces, the new row, one that expires, and the event's end.
_MOST_ENTRIES = 4


class Arrays(NamedTuple):
    counters: np.ndarray
    rows: Rows
    lookup: Lookup
    scales: Scales
    classes: Classes
    changes: Changes
    cells: np.ndarray
    words: np.ndarray


@kernel
def apply_edits(handle: Any, start: int, stop: int) -> tuple[int, int]:
    """Returns why it halted, and the first record that it has not applied."""
    table = handle.contents
    halted = _apply_edits(table, start, stop)
    _complete_log(table)
    return halted


@inner
def _apply_edits(table: Arrays, start: int, stop: int) -> tuple[int, int]:
    counters, changes = table.counters[0], table.changes
    changes.filled[0] = 0
    for record in range(start, stop):
        if 0 < len(changes.entries) < changes.filled[0] + _MOST_ENTRIES:
            return LOG_FULL, record
        halt = _apply(table, record)
        if halt != DONE:
            return halt, record
        flags = table.words[record, edits.ACTION]
        if not flags & edits.CONTINUED:
            counters.sequence += 1
            if counters.pending or counters.changed >= counters.review_at:
                return DUE, record + 1
            if len(changes.entries):
                _log_end(table, record)
            elif flags & edits.REVIEWED:
                return DUE, record + 1
    return DONE, stop


@inner
def _apply(table: Arrays, record: int) -> int:
    counters, rows = table.counters[0], table.rows
    action = table.words[record, edits.ACTION] % edits.CONTINUED
    halt, leaving = DONE, NONE
    if action != edits.NOTHING:
        high, low = table.words[record, edits.KEY_HIGH], table.words[record, edits.KEY_LOW]
        slot = find(table.lookup, rows.keys, high, low)
        if slot == NONE and action == edits.MODIFY and counters.window == NO_WINDOW:
            halt = UNKNOWN_ID
        elif slot == NONE and (action == edits.MODIFY or action == edits.DELETE):
            counters.skipped += 1
        elif action == edits.DELETE:
            leaving = slot
            _count_change(counters)
        else:
            halt = _write(table, record, slot, action == edits.ADD)
    while True:
        for side in range(2):
            if leaving == NONE and counters.held[side] > counters.window:
                leaving = counters.ends[side, OLDER]
        if leaving == NONE:
            return halt
        _remove(table, leaving)
        leaving = NONE


@inner
def _count_change(counters: Record) -> None:
    counters.changed += 1
    if counters.changed >= counters.calibrate_at:
        counters.pending |= FIT_ALL


@inner
def _write(table: Arrays, record: int, slot: int, whole: bool) -> int:
    counters, rows, classes = table.counters[0], table.rows, table.classes
    is_new = slot == NONE
    label = table.cells[record, edits.LABEL]
    if label == UNCHANGED:
        label = np.nan if is_new else rows.labels[slot]
    code = class_of(classes, label)
    if is_new:
        displaces = counters.held[int(code != UNLABELLED)] >= counters.window
        if counters.held[0] + counters.held[1] >= counters.most_rows and not displaces:
            return TOO_MANY_ROWS
        if counters.free == NONE and counters.slots == len(rows.labels):
            return NO_SLOT
    if code == UNKNOWN:
        return NEW_LABEL

    _count_change(counters)
    renewed = is_new or whole or (code >= 0) != (rows.label_codes[slot] >= 0)
    if is_new:
        slot = _claim(table, record)
    else:
        _account(table, slot, -1)
        if renewed:
            dequeue(rows, counters, slot)
    rows.labels[slot], rows.label_codes[slot] = label, code
    if renewed:
        enqueue(rows, counters, slot)
    if classes.numeric and code >= 0 and not classes.labels[0] <= label <= classes.labels[-1]:
        counters.label_patience -= 1
        counters.pending |= FIT_CLASSES * (counters.label_patience < 0)

    given, cells = table.cells[record, edits.CELLS :], rows.cells[slot]
    if counters.pending & FIT_ALL:
        # Every column is about to be fitted again, so none needs to see its cell.
        for position in range(len(table.scales.columns)):
            unnamed = np.nan if is_new else cells[position]
            cells[position] = unnamed if given[position] == UNCHANGED else given[position]
    else:
        for position in range(len(table.scales.columns)):
            if is_new or given[position] != UNCHANGED:
                cell = cells[position] = np.nan if given[position] == UNCHANGED else given[position]
                if notice(table.scales, position, cell):
                    counters.pending |= FIT_COLUMNS
    table.lookup.on_grid[slot] = False
    _account(table, slot, 1)
    return DONE


@inner
def _claim(table: Arrays, record: int) -> int:
    counters, rows = table.counters[0], table.rows
    slot = counters.free
    if slot == NONE:
        slot = counters.slots
        counters.slots += 1
    else:
        counters.free = rows.links[slot, NEWER]
    rows.keys[slot, 0], rows.keys[slot, 1] = (
        table.words[record, edits.KEY_HIGH],
        table.words[record, edits.KEY_LOW],
    )
    register(table.lookup, rows.keys, slot)
    return slot


@inner
def _remove(table: Arrays, slot: int) -> None:
    counters, rows = table.counters[0], table.rows
    _account(table, slot, -1)
    dequeue(rows, counters, slot)
    unregister(table.lookup, rows.keys, slot)
    # A deleted row must not linger in snapshots.
    for position in range(len(table.scales.columns)):
        rows.cells[slot, position] = np.nan
    rows.keys[slot, 0] = rows.keys[slot, 1] = 0
    rows.labels[slot], rows.label_codes[slot] = np.nan, FREE
    rows.links[slot, NEWER], counters.free = counters.free, slot


@inner
def _account(table: Arrays, slot: int, sign: int) -> None:
    """Counts a row that has entered, or one that is about to leave or change."""
    changes, code = table.changes, table.rows.label_codes[slot]
    if code >= 0:
        table.classes.counts[code] += sign
    if not len(changes.entries):
        return
    if changes.is_waiting[slot]:
        _complete_log(table)
    if table.counters[0].pending:
        return
    position, waiting = changes.filled[0], changes.filled[1]
    entry = changes.entries[position]
    entry.sign, entry.label_code, entry.slot, entry.record = sign, code, slot, -1
    changes.filled[0] += 1
    if sign > 0:
        changes.waiting[0, waiting], changes.waiting[1, waiting] = slot, position
        changes.is_waiting[slot] = True
        changes.filled[1] += 1


@inner
def _complete_log(table: Arrays) -> None:
    changes = table.changes
    slots, positions = changes.waiting[0, : changes.filled[1]], changes.waiting[1, : changes.filled[1]]
    put_on_grid(table.rows.cells, table.scales, slots, changes.grid, positions)
    for slot in slots:
        changes.is_waiting[slot] = False
    changes.filled[1] = 0


@inner
def _log_end(table: Arrays, record: int) -> None:
    counters, changes = table.counters[0], table.changes
    if changes.filled[0] == 0 or changes.entries[changes.filled[0] - 1].record >= 0:
        changes.entries[changes.filled[0]].sign = 0
        changes.filled[0] += 1
    entry = changes.entries[changes.filled[0] - 1]
    entry.record, entry.sequence, entry.skipped = record, counters.sequence, counters.skipped
    entry.rows, entry.labelled = counters.held[0] + counters.held[1], counters.held[1]


@kernel
def recode_labels(labels: np.ndarray, label_codes: np.ndarray, classes: Classes) -> None:
    for slot, code in enumerate(label_codes):
        if code >= 0:
            label_codes[slot] = class_of(classes, labels[slot])
            classes.counts[label_codes[slot]] += 1


@kernel
def find_all(lookup: Lookup, keys: np.ndarray, words: np.ndarray) -> np.ndarray:
    """For each record, whether the table holds its row."""
    held = np.empty(len(words), np.bool_)
    for record in range(len(words)):
        held[record] = find(lookup, keys, words[record, edits.KEY_HIGH], words[record, edits.KEY_LOW]) != NONE
    return held
