"""Exact sums over pairs: one for each subset and kind, in two words, as one would overflow."""

import math

import numpy as np

from stream_fs.compiled import inner

# Subsets: the base, all features, and then the base's variants.
BASE, ALL, FIRST_VARIANT = range(3)
# Kinds: ordered pairs of distinct rows with different labels, the same label or none, and a counter's own.
CONFLICTS, ALIKE, UNLABELLED, OWN = range(4)
KINDS = 4
#: One bit of entropy, in the integers that its terms are summed in.
BIT = 2**32
_TIMES_LOG = np.array([int(count * math.log2(count or 1) * BIT) for count in range(4096)])
_LOW_BITS = 24
_LOW = 2**_LOW_BITS - 1


def empty_totals(variants: int) -> np.ndarray:
    return np.zeros((FIRST_VARIANT + variants, KINDS, 2), np.int64)


@inner
def add(totals: np.ndarray, subset: int, kind: int, amount: int, times: int) -> None:
    low = totals[subset, kind, 1] + (amount & _LOW) * times
    totals[subset, kind, 0] += (amount >> _LOW_BITS) * times + (low >> _LOW_BITS)
    totals[subset, kind, 1] = low & _LOW


@inner
def value(totals: np.ndarray, subset: int, kind: int) -> float:
    return totals[subset, kind, 0] * float(_LOW + 1) + totals[subset, kind, 1]


@inner
def difference(totals: np.ndarray, first: int, second: int, kind: int) -> float:
    """Zero only if the two totals are exactly equal."""
    high = totals[first, kind, 0] - totals[second, kind, 0]
    return high * float(_LOW + 1) + (totals[first, kind, 1] - totals[second, kind, 1])


def values(totals: np.ndarray) -> np.ndarray:
    """Totals, or differences between them, as floats."""
    return totals[..., 0] * float(_LOW + 1) + totals[..., 1]


def summed(shares: list[np.ndarray]) -> np.ndarray:
    high, low = np.moveaxis(np.sum(shares, axis=0), -1, 0)
    return np.stack([high + (low >> _LOW_BITS), low & _LOW], axis=-1)


@inner
def conflict_count(class_counts: np.ndarray) -> float:
    """Ordered pairs with different labels. The first count is of unlabelled rows."""
    rows = alike = 0
    for count in class_counts[1:]:
        rows, alike = rows + count, alike + count * count
    return float(rows * rows - alike)


@inner
def times_log(count: int) -> int:
    """count × log₂(count), in units of BIT."""
    if count < len(_TIMES_LOG):
        return _TIMES_LOG[np.uint64(max(count, 0))]
    return int(count * math.log2(count) * BIT)
