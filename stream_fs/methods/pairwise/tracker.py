"""Keeps a published method's totals current, and measures other subsets on demand."""

from abc import abstractmethod
from collections.abc import Callable, Sequence
from typing import Any, ClassVar

import numpy as np

from stream_fs.compiled import bind
from stream_fs.messages.settings import Settings
from stream_fs.methods.pairwise.following import FOLLOWED, NO_ROOM, Log, follow
from stream_fs.methods.pairwise.plan import Plan, features
from stream_fs.methods.pairwise.points import Points, empty_points, enlarged, points_of
from stream_fs.methods.pairwise.totals import BASE, values
from stream_fs.methods.protocol import Method, Reduct
from stream_fs.table.changes import Changes
from stream_fs.table.table import Table

_NO_POINTS = empty_points(0, 0, 1)


class Tracker(Method):
    """The totals are a function of the points and the reduct, so they can always be made again."""

    follows_changes = True
    #: Whether unlabelled rows count.
    unlabelled: ClassVar[bool] = False

    _standing: Any
    _standing_totals: np.ndarray | None

    def __init__(self, settings: Settings, table: Table) -> None:
        super().__init__(settings, table)
        #: The reduct, with the features whose removal is tracked last.
        self.order: Reduct = ()
        self.removals = 0
        self._streaming = False
        self.drop_standing()

    def radius_or(self, default: float) -> float:
        return default if self.settings.radius is None else self.settings.radius

    def estimate(self, grid: np.ndarray, label_codes: np.ndarray) -> dict[str, Any]:
        """The method's own part of the calibration, as msgpack values."""
        return {}

    @abstractmethod
    def prepare(self) -> None:
        """The points are new, and the estimates may be."""

    @abstractmethod
    def survey(self, plan: Plan) -> np.ndarray:
        """The plan's totals, counted afresh."""

    @abstractmethod
    def stand(self, plan: Plan) -> Any:
        """The same count, as a scan that can follow changes. See `following` for what it must have."""

    @abstractmethod
    def describe(self, totals: np.ndarray, size: int) -> dict[str, float]:
        """The measure of a subset of this size, from its total of each kind."""

    def recalibrate(self) -> None:
        self._load(None)

    def state(self) -> dict[str, Any]:
        return {"estimates": self.estimates, "order": self.order, "removals": self.removals}

    def restore(self, state: dict[str, Any]) -> None:
        self.order, self.removals = tuple(state["order"]), state["removals"]
        self._load(state["estimates"])

    def _load(self, estimates: dict[str, Any] | None) -> None:
        table = self.table
        # The old points go first, so that a large table never holds two sets of them.
        self.drop_standing()
        self.points = _NO_POINTS
        slots = table.slots() if self.unlabelled else (table.label_codes >= 0).nonzero()[0]
        grid, label_codes = table.grid(slots), table.label_codes[slots]
        self.estimates = self.estimate(grid, label_codes) if estimates is None else estimates
        self._point_at = np.empty(len(table.label_codes), np.int32)
        points, self._point_at[slots] = points_of(grid, label_codes, len(table.class_counts))
        self._use(points)

    def _use(self, points: Points) -> None:
        self.points = points
        self.drop_standing()
        self.prepare()

    def class_counts(self) -> np.ndarray:
        return self.points.class_counts[1:]

    def measure(self, subset: Reduct) -> dict[str, float]:
        return self.describe(values(self.survey(Plan(features(subset)))[BASE]), len(subset))

    def others(self, chosen: Sequence[int]) -> np.ndarray:
        left = self.table.usable.copy()
        left[list(chosen)] = False
        return left.nonzero()[0]

    def hold(self, order: Sequence[int], removals: int) -> None:
        if (tuple(order), removals) != (self.order, self.removals):
            self.order, self.removals = tuple(order), removals
            self.drop_standing()

    def standing(self) -> np.ndarray:
        """Totals for the reduct, for all features, and for the reduct less each tracked feature."""
        if self._streaming:
            return self._standing_scan().totals
        if self._standing_totals is None:
            self._standing_totals = self.survey(self._standing_plan())
        return self._standing_totals

    def _standing_plan(self) -> Plan:
        return Plan(
            features(self.order), self.removals, rest=self.others(self.order), followed=self._streaming
        )

    def _standing_scan(self) -> Any:
        if self._standing is None or self._standing.spoiled[0]:
            self.drop_standing()
            self._standing = self.stand(self._standing_plan())
        return self._standing

    def drop_standing(self) -> None:
        self._standing = None
        self._standing_totals = None
        #: The log that the standing scan follows, and the kernel that is bound to both.
        self._following: tuple[Changes, Callable[[int], int]] | None = None

    def follow(self, changes: Changes, start: int) -> int:
        if self._following is None or self._following[0] is not changes:
            if not changes.filled[0]:
                return FOLLOWED
            # Until now, no scan was kept: selecting once has no need of one.
            self._streaming = True
            if len(self._point_at) < self.table.capacity:
                self._point_at = np.resize(self._point_at, self.table.capacity)
            log = Log(changes, self.unlabelled, self._point_at, np.empty(len(changes.grid), np.int64))
            self._following = changes, bind(follow, (self._standing_scan(), log), 1)
        result = self._following[1](start)
        if result > NO_ROOM:
            return result
        self._use(enlarged(self.points, len(self.table.class_counts) + 1))
        return self.follow(changes, NO_ROOM - result)
