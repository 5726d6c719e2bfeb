"""Whether a column of distinct integers numbers the rows, or says something about them."""

import numpy as np

from stream_fs.table.integers import step_between

#: Deletes leave gaps, so row numbers may span this many times their count.
_MOST_SPAN = 1.5
#: Among fewer rows, integers with gaps are as likely to be grades.
_FEWEST_WITH_GAPS = 32
#: Row numbers take this share of their steps in one direction, even in a file that was then sorted by label.
_STEPS_ONE_WAY = 0.8
#: Or, if rows overtake each other, as with late labels, their rank correlation with arrival is this high.
_CORRELATION = 0.85


def numbers_the_rows(cells: np.ndarray) -> bool:
    """`cells` are distinct integers or missing, in the order in which their rows arrived."""
    cells = cells[~np.isnan(cells)]
    order = cells.argsort()
    return _are_consecutive(cells[order]) and _follow_arrival(cells, order)


def _are_consecutive(ordered: np.ndarray) -> bool:
    rows, step = len(ordered), step_between(ordered[len(ordered) // 2])
    if step > 1:  # The cells of long integers leap now and then.
        return bool(np.median(np.diff(ordered)) <= step)
    return bool(ordered[-1] - ordered[0] < (_MOST_SPAN if rows >= _FEWEST_WITH_GAPS else 1) * rows)


def _follow_arrival(cells: np.ndarray, order: np.ndarray) -> bool:
    rows, rising = len(cells), np.count_nonzero(cells[1:] > cells[:-1])
    if max(rising, rows - 1 - rising) >= _STEPS_ONE_WAY * (rows - 1):
        return True
    # Spearman's, summed in Python's integers so that it is the same on any machine.
    squares = sum(np.square(order - np.arange(rows)).tolist())
    return abs(1 - 6 * squares / (rows**3 - rows)) >= _CORRELATION
