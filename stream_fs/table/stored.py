"""What is stored of a table. Slots, links, hash tables and padding are no part of it, but made on load."""

from typing import Any, Literal

import numpy as np
from msgspec import Struct

from stream_fs.compiled import kernel
from stream_fs.compiled.lanes import LINE, aligned_zeros
from stream_fs.table import scales as kinds
from stream_fs.table.calibration import pad_knots
from stream_fs.table.classes import UNLABELLED, Classes, are_unlabelled
from stream_fs.table.queues import line_up
from stream_fs.table.rows import NONE, PARKED, Rows, empty_rows, mixed
from stream_fs.table.scales import COLUMN, Scales

Kind = Literal[
    "ranked",
    "linear",
    "categorical",
    "constant",
    "empty",
    "identifier",
    "too many",
    "ignored",
    "time",
    "group",
    "weight",
]
#: In the order of their numbers in memory.
KINDS: tuple[Kind, ...] = Kind.__args__  # type: ignore[attr-defined]
Fitting = Literal["all", "columns", "classes"]
#: In the order of their bits in `counters.pending`.
FITTINGS: tuple[Fitting, ...] = Fitting.__args__  # type: ignore[attr-defined]


class Stored(Struct, kw_only=True, forbid_unknown_fields=True):
    """Part of a snapshot's format. A change to one of these needs a new version, and a migration."""


class StoredRows(Stored):
    """One entry for each row, oldest first."""

    #: Two 64-bit words each, from `cells.row_key`.
    ids: np.ndarray
    #: An array of float64 by row and column, as `cells` explains. `Gathered` while it is being written.
    cells: Any
    labels: np.ndarray
    #: Each row's number among all rows that ever arrived.
    arrivals: np.ndarray
    #: When its stay began, as `window` explains, and 1 if it has left the window and waits for its label.
    since: np.ndarray
    parked: np.ndarray


class StoredSparse(Stored):
    """Single cells of the columns that are not held in full. Each row is a place in `StoredRows`."""

    names: list[str]
    rows: np.ndarray
    columns: np.ndarray
    cells: np.ndarray
    #: How many each row had on average, at the last layout.
    width: int


class StoredClock(Stored):
    """The fields of `clock.CLOCK`."""

    now: float
    told: int
    support: int
    ahead: list[float]
    former: float = np.nan
    lead: int = 0


class StoredColumn(Stored):
    kind: Kind
    numeric: bool
    low: float
    high: float
    #: How many of the calibration's knots are this column's.
    knots: int
    #: How many categories it may have, and how many more cells off its scale, before it is fitted again.
    most_categories: int
    patience: int
    stray_text: int


class StoredCalibration(Stored):
    columns: list[StoredColumn]
    #: Each column's sorted values in turn, and their three grid levels. A category's code is the middle one.
    knots: np.ndarray
    levels: np.ndarray
    numeric_labels: bool
    class_labels: np.ndarray
    class_codes: np.ndarray
    #: Text that counts as no label.
    void_labels: np.ndarray
    label_patience: int
    #: Values of `changed`.
    calibrate_at: int
    review_at: int
    pending: list[Fitting]


class StoredTable(Stored):
    names: list[str]
    rows: StoredRows
    clock: StoredClock
    #: The `since` of the last labelled row to slide out of the window.
    last_left: float
    #: How many events were applied, named an unknown id and changed a row, and how many rows arrived.
    sequence: int
    skipped: int
    changed: int
    arrived: int
    #: How many rows came too late for the window.
    late: int
    #: None if the table is to be calibrated afresh.
    calibration: StoredCalibration | None
    #: As `spellings` explains.
    spellings: list[tuple[str, bool]] = []
    #: None while new columns may be held in full from their first cell.
    sparse: StoredSparse | None = None
    #: A value of `sequence`.
    lay_out_at: int = 0
    #: How many of the skipped events brought a label.
    orphans: int = 0


class Gathered:
    """Some rows of an array, which are copied only a slice at a time."""

    def __init__(self, array: np.ndarray, rows: np.ndarray) -> None:
        self._array, self._rows = array, rows
        self.dtype, self.shape = array.dtype, (len(rows), *array.shape[1:])

    def __getitem__(self, part: slice) -> np.ndarray:
        return self._array[self._rows[part]]


def stored_rows(rows: Rows, slots: np.ndarray, width: int) -> StoredRows:
    """Of these slots, which are in order of age."""
    cells = Gathered(rows.cells[:, :width], slots)
    return StoredRows(
        ids=rows.keys[slots],
        cells=cells,
        labels=rows.labels[slots],
        arrivals=rows.stamps[slots],
        since=rows.since[slots],
        parked=(rows.label_codes[slots] == PARKED).astype(np.uint8),
    )


