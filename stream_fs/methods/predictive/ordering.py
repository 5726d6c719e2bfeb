"""Whether the order of rows is that of time, in which neighbours share their luck, or only a sort.

`levels[feature, row]` and `labels[row]` are in the order to be judged.
"""

from enum import Enum, auto

import numpy as np

from stream_fs.compiled import kernel
from stream_fs.table.calibration import FIRST_TIME, LAST_TIME

#: Standard deviations by which neighbours must be alike. Chance gives that once in 300,000 tests.
CLEAR = 4.5
#: A file that was sorted in parts, or put together from sorted ones, has up to this many runs for each label.
SORTED_PARTS = 12
#: An evenly spread choice of this many columns tells as much about the order as all would.
WITNESSES = 48
#: Rows may come a little out of order, so a trend is read from the means of this many stretches.
STRETCHES = 40
#: This many stretches follow the smooth drift that sorting by a numeric label gives its causes.
TREND_STRETCHES = 12
#: A listing is cut into about this many sections. Each label needs a few, to be learnt from the others.
SECTIONS, FEWEST_SECTIONS = 80, 6


class Order(Enum):
    NONE = auto()
    TIME = auto()
    #: Sorted by label, with neighbours alike within each label, as when entities are listed one by one.
    LISTED = auto()


def kind_of(levels: np.ndarray, labels: np.ndarray, trending: np.ndarray) -> Order:
    """`trending` marks the columns that only rise or only fall, as a sort's key does."""
    if _is_enumerated(levels):
        return Order.NONE
    others = levels[~trending]
    series = np.vstack([labels.astype(np.int16), others[:: len(others) // WITNESSES + 1]])
    if is_sorted(labels):
        local = series[1:][_serial_scores(_less_trend(series[1:], labels)).max(axis=0) > CLEAR]
        if not len(local):
            return Order.NONE
        return Order.TIME if _carries_on(local, np.flatnonzero(np.diff(labels))) else Order.LISTED
    alike, rough = _serial_scores(series) > CLEAR
    # A key makes whatever goes with it drift smoothly, so only rough runs of luck show time then.
    return Order.TIME if (rough if trending.any() else alike | rough).any() else Order.NONE


def is_sorted(labels: np.ndarray) -> bool:
    return bool(np.count_nonzero(np.diff(labels)) < SORTED_PARTS * np.count_nonzero(np.bincount(labels)))


def sections(labels: np.ndarray) -> np.ndarray:
    """Cuts each run of one label into sections, which stand in for the entities that it lists."""
    starts = np.flatnonzero(np.diff(labels, prepend=-1))
    lengths = np.diff(starts, append=len(labels))
    counts = np.maximum(lengths * SECTIONS // len(labels), FEWEST_SECTIONS)
    start, length, count = np.repeat([starts, lengths, counts], lengths, axis=1)
    return np.unique(
        start * SECTIONS + (np.arange(len(labels)) - start) * count // length, return_inverse=True
    )[1]


def is_trending(levels: np.ndarray) -> np.ndarray:
    """For each column, whether it keeps one direction. It may start over once, as the day of a month does."""
    stretches = min(STRETCHES, levels.shape[1])
    starts = np.arange(stretches) * levels.shape[1] // stretches
    means = np.add.reduceat(levels, starts, axis=1, dtype=np.int64) / np.diff(starts, append=levels.shape[1])
    steps = np.diff(means)
    # Starting over within a stretch takes two steps.
    turns = np.minimum((steps > 0).sum(axis=1), (steps < 0).sum(axis=1))
    moves = np.abs(np.diff(levels[:, :: levels.shape[1] // 512 + 1])).mean(axis=1)
    return (turns <= 2) & (moves < np.ptp(means, axis=1) / 10)


def are_timestamps(cells: np.ndarray) -> np.ndarray:
    """For each column of cells as they were given, whether all could be times since 1970, in any unit."""
    low, high = np.fmin.reduce(cells), np.fmax.reduce(cells)
    return np.any(
        [(low > unit * FIRST_TIME) & (high < unit * LAST_TIME) for unit in (1, 1e3, 1e6, 1e9)], axis=0
    )


def is_counter(cells: np.ndarray, stamps: np.ndarray) -> bool:
    """Whether a column gives each row the next whole number or a later one, or rises evenly with arrival."""
    with np.errstate(all="ignore"):
        steps = np.diff(cells)
        rates = steps / np.diff(stamps)
        return bool((steps > 0).all() and ((steps % 1 == 0).all() or np.ptp(rates) < 1e-3 * rates[0]))


def _is_enumerated(levels: np.ndarray) -> bool:
    """Whether the table lists most combinations of its values, as a designed experiment does."""
    combinations = 1
    for cells in levels:
        combinations *= int(np.count_nonzero(np.bincount(cells)))
        if combinations > 2 * levels.shape[1]:
            return False
    return 2 * combinations > levels.shape[1] and len(levels) > 2


def _less_trend(series: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Each series about its mean in each stretch of one label, which is all that a sort by label explains."""
    stretches = np.arange(len(labels)) * TREND_STRETCHES // len(labels)
    starts = np.flatnonzero(np.diff(labels, prepend=-1) | np.diff(stretches, prepend=-1))
    lengths = np.diff(starts, append=len(labels))
    # In finer steps, so that rounding the means leaves no runs of its own.
    finer = series.astype(np.int64) * 2**10
    return finer - np.repeat(np.add.reduceat(finer, starts, axis=1) // lengths, lengths, axis=1)


def _carries_on(series: np.ndarray, changes: np.ndarray) -> bool:
    """Whether the columns pass smoothly over each change of label. In a sorted file they jump there."""
    jumps = np.abs(series[:, changes + 1] - series[:, changes]).sum() / max(len(changes), 1)
    half = series.shape[1] // 2
    far = np.abs(series[:, :half] - series[:, half : 2 * half]).sum() / half
    return bool(jumps < far / 3)


@kernel
def _serial_scores(series: np.ndarray) -> np.ndarray:
    """For each series, how clearly neighbours are alike: at all, and beyond a smooth trend or a few steps.

    Each score is a sum over its own root of squares, which no few large terms can make large.
    """
    scores, rows = np.zeros((2, len(series))), series.shape[1]
    running = np.zeros(rows + 1, np.int64)
    for place in range(len(series)):
        for row in range(rows):
            running[row + 1] = running[row] + series[place, row]
        mean = running[rows] / rows
        for span in (1, 4, 16, 64):
            alike = alike_squares = rough = rough_squares = 0.0
            for start in range(0, rows - 4 * span + 1, 4 * span):
                a = running[start + span] - running[start] - span * mean
                b = running[start + 2 * span] - running[start + span] - span * mean
                c = running[start + 3 * span] - running[start + 2 * span] - span * mean
                d = running[start + 4 * span] - running[start + 3 * span] - span * mean
                product, contrast = (a + c) * (b + d), (a - c) * (b - d)
                alike, alike_squares = alike + product, alike_squares + product * product
                rough, rough_squares = rough + contrast, rough_squares + contrast * contrast
            scores[0, place] = max(scores[0, place], alike / np.sqrt(alike_squares + 1e-9))
            scores[1, place] = max(scores[1, place], rough / np.sqrt(rough_squares + 1e-9))
    return scores
