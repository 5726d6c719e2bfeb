"""What an update says of a reduct: each feature's importance, its stand-ins, and possible leaks."""

from math import log
from typing import TYPE_CHECKING

import numpy as np

from stream_fs.methods.predictive.granules import NAT
from stream_fs.methods.predictive.scoring import ADDITIVE, BACK_OFFS, NOTHING, REACHES, Fit
from stream_fs.methods.predictive.search import RELATED, TWINS, Search
from stream_fs.methods.protocol import Explanation, shares
from stream_fs.text import listed

if TYPE_CHECKING:
    from stream_fs.table.table import Table

#: A stand-in wins back this share of the loss that dropping the feature costs.
STAND_IN_SHARE = 0.8
#: A leak, alone, makes at most this share of the errors of always guessing the commonest label.
LEAK_ERRORS = 0.06
_MOST_TRIED = 6


def explained(search: Search, fit: Fit, previous: Fit, why: str, table: Table) -> Explanation:
    sample, dependence = search.scorer.sample, search.scorer.dependence
    columns = sample.columns.tolist()
    importance, stand_ins = _importance_and_stand_ins(search, fit)
    fingerprint = listed([repr(table.names[columns[feature]]) for feature in sorted(dependence.fingerprint)])
    entities = (
        f"rows that are alike in {fingerprint} count as one entity; to say whose each row is, set group"
    )
    return Explanation(
        measure={"log_loss": search.scorer.measure(fit.features)},
        importance={columns[feature]: share for feature, share in importance.items()},
        why=why if fit.terms else f"no feature predicts the label better than chance in {sample.rows:,} rows",
        stand_ins={
            columns[feature]: tuple(columns[other] for other in others)
            for feature, others in sorted(stand_ins.items())
        },
        leaks=tuple(columns[feature] for feature in _leaks(search, fit)),
        probes=sample.rows if sample.rows < table.labelled else None,
        skill=search.additive.skill(fit, previous),
        clocks=tuple(columns[feature] for feature in dependence.clocks if feature not in fit.features),
        notes=(entities,) if dependence.fingerprint else (),
    )


def _importance_and_stand_ins(search: Search, fit: Fit) -> tuple[dict[int, float], dict[int, list[int]]]:
    scorer, chosen = search.scorer, fit.features
    weights, stand_ins = {}, {}
    for term in fit.terms:
        likeness = search.likeness.to(term.feature)
        alike = np.argsort(np.negative(likeness), kind="stable")[:_MOST_TRIED].tolist()
        # Granules cannot tell what replaces an additive feature, so only its twins are offered.
        additive = term.reach == ADDITIVE
        others = [
            feature
            for feature in alike
            if likeness[feature] > (TWINS if additive else RELATED) and feature not in chosen
        ]
        base = [other for other in fit.terms if other != term]
        swaps = [scorer.term(feature, *term[1:]) for feature in others]
        without, *swapped = scorer.extend(base, [NOTHING, *swaps], fit.back_off)
        # A feature that the others can nearly cover for still has a share, by what it does alone.
        alone = (
            scorer.empty.loss
            - scorer.fit([scorer.term(term.feature) if additive else term], fit.back_off).loss
        )
        cost = max(without.loss - fit.loss, 0)
        weights[term.feature] = max(cost, 0.1 * alone / len(chosen), 1e-3)
        ceiling = fit.loss + (1 - STAND_IN_SHARE) * cost + search.prices.base
        if able := sorted(
            (other for other in swapped if other.loss <= ceiling), key=lambda other: other.loss
        ):
            stand_ins[term.feature] = [other.terms[-1].feature for other in able]
    return shares(weights), stand_ins


def _leaks(search: Search, fit: Fit) -> list[int]:
    scorer, relevance = search.scorer, search.prices.relevance
    guessing = scorer.sample.rows - np.diff(scorer.sample.bounds).max()

    def errors(features: list[int], reach: int) -> list[int]:
        fits = scorer.extend((), [scorer.term(feature, reach) for feature in features], BACK_OFFS[0])
        return [int((alone.losses > NAT * log(2)).sum()) for alone in fits]

    strongest = {*fit.features, *np.argsort(-relevance, kind="stable")[:_MOST_TRIED].tolist()}
    suspects = sorted(feature for feature in strongest if relevance[feature] > 4)
    fewest = map(min, errors(suspects, REACHES[0]), errors(suspects, REACHES[2]), strict=True)
    return [
        feature for feature, count in zip(suspects, fewest, strict=True) if count <= LEAK_ERRORS * guessing
    ]
