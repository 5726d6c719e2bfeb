"""A scan that can follow changes."""

from typing import Any

import numpy as np

from stream_fs.compiled.lanes import CHUNK, EVERY_LANE, TILE, aligned_zeros
from stream_fs.counting.neighbours.formula import Metric, is_reduct
from stream_fs.counting.neighbours.index import MOST_FEATURES, Index, enter_new
from stream_fs.counting.neighbours.querying import run_query
from stream_fs.counting.neighbours.scan import Query, Scan, has_had_neighbour
from stream_fs.counting.plan import Plan
from stream_fs.counting.points import Points, class_at, lane_bit


class TrackedScan(Scan):
    def look_ahead(self, numbers: np.ndarray) -> None:
        enter_new(self.bitmaps, self.points, numbers)

    def count_copy(self, point: int, sign: int) -> None:
        is_only_copy = self.points.counts[point] == 0
        leaves = is_only_copy and sign < 0
        tiles = 0 if leaves and not has_had_neighbour(self, point) else self.points.tiles_used[0]
        query = Query(point, class_at(self.points, point), sign, is_only_copy)
        run_query(self, query, tiles, np.uint64(EVERY_LANE))
        if leaves:
            self.neighboured[point // TILE] &= ~lane_bit(point)

    def holds(self) -> bool:
        return is_reduct(self.formula, self.totals, self.points.class_counts, self.plan.removals)


def empty_scan(
    plan: Plan, points: Points, index: Index, formula: Any, metric: Metric, collector: Any, sums_pairs: bool
) -> Scan:
    totals, classes = plan.empty_totals(), len(points.class_counts)
    return TrackedScan(
        plan,
        points,
        index,
        formula,
        metric,
        collector,
        mutual=plan.followed or sums_pairs,
        alike=plan.alike or not sums_pairs,
        totals=totals,
        neighboured=np.zeros(len(points.occupied), np.uint16),
        overflowed=np.zeros(1, np.bool_),
        met=np.zeros((classes, len(totals) + 1), np.int64),
        met_classes=np.zeros(classes + 1, np.int64),
        lanes=np.zeros(len(totals), np.int32),
        gaps=aligned_zeros((len(plan.base), 2, TILE), np.int32),
        starts=np.empty(MOST_FEATURES + 1, np.uint16),
        candidates=np.empty(CHUNK, np.uint16),
    )
