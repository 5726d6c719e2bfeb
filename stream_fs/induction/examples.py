"""Rows to learn from, and the sums over them that every possible test would give."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

MISSING = -1
#: Weights average 1, and are whole multiples of this, so that their sums are exact and equal ones tie.
WEIGHT_STEP = 2.0**-12


class Test(NamedTuple):
    """Whether a feature's code is below this one, or equals it. Negated, it still fails a missing cell."""

    feature: int
    is_cut: bool
    code: int
    negated: bool


class CodedRule(NamedTuple):
    tests: tuple[Test, ...]
    class_: int


class Examples:
    """`cells` holds a column for each feature, with NaN for missing. Every row has a class and a weight.

    An ordered feature is cut at no more than `bins` of its quantiles.
    """

    def __init__(
        self, cells: np.ndarray, ordered: np.ndarray, classes: np.ndarray, weights: np.ndarray, bins: int
    ) -> None:
        self.classes = classes
        self.weights = np.maximum(1, np.round(weights / weights.mean() / WEIGHT_STEP)) * WEIGHT_STEP
        self.rows = np.arange(len(classes))
        #: For each feature: its distinct cells, rising, and each row's place among them.
        self.values: list[np.ndarray] = []
        self.codes = np.full(cells.shape[::-1], MISSING, np.int32)
        # Each feature has a run of bins, of which the first holds its missing cells.
        self._bins = np.empty(cells.shape, np.int32)
        starts, lowest_codes = [0], [np.zeros(0, np.int64)]
        for feature, column in enumerate(cells.T):
            known = ~np.isnan(column)
            values, self.codes[feature, known] = np.unique(column[known], return_inverse=True)
            lowest = np.arange(len(values))
            if ordered[feature] and len(values) > bins:
                codes = np.sort(self.codes[feature, known])
                lowest = np.unique(codes[np.arange(bins) * len(codes) // bins])
            self._bins[:, feature] = starts[-1] + np.searchsorted(lowest, self.codes[feature], side="right")
            self.values.append(values)
            starts.append(starts[-1] + 1 + len(lowest))
            lowest_codes.append(np.append(MISSING, lowest))
        self._codes = np.concatenate(lowest_codes)
        self._features = np.repeat(np.arange(len(ordered)), np.diff(starts))
        self._firsts, self._lasts = np.array(starts)[self._features], np.array(starts)[self._features + 1] - 1
        self._is_cut = ordered[self._features] & (self._codes != MISSING)

    @property
    def test_count(self) -> int:
        return 2 * len(self._codes)

    def test(self, number: int) -> Test:
        negated, place = divmod(number, len(self._codes))
        feature, is_cut, code = self._features[place], self._is_cut[place], self._codes[place]
        return Test(int(feature), bool(is_cut), int(code), bool(negated))

    def leads(self, class_: int) -> np.ndarray:
        """Summed over the rows that a rule covers, by how much it is more often right than wrong."""
        return np.where(self.classes == class_, self.weights, -self.weights)

    def sums(self, rows: np.ndarray, amounts: np.ndarray) -> np.ndarray:
        """For each test by its number, the sum of the amounts of the rows that pass it."""
        bins = self._bins.take(rows, axis=0)
        in_bin = np.bincount(bins.ravel(), amounts.repeat(bins.shape[1]), len(self._codes))
        running = in_bin.cumsum()
        before = running[self._firsts]
        passing = np.where(self._is_cut, running - in_bin - before, in_bin)
        others = running[self._lasts] - before - np.where(self._codes == MISSING, 0, passing)
        return np.concatenate((passing, others))

    def passes(self, test: Test, rows: np.ndarray) -> np.ndarray:
        codes = self.codes[test.feature].take(rows)
        if test.is_cut:
            return codes >= test.code if test.negated else (codes < test.code) & (codes != MISSING)
        return (codes != test.code) & (codes != MISSING) if test.negated else codes == test.code

    def passing(self, tests: Iterable[Test], rows: np.ndarray) -> np.ndarray:
        """Those of the rows that pass all the tests."""
        for test in tests:
            rows = rows.compress(self.passes(test, rows))  # several times as quick as a mask
        return rows
