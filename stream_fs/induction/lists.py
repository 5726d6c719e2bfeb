"""A list of rules over cells, of which the first that fits a row decides it."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

import numpy as np

Operator = Literal["<", ">=", "=", "!=", "is missing", "is not missing"]


class CellCondition(NamedTuple):
    """As in SQL, a missing cell meets no comparison, not even `!=`."""

    feature: int
    operator: Operator
    cell: float

    def holds(self, cells: np.ndarray) -> np.ndarray:
        match self.operator:
            case "<":
                return cells < self.cell
            case ">=":
                return cells >= self.cell
            case "=":
                return cells == self.cell
            case "!=":
                return (cells != self.cell) & ~np.isnan(cells)
        return np.isnan(cells) == (self.operator == "is missing")


class CellRule(NamedTuple):
    """The last rule of a list has no conditions."""

    conditions: tuple[CellCondition, ...]
    class_: int

    def covered(self, cells: np.ndarray) -> np.ndarray:
        """The rows that meet every condition. `cells` has a column for each feature."""
        rows = np.arange(len(cells))
        for condition in self.conditions:
            rows = rows[condition.holds(cells[rows, condition.feature])]
        return rows


def first_fits(rules: Sequence[CellRule], cells: np.ndarray) -> np.ndarray:
    """For each row, the place of the rule that decides it."""
    places = np.empty(len(cells), np.int64)
    for place in reversed(range(len(rules))):
        places[rules[place].covered(cells)] = place
    return places
