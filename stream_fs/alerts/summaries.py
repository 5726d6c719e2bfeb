"""What is kept of a column in a block of rows: a few shares and moments, and no cell."""

import numpy as np

from stream_fs.alerts.wording import figure, percent

#: The statistics of any column: the share of missing cells, and that of cells which equal the last.
MISSING, REPEATS = range(2)
#: Then come a number's mean and the logarithm of its standard deviation, or else each category's share.
LEVEL, SPREAD = VALUES, _ = 2, 3
#: The commonest categories each have a share of their own, and all others have one between them.
CATEGORIES = 8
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


def summary(cells: np.ndarray, categories: np.ndarray | None) -> list[float]:
    """The statistics of one block. A numeric column has no `categories`."""
    present = cells[~are_missing(cells, categories is None)]
    count, missing = len(present), 1 - len(present) / len(cells)
    if count < FEWEST_CELLS:
        return [missing, *[np.nan] * (3 if categories is None else len(categories) + 2)]
    repeats = np.count_nonzero(present[1:] == present[:-1]) / (count - 1)
    if categories is not None:
        counts = (marks_of(present) == categories[:, None]).sum(axis=1).tolist()
        return [missing, repeats, *(each / count for each in (*counts, count - sum(counts)))]
    present.sort()
    if cut := count // OUTLIERS:
        present[:cut], present[-cut:] = present[cut], present[-cut - 1]
    level = float(present.sum()) / count
    # The mean of equal cells need not equal them, and its error would pass for a spread.
    variance = float(np.square(present - level).sum()) / (count - 1) if present[0] < present[-1] else 0.0
    return [missing, repeats, level, float(np.log(variance)) / 2 if variance else np.nan]


def summaries(blocks: np.ndarray, categories: np.ndarray | None) -> np.ndarray:
    """By block and statistic."""
    return np.array([summary(cells, categories) for cells in blocks])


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


def _category(place: int, cells: np.ndarray, categories: np.ndarray) -> str:
    """Text is not kept, so only a number can be named."""
    if place == len(categories):
        return "a new or rare value"
    numbers = cells[(marks_of(cells) == categories[place]) & ~are_missing(cells, numeric=True)]
    if len(numbers) >= FEWEST_CELLS:
        return f"the value {numbers[0]:.15g}"
    return "one of its common values" if place else "its commonest value"
