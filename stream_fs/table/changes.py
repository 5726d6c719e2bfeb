"""The log of rows that entered and left the table, which a method follows at its own pace."""

from typing import NamedTuple

import numpy as np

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
