"""A pass over the table, in which each point visits the others."""

from typing import NamedTuple

import numpy as np

from stream_fs.compiled import inner, kernel
from stream_fs.compiled.lanes import CHUNK, TILE
from stream_fs.methods.neighbours.scan import Scan, Visit, book_visit, whom_to_meet
from stream_fs.methods.neighbours.shortlists import OWN_CLASS, dismiss_all, draw_up, enlist
from stream_fs.methods.pairwise.points import chunks_used, class_at, lane_bit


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
            copies, meets = np.int64(points.counts[point]), _whom_to_meet(scan, suspects, point)
            if scan.spoiled[0]:
                return
            if copies > 1 or (copies and meets):
                last_tile, own_lanes = points.tiles_used[0] - 1, ~lane_bit(point)
                if scan.mutual:
                    last_tile, own_lanes = tile, lane_bit(point) - np.uint64(1)
                visit = Visit(point, class_at(points, point), copies, True, meets)
                book_visit(scan, visit, last_tile, own_lanes)
    dismiss_all(scan.shortlists)


@inner
def _whom_to_meet(scan: Scan, suspects: Suspects, point: int) -> int:
    class_, tile = class_at(scan.points, point), point // TILE
    if suspects.otherwise[tile] & lane_bit(point):
        return whom_to_meet(scan, class_)
    return OWN_CLASS * (scan.alike and class_ != 0 and suspects.of_own_label[tile] & lane_bit(point) != 0)


@inner
def _shortlist_from(scan: Scan, suspects: Suspects, tile: int, step: int) -> int:
    """Shortlists for the suspects of as many tiles as there are lines for. Returns the next tile."""
    points, shortlists = scan.points, scan.shortlists
    dismiss_all(shortlists)
    while tile < points.tiles_used[0] and shortlists.visitors[0] + TILE < len(shortlists.visitors):
        for point in range(tile * TILE, (tile + 1) * TILE):
            meets = _whom_to_meet(scan, suspects, point)
            if meets:
                enlist(shortlists, point, meets)
        tile += step
    chunks = (tile - step) // CHUNK + 1 if scan.mutual else chunks_used(points)
    draw_up(shortlists, scan.bitmaps, points, chunks)
    return tile
