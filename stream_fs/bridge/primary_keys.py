"""Follows the columns of each topic's primary key, which ALTER TABLE can rename or replace."""

from typing import Any

from stream_fs.bridge.changes import Change
from stream_fs.bridge.plan import BridgeError, Plan
from stream_fs.bridge.progress import Progress
from stream_fs.bridge.shapes import Shapes, listed


class PrimaryKeys:
    def __init__(self, plan: Plan, progress: Progress, shapes: Shapes) -> None:
        self._plan, self._progress, self._shapes = plan, progress, shapes

    def is_replaced(self, change: Change) -> bool:
        """Notes a change's key. A replaced one raises, unless --id can still find the earlier rows."""
        known, topic, row = self._progress.key_columns, change.message.topic, change.after or change.before
        shares_topic = self._progress.tables_share_topic(self._plan.ids_name_topic)
        if change.key is None and change.table and change.op in ("c", "r"):
            known.setdefault(topic, [[]])
        if shares_topic or row is None or not isinstance(change.key, dict):
            return False
        names = list(change.key)
        spellings = known.setdefault(topic, [names])
        if any(change.key.keys() == set(spelling) for spelling in spellings):
            return False
        old, new = set(spellings[-1]) - set(names), set(names) - set(spellings[-1])
        if len(old) == len(new) and row.keys().isdisjoint(old) and not self._shapes.has_had(new):
            spellings.append(names)
            return False
        if not self._plan.id_columns:
            raise BridgeError(
                f"the primary key of {topic} is now {listed(names)}, which does not find its earlier rows; "
                "name columns that identify old and new rows with --id, and add --start-over"
            )
        known[topic] = [names]
        return True

    def first_named(self, topic: str, key: Any) -> Any:
        """An id orders the key's columns by name, so it goes on using the names that they first had."""
        first, *later = self._progress.key_columns.get(topic, [[]])
        for names in later:
            if isinstance(key, dict) and key.keys() == set(names):
                return {old: key[new] for old, new in zip(first, names, strict=True)}
        return key
