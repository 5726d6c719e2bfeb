"""Gets a plan's totals by the quickest route, and on every core if the table is large."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from stream_fs.compiled import in_threads, usable_cores
from stream_fs.compiled.lanes import TILE
from stream_fs.counting.counter import Counter, Growth, Rows
from stream_fs.counting.neighbours.formula import Metric
from stream_fs.counting.neighbours.granules import empty_granules
from stream_fs.counting.neighbours.index import index_of
from stream_fs.counting.neighbours.listed.growing import Growing
from stream_fs.counting.neighbours.listed.pairs import empty_list, sums_fit
from stream_fs.counting.neighbours.merging import MergedScan, joined, merged_on, plan_for_all
from stream_fs.counting.neighbours.partitions.crisp import CrispFeatures
from stream_fs.counting.neighbours.querying import sweep
from stream_fs.counting.neighbours.scan import Scan
from stream_fs.counting.neighbours.tracked import empty_scan
from stream_fs.counting.plan import NO_FEATURES, Plan, features
from stream_fs.counting.points import Points, queries_at_a_time
from stream_fs.counting.totals import ALL, summed
from stream_fs.table.changes import Changes

#: Below this many tiles for each, threads cost more than they save.
_TILES_PER_THREAD = 400


class NeighbourCounter(Counter):
    """With `granules`, it also counts the labels in each row's granule, and sums their entropy as OWN."""

    def __init__(self, rows: Rows, formula: Any, metric: Metric, *, granules: bool = False) -> None:
        super().__init__(rows)
        self._formula, self._metric, self._sums_pairs = formula, metric, not granules
        self._granule_room = 1
        self._crisp: CrispFeatures | None = None

    def follow(self, changes: Changes, start: int) -> int:
        self._crisp = None  # It describes the points as they were.
        return super().follow(changes, start)

    def count(self, plan: Plan) -> np.ndarray:
        if crisp := self._covering(plan):
            return crisp.totals(plan)
        merged = self._merged_scan(plan)
        if merged and len(plan.rest):
            merged.totals[ALL] = self._scan_of(self.points, plan_for_all(plan)).totals[ALL]
        return (merged or self._scan_of(self.points, plan)).totals

    def growth(self, base: np.ndarray, *, alike: bool) -> Growth:
        return _Growth(self, Plan(base, alike=alike))

    def _tracking_scan(self, plan: Plan) -> Scan | MergedScan:
        merged = self._merged_scan(plan)
        scan = self._scan_of(self.points, plan_for_all(plan) if merged else plan)
        return joined(scan, merged) if merged else scan

    def _covering(self, plan: Plan) -> CrispFeatures | None:
        if self._crisp is None:
            self._crisp = CrispFeatures(
                self.points, self._metric.radii, self._table.usable, self._formula.unit
            )
        return self._crisp if self._crisp.cover(plan) else None

    def _shortcut(self, plan: Plan) -> Growth | None:
        """A way to add the plan's extras one by one that needs no pass for each, if there is one."""
        if crisp := self._covering(plan):
            return crisp.blocks(plan)
        if not (self._sums_pairs and sums_fit(self.points, self._formula.unit)):
            return None
        new_list = partial(empty_list, int(self.points.tiles_used[0]))
        scan = self._sweep(self.points, plan._replace(extras=NO_FEATURES), new_list, threads=1)
        return None if scan.overflowed[0] else Growing(scan, plan.extras)

    def _merged_scan(self, plan: Plan) -> Scan | None:
        """It lacks the total on all features."""
        merged = merged_on(self.points, plan.base)
        return merged and self._scan_of(merged, plan._replace(rest=NO_FEATURES))

    def _scan_of(self, points: Points, plan: Plan) -> Scan:
        threads = 1 if plan.followed else min(usable_cores(), int(points.tiles_used[0]) // _TILES_PER_THREAD)
        while True:
            granules = partial(empty_granules, points, plan, self._granule_room)
            scan = self._sweep(
                points, plan, partial(empty_list, 0) if self._sums_pairs else granules, threads or 1
            )
            if not scan.overflowed[0]:
                return scan
            self._granule_room *= 4

    def _sweep(self, points: Points, plan: Plan, new_collector: Callable[[], Any], threads: int) -> Scan:
        index = index_of(points, plan.base, self._metric.radii, plan.removals > 0)
        whole, *others = shares = [
            empty_scan(plan, points, index, self._formula, self._metric, new_collector(), self._sums_pairs)
            for _ in range(threads)
        ]
        tiles = threads * max(1, queries_at_a_time(points) // TILE)

        def sweep_share(first: int) -> None:
            sweep(shares[first % threads], first, first - first % threads + tiles, threads)

        for start in range(0, points.tiles_used[0], tiles):
            in_threads(sweep_share, range(start, start + threads), threads)
            if whole.overflowed[0]:
                break
        if others:
            whole.totals[:] = summed([scan.totals for scan in shares])
        return whole


class _Growth:
    """Takes a pass for each feature, until so few pairs count that a shortcut opens."""

    def __init__(self, counter: NeighbourCounter, plan: Plan) -> None:
        self._counter, self._plan = counter, plan
        self._shortcut: Growth | None = None

    def with_each(self, added: int, candidates: np.ndarray) -> np.ndarray:
        if self._shortcut:
            return self._shortcut.with_each(added, candidates)
        base = features(self._plan.base, [added] * (added >= 0))
        plan = self._plan = self._plan._replace(base=base, extras=candidates)
        self._shortcut = self._counter._shortcut(plan)
        if self._shortcut:
            return self._shortcut.with_each(-1, candidates)
        return self._counter._scan_of(self._counter.points, plan).totals
