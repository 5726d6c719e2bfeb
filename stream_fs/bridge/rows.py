"""The `rows` format, and how any row splits into its id, its label and its features."""

from collections.abc import Collection, Iterator
from typing import Any

from msgspec import UNSET

from stream_fs.bridge.cells import cell, row_id
from stream_fs.bridge.decoding import Document
from stream_fs.bridge.logical_types import decimal
from stream_fs.bridge.plan import Plan
from stream_fs.bridge.progress import Message, Progress
from stream_fs.errors import EventError
from stream_fs.messages.events import Add, Delete, Event, Modify
from stream_fs.messages.settings import ROLES


class Columns:
    """Knows which columns are the id and the label."""

    def __init__(self, plan: Plan, progress: Progress) -> None:
        self._plan, self._progress = plan, progress
        declared = plan.settings.get("columns") or {}
        self._wanted = {*declared, *(plan.settings.get("keep") or ()), *map(plan.settings.get, ROLES)}
        self._labels = {plan.label, *plan.former_labels}
        self.seen_without_label: list[str] = []

    def read_decimals(self, row: dict[str, Any]) -> None:
        """Decodes the columns that the user named, in a row or a key that came without a schema."""
        for name, scale in self._plan.decimals.items():
            if isinstance(row.get(name), str | bytes):
                row[name] = decimal(row[name], scale)

    def identify(self, topic: str, key: Any, row: dict[str, Any] | None) -> str | None:
        """The row's id, from the id columns if they were named, and otherwise from the message's key."""
        if isinstance(key, dict):
            self.read_decimals(key)
        if not (names := self._plan.id_columns):
            return None if key is None else row_id(key)
        is_bare = len(names) == 1 and key is not None and not isinstance(key, dict)
        for source in (row, key):
            if isinstance(source, dict) and all(name in source for name in names):
                identity = row_id({name: source[name] for name in names})
                if is_bare and row_id(key) != identity:
                    self._progress.keyed_otherwise.add(topic)
                return identity
        if row is None and is_bare and topic not in self._progress.keyed_otherwise:
            return row_id(key)
        raise EventError(f"neither the row nor its key holds {', '.join(map(repr, names))}, which --id names")

    def features(self, key: Any, row: dict[str, Any]) -> list[str]:
        """Id columns are among them only if the settings name them."""
        ids: Collection[str] = self._plan.id_columns or (key if isinstance(key, dict) else ())
        return [
            name for name in row if name not in self._labels and (name not in ids or name in self._wanted)
        ]

    def split(self, key: Any, row: dict[str, Any]) -> tuple[dict[str, Any], Any]:
        """The features' cells, and the label or UNSET."""
        values = {name: cell(row[name]) for name in self.features(key, row)}
        if (label := self._plan.label_in(row)) is None:
            self.seen_without_label = list(row)
            return values, UNSET
        self._progress.label_seen = True
        return values, cell(row[label])


def whole_row(identity: str, values: dict[str, Any], label: Any) -> Add:
    return Add(id=identity, values=values, label=None if label is UNSET else label)


def place(message: Message) -> str:
    """The id of a row that has no key, and so can never change."""
    return f"{message.topic}/{message.partition}/{message.offset}"


def _flattened(fields: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for name, value in fields.items():
        if isinstance(value, dict):
            yield from _flattened(value, f"{prefix}{name}.")
        else:
            yield f"{prefix}{name}", value


class RowsFormat:
    """Each message is a whole row, and a tombstone deletes it. Side topics modify or delete."""

    def __init__(self, plan: Plan, columns: Columns) -> None:
        self._plan, self._roles, self._columns = plan, plan.roles, columns

    def events(self, message: Message, key: Any, document: Document | None) -> list[Event]:
        role = self._roles[message.topic]
        row = None
        if document is not None:
            if {"op", "source", "after"} <= document.fields.keys() or "__deleted" in document.fields:
                raise EventError("the message is a change event, which needs --format debezium")
            row = dict(_flattened(document.fields))
            self._columns.read_decimals(row)
        identity = self._columns.identify(message.topic, key, row)
        if identity is None:
            if row is None or self._plan.has_side_topics:
                raise EventError("the message has no key; name the column that holds the row's id with --id")
            identity = place(message)
        if row is None:
            # A tombstone among modifications only lets Kafka compact them.
            return [] if role == "modify" else [Delete(id=identity)]
        if role == "delete":
            return [Delete(id=identity)]
        values, label = self._columns.split(key, row)
        if role == "modify":
            return [Modify(id=identity, values=values, label=label)]
        return [whole_row(identity, values, label)]
