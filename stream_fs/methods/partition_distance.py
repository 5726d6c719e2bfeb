"""Intuitionistic fuzzy partition distance (ARIFPD, ARIFPD_AO), by membership μ and non-membership ν."""

from typing import Any, ClassVar, NamedTuple

import numpy as np

from stream_fs.compiled.lanes import Lanes, maximum_by_halves, minimum, to_float, truncated
from stream_fs.counting.counter import Counter, Rows
from stream_fs.counting.neighbours.counter import NeighbourCounter
from stream_fs.counting.neighbours.formula import Formula, metric_of
from stream_fs.counting.totals import CONFLICTS
from stream_fs.methods.estimates import deviations, mean_distances_within_classes
from stream_fs.methods.reduction import Reduction
from stream_fs.table.scales import GRID

# A gap holds 1 − μ in its upper half, in grid steps, and ν in its lower half, in steps this much finer.
_FINER = 6
_LOWER = 2**16 - 1


class _Fields(NamedTuple):
    tolerance: float
    unit: int = 2 * _FINER * GRID


class Intuitionistic(_Fields, Formula):
    def gap(self, steps: Lanes, hesitancy_per_step: Lanes) -> Lanes:
        steps = minimum(steps, GRID)
        unlike = to_float(steps)
        nu = unlike * _FINER / (1 + (GRID - unlike) * hesitancy_per_step)
        return (steps << 16) | truncated(nu + 0.5)

    def combine(self, first: Lanes, second: Lanes) -> Lanes:
        return maximum_by_halves(first, second)

    def weight(self, gap: Lanes) -> Lanes:
        return self.unit - (gap >> 16) * _FINER - (gap & _LOWER)


class PartitionDistance(Reduction):
    defaults: ClassVar = {"tolerance": 0.003}

    def estimate(self, rows: Rows) -> dict[str, Any]:
        if self.settings.hesitancy is not None:
            return {"hesitancy": [self.settings.hesitancy] * rows.grid.shape[1]}
        consistency = GRID - mean_distances_within_classes(rows.grid, rows.label_codes)
        deviation = deviations(rows.grid)
        hesitancy = np.divide(consistency, deviation, out=np.ones_like(deviation), where=deviation > 0)
        return {"hesitancy": np.where(self.table.numeric, hesitancy, 0).tolist()}

    def make_counter(self, rows: Rows) -> Counter:
        self.formula, hesitancy = Intuitionistic(self.tolerance), np.array(self.estimates["hesitancy"])
        return NeighbourCounter(rows, self.formula, metric_of(self.table.numeric, GRID, hesitancy / GRID))

    def describe(self, totals: np.ndarray, size: int) -> dict[str, float]:
        rows = max(1, self.class_counts().sum())
        return {"distance": float(totals[CONFLICTS] / self.formula.unit / rows**2)}
