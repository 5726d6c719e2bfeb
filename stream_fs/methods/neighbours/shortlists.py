"""For each of many visitors, the points that it has yet to be compared with."""

from typing import Any, NamedTuple

import numpy as np

from stream_fs.compiled import inner, lowest_bit
from stream_fs.compiled.lanes import CHUNK, TILE, load_chunk, store, to_bits
from stream_fs.methods.neighbours.index import Index, aim, empty_aims, fetch_bitmaps, search
from stream_fs.methods.pairwise.following import LONGEST_RUN
from stream_fs.methods.pairwise.points import Points

#: In a table with room for fewer chunks, searching alone is as quick.
FEW_CHUNKS = 16
#: Past so many tiles a list is long. Then it gains only tiles that are about to change, or is given up.
LONG = 8 * CHUNK
#: The sums of more subsets would take too much memory to keep for each visitor.
_MOST_SUBSETS = 256
#: In a table of more tiles than the second, a lone search asks for the bitmaps of so many chunks ahead.
_CHUNKS_AHEAD, _INDEX_IN_CACHE = 4, 2**14
#: Bits that say whom a visitor meets: its own class, and the labels other than its own.
OWN_CLASS, OTHER_LABELS = 1, 2


class Visit(NamedTuple):
    """Copies of a point that enter or, if negative, leave."""

    point: int
    class_: int
    copies: Any
    #: Whether they are all of the point's copies.
    whole: bool
    #: Whom they meet, or 0 if they are known to have no neighbour.
    meets: int
    #: They meet no tile after this one.
    last_tile: int


class Shortlists(NamedTuple):
    """Each visitor has a line. Line 0 is for a point that searches alone, one chunk at a time."""

    #: Holds one number: the last line in use.
    last_line: np.ndarray
    line_of: np.ndarray
    #: By line: the point, its class, whom it meets, and its last tile.
    visitors: np.ndarray
    #: By line, as `aim` leaves it.
    starts: np.ndarray
    #: By place and line: a tile's number, followed by a bit for each lane. And how many each line has.
    entries: np.ndarray
    lengths: np.ndarray
    #: By line, unless none may be compared early: the weight of its pairs with its own class and with others,
    #: on each subset, and whether it has any.
    early: np.ndarray
    met_early: np.ndarray
    #: Scratch: the points whose counts are about to change, the lines with business in the chunk at hand,
    #: and one line's candidates there.
    changing: np.ndarray
    present: np.ndarray
    candidates: np.ndarray


def empty_shortlists(points: Points, subsets: int, sums_pairs: bool) -> Shortlists:
    tiles = len(points.cells)
    lines = 1 + LONGEST_RUN * (tiles >= FEW_CHUNKS * CHUNK)
    return Shortlists(
        np.zeros(1, np.int64),
        np.zeros(len(points.counts), np.int16),
        np.empty((lines, 4), np.int64),
        empty_aims(lines),
        np.empty((min(tiles, LONG + CHUNK + lines), lines), np.int64),
        np.empty(lines, np.int16),
        np.empty((lines * (sums_pairs and subsets <= _MOST_SUBSETS), 2, subsets), np.int64),
        np.empty(lines, np.bool_),
        np.zeros(tiles, np.uint16),
        np.empty(lines, np.uint16),
        np.empty(CHUNK, np.uint16),
    )


@inner
def visitor_on(shortlists: Shortlists, line: Any) -> Visit:
    fields = shortlists.visitors[np.uint64(line)]
    return Visit(fields[0], fields[1], 1, False, fields[2], fields[3])


@inner
def put_visitor(shortlists: Shortlists, line: int, visit: Visit) -> None:
    fields = shortlists.visitors[line]
    fields[0], fields[1], fields[2], fields[3] = visit.point, visit.class_, visit.meets, visit.last_tile


@inner
def enlist(shortlists: Shortlists, visit: Visit) -> None:
    """Gives a visitor a line, if one is left. The lists must be drawn up before any visit."""
    line = shortlists.last_line[0] + 1
    if line < len(shortlists.visitors) and not shortlists.line_of[visit.point]:
        shortlists.last_line[0], shortlists.line_of[visit.point] = line, line
        put_visitor(shortlists, line, visit)


@inner
def dismiss_all(shortlists: Shortlists) -> None:
    for line in range(1, shortlists.last_line[0] + 1):
        shortlists.line_of[visitor_on(shortlists, line).point] = 0
    shortlists.last_line[0] = 0


@inner
def begin_line(shortlists: Shortlists, index: Index, points: Points, line: int) -> None:
    aim(index, points, visitor_on(shortlists, line).point, shortlists.starts[line])
    shortlists.lengths[line], shortlists.met_early[line] = 0, False


@inner
def tiles_to_meet(points: Points, visit: Visit, chunk: int) -> np.uint64:
    """By their classes alone."""
    classes = load_chunk(points.tile_classes, chunk * CHUNK)
    own, labelled = to_bits(classes == visit.class_), to_bits(classes != 0)
    meets_own, meets_others = visit.meets & OWN_CLASS != 0, visit.meets & OTHER_LABELS != 0
    return own * np.uint64(meets_own) | (labelled & ~own) * np.uint64(meets_others)


@inner
def extend(shortlists: Shortlists, line: np.uint64, chunk: int, tiles: np.uint64) -> None:
    """Lists the `candidates` in these tiles of a chunk."""
    length, last_tile = np.uint64(shortlists.lengths[line]), visitor_on(shortlists, line).last_tile
    while tiles and chunk * CHUNK + lowest_bit(tiles) <= last_tile:
        word = lowest_bit(tiles)
        shortlists.entries[length, line] = (chunk * CHUNK + word) << TILE | shortlists.candidates[word]
        tiles, length = tiles & tiles - np.uint64(1), length + np.uint64(1)
    shortlists.lengths[line] = length


@inner
def search_alone(shortlists: Shortlists, index: Index, points: Points, chunk: int) -> None:
    """Fills line 0, which must have been begun, from one chunk."""
    shortlists.lengths[0] = 0
    tiles = tiles_to_meet(points, visitor_on(shortlists, 0), chunk)
    if tiles:
        if points.tiles_used[0] > _INDEX_IN_CACHE:
            fetch_bitmaps(index, shortlists.starts[0], chunk + _CHUNKS_AHEAD)
        found = search(index, shortlists.starts[0], chunk, load_chunk(points.occupied, chunk * CHUNK))
        store(shortlists.candidates, 0, found)
        extend(shortlists, np.uint64(0), chunk, tiles & to_bits(found != 0))
