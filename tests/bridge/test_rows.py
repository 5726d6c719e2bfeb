from dataclasses import replace
from datetime import UTC, datetime

import msgspec
import pytest
from hypothesis import given
from hypothesis import strategies as st

from stream_fs.bridge.plan import BridgeError
from tests.bridge.driver import Driver


@pytest.mark.parametrize(
    "key", [b"17", b'"17"', {"id": 17}, {"id": 17.0}, msgspec.msgpack.encode({"id": "17"})]
)
def test_a_tombstone_deletes_under_any_spelling_of_the_key(key):
    bridge = Driver("rows")
    assert bridge.send(b"17", {"x": 1, "y": "a"}) == [
        {"op": "add", "id": "17", "values": {"x": 1}, "label": "a"}
    ]
    bridge.send(key, None)
    assert bridge.table == {}


def test_different_keys_are_different_rows():
    bridge = Driver("rows")
    keys = [b"1.0", b"1.00", b"{oops", (1).to_bytes(8), (200).to_bytes(8), (2**40).to_bytes(8), None, None]
    for key in keys:
        bridge.send(key, {"y": 0})
    assert (len(bridge.table), bridge.causes) == (len(keys), [])


def test_the_id_column_is_no_feature_and_a_tombstone_finds_it_by_the_key():
    bridge = Driver("rows", id_columns=("loan",))
    bridge.send(None, {"loan": 7, "x": 1, "y": 0})
    bridge.send(b"8", {"x": 1, "y": 0})
    assert bridge.table == {"7": {"x": 1, "label": 0}}
    assert "'loan'" in bridge.causes[0]
    bridge.send(b"7", None)
    assert bridge.table == {}


def test_a_tombstone_is_refused_where_keys_are_known_not_to_be_ids():
    bridge = Driver("rows", id_columns=("loan",))
    bridge.send(b"8", {"loan": 7, "y": 0})
    bridge.send(b"9", {"loan": 8, "y": 0})
    bridge.send(b"8", None)
    assert list(bridge.table) == ["7", "8"]
    assert "'loan'" in bridge.causes[0]


def test_dates_and_nested_maps_in_json_and_msgpack():
    row = {"at": datetime(1970, 1, 2, tzinfo=UTC), "on": "1970-01-03", "code": "2024-99-99", "y": 0}
    row |= {"home": {"city": "Oslo"}, "big": 2**63}
    cells = {"at": 86_400, "on": 172_800, "code": "2024-99-99", "home.city": "Oslo", "big": 2.0**63}
    for codec in (msgspec.json, msgspec.msgpack):
        assert Driver("rows").send(b"a", codec.encode(row))[0]["values"] == cells


@pytest.mark.parametrize(
    ("value", "cause"),
    [
        (b"", "empty"),
        (b"\xff\xfe", "not JSON, msgpack or Avro"),
        (b'{"x": "\xff"}', "UTF-8"),
        (b"[1]", "not a map"),
        (b'{"x":' * 100_000, "nested too deeply"),
        (b"\x81\xa1x" * 100_000, "nested too deeply"),
        ({"x": "a" * 20_000, "y": 0}, "events topic takes 10,000"),
        ({"op": "c", "source": {}, "after": {}}, "--format debezium"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_bad_message_is_rejected_and_stops_nothing(value, cause):
    bridge = Driver("rows")
    bridge.send(b"a", value)
    bridge.send(b"b", {"y": 0})
    assert list(bridge.table) == ["b"]
    assert cause in bridge.causes[0]


NAMES = st.sampled_from(
    ["op", "id", "y", "after", "before", "source", "schema", "payload", "values", "events", "lsn"]
)
JSON = st.recursive(
    st.none()
    | st.integers()
    | st.floats(allow_nan=False, allow_infinity=False)
    | st.sampled_from(["c", "d", "t", "add", "batch"]),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(NAMES, inner),
)


@given(st.sampled_from(["debezium", "rows", "events"]), JSON | st.binary(), JSON | st.binary())
def test_no_message_crashes_a_running_bridge(format, key, value):
    bridge = Driver(format)
    bridge.send(b"1", {"values": {}} if format == "events" else {"y": 0})
    bridge.send(key, value)
    assert bridge.translator().progress.cursor("rows", 0).next == 2


def test_a_label_that_no_row_has_is_pointed_out():
    bridge = Driver("rows", label="Outcome")
    bridge.send(b"a", {"outcome": 1, "age": 3})
    assert "nearest names are 'outcome'" in bridge.warnings[0]


def test_settings_are_sent_once_and_again_when_they_change():
    bridge = Driver("rows", settings={"window": 5, "columns": {"x": {"range": (0, 1)}}})
    assert [event["op"] for event in bridge.step([]) + bridge.step([])] == ["configure"]
    bridge.plan = replace(bridge.plan, settings={"window": 6})
    assert bridge.step([]) == [{"op": "configure", "settings": {"window": 6}}]


def test_another_label_needs_a_fresh_start():
    bridge = Driver("rows")
    bridge.send(b"a", {"x": 1, "y": 0})
    bridge.plan = replace(bridge.plan, label="x")
    with pytest.raises(BridgeError, match=r"--label differs.*--start-over"):
        bridge.step([])
    assert bridge.step([], start_over=True) == [{"op": "clear"}]
    assert bridge.translator().progress.cursor("rows", 0).next is None


@pytest.mark.parametrize(
    ("record", "message"), [(msgspec.msgpack.encode({"format": 3}), "newer release"), (b"\xc1", "damaged")]
)
def test_state_that_cannot_be_trusted_stops_the_bridge(record, message):
    bridge = Driver("rows")
    bridge.stored[b"progress"] = record
    with pytest.raises(BridgeError, match=message):
        bridge.step([])
