"""LightGBM, as the judge of a subset and as the peer that selects one."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from lightgbm import LGBMClassifier, LGBMRegressor
from sklearn.ensemble import ExtraTreesClassifier, ExtraTreesRegressor
from sklearn.metrics import log_loss, mean_squared_error, r2_score, roc_auc_score

from benchmarks.public_data import PublicSet

BLOCKS, FOLDS, ROUNDS = 8, 4, 2


class Boosting:
    """Rows are named by their positions in the set."""

    def __init__(self, public: PublicSet) -> None:
        self.public = public
        labels = public.frame[public.label]
        self.labels = labels.to_numpy() if public.is_regression else pd.factorize(labels, sort=True)[0]
        self.cells = public.frame[public.features].copy()
        for name in public.categorical:
            self.cells[name] = pd.factorize(self.cells[name])[0]

    def fit(self, features: Sequence[str], rows: np.ndarray):
        model = (LGBMRegressor if self.public.is_regression else LGBMClassifier)(n_jobs=1, verbose=-1)
        categorical = [place for place, name in enumerate(features) if name in self.public.categorical]
        return model.fit(self._cells(features, rows), self.labels[rows], categorical_feature=categorical)

    def _cells(self, features: Sequence[str], rows: np.ndarray) -> np.ndarray:
        # With no features, a constant column makes the model guess from the labels alone.
        return self.cells.iloc[rows][list(features)].to_numpy(float) if features else np.zeros((len(rows), 1))

    def score(self, features: Sequence[str], train: np.ndarray, test: np.ndarray) -> float:
        """R², AUC for two classes, or else accuracy, times 100."""
        return self._score(self.fit(features, train), self._cells(features, test), self.labels[test])

    def forest_score(self, features: Sequence[str], train: np.ndarray, test: np.ndarray) -> float:
        """The same by extra-trees, which take a category as its code."""
        forest = (ExtraTreesRegressor if self.public.is_regression else ExtraTreesClassifier)(random_state=0)
        forest.fit(self._cells(features, train), self.labels[train])
        return self._score(forest, self._cells(features, test), self.labels[test])

    def _score(self, model, cells: np.ndarray, truth: np.ndarray) -> float:
        if self.public.is_regression:
            return 100 * r2_score(truth, model.predict(cells))
        if self.labels.max() == 1:
            return 100 * roc_auc_score(truth, model.predict_proba(cells)[:, 1])
        return 100 * model.score(cells, truth)

    def careful(self, features: Sequence[str], rows: np.ndarray) -> list[str]:
        """Keeps the features whose permutation importance on held-out blocks exceeds its standard error."""
        blocks, random = np.array_split(rows, BLOCKS), np.random.default_rng(0)
        for _ in range(ROUNDS):
            rises = np.zeros((BLOCKS, len(features)))
            for fold in range(FOLDS):
                model = self.fit(features, np.setdiff1d(rows, np.concatenate(blocks[fold::FOLDS])))
                for block in range(fold, BLOCKS, FOLDS):
                    cells, truth = self._cells(features, blocks[block]), self.labels[blocks[block]]
                    loss = self._loss(model, cells, truth)
                    for place in np.flatnonzero(model.feature_importances_):
                        shuffled = cells.copy()
                        shuffled[:, place] = random.choice(
                            self._cells([features[place]], rows)[:, 0], len(cells)
                        )
                        rises[block, place] = self._loss(model, shuffled, truth) - loss
            errors = rises.std(axis=0, ddof=1) / BLOCKS**0.5
            features = [
                name for name, kept in zip(features, rises.mean(axis=0) > errors, strict=True) if kept
            ]
        return list(features)

    def _loss(self, model, cells: np.ndarray, truth: np.ndarray) -> float:
        if self.public.is_regression:
            return mean_squared_error(truth, model.predict(cells))
        known = np.isin(truth, model.classes_)
        if not known.any() or len(model.classes_) < 2:
            return 0.0
        return log_loss(truth[known], model.predict_proba(cells[known]), labels=model.classes_)
