"""The cross-similarity level of fuzzy conflicts (CSFS)."""

import math
from typing import Any, NamedTuple

import numpy as np

from stream_fs.compiled.lanes import Lanes, minimum, to_float, truncated, where
from stream_fs.methods.neighbours.estimates import deviations
from stream_fs.methods.neighbours.formula import Formula, Ruler, ruler_of
from stream_fs.methods.neighbours.reduction import Reduction
from stream_fs.methods.pairwise.totals import CONFLICTS
from stream_fs.table.scales import GRID

DEFAULT_CUT = 0.0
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
    default_tolerance = 0.001

    def estimate(self, grid: np.ndarray, label_codes: np.ndarray) -> dict[str, Any]:
        radius = self.settings.radius
        return {"width": deviations(grid).tolist() if radius is None else [radius * GRID] * grid.shape[1]}

    def make_formula(self) -> tuple[Any, Ruler]:
        # Within a width of one step only equal cells are similar, as for categories.
        width = np.where(self.table.numeric, np.maximum(self.estimates["width"], 1.0), 1.0)
        cut = DEFAULT_CUT if self.settings.cut is None else self.settings.cut
        widest_gap = _UNIT - math.ceil(round(cut * _UNIT, 6))
        ruler = ruler_of(self.table.numeric, np.ceil(width * (1 - cut)), _UNIT / width)
        return Triangular(widest_gap, self.tolerance), ruler

    def describe(self, totals: np.ndarray, size: int) -> dict[str, float]:
        return {"level": float(totals[CONFLICTS] / _UNIT / 2)}
