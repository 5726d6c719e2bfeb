"""Finds one point's neighbours and adds its pairs to the totals. A pass does so for every point."""

import numpy as np

from stream_fs.compiled import inner, kernel, lowest_bit
from stream_fs.compiled.lanes import CHUNK, TILE, load_chunk, prefetch, store, to_bits
from stream_fs.counting.neighbours.formula import close
from stream_fs.counting.neighbours.index import aim, fetch_bitmaps, search
from stream_fs.counting.neighbours.scan import Query, Scan, compare, kind_of
from stream_fs.counting.points import class_at, lane_bit
from stream_fs.counting.totals import ALIKE, add

#: Past so many tiles a table has left the processor's cache, and what will be read is asked for ahead.
_TILES_IN_CACHE = 1024
_CHUNKS_AHEAD = 4


@kernel
def sweep(scan: Scan, first: int, stop: int, step: int) -> None:
    """Queries the points of every `step`th tile, from the first up to `stop`."""
    _sweep(scan, first, stop, step)


@inner
def _sweep(scan: Scan, first: int, stop: int, step: int) -> None:
    points = scan.points
    for tile in range(first, min(stop, points.tiles_used[0]), step):
        for point in range(tile * TILE, (tile + 1) * TILE):
            copies = np.int64(points.counts[point])
            if scan.overflowed[0]:
                return
            if copies:
                tiles = tile + 1 if scan.mutual else points.tiles_used[0]
                others = lane_bit(point) - np.uint64(1) if scan.mutual else ~lane_bit(point)
                run_query(scan, Query(point, class_at(points, point), copies, True), tiles, others)


@inner
def run_query(scan: Scan, query: Query, tiles: int, own_lanes: np.uint64) -> None:
    """Among the first so many tiles. In the point's own tile only `own_lanes` count."""
    points, index = scan.points, scan.bitmaps
    if tiles:
        aim(index, points, query.point, scan.starts)
    for chunk in range((tiles + CHUNK - 1) // CHUNK):
        wanted = _tiles_to_compare(scan, query, chunk, tiles)
        if wanted:
            if points.tiles_used[0] > _TILES_IN_CACHE:
                fetch_bitmaps(index, scan.starts, chunk + _CHUNKS_AHEAD)
            found = search(index, scan.starts, chunk, load_chunk(points.occupied, chunk * CHUNK))
            store(scan.candidates, 0, found)
            _compare_candidates(scan, query, chunk, wanted & to_bits(found != 0), own_lanes)
    close(scan.collector, scan, query)
    _add_met(scan, query)


@inner
def _tiles_to_compare(scan: Scan, query: Query, chunk: int, tiles: int) -> np.uint64:
    """By their classes alone. Unlabelled rows are compared only with each other."""
    classes = load_chunk(scan.points.tile_classes, chunk * CHUNK)
    own, labelled = to_bits(classes == query.class_), to_bits(classes != 0)
    wanted = own if query.class_ == 0 else labelled if scan.alike else labelled & ~own
    return wanted & ~np.uint64(0) >> np.uint64(max((chunk + 1) * CHUNK - tiles, 0))


@inner
def _compare_candidates(scan: Scan, query: Query, chunk: int, tiles: np.uint64, own_lanes: np.uint64) -> None:
    ahead = tiles * np.uint64(scan.points.tiles_used[0] > _TILES_IN_CACHE)
    while ahead:
        tile, ahead = chunk * CHUNK + lowest_bit(ahead), ahead & ahead - np.uint64(1)
        for feature in scan.plan.base:
            prefetch(scan.points.cells, (np.uint64(tile), np.uint64(feature), 0))
    while tiles:
        word, tiles = lowest_bit(tiles), tiles & tiles - np.uint64(1)
        tile, lanes = chunk * CHUNK + word, np.uint64(scan.candidates[word])
        if tile == query.point // TILE:
            lanes &= own_lanes
        if lanes:
            compare(scan, query, tile, lanes)


@inner
def _add_met(scan: Scan, query: Query) -> None:
    """Moves the point's pairs, and those among its own copies, into the totals."""
    own_kind = kind_of(query.class_, query.class_)
    for subset in range(len(scan.totals) if query.copies > 1 and _is_totalled(scan, own_kind) else 0):
        add(scan.totals, subset, own_kind, scan.formula.unit * query.copies, query.copies - 1)
    for class_ in scan.met_classes[1 : scan.met_classes[0] + 1]:
        kind, weights = kind_of(query.class_, class_), scan.met[np.uint64(class_)]
        for subset in range(len(scan.totals) if _is_totalled(scan, kind) else 0):
            add(scan.totals, subset, np.uint64(kind), weights[subset], query.copies * (1 + scan.mutual))
        for place in range(len(weights)):
            weights[place] = 0
    scan.met_classes[0] = 0


@inner
def _is_totalled(scan: Scan, kind: int) -> bool:
    return kind != ALIKE or scan.plan.alike
