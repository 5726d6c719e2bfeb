"""What each feature says about the label on its own, and which features resemble each other."""

from collections.abc import Sequence

import numpy as np

from stream_fs.compiled import count_bits, kernel
from stream_fs.methods.predictive.sample import STEPS, Sample

_BINS = 6
# A chi-square that the best cut of a noise feature seldom reaches.
_CLEAR_CUT = 20
# The mean and variance of a noise feature's clipped square: of a category, and of a number.
_NOISE_SQUARES = np.array([[0.53, 1.25], [0.85, 1.9]])


def relevance(sample: Sample) -> np.ndarray:
    """For each feature, how far beyond chance it goes with the label, in standard deviations."""
    squares, freedom = _chi_squares(sample.levels, sample.sizes, sample.numeric, sample.bounds)
    return deviations(squares, freedom).max(axis=0).round(6)


def deviations(squares: np.ndarray, freedom: np.ndarray) -> np.ndarray:
    """Chi-squares as standard deviations, by Wilson and Hilferty: their cube root is close to normal."""
    variance = 2 / (9 * np.maximum(freedom, 1))
    return (np.cbrt(squares / np.maximum(freedom, 1)) - 1 + variance) / np.sqrt(variance)


def score_together(sample: Sample, scores: np.ndarray, features: np.ndarray) -> float:
    """How far the features' squared scores add up to more than noise would give, in standard deviations."""
    if len(features) < 2:
        return 0.0
    mean, variance = _NOISE_SQUARES[sample.numeric[features].astype(int)].sum(axis=0)
    # Correlated features are lucky together. The products are whole numbers, so they add up exactly.
    levels = sample.levels[features[:128], :: sample.rows // 512 + 1].astype(np.float64)
    rows, sums = levels.shape[1], levels.sum(axis=1)
    squares = (levels @ levels.T * rows - np.outer(sums, sums)) ** 2
    scales = np.maximum(squares.diagonal(), 1) ** 0.5
    overlap = (squares / np.outer(scales, scales)).sum() / len(levels) - (len(levels) - 1) / rows
    spread = variance * max(overlap, 1) / (9 * mean**2)
    return float((np.cbrt((scores[features].clip(0, 3) ** 2).sum() / mean) - 1 + spread) / spread**0.5)


@kernel
def _chi_squares(
    levels: np.ndarray, sizes: np.ndarray, numeric: np.ndarray, bounds: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Three tests for each feature: of its bins against the label, of its mean level by label, and of
    the one bin and label that stand out most.
    """
    features, rows = levels.shape
    labels = len(bounds) - 1
    squares, freedom = np.zeros((3, features)), np.ones((3, features))
    for feature in range(features):
        cells = levels[feature]
        bins = _BINS + 1 if numeric[feature] else sizes[feature] + 1
        counts, totals = np.zeros((labels, bins)), np.zeros(bins)
        present = level_sum = square_sum = between = 0.0
        for label in range(labels):
            tally = np.zeros(sizes[feature] + 1, np.int64)
            for row in range(bounds[label], bounds[label + 1]):
                tally[np.uint64(cells[np.uint64(row)])] += 1
            own = own_sum = 0.0
            for level in range(len(tally)):
                place = (level * _BINS + STEPS) // (STEPS + 1) if numeric[feature] else level
                counts[label, place] += tally[level]
                totals[place] += tally[level]
                own += tally[level] * (level > 0)
                own_sum += tally[level] * level
                square_sum += tally[level] * level * level
            present, level_sum = present + own, level_sum + own_sum
            between += own_sum * own_sum / max(own, 1.0)
        pearson = ratio = used = peak = 0.0
        for place in range(bins):
            used += totals[place] > 0
            for label in range(labels if totals[place] else 0):
                seen, expected = (
                    counts[label, place],
                    totals[place] * (bounds[label + 1] - bounds[label]) / rows,
                )
                pearson += (seen - expected) ** 2 / expected
                term = 2 * seen * np.log(seen / expected) if seen else 0.0
                ratio += term
                peak = max(peak, term - 2 * (seen - expected))
        squares[2, feature] = max(peak - 2 * np.log(max((used - 1) * (labels - 1), 1.0)), 0.0)
        # In thinly filled tables each statistic overshoots where the other does not.
        squares[0, feature], freedom[0, feature] = max(min(pearson, ratio), 0.0), (used - 1) * (labels - 1)
        centre = level_sum * level_sum / max(present, 1.0)
        if numeric[feature] and square_sum - centre > 0.5:
            trend = max(present * (between - centre) / (square_sum - centre), 0.0)
            # A few rare levels can carry the whole trend, which the likelihood ratio would not credit.
            squares[1, feature], freedom[1, feature] = min(trend, max(ratio, 0.0)), labels - 1
    return squares, freedom


@kernel
def best_cut(cells: np.ndarray, bounds: np.ndarray) -> int:
    """The level after which a cut of a numeric feature has the highest chi-square, or 0."""
    labels = len(bounds) - 1
    counts = np.zeros((labels, STEPS + 2))
    for label in range(labels):
        for row in range(bounds[label], bounds[label + 1]):
            counts[label, np.uint64(cells[np.uint64(row)])] += cells[np.uint64(row)] > 0
    sizes, below = np.zeros(labels), np.zeros(labels)
    rows = rows_below = highest = 0.0
    for label in range(labels):
        for level in range(STEPS + 2):
            sizes[label] += counts[label, level]
        rows += sizes[label]
    cut = 0
    for level in range(1, STEPS + 1):
        square = 0.0
        for label in range(labels):
            below[label] += counts[label, level]
            rows_below += counts[label, level]
        for label in range(labels):
            square += (below[label] * rows - rows_below * sizes[label]) ** 2 / max(sizes[label], 1.0)
        square /= max(rows_below * (rows - rows_below), 1.0)
        if square > max(highest, _CLEAR_CUT + 3 * labels):
            highest, cut = square, level
    return cut


class Likeness:
    """How far two features agree on which rows are close: 1 for twins, about 0 for unrelated ones."""

    def __init__(self, sample: Sample) -> None:
        self._close = _close_pairs(sample.levels, sample.numeric)
        self._known: dict[int, list[float]] = {}

    def to(self, feature: int) -> list[float]:
        if feature not in self._known:
            self._known[feature] = _correlations(self._close, feature).tolist()
        return self._known[feature]

    def unlike(self, features: Sequence[int], chosen: Sequence[int], bound: float) -> list[int]:
        """Those of the features that are not chosen, and less like each chosen one than `bound`."""
        return [one for one in features if one not in chosen and self.closest(one, chosen)[1] < bound]

    def closest(self, feature: int, others: Sequence[int]) -> tuple[int, float]:
        """The one of `others` most like the feature, and their likeness, which is 0 if there is none."""
        likenesses = [self.to(other)[feature] for other in others]
        highest = max(likenesses, default=0.0)
        return others[likenesses.index(highest)] if others else feature, highest


@kernel
def _correlations(bitmaps: np.ndarray, chosen: int) -> np.ndarray:
    ones, shared = np.zeros(len(bitmaps)), np.zeros(len(bitmaps))
    for feature in range(len(bitmaps)):
        own = both = 0
        for word in range(bitmaps.shape[1]):
            own += count_bits(bitmaps[feature, word])
            both += count_bits(bitmaps[feature, word] & bitmaps[chosen, word])
        ones[feature], shared[feature] = own, both
    bits = 64 * bitmaps.shape[1]
    for feature in range(len(bitmaps)):
        spread = np.sqrt(ones[feature] * (bits - ones[feature]) * ones[chosen] * (bits - ones[chosen]))
        shared[feature] = (shared[feature] * bits - ones[feature] * ones[chosen]) / max(spread, 1.0)
    return shared


@kernel
def _close_pairs(levels: np.ndarray, numeric: np.ndarray) -> np.ndarray:
    """One bit for each feature and each of a fixed set of pairs that takes in every row."""
    features, rows = levels.shape
    words = max(rows // 64 + 1, 16)
    close = np.empty((features, words), np.uint64)
    cells = np.empty(rows + 64, np.int16)
    for feature in range(features):
        reach = STEPS // 5 * numeric[feature]
        for row in range(rows):
            cells[row] = levels[feature, row]
        for row in range(64):
            cells[rows + row] = cells[row]
        for word in range(words):
            first = np.uint64(64 * word % rows)
            second = np.uint64((64 * word + 1 + word * 2654435761 % max(rows - 1, 1)) % rows)
            bits = 0
            for bit in range(64):
                bits |= (abs(cells[first + np.uint64(bit)] - cells[second + np.uint64(bit)]) <= reach) << bit
            close[feature, word] = bits
    return close
