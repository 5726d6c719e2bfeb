"""The pairs that still count, kept from one step of a search to the next.

Each pair has its gap on the settled features. The other features are *open*, and lie side by side in
lanes. A step changes the gap of few pairs, and only those are compared again on the open features.
"""

from typing import Any, NamedTuple

import numpy as np

from stream_fs.compiled import count_bits, inner, kernel, lowest_bit
from stream_fs.compiled.lanes import (
    TILE,
    Lanes,
    aligned_zeros,
    filled,
    from_bits,
    load,
    padded,
    store,
    swapped,
    to_bits,
    where,
    widened,
)
from stream_fs.methods.neighbours.formula import Ledger, combine, gaps_between, weight
from stream_fs.methods.neighbours.scan import (
    Scan,
    Visit,
    gaps_on,
    is_crowded,
    kind_of,
    neighbours,
    weighted_total,
)
from stream_fs.methods.pairwise.points import Points, cell_of, class_at
from stream_fs.methods.pairwise.totals import FIRST_VARIANT, KINDS, add, empty_totals

#: The most entries of a list, each of which is a point's pairs with one tile, and takes 80 bytes.
MOST_ENTRIES = 2**20


class _Entry(NamedTuple):
    point: Any
    tile: Any
    lanes: Any
    #: While a feature is being removed: the lanes whose gap it widens.
    affected: Any


class _ListFields(NamedTuple):
    entries: np.ndarray
    gaps: np.ndarray
    #: Holds one number: how many entries are in use.
    used: np.ndarray


class PairList(_ListFields, Ledger):
    """Notes the pairs of a plan that has no variants. A list with no room at all notes nothing."""

    def meet(self, scan: Scan, visit: Visit, tile: int, lanes: np.uint64, on_base: Lanes) -> None:
        if self.used[0] < len(self.entries):
            self.used[0] = _put(self, self.used[0], _Entry(visit.point, tile, lanes, lanes), lanes, on_base)
        elif len(self.entries):
            scan.spoiled[0] = True


@inner
def _entry_at(pairs: PairList, place: int) -> _Entry:
    fields = pairs.entries[place]
    return _Entry(np.int64(fields[0]), np.int64(fields[1]), np.uint64(fields[2]), np.uint64(fields[3]))


@inner
def _put(pairs: PairList, place: int, entry: _Entry, lanes: np.uint64, gaps: Lanes) -> int:
    """Writes an entry with only these lanes, and returns the next free place. An empty entry takes none."""
    fields = pairs.entries[np.uint64(place)]
    fields[0], fields[1], fields[2], fields[3] = entry.point, entry.tile, lanes, entry.affected
    store(pairs.gaps, (place, 0), gaps)
    return place + (lanes != 0)


