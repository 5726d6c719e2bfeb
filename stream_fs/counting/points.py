"""Distinct rows with their counts, column by column, in tiles that each hold one class."""

from typing import Any, NamedTuple

import numpy as np

from stream_fs.compiled import CELLS_AT_A_TIME, inner, kernel
from stream_fs.compiled.lanes import CHUNK, TILE, Lanes, aligned_zeros, from_bits, load, where
from stream_fs.table.rows import NONE, mixed


class Points(NamedTuple):
    """A point's number is tile × TILE + lane. Class 0 is unlabelled, and a label's class is its code + 1."""

    cells: np.ndarray  # tile, feature, lane
    counts: np.ndarray  # point
    occupied: np.ndarray  # tile: a bit for each lane whose count is not 0
    tile_classes: np.ndarray
    class_counts: np.ndarray
    tiles_used: np.ndarray  # one number
    # A chained hash table by content. The chain also links each class's free lanes.
    hashes: np.ndarray
    chain: np.ndarray
    buckets: np.ndarray
    first_free: np.ndarray


def empty_points(tiles: int, width: int, classes: int) -> Points:
    tiles += -tiles % CHUNK
    return Points(
        aligned_zeros((tiles, width, TILE), np.int16),
        aligned_zeros((tiles * TILE,), np.int32),
        aligned_zeros((tiles,), np.uint16),
        aligned_zeros((tiles,), np.int16),
        np.zeros(classes, np.int64),
        np.zeros(1, np.int64),
        np.zeros(tiles * TILE, np.uint64),
        np.zeros(tiles * TILE, np.int32),
        np.full(1 << (tiles * TILE - 1).bit_length(), NONE, np.int32),
        np.full(classes, NONE, np.int32),
    )


def points_of(grid: np.ndarray, label_codes: np.ndarray, classes: int) -> tuple[Points, np.ndarray]:
    """The points, and the number of each row's."""
    # A table at most doubles before its next calibration. Pages that are never written cost nothing.
    points = empty_points(2 * len(grid) // TILE + classes + 2, grid.shape[1], classes + 1)
    # In order of class, so that a search can pass over long runs of tiles.
    return points, _add_all(points, grid, label_codes, label_codes.argsort(kind="stable"))


def numbers_of(points: Points) -> np.ndarray:
    return points.counts[: points.tiles_used[0] * TILE].nonzero()[0]


def queries_at_a_time(points: Points) -> int:
    """How many points a kernel may compare with all others in one call, as Ctrl-C waits for it to return."""
    return max(1, CELLS_AT_A_TIME // max(1, int(points.tiles_used[0]) * TILE * points.cells.shape[1]))


def enlarged(points: Points, classes: int) -> Points:
    """The same points, with spare tiles and at least this many classes."""
    tiles = max(len(points.cells), 2 * int(points.tiles_used[0]) + 1)
    larger = empty_points(tiles, points.cells.shape[1], max(classes, len(points.class_counts)))
    for name, array in points._asdict().items():
        if name != "buckets":
            getattr(larger, name)[: len(array)] = array
    _rehash(larger)
    return larger


@inner
def place_of(point: int) -> tuple[np.uint64, np.uint64]:
    """The tile and the lane. Unsigned, they spare each lookup a check for a negative index."""
    return np.uint64(point) // np.uint64(TILE), np.uint64(point) % np.uint64(TILE)


@inner
def lane_bit(point: int) -> np.uint64:
    return np.uint64(1) << np.uint64(point % TILE)


@inner
def cell_of(points: Points, point: int, feature: int) -> np.int32:
    tile, lane = place_of(point)
    return np.int32(points.cells[tile, np.uint64(feature), lane])


@inner
def class_at(points: Points, point: int) -> Any:
    return np.int64(points.tile_classes[place_of(point)[0]])


@inner
def counts_in(points: Points, tile: int, lanes: np.uint64) -> Lanes:
    """A tile's counts, with 0 outside these lanes."""
    return where(from_bits(lanes), load(points.counts, tile * TILE), 0)


@inner
def chunks_used(points: Points) -> int:
    return (points.tiles_used[0] + CHUNK - 1) // CHUNK


@inner
def has_room(points: Points, class_: int) -> bool:
    if class_ >= len(points.class_counts):
        return False
    return points.first_free[class_] != NONE or points.tiles_used[0] < len(points.cells)


@inner
def _bucket(points: Points, row_hash: np.uint64) -> np.uint64:
    return row_hash & np.uint64(len(points.buckets) - 1)


@inner
def _link(points: Points, point: int) -> None:
    bucket = _bucket(points, points.hashes[point])
    points.chain[point], points.buckets[bucket] = points.buckets[bucket], point


@inner
def _equals(points: Points, point: int, row: np.ndarray, class_: int) -> bool:
    tile, lane = place_of(point)
    differing = points.tile_classes[tile] ^ class_
    for feature in range(len(row)):
        differing |= points.cells[tile, feature, lane] ^ row[feature]
    return differing == 0


@inner
def locate(points: Points, row: np.ndarray, class_: int) -> int:
    """The point that has these cells. If there is none, one is made, with a count of 0."""
    row_hash = np.uint64(class_)
    for cell in row:
        row_hash = row_hash * np.uint64(0x9E3779B97F4A7C15) + np.uint64(cell)
    row_hash = mixed(row_hash)
    point = points.buckets[_bucket(points, row_hash)]
    while point != NONE:
        if points.hashes[point] == row_hash and _equals(points, point, row, class_):
            return point
        point = points.chain[point]

    if points.first_free[class_] == NONE:
        first = points.tiles_used[0] * TILE
        points.tile_classes[first // TILE], points.first_free[class_] = class_, first
        points.tiles_used[0] += 1
        for lane in range(TILE):
            points.chain[first + lane] = first + lane + 1 if lane + 1 < TILE else NONE
    point = points.first_free[class_]
    points.first_free[class_], points.hashes[point] = points.chain[point], row_hash
    _link(points, point)
    tile, lane = place_of(point)
    for feature in range(len(row)):
        points.cells[tile, feature, lane] = row[feature]
    return point


@inner
def recount(points: Points, point: int, change: int) -> None:
    tile = point // TILE
    if (points.counts[point] == 0) != (points.counts[point] + change == 0):
        points.occupied[tile] ^= lane_bit(point)
    points.counts[point] += change
    points.class_counts[points.tile_classes[tile]] += change


@inner
def release_if_empty(points: Points, point: int) -> None:
    """Frees the lane of a point whose count is 0, unless it is free already."""
    if points.counts[point]:
        return
    bucket = _bucket(points, points.hashes[point])
    previous = points.buckets[bucket]
    if previous == point:
        points.buckets[bucket] = points.chain[point]
    else:
        while previous != NONE and points.chain[previous] != point:
            previous = points.chain[previous]
        if previous == NONE:
            return
        points.chain[previous] = points.chain[point]
    class_ = class_at(points, point)
    points.chain[point], points.first_free[class_] = points.first_free[class_], point


@kernel
def _add_all(points: Points, grid: np.ndarray, label_codes: np.ndarray, order: np.ndarray) -> np.ndarray:
    numbers = np.empty(len(order), np.int32)
    for row in order:
        point = numbers[row] = locate(points, grid[row], label_codes[row] + 1)
        recount(points, point, 1)
    return numbers


@kernel
def _rehash(points: Points) -> None:
    for point, count in enumerate(points.counts):
        if count:
            _link(points, point)
