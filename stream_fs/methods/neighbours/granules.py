"""The ledger of `entropy`: each point's granule, as label counts, and the sum of their entropy terms."""

from typing import Any, NamedTuple

import numpy as np

from stream_fs.compiled import inner, lowest_bit
from stream_fs.compiled.lanes import TILE, Lanes
from stream_fs.methods.neighbours.formula import Ledger
from stream_fs.methods.neighbours.scan import Scan, Visit
from stream_fs.methods.pairwise.plan import Plan
from stream_fs.methods.pairwise.points import Points, class_at
from stream_fs.methods.pairwise.totals import FIRST_VARIANT, OWN, add, times_log

#: Label counts that are set aside at first for granules of mixed labels. Unused ones cost no memory.
POOL_COUNTS = 2**26
_SIZE, _MIX = range(2)
_NEVER_USED, _FIRST_FREE = range(2)


class _Pool(NamedTuple):
    """Lines of integers to claim and release. Line 0 is never given out, and stands for none."""

    lines: np.ndarray
    ends: np.ndarray


class _Fields(NamedTuple):
    #: Each point's line in `granules`. A single row that has had no neighbour needs none.
    line_of: np.ndarray
    #: For each subset, the granule's _SIZE and, unless all of it has the point's label, its _MIX.
    granules: _Pool
    #: A count for each label, one line for each _MIX.
    mixes: _Pool


class Granules(_Fields, Ledger):
    def meet(self, scan: Scan, subset: int, tile: int, lanes: np.uint64, gaps: Lanes, visit: Visit) -> None:
        if scan.mutual:
            while lanes:
                _change_granule(self, scan, subset, tile * TILE + lowest_bit(lanes), visit)
                lanes &= lanes - np.uint64(1)

    def close(self, scan: Scan, visit: Visit) -> None:
        # A point's granules are stored as its first copy enters, and given up as its last one leaves.
        if visit.copies > 1 or scan.met_classes[0]:
            line = (
                _line_for(self, scan, visit.point) if scan.mutual and visit.whole and visit.copies > 0 else 0
            )
            for subset in range(len(scan.totals)):
                _book_granule(self, scan, subset, visit, line)
        if visit.whole and visit.copies < 0:
            _forget(self, visit.point)


def empty_granules(points: Points, plan: Plan, room: int) -> Granules:
    capacity, classes = len(points.counts) * plan.followed, len(points.class_counts)
    subsets = FIRST_VARIANT + plan.removals + len(plan.extras)
    return Granules(
        np.zeros(capacity, np.int32),
        _empty_pool(capacity, 2 * subsets),
        _empty_pool(min(capacity * subsets, room * POOL_COUNTS // classes), classes),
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
        scan.spoiled[0] = True
    return line


@inner
def _release(pool: _Pool, line: int) -> None:
    if line:
        pool.lines[line, 0], pool.ends[_FIRST_FREE] = pool.ends[_FIRST_FREE], line


@inner
def _line_for(ledger: Granules, scan: Scan, point: int) -> np.int64:
    line = np.int64(ledger.line_of[point])
    if not line:
        line = ledger.line_of[point] = _claim(ledger.granules, scan)
        for at in range(0, ledger.granules.lines.shape[1], 2):
            ledger.granules.lines[line, at + _SIZE], ledger.granules.lines[line, at + _MIX] = 1, 0
    return line


@inner
def _forget(ledger: Granules, point: int) -> None:
    line, ledger.line_of[point] = ledger.line_of[point], 0
    for at in range(0, ledger.granules.lines.shape[1] if line else 0, 2):
        _release(ledger.mixes, ledger.granules.lines[line, at + _MIX])
    _release(ledger.granules, line)


@inner
def _book_granule(ledger: Granules, scan: Scan, subset: int, visit: Visit, line: Any) -> None:
    """Adds the term of the visitor's own granule, and stores the granule unless the line is 0."""
    classes, mix = scan.met_classes[1 : scan.met_classes[0] + 1], 0
    size = alike = abs(visit.copies) + scan.met[visit.class_, subset]
    term = -times_log(alike)
    for class_ in classes:
        rows = scan.met[class_, subset] * (class_ != visit.class_)
        size, term = size + rows, term - times_log(rows)
    add(scan.totals, subset, OWN, term + times_log(size), visit.copies)
    if line and size != alike:
        mix = _claim(ledger.mixes, scan)
        for class_ in range(len(scan.met)):
            ledger.mixes.lines[mix, class_] = alike if class_ == visit.class_ else scan.met[class_, subset]
    if line:
        ledger.granules.lines[line, 2 * subset + _SIZE], ledger.granules.lines[line, 2 * subset + _MIX] = (
            size,
            mix,
        )


@inner
def _change_granule(ledger: Granules, scan: Scan, subset: int, point: int, visit: Visit) -> None:
    """The visitor enters or leaves a point's granule."""
    class_ = class_at(scan.points, point)
    granule, mixes = ledger.granules.lines[_line_for(ledger, scan, point), 2 * subset :], ledger.mixes.lines
    size, mix = granule[_SIZE], np.int64(granule[_MIX])
    granule[_SIZE] = size + visit.copies
    if not mix:
        if class_ == visit.class_:
            return
        mix = granule[_MIX] = _claim(ledger.mixes, scan)
        for other in range(mixes.shape[1]):
            mixes[mix, other] = size * (other == class_)
    count = mixes[mix, visit.class_]
    mixes[mix, visit.class_] = count + visit.copies
    change = (
        times_log(size + visit.copies) - times_log(size) - times_log(count + visit.copies) + times_log(count)
    )
    add(scan.totals, subset, OWN, change, scan.points.counts[point])
    if mixes[mix, class_] == size + visit.copies:
        _release(ledger.mixes, mix)
        granule[_MIX] = 0
