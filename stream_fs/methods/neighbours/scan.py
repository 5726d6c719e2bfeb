"""Compares one point with the rest, a tile at a time, for many subsets of features in one pass."""

from typing import Any, NamedTuple

import numpy as np

from stream_fs.compiled import count_bits, inner, kernel, lowest_bit
from stream_fs.compiled.lanes import (
    CHUNK,
    TILE,
    Lanes,
    aligned_zeros,
    filled,
    load,
    load_chunk,
    minimum,
    store,
    to_bits,
    total,
    where,
    widened,
)
from stream_fs.methods.neighbours.formula import (
    Ruler,
    close,
    combine,
    featureless,
    gaps_between,
    loss,
    meet,
    weight,
)
from stream_fs.methods.neighbours.index import Index, aim, search, toggle
from stream_fs.methods.pairwise.plan import Plan
from stream_fs.methods.pairwise.points import Points, cell_of, class_at, counts_in, lane_bit
from stream_fs.methods.pairwise.totals import ALIKE, ALL, BASE, CONFLICTS, FIRST_VARIANT, UNLABELLED, add

_EVERY_LANE = 2**TILE - 1


class _Fields(NamedTuple):
    plan: Plan
    points: Points
    bitmaps: Index
    formula: Any
    ruler: Ruler
    ledger: Any
    #: Whether each pair meets only once, and is booked for both of its points. A followed scan must be.
    mutual: bool
    #: Whether pairs of the same label are compared, for the plan or for the ledger.
    alike: bool
    totals: np.ndarray
    #: For each tile, the points that may have had a neighbour on any of the subsets.
    crowded: np.ndarray
    #: Holds one flag, which a ledger raises when it has run out of room. The totals are then wrong.
    spoiled: np.ndarray
    #: The weight of the visitor's pairs, by class and subset. The last column flags the classes that it met.
    met: np.ndarray
    #: How many classes those are, and then the classes.
    met_classes: np.ndarray
    #: For each subset, the visitor's neighbours in the tile at hand.
    lanes: np.ndarray
    #: Scratch: for each feature of the base, its gaps, and the gaps over the features before it.
    gaps: np.ndarray


class Scan(_Fields):
    def book_copy(self, point: int, sign: int) -> None:
        points, tile = self.points, point // TILE
        alone = points.counts[point] == 0
        unnoticed = sign < 0 and alone and not is_crowded(self, point)
        last_tile = -1 if unnoticed else points.tiles_used[0] - 1
        _visit(self, Visit(point, class_at(points, point), sign, alone), last_tile, np.uint64(_EVERY_LANE))
        if alone:
            toggle(self.bitmaps, points, point)
            if sign < 0:
                self.crowded[tile] &= ~lane_bit(point)

    def holds(self) -> bool:
        """Whether the base is enough, and each variant that lacks a feature is not."""
        without_features = featureless(self.formula, self.points.class_counts)
        for subset in range(FIRST_VARIANT, len(self.totals)):
            if loss(self.totals, subset, without_features) <= self.formula.tolerance / 2:
                return False
        return loss(self.totals, BASE, without_features) <= self.formula.tolerance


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
    )
    return Scan(
        plan, points, index, formula, ruler, ledger, mutual, alike, totals, crowded, spoiled, *scratch
    )


class Visit(NamedTuple):
    """Copies of a point that enter or, if negative, leave."""

    point: int
    class_: int
    copies: Any
    #: Whether they are all of the point's copies.
    whole: bool


