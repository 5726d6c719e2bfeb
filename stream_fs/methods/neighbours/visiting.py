"""One point's visit: it is compared with its candidates, and its pairs go into the totals."""

import numpy as np

from stream_fs.compiled import inner
from stream_fs.compiled.lanes import CHUNK, TILE, prefetch
from stream_fs.methods.neighbours.formula import close
from stream_fs.methods.neighbours.scan import Scan, compare, forget_met, kind_of, mark_crowded
from stream_fs.methods.neighbours.shortlists import (
    OTHER_LABELS,
    OWN_CLASS,
    Visit,
    begin_line,
    put_visitor,
    search_alone,
)
from stream_fs.methods.pairwise.totals import ALIKE, CONFLICTS, add

#: In a table of more tiles than the second, each is asked for so many comparisons before its own.
_TILES_AHEAD, _TILES_IN_CACHE = 8, 1024


@inner
def whom_to_meet(scan: Scan, class_: int) -> int:
    """Unlabelled rows meet only each other."""
    return OTHER_LABELS | OWN_CLASS * scan.alike if class_ else OWN_CLASS


@inner
def book_visit(scan: Scan, visit: Visit, own_lanes: np.uint64) -> None:
    """In the visitor's own tile only `own_lanes` count."""
    shortlists = scan.shortlists
    line = np.uint64(shortlists.line_of[visit.point])
    if visit.meets and not line:
        put_visitor(shortlists, 0, visit)
        begin_line(shortlists, scan.bitmaps, scan.points, 0)
    for chunk in range(0 if not visit.meets else 1 if line else visit.last_tile // CHUNK + 1):
        if not line:
            search_alone(shortlists, scan.bitmaps, scan.points, chunk)
        _compare_listed(scan, visit, line, own_lanes)
    close(scan.ledger, scan, visit)
    _add_met(scan, visit)
    if line and shortlists.met_early[line]:
        mark_crowded(scan, visit.point)
        _add_pairs(scan, visit, kind_of(visit.class_, visit.class_), shortlists.early[line, 0])
        _add_pairs(scan, visit, CONFLICTS, shortlists.early[line, 1])


@inner
def _compare_listed(scan: Scan, visit: Visit, line: np.uint64, own_lanes: np.uint64) -> None:
    points, entries, length = scan.points, scan.shortlists.entries, scan.shortlists.lengths[line]
    for place in range(min(length, _TILES_AHEAD) if line else 0):
        _fetch_base(scan, entries[place, line] >> TILE)
    for place in range(length):
        tile, ahead = entries[place, line] >> TILE, place + _TILES_AHEAD
        if points.tiles_used[0] > _TILES_IN_CACHE and (ahead < length or not line):
            _fetch_base(scan, entries[ahead, line] >> TILE if ahead < length else tile + _TILES_AHEAD)
        lanes = np.uint64(entries[place, line] & points.occupied[np.uint64(tile)])
        if tile == visit.point // TILE:
            lanes &= own_lanes
        if lanes:
            compare(scan, visit, tile, lanes)


@inner
def _fetch_base(scan: Scan, tile: int) -> None:
    prefetch(scan.points.counts, tile * TILE)
    for feature in scan.plan.base:
        prefetch(scan.points.cells, (np.uint64(tile), np.uint64(feature), 0))


@inner
def _is_totalled(scan: Scan, kind: int) -> bool:
    return kind != ALIKE or scan.plan.alike


@inner
def _add_pairs(scan: Scan, visit: Visit, kind: int, weights: np.ndarray) -> None:
    for subset in range(len(scan.totals) if _is_totalled(scan, kind) else 0):
        add(scan.totals, subset, np.uint64(kind), weights[subset], visit.copies * (1 + scan.mutual))


@inner
def _add_met(scan: Scan, visit: Visit) -> None:
    """Moves the visitor's pairs, and those among its own copies, into the totals."""
    own_kind = kind_of(visit.class_, visit.class_)
    for subset in range(len(scan.totals) if visit.copies > 1 and _is_totalled(scan, own_kind) else 0):
        add(scan.totals, subset, own_kind, scan.formula.unit * visit.copies, visit.copies - 1)
    for class_ in scan.met_classes[1 : scan.met_classes[0] + 1]:
        _add_pairs(scan, visit, kind_of(visit.class_, class_), scan.met[np.uint64(class_)])
    forget_met(scan)
