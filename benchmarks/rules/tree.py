"""The peer: scikit-learn's decision tree on all features, with its pruning chosen by cross-validation."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from sklearn.tree import DecisionTreeClassifier

from benchmarks.public_data import PublicSet
from stream_fs.evaluation.folds import Fold, random_folds

INNER_FOLDS = 5


class TreeResult(NamedTuple):
    accuracy: float
    #: Its inner nodes.
    tests: int
    #: The depths of its leaves, summed: the conditions that it takes to write the tree as rules.
    paths: int


def tree_result(data: PublicSet, fold: Fold) -> TreeResult:
    """Categories are one-hot, with missing as one of them. Missing numbers go to the better side."""
    cells = pd.get_dummies(data.frame[data.features], columns=data.categorical, dummy_na=True)
    cells, classes = cells.to_numpy(np.float32), pd.factorize(data.frame[data.label], sort=True)[0]
    known, labels = cells[fold.train], classes[fold.train]
    model = DecisionTreeClassifier(random_state=0, ccp_alpha=_best_alpha(known, labels)).fit(known, labels)
    is_leaf, depths = model.tree_.children_left < 0, model.tree_.compute_node_depths() - 1
    accuracy = model.score(cells[fold.test], classes[fold.test])
    return TreeResult(accuracy, int((~is_leaf).sum()), int(depths[is_leaf].sum()))


def _best_alpha(cells: np.ndarray, classes: np.ndarray) -> float:
    """Tries every tree on the pruning path. Of the most accurate, the smallest wins."""
    path = DecisionTreeClassifier(random_state=0).cost_complexity_pruning_path(cells, classes).ccp_alphas
    path = np.unique(np.maximum(path, 0))
    alphas = np.append(np.sqrt(path[:-1] * path[1:]), path[-1])
    right = sum(
        right_by_alpha(
            DecisionTreeClassifier(random_state=0).fit(cells[train], classes[train]),
            cells[test],
            classes[test],
            alphas,
        )
        for train, test in random_folds(classes, INNER_FOLDS)
    )
    return float(alphas[right == np.max(right)][-1])


def right_by_alpha(
    model: DecisionTreeClassifier, cells: np.ndarray, classes: np.ndarray, alphas: np.ndarray
) -> np.ndarray:
    """How many rows the tree gets right under each `ccp_alpha`, without fitting it again for each."""
    tree = model.tree_
    rows, nodes = model.decision_path(cells).nonzero()
    guesses = model.classes_[tree.value[:, 0].argmax(axis=1)]
    right_as_leaf = np.bincount(nodes, guesses[nodes] == classes[rows], tree.node_count)
    risks = tree.impurity * tree.weighted_n_node_samples / tree.weighted_n_node_samples[0]
    best = {}
    for node in reversed(range(tree.node_count)):
        cost, right = risks[node] + alphas, np.full(len(alphas), right_as_leaf[node])
        if tree.children_left[node] >= 0:
            split_cost, split_right = best.pop(tree.children_left[node]) + best.pop(tree.children_right[node])
            cost, right = np.minimum(cost, split_cost), np.where(split_cost < cost, split_right, right)
        best[node] = np.array([cost, right])
    return best[0][1]
