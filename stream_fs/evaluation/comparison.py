"""Compares a subset, or what each method selects, with all features."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from msgspec import UNSET, Struct, UnsetType

from stream_fs.engine.dataset import Dataset
from stream_fs.errors import InputError
from stream_fs.evaluation.decisions import DecisionPerformance, decision_performance
from stream_fs.evaluation.folds import labelled_sample
from stream_fs.evaluation.grading import RuleGrade, mean_grade, rule_grade
from stream_fs.evaluation.scaled import ScaledTable, calibrated, scaled
from stream_fs.evaluation.scores import Score, Scores, label_variance, scores, summary
from stream_fs.evaluation.splitting import Split, split
from stream_fs.files.whole import WholeTable
from stream_fs.messages.settings import METHODS


class Trial(NamedTuple):
    folds: int
    #: The most rows that a model learns from or is tested on, and that blocks are made of.
    sample: int
    bins: int
    seed: int
    #: "auto", "random", "time" or "group".
    split: str = "auto"
    #: Whether to grade rules over the subset too.
    rules: bool = False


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
    rules: RuleGrade | UnsetType = UNSET
    format: int = 1


def compare(
    whole: WholeTable,
    given: Sequence[str],
    methods: Sequence[str],
    trial: Trial,
    note: Callable[[str], None] = lambda text: None,
    progress: Callable[[str, float], None] = lambda stage, share: None,
) -> list[Comparison]:
    """For the given features or else for each method, which selects in each fold from its training rows."""
    # Methods differ on which labels are a quantity, so one must read them for all, whatever their order.
    reading = min(methods, key=METHODS.index)
    engine_table = calibrated(whole.block, whole.settings | {"method": reading})
    table = scaled(engine_table)
    table.check(given, note)
    _check_labels(table, trial.folds)
    agreed = {"label_type": table.label_type} if len(methods) > 1 else {}
    entrants = [_Entrant(None)] if given else [_Entrant(method) for method in methods]

    progress("splitting", 0)
    how, folds = split(table, trial.split, trial.folds, trial.seed, note)
    variance = label_variance(table.take(np.concatenate([fold.test for fold in folds])))
    steps = len(folds) + 1
    for number, fold in enumerate(folds):
        train, test = table.take(fold.train), table.take(fold.test)
        stage = f"fold {number + 1} of {len(folds)}"
        progress(f"{stage}: selecting", number / steps)
        subsets = [
            train.select(whole.settings | {"method": each.method}) if each.method else table.only(given).names
            for each in entrants
        ]
        progress(f"{stage}: predicting", (number + 0.5) / steps)
        known, unseen = _sampled(train, trial), _sampled(test, trial)
        scored = {
            side: scores(known.only(side), unseen.only(side), variance)
            for side in {*subsets, table.names, ()}
        }
        for entrant, subset in zip(entrants, subsets, strict=True):
            entrant.features.append(subset)
            entrant.scores.append([scored[side] for side in (subset, table.names, ())])
            if trial.rules:
                entrant.grades.append(rule_grade(train.only(subset), unseen.only(subset)))

    progress("grading the whole table", len(folds) / steps)
    graded = _sampled(table, trial)

    @cache
    def performance(features: tuple[str, ...]) -> DecisionPerformance | None:
        return decision_performance(graded.only(features).binned(trial.bins), graded.classes)

    comparisons = []
    for entrant in entrants:
        subset = table.only(given).names
        if entrant.method:
            settings: dict[str, Any] = whole.settings | agreed | {"method": entrant.method}
            update = Dataset(**settings).load_blocks([whole.block])
            if not (subset := update.features):
                whose = f" by {entrant.method}" if len(entrants) > 1 else ""
                note(f"the reduct{whose} is empty: {update.why}")
        comparison = Comparison(
            method=entrant.method,
            features=subset,
            fold_features=entrant.features,
            all_features=len(table.names),
            rows=engine_table.rows,
            labelled=engine_table.labelled,
            label_type=table.label_type,
            sample=len(graded.classes),
            commonest_class=float(table.class_weights.max() / table.class_weights.sum()),
            split=how,
            accuracy=summary(entrant.scores, "accuracy"),
            auc=summary(entrant.scores, "auc"),
            average_precision=summary(entrant.scores, "average_precision"),
            r2=summary(entrant.scores, "r2"),
            mae=summary(entrant.scores, "mae"),
            decision_performance={"subset": performance(subset), "all": performance(table.names)},
            rules=mean_grade(entrant.grades) if trial.rules else UNSET,
        )
        comparisons.append(comparison)
    return comparisons


@dataclass
class _Entrant:
    """A method, or None for the given subset, and what came of it in each fold."""

    method: str | None
    features: list[tuple[str, ...]] = field(default_factory=list)
    #: With its features, with all and with none.
    scores: list[list[Scores]] = field(default_factory=list)
    grades: list[RuleGrade] = field(default_factory=list)


def _check_labels(rows: ScaledTable, folds: int) -> None:
    if np.count_nonzero(rows.class_weights) < 2:
        raise InputError("accuracy needs rows with at least two different labels")
    if (labelled := np.count_nonzero(rows.classes >= 0)) < folds:
        raise InputError(f"{labelled:,} labelled rows are too few for {folds:,} folds; lower --folds")


def _sampled(table: ScaledTable, trial: Trial) -> ScaledTable:
    return table.take(labelled_sample(table.classes, trial.sample, trial.seed))
