"""What a method must say about a pair of rows, and what it may keep for each row.

A formula and a collector are named tuples whose methods are compiled into the kernels.
"""

from typing import Any, NamedTuple

import numpy as np

from stream_fs.compiled import dispatched, inner
from stream_fs.compiled.lanes import Lanes, absolute, maximum, minimum, where
from stream_fs.counting.totals import (
    ALL,
    BASE,
    FIRST_VARIANT,
    KINDS,
    conflict_count,
    difference,
    value,
)
from stream_fs.table.scales import GRID

#: The distance between two categories: beyond any radius.
APART = GRID + 1

gap = dispatched("gap")
combine = dispatched("combine")
weight = dispatched("weight")
featureless = dispatched("featureless")
significance = dispatched("significance")
meet = dispatched("meet")
close = dispatched("close")


class Metric(NamedTuple):
    """How each feature is measured."""

    #: The widest difference at which a pair still counts, or -1 for a categorical feature.
    radii: np.ndarray
    #: A difference is shifted left by this, which puts any two categories APART.
    shifts: np.ndarray
    #: One number for the formula's own use.
    parameters: np.ndarray


def metric_of(numeric: np.ndarray, radii: np.ndarray | int, parameters: np.ndarray | None = None) -> Metric:
    return Metric(
        np.where(numeric, radii, -1).astype(np.int64),
        ~numeric * np.int32(APART.bit_length()),
        np.zeros(len(numeric), np.float32) if parameters is None else parameters.astype(np.float32),
    )


@inner
def gaps_between(formula: Any, mine: Lanes, theirs: Lanes, shift: Lanes, parameter: Lanes) -> Lanes:
    """Lanes may be pairs or features. A missing cell, which is negative, is at no distance from any."""
    steps = minimum(absolute(theirs - mine) << shift, APART)
    return gap(formula, where((theirs | mine) > -1, steps, 0), parameter)


@inner
def loss(totals: np.ndarray, subset: int, without_features: tuple[float, ...]) -> float:
    worst = 0.0
    for kind in range(KINDS):
        excess = difference(totals, subset, ALL, kind) if without_features[kind] else 0.0
        if excess > 0:
            worst = max(worst, excess / (without_features[kind] - value(totals, ALL, kind)))
    return worst


@inner
def is_reduct(formula: Any, totals: np.ndarray, class_counts: np.ndarray, removals: int) -> bool:
    """Whether the base is enough, and each of the variants, which lack a feature, is not."""
    without_features = featureless(formula, class_counts)
    for variant in range(removals):
        if loss(totals, FIRST_VARIANT + variant, without_features) <= formula.tolerance / 2:
            return False
    return loss(totals, BASE, without_features) <= formula.tolerance


class Formula:
    """The defaults. A formula has at least the fields `unit` (the weight of equal rows) and `tolerance`."""

    def gap(self: Any, steps: Lanes, parameter: Lanes) -> Lanes:
        """How far apart a distance on one feature puts the pairs: 0 for a distance of 0."""
        raise NotImplementedError

    def combine(self: Any, first: Lanes, second: Lanes) -> Lanes:
        """The gap over two sets of features."""
        return maximum(first, second)

    def weight(self: Any, gap: Lanes) -> Lanes:
        """How much a pair counts, from 0 to `unit`. Once it is 0, it is 0 for every wider gap."""
        raise NotImplementedError

    def featureless(self: Any, class_counts: np.ndarray) -> tuple[float, float, float, float]:
        """Each kind of total for the empty subset, or 0 for a kind that is no part of the measure."""
        return conflict_count(class_counts) * self.unit, 0.0, 0.0, 0.0

    def significance(self: Any, before: np.ndarray, falls: np.ndarray, class_counts: np.ndarray) -> float:
        """The paper's score for a candidate, from the fall in each kind of total that the measure uses."""
        return falls[0] + falls[1] + falls[2] + falls[3]


class WithinRadius(NamedTuple):
    """The fields of a formula under which two rows are neighbours, or are not."""

    #: In grid steps.
    radius: int
    tolerance: float
    unit: int = 1


class Collector:
    """Keeps more of a scan than its sums over pairs."""

    def meet(self: Any, scan: Any, query: Any, tile: int, lanes: np.uint64, on_base: Lanes) -> None:
        """The query's rows may have neighbours in these lanes. `scan.lanes` says on which subsets."""

    def close(self: Any, scan: Any, query: Any) -> None:
        """The query's rows have been compared with every tile."""
