"""Features that give the label away, or one class of it."""

from math import log

import numpy as np

from stream_fs.methods.predictive.granules import NAT
from stream_fs.methods.predictive.sample import Sample
from stream_fs.methods.predictive.scoring import BACK_OFFS, REACHES, Fit
from stream_fs.methods.predictive.search import Search

#: A leak, alone, makes at most this share of the errors of always guessing the commonest label.
LEAK_ERRORS = 0.06
#: Of the rows that have a flag, all but this share must be of its class. Both sides need this many rows.
STRAYS, FEWEST_ROWS = 0.01, 12
#: Only features with this relevance are suspected: the strongest few of telling all, and more of flagging.
SUSPECT, SUSPECTS = 4, (6, 64)


def leaks(search: Search, fit: Fit) -> list[int]:
    scorer, relevance = search.scorer, search.prices.relevance
    guessing = scorer.sample.rows - np.diff(scorer.sample.bounds).max()

    def suspects(count: int) -> list[int]:
        strongest = {*fit.features, *np.argsort(-relevance, kind="stable")[:count].tolist()}
        return [feature for feature in strongest if relevance[feature] > SUSPECT]

    def tellers(reach: int) -> set[int]:
        fits = scorer.extend(
            (), [scorer.term(feature, reach) for feature in suspects(SUSPECTS[0])], BACK_OFFS[0]
        )
        return {
            alone.features[0]
            for alone in fits
            if (alone.losses > NAT * log(2)).sum() <= LEAK_ERRORS * guessing
        }

    flags = {feature for feature in suspects(SUSPECTS[1]) if _flags_a_class(scorer.sample, feature)}
    return sorted(tellers(REACHES[0]) | tellers(REACHES[2]) | flags)


def _flags_a_class(sample: Sample, feature: int) -> bool:
    """Whether having a value, or lacking a common one, marks most rows of a class and hardly any others."""
    sizes, levels = np.diff(sample.bounds), sample.levels[feature]
    cells = levels * np.int64(sample.labels) + sample.classes
    counts = np.bincount(cells, minlength=(sample.sizes[feature] + 1) * sample.labels).reshape(
        -1, sample.labels
    )
    flagged = np.vstack([counts, sizes - counts[np.argsort(-counts.sum(axis=1), kind="stable")[:2]]])
    pure = flagged >= (1 - STRAYS) * flagged.sum(axis=1, keepdims=True)
    enough = (
        (2 * flagged > sizes)
        & (flagged >= FEWEST_ROWS)
        & (sample.rows - sizes >= np.maximum(sizes / 10, FEWEST_ROWS))
    )
    return bool((pure & enough).any())
