"""The effect of a column with too many values for curves, such as a merchant, even if they come as numbers.

If rows of one value share an effect, their residuals agree. Only rows of different folds are compared.
"""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from stream_fs.compiled import kernel
from stream_fs.methods.predictive.curves import CATEGORIES
from stream_fs.methods.predictive.dependence import FOLDS
from stream_fs.methods.predictive.relevance import deviations

#: With more values than this share of the rows, too few rows have another of their value.
MOST_VALUES = 0.7


class Agreement(NamedTuple):
    #: In standard deviations of chance.
    score: float
    #: The share of the residuals' variance that lies in the values' effects.
    share: float


def codes_of(cells: np.ndarray) -> np.ndarray | None:
    """A column of the grid with its values numbered from 0, unless it has too few or too many."""
    present = np.bincount(cells + 1) > 0
    if not CATEGORIES + 1 < np.count_nonzero(present) <= MOST_VALUES * len(cells):
        return None
    return (present.cumsum() - 1)[cells + 1]


def agreement(codes: np.ndarray, residuals: np.ndarray, folds: np.ndarray) -> Agreement:
    centred = residuals - residuals.mean(axis=0)
    return _agreement(centred, *_by_fold(codes, centred, folds))


def less_effects(
    columns: Iterable[np.ndarray | None], residuals: np.ndarray, folds: np.ndarray
) -> np.ndarray:
    """What is left after the effects of those columns that have codes, one after another."""
    for codes in columns:
        residuals = residuals if codes is None else residuals - _effects(codes, residuals, folds)
    return residuals


def _effects(codes: np.ndarray, residuals: np.ndarray, folds: np.ndarray) -> np.ndarray:
    """For each row, the mean of its value in the other folds, drawn towards 0 as the noise calls for."""
    centred = residuals - residuals.mean(axis=0)
    sums, counts = _by_fold(codes, centred, folds)
    share = min(max(_agreement(centred, sums, counts).share, 0.0), 0.9)
    others = counts.sum(axis=1)[codes] - counts[codes, folds]
    return (sums.sum(axis=1)[codes] - sums[codes, folds]) * (share / (share * others + 1 - share))[:, None]


def _agreement(residuals: np.ndarray, sums: np.ndarray, counts: np.ndarray) -> Agreement:
    products, variance, pairs, freedom = _products(sums, counts)
    # Few values make the sum skewed, as a chi-square of few degrees of freedom is.
    square = freedom + products * (2 * freedom / variance) ** 0.5 if variance > 1e-200 else 0.0
    share = products * len(residuals) / (pairs * np.square(residuals).sum() or 1)
    return Agreement(round(float(deviations(np.array(square), np.array(freedom))), 4), round(float(share), 6))


@kernel
def _by_fold(codes: np.ndarray, residuals: np.ndarray, folds: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    values = codes.max() + 1
    sums, counts = np.zeros((values, FOLDS, residuals.shape[1])), np.zeros((values, FOLDS))
    for row in range(len(codes)):
        counts[codes[row], folds[row]] += 1
        for target in range(residuals.shape[1]):
            sums[codes[row], folds[row], target] += residuals[row, target]
    return sums, counts


@kernel
def _products(sums: np.ndarray, counts: np.ndarray) -> tuple[float, float, float, float]:
    """Over pairs of one value: the sum of products, its variance, their number, and how many values count."""
    products = variance = pairs = spreads = 0.0
    for value in range(len(sums)):
        rows = same_fold = 0.0
        for fold in range(FOLDS):
            rows, same_fold = rows + counts[value, fold], same_fold + counts[value, fold] ** 2
        pairs += rows * rows - same_fold
        for target in range(sums.shape[2]):
            total = squares = fourths = 0.0
            for fold in range(FOLDS):
                part = sums[value, fold, target]
                total, squares, fourths = total + part, squares + part * part, fourths + part**4
            products += total * total - squares
            own = 2 * max(squares * squares - fourths, 0.0)
            variance, spreads = variance + own, spreads + np.sqrt(own)
    return products, variance, pairs, spreads * spreads / variance if variance else 1.0
