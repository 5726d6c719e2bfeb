"""A search that removes open features."""

from typing import Any

import numpy as np

from stream_fs.compiled import count_bits, inner, kernel, lowest_bit
from stream_fs.compiled.lanes import TILE, Lanes, filled, load, store, swapped, to_bits
from stream_fs.methods.neighbours.formula import combine, weight
from stream_fs.methods.neighbours.listed.open_features import (
    OpenFeatures,
    Pair,
    clear_changes,
    close_feature,
    note_change,
    open_features_of,
    open_gaps,
    pair_at,
    write_totals,
)
from stream_fs.methods.neighbours.listed.pairs import Entry, entry_at, put_entry
from stream_fs.methods.neighbours.scan import Scan, gaps_on, neighbours
from stream_fs.methods.pairwise.totals import empty_totals


class Pruning:
    """The subset is the base of a scan that has listed its pairs, and the candidates."""

    def __init__(self, scan: Scan, candidates: np.ndarray) -> None:
        self._scan, self._open = scan, open_features_of(scan, candidates)

    def without_each(self, removed: int, candidates: np.ndarray, on_subset: np.ndarray) -> np.ndarray:
        """Removes a feature, unless it is -1. Gives the totals without each candidate; the rest settle."""
        totals = empty_totals(len(candidates))
        _lose(self._scan, self._open, on_subset, removed, candidates, totals)
        return totals


@kernel
def _lose(
    scan: Scan,
    open_: OpenFeatures,
    on_subset: np.ndarray,
    removed: int,
    candidates: np.ndarray,
    totals: np.ndarray,
) -> None:
    recounts = removed < 0 or _mostly_affected(scan, removed)
    if not recounts:
        _lose_pairs(scan, open_, candidates[:0], -1, False)
    if removed >= 0:
        close_feature(open_, removed)
    stays = np.zeros(len(open_.lane_of), np.bool_)
    for feature in candidates:
        stays[feature] = True
    settling, count = np.empty(open_.count_[0], np.int64), 0
    for feature in open_.feature_at[: open_.count_[0]]:
        settling[count] = feature
        count += not stays[feature]
    for feature in settling[:count]:
        close_feature(open_, feature)
    _lose_pairs(scan, open_, settling[:count], 1, recounts)
    write_totals(open_, on_subset, candidates, totals)


@inner
def _mostly_affected(scan: Scan, feature: int) -> bool:
    """Marks the pairs whose gap the feature widens. No other pair can feel its loss."""
    pairs, affected, live = scan.ledger, 0, 0
    for place in range(pairs.used[0]):
        entry, settled = entry_at(pairs, place), load(pairs.gaps, (place, 0))
        joined = combine(scan.formula, settled, gaps_on(scan, feature, entry.point, entry.tile))
        lanes = to_bits(joined != settled) & entry.lanes
        put_entry(pairs, place, Entry(entry.point, entry.tile, entry.lanes, lanes), entry.lanes, settled)
        affected, live = affected + count_bits(lanes), live + count_bits(entry.lanes)
    return 2 * affected > live


@inner
def _lose_pairs(scan: Scan, open_: OpenFeatures, settling: np.ndarray, sign: int, recounts: bool) -> None:
    """Settles some features, and then notes all pairs afresh, or notes or takes out the affected ones."""
    pairs, kept = scan.ledger, 0
    if recounts:
        clear_changes(open_.changes)
    for place in range(pairs.used[0]):
        entry, settled = entry_at(pairs, place), load(pairs.gaps, (place, 0))
        for feature in settling:
            settled = combine(scan.formula, settled, gaps_on(scan, feature, entry.point, entry.tile))
        store(pairs.gaps, (place, 0), settled)
        lanes = neighbours(scan, settled, entry.lanes)
        due = lanes if recounts else lanes & entry.affected
        while due:
            lane = lowest_bit(due)
            due &= due - np.uint64(1)
            gap = filled(pairs.gaps[place, np.uint64(lane)])
            live = _note_losses(scan.formula, open_, pair_at(scan, open_, entry, lane, sign), gap)
            lanes &= ~(np.uint64(not live) << np.uint64(lane))
        kept = put_entry(pairs, kept, entry, lanes, settled)
    pairs.used[0] = kept


@inner
def _note_losses(formula: Any, open_: OpenFeatures, pair: Pair, settled: Lanes) -> bool:
    """Notes what the loss of each open feature would do to a pair. Returns whether any widens its gap."""
    on_open = filled(0)
    for at in range(0, open_.count_[0], TILE):
        gaps = open_gaps(formula, open_, pair, at)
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
        note_change(open_, pair, block * TILE, weight(formula, without) - weight(formula, on_all))
        others = combine(formula, others, load(open_.gaps, (block, 0, 0)))
    return to_bits(on_all != settled) != 0


@inner
def _exchanged(formula: Any, others: Lanes, own: Lanes, partner: Lanes) -> tuple[Lanes, Lanes]:
    return combine(formula, others, partner), combine(formula, own, partner)
