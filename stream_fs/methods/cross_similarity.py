"""The cross-similarity level of fuzzy conflicts (CSFS)."""

import math
from typing import Any, ClassVar, NamedTuple

import numpy as np

from stream_fs.compiled.lanes import Lanes, minimum, to_float, truncated, where
from stream_fs.counting.counter import Counter, Rows
from stream_fs.counting.neighbours.counter import NeighbourCounter
from stream_fs.counting.neighbours.formula import Formula, metric_of
from stream_fs.counting.totals import CONFLICTS
from stream_fs.methods.estimates import deviations
from stream_fs.methods.reduction import Reduction
from stream_fs.table.scales import GRID

_UNIT = 1_000_000


class _Fields(NamedTuple):
    widest_gap: int
    tolerance: float
    unit: int = _UNIT


class Triangular(_Fields, Formula):
    def gap(self, steps: Lanes, slope: Lanes) -> Lanes:
        return truncated(minimum(to_float(steps) * slope + 0.5, _UNIT))

    def weight(self, gap: Lanes) -> Lanes:
        return where(gap <= self.widest_gap, _UNIT - gap, 0)


class CrossSimilarity(Reduction):
    defaults: ClassVar = {"cut": 0.0, "tolerance": 0.001}

    def estimate(self, rows: Rows) -> dict[str, Any]:
        radius, grid = self.settings.radius, rows.grid
        return {"width": deviations(grid).tolist() if radius is None else [radius * GRID] * grid.shape[1]}

    def make_counter(self, rows: Rows) -> Counter:
        # Within a width of one step only equal cells are similar, as for categories.
        width = np.where(self.table.numeric, np.maximum(self.estimates["width"], 1.0), 1.0)
        cut = self.parameter("cut")
        widest_gap = _UNIT - math.ceil(round(cut * _UNIT, 6))
        metric = metric_of(self.table.numeric, np.ceil(width * (1 - cut)), _UNIT / width)
        self.formula = Triangular(widest_gap, self.tolerance)
        return NeighbourCounter(rows, self.formula, metric)

    def describe(self, totals: np.ndarray, size: int) -> dict[str, float]:
        return {"level": float(totals[CONFLICTS] / _UNIT / 2)}
