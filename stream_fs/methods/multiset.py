"""Fuzzy dependency over multiset-valued cells (FRIC, MFRIC).

It selects until the stopping rule holds, and again whenever it no longer does.
"""

from typing import Any, ClassVar

import numpy as np

from stream_fs.compiled import kernel
from stream_fs.counting.counter import Counter, Rows
from stream_fs.counting.plan import Plan, features
from stream_fs.counting.rivals.agreement import binned
from stream_fs.counting.rivals.counter import RivalCounter
from stream_fs.counting.rivals.tracked import stopping_rule
from stream_fs.counting.totals import ALL, BASE, CONFLICTS, FIRST_VARIANT, OWN, values
from stream_fs.methods.protocol import Explanation, Reduct, shares
from stream_fs.methods.published import Published
from stream_fs.table.scales import GRID, MISSING


@kernel
def _stops(totals: np.ndarray, class_counts: np.ndarray, size: int, min_gain: float) -> bool:
    return stopping_rule(totals, class_counts, size, min_gain)


class Multiset(Published):
    defaults: ClassVar = {"radius": 0.2, "agreement": 0.7, "min_gain": 0.05}
    _recalibrated = False
    _why = ""

    @property
    def bins(self) -> int:
        return round(1 / max(self.parameter("radius"), 1 / GRID))

    def estimate(self, rows: Rows) -> dict[str, Any]:
        agreement, frequent = self.parameter("agreement"), []
        for numeric, column in zip(self.table.numeric, rows.grid.T, strict=True):
            known = column[column != MISSING].astype(np.int64)
            counts = np.bincount(binned.py_func(known, self.bins) if numeric else known)
            # The Hellinger distance from a value to a distribution that gives it the share p is √(1 − √p).
            frequent.append(np.flatnonzero(counts >= (1 - agreement**2) ** 2 * len(known) - 1e-9).tolist())
        return {"frequent": frequent}

    def make_counter(self, rows: Rows) -> Counter:
        return RivalCounter(rows, self.bins, self.estimates["frequent"], self.parameter("min_gain"))

    def describe(self, totals: np.ndarray, size: int) -> dict[str, float]:
        rows = self.class_counts().sum()
        return {"dependency": float(1 - totals[OWN] / (rows * size)) if rows and size else 0.0}

    def recalibrate(self) -> None:
        super().recalibrate()
        # A large reduct meets the stopping rule whatever the data, so only this lets it follow a drift.
        self._recalibrated = True

    def restore(self, state: dict[str, Any]) -> None:
        super().restore(state)
        self._recalibrated = False

    def review(self, reduct: Reduct, *, thorough: bool) -> Reduct:
        self._why = ""
        if self._recalibrated or not self._stops(self.counter.tracked(), len(self.order)):
            self._select()
            if tuple(sorted(self.order)) != reduct:
                self._why = "selected again: " + (
                    "the table was recalibrated" if self._recalibrated else "the stopping rule no longer held"
                )
        self._recalibrated = False
        return tuple(sorted(self.order))

    def _stops(self, totals: np.ndarray, size: int) -> bool:
        return _stops(totals, self.counter.class_counts, size, self.parameter("min_gain"))

    def _select(self) -> None:
        order = list(self.table.keep)
        step = self.counter.count(Plan(features(order), rest=self.others(order)))
        growth, added = self.counter.growth(features(order), alike=False), -1
        while not self._stops(step, len(order)):
            candidates = self.others(order)
            totals = growth.with_each(added, candidates)[FIRST_VARIANT:]
            after = values(totals)
            best = np.lexsort((after[:, CONFLICTS], after[:, OWN]))[0]
            order.append(added := int(candidates[best]))
            step = np.stack([totals[best], step[ALL], step[BASE]])
        self.hold(order, int(len(order) > len(self.table.keep)))

    def explain(self, reduct: Reduct, *, thorough: bool) -> Explanation:
        totals = values(self.counter.count(Plan(features(reduct), len(reduct))))
        # A feature's worth is the number of rows whose nearest conflict would be nearer without it.
        worth = self.class_counts().sum() + totals[FIRST_VARIANT:, OWN] - totals[BASE, OWN]
        return Explanation(
            measure=self.describe(totals[BASE], len(reduct)),
            importance=shares(dict(zip(reduct, worth, strict=True))),
            why=self._why if reduct else "no feature tells apart rows that have different labels",
        )
