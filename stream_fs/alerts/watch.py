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
from stream_fs.alerts.relation import Relation, Scene, glance_rows
from stream_fs.alerts.rows import BLOCKS, horizon
from stream_fs.messages.alerts import Alert
from stream_fs.messages.updates import Update
from stream_fs.methods.protocol import Method, Reduct
from stream_fs.table.table import Table

#: Rises when `State` changes. Of another version only the alerts are read, and the next event clears them.
STATE_VERSION = 3


class State(Struct):
    """Moments are values of `Watch.moment`."""

    lateness: Lateness
    #: Whether the alerts that stand were raised under another version of this state.
    is_taken_over: bool = False
    columns: Columns = field(default_factory=Columns)
    relation: Relation = field(default_factory=Relation)
    #: Each feature's share in the last update.
    importance: dict[str, float] = {}
    #: As of the last block.
    horizon: int = 0
    block_at: int = 0
    look_at: int = 0
    #: When to ask the method for its leaks, unless an update tells them sooner.
    leaks_at: int = leaks.FEWEST_ROWS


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
        if self._state.is_taken_over:
            self.end("another release has taken over the dataset, and watches it afresh")
        table, state, board, moment = self._table, self._state, self.board, self.moment
        if moment < state.look_at:
            return
        scene = Scene(
            table, board, state.columns, state.horizon, lambda slots: method.trial(self._reduct(held), slots)
        )
        if state.relation.is_glancing:
            state.relation.glance(scene, held)
        if moment >= state.block_at:
            state.horizon = horizon(table)
            size = state.horizon // BLOCKS
            state.block_at = moment + size
            state.columns.look(table, held, size, board)
            state.lateness.look(table, size, board)
            if method.predicts:
                ranked = tuple(sorted(held, key=lambda name: -state.importance.get(name, 0)))
                state.relation.keep_up(scene._replace(horizon=state.horizon), ranked)
            if method.predicts and moment >= state.leaks_at:
                self._note_leaks(tuple(table.names[column] for column in method.leaks(self._reduct(held))))
        state.look_at = moment + glance_rows(state.horizon) if state.relation.is_glancing else state.block_at
        table.counters["look_at"] = state.look_at

    def note(self, update: Update) -> None:
        """An update of a method that predicts, on the table as it stands."""
        self._state.importance = {name: round(share, 4) for name, share in update.importance.items()}
        self._note_leaks(update.leaks)

    def _reduct(self, names: tuple[str, ...]) -> Reduct:
        positions = self._table.edits.positions
        return tuple(sorted(positions[name] for name in names if name in positions))

    def _note_leaks(self, names: tuple[str, ...]) -> None:
        """Those that the method finds in the table as it stands."""
        is_sure = leaks.can_tell(self._table, names)
        if is_sure:
            leaks.announce(self._table, names, self.board)
        wait = horizon(self._table) * (leaks.WHILE_RAISED if names else leaks.OTHERWISE)
        self._state.leaks_at = self.moment + (int(wait) if is_sure else leaks.FEWEST_ROWS)

    def start_over(self, method: Method) -> None:
        """After `clear` or `configure`. Only what no longer applies is cleared and forgotten."""
        table, state, board = self._table, self._state, self.board
        before, after = self._settings, table.settings
        self._settings = after
        if not table.rows + table.parked:
            self.end("the dataset has no rows any more")
            return
        retyped = "a column has been given another type or role"
        leaking = [alert.features[0] for alert in board.find("leak")]
        for name in [*state.columns.features, *state.relation.features, *leaking]:
            if before.column_type(name) != after.column_type(name):
                board.clear("leak", (name,), retyped)
                state.columns.forget(name, retyped, board)
                if name in state.relation.features:
                    state.relation.forget(table, retyped, board, since=0)
        if before.label_type != after.label_type:
            state.columns.forget(None, "the label has been given another type", board)
        if (before.extents, before.time) != (after.extents, after.time):
            board.clear("labels-late", (), "the window or the wait has been changed")
            state.lateness = Lateness.of(table)
        if before.label_type != after.label_type or before.method != after.method:
            state.relation.forget(table, "the method or the label's type has been changed", board, since=0)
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
            self._begin(State(Lateness.of(self._table), is_taken_over=True))

    def _begin(self, state: State) -> None:
        self._state = state
        self._table.counters["look_at"] = state.look_at
