"""Compares one point with the rest, a tile at a time, for many subsets of features in one pass."""

from typing import Any, NamedTuple

import numpy as np

from stream_fs.compiled import count_bits, inner
from stream_fs.compiled.lanes import (
    CHUNK,
    TILE,
    Lanes,
    aligned_zeros,
    filled,
    load,
    minimum,
    prefetch,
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
from stream_fs.methods.neighbours.index import Index, enter_new
from stream_fs.methods.neighbours.shortlists import (
    OTHER_LABELS,
    OWN_CLASS,
    Shortlists,
    dismiss_all,
    draw_up,
    empty_shortlists,
    enlist,
    prepare_line,
    search_alone,
)
from stream_fs.methods.pairwise.plan import Plan
from stream_fs.methods.pairwise.points import Points, cell_of, chunks_used, class_at, counts_in, lane_bit
from stream_fs.methods.pairwise.totals import ALIKE, ALL, BASE, CONFLICTS, FIRST_VARIANT, UNLABELLED, add
from stream_fs.table.rows import NONE

_EVERY_LANE = 2**TILE - 1
#: In a table of more tiles than the second, each is asked for so many comparisons before its own.
_TILES_AHEAD, _TILES_IN_CACHE = 8, 1024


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
    shortlists: Shortlists


class Scan(_Fields):
    def look_ahead(self, numbers: np.ndarray) -> None:
        points = self.points
        enter_new(self.bitmaps, points, numbers)
        dismiss_all(self.shortlists)
        for point in numbers:
            # A single row that has had no neighbour is most likely about to leave, and needs no search.
            if point != NONE and (points.counts[point] != 1 or is_crowded(self, point)):
                enlist(self.shortlists, point, whom_to_meet(self, class_at(points, point)))
        draw_up(self.shortlists, self.bitmaps, points, chunks_used(points))

    def book_copy(self, point: int, sign: int) -> None:
        class_, alone = class_at(self.points, point), self.points.counts[point] == 0
        unnoticed = sign < 0 and alone and not is_crowded(self, point)
        visit = Visit(point, class_, sign, alone, 0 if unnoticed else whom_to_meet(self, class_))
        book_visit(self, visit, self.points.tiles_used[0] - 1, np.uint64(_EVERY_LANE))
        if alone and sign < 0:
            self.crowded[point // TILE] &= ~lane_bit(point)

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
        empty_shortlists(points, index),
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
    #: Whom they meet, or 0 if they are known to have no neighbour.
    meets: int


@inner
def whom_to_meet(scan: Scan, class_: int) -> int:
    """Unlabelled rows meet only each other."""
    return OTHER_LABELS | OWN_CLASS * scan.alike if class_ else OWN_CLASS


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
def _fetch_base(scan: Scan, tile: int) -> None:
    prefetch(scan.points.counts, tile * TILE)
    for feature in scan.plan.base:
        prefetch(scan.points.cells, (np.uint64(tile), np.uint64(feature), 0))


@inner
def book_visit(scan: Scan, visit: Visit, last_tile: int, own_lanes: np.uint64) -> None:
    """Books the copies' pairs with each tile up to the last. In their own tile only `own_lanes` count."""
    points, shortlists = scan.points, scan.shortlists
    line = np.uint64(shortlists.line_of[visit.point])
    if visit.meets and not line:
        prepare_line(shortlists, scan.bitmaps, points, 0, visit.point, visit.meets)
    for chunk in range(0 if not visit.meets else 1 if line else last_tile // CHUNK + 1):
        if not line:
            search_alone(shortlists, scan.bitmaps, points, chunk)
        entries = shortlists.entries[line, : shortlists.lengths[line]]
        for entry in entries[: _TILES_AHEAD if line else 0]:
            _fetch_base(scan, entry >> TILE)
        for place, entry in enumerate(entries):
            tile, ahead = entry >> TILE, place + _TILES_AHEAD
            if points.tiles_used[0] > _TILES_IN_CACHE and (ahead < len(entries) or not line):
                _fetch_base(scan, entries[ahead] >> TILE if ahead < len(entries) else tile + _TILES_AHEAD)
            if tile > last_tile:
                break
            lanes = np.uint64(entry & points.occupied[np.uint64(tile)])
            if tile == visit.point // TILE:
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