def rebuilt_rows(stored: StoredRows, void: np.ndarray, counters: Any) -> Rows:
    """Also fills in the counters of slots and queues. Every labelled row has the code 0 so far."""
    count, is_unlabelled = len(stored.labels), are_unlabelled(stored.labels, void)
    rows = empty_rows(count, 0)._replace(
        cells=stored.cells,
        labels=stored.labels,
        label_codes=np.select([stored.parked != 0, is_unlabelled], [PARKED, UNLABELLED]).astype(np.int16),
        keys=stored.ids,
        stamps=stored.arrivals,
        births=-1 - np.arange(count),
        hashes=mixed.py_func(stored.arrivals.astype(np.uint64)),
        since=stored.since,
    )
    counters["slots"], counters["free"] = count, NONE
    line_up(rows, counters)
    return rows


_CLOCK_FIELDS = "now", "told", "support", "former", "lead"


def stored_clock(clock: Any) -> StoredClock:
    ahead = clock["ahead"][: clock["doubted"]].tolist()
    return StoredClock(ahead=ahead, **{name: clock[name].item() for name in _CLOCK_FIELDS})


def restore_clock(stored: StoredClock, clock: Any) -> None:
    for name in _CLOCK_FIELDS:
        clock[name] = getattr(stored, name)
    clock["doubted"], clock["ahead"][: len(stored.ahead)] = len(stored.ahead), stored.ahead


def stored_calibration(scales: Scales, classes: Classes, counters: Any) -> StoredCalibration:
    fields = "kind", "numeric", "low", "high", "size", "room", "patience", "stray_text"
    columns = [
        StoredColumn(
            kind=KINDS[kind],
            numeric=bool(numeric),
            low=low,
            high=high,
            knots=size,
            most_categories=room * (kind == kinds.CATEGORICAL),
            patience=patience,
            stray_text=stray_text,
        )
        for kind, numeric, low, high, size, room, patience, stray_text in scales.columns[
            list(fields)
        ].tolist()
    ]
    sizes = scales.columns["size"].astype(np.int64)
    used = np.arange(sizes.sum()) + np.repeat(scales.columns["start"] - (sizes.cumsum() - sizes), sizes)
    return StoredCalibration(
        columns=columns,
        knots=scales.knots[used],
        levels=scales.levels[used],
        numeric_labels=bool(classes.numeric),
        class_labels=classes.labels,
        class_codes=classes.codes,
        void_labels=classes.void,
        pending=[fitting for bit, fitting in enumerate(FITTINGS) if counters["pending"] >> bit & 1],
        **{name: int(counters[name]) for name in _COUNTED},
    )


_COUNTED = "label_patience", "calibrate_at", "review_at"


def rebuilt_calibration(stored: StoredCalibration, counters: Any) -> tuple[Scales, Classes]:
    """Also fills in its counters. The classes have no rows counted yet."""
    for name in _COUNTED:
        counters[name] = getattr(stored, name)
    counters["pending"] = sum(1 << FITTINGS.index(fitting) for fitting in stored.pending)
    columns = np.zeros(len(stored.columns), COLUMN)
    columns["kind"] = [KINDS.index(column.kind) for column in stored.columns]
    same = {name: name for name in ("numeric", "low", "high", "patience", "stray_text")}
    for field, name in (same | {"size": "knots", "room": "most_categories"}).items():
        columns[field] = [getattr(column, name) for column in stored.columns]
    most = int(np.maximum(columns["room"], columns["size"] * 5 // 4 + 5 * LINE).sum())
    scales = Scales(columns, aligned_zeros((most,), np.float64), np.empty((most, 3), np.int16))
    _spread(scales, stored.knots, stored.levels)
    counts = np.zeros(len(stored.class_codes), np.int64)
    return scales, Classes(
        stored.numeric_labels, stored.class_labels, stored.class_codes, counts, stored.void_labels
    )


@kernel
def _spread(scales: Scales, knots: np.ndarray, levels: np.ndarray) -> None:
    start = taken = 0
    for column in scales.columns:
        for place in range(column.size):
            scales.knots[start + place] = knots[taken + place]
            for level in range(3):
                scales.levels[start + place, level] = levels[taken + place, level]
        pad_knots(column, scales.knots[start:], scales.levels[start:])
        column.start, start, taken = start, start + column.room, taken + column.size
