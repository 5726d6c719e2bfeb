"""A search that adds open features."""

from typing import Any, NamedTuple

import numpy as np

from stream_fs.compiled import count_bits, inner, kernel, lowest_bit
from stream_fs.compiled.lanes import TILE, Lanes, any_of, filled, load, store, to_bits
from stream_fs.counting.neighbours.formula import combine, weight
from stream_fs.counting.neighbours.listed.open_features import (
    OpenFeatures,
    clear_changes,
    close_feature,
    note_change,
    open_features_of,
    open_gaps,
    pair_at,
    write_totals,
)
from stream_fs.counting.neighbours.listed.pairs import Entry, entry_at, put_entry
from stream_fs.counting.neighbours.scan import Scan, gaps_on, kind_of, neighbours, weighted_total
from stream_fs.counting.points import class_at, counts_in
from stream_fs.counting.totals import BASE, KINDS, add, empty_totals


class Growing:
    """Starts from the base of a scan that has listed its pairs."""

    def __init__(self, scan: Scan, candidates: np.ndarray) -> None:
        self._scan, self._open = scan, open_features_of(scan, candidates)
        self._on_subset, self._recounts = scan.totals[BASE], True

    def with_each(self, added: int, candidates: np.ndarray) -> np.ndarray:
        totals = empty_totals(len(candidates))
        self._recounts = _gain(
            self._scan, self._open, self._on_subset, added, self._recounts, candidates, totals
        )
        return totals


@kernel
def _gain(
    scan: Scan,
    open_: OpenFeatures,
    on_subset: np.ndarray,
    added: int,
    recounts: bool,
    candidates: np.ndarray,
    totals: np.ndarray,
) -> bool:
    """Returns whether so many pairs changed that the next step had better count them all afresh."""
    if added >= 0:
        for kind in range(KINDS):
            add(np.expand_dims(on_subset, 0), 0, kind, open_.changes[kind, open_.lane_of[added]], 2)
        close_feature(open_, added)
    mostly_changed = _gain_pairs(scan, open_, added, recounts)
    write_totals(open_, on_subset, candidates, totals)
    return mostly_changed


@inner
def _gain_pairs(scan: Scan, open_: OpenFeatures, added: int, recounts: bool) -> bool:
    pairs, formula, kept, changed, left = scan.collector, scan.formula, 0, 0, 0
    # Taking up a pair costs about as much as comparing it on one more run of lanes.
    most_by_pair = open_.count_[0] // ((open_.count_[0] + TILE - 1) // TILE + 1)
    if recounts:
        clear_changes(open_.changes)
    for place in range(pairs.used[0]):
        entry = entry_at(pairs, place)
        now = before = load(pairs.gaps, (place, 0))
        if added >= 0:
            now = combine(formula, before, gaps_on(scan, added, entry.point, entry.tile))
        lanes, moved = neighbours(scan, now, entry.lanes), to_bits(now != before) & entry.lanes
        changed, left = changed + count_bits(moved), left + count_bits(lanes)
        due = lanes if recounts else moved
        if count_bits(due) > most_by_pair:
            lanes &= ~_note_gains_by_feature(scan, open_, entry, _Step(before, now, not recounts), due)
        else:
            lanes &= ~_note_gains_by_pair(scan, open_, entry, _Step(before, now, not recounts), due)
        kept = put_entry(pairs, kept, entry, lanes, now)
    pairs.used[0] = kept
    return added < 0 or 3 * changed > 2 * left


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
def _note_gains_by_pair(
    scan: Scan, open_: OpenFeatures, entry: Entry, step: _Step, lanes: np.uint64
) -> np.uint64:
    """Returns the pairs whose gap no open feature can widen."""
    store(open_.gaps, (0, 0, 0), step.before)
    store(open_.gaps, (0, 1, 0), step.now)
    finished = np.uint64(0)
    while lanes:
        lane = np.uint64(lowest_bit(lanes))
        lanes &= lanes - np.uint64(1)
        pair, widens = pair_at(scan, open_, entry, lane), filled(0)
        own_step = _Step(filled(open_.gaps[0, 0, lane]), filled(open_.gaps[0, 1, lane]), step.noted)
        for at in range(0, open_.count_[0], TILE):
            change, wider = _gain_of(scan.formula, own_step, open_gaps(scan.formula, open_, pair, at))
            note_change(open_, pair, at, change)
            widens = widens | wider
        finished |= np.uint64(not any_of(widens)) << lane
    return finished


@inner
def _note_gains_by_feature(
    scan: Scan, open_: OpenFeatures, entry: Entry, step: _Step, lanes: np.uint64
) -> np.uint64:
    """The same, with the pairs side by side, which is quicker if they are many."""
    points, widens = scan.points, filled(0)
    kind = np.uint64(kind_of(class_at(points, entry.point), points.tile_classes[entry.tile]))
    counts = counts_in(points, entry.tile, lanes)
    has_copies, copies = to_bits(counts > 1) != 0, points.counts[entry.point]
    for lane in range(open_.count_[0]):
        gaps = gaps_on(scan, open_.feature_at[lane], entry.point, entry.tile)
        change, wider = _gain_of(scan.formula, step, gaps)
        open_.changes[kind, lane] += weighted_total(change, counts, has_copies) * copies
        widens = widens | wider
    return to_bits(widens == 0) & lanes
