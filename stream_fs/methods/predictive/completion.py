"""A whole reduct: the features of its granules, and then those that go with what they leave unexplained."""

from collections.abc import Sequence
from itertools import islice

import numpy as np

from stream_fs.methods.predictive.prices import CLEAR
from stream_fs.methods.predictive.scoring import Fit
from stream_fs.methods.predictive.search import TWINS, Search
from stream_fs.methods.predictive.subsets import additions, by_size

#: After the first step, only this many of the features stay in the race, and only those this near their bar.
SHORTLIST, NEARLY = 24, 1.0
#: A cheaper subset predicts about as well if it keeps this share of the skill, give or take its error.
ABOUT_AS_WELL = 0.98


def fresh(search: Search) -> Fit:
    """Sought from nothing but the kept features."""
    fit = _sought(search, range(search.width))
    if search.wishes.costs is not None:
        fit = _cheapest(search, fit, search.wishes.costs)
    if (most := search.wishes.most_features) and len(fit.terms) > most:
        return next(subset for subset in by_size(search, fit) if len(subset.terms) >= most)
    return fit


def pruned(search: Search, fit: Fit) -> Fit:
    """Those of the features that a search would still keep."""
    return _finished(search, search.prune(fit.granular()), fit.features, search.wishes.tolerance / 2)


def retuned(search: Search, fit: Fit) -> Fit:
    """The same features, under rules that suit this sample."""
    tuned = fit.granular()
    for feature in tuned.features:
        tuned = search.scorer.retune(tuned, feature)[0]
    additive = [feature for feature in fit.features if feature not in tuned.features]
    return search.scorer.resmooth(tuned).with_additive(additive)


def _sought(search: Search, candidates: Sequence[int]) -> Fit:
    return _finished(search, search.grow(candidates), candidates, search.wishes.tolerance)


def _cheapest(search: Search, best: Fit, costs: np.ndarray) -> Fit:
    """Searches again without each feature, the dearest first, among the others and cheaper columns."""
    fit, tried = best, {*search.wishes.keep}
    while dear := [
        feature for feature in fit.features if feature not in tried and costs[feature] > costs.min()
    ]:
        tried.add(leaving := max(dear, key=costs.__getitem__))
        other = _sought(
            search, sorted({*fit.features, *np.flatnonzero(costs < costs[leaving]).tolist()} - {leaving})
        )
        skill = search.additive.skill(other, best)
        is_as_good = skill.features + skill.error >= ABOUT_AS_WELL * skill.previous
        fit = other if is_as_good and costs[other.features].sum() < costs[fit.features].sum() else fit
    return fit


def _finished(search: Search, fit: Fit, candidates: Sequence[int], tolerance: float) -> Fit:
    if tolerance:
        return search.trim(fit, tolerance)
    while (longer := _with_curves(search, fit, candidates)) is not fit:
        # Those that dropped out of the race may have come up since, if it ran long.
        fit, ran_long = longer, len(longer.terms) - len(fit.terms) > SHORTLIST // 3
        if not ran_long:
            break
    return _filled(search, _with_codes(search, fit, candidates), candidates)


def _filled(search: Search, fit: Fit, candidates: Sequence[int]) -> Fit:
    """Where causes are many, room that the user has granted goes to trusted features, needed or not."""
    wishes, prices = search.wishes, search.prices
    if wishes.most_features is None or wishes.costs is not None or not prices.many_causes:
        return fit
    free: list[int] = []
    for feature in candidates:
        if prices.trusted[feature] and search.likeness.unlike([feature], fit.features + free, TWINS):
            free.append(feature)
    if not free or search.room(fit) <= 0:
        return fit
    return [fit, *islice(additions(search, fit, free), search.room(fit))][-1]


def _with_curves(search: Search, fit: Fit, candidates: Sequence[int]) -> Fit:
    residuals = None
    while free := search.likeness.unlike(candidates, fit.features, TWINS):
        residuals = residuals or search.additive.residuals(fit)
        scores = residuals.scores(free)
        margins = scores - search.prices.bars(free, search.additive.unexplained_share(fit))
        if margins.max() <= 0:
            break
        winner = free[np.where(margins > 0, scores, -np.inf).argmax()]
        residuals.explain_by([winner])
        fit = fit.with_additive([winner])
        leading = np.argsort(-margins, kind="stable")[:SHORTLIST]
        candidates = [free[place] for place in leading if margins[place] > -NEARLY]
    return fit


def _with_codes(search: Search, fit: Fit, candidates: Sequence[int]) -> Fit:
    candidates = [feature for feature in candidates if search.additive.codes(feature) is not None]
    while free := search.likeness.unlike(candidates, fit.features, TWINS):
        scores = search.additive.agreements(fit, free)
        margins = scores - np.maximum(search.prices.bars(free, search.additive.unexplained_share(fit)), CLEAR)
        if margins.max() <= 0:
            break
        fit = fit.with_additive([free[margins.argmax()]])
        candidates = [feature for feature, margin in zip(free, margins, strict=True) if margin > -NEARLY]
    return fit
