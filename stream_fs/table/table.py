"""One dataset's rows and their calibration. Methods read it; only the engine changes it."""

from collections.abc import Callable, Iterable, Sequence
from itertools import chain, compress

import numpy as np
from msgspec.structs import replace

from stream_fs.compiled import CELLS_AT_A_TIME, bind
from stream_fs.errors import EventError
from stream_fs.limits import Limits
from stream_fs.messages.settings import Settings
from stream_fs.table import clock, editing, stored, window
from stream_fs.table.calibration import OFF_SCALE_SHARE, calibrate, no_scales
from stream_fs.table.cells import BAD_WEIGHT, UNNAMED, are_bad_weights, are_placeholders, are_text
from stream_fs.table.changes import empty_changes
from stream_fs.table.classes import UNLABELLED, are_unlabelled, fit_classes, no_classes, with_labels
from stream_fs.table.edits import CONTINUED, SHORTEST_RUN, Edits
from stream_fs.table.grids import fill_afresh, fill_through_cache
from stream_fs.table.label_types import LabelRules, TooManyClasses, are_words
from stream_fs.table.layout import Layout, Survey, too_long_a_leap
from stream_fs.table.queues import line_up
from stream_fs.table.remarks import remarks, sparse_remark
from stream_fs.table.rows import (
    COUNTERS,
    FREE,
    NONE,
    WAITING,
    WITH_LABEL,
    Lookup,
    Rows,
    copy_columns,
    empty_rows,
    lookup_for,
)
from stream_fs.table.scales import CATEGORICAL, WHY_IGNORED
from stream_fs.table.sparse import Entries, SparseCells
from stream_fs.table.spellings import refuse_retyping
from stream_fs.text import quoted

_STORED_COUNTERS = {
    name: name for name in ("sequence", "skipped", "late", "changed", "last_left", "lay_out_at")
} | {"arrived": "stamp"}
#: The columns are laid out this many times in a turnover of the table.
_LAYOUTS = 4
#: Arrays shrink once they have room for this many times the rows.
_MOST_SLACK = 4
#: Few pairs of rows are still alike after so many columns.
_USUAL_WIDTH = 64


