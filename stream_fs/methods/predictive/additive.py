"""Features too weak for granules, which each one thins: they count by their additive effect instead."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from stream_fs.messages.updates import Skill
from stream_fs.methods.predictive.codes import agreement, codes_of, less_effects
from stream_fs.methods.predictive.contrasts import pairings
from stream_fs.methods.predictive.curves import curves, held_out_residuals, targets
from stream_fs.methods.predictive.prices import CLEAR
from stream_fs.methods.predictive.relevance import relevance
from stream_fs.methods.predictive.residuals import Residuals
from stream_fs.methods.predictive.scoring import Fit, Scorer

# The residuals of this many fits are kept.
_REMEMBERED = 16
#: A numeric label's mean in a granule is that of the runs in which its rows lie. They narrow at the tails.
RUNS = np.array([0, 0.005, 0.015, 0.03, *np.linspace(0.05, 0.95, 16), 0.97, 0.985, 0.995, 1])


class Additive:
    """`quantities` are the sample's labels, if they are numeric."""

    def __init__(self, scorer: Scorer, quantities: np.ndarray | None) -> None:
        sample = scorer.sample
        self._scorer, self._targets = scorer, targets(sample, quantities)
        self._pairings = pairings(sample, scorer.dependence)
        self._bounds = (
            sample.bounds if quantities is None else np.unique((RUNS * sample.rows).astype(np.int64))
        )
        self._means = np.add.reduceat(self._targets, self._bounds[:-1]) / np.diff(self._bounds)[:, None]
        self._by_granules: dict[tuple[object, ...], np.ndarray] = {}
        self._by_all: dict[tuple[object, ...], np.ndarray] = {}
        # Folds part either times or entities. Where both matter, a value's luck would cross them.
        parted = len(scorer.dependence.units) < 2
        self._has_steps = parted and quantities is not None
        uncoded = scorer.dependence.blurred if parted else range(len(sample.columns))
        self._codes: dict[int, np.ndarray | None] = dict.fromkeys(uncoded)

    def codes(self, feature: int) -> np.ndarray | None:
        if feature not in self._codes:
            sample = self._scorer.sample
            self._codes[feature] = codes_of(sample.grid[:, sample.columns[feature]])
        return self._codes[feature]

    def relevance(self) -> np.ndarray:
        """How clearly each feature goes with the label on its own, in standard deviations of chance."""
        scores = relevance(self._scorer.sample)
        if self._scorer.dependence.units and (hopeful := np.flatnonzero(scores > 0).tolist()):
            cautious = Residuals(self._scorer.sample, self._pairings, self._targets).scores(hopeful)
            scores[hopeful] = np.minimum(scores[hopeful], cautious)
        return scores

    def residuals(self, fit: Fit) -> Residuals:
        return Residuals(self._scorer.sample, self._pairings, self._unexplained(fit), fit.features)

    def confirmation(self, before: Fit, after: Fit) -> float:
        """How clearly the second fit's granules predict the contrasts better, in standard errors."""
        scores = []
        for pairing in self._pairings:
            first, second = (pairing.contrasts(self._unexplained(fit)) for fit in (before, after))
            falls = ((first**2 - second**2) * pairing.weights(first) ** 2).sum(axis=1)
            scores.append(
                max(falls[view].sum() / (np.linalg.norm(falls[view]) or 1) for view in pairing.views)
            )
        return round(float(min(scores)), 4)

    def agreements(self, fit: Fit, features: Sequence[int]) -> np.ndarray:
        """For features with many values: how clearly the rows of each value agree in what the fit leaves."""
        folds, left = self._scorer.dependence.folds, self._left(fit)
        found = map(self.codes, features)
        return np.array(
            [-np.inf if codes is None else agreement(codes, left, folds).score for codes in found]
        )

    def unexplained_share(self, fit: Fit) -> float:
        return max(float(np.square(self._unexplained(fit)).sum()) / self._total, 1e-9)

    def skill(self, fit: Fit, previous: Fit) -> Skill:
        falls = (np.square(self._left(previous)) - np.square(self._left(fit))).sum(axis=1)
        error = self._scorer.dependence.error(falls) / self._total
        return Skill(self.share(fit), self.share(previous), round(error, 4))

    def share(self, fit: Fit) -> float:
        """Of the label's squared error, that the fit removes on held-out rows."""
        # Processors add up products in different orders, which must not show.
        return round(1 - float(np.square(self._left(fit)).sum()) / self._total, 4) + 0.0

    @cached_property
    def _total(self) -> float:
        return float(np.square(self._unexplained(self._scorer.empty)).sum()) or 1.0

    def _left(self, fit: Fit) -> np.ndarray:
        """By row and target: what is left after the granules, and the effects that the other folds show."""
        key = frozenset(fit.terms), fit.back_off
        if key not in self._by_all:
            features, folds = sorted(fit.features), self._scorer.dependence.folds
            left = held_out_residuals(curves(self._scorer.sample, features)[0], self._unexplained(fit), folds)
            left = less_effects(map(self.codes, features), left, folds)
            if len(self._by_all) >= _REMEMBERED:
                del self._by_all[next(iter(self._by_all))]
            self._by_all[key] = left
        return self._by_all[key]

    def _unexplained(self, fit: Fit) -> np.ndarray:
        key = frozenset(fit.granular().terms), fit.back_off
        if key not in self._by_granules:
            left = self._targets - self._scorer.predictions(fit, self._bounds, self._means)
            # Radii are tuned on classes, and so may blur a sharp step in a quantity.
            for feature in sorted(fit.granular().features) if self._has_steps else ():
                levels, folds = (
                    self._scorer.sample.levels[feature].astype(np.int64),
                    self._scorer.dependence.folds,
                )
                if agreement(levels, left, folds).score > CLEAR:
                    left = less_effects([levels], left, folds)
            self._by_granules[key] = left
        return self._by_granules[key]
