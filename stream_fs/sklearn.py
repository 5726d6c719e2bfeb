"""A scikit-learn selector. Needs the `sklearn` extra."""

from collections.abc import Callable, Iterator
from functools import partial, update_wrapper
from inspect import Parameter, Signature, signature
from itertools import chain
from typing import Any, Literal, Self, cast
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
from stream_fs.files.chunks import has_long_numbers
from stream_fs.files.options import TableOptions
from stream_fs.files.whole import WholeTable, read_table
from stream_fs.limits import Limits
from stream_fs.messages.settings import DEFAULT_METHOD, Settings
from stream_fs.messages.updates import Update

#: Sparse input is made dense this many cells at a time.
_DENSE_CELLS = 2**24
#: For each role, the argument of `fit` that may give it. Its column has that name after a dollar sign.
_ARGUMENTS = {"group": "groups", "weight": "sample_weight"}
# scikit-learn reads an estimator's parameters from its signature, and wants no default that can change.
_DEFAULTS = msgspec.structs.asdict(Settings()) | {"columns": None, "if_empty": "none"}
_SIGNATURE = Signature(
    [
        Parameter("self", Parameter.POSITIONAL_OR_KEYWORD),
        Parameter("method", Parameter.POSITIONAL_OR_KEYWORD, default=_DEFAULTS.pop("method")),
        *(Parameter(name, Parameter.KEYWORD_ONLY, default=default) for name, default in _DEFAULTS.items()),
    ]
)


class _Fitting:
    """A method whose signature shows `sample_weight` only where weights are taken.

    The signature is how scikit-learn's meta-estimators and checks decide whether to pass any.
    """

    def __init__(self, function: Callable[..., Any]) -> None:
        self._function = function

    def __get__(self, selector: Any, owner: type) -> Any:
        method = self._function.__get__(selector, owner)
        if selector is None or selector.method == DEFAULT_METHOD:
            return method
        unweighted: Any = update_wrapper(partial(method), method)
        shown = [each for each in signature(method).parameters.values() if each.name != "sample_weight"]
        unweighted.__signature__ = Signature(shown)
        return unweighted


