"""When a held reduct gives way: to one that is better on held-out rows.

A check looks for a cause to search again. The result must then beat the held reduct by a margin,
which is wider the less there is to suggest that anything has changed.
"""

from enum import Enum

import numpy as np

from stream_fs.methods.predictive import completion
from stream_fs.methods.predictive.history import History
from stream_fs.methods.predictive.scoring import Fit
from stream_fs.methods.predictive.search import Search
from stream_fs.methods.predictive.signs import CERTAIN, can_gain, need

#: A held feature keeps its place against one this alike, unless that one is certainly better.
SUBSTITUTE = 0.7


class Cause(Enum):
    """Why a reduct changes: the margin in standard errors, and an update's words."""

    FIRST = 0, "a first selection was made from {rows} labelled rows"
    REPORT = 0, "the selection was made anew from {rows} labelled rows"
    COLUMNS = 0, "the columns that can be chosen have changed"
    FADED = 0, "not every feature still says something about the label"
    GROWTH = 1, "there are now {rows} labelled rows to learn from"
    DRIFT = 2, "newer rows follow another pattern than older ones"
    GAIN = 3, "another choice now predicts clearly better"
    FAINT = 0, "a faint effect, which takes many rows to show, has come or gone"

    def __init__(self, margin: int, words: str) -> None:
        self.margin, self.words = margin, words


# What was chosen from fewer rows, or other columns, has no claim to stay unless it is proven again.
_UNSETTLED = (Cause.REPORT, Cause.COLUMNS, Cause.GROWTH)


def check(search: Search, held: Fit, history: History) -> Cause | None:
    """Looks over a settled reduct, and brings `history` up to date."""
    sample, faded = search.scorer.sample, False
    if history.relevance_has_moved(sample, search.prices.relevance):
        return Cause.DRIFT
    for term in held.terms:
        if term.feature not in search.wishes.keep:
            score = need(search, held, term)
            record = history.note(int(sample.columns[term.feature]), score)
            if record.has_collapsed(score):
                return Cause.DRIFT
            faded |= record.has_faded()
    return Cause.GAIN if can_gain(search, held) else Cause.FADED if faded else None


def reselect(search: Search, held: Fit, cause: Cause) -> Fit:
    searches = cause is not Cause.FADED
    challenger = _with_held_substitutes(search, completion.fresh(search), held) if searches else None
    if challenger and (cause is Cause.FIRST or set(challenger.features) == set(held.features)):
        return challenger
    tuned = completion.retuned(search, held)
    pruned = completion.pruned(search, tuned)
    leaving = [feature for feature in held.features if feature not in pruned.features]
    # Features that no longer go with the label need only be no help. Others must be a clear burden.
    silent = not searches or search.prices.are_silent(leaving)
    rivals = [(held, 0), (tuned, 0)] if silent else [(tuned, 1)]
    drops = not leaving or cause in _UNSETTLED or any(_beats(search, pruned, *rival) for rival in rivals)
    held = pruned if drops else tuned
    return challenger if challenger and _beats(search, challenger, held, cause.margin) else held


def _beats(search: Search, fit: Fit, other: Fit, errors: float) -> bool:
    """The tolerance counts in favour of the smaller reduct."""
    skill, smaller = search.additive.skill(fit, other), np.sign(len(other.terms) - len(fit.terms))
    allowance = smaller * search.wishes.tolerance * max(skill.features, skill.previous)
    return bool(skill.features - skill.previous + allowance >= errors * skill.error)


def _with_held_substitutes(search: Search, challenger: Fit, held: Fit) -> Fit:
    for term in challenger.terms:
        leaving = [feature for feature in held.features if feature not in challenger.features]
        substitute, likeness = search.likeness.closest(term.feature, leaving)
        is_dearer = (
            search.wishes.costs is not None
            and search.wishes.costs[substitute] > search.wishes.costs[term.feature]
        )
        if (
            term.feature not in (*held.features, *search.wishes.keep)
            and likeness >= SUBSTITUTE
            and not is_dearer
        ):
            terms = [other for other in challenger.terms if other.feature != term.feature]
            terms.append(search.scorer.term(substitute, *term[1:]))
            swapped = search.scorer.fit(terms, challenger.back_off)
            challenger = challenger if _beats(search, challenger, swapped, CERTAIN) else swapped
    return challenger
