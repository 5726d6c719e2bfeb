"""A rule that the held features followed: small tables of effects, which outlast their rows.

The method's granules are made of rows, and follow the window. To see that the rule has changed, one
must be held still, and be cheap enough to try on every row.
"""

from itertools import combinations
from typing import NamedTuple

import numpy as np
from msgspec import Struct

from stream_fs.alerts.summaries import FEWEST_CELLS, are_missing
from stream_fs.compiled import kernel
from stream_fs.table.blurring import bounds_above

#: A feature is cut into so many bins, and a missing cell has one more. The label has finer ones.
BINS, LABEL_BINS = 16, 32
#: A table joins so many features, out of so many of the most important, in so many bins each.
TABLES = ((1, 12, BINS), (2, 4, 8), (3, 4, 4), (5, 5, 2), (4, 4, 2))
MOST_FEATURES = TABLES[0][1]
#: A table is kept if it explains more than chance by this many standard deviations.
CLEAR = 3
#: A feature is complete if fewer than this share of its cells are missing.
GAPS = 0.005
#: However long errors last, one row in so many counts. Else no reversal would show within a quarter window.
LONGEST_STRIDE = 12
#: A numeric label counts by its rank, stretched to vary as much as the toss of a coin.
_RANK_SCALE = 3**0.5


class Score(NamedTuple):
    """How a rule does on some rows."""

    #: Of the predictions with the labels, and how many standard errors that is from none.
    correlation: float
    clearness: float
    #: The share of wrong guesses, or for a numeric label the mean error in its own unit.
    miss: float
    #: How many of the rows count. The rule is not blamed for those that lie beyond all that it learnt from.
    rows: int

    @property
    def skill(self) -> float:
        """With the predictions scaled to suit these rows, so that mere overconfidence costs nothing."""
        return max(self.correlation, 0) ** 2


class Rule(Struct):
    names: tuple[str, ...]
    #: How many it learnt from.
    rows: int
    #: By feature, the bounds between its bins.
    edges: np.ndarray
    #: By feature, bounds that leave out only its most extreme cells.
    lows: np.ndarray
    highs: np.ndarray
    #: How many rows in a row are worth one, by the likeness of neighbours: in any feature, and in the errors.
    strides: tuple[float, float]
    #: By feature and bin, and by table: these add up to a row's place among the effects.
    places: np.ndarray
    effects: np.ndarray
    #: The features that had no missing cells to learn from.
    complete: np.ndarray
    label_edges: np.ndarray
    #: By the label's bin: what is to be predicted, and for a numeric label its middle in its own unit.
    targets: np.ndarray
    middles: np.ndarray | None

    @classmethod
    def fitted(cls, names: tuple[str, ...], cells: np.ndarray, labels: np.ndarray, numeric: bool) -> Rule:
        """The most important feature comes first. The labels must not all be the same."""
        edges = np.full((len(names), BINS), np.inf)
        for feature, column in enumerate(cells.T):
            found = _edges(column, BINS)
            edges[feature, : len(found) + 1] = -np.inf, *found
        label_edges = _edges(labels, LABEL_BINS)
        label_bins = label_edges.searchsorted(labels)
        targets, middles = _targets(label_bins, len(label_edges) + 1, labels if numeric else None)
        bins = np.array([edge.searchsorted(column) for edge, column in zip(edges, cells.T, strict=True)])
        bins[np.isnan(cells.T)] = 0
        places, effects, errors = _tables(bins, (edges < np.inf).sum(axis=1), targets[label_bins])
        complete = np.flatnonzero((bins == 0).sum(axis=1) < GAPS * len(labels))
        strides, label = (_stride(bins), _stride(errors)), (label_edges, targets, middles)
        lows, highs = np.array([_reach(column) for column in cells.T]).T
        return cls(names, len(labels), edges, lows, highs, strides, places, effects, complete, *label)

    def losses(self, cells: np.ndarray, labels: np.ndarray) -> np.ndarray:
        """Squared errors, from 0 to 1. A row that lacks a complete feature cannot be predicted, and has 1."""
        return _losses(cells, self._predictions(cells), labels, self.complete, self.label_edges, self.targets)

    def score(self, cells: np.ndarray, labels: np.ndarray) -> Score:
        familiar = ~((cells < self.lows) | (cells > self.highs)).any(axis=1)
        if not familiar.any():
            return Score(0.0, 0.0, 0.0, 0)
        cells, labels = cells[familiar], labels[familiar]
        predictions, bins = self._predictions(cells), self.label_edges.searchsorted(labels)
        targets = self.targets[bins]
        if self.middles is None:
            guesses = np.square(predictions[:, None] - self.targets).sum(axis=2).argmin(axis=1)
            miss = (guesses != bins).mean()
        else:
            errors = np.interp(predictions[:, 0], self.targets[:, 0], self.middles) - _finite(labels)
            miss = np.abs(errors).mean()
        predictions, targets = predictions - predictions.mean(axis=0), targets - targets.mean(axis=0)
        spread = float(np.square(predictions).sum() * np.square(targets).sum()) ** 0.5
        correlation = round(float((predictions * targets).sum()) / spread, 6) if spread > 1e-9 else 0.0
        independent = len(labels) / min(self.strides[1], LONGEST_STRIDE)
        return Score(correlation, correlation * independent**0.5, float(miss), len(labels))

    def _predictions(self, cells: np.ndarray) -> np.ndarray:
        return _predictions(cells, self.edges, self.places, self.effects)


