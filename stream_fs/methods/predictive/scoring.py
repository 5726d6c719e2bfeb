"""Subsets with their matching rules, and their losses on one sample."""

from collections.abc import Sequence
from functools import cached_property
from itertools import chain
from typing import Any, NamedTuple

import numpy as np

from stream_fs.compiled import in_threads
from stream_fs.methods.predictive.dependence import Dependence
from stream_fs.methods.predictive.granules import NAT, SURPRISE, predict, score
from stream_fs.methods.predictive.relevance import best_cut
from stream_fs.methods.predictive.sample import STEPS, Sample
from stream_fs.methods.predictive.voters import voters_of

#: The radii to choose from, in steps of the scale.
REACHES = (1, 3, 6, 11, 19, 30, 44)
FIRST_REACH = 19
#: This many steps at each end of the scale may be cut off, in place of a reach.
TAIL = 10
#: How many rows the estimate from the next wider granule may be worth.
BACK_OFFS = (0.5, 2.0, 6.0, 18.0)
FIRST_BACK_OFF = 6.0
# The bitmaps of this many terms stay in the processor's cache together.
_CHUNK = 24
# Pairs of rows to compare, below which starting threads takes longer than it saves.
_THREADED_PAIRS = 2 * 10**8


class Term(NamedTuple):
    """A feature with its matching rule. A lenient term lets a missing cell match any cell."""

    feature: int
    reach: int
    lenient: int = 0


#: The reach of a lenient term that matches every pair of rows. Only its additive effect counts.
ADDITIVE = 2**15
#: Adding it changes no granule.
NOTHING = Term(0, ADDITIVE, 1)


class Fit(NamedTuple):
    """A subset with its loss on each row, and their sum in nats."""

    terms: tuple[Term, ...]
    back_off: float
    losses: np.ndarray
    loss: float

    @property
    def features(self) -> list[int]:
        return [term.feature for term in self.terms]

    def granular(self) -> Fit:
        """Without the additive terms, which change no loss."""
        return self._replace(terms=tuple(term for term in self.terms if term.reach != ADDITIVE))

    def with_additive(self, features: Sequence[int]) -> Fit:
        return self._replace(terms=(*self.terms, *(Term(feature, ADDITIVE, 1) for feature in features)))


