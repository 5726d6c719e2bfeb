"""The best subset found at each size, up to a reduct's own."""

from collections.abc import Iterator
from itertools import islice

import numpy as np

from stream_fs.methods.predictive.scoring import ADDITIVE, Fit, best
from stream_fs.methods.predictive.search import TWINS, Search

#: Up to this size a feature may join the granules. Past it they are too thin, and it counts additively.
GRANULAR_SIZES = 12
#: This many of the strongest columns may serve in a small subset, although the reduct can do without them.
OUTSIDERS = 3


def by_size(search: Search, fit: Fit) -> Iterator[Fit]:
    """From one feature, or the kept ones. Each is a step on from the last, unless another has more skill."""
    scorer, size = search.scorer, len(fit.terms)
    current = scorer.fit([term for term in fit.terms if term.feature in search.wishes.keep], fit.back_off)
    if 0 < len(current.terms) < size:
        yield current
    rules = {feature: scorer.term(feature) for feature in [*fit.features, *_outsiders(search, fit)]}
    rules |= {term.feature: term for term in fit.terms if term.reach != ADDITIVE}
    # Features that matter only together are missed on the way up, and kept on the way down.
    descent = _descent(search, fit)
    while len(current.terms) < min(size - 1, GRANULAR_SIZES):
        free = [feature for feature in rules if feature not in current.features]
        granular = best(scorer.extend(current.terms, [rules[feature] for feature in free], fit.back_off))
        additive = current.with_additive([free[search.additive.residuals(current).scores(free).argmax()]])
        rivals = [other for other in descent if len(other.terms) == len(granular.terms)]
        yield (current := max([*rivals, granular, additive], key=search.additive.share))
    rest = [feature for feature in fit.features if feature not in current.features]
    yield from islice(additions(search, current, rest), max(size - 1 - len(current.terms), 0))
    if size:
        yield fit


def additions(search: Search, fit: Fit, features: list[int]) -> Iterator[Fit]:
    """The fit with one more of the features each time, by how clearly each adds to those before."""
    residuals, free = search.additive.residuals(fit), [*features]
    while free:
        residuals.explain_by(winner := [free.pop(residuals.scores(free).argmax())])
        yield (fit := fit.with_additive(winner))


def _descent(search: Search, fit: Fit) -> list[Fit]:
    fits = [fit.granular()]
    while len(free := [term for term in fits[-1].terms if term.feature not in search.wishes.keep]) > 1:
        smaller = ([term for term in fits[-1].terms if term != leaving] for leaving in free)
        fits.append(best([search.scorer.fit(terms, fit.back_off) for terms in smaller]))
    return fits


def _outsiders(search: Search, fit: Fit) -> list[int]:
    if search.wishes.costs is not None:
        return []  # They may have been left out for their cost.
    strongest = np.argsort(-search.prices.relevance, kind="stable")[:OUTSIDERS].tolist()
    trusted = [feature for feature in strongest if search.prices.trusted[feature]]
    return search.likeness.unlike(trusted, fit.features, TWINS)
