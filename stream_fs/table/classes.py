"""How labels become class codes: one class for each label, or quantile classes of a numeric one."""

from typing import NamedTuple

import numpy as np

from stream_fs.compiled import inner
from stream_fs.errors import EventError
from stream_fs.table.cells import is_text
from stream_fs.table.scales import count_below

UNLABELLED = -1
#: A label that no class holds yet.
UNKNOWN = -3
QUANTILE_CLASSES = 5
#: With more distinct values than this, numbers with fractions are taken for a quantity.
FEW_LABELS = 20


class Classes(NamedTuple):
    numeric: bool
    #: Sorted. Each class's label or, if numeric, the lowest label of each class and then the highest of all.
    labels: np.ndarray
    codes: np.ndarray
    counts: np.ndarray


@inner
def class_of(classes: Classes, label: float) -> int:
    if np.isnan(label):
        return UNLABELLED
    place = count_below(classes.labels, 0, len(classes.codes), label)
    found = place < len(classes.codes) and classes.labels[place] == label
    if classes.numeric and len(classes.codes) and not is_text(label):
        return place if found else max(place - 1, 0)
    return classes.codes[place] if found else UNKNOWN


def _has_text(labels: np.ndarray) -> bool:
    return any(map(is_text.py_func, labels[labels < -1e300].tolist()))


def _is_quantity(distinct: np.ndarray, label_type: str | None) -> bool:
    if label_type is not None:
        return label_type == "numeric"
    return (
        len(distinct) > FEW_LABELS
        and bool((distinct != np.floor(distinct)).any())
        and not _has_text(distinct)
    )


def check_labels(distinct: np.ndarray, numeric: bool, limit: int) -> None:
    if numeric and _has_text(distinct):
        raise EventError(
            "a label is text, but the labels are numeric; to keep them as classes, set label_type=classes"
        )
    if not numeric and len(distinct) > limit:
        raise EventError(
            f"there would be more than {limit:,} classes; if the label is a quantity, set label_type=numeric"
        )


def no_classes(*, numeric: bool) -> Classes:
    return Classes(numeric, np.zeros(0), np.zeros(0, np.int16), np.zeros(0, np.int64))


def fit_classes(labels: np.ndarray, label_type: str | None, limit: int) -> Classes:
    """Classes for these labels, with no rows counted yet."""
    distinct, counts = np.unique(labels[~np.isnan(labels)], return_counts=True)
    numeric = _is_quantity(distinct, label_type)
    check_labels(distinct, numeric, limit)
    size = len(distinct)
    if numeric and size:
        quantile = (np.cumsum(counts) - counts / 2) * QUANTILE_CLASSES // counts.sum()
        lowest = np.unique(quantile, return_index=True)[1]
        distinct, size = np.append(distinct[lowest], distinct[-1]), len(lowest)
    return Classes(numeric, distinct, np.arange(size, dtype=np.int16), np.zeros(size, np.int64))


def with_labels(classes: Classes, labels: np.ndarray, label_type: str | None, limit: int) -> Classes | None:
    """Classes that take in these labels too and keep their codes, or None if they must be fitted again."""
    labels = np.unique(labels[~np.isnan(labels)])
    if classes.numeric:
        check_labels(labels, True, limit)
        return classes if len(classes.codes) or not len(labels) else None
    new = np.setdiff1d(labels, classes.labels, assume_unique=True)
    if not len(new):
        return classes
    in_use = np.union1d(classes.labels[classes.counts[classes.codes] > 0], labels)
    if _is_quantity(in_use, label_type):
        return None
    check_labels(in_use, False, limit)
    if len(classes.labels) + len(new) > limit:
        return None
    places = np.searchsorted(classes.labels, new)
    codes = np.insert(classes.codes, places, np.arange(len(new)) + len(classes.codes))
    return Classes(
        False, np.insert(classes.labels, places, new), codes, np.pad(classes.counts, (0, len(new)))
    )
