"""A pass over the table, in which each point visits the others."""

from typing import NamedTuple

import numpy as np

from stream_fs.compiled import inner, kernel
from stream_fs.compiled.lanes import TILE
from stream_fs.methods.neighbours.scan import Scan
from stream_fs.methods.neighbours.shortlists import OWN_CLASS, Visit, dismiss_all, enlist
from stream_fs.methods.neighbours.together import draw_up
from stream_fs.methods.neighbours.visiting import book_visit, whom_to_meet
from stream_fs.methods.pairwise.points import class_at, lane_bit


class Suspects(NamedTuple):
    """For each tile, the points that can have a neighbour."""

    of_own_label: np.ndarray
    #: Of another label or, for an unlabelled point, of none.
    otherwise: np.ndarray


@kernel
def sweep(scan: Scan, suspects: Suspects, first: int, step: int) -> None:
    """Visits the points of every `step`th tile."""
    _sweep(scan, suspects, first, step)


@inner
def _sweep(scan: Scan, suspects: Suspects, first: int, step: int) -> None:
    points, shortlisted_until = scan.points, 0
    for tile in range(first, points.tiles_used[0], step):
        if tile >= shortlisted_until and len(scan.shortlists.visitors) > TILE:
            shortlisted_until = _shortlist_from(scan, suspects, tile, step)
        for point in range(tile * TILE, (tile + 1) * TILE):
            visit = _visit_of(scan, suspects, point)
            if scan.spoiled[0]:
                return
            if visit.copies > 1 or visit.meets:
                book_visit(scan, visit, lane_bit(point) - np.uint64(1) if scan.mutual else ~lane_bit(point))
    dismiss_all(scan.shortlists)


@inner
def _visit_of(scan: Scan, suspects: Suspects, point: int) -> Visit:
    points, tile, meets = scan.points, point // TILE, 0
    class_, copies = class_at(points, point), np.int64(points.counts[point])
    if copies and suspects.otherwise[tile] & lane_bit(point):
        meets = whom_to_meet(scan, class_)
    elif copies and class_ and scan.alike and suspects.of_own_label[tile] & lane_bit(point):
        meets = OWN_CLASS
    return Visit(point, class_, copies, True, meets, tile if scan.mutual else points.tiles_used[0] - 1)


@inner
def _shortlist_from(scan: Scan, suspects: Suspects, tile: int, step: int) -> int:
    """Shortlists for the suspects of as many tiles as there are lines for. Returns the next tile."""
    shortlists = scan.shortlists
    dismiss_all(shortlists)
    while tile < scan.points.tiles_used[0] and shortlists.last_line[0] + TILE < len(shortlists.visitors):
        for point in range(tile * TILE, (tile + 1) * TILE):
            visit = _visit_of(scan, suspects, point)
            if visit.meets:
                enlist(shortlists, visit)
        tile += step
    draw_up(scan)
    return tile
