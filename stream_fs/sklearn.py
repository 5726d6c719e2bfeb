"""A scikit-learn selector. Needs the `sklearn` extra."""

from collections.abc import Iterator
from inspect import Parameter, Signature
from itertools import chain
from typing import Any, Literal, Self
from warnings import warn

import msgspec
import numpy as np
import polars as pl
from scipy.sparse import issparse
from sklearn.base import BaseEstimator
from sklearn.feature_selection import SelectorMixin
from sklearn.utils import Tags, check_array, check_consistent_length, column_or_1d
from sklearn.utils._set_output import _get_output_config
from sklearn.utils.validation import check_is_fitted, validate_data

from stream_fs.engine.dataset import Dataset
from stream_fs.errors import InputError, SettingsError
from stream_fs.files.options import TableOptions
from stream_fs.files.whole import WholeTable, read_table
from stream_fs.limits import Limits
from stream_fs.messages.settings import Settings
from stream_fs.messages.updates import Update
from stream_fs.table.classes import FEW_LABELS

#: Sparse input is made dense this many cells at a time.
_DENSE_CELLS = 2**24
#: The column that holds the `groups` given to `fit`.
_GROUPS = "$groups"
# scikit-learn reads an estimator's parameters from its signature, and wants no default that can change.
_DEFAULTS = msgspec.structs.asdict(Settings()) | {"columns": None, "if_empty": "none"}
_SIGNATURE = Signature(
    [
        Parameter("self", Parameter.POSITIONAL_OR_KEYWORD),
        Parameter("method", Parameter.POSITIONAL_OR_KEYWORD, default=_DEFAULTS.pop("method")),
        *(Parameter(name, Parameter.KEYWORD_ONLY, default=default) for name, default in _DEFAULTS.items()),
    ]
)