def _fitting[Function: Callable[..., Any]](function: Function) -> Function:
    return cast(Function, _Fitting(function))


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

    @_fitting
    def fit(self, X: Any, y: Any, groups: Any = None, sample_weight: Any = None) -> Self:
        """Selects from these rows alone.

        `groups` says whose each row is, and `sample_weight` how much it counts, where no column of X does.
        """
        self.__dict__.pop("dataset_", None)
        parts = self._read(X, y, groups, sample_weight, first_id=0)
        first = next(parts)
        dataset = Dataset(**first.settings)
        self._hold(dataset.load_blocks(part.block for part in chain([first], parts)))
        self.dataset_, self.n_samples_seen_ = dataset, len(np.asarray(y))
        return self

    def partial_fit(
        self, X: Any, y: Any, classes: Any = None, groups: Any = None, sample_weight: Any = None
    ) -> Self:
        """Adds these rows to the earlier ones, and reviews the reduct. `classes` is not needed."""
        if not hasattr(self, "dataset_"):
            return self.fit(X, y, groups, sample_weight)
        for part in self._read(X, y, groups, sample_weight, first_id=self.n_samples_seen_):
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

    def _read(self, X: Any, y: Any, groups: Any, sample_weight: Any, first_id: int) -> Iterator[WholeTable]:
        settings = self.get_params()
        if settings.pop("if_empty") not in ("none", "all"):
            raise SettingsError('if_empty must be "none" or "all"')
        if not _is_frame(X):
            X = _unrounded(
                X, check_array(X, accept_sparse="csr", dtype=None, ensure_all_finite=False, input_name="X")
            )
        validate_data(self, X, y, reset=not first_id, skip_check_array=True)
        if X.shape[1] > Limits().columns:
            raise InputError(f"X has {X.shape[1]:,} columns, and the limit is {Limits().columns:,}")
        for argument, cells in {"y": y, "groups": groups, "sample_weight": sample_weight}.items():
            if _is_reordered(X, cells):
                warn(
                    f"X and {argument} have the same index in different orders, but rows are paired by "
                    f"position; to pair them by index, give {argument}.loc[X.index]",
                    stacklevel=3,
                )
        y = _unrounded(y, column_or_1d(y, warn=True))
        given = {} if groups is None else {"group": _identities(groups)}
        if sample_weight is not None:
            given["weight"] = _weights(sample_weight, len(y), is_whole=not first_id)
        for role in given.keys() & {role for role in _ARGUMENTS if settings[role] is not None}:
            raise SettingsError(
                f"give `{_ARGUMENTS[role]}` or the column {settings[role]!r} as `{role}`, and not both"
            )
        check_consistent_length(X, y, *given.values())
        # A frame with no rows is read too, so that the reader refuses it.
        names, count = self._names(), max(1, len(y))
        step = 1 + _DENSE_CELLS // X.shape[1] if issparse(X) else count
        for start in range(0, count, step):
            rows = slice(start, start + step)
            frame = _frame(X[rows].toarray() if issparse(X) else X, names)
            part = read_table(frame, TableOptions(unlabelled=True), settings, warn)
            ids = range(first_id, first_id + len(y))[rows]
            for role, argument in _ARGUMENTS.items():
                name = f"${argument}"
                if role in given:
                    part.block.columns[name] = given[role][rows]
                if role in given or (first_id and name in self.dataset_.types):
                    # Declared too, so that it is no feature if the role comes to name another column.
                    part.settings["columns"] = (part.settings["columns"] or {}) | {name: {"type": "ignore"}}
                    part.settings[role] = settings[role] or name
            yield part._replace(block=part.block._replace(ids=ids, labels=y[rows]))

    def _names(self) -> list[str]:
        return list(getattr(self, "feature_names_in_", [f"x{place}" for place in range(self.n_features_in_)]))

    def _hold(self, update: Update) -> None:
        self.update_, names = update, self._names()
        self.feature_importances_ = np.array([update.importance.get(name, 0.0) for name in names])
        self.support_ = np.isin(names, update.features)
        if not update.features and self.if_empty == "all":
            self.support_[:] = [name not in (self.time, self.group, self.weight) for name in names]
        elif not update.features:
            warn(f'No features were selected: {update.why}. if_empty="all" passes all on.', stacklevel=3)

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
    """Dates as text, since a float would merge fine ones with their neighbours."""
    groups = _unrounded(groups, column_or_1d(groups))
    return groups.astype(str).astype(object) if groups.dtype.kind == "M" else groups


def _weights(sample_weight: Any, rows: int, *, is_whole: bool) -> np.ndarray:
    """The engine checks each of them. One number stands for all rows."""
    weights = np.asarray(sample_weight)
    weights = weights if weights.ndim else np.full(rows, weights)
    if weights.ndim > 1:
        raise InputError("sample_weight must be one number for each row")
    if is_whole and (weights == 0).all():
        raise InputError("sample_weight must have at least one weight that is not zero")
    return weights


def _unrounded(given: Any, checked: Any) -> Any:
    """scikit-learn makes floats of integers that stand beside a float or a gap, which merges long ones."""
    is_converted = isinstance(checked, np.ndarray) and not isinstance(given, np.ndarray)
    if not (is_converted and checked.dtype.kind == "f" and has_long_numbers(checked)):
        return checked
    cells = given.rows() if isinstance(given, pl.DataFrame) else getattr(given, "to_list", lambda: given)()
    return np.array(cells, object).reshape(checked.shape)


def _is_reordered(X: Any, other: Any) -> bool:
    """Whether both come from pandas, with the same index in two orders."""
    if not (hasattr(X, "iloc") and hasattr(other, "iloc")) or X.index.equals(other.index):
        return False
    return len(X) == len(other) and set(X.index) == set(other.index)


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