class Table:
    """Arrays that are "per slot" include free slots and parked rows, whose label code is negative."""

    #: Applies `edits` from one record up to another. See `editing.apply_edits`.
    apply: Callable[[int, int], tuple[int, int]]
    _lookup: Lookup

    def __init__(self, settings: Settings, limits: Limits, *, logs: bool) -> None:
        self.settings, self.limits = settings, limits
        self._counters = np.zeros(1, COUNTERS)
        self.counters = self._counters[0]
        self._clock = np.zeros(1, clock.CLOCK)
        self.clock = self._clock[0]
        self._logs = logs
        self.clear()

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
    def size(self) -> int:
        """In cells."""
        return (self.rows + self.parked) * len(self.names) + self._sparse.size

    @property
    def is_sparse(self) -> bool:
        """Whether new columns are held sparsely, out of the methods' sight, until the next layout."""
        return self.edits.most_sparse > 0

    @property
    def notes(self) -> tuple[str, ...]:
        return self._notes + (sparse_remark(self.settings),) * self.is_sparse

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

    def reset_buffer(self, records: int = 0) -> None:
        """Empties `edits`, and leaves room for this many records or for one run, whichever is more."""
        self.edits.empty()
        capacity = max(records, self.edits.run_length(self.capacity))
        if len(self.edits.cells) != capacity:
            self.edits.resize(capacity)
            self._rebind()

    def run_length(self) -> int:
        """How many events may be buffered. A layout would leave the records after it in the old one."""
        return max(
            1, min(len(self.edits.cells), int(self.counters["lay_out_at"] - self.counters["sequence"]))
        )

    def take_sparse_cells(self) -> None:
        """From the buffer, of the records that were applied."""
        for record, names, cells in self.edits.sparse:
            if birth := self.edits.births[record].item():
                self._sparse.write(birth, names, cells)
        self.edits.sparse.clear()

    def set_limits(self, limits: Limits) -> None:
        """A table that is already past a new limit of comparisons keeps the old one, and so its rows."""
        if self._logs and self.rows > limits.most_compared(len(self.names)):
            limits = replace(limits, comparisons=self.limits.comparisons)
        self.limits = limits
        self.edits.most_sparse = limits.columns * self.is_sparse
        self._rebind()

    def request_calibration(self) -> None:
        self.counters["pending"] |= editing.FIT_ALL

    def types(self) -> dict[str, str]:
        """Of the columns that some row names."""
        survey, settings = self.survey(), self.settings
        numeric = dict(compress(zip(self.names, self.numeric.tolist(), strict=True), survey.named().tolist()))
        numeric |= {
            name: not (are_text(cells) & ~are_placeholders(cells)).any()
            for name, cells in survey.sparse.by_column()
        }
        return {
            name: settings.column_type(name) or ("numeric" if is_numeric else "categorical")
            for name, is_numeric in numeric.items()
        }

    def survey(self) -> Survey:
        slots = (self.label_codes != FREE).nonzero()[0]
        sparse = self._sparse.current(self._rows.births[slots])
        return Survey(
            self.names, self._rows.cells, self.label_codes, slots, sparse._replace(rows=slots[sparse.rows])
        )

    def label_codes_of(self, words: np.ndarray) -> np.ndarray:
        """For each record, that of its row, or FREE."""
        return editing.find_all(self._lookup, self._rows, words)

    def most_rows(self, width: int) -> int:
        return self.limits.most_rows(width + self._sparse_width, compared=self._logs)

    def most_columns(self, rows: int) -> int:
        """Under a window rows give way to columns, but never more than half of them."""
        return self.limits.most_columns(rows // (2 if self.settings.window else 1), compared=self._logs)

    def too_many_rows(self, width: int) -> EventError:
        return EventError(self.limits.why_too_many_rows(width + self._sparse_width, compared=self._logs))

    def clear(self) -> None:
        counters = self.counters
        counters["slots"], counters["held"], counters["free"], counters["ends"] = 0, 0, NONE, NONE
        counters["last_left"] = window.UNDATED
        clock.reset(self.clock)
        self.request_calibration()
        self._classes = no_classes(numeric=self.settings.label_type == "numeric")
        self.names: list[str] = []
        self._rows, self._scales = empty_rows(0, 0), no_scales()
        self._sparse, self._sparse_width = SparseCells(Entries.none()), 0
        self.edits = Edits(self.names, self.settings, set())
        self._move(16, 0)
        self._describe_columns()

    def configure(self, settings: Settings, *, logs: bool) -> None:
        """Raises, and changes nothing, if the labels or the cells do not suit the settings."""
        survey = self.survey()
        full = zip(self.names, self._rows.cells[: self.counters["slots"]].T, strict=False)
        columns = dict(chain(full, survey.sparse.by_column()))
        refuse_retyping(columns.items(), self.edits.spellings, self.settings, settings)
        is_new_weight = settings.weight != self.settings.weight and settings.weight in columns
        if is_new_weight and are_bad_weights(columns[str(settings.weight)]).any():
            raise EventError(f"column {quoted(settings.weight)} {BAD_WEIGHT}, in the rows so far too")
        if np.count_nonzero(survey.sparse.among(settings.pinned)) > survey.room():
            raise too_long_a_leap("keep fewer columns")
        rows = min(self.rows, settings.window) if isinstance(settings.window, int) else self.rows
        if (
            logs
            and not self._logs
            and rows > self.limits.most_compared(width := len(self.names) + self._sparse_width)
        ):
            raise EventError(self.limits.why_too_many_rows(width, compared=True))
        if settings.label_type != self.settings.label_type:
            self._fit_classes(self._label_rules(settings))
        before, self.settings, self._logs = self.settings, settings, logs
        self.request_calibration()
        self.use_edits(self.buffer_for([*self.names, *self._sparse_among(settings.pinned).names]))
        window.rearrange(self._rows, self.counters, self.clock, before, settings)
        # An edit that does nothing still lets rows expire from a smaller window.
        self.edits.put_nothing(CONTINUED)
        self.apply(0, 1)
        self.lay_out()

    def buffer_for(self, names: Sequence[str], *, sparse: bool = False) -> Edits:
        """A buffer for these columns. The table is not told yet."""
        edits = Edits(names, self.settings, set(self.edits.spellings))
        edits.most_sparse = self.limits.columns * (sparse or self.is_sparse)
        return edits

    def use_edits(self, edits: Edits) -> None:
        """Applies this buffer from now on. It has the table's columns, and may have more after them."""
        if added := set(edits.names[len(self.names) :]):
            self._shrink()
            sparse = self.survey().sparse if self._sparse.size else Entries.none()
            arrives = sparse.among(added)
            self._follow(Layout(np.arange(len(self.names)), sparse.of(arrives), sparse.of(~arrives)), edits)
        self.edits = edits
        self._rebind()

    def lay_out(self, held: Iterable[str] = ()) -> np.ndarray | None:
        """Lets columns leave, or change between full and sparse. The `held` ones stay full.

        If that changes the full columns, gives each one's new position, or NONE.
        """
        survey, places = self.survey(), None
        rows = len(survey.slots)
        self.counters["lay_out_at"] = self.counters["sequence"] + max(SHORTEST_RUN, rows // _LAYOUTS)
        most_columns = min(self.limits.columns, self.most_columns(rows))
        layout = survey.layout({*held, *self.settings.pinned}, most_columns, wholly=self._logs)
        edits = self.edits
        if len(layout.kept) < len(self.names) or layout.arriving.names:
            places = np.full(len(self.names), NONE)
            places[layout.kept] = np.arange(len(layout.kept))
            edits = self.buffer_for([*map(self.names.__getitem__, layout.kept), *layout.arriving.names])
        self._follow(layout, edits)
        edits.most_sparse = self.limits.columns * bool(layout.sparse.names)
        if edits.spellings:
            named = {*edits.names, *layout.sparse.names}
            edits.spellings.intersection_update([pair for pair in edits.spellings if pair[0] in named])
        if (width := -(-len(layout.sparse.cells) // max(1, rows))) != self._sparse_width:
            self._sparse_width = width
            self._rebind()
        self.reset_buffer()
        return places

    def _sparse_among(self, names: set[str]) -> Entries:
        sparse = self.survey().sparse
        return sparse.of(sparse.among(names))

    def _follow(self, layout: Layout, edits: Edits) -> None:
        """The buffer has the kept columns first, and the arriving ones among the rest."""
        self._sparse = SparseCells(layout.sparse._replace(rows=self._rows.births[layout.sparse.rows]))
        if edits is self.edits:
            return
        kept, width, slots = len(layout.kept), len(edits.names), self.counters["slots"]
        if kept < len(self.names) or width > self._rows.cells.shape[1]:
            self._move(self.capacity, width + kept // 4, layout.kept)
        self._rows.cells[:slots, kept:width] = UNNAMED
        arriving = layout.arriving
        positions = np.array([edits.positions[name] for name in arriving.names], np.int64)
        self._rows.cells[arriving.rows, positions[arriving.columns]] = arriving.cells
        columns = no_scales(width).columns
        columns[:kept] = self._scales.columns[layout.kept]
        self._scales = self._scales._replace(columns=columns)
        self.names, self.edits = list(edits.names), edits
        self.counters["pending"] |= editing.FIT_COLUMNS
        self._lookup.on_grid[:] = False
        self._rebind()

    def _shrink(self) -> None:
        """Gives the rows other slots, so a method must be recalibrated before it is used again."""
        if self.capacity > _MOST_SLACK * max(SHORTEST_RUN, self.rows + self.parked):
            slots = (self.label_codes != FREE).nonzero()[0]
            self._rows = Rows(*(array[slots] for array in self._rows))
            self.counters["slots"], self.counters["free"] = len(slots), NONE
            line_up(self._rows, self.counters)
            self._move(2 * len(slots) + 16, len(self.names))

    def make_room(self, more: int) -> None:
        if self.rows + self.parked + more <= self.capacity:
            return
        capacity = max(2 * self.capacity, self.counters["slots"] + more, 16)
        self._move(capacity, self._rows.cells.shape[1])

    def admit_labels(self, labels: np.ndarray) -> None:
        """Makes classes for these labels. Raises, and changes nothing, if there can be none.

        Under a window the oldest rows give way at the limit, or it could never slide again.
        """
        try:
            self._admit_labels(labels)
        except TooManyClasses:
            if self.settings.window is None or self.numeric_labels:
                raise
            arriving = np.concatenate((labels[~np.isnan(labels)], self._classes.void))
            count = window.rows_in_the_way(self._rows, self.counters, arriving, self.limits.most_classes)
            if not count:
                raise
            self.counters["pending"] |= editing.FIT_CLASSES
            bind(editing.give_way, self._arrays(), 1)(count)
            self._fit_classes(self._label_rules(self.settings), labels)

    def _admit_labels(self, labels: np.ndarray) -> None:
        classes, rules = None, self._label_rules(self.settings)
        if self.labelled or not self.counters["pending"] & editing.FIT_ALL:
            classes = with_labels(self._classes, labels, rules)
        if classes is None:
            self._fit_classes(rules, labels)
            self.counters["pending"] |= editing.FIT_CLASSES
        elif classes is not self._classes:
            self._classes = classes
            self._rebind()

    def recalibrate(self) -> None:
        """Does the fitting that is pending."""
        self._shrink()
        pending, columns = self.counters["pending"], self._scales.columns
        everything = bool(pending & editing.FIT_ALL)
        positions = ((columns["patience"] < 0) | everything).nonzero()[0]
        if len(positions):
            self._scales = calibrate(
                self._scales,
                self._rows.cells,
                self.slots(),
                self.stamps,
                positions,
                self.names,
                self.settings,
            )
            self._lookup.on_grid[:] = False
        if pending & (editing.FIT_ALL | editing.FIT_CLASSES):
            self._refit_classes()
        if everything:
            self.counters["calibrate_at"] = self.changed + max(1, self.rows)
        self.counters["pending"] = 0
        self._describe_columns()
        self._rebind()

    def _label_rules(self, settings: Settings) -> LabelRules:
        return LabelRules(settings.label_type, self.limits.most_classes, settings.is_published)

    def _refit_classes(self) -> None:
        """Cannot fail: labels that the table already holds keep their type if they must."""
        rules = self._label_rules(self.settings)
        try:
            self._fit_classes(rules)
        except EventError:
            held = "numeric" if self.numeric_labels else "classes"
            self._fit_classes(LabelRules(held, self.capacity, rules.published, lenient=True))

    def _fit_classes(self, rules: LabelRules, expected: Sequence[float] | np.ndarray = ()) -> None:
        labels, was_void = self._rows.labels[: self.counters["slots"]], self._classes.void
        self._classes = fit_classes(np.concatenate((labels, expected)), rules)
        if len(was_void) or len(self._classes.void):
            window.relabel(self._rows, self.counters, are_unlabelled(labels, self._classes.void))
        editing.recode_labels(labels, self.label_codes, self._classes)
        with_text = np.count_nonzero(are_text(labels)) if len(self._classes.void) else 0
        self.counters["label_patience"] = (self.labelled + with_text) // OFF_SCALE_SHARE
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
        stray = [self.names[position] for position in (columns["stray_text"] * self.usable).nonzero()[0]]
        has_stray_labels = bool(are_words(self._classes.void).any())
        self._notes = tuple(remarks(self.settings, self.edits.positions, stray, has_stray_labels))

    def _move(self, capacity: int, width: int, kept: np.ndarray | None = None) -> None:
        """Moves the rows into arrays of another size, with all of their columns or the `kept` ones."""
        slots, old = self.counters["slots"], self._rows
        self._rows = empty_rows(capacity, width)
        copy_columns(
            old.cells[:slots], np.arange(len(self.names)) if kept is None else kept, self._rows.cells
        )
        for moved, array in zip(self._rows[1:], old[1:], strict=True):
            moved[:slots] = array[:slots]
        self._lookup = lookup_for(self._rows, slots)
        self._rebind()

    def _rebind(self) -> None:
        window.set_bounds(self.counters, self.clock, self.settings)
        self.counters["time_position"] = self.edits.positions.get(self.settings.time or "", NONE)
        self.counters["most_rows"] = self.most_rows(len(self.names))
        # Binding waits for the next edit, as several arrays are often replaced in a row.
        self.apply = self._bind_and_apply

    def _bind_and_apply(self, start: int, stop: int) -> tuple[int, int]:
        self.apply = bind(editing.apply_edits, self._arrays(), 2)
        return self.apply(start, stop)

    def _arrays(self) -> editing.Arrays:
        """With a new log."""
        edits = self.edits
        # A method may compare each logged row with all others, and follows a whole log in one call.
        at_a_time = CELLS_AT_A_TIME // max(1, self.capacity * min(len(self.names), _USUAL_WIDTH))
        entries = min(2 * edits.run_length(self.capacity), at_a_time) + 8 if self._logs else 0
        self.changes = empty_changes(entries, len(self.names), self.capacity * self._logs)
        return editing.Arrays(
            self._counters,
            self._clock,
            self._rows,
            self._lookup,
            self._scales,
            self._classes,
            self.changes,
            edits.cells,
            edits.words,
            edits.births,
        )

    def state(self) -> stored.StoredTable:
        counters, slots = self.counters, (self.label_codes != FREE).nonzero()[0]
        slots = slots[self._rows.stamps[slots].argsort()]
        sparse = self._sparse.current(self._rows.births[slots])._asdict()
        return stored.StoredTable(
            names=self.names,
            rows=stored.stored_rows(self._rows, slots, len(self.names)),
            sparse=stored.StoredSparse(**sparse, width=self._sparse_width) if self.is_sparse else None,
            spellings=sorted(self.edits.spellings),
            clock=stored.stored_clock(self.clock),
            calibration=stored.stored_calibration(self._scales, self._classes, counters),
            **{name: counters[counter].item() for name, counter in _STORED_COUNTERS.items()},
        )

    def restore(self, state: stored.StoredTable) -> None:
        """Into a table that is new."""
        for name, counter in _STORED_COUNTERS.items():
            self.counters[counter] = getattr(state, name)
        stored.restore_clock(state.clock, self.clock)
        void = state.calibration.void_labels if state.calibration else np.zeros(0)
        self.names, self._rows = state.names, stored.rebuilt_rows(state.rows, void, self.counters)
        self._lookup = lookup_for(self._rows, self.counters["slots"])
        self.edits = Edits(self.names, self.settings, set(state.spellings))
        if sparse := state.sparse:
            entries = Entries(sparse.names, self._rows.births[sparse.rows], sparse.columns, sparse.cells)
            self._sparse, self._sparse_width = SparseCells(entries), sparse.width
            self.edits.most_sparse = self.limits.columns
        if state.calibration:
            self._scales, self._classes = stored.rebuilt_calibration(state.calibration, self.counters)
            editing.recode_labels(self._rows.labels, self.label_codes, self._classes)
        else:
            self._scales = no_scales(len(self.names))
            self._refit_classes()
        self._describe_columns()
        self.reset_buffer()
        self._rebind()
