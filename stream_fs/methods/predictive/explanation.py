"""What an update says of a reduct: each feature's worth and stand-ins, and a report's ranking and curve."""

from dataclasses import replace
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from stream_fs.methods.predictive.leaks import leaks
from stream_fs.methods.predictive.prices import ERRORS
from stream_fs.methods.predictive.scoring import ADDITIVE, NOTHING, Fit, Term
from stream_fs.methods.predictive.search import RELATED, TWINS, Search
from stream_fs.methods.predictive.subsets import by_size
from stream_fs.methods.protocol import Explanation, shares
from stream_fs.text import listed

if TYPE_CHECKING:
    from stream_fs.table.table import Table

#: A stand-in wins back this share of the skill that dropping the feature costs, and loses no more than this.
STAND_IN_SHARE, STAND_IN_LOSS = 0.8, 0.02
#: A column that is less alike than this cannot win back so much of an additive effect.
STAND_IN_LIKENESS = 0.45
#: A feature that the others can nearly cover for is still worth this share of what it does alone.
ALONE = 0.1
_MOST_TRIED = 6


class _Role(NamedTuple):
    #: In nats.
    worth: float
    is_needed: bool
    stand_ins: list[int]


def explained(
    search: Search, fit: Fit, previous: Fit, why: str, table: Table, *, report: bool
) -> Explanation:
    sample, dependence = search.scorer.sample, search.scorer.dependence
    columns = sample.columns.tolist()

    def in_table(features: list[int]) -> tuple[int, ...]:
        return tuple(columns[feature] for feature in features)

    roles = {columns[term.feature]: _role(search, fit, term) for term in sorted(fit.terms)}
    fingerprint = listed([repr(table.names[column]) for column in in_table(sorted(dependence.fingerprint))])
    entities = (
        f"rows that are alike in {fingerprint} count as one entity; to say whose each row is, set group"
    )
    nothing = f"in {sample.rows:,} rows, no feature or small group that was tried did better than chance"
    explanation = Explanation(
        measure={"log_loss": search.scorer.measure(fit.features)},
        importance=shares({column: role.worth for column, role in roles.items()}),
        why=why if fit.terms else nothing,
        stand_ins={column: in_table(role.stand_ins) for column, role in roles.items() if role.stand_ins},
        leaks=in_table(leaks(search, fit)),
        probes=sample.rows if sample.rows < table.labelled else None,
        skill=search.additive.skill(fit, previous),
        clocks=in_table([feature for feature in dependence.clocks if feature not in fit.features]),
        notes=(entities,) if dependence.fingerprint else (),
    )
    if not report:
        return explanation
    curve = [(sorted(subset.features), search.additive.share(subset)) for subset in by_size(search, fit)]
    return replace(
        explanation,
        ranking=[(columns[feature], score) for feature, score in _ranking(search, fit, curve)],
        curve=[(in_table(features), skill) for features, skill in curve],
        firm=tuple(column for column, role in roles.items() if role.is_needed and not role.stand_ins),
    )


def _role(search: Search, fit: Fit, term: Term) -> _Role:
    scorer, additive = search.scorer, term.reach == ADDITIVE
    likeness = search.likeness.to(term.feature)
    alike = np.argsort(np.negative(likeness), kind="stable")[:_MOST_TRIED].tolist()
    relatives = [feature for feature in alike if likeness[feature] > RELATED and feature not in fit.features]
    base, swaps = (
        tuple(other for other in fit.terms if other != term),
        [scorer.term(f, *term[1:]) for f in relatives],
    )
    if additive:
        without, *swapped = (
            fit._replace(terms=terms) for terms in [base, *((*base, swap) for swap in swaps)]
        )
        skill = search.additive.skill(fit, without)
        cost, error = np.array([skill.features - skill.previous, skill.error]) * scorer.empty.loss
        least = STAND_IN_LIKENESS if cost > error else TWINS
        swapped = [other for other in swapped if likeness[other.features[-1]] >= least]
    else:
        without, *swapped = scorer.extend(base, [NOTHING, *swaps], fit.back_off)
        cost, error = scorer.gain(without, fit)
        ceiling = fit.loss + (1 - STAND_IN_SHARE) * max(cost, 0) + search.prices.base
        swapped = [other for other in swapped if other.loss <= ceiling]
    alone = (
        scorer.empty.loss - scorer.fit([scorer.term(term.feature) if additive else term], fit.back_off).loss
    )
    able = [
        other for other in swapped if _replaces(search, other, fit, without, likeness[other.features[-1]])
    ]
    stand_ins = [other.features[-1] for other in sorted(able, key=search.additive.share, reverse=True)]
    return _Role(max(cost, ALONE * alone / len(fit.terms), 1e-3), cost > ERRORS * error, stand_ins)


def _replaces(search: Search, swapped: Fit, fit: Fit, without: Fit, likeness: float) -> bool:
    """Where the feature adds no skill that could be won back, only a twin can be said to replace it."""
    skill, share = search.additive.skill(swapped, fit), search.additive.share
    lost, at_stake = skill.previous - skill.features, skill.previous - share(without)
    if likeness >= TWINS:
        return lost <= STAND_IN_LOSS + skill.error
    return at_stake > skill.error and lost <= min(
        (1 - STAND_IN_SHARE) * at_stake, STAND_IN_LOSS + skill.error
    )


def _ranking(search: Search, fit: Fit, curve: list[tuple[list[int], float]]) -> list[tuple[int, float]]:
    """The reduct's features score 1, plus the skill that is still missing when each joins the curve for good.

    The other columns score below 1, by how clearly each goes with the label alone.
    """
    scores: dict[int, float] = {}
    staying, missing = set(fit.features), 0.0
    for features, skill in reversed([([], 0.0), *curve[:-1]] if curve else []):
        missing = max(missing, curve[-1][1] - skill)
        scores |= dict.fromkeys(sorted(staying - {*features}, reverse=True), 1 + missing)
        staying &= {*features}
    relevance, passed_over = search.prices.relevance, {*scores, *search.scorer.dependence.clocks}
    others = [
        feature for feature in np.argsort(-relevance, kind="stable").tolist() if feature not in passed_over
    ]
    clearly = relevance.clip(0) / (1 + relevance.clip(0))
    ranking = [*reversed(scores.items()), *((feature, clearly[feature]) for feature in others)]
    return [(feature, round(float(score), 4)) for feature, score in ranking]
