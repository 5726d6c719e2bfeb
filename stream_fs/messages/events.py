"""The events that change a dataset."""

from typing import Annotated, Any

from msgspec import UNSET, Meta, Struct, UnsetType

from stream_fs.limits import MAX_NAME_LENGTH
from stream_fs.messages.settings import RECORD_TIME

RowId = int | str
DatasetName = Annotated[str, Meta(min_length=1, max_length=MAX_NAME_LENGTH)]
_CELL = {"type": ["number", "string", "boolean", "null"]}
# Cells are checked as they are converted, which spares a second pass over each row.
Cell = Annotated[Any, Meta(extra_json_schema=_CELL)]
Values = Annotated[Any, Meta(extra_json_schema={"type": "object", "additionalProperties": _CELL})]


class _Event(
    Struct,
    tag_field="op",
    tag=str.lower,
    kw_only=True,
    omit_defaults=True,
    gc=False,
    forbid_unknown_fields=True,
):
    dataset: DatasetName | None = None
    format: Annotated[int, Meta(ge=1, le=1, description="The version of the event format.")] = 1


class Configure(_Event):
    """Changes the named settings, keeps the rows, and selects again."""

    settings: dict[str, Any]


class Add(_Event):
    """Adds a row, or replaces the whole row that has this id."""

    id: RowId
    values: Values
    label: Cell = None


class Modify(_Event):
    """Changes the cells that it names, the label, or both."""

    id: RowId
    values: Values = {}
    label: Cell | UnsetType = UNSET


class Upsert(Modify):
    """Modifies the row if its id exists, and otherwise adds it."""


class Delete(_Event):
    """Deletes a row. An unknown id is counted and skipped."""

    id: RowId


RowEvent = Add | Modify | Upsert | Delete


class Batch(_Event):
    """Applies all of its events or none, and reviews the reduct once."""

    events: list[RowEvent]


class Report(_Event):
    """Reviews now and emits the current state, changed or not."""


class Clear(_Event):
    """Deletes every row and keeps the settings."""


class Drop(_Event):
    """Forgets the dataset, after a last update."""


class Resume(_Event):
    """Has a worker apply the kept events of a dataset that it has set aside. Otherwise it does nothing."""


#: What a dataset applies, and what a log may hold.
Event = Configure | Add | Modify | Upsert | Delete | Batch | Report | Clear | Drop
AnyEvent = Event | Resume


def put_time(event: Event, seconds: float | None) -> None:
    """Gives a record's timestamp to the rows that its event may add, unless a bridge has given one."""
    for member in event.events if isinstance(event, Batch) else (event,):
        if isinstance(member, Add | Upsert) and isinstance(member.values, dict):
            member.values.setdefault(RECORD_TIME, seconds)
