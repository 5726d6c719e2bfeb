"""scikit-learn's models, untuned, over mixed columns with missing cells."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from sklearn.compose import TransformedTargetRegressor
from sklearn.dummy import DummyClassifier, DummyRegressor
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor
from sklearn.impute import SimpleImputer
from sklearn.naive_bayes import CategoricalNB
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.svm import SVC, SVR
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor
from sklearn.utils.validation import has_fit_parameter

from stream_fs.evaluation.scaled import ScaledTable
from stream_fs.table.scales import GRID, MISSING

MODELS = {
    "knn": "k-nearest neighbours",
    "tree": "decision tree",
    "svm": "SVM",
    "bayes": "naive Bayes",
    "boosting": "gradient boosting",
}
NEIGHBOURS = 5
#: A feature's rarer categories share one column.
_MOST_CATEGORIES = 50
_BAYES_BINS = 10
#: Early stopping would hold out random rows, which the split may have ruled out.
_BOOSTING = {"early_stopping": False, "random_state": 0}

#: A model's name, the model once it has learned, and the test rows as it takes them.
Fitted = tuple[str, Any, np.ndarray]


def classifiers(
    train: ScaledTable, test: ScaledTable, names: Sequence[str] = tuple(MODELS), neighbours: int = NEIGHBOURS
) -> Iterator[Fitted]:
    """With nothing to learn, all guess the commonest class."""
    if not train.names or np.ptp(train.classes) == 0:
        return _fitted(
            dict.fromkeys(names, (DummyClassifier(), (train.grid, test.grid))), train.classes, train.weights
        )
    vectors = _vectors(train, test)
    # A missing cell is category 0.
    codes = train.binned(_BAYES_BINS) - MISSING, test.binned(_BAYES_BINS) - MISSING
    models = {
        "knn": (KNeighborsClassifier(min(neighbours, len(train.slots)), algorithm="brute"), vectors),
        "tree": (DecisionTreeClassifier(random_state=0), vectors),
        "svm": (SVC(), vectors),
        "bayes": (CategoricalNB(min_categories=codes[1].max(axis=0) + 1), codes),
        "boosting": (HistGradientBoostingClassifier(**_BOOSTING), vectors),
    }
    return _fitted({name: models[name] for name in names}, train.classes, train.weights)


def regressors(train: ScaledTable, test: ScaledTable) -> Iterator[Fitted]:
    """With nothing to learn, all guess the mean."""
    models = {
        "knn": KNeighborsRegressor(min(NEIGHBOURS, len(train.slots)), algorithm="brute"),
        "tree": DecisionTreeRegressor(random_state=0),
        "svm": SVR(),
        "boosting": HistGradientBoostingRegressor(**_BOOSTING),
    }
    if not train.names:
        return _fitted(
            dict.fromkeys(models, (DummyRegressor(), (train.grid, test.grid))), train.labels, train.weights
        )
    vectors = _vectors(train, test)
    # The models' defaults suit a label of unit variance.
    standardized = {
        name: (TransformedTargetRegressor(model, transformer=StandardScaler(), check_inverse=False), vectors)
        for name, model in models.items()
    }
    return _fitted(standardized, train.labels, train.weights)


def _fitted(
    models: dict[str, tuple[Any, tuple[np.ndarray, np.ndarray]]],
    labels: np.ndarray,
    weights: np.ndarray | None,
) -> Iterator[Fitted]:
    for name, (model, (known, unseen)) in models.items():
        # Nearest neighbours take no weights. To the others, their scale would be a penalty's.
        takes_weights = has_fit_parameter(getattr(model, "regressor", model), "sample_weight")
        options = {"sample_weight": weights / weights.mean()} if weights is not None and takes_weights else {}
        yield name, model.fit(known, labels, **options), unseen


def _vectors(train: ScaledTable, test: ScaledTable) -> tuple[np.ndarray, np.ndarray]:
    """Numbers in [0, 1] with a flag for each that can be missing, and one-hot categories."""
    cells, known = np.vstack([train.grid, test.grid]), len(train.grid)
    parts = []
    if train.numeric.any():
        numbers = np.where(cells == MISSING, np.nan, cells / GRID)[:, train.numeric]
        imputer = SimpleImputer(add_indicator=True, keep_empty_features=True)
        parts.append(imputer.fit(numbers[:known]).transform(numbers))
    if not train.numeric.all():
        categories = cells[:, ~train.numeric]
        encoder = OneHotEncoder(handle_unknown="ignore", max_categories=_MOST_CATEGORIES, sparse_output=False)
        parts.append(encoder.fit(categories[:known]).transform(categories))
    vectors = np.hstack(parts)
    return vectors[:known], vectors[known:]
