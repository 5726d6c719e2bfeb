"""How much loss a feature must remove to earn its place, given what else is known about it.

The best of many noise features always removes a little, so a feature pays a toll unless it is
trusted: it goes with the label on its own, beyond what chance explains.
"""

from math import log
from statistics import NormalDist

import numpy as np

from stream_fs.methods.predictive.relevance import relevance
from stream_fs.methods.predictive.sample import Sample
from stream_fs.methods.predictive.scoring import Fit, gain

#: Every feature must remove this share of the label's entropy.
MIN_SHARE = 0.002
#: The chance that any noise feature of a table is taken for proven.
FALSE_ALARM = 0.001
#: With more proven features than this, the label has more causes than granules can resolve.
FEW_CAUSES = 7
#: Below this many rows, a one-off selection may accept this chance of a false alarm instead.
FEW_ROWS, RELAXED_ALARM = 250, 0.05


class Prices:
    """Features that are `held` need less proof, as does a `final` selection, which cannot wait for rows."""

    def __init__(self, sample: Sample, entropy: float, held: list[int], *, final: bool) -> None:
        width = len(sample.columns)
        self.relevance = relevance(sample)
        # A stream looks many times, and can afford to wait.
        chance = FALSE_ALARM if final else FALSE_ALARM / 5
        self._sample, self._few_rows = sample, final and sample.rows < FEW_ROWS
        self._proven = self.relevance > _bar(chance / width)
        self._proven[held] |= self.relevance[held] > 3
        if self._few_rows and not self._proven.any():
            strongest = self.relevance.argmax()
            self._proven[strongest] = self.relevance[strongest] > _bar(RELAXED_ALARM / width)
        self.base = MIN_SHARE * entropy + 0.5
        unproven = np.flatnonzero(~self._proven)
        self._set(_beyond_chance_together(sample, self.relevance, unproven, chance * (2 if final else 0.5)))

    def relax(self) -> bool:
        """Takes any sign of signal for diffuse, in a table too small to show more. Says whether it did."""
        if self.diffuse or not self._few_rows or self.relevance.max() >= 5:
            return False
        features = np.arange(len(self.relevance))
        if self._proven.any() or _beyond_chance_together(
            self._sample, self.relevance, features, RELAXED_ALARM
        ):
            self._set(diffuse=True)
        return self.diffuse

    def _set(self, diffuse: bool) -> None:
        width = len(self.relevance)
        #: Whether weak signal is spread over the features that are not proven one by one.
        self.diffuse = diffuse
        self.many_causes = diffuse or self._proven.sum() > FEW_CAUSES + 0.03 * width
        trusted = self._proven | (diffuse & (self.relevance > 1))
        self._trusted = trusted.tolist()
        self._tolls = (~trusted * (1.0 if diffuse else log(width) + 2)).tolist()
        self._credits = (self.many_causes * trusted * self.relevance.clip(0, 3) / 3).tolist()

    def quotes(self, features: list[int], fit: Fit) -> list[float]:
        """Each feature's price in a subset like `fit`, in nats, before its gain's spread is known."""
        allowance = _allowance(fit) if features else 0.0
        return [self.base + self._tolls[feature] - self._credits[feature] * allowance for feature in features]

    def profit(self, before: Fit, after: Fit) -> float:
        """The fall in loss, less the price of the features that enter, plus that of those that leave."""
        old, new = before.features, after.features
        entering = [feature for feature in new if feature not in old]
        profit = before.loss - after.loss - sum(self.quotes(entering, after))
        profit += sum(self.quotes([feature for feature in old if feature not in new], before))
        if self.diffuse or all(self._trusted[feature] for feature in entering):
            return profit
        return profit - 2 * gain(before, after)[1]


def _bar(chance: float) -> float:
    return NormalDist().inv_cdf(1 - chance)


def _allowance(fit: Fit) -> float:
    """The harm that a trusted feature may do where causes are many.

    Each feature thins the granules, so they undervalue weak ones from which other models still gain.
    The allowance is on the scale of the loss's own noise, and runs out at seven features, or later if
    much of the label is still unexplained.
    """
    room = 7 + 17 * fit.loss / len(fit.losses)
    return 2.5 * fit.loss**0.5 * max(1 - len(fit.terms) / room, 0)


def _beyond_chance_together(sample: Sample, scores: np.ndarray, features: np.ndarray, chance: float) -> bool:
    """Whether the features' squared scores add up to more than noise would give."""
    # The mean and variance of a noise feature's clipped square; a number takes the best of more tests.
    numeric = sample.numeric[features]
    mean, variance = np.where(numeric, 0.85, 0.53).sum(), np.where(numeric, 1.9, 1.25).sum()
    observed = (scores[features].clip(0, 3) ** 2).sum()

    def beyond_chance(variance: float) -> bool:
        spread = variance / (9 * mean**2)
        return bool((observed / mean) ** (1 / 3) - 1 + spread > _bar(chance) * spread**0.5)

    if len(features) < 2 or not beyond_chance(variance):
        return False
    # Correlated features are lucky together. The products are whole numbers, so they add up exactly.
    levels = sample.levels[features[:128], :: sample.rows // 512 + 1].astype(np.float64)
    rows, sums = levels.shape[1], levels.sum(axis=1)
    squares = (levels @ levels.T * rows - np.outer(sums, sums)) ** 2
    scales = np.maximum(squares.diagonal(), 1) ** 0.5
    overlap = (squares / np.outer(scales, scales)).sum() / len(levels) - (len(levels) - 1) / rows
    return beyond_chance(variance * max(overlap, 1))
