"""Follows a table's columns. Debezium announces no ALTER TABLE among the rows: they only change shape."""

from collections.abc import Iterable, Mapping
from typing import Any

from msgspec import Struct

from stream_fs.bridge.changes import Change, Row
from stream_fs.bridge.plan import BridgeError, Plan
from stream_fs.bridge.progress import Moment, Progress
from stream_fs.bridge.records import Records
from stream_fs.errors import EventError


class Shape(Struct):
    features: frozenset[str]
    """Those of the newest row."""
    has_label: bool
    newest: Moment
    had_label: bool = False
    gone: frozenset[str] = frozenset()
    widened: Moment = Moment()


def listed(names: Iterable[str]) -> str:
    return ", ".join(map(repr, sorted(names)))


class Shapes:
    def __init__(
        self, plan: Plan, progress: Progress, stored: Mapping[bytes, bytes], warnings: list[str]
    ) -> None:
        self._plan, self._progress, self._warnings = plan, progress, warnings
        self.records = Records("table", Shape, stored, progress.generations)
        self._has_changed = True
        for name, shape in list(self.records.entries.items()):
            # Before --label-was, the label may have been a feature under its new name.
            if label := plan.label_in(shape.features):
                shape.features, shape.gone = shape.features - {label}, shape.gone | {label}
                shape.has_label = shape.had_label = True
                self.records.put(name, shape)

    def has_had(self, names: Iterable[str]) -> bool:
        """Whether any of them has been a feature."""
        shapes = self.records.entries.values()
        return any(name in shape.features or name in shape.gone for name in names for shape in shapes)

    def note(self, change: Change, row: Row, features: frozenset[str]) -> Shape:
        """The table's shape, which is not this row's if the row is an older one."""
        has_label, moment, message = self._plan.label_in(row) is not None, change.moment, change.message
        if change.table is None and "_id" in row:
            return Shape(features, has_label, moment)  # Each of MongoDB's documents has fields of its own.
        # Flattened rows tell neither their table nor their age, and are in order only within a partition.
        name = f"{message.topic}/{change.table or message.partition}"
        if (shape := self.records.entries.get(name)) is None:
            shape = Shape(features, has_label, moment)
            shape.had_label = has_label or self._is_label_known(change)
            self._has_changed = True
            self._require_label(shape, had=shape.had_label, candidates=features)
        elif moment.precedes(shape.newest):
            if late := features - shape.features - shape.gone:
                shape.gone |= late
                self._has_changed = True
            self._require_label(shape, has_label and not shape.had_label, shape.features - features)
        else:
            if features != shape.features or has_label != shape.has_label:
                self._alter(shape, features, has_label, change)
            shape.newest = moment
        shape.had_label |= has_label
        self.records.put(name, shape)
        return shape

    def take_settings(self) -> dict[str, Any]:
        """What the dataset must be told, so that it ignores just the columns that no table has any more."""
        if not self._has_changed:
            return {}
        self._has_changed, shapes = False, self.records.entries.values()
        gone = {name for shape in shapes for name in shape.gone}
        gone.difference_update(*(shape.features for shape in shapes))
        changed, self._progress.ignored = gone ^ self._progress.ignored, gone
        if not changed:
            return {}
        if changed & gone:
            self._warnings.append(
                f"the table has lost {listed(changed & gone)}, which the dataset now ignores"
            )
        settings = self._plan.settings_without(gone)
        columns = {name: (settings.get("columns") or {}).get(name, {}) for name in sorted(changed)}
        is_kept = changed.intersection(self._plan.settings.get("keep") or ())
        return {"columns": columns} | ({"keep": settings["keep"]} if is_kept else {})

    def _is_label_known(self, change: Change) -> bool:
        """State of format 1 holds no shapes, but tells whether its one table had the label."""
        progress = self._progress
        is_alone = change.table is not None and progress.has_one_table(self._plan.ids_name_topic)
        return is_alone and progress.label_seen and not self._plan.label_added_later

    def _alter(self, shape: Shape, features: frozenset[str], has_label: bool, change: Change) -> None:
        if shape.has_label and not has_label and change.table is None and not features & shape.features:
            raise EventError("the row has neither the label column nor any other of the table's")
        added, had = features - shape.features, shape.has_label
        shape.gone = (shape.gone | shape.features) - features
        shape.features, shape.has_label, self._has_changed = features, has_label, True
        self._require_label(shape, had, added)
        if added or (has_label and not had):
            shape.widened = change.moment
        if added:
            self._warnings.append(
                f"the table has gained {listed(added)}; each row gets its cells when it next changes, "
                "or from an incremental snapshot"
            )

    def _require_label(self, shape: Shape, had: bool, candidates: frozenset[str]) -> None:
        """Under another name, the label would become a feature that explains itself."""
        if shape.has_label or not had:
            return
        lost = f"the table no longer has the label column {self._plan.label!r}"
        if candidates:
            raise BridgeError(
                f"{lost}; if it is now {' or '.join(map(repr, sorted(candidates)))}, "
                f"name that with --label, and add --label-was {self._plan.label}"
            )
        if not self._plan.label_added_later:
            raise BridgeError(f"{lost}; if it was dropped, and is added again later, say --label-added-later")
