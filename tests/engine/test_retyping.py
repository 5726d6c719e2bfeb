"""A column's rows follow it to another type, or the change is refused."""

import pickle

import pytest

from stream_fs import Dataset, EventError
from stream_fs.messages.blocks import Block

CATEGORICAL, NUMERIC = {"columns": {"a": {"type": "categorical"}}}, {"columns": {"a": {"type": "numeric"}}}
UNDECLARED, IGNORED = {"columns": {"a": {}}}, {"columns": {"a": {"type": "ignore"}}}


def filled(settings, cells, as_block=False):
    dataset = Dataset(method="entropy", **settings)
    if as_block:
        dataset.add_block(Block(range(len(cells)), {"a": cells}, range(len(cells))))
    for row, cell in enumerate([] if as_block else cells):
        dataset.add(row, {"a": cell}, row)
    return dataset


@pytest.mark.parametrize("as_block", [False, True])
@pytest.mark.parametrize(
    ("before", "cells", "after"),
    [
        ({}, ["38", "x", "038"], CATEGORICAL),
        ({}, ["38", "038"], {"group": "a"}),
        ({}, [1, 10**15 + 1], CATEGORICAL),
        (IGNORED, ["1.1", "1.10"], CATEGORICAL),
        (CATEGORICAL, ["1", "1.5", "2.5"], NUMERIC),
        (CATEGORICAL, ["1", "1.5", "2.5"], UNDECLARED),
        (CATEGORICAL, [1, 10**17], NUMERIC),
        (CATEGORICAL, ["2024-01-05"], {"time": "a"}),
    ],
)
def test_a_change_that_the_rows_cannot_follow_is_refused_until_they_are_cleared(
    before, cells, after, as_block
):
    filled(before, cells)  # What another dataset has read makes no difference.
    dataset = filled(before, cells, as_block)
    for each in (pickle.loads(pickle.dumps(dataset)), dataset):
        settings = each.settings
        with pytest.raises(EventError, match="column 'a' cannot change its type"):
            each.configure(**after)
        assert each.settings == settings
        each.clear()
        each.configure(**after)


@pytest.mark.parametrize(
    ("before", "cells", "after"),
    [
        ({}, ["38", 39, 1.5, "x", None], CATEGORICAL),
        ({}, ["038", "1.5"], NUMERIC),
        (CATEGORICAL, ["38", 39, 1.5], NUMERIC),
        (CATEGORICAL, ["038", "38"], {"group": "a"}),
    ],
)
def test_rows_that_read_the_same_follow(before, cells, after):
    changed = filled(before, cells)
    changed.configure(**after)
    assert changed.measure(["a"]) == filled(after, cells).measure(["a"])


def test_a_rejected_row_leaves_no_mark_on_a_column_that_it_would_have_brought():
    dataset = Dataset(method="entropy")
    with pytest.raises(EventError):
        dataset.add(1, {"a": "038", "b": []})
    dataset.add(1, {"a": 38})
    dataset.configure(**CATEGORICAL)


def test_a_column_may_be_ignored_and_brought_back_but_not_as_another_type():
    dataset = filled(CATEGORICAL, ["1.5", "2.5"])
    dataset.configure(**IGNORED)
    with pytest.raises(EventError, match="cannot change its type"):
        dataset.configure(**NUMERIC)
    dataset.configure(**CATEGORICAL)
