"""How labels become class codes: one class for each label, or quantile classes of a numeric one."""

from typing import NamedTuple

import numpy as np

from stream_fs.compiled import inner
from stream_fs.table.blurring import SHARED, beside
from stream_fs.table.cells import are_text, is_text
from stream_fs.table.label_types import LabelRules, are_words, read_labels, refuse_words, too_many_classes
from stream_fs.table.scales import count_below

UNLABELLED = -1
#: A label that no class holds yet.
UNKNOWN = -3
QUANTILE_CLASSES = 5


class Classes(NamedTuple):
    numeric: bool
    #: Sorted. Each class's label or, if numeric, where each class begins and then where the last ends.
    labels: np.ndarray
    codes: np.ndarray
    counts: np.ndarray
    #: Sorted. Text among numbers, which leaves its row unlabelled. The row keeps it, as more text may come.
    void: np.ndarray


@inner
def class_of(classes: Classes, label: float) -> int:
    if np.isnan(label):
        return UNLABELLED
    place = count_below(classes.labels, 0, len(classes.codes), label)
    found = place < len(classes.codes) and classes.labels[place] == label
    if classes.numeric and len(classes.codes) and not is_text(label):
        return place if found else max(place - 1, 0)
    if found:
        return classes.codes[place]
    place = count_below(classes.void, 0, len(classes.void), label)
    return UNLABELLED if place < len(classes.void) and classes.void[place] == label else UNKNOWN


def are_unlabelled(labels: np.ndarray, void: np.ndarray) -> np.ndarray:
    return np.isnan(labels) | np.isin(labels, void)


def no_classes(*, numeric: bool) -> Classes:
    return Classes(numeric, np.zeros(0), np.zeros(0, np.int16), np.zeros(0, np.int64), np.zeros(0))


def fit_classes(labels: np.ndarray, rules: LabelRules) -> Classes:
    """Classes for these labels, with no rows counted yet."""
    distinct, counts = np.unique(labels[~np.isnan(labels)], return_counts=True)
    numeric, is_void = read_labels(distinct, counts, rules)
    void, distinct, counts = distinct[is_void], distinct[~is_void], counts[~is_void]
    size = len(distinct)
    if numeric and size:
        lowest = _quantile_starts(counts) if rules.published else _starts_around_the_commonest(counts)
        bounds = [*((place, -1) for place in lowest), (size - 1, 1)]
        is_own = (counts < SHARED) & (not rules.published)
        with np.errstate(all="ignore"):
            distinct = np.array(
                [beside.py_func(distinct, at, side) if is_own[at] else distinct[at] for at, side in bounds]
            )
        size = len(lowest)
    return Classes(numeric, distinct, np.arange(size, dtype=np.int16), np.zeros(size, np.int64), void)


def _quantile_starts(counts: np.ndarray, classes: int = QUANTILE_CLASSES) -> np.ndarray:
    """Where each class begins among the distinct values."""
    quantile = (np.cumsum(counts) - counts / 2) * classes // counts.sum()
    return np.unique(quantile, return_index=True)[1]


def _starts_around_the_commonest(counts: np.ndarray) -> np.ndarray:
    """A value that would fill a class, as zero does among amounts, is one. The rest share the others."""
    commonest = int(counts.argmax())
    below, above = counts[:commonest], counts[commonest + 1 :]
    if counts[commonest] * QUANTILE_CLASSES <= counts.sum() or len(counts) == 1:
        return _quantile_starts(counts)
    others = QUANTILE_CLASSES - 1
    lower = round(others * below.sum() / (below.sum() + above.sum()))
    lower = min(max(lower, len(below) > 0), others - (len(above) > 0))
    return np.concatenate(
        (_quantile_starts(below, lower), [commonest], commonest + 1 + _quantile_starts(above, others - lower))
    )


def with_labels(classes: Classes, labels: np.ndarray, rules: LabelRules) -> Classes | None:
    """Classes that take in these labels too and keep their codes, or None if they must be fitted again."""
    labels = labels[~are_unlabelled(labels, classes.void)]
    if classes.numeric:
        return _with_text(classes, labels, rules)
    new = np.setdiff1d(labels, classes.labels)
    if not len(new):
        return classes
    held = classes.counts[classes.codes]
    arriving = np.concatenate((classes.void, labels))
    in_use, which = np.unique(np.concatenate((classes.labels[held > 0], arriving)), return_inverse=True)
    counts = np.bincount(which, np.concatenate((held[held > 0], np.ones(len(arriving))))).astype(np.int64)
    numeric, is_void = read_labels(in_use, counts, rules)
    if numeric or not np.array_equal(in_use[is_void], classes.void):
        return None
    if len(classes.labels) + len(new) > rules.most_classes:
        return None
    places = np.searchsorted(classes.labels, new)
    return classes._replace(
        labels=np.insert(classes.labels, places, new),
        codes=np.insert(classes.codes, places, np.arange(len(new)) + len(classes.codes)),
        counts=np.pad(classes.counts, (0, len(new))),
    )


def _with_text(classes: Classes, labels: np.ndarray, rules: LabelRules) -> Classes | None:
    text = labels[are_text(labels)]
    refuse_words(text, rules)
    if len(text) < len(labels) and not len(classes.codes):
        return None
    if not len(text):
        return classes
    void, has_word = np.union1d(classes.void, text), are_words(text).any()
    if has_word and np.count_nonzero(are_words(void)) > rules.most_classes:
        raise too_many_classes(rules)
    # The first word among numbers may show that they were codes all along.
    return None if has_word and not are_words(classes.void).any() else classes._replace(void=void)
