"""Points of one label with the same values on a subset form a *group*, and share their nearest rivals."""

from collections.abc import Callable

import numpy as np

from stream_fs.compiled import in_threads, inner, kernel, usable_cores
from stream_fs.compiled.lanes import TILE
from stream_fs.counting.points import Points, class_at, numbers_of, queries_at_a_time
from stream_fs.counting.rivals.agreement import Agreement, value_of
from stream_fs.counting.rivals.nearest import Finder, finder_for
from stream_fs.counting.totals import summed
from stream_fs.table.rows import mixed

_POINTS_PER_THREAD = 4000


def summed_over_groups(
    points: Points,
    agreement: Agreement,
    subset: np.ndarray,
    totals_of: Callable[[Finder, np.ndarray], np.ndarray],
    *,
    whole_groups: bool = False,
) -> np.ndarray:
    """Sums the totals of the pieces, on every core if the table is large."""
    threads = max(1, min(usable_cores(), int(points.tiles_used[0]) * TILE // _POINTS_PER_THREAD))

    def share(some: np.ndarray) -> np.ndarray:
        return totals_of(finder_for(points, agreement, len(subset)), some)

    pieces = grouped(points, agreement, subset, threads, whole_groups=whole_groups)
    return summed(in_threads(share, pieces, threads))


def grouped(
    points: Points, agreement: Agreement, subset: np.ndarray, fewest: int = 1, *, whole_groups: bool = False
) -> list[np.ndarray]:
    """The points in an order that keeps each group together, in pieces for one call of a kernel each.

    `whole_groups` is for a kernel in which a group costs no more than a point.
    """
    numbers = numbers_of(points)
    hashes = _group_hashes(points, agreement, numbers, subset)
    order, step = hashes.argsort(), queries_at_a_time(points)
    starts = np.diff(hashes[order]).nonzero()[0] + 1 if whole_groups else np.arange(1, len(numbers))
    cuts = starts[step::step]
    return np.split(numbers[order], cuts) if len(cuts) >= fewest else np.array_split(numbers[order], fewest)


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
