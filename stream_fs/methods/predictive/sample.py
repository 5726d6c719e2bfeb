"""The bounded set of labelled rows that a review looks at."""

from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from stream_fs.compiled import kernel
from stream_fs.methods.predictive.interpolation import interpolated

if TYPE_CHECKING:
    from stream_fs.table.table import Table

#: A sample holds all rows up to the first number, and never many more than the second.
SAMPLE_ROWS = (2048, 8192)
#: Numbers are compared in this many steps of the scale.
STEPS = 100
#: A rare label gives the sample this many rows, if it has them, whatever its share.
RARE_LABEL_ROWS = 1024
#: A label with this share of the rows gives fewer than its share, as more of them would teach little.
DOMINANT = 0.9
#: Of rows that are copies of each other, one in this many is kept.
COPIES = 16
#: The heaviest rows, past this share of all weight, count alike. Else one outlier would leave no others.
CERTAIN_WEIGHT = 0.9


class Sample(NamedTuple):
    """Rows sorted by label, in the form that the kernels take. Features count from 0 within it."""

    columns: np.ndarray
    numeric: np.ndarray
    levels: np.ndarray
    sizes: np.ndarray
    gappy: np.ndarray
    bounds: np.ndarray
    #: Where the rows lie in the table, their hashes, and their cells on its finer grid.
    slots: np.ndarray
    hashes: np.ndarray
    grid: np.ndarray
    #: How many rows were left out as made up.
    made_up: int = 0

    @property
    def classes(self) -> np.ndarray:
        """Each row's label, counted from 0 within the sample."""
        return np.repeat(np.arange(self.labels), np.diff(self.bounds))

    @property
    def rows(self) -> int:
        return int(self.bounds[-1])

    @property
    def labels(self) -> int:
        return len(self.bounds) - 1


