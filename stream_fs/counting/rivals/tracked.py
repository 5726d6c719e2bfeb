"""Keeps each point's gap to its nearest rivals, on the reduct and on the reduct less its last feature."""

from typing import NamedTuple

import numpy as np

from stream_fs.compiled import inner, kernel, lowest_bit
from stream_fs.compiled.lanes import (
    CHUNK,
    TILE,
    Lanes,
    aligned_zeros,
    any_of,
    filled_chunk,
    load_chunk,
    store,
    to_bits,
)
from stream_fs.counting.plan import Plan
from stream_fs.counting.points import Points, chunks_used, class_at, lane_bit
from stream_fs.counting.rivals.agreement import Agreement, toggle
from stream_fs.counting.rivals.groups import group_end, grouped
from stream_fs.counting.rivals.nearest import (
    Finder,
    Nearest,
    aim,
    compared,
    count_points,
    find_nearest,
    finder_for,
    narrowed,
    rivals_in,
    rows_agreeing,
    take_in,
)
from stream_fs.counting.totals import (
    ALL,
    BASE,
    CONFLICTS,
    FIRST_VARIANT,
    OWN,
    add,
    conflict_count,
    difference,
)


@inner
def stopping_rule(totals: np.ndarray, class_counts: np.ndarray, size: int, min_gain: float) -> bool:
    """Whether selection stops at a base of this size. The one variant lacks the feature selected last."""
    if len(totals) > FIRST_VARIANT:
        if conflict_count(class_counts) == 0:
            return False
        if difference(totals, BASE, FIRST_VARIANT, OWN) / (size * class_counts.sum()) <= min_gain:
            return True
    return difference(totals, BASE, ALL, CONFLICTS) == 0


class _Fields(NamedTuple):
    plan: Plan
    points: Points
    finder: Finder
    min_gain: float
    totals: np.ndarray
    #: Never raised: nothing here can run out of room.
    overflowed: np.ndarray
    #: By how many features the subset lacks, chunk and bit: each point's gap to its nearest rivals.
    gaps: np.ndarray
    #: How many points those are. It is not kept up for rivals that disagree on the whole subset.
    ties: np.ndarray
    #: Scratch: the points whose last nearest rival has just left.
    bereft: np.ndarray


class TrackedScan(_Fields):
    def look_ahead(self, numbers: np.ndarray) -> None:
        pass

    def count_copy(self, point: int, sign: int) -> None:
        alone = self.points.counts[point] == 0
        if alone and sign > 0:
            toggle(self.finder.agreement, self.points, point)
        for lacking in range(self.plan.removals + 1):
            _count_on(self, lacking, point, sign, alone)
        if alone and sign < 0:
            toggle(self.finder.agreement, self.points, point)

    def holds(self) -> bool:
        return stopping_rule(self.totals, self.points.class_counts, len(self.plan.base), self.min_gain)


def scan_of(points: Points, agreement: Agreement, plan: Plan, min_gain: float) -> TrackedScan:
    finder, subsets = finder_for(points, agreement, len(plan.base)), plan.removals + 1
    scan = TrackedScan(
        plan,
        points,
        finder,
        min_gain,
        plan.empty_totals(),
        np.zeros(1, np.bool_),
        aligned_zeros((subsets, len(finder.chunks), *finder.gaps.shape), np.uint16),
        np.empty((subsets, len(points.counts)), np.int32),
        np.empty(len(points.counts), np.int32),
    )
    for lacking in range(subsets):
        for numbers in grouped(points, agreement, plan.base[: len(plan.base) - lacking]):
            _fill(scan, lacking, numbers)
    return scan


@kernel
def _fill(scan: TrackedScan, lacking: int, numbers: np.ndarray) -> None:
    finder, subset, begin = scan.finder, scan.plan.base[: len(scan.plan.base) - lacking], 0
    while begin < len(numbers):
        end = group_end(finder, numbers, begin, subset)
        nearest = find_nearest(finder, numbers[begin], subset)
        ties = count_points(finder, nearest)
        conflicts = 0 if lacking else rows_agreeing(finder, nearest, numbers[begin], subset[:0])
        for point in numbers[begin:end]:
            copies = np.int64(scan.points.counts[point])
            _set_gap(scan, lacking, point, nearest.gap, ties)
            _count(scan, lacking, point, nearest, conflicts, copies, copies)
        begin = end


