"""Puts many rows on the grid at once."""

import numpy as np

from stream_fs.compiled import inner, kernel
from stream_fs.compiled.lanes import LINE, prefetch
from stream_fs.table.rows import Lookup
from stream_fs.table.scales import Scales, count_knots_below, fetch_knots, to_grid

# Columns that are put on the grid together.
_GROUP = 2 * LINE
# Reading knots in order takes less time than the misses of this many searches.
_SLOTS_TO_FETCH = 32


@inner
def put_on_grid(
    cells: np.ndarray, scales: Scales, slots: np.ndarray, grid: np.ndarray, rows: np.ndarray
) -> None:
    """Writes each slot's cells into its row of the grid."""
    # A few columns at a time, so that their knots stay in the cache while the next ones' are fetched.
    width, many = len(scales.columns), len(slots) >= _SLOTS_TO_FETCH
    if many and width:
        fetch_knots(scales, range(min(_GROUP, width)), 0, 1)
    for first in range(0, width, _GROUP):
        last = min(first + _GROUP, width)
        for part, slot in enumerate(slots):
            row = np.uint64(rows[part])
            if many and last < width:
                prefetch(cells, (slot, last))
                prefetch(cells, (slot, last + LINE))
                fetch_knots(scales, range(last, min(last + _GROUP, width)), part, len(slots))
            given, positions = cells[slot], range(np.uint64(first), np.uint64(last))
            # In a loop of their own, the searches overlap, and take half the time.
            for position in positions:
                grid[row, position] = count_knots_below(scales, position, given[position])
            for position in positions:
                grid[row, position] = to_grid(scales, position, given[position], grid[row, position])


@kernel
def fill_afresh(cells: np.ndarray, scales: Scales, slots: np.ndarray, grid: np.ndarray) -> None:
    put_on_grid(cells, scales, slots, grid, np.arange(len(slots)))


@kernel
def fill_through_cache(
    cells: np.ndarray, scales: Scales, slots: np.ndarray, grid: np.ndarray, lookup: Lookup
) -> None:
    stale, count = np.empty_like(slots), 0
    for slot in slots:
        stale[count] = slot
        count += not lookup.on_grid[slot]
        lookup.on_grid[slot] = True
    put_on_grid(cells, scales, stale[:count], lookup.grid, stale[:count])
    for row, slot in enumerate(slots):
        for position in range(grid.shape[1]):
            grid[np.uint64(row), position] = lookup.grid[np.uint64(slot), position]
