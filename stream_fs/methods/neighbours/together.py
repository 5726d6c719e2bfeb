"""Draws up the shortlists of many visitors at once.

One visit reads a little of every chunk, which in a large table means waiting on memory. Here all the
visitors search one chunk while it is in the cache and the next is being fetched. Where the measure is a
plain sum, one with many candidates there is compared with them early, but for those about to change.
"""

import numpy as np

from stream_fs.compiled import count_bits, inner, lowest_bit
from stream_fs.compiled.lanes import CHUNK, TILE, any_of, filled_chunk, load_chunk, prefetch, store, to_bits
from stream_fs.methods.neighbours.index import search, words_per_chunk
from stream_fs.methods.neighbours.scan import Scan, compare, forget_met
from stream_fs.methods.neighbours.shortlists import (
    LONG,
    begin_line,
    dismiss_all,
    extend,
    tiles_to_meet,
    visitor_on,
)

#: Fewer are as quick alone.
FEW_VISITORS = 64
#: Candidates in more of a chunk's tiles are many.
_FEW_TILES = 8
_WORDS_PER_CACHE_LINE = 32


@inner
def draw_up(scan: Scan) -> None:
    """All points in the index are candidates, even those that have no copy yet."""
    shortlists, last_tile = scan.shortlists, 0
    if shortlists.last_line[0] < FEW_VISITORS:
        dismiss_all(shortlists)
        return
    lines = range(1, shortlists.last_line[0] + 1)
    for line in lines:
        begin_line(shortlists, scan.bitmaps, scan.points, line)
        last_tile = max(last_tile, visitor_on(shortlists, line).last_tile)
    for chunk in range(last_tile // CHUNK + 1):
        present = 0
        for line in lines:
            visit, shortlists.present[np.uint64(present)] = visitor_on(shortlists, line), line
            has_business = (tiles_to_meet(scan.points, visit, chunk) != 0) & (
                chunk * CHUNK <= visit.last_tile
            )
            present += has_business & ~_is_given_up(scan, line)
        _search_chunk(scan, chunk, shortlists.present[:present])
    for line in lines:
        if _is_given_up(scan, line):
            shortlists.line_of[visitor_on(shortlists, line).point] = 0


@inner
def _is_given_up(scan: Scan, line: int) -> bool:
    """Such a visitor searches alone. Comparing its candidates is most of its work anyway."""
    return (len(scan.shortlists.early) == 0) & (scan.shortlists.lengths[np.uint64(line)] > LONG)


@inner
def _search_chunk(scan: Scan, chunk: int, lines: np.ndarray) -> None:
    shortlists, index = scan.shortlists, scan.bitmaps
    ahead = (chunk + 1) * words_per_chunk(index)
    fetches = words_per_chunk(index) // _WORDS_PER_CACHE_LINE // max(len(lines), FEW_VISITORS) + 1
    for line in lines:
        for _ in range(fetches):
            prefetch(index.near, ahead)
            ahead += _WORDS_PER_CACHE_LINE
        found = search(index, shortlists.starts[line], chunk, filled_chunk(-1))
        if any_of(found):
            store(shortlists.candidates, 0, found)
            tiles = to_bits(found != 0) & tiles_to_meet(scan.points, visitor_on(shortlists, line), chunk)
            if len(shortlists.early) and (count_bits(tiles) > _FEW_TILES or shortlists.lengths[line] > LONG):
                _compare_early(scan, np.uint64(line), chunk, tiles)
                tiles &= to_bits(load_chunk(shortlists.candidates, 0) != 0)
            extend(shortlists, np.uint64(line), chunk, tiles)


@inner
def _compare_early(scan: Scan, line: np.uint64, chunk: int, tiles: np.uint64) -> None:
    """Leaves as `candidates` those that must wait for the visit: the changing ones, and its own tile."""
    shortlists, visit = scan.shortlists, visitor_on(scan.shortlists, line)
    while tiles:
        word = lowest_bit(tiles)
        tile, tiles = chunk * CHUNK + word, tiles & tiles - np.uint64(1)
        if tile != visit.point // TILE and tile <= visit.last_tile:
            changing = shortlists.changing[np.uint64(tile)]
            lanes = np.uint64(shortlists.candidates[word] & scan.points.occupied[np.uint64(tile)] & ~changing)
            shortlists.candidates[word] &= changing
            if lanes:
                compare(scan, visit, tile, lanes)
    early = shortlists.early[line]
    for class_ in scan.met_classes[1 : scan.met_classes[0] + 1]:
        for subset in range(0 if shortlists.met_early[line] else len(scan.totals)):
            early[0, subset] = early[1, subset] = 0
        for subset in range(len(scan.totals)):
            early[np.uint64(class_ != visit.class_), subset] += scan.met[np.uint64(class_), subset]
        shortlists.met_early[line] = True
    forget_met(scan)
