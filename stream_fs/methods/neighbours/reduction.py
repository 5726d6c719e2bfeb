"""The reduct of a measure that only falls as features are added: enough, and with nothing spare."""

from typing import Any, ClassVar

import numpy as np

from stream_fs.compiled import kernel
from stream_fs.methods.neighbours.formula import featureless, loss, significance
from stream_fs.methods.neighbours.listed.pruning import Pruning
from stream_fs.methods.neighbours.surveyor import Surveyor
from stream_fs.methods.pairwise.plan import Plan, features
from stream_fs.methods.pairwise.totals import (
    ALIKE,
    ALL,
    BASE,
    CONFLICTS,
    FIRST_VARIANT,
    KINDS,
    difference,
    value,
    values,
)
from stream_fs.methods.protocol import Explanation, Reduct, shares

#: With fewer spare features than this, listing the pairs costs more than a pass for each removal.
_SPARE_TO_LIST = 3


class Reduction(Surveyor):
    default_tolerance: ClassVar[float] = 0.0
    _why = ""
    #: Each feature's loss without it, if the last review began to prune from all of them.
    _losses_from_all: dict[int, float] | None = None

    @property
    def tolerance(self) -> float:
        return self.default_tolerance if self.settings.tolerance is None else self.settings.tolerance

    def review(self, reduct: Reduct, *, thorough: bool) -> Reduct:
        kept, self._losses_from_all = self.table.keep, None
        chosen, added = [feature for feature in reduct if feature not in kept], []
        if not chosen:
            added = self._grow([*kept], self.survey(Plan(self.others(())))[BASE])
        elif self._losses(self._standing_with(chosen))[BASE] > self.tolerance:
            on_all = self.standing()[ALL]
            self.drop_standing()
            added = self._grow([*kept, *chosen], on_all)
        grown = sorted(chosen + added)
        pruned = self._prune(grown)
        self.hold([*kept, *pruned], len(pruned))
        self._why = _WHY[bool(added), len(pruned) < len(grown)]
        return tuple(sorted(self.order))

    def _standing_with(self, chosen: list[int]) -> np.ndarray:
        self.hold([*self.table.keep, *chosen], len(chosen))
        return self.standing()

    def _losses(self, totals: np.ndarray) -> np.ndarray:
        return _losses(self.formula, totals, self.points.class_counts)

    def _grow(self, base: list[int], on_all: np.ndarray) -> list[int]:
        added: list[int] = []
        class_counts, by_contrast = self.points.class_counts, self.settings.choice == "contrast"
        candidates, shortcut = self.others(base), None
        enough = _discerns_nothing(self.formula, on_all[None], class_counts)
        while len(candidates) and not enough:
            if shortcut:
                totals = shortcut.with_each(added[-1], candidates)
            else:
                plan = Plan(features(base, added), extras=candidates, alike=by_contrast)
                shortcut = self.shortcut(plan)
                totals = shortcut.with_each(-1, candidates) if shortcut else self.scan(plan).totals
            totals[ALL] = on_all
            best, enough = _choose(self.formula, totals, class_counts, by_contrast)
            if best >= 0:
                added.append(int(candidates[best]))
                candidates = candidates[candidates != added[-1]]
        return added

    def _prune(self, grown: list[int]) -> list[int]:
        """A removal never lowers another's loss, so only features that were spare need another look."""
        chosen, tracked, pruning = list(grown), np.array(grown, np.int64), None
        if not chosen:
            return chosen
        totals = self._standing_with(chosen)
        on_all = totals[ALL]
        if not len(self.others(self.order)):
            self._losses_from_all = dict(zip(chosen, self._losses(totals)[FIRST_VARIANT:], strict=True))
        while (losses := self._losses(totals)[FIRST_VARIANT:]).min() <= self.tolerance / 2:
            # Of equals the last goes, so that ties go to the earlier column.
            place = len(losses) - 1 - int(losses[::-1].argmin())
            removed, on_rest = int(tracked[place]), totals[FIRST_VARIANT + place]
            chosen.remove(removed)
            tracked = tracked[(losses <= self.tolerance / 2) & (tracked != removed)]
            if not len(tracked):
                break
            if pruning:
                totals = pruning.without_each(removed, tracked, on_rest)
            elif pruning := self._pruning(chosen, tracked):
                totals = pruning.without_each(-1, tracked, on_rest)
            else:
                tracked, totals = np.array(chosen, np.int64), self._standing_with(chosen)
            totals[ALL] = on_all
        return chosen

    def _pruning(self, chosen: list[int], spare: np.ndarray) -> Pruning | None:
        if len(spare) < _SPARE_TO_LIST:
            return None
        # The standing scan is outdated by now, and its memory is better freed before the list takes more.
        self.drop_standing()
        settled = sorted(set(chosen).difference(spare.tolist()))
        scan = self.list_pairs(Plan(features(self.table.keep, settled)))
        return Pruning(scan, spare) if scan else None

    def explain(self, reduct: Reduct, *, thorough: bool) -> Explanation:
        totals, tracked = self.standing(), self.order[len(self.order) - self.removals :]
        losses = self._losses(totals)
        without = dict(zip(tracked, losses[FIRST_VARIANT:].tolist(), strict=True))
        costs = dict.fromkeys(reduct, 0.0) | {
            feature: loss - losses[BASE] for feature, loss in without.items()
        }
        needed = [feature for feature in tracked if without[feature] > self.tolerance]
        return Explanation(
            measure=self.describe(values(totals[BASE]), len(reduct)),
            importance=shares(costs),
            why=self._why if reduct else "no feature tells apart rows that have different labels",
            core=self._core(needed) if thorough else None,
        )

    def _core(self, needed: list[int]) -> Reduct:
        """Every reduct holds the core, so only features that this one cannot do without can be in it."""
        kept = self.table.keep
        if self._losses_from_all:
            needed = [feature for feature in needed if self._losses_from_all[feature] > self.tolerance]
        elif needed and len(self.others(self.order)):
            totals = self.survey(Plan(features(kept, self.others([*kept, *needed]), needed), len(needed)))
            needed = np.array(needed)[self._losses(totals)[FIRST_VARIANT:] > self.tolerance].tolist()
        return tuple(sorted([*kept, *needed]))


