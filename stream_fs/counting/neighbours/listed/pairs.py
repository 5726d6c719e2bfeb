"""The list itself, which a scan fills as its collector."""

from typing import Any, NamedTuple

import numpy as np

from stream_fs.compiled import inner
from stream_fs.compiled.lanes import TILE, Lanes, store
from stream_fs.counting.neighbours.formula import Collector
from stream_fs.counting.neighbours.scan import Query, Scan
from stream_fs.counting.points import Points

#: The most entries of a list, each of which is a point's pairs with one tile, and takes 76 bytes.
MOST_ENTRIES = 2**20


class Entry(NamedTuple):
    point: Any
    tile: Any
    lanes: Any


class _ListFields(NamedTuple):
    entries: np.ndarray
    gaps: np.ndarray
    #: Holds one number: how many entries are in use.
    used: np.ndarray


class PairList(_ListFields, Collector):
    """Notes the pairs of a plan that has no variants. A list with no room at all notes nothing."""

    def meet(self, scan: Scan, query: Query, tile: int, lanes: np.uint64, on_base: Lanes) -> None:
        if self.used[0] < len(self.entries):
            self.used[0] = put_entry(self, self.used[0], Entry(query.point, tile, lanes), lanes, on_base)
        elif len(self.entries):
            scan.overflowed[0] = True


@inner
def entry_at(pairs: PairList, place: int) -> Entry:
    fields = pairs.entries[place]
    return Entry(np.int64(fields[0]), np.int64(fields[1]), np.uint64(fields[2]))


@inner
def put_entry(pairs: PairList, place: int, entry: Entry, lanes: np.uint64, gaps: Lanes) -> int:
    """Writes an entry with only these lanes, and returns the next free place. An empty entry takes none."""
    fields = pairs.entries[np.uint64(place)]
    fields[0], fields[1], fields[2] = entry.point, entry.tile, lanes
    store(pairs.gaps, (place, 0), gaps)
    return place + (lanes != 0)


def empty_list(tiles: int) -> PairList:
    room = min(TILE * tiles * (tiles + 1) // 2, MOST_ENTRIES)
    return PairList(
        np.empty((room, len(Entry._fields)), np.uint32),
        np.empty((room, TILE), np.int32),
        np.zeros(1, np.int64),
    )


def sums_fit(points: Points, unit: int) -> bool:
    """Whether a sum over all pairs stays within one word."""
    return int(points.class_counts.sum()) ** 2 * unit < 2**62
