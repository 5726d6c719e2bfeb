"""Finds the granules' features: grows while they pay their price, then prunes those that do not."""

from collections.abc import Callable, Iterable, Sequence
from functools import cached_property
from itertools import islice
from typing import NamedTuple

import numpy as np

from stream_fs.methods.predictive.additive import Additive
from stream_fs.methods.predictive.interactions import promising_groups
from stream_fs.methods.predictive.prices import ERRORS, Prices
from stream_fs.methods.predictive.relevance import Likeness
from stream_fs.methods.predictive.scoring import FIRST_BACK_OFF, FIRST_REACH, NOTHING, Fit, Scorer, best

#: Features this alike are never both chosen.
TWINS = 0.85
#: From this likeness on, a feature may be no more than an echo of another.
RELATED = 0.15
#: This many of the leading candidates try other matching rules.
FINALISTS = 3
#: On dependent rows, an untrusted feature's gain must also show in their contrasts, by this many errors.
CONFIRMED = 0.7
# The most pairs that a look-ahead tries in a stream's check, where the next one goes on from there,
# and in a report.
_PAIRS, _REPORT_PAIRS = 125_000, 8_000_000
# The most columns among which it tries every three.
_TRIPLE_WIDTH, _REPORT_TRIPLE_WIDTH = 64, 128


class Weighing(NamedTuple):
    """A subset, the same without one feature, and the best that it can do without that feature."""

    fit: Fit
    without: Fit
    rival: Fit


class Wishes(NamedTuple):
    """What the user asks of a reduct, with features as the sample counts them."""

    keep: list[int]
    tolerance: float
    most_features: int | None
    costs: np.ndarray | None


