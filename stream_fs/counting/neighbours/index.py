"""Bitmaps that rule out most points before any exact comparison.

For each indexed feature and each bin of its values, a bitmap marks the points that may be within
radius of a value in that bin. Missing cells are within the radius of everything. A free lane keeps the marks
of its last point.
"""

from typing import NamedTuple

import numpy as np

from stream_fs.compiled import inner, kernel
from stream_fs.compiled.lanes import (
    CHUNK,
    TILE,
    Lanes,
    aligned_zeros,
    any_of,
    load,
    load_chunk,
    prefetch,
    to_bits,
    where,
)
from stream_fs.counting.points import Points, cell_of
from stream_fs.table.rows import NONE
from stream_fs.table.scales import GRID, MISSING

BINS = 32
_BINS_PER_STEP = BINS * 2**16 // (GRID + 1)
#: Any features make a sound filter, and more than these seldom rule out another point.
MOST_FEATURES = 32
#: A search of at least so many bitmaps stops after the first few if they leave nothing, as they mostly do.
_MANY, _FIRST_FEW = 16, 12


class Index(NamedTuple):
    features: np.ndarray
    #: For each of those, the widest difference at which a pair still counts, or -1 for a categorical one.
    radii: np.ndarray
    near: np.ndarray  # chunk, place in `features`, bin, tile in the chunk
    #: Whether a point may be out of the radius on one feature.
    lenient: bool
    #: Scratch: the tiles that are to be marked again.
    stale: np.ndarray


def index_of(points: Points, features: np.ndarray, radii: np.ndarray, lenient: bool) -> Index:
    features = features[radii[features] < GRID][:MOST_FEATURES]
    near = aligned_zeros((len(points.cells) // CHUNK, len(features), BINS, CHUNK), np.uint16)
    index = Index(features, radii[features], near, lenient, np.zeros(len(points.cells), np.bool_))
    _fill(index, points)
    return index


@inner
def _bin(cell: int, radius: int) -> int:
    return cell & (BINS - 1) if radius < 0 else min(max(cell, 0), GRID) * _BINS_PER_STEP >> 16


@inner
def enter_new(index: Index, points: Points, numbers: np.ndarray) -> None:
    """Enters those of these points that have no copy yet. Many share a tile, which is marked once."""
    for point in numbers:
        if point != NONE and points.counts[point] == 0:
            index.stale[point // TILE] = True
    for point in numbers:
        if point != NONE and index.stale[point // TILE]:
            index.stale[point // TILE] = False
            for place in range(len(index.features)):
                _mark(index, points, point // TILE, place)


@kernel
def _fill(index: Index, points: Points) -> None:
    for tile in range(points.tiles_used[0]):
        for place in range(len(index.features)):
            _mark(index, points, tile, place)


@inner
def _mark(index: Index, points: Points, tile: int, place: int) -> None:
    cells, radius = load(points.cells, (tile, index.features[place], 0)), index.radii[place]
    first = last = cells & (BINS - 1)
    if radius >= 0:
        first, last = (cells - radius) * _BINS_PER_STEP >> 16, (cells + radius) * _BINS_PER_STEP >> 16
    first, last = where(cells == MISSING, 0, first), where(cells == MISSING, BINS, last)
    chunk, word = divmod(np.uint64(tile), np.uint64(CHUNK))
    for bin_ in range(BINS):
        index.near[chunk, np.uint64(place), bin_, word] = to_bits((first <= bin_) & (bin_ <= last))


@inner
def aim(index: Index, points: Points, point: int, starts: np.ndarray) -> None:
    """Notes how many bitmaps apply to a point, and where each starts in a chunk. A missing cell has none."""
    count = 0
    for place in range(len(index.features)):
        cell = cell_of(points, point, index.features[place])
        starts[np.uint64(count + 1)] = (place * BINS + _bin(cell, index.radii[place])) * CHUNK
        count += cell != MISSING
    starts[0] = count


@inner
def _words_per_chunk(index: Index) -> int:
    return len(index.features) * BINS * CHUNK


@inner
def fetch_bitmaps(index: Index, starts: np.ndarray, chunk: int) -> None:
    """Asks for what a search of this chunk is sure to read."""
    count = int(starts[0])
    for place in range(_FIRST_FEW if count >= _MANY else count):
        first = chunk * _words_per_chunk(index) + starts[np.uint64(place + 1)]
        prefetch(index.near, first)
        prefetch(index.near, first + CHUNK // 2)


@inner
def search(index: Index, starts: np.ndarray, chunk: int, among: Lanes) -> Lanes:
    """Those of a chunk's points that may be within the radius of the point that was aimed at."""
    first, count, read = chunk * _words_per_chunk(index), int(starts[0]), 0
    missed = among, among
    if count >= _MANY:
        missed = _narrowed(index, first, starts, range(_FIRST_FEW), missed)
        read = _FIRST_FEW if any_of(missed[1]) else count
    missed = _narrowed(index, first, starts, range(read, count), missed)
    return missed[1] if index.lenient else missed[0]


@inner
def _narrowed(
    index: Index, first: int, starts: np.ndarray, places: range, missed: tuple[Lanes, Lanes]
) -> tuple[Lanes, Lanes]:
    """The points that are out of the radius on no feature so far, and on one at most."""
    none, one = missed
    for place in places:
        near = load_chunk(index.near, first + starts[np.uint64(place + 1)])
        none, one = none & near, (one & near) | none
    return none, one
