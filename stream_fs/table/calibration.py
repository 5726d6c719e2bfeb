"""Fits each column's type and scale to the rows that the table holds now."""

from collections.abc import Sequence
from itertools import batched, chain

import numpy as np

from stream_fs.compiled import Record, in_threads, inner, kernel, usable_cores
from stream_fs.compiled.lanes import LINE, aligned_zeros
from stream_fs.messages.cells import EXACT_INTEGERS, INTEGERS_OF_64_BITS, LONG
from stream_fs.messages.settings import RECORD_TIME, ColumnSettings, Settings
from stream_fs.table import scales as kinds
from stream_fs.table.blurring import SHARED, beside
from stream_fs.table.cells import is_placeholder, is_text
from stream_fs.table.identifiers import numbers_the_rows
from stream_fs.table.scales import (
    ABOVE,
    AT,
    BELOW,
    COLUMN,
    FEW_KNOTS,
    GRID,
    MAX_CATEGORIES,
    RANK_KNOTS,
    Scales,
    fence,
)

#: Text among this few distinct numbers makes them codes, as in 2, 3, 4, "5more".
FEW_CODES = 20
#: A column is fitted again once one row in this many has brought a value off its scale.
OFF_SCALE_SHARE = 8
FEWEST_IDENTIFIED = 8
#: Seconds from 1973 to 2100.
FIRST_TIME, LAST_TIME = 1e8, 4.1e9
_LONGEST_INTEGER = float(INTEGERS_OF_64_BITS.stop)
#: Each thread sorts a copy of about this many cells at a time.
_SORTED_CELLS = 2**21
_MOST_THREADS = 4

# From _IGNORE on, in the order of the kinds that they give.
_INFERRED, _KEPT, _NUMERIC, _CATEGORICAL, _IGNORE, _TIME, _GROUP, _WEIGHT = range(8)
_DECLARED = {
    None: _INFERRED,
    "numeric": _NUMERIC,
    "categorical": _CATEGORICAL,
    "ignore": _IGNORE,
    "time": _TIME,
    "group": _GROUP,
    "weight": _WEIGHT,
}
_BY_RANGE, _BY_RANK, _BY_BLURRED_RANK = range(3)
_UNDECLARED = ColumnSettings()


def no_scales(width: int = 0) -> Scales:
    """Of columns that are yet to be fitted."""
    columns = np.zeros(width, COLUMN)
    columns["kind"], columns["patience"] = kinds.EMPTY, -1
    return Scales(columns, np.zeros(0), np.zeros((0, 3), np.int16))


def calibrate(
    scales: Scales,
    cells: np.ndarray,
    slots: np.ndarray,
    stamps: np.ndarray,
    positions: np.ndarray,
    names: Sequence[str],
    settings: Settings,
) -> Scales:
    """New scales, in which the columns at `positions` are fitted to the rows in `slots`."""
    declared = np.zeros(len(names), np.int64)
    ranges = np.full((len(names), 2), np.nan)
    any_declared = (
        settings.columns or settings.keep or settings.ignore or settings.roles or RECORD_TIME in names
    )
    for position in positions.tolist() if any_declared else ():
        name = names[position]
        declared[position] = _DECLARED[settings.column_type(name)] or _KEPT * (name in (settings.keep or ()))
        ranges[position] = settings.columns.get(name, _UNDECLARED).range or np.nan
    scale = _BY_RANGE if settings.scale != "rank" else _BY_RANK if settings.is_published else _BY_BLURRED_RANK
    scales = _fitted(scales, cells, slots, positions, declared, ranges, scale)

    # Sorted cells show only that integers are distinct. Whether they number the rows takes their order.
    fitted = scales.columns[positions]
    doubted = positions[(fitted["kind"] == kinds.IDENTIFIER) & (fitted["numeric"] != 0)]
    arrival = slots[stamps[slots].argsort()] if len(doubted) else slots
    features = doubted[[not numbers_the_rows(cells[arrival, position]) for position in doubted]]
    declared[features] = _KEPT
    return _fitted(scales, cells, slots, features, declared, ranges, scale) if len(features) else scales


