"""The collector of `entropy`: each point's granule, as label counts, and the sum of their entropy terms."""

from typing import Any, NamedTuple

import numpy as np

from stream_fs.compiled import inner, lowest_bit
from stream_fs.compiled.lanes import TILE, Lanes
from stream_fs.counting.neighbours.formula import Collector
from stream_fs.counting.neighbours.scan import Query, Scan
from stream_fs.counting.plan import Plan
from stream_fs.counting.points import Points, class_at
from stream_fs.counting.totals import FIRST_VARIANT, OWN, add, times_log

#: Label counts that are set aside at first for granules of mixed labels. Unused ones cost no memory.
POOL_COUNTS = 2**26
_NEVER_USED, _FIRST_FREE = range(2)


class _Pool(NamedTuple):
    """Lines of integers to claim and release. Line 0 is never given out, and stands for none."""

    lines: np.ndarray
    ends: np.ndarray


class _Fields(NamedTuple):
    #: Each point's line in `granules`. A single row that has had no neighbour needs none.
    line_of: np.ndarray
    #: The granule's size on each subset. Then, on each where it has other labels, its line in `mixes`.
    granules: _Pool
    #: A count for each label.
    mixes: _Pool
    #: Scratch: the subsets on which a change is to a granule of mixed labels.
    mixed: np.ndarray


class Granules(_Fields, Collector):
    def meet(self, scan: Scan, query: Query, tile: int, lanes: np.uint64, on_base: Lanes) -> None:
        while lanes and scan.mutual:
            _change_granules(self, scan, query, tile * TILE + lowest_bit(lanes))
            lanes &= lanes - np.uint64(1)

    def close(self, scan: Scan, query: Query) -> None:
        # A point's granules are stored as its first copy enters, and given up as its last one leaves.
        stores = (
            scan.mutual and query.whole and query.copies > 0 and (query.copies > 1 or scan.met_classes[0] > 0)
        )
        line = _line_for(self, scan, query.point) if stores else 0
        for subset in range(len(scan.totals) if stores else 0):
            self.granules.lines[np.uint64(line), subset] = (
                query.copies + scan.met[np.uint64(query.class_), subset]
            )
        met_other_classes = scan.met_classes[0] > scan.met[query.class_, -1]
        if met_other_classes:
            for subset in range(len(scan.totals)):
                _count_granule(self, scan, subset, query, line)
        if query.whole and query.copies < 0:
            _forget(self, scan, query.point)


def empty_granules(points: Points, plan: Plan, room: int) -> Granules:
    capacity, classes = len(points.counts) * plan.followed, len(points.class_counts)
    subsets = FIRST_VARIANT + plan.removals + len(plan.extras)
    return Granules(
        np.zeros(capacity, np.int32),
        _empty_pool(capacity, 2 * subsets),
        _empty_pool(min(capacity * subsets, room * POOL_COUNTS // classes), classes),
        np.empty(subsets, np.int64),
    )


def _empty_pool(lines: int, width: int) -> _Pool:
    return _Pool(np.empty((lines + 1, width), np.int32), np.array([1, 0]))


@inner
def _claim(pool: _Pool, scan: Scan) -> int:
    line = pool.ends[_FIRST_FREE]
    if line:
        pool.ends[_FIRST_FREE] = pool.lines[line, 0]
    elif pool.ends[_NEVER_USED] < len(pool.lines):
        line = pool.ends[_NEVER_USED]
        pool.ends[_NEVER_USED] += 1
    else:
        scan.overflowed[0] = True
    return line


@inner
def _release(pool: _Pool, line: Any) -> None:
    if line:
        pool.lines[line, 0], pool.ends[_FIRST_FREE] = pool.ends[_FIRST_FREE], line


@inner
def _line_for(collector: Granules, scan: Scan, point: int) -> np.int64:
    line = np.int64(collector.line_of[point])
    if not line:
        line = collector.line_of[point] = _claim(collector.granules, scan)
        for place in range(collector.granules.lines.shape[1]):
            collector.granules.lines[line, place] = place < len(scan.totals)
    return line


@inner
def _forget(collector: Granules, scan: Scan, point: int) -> None:
    line, collector.line_of[point] = collector.line_of[point], 0
    for subset in range(len(scan.totals) if line else 0):
        _release(collector.mixes, collector.granules.lines[line, len(scan.totals) + subset])
    _release(collector.granules, line)


@inner
def _count_granule(collector: Granules, scan: Scan, subset: int, query: Query, line: Any) -> None:
    """Adds the term of the point's own granule, and stores any other labels unless the line is 0."""
    classes = scan.met_classes[1 : scan.met_classes[0] + 1]
    size = alike = abs(query.copies) + scan.met[query.class_, subset]
    term = -times_log(alike)
    for class_ in classes:
        rows = scan.met[class_, subset] * (class_ != query.class_)
        size, term = size + rows, term - times_log(rows)
    add(scan.totals, subset, OWN, term + times_log(size), query.copies)
    if line and size != alike:
        mix = _claim(collector.mixes, scan)
        for class_ in range(len(scan.met)):
            collector.mixes.lines[mix, class_] = alike if class_ == query.class_ else scan.met[class_, subset]
        granule = collector.granules.lines[line]
        granule[subset], granule[len(scan.totals) + subset] = size, mix


@inner
def _change_granules(collector: Granules, scan: Scan, query: Query, point: int) -> None:
    """The point enters or leaves a point's granules. Those that keep to one label change only in size."""
    line, subsets = np.uint64(_line_for(collector, scan, point)), len(scan.totals)
    granule, conflicts = collector.granules.lines[line], class_at(scan.points, point) != query.class_
    mixed = 0
    for subset in range(subsets):
        inside = scan.lanes[subset] >> point % TILE & 1
        granule[subset] += inside * query.copies
        collector.mixed[np.uint64(mixed)] = subset
        mixed += inside & (conflicts | (granule[np.uint64(subsets + subset)] != 0))
    for place in range(mixed):
        _change_mix(collector, scan, query, point, line, collector.mixed[place])


@inner
def _change_mix(collector: Granules, scan: Scan, query: Query, point: int, line: Any, subset: int) -> None:
    """Comes after the change of the granule's size."""
    granule, mixes = collector.granules.lines[np.uint64(line)], collector.mixes.lines
    class_, at_mix = class_at(scan.points, point), np.uint64(len(scan.totals) + subset)
    size, mix = granule[np.uint64(subset)] - query.copies, np.uint64(granule[at_mix])
    if not mix:
        mix = granule[at_mix] = np.uint64(_claim(collector.mixes, scan))
        for other in range(mixes.shape[1]):
            mixes[mix, other] = size * (other == class_)
    count = mixes[mix, np.uint64(query.class_)]
    mixes[mix, np.uint64(query.class_)] = count + query.copies
    change = (
        times_log(size + query.copies) - times_log(size) - times_log(count + query.copies) + times_log(count)
    )
    add(scan.totals, np.uint64(subset), OWN, change, scan.points.counts[np.uint64(point)])
    if mixes[mix, np.uint64(class_)] == size + query.copies:
        _release(collector.mixes, mix)
        granule[at_mix] = 0
