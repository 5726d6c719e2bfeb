"""Each peer ranks all features, the last that it would eliminate first."""

import numpy as np
from boruta import BorutaPy
from catboost import CatBoostClassifier, CatBoostRegressor
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor

from benchmarks.tomorrow.boosting import Boosting

#: Each round of elimination keeps this share of the features.
KEPT = 0.8


def by_lightgbm(boosting: Boosting, rows: np.ndarray) -> list[str]:
    features, eliminated = boosting.public.features, []
    while len(features) > 1:
        gains = boosting.fit(features, rows).booster_.feature_importance("gain")
        ranked = [features[place] for place in np.argsort(-gains, kind="stable")]
        kept = int(KEPT * len(features))
        features, eliminated = ranked[:kept], ranked[kept:] + eliminated
    return features + eliminated


def by_catboost(boosting: Boosting, rows: np.ndarray) -> list[str]:
    public = boosting.public
    cells, labels = boosting.cells.iloc[rows], boosting.labels[rows]
    model = (CatBoostRegressor if public.is_regression else CatBoostClassifier)(
        iterations=100,
        one_hot_max_size=32,
        thread_count=1,
        allow_writing_files=False,
        cat_features=public.categorical,
    )
    summary = model.select_features(
        cells,
        labels,
        features_for_select=list(range(len(public.features))),
        num_features_to_select=1,
        steps=5,
        train_final_model=False,
        logging_level="Silent",
    )
    return [
        public.features[place]
        for place in summary["selected_features"] + summary["eliminated_features"][::-1]
    ]


def by_boruta(cells: np.ndarray, labels: np.ndarray, is_regression: bool) -> np.ndarray:
    """Whether it confirms each column."""
    forest = (RandomForestRegressor if is_regression else RandomForestClassifier)(
        max_depth=5, max_features="sqrt"
    )
    return (
        BorutaPy(forest, n_estimators=100, max_iter=30, random_state=0)
        .fit(np.nan_to_num(cells), labels)
        .support_
    )
