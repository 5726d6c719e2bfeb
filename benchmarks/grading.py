"""Scores subsets of a public set with the classifiers of `stream-fs evaluate`."""

from collections.abc import Iterable, Sequence
from functools import cache
from typing import Any

import pandas as pd

from benchmarks.public_data import PublicSet
from stream_fs.evaluation.folds import random_folds
from stream_fs.evaluation.models import classifiers as fitted_classifiers
from stream_fs.evaluation.scaled import ScaledTable, calibrated, scaled
from stream_fs.files.options import TableOptions
from stream_fs.files.whole import WholeTable, read_table


def read(public: PublicSet, **settings: Any) -> WholeTable:
    return read_table(public.frame, TableOptions(label=public.label), {"columns": public.columns, **settings})


def accuracies(
    train: ScaledTable, test: ScaledTable, names: Sequence[str], neighbours: int
) -> dict[str, float]:
    models = fitted_classifiers(train, test, names, neighbours)
    return {name: model.score(unseen, test.classes) for name, model, unseen in models}


class Grader:
    """Cross-validates on fixed folds, and scores no subset twice."""

    def __init__(
        self,
        public: PublicSet,
        folds: int,
        classifiers: Sequence[str] = ("knn", "tree", "svm", "bayes"),
        neighbours: int = 5,
        scale: str = "rank",
    ) -> None:
        whole = read(public, scale=scale)
        self.table = scaled(calibrated(whole.block, whole.settings))
        self._folds = [tuple(map(self.table.take, rows)) for rows in random_folds(self.table.classes, folds)]
        self._score = cache(
            lambda fold, features: accuracies(
                *(part.only(features) for part in self._folds[fold]), classifiers, neighbours
            )
        )

    def subset(self, features: Iterable[str] | None = None) -> pd.Series:
        """Each classifier's accuracy in percent, and the size. By default, of all features."""
        return self._mean([self.table.names if features is None else tuple(features)] * len(self._folds))

    def method(self, **settings: Any) -> pd.Series:
        """The same, selecting inside each fold."""
        return self._mean([train.select(settings) for train, _ in self._folds])

    def _mean(self, subsets: list[tuple[str, ...]]) -> pd.Series:
        scores = 100 * pd.DataFrame(map(self._score, range(len(subsets)), subsets, strict=True))
        return scores.assign(size=[len(subset) for subset in subsets]).mean()


def print_table(title: str, table: pd.DataFrame) -> None:
    print(f"\n{title}\n\n{table.to_markdown(floatfmt='.1f', missingval='')}", flush=True)
