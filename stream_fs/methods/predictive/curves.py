"""Features and labels as columns of numbers, for least squares."""

from collections.abc import Sequence

import numpy as np

from stream_fs.compiled import kernel
from stream_fs.methods.predictive.dependence import FOLDS
from stream_fs.methods.predictive.sample import STEPS, Sample

#: A number's effect is a polynomial of this degree in its level: enough for a bend, or a peak and a dip.
DEGREE = 3
#: The commonest categories each have an effect of their own, and the rest share one.
CATEGORIES = 8
#: Further classes share a target with an earlier one.
TARGETS = 32
#: A class with fewer rows can show no effect, and would only dilute those of the others.
FEWEST_FLAGGED = 6
#: This share of a numeric label is cut back at each end, so that a few rows do not decide all.
TAIL = 0.005
#: Each curve's effect is drawn towards none, as if by this many rows that show none.
RIDGE = 5.0


def curves(sample: Sample, features: Sequence[int]) -> tuple[np.ndarray, np.ndarray]:
    """The features' curves by row and column, and where each feature's columns start and the last end."""
    return _curves(sample.levels, sample.sizes, sample.numeric, np.array(features, np.int64))


@kernel
def _curves(
    levels: np.ndarray, sizes: np.ndarray, numeric: np.ndarray, features: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    rows = levels.shape[1]
    starts, flagged = np.zeros(len(features) + 1, np.int64), np.full((len(features), CATEGORIES), -1)
    for place, feature in enumerate(features):
        counts, kinds = np.zeros(sizes[feature] + 1, np.int64), 0
        for row in range(rows):
            kinds += counts[levels[feature, row]] == 0
            counts[levels[feature, row]] += 1
        count = min(kinds - 1, DEGREE + (counts[0] > 0) if numeric[feature] else CATEGORIES)
        if numeric[feature] and counts[0]:
            flagged[place, 0] = 0
        for column in range(0 if numeric[feature] else count):
            flagged[place, column] = commonest = counts.argmax()
            counts[commonest] = 0
        starts[place + 1] = starts[place] + count
    values = np.empty((rows, starts[-1]))
    for first in range(0, rows, 64):
        for place, feature in enumerate(features):
            for row in range(first, min(first + 64, rows)):
                level, power = levels[feature, row], 1.0
                for column in range(starts[place + 1] - starts[place]):
                    if flagged[place, column] >= 0:
                        values[row, starts[place] + column] = level == flagged[place, column]
                    else:
                        power *= (2 * level / STEPS - 1) * (level > 0)
                        values[row, starts[place] + column] = power
    return values, starts


def held_out_residuals(values: np.ndarray, targets: np.ndarray, folds: np.ndarray) -> np.ndarray:
    """What least squares on `values` leaves of the targets in each fold, when it is fitted to the others."""
    values = values - values.mean(axis=0)
    members = [np.flatnonzero(folds == fold) for fold in range(FOLDS)]
    parts = [values[rows] for rows in members]
    grams = np.array([part.T @ part for part in parts])
    moments = np.array([part.T @ targets[rows] for part, rows in zip(parts, members, strict=True)])
    others = grams.sum(axis=0) - grams + RIDGE * np.eye(values.shape[1])
    effects, left = np.linalg.solve(others, moments.sum(axis=0) - moments), targets.copy()
    for part, rows, effect in zip(parts, members, effects, strict=True):
        left[rows] -= part @ effect
    return left


def targets(sample: Sample, quantities: np.ndarray | None) -> np.ndarray:
    """What is to be predicted, by row and column: the quantity itself, or a flag for each class."""
    if quantities is None:
        counts = np.diff(sample.bounds)
        common = np.argsort(-counts, kind="stable")[: max(np.count_nonzero(counts >= FEWEST_FLAGGED), 1)]
        target_of = np.zeros((sample.labels, min(len(common), TARGETS)))
        target_of[common, np.arange(len(common)) % TARGETS] = 1
        return target_of[:, : 1 if sample.labels == 2 else None][sample.classes]
    finite = quantities[np.isfinite(quantities)]
    low, high = np.quantile(finite / 2, [TAIL, 1 - TAIL], method="nearest") if len(finite) else (0, 0)
    return ((np.clip(quantities / 2, low, high) - low) / ((high - low) or 1))[:, None]
