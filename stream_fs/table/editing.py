"""The kernel that applies edits to the rows. It halts wherever the next step is Python's."""

from typing import Any, NamedTuple

import numpy as np

from stream_fs.compiled import Record, inner, kernel
from stream_fs.table import edits
from stream_fs.table.cells import UNNAMED, is_text, is_unnamed
from stream_fs.table.changes import Changes, complete_log, lacks_room, log_end, log_row
from stream_fs.table.classes import UNKNOWN, UNLABELLED, Classes, class_of
from stream_fs.table.queues import dequeue, enqueue, oldest
from stream_fs.table.rows import (
    FREE,
    NEWER,
    NONE,
    PARKED,
    WITH_LABEL,
    WITHOUT_LABEL,
    Lookup,
    Rows,
    find,
    mixed,
    register,
    unregister,
)
from stream_fs.table.scales import Scales, notice
from stream_fs.table.window import UNDATED, next_to_leave, placement

# Why the kernel halted. DUE and LOOK come after the event that caused them, and the others before.
DONE, DUE, LOOK, LOG_FULL, NO_SLOT, NEW_LABEL, UNKNOWN_ID, TOO_MANY_ROWS = range(8)
# Bits of `counters.pending`: what must happen before the next review. While any is set, nothing is logged.
FIT_ALL, FIT_COLUMNS, FIT_CLASSES = 1, 2, 4
# An edit begins only with room to log a row that it replaces, the new row, one that expires, and its end.
_EDIT_ENTRIES, _EXPIRY_ENTRIES = 4, 2
#: A step of time that takes away so many rows for each that it leaves was a gap: the table is a new one.
_GAP_RATIO = 3


class Arrays(NamedTuple):
    counters: np.ndarray
    clock: np.ndarray
    rows: Rows
    lookup: Lookup
    scales: Scales
    classes: Classes
    changes: Changes
    cells: np.ndarray
    words: np.ndarray
    births: np.ndarray


@kernel
def apply_edits(handle: Any, start: int, stop: int) -> tuple[int, int]:
    """Returns why it halted, and the first record that it has not applied."""
    table = handle.contents
    halted = _apply_edits(table, start, stop)
    complete_log(table.changes, table.rows.cells, table.scales)
    return halted


@inner
def _apply_edits(table: Arrays, start: int, stop: int) -> tuple[int, int]:
    counters, changes = table.counters[0], table.changes
    changes.filled[0] = 0
    for record in range(start, stop):
        if lacks_room(changes, _EDIT_ENTRIES):
            return LOG_FULL, record
        halt = DONE if counters.is_expiring else _apply(table, record)
        if halt == DONE:
            halt = _expire(table)
        if halt != DONE:
            return halt, record
        flags = table.words[record, edits.ACTION]
        if not flags & edits.CONTINUED:
            counters.sequence += 1
            is_due = counters.changed >= counters.review_at or counters.sequence >= counters.lay_out_at
            if counters.pending or is_due:
                return DUE, record + 1
            if len(changes.entries):
                log_end(changes, counters, table.clock[0].now, record)
            elif flags & edits.REVIEWED:
                return DUE, record + 1
            if counters.changed + counters.skipped + counters.late >= counters.look_at:
                return LOOK, record + 1
    return DONE, stop


@inner
def refusal(action: int, is_held: bool, windowed: bool, rows_after: int, most_rows: int) -> int:
    """Why an edit must be rejected, or DONE.

    Under a window, a row to modify may just have expired, and the oldest row gives way at the limit.
    """
    if windowed:
        return DONE
    if action == edits.MODIFY and not is_held:
        return UNKNOWN_ID
    return TOO_MANY_ROWS if action != edits.DELETE and rows_after > most_rows else DONE


@inner
def _apply(table: Arrays, record: int) -> int:
    counters, rows = table.counters[0], table.rows
    action = table.words[record, edits.ACTION] % edits.CONTINUED
    if action == edits.NOTHING:
        return DONE
    high, low = table.words[record, edits.KEY_HIGH], table.words[record, edits.KEY_LOW]
    slot = find(table.lookup, rows.keys, high, low)
    arrives = slot == NONE and (action == edits.ADD or action == edits.UPSERT)
    rows_after = counters.held[WITHOUT_LABEL] + counters.held[WITH_LABEL] + 1 if arrives else 0
    halt = refusal(action, slot != NONE, counters.windowed != 0, rows_after, counters.most_rows)
    if halt != DONE:
        return halt
    if slot == NONE and not arrives:
        counters.skipped += 1
        counters.orphans += not np.isnan(table.cells[record, edits.LABEL])
    elif action == edits.DELETE:
        _delete(table, slot)
    else:
        halt = _write(table, record, slot, action)
    return halt


@inner
def _expire(table: Arrays) -> int:
    """Parks or removes the rows whose time is up. After LOG_FULL it goes on where it was."""
    counters, rows = table.counters[0], table.rows
    while True:
        slot = next_to_leave(rows, counters, table.clock[0])
        if slot == NONE:
            break
        if lacks_room(table.changes, _EXPIRY_ENTRIES):
            counters.is_expiring = True
            return LOG_FULL
        code = rows.label_codes[slot]
        counters.expired += code != PARKED
        if code >= 0:
            counters.last_left = rows.since[slot]
        _take_out(table, slot)
        if code == UNLABELLED:
            rows.label_codes[slot] = PARKED
            enqueue(rows, counters, slot)
        else:
            _free(table, slot)
    left = counters.held[WITHOUT_LABEL] + counters.held[WITH_LABEL]
    if counters.by_time and counters.expired > _GAP_RATIO * left:
        # Reviews and calibrations are due after so many changes, and would wait for the old table's worth.
        counters.changed += counters.expired
        counters.pending |= FIT_ALL
        counters.last_left = UNDATED
    counters.expired = counters.is_expiring = 0
    return DONE