class Scorer:
    """Scores subsets of one sample, and tunes their matching rules."""

    def __init__(
        self, sample: Sample, dependence: Dependence, radius: float | None = None, threads: int = 1
    ) -> None:
        self.sample, self.dependence = sample, dependence
        self._voters = voters_of(sample, dependence)
        self.threads = threads
        self.reaches = REACHES if radius is None else (round(radius * STEPS),)
        self._numeric, self._gappy = sample.numeric.tolist(), sample.gappy.tolist()
        self._cuts: dict[int, list[int]] = {}

    @cached_property
    def empty(self) -> Fit:
        return self.fit((), FIRST_BACK_OFF)

    @property
    def is_plain(self) -> bool:
        """Whether the rows are all real and independent, and have no clock."""
        return not (self.dependence.units or self.dependence.clocks or self.sample.made_up)

    def term(self, feature: int, reach: int = FIRST_REACH, lenient: int = 0) -> Term:
        """The feature's term with that rule, as far as its type and the radius allow."""
        if reach == ADDITIVE:
            return Term(feature, ADDITIVE, 1)
        if reach not in self.reaches and (reach >= 0 or len(self.reaches) == 1):
            reach = FIRST_REACH if FIRST_REACH in self.reaches else self.reaches[0]
        return Term(feature, reach * self._numeric[feature], lenient * self._gappy[feature])

    def variants(self, term: Term, *, reach_only: bool = False) -> list[Term]:
        """The terms that are one change of rule away."""
        feature, reach, lenient = term
        found = []
        if self._numeric[feature] and len(self.reaches) > 1:
            reaches = (_beside(self.reaches, reach) if reach >= 0 else [FIRST_REACH]) + self._cut(feature)
            found += [Term(feature, other, lenient) for other in reaches if other != reach]
        if self._gappy[feature] and not (reach_only and found):
            found.append(Term(feature, reach, 1 - lenient))
        return found

    def _cut(self, feature: int) -> list[int]:
        """A cut, if the feature's signal lies in a tail. A reach that small would scatter all other rows."""
        if self.dependence.units:
            return []  # A tail may hold only a few spells or entities, and its best cut is then their luck.
        if feature not in self._cuts:
            cut = best_cut(self.sample.levels[feature], self.sample.bounds)
            self._cuts[feature] = [-cut] if cut and min(cut, STEPS - cut) <= TAIL else []
        return self._cuts[feature]

    def fit(self, terms: Sequence[Term], back_off: float) -> Fit:
        return self.extend(terms[:-1], terms[-1:] or [NOTHING], back_off)[0]

    def extend(
        self, base: Sequence[Term], extras: Sequence[Term], back_off: float | Sequence[float]
    ) -> list[Fit]:
        """The fit of `base` with each one of `extras`, under one back-off or one for each."""
        if not extras:
            return []
        sample, base = self.sample, tuple(base)
        back_offs = [back_off] * len(extras) if isinstance(back_off, float) else back_off
        losses, sums = np.empty((len(extras), sample.rows), np.int32), np.empty(len(extras))
        threads = self.threads if len(extras) * sample.rows**2 >= _THREADED_PAIRS else 1
        chunk = min(_CHUNK, -(-len(extras) // threads))

        table = sample.levels, sample.sizes, sample.bounds

        def fill(start: int) -> None:
            part = slice(start, start + chunk)
            terms = np.fromiter(chain(*base, *extras[part]), np.int64).reshape(-1, 3)
            weights = np.array(back_offs[part], np.float32)
            score(*table, *self._voters, terms, weights, SURPRISE, losses[part], sums[part])

        in_threads(fill, range(0, len(extras), chunk), threads)
        return [
            Fit(base if extra is NOTHING else (*base, extra), weight, row, summed)
            for extra, weight, row, summed in zip(extras, back_offs, losses, sums.tolist(), strict=True)
        ]

    def predictions(self, fit: Fit, bounds: np.ndarray, values: np.ndarray) -> np.ndarray:
        """What each row's granules expect of `values`, which go by run of rows and by column."""
        sample, terms = self.sample, np.array(fit.granular().terms, np.int64).reshape(-1, 3)
        return predict(sample.levels, sample.sizes, bounds, *self._voters[:3], terms, fit.back_off, values)

    def gain(self, before: Fit, after: Fit) -> tuple[float, float]:
        """The fall in loss from one fit to another, and its paired standard error, in nats."""
        return before.loss - after.loss, max(self.dependence.error(before.losses - after.losses) / NAT, 1e-3)

    def retune(self, fit: Fit, feature: int, also: Sequence[Term] = ()) -> tuple[Fit, list[Fit]]:
        """The fit with a better rule for one feature, which moves to the end of the terms.

        Also gives the fits with each of `also` in that feature's place, which cost little more.
        """
        place = fit.features.index(feature)
        base, variants = fit.terms[:place] + fit.terms[place + 1 :], self.variants(fit.terms[place])
        fit = Fit((*base, fit.terms[place]), *fit[1:])
        fits = self.extend(base, [*variants, *also], fit.back_off)
        return best([fit, *fits[: len(variants)]]), fits[len(variants) :]

    def settle(self, fit: Fit, feature: int) -> Fit:
        """Retunes one feature until its rule stops improving."""
        while (tuned := self.retune(fit, feature)[0]).loss < fit.loss:
            fit = tuned
        return tuned

    def resmooth(self, fit: Fit) -> Fit:
        """The fit with the next back-off up or down, if one is better."""
        others = _beside(BACK_OFFS, fit.back_off) if fit.terms else []
        return best([fit, *self.extend(fit.terms[:-1], fit.terms[-1:] * len(others), others)])

    def measure(self, features: Sequence[int]) -> float:
        """The mean loss of a subset under the best reach that its features share, and the best back-off."""
        rules = {tuple(self.term(feature, reach) for feature in features) for reach in self.reaches}
        fits = (
            self.extend(terms[:-1], (terms[-1:] or (NOTHING,)) * len(BACK_OFFS), BACK_OFFS) for terms in rules
        )
        return min(best(group).loss for group in fits) / self.sample.rows


def _beside(ladder: tuple[Any, ...], rung: float) -> list[Any]:
    place = ladder.index(rung)
    return [*ladder[max(place - 1, 0) : place], *ladder[place + 1 : place + 2]]


def best(fits: Sequence[Fit]) -> Fit:
    """The first of the fits with the lowest loss."""
    return min(fits, key=lambda fit: fit.loss)
