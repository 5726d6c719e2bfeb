"""A scan that can follow changes."""

from typing import Any

import numpy as np

from stream_fs.compiled import inner
from stream_fs.compiled.lanes import EVERY_LANE, TILE, aligned_zeros
from stream_fs.methods.neighbours.formula import Ruler, is_reduct
from stream_fs.methods.neighbours.index import Index, enter_new
from stream_fs.methods.neighbours.scan import Scan, is_crowded
from stream_fs.methods.neighbours.shortlists import Visit, dismiss_all, empty_shortlists, enlist
from stream_fs.methods.neighbours.together import draw_up
from stream_fs.methods.neighbours.visiting import book_visit, whom_to_meet
from stream_fs.methods.pairwise.plan import Plan
from stream_fs.methods.pairwise.points import Points, class_at, lane_bit
from stream_fs.table.rows import NONE


class Standing(Scan):
    def look_ahead(self, numbers: np.ndarray) -> None:
        shortlists = self.shortlists
        enter_new(self.bitmaps, self.points, numbers)
        dismiss_all(shortlists)
        for point in numbers:
            if point != NONE:
                shortlists.changing[point // TILE] |= lane_bit(point)
                # A single row that has had no neighbour is most likely about to leave, and needs no search.
                if self.points.counts[point] != 1 or is_crowded(self, point):
                    enlist(shortlists, _visit_of(self, point, 1))
        draw_up(self)
        for point in numbers:
            shortlists.changing[max(point, 0) // TILE] = 0

    def book_copy(self, point: int, sign: int) -> None:
        visit = _visit_of(self, point, sign)
        book_visit(self, visit, np.uint64(EVERY_LANE))
        if visit.whole and sign < 0:
            self.crowded[point // TILE] &= ~lane_bit(point)

    def holds(self) -> bool:
        return is_reduct(self.formula, self.totals, self.points.class_counts, range(self.plan.removals))


@inner
def _visit_of(scan: Scan, point: int, sign: int) -> Visit:
    class_, alone = class_at(scan.points, point), scan.points.counts[point] == 0
    unnoticed = sign < 0 and alone and not is_crowded(scan, point)
    meets = 0 if unnoticed else whom_to_meet(scan, class_)
    return Visit(point, class_, sign, alone, meets, scan.points.tiles_used[0] - 1)


def empty_scan(
    plan: Plan, points: Points, index: Index, formula: Any, ruler: Ruler, ledger: Any, sums_pairs: bool
) -> Scan:
    crowded, spoiled = np.zeros(len(points.occupied), np.uint16), np.zeros(1, np.bool_)
    mutual, alike = plan.followed or sums_pairs, plan.alike or not sums_pairs
    totals, classes = plan.empty_totals(), len(points.class_counts)
    scratch = (
        np.zeros((classes, len(totals) + 1), np.int64),
        np.zeros(classes + 1, np.int64),
        np.zeros(len(totals), np.int32),
        aligned_zeros((len(plan.base), 2, TILE), np.int32),
        empty_shortlists(points, len(totals), sums_pairs),
    )
    return Standing(
        plan, points, index, formula, ruler, ledger, mutual, alike, totals, crowded, spoiled, *scratch
    )
