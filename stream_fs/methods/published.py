"""What the five published methods share: a counter, and the subset whose totals it keeps current."""

from abc import abstractmethod
from collections.abc import Sequence
from typing import Any, ClassVar

import numpy as np

from stream_fs.counting.counter import Counter, Rows
from stream_fs.counting.following import FOLLOWED
from stream_fs.counting.plan import Plan, features
from stream_fs.counting.totals import BASE, values
from stream_fs.methods.protocol import Method, Reduct
from stream_fs.table.changes import Changes


class Published(Method):
    """The totals follow from the rows and the reduct, so they are not stored."""

    follows_changes = True
    counts_unlabelled: ClassVar[bool] = False
    #: The values of the settings that the user leaves null.
    defaults: ClassVar[dict[str, float]] = {}

    #: There is none before the first calibration.
    counter: Counter
    _is_counting = False
    #: The reduct, with the features whose removal is tracked last, and how many those are.
    order: Reduct = ()
    removals = 0

    def parameter(self, name: str) -> float:
        given = getattr(self.settings, name)
        return self.defaults[name] if given is None else given

    def estimate(self, rows: Rows) -> dict[str, Any]:
        """The method's own part of the calibration, as msgpack values."""
        return {}

    @abstractmethod
    def make_counter(self, rows: Rows) -> Counter:
        """Under the present `estimates`."""

    @abstractmethod
    def describe(self, totals: np.ndarray, size: int) -> dict[str, float]:
        """The measure of a subset of this size, from its total of each kind."""

    def recalibrate(self) -> None:
        self._count_anew(None)

    def renumber(self, places: np.ndarray) -> None:
        self.order = tuple(place for place in places[list(self.order)].tolist() if place >= 0)
        self.removals = min(self.removals, len(self.order))

    def state(self) -> dict[str, Any]:
        return {"estimates": self.estimates, "order": self.order, "removals": self.removals}

    def restore(self, state: dict[str, Any]) -> None:
        self.order, self.removals = tuple(state["order"]), state["removals"]
        self._count_anew(state["estimates"])

    def _count_anew(self, estimates: dict[str, Any] | None) -> None:
        is_streaming = self._is_counting and self.counter.is_streaming
        if self._is_counting:
            del self.counter  # So that a large table is never held twice.
        rows = Rows.of(self.table, with_unlabelled=self.counts_unlabelled)
        self.estimates = self.estimate(rows) if estimates is None else estimates
        self.counter = self.make_counter(rows)
        self.counter.is_streaming, self._is_counting = is_streaming, True
        self.hold(self.order, self.removals)

    def hold(self, order: Sequence[int], removals: int) -> None:
        """Has the counter track this subset, all features, and the subset less each of its last few."""
        self.order, self.removals = tuple(order), removals
        self.counter.track(Plan(features(order), removals, rest=self.others(order)))

    def others(self, chosen: Sequence[int]) -> np.ndarray:
        left = self.table.usable.copy()
        left[list(chosen)] = False
        return left.nonzero()[0]

    def follow(self, changes: Changes, start: int) -> int:
        return self.counter.follow(changes, start) if self._is_counting else FOLLOWED

    def class_counts(self) -> np.ndarray:
        return self.counter.class_counts[1:]

    def measure(self, subset: Reduct) -> dict[str, float]:
        return self.describe(values(self.counter.count(Plan(features(subset)))[BASE]), len(subset))