@inner
def is_crowded(scan: Scan, point: int) -> bool:
    return scan.crowded[point // TILE] & lane_bit(point) != 0


@inner
def kind_of(class_: int, other: int) -> int:
    return CONFLICTS if class_ != other else ALIKE if class_ else UNLABELLED


@inner
def gaps_on(scan: Scan, feature: int, point: int, tile: int) -> Lanes:
    column, ruler = np.uint64(feature), scan.ruler
    mine, theirs = cell_of(scan.points, point, feature), load(scan.points.cells, (tile, column, 0))
    return gaps_between(scan.formula, mine, theirs, ruler.shifts[column], ruler.parameters[column])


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
    """A visit's pairs with some lanes of one tile. `counts` is 0 in the other lanes."""

    class_: np.uint64
    lanes: np.uint64
    counts: Lanes
    has_copies: bool


@inner
def _meeting(scan: Scan, visit: Visit, tile: int, lanes: np.uint64) -> _Meeting:
    scan.crowded[tile] |= lanes
    scan.crowded[visit.point // TILE] |= lane_bit(visit.point)
    class_ = np.uint64(scan.points.tile_classes[tile])
    if not scan.met[class_, -1]:
        scan.met_classes[0] += 1
        scan.met[class_, -1], scan.met_classes[scan.met_classes[0]] = True, class_
    counts = counts_in(scan.points, tile, lanes)
    return _Meeting(class_, lanes, counts, to_bits(counts > 1) != 0)


@inner
def _book(scan: Scan, subset: int, gaps: Lanes, meeting: _Meeting) -> None:
    lanes = scan.lanes[np.uint64(subset)] = neighbours(scan, gaps, meeting.lanes)
    if scan.formula.unit == 1 and not meeting.has_copies:
        amount = count_bits(lanes)
    else:
        amount = weighted_total(weight(scan.formula, gaps), meeting.counts, meeting.has_copies)
    scan.met[meeting.class_, np.uint64(subset)] += amount


@inner
def _compare(scan: Scan, visit: Visit, tile: int, lanes: np.uint64) -> None:
    plan, formula = scan.plan, scan.formula
    on_base = all_but_one = filled(0)
    for place in range(len(plan.base)):
        gaps = gaps_on(scan, plan.base[place], visit.point, tile)
        store(scan.gaps, (place, 0, 0), gaps)
        store(scan.gaps, (place, 1, 0), on_base)
        all_but_one = minimum(combine(formula, all_but_one, gaps), on_base)
        on_base = combine(formula, on_base, gaps)
    # Most tiles that the index lets through hold no neighbour, even with the widest gap left out.
    lanes = neighbours(scan, all_but_one if plan.removals else on_base, lanes)
    if not lanes:
        return
    meeting = _meeting(scan, visit, tile, lanes)
    first_removed, gaps_after = len(plan.base) - plan.removals, filled(0)
    for place in range(len(plan.base) - 1, first_removed - 1, -1):
        without = combine(formula, load(scan.gaps, (place, 1, 0)), gaps_after)
        _book(scan, FIRST_VARIANT + place - first_removed, without, meeting)
        gaps_after = combine(formula, gaps_after, load(scan.gaps, (place, 0, 0)))
    _book(scan, BASE, on_base, meeting)
    for place in range(len(plan.extras)):
        with_extra = combine(formula, on_base, gaps_on(scan, plan.extras[place], visit.point, tile))
        _book(scan, FIRST_VARIANT + place, with_extra, meeting)
    on_all = on_base
    for place in range(len(plan.rest)):
        if place % 4 == 0 and not neighbours(scan, on_all, lanes):
            break
        on_all = combine(formula, on_all, gaps_on(scan, plan.rest[place], visit.point, tile))
    _book(scan, ALL, on_all, meeting)
    meet(scan.ledger, scan, visit, tile, lanes, on_base)


@inner
def _visit(scan: Scan, visit: Visit, last_tile: int, own_lanes: np.uint64) -> None:
    """Books the copies' pairs with each tile up to the last. In their own tile only `own_lanes` count."""
    points, own_tile = scan.points, visit.point // TILE
    among_own = scan.alike or visit.class_ == 0
    if last_tile >= 0:
        aim(scan.bitmaps, points, visit.point)
    for chunk in range(last_tile // CHUNK + 1):
        classes = load_chunk(points.tile_classes, chunk * CHUNK)
        own = to_bits(classes == visit.class_)
        tiles = own if among_own else np.uint64(0)
        if visit.class_:
            tiles |= to_bits(classes != 0) & ~own
        if tiles:
            tiles &= search(scan.bitmaps, points, chunk)
        while tiles:
            word = lowest_bit(tiles)
            tiles &= tiles - np.uint64(1)
            tile, lanes = chunk * CHUNK + word, np.uint64(scan.bitmaps.candidates[word])
            if tile > last_tile:
                break
            if tile == own_tile:
                lanes &= own_lanes
            if lanes:
                _compare(scan, visit, tile, lanes)
    close(scan.ledger, scan, visit)
    _add_met(scan, visit)


@inner
def _add_met(scan: Scan, visit: Visit) -> None:
    """Moves the visitor's pairs, and those among its own copies, into the totals."""
    own_kind, subsets = kind_of(visit.class_, visit.class_), len(scan.totals)
    for subset in range(subsets if visit.copies > 1 and (own_kind != ALIKE or scan.plan.alike) else 0):
        add(scan.totals, subset, own_kind, scan.formula.unit * visit.copies, visit.copies - 1)
    for class_ in scan.met_classes[1 : scan.met_classes[0] + 1]:
        kind, met = kind_of(visit.class_, class_), scan.met[np.uint64(class_)]
        for subset in range(subsets if kind != ALIKE or scan.plan.alike else 0):
            add(scan.totals, subset, np.uint64(kind), met[subset], visit.copies * (1 + scan.mutual))
        for place in range(len(met)):
            met[place] = 0
    scan.met_classes[0] = 0


@kernel
def sweep(scan: Scan, suspects: np.ndarray, first: int, step: int) -> None:
    """Visits the points of every `step`th tile. Only the `suspects` can have neighbours."""
    _sweep(scan, suspects, first, step)


@inner
def _sweep(scan: Scan, suspects: np.ndarray, first: int, step: int) -> None:
    points = scan.points
    for tile in range(first, points.tiles_used[0], step):
        for point in range(tile * TILE, (tile + 1) * TILE):
            copies, suspected = np.int64(points.counts[point]), suspects[tile] & lane_bit(point)
            if (copies > 1 or suspected) and copies and not scan.spoiled[0]:
                last_tile, own_lanes = points.tiles_used[0] - 1, ~lane_bit(point)
                if not suspected:
                    last_tile = -1
                elif scan.mutual:
                    last_tile, own_lanes = tile, lane_bit(point) - np.uint64(1)
                _visit(scan, Visit(point, class_at(points, point), copies, True), last_tile, own_lanes)
