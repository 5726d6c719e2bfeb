"""One pass over the table. OWN is, over rows, the most features on which a rival agrees.

A feature more or less changes a gap by at most one, so each variant needs only the base's nearest rivals.
Points of one label with the same values on the base form a *group*, and share those.
"""

import numpy as np

from stream_fs.compiled import in_threads, inner, kernel, usable_cores
from stream_fs.compiled.lanes import any_of, load_chunk
from stream_fs.methods.multiset.agreement import Agreement, disagreeing, probe_of, value_of
from stream_fs.methods.multiset.nearest import (
    Finder,
    Nearest,
    find_nearest,
    finder_for,
    rows_agreeing,
    rows_in,
)
from stream_fs.methods.pairwise.plan import Plan
from stream_fs.methods.pairwise.points import Points, class_at, numbers_of
from stream_fs.methods.pairwise.totals import ALL, BASE, CONFLICTS, FIRST_VARIANT, OWN, add, summed
from stream_fs.table.rows import mixed
from stream_fs.table.scales import MAX_CATEGORIES

_POINTS_PER_THREAD = 4000


def survey(points: Points, agreement: Agreement, plan: Plan) -> np.ndarray:
    """A variant that lacks a feature gets no total of CONFLICTS."""
    numbers = grouped(points, agreement, plan.base)
    threads = max(1, min(usable_cores(), len(numbers) // _POINTS_PER_THREAD))

    def share(some: np.ndarray) -> np.ndarray:
        totals = plan.empty_totals()
        _survey(finder_for(points, agreement, len(plan.base)), plan, some, totals)
        return totals

    return summed(in_threads(share, np.array_split(numbers, threads), threads))


def grouped(points: Points, agreement: Agreement, subset: np.ndarray) -> np.ndarray:
    """The points, in an order that keeps each group together."""
    numbers = numbers_of(points)
    return numbers[_group_hashes(points, agreement, numbers, subset).argsort()]


@kernel
def _group_hashes(
    points: Points, agreement: Agreement, numbers: np.ndarray, subset: np.ndarray
) -> np.ndarray:
    hashes = np.empty(len(numbers), np.uint64)
    for place, point in enumerate(numbers):
        hashes[place] = mixed(np.uint64(class_at(points, point)))
        for feature in subset:
            hashes[place] = mixed(hashes[place] + np.uint64(value_of(agreement, points, point, feature)))
    return hashes


@inner
def group_end(finder: Finder, numbers: np.ndarray, begin: int, subset: np.ndarray) -> int:
    points, agreement, leader = finder.points, finder.agreement, numbers[begin]
    for end in range(begin + 1, len(numbers)):
        if class_at(points, numbers[end]) != class_at(points, leader):
            return end
        for feature in subset:
            if value_of(agreement, points, numbers[end], feature) != value_of(
                agreement, points, leader, feature
            ):
                return end
    return len(numbers)


@inner
def _count_agreeing(finder: Finder, nearest: Nearest, feature: int, value: int) -> int:
    """The rows of the nearest rivals that agree with a value. If their gap is not 0, just whether any do."""
    probe, rows = probe_of(finder.agreement, feature, value), 0
    for held in range(nearest.chunks):
        chunk = finder.chunks[held]
        agreeing = load_chunk(finder.rivals, (held, 0)) & (disagreeing(finder.agreement, probe, chunk) ^ -1)
        if nearest.gap == 0:
            rows += rows_in(finder, chunk, agreeing)
        elif any_of(agreeing):
            return 1
    return rows


@inner
def _any_disagrees(finder: Finder, nearest: Nearest, feature: int, value: int) -> bool:
    probe = probe_of(finder.agreement, feature, value)
    for held in range(nearest.chunks):
        if any_of(
            load_chunk(finder.rivals, (held, 0)) & disagreeing(finder.agreement, probe, finder.chunks[held])
        ):
            return True
    return False


@kernel
def _survey(finder: Finder, plan: Plan, numbers: np.ndarray, totals: np.ndarray) -> None:
    # For each value: the group and extra that it was last counted for, and the count.
    known = np.zeros((MAX_CATEGORIES + 1 if len(plan.extras) else 0, 2), np.int64)
    begin = 0
    while begin < len(numbers):
        end = group_end(finder, numbers, begin, plan.base)
        _book_group(finder, plan, numbers[begin:end], known, begin * len(plan.extras) + 1, totals)
        begin = end


@inner
def _book_group(
    finder: Finder, plan: Plan, group: np.ndarray, known: np.ndarray, first_stamp: int, totals: np.ndarray
) -> None:
    points, agreement = finder.points, finder.agreement
    nearest, rows = find_nearest(finder, group[0], plan.base), 0
    if not nearest.chunks:
        return
    agreed = len(plan.base) - nearest.gap
    conflicts = rows_agreeing(finder, nearest, group[0], plan.base[:0])
    for point in group:
        rows += points.counts[point]
        on_all = rows_agreeing(finder, nearest, point, plan.rest) if len(plan.rest) else conflicts
        add(totals, ALL, CONFLICTS, on_all, points.counts[point])
    add(totals, BASE, OWN, agreed, rows)
    add(totals, BASE, CONFLICTS, conflicts, rows)
    for place in range(plan.removals):
        feature = plan.base[len(plan.base) - plan.removals + place]
        spared = _any_disagrees(finder, nearest, feature, value_of(agreement, points, group[0], feature))
        add(totals, FIRST_VARIANT + place, OWN, agreed - 1 + spared, rows)
    for place, feature in enumerate(plan.extras):
        for point in group:
            value = value_of(agreement, points, point, feature)
            if known[value + 1, 0] != first_stamp + place:
                known[value + 1, 0] = first_stamp + place
                known[value + 1, 1] = _count_agreeing(finder, nearest, feature, value)
            agreeing = known[value + 1, 1]
            add(totals, FIRST_VARIANT + place, OWN, agreed + (agreeing > 0), points.counts[point])
            add(totals, FIRST_VARIANT + place, CONFLICTS, agreeing * (nearest.gap == 0), points.counts[point])