@kernel
def _losses(formula: Any, totals: np.ndarray, class_counts: np.ndarray) -> np.ndarray:
    without_features = featureless(formula, class_counts)
    losses = np.empty(len(totals))
    for subset in range(len(totals)):
        losses[subset] = loss(totals, subset, without_features)
    return losses


@kernel
def _discerns_nothing(formula: Any, totals: np.ndarray, class_counts: np.ndarray) -> bool:
    """Whether the base does no better than no features at all."""
    without_features = featureless(formula, class_counts)
    for kind in range(KINDS):
        on_base = value(totals, BASE, kind)
        if without_features[kind] > 0 and abs(without_features[kind] - on_base) > 1e-14 * on_base:
            return False
    return True


@kernel
def _choose(
    formula: Any, totals: np.ndarray, class_counts: np.ndarray, by_contrast: bool
) -> tuple[int, bool]:
    """The best candidate, or -1 if the base needs none, and whether the base is enough with it."""
    without_features = featureless(formula, class_counts)
    if loss(totals, BASE, without_features) <= formula.tolerance:
        return -1, True
    by_contrast &= difference(totals, BASE, ALL, CONFLICTS) != 0
    before, falls = np.empty(KINDS), np.empty(KINDS)
    for kind in range(KINDS):
        before[kind] = value(totals, BASE, kind)
    best, highest = FIRST_VARIANT, -np.inf
    for subset in range(FIRST_VARIANT, len(totals)):
        lowers = False
        for kind in range(KINDS):
            falls[kind] = difference(totals, BASE, subset, kind) * (without_features[kind] > 0)
            lowers |= falls[kind] > 0
        if not by_contrast:
            score = significance(formula, before, falls, class_counts)
        elif lowers:
            alike, conflicts = value(totals, subset, ALIKE), value(totals, subset, CONFLICTS)
            score = alike / max(before[ALIKE], 1) - conflicts / before[CONFLICTS]
        else:
            continue
        if score > highest:
            best, highest = subset, score
    return best - FIRST_VARIANT, loss(totals, best, without_features) <= formula.tolerance


_WHY = {
    (False, False): "",
    (True, False): "the features before could not tell apart rows that the other columns can",
    (False, True): "the features that left are no longer needed to tell rows apart",
    (True, True): "the features before could not tell some rows apart, and the new ones leave others spare",
}
