"""Row events as fixed-width records, so that compiled code can apply many in one call."""

import math
import struct
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import partial
from operator import itemgetter
from typing import Any, NamedTuple

import numpy as np
from msgspec import UNSET

from stream_fs.errors import EventError
from stream_fs.messages.blocks import Block, Coded, Column
from stream_fs.messages.cells import INTEGERS_OF_64_BITS, LONG
from stream_fs.messages.events import Add, Delete, Modify, Upsert
from stream_fs.messages.names import check_name
from stream_fs.messages.settings import Settings
from stream_fs.table.cells import LABEL_READER, READERS, SMALL_ID, UNNAMED, CellReader, row_key
from stream_fs.text import quoted

# A record is these words, then one cell for each column.
ACTION, KEY_HIGH, KEY_LOW, LABEL, CELLS = range(5)
ADD, MODIFY, UPSERT, DELETE, NOTHING = range(5)
#: Added to an action when the next record belongs to the same event.
CONTINUED = 8
#: Added to an action when the reduct must be reviewed after it.
REVIEWED = 16

_ACTIONS: dict[type, int] = {Add: ADD, Modify: MODIFY, Upsert: UPSERT, Delete: DELETE}
_HEADER = struct.Struct("qqqd")
#: From so many columns on, checking their order is quicker than looking each one up.
_WIDE = 32
_STRIP_ROWS = 2048
_BUFFER_CELLS = 2**17
#: A small table has a small buffer, but none is smaller than this many records.
SHORTEST_RUN = 32
#: A float's sign and most of its exponent are in this byte. It has these values from 2**49 to 2**65 in size.
_TOP_BYTE = 7 if sys.byteorder == "little" else 0
_LONG_POSITIVE, _LONG_NEGATIVE = 0x43, 0xC3


#: Each column that has taken a value whose cell depends on its type, and whether it was then read as typed.
Spellings = set[tuple[str, bool]]


class UnknownColumn(Exception):
    """The row names a column that the buffer cannot take."""


def _in_order_of(names: Sequence[str]) -> Callable[[dict[str, Any]], Iterable[Any]]:
    """Takes a row's cells in the order of these names."""
    if len(names) < 2:
        return lambda values: [values[name] for name in names]
    look_up, last_names = itemgetter(*names), list(names)

    def take_as_given(values: dict[str, Any]) -> Iterable[Any]:
        # Rows mostly name their columns in one order, and often with the very same strings.
        nonlocal last_names
        if (given := [*values]) != last_names:
            return look_up(values)
        last_names = given
        return values.values()

    return take_as_given if len(names) >= _WIDE else look_up


