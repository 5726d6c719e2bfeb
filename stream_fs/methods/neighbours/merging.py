"""Points that are equal on a plan's base, merged.

A reduct of a few categories leaves huge granules of rows that differ only on the other features. Merged,
they cost one comparison. Only the total on all features needs them apart, and there few are neighbours.
"""

from typing import NamedTuple

import numpy as np

from stream_fs.compiled import inner, kernel
from stream_fs.compiled.lanes import TILE
from stream_fs.methods.neighbours.index import MOST_FEATURES
from stream_fs.methods.neighbours.scan import Scan
from stream_fs.methods.pairwise.following import (
    book_copy,
    free_if_empty,
    holds,
    look_ahead,
    reserve,
    toggle_point,
)
from stream_fs.methods.pairwise.plan import Plan, features
from stream_fs.methods.pairwise.points import (
    Points,
    cell_of,
    class_at,
    empty_points,
    has_room,
    locate,
    recount,
)
from stream_fs.methods.pairwise.totals import ALL, KINDS

#: Merging pays for its second scan in a table of so many tiles, if it leaves at most one point in so many.
FEW_TILES, LEAST_SHRINKAGE = 32, 8


def merged_on(points: Points, base: np.ndarray) -> Points | None:
    """The points, with 0 in every cell outside the base, unless that would leave too many."""
    tiles, classes = int(points.tiles_used[0]), len(points.class_counts)
    if tiles < FEW_TILES:
        return None
    most_tiles = tiles // LEAST_SHRINKAGE + classes
    merged = empty_points(2 * most_tiles, points.cells.shape[1], classes)
    return merged if _merge_all(points, base, merged, most_tiles) else None


def plan_for_all(plan: Plan) -> Plan:
    """A plan that gives the same total on all features, with as many of them in the index as it takes."""
    everything = features(plan.base, plan.rest)
    return plan._replace(base=everything[:MOST_FEATURES], removals=0, rest=everything[MOST_FEATURES:])


@inner
def _read_base(points: Points, point: int, base: np.ndarray, row: np.ndarray) -> None:
    for feature in base:
        row[feature] = cell_of(points, point, feature)


@kernel
def _merge_all(points: Points, base: np.ndarray, merged: Points, most_tiles: int) -> bool:
    row = np.zeros(points.cells.shape[1], np.int16)
    for point in range(points.tiles_used[0] * TILE):
        if points.counts[point]:
            _read_base(points, point, base, row)
            recount(merged, locate(merged, row, class_at(points, point))[0], points.counts[point])
            if merged.tiles_used[0] > most_tiles:
                return False
    return True


class _Fields(NamedTuple):
    #: Of the table's own points, for the total on all features.
    apart: Scan
    #: Of the merged points, for the other totals.
    merged: Scan
    points: Points
    totals: np.ndarray
    spoiled: np.ndarray
    #: Scratch: a point's cells on the base.
    row: np.ndarray


class MergedScan(_Fields):
    def toggle_point(self, point: int) -> None:
        toggle_point(self.apart, point)

    def look_ahead(self, numbers: np.ndarray) -> None:
        look_ahead(self.apart, numbers)

    def book_copy(self, point: int, sign: int) -> None:
        book_copy(self.apart, point, sign)
        class_ = class_at(self.points, point)
        if sign > 0 and not has_room(self.merged.points, class_):
            self.spoiled[0] = True
            return
        _read_base(self.points, point, self.merged.plan.base, self.row)
        merged_point = reserve(self.merged, self.row, class_)
        # No step that has called this one may be called again: Numba cannot cache what looks like recursion.
        recount(self.merged.points, merged_point, min(sign, 0))
        book_copy(self.merged, merged_point, sign)
        recount(self.merged.points, merged_point, max(sign, 0))
        free_if_empty(self.merged, merged_point)
        for kind in range(KINDS):
            for word in range(2):
                self.totals[ALL, kind, word] = self.apart.totals[ALL, kind, word]

    def holds(self) -> bool:
        return holds(self.merged)


def joined(apart: Scan, merged: Scan) -> MergedScan:
    merged.totals[ALL] = apart.totals[ALL]
    row = np.zeros(apart.points.cells.shape[1], np.int16)
    return MergedScan(
        apart, merged._replace(spoiled=apart.spoiled), apart.points, merged.totals, apart.spoiled, row
    )
