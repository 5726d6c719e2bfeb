"""The kernel that takes a table's changes into a standing scan.

A scan is a named tuple with `points`, `totals`, a flag `spoiled`, and the two methods dispatched here.
"""

from typing import Any

import numpy as np

from stream_fs.compiled import dispatched, inner, kernel
from stream_fs.methods.pairwise.points import has_room, locate, recount, release
from stream_fs.table.changes import Changes

#: Results of `follow`: it took in every change, or it stopped at the change NO_ROOM - result.
FOLLOWED, NO_ROOM = -1, -2

#: Books one copy of a point that enters or leaves, against the table that lacks the copy.
book_copy = dispatched("book_copy")
#: Whether the reduct still meets its rules.
holds = dispatched("holds")


@kernel
def follow(handle: Any, start: int) -> int:
    """Takes in changes, and returns the position after the first event that breaks the reduct's rules."""
    scan, changes, unlabelled = handle.contents
    return _follow(scan, changes, unlabelled, start)


@inner
def _follow(scan: Any, changes: Changes, unlabelled: bool, start: int) -> int:
    points = scan.points
    for position in range(start, changes.filled[0]):
        entry = changes.entries[position]
        class_, sign = entry.label_code + 1, np.int64(entry.sign)
        if sign and (class_ or unlabelled):
            if scan.spoiled[0] or (sign > 0 and not has_room(points, class_)):
                return NO_ROOM - position
            point = np.int64(locate(points, changes.grid[position], class_))
            if sign < 0:
                recount(points, point, -1)
            book_copy(scan, point, sign)
            if sign > 0:
                recount(points, point, 1)
            elif points.counts[point] == 0:
                release(points, point)
        if entry.record >= 0 and (scan.spoiled[0] or not holds(scan)):
            return position + 1
    return FOLLOWED
