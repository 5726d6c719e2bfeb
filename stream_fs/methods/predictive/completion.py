"""A whole reduct: the features of its granules, and then those that go with what they leave unexplained."""

from collections.abc import Iterable

import numpy as np

from stream_fs.methods.predictive.scoring import Fit
from stream_fs.methods.predictive.search import TWINS, Search

#: After the first step, only this many of the features stay in the race, and only those this near their bar.
SHORTLIST, NEARLY = 24, 1.0


def fresh(search: Search) -> Fit:
    """Sought from nothing but the kept features."""
    return _finished(search, search.grow(), range(search.width), search.tolerance)


def pruned(search: Search, fit: Fit) -> Fit:
    """Those of the features that a search would still keep."""
    return _finished(search, search.prune(fit.granular()), fit.features, search.tolerance / 2)


def retuned(search: Search, fit: Fit) -> Fit:
    """The same features, under rules that suit this sample."""
    tuned = fit.granular()
    for feature in tuned.features:
        tuned = search.scorer.retune(tuned, feature)[0]
    additive = [feature for feature in fit.features if feature not in tuned.features]
    return search.scorer.resmooth(tuned).with_additive(additive)


def _finished(search: Search, fit: Fit, candidates: Iterable[int], tolerance: float) -> Fit:
    if tolerance:
        return search.trim(fit, tolerance)
    residuals, unexplained = None, search.additive.unexplained_share(fit)
    while free := [feature for feature in candidates if _is_new(search, fit, feature)]:
        residuals = residuals or search.additive.residuals(fit)
        scores = residuals.scores(free)
        margins = scores - search.prices.bars(free, unexplained)
        if margins.max() <= 0:
            break
        winner = free[np.where(margins > 0, scores, -np.inf).argmax()]
        residuals.explain_by([winner])
        fit = fit.with_additive([winner])
        leading = np.argsort(-margins, kind="stable")[:SHORTLIST]
        candidates = [free[place] for place in leading if margins[place] > -NEARLY]
    return fit


def _is_new(search: Search, fit: Fit, feature: int) -> bool:
    chosen = fit.features
    return feature not in chosen and search.likeness.closest(feature, chosen)[1] < TWINS
