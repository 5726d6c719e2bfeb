"""What pandas holds means the same by every route."""

from datetime import timedelta

import numpy as np
import pandas as pd
import pytest
from river import linear_model, preprocessing
from river.stream import iter_frame

from stream_fs import Dataset, river, sklearn
from stream_fs.messages.codec import decode_event, encode
from tests.files.reading import read

SECONDS = [0, 1.5, 86_400, 93_784.25, -3_600, 40 * 86_400]


def cells(values):
    dataset = Dataset(method="entropy")
    for row, value in enumerate(values):
        dataset.add(row, {"a": value})
    return dataset.state().table.rows.cells[:][:, 0].tolist()


@pytest.fixture
def frame():
    return pd.DataFrame(np.random.default_rng(0).normal(size=(300, 3)), columns=["a", "b", "c"])


@pytest.mark.parametrize("seconds", [SECONDS, [86_400, -2 * 86_400]], ids=["with a clock", "whole days"])
def test_durations_are_seconds_by_every_route(tmp_path, seconds):
    frame = pd.DataFrame({"a": pd.to_timedelta(seconds, unit="s").as_unit("us"), "y": 1})
    frame.to_csv(tmp_path / "table.csv", index=False)
    assert read(frame)["a"] == read(tmp_path / "table.csv")["a"] == seconds
    assert cells(x["a"] for x, _ in iter_frame(frame)) == cells(frame.a.to_numpy()) == seconds


@pytest.mark.parametrize("encoding", ["json", "msgpack"])
@pytest.mark.parametrize(
    "kind", [timedelta, pd.Timedelta, lambda seconds: np.timedelta64(int(seconds * 1e3), "ms")]
)
def test_a_client_sends_a_duration_as_its_seconds(encoding, kind):
    messages = (
        encode({"op": "add", "id": 1, "values": {"a": kind(seconds=each)}}, encoding) for each in SECONDS
    )
    assert cells(decode_event(message).values["a"] for message in messages) == SECONDS


def test_a_period_is_its_start():
    periods = pd.period_range("1970-01", periods=3, freq="M")
    starts = [0, 31 * 86_400, 59 * 86_400]
    assert read(pd.DataFrame({"a": periods, "y": 1}))["a"] == cells(periods) == starts
    assert decode_event(encode({"op": "add", "id": 1, "values": {"a": periods[1]}})).values == {
        "a": starts[1]
    }


def test_labels_may_be_intervals(frame):
    y = pd.cut(frame.b, [-1, 0, 1])
    selector, online = sklearn.ReductSelector().fit(frame, y), river.ReductSelector()
    online.learn_many(frame, y)
    assert selector.update_.features == online.dataset.reduct == ("b",)
    assert selector.update_.labelled == online.dataset.labelled == y.count()


def test_one_index_in_two_orders_is_named(frame, recwarn):
    y = frame.b > 0
    sklearn.ReductSelector().fit(frame, y.set_axis(range(1_000, 1_300)))
    assert not recwarn
    with pytest.warns(UserWarning, match="X and y have the same index in different orders"):
        sklearn.ReductSelector(if_empty="all").fit(frame, y.sample(frac=1, random_state=0))


def test_a_river_pipeline_learns_many(frame):
    model = river.ReductSelector() | preprocessing.StandardScaler() | linear_model.LogisticRegression()
    for start in range(0, 300, 50):
        model.learn_many(frame[start : start + 50], frame.b[start : start + 50] > 0)
    assert list(model[0].transform_many(frame)) == ["b"]
    assert (model.predict_many(frame) == (frame.b > 0)).mean() > 0.85
