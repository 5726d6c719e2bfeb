"""One dataset's rows and their calibration. Methods read it; only the engine changes it."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from stream_fs.compiled import bind
from stream_fs.errors import EventError
from stream_fs.limits import Limits
from stream_fs.messages.settings import Settings
from stream_fs.table import editing
from stream_fs.table.calibration import OFF_SCALE_SHARE, calibrate, no_scales
from stream_fs.table.changes import empty_changes
from stream_fs.table.classes import Classes, fit_classes, no_classes, with_labels
from stream_fs.table.edits import CONTINUED, Edits
from stream_fs.table.grids import fill_afresh, fill_through_cache
from stream_fs.table.rows import COUNTERS, FREE, NONE, Lookup, Rows, empty_rows, lookup_for
from stream_fs.table.scales import CATEGORICAL, COLUMN, EMPTY, WHY_IGNORED, Scales


class Table:
    """Arrays that are "per slot" include free slots, whose label code is negative."""

    #: Applies `edits` from one record up to another. See `editing.apply_edits`.
    apply: Callable[[int, int], tuple[int, int]]
    _lookup: Lookup

    def __init__(self, settings: Settings, limits: Limits, *, logs: bool) -> None:
        self.settings, self.limits = settings, limits
        self.names: list[str] = []
        self._counters = np.zeros(1, COUNTERS)
        self.counters = self._counters[0]
        self._scales = no_scales()
        self._logs = logs
        self.edits = Edits(self.names, settings.columns)
        self.clear()

    @property
    def rows(self) -> int:
        return sum(self.counters["held"].tolist())

    @property
    def labelled(self) -> int:
        return int(self.counters["held"][1])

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
        return (self.label_codes != FREE).nonzero()[0]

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

    def reset_buffer(self, records: int = 0) -> None:
        """Empties `edits`, and leaves room for this many records or for one run, whichever is more."""
        self.edits.count = 0
        capacity = max(records, self.edits.run_length)
        if len(self.edits.cells) != capacity:
            self.edits.resize(capacity)
            self._rebind()

    def set_limits(self, limits: Limits) -> None:
        self.limits = limits
        self._rebind()

    def request_calibration(self) -> None:
        self.counters["pending"] |= editing.FIT_ALL

    def types(self) -> dict[str, str]:
        return {
            name: "ignore"
            if self.ignored.get(name) == "declared"
            else "numeric"
            if numeric
            else "categorical"
            for name, numeric in zip(self.names, self.numeric, strict=True)
        }

    def holds(self, words: np.ndarray) -> np.ndarray:
        return editing.find_all(self._lookup, self._rows.keys, words)

    def most_rows(self, width: int) -> int:
        return min(self.limits.rows, self.limits.cells // max(1, width))

    def clear(self) -> None:
        counters = self.counters
        counters["slots"], counters["held"], counters["free"], counters["ends"] = 0, 0, NONE, NONE
        self.request_calibration()
        self._classes = no_classes(numeric=self.settings.label_type == "numeric")
        self._rows = empty_rows(0, 0)
        self._move(16, len(self.names))
        self._describe_columns()

    def configure(self, settings: Settings, *, logs: bool) -> None:
        """Raises, and changes nothing, if the labels do not suit the settings."""
        if settings.label_type != self.settings.label_type:
            self._fit_classes(settings.label_type)
        self.settings, self._logs = settings, logs
        self.request_calibration()
        self.use_edits(Edits(self.names, settings.columns))
        # An edit that does nothing still lets rows expire from a smaller window.
        self.edits.put_nothing(CONTINUED)
        self.apply(0, 1)
        self.reset_buffer()

    def use_edits(self, edits: Edits) -> None:
        """Applies this buffer from now on. Columns that it adds are missing in the rows so far."""
        width, added = len(edits.names), len(edits.names) - len(self.names)
        self.edits = edits
        if added:
            if width > self._rows.cells.shape[1]:
                self._move(self.capacity, width + len(self.names) // 4)
            self._rows.cells[: self.counters["slots"], len(self.names) : width] = np.nan
            columns = np.zeros(width, COLUMN)
            columns["kind"], columns["patience"] = EMPTY, -1
            columns[: len(self.names)] = self._scales.columns
            self._scales = self._scales._replace(columns=columns)
            self.names = list(edits.names)
            self.counters["pending"] |= editing.FIT_COLUMNS
        self._rebind()

    def make_room(self, more: int) -> None:
        if self.rows + more <= self.capacity:
            return
        capacity = max(2 * self.capacity, self.counters["slots"] + more, 16)
        self._move(capacity, self._rows.cells.shape[1])

    def admit_labels(self, labels: np.ndarray) -> None:
        """Makes classes for these labels. Raises, and changes nothing, if there can be none."""
        classes = None
        if self.labelled or not self.counters["pending"] & editing.FIT_ALL:
            classes = with_labels(self._classes, labels, self.settings.label_type, self.limits.classes)
        if classes is None:
            self._fit_classes(self.settings.label_type, labels)
            self.counters["pending"] |= editing.FIT_CLASSES
        elif classes is not self._classes:
            self._classes = classes
            self._rebind()

    def recalibrate(self) -> None:
        """Does the fitting that is pending."""
        pending, columns = self.counters["pending"], self._scales.columns
        everything = bool(pending & editing.FIT_ALL)
        positions = ((columns["patience"] < 0) | everything).nonzero()[0]
        if len(positions):
            self._scales = calibrate(
                self._scales, self._rows.cells, self.slots(), positions, self.names, self.settings
            )
            self._lookup.on_grid[:] = False
        if pending & (editing.FIT_ALL | editing.FIT_CLASSES):
            self._fit_classes(self.settings.label_type, lenient=True)
        if everything:
            self.counters["calibrate_at"] = self.changed + max(1, self.rows)
        self.counters["pending"] = 0
        self._describe_columns()
        self._rebind()

    def _fit_classes(
        self, label_type: str | None, expected: Sequence[float] | np.ndarray = (), *, lenient: bool = False
    ) -> None:
        """A `lenient` fit cannot fail: labels that the table already holds keep their type if they must."""
        labels = self._rows.labels[: self.counters["slots"]]
        try:
            self._classes = fit_classes(np.concatenate((labels, expected)), label_type, self.limits.classes)
        except EventError:
            if not lenient:
                raise
            self._classes = fit_classes(labels, "numeric" if self.numeric_labels else "classes", len(labels))
        editing.recode_labels(labels, self.label_codes, self._classes)
        self.counters["label_patience"] = self.labelled // OFF_SCALE_SHARE
        self._rebind()

    def _describe_columns(self) -> None:
        columns, kept = self._scales.columns, self.settings.keep or ()
        #: Per column: whether it holds numbers, and whether a method may choose it.
        self.numeric = columns["numeric"] != 0
        self.usable = columns["kind"] <= CATEGORICAL
        self.keep = tuple(
            sorted({self.edits.positions[name] for name in kept if name in self.edits.positions})
        )
        self.ignored = {
            self.names[position]: WHY_IGNORED[columns["kind"][position]]
            for position in (~self.usable).nonzero()[0].tolist()
            if position not in self.keep
        }
        self.notes = tuple(
            f"column {self.names[position]!r} holds numbers, so its cells of text count as missing"
            for position in (columns["stray_text"] * self.usable).nonzero()[0].tolist()
        ) + tuple(
            f"column {name!r} is to be kept, but no row has named it"
            for name in kept
            if name not in self.edits.positions
        )

    def _move(self, capacity: int, width: int) -> None:
        """Moves the rows into arrays of another size."""
        slots, old = self.counters["slots"], self._rows
        self._rows = empty_rows(capacity, width)
        self._rows.cells[:slots, : old.cells.shape[1]] = old.cells[:slots]
        for moved, array in zip(self._rows[1:], old[1:], strict=True):
            moved[:slots] = array[:slots]
        self._lookup = lookup_for(self._rows, slots)
        self._rebind()

    def _rebind(self) -> None:
        self.counters["window"] = self.settings.window or editing.NO_WINDOW
        self.counters["most_rows"] = self.most_rows(len(self.names))
        # Binding waits for the next edit, as several arrays are often replaced in a row.
        self.apply = self._bind_and_apply

    def _bind_and_apply(self, start: int, stop: int) -> tuple[int, int]:
        edits = self.edits
        entries = 2 * edits.run_length + 8 if self._logs else 0
        self.changes = empty_changes(entries, len(self.names), self.capacity * self._logs)
        arrays = editing.Arrays(
            self._counters,
            self._rows,
            self._lookup,
            self._scales,
            self._classes,
            self.changes,
            edits.cells,
            edits.words,
        )
        self.apply = bind(editing.apply_edits, arrays, 2)
        return self.apply(start, stop)

    def state(self) -> dict[str, Any]:
        rows = {name: array[: self.counters["slots"]] for name, array in self._rows._asdict().items()}
        columns = self._scales.columns
        return {
            "names": self.names,
            "counters": {name: self.counters[name].tolist() for name in COUNTERS.names or ()},
            "rows": rows | {"cells": rows["cells"][:, : len(self.names)]},
            "scales": self._scales._asdict()
            | {"columns": {name: columns[name] for name in COLUMN.names or ()}},
            "classes": self._classes._asdict(),
        }

    def restore(self, state: dict[str, Any]) -> None:
        self.names = state["names"]
        for name, value in state["counters"].items():
            self.counters[name] = value
        columns = np.zeros(len(self.names), COLUMN)
        for name, values in state["scales"]["columns"].items():
            columns[name] = values
        self._scales = Scales(**state["scales"] | {"columns": columns})
        self._classes = Classes(**state["classes"])
        self._rows = Rows(**state["rows"])
        self._lookup = lookup_for(self._rows, self.counters["slots"])
        self.use_edits(Edits(self.names, self.settings.columns))
        self._describe_columns()