def empty_list(tiles: int) -> PairList:
    room = min(TILE * tiles * (tiles + 1) // 2, MOST_ENTRIES)
    return PairList(
        np.empty((room, len(_Entry._fields)), np.uint32),
        np.empty((room, TILE), np.int32),
        np.zeros(1, np.int64),
    )


def sums_fit(points: Points, unit: int) -> bool:
    """Whether a sum over all pairs stays within one word."""
    return int(points.class_counts.sum()) ** 2 * unit < 2**62


class _Open(NamedTuple):
    """The open features. Lanes past the last one hold equal cells, and so put no gap between rows."""

    #: Holds one number: how many they are.
    count_: np.ndarray
    feature_at: np.ndarray
    lane_of: np.ndarray
    shifts: np.ndarray
    parameters: np.ndarray
    #: The cells of the points that are in a pair, a line for each.
    cells: np.ndarray
    line_of: np.ndarray
    #: By kind and lane: how the weight of the unordered pairs would change with, or without, that feature.
    changes: np.ndarray
    #: Scratch, as in `Scan`.
    gaps: np.ndarray


class ListedPairs:
    """Serves one search, which either only adds open features or only removes them."""

    def __init__(self, scan: Scan, features: np.ndarray, totals: np.ndarray) -> None:
        self._scan, self._totals, self._counted, self._recounts = scan, totals.copy(), False, True
        width = padded(len(features))
        self._open = _Open(
            np.array([len(features)]),
            features.copy(),
            np.empty(len(scan.ruler.shifts), np.int64),
            np.zeros(width, np.int32),
            np.zeros(width, np.float32),
            aligned_zeros((int(np.bitwise_count(scan.crowded).sum()), width), np.int16),
            np.empty(len(scan.points.counts), np.int32),
            aligned_zeros((KINDS, width), np.int64),
            aligned_zeros((width // TILE, 2, TILE), np.int32),
        )
        _fill_open(scan, self._open)

    def with_each(self, added: int, candidates: np.ndarray) -> np.ndarray:
        """Adds a feature to the subset, unless it is -1. Gives its totals, and those with each candidate."""
        totals = empty_totals(len(candidates))
        self._recounts = _gain(
            self._scan, self._open, self._totals, added, self._recounts, candidates, totals
        )
        return totals

    def without_each(self, removed: int, candidates: np.ndarray, on_subset: np.ndarray) -> np.ndarray:
        """Removes a feature, and settles all but the candidates. Gives the totals without each of those."""
        totals = empty_totals(len(candidates))
        _lose(self._scan, self._open, on_subset, removed if self._counted else -1, candidates, totals)
        self._counted = True
        return totals


@kernel
def _fill_open(scan: Scan, open_: _Open) -> None:
    for lane, feature in enumerate(open_.feature_at):
        open_.lane_of[feature] = lane
        open_.shifts[lane], open_.parameters[lane] = (
            scan.ruler.shifts[feature],
            scan.ruler.parameters[feature],
        )
    line = 0
    for point in range(scan.points.tiles_used[0] * TILE):
        if is_crowded(scan, point):
            for lane, feature in enumerate(open_.feature_at):
                open_.cells[line, lane] = cell_of(scan.points, point, feature)
            open_.line_of[point], line = line, line + 1


@inner
def _close(open_: _Open, feature: int) -> None:
    """The last open feature takes this one's lane."""
    open_.count_[0] -= 1
    lane, last = open_.lane_of[feature], open_.count_[0]
    moved = open_.feature_at[lane] = open_.feature_at[last]
    open_.lane_of[moved] = lane
    open_.shifts[lane], open_.parameters[lane] = open_.shifts[last], open_.parameters[last]
    for line in range(len(open_.cells)):
        open_.cells[line, lane], open_.cells[line, last] = open_.cells[line, last], 0
    for kind in range(KINDS):
        open_.changes[kind, lane] = open_.changes[kind, last]


class _Pair(NamedTuple):
    my_line: np.int64
    their_line: np.int64
    kind: int
    #: The pairs of rows that it stands for, or minus that to take them out again.
    rows: int


@inner
def _pair(scan: Scan, open_: _Open, entry: _Entry, lane: Any, sign: int) -> _Pair:
    points, mine, theirs = scan.points, np.uint64(entry.point), np.uint64(entry.tile * TILE + np.int64(lane))
    kind = kind_of(points.tile_classes[mine // np.uint64(TILE)], points.tile_classes[np.uint64(entry.tile)])
    rows = sign * np.int64(points.counts[mine]) * points.counts[theirs]
    return _Pair(np.int64(open_.line_of[mine]), np.int64(open_.line_of[theirs]), kind, rows)


@inner
def _open_gaps(formula: Any, open_: _Open, pair: _Pair, at: int) -> Lanes:
    mine, theirs = load(open_.cells, (pair.my_line, at)), load(open_.cells, (pair.their_line, at))
    return gaps_between(formula, mine, theirs, load(open_.shifts, at), load(open_.parameters, at))


@inner
def _note(open_: _Open, pair: _Pair, at: int, change: Lanes) -> None:
    place = pair.kind, at
    store(open_.changes, place, load(open_.changes, place) + widened(change) * pair.rows)


class _Step(NamedTuple):
    """The gaps of some pairs, before a step and after it."""

    before: Lanes
    now: Lanes
    #: Whether what was noted for them before still stands, and must be taken out.
    noted: bool


@inner
def _gain_of(formula: Any, step: _Step, gaps: Lanes) -> tuple[Lanes, Lanes]:
    """The change to note for a feature with these gaps. The second is 0 where it does not widen the gap."""
    joined = combine(formula, step.now, gaps)
    change = weight(formula, joined) - weight(formula, step.now)
    if step.noted:
        change = change - weight(formula, combine(formula, step.before, gaps)) + weight(formula, step.before)
    return change, joined ^ step.now


@inner
def _note_gains_by_pair(scan: Scan, open_: _Open, entry: _Entry, step: _Step, lanes: np.uint64) -> np.uint64:
    """Returns the pairs whose gap no open feature can widen."""
    store(open_.gaps, (0, 0, 0), step.before)
    store(open_.gaps, (0, 1, 0), step.now)
    finished = np.uint64(0)
    while lanes:
        lane = np.uint64(lowest_bit(lanes))
        lanes &= lanes - np.uint64(1)
        pair, widens = _pair(scan, open_, entry, lane, 1), filled(0)
        own_step = _Step(filled(open_.gaps[0, 0, lane]), filled(open_.gaps[0, 1, lane]), step.noted)
        for at in range(0, open_.count_[0], TILE):
            change, wider = _gain_of(scan.formula, own_step, _open_gaps(scan.formula, open_, pair, at))
            _note(open_, pair, at, change)
            widens = widens | wider
        finished |= np.uint64(to_bits(widens != 0) == 0) << lane
    return finished


@inner
def _note_gains_by_feature(
    scan: Scan, open_: _Open, entry: _Entry, step: _Step, lanes: np.uint64
) -> np.uint64:
    """The same, with the pairs side by side, which is quicker if they are many."""
    points, widens = scan.points, filled(0)
    kind = np.uint64(kind_of(class_at(points, entry.point), points.tile_classes[entry.tile]))
    counts = where(from_bits(lanes), load(points.counts, entry.tile * TILE), 0)
    has_copies, copies = to_bits(counts > 1) != 0, points.counts[entry.point]
    for lane in range(open_.count_[0]):
        gaps = gaps_on(scan, open_.feature_at[lane], entry.point, entry.tile)
        change, wider = _gain_of(scan.formula, step, gaps)
        open_.changes[kind, lane] += weighted_total(change, counts, has_copies) * copies
        widens = widens | wider
    return to_bits(widens == 0) & lanes


@inner
def _exchanged(formula: Any, others: Lanes, own: Lanes, partner: Lanes) -> tuple[Lanes, Lanes]:
    return combine(formula, others, partner), combine(formula, own, partner)


@inner
def _note_losses(formula: Any, open_: _Open, pair: _Pair, settled: Lanes) -> bool:
    """Notes what the loss of each open feature would do to a pair. Returns whether any widens its gap."""
    on_open = filled(0)
    for at in range(0, open_.count_[0], TILE):
        gaps = _open_gaps(formula, open_, pair, at)
        store(open_.gaps, (at // TILE, 0, 0), gaps)
        store(open_.gaps, (at // TILE, 1, 0), on_open)
        on_open = combine(formula, on_open, gaps)
    # After four exchanges, each lane has the gap over all the other lanes, and over all of them.
    others, on_open = _exchanged(formula, settled, on_open, swapped(on_open, 1))
    others, on_open = _exchanged(formula, others, on_open, swapped(on_open, 2))
    others, on_open = _exchanged(formula, others, on_open, swapped(on_open, 4))
    others, on_open = _exchanged(formula, others, on_open, swapped(on_open, 8))
    on_all = combine(formula, settled, on_open)
    for block in range((open_.count_[0] - 1) // TILE, -1, -1):
        without = combine(formula, load(open_.gaps, (block, 1, 0)), others)
        _note(open_, pair, block * TILE, weight(formula, without) - weight(formula, on_all))
        others = combine(formula, others, load(open_.gaps, (block, 0, 0)))
    return to_bits(on_all != settled) != 0


@inner
def _clear(changes: np.ndarray) -> None:
    for kind in range(KINDS):
        for lane in range(changes.shape[1]):
            changes[kind, lane] = 0


@inner
def _write(open_: _Open, on_subset: np.ndarray, candidates: np.ndarray, totals: np.ndarray) -> None:
    for subset in range(len(totals)):
        for kind in range(KINDS):
            totals[subset, kind, 0], totals[subset, kind, 1] = on_subset[kind, 0], on_subset[kind, 1]
            if subset >= FIRST_VARIANT:
                add(
                    totals,
                    subset,
                    kind,
                    open_.changes[kind, open_.lane_of[candidates[subset - FIRST_VARIANT]]],
                    2,
                )


@kernel
def _gain(
    scan: Scan,
    open_: _Open,
    on_subset: np.ndarray,
    added: int,
    recounts: bool,
    candidates: np.ndarray,
    totals: np.ndarray,
) -> bool:
    """Returns whether so many pairs changed that the next step had better count them all afresh."""
    if added >= 0:
        for kind in range(KINDS):
            add(on_subset[None], 0, kind, open_.changes[kind, open_.lane_of[added]], 2)
        _close(open_, added)
    mostly_changed = _gain_pairs(scan, open_, added, recounts)
    _write(open_, on_subset, candidates, totals)
    return mostly_changed


@inner
def _gain_pairs(scan: Scan, open_: _Open, added: int, recounts: bool) -> bool:
    pairs, formula, kept, changed, left = scan.ledger, scan.formula, 0, 0, 0
    # Taking up a pair costs about as much as comparing it on one more run of lanes.
    most_by_pair = open_.count_[0] // ((open_.count_[0] + TILE - 1) // TILE + 1)
    if recounts:
        _clear(open_.changes)
    for place in range(pairs.used[0]):
        entry, before = _entry_at(pairs, place), load(pairs.gaps, (place, 0))
        now = (
            combine(formula, before, gaps_on(scan, added, entry.point, entry.tile)) if added >= 0 else before
        )
        lanes, moved = (
            neighbours(scan, now, entry.lanes),
            to_bits(now != before) & entry.lanes,
        )
        changed, left = changed + count_bits(moved), left + count_bits(lanes)
        due = lanes if recounts else moved
        if count_bits(due) > most_by_pair:
            lanes &= ~_note_gains_by_feature(scan, open_, entry, _Step(before, now, not recounts), due)
        else:
            lanes &= ~_note_gains_by_pair(scan, open_, entry, _Step(before, now, not recounts), due)
        kept = _put(pairs, kept, entry, lanes, now)
    pairs.used[0] = kept
    return added < 0 or 3 * changed > 2 * left


@kernel
def _lose(
    scan: Scan, open_: _Open, on_subset: np.ndarray, removed: int, candidates: np.ndarray, totals: np.ndarray
) -> None:
    recounts = removed < 0 or _mostly_affected(scan, removed)
    if not recounts:
        _lose_pairs(scan, open_, candidates[:0], -1, False)
    if removed >= 0:
        _close(open_, removed)
    stays = np.zeros(len(open_.lane_of), np.bool_)
    for feature in candidates:
        stays[feature] = True
    settling, count = np.empty(open_.count_[0], np.int64), 0
    for feature in open_.feature_at[: open_.count_[0]]:
        settling[count] = feature
        count += not stays[feature]
    for feature in settling[:count]:
        _close(open_, feature)
    _lose_pairs(scan, open_, settling[:count], 1, recounts)
    _write(open_, on_subset, candidates, totals)


@inner
def _mostly_affected(scan: Scan, feature: int) -> bool:
    """Marks the pairs whose gap the feature widens. No other pair can feel its loss."""
    pairs, affected, live = scan.ledger, 0, 0
    for place in range(pairs.used[0]):
        entry, settled = _entry_at(pairs, place), load(pairs.gaps, (place, 0))
        joined = combine(scan.formula, settled, gaps_on(scan, feature, entry.point, entry.tile))
        lanes = to_bits(joined != settled) & entry.lanes
        _put(pairs, place, _Entry(entry.point, entry.tile, entry.lanes, lanes), entry.lanes, settled)
        affected, live = affected + count_bits(lanes), live + count_bits(entry.lanes)
    return 2 * affected > live


@inner
def _lose_pairs(scan: Scan, open_: _Open, settling: np.ndarray, sign: int, recounts: bool) -> None:
    """Settles some features, and then notes all pairs afresh, or notes or takes out the affected ones."""
    pairs, kept = scan.ledger, 0
    if recounts:
        _clear(open_.changes)
    for place in range(pairs.used[0]):
        entry, settled = _entry_at(pairs, place), load(pairs.gaps, (place, 0))
        for feature in settling:
            settled = combine(scan.formula, settled, gaps_on(scan, feature, entry.point, entry.tile))
        store(pairs.gaps, (place, 0), settled)
        lanes = neighbours(scan, settled, entry.lanes)
        due = lanes if recounts else lanes & entry.affected
        while due:
            lane = lowest_bit(due)
            due &= due - np.uint64(1)
            gap = filled(pairs.gaps[place, np.uint64(lane)])
            live = _note_losses(scan.formula, open_, _pair(scan, open_, entry, lane, sign), gap)
            lanes &= ~(np.uint64(not live) << np.uint64(lane))
        kept = _put(pairs, kept, entry, lanes, settled)
    pairs.used[0] = kept
