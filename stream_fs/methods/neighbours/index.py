"""Bitmaps that rule out most points before any exact comparison.

For each indexed feature and each bin of its values, a bitmap marks the points that may be within
reach of a value in that bin. Missing cells are within reach of everything.
"""

from typing import NamedTuple

import numpy as np

from stream_fs.compiled import inner, kernel
from stream_fs.compiled.lanes import CHUNK, aligned_zeros, any_of, load, load_chunk, store, to_bits
from stream_fs.methods.pairwise.points import Points, cell_of, chunks_used, lane_bit, place_of
from stream_fs.table.scales import GRID, MISSING

BINS = 32
_BINS_PER_STEP = BINS * 2**16 // (GRID + 1)
#: Any features make a sound filter, and more than these seldom rule out another point.
MOST_FEATURES = 32
_SELDOM_EMPTY_BEFORE = 11


class Index(NamedTuple):
    features: np.ndarray
    #: For each of those, the widest difference at which a pair still counts, or -1 for a categorical one.
    reach: np.ndarray
    near: np.ndarray  # chunk, place in `features`, bin, tile in the chunk
    #: Whether a point may be out of reach on one feature.
    lenient: bool
    #: Scratch for one point: how many bitmaps apply to it, and where each starts within a chunk.
    starts: np.ndarray
    #: Scratch: its candidates in one chunk.
    candidates: np.ndarray


def index_of(
    points: Points, features: np.ndarray, reach: np.ndarray, lenient: bool, current: Index | None
) -> Index:
    """Takes the bitmaps that it can from an index that is `current` for these points."""
    features = features[reach[features] < GRID][:MOST_FEATURES]
    near = aligned_zeros((len(points.cells) // CHUNK, len(features), BINS, CHUNK), np.uint16)
    index = Index(features, reach[features], near, lenient, *_scratch())
    if len(features):
        _fill(index, points, *((current.features, current.near) if current else (features[:0], near)))
    return index


def with_own_scratch(index: Index) -> Index:
    """The same bitmaps, for another thread to search."""
    return Index(*index[:-2], *_scratch())


def _scratch() -> tuple[np.ndarray, np.ndarray]:
    return np.empty(MOST_FEATURES + 1, np.int64), np.empty(CHUNK, np.uint16)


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
def _fill(index: Index, points: Points, known_features: np.ndarray, known: np.ndarray) -> None:
    for place, feature in enumerate(index.features):
        for known_place, known_feature in enumerate(known_features):
            if known_feature == feature:
                for chunk in range(chunks_used(points)):
                    for bin_ in range(BINS):
                        store(
                            index.near,
                            (chunk, place, bin_, 0),
                            load_chunk(known, (chunk, known_place, bin_, 0)),
                        )
                break
        else:
            _mark_all(index, points, place)


@inner
def _mark_all(index: Index, points: Points, place: int) -> None:
    """As `toggle` for every point, a tile at a time."""
    for tile in range(points.tiles_used[0]):
        cells, reach = load(points.cells, (tile, index.features[place], 0)), index.reach[place]
        first = last = cells & (BINS - 1)
        if reach >= 0:
            first, last = (cells - reach) * _BINS_PER_STEP >> 16, (cells + reach) * _BINS_PER_STEP >> 16
        missing, occupied = to_bits(cells == MISSING), points.occupied[tile]
        chunk, word = divmod(np.uint64(tile), np.uint64(CHUNK))
        for bin_ in range(BINS):
            near = to_bits((first <= bin_) & (bin_ <= last)) | missing
            index.near[chunk, np.uint64(place), bin_, word] = near & occupied


@inner
def aim(index: Index, points: Points, point: int) -> None:
    """Prepares `search` for this point. Where its cell is missing, every point is within reach."""
    count = 0
    for place in range(len(index.features)):
        cell = cell_of(points, point, index.features[place])
        index.starts[np.uint64(count + 1)] = (place * BINS + _bin(cell, index.reach[place])) * CHUNK
        count += cell != MISSING
    index.starts[0] = count


@inner
def search(index: Index, points: Points, chunk: int) -> np.uint64:
    """Fills `candidates` for one chunk, and returns a bit for each tile that has any."""
    missed_none = missed_one = load_chunk(points.occupied, chunk * CHUNK)
    first = chunk * len(index.features) * BINS * CHUNK
    for place in range(index.starts[0]):
        near = load_chunk(index.near, first + index.starts[np.uint64(place + 1)])
        missed_one = (missed_one & near) | missed_none
        missed_none = missed_none & near
        # In a table with so long a reduct, reading the bitmaps is most of the work.
        if place >= _SELDOM_EMPTY_BEFORE and not any_of(missed_one):
            break
    found = missed_one if index.lenient else missed_none
    store(index.candidates, 0, found)
    return to_bits(found != 0)
