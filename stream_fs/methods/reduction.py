"""The reduct of a measure that only falls as features are added: enough, and with nothing spare."""

from typing import Any

import numpy as np

from stream_fs.compiled import kernel
from stream_fs.counting.neighbours.formula import featureless, loss, significance
from stream_fs.counting.plan import Plan, features
from stream_fs.counting.totals import (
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
from stream_fs.methods.published import Published


class Reduction(Published):
    """`make_counter` must set `formula`."""

    formula: Any
    _why = ""

    @property
    def tolerance(self) -> float:
        return self.parameter("tolerance")

    def review(self, reduct: Reduct, *, thorough: bool) -> Reduct:
        kept = self.table.keep
        chosen, added = [feature for feature in reduct if feature not in kept], []
        if not chosen:
            added = self._grow([*kept], self.counter.count(Plan(self.others(())))[BASE])
        elif self.losses(totals := self._held_with(chosen))[BASE] > self.tolerance:
            added = self._grow([*kept, *chosen], totals[ALL])
        grown = sorted(chosen + added)
        pruned = self._prune(grown)
        self.hold([*kept, *pruned], len(pruned))
        self._why = _WHY[bool(added), len(pruned) < len(grown)]
        return tuple(sorted(self.order))

    def _held_with(self, chosen: list[int]) -> np.ndarray:
        self.hold([*self.table.keep, *chosen], len(chosen))
        return self.counter.tracked()

    def losses(self, totals: np.ndarray) -> np.ndarray:
        return _losses(self.formula, totals, self.counter.class_counts)

    def _grow(self, base: list[int], on_all: np.ndarray) -> list[int]:
        added: list[int] = []
        class_counts, by_contrast = self.counter.class_counts, self.settings.choice == "contrast"
        candidates, growth = self.others(base), self.counter.growth(features(base), alike=by_contrast)
        enough = _discerns_nothing(self.formula, on_all[None], class_counts)
        while len(candidates) and not enough:
            totals = growth.with_each(added[-1] if added else -1, candidates)
            totals[ALL] = on_all
            best, enough = _choose(self.formula, totals, class_counts, by_contrast)
            if best >= 0:
                added.append(int(candidates[best]))
                candidates = candidates[candidates != added[-1]]
        return added

    def _prune(self, grown: list[int]) -> list[int]:
        chosen = list(grown)
        while chosen:
            losses = self.losses(self._held_with(chosen))[FIRST_VARIANT:]
            if losses.min() > self.tolerance / 2:
                break
            # Of equals the last goes, so that ties go to the earlier column.
            del chosen[len(losses) - 1 - int(losses[::-1].argmin())]
        return chosen

    def explain(self, reduct: Reduct, *, thorough: bool) -> Explanation:
        if tuple(sorted(self.order)) == reduct:
            totals, tracked = self.counter.tracked(), self.order[len(self.order) - self.removals :]
        else:  # It was adopted, and has not been reviewed yet.
            kept = [feature for feature in reduct if feature in self.table.keep]
            tracked = tuple(feature for feature in reduct if feature not in kept)
            totals = self.counter.count(Plan(features(kept, tracked), len(tracked), rest=self.others(reduct)))
        losses = self.losses(totals)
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
        if needed and len(self.others(self.order)):
            plan = Plan(features(kept, self.others([*kept, *needed]), needed), len(needed))
            losses = self.losses(self.counter.count(plan))[FIRST_VARIANT:]
            needed = np.array(needed)[losses > self.tolerance].tolist()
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