@kernel
def give_way(handle: Any, count: int) -> None:
    """Removes so many of the oldest labelled rows. Some fitting must be pending, as this logs nothing."""
    table = handle.contents
    counters = table.counters[0]
    for _ in range(count):
        slot = oldest(table.rows, counters, WITH_LABEL)
        counters.last_left = table.rows.since[slot]
        _take_out(table, slot)
        _free(table, slot)


@inner
def _count_change(counters: Record) -> None:
    counters.changed += 1
    if counters.changed >= counters.calibrate_at:
        counters.pending |= FIT_ALL


@inner
def _write(table: Arrays, record: int, slot: int, action: int) -> int:
    counters, rows = table.counters[0], table.rows
    is_new = slot == NONE
    label = table.cells[record, edits.LABEL]
    if is_unnamed(label):
        label = np.nan if is_new else rows.labels[slot]
    code = class_of(table.classes, label)
    if is_new and counters.free == NONE and counters.slots == len(rows.labels):
        return NO_SLOT
    if code == UNKNOWN:
        return NEW_LABEL

    cells = table.cells[record, edits.CELLS :]
    time = np.nan if counters.time_position == NONE else cells[counters.time_position]
    code, since, renewed = placement(rows, counters, table.clock[0], slot, action, code, time)
    if code == FREE:
        if not is_new:
            _delete(table, slot)
        return DONE

    was_in_sight = not is_new and rows.label_codes[slot] != PARKED
    if was_in_sight or code != PARKED:
        _count_change(counters)
    if is_new:
        slot = _claim(table, record)
    else:
        _account(table, slot, -1)
        if renewed:
            dequeue(rows, counters, slot)
    rows.labels[slot], rows.label_codes[slot], rows.since[slot] = label, code, since
    if renewed:
        counters.stamp += 1
        rows.stamps[slot], rows.hashes[slot] = counters.stamp, mixed(np.uint64(counters.stamp))
        enqueue(rows, counters, slot)
    is_whole = is_new or action == edits.ADD
    if is_whole:
        rows.births[slot] = counters.stamp
    table.births[record] = rows.births[slot]
    _write_cells(table, record, slot, is_whole, was_in_sight)
    _account(table, slot, 1)
    return DONE


@inner
def _write_cells(table: Arrays, record: int, slot: int, is_whole: bool, was_in_sight: bool) -> None:
    """Also shows the calibration whatever it has not seen of the row."""
    counters, rows, classes = table.counters[0], table.rows, table.classes
    label, code = rows.labels[slot], rows.label_codes[slot]
    if classes.numeric and (
        not classes.labels[0] <= label <= classes.labels[-1] if code >= 0 else is_text(label)
    ):
        counters.label_patience -= 1
        counters.pending |= FIT_CLASSES * (counters.label_patience < 0)

    given, cells = table.cells[record, edits.CELLS :], rows.cells[slot]
    if counters.pending & FIT_ALL or code == PARKED:
        # If every column is about to be fitted again, none needs to see its cell.
        for position in range(len(table.scales.columns)):
            if is_whole or not is_unnamed(given[position]):
                cells[position] = given[position]
    else:
        for position in range(len(table.scales.columns)):
            is_written = is_whole or not is_unnamed(given[position])
            if is_written:
                cells[position] = given[position]
            if (is_written or not was_in_sight) and notice(table.scales, position, cells[position]):
                counters.pending |= FIT_COLUMNS
    table.lookup.on_grid[slot] = False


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
def _delete(table: Arrays, slot: int) -> None:
    if table.rows.label_codes[slot] != PARKED:
        _count_change(table.counters[0])
    _take_out(table, slot)
    _free(table, slot)


@inner
def _take_out(table: Arrays, slot: int) -> None:
    _account(table, slot, -1)
    dequeue(table.rows, table.counters[0], slot)


@inner
def _free(table: Arrays, slot: int) -> None:
    counters, rows = table.counters[0], table.rows
    unregister(table.lookup, rows.keys, slot)
    # A deleted row must not linger in snapshots.
    for position in range(len(table.scales.columns)):
        rows.cells[slot, position] = UNNAMED
    rows.keys[slot, 0] = rows.keys[slot, 1] = 0
    rows.labels[slot], rows.label_codes[slot] = np.nan, FREE
    rows.links[slot, NEWER], counters.free = counters.free, slot


@inner
def _account(table: Arrays, slot: int, sign: int) -> None:
    """Counts a row that has entered, or one that is about to leave or change."""
    changes, code = table.changes, table.rows.label_codes[slot]
    if code >= 0:
        table.classes.counts[code] += sign
    if code == PARKED or not len(changes.entries):
        return
    if changes.is_waiting[slot]:
        complete_log(changes, table.rows.cells, table.scales)
    if not table.counters[0].pending:
        log_row(changes, slot, code, sign)


@kernel
def recode_labels(labels: np.ndarray, label_codes: np.ndarray, classes: Classes) -> None:
    for slot, code in enumerate(label_codes):
        if code >= 0:
            label_codes[slot] = class_of(classes, labels[slot])
            classes.counts[label_codes[slot]] += 1


@kernel
def find_all(lookup: Lookup, rows: Rows, words: np.ndarray) -> np.ndarray:
    """For each record, its row's label code, or FREE if there is no such row."""
    codes = np.empty(len(words), np.int16)
    for record in range(len(words)):
        slot = find(lookup, rows.keys, words[record, edits.KEY_HIGH], words[record, edits.KEY_LOW])
        codes[record] = FREE if slot == NONE else rows.label_codes[slot]
    return codes
