"""What methods and alerts read of a table."""

from collections.abc import Sequence

import numpy as np

from stream_fs.compiled import Record
from stream_fs.messages.settings import Settings
from stream_fs.table import window
from stream_fs.table.cells import are_text
from stream_fs.table.classes import UNLABELLED, Classes
from stream_fs.table.edits import Edits
from stream_fs.table.grids import fill_afresh, fill_through_cache
from stream_fs.table.rows import (
    WAITING,
    WITH_LABEL,
    Lookup,
    Rows,
)
from stream_fs.table.scales import Scales


class View:
    """Arrays that are "per slot" include free slots and parked rows, whose label code is negative."""

    settings: Settings
    #: Of the columns that are held in full. No other can be seen here.
    names: list[str]
    counters: Record
    clock: Record
    edits: Edits
    _rows: Rows
    _lookup: Lookup
    _scales: Scales
    _classes: Classes
    _logs: bool

    @property
    def rows(self) -> int:
        """In the window."""
        return sum(self.counters["held"].tolist()[:WAITING])

    @property
    def parked(self) -> int:
        """How many rows have left the window, and still wait for their label."""
        return int(self.counters["held"][WAITING])

    @property
    def labelled(self) -> int:
        return int(self.counters["held"][WITH_LABEL])

    @property
    def capacity(self) -> int:
        """How many slots the arrays have room for."""
        return len(self._rows.labels)

    @property
    def changed(self) -> int:
        """How many row events have changed the table, ever."""
        return int(self.counters["changed"])

    @property
    def label_codes(self) -> np.ndarray:
        """Per slot: the class, or a negative number."""
        return self._rows.label_codes[: self.counters["slots"]]

    @property
    def row_hashes(self) -> np.ndarray:
        """Per slot: a hash of the row's stamp, to sample by. Ids would tie a result to a file's bytes."""
        return self._rows.hashes[: self.counters["slots"]]

    @property
    def stamps(self) -> np.ndarray:
        """Per slot: a number that is higher for a newer row."""
        return self._rows.stamps[: self.counters["slots"]]

    @property
    def class_counts(self) -> np.ndarray:
        """Rows for each class code. A class may have none."""
        return self._classes.counts

    @property
    def numeric_labels(self) -> bool:
        return self._classes.numeric

    def slots(self) -> np.ndarray:
        """Of the rows in the window."""
        return (self.label_codes >= UNLABELLED).nonzero()[0]

    @property
    def is_sliding(self) -> bool:
        """Whether labelled rows are leaving the window as others arrive."""
        return window.is_sliding(self.counters, self.clock)

    def times(self, slots: np.ndarray) -> np.ndarray:
        """What orders these rows: their time in seconds, up to the clock's, or with no clock their stamps."""
        if np.isnan(self.clock["now"]):
            return self._rows.stamps[slots].astype(np.float64)
        return window.times_of(self._rows, self.counters, self.clock, np.ascontiguousarray(slots, np.int64))

    def groups(self, slots: np.ndarray) -> np.ndarray | None:
        """These rows' cells in the group column, if there is one."""
        position = self.edits.positions.get(self.settings.group or "")
        return None if position is None else self._rows.cells[slots, position]

    def weights(self, slots: np.ndarray) -> np.ndarray | None:
        """How much each of these rows counts, if there is a weight column. A missing weight is 1."""
        position = self.edits.positions.get(self.settings.weight or "")
        if position is None:
            return None
        # A column that became the weight after its rows came may hold placeholders.
        cells = self._rows.cells[slots, position]
        return np.where(cells >= 0, cells, 1.0)

    def labels(self, slots: np.ndarray) -> np.ndarray:
        """These rows' labels, as cells. Unlike their codes, they outlast a calibration."""
        return self._rows.labels[slots]

    def quantities(self, slots: np.ndarray) -> np.ndarray | None:
        """These rows' labels, if they are numeric. An unlabelled row has NaN."""
        if not self.numeric_labels:
            return None
        labels = self._rows.labels[slots]
        return np.where(are_text(labels), np.nan, labels) if len(self._classes.void) else labels

    def cells(self, slots: np.ndarray, positions: np.ndarray | Sequence[int]) -> np.ndarray:
        """As they were given, by row and column."""
        return self._rows.cells[np.ix_(slots, np.asarray(positions, np.int64))]

    def grid(self, slots: np.ndarray) -> np.ndarray:
        """These rows as integers: 0 to GRID if numeric, a code if categorical, or MISSING."""
        slots = np.ascontiguousarray(slots, np.int64)
        grid = np.empty((len(slots), len(self.names)), np.int16)
        if self._logs:
            # A method that follows the log keeps its own copy of every row, so a cache would be a second.
            fill_afresh(self._rows.cells, self._scales, slots, grid)
        else:
            fill_through_cache(self._rows.cells, self._scales, slots, grid, self._lookup)
        return grid
