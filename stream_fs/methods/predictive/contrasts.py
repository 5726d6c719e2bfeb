"""Turns rows that depend on each other into as many contrasts that nearly do not.

Neighbours are paired off: each pair gives its difference as a contrast, and its mean goes on to be
paired in the next round (Haar's transform). A slow drift, or an entity's own level, then shows in a
few late contrasts instead of in every row, and so counts as the little evidence that it is.
"""

from typing import NamedTuple

import numpy as np

from stream_fs.compiled import kernel
from stream_fs.methods.predictive.dependence import Dependence
from stream_fs.methods.predictive.sample import Sample

#: The last rounds have too few contrasts to show their noise, so they are taken together up to this many.
FEWEST_CONTRASTS = 16
#: In time, there are also views of the last fourth and the last sixteenth of the contrasts.
VIEWS = (4, 16)


class Pairing(NamedTuple):
    """The rows whose means meet, in order, and the round of each meeting. With none, rows are independent."""

    pairs: np.ndarray
    rounds: np.ndarray
    #: Choices of contrasts, each in the order of the rows. A slow effect shows best without the early rounds.
    views: list[np.ndarray]
    #: The number of entities. In the last rounds they count alike, however many rows each has.
    entities: int = 1

    def contrasts(self, values: np.ndarray) -> np.ndarray:
        """`values` go by row and column."""
        if not len(self.pairs):
            return values - values.mean(axis=0)
        return _contrasts(np.array(values, order="C"), self.pairs, self.entities)

    def weights(self, contrasts: np.ndarray) -> np.ndarray:
        """For each contrast, one over the spread of its round. No round outweighs an earlier one."""
        if not len(self.pairs):
            return np.ones((len(contrasts), 1))
        variances = np.bincount(self.rounds, (contrasts**2).sum(axis=1)) / np.bincount(self.rounds)
        # A label that never varies within an entity must not make those rounds count infinitely.
        variances = np.maximum.accumulate(np.maximum(variances, 1e-3 * variances.max() + 1e-12))
        return variances[self.rounds, None] ** -0.5


def pairings(sample: Sample, dependence: Dependence) -> list[Pairing]:
    """One for each way in which the rows depend on each other."""
    rows, found = np.arange(dependence.rows), []
    if dependence.places is not None:
        found.append(_pairing(dependence.places.argsort(), np.zeros_like(rows)))
    if dependence.entities is not None:
        places = dependence.places if dependence.places is not None else sample.hashes
        found.append(_pairing(np.lexsort((places, dependence.entities)), dependence.entities))
    return found or [Pairing(np.zeros((0, 2), np.int64), rows[:0], [rows])]


def _pairing(order: np.ndarray, entities: np.ndarray) -> Pairing:
    """Pairs rows within their entity until each is one mean, and then the entities."""
    pairs, places, count = [], order.argsort(), entities.max() + 1
    while len(order) > 1:
        owners = entities[order]
        if (np.diff(owners) != 0).all():
            owners = entities = np.zeros_like(entities)
            owners = owners[order]
        seconds = np.flatnonzero((np.arange(len(order)) - owners.searchsorted(owners)) % 2)
        pairs.append(np.column_stack([order[seconds - 1], order[seconds]]))
        order = np.delete(order, seconds)
    rounds = np.repeat(np.arange(len(pairs)), [len(part) for part in pairs])
    rounds = np.minimum(rounds, rounds[-min(FEWEST_CONTRASTS, len(rounds))])
    meetings, rows = np.concatenate(pairs), len(places)
    order = places[meetings[:, 1]].argsort()
    sizes = [count] if count > 1 else [rows // part for part in VIEWS if rows // part >= 2 * FEWEST_CONTRASTS]
    views = [order[order >= rows - size] for size in sizes if size < rows]
    return Pairing(meetings, rounds, [order, *views], int(count))


@kernel
def _contrasts(means: np.ndarray, pairs: np.ndarray, entities: int) -> np.ndarray:
    contrasts, sizes = np.empty((len(pairs), means.shape[1])), np.ones(len(means))
    for pair in range(len(pairs)):
        if pair == len(means) - entities:
            for row in range(len(means)):
                sizes[row] = len(means) / entities
        first, second = pairs[pair, 0], pairs[pair, 1]
        share = sizes[second] / (sizes[first] + sizes[second])
        scale = np.sqrt(sizes[first] * share)
        for column in range(means.shape[1]):
            difference = means[second, column] - means[first, column]
            contrasts[pair, column] = difference * scale
            means[first, column] += difference * share
        sizes[first] += sizes[second]
    return contrasts
