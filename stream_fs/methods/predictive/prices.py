"""What a feature must show to earn its place, given what else is known about it.

The best of many noise features always removes a little loss, so a feature pays a toll unless it is
trusted: it goes with the label on its own, beyond what chance explains.
"""

from math import log
from statistics import NormalDist

import numpy as np

from stream_fs.methods.predictive.relevance import score_together
from stream_fs.methods.predictive.sample import Sample
from stream_fs.methods.predictive.scoring import Fit, Scorer

#: In granules, every feature must remove this share of the label's entropy, and an additive one this share.
MIN_SHARE, MIN_ADDITIVE_SHARE = 0.002, 0.0003
#: The chance that any noise feature of a table is trusted. A stream looks often, and can wait.
FALSE_ALARM, STREAM_FALSE_ALARM = 0.001, 0.0002
#: The same, for a one-off selection from fewer rows than this, or from fewer entities than columns.
RELAXED_ALARM, FEW_ROWS = 0.05, 250
#: Scores that chance gives once in 15, 120 and 740 tries.
HINT, LIKELY, CLEAR = 1.5, 2.4, 3.0
#: With more proven features than this many, and this share of all, granules cannot resolve every cause.
FEW_CAUSES, FEW_CAUSES_SHARE = 7, 0.03
#: Where causes are many, a weak one is cheaper to take than to miss. With fewer rows, it needs ever less.
LIKELY_ROWS = 2000
#: Standard errors that a gain must exceed, if nothing else speaks for the feature.
ERRORS = 2
#: Dependent rows prove less. Of the features that they lead us to trust, this share may be noise.
FALSE_DISCOVERIES = 0.01
#: Where signal is diffuse, a column is doubted as much as others look like noise: this many make it cheap.
FEW_NOISE_COLUMNS = 18
#: Half of all noise columns score below this. So does any column in which fewer rows than this stand out.
USUAL_NOISE, FEWEST_TELLING = 0.3, 8


class Prices:
    """Features that are `held` need less proof, as does a `final` selection, which cannot wait for rows."""

    def __init__(self, scorer: Scorer, relevance: np.ndarray, held: list[int], *, final: bool) -> None:
        sample, width, dependent = scorer.sample, len(relevance), bool(scorer.dependence.units)
        self.relevance, self._scorer = relevance, scorer
        self.base = MIN_SHARE * scorer.empty.loss + 0.5
        chance = FALSE_ALARM if final else STREAM_FALSE_ALARM
        self._bar = _bar(chance / width)
        trusted = relevance > (_discovery_bar(relevance) if dependent else self._bar)
        trusted[held] |= relevance[held] > CLEAR
        #: Whether weak signal is spread over the features that are not proven one by one.
        self.diffuse, rows = False, scorer.dependence.independent_rows
        if scorer.dependence.places is None:
            self.diffuse = score_together(sample, relevance, np.flatnonzero(~trusted)) > _bar(chance)
            if final and rows < (width if dependent else FEW_ROWS) and relevance.max() < CLEAR + ERRORS:
                self.diffuse |= bool(relevance.max() > _bar(RELAXED_ALARM / width))
                self.diffuse |= score_together(sample, relevance, np.arange(width)) > _bar(RELAXED_ALARM)
        self.many_causes = self.diffuse or trusted.sum() > FEW_CAUSES + FEW_CAUSES_SHARE * width
        self._likely = HINT if dependent else CLEAR
        if self.many_causes:
            self._likely = LIKELY * min(rows / LIKELY_ROWS, 1)
        if self.diffuse:
            self._bar = min(self._bar, _diffuse_bar(relevance, sample))
        self.trusted = trusted | (relevance > self._bar)
        self._tolls = (~self.trusted * (log(width) + ERRORS)).tolist()

    def quotes(self, features: list[int]) -> list[float]:
        """Each feature's price in granules, in nats, before its gain's spread is known."""
        return [self.base + self._tolls[feature] for feature in features]

    def profit(self, before: Fit, after: Fit) -> float:
        """The fall in loss, less the price of the features that enter, plus that of those that leave."""
        entering = [feature for feature in after.features if feature not in before.features]
        price = sum(self.quotes(after.features)) - sum(self.quotes(before.features))
        profit = before.loss - after.loss - price
        if self.trusted[entering].all():
            return profit
        return profit - ERRORS * self._scorer.gain(before, after)[1]

    def are_silent(self, features: list[int]) -> bool:
        """Whether none goes with the label on its own. Dependent rows need only hint that one does."""
        if self._scorer.dependence.units:
            return bool((self.relevance[features] < HINT).all())
        return not self.trusted[features].any()

    def bars(self, features: list[int], unexplained: float) -> np.ndarray:
        """The score that each additive effect needs, with that share of the label unexplained."""
        worthwhile = (MIN_ADDITIVE_SHARE * self._scorer.sample.rows / unexplained) ** 0.5
        return np.maximum(np.where(self.trusted[features], 0, self._bar), max(self._likely, worthwhile))


def _bar(chance: float) -> float:
    return NormalDist().inv_cdf(1 - chance)


def _diffuse_bar(scores: np.ndarray, sample: Sample) -> float:
    silent = (np.bincount(levels).max() for levels in sample.levels[scores < USUAL_NOISE])
    noise_columns = 2 * sum(sample.rows - commonest >= FEWEST_TELLING for commonest in silent) + 1
    return _bar(min((FEW_NOISE_COLUMNS / noise_columns) ** 4, 0.5))


def _discovery_bar(scores: np.ndarray) -> float:
    """By Benjamini and Hochberg: the more features stand out, the less each needs to."""
    ranked = np.sort(scores[scores > 0])[::-1].tolist()
    bars = [_bar(FALSE_DISCOVERIES * count / len(scores)) for count in range(1, len(ranked) + 1)]
    return min([CLEAR, *(bar for score, bar in zip(ranked, bars, strict=True) if score > bar)])
