"""Whether a column's cells can follow it to another type.

A table holds no text, so it cannot read a cell again. "038" is the number 38 in most columns, and a
category apart from "38" in one that keeps its text as typed. So the table notes which columns have taken
such a value, and in which of the two ways.
"""

from collections.abc import Iterable

import numpy as np

from stream_fs.errors import EventError
from stream_fs.messages.cells import INTEGERS_OF_64_BITS, LONG
from stream_fs.messages.settings import Settings
from stream_fs.table.cells import READERS
from stream_fs.table.edits import Spellings
from stream_fs.text import quoted


def refuse_retyping(
    columns: Iterable[tuple[str, np.ndarray]], spellings: Spellings, before: Settings, after: Settings
) -> None:
    """Raises if the cells that a column holds would not match those that it is given from now on."""
    for name, column in columns:
        old, new = before.column_type(name), after.column_type(name)
        if new in (old, "ignore") or np.isnan(column).all():
            continue
        as_typed = READERS[new].as_typed
        is_newly_as_typed = as_typed and not READERS[old].as_typed
        if (name, not as_typed) in spellings or (is_newly_as_typed and _has_long_integers(column)):
            raise EventError(
                f"column {quoted(name)} cannot change its type, as its rows gave values that the new one "
                "reads differently; send `clear`, then the type, then the rows again"
            )


def _has_long_integers(cells: np.ndarray) -> bool:
    """Sent as numbers, these pass by the reader that would note them."""
    sizes = np.abs(cells)
    return bool(((sizes >= LONG) & (sizes <= float(INTEGERS_OF_64_BITS.stop))).any())
