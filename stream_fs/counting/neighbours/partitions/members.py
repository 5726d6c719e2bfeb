"""Which features are crisp, and the points as codes of their values."""

from typing import NamedTuple

import numpy as np

from stream_fs.compiled import count_bits, inner, kernel, lowest_bit
from stream_fs.compiled.lanes import TILE, filled, from_bits, load, maximum, store, to_bits, where
from stream_fs.counting.points import Points
from stream_fs.table.scales import GRID, MISSING

_MOST_LEVELS = 16
#: Blocks are split by this many bits of a code at a time.
DIGIT = 3


class Members(NamedTuple):
    """The points, in order of class. A column is a feature, or the last one, which is constant."""

    codes: np.ndarray
    classes: np.ndarray
    copies: np.ndarray
    #: Where each column's values start in `tallies`, and where the last one's end.
    starts: np.ndarray
    tallies: np.ndarray
    #: Scratch for splitting: a member for each block and digit, and whether each block stays.
    leaders: np.ndarray
    stays: np.ndarray


@inner
def _find_levels(points: Points, feature: int, radius: int, levels: np.ndarray) -> int:
    """How many values a numeric feature takes, or -1 if they are many, or within one another's radius."""
    count = 0
    for tile in range(points.tiles_used[0]):
        cells, unseen, place = load(points.cells, (tile, feature, 0)), np.uint64(points.occupied[tile]), 0
        while unseen:
            if place == count:
                level = points.cells[tile, feature, lowest_bit(unseen)]
                for other in levels[:count]:
                    if abs(other - level) <= radius or count == _MOST_LEVELS:
                        return -1
                levels[count], count = level, count + 1
            unseen &= to_bits(cells != levels[place])
            place += 1
    return count


@kernel
def count_values(points: Points, radii: np.ndarray, usable: np.ndarray) -> np.ndarray:
    """How many codes each feature needs, or -1 if it is not crisp. A feature that is not usable needs one."""
    levels, highest = np.empty(_MOST_LEVELS, np.int32), np.empty(TILE, np.int32)
    counts = np.empty(len(radii), np.int64)
    for feature in range(len(radii)):
        count = 1
        if usable[feature] and radii[feature] >= 0:
            count = _find_levels(points, feature, radii[feature], levels)
        so_far = filled(0)
        for tile in range(points.tiles_used[0] if usable[feature] and count > 0 else 0):
            cells = where(from_bits(points.occupied[tile]), load(points.cells, (tile, feature, 0)), 0)
            so_far = maximum(so_far, cells)
            if to_bits(cells == MISSING):
                count = -1
                break
        if radii[feature] < 0 < count:
            store(highest, 0, so_far)
            for lane in range(TILE):
                count = max(count, highest[lane] + 1)
        counts[feature] = count
    return counts


@kernel
def _rank_numbers(points: Points, radii: np.ndarray, value_counts: np.ndarray, codes: np.ndarray) -> None:
    """Replaces each numeric cell by how many of its feature's values are lower."""
    width, most = len(radii), 0
    numeric, found = np.zeros(width, np.bool_), np.empty(_MOST_LEVELS, np.int32)
    levels, ranks = np.full((_MOST_LEVELS, width), GRID, np.uint16), np.empty(width, np.uint16)
    for feature in range(width):
        if radii[feature] >= 0 and value_counts[feature] > 1:
            count = _find_levels(points, feature, radii[feature], found)
            numeric[feature], most = True, max(most, count)
            for place in range(count):
                levels[place, feature] = found[place]
    # Row by row, as walking down the columns of a wide table misses the cache at every cell.
    for member in range(len(codes) if most else 0):
        for feature in range(width):
            ranks[feature] = 0
        for place in range(most):
            for feature in range(width):
                ranks[feature] += levels[place, feature] < codes[member, feature]
        for feature in range(width):
            codes[member, feature] = ranks[feature] if numeric[feature] else codes[member, feature]


@kernel
def members_of(
    points: Points, tiles: np.ndarray, radii: np.ndarray, value_counts: np.ndarray
) -> tuple[np.ndarray, ...]:
    """The fields of `Members`."""
    size, width = 0, len(radii)
    for tile in tiles:
        size += count_bits(np.uint64(points.occupied[tile]))
    codes, starts = np.zeros((size, width + 1), np.uint16), np.zeros(width + 2, np.int64)
    classes, copies, member = np.empty(size, np.int32), np.empty(size, np.int32), 0
    for tile in tiles:
        for lane in range(TILE):
            if points.counts[tile * TILE + lane]:
                classes[member], copies[member] = points.tile_classes[tile], points.counts[tile * TILE + lane]
                for feature in range(width):
                    codes[member, feature] = points.cells[tile, feature, lane] * (value_counts[feature] > 1)
                member += 1
    for feature in range(width):
        starts[feature + 1] = starts[feature] + max(value_counts[feature], 1)
    _rank_numbers(points, radii, value_counts, codes)
    starts[-1] = starts[-2] + 1
    scratch = np.empty(size + 2 << DIGIT, np.uint32), np.empty(size, np.bool_)
    return (codes, classes, copies, starts, np.zeros((starts[-1], 3), np.int64), *scratch)
