"""Neighbourhood granularity over labelled and unlabelled rows (NIFS, IFS, GIFS)."""

from typing import ClassVar

import numpy as np

from stream_fs.compiled import inner
from stream_fs.compiled.lanes import Lanes, minimum, where
from stream_fs.counting.counter import Counter, Rows
from stream_fs.counting.neighbours.counter import NeighbourCounter
from stream_fs.counting.neighbours.formula import Formula, WithinRadius, metric_of
from stream_fs.counting.totals import CONFLICTS, UNLABELLED, conflict_count
from stream_fs.methods.reduction import Reduction
from stream_fs.table.scales import GRID


@inner
def _sides(totals: np.ndarray, class_counts: np.ndarray, with_themselves: bool) -> tuple[float, float]:
    unlabelled, labelled = class_counts[0], class_counts[1:].sum()
    neighbours = totals[UNLABELLED] + unlabelled * with_themselves
    return neighbours / max(unlabelled, 1) ** 2, totals[CONFLICTS] / max(labelled, 1) ** 2


class Euclidean(WithinRadius, Formula):
    def gap(self, steps: Lanes, parameter: Lanes) -> Lanes:
        return steps * steps

    def combine(self, first: Lanes, second: Lanes) -> Lanes:
        # Any sum past the radius is as good as another, and this one cannot overflow.
        return minimum(first + second, self.radius * self.radius + 1)

    def weight(self, gap: Lanes) -> Lanes:
        return where(gap <= self.radius * self.radius, 1, 0)

    def featureless(self, class_counts: np.ndarray) -> tuple[float, float, float, float]:
        return conflict_count(class_counts), 0.0, float(class_counts[0] * (class_counts[0] - 1)), 0.0

    def significance(self, before: np.ndarray, falls: np.ndarray, class_counts: np.ndarray) -> float:
        unlabelled, labelled = _sides(before, class_counts, True)
        unlabelled_fall, labelled_fall = _sides(falls, class_counts, False)
        # The paper's formula 5, less a term that is the same for every candidate and would drown small falls.
        return unlabelled_fall / (unlabelled or 1.0) + labelled_fall / (1 + labelled)


class Granularity(Reduction):
    counts_unlabelled = True
    defaults: ClassVar = {"radius": 0.2, "tolerance": 0.0}

    def make_counter(self, rows: Rows) -> Counter:
        self.formula = Euclidean(round(GRID * self.parameter("radius")), self.tolerance)
        return NeighbourCounter(rows, self.formula, metric_of(self.table.numeric, self.formula.radius))

    def describe(self, totals: np.ndarray, size: int) -> dict[str, float]:
        unlabelled, labelled = _sides.py_func(totals, self.counter.class_counts, True)
        return {"unlabelled": float(unlabelled), "labelled": float(labelled)}