class ReductSelector(SelectorMixin, BaseEstimator):
    """Keeps the columns of the reduct. X may hold text and missing cells, and a missing y is unlabelled.

    The parameters are the settings of `Dataset`, where an array's columns are named x0, x1 and so on.
    `if_empty` says which columns pass when the reduct is empty: "none" or "all".

    Fitting sets `support_`, `feature_importances_`, the report as `update_`, and `dataset_`, which
    holds the training rows for `partial_fit` and is not needed to transform.
    """

    def __init__(
        self, method: str = "predictive", *, if_empty: Literal["none", "all"] = "none", **settings: Any
    ) -> None:
        given = _SIGNATURE.bind(self, method, if_empty=if_empty, **settings)
        given.apply_defaults()
        self.__dict__.update(list(given.arguments.items())[1:])

    __init__.__signature__ = _SIGNATURE  # type: ignore[attr-defined]

    def fit(self, X: Any, y: Any, groups: Any = None) -> Self:
        """Selects from these rows alone. `groups` says whose each row is, where no column of X does."""
        self.__dict__.pop("dataset_", None)
        parts = self._read(X, y, groups, first_id=0)
        first = next(parts)
        dataset = Dataset(**first.settings)
        self._hold(dataset.load_blocks(part.block for part in chain([first], parts)))
        self.dataset_, self.n_samples_seen_ = dataset, len(np.asarray(y))
        self._doubt_classes(np.asarray(y))
        return self

    def partial_fit(self, X: Any, y: Any, classes: Any = None, groups: Any = None) -> Self:
        """Adds these rows to the earlier ones, and reviews the reduct. `classes` is not needed."""
        if not hasattr(self, "dataset_"):
            return self.fit(X, y, groups)
        for part in self._read(X, y, groups, first_id=self.n_samples_seen_):
            if self.dataset_.settings.changed(part.settings) != self.dataset_.settings:
                self.dataset_.configure(**part.settings)
            self.dataset_.add_block(part.block)
        self.n_samples_seen_ += len(np.asarray(y))
        self._hold(self.dataset_.report())
        return self

    def transform(self, X: Any) -> Any:
        """The selected columns, unchanged."""
        check_is_fitted(self)
        if not _is_frame(X):
            return super().transform(X)
        # The base class would first make one array of every column, text and dates included.
        validate_data(self, X, reset=False, skip_check_array=True)
        chosen = getattr(X, "iloc", X)[:, self.get_support(indices=True)]
        if self.support_.any() and _get_output_config("transform", self)["dense"] != "default":
            return chosen
        return chosen.to_numpy() if self.support_.any() else np.empty((len(X), 0))

    def _read(self, X: Any, y: Any, groups: Any, first_id: int) -> Iterator[WholeTable]:
        settings = self.get_params()
        if settings.pop("if_empty") not in ("none", "all"):
            raise SettingsError('if_empty must be "none" or "all"')
        if not _is_frame(X):
            X = check_array(X, accept_sparse="csr", dtype=None, ensure_all_finite=False, input_name="X")
        validate_data(self, X, y, reset=not first_id, skip_check_array=True)
        if X.shape[1] > Limits().columns:
            raise InputError(f"X has {X.shape[1]:,} columns, and the limit is {Limits().columns:,}")
        y = column_or_1d(y, warn=True)
        if groups is not None:
            if self.group is not None:
                raise SettingsError(f"give `groups` or the column {self.group!r} as `group`, and not both")
            groups = _identities(groups)
        check_consistent_length(X, y, groups)
        # A frame with no rows is read too, so that the reader refuses it.
        names, count = self._names(), max(1, len(y))
        step = 1 + _DENSE_CELLS // X.shape[1] if issparse(X) else count
        for start in range(0, count, step):
            rows = slice(start, start + step)
            frame = _frame(X[rows].toarray() if issparse(X) else X, names)
            part = read_table(frame, TableOptions(unlabelled=True), settings, warn)
            ids = range(first_id, first_id + len(y))[rows]
            if groups is not None:
                part.block.columns[_GROUPS] = groups[rows]
            if groups is not None or (first_id and _GROUPS in self.dataset_.types):
                # Declared too, so that it is no feature if `group` comes to name another column.
                columns = (part.settings["columns"] or {}) | {_GROUPS: {"type": "ignore"}}
                part.settings.update(group=self.group or _GROUPS, columns=columns)
            yield part._replace(block=part.block._replace(ids=ids, labels=y[rows]))

    def _names(self) -> list[str]:
        return list(getattr(self, "feature_names_in_", [f"x{place}" for place in range(self.n_features_in_)]))

    def _hold(self, update: Update) -> None:
        self.update_, names = update, self._names()
        self.feature_importances_ = np.array([update.importance.get(name, 0.0) for name in names])
        self.support_ = np.isin(names, update.features)
        if not update.features and self.if_empty == "all":
            self.support_[:] = [name not in (self.time, self.group) for name in names]
        elif not update.features:
            warn(f'No features were selected: {update.why}. if_empty="all" passes all on.', stacklevel=3)

    def _doubt_classes(self, y: np.ndarray) -> None:
        """Prices and counts are often whole numbers, which the engine never merges unasked."""
        if self.label_type is None and self.update_.label_type == "classes" and y.dtype.kind in "iuf":
            classes = len(np.unique(y))
            if classes > max(FEW_LABELS, len(y) / 5):
                warn(
                    f'y has {classes:,} classes; if it is a quantity, set label_type="numeric".', stacklevel=3
                )

    def _get_support_mask(self) -> np.ndarray:
        check_is_fitted(self, "support_")
        return self.support_

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        tags.input_tags.allow_nan = tags.input_tags.sparse = tags.input_tags.string = True
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags


def _identities(groups: Any) -> np.ndarray:
    """Integers and dates as text, since a float would merge long ones with their neighbours."""
    groups = column_or_1d(groups)
    return groups.astype(str).astype(object) if groups.dtype.kind in "iuM" else groups


def _is_frame(X: Any) -> bool:
    return isinstance(X, pl.DataFrame) or (hasattr(X, "iloc") and hasattr(X, "columns"))


def _frame(cells: Any, names: list[str]) -> Any:
    """Everything goes through the reader of frames, so that it means what it would to `select`."""
    if isinstance(cells, pl.DataFrame):
        return cells.rename(dict(zip(cells.columns, names, strict=True)))
    if not isinstance(cells, np.ndarray):
        return cells.set_axis(names, axis=1)
    columns = [
        pl.Series(each.tolist(), dtype=pl.Object) if each.dtype == object else each for each in cells.T
    ]
    return pl.DataFrame(dict(zip(names, columns, strict=True)))