@kernel
def _predictions(cells: np.ndarray, edges: np.ndarray, places: np.ndarray, effects: np.ndarray) -> np.ndarray:
    predictions, at = np.zeros((len(cells), effects.shape[1])), np.zeros(len(edges), np.int64)
    for row in range(len(cells)):
        for feature in range(len(edges)):
            at[feature] = feature * (BINS + 1)
            for edge in range(BINS):
                at[feature] += cells[row, feature] > edges[feature, edge]
        for table in range(places.shape[1]):
            place = 0
            for feature in range(len(edges)):
                place += places[at[feature], table]
            for target in range(effects.shape[1]):
                predictions[row, target] += effects[place, target]
    return predictions


@kernel
def _losses(
    cells: np.ndarray,
    predictions: np.ndarray,
    labels: np.ndarray,
    complete: np.ndarray,
    label_edges: np.ndarray,
    targets: np.ndarray,
) -> np.ndarray:
    losses = np.zeros(len(cells))
    for row in range(len(cells)):
        label, loss = 0, 0.0
        for edge in label_edges:
            label += labels[row] > edge
        for target in range(targets.shape[1]):
            loss += (predictions[row, target] - targets[label, target]) ** 2
        for feature in complete:
            loss += np.isnan(cells[row, feature])
        losses[row] = min(loss, 1.0)
    return losses


def _finite(labels: np.ndarray) -> np.ndarray:
    return np.where(are_missing(labels, numeric=True), 0, labels)


def _edges(cells: np.ndarray, bins: int) -> np.ndarray:
    """Bounds between values, for bins of about equal size. Categories are cut by their hashes."""
    values, counts = np.unique(cells[np.isfinite(cells)], return_counts=True)
    gaps = np.arange(1, len(values))
    if len(values) > bins:
        gaps = np.flatnonzero(np.diff((counts.cumsum() - counts / 2) * bins // counts.sum())) + 1
    return bounds_above(values, gaps - 1)


def _reach(cells: np.ndarray) -> tuple[float, float]:
    """A little beyond the mean of the last few cells at each end. A near constant has no bounds."""
    cells = np.sort(cells[~are_missing(cells, numeric=True)])
    few = len(cells) // BINS
    if few < FEWEST_CELLS or cells[few] == cells[-few]:
        return -np.inf, np.inf
    margin = (cells[-few] - cells[few]) / BINS
    return float(cells[:FEWEST_CELLS].mean() - margin), float(cells[-FEWEST_CELLS:].mean() + margin)


def _stride(series: np.ndarray) -> float:
    centred = series - series.mean(axis=1, keepdims=True)
    squares = np.maximum(np.square(centred).sum(axis=1), 1)
    likeness = min(float(((centred[:, 1:] * centred[:, :-1]).sum(axis=1) / squares).max()), 0.99)
    return max(round((1 + likeness) / (1 - likeness), 2), 1.0)


def _targets(
    bins: np.ndarray, size: int, quantities: np.ndarray | None
) -> tuple[np.ndarray, np.ndarray | None]:
    if quantities is None:
        return np.array([[0.0], [1.0]]) if size == 2 else np.eye(size) / 2**0.5, None
    counts = np.bincount(bins, minlength=size)
    ranks = (counts.cumsum() - counts / 2) / len(bins)
    middles = np.bincount(bins, _finite(quantities), size) / np.maximum(counts, 1)
    return _RANK_SCALE * ranks[:, None], middles.astype(np.float32)


def _tables(bins: np.ndarray, sizes: np.ndarray, targets: np.ndarray) -> tuple[np.ndarray, ...]:
    """Each table is fitted to what those before it have left. The first holds only the mean."""
    effects, places = [targets.mean(axis=0)[None]], [np.zeros((len(bins), BINS + 1), np.int64)]
    left, every_bin = np.ascontiguousarray((targets - effects[0]).T), np.arange(BINS + 1)
    for width, leading, most in TABLES:
        for group in combinations(range(min(leading, len(bins))), width):
            steps, place, size = np.zeros_like(places[0]), 0, 1
            for feature in group:
                # Rounding up keeps the bin of missing cells to itself.
                steps[feature] = size * np.minimum(-(-every_bin * most // max(sizes[feature], most)), most)
                place, size = place + steps[feature].take(bins[feature]), size * (most + 1)
            if (effect := _effect(np.asarray(place), size, left)) is not None:
                left -= effect.take(place, axis=1)
                steps[0] += sum(map(len, effects))
                places.append(steps)
                effects.append(effect.T)
    return np.stack(places, axis=2).reshape(-1, len(places)), np.concatenate(effects), left


def _effect(places: np.ndarray, size: int, left: np.ndarray) -> np.ndarray | None:
    """By target and place: the mean of what is left, drawn towards 0 by as much as chance accounts for."""
    counts = np.bincount(places, minlength=size)
    sums = np.array([np.bincount(places, target, size) for target in left])
    filled = np.count_nonzero(counts)
    if not 1 < filled < len(places):
        return None
    between = float((np.square(sums) / np.maximum(counts, 1)).sum())
    within = max(float(np.square(left).sum()) - between, 1e-9)
    excess = between / (filled - 1) / (within / (len(places) - filled)) - 1
    if excess < CLEAR * (2 / (filled - 1) / len(left)) ** 0.5:
        return None
    return sums / (counts + len(places) / filled / excess)
