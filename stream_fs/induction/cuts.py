"""Moves a cut to its best place among all of a feature's values, and to a round number there."""

import math
from collections.abc import Callable

import numpy as np

from stream_fs.induction.examples import MISSING, Examples, Test

#: Gives a number that is above the first and at most the second.
Rounding = Callable[[float, float], float]
_FLOAT_DIGITS = 17
#: Rounding a number above this could overflow.
_LARGEST = 1e300


def roundest(low: float, high: float) -> float:
    """The number with the fewest digits that is above `low` and at most `high`, and near their middle."""
    if low < 0 <= high:
        return 0.0
    # An infinite end is drawn in, to where a reader would put the cut.
    bottom = 2 * high - 1 if low == -math.inf else low
    top = 2 * low + 1 if high == math.inf else high
    if (size := max(abs(bottom), abs(top))) < _LARGEST:
        coarsest = -math.floor(math.log10(size))
        for digits in range(coarsest, coarsest + _FLOAT_DIGITS):
            for number in (round((bottom + top) / 2, digits), round(top, digits)):
                if low < number <= high:
                    return number
    return high


def placed(
    examples: Examples, test: Test, rows: np.ndarray, amounts: np.ndarray, slack: float, rounding: Rounding
) -> tuple[Test, float]:
    """The test and its cut, for the rows that pass the rule's other tests. Roundness may cost `slack`.

    Of the two `amounts` for each row, the first is to sum as high as it can, and the second to more than 0.
    """
    values, codes = examples.values[test.feature], examples.codes[test.feature, rows]
    known = codes != MISSING
    # With both ends of the whole feature, a cut can also lie beyond these rows.
    distinct, places = np.unique(np.append(codes[known], [0, len(values) - 1]), return_inverse=True)
    running = np.cumsum(
        [np.bincount(places[:-2], each, len(distinct)) for each in amounts[:, rows[known]]], axis=1
    )
    worth, lead = running[:, -1:] - running[:, :-1] if test.negated else running[:, :-1]
    scores = np.where(lead > 0, worth, -np.inf)
    worse = np.flatnonzero(scores < scores.max() - slack)
    fences = np.concatenate(([-1], worse, [len(scores)]))
    after = np.searchsorted(fences, scores.argmax())
    cut = rounding(float(values[distinct[fences[after - 1] + 1]]), float(values[distinct[fences[after]]]))
    return test._replace(code=int(np.searchsorted(values, cut))), cut
