"""Makes room for a table's rows and columns, and keeps the kernel that edits them bound to the arrays."""

from collections.abc import Callable, Iterable, Sequence

import numpy as np

from stream_fs import memory
from stream_fs.compiled import CELLS_AT_A_TIME, bind
from stream_fs.errors import EventError
from stream_fs.limits import Limits
from stream_fs.table import editing, window
from stream_fs.table.calibration import no_scales
from stream_fs.table.cells import UNNAMED
from stream_fs.table.changes import empty_changes
from stream_fs.table.edits import SHORTEST_RUN, Edits
from stream_fs.table.layout import Layout, Survey
from stream_fs.table.queues import line_up
from stream_fs.table.rows import (
    FREE,
    NONE,
    Rows,
    copy_columns,
    empty_rows,
    lookup_for,
)
from stream_fs.table.sparse import Entries, SparseCells
from stream_fs.table.view import View

#: The columns are laid out this many times in a turnover of the table.
_LAYOUTS = 4
#: Arrays shrink once they have room for this many times the rows.
_MOST_SLACK = 4
#: Few pairs of rows are still alike after so many columns.
_USUAL_WIDTH = 64
#: A float, and the copies on the grid that a method makes of it.
_BYTES_PER_CELL = 14


class Store(View):
    limits: Limits
    #: Applies `edits` from one record up to another. See `editing.apply_edits`.
    apply: Callable[[int, int], tuple[int, int]]
    _counters: np.ndarray
    _clock: np.ndarray
    _sparse: SparseCells
    #: The sparse cells of an average row, at the last layout.
    _sparse_width: int

    @property
    def size(self) -> int:
        """In cells."""
        return (self.rows + self.parked) * len(self.names) + self._sparse.size

    @property
    def is_sparse(self) -> bool:
        """Whether new columns are held sparsely, out of the methods' sight, until the next layout."""
        return self.edits.most_sparse > 0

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
        return self.limits.most_rows(width + self._sparse_width, self.settings.method)

    def most_columns(self, rows: int) -> int:
        """Under a window rows give way to columns, but never more than half of them."""
        return self.limits.most_columns(rows // (2 if self.settings.window else 1), self.settings.method)

    def too_many_rows(self, width: int) -> EventError:
        return EventError(self.limits.why_too_many_rows(width + self._sparse_width, self.settings.method))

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

    def _move(self, capacity: int, width: int, kept: np.ndarray | None = None) -> None:
        """Moves the rows into arrays of another size, with all of their columns or the `kept` ones."""
        slots, old = self.counters["slots"], self._rows
        memory.claim(int(slots) * width * _BYTES_PER_CELL)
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
