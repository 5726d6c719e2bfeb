"""Features too weak for granules, which each one thins: they count by their additive effect instead."""

from functools import cached_property

import numpy as np

from stream_fs.messages.updates import Skill
from stream_fs.methods.predictive.contrasts import pairings
from stream_fs.methods.predictive.curves import curves
from stream_fs.methods.predictive.dependence import FOLDS
from stream_fs.methods.predictive.relevance import relevance
from stream_fs.methods.predictive.residuals import Residuals
from stream_fs.methods.predictive.scoring import Fit, Scorer

#: Each curve's effect is drawn towards none, as if by this many rows that show none.
RIDGE = 5.0


class Additive:
    """`targets` go by the sample's rows."""

    def __init__(self, scorer: Scorer, targets: np.ndarray) -> None:
        self._scorer, self._targets = scorer, targets
        self._pairings = pairings(scorer.sample, scorer.dependence)
        sample = scorer.sample
        self._class_means = np.add.reduceat(targets, sample.bounds[:-1]) / np.diff(sample.bounds)[:, None]
        self._left: dict[tuple[object, ...], np.ndarray] = {}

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

    def unexplained_share(self, fit: Fit) -> float:
        return max(float(np.square(self._unexplained(fit)).sum()) / self._total, 1e-9)

    def skill(self, fit: Fit, previous: Fit) -> Skill:
        after, before = self._errors(fit), self._errors(previous)
        shares = 1 - after.sum() / self._total, 1 - before.sum() / self._total
        # Processors add up products in different orders, which must not show.
        return Skill(
            *(
                round(float(share), 4) + 0.0
                for share in (*shares, self._scorer.dependence.error(before - after) / self._total)
            )
        )

    @cached_property
    def _total(self) -> float:
        return float(self._errors(self._scorer.empty).sum()) or 1.0

    def _errors(self, fit: Fit) -> np.ndarray:
        """Each row's squared error, by its granules and then by the curves fitted to the other folds."""
        left, folds = self._unexplained(fit), self._scorer.dependence.folds
        values, _ = curves(self._scorer.sample, sorted(fit.features))
        values -= values.mean(axis=0)
        members = [np.flatnonzero(folds == fold) for fold in range(FOLDS)]
        parts = [values[rows] for rows in members]
        grams = np.array([part.T @ part for part in parts])
        moments = np.array([part.T @ left[rows] for part, rows in zip(parts, members, strict=True)])
        others = grams.sum(axis=0) - grams + RIDGE * np.eye(values.shape[1])
        effects, errors = np.linalg.solve(others, moments.sum(axis=0) - moments), np.empty(len(left))
        for part, rows, effect in zip(parts, members, effects, strict=True):
            errors[rows] = ((left[rows] - part @ effect) ** 2).sum(axis=1)
        return errors

    def _unexplained(self, fit: Fit) -> np.ndarray:
        key = fit.granular().terms, fit.back_off
        if key not in self._left:
            self._left[key] = self._targets - self._scorer.predictions(fit, self._class_means)
        return self._left[key]
