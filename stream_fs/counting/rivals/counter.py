"""OWN is, summed over rows, the most features on which a rival agrees. CONFLICTS agree on all of them."""

import numpy as np

from stream_fs.counting.counter import Counter, Growth, Rows
from stream_fs.counting.plan import Plan, features
from stream_fs.counting.points import Points
from stream_fs.counting.rivals.agreement import Agreement, agreement_of
from stream_fs.counting.rivals.candidates import codes_of, totals_with_each
from stream_fs.counting.rivals.sweeping import sweep
from stream_fs.counting.rivals.tracked import TrackedScan, scan_of
from stream_fs.counting.totals import empty_totals


class RivalCounter(Counter):
    """Numbers are cut into `bins`. Each feature's `frequent` values agree with a missing cell."""

    def __init__(self, rows: Rows, bins: int, frequent: list[list[int]], min_gain: float) -> None:
        self._bins, self._frequent, self._min_gain = bins, frequent, min_gain
        super().__init__(rows)

    def count(self, plan: Plan) -> np.ndarray:
        return sweep(self.points, self._agreement, plan)

    def growth(self, base: np.ndarray, *, alike: bool) -> Growth:
        return _Growth(self.points, self._agreement, base)

    def _tracking_scan(self, plan: Plan) -> TrackedScan:
        return scan_of(self.points, self._agreement, plan, self._min_gain)

    def _use(self, points: Points) -> None:
        super()._use(points)
        self._agreement = agreement_of(points, self._table.numeric, self._bins, self._frequent)


class _Growth:
    """Counts only the variants."""

    def __init__(self, points: Points, agreement: Agreement, base: np.ndarray) -> None:
        self._points, self._agreement, self._base = points, agreement, base
        self._codes = codes_of(points, agreement)

    def with_each(self, added: int, candidates: np.ndarray) -> np.ndarray:
        self._base = features(self._base, [added] * (added >= 0))
        variants = totals_with_each(self._points, self._agreement, self._codes, self._base)[candidates]
        return np.concatenate((empty_totals(0), variants))
