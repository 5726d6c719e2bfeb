"""Bitmaps that rule out most points before any exact comparison.

For each indexed feature and each bin of its values, a bitmap marks the points that may be within
reach of a value in that bin. Missing cells are within reach of everything.
"""

from typing import NamedTuple

import numpy as np

from stream_fs.compiled import inner, kernel
from stream_fs.compiled.lanes import CHUNK, aligned_zeros, load, load_chunk, store, to_bits
from stream_fs.methods.pairwise.points import Points, cell_of, lane_bit, place_of
from stream_fs.table.scales import GRID, MISSING

BINS = 32
_BINS_PER_STEP = BINS * 2**16 // (GRID + 1)
#: Any features make a sound filter, and more than these seldom rule out another point.
MOST_FEATURES = 32


class Index(NamedTuple):
    features: np.ndarray
    #: For each of those, the widest difference at which a pair still counts, or -1 for a categorical one.
    reach: np.ndarray
    near: np.ndarray  # chunk, place in `features`, bin, tile in the chunk
    #: Whether a point may be out of reach on one feature.
    lenient: bool
    # Scratch for one point: its bins, and its candidates in one chunk.
    bins: np.ndarray
    candidates: np.ndarray


def index_of(points: Points, features: np.ndarray, reach: np.ndarray, lenient: bool) -> Index:
    features = features[reach[features] < GRID][:MOST_FEATURES]
    near = aligned_zeros((len(points.cells) // CHUNK, len(features), BINS, CHUNK), np.uint16)
    index = Index(
        features, reach[features], near, lenient, np.empty_like(features), np.empty(CHUNK, np.uint16)
    )
    if len(features):
        _fill(index, points)
    return index


def with_own_scratch(index: Index) -> Index:
    """The same bitmaps, for another thread to search."""
    return index._replace(bins=index.bins.copy(), candidates=index.candidates.copy())


@inner
def _bin(cell: int, reach: int) -> int:
    return cell & (BINS - 1) if reach < 0 else min(max(cell, 0), GRID) * _BINS_PER_STEP >> 16


@inner
def toggle(index: Index, points: Points, point: int) -> None:
    """Enters a point, or takes it out again."""
    chunk, word = divmod(place_of(point)[0], np.uint64(CHUNK))
    for place in range(len(index.features)):
        cell, reach = cell_of(points, point, index.features[place]), index.reach[place]
        first, last = _bin(cell - max(reach, 0), reach), _bin(cell + max(reach, 0), reach)
        if cell == MISSING:
            first, last = 0, BINS - 1
        for bin_ in range(first, last + 1):
            index.near[chunk, place, np.uint64(bin_), word] ^= lane_bit(point)


@kernel
def _fill(index: Index, points: Points) -> None:
    """As `toggle` for every point, a tile at a time."""
    for tile in range(points.tiles_used[0]):
        for place in range(len(index.features)):
            cells, reach = load(points.cells, (tile, index.features[place], 0)), index.reach[place]
            first = last = cells & (BINS - 1)
            if reach >= 0:
                first, last = (cells - reach) * _BINS_PER_STEP >> 16, (cells + reach) * _BINS_PER_STEP >> 16
            missing = to_bits(cells == MISSING)
            for bin_ in range(BINS):
                near = to_bits((first <= bin_) & (bin_ <= last)) | missing
                index.near[tile // CHUNK, place, bin_, tile % CHUNK] = near & points.occupied[tile]


@inner
def aim(index: Index, points: Points, point: int) -> None:
    """Prepares `search` for this point."""
    for place in range(len(index.features)):
        cell = cell_of(points, point, index.features[place])
        index.bins[place] = MISSING if cell == MISSING else _bin(cell, index.reach[place])


@inner
def search(index: Index, points: Points, chunk: int) -> np.uint64:
    """Fills `candidates` for one chunk, and returns a bit for each tile that has any."""
    missed_none = missed_one = load_chunk(points.occupied, chunk * CHUNK)
    for place in range(len(index.features)):
        if index.bins[place] != MISSING:
            near = load_chunk(index.near, (chunk, place, index.bins[place], 0))
            missed_one = (missed_one & near) | missed_none
            missed_none = missed_none & near
    found = missed_one if index.lenient else missed_none
    store(index.candidates, 0, found)
    return to_bits(found != 0)
