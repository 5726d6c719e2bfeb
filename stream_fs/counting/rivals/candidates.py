"""Totals with each feature that selection could add next, with the features side by side in lanes.

A feature more changes a gap by at most one, so a point needs only its nearest rivals on the base.
"""

from typing import NamedTuple

import numpy as np

from stream_fs.compiled import inner, kernel
from stream_fs.compiled.lanes import (
    TILE,
    Lanes,
    aligned_zeros,
    filled,
    load,
    minimum,
    padded,
    store,
    where,
    widened,
)
from stream_fs.counting.points import Points
from stream_fs.counting.rivals.agreement import Agreement, code_of
from stream_fs.counting.rivals.groups import group_end, summed_over_groups
from stream_fs.counting.rivals.nearest import Finder, find_nearest, list_points
from stream_fs.counting.totals import CONFLICTS, FIRST_VARIANT, KINDS, OWN, add, empty_totals

#: Tallying one point's codes takes about as long as comparing this many pairs.
_PAIRS_PER_TALLY = 16


class Codes(NamedTuple):
    """Every cell's code, a line for each point."""

    lines: np.ndarray
    #: For each feature: its lowest and highest code, and the place of code 0 in a tally.
    lowest: np.ndarray
    highest: np.ndarray
    zero_at: np.ndarray


def codes_of(points: Points, agreement: Agreement) -> Codes:
    # Scoring a wide table waits on memory, so codes take one byte where they fit.
    dtype = np.int8 if agreement.bits.max(initial=0) < 7 else np.int16
    lines = aligned_zeros((int(points.tiles_used[0]) * TILE, padded(len(agreement.bins))), dtype)
    _fill_lines(points, agreement, lines)
    lowest = lines.min(axis=0, initial=0).astype(np.int64)
    highest = lines.max(axis=0, initial=0).astype(np.int64)
    return Codes(lines, lowest, highest, np.cumsum(highest - lowest + 1) - highest - 1)


@kernel
def _fill_lines(points: Points, agreement: Agreement, lines: np.ndarray) -> None:
    for first in range(0, len(lines), TILE):
        for feature in range(len(agreement.bins)):
            for point in range(first, first + TILE):
                lines[np.uint64(point), feature] = code_of(agreement, points, point, feature)


def totals_with_each(points: Points, agreement: Agreement, codes: Codes, base: np.ndarray) -> np.ndarray:
    """The totals of the base with one more feature, for every feature in turn."""

    def share(finder: Finder, numbers: np.ndarray) -> np.ndarray:
        width, totals = codes.lines.shape[1], empty_totals(len(agreement.bins))
        scores = _Scores(
            codes,
            _PAIRS_PER_TALLY,
            aligned_zeros((KINDS, width), np.int64),
            aligned_zeros((width,), np.int32),
            np.zeros((2, codes.zero_at[-1] + codes.highest[-1] + 1), np.int32),
        )
        _score_groups(finder, scores, base, numbers, totals)
        return totals

    return summed_over_groups(points, agreement, base, share, whole_groups=True)[FIRST_VARIANT:]


class _Scores(NamedTuple):
    codes: Codes
    pairs_per_tally: int
    #: By kind and feature: the rows that a nearest rival agrees with on it, and the conflicts that it keeps.
    sums: np.ndarray
    #: Scratch: by feature, the rivals' rows that agree with one point.
    agreeing: np.ndarray
    #: Scratch: the rows with each code of each feature, in a group and among its rivals.
    tallies: np.ndarray


@kernel
def _score_groups(
    finder: Finder, scores: _Scores, base: np.ndarray, numbers: np.ndarray, totals: np.ndarray
) -> None:
    counts, listed, begin, on_base = finder.points.counts, np.empty(len(scores.codes.lines), np.int64), 0, 0
    codes_per_feature = scores.tallies.shape[1] // len(scores.agreeing)
    while begin < len(numbers):
        group = numbers[begin : group_end(finder, numbers, begin, base)]
        nearest = find_nearest(finder, group[0], base)
        rivals = listed[: list_points(finder, nearest, listed)]
        to_tally = len(group) + len(rivals) + 2 * codes_per_feature
        if len(group) * len(rivals) > scores.pairs_per_tally * to_tally:
            _score_by_tallies(scores, counts, group, rivals, nearest.gap == 0)
        else:
            _score_by_pairs(scores, counts, group, rivals, nearest.gap == 0)
        for point in group:
            on_base += (len(base) - nearest.gap) * counts[point]
        begin += len(group)
    for feature in range(len(totals) - FIRST_VARIANT):
        add(totals, FIRST_VARIANT + feature, OWN, on_base + scores.sums[OWN, feature], 1)
        add(totals, FIRST_VARIANT + feature, CONFLICTS, scores.sums[CONFLICTS, feature], 1)


@inner
def _score_by_pairs(
    scores: _Scores, counts: np.ndarray, group: np.ndarray, rivals: np.ndarray, conflicting: bool
) -> None:
    lines, agreeing = scores.codes.lines, scores.agreeing
    for point in group:
        for rival in rivals:
            for at in range(0, len(agreeing), TILE):
                mine, theirs = load(lines, (point, at)), load(lines, (rival, at))
                rows = where((mine == theirs) | (minimum(mine, theirs) == 0), counts[rival], 0)
                store(agreeing, at, load(agreeing, at) + rows)
        for at in range(0, len(agreeing), TILE):
            rows = widened(load(agreeing, at))
            _add_lanes(scores.sums, (OWN, at), minimum(rows, 1) * counts[point])
            _add_lanes(scores.sums, (CONFLICTS, at), rows * (counts[point] * conflicting))
            store(agreeing, at, filled(0))


@inner
def _add_lanes(array: np.ndarray, place: tuple[int, int], lanes: Lanes) -> None:
    store(array, place, load(array, place) + lanes)


@inner
def _score_by_tallies(
    scores: _Scores, counts: np.ndarray, group: np.ndarray, rivals: np.ndarray, conflicting: bool
) -> None:
    codes, mine, theirs = scores.codes, scores.tallies[0], scores.tallies[1]
    _tally(codes, counts, group, mine)
    _tally(codes, counts, rivals, theirs)
    for feature, zero in enumerate(codes.zero_at):
        missing, frequent = theirs[zero], 0
        # From the highest code down, so that the frequent values are summed before the missing cells' turn.
        for code in range(codes.highest[feature], codes.lowest[feature] - 1, -1):
            place = np.uint64(zero + code)
            agreeing = theirs[place] + (missing if code > 0 else frequent if code == 0 else 0)
            scores.sums[OWN, feature] += mine[place] * (agreeing > 0)
            scores.sums[CONFLICTS, feature] += mine[place] * agreeing * conflicting
            frequent += theirs[place]
            mine[place] = theirs[place] = 0


@inner
def _tally(codes: Codes, counts: np.ndarray, members: np.ndarray, tally: np.ndarray) -> None:
    for point in members:
        line, copies = codes.lines[point], counts[point]
        for feature in range(len(line)):
            tally[np.uint64(codes.zero_at[feature] + line[feature])] += copies
