"""The `debezium` format: change events in their envelope, or flattened by ExtractNewRecordState."""

from collections.abc import Mapping
from typing import Any

import msgspec
from msgspec import UNSET

from stream_fs.bridge.changes import Change, Row, change_of
from stream_fs.bridge.decoding import Document
from stream_fs.bridge.identities import Identities
from stream_fs.bridge.logical_types import INFINITIES, read_without_schema
from stream_fs.bridge.placeholders import Placeholders
from stream_fs.bridge.plan import Plan
from stream_fs.bridge.primary_keys import PrimaryKeys
from stream_fs.bridge.progress import Message, Progress
from stream_fs.bridge.rows import Columns, whole_row
from stream_fs.bridge.shapes import Shapes, listed
from stream_fs.bridge.truncates import Truncates
from stream_fs.bridge.unread_decimals import UnreadDecimals
from stream_fs.errors import EventError
from stream_fs.messages.events import Clear, Configure, Delete, Event, Upsert

# Stands in a cursor for the id of a deleted row, where its key does not hold one.
_SOME_ROW = "?"


class DebeziumFormat:
    def __init__(
        self,
        plan: Plan,
        progress: Progress,
        columns: Columns,
        truncates: Truncates,
        stored: Mapping[bytes, bytes],
    ) -> None:
        self._plan, self._progress, self._columns, self._truncates = plan, progress, columns, truncates
        self._unavailable = Placeholders(plan.unavailable)
        self._warnings: list[str] = []
        self._identities = Identities(plan, progress, columns, stored)
        self._decimals = UnreadDecimals(plan, progress)
        self._defaulted: set[str] = set()
        self._is_cleared = False
        self._shapes = Shapes(plan, progress, stored, self._warnings)
        self._keys = PrimaryKeys(plan, progress, self._shapes)
        #: Causes for dead letters, of messages that took effect only in part.
        self.losses: list[str] = []

    def events(self, message: Message, key: Any, document: Document | None) -> list[Event]:
        cursor = self._progress.cursor(message.topic, message.partition)
        just_deleted, cursor.deleted = cursor.deleted, None
        if isinstance(key, dict):
            self._read_without_schema(key)
        if document is None:
            return self._tombstone(message, self._keys.first_named(message.topic, key), just_deleted)

        change = change_of(message, key, document, self._plan)
        if change.op == "m":
            return []
        is_new_snapshot = self._truncates.is_new_snapshot(change)
        survives = self._truncates.survives(change)
        if change.op == "t":
            if survives:
                self._truncates.truncate(change)
                self._clear()
            return []
        if survives:
            if change.is_initial:
                self._snapshot(change, is_new_snapshot)
            self._read_cells(change)
            if self._keys.is_replaced(change):
                self._identities.start_afresh(holds_rows=True)
        change.key = self._keys.first_named(message.topic, key)
        if change.op == "d":
            cursor.deleted = self._identities.in_key(message, change.key) or _SOME_ROW
            return _deletion(self._identities.deleted(change)) if survives else []
        return self._written(change, key) if survives else []

    def take_table_events(self) -> list[Event]:
        """Those about the whole table. They go before a message's own, even if that is then rejected."""
        settings, is_cleared, self._is_cleared = self._shapes.take_settings(), self._is_cleared, False
        return [*([Clear()] if is_cleared else []), *([Configure(settings=settings)] if settings else [])]

    def take_changes(self) -> dict[bytes, bytes | None]:
        return self._shapes.records.take_changes() | self._identities.aliases.records.take_changes()

    def take_doubts(self) -> list[str]:
        """Warnings. It raises if the rows so far must not be sent."""
        doubts = self._warnings + self._decimals.doubts()
        self._warnings.clear()
        if self._defaulted and not self._progress.nulls_arrive:
            doubts.append(
                f"a NULL in {listed(self._defaulted)} arrives as the column's default, unless the "
                "connector has value.converter.replace.null.with.default=false "
                "(for Avro, value.converter.ignore.default.for.nullables=true)"
            )
        return doubts

    def _clear(self) -> None:
        self._is_cleared = True
        self._identities.start_afresh(holds_rows=False)
        self._progress.key_columns.clear()

    def _snapshot(self, change: Change, is_new: bool) -> None:
        if self._progress.tables_share_topic(self._plan.ids_name_topic):
            return  # Tables that share a topic each have a snapshot of their own.
        self._truncates.note_snapshot(change)
        if is_new and self._truncates.can_clear:
            self._truncates.restart(change)
            self._clear()
            self._warnings.append(
                "the connector has begun again with a snapshot, which replaces the dataset's rows"
            )
        elif is_new:
            self.losses.append(
                "one of the dataset's several tables has a new snapshot, "
                "and rows deleted before it may still be there"
            )

    def _tombstone(self, message: Message, key: Any, just_deleted: str | None) -> list[Event]:
        """Mostly it follows its delete. It stands alone after flattening, or after compaction."""
        if just_deleted and self._identities.in_key(message, key) in (None, just_deleted):
            return []
        return _deletion(self._identities.buried(message, key))

    def _written(self, change: Change, key: Any) -> list[Event]:
        if (row := change.after) is None:
            raise EventError("the change has no `after`")
        features, label_column = frozenset(self._columns.features(key, row)), self._plan.label_in(row)
        shape = self._shapes.note(change, row, features)
        self._progress.label_seen |= label_column is not None
        if self._truncates.may_undo(change, shape.widened):
            return []
        known = {name: value for name, value in row.items() if value not in self._unavailable}
        values, label = self._columns.split(key, known)
        self._inspect(change, values | ({} if label is UNSET else {str(label_column): label}))
        if change.columns is None:
            values |= {name: INFINITIES[text] for name, text in values.items() if text in INFINITIES}
        values |= dict.fromkeys(sorted(shape.gone))
        if shape.had_label and label_column is None:
            label = None

        identity, former = self._identities.written(change)
        if identity is None:
            return _deletion(former)
        lost = {*features, *filter(None, [label_column])} - known.keys()
        if lost and (change.op != "u" or former is not None):
            self.losses.append(
                f"the row was added without {listed(lost)}: a changed key leaves large values out of "
                "the log, unless the table's REPLICA IDENTITY is FULL"
            )
        if change.op != "u":
            return [*_deletion(former), whole_row(identity, values, label)]
        # Not `modify`: the topic may begin after the row's insert. Not `add`: unavailable cells must stay.
        return [*_deletion(former), Upsert(id=identity, values=values, label=label)]

    def _inspect(self, change: Change, cells: Row) -> None:
        """Looks for what the connector's settings may have spoiled."""
        if change.columns is None:
            self._decimals.note(cells)
        elif not self._progress.nulls_arrive:
            for name, column in change.columns.items():
                if column.is_optional and column.default is not None and name in cells:
                    self._defaulted.add(name)
                    self._progress.nulls_arrive |= cells[name] is None

    def _read_cells(self, change: Change) -> None:
        for row in filter(None, (change.before, change.after)):
            if change.columns is None:
                self._read_without_schema(row)
            elif change.op == "r" and change.connector == "mysql":
                # MySQL spaces JSON out in a snapshot and not in its log, which would make two categories.
                for name, column in change.columns.items():
                    if column.type_name == "io.debezium.data.Json" and row.get(name):
                        row[name] = msgspec.json.format(row[name], indent=-1)

    def _read_without_schema(self, row: Row) -> None:
        read_without_schema(row)
        self._columns.read_decimals(row)


def _deletion(identity: str | None) -> list[Event]:
    return [] if identity is None else [Delete(id=identity)]
