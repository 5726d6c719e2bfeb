"""The kernel that takes a table's changes into a standing scan.

A scan is a named tuple with `points`, `totals`, a flag `spoiled`, and the methods dispatched here.
Changes are taken in runs. A run's points are all made first and freed last, so the scan can look ahead.
"""

from typing import Any

import numpy as np

from stream_fs.compiled import dispatched, inner, kernel
from stream_fs.methods.pairwise.points import Points, has_room, locate, recount, release_if_empty
from stream_fs.table.changes import Changes
from stream_fs.table.rows import NONE

#: Results of `follow`: it took in every change, or it stopped at the change NO_ROOM - result.
FOLLOWED, NO_ROOM = -1, -2
LONGEST_RUN = 2048

#: Tells of the points whose copies are about to be booked. NONE stands for a change that does not count.
look_ahead = dispatched("look_ahead")
#: Books one copy of a point that enters or leaves, against the table that lacks the copy.
book_copy = dispatched("book_copy")
#: Whether the reduct still meets its rules.
holds = dispatched("holds")


@kernel
def follow(handle: Any, start: int) -> int:
    """Takes in changes, and returns the position after the first event that breaks the reduct's rules."""
    scan, changes, unlabelled, numbers = handle.contents
    return _follow(scan, changes, unlabelled, numbers, start)


@inner
def _follow(scan: Any, changes: Changes, unlabelled: bool, numbers: np.ndarray, start: int) -> int:
    result = FOLLOWED
    while result == FOLLOWED and start < changes.filled[0]:
        stop = _locate_run(scan.points, changes, unlabelled, numbers, start)
        if stop == start:
            return NO_ROOM - start
        look_ahead(scan, numbers[start:stop])
        result = _book_run(scan, changes, numbers, start, stop)
        for point in numbers[start:stop]:
            if point != NONE:
                release_if_empty(scan.points, point)
        start = stop
    return result


@inner
def _locate_run(points: Points, changes: Changes, unlabelled: bool, numbers: np.ndarray, start: int) -> int:
    """Finds each change's point, and returns where the run stops. It is short enough to leave tiles full."""
    stop = min(changes.filled[0], start + min(points.tiles_used[0] // 2 + 1, LONGEST_RUN))
    for position in range(start, stop):
        entry = changes.entries[position]
        class_, numbers[position] = entry.label_code + 1, NONE
        if entry.sign and (class_ or unlabelled):
            if entry.sign > 0 and not has_room(points, class_):
                return position
            numbers[position] = locate(points, changes.grid[position], class_)
    return stop


@inner
def _book_run(scan: Any, changes: Changes, numbers: np.ndarray, start: int, stop: int) -> int:
    for position in range(start, stop):
        entry, point = changes.entries[position], numbers[position]
        if point != NONE:
            if scan.spoiled[0]:
                return NO_ROOM - position
            recount(scan.points, point, min(entry.sign, 0))
            book_copy(scan, point, np.int64(entry.sign))
            recount(scan.points, point, max(entry.sign, 0))
        if entry.record >= 0 and (scan.spoiled[0] or not holds(scan)):
            return position + 1
    return FOLLOWED
