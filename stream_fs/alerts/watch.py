"""Looks at a table between events, and raises and clears its alerts. It changes nothing in the table.

When it looks, and what it finds, follow from the events and from its `state` alone.
"""

from collections import deque
from copy import deepcopy
from typing import Any

import msgspec
from msgspec import Struct, field

from stream_fs.alerts import leaks
from stream_fs.alerts.board import Board
from stream_fs.alerts.columns import Columns
from stream_fs.alerts.lateness import Lateness
from stream_fs.alerts.rows import BLOCKS, horizon
from stream_fs.messages.alerts import Alert
from stream_fs.methods.protocol import Method
from stream_fs.table.table import Table

#: Rises when `State` changes. A state of another version keeps only its alerts, and clears them.
STATE_VERSION = 1


class State(Struct):
    """Moments are values of `Watch.moment`."""

    lateness: Lateness
    columns: Columns = field(default_factory=Columns)
    block_at: int = 0
    look_at: int = 0
    #: When to ask the method for its leaks, if there is cause to.
    leaks_at: int | None = None


class Watch:
    def __init__(self, dataset: str, table: Table, outbox: deque[Alert]) -> None:
        self._table, self._settings = table, table.settings
        self.board = Board(dataset, table, outbox)
        self._begin(State(Lateness.of(table)))

    @property
    def moment(self) -> int:
        """As the table's kernel counts it."""
        counters = self._table.counters
        return int(counters["changed"] + counters["skipped"] + counters["late"])

    def look(self, method: Method, held: tuple[str, ...]) -> None:
        """If it is time to. The method must have seen all that the table has."""
        table, state, board, moment = self._table, self._state, self.board, self.moment
        if moment < state.look_at:
            return
        if moment >= state.block_at:
            size = horizon(table) // BLOCKS
            state.block_at = moment + size
            state.columns.look(table, held, size, board)
            state.lateness.look(table, size, board)
            if state.leaks_at is not None and moment >= state.leaks_at:
                found = method.leaks(tuple(sorted(table.edits.positions[name] for name in held)))
                self.note_leaks(tuple(table.names[column] for column in found))
        table.counters["look_at"] = state.look_at = state.block_at

    def note_leaks(self, names: tuple[str, ...]) -> None:
        """Those that the method finds in the table as it stands."""
        is_sure = self._table.labelled >= leaks.FEWEST_ROWS
        if is_sure:
            leaks.announce(self._table, names, self.board)
        wait = horizon(self._table) // 2 if is_sure else leaks.FEWEST_ROWS
        self._state.leaks_at = self.moment + wait if names or self.board.find("leak") else None

    def start_over(self, method: Method) -> None:
        """After `clear` or `configure`. Only what no longer applies is cleared and forgotten."""
        table, state, board = self._table, self._state, self.board
        before, after = self._settings, table.settings
        self._settings = after
        if not table.rows + table.parked:
            self.end("the dataset has no rows any more")
            return
        for name in list(state.columns.features):
            if before.column_type(name) != after.column_type(name):
                state.columns.forget(name, "the column has been given another type or role", board)
        if before.label_type != after.label_type:
            state.columns.forget(None, "the label has been given another type", board)
        if (before.extents, before.time) != (after.extents, after.time):
            board.clear("labels-late", (), "the window or the wait has been changed")
            state.lateness = Lateness.of(table)
        if not method.predicts:
            board.clear_all(board.find("leak"), "the method has been changed")

    def end(self, text: str) -> None:
        """Clears every alert, and forgets the past."""
        self.board.clear_all(self.board.raised, text)
        self._begin(State(Lateness.of(self._table)))

    def state(self) -> dict[str, Any]:
        return {"version": STATE_VERSION, "raised": self.board.raised, "state": deepcopy(self._state)}

    def restore(self, stored: dict[str, Any] | None) -> None:
        self.board.raised = msgspec.convert(stored["raised"], tuple[Alert, ...]) if stored else ()
        if stored and stored["version"] == STATE_VERSION:
            self._begin(deepcopy(msgspec.convert(stored["state"], State)))
        else:
            self.end("another release has taken over the dataset, and watches it afresh")

    def _begin(self, state: State) -> None:
        self._state = state
        self._table.counters["look_at"] = state.look_at
