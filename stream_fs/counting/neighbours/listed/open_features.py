"""The features that a search has yet to decide on, and what each would change."""

from typing import Any, NamedTuple

import numpy as np

from stream_fs.compiled import inner, kernel
from stream_fs.compiled.lanes import TILE, Lanes, aligned_zeros, load, padded, store, widened
from stream_fs.counting.neighbours.formula import gaps_between
from stream_fs.counting.neighbours.listed.pairs import Entry
from stream_fs.counting.neighbours.scan import Scan, has_had_neighbour, kind_of
from stream_fs.counting.points import cell_of
from stream_fs.counting.totals import FIRST_VARIANT, KINDS, add


class OpenFeatures(NamedTuple):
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
    #: By kind and lane: how the weight of the unordered pairs would change with that feature.
    changes: np.ndarray
    #: Scratch: one entry's gaps before a step and after it.
    gaps: np.ndarray


def open_features_of(scan: Scan, features: np.ndarray) -> OpenFeatures:
    width = padded(len(features))
    open_ = OpenFeatures(
        np.array([len(features)]),
        features.copy(),
        np.empty(len(scan.metric.shifts), np.int64),
        np.zeros(width, np.int32),
        np.zeros(width, np.float32),
        aligned_zeros((int(np.bitwise_count(scan.neighboured).sum()), width), np.int16),
        np.empty(len(scan.points.counts), np.int32),
        aligned_zeros((KINDS, width), np.int64),
        aligned_zeros((1, 2, TILE), np.int32),
    )
    _fill_open(scan, open_)
    return open_


@kernel
def _fill_open(scan: Scan, open_: OpenFeatures) -> None:
    for lane, feature in enumerate(open_.feature_at):
        open_.lane_of[feature] = lane
        open_.shifts[lane] = scan.metric.shifts[feature]
        open_.parameters[lane] = scan.metric.parameters[feature]
    line = 0
    for point in range(scan.points.tiles_used[0] * TILE):
        if has_had_neighbour(scan, point):
            for lane, feature in enumerate(open_.feature_at):
                open_.cells[line, lane] = cell_of(scan.points, point, feature)
            open_.line_of[point], line = line, line + 1


@inner
def close_feature(open_: OpenFeatures, feature: int) -> None:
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


class Pair(NamedTuple):
    my_line: np.int64
    their_line: np.int64
    kind: int
    #: The pairs of rows that it stands for.
    rows: int


@inner
def pair_at(scan: Scan, open_: OpenFeatures, entry: Entry, lane: Any) -> Pair:
    points, mine, theirs = scan.points, np.uint64(entry.point), np.uint64(entry.tile * TILE + np.int64(lane))
    kind = kind_of(points.tile_classes[mine // np.uint64(TILE)], points.tile_classes[np.uint64(entry.tile)])
    rows = np.int64(points.counts[mine]) * points.counts[theirs]
    return Pair(np.int64(open_.line_of[mine]), np.int64(open_.line_of[theirs]), kind, rows)


@inner
def open_gaps(formula: Any, open_: OpenFeatures, pair: Pair, at: int) -> Lanes:
    mine, theirs = load(open_.cells, (pair.my_line, at)), load(open_.cells, (pair.their_line, at))
    return gaps_between(formula, mine, theirs, load(open_.shifts, at), load(open_.parameters, at))


@inner
def note_change(open_: OpenFeatures, pair: Pair, at: int, change: Lanes) -> None:
    place = pair.kind, at
    store(open_.changes, place, load(open_.changes, place) + widened(change) * pair.rows)


@inner
def clear_changes(changes: np.ndarray) -> None:
    for kind in range(KINDS):
        for lane in range(changes.shape[1]):
            changes[kind, lane] = 0


@inner
def write_totals(
    open_: OpenFeatures, on_subset: np.ndarray, candidates: np.ndarray, totals: np.ndarray
) -> None:
    """The base is the subset, and each variant is that with a candidate's changes."""
    for subset in range(len(totals)):
        for kind in range(KINDS):
            totals[subset, kind, 0], totals[subset, kind, 1] = on_subset[kind, 0], on_subset[kind, 1]
    for place, feature in enumerate(candidates):
        for kind in range(KINDS):
            add(totals, FIRST_VARIANT + place, kind, open_.changes[kind, open_.lane_of[feature]], 2)
