"""What a published method holds. A new counter is made at each calibration, so nothing in it goes stale."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

import numpy as np

from stream_fs.compiled import bind
from stream_fs.counting.following import FOLLOWED, NO_ROOM, Log, follow
from stream_fs.counting.plan import NO_FEATURES, Plan
from stream_fs.counting.points import Points, enlarged, points_of
from stream_fs.table.changes import Changes
from stream_fs.table.table import Table


class Rows(NamedTuple):
    """Those of a table's rows that count, as they are now."""

    table: Table
    with_unlabelled: bool
    slots: np.ndarray
    grid: np.ndarray
    label_codes: np.ndarray

    @classmethod
    def of(cls, table: Table, *, with_unlabelled: bool) -> Rows:
        slots = table.slots() if with_unlabelled else (table.label_codes >= 0).nonzero()[0]
        return cls(table, with_unlabelled, slots, table.grid(slots), table.label_codes[slots])


class Growth(Protocol):
    """A subset that gains one feature at a time. The rows must not change meanwhile."""

    def with_each(self, added: int, candidates: np.ndarray) -> np.ndarray:
        """Adds a feature, unless it is -1. Gives totals with a variant for each of the candidates."""


@dataclass
class _Tracking:
    """A plan, and what has been counted for it so far."""

    plan: Plan
    totals: np.ndarray | None = None
    scan: Any = None
    #: The log that the scan follows, and the kernel that is bound to both.
    changes: Changes | None = None
    follow: Callable[[int], int] = int


class Counter(ABC):
    def __init__(self, rows: Rows) -> None:
        self._table, self._with_unlabelled = rows.table, rows.with_unlabelled
        self._point_at = np.empty(len(rows.table.label_codes), np.int32)
        points, self._point_at[rows.slots] = points_of(
            rows.grid, rows.label_codes, len(rows.table.class_counts)
        )
        self._use(points)
        self._tracking = _Tracking(Plan(NO_FEATURES))
        #: Whether changes have come. Selecting once needs no scan that could follow them.
        self.is_streaming = False

    @property
    def class_counts(self) -> np.ndarray:
        """Unlabelled rows first, as of the last change that was followed."""
        return self.points.class_counts

    @abstractmethod
    def count(self, plan: Plan) -> np.ndarray:
        """The totals of a plan that has no extras."""

    @abstractmethod
    def growth(self, base: np.ndarray, *, alike: bool) -> Growth: ...

    def track(self, plan: Plan) -> None:
        """From now on, keeps this plan's totals current."""
        if not plan.is_same(self._tracking.plan):
            self._tracking = _Tracking(plan)

    def tracked(self) -> np.ndarray:
        tracking = self._tracking
        if self.is_streaming:
            return self._scan().totals
        if tracking.totals is None:
            tracking.totals = self.count(tracking.plan)
        return tracking.totals

    def follow(self, changes: Changes, start: int) -> int:
        """As `Method.follow`. It stops where the tracked subset no longer meets its method's rules."""
        if self._tracking.changes is not changes:
            if not changes.filled[0]:
                return FOLLOWED
            self.is_streaming = True
            if len(self._point_at) < self._table.capacity:
                self._point_at = np.resize(self._point_at, self._table.capacity)
            log = Log(changes, self._with_unlabelled, self._point_at, np.empty(len(changes.grid), np.int64))
            bound = bind(follow, (self._scan(), log), 1)
            self._tracking.changes, self._tracking.follow = changes, bound
        result = self._tracking.follow(start)
        if result > NO_ROOM:
            return result
        self._tracking = _Tracking(self._tracking.plan)
        self._use(enlarged(self.points, len(self._table.class_counts) + 1))
        return self.follow(changes, NO_ROOM - result)

    def _scan(self) -> Any:
        if self._tracking.scan is None or self._tracking.scan.overflowed[0]:
            self._tracking = _Tracking(self._tracking.plan)
            self._tracking.scan = self._tracking_scan(self._tracking.plan._replace(followed=True))
        return self._tracking.scan

    @abstractmethod
    def _tracking_scan(self, plan: Plan) -> Any:
        """The plan counted, as a scan that can follow changes. `following` says what it must have."""

    def _use(self, points: Points) -> None:
        self.points = points