class Search:
    """`turn` counts a stream's checks, which share out a wide table's pairs. It is None for a report."""

    def __init__(
        self,
        scorer: Scorer,
        additive: Additive,
        wishes: Wishes,
        held: Sequence[int] = (),
        turn: int | None = None,
    ) -> None:
        self.scorer, self.additive, self.wishes, self.turn = scorer, additive, wishes, turn
        self.width = len(scorer.sample.columns)
        self.prices = Prices(scorer, additive.relevance(), list(held), final=turn is None)
        self.likeness = Likeness(scorer.sample)

    def room(self, fit: Fit) -> int:
        """How many more features the fit may have."""
        return (self.wishes.most_features or self.width) - len(fit.terms)

    def grow(self, candidates: Sequence[int]) -> Fit:
        """From nothing but the kept features. The result is pruned."""
        fit = leader = self.scorer.fit(
            [self.scorer.term(feature) for feature in self.wishes.keep], FIRST_BACK_OFF
        )
        # Most steps try only a shortlist. All features are tried now and then, and before giving up.
        length = 10 + self.width // 25
        shortlist = sorted(candidates, key=lambda feature: -self.prices.relevance[feature])[:length]
        debt, tried = 0.0, length
        while True:
            everything = tried >= self.width
            ranked = self.rank(fit, candidates if everything else shortlist)
            tried = length + (0 if everything else tried)
            if everything:
                shortlist = [other.terms[-1].feature for other in ranked[: length + 1]]
            grown = self.add_one(fit, ranked)
            if self._profit(fit, grown) <= debt:
                if not everything and fit is leader:
                    tried = self.width
                    continue
                if self._profit(fit, paired := self.add_group(fit, candidates)) > debt:
                    grown, tried = paired, self.width
            # One step may make a small loss, in case the next one makes up for it.
            debt -= self._profit(fit, grown)
            if grown and debt < 0:
                fit, leader, debt = grown, grown, 0.0
            elif grown and fit is leader and debt < 0.02 * self.scorer.empty.loss + 5:
                fit = grown
            else:
                return self.prune(leader)

    def rank(self, fit: Fit, features: Iterable[int]) -> list[Fit]:
        """The fits with each of the features added at the usual reach, the most promising first."""
        reaches = sorted(term.reach for term in fit.terms if term.reach > 0) or [FIRST_REACH]
        taken = set(fit.features)
        free, reach = [feature for feature in features if feature not in taken], reaches[len(reaches) // 2]
        fits = self.scorer.extend(
            fit.terms, [self.scorer.term(feature, reach) for feature in free], fit.back_off
        )
        costs = [other.loss + price for other, price in zip(fits, self.prices.quotes(free), strict=True)]
        return [fits[place] for place in sorted(range(len(fits)), key=costs.__getitem__)]

    def add_one(self, fit: Fit, ranked: Sequence[Fit]) -> Fit | None:
        """The most profitable of the leading candidates, once each has tried other rules."""
        chosen = fit.features
        novel = (
            other for other in ranked if self.likeness.closest(other.terms[-1].feature, chosen)[1] < TWINS
        )
        finalists = list(islice(novel, FINALISTS))
        variants = [
            term for other in finalists for term in self.scorer.variants(other.terms[-1], reach_only=True)
        ]
        finalists += self.scorer.extend(fit.terms, variants, fit.back_off)
        return self._tune_winner(fit, finalists)

    def add_group(
        self, fit: Fit, candidates: Sequence[int], is_hopeful: Callable[[Fit], bool] = lambda _: True
    ) -> Fit | None:
        """The most profitable way to complete one of the pairs or triples that the look-ahead found."""
        finalists = []
        for group in self._groups:
            added = [feature for feature in group if feature not in fit.features]
            if added and all(feature in candidates for feature in added):
                other = self.scorer.fit((*fit.terms, *map(self.scorer.term, added)), fit.back_off)
                if other.loss < fit.loss and is_hopeful(other):
                    finalists.append(self.scorer.settle(other, added[0]))
        return self._tune_winner(fit, finalists)

    def _weigh(self, fit: Fit, feature: int) -> Weighing:
        """Retunes a feature and sees how the subset does without it.

        A near copy of another feature helps only by giving that one more weight. So it must also beat
        its closest relative counted twice.
        """
        others = {term.feature: term for term in fit.terms if term.feature != feature}
        relative, likeness = self.likeness.closest(feature, list(others))
        echoes = (
            [others[relative], *self.scorer.variants(others[relative], reach_only=True)]
            if likeness > RELATED
            else []
        )
        fit, rivals = self.scorer.retune(fit, feature, [NOTHING, *echoes])
        return Weighing(fit, rivals[0], fit if likeness >= TWINS else best(rivals))

    def prune(self, fit: Fit) -> Fit:
        for feature in fit.features:
            fit, without, rival = self._weigh(fit, feature)
            profit = self.prices.profit(rival, fit)
            # Going with the label proves little for a feature that also goes with a chosen one.
            if not self.prices.many_causes and self.likeness.closest(feature, without.features)[1] > RELATED:
                profit -= ERRORS * self.scorer.gain(rival, fit)[1]
            if feature not in self.wishes.keep and (
                rival is fit or profit < 0 or self._is_luck(without, fit, feature)
            ):
                fit = self.scorer.resmooth(without)
        return fit

    def _is_luck(self, without: Fit, fit: Fit, feature: int) -> bool:
        """Two series that drift can agree for a whole window by chance, but not in their small steps too."""
        doubted = self.scorer.dependence.units and not self.prices.trusted[feature]
        return bool(doubted) and self.additive.confirmation(without, fit) < CONFIRMED

    def trim(self, fit: Fit, tolerance: float) -> Fit:
        """Drops the least useful features, giving up at most that share of the loss removed."""
        ceiling = fit.loss + tolerance * (self.scorer.empty.loss - fit.loss)
        while tolerance and (
            free := [feature for feature in fit.features if feature not in self.wishes.keep]
        ):
            smaller = best([self._weigh(fit, feature).without for feature in free])
            if smaller.loss > ceiling:
                break
            fit = smaller
        return fit

    @cached_property
    def _groups(self) -> list[tuple[int, ...]]:
        report = self.turn is None
        span = min(self.width // 2, (_REPORT_PAIRS if report else _PAIRS) // self.width)
        triples = self.width <= (_REPORT_TRIPLE_WIDTH if report else _TRIPLE_WIDTH)
        return promising_groups(self.scorer.sample, span * (self.turn or 0), span, triples=triples)

    def _profit(self, fit: Fit, grown: Fit | None) -> float:
        return self.prices.profit(fit, grown) if grown else -np.inf

    def _tune_winner(self, fit: Fit, finalists: Sequence[Fit]) -> Fit | None:
        if not finalists:
            return None
        winner = max(finalists, key=lambda other: self.prices.profit(fit, other))
        winner = self.scorer.settle(winner, winner.terms[-1].feature)
        # Tuning moves a term to the end, so these are the two that have waited longest.
        for feature in winner.features[:-1][:2]:
            winner = self.scorer.retune(winner, feature)[0]
        return self.scorer.resmooth(winner)
