"""Conditional entropy over tolerance classes (HFS-CE-IDS, IFS-CE-IDS)."""

from typing import ClassVar

import numpy as np

from stream_fs.compiled.lanes import Lanes, where
from stream_fs.counting.counter import Counter, Rows
from stream_fs.counting.neighbours.counter import NeighbourCounter
from stream_fs.counting.neighbours.formula import Formula, WithinRadius, metric_of
from stream_fs.counting.totals import BIT, OWN, times_log
from stream_fs.methods.reduction import Reduction
from stream_fs.table.scales import GRID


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
    defaults: ClassVar = {"radius": 0.15, "tolerance": 0.0}

    def make_counter(self, rows: Rows) -> Counter:
        self.formula = Matching(round(GRID * self.parameter("radius")), self.tolerance)
        metric = metric_of(self.table.numeric, self.formula.radius)
        return NeighbourCounter(rows, self.formula, metric, granules=True)

    def describe(self, totals: np.ndarray, size: int) -> dict[str, float]:
        return {"entropy": float(totals[OWN] / BIT / max(1, self.class_counts().sum()))}
