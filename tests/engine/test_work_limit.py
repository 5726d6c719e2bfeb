"""The limit of work, which keeps a published method from holding up a partition."""

import pytest

from stream_fs import Dataset, EventError
from stream_fs.limits import Limits

#: For `entropy`, 100 rows of 2 columns.
LIMITS = Limits(work=400_000)


def filled(rows, **settings):
    dataset = Dataset(**settings)
    dataset.apply(
        {"op": "add", "id": row, "values": {"a": row % 2, "b": row % 3}, "label": row % 2}
        for row in range(rows)
    )
    return dataset


def test_a_published_method_is_refused_on_too_many_rows_unless_a_window_comes_with_it():
    dataset = filled(150, limits=LIMITS)
    with pytest.raises(EventError, match="allows it 31 rows of 2 columns; set a window"):
        dataset.configure(method="partition-distance")
    assert (dataset.rows, dataset.settings.method) == (150, "predictive")
    dataset.configure(method="entropy", window=100)
    assert dataset.report().features == ("a",)
    with pytest.raises(EventError, match="allows it 31 rows"):
        dataset.configure(method="partition-distance")


def test_a_table_cannot_grow_past_it_but_a_window_slides_on():
    with pytest.raises(EventError, match=r"row 100: entropy .* --max-work"):
        filled(150, limits=LIMITS, method="entropy")
    dataset = filled(150, limits=LIMITS, method="entropy", window=120)
    assert dataset.rows == 100
    assert "cut short" in dataset.status().notes[0]


def test_a_table_that_was_there_before_the_limit_keeps_its_rows():
    dataset = filled(150, method="entropy", window=200)
    dataset.limits = LIMITS
    dataset.add(150, {"a": 0, "b": 0}, 0)
    assert dataset.rows == 151
