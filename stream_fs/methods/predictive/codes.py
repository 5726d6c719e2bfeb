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
#: The values are never credited with more of the variance, so that one other row does not decide all.
MOST_SHARE = 0.9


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
    products, variance, freedom, share = _products(*_by_fold(codes, residuals, folds))
    # Few values make the sum skewed, as a chi-square of few degrees of freedom is.
    square = freedom + products * (2 * freedom / variance) ** 0.5 if variance > 1e-200 else 0.0
    return Agreement(round(float(deviations(np.array(square), np.array(freedom))), 4), round(share, 6))


def less_effects(
    columns: Iterable[np.ndarray | None], residuals: np.ndarray, folds: np.ndarray
) -> np.ndarray:
    """What is left after the effects of those columns that have codes, one after another."""
    left = residuals.copy()
    for codes in columns:
        if codes is not None:
            _take_out(codes, left, folds)
    return left


@kernel
def _take_out(codes: np.ndarray, residuals: np.ndarray, folds: np.ndarray) -> None:
    """A row's effect is the mean of its value in the other folds, drawn towards 0 as the noise calls for."""
    sums, counts, squares = _by_fold(codes, residuals, folds)
    share = min(_products(sums, counts, squares)[3], MOST_SHARE)
    for row in range(len(codes) if share > 0 else 0):
        value, fold = codes[row], folds[row]
        weight = share / (share * (counts[value, FOLDS] - counts[value, fold]) + 1 - share)
        for target in range(residuals.shape[1]):
            residuals[row, target] -= weight * (sums[value, FOLDS, target] - sums[value, fold, target])


@kernel
def _by_fold(
    codes: np.ndarray, residuals: np.ndarray, folds: np.ndarray
) -> tuple[np.ndarray, np.ndarray, float]:
    """Sums about the mean, and counts, by value and fold, with a last fold for all. Also the mean square."""
    (rows, targets), values = residuals.shape, 0
    means, squares = np.zeros(targets), np.zeros(targets)
    for row in range(rows):
        values = max(values, codes[row] + 1)
        for target in range(targets):
            means[target] += residuals[row, target] / rows
    sums, counts = np.zeros((values, FOLDS + 1, targets)), np.zeros((values, FOLDS + 1))
    for row in range(rows):
        counts[codes[row], folds[row]] += 1
        counts[codes[row], FOLDS] += 1
        own, overall = sums[codes[row], folds[row]], sums[codes[row], FOLDS]
        for target in range(targets):
            centred = residuals[row, target] - means[target]
            own[target] += centred
            overall[target] += centred
            squares[target] += centred * centred
    return sums, counts, squares.sum() / rows


@kernel
def _products(sums: np.ndarray, counts: np.ndarray, mean_square: float) -> tuple[float, float, float, float]:
    """Over pairs of one value: the sum of products, its variance, how many values count, and their share."""
    products = variance = pairs = spreads = 0.0
    for value in range(len(sums)):
        pairs += counts[value, FOLDS] ** 2
        for fold in range(FOLDS):
            pairs -= counts[value, fold] ** 2
        for target in range(sums.shape[2]):
            squares = fourths = 0.0
            for fold in range(FOLDS):
                squares, fourths = (
                    squares + sums[value, fold, target] ** 2,
                    fourths + sums[value, fold, target] ** 4,
                )
            products += sums[value, FOLDS, target] ** 2 - squares
            own = 2 * max(squares * squares - fourths, 0.0)
            variance, spreads = variance + own, spreads + np.sqrt(own)
    if variance <= 0:
        return 0.0, 0.0, 1.0, 0.0
    return products, variance, spreads * spreads / variance, products / (max(pairs, 1.0) * mean_square)
