"""Selects until the stopping rule holds, and again whenever it no longer does."""

from typing import Any

import numpy as np

from stream_fs.compiled import kernel
from stream_fs.methods.multiset.agreement import agreement_of, binned
from stream_fs.methods.multiset.candidates import codes_of, totals_with_each
from stream_fs.methods.multiset.standing import Standing, standing_of, stopping_rule
from stream_fs.methods.multiset.survey import survey
from stream_fs.methods.pairwise.plan import Plan, features
from stream_fs.methods.pairwise.totals import ALL, BASE, CONFLICTS, FIRST_VARIANT, OWN, values
from stream_fs.methods.pairwise.tracker import Tracker
from stream_fs.methods.protocol import Explanation, Reduct, shares
from stream_fs.table.scales import GRID, MISSING

DEFAULT_RADIUS = 0.2
DEFAULT_AGREEMENT = 0.7
DEFAULT_MIN_GAIN = 0.05


@kernel
def _stops(totals: np.ndarray, class_counts: np.ndarray, size: int, min_gain: float) -> bool:
    return stopping_rule(totals, class_counts, size, min_gain)


class Multiset(Tracker):
    _recalibrated = False
    _why = ""

    @property
    def bins(self) -> int:
        return round(1 / max(self.radius_or(DEFAULT_RADIUS), 1 / GRID))

    @property
    def _min_gain(self) -> float:
        return DEFAULT_MIN_GAIN if self.settings.min_gain is None else self.settings.min_gain

    def estimate(self, grid: np.ndarray, label_codes: np.ndarray) -> dict[str, Any]:
        agreement = DEFAULT_AGREEMENT if self.settings.agreement is None else self.settings.agreement
        frequent = []
        for numeric, column in zip(self.table.numeric, grid.T, strict=True):
            known = column[column != MISSING].astype(np.int64)
            counts = np.bincount(binned.py_func(known, self.bins) if numeric else known)
            # The Hellinger distance from a value to a distribution that gives it the share p is √(1 − √p).
            frequent.append(np.flatnonzero(counts >= (1 - agreement**2) ** 2 * len(known) - 1e-9).tolist())
        return {"frequent": frequent}

    def prepare(self) -> None:
        self._agreement = agreement_of(self.points, self.table.numeric, self.bins, self.estimates["frequent"])

    def survey(self, plan: Plan) -> np.ndarray:
        return survey(self.points, self._agreement, plan)

    def stand(self, plan: Plan) -> Standing:
        return standing_of(self.points, self._agreement, plan, self._min_gain)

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
        if self._recalibrated or not self._stops(self.standing(), len(self.order)):
            self._select()
            if tuple(sorted(self.order)) != reduct:
                self._why = "selected again: " + (
                    "the table was recalibrated" if self._recalibrated else "the stopping rule no longer held"
                )
        self._recalibrated = False
        return tuple(sorted(self.order))

    def _stops(self, totals: np.ndarray, size: int) -> bool:
        return _stops(totals, self.points.class_counts, size, self._min_gain)

    def _select(self) -> None:
        order = list(self.table.keep)
        step = self.survey(Plan(features(order), rest=self.others(order)))
        codes = codes_of(self.points, self._agreement)
        while not self._stops(step, len(order)):
            candidates = self.others(order)
            totals = totals_with_each(self.points, self._agreement, codes, features(order))[candidates]
            after = values(totals)
            best = np.lexsort((after[:, CONFLICTS], after[:, OWN]))[0]
            order.append(int(candidates[best]))
            step = np.stack([totals[best], step[ALL], step[BASE]])
        self.hold(order, int(len(order) > len(self.table.keep)))

    def explain(self, reduct: Reduct, *, thorough: bool) -> Explanation:
        totals = values(self.survey(Plan(features(reduct), len(reduct))))
        # A feature's worth is the number of rows whose nearest conflict would be nearer without it.
        worth = self.class_counts().sum() + totals[FIRST_VARIANT:, OWN] - totals[BASE, OWN]
        return Explanation(
            measure=self.describe(totals[BASE], len(reduct)),
            importance=shares(dict(zip(reduct, worth, strict=True))),
            why=self._why if reduct else "no feature tells apart rows that have different labels",
        )
