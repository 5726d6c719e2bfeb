"""A table that is read to its end before anything is done with it, from a path or a frame."""

import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np

from stream_fs.errors import InputError
from stream_fs.files.cleaning.columns import Cleaned
from stream_fs.files.formats.layout import Note
from stream_fs.files.frames import frame_block
from stream_fs.files.options import TableOptions
from stream_fs.files.source import Source
from stream_fs.files.table import Roles, TableReader
from stream_fs.messages.blocks import Block, Coded


class WholeTable(NamedTuple):
    #: Each column, and the labels, is an array of numbers (NaN is missing) or `Coded`.
    block: Block
    #: The settings that were given, with the types that the table's schema declares added.
    settings: dict[str, Any]
    label: str | None


@contextmanager
def open_blocks(
    table: Any, options: TableOptions, settings: Mapping[str, Any], note: Note
) -> Iterator[tuple[Iterator[tuple[Block, float | None]], Roles]]:
    """The blocks, each with the share of the table read so far. Any bad row raises InputError."""
    if not isinstance(table, str | os.PathLike):
        block, roles = frame_block(table, options, settings)
        if not len(block.ids):
            raise InputError("the frame has no rows")
        yield iter([(block, 1.0)]), _checked(roles)
        return
    with Source(table) as source:
        if source.is_pipe:
            source.unpack()
        reader = TableReader(source, options, settings, note)
        yield _sound_blocks(source, reader), _checked(reader.roles)


def _checked(roles: Roles) -> Roles:
    if roles.unknown:
        raise InputError(roles.unknown[0])
    return roles


def _sound_blocks(source: Source, reader: TableReader) -> Iterator[tuple[Block, float | None]]:
    empty = True
    for rows in reader.rows(content_ids=False):
        for line, cause in rows.problems:
            raise source.error(f"{reader.unit} {line}: {cause}")
        if len(rows.lines):
            empty = False
            yield rows.block, rows.share_read
    if empty:
        raise source.error("the table has a header and no rows")


def read_table(
    table: Any,
    options: TableOptions,
    settings: Mapping[str, Any] | None = None,
    note: Note = lambda text: None,
) -> WholeTable:
    """The cleaned table of a path or frame, as one block. `note` hears what was skipped or assumed."""
    with open_blocks(table, options, settings or {}, note) as (parts, roles):
        blocks = [block for block, _ in parts]
    whole = blocks[0]
    if len(blocks) > 1:
        columns: dict[str, Any] = {
            name: _joined([block.columns.get(name, np.full(len(block.ids), np.nan)) for block in blocks])
            for name in blocks[-1].columns
        }
        labels = None if roles.label is None else _joined([block.labels for block in blocks])
        whole = Block([key for block in blocks for key in block.ids], columns, labels)
    return WholeTable(whole, roles.settings, roles.label)


def _joined(parts: Sequence[Any]) -> Cleaned:
    # Long integers would be rounded if they were joined to floats.
    if all(isinstance(part, np.ndarray) and part.dtype == parts[0].dtype for part in parts):
        return np.concatenate(parts)
    places: dict[Any, int] = {}
    codes = []
    for part in parts:
        if isinstance(part, np.ndarray):
            numbers, inverse = np.unique(part, return_inverse=True)
            part = Coded(inverse, numbers.tolist())
        moved = [places.setdefault(value, len(places)) if value == value else -1 for value in part.values]
        codes.append(np.array([*moved, -1])[part.codes])
    return Coded(np.concatenate(codes), list(places))
