"""Scores the models on a fold's test rows, and sums the folds up."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np
from msgspec import Struct
from sklearn.metrics import average_precision_score, mean_absolute_error, mean_squared_error, roc_auc_score

from stream_fs.evaluation.models import classifiers, regressors
from stream_fs.evaluation.scaled import ScaledTable

#: By metric and model. A metric that the test rows leave undefined is absent.
Scores = dict[str, dict[str, float]]


class Score(Struct, frozen=True):
    """Means over the folds in which the metric is defined."""

    subset: float
    all: float
    #: That of the difference. None with a single fold.
    standard_error: float | None
    #: With no features.
    baseline: float
    folds: int


def label_variance(tested: ScaledTable) -> float:
    tested = _finite(tested)
    labels, weights = tested.labels, tested.weights
    if not len(labels) or not np.ptp(labels):
        return 0.0
    return float(np.average(np.square(labels - np.average(labels, weights=weights)), weights=weights))


def scores(train: ScaledTable, test: ScaledTable, variance: float) -> Scores:
    """Both sides hold only labelled rows.

    R² is taken against the `variance` of all folds' test rows. A fold of few groups has too little.
    """
    found: Scores = defaultdict(dict)
    ranked = _ranked_classes(test)
    for name, model, unseen in classifiers(train, test):
        found["accuracy"][name] = model.score(unseen, test.classes, test.weights)
        if ranked:
            confidences = _confidences(model, unseen)
            # A class that the model never saw ranks all rows alike.
            pairs = [(test.classes == code, confidences.get(code, np.zeros(len(unseen)))) for code in ranked]
            for metric, score in (("auc", roc_auc_score), ("average_precision", average_precision_score)):
                found[metric][name] = float(
                    np.mean([score(*pair, sample_weight=test.weights) for pair in pairs])
                )

    train, test = _finite(train), _finite(test)
    if test.label_type == "numeric" and len(train.slots) and len(test.slots):
        for name, model, unseen in regressors(train, test):
            predicted = model.predict(unseen)
            found["mae"][name] = mean_absolute_error(test.labels, predicted, sample_weight=test.weights)
            if variance:
                error = mean_squared_error(test.labels, predicted, sample_weight=test.weights)
                found["r2"][name] = 1 - error / variance
    return dict(found)


def summary(folds: Sequence[Sequence[Scores]], metric: str) -> dict[str, Score]:
    """For each model, from each fold's scores with the subset, with all features and with none."""
    defined = [[side[metric] for side in fold] for fold in folds if metric in fold[0]]
    by_model = {}
    for name in defined[0][0] if defined else ():
        subset, everything, nothing = np.transpose([[side[name] for side in fold] for fold in defined])
        count = len(defined)
        error = float(np.std(subset - everything, ddof=1) / np.sqrt(count)) if count > 1 else None
        by_model[name] = Score(
            float(subset.mean()), float(everything.mean()), error, float(nothing.mean()), count
        )
    return by_model


def _finite(table: ScaledTable) -> ScaledTable:
    return table.take(np.isfinite(table.labels))


def _ranked_classes(test: ScaledTable) -> list[int]:
    """The classes to rank against the rest: those in the test rows or, of a table's two, the rarer."""
    present, counts = np.unique(test.classes).tolist(), test.source.class_counts
    if test.label_type == "numeric" or len(present) < 2:
        return []
    return [min(reversed(present), key=counts.__getitem__)] if np.count_nonzero(counts) == 2 else present


def _confidences(model: Any, unseen: np.ndarray) -> dict[int, np.ndarray]:
    """For each class that the model knows, a number that is higher for a row more likely to be of it."""
    table = (
        model.predict_proba(unseen) if hasattr(model, "predict_proba") else model.decision_function(unseen)
    )
    return dict(zip(model.classes_.tolist(), (-table, table) if table.ndim == 1 else table.T, strict=True))
