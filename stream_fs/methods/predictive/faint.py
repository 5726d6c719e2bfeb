"""Effects too faint for a sample of granules, which only many more rows show."""

from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from stream_fs.methods.predictive.codes import agreement, codes_of, less_effects
from stream_fs.methods.predictive.contrasts import pairings
from stream_fs.methods.predictive.curves import curves, held_out_residuals, targets
from stream_fs.methods.predictive.dependence import Dependence
from stream_fs.methods.predictive.prices import LIKELY
from stream_fs.methods.predictive.residuals import Residuals
from stream_fs.methods.predictive.sample import Sample, draw, evidence
from stream_fs.methods.predictive.scoring import Fit
from stream_fs.methods.predictive.search import RELATED, Search
from stream_fs.methods.predictive.signs import CERTAIN

if TYPE_CHECKING:
    from stream_fs.table.table import Table

#: The rows worth taking, and the most cells, which are about a second's work.
ROWS, CELLS = (2**14, 2**18), 2**24
#: Below this share of the variance, the effect of many values may be that of entities that repeat in them.
LEAST_CODE_SHARE = 0.02


def faint_features(table: Table, search: Search, fit: Fit, held: list[int]) -> list[int]:
    """The clearest first. Those that are `held` need less proof to stay."""
    scorer, room = search.scorer, search.room(fit)
    if room <= 0 or not scorer.is_plain or search.wishes.tolerance:
        return []
    slots = evidence(table)
    limit = min(len(slots), ROWS[1], CELLS // search.width)
    if limit < ROWS[0]:
        return []
    sample = draw(table, slots, limit, scorer.sample.columns, all_real=True)
    dependence, goals = Dependence(sample.rows), targets(sample, table.quantities(sample.slots))

    bars = np.where(np.isin(np.arange(search.width), held), LIKELY, CERTAIN)
    # Curves fit the chosen features only roughly, and a relative would be credited with the rest.
    unrelated = partial(search.likeness.unlike, bound=RELATED)

    found: list[int] = []
    residuals = Residuals(sample, pairings(sample, dependence), goals, fit.features)
    free = [*range(search.width)]
    while free := unrelated(free, fit.features + found):
        scores = residuals.scores(free)
        passes = scores > bars[free]
        if free := [free[place] for place in np.argsort(-scores, kind="stable") if passes[place]]:
            found.append(free[0])
            residuals.explain_by(free[:1])

    chosen = fit.features + found
    coded = {f: codes for f in range(search.width) if (codes := _codes(table, sample, f)) is not None}
    if candidates := unrelated([*coded], chosen):
        left = held_out_residuals(curves(sample, chosen)[0], goals, dependence.folds)
        left = less_effects(
            [coded[feature] for feature in chosen if feature in coded], left, dependence.folds
        )
        for feature in candidates:
            score, share = agreement(coded[feature], left, dependence.folds)
            if score > bars[feature] and share > LEAST_CODE_SHARE and unrelated([feature], found):
                found.append(feature)
                left = less_effects([coded[feature]], left, dependence.folds)
    return found[:room]


def _codes(table: Table, sample: Sample, feature: int) -> np.ndarray | None:
    """Among so many rows every measured number repeats on the grid, so only whole ones count."""
    column = sample.columns[feature]
    cells = table.cells(sample.slots[:: sample.rows // 64], [column])
    return None if (np.floor(cells) < cells).any() else codes_of(sample.grid[:, column])
