"""The limit of classes is never passed, and never stops a window."""

import pickle

import numpy as np
import pytest

from stream_fs import Dataset, EventError
from stream_fs.limits import MAX_CLASSES, Limits
from stream_fs.messages.blocks import Block


def adds(rows):
    """Two new classes every ten rows."""
    return [
        {"op": "add", "id": row, "values": {"at": row, "a": row % 2}, "label": f"c{row // 10}-{row % 2}"}
        for row in rows
    ]


def loaded(classes):
    dataset, rows = Dataset(limits=Limits(classes=100_000), label_type="classes"), np.arange(classes)
    dataset.load_blocks([Block(range(classes), {"a": rows % 7}, rows)])
    return dataset


@pytest.mark.parametrize("classes", [40_000, 70_000])
def test_no_limit_allows_more_classes_than_have_a_code(classes):
    with pytest.raises(EventError, match="more than 32,000 classes"):
        loaded(classes)


def test_the_most_classes_work():
    dataset = loaded(MAX_CLASSES)
    assert dataset.labelled == MAX_CLASSES
    with pytest.raises(EventError, match="more than 32,000 classes"):
        dataset.add("one more", {"a": 0}, -1)


@pytest.mark.parametrize("method", ["predictive", "entropy"])
@pytest.mark.parametrize(("window", "rows"), [(50, 50), (200, 100), ("200s", 100)])
def test_classes_leave_with_their_last_row_and_old_rows_give_way_at_the_limit(method, window, rows):
    dataset = Dataset(limits=Limits(classes=20), method=method, window=window, time="at")
    dataset.apply(adds(range(333)))
    restored = pickle.loads(pickle.dumps(dataset))
    updates = dataset.apply([*adds(range(333, 600)), {"op": "report"}])
    assert [
        update for event in [*adds(range(333, 600)), {"op": "report"}] for update in restored.apply([event])
    ] == updates
    assert dataset.state().table.rows.cells[:][:, 0].tolist() == list(range(600 - rows, 600))
    assert any("limit of classes" in note for note in updates[-1].notes) == (window != 50)


def test_a_batch_that_passes_the_limit_alone_takes_no_rows_away():
    dataset = Dataset(limits=Limits(classes=20), method="entropy", window=200)
    dataset.apply(adds(range(100)))
    with pytest.raises(EventError, match="more than 20 classes"):
        dataset.apply([{"op": "batch", "events": adds(range(100, 210))}])
    assert dataset.rows == 100
