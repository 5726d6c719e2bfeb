"""Keeps the totals of a subset with each feature toggled, as the rows change and as the subset does."""

from typing import Any, NamedTuple

import numpy as np

from stream_fs.compiled import in_threads, kernel
from stream_fs.compiled.lanes import EVERY_LANE, TILE
from stream_fs.methods.neighbours.formula import Ruler, is_reduct
from stream_fs.methods.neighbours.surveyor import threads_for
from stream_fs.methods.pairwise.plan import Plan
from stream_fs.methods.pairwise.points import Points, lane_bit, numbers_of
from stream_fs.methods.pairwise.totals import ALIKE, FIRST_VARIANT, add, empty_totals, summed
from stream_fs.methods.partition_distance.extremes import (
    NO_FEATURE,
    Extremes,
    empty_visitor,
    visit,
    widen_spans,
)
from stream_fs.table.scales import MAX_CATEGORIES

#: Toggling more features than this takes longer than counting afresh.
_MOST_TOGGLES = 4


class Toggling:
    def __init__(self, points: Points, formula: Any, ruler: Ruler, features: np.ndarray, alike: bool) -> None:
        width = len(ruler.shifts)
        chosen, sums = np.zeros(width, np.int32), empty_totals(width)
        spans = np.tile(np.array([MAX_CATEGORIES, 0], np.int32), (width, 1))
        visitor = empty_visitor(len(features), len(sums))
        self._scan = Extremes(
            points, formula, ruler, features.astype(np.uint32), alike, chosen, spans, sums, visitor
        )
        _fill_spans(self._scan, numbers_of(points))

    def move_to(self, base: np.ndarray) -> None:
        scan, chosen = self._scan, np.zeros_like(self._scan.chosen)
        chosen[base] = -1
        toggled = (chosen != scan.chosen).nonzero()[0].tolist()
        if len(toggled) > _MOST_TOGGLES or not scan.chosen.any():
            scan.chosen[:] = chosen
            scan.sums[:] = self._swept(NO_FEATURE)
        else:
            for feature in toggled:
                self._toggle(feature)

    def with_each(self, added: int, candidates: np.ndarray) -> np.ndarray:
        if added >= 0:
            self._toggle(added)
        return _with_variants(self._scan.sums, candidates)

    def standing(self, plan: Plan) -> "Standing":
        """For a plan whose base has been moved to."""
        removals = plan.base[len(plan.base) - plan.removals :]
        return Standing(self._scan, self._scan.points, removals, np.zeros(1, np.bool_))

    def _toggle(self, feature: int) -> None:
        self._scan.sums[:] = summed([self._scan.sums, self._swept(feature)])
        self._scan.chosen[feature] ^= -1

    def _swept(self, toggled: int) -> np.ndarray:
        scan, threads = self._scan, threads_for(self._scan.points)

        def share(first: int) -> np.ndarray:
            sums, visitor = np.zeros_like(scan.sums), empty_visitor(len(scan.features), len(scan.sums))
            _sweep(
                scan._replace(chosen=scan.chosen.copy(), sums=sums, visitor=visitor), toggled, first, threads
            )
            return sums

        return summed(in_threads(share, range(threads), threads))


def _with_variants(sums: np.ndarray, features: np.ndarray) -> np.ndarray:
    return np.concatenate((sums[:FIRST_VARIANT], sums[FIRST_VARIANT + features]))


@kernel
def _fill_spans(scan: Extremes, numbers: np.ndarray) -> None:
    for point in numbers:
        widen_spans(scan, point)


@kernel
def _sweep(scan: Extremes, toggled: int, first: int, step: int) -> None:
    """The points of every `step`th tile visit those before them."""
    for tile in range(first, scan.points.tiles_used[0], step):
        for point in range(tile * TILE, (tile + 1) * TILE):
            copies = np.int64(scan.points.counts[point])
            if copies:
                visit(scan, point, copies, tile, lane_bit(point) - np.uint64(1), toggled)
            for subset in range(len(scan.sums) if copies > 1 and scan.alike and toggled == NO_FEATURE else 0):
                add(scan.sums, subset, ALIKE, scan.formula.unit * copies, copies - 1)


class _Fields(NamedTuple):
    scan: Extremes
    points: Points
    #: The features whose removal is tracked.
    removals: np.ndarray
    #: Never raised: nothing here can run out of room.
    spoiled: np.ndarray


class Standing(_Fields):
    @property
    def totals(self) -> np.ndarray:
        return _with_variants(self.scan.sums, self.removals)

    def look_ahead(self, numbers: np.ndarray) -> None:
        pass

    def book_copy(self, point: int, sign: int) -> None:
        widen_spans(self.scan, point)
        visit(self.scan, point, sign, self.points.tiles_used[0] - 1, np.uint64(EVERY_LANE), NO_FEATURE)

    def holds(self) -> bool:
        return is_reduct(self.scan.formula, self.scan.sums, self.points.class_counts, self.removals)