class Edits:
    """A buffer of records for a fixed list of columns. Bad values are refused as they are put in."""

    def __init__(self, names: Sequence[str], settings: Settings, spellings: Spellings) -> None:
        self.names, self.spellings, self._settings = names, spellings, settings
        #: How many cells a row may have, and still leave those of other columns in `sparse`.
        self.most_sparse = 0
        self._pinned = settings.pinned
        self.count = 0
        self.positions = {name: position for position, name in enumerate(names)}
        self._readers = [READERS[settings.column_type(name)] for name in names]
        # Until a column is in `spellings`, the text that would put it there must not take the quick way.
        self._memos = [
            reader.memo if (name, reader.as_typed) in spellings else reader.sure_memo
            for name, reader in zip(names, self._readers, strict=True)
        ]
        self._plain_up_to = np.array([reader.plain_up_to for reader in (LABEL_READER, *self._readers)], float)
        self._weight = settings.weight if settings.weight in self.positions else None
        self._width = len(names)
        self._in_order = _in_order_of(names)
        self._pack = struct.Struct(f"qqqd{len(names)}d").pack_into
        self._record_bytes = 8 * (CELLS + len(names))
        self._all_numbers = True
        self.resize(SHORTEST_RUN)

    def run_length(self, rows: int) -> int:
        """How many records are worth gathering for one call of the kernel, on a table of this size."""
        return min(max(256, min(1024, _BUFFER_CELLS // (CELLS + self._width))), max(SHORTEST_RUN, rows))

    def resize(self, capacity: int) -> None:
        """Empties the buffer, and makes room for this many records."""
        self.empty()
        self._bytes = bytearray(capacity * self._record_bytes)
        self.cells = np.frombuffer(self._bytes).reshape(capacity, CELLS + self._width)
        self.words = self.cells.view(np.int64)
        #: For each record that has written to a row, that row's birth.
        self.births = np.zeros(capacity, np.int64)

    def empty(self) -> None:
        self.count = 0
        #: Records with cells of other columns, the names of those, and the cells.
        self.sparse: list[tuple[int, list[str], list[float]]] = []

    def put(self, events: Sequence[Any]) -> None:
        """Buffers row events up to the first of another kind. Those before a bad one stay in the buffer."""
        first, size = self.count, self._record_bytes
        try:
            self._put_rounded(events)
        finally:
            # One look at the bytes of the whole run costs far less than one at the type of each value.
            tops = self._bytes[first * size + _TOP_BYTE : self.count * size : 8]
            if _LONG_POSITIVE in tops or _LONG_NEGATIVE in tops:
                self._reread_long_numbers(events, first)

    def _reread_long_numbers(self, events: Sequence[Any], first: int) -> None:
        cells = self.cells[first : self.count, LABEL:]
        sizes = np.abs(cells)
        records, places = ((sizes > self._plain_up_to) & (sizes <= float(INTEGERS_OF_64_BITS.stop))).nonzero()
        for record, place in zip(records.tolist(), places.tolist(), strict=True):
            event = events[record]
            if place == 0:
                cells[record, 0] = LABEL_READER(event.label)
            elif type(event) is not Delete:  # Its record holds stale cells.
                cells[record, place] = self._read(place - 1, event.values[self.names[place - 1]])

    def _read(self, position: int, value: Any) -> float:
        reader, memo = self._readers[position], self._memos[position]
        if type(value) is str and (cell := memo.get(value)) is not None:
            return cell
        cell = reader(value)
        if memo is reader.sure_memo and reader.depends_on_type(value, cell):
            self.spellings.add((self.names[position], reader.as_typed))
            self._memos[position] = reader.memo
        return cell

    def _read_sparse(self, name: str, value: Any) -> float:
        reader = READERS[self._settings.column_type(name)]
        if reader.depends_on_type(value, cell := reader(value)):
            self.spellings.add((str(name), reader.as_typed))
        return cell

    def _put_rounded(self, events: Sequence[Any]) -> None:
        """May round long integers to floats."""
        pack, records, in_order, label_cell = self._pack, self._bytes, self._in_order, LABEL_READER.memo.get
        width, size, weight = self._width, self._record_bytes, self._weight
        for event in events:
            action = _ACTIONS.get(type(event))
            if action is None:
                return
            row_id, offset = event.id, self.count * size
            if type(row_id) is int and -SMALL_ID < row_id < SMALL_ID:
                high, low = 0, row_id
            else:
                high, low = row_key(row_id)
            if action == DELETE:
                _HEADER.pack_into(records, offset, action, high, low, math.nan)
                self.count += 1
                continue
            values, label = event.values, event.label
            try:
                # The usual row names every column, and holds numbers or text that has been seen before.
                if len(values) != width or type(values) is not dict:
                    raise KeyError
                cells = in_order(values)
                if weight is not None and not 0 <= values[weight] < math.inf:
                    raise KeyError
                if not self._all_numbers:
                    cells = map(dict.get, self._memos, cells, cells, strict=False)
                pack(records, offset, action, high, low, label_cell(label, label), *cells)
            except KeyError, TypeError, ValueError, ArithmeticError, struct.error:
                _HEADER.pack_into(records, offset, action, high, low, self._read_label(row_id, label))
                self._put_cells(row_id, values)
            self.count += 1

    def put_nothing(self, flags: int = 0) -> None:
        self.words[self.count, ACTION] = NOTHING + flags
        self.count += 1

    def _read_label(self, row_id: Any, label: Any) -> float:
        try:
            return UNNAMED if label is UNSET else LABEL_READER(label)
        except EventError as error:
            raise EventError(f"row {quoted(row_id)}: the label {error}") from None

    def _put_cells(self, row_id: Any, values: Any) -> None:
        cells = self.cells[self.count, CELLS:]
        cells.fill(UNNAMED)
        positions, sparse_names, sparse_cells = self.positions, [], []
        for name, value in cell_map(values).items():
            position = positions.get(name)
            if position is None:
                if len(values) > self.most_sparse or name in self._pinned:
                    raise UnknownColumn
                check_name("column", name)
            is_own_cell = type(value) is float or (type(value) is int and -LONG < value < LONG)
            if not is_own_cell or name == self._weight:
                self._all_numbers &= not (value is None or type(value) is str)
                try:
                    value = (
                        self._read_sparse(name, value) if position is None else self._read(position, value)
                    )
                except EventError as error:
                    raise EventError(f"row {quoted(row_id)}: column {quoted(name)} {error}") from None
            if position is None:
                sparse_names.append(str(name))
                sparse_cells.append(value)
            else:
                cells[position] = value
        if sparse_names:
            self.sparse.append((self.count, sparse_names, sparse_cells))
            self.births[self.count] = 0

    def read_block(self, block: Block) -> BlockCells:
        causes: dict[int, str] = {}
        columns = [_read_column(block.labels, LABEL_READER, LABEL_READER, "the label", causes)]
        for position, (name, reader) in enumerate(zip(self.names, self._readers, strict=True)):
            read, title = partial(self._read, position), f"column {quoted(name)}"
            columns.append(_read_column(block.columns.get(name), reader, read, title, causes))
        if any(column is not None and len(column) != len(block.ids) for column in columns):
            raise EventError("the ids, the labels and every column must have the same length")
        keys = np.zeros((len(block.ids), 2), np.int64)
        if isinstance(block.ids, range):
            keys[:, 1] = np.arange(block.ids.start, block.ids.stop, block.ids.step)
        elif isinstance(block.ids, np.ndarray) and block.ids.dtype == np.int64 and (block.ids >= 0).all():
            keys[:, 1] = block.ids
        elif len(keys):
            keys[:] = list(map(row_key, block.ids))
        errors = {row: EventError(f"row {quoted(block.ids[row])}: {causes[row]}") for row in sorted(causes)}
        return BlockCells(keys, columns, errors)

    def put_runs(
        self, action: int, block: BlockCells, start: int, stop: int, run_length: Callable[[], int]
    ) -> Iterator[int]:
        """Fills the buffer with each run of these rows in turn, and yields the run's first row."""
        for first in range(start, stop, _STRIP_ROWS):
            strip = np.empty((len(block.columns), min(_STRIP_ROWS, stop - first)))
            for cells, column in zip(strip, block.columns, strict=True):
                cells[:] = UNNAMED if column is None else column[first : first + len(cells)]
            if block.columns[0] is None:
                strip[0] = math.nan
            offset = 0
            while offset < strip.shape[1]:
                run = strip[:, offset : offset + run_length()].T
                self.count = count = len(run)
                self.words[:count, ACTION] = action
                self.words[:count, KEY_HIGH:LABEL] = block.keys[first + offset : first + offset + count]
                self.cells[:count, LABEL:] = run
                yield first + offset
                offset += count


class BlockCells(NamedTuple):
    keys: np.ndarray
    #: The labels, then each of the table's columns. None is all missing.
    columns: list[np.ndarray | None]
    #: The rows that must not be applied.
    errors: dict[int, EventError]


def _read_column(
    column: Column | None,
    reader: CellReader,
    read: Callable[[Any], float],
    title: str,
    causes: dict[int, str],
) -> np.ndarray | None:
    if column is None:
        return None
    if isinstance(column, np.ndarray) and column.dtype.kind in "biuf":
        if not len(column) or not reader.is_needed_for(column):
            return column
        distinct, places = np.unique(column, return_inverse=True)
        column = Coded(places, distinct.tolist())
    codes, values = column if isinstance(column, Coded) else (np.arange(len(column)), column)
    cells = np.full(len(values) + 1, math.nan)
    refusals = {}
    for code, value in enumerate(values):
        try:
            cells[code] = read(value)
        except EventError as error:
            refusals[code] = f"{title} {error}"
    if refusals:
        for row in np.flatnonzero(np.isin(codes, list(refusals))).tolist():
            causes.setdefault(row, refusals[codes[row]])
    return cells.take(np.maximum(codes, -1) if codes.dtype.kind == "i" else codes)


def cell_map(values: Any) -> Mapping[Any, Any]:
    if type(values) is not dict and not isinstance(values, Mapping):
        raise EventError(f"`values` must map column names to cells, and cannot be {type(values).__name__}")
    return values
