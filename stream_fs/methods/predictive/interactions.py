"""Looks ahead for two or three features that say something about the label only together, as in an XOR.

Each feature, and the label, is cut into four parts, which can be halved in three ways. A pair is
promising when the parity of two such halves follows a half of the labels better than either alone.
Three features are tried in the same way, by one half of each.
"""

from math import log

import numpy as np

from stream_fs.compiled import inner, kernel
from stream_fs.compiled.lanes import LINE, filled_line, load_line, ones, total
from stream_fs.methods.predictive.granules import bitmap_words
from stream_fs.methods.predictive.sample import STEPS, Sample

#: This many pairs go on to be tried in granules.
MOST_PAIRS = 3
#: So many take under a second, and Ctrl-C waits for a kernel to return.
_PAIRS_AT_A_TIME = 200_000


def promising_groups(sample: Sample, skip: int, span: int, *, triples: bool) -> list[tuple[int, ...]]:
    """The best pairs, and triple, beyond chance. In pairs a feature meets `span` others, after `skip`."""
    features = len(sample.columns)
    halves, ways = _halves(sample.levels, sample.numeric, sample.bounds)
    strengths, partners = np.zeros(features), np.zeros(features, np.int64)
    step = features if triples else _PAIRS_AT_A_TIME // max(1, span)
    for start in range(0, features, step):
        some = slice(start, start + step)
        triple, strength = _best_groups(
            halves,
            ways,
            sample.numeric,
            sample.rows,
            skip,
            span,
            triples,
            start,
            strengths[some],
            partners[some],
        )
    best = np.argsort(-strengths, kind="stable")[:MOST_PAIRS]
    pairs = [
        (int(first), int(partners[first]))
        for first in best
        if strengths[first] > _chance(9 * features * span)
    ]
    return [*pairs, *[triple] * (strength > _chance(features**3))]


def _chance(tries: int) -> float:
    """The largest of n chi-squares with one degree of freedom is near 2 ln n."""
    return 2 * log(tries + 1) + 2


@inner
def _chi_square(
    halves: np.ndarray, first: int, second: int, label: int, width: int, alike: int, rows: int
) -> float:
    counts = filled_line(0)
    for word in range(0, width, LINE):
        parity = load_line(halves, first * width + word) ^ load_line(halves, second * width + word)
        counts = (
            counts
            + ones(parity)
            + (ones(parity & load_line(halves, label * width + word)) << filled_line(32))
        )
    packed = np.int64(total(counts))
    odd, both = packed & 0xFFFFFFFF, packed >> 32
    excess = float(both * rows - odd * alike)
    # The added rows keep a nearly empty half from looking strong.
    return (
        excess
        * excess
        * rows
        / (float((odd + 8) * (rows - odd + 8)) * float((alike + 8) * (rows - alike + 8)))
    )


@kernel
def _halves(levels: np.ndarray, numeric: np.ndarray, bounds: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Three bitmaps for each feature and the label, an empty one and a spare; and how many of each differ."""
    features, rows = levels.shape
    width = bitmap_words(rows)
    halves = np.zeros((3 * features + 5) * width, np.uint64)
    labels = np.empty(rows, np.int16)
    for label in range(len(bounds) - 1):
        for row in range(bounds[label], bounds[label + 1]):
            labels[row] = label
    ways = np.empty(features + 1, np.int64)
    for feature in range(features + 1):
        cells = levels[feature] if feature < features else labels
        is_number = feature < features and numeric[feature]
        lows = highs = 0
        for word in range((rows + 63) // 64):
            low = high = 0
            for bit in range(min(64, rows - 64 * word)):
                cell = cells[np.uint64(64 * word + bit)]
                part = (
                    (cell > STEPS // 4) + (cell > STEPS // 2) + (cell > 3 * STEPS // 4) if is_number else cell
                )
                low, high = low | (part & 1) << bit, high | (part >> 1 & 1) << bit
            for way, half in enumerate((low, high, low ^ high)):
                halves[(3 * feature + way) * width + word] = half
            lows, highs = lows | low, highs | high
        ways[feature] = 3 if lows and highs else 1 + (highs != 0)
    return halves, ways


@kernel
def _best_groups(
    halves: np.ndarray,
    ways: np.ndarray,
    numeric: np.ndarray,
    rows: int,
    skip: int,
    span: int,
    triples: bool,
    start: int,
    strengths: np.ndarray,
    partners: np.ndarray,
) -> tuple[tuple[int, int, int], float]:
    """Fills in the best partners of the features from `start` on. Gives the best triple, and its strength."""
    features = len(numeric)
    width, spare = len(halves) // (3 * features + 5), 3 * features + 4
    triple, triple_strength = (0, 0, 0), 0.0
    alone, empty = np.empty(3 * features), 3 * features + 3
    for label in range(3 * features, 3 * features + ways[features]):
        counts = filled_line(0)
        for word in range(0, width, LINE):
            counts = counts + ones(load_line(halves, label * width + word))
        alike = np.int64(total(counts))
        for half in range(3 * features):
            alone[half] = _chi_square(halves, half, empty, label, width, alike, rows)
        for first in range(start, start + len(strengths)):
            for step in range(span):
                second = (first + 1 + (skip + step) % (features // 2)) % features
                for one in range(3 * first, 3 * first + ways[first]):
                    for other in range(3 * second, 3 * second + ways[second]):
                        strength = (
                            _chi_square(halves, one, other, label, width, alike, rows)
                            - alone[one]
                            - alone[other]
                        )
                        if strength > strengths[first - start]:
                            strengths[first - start], partners[first - start] = strength, second
        # A number is halved at its median, which is its second way.
        for first in range(features * triples):
            for second in range(first):
                one, other = 3 * first + numeric[first], 3 * second + numeric[second]
                for word in range(width):
                    halves[spare * width + word] = halves[one * width + word] ^ halves[other * width + word]
                known = (
                    alone[one] + alone[other] + _chi_square(halves, spare, empty, label, width, alike, rows)
                )
                for third in range(second):
                    last = 3 * third + numeric[third]
                    strength = (
                        _chi_square(halves, spare, last, label, width, alike, rows) - known - alone[last]
                    )
                    if strength > triple_strength:
                        triple, triple_strength = (first, second, third), strength
    return triple, triple_strength