def _fitted(
    scales: Scales,
    cells: np.ndarray,
    slots: np.ndarray,
    positions: np.ndarray,
    declared: np.ndarray,
    ranges: np.ndarray,
    scale: int,
) -> Scales:
    columns = scales.columns.copy()
    step = min(len(positions), max(2, _SORTED_CELLS // max(1, len(slots))))
    threads = min(usable_cores(), _MOST_THREADS, -(-len(positions) // step))
    # Allocated here, as the memory that a thread frees may never go back to the system.
    scratch = np.empty((threads, step + 1, len(slots)))

    def fit(first: int) -> tuple[np.ndarray, np.ndarray]:
        own, some = scratch[first // step % threads], positions[first : first + step]
        values = own[: len(some)]
        _transpose(cells, slots, some, values)
        values.sort(axis=1)
        return _fit(columns, some, values, own[step].view(np.int64), declared, ranges, scale)

    # In rounds, between which Ctrl-C is seen.
    rounds = (
        in_threads(fit, firsts, threads)
        for firsts in batched(range(0, len(positions), step), threads, strict=False)
    )
    knot_runs, level_runs = zip(*chain.from_iterable(rounds), strict=True)
    size = int(columns["room"].sum())
    new = Scales(columns, aligned_zeros((size,), np.float64), np.empty((size, 3), np.int16))
    _lay_out(new, positions, scales, np.concatenate(knot_runs), np.concatenate(level_runs))
    return new


@kernel
def _lay_out(
    scales: Scales, fitted: np.ndarray, old: Scales, new_knots: np.ndarray, new_levels: np.ndarray
) -> None:
    """Lays each column's run of knots after the last: the next new run if it was fitted, else its old one."""
    columns, knots, levels = scales
    end = new_start = taken = 0
    for position, column in enumerate(columns):
        from_knots, from_levels, start = old.knots, old.levels, column.start
        if taken < len(fitted) and fitted[taken] == position:
            from_knots, from_levels, start = new_knots, new_levels, new_start
            new_start, taken = new_start + column.room, taken + 1
        for place in range(column.room):
            knots[end + place] = from_knots[start + place]
            for level in range(3):
                levels[end + place, level] = from_levels[start + place, level]
        column.start, end = end, end + column.room


@kernel
def _transpose(cells: np.ndarray, slots: np.ndarray, positions: np.ndarray, values: np.ndarray) -> None:
    for first in range(0, len(slots), 64):
        for place in range(len(positions)):
            for row in range(first, min(first + 64, len(slots))):
                values[place, row] = cells[slots[row], positions[place]]


@kernel
def _fit(
    columns: np.ndarray,
    positions: np.ndarray,
    values: np.ndarray,
    counts: np.ndarray,
    declared: np.ndarray,
    ranges: np.ndarray,
    scale: int,
) -> tuple[np.ndarray, np.ndarray]:
    """Overwrites the sorted `values`. `counts` is scratch, with a place for each row."""
    rows = values.shape[1]
    most = len(positions) * min(2 * rows + 5 * LINE, MAX_CATEGORIES)
    knots, levels = np.empty(most), np.empty((most, 3), np.int16)
    used = 0
    for place, position in enumerate(positions):
        column = columns[position]
        column.size, column.room, column.stray_text = 0, 0, 0
        column.low, column.high, column.patience = np.inf, -np.inf, rows // OFF_SCALE_SHARE
        distinct = values[place]
        size = _count_distinct(distinct, counts)
        column.kind = _classify(column, distinct[:size], counts[:size], rows, declared[position])
        if column.kind == kinds.CATEGORICAL:
            _fit_categories(column, distinct[:size], knots[used:], levels[used:])
        elif column.kind == kinds.RANKED:
            size = _drop_text(distinct[:size], counts)
            if not np.isnan(ranges[position, 0]):
                column.kind, column.low, column.high = kinds.LINEAR, ranges[position, 0], ranges[position, 1]
                column.patience = 2**62
            elif scale != _BY_RANGE:
                _fit_ranks(
                    column,
                    distinct[:size],
                    counts[:size],
                    knots[used:],
                    levels[used:],
                    scale == _BY_BLURRED_RANK,
                )
            else:
                _fit_range(column, distinct[:size])
            if column.low >= column.high or (size == 1 and column.kind == kinds.RANKED):
                column.patience = 0
        pad_knots(column, knots[used:], levels[used:])
        used += column.room
    return knots[:used].copy(), levels[:used].copy()


@inner
def _count_distinct(ordered: np.ndarray, counts: np.ndarray) -> int:
    """Moves the distinct values to the front."""
    size = start = 0
    for row in range(len(ordered)):
        if np.isnan(ordered[row]):
            break
        if row + 1 == len(ordered) or ordered[row + 1] != ordered[row]:
            ordered[size], counts[size] = ordered[row], row + 1 - start
            size, start = size + 1, row + 1
    return size


@inner
def _classify(column: Record, distinct: np.ndarray, counts: np.ndarray, rows: int, declared: int) -> int:
    """The column's kind, with RANKED standing for any numeric one."""
    numbers = distinct_numbers = keys = words = placeholders = 0
    for place, value in enumerate(distinct):
        if not is_text(value):
            numbers, distinct_numbers = numbers + counts[place], distinct_numbers + 1
            keys += counts[place] * _is_key(value)
        elif is_placeholder(value):
            placeholders += counts[place]
        else:
            words += counts[place]
    looks_numeric = words == 0 or (words < numbers and distinct_numbers > FEW_CODES)
    # Long integers that repeat name things, as they would if they were text.
    looks_numeric &= not (2 * keys > numbers >= 2 * distinct_numbers and len(distinct) < MAX_CATEGORIES)
    numeric = declared == _NUMERIC or (
        declared != _CATEGORICAL and looks_numeric and numbers >= (placeholders > 0)
    )
    column.numeric, column.stray_text = numeric, words * numeric

    if declared >= _IGNORE:
        return kinds.IGNORED + declared - _IGNORE
    if len(distinct) == 0:
        return kinds.EMPTY
    if len(distinct) == 1 and counts[0] == rows:
        column.low = column.high = distinct[0]
        return kinds.CONSTANT
    present = numbers + words + placeholders
    names_rows = _may_number_rows(distinct, present) if numeric else len(distinct) >= 0.95 * present
    if names_rows and declared == _INFERRED and present >= FEWEST_IDENTIFIED:
        return kinds.IDENTIFIER
    if numeric:
        return kinds.RANKED
    return kinds.CATEGORICAL if len(distinct) < MAX_CATEGORIES else kinds.TOO_MANY


@inner
def _is_key(value: float) -> bool:
    """Whether it is a long integer, and no time in microseconds or nanoseconds."""
    is_time = FIRST_TIME < value / 1e6 < LAST_TIME or FIRST_TIME < value / 1e9 < LAST_TIME
    return LONG <= abs(value) <= _LONGEST_INTEGER and not is_time


@inner
def _may_number_rows(distinct: np.ndarray, rows: int) -> bool:
    """Whether they are distinct integers that lie close together. `identifiers` has the last word."""
    low, high = distinct[0], distinct[-1]
    are_long = low * high > 0 and EXACT_INTEGERS < abs(low) <= _LONGEST_INTEGER
    if len(distinct) < rows or not (high - low < 2 * rows or are_long):
        return False
    for value in distinct:  # noqa: SIM110
        if value != np.floor(value):
            return False
    return True


@inner
def _drop_text(distinct: np.ndarray, counts: np.ndarray) -> int:
    size = 0
    for place, value in enumerate(distinct):
        if not is_text(value):
            distinct[size], counts[size] = value, counts[place]
            size += 1
    return size


@inner
def _fit_categories(column: Record, distinct: np.ndarray, knots: np.ndarray, levels: np.ndarray) -> None:
    column.size, column.room = len(distinct), min(2 * len(distinct) + FEW_KNOTS, MAX_CATEGORIES)
    for code in range(column.size):
        knots[code] = distinct[code]
        levels[code, BELOW] = levels[code, AT] = levels[code, ABOVE] = code


@inner
def _fit_ranks(
    column: Record,
    distinct: np.ndarray,
    counts: np.ndarray,
    knots: np.ndarray,
    levels: np.ndarray,
    blurs: bool,
) -> None:
    total = 0
    for count in counts:
        total += count
    size = below = next_knot = 0
    step = 1 if len(distinct) <= RANK_KNOTS else (total + RANK_KNOTS - 1) // RANK_KNOTS
    for place, value in enumerate(distinct):
        above = below + counts[place]
        if above > next_knot or above == total:
            knots[size] = value
            levels[size, BELOW] = int(GRID * below / total + 0.5)
            levels[size, AT] = int(GRID * (below + above) / (2 * total) + 0.5)
            levels[size, ABOVE] = int(GRID * above / total + 0.5)
            if blurs and counts[place] < SHARED:
                # The value now lies just below its knot, and keeps its level there.
                knots[size], levels[size, BELOW] = beside(distinct, place, 1), levels[size, AT]
                if size and step == 1:
                    levels[size - 1, ABOVE] = levels[size, AT]
            size, next_knot = size + 1, above + step - 1
        below = above
    column.size = size
    if size:
        column.low = beside(distinct, 0, -1) if blurs and counts[0] < SHARED else distinct[0]
        column.high = knots[size - 1]


@inner
def pad_knots(column: Record, knots: np.ndarray, levels: np.ndarray) -> None:
    """Readies a column's knots for searching, and for categories that are yet to come."""
    if column.kind == kinds.RANKED:
        column.room = fence(knots, column.size)
    for spare in range(column.size, column.room):
        levels[spare, BELOW] = levels[spare, AT] = levels[spare, ABOVE] = GRID
        if column.kind == kinds.CATEGORICAL:
            knots[spare] = np.inf


@inner
def _fit_range(column: Record, distinct: np.ndarray) -> None:
    column.kind = kinds.LINEAR
    for value in distinct:
        if np.isfinite(value):
            column.low, column.high = min(column.low, value), max(column.high, value)
