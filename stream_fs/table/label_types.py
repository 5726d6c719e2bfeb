"""Whether labels are classes or a quantity, and which of them are no label at all."""

from typing import NamedTuple

import numpy as np

from stream_fs.errors import EventError
from stream_fs.table.cells import PLACEHOLDER_LABELS, are_text

#: So few distinct numbers are classes.
FEW_LABELS = 20
#: Among a quantity, text is stray if it has so few spellings, or is in one row of so many.
_FEW_WORDS, _ROWS_PER_STRAY = 3, 20
#: Codes that count from 0 or 1 use this share of their range, and have two rows each on average.
_FILLED, _ROWS_PER_CODE = 0.75, 2
#: Other codes number at most so many.
_MOST_SPARSE_CODES = 200
#: In a quantity with gaps, a value in at most two rows is common: this share of the values or more.
_RARE_ROWS, _RARE_SHARE = 2, 0.25
#: A histogram tails off if some value has fewer rows than this.
_TAIL_ROWS = 5


class TooManyClasses(EventError):
    """Under a window, old rows may give way instead."""


class LabelRules(NamedTuple):
    declared: str | None
    most_classes: int
    #: For the published methods, whose results are fixed. To them an integer is a class while the limit
    #: allows, as is a placeholder among classes, and quantile classes take no heed of a common value.
    published: bool
    #: Whether words are let in among labels that are declared numeric.
    lenient: bool = False


class Reading(NamedTuple):
    numeric: bool
    #: For each distinct label, whether it is text that leaves its row unlabelled.
    is_void: np.ndarray


def are_words(labels: np.ndarray) -> np.ndarray:
    """For each label, whether it is text other than a placeholder."""
    return are_text(labels) & ~np.isin(labels, PLACEHOLDER_LABELS)


def refuse_words(labels: np.ndarray, rules: LabelRules) -> None:
    if rules.declared == "numeric" and not rules.lenient and are_words(labels).any():
        raise EventError(
            "a label is text, but the labels are declared numeric; "
            "to keep them as classes, set label_type=classes"
        )


def read_labels(distinct: np.ndarray, counts: np.ndarray, rules: LabelRules) -> Reading:
    """From the sorted labels and their numbers of rows. Raises if the rules allow no reading."""
    refuse_words(distinct, rules)
    is_text, is_word = are_text(distinct), are_words(distinct)
    if rules.declared == "numeric" or (
        rules.declared is None
        and _is_quantity(distinct[~is_text], counts[~is_text], counts[is_word], rules.published)
    ):
        return Reading(True, is_text)
    among_numbers = not (rules.declared or rules.published or is_word.any() or is_text.all())
    is_void = is_text & among_numbers
    if np.count_nonzero(~is_void) <= rules.most_classes:
        return Reading(False, is_void)
    if rules.declared is None and np.count_nonzero(~is_text) > np.count_nonzero(is_word):
        return Reading(True, is_text)
    raise too_many_classes(rules)


def too_many_classes(rules: LabelRules) -> TooManyClasses:
    advice = "; if the label is a quantity, set label_type=numeric" * (rules.declared == "classes")
    return TooManyClasses(f"there would be more than {rules.most_classes:,} classes{advice}")


def _is_quantity(numbers: np.ndarray, counts: np.ndarray, word_counts: np.ndarray, published: bool) -> bool:
    if len(numbers) <= FEW_LABELS:
        return False
    rows, word_rows = counts.sum(), word_counts.sum()
    if word_rows * _ROWS_PER_STRAY > rows and (len(word_counts) > _FEW_WORDS or word_rows >= rows):
        return False
    return bool((numbers != np.floor(numbers)).any()) or not (published or _are_codes(numbers, counts))


def _are_codes(integers: np.ndarray, counts: np.ndarray) -> bool:
    size, rows = len(integers), counts.sum()
    is_mostly_zero = 2 * counts[integers == 0].sum() > rows
    if is_mostly_zero or (counts.min() < _TAIL_ROWS and _is_smooth(counts)):
        return False
    if integers[0] in (0, 1) and size >= _FILLED * integers[-1]:
        return bool(rows >= _ROWS_PER_CODE * size)
    return size <= _MOST_SPARSE_CODES and bool(np.count_nonzero(counts <= _RARE_ROWS) < _RARE_SHARE * size)


def _is_smooth(counts: np.ndarray) -> bool:
    """Whether neighbouring values are about as common as each other, as in a count and unlike codes.

    That is a von Neumann ratio below 2/3, where chance gives 2. Roots even out the noise of the counts,
    and as integers they give the same sums on any machine.
    """
    roots, size = np.sqrt(16 * counts).astype(np.int64), len(counts)
    steps, squares = int(np.square(np.diff(roots)).sum()), int(np.square(roots).sum())
    return 3 * size * steps < 2 * (size * squares - int(roots.sum()) ** 2)
