"""Event time through the bridge."""

import pytest

from stream_fs.bridge.plan import BridgeError
from stream_fs.engine.processor import Processor
from stream_fs.messages.codec import encode
from tests.bridge.driver import Driver, change, wrapped

DAY = 86_400
DATE = {"type": "int32", "name": "io.debezium.time.Date"}


def status_after(bridge):
    """At a worker, for which the bridge's own records are all new."""
    processor = Processor({"method": "entropy"})
    outcome = processor.process([(b"d", encode(event)) for event in bridge.events], time_at=lambda _: 2e9)
    assert not outcome.rejections and not bridge.causes
    return processor.datasets["d"].status()


def test_a_date_in_the_primary_key_is_the_time_and_an_update_may_bring_the_label_late():
    bridge = Driver("debezium", settings={"time": "day", "group": "shop", "window": "10d"})

    def send(op, day, label):
        key = {"shop": 1, "day": day}
        columns = {"shop": {"type": "int32"}, "day": DATE, "x": {"type": "int32"}, "y": {"type": "string"}}
        bridge.send(key, wrapped(change(op, key | {"x": day % 2, "y": label}), **columns))

    for day in range(40):
        send("c", day, None)
    for day in range(4):
        send("u", day, "uv"[day % 2])
    status = status_after(bridge)
    assert (status.features, status.rows, status.labelled) == (("x",), 14, 4)
    assert (status.time, status.ignored) == ("1970-02-09T00:00:00Z", {"shop": "group", "day": "time"})


def test_the_timestamp_is_that_of_the_source_record_and_a_label_does_not_change_it():
    bridge = Driver("rows", modifications=("labels",), settings={"time": "$timestamp", "window": "10d"})
    bridge.send(35, {"y": 1}, "labels", timestamp=41 * DAY)
    for day in range(40):
        bridge.send(day, {"x": day % 2}, timestamp=day * DAY)
    bridge.send(4, {"y": 0}, "labels", timestamp=42 * DAY)
    status = status_after(bridge)
    assert (status.time, status.rows, status.labelled) == ("1970-02-09T00:00:00Z", 11, 2)


def test_the_label_cannot_be_the_time():
    with pytest.raises(BridgeError, match="both the label and the time"):
        Driver("rows", settings={"time": "y"})


def test_a_column_of_the_key_may_be_the_weight_and_patterns_reach_the_dataset():
    settings = {
        "method": "predictive",
        "weight": "w",
        "max_features": 1,
        "costs": {"x": 2},
        "ignore": ["id_*"],
    }
    bridge = Driver("rows", settings=settings)
    for row in range(20):
        bridge.send({"row": row, "w": row % 3}, {"w": row % 3, "id_a": row % 5, "x": row % 2, "y": row % 2})
    assert status_after(bridge).ignored == {"w": "weight", "id_a": "declared"}
