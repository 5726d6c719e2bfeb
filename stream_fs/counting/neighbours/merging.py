"""Points that are equal on a plan's base, merged.

A reduct of a few categories leaves huge granules of rows that differ only on the other features. Merged,
they cost one comparison. Only the total on all features needs them apart, and there few are neighbours.
"""

from typing import NamedTuple

import numpy as np

from stream_fs.compiled import inner, kernel
from stream_fs.compiled.lanes import TILE
from stream_fs.counting.following import count_copy, holds, look_ahead
from stream_fs.counting.neighbours.index import MOST_FEATURES
from stream_fs.counting.neighbours.scan import Scan
from stream_fs.counting.plan import Plan, features
from stream_fs.counting.points import (
    Points,
    cell_of,
    class_at,
    empty_points,
    has_room,
    locate,
    recount,
    release_if_empty,
)
from stream_fs.counting.totals import ALL, KINDS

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
    row, seen, any_merged = np.zeros(points.cells.shape[1], np.int16), 0, False
    for point in range(points.tiles_used[0] * TILE):
        if points.counts[point]:
            _read_base(points, point, base, row)
            merged_point = locate(merged, row, class_at(points, point))
            seen, any_merged = seen + 1, any_merged or merged.counts[merged_point] > 0
            recount(merged, merged_point, points.counts[point])
            # Were there few enough, a dozen or so of this many would have met already.
            hopeless = not any_merged and seen * seen > 32 * TILE * most_tiles
            if hopeless or merged.tiles_used[0] > most_tiles:
                return False
    return True


class _Fields(NamedTuple):
    #: Of the table's own points, for the total on all features.
    apart: Scan
    #: Of the merged points, for the other totals.
    merged: Scan
    points: Points
    totals: np.ndarray
    overflowed: np.ndarray
    #: Scratch: a point's cells on the base, and the merged point that has them.
    row: np.ndarray
    number: np.ndarray


class MergedScan(_Fields):
    def look_ahead(self, numbers: np.ndarray) -> None:
        look_ahead(self.apart, numbers)

    def count_copy(self, point: int, sign: int) -> None:
        count_copy(self.apart, point, sign)
        class_ = class_at(self.points, point)
        if sign > 0 and not has_room(self.merged.points, class_):
            self.overflowed[0] = True
            return
        points = self.merged.points
        _read_base(self.points, point, self.merged.plan.base, self.row)
        merged_point = self.number[0] = np.int64(locate(points, self.row, class_))
        # As in `following`, whose own steps would look recursive from here, and then crash once cached.
        look_ahead(self.merged, self.number)
        recount(points, merged_point, min(sign, 0))
        count_copy(self.merged, merged_point, sign)
        recount(points, merged_point, max(sign, 0))
        release_if_empty(points, merged_point)
        for kind in range(KINDS):
            for word in range(2):
                self.totals[ALL, kind, word] = self.apart.totals[ALL, kind, word]

    def holds(self) -> bool:
        return holds(self.merged)


def joined(apart: Scan, merged: Scan) -> MergedScan:
    merged.totals[ALL] = apart.totals[ALL]
    scratch = np.zeros(apart.points.cells.shape[1], np.int16), np.empty(1, np.int64)
    merged = merged._replace(overflowed=apart.overflowed)
    return MergedScan(apart, merged, apart.points, merged.totals, apart.overflowed, *scratch)
