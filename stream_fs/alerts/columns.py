"""Chooses which columns are watched, and hands each its blocks of rows."""

import numpy as np
from msgspec import Struct

from stream_fs.alerts.blanking import BLANKED, Panel
from stream_fs.alerts.board import Board
from stream_fs.alerts.chart import Departure
from stream_fs.alerts.column import LASTING, LONG, MEMORY, Column
from stream_fs.alerts.rows import BLOCKS, arrivals, cells_of, in_blocks, newest_stamp
from stream_fs.alerts.summaries import FEWEST_CELLS, MISSING
from stream_fs.alerts.wording import percent
from stream_fs.table.table import Table
from stream_fs.text import quoted

#: If this share of new rows has no label, those that have one are old rows that have just got it.
AWAITING = 0.4
#: A close look goes back so many of its small blocks.
CLOSE_BLOCKS = 60


class Columns(Struct):
    #: The reduct's features, those that have just left it, and those that are under an alert.
    features: dict[str, Column] = {}
    label: Column | None = None
    #: The newest stamps that the features and the label have seen.
    seen: int = 0
    seen_labels: int = 0
    #: Events that brought no row, as of the last search for edits.
    edits: int = 0
    panel: Panel | None = None
    #: The columns whose cells were blanked in place, and the share of missing ones that ends that.
    blanked: dict[str, float] = {}

    @property
    def disturbed(self) -> list[str]:
        return [name for name, column in self.features.items() if column.alarm]

    def look(self, table: Table, held: tuple[str, ...], size: int, board: Board) -> None:
        """Once in a block's worth of events."""
        if self._has_a_block(table, fresh := arrivals(table, self.seen), size):
            self.seen = newest_stamp(table)
            self._take(table, in_blocks(_first_seen(table, fresh), size, LASTING), board)
            for name, column in self.features.items():
                column.idle = 0 if name in held else column.idle + 1
        if (edits := table.changed - newest_stamp(table)) - self.edits >= size // 2:
            self.edits = edits
            self._look_for_edits(table, size, board)
        self._follow_blanked(table, board)
        self._look_at_label(table, size, board)
        self._choose(table, held, size, board)

    def look_closely(self, table: Table, names: tuple[str, ...], rows: int, board: Board) -> None:
        """At these features, in about so many of the newest rows."""
        size = max(rows // LASTING, FEWEST_CELLS)
        blocks = in_blocks(arrivals(table, labelled=True), size, CLOSE_BLOCKS)
        if len(blocks) > LASTING:
            watched = tuple(name for name in names if name in self.features)
            for name, cells in zip(watched, _cells(table, blocks, watched), strict=True):
                self.features[name].look_closely(cells, board)

    def forget(self, name: str | None, text: str, board: Board) -> None:
        """A feature, or with None the label."""
        if name is None:
            column, self.label = self.label, None
        else:
            column = self.features.pop(name, None)
            self.blanked.pop(name, None)
        if column and column.alarm:
            board.clear(column.alarm.kind, column.features, text)

    @staticmethod
    def _has_a_block(table: Table, fresh: np.ndarray, size: int) -> bool:
        """Half will do, as some events bring no row. So will all that a small window holds."""
        return len(fresh) >= max(min(size // 2, table.labelled), FEWEST_CELLS)

    def _take(self, table: Table, blocks: np.ndarray, board: Board, *, again: bool = False) -> None:
        names = tuple(name for name in self.features if name not in self.blanked)
        for name, cells in zip(names, _cells(table, blocks, names), strict=True):
            self.features[name].take(cells, board, again=again)

    def _look_for_edits(self, table: Table, size: int, board: Board) -> None:
        for name, (before, now) in (self.panel.blanked(table, self._types()) if self.panel else {}).items():
            column = self.features[name]
            self.blanked.setdefault(name, before + BLANKED / 2)
            if not column.alarm or column.alarm.kind != "column-missing":
                text = f"edits have left {quoted(name)} missing in {percent(now)} of the rows held"
                text += f", against {percent(before)} before"
                departure = Departure(MISSING, LASTING, before, now, self.blanked[name])
                column.raise_alarm("column-missing", departure, text, board)
        if len(slots := _first_seen(table, arrivals(table))) >= LASTING * size:
            self._take(table, in_blocks(slots, size, LASTING), board, again=True)

    def _follow_blanked(self, table: Table, board: Board) -> None:
        if not self.blanked:
            return
        panel = Panel.of(table, {name: self.features[name].numeric for name in self.blanked})
        for name, count in panel.missing.items():
            if count < self.blanked[name] * panel.rows:
                text = f"{quoted(name)} is missing in {percent(count / panel.rows)} of the rows held"
                self.forget(name, f"back to normal: {text}", board)

    def _look_at_label(self, table: Table, size: int, board: Board) -> None:
        fresh = arrivals(table, self.seen_labels, labelled=True)
        if self.label and self._has_a_block(table, fresh, size):
            self.seen_labels = newest_stamp(table)
            self.label.take(table.labels(in_blocks(fresh, size, LASTING)), board)

    def _choose(self, table: Table, held: tuple[str, ...], size: int, board: Board) -> None:
        for column in filter(None, [*self.features.values(), self.label]):
            is_retyped = column.numeric != _is_numeric(table, column.name)
            if column.is_settled() or (not column.alarm and (column.idle > LONG or is_retyped)):
                subject = "the label" if column.name is None else quoted(column.name)
                text = f"{subject} has kept its new values for a window, so they are the usual ones now"
                self.forget(column.name, text, board)
                if column.alarm:
                    self._watch(table, (column.name,), size, BLOCKS - 1)
        wanted = [name for name in held if name not in self.features] + [None] * (self.label is None)
        if wanted:
            self._watch(table, tuple(wanted), size, MEMORY)
        is_stale = not self.panel or newest_stamp(table) - self.panel.stamp > BLOCKS * size // 2
        if is_stale or (self.panel and self.features.keys() - self.panel.missing.keys()):
            self.panel = Panel.of(table, self._types())

    def _watch(self, table: Table, names: tuple[str | None, ...], size: int, most: int) -> None:
        """Begins with the past that the table holds, in so many blocks at most."""
        features = tuple(name for name in names if name is not None)
        if features and len(slots := arrivals(table)) >= FEWEST_CELLS:
            blocks = in_blocks(slots, size, most)
            for name, cells in zip(features, _cells(table, blocks, features), strict=True):
                self.features[name] = Column.of(name, _is_numeric(table, name), cells)
        if None in names and np.count_nonzero(table.class_counts) > 1:
            blocks = in_blocks(arrivals(table, labelled=True), size, most)
            self.label = Column.of(None, table.numeric_labels, table.labels(blocks))
            self.seen_labels = newest_stamp(table)

    def _types(self) -> dict[str, bool]:
        return {name: column.numeric for name, column in self.features.items()}


def _is_numeric(table: Table, name: str | None) -> bool:
    if name is None:
        return table.numeric_labels
    return name in table.edits.positions and bool(table.numeric[table.edits.positions[name]])


def _first_seen(table: Table, slots: np.ndarray) -> np.ndarray:
    awaiting = slots[table.label_codes[slots] < 0]
    return awaiting if len(awaiting) >= max(AWAITING * len(slots), FEWEST_CELLS) else slots


def _cells(table: Table, blocks: np.ndarray, names: tuple[str, ...]) -> np.ndarray:
    """By name, block and row."""
    return np.ascontiguousarray(cells_of(table, blocks.ravel(), names).T).reshape(len(names), *blocks.shape)
