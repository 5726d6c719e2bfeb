"""Compares a subset, or what a method selects, with all features."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from msgspec import Struct

from stream_fs.engine.dataset import Dataset
from stream_fs.errors import InputError
from stream_fs.evaluation.decisions import DecisionPerformance, decision_performance
from stream_fs.evaluation.folds import labelled_sample
from stream_fs.evaluation.scaled import ScaledTable, calibrated, scaled
from stream_fs.evaluation.scores import Score, label_variance, scores, summary
from stream_fs.evaluation.splitting import Split, split
from stream_fs.files.names import no_such_column
from stream_fs.files.whole import WholeTable


class Trial(NamedTuple):
    folds: int
    #: The most rows that a model learns from or is tested on, and that blocks are made of.
    sample: int
    bins: int
    seed: int
    #: "auto", "random", "time" or "group".
    split: str = "auto"


class Comparison(Struct, frozen=True, kw_only=True):
    #: None if the subset was given.
    method: str | None
    #: As given, or as selected from the whole table.
    features: tuple[str, ...]
    fold_features: list[tuple[str, ...]]
    all_features: int
    rows: int
    labelled: int
    label_type: str
    sample: int
    commonest_class: float
    split: Split
    #: Each by model. A metric is empty if it is not for this type of label, or is defined in no fold.
    accuracy: dict[str, Score]
    auc: dict[str, Score]
    average_precision: dict[str, Score]
    r2: dict[str, Score]
    mae: dict[str, Score]
    #: For "subset" and "all". None where the cap on blocks was hit.
    decision_performance: dict[str, DecisionPerformance | None]
    format: int = 1


def compare(
    whole: WholeTable,
    given: Sequence[str],
    trial: Trial,
    note: Callable[[str], None] = lambda text: None,
    progress: Callable[[str, float], None] = lambda stage, share: None,
) -> Comparison:
    """If no features are given, the method selects them in each fold, from its training rows."""
    engine_table = calibrated(whole.block, whole.settings)
    table = scaled(engine_table)
    _check(table, given, trial.folds, note)
    subset = table.only(given).names

    progress("splitting", 0)
    how, folds = split(table, trial.split, trial.folds, trial.seed, note)
    variance = label_variance(table.take(np.concatenate([fold.test for fold in folds])))
    fold_features, fold_scores, steps = [], [], len(folds) + 1
    for number, fold in enumerate(folds):
        train, test = table.take(fold.train), table.take(fold.test)
        stage = f"fold {number + 1} of {len(folds)}"
        progress(f"{stage}: selecting", number / steps)
        fold_features.append(subset if given else train.select(whole.settings))
        progress(f"{stage}: predicting", (number + 0.5) / steps)
        train, test = _sampled(train, trial), _sampled(test, trial)
        sides = fold_features[-1], table.names, ()
        scored = {side: scores(train.only(side), test.only(side), variance) for side in set(sides)}
        fold_scores.append([scored[side] for side in sides])

    progress("grading the whole table", len(folds) / steps)
    if not given:
        update = Dataset(**whole.settings).load_blocks([whole.block])
        subset = update.features
        if not subset:
            note(f"the reduct is empty: {update.why}")
    graded = _sampled(table, trial)
    return Comparison(
        method=None if given else update.method,
        features=subset,
        fold_features=fold_features,
        all_features=len(table.names),
        rows=engine_table.rows,
        labelled=engine_table.labelled,
        label_type=table.label_type,
        sample=len(graded.classes),
        commonest_class=float(table.class_weights.max() / table.class_weights.sum()),
        split=how,
        accuracy=summary(fold_scores, "accuracy"),
        auc=summary(fold_scores, "auc"),
        average_precision=summary(fold_scores, "average_precision"),
        r2=summary(fold_scores, "r2"),
        mae=summary(fold_scores, "mae"),
        decision_performance={
            side: decision_performance(part.binned(trial.bins), part.classes)
            for side, part in (("subset", graded.only(subset)), ("all", graded))
        },
    )


def _check(rows: ScaledTable, given: Sequence[str], folds: int, note: Callable[[str], None]) -> None:
    table, labelled = rows.source, np.count_nonzero(rows.classes >= 0)
    for name, role in table.settings.roles.items():
        if name not in table.names:
            raise InputError(no_such_column(name, table.names, f"--{role}"))
    for name in given:
        if name not in table.names:
            raise InputError(no_such_column(name, table.names, "--feature"))
        if name in table.ignored:
            note(f"column {name!r} is ignored ({table.ignored[name]}), so the subset goes without it")
    if np.count_nonzero(rows.class_weights) < 2:
        raise InputError("accuracy needs rows with at least two different labels")
    if labelled < folds:
        raise InputError(f"{labelled:,} labelled rows are too few for {folds:,} folds; lower --folds")
    for text in table.notes:
        note(text)


def _sampled(table: ScaledTable, trial: Trial) -> ScaledTable:
    return table.take(labelled_sample(table.classes, trial.sample, trial.seed))
