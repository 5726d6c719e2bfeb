"""What one pass over the table is to count."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from stream_fs.counting.totals import empty_totals

NO_FEATURES = np.zeros(0, np.int64)


class Plan(NamedTuple):
    """Which subsets to total. Variants each lack one of the base's last features, or each gain an extra."""

    base: np.ndarray
    removals: int = 0
    extras: np.ndarray = NO_FEATURES
    #: With the base, these make ALL.
    rest: np.ndarray = NO_FEATURES
    #: Whether the total over pairs of the same label is wanted.
    alike: bool = False
    #: Whether changes will be followed afterwards.
    followed: bool = False

    def is_same(self, other: Plan) -> bool:
        return self._values() == other._values()

    def _values(self) -> list[object]:
        return [field.tolist() if isinstance(field, np.ndarray) else field for field in self]

    def empty_totals(self) -> np.ndarray:
        return empty_totals(self.removals + len(self.extras))


def features(*runs: Iterable[int]) -> np.ndarray:
    """These runs of features, one after another, as a plan holds them."""
    return np.array([feature for run in runs for feature in run], np.int64)
