"""Selects once, from a whole table."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import fields
from typing import Any
from warnings import warn

from stream_fs.engine.dataset import Dataset
from stream_fs.files.options import TableOptions
from stream_fs.files.whole import open_blocks
from stream_fs.messages.blocks import Block
from stream_fs.messages.updates import Update

_READING_OPTIONS = {field.name for field in fields(TableOptions)}
#: Past the generator, its context manager and the public function.
_CALLER = 4


def select(table: Any, label: str | int | None = None, **options: Any) -> Update:
    """The reduct of a pandas or Polars frame, or of the table at a path.

    `label` is a column's name, or its position: 1 is the first and -1 the last. The keywords are
    the settings, such as `method`, and the options for reading, such as `id` and `date_order`.
    Whatever the reader skips or assumes comes as a warning.
    """
    with from_keywords(label, options) as (reading, settings, note):
        return load_and_select(table, reading, settings, note)[1]


@contextmanager
def from_keywords(
    label: str | int | None, keywords: Mapping[str, Any]
) -> Iterator[tuple[TableOptions, dict[str, Any], Callable[[str], None]]]:
    """A public function's keywords as options for reading and settings, and notes that become warnings."""
    settings, notes = dict(keywords), list[str]()
    reading = {name: settings.pop(name) for name in _READING_OPTIONS & keywords.keys()}
    yield TableOptions(label=label, **reading), settings, notes.append
    for note in notes:
        warn(note, stacklevel=_CALLER)


def load_and_select(
    table: Any,
    options: TableOptions,
    settings: Mapping[str, Any],
    note: Callable[[str], None],
    advance: Callable[[int, float | None], None] = lambda count, share: None,
) -> tuple[Dataset, Update]:
    read = 0

    def counted(parts: Iterator[tuple[Block, float | None]]) -> Iterator[Block]:
        nonlocal read
        for block, share in parts:
            read += len(block.ids)
            advance(len(block.ids), share)
            yield block

    with open_blocks(table, options, settings, note) as (parts, roles):
        dataset = Dataset(**roles.settings)
        update = dataset.load_blocks(counted(parts))
    if update.rows < read and dataset.settings.window is None:
        note(f"{read - update.rows:,} of the rows were replaced by later ones with the same id")
    return dataset, update
