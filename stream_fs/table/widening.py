"""How columns that a table lacks come in: in full, sparsely, or not at all. The table is not told yet."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from stream_fs.errors import EventError
from stream_fs.messages.blocks import Block
from stream_fs.messages.events import Add, Delete, RowEvent, Upsert
from stream_fs.messages.names import check_name
from stream_fs.table.edits import Edits, cell_map
from stream_fs.table.layout import is_small, longest_leap, too_long_a_leap
from stream_fs.table.table import Table

#: New columns are held in full at once if one row in this many names them.
_WELL_FILLED = 4

_Rows = Sequence[Mapping[Any, Any]]


def buffer_for_events(table: Table, batch: Sequence[RowEvent]) -> Edits:
    written = [cell_map(event.values) for event in batch if not isinstance(event, Delete)]
    new = full = _new_names(table, written)
    arriving = sum(isinstance(event, Add | Upsert) for event in batch)
    if isinstance(table.settings.window, int):
        arriving = min(arriving, table.settings.window)
    rows = table.rows + table.parked
    cells = rows * len(table.names)
    room = leap = (cells + longest_leap(cells) + sum(map(len, written))) // max(1, rows + arriving) - len(
        table.names
    )
    if table.settings.window is not None:
        room = min(room, max(0, table.most_columns(rows) - len(table.names)))
    if new and not _fit_in_full(table, new, written, rows + arriving, room):
        full = [name for name in new if name in table.settings.pinned]
    if len(full) > leap:
        raise too_long_a_leap("send fewer rows in a batch")
    if not full and (not new or table.is_sparse):
        return table.edits
    return table.buffer_for([*table.names, *full], sparse=full is not new)


def buffer_for_block(table: Table, block: Block) -> Edits:
    if not (new := _new_names(table, [block.columns])):
        return table.edits
    if _is_past_limit(table, len(new)):
        raise _too_many_columns(table)
    if len(new) > table.survey().room():
        raise too_long_a_leap("add the rows as events")
    return table.buffer_for([*table.names, *new])


def _new_names(table: Table, rows: _Rows) -> list[str]:
    """In order of appearance."""
    known = table.edits.positions
    unknown = [values for values in rows if not values.keys() <= known.keys()]
    if max(map(len, unknown), default=0) > table.limits.columns:
        raise _too_many_columns(table)
    names = dict.fromkeys(name for values in unknown for name in values if name not in known)
    for name in names:
        check_name("column", name)
    return list(map(str, names))


def _fit_in_full(table: Table, new: list[str], written: _Rows, rows: int, room: int) -> bool:
    """Raises if they may not be sparse either. Under a window they may, or it could never slide again."""
    settings = table.settings
    if table.is_sparse:
        return False
    if _is_past_limit(table, len(new)):
        if settings.window is None:
            raise _too_many_columns(table)
        return False
    if settings.is_published:
        if len(new) > room and settings.window is None:
            raise too_long_a_leap("the default method can hold such columns sparsely")
        return len(new) <= room
    names = set(new)
    cells = sum(len(names.intersection(values)) for values in written)
    is_worth_it = is_small(rows, len(table.names) + len(new)) or _WELL_FILLED * cells >= rows * len(new)
    return is_worth_it and len(new) <= room


def _is_past_limit(table: Table, new: int) -> bool:
    """Columns whose last row has left do not count, though they are held until the next layout."""
    most = table.limits.columns
    return len(table.names) + new > most and int(np.count_nonzero(table.survey().named())) + new > most


def _too_many_columns(table: Table) -> EventError:
    return EventError(f"there would be more than {table.limits.columns:,} columns")
