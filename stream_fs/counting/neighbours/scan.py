"""Compares one point with one tile, for many subsets of features at once."""

from typing import Any, NamedTuple

import numpy as np

from stream_fs.compiled import count_bits, inner
from stream_fs.compiled.lanes import TILE, Lanes, filled, load, minimum, store, to_bits, total, where, widened
from stream_fs.counting.neighbours.formula import Metric, combine, gaps_between, meet, weight
from stream_fs.counting.neighbours.index import Index
from stream_fs.counting.plan import Plan
from stream_fs.counting.points import Points, cell_of, counts_in, lane_bit
from stream_fs.counting.totals import ALIKE, ALL, BASE, CONFLICTS, FIRST_VARIANT, UNLABELLED


class Query(NamedTuple):
    """Copies of a point that enter or, if negative, leave."""

    point: int
    class_: int
    copies: Any
    #: Whether they are all of the point's copies.
    whole: bool


class Scan(NamedTuple):
    plan: Plan
    points: Points
    bitmaps: Index
    formula: Any
    metric: Metric
    collector: Any
    #: Whether each pair meets only once, and is counted for both of its points. A followed scan must be.
    mutual: bool
    #: Whether pairs of the same label are compared, for the plan or for the collector.
    alike: bool
    totals: np.ndarray
    #: For each tile, the points that may have had a neighbour on any of the subsets.
    neighboured: np.ndarray
    #: Holds one flag, which a collector raises when it has run out of room. The totals are then wrong.
    overflowed: np.ndarray
    #: The weight of the point's pairs, by class and subset. The last column flags the classes that it met.
    met: np.ndarray
    #: How many classes those are, and then the classes.
    met_classes: np.ndarray
    #: For each subset, the point's neighbours in the tile at hand.
    lanes: np.ndarray
    #: Scratch: for each feature of the base, its gaps, and the gaps over the features before it.
    gaps: np.ndarray
    #: Scratch: the point's bitmaps as `aim` leaves them, and what they let through in one chunk.
    starts: np.ndarray
    candidates: np.ndarray


@inner
def has_had_neighbour(scan: Scan, point: int) -> bool:
    return scan.neighboured[point // TILE] & lane_bit(point) != 0


@inner
def kind_of(class_: int, other: int) -> int:
    return CONFLICTS if class_ != other else ALIKE if class_ else UNLABELLED


@inner
def gaps_on(scan: Scan, feature: int, point: int, tile: int) -> Lanes:
    column, metric = np.uint64(feature), scan.metric
    mine, theirs = cell_of(scan.points, point, feature), load(scan.points.cells, (tile, column, 0))
    return gaps_between(scan.formula, mine, theirs, metric.shifts[column], metric.parameters[column])


@inner
def neighbours(scan: Scan, gaps: Lanes, lanes: np.uint64) -> np.uint64:
    return to_bits(weight(scan.formula, gaps) > 0) & lanes


@inner
def weighted_total(weights: Lanes, counts: Lanes, has_copies: bool) -> np.int64:
    """Without copies the counts are 0 or 1, and the sum fits in 32 bits."""
    return (
        total(widened(weights) * widened(counts))
        if has_copies
        else np.int64(total(where(counts > 0, weights, 0)))
    )


class _Meeting(NamedTuple):
    """A query's pairs with some lanes of one tile. `counts` is 0 in the other lanes."""

    class_: np.uint64
    lanes: np.uint64
    counts: Lanes
    has_copies: bool


@inner
def _meeting(scan: Scan, query: Query, tile: int, lanes: np.uint64) -> _Meeting:
    scan.neighboured[tile] |= lanes
    scan.neighboured[query.point // TILE] |= lane_bit(query.point)
    class_ = np.uint64(scan.points.tile_classes[tile])
    if not scan.met[class_, -1]:
        scan.met_classes[0] += 1
        scan.met[class_, -1], scan.met_classes[scan.met_classes[0]] = True, class_
    counts = counts_in(scan.points, tile, lanes)
    return _Meeting(class_, lanes, counts, to_bits(counts > 1) != 0)


@inner
def _count(scan: Scan, subset: int, gaps: Lanes, meeting: _Meeting) -> None:
    lanes = scan.lanes[np.uint64(subset)] = neighbours(scan, gaps, meeting.lanes)
    if scan.formula.unit == 1 and not meeting.has_copies:
        amount = count_bits(lanes)
    else:
        amount = weighted_total(weight(scan.formula, gaps), meeting.counts, meeting.has_copies)
    scan.met[meeting.class_, np.uint64(subset)] += amount


@inner
def compare(scan: Scan, query: Query, tile: int, lanes: np.uint64) -> None:
    plan, formula = scan.plan, scan.formula
    on_base = all_but_one = filled(0)
    for place in range(len(plan.base)):
        gaps = gaps_on(scan, plan.base[place], query.point, tile)
        store(scan.gaps, (place, 0, 0), gaps)
        store(scan.gaps, (place, 1, 0), on_base)
        all_but_one = minimum(combine(formula, all_but_one, gaps), on_base)
        on_base = combine(formula, on_base, gaps)
    # Most tiles that the index lets through hold no neighbour, even with the widest gap left out.
    lanes = neighbours(scan, all_but_one if plan.removals else on_base, lanes)
    if not lanes:
        return
    meeting = _meeting(scan, query, tile, lanes)
    first_removed, gaps_after = len(plan.base) - plan.removals, filled(0)
    for place in range(len(plan.base) - 1, first_removed - 1, -1):
        without = combine(formula, load(scan.gaps, (place, 1, 0)), gaps_after)
        _count(scan, FIRST_VARIANT + place - first_removed, without, meeting)
        gaps_after = combine(formula, gaps_after, load(scan.gaps, (place, 0, 0)))
    _count(scan, BASE, on_base, meeting)
    for place in range(len(plan.extras)):
        with_extra = combine(formula, on_base, gaps_on(scan, plan.extras[place], query.point, tile))
        _count(scan, FIRST_VARIANT + place, with_extra, meeting)
    on_all = on_base
    for place in range(len(plan.rest)):
        if place % 4 == 0 and not neighbours(scan, on_all, lanes):
            break
        on_all = combine(formula, on_all, gaps_on(scan, plan.rest[place], query.point, tile))
    _count(scan, ALL, on_all, meeting)
    meet(scan.collector, scan, query, tile, lanes, on_base)