def evidence(table: Table) -> np.ndarray:
    """The labelled slots to learn from, by their weight. While the window slides, their newer half."""
    slots = _by_weight(table, np.flatnonzero(table.label_codes >= 0))
    if not table.is_sliding:
        return slots
    times = table.times(slots)
    newer = slots[times >= np.partition(times, len(slots) // 2)[len(slots) // 2]]
    labels = table.label_codes[newer]
    return newer if labels.min() < labels.max() else slots


def _by_weight(table: Table, slots: np.ndarray) -> np.ndarray:
    """Keeps each row with a chance in proportion to its weight: about as many as they are worth."""
    weights = table.weights(slots)
    if weights is None or not weights.any():
        return slots
    ordered = np.sort(weights / weights.max())
    certain = ordered[ordered.cumsum().searchsorted(CERTAIN_WEIGHT * ordered.sum())] * weights.max()
    # The hash's own high bits decide the sample, so they are stirred first.
    draws = (table.row_hashes[slots] * np.uint64(0x9E3779B97F4A7C15) >> np.uint64(11)) / 2**53
    return slots[draws * certain < weights]


def draw(
    table: Table, slots: np.ndarray, limit: int, columns: np.ndarray, *, all_real: bool = False
) -> Sample:
    """About `limit` of the labelled `slots`, stratified by label, and without copied or made-up rows."""
    drawn, labels, hashes = slots, table.label_codes[slots], table.row_hashes[slots]
    if len(slots) > limit:
        counts = np.bincount(labels)
        floor = min(RARE_LABEL_ROWS, limit / 3 / np.count_nonzero(counts))
        # Falling a little short of the limit saves a whole vector of each bitmap.
        shares = np.maximum(0.96 * limit / len(slots), floor / np.maximum(counts, 1))
        shares[counts > DOMINANT * len(slots)] *= 0.7
        chosen = np.flatnonzero(hashes >> np.uint64(32) < (shares * 2**32).astype(np.uint64)[labels])
        drawn, labels, hashes = slots[chosen], labels[chosen], hashes[chosen]
    drawn = drawn[np.argsort(labels.astype(np.uint64) << np.uint64(48) | hashes & np.uint64(2**48 - 1))]
    if (quantities := table.quantities(drawn)) is not None:
        drawn = drawn[np.argsort(quantities, kind="stable")]
    real = drawn if all_real else drawn[~interpolated(table, drawn, slots, columns)]
    drawn, made_up = real, len(drawn) - len(real)
    grid = table.grid(drawn)
    sample = sample_of(table, drawn, grid, columns)
    kept = _without_copies(grid, table.label_codes[drawn], sample.levels, columns)
    sample = sample if kept is None else sample_of(table, drawn[kept], grid[kept], columns)
    return sample._replace(made_up=made_up)


def glimpse(table: Table, size: int, columns: np.ndarray) -> Sample:
    """About `size` rows of the evidence, drawn as cheaply as can be."""
    sliding = table.is_sliding
    share = min(size * (1 + sliding) / table.labelled, 1.0)
    slots = _glimpse_slots(table.row_hashes, table.label_codes, table.stamps, int(share * 2**32), sliding)
    return sample_of(table, slots, table.grid(slots), columns)


@kernel
def _glimpse_slots(
    hashes: np.ndarray, labels: np.ndarray, stamps: np.ndarray, cut: int, newer_only: bool
) -> np.ndarray:
    """The labelled slots with a hash below the cut, by label."""
    found, count = np.empty(len(hashes), np.int64), 0
    for slot in range(len(hashes)):
        found[count] = slot
        count += (np.int64(hashes[slot] >> np.uint64(32)) < cut) & (labels[slot] >= 0)
    # The mean stamp stands in for the median, which would take longer to find than all the rest.
    oldest = highest = 0
    for slot in found[:count]:
        oldest, highest = oldest + stamps[slot], max(highest, labels[slot])
    oldest = oldest // count if newer_only else -1
    places = np.zeros(highest + 2, np.int64)
    for slot in found[:count]:
        places[labels[slot] + 1] += stamps[slot] >= oldest
    for label in range(highest + 1):
        places[label + 1] += places[label]
    slots = np.empty(places[-1], np.int64)
    for slot in found[:count]:
        if stamps[slot] >= oldest:
            slots[places[labels[slot]]] = slot
            places[labels[slot]] += 1
    return slots


def sample_of(table: Table, slots: np.ndarray, grid: np.ndarray, columns: np.ndarray) -> Sample:
    """Of all these slots, which must be sorted by label. `grid` is the table's, for them."""
    counts = np.bincount(table.label_codes[slots])
    bounds = np.concatenate(([0], counts[counts > 0].cumsum()))
    numeric = table.numeric[columns]
    levels, sizes, gappy = _to_levels(grid, columns, numeric)
    return Sample(columns, numeric, levels, sizes, gappy, bounds, slots, table.row_hashes[slots], grid)


@kernel
def _to_levels(
    grid: np.ndarray, columns: np.ndarray, numeric: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each feature's levels, its highest level, and whether any of its cells is missing."""
    rows = len(grid)
    levels = np.empty((len(columns), rows), np.int16)
    sizes, gappy = np.empty(len(columns), np.int64), np.empty(len(columns), np.bool_)
    for block in range(0, rows, 32):
        for feature in range(len(columns)):
            column = np.uint64(columns[feature])
            for row in range(block, min(block + 32, rows)):
                levels[feature, np.uint64(row)] = grid[np.uint64(row), column]
    renamed = np.empty(2**15 + 1, np.int16)
    for feature in range(len(columns)):
        cells = levels[feature]
        lowest = highest = np.int16(0)
        for row in range(rows):
            lowest, highest = min(lowest, cells[row]), max(highest, cells[row])
        gappy[feature], sizes[feature] = lowest < 0, STEPS + 1
        if numeric[feature]:
            for row in range(rows):
                cells[row] = np.uint16(cells[row] + 10_000 // STEPS) // np.uint16(10_000 // STEPS)
            continue
        # Categories are numbered as they appear, so that the table's own codes decide nothing.
        for code in range(highest + 2):
            renamed[code] = -1
        renamed[0] = size = 0
        for row in range(rows):
            place = np.uint64(cells[row] + 1)
            if renamed[place] < 0:
                size += 1
                renamed[place] = size
            cells[row] = renamed[place]
        sizes[feature] = size
    return levels, sizes, gappy


@kernel
def _fingerprints(grid: np.ndarray, columns: np.ndarray) -> np.ndarray:
    weights = np.empty(grid.shape[1], np.uint64)
    for column in range(len(weights)):
        weights[column] = 0
    weight = np.uint64(1)
    for column in columns:
        weight = (weight ^ weight >> np.uint64(29)) * np.uint64(0x9E3779B97F4A7C15)
        weights[column] = weight
    prints = np.empty(len(grid), np.uint64)
    for row in range(len(grid)):
        mixed = np.uint64(0)
        for column in range(len(weights)):
            mixed += np.uint64(np.uint16(grid[row, column])) * weights[column]
        prints[row] = mixed
    return prints


def _without_copies(
    grid: np.ndarray, labels: np.ndarray, levels: np.ndarray, columns: np.ndarray
) -> np.ndarray | None:
    """The rows left once copies are thinned out, or None to keep all.

    A copy would vote for its original and so reward any feature. But where the features allow few
    different rows, or identical rows often differ in label, each one is evidence of its own.
    """
    prints = _fingerprints(grid, columns)
    ordered = np.sort(prints)
    repeats = ordered[1:] == ordered[:-1]
    if not repeats.any():
        return None
    order = np.argsort(prints + labels.astype(np.uint64), kind="stable")
    copies = repeats & (np.diff(labels[order]) == 0)
    starts = np.flatnonzero(np.concatenate(([True], ~copies)))
    sizes = np.diff(starts, append=len(order))
    disputed = np.count_nonzero(repeats & ~copies) > 0.1 * np.count_nonzero(repeats[1:] & ~repeats[:-1]) + 2
    step = COPIES
    if disputed or _is_crowded(levels):
        # Even so, it is not by chance that many different rows all come an even number of times.
        step = int(np.gcd.reduce(sizes)) if len(sizes) >= 32 else 1
    places = np.arange(len(order)) - np.repeat(starts, sizes)
    return np.sort(order[places % step == 0]) if step > 1 else None


def _is_crowded(levels: np.ndarray) -> bool:
    """Whether a typical row would have a double by chance, were the features independent."""
    room = np.log(levels.shape[1])
    for cells in levels:
        shares = np.bincount(cells) / len(cells)
        room += shares @ np.log(shares + (shares == 0))
        if room < 0:
            return False
    return True
