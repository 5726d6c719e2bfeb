"""What a check reads from a settled reduct, far more cheaply than a search would."""

from functools import partial
from math import log

import numpy as np

from stream_fs.methods.predictive.prices import ERRORS
from stream_fs.methods.predictive.scoring import ADDITIVE, Fit, Term
from stream_fs.methods.predictive.search import FINALISTS, Search

#: Standard errors that chance all but never gives, however often a stream looks.
CERTAIN = 4.5
#: An additive effect with this score gains about three standard errors on held-out rows.
ADDITIVE_GAIN = 6.5


def need(search: Search, fit: Fit, term: Term) -> float:
    """How clearly the feature matters, alone or beside the others, in standard deviations of chance."""
    alone = float(search.prices.relevance[term.feature])
    if alone > 2 * CERTAIN:
        return alone
    others = tuple(other for other in fit.terms if other != term)
    if term.reach == ADDITIVE:
        if alone > ERRORS:
            return alone
        return max(alone, search.additive.residuals(fit._replace(terms=others)).scores([term.feature]).item())
    fall, error = search.scorer.gain(search.scorer.fit(others, fit.back_off), fit)
    return max(alone, fall / error)


def can_gain(search: Search, fit: Fit) -> bool:
    """Whether one more feature, or a small group, certainly helps."""
    if search.room(fit) <= 0:
        return False

    def is_gain(grown: Fit | None, errors: float = CERTAIN) -> bool:
        fall, error = search.scorer.gain(fit, grown or fit)
        return fall > errors * error + 2 * search.prices.base + log(search.width) + ERRORS

    # Tuning costs more than trying all features, so it waits for a gain that is halfway to certain.
    is_hopeful, granular = partial(is_gain, errors=CERTAIN / 2), fit.granular()
    hopeful = list(filter(is_hopeful, search.rank(granular, range(search.width))[:FINALISTS]))
    if is_gain(search.add_one(granular, hopeful)) or is_gain(
        search.add_group(granular, range(search.width), is_hopeful)
    ):
        return True
    strong = sorted({*np.flatnonzero(search.prices.relevance > CERTAIN).tolist()} - {*fit.features})
    return bool(strong) and search.additive.residuals(fit).scores(strong).max() > ADDITIVE_GAIN
