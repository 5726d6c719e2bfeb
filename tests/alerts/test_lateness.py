"""Labels that come after their rows have gone."""

import pytest

from stream_fs import Dataset
from tests.alerts.streams import story

LATE = [("labels-late", "raised"), ("labels-late", "cleared")]


def delayed(rows, delay):
    """Each row comes without its label, and with the label of an earlier one."""
    for row in rows:
        yield {"op": "add", "id": row, "values": {"x": row % 7}}
        yield {"op": "modify", "id": row - delay, "label": row % 2}


def test_labels_that_outlast_the_wait_are_late_until_they_come_sooner():
    dataset = Dataset(method="entropy", window=200, wait=300)
    dataset.apply(delayed(range(5), 0))
    dataset.apply(delayed(range(5, 1_000), 5))
    assert dataset.alerts() == []
    dataset.apply(delayed(range(1_000, 2_000), 900))
    [alert] = dataset.raised
    assert "labels came after their rows had left, against" in alert.text and "a longer wait" in alert.text
    dataset.apply(delayed(range(2_000, 3_000), 5))
    assert story(dataset.alerts()) == LATE


def test_a_longer_wait_clears_it():
    dataset = Dataset(window=200, wait=300)
    dataset.apply(delayed(range(1_000), 900))
    dataset.configure(wait=1_000)
    assert story(dataset.alerts()) == LATE


def test_rows_that_are_older_than_the_window_are_late():
    dataset = Dataset(method="entropy", time="at", window="100s")
    for row in range(1_000):
        dataset.add(row, {"at": 10**9 + row - 500 * (row > 500 and row % 2), "x": row % 7}, row % 3)
    [alert] = dataset.alerts()
    assert alert.kind == "labels-late" and "a longer window" in alert.text


@pytest.mark.parametrize("wait", [None, 20])
def test_deletes_of_rows_that_have_expired_are_no_late_labels(wait):
    dataset = Dataset(method="entropy", window=200, wait=wait)
    for row in range(1_000):
        dataset.add(row, {"x": row % 7}, row % 2 if row % 5 else None)
        dataset.delete(row - 400)
    assert dataset.alerts() == []
