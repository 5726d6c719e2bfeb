"""The loss of any subset, as the method counts it."""

from collections.abc import Iterable

import numpy as np

from stream_fs.counting.plan import Plan, features
from stream_fs.counting.totals import ALL, BASE, FIRST_VARIANT
from stream_fs.methods.reduction import Reduction


class Losses:
    """A subset holds places among the `candidates`. The features in `keep` are always with it."""

    def __init__(self, method: Reduction) -> None:
        self._method, self._kept = method, method.table.keep
        self.tolerance = method.tolerance
        self.candidates = method.others(self._kept)
        self._on_all = method.counter.count(Plan(features(self._kept, self.candidates)))[BASE]

    def of(self, subset: Iterable[int]) -> float:
        return float(self._losses(self._method.counter.count(Plan(self.columns(subset))))[BASE])

    def without_each(self, subset: tuple[int, ...]) -> np.ndarray:
        totals = self._method.counter.count(Plan(self.columns(subset), len(subset)))
        return self._losses(totals)[FIRST_VARIANT:]

    def edge_outside(self, subset: tuple[int, ...]) -> frozenset[int]:
        """Grows a subset that is not enough as far as it stays so, and gives the features that are left.

        It takes the feature that helps least each time, so that few are left.
        """
        growth = self._method.counter.growth(self.columns(subset), alike=False)
        untried, added, edge = np.delete(np.arange(len(self.candidates)), list(subset)), -1, set()
        while len(untried):
            losses = self._losses(growth.with_each(added, self.candidates[untried]))[FIRST_VARIANT:]
            stays = losses > self.tolerance
            edge.update(untried[~stays].tolist())
            added, stays[losses.argmax()] = int(self.candidates[untried[losses.argmax()]]), False
            untried = untried[stays]
        return frozenset(edge)

    def columns(self, subset: Iterable[int]) -> np.ndarray:
        return features(self._kept, self.candidates[list(subset)])

    def _losses(self, totals: np.ndarray) -> np.ndarray:
        totals[ALL] = self._on_all
        return self._method.losses(totals)
