"""The log of rows that entered and left the table, which a method follows at its own pace."""

from typing import NamedTuple

import numpy as np

from stream_fs.compiled import Record, inner
from stream_fs.table.grids import put_on_grid
from stream_fs.table.rows import WITH_LABEL, WITHOUT_LABEL
from stream_fs.table.scales import Scales

ENTRY = np.dtype(
    [
        ("sign", np.int32),  # 1 for a row that entered, -1 for one that left, 0 for neither
        ("label_code", np.int32),
        ("slot", np.int64),
        ("record", np.int64),  # of the edit that ended an event here, or -1
        # The dataset's counts after that event, since the table has moved on by the time they are read.
        ("sequence", np.int64),
        ("rows", np.int64),
        ("labelled", np.int64),
        ("skipped", np.int64),
        ("late", np.int64),
        ("now", np.float64),
    ]
)


class Changes(NamedTuple):
    entries: np.ndarray
    #: For each entry whose row entered, its cells. A row that left is known by its slot.
    grid: np.ndarray
    #: The slots, and then the entries, whose rows are not on the grid yet. Many at once are quicker.
    waiting: np.ndarray
    #: Per slot: whether it is among those.
    is_waiting: np.ndarray
    #: How many entries are filled, and how many of them are waiting.
    filled: np.ndarray


def empty_changes(capacity: int, width: int, slots: int) -> Changes:
    return Changes(
        np.zeros(capacity, ENTRY),
        np.empty((capacity, width), np.int16),
        np.empty((2, capacity), np.int64),
        np.zeros(slots, np.bool_),
        np.zeros(2, np.int64),
    )


@inner
def lacks_room(changes: Changes, entries: int) -> bool:
    return 0 < len(changes.entries) < changes.filled[0] + entries


@inner
def log_row(changes: Changes, slot: int, label_code: int, sign: int) -> None:
    position, waiting = changes.filled[0], changes.filled[1]
    entry = changes.entries[position]
    entry.sign, entry.label_code, entry.slot, entry.record = sign, label_code, slot, -1
    changes.filled[0] += 1
    if sign > 0:
        changes.waiting[0, waiting], changes.waiting[1, waiting] = slot, position
        changes.is_waiting[slot] = True
        changes.filled[1] += 1


@inner
def complete_log(changes: Changes, cells: np.ndarray, scales: Scales) -> None:
    slots, positions = changes.waiting[0, : changes.filled[1]], changes.waiting[1, : changes.filled[1]]
    put_on_grid(cells, scales, slots, changes.grid, positions)
    for slot in slots:
        changes.is_waiting[slot] = False
    changes.filled[1] = 0


@inner
def log_end(changes: Changes, counters: Record, now: float, record: int) -> None:
    if changes.filled[0] == 0 or changes.entries[changes.filled[0] - 1].record >= 0:
        changes.entries[changes.filled[0]].sign = 0
        changes.filled[0] += 1
    entry, held = changes.entries[changes.filled[0] - 1], counters.held
    entry.record, entry.sequence, entry.now = record, counters.sequence, now
    entry.skipped, entry.late = counters.skipped, counters.late
    entry.rows, entry.labelled = held[WITHOUT_LABEL] + held[WITH_LABEL], held[WITH_LABEL]
