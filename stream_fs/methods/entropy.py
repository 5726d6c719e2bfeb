"""Conditional entropy over tolerance classes (HFS-CE-IDS, IFS-CE-IDS)."""

from typing import Any

import numpy as np

from stream_fs.compiled.lanes import Lanes, where
from stream_fs.methods.neighbours.formula import Formula, Ruler, WithinRadius, ruler_of
from stream_fs.methods.neighbours.granules import empty_granules
from stream_fs.methods.neighbours.reduction import Reduction
from stream_fs.methods.pairwise.plan import Plan
from stream_fs.methods.pairwise.points import Points
from stream_fs.methods.pairwise.totals import BIT, OWN, times_log
from stream_fs.table.scales import GRID

DEFAULT_RADIUS = 0.15


class Matching(WithinRadius, Formula):
    def gap(self, steps: Lanes, parameter: Lanes) -> Lanes:
        return steps

    def weight(self, gap: Lanes) -> Lanes:
        return where(gap <= self.radius, 1, 0)

    def featureless(self, class_counts: np.ndarray) -> tuple[float, float, float, float]:
        rows = term = 0
        for count in class_counts:
            rows, term = rows + count, term - times_log(count)
        return 0.0, 0.0, 0.0, float(rows) * (term + times_log(rows))


class Entropy(Reduction):
    sums_pairs = False

    def make_formula(self) -> tuple[Any, Ruler]:
        radius = round(GRID * self.radius_or(DEFAULT_RADIUS))
        return Matching(radius, self.tolerance), ruler_of(self.table.numeric, radius)

    def make_ledger(self, points: Points, plan: Plan, room: int) -> Any:
        return empty_granules(points, plan, room)

    def describe(self, totals: np.ndarray, size: int) -> dict[str, float]:
        return {"entropy": float(totals[OWN] / BIT / max(1, self.class_counts().sum()))}
