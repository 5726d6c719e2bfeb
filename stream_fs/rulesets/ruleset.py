"""A table's rules, which classify new rows."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np

from stream_fs.errors import EventError, InputError
from stream_fs.evaluation.scaled import without_text
from stream_fs.files.formats.layout import Note
from stream_fs.files.options import TableOptions
from stream_fs.files.whole import read_table
from stream_fs.induction.lists import CellRule, first_fits
from stream_fs.messages.blocks import Column
from stream_fs.rulesets import export
from stream_fs.rulesets.rule import Rule
from stream_fs.rulesets.source import cells_of
from stream_fs.rulesets.units import Value
from stream_fs.selection import from_keywords
from stream_fs.table.cells import READERS


class Feature(NamedTuple):
    """How a feature's values become the cells that rules compare."""

    name: str
    is_numeric: bool
    as_typed: bool

    def cells(self, column: Column) -> np.ndarray:
        try:
            cells = cells_of(column, READERS["categorical" if self.as_typed else None])
        except EventError as error:
            raise InputError(f"a cell of column {self.name!r} {error}") from None
        return without_text(cells) if self.is_numeric else cells


@dataclass(frozen=True)
class RuleSet:
    """Rules in order. The first that fits a row decides it, and the last fits every row."""

    rules: tuple[Rule, ...]
    #: The label's column, the features that rules could use, and the method that chose them, if one did.
    label: str
    features: tuple[str, ...]
    method: str | None
    #: The labelled rows, and the share of them, or of their weight, that the rules get right.
    rows: int
    accuracy: float
    _over_cells: Sequence[CellRule] = field(repr=False, compare=False)
    _columns: Sequence[Feature] = field(repr=False, compare=False)
    _conventions: dict[str, Any] = field(repr=False, compare=False)

    def __iter__(self) -> Iterator[Rule]:
        return iter(self.rules)

    def __len__(self) -> int:
        return len(self.rules)

    def __getitem__(self, place: int) -> Rule:
        return self.rules[place]

    def __str__(self) -> str:
        return "\n".join(map(str, self.rules))

    def classify(self, table: Any, **reading: Any) -> list[Value]:
        """A label for each row of a frame, of the table at a path, or of a list of maps.

        The keywords are the options for reading. `decimal`, `date_order` and `missing` are as they were.
        """
        with from_keywords(None, self._conventions | reading) as (options, unknown, note):
            if unknown:
                raise InputError(f"{next(iter(unknown))!r} is no option for reading")
            return [self.rules[place].label for place in self.deciding(table, options, note)]

    def deciding(self, table: Any, options: TableOptions, note: Note) -> list[int]:
        """For each row, the place of the first rule that fits it."""
        used = {part.feature for rule in self._over_cells for part in rule.conditions}
        features = {place: self._columns[place] for place in sorted(used)}
        rows, columns = _read(table, list(features.values()), options, note)
        cells = np.empty((rows, len(self._columns)), order="F")
        for place, feature in features.items() if rows else ():
            cells[:, place] = feature.cells(columns.get(feature.name, [None] * rows))
        return first_fits(self._over_cells, cells).tolist()

    def to_json(self) -> str:
        """One rule on each line."""
        return export.as_json(self.rules)

    def to_csv(self) -> str:
        return export.as_csv(self.rules)

    def to_sql(self) -> str:
        """A CASE expression that gives the label."""
        return export.as_sql(self.rules)


def _read(
    table: Any, features: Sequence[Feature], options: TableOptions, note: Note
) -> tuple[int, Mapping[str, Column]]:
    if isinstance(table, Mapping | list | tuple):
        if isinstance(table, Mapping) or not all(isinstance(row, Mapping) for row in table):
            raise InputError("rows to classify must be a frame, a path, or a list with a map for each row")
        return len(table), {name: [row.get(name) for row in table] for name, _, _ in features}
    # What the other columns hold is no cause to stop.
    settings = {
        "ignore": ["*"],
        "keep": [feature.name for feature in features],
        "columns": {feature.name: {"type": "categorical"} for feature in features if feature.as_typed},
    }
    try:
        block = read_table(
            table, replace(options, label=None, id=None, unlabelled=True), settings, note
        ).block
    except InputError as error:
        raise InputError(
            re.sub(" for (keep|a declared type);", ", which the rules need;", str(error))
        ) from None
    return len(block.ids), block.columns
