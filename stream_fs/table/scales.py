"""How each column's cells become integers, and how a cell is found to have left its scale."""

from typing import Any, NamedTuple

import numpy as np

from stream_fs.compiled import count_bits, inner
from stream_fs.compiled.lanes import LINE, load_line, prefetch, to_bits
from stream_fs.table.cells import is_placeholder, is_text

#: Numbers are compared on a decimal grid, because in floating point 0.8 - 0.5 exceeds 0.3.
GRID = 10_000
MISSING = -1
MAX_CATEGORIES = 32_000
#: Every run of knots has room for this many, and its spare places hold infinity.
FEW_KNOTS = 2 * LINE
#: Ranks are exact up to this many distinct values, and within one part in this many beyond.
RANK_KNOTS = 1000

# Kinds of column. Methods may use only the first three.
RANKED, LINEAR, CATEGORICAL, CONSTANT, EMPTY, IDENTIFIER, TOO_MANY, IGNORED, TIME, GROUP, WEIGHT = range(11)
WHY_IGNORED = {
    CONSTANT: "constant",
    EMPTY: "empty",
    IDENTIFIER: "identifier",
    TOO_MANY: "too many categories",
    IGNORED: "declared",
    TIME: "time",
    GROUP: "group",
    WEIGHT: "weight",
}

COLUMN = np.dtype(
    [
        ("kind", np.int32),
        ("numeric", np.int32),
        ("start", np.int64),  # of its knots
        ("size", np.int32),
        ("room", np.int32),  # for knots, as a categorical column gains them
        ("low", np.float64),
        ("high", np.float64),
        ("patience", np.int64),  # cells off the scale that it still bears; below 0 it must be fitted again
        ("stray_text", np.int64),  # cells of text among its numbers
    ],
    align=True,
)
BELOW, AT, ABOVE = range(3)


class Scales(NamedTuple):
    columns: np.ndarray
    #: For each column, a sorted run of its values.
    knots: np.ndarray
    #: The grid value just below, at and just above each knot. A category's code is its AT.
    levels: np.ndarray


@inner
def count_below(values: np.ndarray, start: int, size: int, value: float) -> int:
    """A binary search without branches: cells come in no order that a processor could predict."""
    if size == 0:
        return 0
    base = start
    while size > 1:
        half = size >> 1
        base += half * (values[np.uint64(base + half - 1)] < value)
        size -= half
    return base - start + (values[base] < value)


@inner
def fence(knots: np.ndarray, size: int) -> int:
    """Pads a run of knots to whole lines, and follows it by two levels of fences. Returns the room taken.

    A fence is the last value of a line of the level below. A search then reads four cache lines,
    and waits on far fewer comparisons than a binary one.
    """
    if size <= FEW_KNOTS:
        for place in range(size, FEW_KNOTS):
            knots[place] = np.inf
        return FEW_KNOTS
    start = 0
    for _ in range(2):
        end = start + _padded(size)
        for place in range(start + size, end):
            knots[place] = np.inf
        size = (end - start) // LINE
        for line in range(size):
            knots[end + line] = knots[start + (line + 1) * LINE - 1]
        start = end
    for place in range(start + size, start + 2 * LINE):
        knots[place] = np.inf
    return start + 2 * LINE


@inner
def _padded(size: int) -> int:
    """Whole lines, with at least one place to spare, so that every search ends inside."""
    return (size | (LINE - 1)) + 1


@inner
def _count_less(knots: np.ndarray, start: int, value: float) -> int:
    return count_bits(to_bits(load_line(knots, start) < value))


@inner
def _count_below_fenced(knots: np.ndarray, start: int, size: int, value: float) -> int:
    fences = start + _padded(size)
    top = fences + _padded(_padded(size) >> 3)
    line = _count_less(knots, top, value) + _count_less(knots, top + LINE, value)
    line = line * LINE + _count_less(knots, fences + line * LINE, value)
    return line * LINE + _count_less(knots, start + line * LINE, value)


@inner
def count_knots_below(scales: Scales, position: Any, cell: float) -> int:
    column, knots = scales.columns[position], scales.knots
    if column.kind != RANKED and column.kind != CATEGORICAL:
        return 0
    if column.size <= FEW_KNOTS:
        return _count_less(knots, column.start, cell) + _count_less(knots, column.start + LINE, cell)
    if column.kind == RANKED:
        return _count_below_fenced(knots, column.start, column.size, cell)
    return count_below(knots, column.start, column.size, cell)


@inner
def fetch_knots(scales: Scales, positions: range, part: int, parts: int) -> None:
    """Asks for one part of the knots of neighbouring columns."""
    first, last = scales.columns[positions.start], scales.columns[positions.stop - 1]
    lines = min(last.start + last.room - first.start, 2 * RANK_KNOTS * len(positions)) // LINE
    for line in range(part, lines, parts):
        prefetch(scales.knots, first.start + line * LINE)
        prefetch(scales.levels, (first.start + line * LINE, 0))


@inner
def to_grid(scales: Scales, position: Any, cell: float, below: int) -> int:
    """`below` is the cell's count of knots below it."""
    column = scales.columns[position]
    if np.isnan(cell) or column.kind > CONSTANT:
        return MISSING
    if column.kind == CONSTANT:
        return 0
    if column.kind != CATEGORICAL and is_text(cell):
        return MISSING
    if column.kind == LINEAR:
        if cell <= column.low or cell >= column.high:
            return GRID * (cell > column.low)
        return int((cell / 2 - column.low / 2) / (column.high / 2 - column.low / 2) * GRID + 0.5)
    knot, previous = np.uint64(column.start + below), np.uint64(column.start + below - 1)
    if below == column.size:
        return GRID
    if scales.knots[knot] == cell:
        return scales.levels[knot, AT]
    if below == 0:
        return 0 if cell < column.low else scales.levels[knot, BELOW]
    share = (cell - scales.knots[previous]) / (scales.knots[knot] - scales.knots[previous])
    first, last = scales.levels[previous, ABOVE], scales.levels[knot, BELOW]
    # Next to an infinite knot the share is not a number.
    return first + int((last - first) * share + 0.5) if share >= 0 else last


@inner
def _learn_category(scales: Scales, position: int, cell: float) -> bool:
    column, knots, levels = scales.columns[position], scales.knots, scales.levels
    knot = column.start + count_knots_below(scales, position, cell)
    end = column.start + column.size
    if knot < end and knots[knot] == cell:
        return True
    if column.size == column.room:
        return False
    for moved in range(end, knot, -1):
        knots[moved], levels[moved, AT] = knots[moved - 1], levels[moved - 1, AT]
    knots[knot], levels[knot, AT] = cell, column.size
    column.size += 1
    return True


@inner
def notice(scales: Scales, position: int, cell: float) -> bool:
    """Shows a new cell to its column. Returns whether the column must now be fitted again."""
    column = scales.columns[position]
    if column.low <= cell <= column.high or column.kind >= IDENTIFIER:
        return False
    if np.isnan(cell):
        spent = column.kind == CONSTANT
    elif column.kind == CATEGORICAL:
        spent = column.patience < 0 or not _learn_category(scales, position, cell)
    elif column.kind >= CONSTANT:
        spent = True
    elif is_placeholder(cell):
        spent = False
    else:
        # The first text among numbers may show that they were codes all along.
        spent = is_text(cell) and column.stray_text == 0
        column.patience -= 1
    if spent:
        column.patience = -1
    return column.patience < 0
