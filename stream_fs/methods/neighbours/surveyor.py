"""Gets a plan's totals by the quickest route, and on every core if the table is large."""

from abc import abstractmethod
from collections.abc import Callable
from functools import partial
from typing import Any, ClassVar, NamedTuple, Protocol

import numpy as np

from stream_fs.compiled import in_threads, usable_cores
from stream_fs.methods.neighbours import index as indexes
from stream_fs.methods.neighbours.formula import Ruler
from stream_fs.methods.neighbours.listed.growing import Growing
from stream_fs.methods.neighbours.listed.pairs import empty_list, sums_fit
from stream_fs.methods.neighbours.merging import MergedScan, joined, merged_on, plan_for_all
from stream_fs.methods.neighbours.partitions.crisp import CrispFeatures
from stream_fs.methods.neighbours.scan import Scan
from stream_fs.methods.neighbours.standing import empty_scan
from stream_fs.methods.neighbours.sweeping import Suspects, sweep
from stream_fs.methods.pairwise.plan import NO_FEATURES, Plan
from stream_fs.methods.pairwise.points import Points
from stream_fs.methods.pairwise.totals import ALL, summed
from stream_fs.methods.pairwise.tracker import Tracker
from stream_fs.table.changes import Changes

#: Below this many tiles for each, threads cost more than they save.
_TILES_PER_THREAD = 400
#: Making a larger index again takes little of a pass, and keeping it would take much memory.
_KEPT_INDEX_BYTES = 2**24


class Shortcut(Protocol):
    def with_each(self, added: int, candidates: np.ndarray) -> np.ndarray:
        """Adds a feature to the subset, unless it is -1. Gives its totals, and those with each candidate."""


class _Followed(NamedTuple):
    """What the last followed scan has kept current, and later passes can build on."""

    plan: Plan
    bitmaps: indexes.Index | None
    crowded: np.ndarray


class Surveyor(Tracker):
    #: Whether the measure is a plain sum over pairs. If not, `make_ledger` must keep the OWN total.
    sums_pairs: ClassVar[bool] = True
    _ledger_room = 1

    @abstractmethod
    def make_formula(self) -> tuple[Any, Ruler]: ...

    def make_ledger(self, points: Points, plan: Plan, room: int) -> Any:
        """`room` starts at 1, and rises each time that the ledger runs out."""
        return empty_list(0)

    def prepare(self) -> None:
        self.formula, self.ruler = self.make_formula()
        self._followed: _Followed | None = None
        self._crisp: CrispFeatures | None = None

    def follow(self, changes: Changes, start: int) -> int:
        self._crisp = None
        return super().follow(changes, start)

    def _crisp_features(self) -> CrispFeatures:
        if self._crisp is None:
            self._crisp = CrispFeatures(self.points, self.ruler.reach, self.table.usable, self.formula.unit)
        return self._crisp

    def survey(self, plan: Plan) -> np.ndarray:
        crisp = self._crisp_features()
        if crisp.cover(plan):
            return crisp.totals(plan)
        merged = self._merged_scan(plan)
        if merged and len(plan.rest):
            merged.totals[ALL] = self.scan(plan_for_all(plan)).totals[ALL]
        return (merged or self.scan(plan)).totals

    def stand(self, plan: Plan) -> Scan | MergedScan:
        merged = self._merged_scan(plan)
        scan = self.scan(plan_for_all(plan) if merged else plan)
        bitmaps = scan.bitmaps if scan.bitmaps.near.nbytes <= _KEPT_INDEX_BYTES else None
        self._followed = _Followed(scan.plan._replace(alike=scan.alike), bitmaps, scan.crowded)
        return joined(scan, merged) if merged else scan

    def _merged_scan(self, plan: Plan) -> Scan | None:
        """It lacks the total on all features."""
        merged = merged_on(self.points, plan.base)
        return merged and self._scan_of(merged, plan._replace(rest=NO_FEATURES))

    def scan(self, plan: Plan) -> Scan:
        return self._scan_of(self.points, plan)

    def _scan_of(self, points: Points, plan: Plan) -> Scan:
        while True:
            new_ledger = partial(self.make_ledger, points, plan, self._ledger_room)
            scan = self._sweep(points, plan, new_ledger, 1 if plan.followed else threads_for(points))
            if not scan.spoiled[0]:
                return scan
            self._ledger_room *= 4

    def shortcut(self, plan: Plan) -> Shortcut | None:
        """A way to add the plan's extras one by one that needs no pass for each, if there is one."""
        crisp = self._crisp_features()
        if crisp.cover(plan):
            return crisp.blocks(plan)
        scan = self.list_pairs(Plan(plan.base, alike=plan.alike))
        return Growing(scan, plan.extras) if scan else None

    def list_pairs(self, plan: Plan) -> Scan | None:
        """A scan whose ledger holds the pairs that count, unless they are too many to keep."""
        if not (self.sums_pairs and sums_fit(self.points, self.formula.unit)):
            return None
        scan = self._sweep(self.points, plan, partial(empty_list, int(self.points.tiles_used[0])), threads=1)
        return None if scan.spoiled[0] else scan

    def _sweep(self, points: Points, plan: Plan, new_ledger: Callable[[], Any], threads: int) -> Scan:
        followed = self._followed if points is self.points else None
        index = indexes.index_of(
            points, plan.base, self.ruler.reach, plan.removals > 0, followed.bitmaps if followed else None
        )
        suspects = Suspects(points.occupied, points.occupied)
        if followed and _narrows(plan, followed.plan):
            suspects = suspects._replace(otherwise=followed.crowded)
            if followed.plan.alike >= plan.alike:
                suspects, threads = Suspects(followed.crowded, followed.crowded), 1

        def share(first: int) -> Scan:
            scan = empty_scan(plan, points, index, self.formula, self.ruler, new_ledger(), self.sums_pairs)
            sweep(scan, suspects, first, threads)
            return scan

        whole, *others = shares = in_threads(share, range(threads), threads)
        if others:
            whole.totals[:] = summed([scan.totals for scan in shares])
        return whole


def threads_for(points: Points) -> int:
    return max(1, min(usable_cores(), int(points.tiles_used[0]) // _TILES_PER_THREAD))


def _narrows(plan: Plan, earlier: Plan) -> bool:
    """Whether each subset holds one of the earlier plan's, so that no new pair can count."""
    base = plan.base.tolist()
    fixed = earlier.base[: len(earlier.base) - earlier.removals].tolist()
    return set(earlier.base.tolist()) <= set(base) and set(fixed) <= set(base[: len(base) - plan.removals])
