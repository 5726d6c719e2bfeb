"""Estimates each feature's hesitancy, and picks the route for a long reduct."""

from typing import Any

import numpy as np

from stream_fs.methods.neighbours.estimates import deviations, mean_distances_within_classes
from stream_fs.methods.neighbours.formula import Ruler, ruler_of
from stream_fs.methods.neighbours.reduction import Reduction
from stream_fs.methods.neighbours.scan import Scan
from stream_fs.methods.neighbours.surveyor import Shortcut
from stream_fs.methods.pairwise.plan import Plan
from stream_fs.methods.pairwise.totals import CONFLICTS
from stream_fs.methods.partition_distance.formula import Intuitionistic
from stream_fs.methods.partition_distance.toggling import Toggling
from stream_fs.table.scales import GRID

#: A subset is long from this many numeric features.
LONG_SUBSET = 128


class PartitionDistance(Reduction):
    default_tolerance = 0.003

    def estimate(self, grid: np.ndarray, label_codes: np.ndarray) -> dict[str, Any]:
        if self.settings.hesitancy is not None:
            return {"hesitancy": [self.settings.hesitancy] * grid.shape[1]}
        consistency, deviation = GRID - mean_distances_within_classes(grid, label_codes), deviations(grid)
        hesitancy = np.divide(consistency, deviation, out=np.ones_like(deviation), where=deviation > 0)
        return {"hesitancy": np.where(self.table.numeric, hesitancy, 0).tolist()}

    def make_formula(self) -> tuple[Any, Ruler]:
        hesitancy = np.array(self.estimates["hesitancy"])
        return Intuitionistic(self.tolerance), ruler_of(self.table.numeric, GRID, hesitancy / GRID)

    def describe(self, totals: np.ndarray, size: int) -> dict[str, float]:
        return {
            "distance": float(totals[CONFLICTS] / self.formula.unit / max(1, self.class_counts().sum()) ** 2)
        }

    def prepare(self) -> None:
        super().prepare()
        self._toggling: Toggling | None = None

    def stand(self, plan: Plan) -> Any:
        if not self._is_long(plan):
            self._toggling = None
            return super().stand(plan)
        self._followed = None  # No scan keeps it current any more.
        return self._toggled_to(plan.base).standing(plan)

    def shortcut(self, plan: Plan) -> Shortcut | None:
        return super().shortcut(plan) or (self._toggled_to(plan.base) if self._is_long(plan) else None)

    def list_pairs(self, plan: Plan) -> Scan | None:
        """Listing takes a pass, and toggling a feature only a small part of one."""
        return None if self._toggling else super().list_pairs(plan)

    def _is_long(self, plan: Plan) -> bool:
        return int(self.table.numeric[plan.base].sum()) >= LONG_SUBSET

    def _toggled_to(self, base: np.ndarray) -> Toggling:
        # A standing scan of another kind would follow changes, and leave this one behind.
        self.drop_standing()
        if self._toggling is None:
            alike = self.settings.choice == "contrast"
            self._toggling = Toggling(self.points, self.formula, self.ruler, self.others(()), alike)
        self._toggling.move_to(base)
        return self._toggling