@inner
def _count(
    scan: TrackedScan, lacking: int, point: int, nearest: Nearest, conflicts: int, copies: int, times: int
) -> None:
    """Counts copies of a point, and their conflicts so many times."""
    plan, totals = scan.plan, scan.totals
    add(totals, FIRST_VARIANT if lacking else BASE, OWN, len(plan.base) - lacking - nearest.gap, copies)
    if conflicts:
        add(totals, BASE, CONFLICTS, conflicts, times)
        add(totals, ALL, CONFLICTS, rows_agreeing(scan.finder, nearest, point, plan.rest), times)


@inner
def _number_at(planes: np.ndarray, point: int) -> int:
    """A point's number in the bitmaps of its chunk."""
    number = 0
    for bit in range(len(planes)):
        number |= (planes[bit, point // TILE % CHUNK] & lane_bit(point) != 0) << bit
    return number


@inner
def _set_gap(scan: TrackedScan, lacking: int, point: int, gap: int, ties: int) -> None:
    planes = scan.gaps[lacking, point // (TILE * CHUNK)]
    flips = _number_at(planes, point) ^ gap
    for bit in range(len(planes)):
        planes[bit, point // TILE % CHUNK] ^= lane_bit(point) * np.uint64(flips >> bit & 1)
    scan.ties[lacking, point] = ties


@inner
def _move_gap(scan: TrackedScan, lacking: int, point: int, gap: int, ties: int) -> None:
    closer = _number_at(scan.gaps[lacking, point // (TILE * CHUNK)], point) - gap
    add(scan.totals, FIRST_VARIANT if lacking else BASE, OWN, closer, scan.points.counts[point])
    _set_gap(scan, lacking, point, gap, ties)


@inner
def _count_on(scan: TrackedScan, lacking: int, point: int, sign: int, alone: bool) -> None:
    finder, subset = scan.finder, scan.plan.base[: len(scan.plan.base) - lacking]
    nearest, class_, bereft = Nearest(len(subset), 0), class_at(scan.points, point), 0
    aim(finder, point, subset)
    for chunk in range(chunks_used(scan.points)):
        rivals = rivals_in(scan.points, chunk, class_)
        nearest = take_in(finder, nearest, chunk, rivals, len(subset))
        if alone and any_of(rivals):
            agreeing_on_some = compared(finder, rivals, len(subset))[0]
            bereft = _tell_rivals(scan, lacking, chunk, agreeing_on_some, sign, bereft)
    conflicts = 0 if lacking else rows_agreeing(finder, nearest, point, subset[:0])
    _count(scan, lacking, point, nearest, conflicts, sign, 2 * sign)
    if alone and sign > 0:
        _set_gap(scan, lacking, point, nearest.gap, count_points(finder, nearest))
    for other in scan.bereft[:bereft]:
        nearest = find_nearest(finder, other, subset)
        _move_gap(scan, lacking, other, nearest.gap, count_points(finder, nearest))


@inner
def _tell_rivals(scan: TrackedScan, lacking: int, chunk: int, rivals: Lanes, sign: int, bereft: int) -> int:
    """A point enters or leaves, as these rivals see it. Returns how many are now `bereft`."""
    finder, theirs = scan.finder, scan.gaps[lacking, chunk]
    less, equal = filled_chunk(0), rivals
    for bit in range(len(theirs) - 1, -1, -1):
        less, equal = narrowed(less, equal, load_chunk(finder.gaps, (bit, 0)), load_chunk(theirs, (bit, 0)))
    store(finder.words, 0, less | equal)
    tiles = to_bits((less | equal) != 0)
    while tiles:
        word = lowest_bit(tiles)
        tiles &= tiles - np.uint64(1)
        lanes = np.uint64(finder.words[word])
        while lanes:
            other = (chunk * CHUNK + word) * TILE + lowest_bit(lanes)
            lanes &= lanes - np.uint64(1)
            scan.ties[lacking, other] += sign
            if sign < 0 and scan.ties[lacking, other] == 0:
                scan.bereft[bereft], bereft = other, bereft + 1
            elif sign > 0 and to_bits(less != 0) >> np.uint64(word) & np.uint64(1):
                gap = _number_at(finder.gaps, other)
                if gap < _number_at(theirs, other):
                    _move_gap(scan, lacking, other, gap, 1)
    return bereft
