"""Which columns are held in full, where methods see them; which sparsely; and which have left.

A column stays while a row names it, if only as null. So a file's or a frame's columns are always full.
"""

from math import log, sqrt
from typing import NamedTuple

import numpy as np

from stream_fs.compiled import kernel
from stream_fs.errors import EventError
from stream_fs.table.cells import are_unnamed, is_unnamed
from stream_fs.table.sparse import Entries

#: A table within both of these is held in full, however few of its cells are named.
FEW_COLUMNS, FEW_CELLS = 128, 2**23
#: In a larger one, a column is full once one row in this many names it, and until half as many do.
COMMON = 32
#: Fewer cells than this tell nothing, unless they are as many as one in this many rows.
FEWEST_CELLS = 4
#: The unnamed cells that a table may gain at once, unless it already has more cells than that.
LONGEST_LEAP = 2**25
#: A rare column's cells are set against the label in this many runs of values.
_BINS = 4


def is_small(rows: int, columns: int) -> bool:
    return columns <= FEW_COLUMNS and rows * columns <= FEW_CELLS


def longest_leap(cells: int) -> int:
    """A table that can at most double is one whose memory can be set aside beforehand."""
    return max(cells, LONGEST_LEAP)


def too_long_a_leap(cure: str) -> EventError:
    return EventError(
        f"the table would gain over {LONGEST_LEAP:,} cells at once that no row names, "
        f"and more than it has; {cure}"
    )


class Layout(NamedTuple):
    #: The positions of the columns that stay full.
    kept: np.ndarray
    #: The cells of those that become full, and of the sparse ones, by slot.
    arriving: Entries
    sparse: Entries


class Survey(NamedTuple):
    """A table as it is laid out now."""

    names: list[str]
    cells: np.ndarray
    label_codes: np.ndarray
    #: Of every row, the parked ones too.
    slots: np.ndarray
    sparse: Entries

    def named(self, enough: int = 1) -> np.ndarray:
        """For each full column, how many rows name it, if that is fewer than `enough`."""
        return _count_named(self.cells, self.slots, len(self.names), enough)

    def room(self) -> int:
        """How many full columns it may gain at once."""
        return longest_leap(len(self.names) * len(self.slots)) // max(1, len(self.slots))

    def layout(self, pinned: set[str], most_columns: int, *, wholly: bool) -> Layout:
        """`wholly` asks for every column in full, if there is room."""
        rows, sparse = len(self.slots), self.sparse
        common = max(-(-rows // COMMON), min(FEWEST_CELLS, rows // FEWEST_CELLS), 1)
        named = self.named(common)
        if not sparse.names and (named >= common).all():
            return Layout(np.arange(len(self.names)), sparse, sparse)
        width = int(np.count_nonzero(named)) + len(sparse.names)
        has_room = width <= most_columns and len(sparse.names) <= self.room()
        if has_room and (wholly or is_small(rows, width)):
            common = 1
        rare = (named == 0 if wholly else 2 * named < common).nonzero()[0]
        doubted = np.array(
            [position for position in rare.tolist() if self.names[position] not in pinned], int
        )
        entries = self._entries(doubted).followed_by(sparse)
        counts = entries.counts()
        is_full = counts >= common
        if common > 1:
            is_full |= _are_telling(entries, self.label_codes)
        stays = np.ones(len(self.names), np.bool_)
        stays[doubted] = is_full[: len(doubted)]

        # Where there is no room for all, the commonest come first.
        is_new, is_pinned = np.arange(len(counts)) >= len(doubted), entries.among(pinned)
        room = min(most_columns - stays.sum(), self.room())
        waiting = (is_full & is_new).nonzero()[0]
        is_full[waiting[(-counts[waiting]).argsort(kind="stable")][max(room, 0) :]] = False
        is_full |= is_pinned
        return Layout(stays.nonzero()[0], entries.of(is_full & is_new), entries.of(~is_full & (counts > 0)))

    def _entries(self, positions: np.ndarray) -> Entries:
        cells = self.cells[np.ix_(self.slots, positions)].T
        columns, rows = (~are_unnamed(cells)).nonzero()
        names = [self.names[position] for position in positions.tolist()]
        return Entries(names, self.slots[rows], columns.astype(np.int32), cells[columns, rows])


@kernel
def _count_named(cells: np.ndarray, slots: np.ndarray, width: int, enough: int) -> np.ndarray:
    named = np.zeros(width, np.int64)
    for seen, slot in enumerate(slots):
        for position in range(width):
            named[position] += not is_unnamed(cells[slot, position])
        if seen % enough == enough - 1 and (width == 0 or named.min() >= enough):
            break
    return named


def _are_telling(entries: Entries, label_codes: np.ndarray) -> np.ndarray:
    """Whether the rows in which a column has a cell, or a like one, have other labels than chance explains.

    The bar allows for the number of columns, so those that pass it are no biased choice of noise.
    """
    width, labels = len(entries.names), label_codes[entries.rows].astype(np.int64)
    enough = entries.counts() >= FEWEST_CELLS
    taken = (enough[entries.columns] & (labels >= 0) & ~np.isnan(entries.cells)).nonzero()[0]
    if not len(taken):
        return np.zeros(width, np.bool_)
    taken = taken[np.lexsort((entries.cells[taken], entries.columns[taken]))]
    columns, cells, labels = entries.columns[taken].astype(np.int64), entries.cells[taken], labels[taken]
    sizes = np.bincount(columns, minlength=width)
    is_first = np.concatenate(([True], (columns[1:] != columns[:-1]) | (cells[1:] != cells[:-1])))
    ranks = np.maximum.accumulate(np.arange(len(taken)) * is_first) - (sizes.cumsum() - sizes)[columns]
    bins = columns * _BINS + ranks * _BINS // sizes[columns]

    class_counts = np.bincount(label_codes[label_codes >= 0])
    in_bin = np.bincount(bins, minlength=width * _BINS)
    keys, seen = np.unique(bins * len(class_counts) + labels, return_counts=True)
    bins, labels = np.divmod(keys, len(class_counts))
    expected = in_bin[bins] * class_counts[labels] / class_counts.sum()
    ratio = np.bincount(bins // _BINS, 2 * seen * np.log(seen / expected), width)
    freedom = np.count_nonzero(in_bin.reshape(width, _BINS), axis=1) * (np.count_nonzero(class_counts) - 1)
    # Laurent and Massart's bound, which a chi-square passes in fewer than one of exp(surprise) tries.
    surprise = log(1 + np.count_nonzero(enough))
    return (ratio - freedom - 2 * sqrt(surprise) * np.sqrt(freedom) - 2 * surprise).round(4) > 0
