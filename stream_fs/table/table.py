"""One dataset's rows and their calibration. Methods read it; only the engine changes it."""

from collections.abc import Sequence
from itertools import chain, compress

import numpy as np
from msgspec.structs import replace

from stream_fs.compiled import bind
from stream_fs.errors import EventError
from stream_fs.limits import Limits
from stream_fs.messages.settings import Settings
from stream_fs.table import clock, editing, stored, window
from stream_fs.table.calibration import OFF_SCALE_SHARE, calibrate, no_scales
from stream_fs.table.cells import BAD_WEIGHT, are_bad_weights, are_placeholders, are_text
from stream_fs.table.classes import are_unlabelled, fit_classes, no_classes, with_labels
from stream_fs.table.edits import CONTINUED, Edits
from stream_fs.table.label_types import LabelRules, TooManyClasses, are_words
from stream_fs.table.layout import Survey, too_long_a_leap
from stream_fs.table.remarks import remarks, sparse_remark
from stream_fs.table.rows import (
    COUNTERS,
    FREE,
    NONE,
    empty_rows,
    lookup_for,
)
from stream_fs.table.scales import CATEGORICAL, WHY_IGNORED
from stream_fs.table.sparse import Entries, SparseCells
from stream_fs.table.spellings import refuse_retyping
from stream_fs.table.store import Store
from stream_fs.text import quoted

_STORED_COUNTERS = {
    name: name for name in ("sequence", "skipped", "orphans", "late", "changed", "last_left", "lay_out_at")
} | {"arrived": "stamp"}


class Table(Store):
    def __init__(self, settings: Settings, limits: Limits, *, logs: bool) -> None:
        self.settings, self.limits = settings, limits
        self._counters = np.zeros(1, COUNTERS)
        self.counters = self._counters[0]
        self._clock = np.zeros(1, clock.CLOCK)
        self.clock = self._clock[0]
        self._logs = logs
        self.clear()

    @property
    def notes(self) -> tuple[str, ...]:
        return self._notes + (sparse_remark(self.settings),) * self.is_sparse

    def set_limits(self, limits: Limits) -> None:
        """A table that is already past a new limit of work keeps the old one, and so its rows."""
        if self.rows > limits.most_compared(len(self.names) + self._sparse_width, self.settings.method):
            limits = replace(limits, work=self.limits.work)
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

    def clear(self) -> None:
        counters = self.counters
        counters["slots"], counters["held"], counters["free"], counters["ends"] = 0, 0, NONE, NONE
        counters["last_left"] = window.UNDATED
        clock.reset(self.clock)
        self.request_calibration()
        self._classes = no_classes(numeric=self.settings.label_type == "numeric")
        self.names = []
        self._rows, self._scales = empty_rows(0, 0), no_scales()
        self._sparse, self._sparse_width = SparseCells(Entries.none()), 0
        self.edits = Edits(self.names, self.settings, set())
        self._move(16, 0)
        self._describe_columns()

    def configure(self, settings: Settings, *, logs: bool) -> None:
        """Raises, and changes nothing, if the labels or the cells do not suit the settings."""
        survey = self.survey()
        self._check_cells(survey, settings)
        pinned = survey.sparse.of(survey.sparse.among(settings.pinned)).names
        if len(pinned) > survey.room():
            raise too_long_a_leap("keep fewer columns")
        rows = min(self.rows, settings.window) if isinstance(settings.window, int) else self.rows
        width = len(self.names) + self._sparse_width
        if settings.method != self.settings.method and rows > self.limits.most_compared(
            width, settings.method
        ):
            raise EventError(self.limits.why_too_many_rows(width, settings.method))
        if settings.label_type != self.settings.label_type:
            self._fit_classes(self._label_rules(settings))
        before, self.settings, self._logs = self.settings, settings, logs
        self.request_calibration()
        self.use_edits(self.buffer_for([*self.names, *pinned]))
        window.rearrange(self._rows, self.counters, self.clock, before, settings)
        # An edit that does nothing still lets rows expire from a smaller window.
        self.edits.put_nothing(CONTINUED)
        self.apply(0, 1)
        self.lay_out()

    def _check_cells(self, survey: Survey, settings: Settings) -> None:
        full = zip(self.names, self._rows.cells[: self.counters["slots"]].T, strict=False)
        columns = dict(chain(full, survey.sparse.by_column()))
        refuse_retyping(columns.items(), self.edits.spellings, self.settings, settings)
        is_new_weight = settings.weight != self.settings.weight and settings.weight in columns
        if is_new_weight and are_bad_weights(columns[str(settings.weight)]).any():
            raise EventError(f"column {quoted(settings.weight)} {BAD_WEIGHT}, in the rows so far too")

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
