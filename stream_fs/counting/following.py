"""The kernel that takes a table's changes into a scan.

A scan is a named tuple with `points`, `totals`, a flag `overflowed`, and the methods dispatched here.
Changes are taken in runs. A run's points are all made first and freed last, to be indexed together.
"""

from typing import Any, NamedTuple

import numpy as np

from stream_fs.compiled import dispatched, inner, kernel
from stream_fs.counting.points import Points, has_room, locate, recount, release_if_empty
from stream_fs.table.changes import Changes
from stream_fs.table.rows import NONE

#: Results of `follow`: it took in every change, or it stopped at the change NO_ROOM - result.
FOLLOWED, NO_ROOM = -1, -2
_LONGEST_RUN = 2048

#: Tells of the points whose copies are about to be counted. NONE stands for a change that does not count.
look_ahead = dispatched("look_ahead")
#: Counts one copy of a point that enters or leaves, against the table that lacks the copy.
count_copy = dispatched("count_copy")
#: Whether the reduct still meets its rules.
holds = dispatched("holds")


class Log(NamedTuple):
    """A table's changes, and the points that they are to."""

    changes: Changes
    #: Whether unlabelled rows count.
    unlabelled: bool
    #: Per slot whose row counts: its point.
    point_at: np.ndarray
    #: Scratch: each change's point.
    numbers: np.ndarray


@kernel
def follow(handle: Any, start: int) -> int:
    """Takes in changes, and returns the position after the first event that breaks the reduct's rules."""
    scan, log = handle.contents
    return _follow(scan, log, start)


@inner
def _follow(scan: Any, log: Log, start: int) -> int:
    result = FOLLOWED
    while result == FOLLOWED and start < log.changes.filled[0]:
        stop = _locate_run(scan.points, log, start)
        if stop == start:
            return NO_ROOM - start
        look_ahead(scan, log.numbers[start:stop])
        result = _count_run(scan, log, start, stop)
        if result != FOLLOWED:
            _rewind(log, max(result, NO_ROOM - result), stop)
        for point in log.numbers[start:stop]:
            if point != NONE:
                release_if_empty(scan.points, point)
        start = stop
    return result


@inner
def _locate_run(points: Points, log: Log, start: int) -> int:
    """Finds each change's point, and returns where the run stops. It is short enough to leave tiles full."""
    stop = min(log.changes.filled[0], start + min(points.tiles_used[0] // 2 + 1, _LONGEST_RUN))
    for position in range(start, stop):
        entry = log.changes.entries[position]
        class_, log.numbers[position] = entry.label_code + 1, NONE
        if entry.sign and (class_ or log.unlabelled):
            if entry.sign > 0:
                if not has_room(points, class_):
                    return position
                log.point_at[entry.slot] = locate(points, log.changes.grid[position], class_)
            log.numbers[position] = log.point_at[entry.slot]
    return stop


@inner
def _rewind(log: Log, start: int, stop: int) -> None:
    """These changes were located but not counted, so the rows that they remove are still in their slots."""
    for position in range(stop - 1, start - 1, -1):
        entry = log.changes.entries[position]
        if entry.sign < 0:
            log.point_at[entry.slot] = log.numbers[position]


@inner
def _count_run(scan: Any, log: Log, start: int, stop: int) -> int:
    for position in range(start, stop):
        entry, point = log.changes.entries[position], log.numbers[position]
        if point != NONE:
            if scan.overflowed[0]:
                return NO_ROOM - position
            recount(scan.points, point, min(entry.sign, 0))
            count_copy(scan, point, np.int64(entry.sign))
            recount(scan.points, point, max(entry.sign, 0))
        if entry.record >= 0 and (scan.overflowed[0] or not holds(scan)):
            return position + 1
    return FOLLOWED
