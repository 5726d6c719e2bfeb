"""What is kept of a column in a block of rows: a few shares and moments, and no cell."""

import numpy as np

from stream_fs.alerts.wording import figure, percent
from stream_fs.compiled import inner, kernel

#: The statistics of any column: the share of missing cells, and that of cells which equal the last.
MISSING, REPEATS = range(2)
#: Then come a number's mean and the logarithm of its standard deviation, or else each category's share.
VALUES, LEVEL, SPREAD = 2, 2, 3
#: The commonest categories each have a share of their own, and all others have one between them.
CATEGORIES = 8
_ORDINALS = "", "second ", "third ", "fourth ", "fifth ", "sixth ", "seventh ", "eighth "
#: A block with fewer cells says nothing of their values, and could give one away.
FEWEST_CELLS = 8
#: One cell in so many is cut back at each end of a block, so that an outlier is no shift.
OUTLIERS = 50
# Text is held beyond this size, so among numbers it counts as missing, as it does for the methods.
_LARGEST = 1e38
_STIR = np.uint64(0x9E3779B97F4A7C15)


def are_missing(cells: np.ndarray, numeric: bool) -> np.ndarray:
    return ~(np.abs(cells) < _LARGEST) if numeric else np.isnan(cells)


def commonest(cells: np.ndarray) -> np.ndarray:
    """The marks of the commonest values, the commonest first."""
    marks, counts = np.unique(marks_of(cells[~np.isnan(cells)]), return_counts=True)
    return marks[np.argsort(-counts, kind="stable")[:CATEGORIES]]


def marks_of(cells: np.ndarray) -> np.ndarray:
    """Sixteen bits of each cell's hash: enough to tell a few categories apart, and too few to name one."""
    return ((cells + 0.0).view(np.uint64) * _STIR >> np.uint64(48)).astype(np.int64)


def summaries(blocks: np.ndarray, categories: np.ndarray | None) -> np.ndarray:
    """By block and statistic, of cells by block and row. A numeric column has no `categories`."""
    blocks = np.ascontiguousarray(blocks)
    return _of_numbers(blocks) if categories is None else _of_categories(blocks, marks_of(blocks), categories)


@kernel
def _of_categories(blocks: np.ndarray, marks: np.ndarray, categories: np.ndarray) -> np.ndarray:
    entries = np.zeros((len(blocks), VALUES + len(categories) + 1))
    for block in range(len(blocks)):
        entry, count = entries[block], 0
        for row in range(blocks.shape[1]):
            if not np.isnan(blocks[block, row]):
                place = 0
                while place < len(categories) and categories[place] != marks[block, row]:
                    place += 1
                entry[VALUES + place] += 1
                count += 1
        for statistic in range(VALUES, len(entry)):
            entry[statistic] = entry[statistic] / count if count >= FEWEST_CELLS else np.nan
        _count_gaps(blocks[block], np.inf, entry)
    return entries


@kernel
def _of_numbers(blocks: np.ndarray) -> np.ndarray:
    entries, scratch = np.zeros((len(blocks), SPREAD + 1)), np.zeros(blocks.shape[1] // OUTLIERS + 1)
    for block in range(len(blocks)):
        cells, entry = blocks[block], entries[block]
        count = _count_gaps(cells, _LARGEST, entry)
        entry[LEVEL] = entry[SPREAD] = np.nan
        if count < FEWEST_CELLS:
            continue
        outermost = scratch[: count // OUTLIERS + 1]
        low, high = -_last_of_highest(cells, -1.0, outermost), _last_of_highest(cells, 1.0, outermost)
        total = squares = 0.0
        for cell in cells:
            if abs(cell) < _LARGEST:
                excess = min(max(cell, low), high) - low
                total, squares = total + excess, squares + excess * excess
        entry[LEVEL] = low + total / count
        if low < high:
            entry[SPREAD] = np.log((squares - total * total / count) / (count - 1)) / 2
    return entries


@inner
def _count_gaps(cells: np.ndarray, largest: float, entry: np.ndarray) -> int:
    """Enters the shares of missing cells and of repeats, and gives the count of cells that are present."""
    count, repeats, last = 0, 0, np.nan
    for cell in cells:
        if abs(cell) < largest:
            count, repeats, last = count + 1, repeats + (cell == last), cell
    entry[MISSING] = 1 - count / len(cells)
    entry[REPEATS] = repeats / (count - 1) if count >= FEWEST_CELLS else np.nan
    return count


@inner
def _last_of_highest(cells: np.ndarray, sign: float, highest: np.ndarray) -> float:
    """Of the cells times `sign`, as many as `highest` has room for."""
    for place in range(len(highest)):
        highest[place] = -np.inf
    for cell in cells:
        place = len(highest) - 1
        if abs(cell) < _LARGEST and sign * cell > highest[place]:
            while place and sign * cell > highest[place - 1]:
                highest[place], place = highest[place - 1], place - 1
            highest[place] = sign * cell
    return highest[-1]


def described(
    subject: str,
    statistic: int,
    before: np.ndarray,
    after: np.ndarray,
    cells: np.ndarray,
    categories: np.ndarray | None,
) -> str:
    """A statistic as it is in these `cells`, and as it was. `before` and `after` hold every statistic."""
    rows, was, now = f"the newest {len(cells):,} rows", before[statistic], after[statistic]
    if statistic == MISSING:
        return f"{subject} is missing in {percent(now)} of {rows}, against {percent(was)} before"
    if statistic == REPEATS and now == 1:
        value = _number_among(cells) or "one value"
        return f"{subject} is stuck at {value} in {rows}, where {percent(1 - was)} of rows used to change it"
    if statistic == REPEATS:
        same = f"{subject} is the same from one row to the next"
        return f"{same} in {percent(now)} of {rows}, against {percent(was)} before"
    if categories is None:
        return f"{subject} averages {_moments(after)} in {rows}, against {_moments(before)} before"
    return (
        f"{subject} has {_category(statistic - VALUES, cells, categories)} in {percent(now)} of {rows}, "
        f"against {percent(was)} before"
    )


def _moments(statistics: np.ndarray) -> str:
    return f"{figure(statistics[LEVEL])} ± {figure(np.nan_to_num(np.exp(statistics[SPREAD])))}"


def _number_among(equals: np.ndarray) -> str:
    """Text is not kept, so only a number can be named, and only one that several rows share."""
    numbers = equals[~are_missing(equals, numeric=True)]
    return f"{numbers[0]:.15g}" if len(numbers) > 1 else ""


def _category(place: int, cells: np.ndarray, categories: np.ndarray) -> str:
    if place == len(categories):
        return "a new or rare value"
    if number := _number_among(cells[marks_of(cells) == categories[place]]):
        return f"the value {number}"
    return f"what was its {_ORDINALS[place]}commonest value"
