from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from stream_fs.bridge.plan import BridgeError
from tests.bridge.driver import Driver, as_bytes

SIDE_TOPICS = {"modifications": ("labels",), "deletions": ("gone",)}


def add(row):
    return {"op": "add", "id": row, "values": {"x": 1}}


def label(row, value="paid"):
    return {"op": "modify", "id": row, "label": value}


def delete(row):
    return {"op": "delete", "id": row}


@given(st.lists(st.tuples(st.integers(0, 3), st.booleans()), max_size=8), st.randoms())
def test_any_interleaving_of_three_topics_gives_the_same_table(rows, random):
    topics, table = {"rows": [], "labels": [], "gone": []}, {}
    for row, (labels, deleted) in enumerate(rows):
        topics["rows"].append((row, {"x": row}))
        topics["labels"] += [(row, {"y": value}) for value in range(labels)]
        topics["gone"] += [(row, None)] * deleted
        if not deleted:
            table[str(row)] = {"x": row} | ({"label": labels - 1} if labels else {})
    bridge = Driver("rows", **SIDE_TOPICS)
    while waiting := [topic for topic in topics if topics[topic]]:
        topic = random.choice(waiting)
        bridge.send(*topics[topic].pop(0), topic)
    assert (bridge.table, bridge.causes, bridge.warnings) == (table, [], [])


def test_events_wait_for_their_row_whichever_way_its_id_is_spelled():
    bridge = Driver("events")
    assert bridge.send(None, label(7)) + bridge.send(None, delete("7")) == []
    assert bridge.send(None, add(7)) == [add(7), label(7), delete("7")]
    assert bridge.send(None, add(7)) == [add(7)]
    assert bridge.send(None, label("7", None)) == [label("7", None)]


def test_the_topic_gives_the_op_and_the_key_gives_the_id():
    bridge = Driver("events", **SIDE_TOPICS)
    bridge.send(b"a", {"label": 1}, "labels")
    bridge.send(b"a", None, "labels")
    bridge.send(b"b", None, "gone")
    bridge.send(b"a", {"values": {"x": 1}})
    bridge.send(b"b", {"values": {"x": 2}})
    assert (bridge.table, bridge.causes) == ({"a": {"x": 1, "label": 1}}, [])


def test_events_that_are_not_for_this_dataset_or_not_valid_are_rejected():
    bridge = Driver("events")
    bridge.send(None, add(1) | {"dataset": "cars"})
    bridge.send(b"loans", {"op": "delete"})
    assert "another dataset" in bridge.causes[0]
    assert "missing required field `id`" in bridge.causes[1]


def test_the_oldest_overflows_with_its_own_bytes():
    bridge = Driver("events", hold=2)
    for row in range(3):
        bridge.send(b"key", label(row))
    [(message, cause)] = bridge.rejections
    assert message[:5] == ("rows", 0, 0, b"key", as_bytes(label(0)))
    assert "overflowed" in cause
    assert bridge.send(None, add(0)) + bridge.send(None, add(1)) == [add(0), add(1), label(1)]


def test_held_bytes_are_bounded_too(monkeypatch):
    monkeypatch.setattr("stream_fs.bridge.waiting.MAX_HELD_BYTES", 25_000)
    bridge = Driver("events")
    for row in range(5):
        bridge.send(None, label(row, "x" * 9_000))
    assert len(bridge.rejections) == 3


def test_a_row_that_was_refused_or_cleared_has_not_arrived():
    bridge = Driver("events")
    bridge.send(None, add(1))
    bridge.send(None, {"op": "clear"})
    bridge.send(None, add(2) | {"label": "x" * 20_000})
    assert bridge.send(None, label(1)) + bridge.send(None, label(2)) == []
    assert bridge.send(None, add(1)) == [add(1), label(1)]


def test_a_batch_goes_ahead_without_its_early_members():
    bridge = Driver("events")
    bridge.send(None, label(1))
    sent = bridge.send(None, {"op": "batch", "events": [add(1), delete(2)]})
    assert sent == [{"op": "batch", "events": [add(1)]}, label(1)]
    assert bridge.send(None, add(2)) == [add(2), delete(2)]


def test_state_stays_bounded_and_a_forgotten_row_can_still_be_deleted():
    bridge = Driver("events", remember=3)
    for row in range(20):
        bridge.send(None, add(row))
    assert len(bridge.stored) == 5
    assert bridge.send(None, label(17)) + bridge.send(None, delete(0)) == [label(17), delete(0)]


def test_holding_can_be_turned_off_unless_events_wait():
    assert Driver("events", hold=0).send(None, label(1)) == [label(1)]
    bridge = Driver("events")
    bridge.send(None, label(1))
    bridge.plan = replace(bridge.plan, hold=0)
    with pytest.raises(BridgeError, match="wait for their rows"):
        bridge.step([])
