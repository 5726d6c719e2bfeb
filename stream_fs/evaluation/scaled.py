"""A whole table as the methods see it: typed, scaled, and with its labels as classes."""

from collections import deque
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from stream_fs.engine.dataset import Dataset
from stream_fs.engine.driver import Driver
from stream_fs.engine.reviewer import Reviewer
from stream_fs.errors import InputError
from stream_fs.files.names import no_such_column
from stream_fs.limits import Limits
from stream_fs.messages.blocks import Block
from stream_fs.messages.settings import Settings
from stream_fs.methods import method_class
from stream_fs.table.cells import are_text
from stream_fs.table.classes import UNLABELLED
from stream_fs.table.scales import GRID, MISSING
from stream_fs.table.table import Table

_BLOCK_CELLS = 2**22


@dataclass(frozen=True)
class ScaledTable:
    """Holds the features that a method may choose or must keep, and the rows in the order they came."""

    #: The engine's table, and where these rows and features lie in it.
    source: Table
    slots: np.ndarray
    columns: np.ndarray
    #: From 0 to GRID if numeric, a code if categorical, or MISSING.
    grid: np.ndarray

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(self.source.names[column] for column in self.columns)

    @property
    def numeric(self) -> np.ndarray:
        return self.source.numeric[self.columns]

    @property
    def cells(self) -> np.ndarray:
        """As they were given, with NaN for missing."""
        cells = self.source.cells(self.slots, self.columns)
        return np.where(self.numeric, without_text(cells), cells)

    @property
    def ordered(self) -> np.ndarray:
        """Which features rules cut. A flag of 0 and 1 reads better as two categories."""
        cells = self.cells
        return self.numeric & ((cells != 0) & (cells != 1) & ~np.isnan(cells)).any(axis=0)

    @property
    def classes(self) -> np.ndarray:
        """Negative for an unlabelled row, and for one that weighs nothing."""
        codes, weights = self.source.label_codes[self.slots], self.weights
        return codes if weights is None else np.where(weights > 0, codes, UNLABELLED)

    @property
    def weights(self) -> np.ndarray | None:
        return self.source.weights(self.slots)

    @property
    def class_weights(self) -> np.ndarray:
        """For each class, its rows or their weight."""
        classes, weights = self.classes, self.weights
        return np.bincount(classes[classes >= 0], None if weights is None else weights[classes >= 0])

    @property
    def labels(self) -> np.ndarray:
        """The quantity if the label is numeric, or else the class. NaN for an unlabelled row."""
        quantities, classes = self.source.quantities(self.slots), self.classes
        return np.where(classes < 0, np.nan, classes if quantities is None else quantities)

    @property
    def label_type(self) -> str:
        return "numeric" if self.source.numeric_labels else "classes"

    def check(self, given: Sequence[str], note: Callable[[str], None]) -> None:
        """Raises if the user has named a column that the table lacks, and passes on the table's notes."""
        table = self.source
        for name, role in table.settings.roles.items():
            if name not in table.names:
                raise InputError(no_such_column(name, table.names, f"--{role}"))
        for name in given:
            if name not in table.names:
                raise InputError(no_such_column(name, table.names, "--feature"))
            if name in table.ignored:
                note(f"column {name!r} is ignored ({table.ignored[name]}), so the subset goes without it")
        for text in table.notes:
            note(text)

    def take(self, rows: np.ndarray) -> ScaledTable:
        return replace(self, slots=self.slots[rows], grid=self.grid[rows])

    def only(self, features: Sequence[str]) -> ScaledTable:
        wanted = set(features)
        mask = np.array([name in wanted for name in self.names], bool)
        return replace(self, columns=self.columns[mask], grid=self.grid[:, mask])

    def binned(self, bins: int) -> np.ndarray:
        """The grid, with each numeric feature cut into bins of equal width on its scale."""
        cut = np.minimum(self.grid.astype(np.int32) * bins // GRID, bins - 1)
        return np.where(self.numeric & (self.grid != MISSING), cut, self.grid)

    def select(self, settings: Mapping[str, Any]) -> tuple[str, ...]:
        """The reduct of these rows alone, from their cells as they were given."""
        source = self.source
        wanted = {*self.names, *source.settings.roles}
        columns = [column for column, name in enumerate(source.names) if name in wanted]
        settings = {"columns": source.settings.columns, **settings, "label_type": self.label_type}
        return Dataset(**settings).load_blocks(self._blocks(columns)).features

    def _blocks(self, columns: list[int]) -> Iterator[Block]:
        names, labels = [self.source.names[column] for column in columns], self.labels
        step = _BLOCK_CELLS // (1 + len(columns))
        for first in range(0, len(self.slots), step):
            rows = slice(first, first + step)
            cells = dict(zip(names, self.source.cells(self.slots[rows], columns).T, strict=True))
            yield Block(range(len(self.slots))[rows], cells, labels[rows])


def without_text(cells: np.ndarray) -> np.ndarray:
    """Among numbers, text is a missing cell."""
    return np.where(are_text(cells), np.nan, cells)


def calibrated(block: Block, settings: Mapping[str, Any]) -> Table:
    """The engine's table of these rows, with nothing selected yet."""
    checked = Settings().changed(settings)
    table = Table(checked, Limits(), logs=method_class(checked.method).follows_changes)
    Driver(table, Reviewer("default", table, deque())).load_rows(block)
    table.recalibrate()
    return table


def scaled(table: Table) -> ScaledTable:
    slots = table.slots()
    slots = slots[np.argsort(table.stamps[slots])]
    columns = np.flatnonzero([name not in table.ignored for name in table.names])
    return ScaledTable(table, slots, columns, table.grid(slots)[:, columns])
