"""Cuts rows into folds. `classes` is negative for an unlabelled row, which no fold is tested on."""

from typing import NamedTuple

import numpy as np

#: Folds by time test on this last share of the rows, so that the first of them has enough to learn from.
TESTED_SHARE = 0.5


class Fold(NamedTuple):
    """Positions of rows, in rising order."""

    train: np.ndarray
    test: np.ndarray


def random_folds(classes: np.ndarray, folds: int, seed: int = 0) -> list[Fold]:
    return group_folds(classes, np.arange(len(classes)), folds, seed)


def group_folds(classes: np.ndarray, groups: np.ndarray, folds: int, seed: int = 0) -> list[Fold]:
    """Each group is tested in one fold, and learned from in the others."""
    fold_of = _dealt(classes, groups, folds, seed)
    return _usable(classes, [(fold_of != fold, fold_of == fold) for fold in range(folds)])


def time_folds(
    classes: np.ndarray, times: np.ndarray, starts: np.ndarray, groups: np.ndarray | None, seed: int = 0
) -> list[Fold]:
    """Each period is tested after learning from the rows before it.

    With `groups`, a fold also leaves its share of them unlearned, and tests only on those that it never saw.
    """
    period = np.searchsorted(starts, times, side="right") - 1
    sides = [(period < fold, period == fold) for fold in range(len(starts))]
    if groups is not None:
        share_of = _dealt(classes, groups, max(len(starts), 2), seed)
        for fold, (train, test) in enumerate(sides):
            train &= share_of != fold % (share_of.max() + 1)
            test &= ~np.isin(groups, groups[train & (classes >= 0)])
    return _usable(classes, sides)


def period_starts(times: np.ndarray, folds: int) -> np.ndarray:
    """When each period to test begins. Rows of one time stay together, which may leave fewer periods."""
    shares = 1 - TESTED_SHARE + TESTED_SHARE * np.arange(folds) / folds
    starts = np.sort(times)[(shares * len(times)).astype(int)]
    # The first time has nothing before it.
    return np.unique(np.maximum(starts, np.unique(times)[:2][-1]))


def labelled_sample(classes: np.ndarray, most: int, seed: int = 0) -> np.ndarray:
    labelled = np.flatnonzero(classes >= 0)
    return np.random.default_rng(seed).choice(labelled, min(most, len(labelled)), replace=False)


def _dealt(classes: np.ndarray, groups: np.ndarray, folds: int, seed: int) -> np.ndarray:
    """Each row's fold, or -1 if its group has no label. Groups are dealt out by their mean class.

    scikit-learn's stratified splitters refuse classes with fewer rows than folds, or loop over the groups.
    """
    labelled = classes >= 0
    sizes = np.bincount(groups, labelled)
    order = np.random.default_rng(seed).permutation(np.flatnonzero(sizes))
    strata = np.round(np.bincount(groups, classes * labelled)[order] / sizes[order])
    fold_of = np.full(len(sizes), -1)
    fold_of[order[np.argsort(strata, kind="stable")]] = np.arange(len(order)) % folds
    return fold_of[groups]


def _usable(classes: np.ndarray, sides: list[tuple[np.ndarray, np.ndarray]]) -> list[Fold]:
    """The folds that have a label on both sides."""
    labelled = classes >= 0
    return [
        Fold(np.flatnonzero(train), np.flatnonzero(test & labelled))
        for train, test in sides
        if (train & labelled).any() and (test & labelled).any()
    ]
