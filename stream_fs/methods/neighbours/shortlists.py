"""For each of many visitors, the points that the index cannot rule out.

One search reads a little of every chunk, which in a large table means waiting on memory. Here all the
visitors search one chunk while it is in the cache and the next is being fetched.
"""

from typing import NamedTuple

import numpy as np

from stream_fs.compiled import inner, lowest_bit
from stream_fs.compiled.lanes import (
    CHUNK,
    TILE,
    Lanes,
    any_of,
    filled_chunk,
    load_chunk,
    prefetch,
    store,
    to_bits,
)
from stream_fs.methods.neighbours.index import Index, aim, empty_aims, search, words_per_chunk
from stream_fs.methods.pairwise.points import Points, class_at

MOST_VISITORS = 2048
#: With fewer visitors, or in a table with room for fewer chunks, searching alone is as quick.
FEW_VISITORS, FEW_CHUNKS = 64, 16
#: A visitor with candidates in more tiles searches alone: comparing them is then most of its work.
LONGEST = 8 * CHUNK
_WORDS_PER_CACHE_LINE = 32
#: Bits that say whom a visitor meets: its own class, and the labels other than its own.
OWN_CLASS, OTHER_LABELS = 1, 2


class Shortlists(NamedTuple):
    """Each visitor has a line. Line 0 is for a point that searches alone, one chunk at a time."""

    #: How many visitors there are, and then the point on each line.
    visitors: np.ndarray
    line_of: np.ndarray
    #: In order of tile: a tile's number, followed by a bit for each lane. And how many each line has.
    entries: np.ndarray
    lengths: np.ndarray
    #: See `aim`.
    starts: np.ndarray
    #: Each line's class, and whom it meets.
    company: np.ndarray
    #: Scratch: the lines with business in the chunk at hand, and one line's candidates there.
    present: np.ndarray
    candidates: np.ndarray


def empty_shortlists(points: Points, index: Index) -> Shortlists:
    lines = 1 + MOST_VISITORS * (len(points.cells) >= FEW_CHUNKS * CHUNK and len(index.features) > 0)
    return Shortlists(
        np.zeros(lines, np.int64),
        np.zeros(len(points.counts), np.int16),
        np.empty((lines, LONGEST + CHUNK), np.int64),
        np.empty(lines, np.int16),
        empty_aims(lines),
        np.empty((lines, 2), np.int16),
        np.empty(lines, np.uint16),
        np.empty(CHUNK, np.uint16),
    )


@inner
def dismiss_all(shortlists: Shortlists) -> None:
    for point in shortlists.visitors[1 : shortlists.visitors[0] + 1]:
        shortlists.line_of[point] = 0
    shortlists.visitors[0] = 0


@inner
def enlist(shortlists: Shortlists, point: int, meets: int) -> None:
    """Gives a point a line, if one is left. `draw_up` must come before any visit."""
    line = shortlists.visitors[0] + 1
    if line < len(shortlists.visitors) and not shortlists.line_of[point]:
        shortlists.visitors[0], shortlists.visitors[line], shortlists.line_of[point] = line, point, line
        shortlists.company[line, 1] = meets


@inner
def prepare_line(
    shortlists: Shortlists, index: Index, points: Points, line: int, point: int, meets: int
) -> None:
    aim(index, points, point, shortlists.starts[line])
    shortlists.company[line, 0], shortlists.company[line, 1] = class_at(points, point), meets
    shortlists.lengths[line] = 0


@inner
def _tiles_to_meet(shortlists: Shortlists, points: Points, line: np.uint64, chunk: int) -> np.uint64:
    classes, meets = load_chunk(points.tile_classes, chunk * CHUNK), shortlists.company[line, 1]
    own, labelled = to_bits(classes == shortlists.company[line, 0]), to_bits(classes != 0)
    return own * np.uint64(meets & OWN_CLASS != 0) | (labelled & ~own) * np.uint64(meets & OTHER_LABELS != 0)


@inner
def _extend(shortlists: Shortlists, line: np.uint64, chunk: int, candidates: Lanes, tiles: np.uint64) -> None:
    store(shortlists.candidates, 0, candidates)
    length = np.uint64(shortlists.lengths[line])
    while tiles:
        word = lowest_bit(tiles)
        shortlists.entries[line, length] = (chunk * CHUNK + word) << TILE | shortlists.candidates[word]
        tiles, length = tiles & tiles - np.uint64(1), length + np.uint64(1)
    shortlists.lengths[line] = length


@inner
def search_alone(shortlists: Shortlists, index: Index, points: Points, chunk: int) -> None:
    """Fills line 0, which must have been prepared, from one chunk."""
    shortlists.lengths[0] = 0
    tiles = _tiles_to_meet(shortlists, points, np.uint64(0), chunk)
    if tiles:
        found = search(index, shortlists.starts[0], chunk, load_chunk(points.occupied, chunk * CHUNK))
        _extend(shortlists, np.uint64(0), chunk, found, tiles & to_bits(found != 0))


@inner
def draw_up(shortlists: Shortlists, index: Index, points: Points, chunks: int) -> None:
    """Searches the first so many chunks. All points in the index count, even those that have no copy yet."""
    if shortlists.visitors[0] < FEW_VISITORS:
        dismiss_all(shortlists)
        return
    lines = range(1, shortlists.visitors[0] + 1)
    for line in lines:
        prepare_line(shortlists, index, points, line, shortlists.visitors[line], shortlists.company[line, 1])
    for chunk in range(chunks):
        present = 0
        for line in lines:
            shortlists.present[np.uint64(present)] = line
            tiles = _tiles_to_meet(shortlists, points, np.uint64(line), chunk)
            present += (tiles != 0) & (shortlists.lengths[np.uint64(line)] <= LONGEST)
        _search_together(shortlists, index, points, chunk, shortlists.present[:present])
    for line in lines:
        if shortlists.lengths[line] > LONGEST:
            shortlists.line_of[shortlists.visitors[line]] = 0


@inner
def _search_together(
    shortlists: Shortlists, index: Index, points: Points, chunk: int, lines: np.ndarray
) -> None:
    ahead = (chunk + 1) * words_per_chunk(index)
    fetches = words_per_chunk(index) // _WORDS_PER_CACHE_LINE // max(len(lines), FEW_VISITORS) + 1
    for line in lines:
        for _ in range(fetches):
            prefetch(index.near, ahead)
            ahead += _WORDS_PER_CACHE_LINE
        found = search(index, shortlists.starts[line], chunk, filled_chunk(-1))
        if any_of(found):
            tiles = to_bits(found != 0) & _tiles_to_meet(shortlists, points, np.uint64(line), chunk)
            _extend(shortlists, np.uint64(line), chunk, found, tiles)
