"""Which rows a look reads. They go by their stamps, so the layout of the table decides nothing."""

import numpy as np

from stream_fs.compiled import kernel
from stream_fs.table.classes import UNLABELLED
from stream_fs.table.table import Table

#: A horizon is cut into so many blocks, so that the three which prove a change fit in a quarter of it.
BLOCKS = 20
#: The horizon of a table that is smaller, unless its window is smaller too.
USUAL_HORIZON = 2000
#: A table that only grows has a horizon of this share of its rows.
GROWING_SHARE = 0.2
#: A block has at least the first number of rows, and no more than the second are read.
BLOCK_ROWS = (40, 500)


def horizon(table: Table) -> int:
    """The number of rows that counts as a window. All work is paced by it, so an event's cost is flat."""
    window, rows = table.settings.window, max(table.labelled, table.rows - table.labelled)
    if isinstance(window, int):
        rows = min(window, max(rows, USUAL_HORIZON))
    elif not table.is_sliding:
        rows = max(rows if window else int(rows * GROWING_SHARE), USUAL_HORIZON)
    return max(rows, BLOCKS * BLOCK_ROWS[0])


def newest_stamp(table: Table) -> int:
    return int(table.counters["stamp"])


def arrivals(table: Table, after: int = 0, *, labelled: bool = False) -> np.ndarray:
    """The slots of the rows that came, or gained their label, after this stamp. The oldest is first."""
    stamps = table.stamps
    slots, is_ordered = _arrivals(stamps, table.label_codes, after, 0 if labelled else UNLABELLED)
    return slots if is_ordered else slots[stamps[slots].argsort(kind="stable")]


@kernel
def _arrivals(stamps: np.ndarray, codes: np.ndarray, after: int, lowest_code: int) -> tuple[np.ndarray, bool]:
    slots, count, last, is_ordered = np.empty(len(stamps), np.int64), 0, after, True
    for slot in range(len(stamps)):
        if stamps[slot] > after and codes[slot] >= lowest_code:
            is_ordered &= stamps[slot] > last
            slots[count], count, last = slot, count + 1, stamps[slot]
    return slots[:count], is_ordered


def in_blocks(slots: np.ndarray, size: int, most: int) -> np.ndarray:
    """The newest of these rows, by block and row. Fewer than a block make a short one."""
    size = min(size, len(slots))
    count = min(len(slots) // max(size, 1), most)
    return slots[len(slots) - count * size :].reshape(count, size)[:, -BLOCK_ROWS[1] :]


def thinned(slots: np.ndarray, most: int) -> np.ndarray:
    """At most so many, evenly spread."""
    return slots if len(slots) <= most else slots[np.arange(most) * len(slots) // most]


def cells_of(table: Table, slots: np.ndarray, names: tuple[str, ...]) -> np.ndarray:
    """By row and name. A column that has left the table is missing in every row."""
    positions = [table.edits.positions.get(name, -1) for name in names]
    if -1 not in positions:
        return table.cells(slots, positions)
    cells, present = np.full((len(slots), len(names)), np.nan), np.array(positions) >= 0
    cells[:, present] = table.cells(slots, np.array(positions)[present])
    return cells
